//! Word, PowerPoint and Hancom files.

use super::*;

/// Declares every prefix that the samples use, on the root element.
fn with_namespaces(xml: &str) -> String {
    let prefixes = ["a", "c", "dgm", "hh", "hp", "hs", "m", "mc", "o", "opf", "p", "r", "v", "w", "wp"];
    let declarations = String::from_iter(prefixes.map(|prefix| format!(r#" xmlns:{prefix}="urn:{prefix}""#)));
    let (start, rest) = xml.split_at(xml.find([' ', '/', '>']).unwrap_or_default());
    if xml.is_empty() { String::new() } else { format!("{start}{declarations}{rest}") }
}

pub fn word_run(text: &str) -> String {
    format!("<w:r><w:t>{text}</w:t></w:r>")
}

pub fn word_paragraph(text: &str) -> String {
    format!("<w:p>{}</w:p>", word_run(text))
}

pub fn docx(body: &str) -> Vec<u8> {
    docx_with(body, &[])
}

/// Each further part has its relationship's type and its XML. Their ids are r1, r2 and so on.
pub fn docx_with(body: &str, more_parts: &[(&str, &str)]) -> Vec<u8> {
    // Korean Word numbers its styles, and only the name says that one is a heading.
    let heading = r#"<w:style w:styleId="1"><w:name w:val="heading 1"/></w:style>"#;
    let clause = r#"<w:style w:styleId="clause"><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>"#;
    let struck = r#"<w:style w:styleId="struck"><w:rPr><w:strike/></w:rPr></w:style>"#;
    let styles = format!("<w:styles>{heading}{clause}{struck}</w:styles>");
    let related = [more_parts, &[("styles", &styles)]].concat();
    let names = Vec::from_iter(related.iter().map(|(kind, _)| format!("{kind}.xml")));
    let targets = Vec::from_iter(related.iter().zip(&names).map(|((kind, _), name)| (*kind, name.as_str())));
    let mut parts = vec![
        ("word/document.xml".into(), with_namespaces(&format!("<w:document><w:body>{body}</w:body></w:document>"))),
        ("word/_rels/document.xml.rels".into(), relationships(&targets)),
    ];
    parts.extend(related.iter().zip(&names).map(|((_, xml), name)| (format!("word/{name}"), with_namespaces(xml))));
    office("word/document.xml", &parts)
}

pub fn slide_paragraph(text: &str) -> String {
    format!("<a:p><a:r><a:t>{text}</a:t></a:r></a:p>")
}

pub fn text_shape(paragraphs: &str) -> String {
    format!("<p:sp><p:txBody>{paragraphs}</p:txBody></p:sp>")
}

/// Each slide has a title, which may be empty, and may have notes.
pub fn pptx(slides: &[(&str, Option<&str>)]) -> Vec<u8> {
    pptx_with(slides, "", &[])
}

/// The shapes go on the last slide, behind its title, and so do further parts as in `docx_with`.
pub fn pptx_with(slides: &[(&str, Option<&str>)], shapes: &str, more_parts: &[(&str, &str)]) -> Vec<u8> {
    let page = |shapes: &str, kind: &str, text: &str| {
        let placeholder = format!(r#"<p:nvSpPr><p:nvPr><p:ph type="{kind}"/></p:nvPr></p:nvSpPr>"#);
        let shape = format!("<p:sp>{placeholder}<p:txBody>{}</p:txBody></p:sp>", slide_paragraph(text));
        with_namespaces(&format!("<p:sld><p:cSld><p:spTree>{shapes}{shape}</p:spTree></p:cSld></p:sld>"))
    };
    let mut parts = vec![("ppt/slideLayouts/slideLayout1.xml".to_owned(), page("", "title", "Click to add title"))];
    let (mut ids, mut targets, mut notes_count) = (String::new(), Vec::new(), 0);
    for ((title, notes), number) in slides.iter().zip(1..) {
        ids += &format!(r#"<p:sldId id="{}" r:id="r{number}"/>"#, 255 + number);
        targets.push(format!("slides/slide{number}.xml"));
        let (shapes, more_parts) = if number == slides.len() { (shapes, more_parts) } else { ("", &[][..]) };
        let paths = Vec::from_iter(more_parts.iter().map(|(kind, _)| format!("../{kind}.xml")));
        let mut related = Vec::new();
        for ((kind, xml), path) in more_parts.iter().zip(&paths) {
            related.push((*kind, path.as_str()));
            parts.push((path.replace("..", "ppt"), with_namespaces(xml)));
        }
        related.push(("slideLayout", "../slideLayouts/slideLayout1.xml"));
        let notes_path = format!("../notesSlides/notesSlide{}.xml", notes_count + 1);
        if let Some(notes) = notes {
            notes_count += 1;
            related.push(("notesSlide", &notes_path));
            parts.push((notes_path.replace("..", "ppt"), page("", "body", notes)));
        }
        parts.push((format!("ppt/slides/slide{number}.xml"), page(shapes, "title", title)));
        parts.push((format!("ppt/slides/_rels/slide{number}.xml.rels"), relationships(&related)));
    }
    let mut targets: Vec<_> = targets.iter().map(|target| ("slide", target.as_str())).collect();
    targets.push(("commentAuthors", "commentAuthors.xml"));
    let authors = r#"<p:cmAuthorLst><p:cmAuthor id="0" name="김"/></p:cmAuthorLst>"#;
    parts.push(("ppt/commentAuthors.xml".into(), with_namespaces(authors)));
    let presentation = format!("<p:presentation><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>");
    parts.push(("ppt/presentation.xml".into(), with_namespaces(&presentation)));
    parts.push(("ppt/_rels/presentation.xml.rels".into(), relationships(&targets)));
    office("ppt/presentation.xml", &parts)
}

pub fn hangul_paragraph(content: &str) -> String {
    format!("<hp:p><hp:run>{content}</hp:run></hp:p>")
}

pub fn hwpx(body: &str) -> Vec<u8> {
    hwpx_with(body, "")
}

/// `shapes` go in the header.
pub fn hwpx_with(body: &str, shapes: &str) -> Vec<u8> {
    let package = r#"<opf:package><opf:manifest><opf:item id="section0" href="Contents/section0.xml"/></opf:manifest><opf:spine><opf:itemref idref="section0"/></opf:spine></opf:package>"#;
    zip(&[
        ("mimetype", "application/hwp+zip"),
        ("Contents/content.hpf", &with_namespaces(package)),
        ("Contents/header.xml", &with_namespaces(&format!("<hh:head>{shapes}</hh:head>"))),
        ("Contents/section0.xml", &with_namespaces(&format!("<hs:sec>{body}</hs:sec>"))),
    ])
}

/// Uncompressed HWP 5. Among the flags, 2 is a password and 4 a copy for distribution.
pub fn hwp(flags: u8, text: &str) -> Vec<u8> {
    hwp_with(flags, &[], &hwp_paragraph(0, text))
}

pub fn hwp_with(flags: u8, shapes: &[u8], body: &[u8]) -> Vec<u8> {
    let mut header = b"HWP Document File".to_vec();
    header.resize(32, 0);
    header.extend([0, 0, 0, 5, flags]);
    header.resize(256, 0);
    let settings = [&hwp_record(16, 0, &[0; 26]), shapes].concat();
    compound(&[("FileHeader", &header), ("DocInfo", &settings), ("BodyText/Section0", body)])
}

pub fn hwp_record(tag: u32, level: u32, data: &[u8]) -> Vec<u8> {
    [&(tag | level << 10 | (data.len() as u32) << 20).to_le_bytes(), data].concat()
}

pub fn hwp_paragraph(level: u32, text: &str) -> Vec<u8> {
    [hwp_record(66, level, &[0; 22]), hwp_record(67, level + 1, &utf16(&format!("{text}\r")))].concat()
}

/// A text with its length before it.
pub fn hwp_string(text: &str) -> Vec<u8> {
    [(text.encode_utf16().count() as u16).to_le_bytes().to_vec(), utf16(text)].concat()
}

pub fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|value| (*value as u32).to_le_bytes()).collect()
}

/// Word 97, with its text in one piece. If there is `formatting`, all of the text has it.
pub fn doc(text: &str, formatting: &[u8]) -> Vec<u8> {
    doc_with_list(text, formatting, 23)
}

/// It defines one list, whose `format` is 0 for digits and 23 for bullets.
pub fn doc_with_list(text: &str, formatting: &[u8], format: u8) -> Vec<u8> {
    let (start, length) = (2048, text.encode_utf16().count());
    let pieces = [vec![2], words(&[16, 0, length]), vec![0; 2], words(&[start]), vec![0; 2]].concat();
    let mut main = vec![0; start];
    let mut set = |offset: usize, bytes: &[u8]| main[offset..offset + bytes.len()].copy_from_slice(bytes);
    set(0, &[0xEC, 0xA5, 0xC1, 0]);
    set(0x20, &[14]);
    set(0x3E, &[22]);
    set(0x4C, &words(&[length]));
    set(0x98, &[93]);
    set(0xFA, &words(&[pieces.len(), 12, pieces.len() + 12, 12]));
    set(0x2E2, &words(&[pieces.len() + 24, 30]));
    set(0x1A2, &words(&[0, pieces.len()]));
    // The third page has the formatting of the one run, and the fourth that of the paragraphs.
    let range = words(&[start, start + 2 * length]);
    set(1024, &[&range[..], &[128]].concat());
    set(1024 + 256, &[&[formatting.len() as u8], formatting].concat());
    set(1024 + 511, &[1]);
    set(1536, &range);
    set(1536 + 511, &[1]);
    main.extend(utf16(text));
    let mut list = vec![0; 60];
    (list[0], list[28], list[34]) = (1, 1, format);
    let tables = [pieces, range.clone(), words(&[2]), range, words(&[3]), list].concat();
    compound(&[("WordDocument", &main), ("0Table", &tables)])
}

pub fn ppt_record(kind: u16, instance: u16, data: &[u8]) -> Vec<u8> {
    [&(instance << 4).to_le_bytes()[..], &kind.to_le_bytes(), &words(&[data.len()]), data].concat()
}

pub fn ppt_container(kind: u16, instance: u16, children: &[Vec<u8>]) -> Vec<u8> {
    let mut record = ppt_record(kind, instance, &children.concat());
    record[0] |= 15;
    record
}

pub fn ppt_string(instance: u16, text: &str) -> Vec<u8> {
    ppt_record(4026, instance, &utf16(text))
}

/// The records of a text. Its kind is 0 for a title, 1 for a body and 4 for any other.
pub fn ppt_text(kind: usize, text: &str) -> Vec<u8> {
    [ppt_record(3999, 0, &words(&[kind])), ppt_record(4000, 0, &utf16(text))].concat()
}

/// One slide with notes, and the font Symbol. `listed` are the slide's texts in the list of slides.
pub fn ppt(listed: &[u8], slide: &[Vec<u8>], notes: &str) -> Vec<u8> {
    let entry = |stored_as: usize, id: usize| ppt_record(1011, 0, &words(&[stored_as, 0, 0, id, 0]));
    let presentation = [
        ppt_record(4023, 0, &utf16("Symbol\0")),
        ppt_container(4080, 0, &[entry(2, 256), listed.to_vec()]),
        ppt_container(4080, 2, &[entry(3, 300)]),
    ];
    let notes = [ppt_record(1009, 0, &words(&[256, 0])), ppt_container(0xF00D, 0, &[ppt_text(2, notes)])];
    let stored = [ppt_container(1000, 0, &presentation), ppt_container(1006, 0, slide), ppt_container(1008, 0, &notes)];
    let directory = ppt_record(6002, 0, &words(&[3 << 20 | 1, 0, stored[0].len(), stored[0].len() + stored[1].len()]));
    let stored = stored.concat();
    let save = ppt_record(4085, 0, &words(&[0, 0, 0, stored.len(), 1, 3, 0]));
    let user = ppt_record(4086, 0, &words(&[20, 0xE391_C05F, stored.len() + directory.len()]));
    compound(&[("PowerPoint Document", &[stored, directory, save].concat()), ("Current User", &user)])
}
