//! `edit_document` on Word, Hancom and PowerPoint files.

use std::io::Cursor;

use super::samples::*;
use super::*;

/// A file in a workspace, which is edited as a chat would edit it.
struct Edited {
    server: Server,
}

impl Edited {
    fn new(file: Vec<u8>) -> Self {
        let server = Server::start();
        server.files.write("a", file);
        Self { server }
    }

    fn arguments(&self, edits: Value) -> Value {
        json!({"path": "a", "expected_hash": sha256(self.server.files.bytes("a")), "edits": edits})
    }

    #[track_caller]
    fn edit(&self, edits: Value) -> String {
        self.server.text("edit_document", self.arguments(edits))
    }

    #[track_caller]
    fn refuses(&self, edit: Value, code: &str) -> String {
        let before = self.server.files.bytes("a");
        let message = self.server.refuses("edit_document", self.arguments(json!([edit])), code);
        assert_eq!(self.server.files.bytes("a"), before);
        message
    }

    fn lines(&self) -> Vec<String> {
        let read = self.server.call("read_file", json!({"path": "a"}));
        let lines = text(&read["content"]).lines().map(|line| line.split_once(": ").unwrap().1.to_owned());
        lines.filter(|line| !line.is_empty()).collect()
    }

    /// This is empty if the file has no such part.
    fn part(&self, name: &str) -> String {
        let mut archive = zip::ZipArchive::new(Cursor::new(self.server.files.bytes("a"))).unwrap();
        archive.by_name(name).map(|part| std::io::read_to_string(part).unwrap()).unwrap_or_default()
    }

    fn word_xml(&self) -> String {
        self.part("word/document.xml").replace(" xml:space=\"preserve\"", "")
    }

    fn hangul_xml(&self) -> String {
        self.part("Contents/section0.xml")
    }
}

fn replace(old: &str, new: &str) -> Value {
    json!({"action": "replace", "old_text": old, "new_text": new})
}

fn set(at: &str, value: &str) -> Value {
    json!({"action": "set", "at": at, "value": value})
}

fn insert(at: usize, text: &str) -> Value {
    json!({"action": "insert", "at": at, "text": text})
}

fn delete(at: &str) -> Value {
    json!({"action": "delete", "at": at})
}

fn word_paragraphs(texts: &[&str]) -> String {
    texts.iter().map(|text| word_paragraph(text)).collect()
}

/// A cell's text may start with `^` to start a vertical merge, or be `"` to continue one.
fn word_table(rows: &[&[&str]]) -> String {
    let cell = |text: &&str| match (*text, text.strip_prefix('^')) {
        ("", _) => "<w:tc><w:p/></w:tc>".to_owned(),
        ("\"", _) => "<w:tc><w:tcPr><w:vMerge/></w:tcPr><w:p/></w:tc>".to_owned(),
        (_, Some(text)) => {
            format!(r#"<w:tc><w:tcPr><w:vMerge w:val="restart"/></w:tcPr>{}</w:tc>"#, word_paragraph(text))
        }
        _ => format!("<w:tc>{}</w:tc>", word_paragraph(text)),
    };
    let rows = rows.iter().map(|cells| format!("<w:tr>{}</w:tr>", String::from_iter(cells.iter().map(cell))));
    format!("<w:tbl>{}</w:tbl>", String::from_iter(rows))
}

fn control(settings: &str, content: &str) -> String {
    format!("<w:p><w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt></w:p>")
}

/// Each cell has its column, how many rows it covers, and its text. A row is 100 high.
fn hangul_table(rows: &[&[(usize, usize, &str)]]) -> String {
    let mut xml = format!(r#"<hp:tbl rowCnt="{0}"><hp:sz height="{0}00"/>"#, rows.len());
    for (row, cells) in rows.iter().enumerate() {
        xml += "<hp:tr>";
        for (column, span, text) in *cells {
            let content = hangul_paragraph(&format!("<hp:t>{text}</hp:t>"));
            xml +=
                &format!("<hp:tc><hp:subList>{content}</hp:subList>{}</hp:tc>", hangul_position(*column, row, *span));
        }
        xml += "</hp:tr>";
    }
    hangul_paragraph(&(xml + "</hp:tbl>"))
}

fn hangul_position(column: usize, row: usize, span: usize) -> String {
    format!(
        r#"<hp:cellAddr colAddr="{column}" rowAddr="{row}"/><hp:cellSpan rowSpan="{span}"/><hp:cellSz height="{span}00"/>"#
    )
}

#[test]
fn a_replacement_across_runs_keeps_their_formatting() {
    let bold = "<w:r><w:rPr><w:b/></w:rPr><w:t>1,200</w:t></w:r>";
    let file = Edited::new(docx(&format!("<w:p>{}{bold}{}</w:p>", word_run("합계\u{a0}"), word_run("원"))));
    assert_has(&file.edit(json!([replace("합계 1,200원", "총계 3,450원 <&>")])), &["1: 총계 3,450원 <&>"]);
    let runs = [word_run("총계\u{a0}"), bold.replace("1,200", "3,450"), word_run("원 &lt;&amp;&gt;")];
    assert_has(&file.word_xml(), &[&runs.concat()]);
}

#[test]
fn old_text_may_have_the_marks_that_read_file_shows() {
    let heading = format!(r#"<w:p><w:pPr><w:pStyle w:val="1"/></w:pPr>{}</w:p>"#, word_run("Old"));
    let file = Edited::new(docx(&(heading + &word_table(&[&["a|b", "", "c"]]))));
    file.edit(json!([replace("# Old\n| a\\|b | | c |", "# New\n| a\\|x | y<br>z | c |\n| d | e | f |")]));
    assert_eq!(file.lines(), ["# New", "| a\\|x | y<br>z | c |", "| d | e | f |"]);
    assert_has(&file.refuses(replace("# New", "Plain"), "invalid_argument"), &["line 1", "mark"]);
    assert_has(&file.refuses(replace("| d | e |", "| d |"), "invalid_argument"), &["bars"]);
}

#[test]
fn newlines_in_a_replacement_add_and_remove_paragraphs() {
    let file = Edited::new(docx(&word_paragraphs(&["one two", "three", "four"])));
    file.edit(json!([replace("one two", "one\ntwo"), replace("three\n", ""), replace("four", "zero\nfour\nfive")]));
    assert_has(&file.word_xml(), &["</w:t></w:r></w:p><w:p><w:r><w:t>two"]);
    assert_eq!(file.lines(), ["one", "two", "zero", "four", "five"]);
    assert_has(&file.refuses(replace("ne\ntw", "-"), "invalid_argument"), &["join"]);
}

#[test]
fn occurrences_are_counted_in_the_text_and_not_in_its_marks() {
    let boxed = format!("<w:p><w:r><w:txbxContent>{}</w:txbxContent></w:r></w:p>", word_paragraph("a box"));
    let file = Edited::new(docx(&(boxed + &word_paragraph("box"))));
    assert_has(&file.refuses(replace("box", "x"), "count_mismatch"), &["2 times", "lines 1, 2"]);
    file.refuses(replace("boxes", "x"), "text_not_found");
    file.edit(json!([with(replace("box", "bag"), json!({"expected_count": 2}))]));
    assert_eq!(file.lines(), ["[text box: a bag]", "bag"]);
}

#[test]
fn both_versions_of_a_text_box_change() {
    let content = format!("<w:txbxContent>{}</w:txbxContent>", word_paragraph("old"));
    let versions = format!("<mc:Choice>{content}</mc:Choice><mc:Fallback>{content}</mc:Fallback>");
    let file =
        Edited::new(docx(&format!("<w:p><w:r><mc:AlternateContent>{versions}</mc:AlternateContent></w:r></w:p>")));
    file.edit(json!([replace("old", "new"), insert(1, "more")]));
    assert_eq!(file.word_xml().matches(&word_paragraphs(&["new", "more"])).count(), 2);
}

#[test]
fn each_edit_sees_the_lines_as_the_earlier_ones_left_them() {
    let file = Edited::new(docx(&word_paragraphs(&["a", "b", "c", "d", "e", "f", "g", "h"])));
    // Emptying a paragraph takes its line away, which the edits after it must notice.
    file.edit(json!([
        insert(1, "1\n2"),
        replace("c", ""),
        delete("6"),
        insert(7, "3"),
        replace("3", "4"),
        delete("2")
    ]));
    assert_eq!(file.lines(), ["a", "2", "b", "d", "f", "g", "4", "h"]);
    let edits = file.arguments(json!([replace("a", "h"), replace("h", "i")]));
    assert_has(&file.server.refuses("edit_document", edits, "count_mismatch"), &["edit 2"]);
}

#[test]
fn a_label_names_the_cell_to_its_right_or_else_below_it() {
    let file = Edited::new(hwpx(&hangul_table(&[
        &[(0, 1, "성    명"), (1, 1, "")],
        &[(0, 1, "구분"), (1, 1, "비 고:")],
        &[(0, 1, "가"), (1, 1, "나")],
    ])));
    file.edit(json!([set("성명", "홍길동"), set("비고", "첫째\n둘째"), set("line 3 column 1", "다")]));
    assert_eq!(file.lines(), ["| 성    명 | 홍길동 |", "| 구분 | 비 고: |", "| 다 | 첫째<br>둘째 |"]);
    assert_has(&file.refuses(set("주소", "x"), "target_not_found"), &["line 5 column 2"]);
    file.refuses(json!({"action": "set", "at": "성명", "formula": "=1"}), "invalid_argument");
}

#[test]
fn an_ambiguous_label_is_refused_with_names_for_its_places() {
    let file = Edited::new(docx(&word_table(&[&["Name", "Team"], &["", ""]])));
    let message = file.refuses(set("Name", "x"), "ambiguous_target");
    assert_has(&message, &["\"line 1 column 2\" (now Team), \"line 2 column 1\" (empty)"]);
    file.edit(json!([set("line 2 column 1", "x")]));
    assert_eq!(file.lines(), ["| Name | Team |", "| x | |"]);
}

#[test]
fn the_cells_of_a_nested_table_are_chosen_by_number() {
    let outer = format!("<w:tbl><w:tr><w:tc>{}<w:p/></w:tc></w:tr></w:tbl>", word_table(&[&["", ""]]));
    let file = Edited::new(docx(&outer));
    file.refuses(set("line 1 column 1", "x"), "ambiguous_target");
    file.edit(json!([set("cell 2", "x")]));
    assert_eq!(file.lines(), ["| <table><tr><td><td>x</table> |"]);
}

#[test]
fn a_filled_click_here_field_leaves_the_style_of_its_prompt() {
    let command =
        r#"<hp:parameters><hp:stringParam name="Command">Direction:wstring:2:이름</hp:stringParam></hp:parameters>"#;
    let start = format!(
        r#"<hp:ctrl><hp:fieldBegin type="CLICK_HERE" name="성명" dirty="0">{command}</hp:fieldBegin></hp:ctrl>"#
    );
    let rest =
        r#"<hp:run charPrIDRef="7"><hp:t>이름</hp:t></hp:run><hp:run><hp:ctrl><hp:fieldEnd/></hp:ctrl></hp:run>"#;
    for edit in [set("성명", "홍\t길동"), replace("이름", "홍\t길동")] {
        let file = Edited::new(hwpx(&format!("<hp:p><hp:run>{start}</hp:run>{rest}<hp:linesegarray/></hp:p>")));
        file.edit(json!([edit]));
        assert_eq!(file.lines(), ["[field 성명: 홍\t길동]"]);
        let xml = file.hangul_xml();
        assert_has(&xml, &["dirty=\"1\"", "</hp:ctrl><hp:t>홍<hp:tab "]);
        assert!(!xml.contains("linesegarray"));
    }
}

#[test]
fn a_prompt_names_its_own_field_and_not_the_next_cell() {
    let cell = |prompt| format!("<w:tc>{}</w:tc>", control("<w:placeholder/><w:showingPlcHdr/>", &word_run(prompt)));
    let file = Edited::new(docx(&format!("<w:tbl><w:tr>{}</w:tr></w:tbl>", ["Name", "Day", "Day"].map(cell).concat())));
    assert_has(&file.refuses(set("Day", "x"), "ambiguous_target"), &["\"field 2\"", "\"field 3\""]);
    file.edit(json!([set("Name", "a"), set("field 2", "b"), set("field 3", "c")]));
    assert_eq!(file.lines(), ["| [field: a] | [field: b] | [field: c] |"]);
}

#[test]
fn choosing_a_radio_button_clears_the_others() {
    let buttons = r#"<hp:radioBtn name="a" caption="남" value="CHECKED"/><hp:radioBtn name="b" caption="여"/>"#;
    let file = Edited::new(hwpx(&hangul_paragraph(buttons)));
    file.edit(json!([set("b", "true")]));
    assert_eq!(file.lines(), ["[field a: ○ 남][field b: ◉ 여]"]);
}

#[test]
fn a_bound_control_changes_with_its_store_and_its_twins() {
    let settings =
        r#"<w:alias w:val="Client"/><w:showingPlcHdr/><w:dataBinding w:xpath="/n:data[1]/n:client[1]"/><w:text/>"#;
    let field = control(settings, r#"<w:r><w:rPr><w:rStyle w:val="grey"/></w:rPr><w:t>Type here</w:t></w:r>"#);
    let file = Edited::new(docx_with(&field.repeat(2), &[("customXml", "<data><client/></data>")]));
    file.edit(json!([set("Client", "A & B")]));
    assert_eq!(file.lines(), ["[field Client: A & B]"; 2]);
    assert!(!file.word_xml().contains("grey"));
    assert_has(&file.part("word/customXml.xml"), &["<client>A &amp; B</client>"]);
}

#[test]
fn a_check_box_keeps_its_state_in_step_with_its_sign() {
    let form = r#"<w:fldChar w:fldCharType="begin"><w:ffData><w:name w:val="Old"/><w:checkBox><w:default w:val="0"/></w:checkBox></w:ffData></w:fldChar>"#;
    let old = format!(r#"<w:p><w:r>{form}</w:r><w:r><w:fldChar w:fldCharType="end"/></w:r></w:p>"#);
    let file =
        Edited::new(docx(&(control(r#"<w:checkbox><w:checked w:val="0"/></w:checkbox>"#, &word_run("☐")) + &old)));
    file.refuses(set("Old", "maybe"), "invalid_argument");
    file.edit(json!([set("Old", "true"), replace("☐", "☒")]));
    assert_eq!(file.lines(), ["☒", "[field Old: ☑]"]);
    assert_has(&file.edit(json!([set("Old", "true")])), &["nothing to change"]);
    assert_eq!(file.word_xml().matches(r#"<w:checked w:val="1"/>"#).count(), 2);
}

#[test]
fn text_after_a_heading_looks_like_the_body() {
    let heading = |text| format!(r#"<w:p><w:pPr><w:pStyle w:val="1"/></w:pPr>{}</w:p>"#, word_run(text));
    let body = |more: &str, text: &str| {
        format!("<w:p><w:pPr><w:jc/></w:pPr>{more}<w:r><w:rPr><w:i/></w:rPr><w:t>{text}</w:t></w:r></w:p>")
    };
    let file = Edited::new(docx(&(heading("One") + &body(r#"<w:bookmarkStart w:id="1"/>"#, "old"))));
    file.edit(json!([insert(1, "new\n# Two")]));
    assert_has(&file.word_xml(), &[&[heading("One"), body("", "new"), heading("Two")].concat()]);
}

#[test]
fn lines_that_a_replacement_adds_are_headings_only_if_they_are_marked() {
    let heading = |text| format!(r#"<w:p><w:pPr><w:pStyle w:val="1"/></w:pPr>{}</w:p>"#, word_run(text));
    let file = Edited::new(docx(&(heading("Terms") + &word_paragraph("old"))));
    file.edit(json!([
        replace("# Terms", "# Scope\nall\n# Terms"),
        replace("# Terms", "# Rules\nfirst"),
        replace("old", "new\n# Fees")
    ]));
    assert_eq!(file.lines(), ["# Scope", "all", "# Rules", "first", "new", "# Fees"]);
    assert_has(&file.word_xml(), &[&heading("Fees")]);
}

#[test]
fn text_below_a_heading_joins_a_list_only_if_it_has_a_number() {
    let server = Server::start();
    server.text("create_document", json!({"path": "a.docx", "content": "## Terms\n\nbody\n\n1. one"}));
    let file = Edited::new(server.files.bytes("a.docx"));
    file.edit(json!([insert(3, "two\n## Fees\nplain\n3. three")]));
    assert_eq!(file.lines()[2..7], ["1. one", "2. two", "## Fees", "plain", "3. three"]);
    file.edit(json!([delete("6"), insert(5, "again")]));
    assert_eq!(file.lines()[4..7], ["## Fees", "again", "3. three"]);
}

#[test]
fn text_after_a_title_goes_to_the_body_of_its_slide() {
    let file = Edited::new(pptx(&[("One", None)]));
    assert_has(&file.refuses(insert(2, "a"), "invalid_argument"), &["no placeholder"]);
    let body = r#"<p:sp><p:nvSpPr><p:nvPr><p:ph idx="1"/></p:nvPr></p:nvSpPr><p:txBody><a:p/></p:txBody></p:sp>"#;
    let file = Edited::new(pptx_with(&[("One", None)], body, &[]));
    file.edit(json!([insert(2, "b\nc"), insert(2, "a"), insert(2, "# More")]));
    assert_eq!(file.lines(), ["--- slide 1 ---", "# One", "# More", "a", "b", "c"]);
}

#[test]
fn text_after_the_end_of_a_section_stays_in_that_section() {
    let last = |text| format!("<w:p><w:pPr><w:sectPr/></w:pPr>{}</w:p>", word_run(text));
    let file = Edited::new(docx(&(last("a") + &word_paragraph("c"))));
    file.edit(json!([insert(1, "b")]));
    assert_has(&file.word_xml(), &[&format!("<w:pPr></w:pPr>{}</w:p>{}", word_run("a"), last("b"))]);
}

#[test]
fn a_line_of_a_paragraph_can_be_added_and_deleted() {
    let file = Edited::new(docx("<w:p><w:r><w:t>a</w:t><w:br/><w:t>b</w:t><w:br/><w:t>c</w:t></w:r></w:p>"));
    file.edit(json!([insert(1, "new"), delete("3"), delete("3")]));
    assert_has(&file.word_xml(), &["<w:p><w:r><w:t>a</w:t><w:br/><w:t>new</w:t></w:r></w:p>"]);
}

#[test]
fn hancom_rows_keep_their_addresses_merges_and_heights() {
    let file = Edited::new(hwpx(&hangul_table(&[
        &[(0, 2, "묶음"), (1, 1, "가")],
        &[(1, 1, "나")],
        &[(0, 1, "합"), (1, 1, "계")],
    ])));
    file.edit(json!([{"action": "insert", "at": 1, "rows": [["", "새"], ["줄"]]}]));
    assert_eq!(file.lines(), ["| 묶음 | 가 |", "| | 새 |", "| | 줄 |", "| | 나 |", "| 합 | 계 |"]);
    assert_has(
        &file.hangul_xml(),
        &[r#"rowCnt="5"><hp:sz height="500"/>"#, &hangul_position(0, 0, 4), &hangul_position(1, 4, 1)],
    );
    file.edit(json!([delete("1-2")]));
    assert_eq!(file.lines(), ["| 묶음 | 줄 |", "| | 나 |", "| 합 | 계 |"]);
    assert_has(
        &file.hangul_xml(),
        &[r#"rowCnt="3"><hp:sz height="300"/>"#, &hangul_position(0, 0, 2), &hangul_position(1, 2, 1)],
    );
}

#[test]
fn a_caption_does_not_go_unasked_with_its_table() {
    let caption = format!("<hp:caption>{}</hp:caption><hp:tr>", hangul_paragraph("<hp:t>표 1</hp:t>"));
    let table = hangul_table(&[&[(0, 1, "가")]]).replace("<hp:tr>", &caption);
    let equation = hangul_paragraph("<hp:equation><hp:script>x</hp:script></hp:equation>");
    let file = Edited::new(hwpx(&(table + &equation)));
    assert_has(&file.refuses(delete("2"), "unsafe_edit"), &["caption on line 1"]);
    file.edit(json!([delete("1-3")]));
    assert_eq!(file.lines(), [""; 0]);
}

#[test]
fn word_rows_keep_their_merges() {
    let file = Edited::new(docx(&word_table(&[&["^m", "a"], &["\"", "b"]])));
    file.refuses(json!({"action": "insert", "at": 1, "rows": [["x", "y"]]}), "invalid_argument");
    file.edit(json!([{"action": "insert", "at": 1, "rows": [["", "new"]]}, delete("1")]));
    assert_eq!(
        file.word_xml().replace("<w:tcPr></w:tcPr>", "").matches(&word_table(&[&["^m", "new"], &["\"", "b"]])).count(),
        1
    );
}

#[test]
fn a_paragraph_that_holds_more_than_text_loses_only_its_text() {
    let holders = ["<w:pPr><w:sectPr/></w:pPr>", "<w:r><w:drawing/></w:r>", r#"<w:bookmarkStart w:id="1"/>"#];
    let paragraphs = String::from_iter(holders.map(|holder| format!("<w:p>{holder}{}</w:p>", word_run("gone"))));
    let file = Edited::new(docx(&format!(r#"{paragraphs}<w:p><w:bookmarkEnd w:id="1"/>{}</w:p>"#, word_run("kept"))));
    assert_has(&file.edit(json!([delete("1-3")])), &["3 lines deleted", "lost only its text"]);
    assert_eq!(file.lines(), ["kept"]);
    assert_has(&file.word_xml(), &holders);
}

#[test]
fn deleting_everything_leaves_a_paragraph() {
    let file = Edited::new(docx(&[word_paragraph("a"), word_table(&[&["b"]]), word_paragraph("c")].concat()));
    file.edit(json!([delete("1-3")]));
    assert_has(&file.word_xml(), &["<w:body><w:p><w:r></w:r></w:p></w:body>"]);
}

#[test]
fn a_note_goes_with_the_paragraph_that_refers_to_it() {
    let body =
        format!(r#"<w:p>{}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>{}"#, word_run("a"), word_paragraph("b"));
    let notes = format!(r#"<w:footnotes><w:footnote w:id="2">{}</w:footnote></w:footnotes>"#, word_paragraph("note"));
    let file = Edited::new(docx_with(&body, &[("footnotes", &notes)]));
    file.edit(json!([delete("1")]));
    assert_eq!(file.lines(), ["b"]);
    let file = Edited::new(docx_with(&body, &[("footnotes", &notes)]));
    file.edit(json!([delete("1-3")]));
    assert_eq!(file.lines(), [""; 0]);
}

#[test]
fn deleted_text_leaves_the_preview() {
    let body = hangul_paragraph("<hp:t>비밀</hp:t>") + &hangul_paragraph("<hp:t>공개</hp:t>");
    let mut archive = zip::ZipWriter::new_append(Cursor::new(hwpx(&body))).unwrap();
    archive.start_file("Preview/PrvText.txt", zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut archive, "비밀\r\n공개".as_bytes()).unwrap();
    let file = Edited::new(archive.finish().unwrap().into_inner());
    file.edit(json!([delete("1")]));
    assert_eq!(file.part("Preview/PrvText.txt"), "공개\r\n");
}

#[test]
fn a_slide_goes_with_its_notes() {
    let file = Edited::new(pptx(&[("One", Some("secret")), ("Two", Some("say this"))]));
    file.refuses(delete("slide 3"), "target_not_found");
    file.edit(json!([delete("slide 1"), replace("this", "that"), insert(4, "and more")]));
    assert_eq!(file.lines(), ["--- slide 1 ---", "# Two", "--- notes ---", "say that", "and more"]);
    assert_eq!([file.part("ppt/slides/slide1.xml"), file.part("ppt/notesSlides/notesSlide1.xml")], ["", ""]);
}

#[test]
fn tracking_and_protection_are_not_bypassed() {
    let body = word_paragraph("a") + &control(r#"<w:alias w:val="Name"/>"#, &word_run("b"));
    let with_setting =
        |setting: &str| Edited::new(docx_with(&body, &[("settings", &format!("<w:settings>{setting}</w:settings>"))]));
    assert_has(&with_setting("<w:trackRevisions/>").refuses(set("Name", "c"), "unsafe_edit"), &["Track Changes"]);
    with_setting(r#"<w:documentProtection w:edit="readOnly" w:enforcement="1"/>"#)
        .refuses(set("Name", "c"), "unsafe_edit");
    let form = with_setting(r#"<w:documentProtection w:edit="forms" w:enforcement="1"/>"#);
    form.refuses(delete("1"), "unsafe_edit");
    form.edit(json!([set("Name", "c")]));
    let tracked = Edited::new(docx(&format!("<w:p><w:ins>{}</w:ins></w:p>{}", word_run("a"), word_paragraph("b"))));
    tracked.refuses(replace("a", "c"), "unsafe_edit");
    tracked.refuses(delete("1"), "unsafe_edit");
}

#[test]
fn text_that_would_read_back_otherwise_is_not_written() {
    let file = Edited::new(docx(r#"<w:p><w:r><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr><w:t>a</w:t></w:r></w:p>"#));
    assert_has(&file.refuses(replace("α", "beta"), "unsafe_edit"), &["would not read back"]);
}

#[test]
fn a_deleted_row_takes_its_picture_out_of_the_file() {
    let table = word_table(&[&["사진"], &["앞"], &["뒤"]]);
    let picture = |id: &str, text: &str| format!(r#"<w:t>{text}</w:t><w:drawing><a:blip r:embed="{id}"/></w:drawing>"#);
    let table = table.replace("<w:t>앞</w:t>", &picture("r1", "앞")).replace("<w:t>뒤</w:t>", &picture("r2", "뒤"));
    let file = Edited::new(docx_with(&table, &[("image", "<front/>"), ("other", "<back/>")]));
    file.edit(json!([delete("2")]));
    assert_eq!([file.part("word/image.xml").is_empty(), file.part("word/other.xml").is_empty()], [true, false]);
    assert!(!file.part("word/_rels/document.xml.rels").contains("image.xml"));

    let table = hangul_table(&[&[(0, 1, "사진")], &[(0, 1, "앞")]]);
    let table = table.replace("<hp:t>앞</hp:t>", r#"<hp:t>앞</hp:t><hp:pic><hp:img binaryItemIDRef="i1"/></hp:pic>"#);
    let item = r#"<opf:item id="i1" href="BinData/i1.png"/></opf:manifest>"#;
    let file = Edited::new(with_replaced(&hwpx(&table), "</opf:manifest>", item));
    file.edit(json!([delete("2")]));
    assert!(!file.part("Contents/content.hpf").contains("i1.png"));
}
