//! The text of a Word file.

use super::*;

#[test]
fn a_word_file_keeps_its_headings_and_tables_and_drops_deleted_text() {
    let cell =
        |properties: &str, text: &str| format!("<w:tc><w:tcPr>{properties}</w:tcPr>{}</w:tc>", word_paragraph(text));
    let body = [
        r#"<w:p><w:pPr><w:pStyle w:val="1"/></w:pPr><w:r><w:t>회의</w:t></w:r><w:r><w:t>록</w:t></w:r></w:p>"#,
        "<w:p><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins><w:r><w:t>new\u{a0}text</w:t></w:r></w:ins></w:p>",
        "<w:p><w:moveFrom><w:r><w:t>away</w:t></w:r></w:moveFrom><w:moveTo><w:r><w:t>010\u{2011}1</w:t></w:r></w:moveTo></w:p>",
        &format!("<w:tbl><w:tr>{}{}</w:tr>", cell(r#"<w:gridSpan w:val="2"/>"#, "합계"), cell("", "a|b")),
        &format!("<w:tr>{}{}{}</w:tr></w:tbl>", cell("", "1"), cell("", ""), cell("", "3")),
    ];
    assert_eq!(
        text_of(&Server::start(), "a.docx", &docx(&body.concat()), "docx"),
        "# 회의록\nnew text\n010-1\n| 합계 | | a\\|b |\n| 1 | | 3 |\n"
    );
}

#[test]
fn a_word_file_has_the_numbers_that_word_shows() {
    let levels = [("decimal", "제%1조"), ("decimalEnclosedCircle", "%2"), ("ganada", "%1-%3."), ("bullet", "\u{f0b7}")];
    let levels = String::from_iter(levels.iter().enumerate().map(|(depth, (format, pattern))| {
        format!(
            r#"<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{pattern}"/></w:lvl>"#
        )
    }));
    let restart = r#"<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>"#;
    let numbering = format!(
        r#"<w:numbering><w:abstractNum w:abstractNumId="5">{levels}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="5"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="5"/>{restart}</w:num></w:numbering>"#
    );
    let with =
        |properties: &str, text: &str| format!("<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>");
    let list =
        |list: u8, depth: u8| format!(r#"<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list}"/></w:numPr>"#);
    let by_style = r#"<w:pStyle w:val="clause"/>"#;
    let body = [
        with(by_style, "a"),
        with(&list(1, 1), "b"),
        with(&(list(1, 1) + "<w:rPr><w:del/></w:rPr>"), ""),
        with(&list(1, 1), "c"),
        with(&list(1, 2), "d"),
        with(&list(1, 3), "e"),
        with(&(by_style.to_owned() + &list(0, 0)), "f"),
        with(by_style, "g"),
        with(&list(1, 1), "h"),
        with(&list(2, 0), "i"),
        with(&list(2, 0), "j"),
    ];
    assert_eq!(
        text_of(&Server::start(), "a.docx", &docx_with(&body.concat(), &[("word/numbering.xml", &numbering)]), "docx"),
        "제1조 a\n  ① b\n  ② c\n    1-가. d\n      - e\nf\n제2조 g\n  ① h\n제7조 i\n제8조 j\n"
    );
}

#[test]
fn articles_count_on_through_chapters_in_a_list_style() {
    let level = |depth: u8, format: &str, pattern: &str, more: &str| {
        format!(
            r#"<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{format}"/>{more}<w:lvlText w:val="{pattern}"/></w:lvl>"#
        )
    };
    let levels = [
        level(0, "upperRoman", "%1장", ""),
        level(1, "decimal", "제%2조", r#"<w:lvlRestart w:val="0"/><w:pStyle w:val="clause"/>"#),
        level(2, "decimal", "%1.%3", "<w:isLgl/>"),
    ];
    let numbering = format!(
        r#"<w:numbering><w:abstractNum w:abstractNumId="0"><w:styleLink w:val="law"/>{}</w:abstractNum><w:abstractNum w:abstractNumId="1"><w:numStyleLink w:val="law"/></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num></w:numbering>"#,
        levels.concat()
    );
    let at = |depth: u8| format!(r#"<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>"#);
    let body = [at(0), at(1), at(0), r#"<w:pStyle w:val="clause"/>"#.to_owned(), at(2)]
        .map(|properties| format!("<w:p><w:pPr>{properties}</w:pPr><w:r><w:t>가</w:t></w:r></w:p>"));
    assert_eq!(
        text_of(&Server::start(), "a.docx", &docx_with(&body.concat(), &[("word/numbering.xml", &numbering)]), "docx"),
        "I장 가\n  제1조 가\nII장 가\n  제2조 가\n    2.1 가\n"
    );
}

#[test]
fn a_word_file_is_read_under_either_name_for_its_body() {
    let file = with_replaced(&docx(&word_paragraph("가")), "document.xml", "document2.xml");
    assert_eq!(text_of(&Server::start(), "a.docx", &file, "docx"), "가\n");
}
