//! list_files.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use onputer_testkit::*;

/// To noon in UTC, that many days after 2024-03-15.
fn set_modified(server: &Server, path: &str, days: u64) {
    let time = UNIX_EPOCH + Duration::from_secs(1_710_504_000 + days * 86_400);
    File::options().write(true).open(server.files.root.join(path)).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_listing_is_in_path_order_and_counts_what_it_ignores() {
    let server = Server::start();
    server.files.write(".gitignore", "\u{feff}*.log\r\n!keep.log\r\nout/\r\n");
    for path in ["a/b/c.rs", "a.txt", "B", "x.log", "keep.log", "out/x", "node_modules/m/i.js", "dist/d.js"] {
        server.files.write(path, "needle");
    }
    let list = |arguments| server.call("list_files", arguments);
    let all = list(json!({}));
    assert_eq!(
        column(&all["entries"], "path"),
        json!([".gitignore", "B", "a", "a.txt", "a/b", "dist", "dist/d.js", "keep.log"])
    );
    assert_eq!(all["ignored_entries"], 3);
    set_modified(&server, "B", 0);
    let file = json!({"path": "B", "type": "file", "bytes": 6, "modified": "2024-03-15T12:00:00.000Z"});
    let entries = json!([file, {"path": "a", "type": "directory"}]);
    assert_eq!(
        pick(&list(json!({"offset": 1, "limit": 2})), &["entries", "next_offset", "has_more"]),
        json!([entries, 3, true])
    );
    assert_eq!(column(&list(json!({"glob": "**/*.{rs,js}"}))["entries"], "path"), json!(["a/b/c.rs", "dist/d.js"]));
}

#[test]
fn files_are_sorted_by_time_or_size_at_any_depth() {
    let server = Server::start();
    for (path, bytes, days) in [("가/나/다/보고.hwp", 1, 2), ("계약.docx", 9000, 0), ("메모.txt", 5, 1)] {
        server.files.write(path, "x".repeat(bytes));
        set_modified(&server, path, days);
    }
    let paths = |arguments| column(&server.call("list_files", arguments)["entries"], "path");
    assert_eq!(paths(json!({"sort": "modified"})), json!(["가/나/다/보고.hwp", "메모.txt", "계약.docx"]));
    assert_eq!(paths(json!({"sort": "size", "offset": 1, "limit": 1})), json!(["메모.txt"]));
    assert_eq!(paths(json!({"sort": "modified", "depth": 1})), json!(["메모.txt", "계약.docx"]));
    assert_has(
        &server.text("list_files", json!({"sort": "size"})),
        &[" 계약.docx, 8 KB, 2024-03-1", " 메모.txt, 5 B, "],
    );
    assert_has(&server.text("list_files", json!({})), &["계약.docx (8 KB 2024-03-1", "), 메모.txt\n"]);
}

#[test]
fn duplicates_are_files_with_the_same_content() {
    let server = Server::start();
    let start = "x".repeat(100_000);
    let [same, other] = [format!("{start}1"), format!("{start}2")];
    server.files.write_all(&[("a/b/c/사본", &same), ("원본", &same), ("다른 끝", &other), (".env", &same)]);
    server.files.write_all(&[("x", "ab"), ("y", "ab"), ("z", "ac"), ("빈 1", ""), ("빈 2", "")]);
    let entries = &server.call("list_files", json!({"duplicates": true}))["entries"];
    assert_eq!(
        [column(entries, "path"), column(entries, "group")],
        [json!(["a/b/c/사본", "원본", "x", "y"]), json!([1, 1, 2, 2])]
    );
    assert_has(&server.text("list_files", json!({"duplicates": true, "offset": 3})), &["# group 2\n y, 2 B"]);
    assert_eq!(server.text("list_files", json!({"duplicates": true, "path": "a"})), "no duplicates");
}
