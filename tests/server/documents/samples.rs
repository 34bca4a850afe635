//! The smallest files of each format.

use std::io::{Cursor, Write};

use image::{ImageFormat, Rgb, RgbImage};
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default().last_modified_time(DateTime::default())).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// In the names and the contents of an archive's parts.
pub fn with_replaced(file: &[u8], old: &str, new: &str) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file)).unwrap();
    let mut parts = Vec::new();
    for index in 0..archive.len() {
        let part = archive.by_index(index).unwrap();
        let name = part.name().unwrap().replace(old, new);
        parts.push((name, std::io::read_to_string(part).unwrap().replace(old, new)));
    }
    zip(&Vec::from_iter(parts.iter().map(|(name, content)| (name.as_str(), content.as_str()))))
}

pub fn compound(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (name, content) in streams {
        if let Some((folder, _)) = name.rsplit_once('/') {
            file.create_storage_all(folder).unwrap();
        }
        file.create_stream(name).unwrap().write_all(content).unwrap();
    }
    file.into_inner().into_inner()
}

/// Each has a type and a target. Their ids are r1, r2 and so on.
fn relationships(targets: &[(&str, &str)]) -> String {
    let each = targets
        .iter()
        .zip(1..)
        .map(|((kind, target), id)| format!(r#"<Relationship Id="r{id}" Type="{OFFICE}/{kind}" Target="{target}"/>"#));
    format!("<Relationships>{}</Relationships>", String::from_iter(each))
}

fn office(main: &str, parts: &[(String, String)]) -> Vec<u8> {
    let top = relationships(&[("officeDocument", main)]);
    let mut all = vec![("[Content_Types].xml", "<Types/>"), ("_rels/.rels", &top)];
    all.extend(parts.iter().map(|(name, content)| (name.as_str(), content.as_str())));
    zip(&all)
}

pub fn word_paragraph(text: &str) -> String {
    format!("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>")
}

pub fn docx(body: &str) -> Vec<u8> {
    docx_with(body, &[])
}

pub fn docx_with(body: &str, more_parts: &[(&str, &str)]) -> Vec<u8> {
    let space = r#"xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;
    // Korean Word numbers its styles, and only the name says that one is a heading.
    let style = r#"<w:style w:type="paragraph" w:styleId="1"><w:name w:val="heading 1"/><w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style>"#;
    let clause = r#"<w:style w:type="paragraph" w:styleId="clause"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"#;
    let mut parts = vec![
        ("word/document.xml".into(), format!("<w:document {space}><w:body>{body}</w:body></w:document>")),
        ("word/styles.xml".into(), format!("<w:styles {space}>{style}{clause}</w:styles>")),
        ("word/_rels/document.xml.rels".into(), relationships(&[("styles", "styles.xml")])),
    ];
    parts.extend(more_parts.iter().map(|(name, content)| (name.to_string(), content.to_string())));
    office("word/document.xml", &parts)
}

/// Each slide has a title, which may be empty, and may have notes.
pub fn pptx(slides: &[(&str, Option<&str>)]) -> Vec<u8> {
    pptx_with(slides, &[])
}

/// Each drawing has a type and its XML, and goes on the last slide.
pub fn pptx_with(slides: &[(&str, Option<&str>)], drawings: &[(&str, &str)]) -> Vec<u8> {
    let page = |kind: &str, text: &str| {
        format!(
            r#"<p:sld><p:cSld><p:spTree><p:sp><p:nvSpPr><p:nvPr><p:ph type="{kind}"/></p:nvPr></p:nvSpPr><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>"#
        )
    };
    let mut parts = vec![("ppt/slideLayouts/slideLayout1.xml".to_owned(), page("title", "Click to add title"))];
    let (mut ids, mut targets, mut notes_count) = (String::new(), Vec::new(), 0);
    for ((title, notes), number) in slides.iter().zip(1..) {
        ids += &format!(r#"<p:sldId id="{}" r:id="r{number}"/>"#, 255 + number);
        targets.push(format!("slides/slide{number}.xml"));
        let mut related = vec![("slideLayout", "../slideLayouts/slideLayout1.xml")];
        let notes_path = format!("../notesSlides/notesSlide{}.xml", notes_count + 1);
        if let Some(notes) = notes {
            notes_count += 1;
            related.push(("notesSlide", &notes_path));
            parts.push((notes_path.replace("..", "ppt"), page("body", notes)));
        }
        let paths = Vec::from_iter(drawings.iter().map(|(kind, _)| format!("../{kind}.xml")));
        if number == slides.len() {
            for ((kind, xml), path) in drawings.iter().zip(&paths) {
                related.push((kind, path));
                parts.push((path.replace("..", "ppt"), xml.to_string()));
            }
        }
        parts.push((format!("ppt/slides/slide{number}.xml"), page("title", title)));
        parts.push((format!("ppt/slides/_rels/slide{number}.xml.rels"), relationships(&related)));
    }
    let targets: Vec<_> = targets.iter().map(|target| ("slide", target.as_str())).collect();
    parts.push((
        "ppt/presentation.xml".into(),
        format!("<p:presentation><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>"),
    ));
    parts.push(("ppt/_rels/presentation.xml.rels".into(), relationships(&targets)));
    office("ppt/presentation.xml", &parts)
}

pub fn text_cell(place: &str, text: &str) -> String {
    format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

/// Each sheet has a name and its cells. Style 1 is Korean Excel's long date, 2 a date with a time, and 3 a time.
pub fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    let formats = [0, 31, 22, 20].map(|id| format!(r#"<xf numFmtId="{id}"/>"#)).concat();
    let mut parts =
        vec![("xl/styles.xml".to_owned(), format!("<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>"))];
    let (mut list, mut targets) = (String::new(), Vec::new());
    for ((name, cells), number) in sheets.iter().zip(1..) {
        list += &format!(r#"<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>"#);
        targets.push(format!("worksheets/sheet{number}.xml"));
        let sheet = format!("<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>");
        parts.push((format!("xl/worksheets/sheet{number}.xml"), sheet));
    }
    let targets: Vec<_> = targets.iter().map(|target| ("worksheet", target.as_str())).collect();
    parts.push((
        "xl/workbook.xml".into(),
        format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{list}</sheets></workbook>"#),
    ));
    parts.push(("xl/_rels/workbook.xml.rels".into(), relationships(&targets)));
    office("xl/workbook.xml", &parts)
}

pub fn ods(manifest: &str, cells: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="표"><table:table-row>{cells}</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    let mimetype = "application/vnd.oasis.opendocument.spreadsheet";
    zip(&[("mimetype", mimetype), ("META-INF/manifest.xml", manifest), ("content.xml", &content)])
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// BIFF8, with one sheet named S, and the text in its cell B1.
pub fn xls(text: &str) -> Vec<u8> {
    let record = |kind: u16, data: &[u8]| [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat();
    let begin = |kind: u8| record(0x0809, &[0, 6, kind, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let globals = |sheet_at: u32| {
        let sheet = [&sheet_at.to_le_bytes()[..], &[0, 0, 1, 0, b'S']].concat();
        [begin(0x05), record(0x0042, &1200u16.to_le_bytes()), record(0x0085, &sheet), record(0x000A, &[])].concat()
    };
    let label = [&[0, 0, 1, 0, 0, 0, text.chars().count() as u8, 0, 1][..], &utf16(text)].concat();
    let book = [globals(globals(0).len() as u32), begin(0x10), record(0x0204, &label), record(0x000A, &[])];
    compound(&[("Workbook", &book.concat())])
}

pub fn hangul_paragraph(content: &str) -> String {
    format!("<hp:p><hp:run>{content}</hp:run></hp:p>")
}

pub fn hwpx(body: &str) -> Vec<u8> {
    let package = r#"<opf:package><opf:manifest><opf:item id="section0" href="Contents/section0.xml"/></opf:manifest><opf:spine><opf:itemref idref="section0"/></opf:spine></opf:package>"#;
    zip(&[
        ("mimetype", "application/hwp+zip"),
        ("Contents/content.hpf", package),
        ("Contents/header.xml", "<hh:head/>"),
        ("Contents/section0.xml", &format!("<hs:sec>{body}</hs:sec>")),
    ])
}

/// Uncompressed HWP 5. Among the flags, 2 is a password and 4 a copy for distribution.
pub fn hwp(flags: u8, text: &str) -> Vec<u8> {
    let mut header = b"HWP Document File".to_vec();
    header.resize(32, 0);
    header.extend([0, 0, 0, 5, flags]);
    header.resize(256, 0);
    let record = |tag: u32, level: u32, data: &[u8]| {
        [&(tag | level << 10 | (data.len() as u32) << 20).to_le_bytes(), data].concat()
    };
    let body = [record(66, 0, &[0; 22]), record(67, 1, &utf16(&format!("{text}\r")))].concat();
    compound(&[("FileHeader", &header), ("DocInfo", &record(16, 0, &[0; 26])), ("BodyText/Section0", &body)])
}

/// Draws a line in a Korean font that is not embedded.
pub fn pdf_text(text: &str) -> String {
    pdf_line(500, text)
}

/// A `_` is a narrow gap, as TeX leaves between words.
pub fn pdf_line(height: u32, text: &str) -> String {
    let hex = |word: &str| String::from_iter(word.encode_utf16().map(|unit| format!("{unit:04X}")));
    format!("BT /F 12 Tf 72 {height} Td [<{}>] TJ ET\n", Vec::from_iter(text.split('_').map(hex)).join("> -230 <"))
}

pub const PDF_PICTURE: &str = "q 600 0 0 800 0 0 cm /I Do Q";

/// All ASCII. `pages` says which of the contents each page draws.
pub fn pdf_of(contents: &[&str], pages: &[usize], trailer: &str) -> Vec<u8> {
    let stream = |entries: &str, data: &str| format!("<<{entries}/Length {}>>\nstream\n{data}\nendstream", data.len());
    let first_page = 5 + contents.len();
    let kids = String::from_iter((0..pages.len()).map(|index| format!("{} 0 R ", first_page + index)));
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Count {}/Kids[{kids}]>>", pages.len()),
        "<</Type/Font/Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/UniKS-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0/BaseFont/HYSMyeongJo-Medium/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>>>]>>".to_owned(),
        stream("/Type/XObject/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", "x"),
    ];
    objects.extend(contents.iter().map(|content| stream("", content)));
    objects.extend(pages.iter().map(|content| {
        let resources = "/Resources<</Font<</F 3 0 R>>/XObject<</I 4 0 R>>>>";
        format!("<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{resources}/Contents {} 0 R>>", 5 + content)
    }));
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, table_at) = (objects.len() + 1, file.len());
    format!(
        "{file}xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{table_at}\n%%EOF\n"
    )
    .into_bytes()
}

pub fn pdf(pages: &[&str]) -> Vec<u8> {
    let contents: Vec<_> = pages.iter().map(|text| pdf_text(text)).collect();
    pdf_of(&Vec::from_iter(contents.iter().map(String::as_str)), &Vec::from_iter(0..pages.len()), "")
}

/// Red on the left, and blue on the right.
pub fn picture(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let image = RgbImage::from_fn(width, height, |x, _| Rgb(if x < width / 2 { [255, 0, 0] } else { [0, 0, 255] }));
    let mut bytes = Vec::new();
    image.write_to(&mut Cursor::new(&mut bytes), format).unwrap();
    bytes
}

pub fn png(width: u32) -> Vec<u8> {
    picture(width, 2, ImageFormat::Png)
}
