//! Word, PowerPoint and Hancom files.

use super::*;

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
