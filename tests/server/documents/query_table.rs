//! query_table, on tables as people save them.

use super::samples::*;
use super::*;

const BY_REGION: &str = "SELECT 지역, sum(금액), count(*), min(날짜) FROM t GROUP BY 1";
const HEADER: &str = "날짜|지역|금액|비고";
const ROWS: [&str; 4] =
    ["2024-03-15|서울|1200|", "2024-03-16|서울|-300|환불", "2024-04-01|부산|2500.5|", "2024-04-13|부산|100000|"];

fn clean_answer() -> Value {
    json!([["부산", 102_500.5, 2, "2024-04-01"], ["서울", 900, 2, "2024-03-15"]])
}

/// A CSV from lines with bars between their cells.
fn csv(lines: &str, separator: char) -> String {
    let field = |cell: &str| if cell.contains(separator) { format!("\"{cell}\"") } else { cell.to_owned() };
    let line = |line: &str| Vec::from_iter(line.split('|').map(field)).join(&separator.to_string());
    Vec::from_iter(lines.split('\n').map(line)).join("\n")
}

fn workbook(lines: &str, merges: &[&str]) -> Vec<u8> {
    xlsx_of(&[("매출", grid(lines, merges))], &[])
}

#[track_caller]
fn ask(server: &Server, file: impl AsRef<[u8]>, sql: &str) -> Value {
    server.files.write("a", file);
    server.call("query_table", json!({"path": "a", "sql": sql}))
}

#[track_caller]
fn refusal(server: &Server, file: impl AsRef<[u8]>, sql: &str, code: &str) -> String {
    server.files.write("a", file);
    server.refuses("query_table", json!({"path": "a", "sql": sql}), code)
}

/// The table gives the clean one's answer, with no warning, as a workbook and as a CSV.
#[track_caller]
fn check(server: &Server, lines: &str) {
    for file in [workbook(lines, &[]), csv(lines, ',').into_bytes()] {
        assert_eq!(
            pick(&ask(server, file, BY_REGION), &["rows", "warnings"]),
            json!([clean_answer(), null]),
            "{lines}"
        );
    }
}

#[test]
fn the_answer_says_which_rows_it_used() {
    let server = Server::with(json!({"allowCommands": false, "readOnly": true}));
    let lines = format!("3월 매출\n\n{HEADER}\n{}\n\n합계||103400.5\n※ 부가세 별도", ROWS.join("\n"));
    server.files.write("a.xlsx", xlsx_of(&[("매출", grid(&lines, &[])), ("메모", String::new())], &[]));
    let expected = "| 지역 | 합 |\n| 부산 | 102500.5 |\n| 서울 | 900 |\nsheet 매출: header in row 3 (날짜, 지역, 금액, 비고); 4 rows used; \
        left out 1 (above the header); left out 8 (empty); left out 9 (total); left out 10 (note)\nother sheets: 메모";
    let (reader, _) = server.connect("read");
    assert_eq!(
        reader.text("query_table", json!({"path": "a.xlsx", "sql": "select 지역, sum(금액) 합 from T group by 1;"})),
        expected
    );
}

#[test]
fn what_stands_around_a_table_does_not_change_the_answer() {
    let server = Server::start();
    let [first, second, third, fourth] = ROWS;
    let rows = ROWS.join("\n");
    for lines in [
        format!("{HEADER}\n{rows}"),
        format!("매출 보고서\n작성일|2024-05-01\n작성자|김|부서|영업\n\n{HEADER}\n{rows}"),
        format!("|||(단위: 원)\n{HEADER}\n\n{first}\n|||\n{second}\n{third}\n\n\n{fourth}\n\n"),
        format!("{HEADER}\n{rows}\n합 계||103400.5|확인함\n\n담당: 김"),
        format!("{HEADER}\n{rows}\nTotal||103400.5"),
        format!("{HEADER}\n{rows}\n||103400.5"),
        format!("{HEADER}\n|전체|103400.5\n{rows}"),
        format!("{HEADER}\n{first}\n{second}\n|서울 소계|900\n{third}\n{fourth}\n소계|부산|102500.5\n총계||103400.5"),
        format!("{HEADER}\n{first}\n{second}\n|3월계|900\n{third}\n{fourth}\n|4월계|102500.5"),
        format!("{HEADER}\n|서울 계|900\n{first}\n{second}\n|부산 계|102501\n{third}\n{fourth}"),
        format!("{HEADER}\n{rows}\n정상승인 4건||103400.5\n취소 0건||0"),
        format!("{HEADER}\n{rows}\n|평균|25850.1\n|합계금액|103400.5"),
        format!("{HEADER}\n{first}\n{second}\n\n{HEADER} \n{third}\n{fourth}"),
        format!("{HEADER}\n{first}\n{second}\n{HEADER}\n{third}\n{fourth}"),
        format!("{HEADER}\n{rows}\n\n담당|팀|인원\n김|영업|3"),
    ] {
        check(&server, &lines);
    }
}

#[test]
fn numbers_and_dates_that_are_typed_as_text_give_the_same_answer() {
    let server = Server::start();
    for rows in [
        "2024.3.15.|서울 |1,200\n2024년 3월 16일| 서울|(300)\n2024/04/01|부산|'2500.50\n2024-04-13 00:00|부산|100,000",
        "3/15/2024|서울|₩1,200\n3/16/2024|서울|-₩300\n4/1/2024|부산|2,500.5원\n4/13/2024|부산|１００，０００",
        "15.03.2024|서울|1 200\n16.03.2024|서울|△300\n01.04.2024|\u{1107}\u{116e}산|2 500.5\n13.04.2024|부산\u{a0}|100 000",
    ] {
        check(&server, &format!("{HEADER}\n{rows}"));
    }
}

#[test]
fn a_csv_gives_the_same_answer_however_it_is_saved() {
    let server = Server::start();
    let lines = format!("보고서\n{HEADER}\n{}\n", ROWS.join("\n"));
    let clean = csv(&lines, ',');
    for file in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace(',', ", ").into_bytes(),
        onputer_testkit::utf16(&csv(&lines, '\t')),
        csv(&lines, '|').into_bytes(),
        format!("sep=;\n{}", csv(&lines, ';')).into_bytes(),
    ] {
        assert_eq!(pick(&ask(&server, file, BY_REGION), &["rows", "warnings"]), json!([clean_answer(), null]));
    }
    let german = ask(&server, csv(&lines.replace("2500.5", "2.500,5").replace("1200", "1.200"), ';'), BY_REGION);
    assert_eq!(
        pick(&german, &["rows", "warnings"]),
        json!([clean_answer(), ["\"금액\" is read with a decimal comma."]])
    );

    let from_korean_excel = encoding_rs::EUC_KR.encode(&clean).0;
    assert_has(&refusal(&server, from_korean_excel, BY_REGION, "invalid_encoding"), &["`encoding`", "euc-kr"]);
    assert_eq!(
        server.call("query_table", json!({"path": "a", "sql": BY_REGION, "encoding": "cp949"}))["rows"],
        clean_answer()
    );
}

#[test]
fn a_total_is_known_by_its_formula_whatever_its_label() {
    let lines = "품목|금액|누적\n가|1|=SUM(B$2:B2)→1\n나|2|=SUM(B$2:B3)→3\n다|4|=SUM(B$2:B4)→7\n3월|=SUM(B2:B3)→3";
    assert_eq!(ask(&Server::start(), workbook(lines, &[]), "SELECT sum(금액) FROM t")["rows"], json!([[7]]));
}

#[test]
fn the_total_row_of_excels_own_table_is_left_out() {
    let lines =
        "품목|금액|보임\n가|1|=SUBTOTAL(103,표1[[#This Row],[품목]])→1\n나|2\nErgebnis|=SUBTOTAL(109,표1[금액])→3";
    let answer = ask(&Server::start(), workbook(lines, &[]), "SELECT sum(금액) FROM t");
    assert_eq!(pick(&answer, &["rows", "warnings"]), json!([[[3]], null]));
}

#[test]
fn a_sum_of_times_is_told_how_to_get_hours() {
    let server = Server::start();
    let (file, hours) = ("이름,x\n김,8:30\n이,36:15:00", "x + substr(x, instr(x, ':') + 1) / 60.0");
    assert_has(&ask(&server, file, "SELECT sum(x) FROM t")["warnings"].to_string(), &[hours]);
    assert_eq!(ask(&server, file, &format!("SELECT sum({hours}) FROM t"))["rows"], json!([[44.75]]));
}

#[test]
fn the_lines_of_a_csvs_text_are_no_empty_rows() {
    let answer = ask(&Server::start(), "비고,금액\n\"가\n나\",1\n\n다,2", "SELECT sum(금액) FROM t");
    assert_eq!(answer["tables"][0]["left_out"], json!([{"reason": "empty", "count": 1, "rows": [4]}]));
}

#[test]
fn thousands_of_columns_with_one_name_are_refused_in_time() {
    let file = format!("{}\n{}", "가,".repeat(16_000), "1,".repeat(16_000));
    assert_has(&refusal(&Server::start(), file, "SELECT count(*) FROM t", "unclear_table"), &["too many columns"]);
}

#[test]
fn subtotals_of_subtotals_are_left_out() {
    let lines = "본부|팀|금액\n가|a|1\n가|b|2\n가|소계|3\n가|본부 계|3\n나|c|10\n나|d|20\n나|소계|30\n나|e|5\n나|소계|5\n\
        나|본부 계|35\n총계||38";
    let answer = ask(&Server::start(), workbook(lines, &[]), "SELECT sum(금액) FROM t");
    assert_eq!(pick(&answer, &["rows", "warnings"]), json!([[[38]], null]));
}

#[test]
fn a_rows_own_number_does_not_make_it_a_total() {
    let answer = ask(&Server::start(), "번호,품목,금액\n1,가,10\n2,나,20\n3,,500\n4,라,1", "SELECT sum(금액) FROM t");
    assert_eq!(pick(&answer, &["rows", "warnings"]), json!([[[531]], null]));
}

#[test]
fn a_row_that_may_be_wrongly_used_or_left_out_is_named() {
    let server = Server::start();
    let differs = "Left out as a total, though the rows used do not add up to it";
    let by_chance = "Left out as a total, though it may be data that adds up by chance";
    for (lines, sum, warnings) in [
        ("동|금액\n상계|10\n월계|35\n하계|7", 52, json!(["Used, though perhaps a total: row 3 \"월계\"."])),
        ("대상|금액\n가|10\n나|20\n전체|7", 30, json!([format!("{differs}: row 4 \"전체\".")])),
        ("품목|금액\n가|10\n나|20\n합 계|999", 30, json!([format!("{differs}: row 4 \"합 계\".")])),
        (
            "행 레이블|금액\n서울|30\n강남|10\n종로|20\n부산|12\n사하|5\n동래|7\n총합계|42",
            84,
            json!([
                "Used, though the sum of the rows below: rows 2 \"서울\", 5 \"부산\".",
                format!("{differs}: row 8 \"총합계\".")
            ]),
        ),
        (
            "월|금액\n가|1\n나|2\n상반기|3\n다|4\n라|8\n하반기|12\n연간|15",
            45,
            json!(["Used, though the sum of the rows above: rows 4 \"상반기\", 7 \"하반기\", 8 \"연간\"."]),
        ),
        (
            "품명|수량|단가|금액\n가|1|10|10\n나|2|45|90\n||공급가액|100\n||부가세|10\n||합계|110",
            100,
            json!([
                format!("{by_chance}: row 4 \"공급가액\"."),
                "Left out as a note, though it has numbers: row 5 \"부가세\"."
            ]),
        ),
        ("계정|금액\n가|1\n나|2\n종합계|3\n다|7", 10, json!([format!("{by_chance}: row 4 \"종합계\".")])),
        ("금액|비고\n1|가\n2|나\n3|합계", 3, json!([format!("{by_chance}: row 4 \"합계\".")])),
        (
            "분류|금액\n식비|1\n교통|2\n\n날짜|가게|분류|금액|비고\n2024-03-15|가|식비|4|나\n2024-03-16|다|식비|8|라",
            12,
            json!([
                "Left out as above the header, though it may be the `header_row` of another table: row 1 \"분류 금액\"."
            ]),
        ),
        ("이름|금액\n김|1\n이|1\n|2\n박|7", 9, json!([format!("{by_chance}: row 4.")])),
        (
            "부서|금액|비고\n영업|1|가\n개발|1|나\n회계|2\n인사|7\n법무|9|다",
            20,
            json!(["Used, though perhaps a total: row 4 \"회계\"."]),
        ),
        (
            "이름|분류|금액\n김|식비|1\n이|교통|2\n박|식비|4\n\n|식비|5\n|교통|2",
            14,
            json!(["Used, though set apart below the table: rows 6 \"식비\", 7 \"교통\"."]),
        ),
        (
            "분류|금액||항목|값\n식비|1||식비|5\n교통|2||교통|2\n식비|4||합계|7",
            7,
            json!(["Used, though with a total to the right of the table: row 4 \"식비 합계\"."]),
        ),
        ("수량|무게|금액\n개|kg\n1|2|3", 3, json!(["Used, though perhaps a heading or a note: row 2 \"개 kg\"."])),
        (
            "이름|팀|금액\n[영업부]\n김|가|1\n이|가|2",
            3,
            json!(["Used, though perhaps a heading or a note: row 2 \"[영업부]\"."]),
        ),
        (
            "이름|팀|금액\n김|가|1\n소계||1\n박|나|미정\n최|나|4",
            1,
            json!([
                "Left out with all below it as another table, though that may be more of this one: row 4 \"박 나 미정\"."
            ]),
        ),
    ] {
        let answer = ask(&server, workbook(lines, &[]), "SELECT sum(금액) FROM t");
        assert_eq!(pick(&answer, &["rows", "warnings"]), json!([[[sum]], warnings]), "{lines}");
    }
}

#[test]
fn a_group_that_is_named_once_is_filled_in_or_warned_of() {
    let server = Server::start();
    let (lines, sql) =
        ("연도|분기|금액\n2023|가|1\n|나|2\n2024|가|4\n|나|8", "SELECT sum(금액) FROM t WHERE 연도 = 2023");
    let merged = ask(&server, workbook(lines, &["A2:A3", "A4:A5"]), sql);
    assert_eq!(pick(&merged, &["rows", "warnings"]), json!([[[3]], null]));
    assert_eq!(
        pick(&ask(&server, csv(lines, ','), sql), &["rows", "warnings"]),
        json!([[[1]], ["\"연도\" is NULL in rows where an empty cell may mean the same as above."]])
    );
}

#[test]
fn merged_labels_hold_for_their_rows_and_name_their_columns() {
    let lines =
        "실적\n지역|상반기||하반기||예산\n|수량|금액|수량|금액\n서울|1|10|2|20|500\n|3|30|4|40\n부산|5|50|6|60|7";
    let file = workbook(lines, &["A1:F1", "A2:A3", "B2:C2", "D2:E2", "F2:F3", "A4:A5", "F4:F5"]);
    let answer = ask(&Server::start(), file, r#"SELECT 지역, sum("하반기 금액"), sum(예산) FROM t GROUP BY 1"#);
    assert_eq!(answer["rows"], json!([["부산", 60, 7], ["서울", 60, 500]]));
}

#[test]
fn a_header_may_be_years_or_lack_its_corner_or_repeat_a_name() {
    let server = Server::start();
    for (lines, header) in [
        ("인구\n지역|2023|2024\n서울|5|6", json!(["지역", "2023", "2024"])),
        ("|남|여\n서울|많음|적음\n부산|적음|많음", json!(["A", "남", "여"])),
        ("금액|금액|단가\u{a0} (원)\n1|2|3", json!(["금액", "금액_2", "단가 (원)"])),
        ("이름\n김\n이; 박", json!(["이름"])),
    ] {
        assert_eq!(ask(&server, csv(lines, ','), "SELECT * FROM t")["columns"], header, "{lines}");
    }
}

#[test]
fn a_row_that_is_only_numbered_is_named_and_stays_if_filled_ones_follow() {
    let server = Server::start();
    for (rows, free, warning) in [
        ("101|갑\n102\n103|을\n104", json!([[102], [104]]), "Used, though only numbered: rows 3, 5."),
        ("101|갑\n102|을\n103", json!([]), "Left out as empty, though numbered: row 4."),
    ] {
        let answer =
            ask(&server, workbook(&format!("번호|사용자\n{rows}"), &[]), "SELECT 번호 FROM t WHERE 사용자 IS NULL");
        assert_eq!((&answer["rows"], &answer["warnings"][0]), (&free, &json!(warning)));
    }
}

#[test]
fn the_rows_that_a_form_has_only_numbered_are_empty() {
    let server = Server::start();
    let rows = "1|책상|10\n2|의자|30\n3||=D4*E4→0\n4\n5";
    for (label, foot, count) in [("번호", "", 2), ("No.", "\n합계||40", 2), ("일", "", 5)] {
        let file = workbook(&format!("{label}|품목|금액\n{rows}{foot}"), &[]);
        assert_eq!(ask(&server, file, "SELECT count(*), sum(금액) FROM t")["rows"], json!([[count, 40]]), "{label}");
    }
    let answer = ask(&server, workbook(&format!("번호|품목|금액\n{rows}"), &[]), "SELECT 1 FROM t");
    assert_eq!(answer["tables"][0]["left_out"], json!([{"reason": "empty", "count": 3, "rows": [4, 5, 6]}]));
}

#[test]
fn a_table_without_a_header_asks_which_row_it_is() {
    let server = Server::start();
    assert_has(
        &refusal(&server, csv(&ROWS.join("\n"), ','), BY_REGION, "unclear_table"),
        &["row 1 looks like data", "`header_row`"],
    );
    let answer = server.call("query_table", json!({"path": "a", "sql": "SELECT sum(C) FROM t", "header_row": 0}));
    assert_eq!(answer["rows"], json!([[103_400.5]]));
    server.refuses("query_table", json!({"path": "a", "sql": BY_REGION, "header_row": 9}), "unclear_table");
}

#[test]
fn a_missing_or_a_stray_quote_is_named() {
    let server = Server::start();
    for (file, words) in [
        ("품목,금액,비고\n가,100,\n나,1,200,\n", "4 fields in line 3"),
        ("품목,금액\n가,1,200\n나,2,300\n", "3 fields in line 2"),
        ("품목,금액,비고\n\n가,1,\"열림\n나,2,\n다,3,닫힘\"\n", "quote in line 3"),
        ("품목,금액\n\"가,1\n나,2\n", "quote in line 2"),
    ] {
        assert_has(&refusal(&server, file, "SELECT sum(금액) FROM t", "unclear_table"), &[words]);
    }
}

#[test]
fn what_is_unclear_is_named_beside_the_answer() {
    let server = Server::start();
    for (lines, sum, words) in [
        ("가|1\n나|3,000개 예상\n다|-\n라|2", json!(3), "text in B3 \"3,000개 예상\""),
        ("가|1,200\n나|1,20\n다|3,400\n라|5,600", json!(10_200), "text in B3 \"1,20\""),
        ("가|10\n나|5%", json!(10.05), "mixes percentages with plain numbers"),
        ("가|20240105", json!(20_240_105), "dates as numbers"),
        ("가|$5\n나|₩1,000", Value::Null, "mixes the units $ and ₩"),
        ("가|1\nTotal|5\n나|2", json!(8), "Used, though perhaps a total: row 3 \"Total\"."),
        ("가|1\n나|2\n다|4\nGesamt|7", json!(14), "Used, though the sum of the rows above: row 5 \"Gesamt\"."),
        ("가|미정\n나|미정\n다|900", json!(900), "its numbers compare and sort as text"),
        ("가|2024-01-31 10:00", Value::Null, "has times too; compare days with date()"),
        ("가|=B9*2→\n나|=B8*2→", Value::Null, "2 formulas that were never calculated"),
        ("가|03/04/2024\n나|05/06/2024", Value::Null, "whose order is unclear"),
    ] {
        let answer = ask(&server, workbook(&format!("품목|금액\n{lines}"), &[]), "SELECT sum(금액) FROM t");
        assert_eq!(answer["rows"], json!([[sum]]), "{lines}");
        assert_has(text(&answer["warnings"][0]), &[words]);
    }
}

#[test]
fn a_cell_that_is_shown_as_a_percentage_is_pointed_out_only_beside_plain_numbers() {
    let server = Server::start();
    for (style, is_mixed) in [(0, true), (4, false)] {
        let cells = format!(r#"<c r="A2" s="4"><v>0.05</v></c><c r="A3" s="{style}"><v>10</v></c>"#);
        let answer = ask(&server, xlsx(&[("가", &(text_cell("A1", "할인") + &cells))]), "SELECT sum(할인) FROM t");
        assert_eq!(answer["warnings"].to_string().contains("mixes percentages"), is_mixed);
    }
}

#[test]
fn values_keep_their_meaning() {
    let server = Server::start();
    let file = "우편번호,카드,수량,단가,비율\n06236,1234567890123456789,7,0.1,7.5%\n13529,1,2,0.2,10%\n";
    let sql = "SELECT min(우편번호), max(카드), max(수량) / min(수량), sum(단가), sum(비율), max(rowid) FROM t";
    assert_eq!(ask(&server, file, sql)["rows"], json!([["06236", "1234567890123456789", 3.5, 0.3, 0.175, 3]]));
    let running = ask(&server, file, "SELECT avg(수량) OVER (ORDER BY rowid ROWS 1 PRECEDING) FROM t");
    assert_eq!(running["rows"], json!([[7], [4.5]]));
    let dated = xlsx(&[("가", &(text_cell("A1", "날짜") + r#"<c r="A2" s="1"><v>45366</v></c>"#))]);
    assert_eq!(ask(&server, dated, "SELECT strftime('%Y-%m', 날짜) FROM t")["rows"], json!([["2024-03"]]));
}

#[test]
fn other_sheets_go_by_their_names() {
    let server = Server::start();
    let sheets = [
        ("표지", grid("1|2", &[])),
        ("주문", grid("품목|수량\n가|2\n나|3", &[])),
        ("단가 표", grid("품목|단가\n가|10\n나|100", &[])),
    ];
    let sql = r#"SELECT sum(수량 * 단가) FROM t JOIN "단가 표" USING (품목)"#;
    assert_has(&refusal(&server, xlsx_of(&sheets, &[]), sql, "unclear_table"), &["\"표지\"", "`sheet`", "\"주문\""]);
    let answer = server.call("query_table", json!({"path": "a", "sql": sql, "sheet": "주문"}));
    assert_eq!([&answer["rows"], &column(&answer["tables"], "sheet")], [&json!([[320]]), &json!(["주문", "단가 표"])]);
    let wrong = server.refuses("query_table", json!({"path": "a", "sql": "SELECT * FROM 단가"}), "invalid_argument");
    assert_has(&wrong, &["no sheet \"단가\"", "\"단가 표\""]);
}

#[test]
fn a_wrong_column_is_told_the_right_ones() {
    let server = Server::start();
    for sql in ["SELECT sum(가격) FROM t", r#"SELECT sum("가격") FROM t"#] {
        let message = refusal(&server, "제목\n품목,금액 (원)\n가,1", sql, "invalid_argument");
        assert_has(&message, &["no such column", "가격", "from row 2, are \"품목\", \"금액 (원)\""]);
    }
}

#[test]
fn a_query_only_reads() {
    let server = Server::start();
    let outside = server.files.home.join("made.db").display().to_string();
    for sql in [
        "DELETE FROM t".to_owned(),
        "SELECT 1; DROP TABLE t".to_owned(),
        "PRAGMA database_list".to_owned(),
        format!("ATTACH '{outside}' AS made"),
        format!("VACUUM INTO '{outside}'"),
        format!("SELECT load_extension('{outside}')"),
        "SELECT zeroblob(2000000000)".to_owned(),
    ] {
        refusal(&server, "a,b\n1,2", &sql, "invalid_argument");
    }
    assert!(!server.files.exists("../made.db"));
    server.files.write(".env", "a,b\n1,2");
    server.refuses("query_table", json!({"path": ".env", "sql": "SELECT * FROM t"}), "denied_path");
}

#[test]
fn what_is_no_table_is_named() {
    let server = Server::start();
    for (file, words) in
        [(docx(""), "DOCX"), (png(9), "binary"), (b"<table></table>".to_vec(), "HTML"), (b"[1,2]".to_vec(), "JSON")]
    {
        assert_has(&refusal(&server, file, "SELECT * FROM t", "unsupported_format"), &[words]);
    }
    assert_has(&refusal(&server, "", "SELECT * FROM t", "unclear_table"), &["empty"]);
    let torn = xlsx(&[("가", &(text_cell("A1", "금액") + r#"<c r="A2"><v>1</v></c><c></v>"#))]);
    refusal(&server, torn, "SELECT sum(금액) FROM t", "damaged_file");
}

#[test]
fn a_long_answer_says_how_to_go_on() {
    let server = Server::start();
    server
        .files
        .write("a", format!("번호,이름\n{}", String::from_iter((1..=3000).map(|number| format!("{number},가\n")))));
    let page = server.text("query_table", json!({"path": "a", "sql": "SELECT * FROM t"}));
    assert!(page.ends_with("> 1000 of 3000 rows; for more, use LIMIT and OFFSET"), "{page}");
}
