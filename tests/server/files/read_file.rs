//! read_file.

use onputer_testkit::*;

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let server = Server::start();
    for (bytes, encoding, ending, content) in [
        ("가\nb".as_bytes().to_vec(), "utf-8", "lf", "1: 가\n2: b"),
        ("\u{feff}가\r\nb".as_bytes().to_vec(), "utf-8", "crlf", "1: 가\r\n2: b"),
        (utf16("가\r\nb"), "utf-16le", "crlf", "1: 가\r\n2: b"),
    ] {
        let sha256 = server.files.write("a.txt", bytes);
        let expected = json!({
            "path": "a.txt", "sha256": sha256, "total_lines": 2, "content": content, "next_line": 3, "has_more": false,
            "encoding": encoding, "line_ending": ending,
        });
        assert_eq!(server.call("read_file", json!({"path": "a.txt"})), expected);
        for query in [json!({"query": "가"}), json!({"query": "^가$", "regex": true})] {
            assert_eq!(
                server.call("search_files", query)["matches"],
                json!([{"path": "a.txt", "line": 1, "text": "가"}])
            );
        }
    }
}

#[test]
fn what_cannot_be_read_says_why() {
    let server = Server::start();
    server.files.write("legacy.txt", b"\xC7\xD1\xB1\xDB");
    server.files.write("src/data.bin", b"a\0b");
    std::fs::File::create(server.files.root.join("huge")).unwrap().set_len((256 << 20) + 1).unwrap();
    let read = |path: &str, code| server.refuses("read_file", json!({"path": path}), code);
    assert_has(&read("legacy.txt", "invalid_encoding"), &["`encoding`"]);
    assert_eq!(server.read_lines(json!({"path": "legacy.txt", "encoding": "euc-kr"})), "1: 한글");
    read("src/data.bin", "binary_file");
    assert_has(&read("huge", "file_too_large"), &["256 MiB"]);
    assert_has(&read("src", "not_a_file"), &["list_files"]);
    assert_has(&read("src/data.bn", "not_found"), &["src/data.bin"]);
    let searched = server.call("search_files", json!({"query": "한"}));
    let skipped = json!([3, ["huge (file_too_large)", "legacy.txt (invalid_encoding)", "src/data.bin (binary_file)"]]);
    assert_eq!(pick(&searched, &["skipped_files", "skipped_paths"]), skipped);
}

#[test]
fn a_huge_log_or_line_gives_a_small_result_in_flat_memory() {
    let server = Server::start();
    server.files.write("big.log", format!("{}\n", "x".repeat(99)).repeat(500_000) + "a\nb\nc\nd\n끝\n");
    let tail = server.read_lines(json!({"path": "big.log", "tail_lines": 5}));
    assert_eq!(tail, "500001: a\n500002: b\n500003: c\n500004: d\n500005: 끝");
    assert_eq!(server.text("search_files", json!({"query": "끝"})), "# big.log\n500005: 끝");
    server.files.write("line.js", format!("{}needle{}", "가".repeat(150_000), "y".repeat(450_000)));
    let page = server.call("read_file", json!({"path": "line.js"}));
    assert_eq!(pick(&page, &["content", "cut_lines"]), json!([format!("1: {}", "가".repeat(2000)), [1]]));
    assert_has(text(&page["hint"]), &["start_column 2001"]);
    assert!(server.read_lines(json!({"path": "line.js", "start_column": 150_001})).starts_with("1: needley"));
    assert_has(&server.text("search_files", json!({"query": "needle"})), &["가needley"]);
    #[cfg(target_os = "linux")]
    assert!(server.peak_memory_mib() < 12, "{} MiB", server.peak_memory_mib());
}

#[test]
fn a_file_that_just_fills_a_page_has_no_more() {
    let server = Server::start();
    for (content, has_more) in [("x\n".repeat(200), false), ("x\n".repeat(200) + "x", true), ("x\n".repeat(201), true)]
    {
        server.files.write("a", content);
        assert_eq!(server.call("read_file", json!({"path": "a"}))["has_more"], has_more);
        assert_eq!(server.text("read_file", json!({"path": "a"})).contains("> more"), has_more);
    }
}

#[test]
fn pages_of_a_file_add_up_to_it() {
    let server = Server::start();
    let lines: Vec<_> = (0..3000).map(|line| format!("{line} \"\u{1}{}", "한".repeat(line % 90))).collect();
    server.files.write("a", lines.join("\n"));
    let (mut seen, mut page) = (Vec::new(), json!({"next_line": 1, "has_more": true}));
    while page["has_more"] == true {
        page = server.call("read_file", json!({"path": "a", "start_line": page["next_line"], "max_lines": 1000}));
        seen.extend(text(&page["content"]).split('\n').map(|line| line.split_once(": ").unwrap().1.to_owned()));
    }
    assert_eq!(seen, lines);
}

#[test]
fn lines_may_be_asked_for_as_other_readers_take_them() {
    let server = Server::start();
    server.files.write("a", "a\nb\nc\nd\ne");
    for (range, content) in [
        (json!({"offset": 2, "limit": 2}), "2: b\n3: c"),
        (json!({"offset": 0, "limit": "1"}), "1: a"),
        (json!({"offset": 5, "limit": 2000}), "5: e"),
        (json!({"offset": -2}), "4: d\n5: e"),
        (json!({"start_line": 3, "end_line": 4}), "3: c\n4: d"),
        (json!({"head": 1, "tail": null}), "1: a"),
        (json!({"tail": 1}), "5: e"),
    ] {
        let arguments = with(json!({"path": "a"}), range);
        assert_eq!(server.read_lines(arguments.clone()), content, "{arguments}");
        assert_eq!(warnings(&server.text("read_file", arguments)), "");
    }
    let ends = server.call("read_file", json!({"path": "a", "head": 1.0, "tail": 1}));
    assert_eq!(pick(&ends, &["content", "ignored_arguments"]), json!(["1: a", ["tail"]]));
    let both = server.call("read_file", json!({"path": "a", "start_line": 5, "offset": 1}));
    assert_eq!(pick(&both, &["content", "ignored_arguments"]), json!(["5: e", ["offset"]]));
}

#[test]
fn utf_8_sig_is_utf_8_with_a_bom() {
    let server = Server::start();
    let marked = json!({"path": "a.csv", "encoding": "utf-8-sig"});
    let created = server.text("write_file", with(marked.clone(), json!({"content": "이름"})));
    assert_eq!(server.files.text("a.csv"), "\u{feff}이름");
    assert_eq!(server.read_lines(marked.clone()), "1: 이름");
    server.text(
        "write_file",
        with(marked.clone(), json!({"content": "\u{feff}나이", "expected_hash": word_after(&created, "sha256")})),
    );
    assert_eq!(server.files.text("a.csv"), "\u{feff}나이");
    let hash = server.files.write("a.csv", "plain");
    server.text("edit_file", with(marked, json!({"old_text": "p", "new_text": "P", "expected_hash": hash})));
    assert_eq!(server.files.text("a.csv"), "Plain", "an edit changes no byte outside itself");
}

#[test]
fn a_bad_one_of_several_files_fails_only_itself() {
    let server = Server::start();
    let hash = server.files.write("가.txt", "one\ntwo\nthree\n");
    server.files.write_all(&[(".env", "A=1"), ("b", "bee")]);
    server.files.write("c.png", crate::documents::png(1));
    let read = server.call("read_file", json!({"paths": ["gone", "가.txt:2-3", ".env", "c.png", "b", "가.txt:3"]}));
    let outcomes: Vec<_> = read["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| json!([file["path"], file["error"]["code"], file["content"]]))
        .collect();
    let expected = json!([
        ["gone", "not_found", null],
        ["가.txt", null, "2: two\n3: three"],
        [".env", "denied_path", null],
        ["c.png", null, ""],
        ["b", null, "1: bee"],
        ["가.txt", null, "3: three\n4: "],
    ]);
    assert_eq!((json!(outcomes), &read["files"][1]["sha256"]), (expected, &json!(hash)));
    assert_eq!(server.read_lines(json!({"path": "b", "paths": []})), "1: bee");
    #[cfg(unix)]
    {
        server.files.write("b:7", "a name with a colon");
        assert_eq!(server.read_lines(json!({"path": "b:7"})), "1: a name with a colon");
    }
}

#[test]
fn several_large_files_share_one_result() {
    let server = Server::start();
    server.files.write("big", format!("{}\n", "\"".repeat(300)).repeat(300));
    let crowded = server.call("read_file", json!({"paths": vec!["big"; 20]}));
    assert_eq!(crowded["result_cut"], Value::Null);
    for file in crowded["files"].as_array().unwrap() {
        assert_eq!(
            (&file["has_more"], file["next_line"].as_u64()),
            (&json!(true), Some(text(&file["content"]).lines().count() as u64 + 1))
        );
        assert_has(text(&file["content"]), &["1: \""]);
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_read_searched_and_edited_as_lines() {
    let server = Server::start();
    let hash = server.files.write("옛.csv", "이름,금액\r김,1\r이,2\r");
    let heading = format!("# 옛.csv, 3 lines, sha256 {}, CR", &hash[..12]);
    assert_eq!(
        server.text("read_file", json!({"path": "옛.csv"})),
        format!("{heading}\n1: 이름,금액\n2: 김,1\n3: 이,2")
    );
    assert_eq!(server.text("search_files", json!({"query": "이,2"})), "# 옛.csv\n3: 이,2");
    let edit = server.chat_edit(&server.files, &Value::Null, "옛.csv", ["김,1\n이,2", "김,1\n박,3\n이,2"]);
    assert_eq!(server.files.text("옛.csv"), "이름,금액\r김,1\r박,3\r이,2\r");
    server.chat_undo(&edit);
    assert_eq!(server.files.hashes(), json!({"옛.csv": hash}));

    server.files.write("progress.log", "1%\r100%\ndone\n");
    assert_eq!(server.read_lines(json!({"path": "progress.log", "start_line": 2})), "2: done");
}
