//! rename_symbol.

use std::thread;

use url::Url;

use super::*;

#[test]
fn a_rename_leaves_namesakes_lists_what_it_cannot_tell_and_undoes() {
    let (server, _stage) = staged(json!({}));
    let files = &server.files;
    files.write_all(&[
        ("loose.py", "# close it\ngetattr(door, 'close')\nget().close()\n"),
        ("README.md", "Call `close`.\n"),
    ]);
    let before = files.tree();
    let planned = server.text("rename_symbol", with(close_to_shut(), json!({"dry_run": true})));
    assert_has(
        &planned,
        &[
            "would rename 3 places, but not 1 use on untyped values; 3 namesakes left alone, of file.py:1",
            "loose.py:3: get().close()",
            "other kinds: README.md",
        ],
    );
    assert_eq!(files.tree(), before);

    let renamed = server.call("rename_symbol", with(close_to_shut(), json!({"at": "main.py:3"})));
    assert_eq!(files.text("main.py"), "import door\ndef leave():\n    door.shut()\n    file.close(); door.shut()\n");
    assert_eq!((files.text("door.py").as_str(), files.text("file.py").as_str()), ("door.shut = 1\n", PROJECT[1].1));
    assert_eq!(column(&renamed["left"], "line"), json!([3, 1, 2]));
    assert_eq!(renamed["files"][0]["sha256"], sha256("door.shut = 1\n"));
    assert_eq!(server.call("search_code", with(uses_of_close(), json!({"query": "shut"})))["total"], 2);
    server.refuses("rename_symbol", close_to_shut(), "invalid_argument");

    server.chat_undo(&renamed);
    assert_eq!(files.tree(), before);
    assert_finds_the_uses(&server);
}

#[test]
fn uses_on_untyped_values_are_taken_along_or_by_one_more_call_but_prose_and_namesakes_never() {
    let loose = |name: &str| format!("# close it\nget().{name}(); file.close()\n");
    let (server, _stage) = staged(json!({}));
    server.files.write("loose.py", loose("close"));
    let at_once = server.call("rename_symbol", with(close_to_shut(), json!({"untyped": true})));
    assert_eq!((server.files.text("loose.py"), &at_once["renamed"]), (loose("shut"), &json!(4)));
    let after = server.files.tree();
    server.chat_undo(&at_once);

    assert_has(&server.text("rename_symbol", close_to_shut()), &[r#"untyped: true and at "loose.py:2:7""#]);
    server.call("rename_symbol", with(close_to_shut(), json!({"untyped": true, "at": "loose.py:2:7"})));
    assert_eq!(server.files.tree(), after);
}

#[test]
fn the_call_that_finishes_a_rename_points_at_the_line_as_it_is_now_and_sees_no_clash() {
    let (server, _stage) = staged(json!({}));
    server.files.write("loose.py", "door.close(); door.close(); print('close', get().close()); file.close()\n");
    let rename = with(close_to_shut(), json!({"new_name": "s"}));
    let shown = server.text("rename_symbol", rename.clone());
    assert_has(&shown, &["loose.py:1: door.s(); door.s(); print(", r#"at "loose.py:1:42""#]);

    let shown = server.text("rename_symbol", with(rename, json!({"untyped": true, "at": "loose.py:1:42"})));
    assert_eq!(server.files.text("loose.py"), "door.s(); door.s(); print('close', get().s()); file.close()\n");
    assert!(!shown.contains("clash"), "{shown}");
}

#[test]
fn the_new_name_is_a_clash_in_code_but_not_in_a_comment() {
    let (server, _stage) = staged(json!({}));
    for (line, clashes) in
        [("# shut it", false), ("print('shut')", false), ("def shut(): pass", true), ("shut()", true)]
    {
        server.files.write("door.py", format!("door.close = 1\n{line}\n"));
        let planned = server.text("rename_symbol", with(close_to_shut(), json!({"dry_run": true})));
        assert_eq!(planned.contains("clash"), clashes, "{line}: {planned}");
    }
}

#[test]
fn every_other_byte_of_a_file_stays_however_it_was_saved() {
    let (server, _stage) = staged(json!({}));
    let saved = |name: &str| {
        let line = format!("print('한글 😀', door.{name}())");
        let korean = format!("print('한글', door.{name}())\r\n");
        [
            ("door.py", format!("\u{feff}door.{name} = 1\r\n").into_bytes()),
            ("plain.py", line.clone().into_bytes()),
            ("marked.py", format!("\u{feff}{line}\r\n{line}\n{line}\r{line}").into_bytes()),
            ("wide.py", utf16(&format!("{line}\r\n"))),
            ("옛 파일.py", encoding_rs::EUC_KR.encode(&korean).0.into_owned()),
        ]
    };
    saved("close").into_iter().for_each(|(path, bytes)| drop(server.files.write(path, bytes)));
    let before = server.files.tree();
    let renamed = server.call("rename_symbol", close_to_shut());
    for (path, bytes) in saved("shut") {
        assert_eq!(server.files.bytes(path), bytes, "{path}");
    }
    server.chat_undo(&renamed);
    assert_eq!(server.files.tree(), before);

    let korean_name = with(close_to_shut(), json!({"new_name": "닫기"}));
    assert_has(&server.refuses("rename_symbol", korean_name, "rename_refused"), &["옛 파일.py", "not UTF-8"]);
    assert_eq!(server.files.tree(), before);
}

#[test]
fn one_edit_that_is_not_allowed_refuses_the_whole() {
    let (server, stage) = staged(json!({}));
    let (files, root) = (&server.files, &server.files.root);
    for path in ["../outside.py", ".env", "notes.txt", ".venv/lib/site-packages/other.py"] {
        files.write(path, "close\n");
    }
    let before = files.tree();
    let uri = |path: &Path| Url::from_file_path(path).unwrap().to_string();
    let edit = |uri: String, line: usize, [start, end]: [usize; 2]| {
        let range = json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}});
        json!({"textDocument": {"uri": uri}, "edits": [{"range": range, "newText": "x"}]})
    };
    let main = uri(&root.join("main.py"));
    let mut refused = vec![
        (edit(uri(&files.home.join("outside.py")), 0, [0, 5]), "outside_workspace"),
        (edit(format!("{}/%2E%2E/outside.py", uri(root)), 0, [0, 5]), "outside_workspace"),
        (edit("untitled:1".to_owned(), 0, [0, 5]), "outside_workspace"),
        (edit(uri(&root.join(".env")), 0, [0, 5]), "denied_path"),
        (edit(uri(&root.join("notes.txt")), 0, [0, 5]), "rename_refused"),
        (edit(uri(&root.join(".venv/lib/site-packages/other.py")), 0, [0, 5]), "rename_refused"),
        (edit(main.clone(), 0, [0, 6]), "rename_refused"),
        (edit(main.clone(), 3, [10, 15]), "rename_refused"),
        (edit(main.clone(), 2, [4, 14]), "rename_refused"),
        (edit(main.clone(), 99, [0, 5]), "rename_refused"),
        (json!({"kind": "delete", "uri": main}), "rename_refused"),
    ];
    let link = root.join("link.py");
    if files.link(&files.home.join("outside.py"), "link.py") {
        refused.push((edit(uri(&link), 0, [0, 5]), "link_refused"));
    }
    for (change, code) in refused {
        stage.direct(json!({"more_changes": [change]}));
        server.refuses("rename_symbol", close_to_shut(), code);
    }
    let _ = fs::remove_file(link);
    assert_eq!((files.tree(), files.text("../outside.py").as_str()), (before, "close\n"));
}

#[test]
fn a_hand_edit_while_the_server_works_refuses_the_whole() {
    let (server, stage) = staged(json!({}));
    for (path, content) in [("main.py", format!("{}# more\n", PROJECT[2].1)), ("new.py", "door.close()\n".to_owned())] {
        stage.direct(json!({"holds": "textDocument/rename"}));
        thread::scope(|scope| {
            let refusal = scope.spawn(|| server.refuses("rename_symbol", close_to_shut(), "stale_hash"));
            wait_until("it has worked the edits out", || fs::remove_file(stage.folder.join("held")).is_ok());
            server.files.write(path, &content);
            stage.direct(json!({}));
            assert_has(&refusal.join().unwrap(), &[path, "nothing was done"]);
        });
        assert_eq!((server.files.text("door.py").as_str(), server.files.text(path)), (PROJECT[0].1, content));
    }
    assert_eq!(server.call("rename_symbol", close_to_shut())["renamed"], 4);
}

#[test]
fn a_definition_in_a_generated_file_proves_nothing_and_is_not_renamed() {
    let (server, _stage) = staged(json!({}));
    server.files.write_all(&[
        (".gitignore", "dist/"),
        ("dist/built.py", "built.close = 1\n"),
        ("user.py", "built.close()\n"),
    ]);
    let at_the_use = with(close_to_shut(), json!({"at": "user.py:1"}));
    assert_has(&server.refuses("rename_symbol", at_the_use, "rename_refused"), &["dist/built.py", "generated"]);
    let shown = server.text("rename_symbol", close_to_shut());
    assert_has(&shown, &["user.py:1: built.close()", "kept the old name in: user.py", "ignored files: dist/built.py"]);
}

#[test]
fn a_new_name_is_checked_before_and_after() {
    let (server, stage) = staged(json!({}));
    for new_name in ["close", "a b", "door.shut", "1st", "x\ny", "#", "#x", "r#x", "a$b"] {
        server.refuses("rename_symbol", with(close_to_shut(), json!({"new_name": new_name})), "invalid_argument");
    }
    assert!(stage.starts().is_empty());
    server.refuses("rename_symbol", with(close_to_shut(), json!({"new_name": "class"})), "rename_refused");
    let clash = server.text("rename_symbol", with(close_to_shut(), json!({"new_name": "leave", "dry_run": true})));
    assert_has(&clash, &["`leave` was in use already", "main.py"]);
    server.files.write("loose.py", "get().close()\n");
    let unknown = server.refuses("rename_symbol", with(close_to_shut(), json!({"at": "loose.py:1"})), "rename_refused");
    assert_has(&unknown, &["its definition"]);
}
