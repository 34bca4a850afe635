//! edit_document, on workbooks.

use std::io::Cursor;

use super::samples::*;
use super::*;

const SALES: &str = "품목|수량|단가|금액\n사과|2|100|=B2*C2→200\n배|3|200|=B3*C3→600\n합계|||=SUM(D2:D3)→800";

fn workbook(lines: &str) -> Vec<u8> {
    xlsx_of(&[("매출", grid(lines, &[]))], &[])
}

/// SALES, with more XML after its rows, with related parts, and with a second sheet that reads its total.
fn sales_with(more: &str, related: &[(&str, &str)]) -> Vec<u8> {
    let sheet = grid(SALES, &[]).replace("<mergeCells></mergeCells>", more);
    xlsx_of(&[("매출", sheet), ("요약 표", grid("총액|=매출!D4→800", &[]))], related)
}

fn set(at: &str, value: impl Into<Value>) -> Value {
    json!({"action": "set", "at": at, "value": value.into()})
}

fn formula(at: &str, formula: &str) -> Value {
    json!({"action": "set", "at": at, "formula": formula})
}

fn insert(at: &str, rows: Value) -> Value {
    json!({"action": "insert", "at": at, "rows": rows})
}

fn delete(at: &str) -> Value {
    json!({"action": "delete", "at": at})
}

fn arguments(server: &Server, file: &[u8], edits: &[Value]) -> Value {
    json!({"path": "a.xlsx", "expected_hash": server.files.write("a.xlsx", file), "edits": edits})
}

/// Gives the reply.
#[track_caller]
fn edit(server: &Server, file: &[u8], edits: &[Value]) -> String {
    server.text("edit_document", arguments(server, file, edits))
}

#[track_caller]
fn refusal(server: &Server, file: &[u8], edits: &[Value], code: &str) -> String {
    let message = server.refuses("edit_document", arguments(server, file, edits), code);
    assert_eq!(server.files.bytes("a.xlsx"), file);
    message
}

/// The rows of the first sheet, with their formulas.
#[track_caller]
fn rows(server: &Server) -> String {
    let read = server.call("read_file", json!({"path": "a.xlsx", "range": "매출", "formulas": true}));
    let lines = text(&read["content"]).lines().filter_map(|line| line.split_once(": row "));
    Vec::from_iter(lines.map(|(_, row)| row)).join("\n")
}

fn part(server: &Server, name: &str) -> String {
    let mut archive = zip::ZipArchive::new(Cursor::new(server.files.bytes("a.xlsx"))).unwrap();
    std::io::read_to_string(archive.by_name(name).unwrap()).unwrap()
}

fn first_sheet(server: &Server) -> String {
    part(server, "xl/worksheets/sheet1.xml")
}

#[test]
fn a_month_is_added_and_its_total_mended() {
    let server = Server::start();
    let added = insert("매출!3", json!([["감", 5, "1,000"]]));
    let reply = edit(&server, &sales_with("", &[]), std::slice::from_ref(&added));
    assert_has(&reply, &["inserted 매출!4: A 감 | B 5 | C 1,000 | D 5000 [=B4*C4]", "set 매출!D5 to =SUM(D2:D4)"]);

    let reply = edit(&server, &sales_with("", &[]), &[added, formula("매출!D5", "=sum(d2:d4)")]);
    assert_has(&reply, &["매출!D5: 800 [=SUM(D2:D3)] → 5800 [=SUM(D2:D4)]", "calculated 요약 표!B1: 800 → 5800"]);
    assert_eq!(warnings(&reply), "");
    assert_has(&part(&server, "xl/worksheets/sheet2.xml"), &["<f>매출!D5</f><v>5800</v>"]);
    server.chat_undo(&reply);
    assert_eq!(server.files.bytes("a.xlsx"), sales_with("", &[]));
}

#[test]
fn what_no_edit_touches_stays_byte_for_byte() {
    let server = Server::start();
    let unknown = "<extLst><ext uri='x'><새것 a = '1'/></ext></extLst>";
    edit(&server, &sales_with(unknown, &[("vbaProject", "not XML")]), &[set("매출!A3", "포도")]);
    let old_rows = grid(SALES, &[]);
    let (before_row, _) = old_rows.split_once(r#"<row r="3">"#).unwrap();
    assert_has(&first_sheet(&server), &[before_row, unknown]);
    assert_eq!(part(&server, "xl/vbaProject.xml"), "not XML");
}

#[test]
fn a_value_has_its_type_and_is_never_a_formula() {
    let server = Server::start();
    let values =
        [json!("=1+1"), json!("2026-01-31"), json!("007"), json!("7.5%"), json!(true), json!("'12"), json!(0.1)];
    let reply = edit(&server, &workbook("a"), &[insert("매출!1", json!([values]))]);
    assert_has(&reply, &["Written as text"]);
    assert!(!first_sheet(&server).contains("<f"));
    assert_has(&first_sheet(&server), &["<v>46053</v>", "<v>0.075</v>", r#"t="b""#]);
    assert_has(&rows(&server), &["=1+1", "2026-01-31", "007 [text]", "7.5%", "TRUE", "12 [text]", "0.1"]);
}

#[test]
fn a_column_is_widened_for_a_number_that_would_not_show() {
    let server = Server::start();
    let sheet = format!(r#"<cols><col min="1" max="3" width="6"/></cols>{}"#, grid("a", &[]));
    edit(&server, &xlsx_of(&[("매출", sheet)], &[]), &[set("B1", "1,234,567,890")]);
    let columns =
        r#"<col min="1" max="1" width="6"/><col min="2" max="2" width="14" customWidth="1"/><col min="3" max="3""#;
    assert_has(&first_sheet(&server), &[columns]);
}

#[test]
fn setting_a_value_twice_writes_once() {
    let server = Server::start();
    edit(&server, &workbook(SALES), &[set("B2", "2026-01-31")]);
    let reply = edit(&server, &server.files.bytes("a.xlsx"), &[set("B2", "2026-01-31"), formula("D2", "B2*C2")]);
    assert!(reply.starts_with("nothing to change"), "{reply}");
}

#[test]
fn a_label_names_the_cell_beside_it() {
    let server = Server::start();
    let form = xlsx_of(&[("매출", grid("성  명 :\n\n이름|부서", &["A1:B1"]))], &[]);
    assert_has(&edit(&server, &form, &[set("성명", "홍길동")]), &["매출!C1: (empty) → 홍길동"]);
    assert_has(&refusal(&server, &form, &[set("이름", "x")], "ambiguous_target"), &["매출!B3, 매출!A4"]);
    assert_has(&refusal(&server, &form, &[set("B1", "x")], "unsafe_edit"), &["shows only A1"]);
    refusal(&server, &form, &[set("주소", "x")], "target_not_found");
    assert_has(&refusal(&server, &sales_with("", &[]), &[set("B1", 1)], "ambiguous_target"), &["매출!B1, 요약 표!B1"]);
}

#[test]
fn everything_that_names_a_row_follows_it() {
    let server = Server::start();
    let more = r#"<mergeCells count="1"><mergeCell ref="A4:C4"/></mergeCells>
        <conditionalFormatting sqref="B2:B3"><cfRule><formula>B2&gt;$D$4</formula></cfRule></conditionalFormatting>
        <dataValidations count="1"><dataValidation sqref="C3"/></dataValidations>
        <rowBreaks count="1"><brk id="4"/></rowBreaks>"#;
    let corner = |name: &str, row: u32| format!("<{name}><row>{row}</row><rowOff>5</rowOff></{name}>");
    let drawing = format!("<wsDr><twoCellAnchor>{}{}</twoCellAnchor></wsDr>", corner("from", 3), corner("to", 9));
    let comments =
        r#"<comments><commentList><comment ref="D4"><text><t>확인</t></text></comment></commentList></comments>"#;
    let file = sales_with(more, &[("drawing", &drawing), ("comments", comments)]);
    let names = r#"</sheets><definedNames><definedName name="총액">매출!$D$4</definedName></definedNames>"#;
    edit(&server, &with_replaced(&file, "</sheets>", names), &[insert("매출!3", json!([["감"], ["귤"]]))]);
    let moved = [r#"ref="A6:C6""#, r#"sqref="B2:B5""#, "B2&gt;$D$6", r#"sqref="C3:C5""#, r#"<brk id="6"/>"#];
    assert_has(&first_sheet(&server), &moved);
    assert_has(&part(&server, "xl/drawing.xml"), &[&corner("from", 5), &corner("to", 11)]);
    assert_has(&part(&server, "xl/comments.xml"), &[r#"ref="D6""#]);
    assert_has(&part(&server, "xl/workbook.xml"), &["매출!$D$6"]);
}

#[test]
fn what_belongs_to_a_deleted_row_goes_with_it() {
    let server = Server::start();
    let more = r#"<mergeCells count="1"><mergeCell ref="E2:F2"/></mergeCells>
        <conditionalFormatting sqref="B2:B3"><cfRule><formula>B2&gt;C2</formula></cfRule></conditionalFormatting>
        <hyperlinks><hyperlink ref="A2" location="A1"/></hyperlinks>"#;
    let reply = edit(&server, &sales_with(more, &[]), &[delete("매출!2")]);
    assert_has(&reply, &["deleted what was 매출!2: A 사과", "calculated 매출!D3: 800 → 600"]);
    let sheet = first_sheet(&server);
    assert_has(&sheet, &[r#"sqref="B2"><cfRule><formula>B2&gt;C2<"#, "<f>SUM(D2:D2)</f>"]);
    assert!(!sheet.contains("mergeCell") && !sheet.contains("hyperlink"), "{sheet}");
}

#[test]
fn a_chart_follows_and_shows_the_new_values() {
    let server = Server::start();
    let chart =
        r#"<chartSpace><numRef><f>매출!$D$2:$D$3</f><numCache><ptCount val="2"/></numCache></numRef></chartSpace>"#;
    let to_chart = r#"<Relationships><Relationship Id="c" Type="x/chart" Target="chart.xml"/></Relationships>"#;
    let file = sales_with("", &[("drawing", "<wsDr/>"), ("chart", chart), ("list", to_chart)]);
    let file = with_replaced(&file, "xl/list.xml", "xl/_rels/drawing.xml.rels");
    edit(&server, &file, &[insert("매출!2", json!([["감", 1, 7]]))]);
    assert_has(&part(&server, "xl/chart.xml"), &["$D$2:$D$4", r#"<ptCount val="3"/>"#, r#"<pt idx="1"><v>7</v>"#]);
    assert_has(&edit(&server, &file, &[insert("매출!3", json!([["감", 1, 7]]))]), &["outside a chart on 매출"]);
    let reply = edit(&server, &file, &[insert("매출!2:3", json!([["감", 1, 7]]))]);
    assert_has(&reply, &["calculated 매출!D5: 800 → 807"]);
    assert_eq!(warnings(&reply), "");
    assert_has(&part(&server, "xl/chart.xml"), &["$D$2:$D$4"]);
    assert_has(&refusal(&server, &file, &[delete("매출!2:3")], "unsafe_edit"), &["a chart reads"]);
}

fn with_table(lines: &str) -> Vec<u8> {
    let columns = r#"<tableColumn name="품목"/><tableColumn name="금액"/>"#;
    let table = format!(
        r#"<table displayName="표1" ref="A1:B3"><autoFilter ref="A1:B3"/><tableColumns>{columns}</tableColumns></table>"#
    );
    xlsx_of(&[("매출", grid(lines, &[]))], &[("table", &table)])
}

#[test]
fn a_table_takes_in_rows_at_its_end() {
    let server = Server::start();
    let file = with_table("품목|금액||=SUM(표1[금액])→3|=SUM(B2:B3)→3\n가|1\n나|2");
    let reply = edit(&server, &file, &[insert("매출!3", json!([["다", 4]]))]);
    assert_has(&reply, &["calculated 매출!D1: 3 → 7", "calculated 매출!E1: 3 → 7"]);
    assert_has(&part(&server, "xl/table.xml"), &[r#"ref="A1:B4"><autoFilter ref="A1:B4"/>"#]);
    refusal(&server, &file, &[delete("매출!1")], "unsafe_edit");
}

#[test]
fn a_table_knows_the_new_name_of_its_column() {
    let server = Server::start();
    let file = with_table("품목|금액||=SUM(표1[금액])→3\n가|1\n나|2");
    edit(&server, &file, &[set("A1", 2026)]);
    assert_has(&part(&server, "xl/table.xml"), &[r#"<tableColumn name="2026"/>"#]);
    for header in [set("B1", "값"), set("A1", "금액"), set("A1", "")] {
        refusal(&server, &file, &[header], "unsafe_edit");
    }
}

#[test]
fn a_shared_formula_survives_the_loss_of_the_cell_that_holds_it() {
    let server = Server::start();
    let file = with_replaced(&workbook(SALES), "<f>B2*C2</f>", r#"<f t="shared" ref="D2:D3" si="0">B2*C2</f>"#);
    let file = with_replaced(&file, "<f>B3*C3</f>", r#"<f t="shared" si="0"/>"#);
    for (step, expected) in
        [(set("D2", 1), "600 [=B3*C3]"), (delete("매출!2"), "600 [=B2*C2]"), (set("B3", 4), "800 [=B3*C3]")]
    {
        edit(&server, &file, &[step]);
        assert_has(&rows(&server), &[expected]);
    }
}

#[test]
fn a_deletion_that_breaks_a_formula_needs_it_mended_in_the_same_call() {
    let server = Server::start();
    let ledger = workbook("입금|잔액\n5|5\n1|=B2+A3→6\n2|=B3+A4→8");
    assert_has(&refusal(&server, &ledger, &[delete("매출!3")], "unsafe_edit"), &["매출!B3 (=#REF!+A3)"]);
    assert_has(&edit(&server, &ledger, &[delete("매출!3"), formula("B3", "B2+A3")]), &["7 [=B2+A3]"]);
    assert_has(&edit(&server, &ledger, &[insert("매출!3", json!([[10]]))]), &["set 매출!B5 to =B4+A5"]);
}

#[test]
fn rows_do_not_move_where_a_reference_cannot_follow() {
    let server = Server::start();
    for (cell, cause) in [("=INDIRECT(\"A3\")→3", "INDIRECT"), ("=SUM(매출:둘째!A3)→3", "several sheets")] {
        let file = xlsx_of(&[("매출", grid(&format!("1|{cell}\n2\n3"), &[])), ("둘째", grid("1", &[]))], &[]);
        assert_has(&refusal(&server, &file, &[insert("매출!1", json!([[9]]))], "unsafe_edit"), &["매출!B1", cause]);
        edit(&server, &file, &[insert("매출!3", json!([[9]]))]);
    }
    let array = with_replaced(&workbook("1|=A1:A2*2→2\n2|4"), "<f>", r#"<f t="array" ref="B1:B2">"#);
    for step in [insert("매출!1", json!([[9]])), delete("매출!2"), set("B2", 1)] {
        assert_has(&refusal(&server, &array, &[step], "unsafe_edit"), &["매출!B1:B2"]);
    }
}

#[test]
fn a_running_sum_does_not_grow_with_its_table() {
    let server = Server::start();
    let file = with_table("입금|누계\n1|=SUM($A$2:A2)→1\n2|=SUM($A$2:A3)→3");
    edit(&server, &file, &[insert("매출!3", json!([[10], [20]]))]);
    assert_has(&rows(&server), &["3 [=SUM($A$2:A3)]", "13 [=SUM($A$2:A4)]", "33 [=SUM($A$2:A5)]"]);
}

#[test]
fn a_new_row_reads_the_total_that_its_neighbours_read() {
    let server = Server::start();
    let file = workbook("가|1|=B1/B3→0.25\n나|3|=B2/B3→0.75\n합계|=SUM(B1:B2)→4");
    edit(&server, &file, &[insert("매출!2", json!([["다", 4]])), formula("B4", "SUM(B1:B3)")]);
    assert_has(&rows(&server), &["| 다 | 4 | 0.5 [=B3/B4]"]);
}

#[test]
fn an_amount_that_was_typed_as_a_formula_is_not_copied() {
    let server = Server::start();
    let reply = edit(&server, &workbook("가|=1500+300→1800|=B1*2→3600"), &[insert("매출!1", json!([["나"]]))]);
    assert_has(&reply, &["inserted 매출!2: A 나 | C 0 [=B2*2]"]);
}

#[test]
fn a_blank_that_may_be_the_margin_or_a_formula_is_refused() {
    let server = Server::start();
    let file = workbook("|번호|품목\n|=ROW()-1→1|사과");
    assert_has(
        &refusal(&server, &file, &[insert("매출!2", json!([["", "배"]]))], "ambiguous_target"),
        &["from A to B"],
    );
    assert_has(&edit(&server, &file, &[insert("매출!2", json!([["", "", "배"]]))]), &["B 2 [=ROW()-1] | C 배"]);
}

#[test]
fn a_number_may_be_given_as_its_cell_shows_it() {
    let server = Server::start();
    let file = with_replaced(&workbook("1|=A1*2→2"), r#"<c r="A1">"#, r#"<c r="A1" s="1">"#);
    let file = with_replaced(&file, r#"<xf numFmtId="31"/>"#, r#"<xf numFmtId="200"/>"#);
    let code = r##"<numFmts><numFmt numFmtId="200" formatCode='#,##0"개";"△"#,##0"개"'/>"##;
    let file = with_replaced(&file, "<numFmts>", code);
    for (shown, doubled) in [("1,200개", "2 → 2400"), ("△3개", "2 → -6")] {
        assert_has(&edit(&server, &file, &[set("A1", shown)]), &[doubled]);
    }
    edit(&server, &file, &[set("A1", "3상자")]);
    assert_has(&first_sheet(&server), &[">3상자<"]);
}

#[test]
fn a_colon_in_a_cell_of_its_own_belongs_to_the_label() {
    let server = Server::start();
    assert_has(&edit(&server, &workbook("주소|:"), &[set("주소", "서울")]), &["매출!C1: (empty) → 서울"]);
}

#[test]
fn totals_that_are_copies_of_one_another_are_pointed_out_as_one_range() {
    let server = Server::start();
    let summary =
        "1|=A1*SUM(매출!B$2:B$3)→5|=B1*SUM(매출!C$2:C$3)→1500\n2|=A2*SUM(매출!B$2:B$3)→10|=B2*SUM(매출!C$2:C$3)→3000";
    let file = xlsx_of(&[("매출", grid(SALES, &[])), ("요약", grid(summary, &[]))], &[]);
    let reply = edit(&server, &file, &[insert("매출!3", json!([["감", 5, 10]]))]);
    assert_has(&warnings(&reply), &["매출!D5 to =SUM(D2:D4), 요약!B1:C2 to =A1*SUM(매출!B$2:B$4)."]);
}

#[test]
fn a_total_that_adds_its_rows_one_by_one_is_pointed_out() {
    let server = Server::start();
    for at in ["매출!1", "매출!2"] {
        let reply = edit(&server, &workbook("가|1\n나|2\n합계|=B1+B2→3"), &[insert(at, json!([["다", 4]]))]);
        assert_has(&warnings(&reply), &["set 매출!B4 to =SUM(B1:B3)."]);
    }
}

#[test]
fn a_pivot_table_whose_source_stops_short_is_pointed_out() {
    let server = Server::start();
    let cache = r#"<pivotCacheDefinition><worksheetSource ref="A1:D3" sheet="매출"/></pivotCacheDefinition>"#;
    let listed = r#"<Relationship Id="p" Type="x/pivotCacheDefinition" Target="/xl/cache.xml"/></Relationships>"#;
    let file = with_replaced(&sales_with("", &[("cache", cache)]), "</Relationships>", listed);
    let reply = edit(&server, &file, &[insert("매출!3", json!([["감", 5, 10]]))]);
    assert_has(&warnings(&reply), &["outside the source of a pivot table"]);
}

#[test]
fn a_total_that_is_added_at_the_end_is_printed() {
    let server = Server::start();
    let names =
        r#"</sheets><definedNames><definedName name="_xlnm.Print_Area">매출!$A$1:$B$2</definedName></definedNames>"#;
    let file = with_replaced(&workbook("가|1\n나|2"), "</sheets>", names);
    edit(&server, &file, &[insert("매출!2", json!([["합계", 3]]))]);
    assert_has(&part(&server, "xl/workbook.xml"), &["매출!$A$1:$B$3"]);
}

#[test]
fn the_address_of_a_deleted_link_leaves_the_file() {
    let server = Server::start();
    let links = r#"<hyperlinks xmlns:r="r"><hyperlink ref="A2" r:id="a"/><hyperlink ref="A3" r:id="b"/></hyperlinks>"#;
    let listed = r#"<Relationship Id="a" Type="x/hyperlink" Target="mailto:gone@example.com" TargetMode="External"/>
        <Relationship Id="b" Type="x/hyperlink" Target="mailto:kept@example.com" TargetMode="External"/></Relationships>"#;
    edit(&server, &with_replaced(&sales_with(links, &[]), "</Relationships>", listed), &[delete("매출!2")]);
    let left = part(&server, "xl/worksheets/_rels/sheet1.xml.rels");
    assert!(left.contains("kept@") && !left.contains("gone@"), "{left}");
}

#[test]
fn a_page_header_that_is_too_long_for_excel_is_refused() {
    let server = Server::start();
    let file = sales_with("<headerFooter><oddHeader>&amp;C보고</oddHeader></headerFooter>", &[]);
    let replace = json!({"action": "replace", "old_text": "보고", "new_text": "가".repeat(254)});
    assert_has(&refusal(&server, &file, &[replace], "invalid_argument"), &["255"]);
}

#[test]
fn a_protected_sheet_keeps_its_locked_cells() {
    let server = Server::start();
    let file = sales_with(r#"<sheetProtection sheet="1"/>"#, &[]);
    let replace = json!({"action": "replace", "old_text": "사과", "new_text": "감"});
    for step in [set("매출!B2", 1), delete("매출!2"), replace] {
        assert_has(&refusal(&server, &file, &[step], "unsafe_edit"), &["unprotect"]);
    }
}

#[test]
fn a_value_that_cannot_be_trusted_is_dropped_with_all_that_depends_on_it() {
    let server = Server::start();
    // The engine is not trusted with TEXT, and the stored value of D1 is not what its formula gives.
    let file = workbook("1|=LEN(TEXT(A1,\"0\"))→1|=B1+1→2|=A1*2→99|=A1-1→0|=A2→7\n7");
    let reply = edit(&server, &file, &[set("A1", 10), formula("G1", "A1*0")]);
    assert_has(&warnings(&reply), &["매출!B1, 매출!C1, 매출!D1."]);
    assert_has(&rows(&server), &["| =B1+1 | =A1*2 | 9 [=A1-1] | 7 [=A2] | 0 [=A1*0]"]);
    assert_has(&part(&server, "xl/workbook.xml"), &[r#"fullCalcOnLoad="1""#]);
}

#[test]
fn a_sum_of_all_but_one_text_is_left_to_excel_which_counts_the_blanks_in() {
    let server = Server::start();
    let file = workbook("1|취소|x\n20\n300|완료");
    let sums = [r#"SUMIF(B1:B3,"<>취소",A1:A3)"#, "SUMIFS(A1:A3,B1:B3,C1)", r#"SUMIF(B1:B3,"완료",A1:A3)"#];
    let edits = [set("C1", "<>취소"), formula("D1", sums[0]), formula("D2", sums[1]), formula("D3", sums[2])];
    let reply = edit(&server, &file, &edits);
    assert_has(&warnings(&reply), &["매출!D1, 매출!D2."]);
    assert_has(&reply, &["매출!D3: (empty) → 300"]);
}

#[test]
fn a_new_formula_is_stored_as_a_file_must_have_it() {
    let server = Server::start();
    let file = sales_with("", &[]);
    let edits = [formula("매출!E2:E3", "=ifs(b2>2,'요약 표'!$B$01,TRUE,0)"), formula("매출!F2", "SUM(B2:B3*C2:C3)")];
    assert_has(&edit(&server, &file, &edits), &["매출!E3: (empty) → 800", "매출!F2: (empty) → 800"]);
    assert_has(
        &first_sheet(&server),
        &["<f>_xlfn.IFS(B3&gt;2,'요약 표'!$B$1,TRUE,0)</f>", r#"<f t="array" ref="F2">"#],
    );
}

#[test]
fn a_formula_that_excel_would_not_take_is_refused() {
    let server = Server::start();
    for (text, cause) in [
        ("SUM(B2", "bracket"),
        ("B2+", "parse"),
        ("1,000*B2", "parse"),
        ("2(B2+C2)", "parse"),
        ("SUM(B2;B3)", "semicolons"),
        ("IFERROR(ROUND(B2),0)", "ROUND does not take 1 argument"),
        ("SUMM(B2)", "SUMM"),
        ("WEBSERVICE(A2)", "WEBSERVICE"),
        ("cmd|'/c calc'!A1", "cmd"),
        ("없음!A1", "no sheet"),
        ("IF(B2,합격,0)", "no name 합격"),
        ("B2:B3*2", "several values"),
        ("D4*2", "its own result"),
    ] {
        assert_has(&refusal(&server, &workbook(SALES), &[formula("D2", text)], "invalid_argument"), &[cause]);
    }
}

#[test]
fn a_replacement_keeps_the_runs_of_a_shared_text() {
    let server = Server::start();
    let sheet = r#"<sheetData><row><c t="s"><v>0</v></c><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row></sheetData>
        <headerFooter><oddHeader>&amp;C2025년 보고</oddHeader></headerFooter>"#;
    let strings = "<sst><si><r><t>20</t></r><r><rPr><b/></rPr><t>25년 계획</t></r></si><si><t>비밀</t></si></sst>";
    let file = xlsx_of(&[("매출", sheet.to_owned())], &[("sharedStrings", strings)]);
    let listed = r#"<Relationship Id="s" Type="x/sharedStrings" Target="/xl/sharedStrings.xml"/></Relationships>"#;
    let file = with_replaced(&file, "</Relationships>", listed);
    let replace = json!({"action": "replace", "old_text": "2025년", "new_text": "2026년"});
    assert_has(
        &refusal(&server, &file, std::slice::from_ref(&replace), "count_mismatch"),
        &["3 times", "매출!A1, 매출!B1"],
    );
    let reply = edit(&server, &file, &[with(replace, json!({"expected_count": 3})), set("C1", "공개")]);
    assert_has(&reply, &["매출!B1: 2025년 계획 → 2026년 계획", "2025년 보고 → 2026년 보고"]);
    let strings = part(&server, "xl/sharedStrings.xml");
    assert_has(&strings, &["<t>20</t>", "<b/></rPr><t xml:space=\"preserve\">26년 계획<"]);
    assert!(!strings.contains("비밀"), "{strings}");
}

#[test]
fn a_later_edit_that_fails_leaves_the_file_as_it_was() {
    let server = Server::start();
    let message = refusal(&server, &workbook(SALES), &[set("B2", 9), delete("없음!2")], "target_not_found");
    assert_has(&message, &["edit 2", "매출"]);
}

#[test]
fn a_dry_run_and_a_copy_leave_the_original() {
    let server = Server::start();
    let call = arguments(&server, &workbook(SALES), &[set("B2", 9)]);
    assert_has(&server.text("edit_document", with(call.clone(), json!({"dry_run": true}))), &["dry run", "2 → 9"]);
    let copy = with(call.clone(), json!({"save_as": "사본.xlsx"}));
    assert_has(&server.text("edit_document", copy.clone()), &["created 사본.xlsx"]);
    assert_eq!(server.files.bytes("a.xlsx"), workbook(SALES));
    server.refuses("edit_document", copy, "already_exists");
    server.refuses("edit_document", with(call, json!({"save_as": "b.csv"})), "invalid_argument");
}

#[test]
fn a_file_that_has_changed_or_is_open_is_refused() {
    let server = Server::start();
    let call = arguments(&server, &workbook("1"), &[set("B2", 9)]);
    server.files.write("a.xlsx", workbook("2"));
    server.refuses("edit_document", call, "stale_hash");
    server.files.write("~$a.xlsx", "");
    assert_has(&refusal(&server, &workbook("1"), &[set("B2", 9)], "file_in_use"), &["close it", "save_as"]);
}

#[test]
fn an_older_format_is_refused_with_the_one_to_save_as() {
    let server = Server::start();
    assert_has(&refusal(&server, &xls("가"), &[set("B2", 9)], "unsupported_format"), &["save it as XLSX"]);
}

#[test]
fn a_formula_that_reads_a_macros_result_is_left_to_excel() {
    let server = Server::start();
    let reply = edit(&server, &workbook("=환율()→1300|2|=A1*B1→2600"), &[set("B1", 3)]);
    assert_has(&warnings(&reply), &["Not calculated here", "매출!C1"]);
}

#[test]
fn a_formula_that_the_engine_reads_only_in_part_is_left_to_excel() {
    let reply = edit(&Server::start(), &workbook("0|2\n=B1 B1:C1+A1→2"), &[set("A1", 3)]);
    assert_has(&warnings(&reply), &["Not calculated here", "매출!A2"]);
}

#[test]
fn an_array_of_whole_sheets_is_left_to_excel() {
    let reply = edit(&Server::start(), &workbook("1|2"), &[formula("A2", "SUMPRODUCT(B:XFD*B:XFD)")]);
    assert_has(&warnings(&reply), &["Not calculated here", "매출!A2"]);
}

#[test]
fn a_workbook_with_two_sheets_of_one_name_is_not_edited() {
    let file = xlsx(&[("a", ""), ("A", "")]);
    assert_has(&refusal(&Server::start(), &file, &[set("a!A1", 1)], "damaged_file"), &["one name"]);
}

#[test]
fn empty_rows_at_the_end_of_a_sheet_make_way() {
    let server = Server::start();
    let file = with_replaced(&workbook("1"), "</sheetData>", r#"<row r="1048576" ht="12"/></sheetData>"#);
    assert_has(&edit(&server, &file, &[insert("매출!1", json!([[2]]))]), &["inserted 매출!2: A 2"]);
}

#[test]
fn a_signed_workbook_is_refused() {
    let server = Server::start();
    let signature = r#"<Relationship Id="s" Type="x/origin" Target="_xmlsignatures/origin.sigs"/></Relationships>"#;
    let file = with_replaced(&workbook("1"), "</Relationships>", signature);
    assert_has(&refusal(&server, &file, &[set("A1", 2)], "unsafe_edit"), &["signature"]);
}

#[test]
fn a_line_end_that_is_stored_as_crlf_stays_one_line_end() {
    let server = Server::start();
    let file = with_replaced(&workbook("가@나"), "@", "\r\n");
    edit(&server, &file, &[json!({"action": "replace", "old_text": "가\n나", "new_text": "가\n다"})]);
    assert_has(&first_sheet(&server), &[">가\n다<"]);
}
