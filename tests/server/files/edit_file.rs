//! edit_file.

use onputer_testkit::*;

#[track_caller]
fn check_edit(server: &Server, before: &[u8], arguments: Value, after: &[u8]) {
    let hash = server.files.write("a", before);
    let result = server.text("edit_file", with(json!({"path": "a", "expected_hash": hash}), arguments));
    assert_eq!(
        (server.files.bytes("a"), word_after(&result, "sha256")),
        (after.to_vec(), short_sha256(after).as_str())
    );
}

#[track_caller]
fn check_refused(server: &Server, before: &[u8], arguments: Value, code: &str, parts: &[&str]) {
    let hash = server.files.write("a", before);
    assert_has(&server.refuses("edit_file", with(json!({"path": "a", "expected_hash": hash}), arguments), code), parts);
    assert_eq!(server.files.tree(), Tree::from([("a".to_owned(), before.to_vec())]));
}

fn swap(old: &str, new: &str) -> Value {
    json!({"old_text": old, "new_text": new})
}

#[test]
fn an_edit_changes_no_byte_outside_itself() {
    let server = Server::start();
    check_edit(&server, "\u{feff}a\r\nb\r\n".as_bytes(), swap("b", "B\nC"), "\u{feff}a\r\nB\r\nC\r\n".as_bytes());
    check_edit(&server, b"a\r\nb\r\n", swap("a\nb", "b\na"), b"b\r\na\r\n");
    check_edit(&server, b"a\r\nword\nc\rd\r\ne", swap("word", "$1"), b"a\r\n$1\nc\rd\r\ne");
    check_edit(&server, &utf16("가\r\n나\r\n"), swap("나", "다\n라"), &utf16("가\r\n다\r\n라\r\n"));
    check_edit(&server, b"x x\nx", with(swap("x", "y"), json!({"expected_count": 3})), b"y y\ny");
}

#[test]
fn a_legacy_encoding_must_be_named_and_is_kept() {
    let server = Server::start();
    let (before, korean) = (b"//\xC7\xD1\xB1\xDB\nv=1", json!({"encoding": "euc-kr"}));
    check_refused(&server, before, swap("v=1", "v=2"), "invalid_encoding", &["`encoding`"]);
    check_refused(&server, before, with(swap("v=1", "😀"), korean.clone()), "unencodable", &["euc-kr"]);
    check_edit(&server, before, with(swap("v=1", "v=한"), korean), b"//\xC7\xD1\xB1\xDB\nv=\xC7\xD1");
}

#[test]
fn an_edit_never_guesses() {
    let server = Server::start();
    check_refused(
        &server,
        b"if a:\n\treturn 1\n",
        swap("    return 1", "x"),
        "text_not_found",
        &["2: \treturn 1", "tab"],
    );
    let prose = "# Title\nAfter a long and winding start to this line, she said “yes” and left the room.\n";
    check_refused(&server, prose.as_bytes(), swap("\"yes\"", "no"), "text_not_found", &["Line 2", "“ (U+201C)"]);
    check_refused(&server, b"x\ny\nx\n", swap("x", "z"), "count_mismatch", &["2 times", "1, 3"]);
    check_refused(&server, b"aaa", swap("aa", "z"), "overlapping_matches", &["surrounding"]);
    check_refused(
        &server,
        b"a",
        with(swap("a", "b"), json!({"expected_hash": sha256("old")})),
        "stale_hash",
        &["read_file"],
    );
    check_refused(&server, b"a", swap("a", "\0"), "nul_in_text", &["NUL"]);
}

#[cfg(unix)]
#[test]
fn an_edit_keeps_the_mode() {
    use std::os::unix::fs::PermissionsExt;
    let server = Server::start();
    let path = server.files.root.join("a");
    server.files.write("a", "");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o750)).unwrap();
    check_edit(&server, b"a", swap("a", "b"), b"b");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn simultaneous_edits_through_nested_roots_all_land() {
    let files = Sandbox::empty();
    files.write("in/a", "end");
    files.configure(json!({"roots": [files.root, files.root.join("in")]}));
    let server = Server::on(&files);
    let edit = |client: usize| {
        let place = json!({"workspace": client % 2, "path": if client.is_multiple_of(2) { "in/a" } else { "a" }});
        loop {
            let hash = server.call("read_file", place.clone())["sha256"].take();
            let change = with(swap("end", &format!("{client:02}\nend")), json!({"expected_hash": hash}));
            match server.attempt("edit_file", with(place.clone(), change)).unwrap().get("error") {
                Some(error) => assert_eq!(error["code"], "stale_hash"),
                None => break,
            }
        }
    };
    std::thread::scope(|scope| (0..32).for_each(|client| drop(scope.spawn(move || edit(client)))));
    let mut lines: Vec<_> = files.text("in/a").lines().map(str::to_owned).collect();
    lines.sort();
    assert_eq!(lines, (0..32).map(|client| format!("{client:02}")).chain(["end".to_owned()]).collect::<Vec<_>>());
}

#[cfg(windows)]
#[test]
fn a_file_that_another_program_holds_stays_intact() {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_SHARE_READ: u32 = 1;
    let server = Server::start();
    let hash = server.files.write("a", "old");
    let held =
        std::fs::OpenOptions::new().read(true).share_mode(FILE_SHARE_READ).open(server.files.root.join("a")).unwrap();
    let edit = with(swap("old", "new"), json!({"path": "a", "expected_hash": hash}));
    assert_has(&server.refuses("edit_file", edit.clone(), "file_in_use"), &["another program"]);
    assert_eq!(server.files.tree(), Tree::from([("a".to_owned(), b"old".to_vec())]));
    drop(held);
    server.text("edit_file", edit);
}

#[cfg(target_os = "linux")]
#[test]
fn a_huge_file_of_short_lines_is_edited_in_a_few_times_its_size() {
    let server = Server::start();
    let content = format!("first\n{}last\n", "x\n".repeat(4_000_000));
    server.files.write("a", &content);
    let before = server.peak_memory_mib();
    assert_eq!(
        server.edit(&server.files, &Value::Null, "a", ["last", "end"])["diff"],
        "@@ -4000001,2 +4000001,2 @@\n x\n-last\n+end\n"
    );
    let patch = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-first\n+start\n";
    server.chat_undo(&server.text("apply_patch", crate::files::apply_patch::arguments(&server, patch)));
    let growth = server.peak_memory_mib().saturating_sub(before);
    assert!(growth < (8 * content.len() as u64) >> 20, "{growth} MiB");
}

#[test]
fn several_edits_are_made_in_order_or_not_at_all() {
    let server = Server::start();
    let hash = server.files.write("a", "\u{feff}가 a\r\nb a\r\nc");
    let call = |edits: Value| json!({"path": "a", "expected_hash": hash, "edits": edits});
    let first = json!({"old_text": "a", "new_text": "x", "expected_count": "2"});
    let stuck =
        server.refuses("edit_file", call(json!([first, {"old_text": "b a", "new_text": ""}])), "text_not_found");
    assert_has(&stuck, &["edit 2 of 2", "none was made"]);
    for bad in [
        json!([]),
        json!([{"old_text": "", "new_text": "x"}]),
        json!([{"old_text": "c"}]),
        json!([{"old_text": "c", "new_text": "", "count": 2}]),
    ] {
        server.refuses("edit_file", call(bad), "invalid_argument");
    }
    server.refuses(
        "edit_file",
        with(call(json!([first])), json!({"old_text": "c", "new_text": "d"})),
        "invalid_argument",
    );
    assert_eq!(sha256(server.files.bytes("a")), hash);

    let edits = json!([first, {"old_text": "b x\nc", "new_text": "나\n다"}]);
    let edited = server.text("edit_file", with(call(edits), json!({"old_text": "", "new_text": ""})));
    assert_eq!(
        (server.files.text("a"), word_after(&edited, "sha256")),
        ("\u{feff}가 x\r\n나\r\n다".to_owned(), short_sha256(server.files.bytes("a")).as_str())
    );
    server.chat_undo(&edited);
    assert_eq!(sha256(server.files.bytes("a")), hash);
}

#[test]
fn an_edit_in_another_encoding_does_not_damage_a_utf8_file() {
    let server = Server::start();
    for (content, encoding, new_text) in [("café\nx\n", "cp949", "하세요"), ("하나\nx\n", "windows-1252", "Ärger")]
    {
        let hash = server.files.write("a", content);
        let edit =
            json!({"path": "a", "old_text": "x", "new_text": new_text, "expected_hash": hash, "encoding": encoding});
        assert_has(&server.refuses("edit_file", edit, "lossy_encoding"), &["valid UTF-8", "leave `encoding` out"]);
        assert_eq!(server.files.text("a"), content);
    }
}
