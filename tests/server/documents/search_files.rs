//! A search looks inside documents.

use super::samples::*;
use super::*;

#[test]
fn a_match_names_its_page_or_sheet_and_has_the_line_that_read_file_gives() {
    let server = Server::with(json!({"allowCommands": false}));
    let hash = server.files.write("a.pdf", pdf(&["--- page 9 ---", "위약금 조항"]));
    server.files.write("b.xlsx", xlsx(&[("가", ""), ("나", &text_cell("B70", "위약금"))]));
    server.files.write("c.hwp", hwp(0, "위약금"));
    server.files.write("d.txt", "\u{feff}위약금");
    server.files.write("e.hwp", hwp(2, "위약금"));
    server.files.write("f.pdf", pdf_of(&[&pdf_text("가"), PDF_PICTURE], &[0, 1], ""));
    server.files.write("g.docx", b"\x9B\0\0\x01\x02\x03\xFF");
    server.files.write("~$g.docx", b"\x9B\0\0\x01\x02\x03\xFF");
    server.files.write("h.zip", zip(&[("a.txt", "위약금")]));
    server.files.write("secret.pem", pdf(&["위약금"]));
    let expected = json!([
        {"path": "a.pdf", "line": 4, "location": "page 2", "text": "위약금 조항"},
        {"path": "b.xlsx", "line": 4, "location": "sheet 2 (나)", "row": 70, "text": "| | 위약금 |"},
        {"path": "c.hwp", "line": 1, "text": "위약금"},
        {"path": "d.txt", "line": 1, "text": "위약금"},
    ]);
    let skipped =
        json!(["e.hwp (password_protected)", "f.pdf (partly_read)", "g.docx (damaged_file)", "h.zip (names_only)"]);
    for encoding in [Value::Null, json!("euc-kr")] {
        let found = server.call("search_files", json!({"query": "위약금", "with_hashes": true, "encoding": encoding}));
        assert_eq!(pick(&found, &["matches", "skipped_paths", "hint"]), json!([expected, skipped, null]));
        assert_eq!(found["hashes"]["a.pdf"], hash);
    }
    assert_eq!(server.read_lines(json!({"path": "b.xlsx:4-4"})), "4: row 70 | | 위약금 |");
    assert_eq!(server.call("search_files", json!({"query": "위약금", "mode": "files"}))["total_files"], 4);
    assert_eq!(
        server.text("search_files", json!({"query": "위약금", "glob": "[ab].*"})),
        "# a.pdf\nin page 2\n4: 위약금 조항\n# b.xlsx\nin sheet 2 (나)\n4 (row 70): | | 위약금 |"
    );
}

#[test]
fn a_change_that_keeps_size_and_time_still_shows() {
    let server = Server::start();
    let path = server.files.root.join("a.pdf");
    for word in ["하나", "다섯", "하나"] {
        server.files.write("a.pdf", pdf(&[word]));
        std::fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let found = server.call("search_files", json!({"query": "하나|다섯", "regex": true}));
        assert_eq!(column(&found["matches"], "text"), json!([word]));
    }
}

#[test]
fn a_format_that_is_not_read_can_still_be_searched_as_bytes() {
    let server = Server::start();
    server.files.write("a.msg", compound(&[("__properties_version1.0", &utf16("\n옛 계약서\n"))]));
    let found = server.call("search_files", json!({"query": "계약", "path": "a.msg"}));
    assert_eq!(found["skipped_paths"], json!(["a.msg (unsupported_format)"]));
    let found = server.call("search_files", json!({"query": "계약", "path": "a.msg", "encoding": "utf-16le"}));
    assert_eq!(column(&found["matches"], "text"), json!(["옛 계약서"]));
}

#[test]
fn when_time_runs_out_the_rest_is_named_and_what_was_read_is_kept() {
    require!(cfg!(unix), "half a minute; the wait is the same on every system");
    let server = Server::start();
    // Each page is quick, but all of them would take any computer many minutes.
    let busy = "q Q ".repeat(50_000);
    let endless = |word: &str| pdf_of(&[&pdf_text(word), &busy], &[vec![0], vec![1; 30_000]].concat(), "");
    server.files.write("a.pdf", endless("찾는 말"));
    server.files.write("b.pdf", endless("찾는 글"));
    server.files.write("c.hwp", hwp(0, "찾는"));
    server.files.write("d.txt", "찾는");
    let found = server.call("search_files", json!({"query": "찾는"}));
    assert_eq!(column(&found["matches"], "path"), json!(["a.pdf", "d.txt"]));
    assert_eq!(
        pick(&found, &["unread_documents", "skipped_paths", "scan_truncated"]),
        json!([["b.pdf", "c.hwp"], ["a.pdf (partly_read)"], true])
    );

    // If a copy were read anew, the time would run out again before the last of these.
    for copy in ["b.pdf", "b2.pdf"] {
        server.files.write(copy, server.files.bytes("a.pdf"));
    }
    let found = server.call("search_files", json!({"query": "찾는"}));
    assert_eq!(column(&found["matches"], "path"), json!(["a.pdf", "b.pdf", "b2.pdf", "c.hwp", "d.txt"]));
    assert_has(text(&server.call("read_file", json!({"path": "a.pdf"}))["warnings"][0]), &["25 seconds, in page"]);
}

#[test]
fn pictures_beside_the_text_are_mentioned_by_a_read_but_not_by_a_search() {
    let server = Server::start();
    for file in [
        docx_with(&word_paragraph("매출"), &[("image", "")]),
        pptx_with(&[("매출", None)], "", &[("image", "")]),
        hwpx(&hangul_paragraph("<hp:t>매출</hp:t><hp:pic/>")),
    ] {
        server.files.write("a", file);
        assert_has(&server.text("read_file", json!({"path": "a"})), &["매출", "It has pictures, which are not read."]);
        assert!(!server.text("search_files", json!({"query": "매출"})).contains('!'));
    }
}
