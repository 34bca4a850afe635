//! The text of a Word file.

use super::*;

#[track_caller]
fn check(body: &str, parts: &[(&str, &str)], expected: &str) {
    check_whole(&docx_with(body, parts), "docx", expected);
}

fn paragraph(content: &[&str]) -> String {
    format!("<w:p>{}</w:p>", content.concat())
}

fn formatted(properties: &str, text: &str) -> String {
    format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>")
}

fn table(cells: &[&str]) -> String {
    format!("<w:tbl><w:tr><w:tc>{}</w:tc></w:tr></w:tbl>", cells.join("</w:tc><w:tc>"))
}

fn field(settings: &str, code: &str, result: &str) -> String {
    let mark = |kind: &str, inner: &str| format!(r#"<w:r><w:fldChar w:fldCharType="{kind}">{inner}</w:fldChar></w:r>"#);
    let result = if result.is_empty() { String::new() } else { mark("separate", "") + &word_run(result) };
    format!("{}<w:r><w:instrText>{code}</w:instrText></w:r>{result}{}", mark("begin", settings), mark("end", ""))
}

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
        text_of(&Server::start(), "a.docx", &docx_with(&body.concat(), &[("numbering", &numbering)]), "docx"),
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
        text_of(&Server::start(), "a.docx", &docx_with(&body.concat(), &[("numbering", &numbering)]), "docx"),
        "I장 가\n  제1조 가\nII장 가\n  제2조 가\n    2.1 가\n"
    );
}

#[test]
fn a_cell_that_is_merged_into_the_one_above_takes_no_number() {
    let level = r#"<w:lvl w:ilvl="0"><w:start w:val="1"/><w:lvlText w:val="%1"/></w:lvl>"#;
    let numbering = format!(
        r#"<w:numbering><w:abstractNum w:abstractNumId="0">{level}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>"#
    );
    let rows = [r#"<w:vMerge w:val="restart"/>"#, "<w:vMerge/>", ""].map(|merge| {
        let number = format!(r#"<w:tcPr>{merge}</w:tcPr><w:p><w:pPr><w:pStyle w:val="clause"/></w:pPr></w:p>"#);
        format!("<w:tr><w:tc>{number}</w:tc><w:tc>{}</w:tc></w:tr>", word_paragraph("가"))
    });
    check(
        &format!("<w:tbl>{}</w:tbl>", rows.concat()),
        &[("numbering", &numbering)],
        "| 1 | 가 |\n| | 가 |\n| 2 | 가 |\n",
    );
}

#[test]
fn a_word_file_is_read_under_either_name_for_its_body() {
    let file = with_replaced(&docx(&word_paragraph("가")), "document.xml", "document2.xml");
    assert_eq!(text_of(&Server::start(), "a.docx", &file, "docx"), "가\n");
}

#[test]
fn the_main_part_says_what_an_office_file_is() {
    let file = with_replaced(&pptx(&[("가", None)]), "ppt/slideLayouts", "word/embedded");
    check_whole(&file, "pptx", "--- slide 1 ---\n# 가\n");
    check_whole(&with_replaced(&docx(&word_paragraph("가")), "word/", "text/"), "docx", "가\n");
}

#[test]
fn equal_lines_in_a_cell_are_all_given() {
    check(&table(&[&["500", "0", "0", "500"].map(word_paragraph).concat()]), &[], "| 500<br>0<br>0<br>500 |\n");
}

#[test]
fn a_table_in_a_cell_stays_in_its_place() {
    let inner = table(&[&word_paragraph("1월"), &word_paragraph("6월")]);
    let cell = [word_paragraph("앞"), inner, word_paragraph("뒤")].concat();
    check(&table(&[&word_paragraph("기간"), &cell]), &[], "| 기간 | 앞<br><table><tr><td>1월<td>6월</table><br>뒤 |\n");
}

#[test]
fn formatting_that_changes_the_meaning_is_marked() {
    let runs = [
        word_run("10"),
        formatted(r#"<w:vertAlign w:val="superscript"/>"#, "6 "),
        word_run("H"),
        formatted(r#"<w:vertAlign w:val="subscript"/>"#, "2"),
        formatted("<w:dstrike/>", " 취"),
        formatted(r#"<w:rStyle w:val="struck"/>"#, "소"),
        formatted(r#"<w:rStyle w:val="struck"/><w:strike w:val="0"/>"#, " 유지 "),
        formatted("<w:vanish/>", "숨김"),
    ];
    check(&paragraph(&[&runs.concat()]), &[], "10<sup>6</sup> H<sub>2</sub> ~~취소~~ 유지 [hidden: 숨김]\n");
}

#[test]
fn digits_that_are_moved_up_are_an_exponent_unless_their_line_is_moved_too() {
    let moved = |text: &str| formatted(r#"<w:position w:val="8"/>"#, text);
    check(
        &(paragraph(&[&word_run("10"), &moved("6")]) + &paragraph(&[&moved("10"), &moved("6")])),
        &[],
        "10<sup>6</sup>\n106\n",
    );
}

#[test]
fn a_symbol_font_gives_the_signs_that_it_draws() {
    let symbol = |font: &str, code: &str| format!(r#"<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>"#);
    let runs = [
        symbol("Symbol", "F06D"),
        formatted(r#"<w:rFonts w:ascii="Symbol"/>"#, "W"),
        field("", r#"SYMBOL 177 \f "Symbol" \s 10"#, ""),
        symbol("Wingdings", "F0FE"),
        symbol("Wingdings", "F0A8"),
        symbol("Webdings", "F021"),
    ];
    check(&paragraph(&[&runs.concat()]), &[], "μΩ±☑☐[Webdings 21]\n");
}

#[test]
fn a_ligature_is_spelt_out() {
    check(&word_paragraph("\u{fb01}nal o\u{fb00}er"), &[], "final offer\n");
}

#[test]
fn a_character_that_xml_forbids_is_a_space() {
    check(&word_paragraph("가\u{b}나"), &[], "가 나\n");
}

#[test]
fn a_deleted_row_goes_and_a_deleted_paragraph_end_joins_two() {
    let row = format!("<w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc>{}</w:tc></w:tr></w:tbl>", word_paragraph("옛"));
    let joined = paragraph(&["<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>", &word_run("계약")]) + &word_paragraph("서");
    check(&(row + &joined), &[], "계약서\n");
}

#[test]
fn form_fields_have_their_names_and_their_states() {
    let form = |name: &str, kind: &str| format!(r#"<w:ffData><w:name w:val="{name}"/>{kind}</w:ffData>"#);
    let list = r#"<w:ddList><w:result w:val="1"/><w:listEntry w:val="남"/><w:listEntry w:val="여"/></w:ddList>"#;
    let control = |settings: &str, content: &str| {
        format!("<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>")
    };
    let body = [
        paragraph(&[&field(&form("동의", "<w:checkBox><w:checked/></w:checkBox>"), "FORMCHECKBOX", "")]),
        paragraph(&[&field(&form("거부", r#"<w:checkBox><w:default w:val="0"/></w:checkBox>"#), "FORMCHECKBOX", "")]),
        paragraph(&[&field(&form("성별", list), "FORMDROPDOWN", "")]),
        paragraph(&[&field(&form("성명", ""), "FORMTEXT", "홍길동"), &field("", "HYPERLINK x", " 링크")]),
        paragraph(&[&control(r#"<w:alias w:val="날짜"/><w:showingPlcHdr/>"#, &word_run("고르세요"))]),
        control(r#"<w:tag w:val="사유"/>"#, &(word_paragraph("하나") + &word_paragraph("둘"))),
        control("<w:docPartObj/>", &word_paragraph("목차")),
    ];
    let expected = "[field 동의: ☑]\n[field 거부: ☐]\n[field 성별: 여]\n[field 성명: 홍길동] 링크\n\
        [empty field 날짜: 고르세요]\n[field 사유: 하나\n둘]\n목차\n";
    check(&body.concat(), &[], expected);
}

#[test]
fn a_text_box_is_given_once_and_in_its_place() {
    let content = format!("<w:txbxContent>{}</w:txbxContent>", word_paragraph("상자"));
    let place = "<wp:positionH><wp:posOffset>914400</wp:posOffset></wp:positionH>";
    let both = format!(
        "<w:r><mc:AlternateContent><mc:Choice>{place}{content}</mc:Choice><mc:Fallback>{content}</mc:Fallback></mc:AlternateContent></w:r>"
    );
    check(&paragraph(&[&word_run("앞 "), &both, &word_run(" 뒤")]), &[], "앞 [text box: 상자] 뒤\n");
}

#[test]
fn a_comment_has_its_author_and_its_place() {
    let comment =
        |id: u8, text: &str| format!(r#"<w:comment w:id="{id}" w:author="김">{}</w:comment>"#, word_paragraph(text));
    let comments = format!("<w:comments>{}{}</w:comments>", comment(1, "떠돌이"), comment(2, "확인"));
    let body = paragraph(&[&word_run("금액"), r#"<w:r><w:commentReference w:id="2"/></w:r>"#, &word_run("은")]);
    check(&body, &[("comments", &comments)], "금액[comment by 김: 확인]은\n[comment by 김: 떠돌이]\n");
}

#[test]
fn notes_headers_and_footers_follow_the_body() {
    let note = |kind: &str, id: u8, text: &str| format!(r#"<w:{kind} w:id="{id}">{}</w:{kind}>"#, word_paragraph(text));
    let line = r#"<w:footnote w:id="0"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>"#;
    let footnotes =
        format!("<w:footnotes>{line}{}{}</w:footnotes>", note("footnote", 5, "둘"), note("footnote", 9, " 하나"));
    let parts = [
        ("footer", format!("<w:ftr>{}</w:ftr>", word_paragraph("꼬리"))),
        ("header", format!("<w:hdr>{}</w:hdr>", word_paragraph("머리"))),
        ("footnotes", footnotes),
        ("endnotes", format!("<w:endnotes>{}</w:endnotes>", note("endnote", 5, "끝"))),
    ];
    let references =
        r#"<w:r><w:footnoteReference w:id="9"/><w:footnoteReference w:id="5"/><w:endnoteReference w:id="5"/></w:r>"#;
    check(
        &paragraph(&[&word_run("글"), references]),
        &parts.each_ref().map(|(kind, xml)| (*kind, xml.as_str())),
        "글[^1][^2][^e1]\n[^1]: 하나\n[^2]: 둘\n[^e1]: 끝\n--- header ---\n머리\n--- footer ---\n꼬리\n",
    );
}

#[test]
fn an_equation_keeps_its_structure() {
    let run = |text: &str| format!("<m:r><m:t>{text}</m:t></m:r>");
    let square = format!("<m:sSup><m:e>{}</m:e><m:sup>{}</m:sup></m:sSup>", run("b"), run("2"));
    let root = format!("<m:rad><m:deg/><m:e>{square}{}</m:e></m:rad>", run("-4ac"));
    let fraction = format!("<m:f><m:num>{}{root}</m:num><m:den>{}</m:den></m:f>", run("-b±"), run("2a"));
    let equation = format!("<m:oMathPara><m:oMath>{}{fraction}</m:oMath></m:oMathPara>", run("x="));
    check(&paragraph(&[&equation]), &[], "[equation: x=(-b±√(b^2-4ac))/(2a)]\n");
}

#[test]
fn a_word_file_has_its_smartart_and_its_charts() {
    let diagram = format!("<dgm:dataModel><dgm:t>{}</dgm:t></dgm:dataModel>", slide_paragraph("팀"));
    let chart = format!("<c:chartSpace><c:rich>{}</c:rich></c:chartSpace>", slide_paragraph("매출"));
    let body = paragraph(&[r#"<w:r><dgm:relIds r:dm="r1"/><c:chart r:id="r2"/></w:r>"#]);
    check(&body, &[("diagramData", &diagram), ("chart", &chart)], "[diagram: 팀]\n[chart: 매출]\n");
}

#[test]
fn a_doc_is_read_as_text() {
    check_whole(&doc("옛 계약서\r\u{13}PAGE\u{14}둘\u{15}째 줄.\r", &[]), "doc", "옛 계약서\n둘째 줄.\n");
    check_whole(&doc("취소.\r", &[0x37, 0x08, 1]), "doc", "~~취소.~~\n");
}
