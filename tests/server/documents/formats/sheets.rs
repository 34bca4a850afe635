//! The text of a workbook.

use super::*;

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
