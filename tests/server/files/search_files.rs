//! search_files, which passes over nothing in silence.

use onputer_testkit::*;

/// "// 한글" in CP949.
const KOREAN_COMMENT: &[u8] = b"// \xC7\xD1\xB1\xDB\r\n";

/// The files that a chat is shown matches in.
fn found(server: &Server, arguments: Value) -> Value {
    server.text("search_files", arguments).lines().filter_map(|line| line.strip_prefix("# ")).collect()
}

#[test]
fn ascii_is_found_in_every_file_that_could_hold_it() {
    let server = Server::start();
    let files = &server.files;
    let filler = b"filler line\n".repeat(200_000);
    files.write("big.log", [&filler[..], KOREAN_COMMENT, b"a needle\n"].concat());
    files.write("cp949.c", [KOREAN_COMMENT, b"int needle;\r\n"].concat());
    files.write("cut.txt", [&utf16("one\r\nneedle\r\n")[..], b"x"].concat());
    files.write("latin1.txt", b"caf\xE9\nneedle");
    files.write("stray.js", "const separator = '\0';\nneedle();\n");
    files.write("wide.txt", utf16("한글 줄\r\nneedle\r\n"));
    let result = server.call("search_files", json!({"query": "needle", "with_hashes": true}));
    assert_eq!(column(&result["matches"], "line"), json!([200_002, 2, 2, 2, 2, 2]));
    assert_eq!(pick(&result, &["hashes", "skipped_files"]), json!([files.hashes(), 0]));
    assert_has(text(&result["hint"]), &["`encoding`"]);
    assert_eq!(
        server.call("search_files", json!({"query": "^caf.$", "regex": true}))["matches"][0]["text"],
        "caf\u{fffd}"
    );
}

#[test]
fn a_korean_word_is_found_with_the_encoding_and_the_miss_is_named_without() {
    let server = Server::start();
    server.files.write("old.c", KOREAN_COMMENT);
    server.files.write("new.c", "// 한글\n");
    server.files.write("wide.c", utf16("// 한글\n"));
    for query in [
        json!({"query": "한글"}),
        json!({"query": r"\p{Hangul}", "regex": true}),
        json!({"query": r"// \w+", "regex": true}),
    ] {
        let missed = server.call("search_files", query.clone());
        assert_eq!(column(&missed["matches"], "path"), json!(["new.c", "wide.c"]));
        assert_eq!(missed["skipped_paths"], json!(["old.c (invalid_encoding)"]));
        assert_has(text(&missed["hint"]), &["`encoding`"]);
        let found = server.call("search_files", with(query, json!({"encoding": "cp949"})));
        assert_eq!(column(&found["matches"], "path"), json!(["old.c", "wide.c"]));
        assert_eq!(column(&found["matches"], "text"), json!(["// 한글", "// 한글"]));
        assert_eq!(found["skipped_paths"], json!(["new.c (invalid_encoding)"]));
    }
}

#[test]
fn a_source_file_with_a_stray_nul_is_read_and_edited() {
    let server = Server::start();
    server.files.write("a.js", "const separator = '\0';\nold();\n");
    assert_eq!(
        server.call("read_file", json!({"path": "a.js", "max_lines": 1}))["content"],
        "1: const separator = '\0';"
    );
    let edited = server.chat_edit(&server.files, &Value::Null, "a.js", ["old", "new"]);
    assert_eq!(server.files.text("a.js"), "const separator = '\0';\nnew();\n");
    server.chat_undo(&edited);
    assert_eq!(server.files.text("a.js"), "const separator = '\0';\nold();\n");
}

#[test]
fn what_is_skipped_is_named_up_to_a_bound_and_a_named_binary_is_searched() {
    let server = Server::start();
    let binary = b"\0\0\x01\x02\xFF needle \0\0\0";
    server.files.write("a.PNG", binary);
    server.files.write("z.c", KOREAN_COMMENT);
    (10..35).for_each(|number| drop(server.files.write(&format!("data{number}.db"), binary)));
    let result = server.call("search_files", json!({"query": "한글"}));
    let named = result["skipped_paths"].as_array().unwrap();
    assert_eq!(
        (named.len(), &named[..2]),
        (20, &[json!("z.c (invalid_encoding)"), json!("data10.db (binary_file)")][..])
    );
    assert_eq!(pick(&result, &["skipped_files", "skipped_paths_omitted"]), json!([27, 6]));
    assert_has(text(&result["hint"]), &["`encoding`", "`path`"]);
    assert_has(&server.text("search_files", json!({"query": "needle", "path": "data10.db"})), &["# data10.db\n1: "]);
}

#[cfg(target_os = "linux")]
#[test]
fn closed_folders_links_and_names_that_are_not_unicode_are_named() {
    let files = Sandbox::new();
    files.sh(r#"mkdir closed; echo x > shut; ln -s /nowhere link; touch "$(printf 'a\307')""#);
    let mut command = files.onputer_as_ordinary_user();
    files.sh("chmod 0 closed shut");
    let result = Server::launch(&files, &mut command).text("search_files", json!({"query": "x"}));
    let expected = ["a\u{fffd} (io_error)", "closed/ (io_error)", "shut (io_error)", "link (link_refused)"];
    assert_eq!(warnings(&result).lines().next().unwrap(), format!("skipped {}", expected.join(", ")));
    files.sh("chmod 700 closed");
}

#[test]
fn brackets_in_a_glob_name_what_is_there_or_else_a_class() {
    let server = Server::start();
    let paths = [
        "a.c",
        "a.h",
        "app/[[...rest]]/p.ts",
        "app/[id]/p.js",
        "app/[id]/p.ts",
        "app/[post-id]/p.ts",
        "app/i/p.ts",
        "r[1].txt",
    ];
    paths.iter().for_each(|path| drop(server.files.write(path, "x")));
    let found = |glob: &str| found(&server, json!({"query": "x", "glob": glob}));
    for (glob, expected) in [
        ("app/[id]/**", &paths[3..5]),
        ("app/[id]/*.[jt]s", &paths[3..5]),
        ("**/[[...rest]]/*", &paths[2..3]),
        ("app/[post-id]/**", &paths[5..6]),
        ("app/[hij]/**", &paths[6..7]),
        ("r[1].txt", &paths[7..]),
        ("app/[id]/*.c", &[]),
        ("app/[post-id]/*.js", &[]),
        ("*.[ch]", &paths[..2]),
    ] {
        assert_eq!(found(glob), json!(expected), "{glob}");
    }
    server.files.write("app/i/q.c", "y");
    assert_eq!(server.text("list_files", json!({"glob": "app/[id]/**/*.c"})), "no entries");
    assert_eq!(found("!app/[id]/**"), json!([&paths[..3], &paths[5..]].concat()));
    assert_eq!(server.text("list_files", json!({"glob": "app/[id]/**"})), " app/[id]/: p.js, p.ts");
    server.refuses("list_files", json!({"glob": "[z-a]"}), "invalid_pattern");
    if cfg!(windows) {
        assert_eq!(found(r"app\i\*.ts"), json!(["app/i/p.ts"]));
    }
}

#[test]
fn utf_16_without_a_bom_is_named_until_its_encoding_is_given() {
    let server = Server::start();
    server.files.write("wide", &utf16("한글 needle\r\n")[2..]);
    let missed = server.call("search_files", json!({"query": "needle"}));
    assert_eq!(pick(&missed, &["matches", "skipped_paths"]), json!([[], ["wide (binary_file)"]]));
    assert_has(text(&missed["hint"]), &["`encoding`", "utf-16le"]);
    let found = server.call("search_files", json!({"query": "needle", "encoding": "utf-16le"}));
    assert_eq!(column(&found["matches"], "text"), json!(["한글 needle"]));
}

#[test]
fn utf_32_is_named_as_binary() {
    let server = Server::start();
    let bytes: Vec<_> = "\u{feff}needle\n".chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
    server.files.write("wide", bytes);
    for encoding in [json!(null), json!("shift_jis"), json!("utf-16le")] {
        let result = server.call("search_files", json!({"query": "needle", "encoding": encoding}));
        assert_eq!(pick(&result, &["matches", "skipped_paths"]), json!([[], ["wide (binary_file)"]]), "{encoding}");
    }
}

#[test]
fn mode_files_counts_every_matching_line_and_pages_by_file() {
    let server = Server::start();
    server.files.write_all(&[("b/one", "needle needle\n"), ("c", "hay\n"), ("d", "x\nNeedle")]);
    let hash = server.files.write("a", "needle\r\n".repeat(1500));
    server.files.write("e", b"\xb0\xa1 needle\n");
    let count = |more| server.call("search_files", with(json!({"query": "needle", "mode": "files", "limit": 2}), more));
    let keys = ["matches", "total_files", "total_matches", "has_more", "next_offset", "scan_truncated"];
    let first = count(json!({"with_hashes": true}));
    assert_eq!(
        pick(&first, &keys),
        json!([[{"path": "a", "count": 1500}, {"path": "b/one", "count": 1}], 4, 1503, true, 2, false])
    );
    assert_eq!(first["hashes"], json!({"a": hash, "b/one": sha256("needle needle\n")}));
    assert_eq!(
        pick(&count(json!({"offset": 2})), &keys),
        json!([[{"path": "d", "count": 1}, {"path": "e", "count": 1}], 4, 1503, false, 4, false])
    );
    assert_eq!(count(json!({"query": "가"}))["skipped_paths"], json!(["e (invalid_encoding)"]));
}

#[test]
fn a_search_passes_over_ignored_files_unless_asked() {
    let server = Server::start();
    server.files.write(".gitignore", "\u{feff}*.log\r\n!keep.log\r\nout/\r\n");
    for path in ["a/b/c.rs", "a.txt", "B", "x.log", "keep.log", "out/x", "node_modules/m/i.js", "dist/d.js"] {
        server.files.write(path, "needle");
    }
    assert_eq!(found(&server, json!({"query": "NEEDLE"})), json!(["B", "a.txt", "a/b/c.rs", "dist/d.js", "keep.log"]));
    assert_eq!(
        found(&server, json!({"query": "needle", "glob": "*.js", "include_ignored": true})),
        json!(["dist/d.js", "node_modules/m/i.js"])
    );
    assert_eq!(found(&server, json!({"query": "needle", "path": "node_modules"})), json!(["node_modules/m/i.js"]));
    assert_eq!(found(&server, json!({"query": "needle", "path": "x.log"})), json!(["x.log"]));
}

#[test]
fn a_search_gives_context_and_hashes() {
    let server = Server::start();
    let hash = server.files.write("a", "one\nf(x)\nF(y)\nfour\n");
    let result = server
        .call("search_files", json!({"query": "f(", "case_sensitive": true, "context_lines": 1, "with_hashes": true}));
    let only = json!({"path": "a", "line": 2, "text": "f(x)", "before": ["one"], "after": ["F(y)"]});
    assert_eq!(pick(&result, &["matches", "hashes"]), json!([[only], {"a": hash}]));
    assert_eq!(
        server.text(
            "search_files",
            json!({"query": "f(", "case_sensitive": true, "context_lines": 1, "with_hashes": true})
        ),
        format!("# a, sha256 {}\n1- one\n2: f(x)\n3- F(y)", &hash[..12])
    );
    assert_has(&warnings(&server.text("search_files", json!({"query": "one|four"}))), &["`regex`"]);
}

#[test]
fn a_bad_pattern_or_glob_is_refused() {
    let server = Server::start();
    for bad in [
        json!({"query": "f(", "regex": true}),
        json!({"query": "(a{999}){999}", "regex": true}),
        json!({"query": "a", "glob": "{"}),
    ] {
        server.refuses("search_files", bad, "invalid_pattern");
    }
}

#[test]
fn pages_of_a_search_add_up_to_every_match() {
    let server = Server::start();
    let mut expected = Vec::new();
    for file in 0..300 {
        let path = format!("d{}/f{file:03}", file / 40);
        server.files.write(&path, "hit\n".repeat(file % 11));
        expected.extend((1..=file % 11).map(|line| json!({"path": path, "line": line, "text": "hit"})));
    }
    let (mut seen, mut page) = (Vec::new(), json!({"next_offset": 0, "has_more": true}));
    while page["has_more"] == true {
        page = server.call("search_files", json!({"query": "hit", "offset": page["next_offset"], "limit": 170}));
        seen.extend(page["matches"].as_array().unwrap().clone());
    }
    assert_eq!((seen, &page["scan_truncated"]), (expected, &json!(false)));
}
