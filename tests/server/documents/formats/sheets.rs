//! The text of a workbook.

use super::*;

/// The lines that a chat gets, without their numbers.
#[track_caller]
fn read(server: &Server, more: Value) -> Vec<String> {
    let lines = server.read_lines(with(json!({"path": "a"}), more));
    lines.lines().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect()
}

fn serving(file: Vec<u8>) -> Server {
    let server = Server::start();
    server.files.write("a", file);
    server
}

fn sales() -> Vec<u8> {
    let sales = grid("3월 매출\n\n품목|수량|금액\n사과|2|1000\n배|'3|2500\n합계||=SUM(C4:C4)→1000", &["A1:C1"]);
    xlsx_of(&[("매출", sales), ("Q1", grid("가\n나|다", &[])), ("내 '표'", grid("라", &[]))], &[])
}

#[test]
fn a_sheet_has_its_row_numbers_column_letters_and_merges() {
    let expected = [
        "--- sheet 1 (매출) ---",
        "columns | A | B | C |",
        "row 1 | 3월 매출 [merged A1:C1] |",
        "row 3 | 품목 | 수량 | 금액 |",
        "row 4 | 사과 | 2 | 1000 |",
        "row 5 | 배 | 3 | 2500 |",
        "row 6 | 합계 | | 1000 |",
    ];
    let server = serving(sales());
    assert_eq!(read(&server, json!({"max_lines": 7})), expected);
    assert_eq!(
        server.call("read_file", json!({"path": "a", "max_lines": 2}))["sheets"],
        json!(["매출", "Q1", "내 '표'"])
    );
    assert_eq!(
        pick(&server.call("read_file", json!({"path": "a:4"})), &["location", "row"]),
        json!(["sheet 1 (매출)", 3])
    );
}

#[test]
fn formulas_show_why_a_total_is_wrong() {
    let expected =
        ["--- sheet 1 (매출) ---", "columns | B | C |", "row 5 | 3 [text] | 2500 |", "row 6 | | 1000 [=SUM(C4:C4)] |"];
    assert_eq!(read(&serving(sales()), json!({"range": "매출!B5:C6", "formulas": true})), expected);
}

#[test]
fn a_range_is_read_however_it_is_written() {
    let server = serving(sales());
    let rows = |more: Value| read(&server, more).join("\n");
    assert_eq!(
        rows(json!({"range": "q1"})),
        "--- sheet 2 (Q1) ---\ncolumns | A | B |\nrow 1 | 가 |\nrow 2 | 나 | 다 |"
    );
    assert_eq!(rows(json!({"range": "$B$2", "page": 2})), "--- sheet 2 (Q1) ---\ncolumns | B |\nrow 2 | 다 |");
    assert_has(&rows(json!({"range": "'내 ''표'''!A:A"})), &["row 1 | 라 |"]);
    assert_eq!(rows(json!({"range": "4:5", "start_line": 4})), "row 5 | 배 | 3 | 2500 |");
    assert_eq!(server.call("read_file", json!({"path": "a", "range": "Q1"}))["total_pages"], Value::Null);
}

#[test]
fn a_wrong_range_is_told_what_there_is() {
    let server = serving(sales());
    let refusal = |path: &str, range: &str| {
        server.refuses("read_file", json!({"path": path, "range": range}), "invalid_argument")
    };
    assert_has(&refusal("a", "매입!A1"), &["no sheet \"매입\"", "\"매출\", \"Q1\""]);
    assert_has(&refusal("a", "매출!A1-C3"), &["A20:G30"]);
    assert_has(&refusal("a", "A1:B2,C3"), &["A20:G30"]);
    server.files.write("b.csv", "a,b");
    server.files.write("c.docx", docx(&word_paragraph("가")));
    for path in ["b.csv", "c.docx"] {
        assert_has(&refusal(path, "A1"), &["is no workbook", "`start_line`"]);
    }
}

#[test]
fn a_cell_is_as_it_is_shown_with_its_stored_value_at_hand() {
    let cells = [(1, "45366"), (2, "45366.49999999"), (3, "0.375"), (4, "0.075"), (5, "6236"), (6, "1200000")];
    let cells = cells.map(|(style, value)| format!(r#"<c s="{style}"><v>{value}</v></c>"#)).concat();
    let server = serving(xlsx(&[("가", &cells)]));
    assert_eq!(
        read(&server, json!({}))[2],
        "row 1 | 2024년 03월 15일 | 2024-03-15 12:00 | 9:00 | 7.5% | 06236 | 1,200,000원 |"
    );
    assert_eq!(
        read(&server, json!({"formulas": true}))[2],
        "row 1 | 2024년 03월 15일 [2024-03-15] | 2024-03-15 12:00 [2024-03-15 12:00:00] | 9:00 [09:00:00] | 7.5% [0.075] \
         | 06236 [6236] | 1,200,000원 [1200000] |"
    );
}

#[test]
fn a_search_finds_formulas_and_both_forms_of_a_number_but_no_row_number() {
    let server = serving(xlsx(&[("가", r#"<c r="B77" s="6"><f>SUM(G4:G23)</f><v>1200000</v></c>"#)]));
    for query in ["sum(", "1,200,000", "1200000"] {
        let found = "# a\nin sheet 1 (가)\n3 (row 77): | | 1,200,000원 [=SUM(G4:G23) → 1200000] |";
        assert_eq!(server.text("search_files", json!({"query": query})), found);
    }
    assert_eq!(server.read_lines(json!({"path": "a:3"})), "3: row 77 | | 1,200,000원 |");
    for query in ["77", "columns"] {
        assert_eq!(server.text("search_files", json!({"query": query})), "no matches");
    }
}

#[test]
fn an_unsolved_formula_shows_as_itself_and_a_far_cell_says_where_it_is() {
    let cells = [
        &text_cell("A1", "두_x000D_\n줄"),
        r#"<c r="A3"><f>SUM(B1:B2)</f><v></v></c><c r="B3"><f>0.1+0.2</f><v>0.30000000000000004</v></c>"#,
        r#"<c r="C3" t="str"><f>""</f><v></v></c><c r="D3"><v>8801234567890</v></c><c r="E3"><f>A1</f></c>"#,
        &text_cell("XFD1048576", "끝"),
    ];
    let expected = [
        "--- sheet 1 (매출) ---",
        "columns | A | B | C | D | E | XFD |",
        "row 1 | 두<br>줄 |",
        "row 3 | =SUM(B1:B2) | 0.3 | | 8801234567890 | =A1 |",
        "row 1048576 | [column XFD] 끝 |",
        "--- sheet 2 (빈 시트) ---",
    ];
    assert_eq!(read(&serving(xlsx(&[("매출", &cells.concat()), ("빈 시트", "")])), json!({})), expected);
}

#[test]
fn a_zero_that_no_program_has_calculated_shows_as_its_formula() {
    let file = xlsx(&[("가", r#"<c r="A1"><f>B1+C1</f><v>0</v></c><c r="B1"><v>0</v></c>"#)]);
    assert_eq!(read(&serving(file.clone()), json!({}))[2], "row 1 | 0 | 0 |");
    let file = with_replaced(&file, "</sheets>", r#"</sheets><calcPr fullCalcOnLoad="1"/>"#);
    assert_eq!(read(&serving(file), json!({}))[2], "row 1 | =B1+C1 | 0 |");
}

#[test]
fn a_shared_formula_is_moved_from_the_cell_that_holds_it() {
    let cells = r#"<c r="C2"><f t="shared" ref="B2:C3" si="0">$A2*C$1</f><v>1</v></c><c r="B3"><f t="shared" si="0"/><v>2</v></c>"#;
    assert_eq!(read(&serving(xlsx(&[("가", cells)])), json!({"formulas": true}))[3], "row 3 | | 2 [=$A3*B$1] |");
}

#[test]
fn what_is_hidden_raised_or_struck_is_marked() {
    let raised = r#"<c t="inlineStr"><is><r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r><rPh><t>ジュウ</t></rPh></is></c>"#;
    let sheet = format!(
        r#"<cols><col min="2" max="2" hidden="1"/></cols><sheetData><row hidden="1">{raised}<c s="{STRUCK_STYLE}"><v>5</v></c></row></sheetData>"#
    );
    let server = serving(xlsx_of(&[("가", sheet)], &[]));
    assert_eq!(
        read(&server, json!({}))[1..],
        ["columns | A | B (hidden) |", "row 1 (hidden) | 10<sup>6</sup> | ~~5~~ |"]
    );
}

#[test]
fn comments_text_boxes_and_headers_are_read() {
    let note = |cell: &str, text: &str| format!(r#"<comment ref="{cell}"><text><t>{text}</t></text></comment>"#);
    let notes = format!("<comments>{}{}</comments>", note("B2", "확인 필요"), note("A1", "[Threaded comment] 왜?"));
    let related = [
        ("comments", notes.as_str()),
        ("threadedComment", r#"<threadedComment ref="A1"><text>왜?</text></threadedComment>"#),
        ("drawing", "<wsDr><Choice><p><t>결재</t></p></Choice><Fallback><p><t>결재</t></p></Fallback></wsDr>"),
    ];
    let header = r#"<oddHeader>&amp;L&amp;"굴림,굵게"&amp;14대외비&amp;R&amp;P / &amp;N</oddHeader>"#;
    let server = serving(xlsx_of(&[("가", grid("1", &[]) + header)], &related));
    let expected = "--- comments ---\n| A1 | 왜? |\n| B2 | 확인 필요 |\n--- text boxes and charts ---\n결재\n--- header and footer ---\n대외비";
    assert_eq!(read(&server, json!({}))[3..].join("\n"), expected);
}

#[test]
fn a_sheet_that_is_a_module_of_old_basic_does_not_spoil_the_workbook() {
    let module = r#"<sheet name="Module1" sheetId="9" state="veryHidden" r:id=""/></sheets>"#;
    let server = serving(with_replaced(&xlsx(&[("가", &text_cell("A1", "나"))]), "</sheets>", module));
    assert_eq!(read(&server, json!({}))[2..], ["row 1 | 나 |", "--- sheet 2 (Module1, hidden) ---"]);
}

#[test]
fn an_xls_has_its_formats_merges_hidden_rows_and_comments() {
    let records = [
        xls_record(0x0208, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x20, 0, 0, 0]),
        xls_record(0x0203, &[&[0, 0, 0, 0, 1, 0][..], &0.075_f64.to_le_bytes()].concat()),
        xls_record(0x00E5, &[1, 0, 0, 0, 0, 0, 0, 0, 1, 0]),
        xls_record(0x005D, &[0x15, 0, 0x12, 0, 0x19, 0, 7, 0]),
        xls_record(0x01B6, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 16, 0]),
        xls_record(0x003C, b"\x01\x54\xBA\xA8\xBA"),
        xls_record(0x003C, &[0; 16]),
        xls_record(0x001C, &[0, 0, 0, 0, 0, 0, 7, 0]),
    ];
    let expected = ["row 1 (hidden) | 7.5% [merged A1:B1] |", "--- comments ---", "| A1 | 메모 |"];
    assert_eq!(read(&serving(xls_of(&records.concat())), json!({}))[2..], expected);
    assert_eq!(
        text_of(&Server::start(), "a.xls", &xls("옛 문서"), "xls"),
        "--- sheet 1 (S) ---\ncolumns | A | B |\nrow 1 | | 옛 문서 |\n"
    );
}

#[test]
fn an_ods_has_what_it_shows_its_formulas_and_its_comments() {
    let cells = [
        r#"<table:table-cell table:formula="of:=SUM([$표.B1:.C1];1.5)"/>"#,
        r#"<table:table-cell office:value-type="date" office:date-value="2024-03-15"/>"#,
        r#"<table:table-cell office:value-type="time" office:time-value="PT09H30M00S"/>"#,
        r#"<table:table-cell office:value="0.075" table:number-columns-spanned="2"><office:annotation><dc:date>2024</dc:date>"#,
        "<text:p>확인</text:p></office:annotation><text:p>7.5<text:s/><text:span>%</text:span></text:p></table:table-cell>",
    ];
    let expected = [
        "row 1 | =SUM(표!B1:C1;1.5) | 2024-03-15 | 09:30:00 | 7.5 % [0.075] [merged D1:E1] |",
        "--- comments ---",
        "| D1 | 확인 |",
    ];
    assert_eq!(read(&serving(ods("<manifest/>", &cells.concat())), json!({"formulas": true}))[2..], expected);
}

#[test]
fn each_sheet_of_an_ods_has_its_own_cells() {
    let more = r#"</table:table><table:table table:name="빈"/> <table:table table:name="끝"><table:table-row>
        <table:table-cell><text:p>나</text:p></table:table-cell></table:table-row></table:table>"#;
    let first = ods("<manifest/>", "<table:table-cell><text:p>가</text:p></table:table-cell>");
    let expected = [
        "--- sheet 1 (표) ---",
        "columns | A |",
        "row 1 | 가 |",
        "--- sheet 2 (빈) ---",
        "--- sheet 3 (끝) ---",
        "columns | A |",
        "row 1 | 나 |",
    ];
    assert_eq!(read(&serving(with_replaced(&first, "</table:table>", more)), json!({})), expected);
}

#[test]
fn an_xls_with_a_cell_in_each_corner_is_read() {
    let hundredths = ((1234_u32 << 2) | 3).to_le_bytes();
    let corners = [[0, 0, 0, 0], [0xFF, 0xFF, 0xFF, 0]]
        .map(|place| xls_record(0x027E, &[&place[..], &[0, 0], &hundredths].concat()));
    let text_in_two_records = [xls_record(0x0204, b"\0\0\x01\0\0\0\x03\0\0ab"), xls_record(0x003C, b"\x01\0\xAC")];
    let expected = ["row 1 | 12.34 | ab가 |", "row 65536 | [column IV] 12.34 |"];
    assert_eq!(read(&serving(xls_of(&[corners, text_in_two_records].concat().concat())), json!({}))[2..], expected);
}

#[test]
fn an_xlsb_is_read_with_its_formats() {
    let text =
        |text: &str| [&(text.chars().count() as u32).to_le_bytes()[..], &onputer_testkit::utf16(text)[2..]].concat();
    let record = |kind: &[u8], parts: &[&[u8]]| [kind, &[parts.concat().len() as u8], &parts.concat()].concat();
    let workbook = record(&[0x9C, 1], &[&[0; 8], &text("r1"), &text("표")]);
    let styles = [record(&[0xE9, 4], &[]), record(&[47], &[&[0, 0, 10, 0, 0, 0]])].concat();
    let sheet = [
        record(&[0], &[&[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10]]),
        record(&[5], &[&[0; 8], &0.075_f64.to_le_bytes()]),
        record(&[17], &[&[0; 4], &text("가")]),
    ];
    let file = xlsb(&workbook, &styles, &sheet.concat());
    assert_eq!(
        text_of(&Server::start(), "a", &file, "xlsb"),
        "--- sheet 1 (표) ---\ncolumns | A | B |\nrow 2 (hidden) | 7.50% | 가 |\n"
    );
}

#[test]
fn a_formula_of_an_xls_keeps_its_value_under_an_older_type_of_record() {
    let formula = xls_record(0x0406, &[&[0; 6][..], &3_f64.to_le_bytes(), &[0; 8]].concat());
    assert_eq!(read(&serving(xls_of(&formula)), json!({"formulas": true}))[2], "row 1 | 3 [=(unreadable)] |");
}
