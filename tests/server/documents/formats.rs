//! The text of each format.

use super::samples::*;
use super::*;

#[test]
fn a_pdf_is_paged_like_any_file_and_knows_its_pages() {
    let server = Server::with(json!({"allowCommands": false, "readOnly": true}));
    let file = pdf(&["계약 기간", "위약금 조항", "서명"]);
    let whole = "--- page 1 ---\n계약 기간\n--- page 2 ---\n위약금 조항\n--- page 3 ---\n서명\n";
    assert_eq!(text_of(&server, "계약.pdf", &file, "pdf"), whole);
    assert_eq!(text_of(&server, "misnamed.txt", &[b"\r\n", &file[..]].concat(), "pdf"), whole);

    let (reader, _) = server.connect("read");
    let read = |more: Value| {
        let result = reader.call("read_file", with(json!({"path": "계약.pdf", "max_lines": 2}), more));
        pick(&result, &["content", "location", "total_pages"])
    };
    assert_eq!(read(json!({"page": 2})), json!(["3: --- page 2 ---\n4: 위약금 조항", null, 3]));
    assert_eq!(read(json!({"page": 2, "start_line": 4})), json!(["4: 위약금 조항\n5: --- page 3 ---", "page 2", 3]));
    assert_eq!(read(json!({"tail_lines": 1, "encoding": "utf-16le"})), json!(["6: 서명", "page 3", 3]));
    assert_has(&reader.refuses("read_file", json!({"path": "계약.pdf", "page": 4}), "invalid_argument"), &["3 pages"]);
    assert_eq!(
        reader.text("read_file", json!({"paths": ["계약.pdf:4-4"]})),
        format!(
            "# 계약.pdf, PDF, 3 pages, 6 lines, sha256 {}\nin page 2\n4: 위약금 조항\n> more from start_line 5",
            &sha256(&file)[..12]
        )
    );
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
fn a_pdf_keeps_its_markers_its_narrow_spaces_and_the_numbers_at_its_edge() {
    let lines = ["데비안을_쓸_수_있습니다", "① 첫째 항", "② 첫째 항", "- 500", "03. 15. 회의"];
    let page = String::from_iter(lines.iter().zip(0..).map(|(line, index)| pdf_line(700 - 60 * index, line)));
    let file = pdf_of(&[&(page + &pdf_line(20, "5000") + &pdf_line(780, "2024"))], &[0], "");
    let expected = format!("--- page 1 ---\n2024\n{}\n5000\n", lines.join("\n").replace('_', " "));
    let server = Server::start();
    assert_eq!(text_of(&server, "a.pdf", &file, "pdf"), expected);
    let file = pdf_of(&[&(pdf_line(700, "+ 500") + &pdf_line(686, "입금") + &pdf_line(600, "- 500"))], &[0], "");
    assert_eq!(text_of(&server, "a.pdf", &file, "pdf"), "--- page 1 ---\n+ 500 입금\n- 500\n");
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
fn a_slide_that_compresses_very_well_is_no_attack() {
    let padding = "<p:extLst/>".repeat(200_000) + "</p:spTree>";
    let file = with_replaced(&pptx(&[("표", None)]), "</p:spTree>", &padding);
    assert_eq!(text_of(&Server::start(), "a.pptx", &file, "pptx"), "--- slide 1 ---\n# 표\n");
}

#[test]
fn slides_have_their_own_notes_and_none_of_the_templates_prompts() {
    let file = pptx(&[("표지", None), ("", None), ("실적", Some("천천히"))]);
    assert_eq!(
        text_of(&Server::start(), "a.pptx", &file, "pptx"),
        "--- slide 1 ---\n# 표지\n--- slide 2 ---\n--- slide 3 ---\n# 실적\n--- notes ---\n천천히\n"
    );
}

#[test]
fn a_slide_has_the_text_of_its_smartart_and_the_points_of_its_chart() {
    let diagram = "<dgm:t> <a:p><a:r><a:t>R&amp;D</a:t></a:r><a:r><a:t> 팀</a:t></a:r></a:p></dgm:t>";
    let point = |index: u8, value: u8| format!(r#"<c:pt idx="{index}"><c:v>{value}</c:v></c:pt>"#);
    let series = format!(
        "<c:tx><c:v>키</c:v></c:tx><c:xVal>{}{}</c:xVal><c:yVal>{}</c:yVal>",
        point(0, 1),
        point(1, 2),
        point(1, 7)
    );
    let chart = format!("<c:chart><c:tx><a:p><a:t>성장</a:t></a:p></c:tx><c:ser>{series}</c:ser></c:chart>");
    let file = pptx_with(&[("표지", None), ("조직", Some("끝"))], &[("diagramData", diagram), ("chart", &chart)]);
    assert_eq!(
        text_of(&Server::start(), "a.pptx", &file, "pptx"),
        "--- slide 1 ---\n# 표지\n--- slide 2 ---\n# 조직\nR&D 팀\n성장\n| 키 | x | 1 | 2 |\n| 키 | y | | 7 |\n--- notes ---\n끝\n"
    );
}

#[test]
fn a_sheet_shows_dates_as_dates_and_an_unsolved_formula_as_itself() {
    let server = Server::start();
    let cells = [
        &text_cell("A1", "두\n줄"),
        r#"<c r="B1" s="1"><v>45366</v></c><c r="C1" s="2"><v>45366.49999999</v></c><c r="D1" s="3"><v>0.375</v></c>"#,
        r#"<c r="A3"><f>SUM(B1:B2)</f><v></v></c><c r="B3"><f>0.1+0.2</f><v>0.30000000000000004</v></c>"#,
        r#"<c r="C3" t="str"><f>""</f><v></v></c><c r="D3"><v>8801234567890</v></c><c r="E3"><f>A1</f></c>"#,
        &text_cell("XFD1048576", "끝"),
    ];
    let expected = [
        "--- sheet 1 (매출) ---",
        "| 두<br>줄 | 2024-03-15 | 2024-03-15 12:00:00 | 09:00:00 |",
        "|",
        "| =SUM(B1:B2) | 0.3 | | 8801234567890 | =A1 |",
        "--- row 1048576 ---",
        "| [column XFD] 끝 |",
        "--- sheet 2 (빈 시트) ---\n",
    ];
    let file = xlsx(&[("매출", &cells.concat()), ("빈 시트", "")]);
    assert_eq!(text_of(&server, "a.xlsx", &file, "xlsx"), expected.join("\n"));
    assert_eq!(
        server.call("read_file", json!({"path": "a.xlsx", "max_lines": 2}))["sheets"],
        json!(["매출", "빈 시트"])
    );
    assert_eq!(
        pick(&server.call("read_file", json!({"path": "a.xlsx:4"})), &["location", "row"]),
        json!(["sheet 1 (매출)", 3])
    );

    assert_eq!(text_of(&server, "a.xls", &xls("옛 문서"), "xls"), "--- sheet 1 (S) ---\n| | 옛 문서 |\n");
    let cells = [
        r#"<table:table-cell table:formula="of:=1+1"/>"#,
        r#"<table:table-cell office:value-type="date" office:date-value="2024-03-15"/>"#,
        r#"<table:table-cell office:value-type="time" office:time-value="PT09H30M00S"/>"#,
    ];
    assert_eq!(
        text_of(&server, "a.ods", &ods("<manifest/>", &cells.concat()), "ods"),
        "--- sheet 1 (표) ---\n| =1+1 | 2024-03-15 | 09:30:00 |\n"
    );
}

#[test]
fn a_zero_that_no_program_has_calculated_shows_as_its_formula() {
    let server = Server::start();
    let file = xlsx(&[("가", r#"<c r="A1"><f>B1+C1</f><v>0</v></c><c r="B1"><v>0</v></c>"#)]);
    assert_eq!(text_of(&server, "a.xlsx", &file, "xlsx"), "--- sheet 1 (가) ---\n| 0 | 0 |\n");
    let file = with_replaced(&file, "</sheets>", r#"</sheets><calcPr fullCalcOnLoad="1"/>"#);
    assert_eq!(text_of(&server, "a.xlsx", &file, "xlsx"), "--- sheet 1 (가) ---\n| =B1+C1 | 0 |\n");
}

#[test]
fn a_word_file_is_read_under_either_name_for_its_body() {
    let file = with_replaced(&docx(&word_paragraph("가")), "document.xml", "document2.xml");
    assert_eq!(text_of(&Server::start(), "a.docx", &file, "docx"), "가\n");
}

#[test]
fn both_hancom_formats_are_read() {
    let server = Server::start();
    let line = |text: &str| hangul_paragraph(&format!("<hp:t>{text}</hp:t>"));
    let cell = |text: &str| format!("<hp:tc><hp:subList>{}</hp:subList></hp:tc>", line(text));
    let table = hangul_paragraph(&format!("<hp:tbl><hp:tr>{}{}</hp:tr></hp:tbl>", cell("성명"), cell("부서")));
    assert_eq!(text_of(&server, "a.hwpx", &hwpx(&(line("공문") + &table)), "hwpx"), "공문\n| 성명 | 부서 |\n");
    let aside = |name: &str, text: &str| format!("<hp:{name}><hp:subList>{}</hp:subList></hp:{name}>", line(text));
    let body = [
        hangul_paragraph("<hp:t>답</hp:t><hp:equation><hp:script>a over b</hp:script></hp:equation>"),
        line("가<hp:lineBreak/>나<hp:fwSpace/>다<hp:nbSpace/>&amp;<hp:deleteBegin/>옛<hp:deleteEnd/>라"),
        hangul_paragraph(&format!("<hp:ctrl>{}</hp:ctrl>", aside("header", "머리말"))),
        hangul_paragraph(&format!("<hp:t>앞</hp:t><hp:ctrl>{}</hp:ctrl><hp:t>뒤</hp:t>", aside("footNote", "각주"))),
        hangul_paragraph(&format!(
            "<hp:tbl>{}<hp:tr>{}</hp:tr></hp:tbl>",
            aside("caption", r#"표 <hp:autoNum num="1"/>"#),
            cell("칸")
        )),
    ];
    assert_eq!(
        text_of(&server, "b.hwpx", &hwpx(&body.concat()), "hwpx"),
        "답[equation: a over b]\n가\n나 다 &라\n[header: 머리말]\n앞[note: 각주]뒤\n[caption: 표 1]\n| 칸 |\n"
    );
    assert_eq!(text_of(&server, "a.hwp", &hwp(0, "보도 자료"), "hwp"), "보도 자료\n");
}

#[test]
fn a_zip_lists_korean_names_however_they_were_stored() {
    let server = Server::start();
    let from_macos = "\u{1112}\u{1161}\u{11ab}.txt";
    assert_eq!(
        text_of(&server, "a.zip", &zip(&[("글/a\nb", "abc"), (from_macos, "")]), "zip"),
        "글/a b, 3 bytes\n한.txt, 0 bytes\n"
    );
    let mut from_windows = zip(&[("@@@@.txt", "")]);
    while let Some(at) = memchr::memmem::find(&from_windows, b"@@@@") {
        from_windows[at..at + 4].copy_from_slice(b"\xC7\xD1\xB1\xDB");
    }
    server.files.write("b.zip", from_windows);
    assert_has(text(&server.call("read_file", json!({"path": "b.zip"}))["warnings"][0]), &["`encoding`"]);
    let read = server.call("read_file", json!({"path": "b.zip", "encoding": "euc-kr"}));
    assert_eq!(pick(&read, &["content", "warnings"]), json!(["1: 한글.txt, 0 bytes\n2: ", null]));
}

#[test]
fn a_notebook_is_json_unless_its_text_is_asked_for() {
    let server = Server::start();
    let outputs = json!([
        {"output_type": "stream", "text": ["1%\r100%\n", "done\n"]},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/html": "<b>", "text/plain": ["<Figure>"]}},
        {"output_type": "error", "ename": "E", "evalue": "v", "traceback": ["\u{1b}[31mE\u{1b}[0m: v"]},
    ]);
    let cells = json!([
        {"cell_type": "markdown", "source": "# 분석"},
        {"cell_type": "code", "source": ["if a:\n", "\n", "    b()"], "outputs": outputs},
    ]);
    let file = json!({"cells": cells}).to_string();
    let expected = "--- cell 1 (markdown) ---\n# 분석\n--- cell 2 (code) ---\nif a:\n\n    b()\n--- output ---\n100%\ndone\n<Figure>\n[image/png is left out]\nE: v\n";
    for saved in [file.clone().into_bytes(), format!("\u{feff}{file}\r\n").into_bytes(), utf16(&file)] {
        assert_eq!(text_of(&server, "a.ipynb", &saved, "ipynb"), expected);
    }
    let read = server.call("read_file", json!({"path": "a.ipynb"}));
    assert_eq!(pick(&read, &["content", "format"]), json!([format!("1: {file}"), null]));
    server.files.write_all(&[("b.ipynb", "{"), ("b.txt", "{")]);
    server.refuses("read_file", json!({"path": "b.ipynb", "as_text": true}), "damaged_file");
    assert_eq!(server.read_lines(json!({"path": "b.txt", "as_text": true, "page": 1})), "1: {");
}
