//! The text of each format.

use super::{making::*, *};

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
        &format!("<w:tbl><w:tr>{}{}</w:tr>", cell(r#"<w:gridSpan w:val="2"/>"#, "합계"), cell("", "a|b")),
        &format!("<w:tr>{}{}{}</w:tr></w:tbl>", cell("", "1"), cell("", ""), cell("", "3")),
    ];
    assert_eq!(
        text_of(&Server::start(), "a.docx", &docx(&body.concat()), "docx"),
        "# 회의록\nnew text\n| 합계 | | a\\|b |\n| 1 | | 3 |\n"
    );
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
fn a_sheet_shows_dates_as_dates_and_an_unsolved_formula_as_itself() {
    let server = Server::start();
    let cells = [
        &text_cell("A1", "두\n줄"),
        r#"<c r="B1" s="1"><v>45366</v></c><c r="C1" s="2"><v>45366.5</v></c><c r="D1" s="3"><v>0.375</v></c>"#,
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
fn both_hancom_formats_are_read() {
    let server = Server::start();
    let line = |text: &str| hangul_paragraph(&format!("<hp:t>{text}</hp:t>"));
    let cell = |text: &str| format!("<hp:tc><hp:subList>{}</hp:subList></hp:tc>", line(text));
    let table = hangul_paragraph(&format!("<hp:tbl><hp:tr>{}{}</hp:tr></hp:tbl>", cell("성명"), cell("부서")));
    assert_eq!(text_of(&server, "a.hwpx", &hwpx(&(line("공문") + &table)), "hwpx"), "공문\n| 성명 | 부서 |\n");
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
    assert_eq!(server.call("read_file", json!({"path": "b.txt", "as_text": true, "page": 1}))["content"], "1: {");
}
