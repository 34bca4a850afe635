//! search_code with `at`.

use super::*;

#[test]
fn at_gives_the_uses_of_one_symbol_and_only_at_starts_a_server() {
    let (server, stage) = staged(json!({}));
    let by_name = server.call("search_code", json!({"query": "close", "kind": "references"}));
    assert!(places(&by_name).contains(&"file.py:2:6".to_owned()) && by_name.get("confidence").is_none());
    assert!(stage.starts().is_empty());

    assert_finds_the_uses(&server);
    assert_has(
        &server.text("search_code", uses_of_close()),
        &["found 2 by meaning", "3 in leave: door.close()", "also in file.py"],
    );
    let defined = server.call("search_code", json!({"query": "door.close()", "at": "main.py:3", "with_source": true}));
    assert_eq!((places(&defined), &defined["confidence"]), (vec!["door.py:1:6".to_owned()], &json!("semantic")));
    assert_eq!(defined["matches"][0]["sha256"], sha256(PROJECT[0].1));
    let second = server.call("search_code", with(uses_of_close(), json!({"offset": 1, "limit": 1})));
    assert_eq!((places(&second), &second["total"]), (vec!["main.py:4:24".to_owned()], &json!(2)));
    assert_eq!(server.call("search_code", with(uses_of_close(), json!({"path": "file.py"})))["total"], 0);
    assert_eq!(stage.starts().len(), 1);
    // Only the call that started a program is in the history.
    assert_eq!(server.call("list_tasks", json!({}))["tasks"].as_array().unwrap().len(), 1);
}

#[test]
fn a_lookup_works_at_once_after_a_restart() {
    let (mut server, stage) = staged(json!({}));
    assert_finds_the_uses(&server);
    server.restart();
    assert_finds_the_uses(&server);
    assert_eq!(stage.starts().len(), 2);
}

#[test]
fn a_place_that_does_not_settle_the_symbol_is_refused_with_the_way_out() {
    let (server, stage) = staged(json!({}));
    let refusal = |at: &str, code| server.refuses("search_code", with(uses_of_close(), json!({"at": at})), code);
    assert_has(&refusal("main.py", "invalid_argument"), &["path:line"]);
    assert_has(&refusal("main.py:0", "invalid_argument"), &["from 1"]);
    assert_has(&refusal("main.py:2", "invalid_argument"), &["line 3, 4"]);
    refusal("gone.py:1", "not_found");
    refusal("../door.py:1", "outside_workspace");
    assert!(stage.starts().is_empty());

    assert_has(&refusal("main.py:4", "invalid_argument"), &["main.py:4:10", "10, 24"]);
    for (column, definition) in [(1, "file.py:1:6"), (14, "file.py:1:6"), (24, "door.py:1:6"), (999, "door.py:1:6")] {
        let found = server.call("search_code", json!({"query": "close", "at": format!("main.py:4:{column}")}));
        assert_eq!(places(&found), [definition]);
    }
    let absolute = format!("{}:1", server.files.root.join("door.py").display());
    assert_eq!(server.call("search_code", with(uses_of_close(), json!({"at": absolute})))["total"], 2);
}

#[test]
fn the_server_sees_each_change_whoever_made_it() {
    let (server, stage) = staged(json!({}));
    let (files, uses) = (&server.files, || places(&server.call("search_code", uses_of_close())));
    files.write(".gitignore", "generated/\n");
    assert_finds_the_uses(&server);

    // It keeps its size and its time, as an edit within one tick of the clock would.
    let path = files.root.join("file.py");
    let time = path.metadata().unwrap().modified().unwrap();
    files.write("file.py", "file.close = 2\ndoor.close()\n");
    fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    server.text("write_file", json!({"path": "새 폴더/new.py", "content": "door.close()\n"}));
    files.write("generated/made.py", "door.close()\n");
    fs::remove_file(files.root.join("main.py")).unwrap();
    assert_eq!(uses(), ["file.py:2:6", "generated/made.py:1:6", "새 폴더/new.py:1:6"]);

    files.write("generated/made.py", "\n\ndoor.close()\n");
    fs::remove_dir_all(files.root.join("새 폴더")).unwrap();
    assert_eq!(uses(), ["file.py:2:6", "generated/made.py:3:6"]);
    assert_eq!(stage.starts().len(), 1);

    for (count, path) in [(2, "pyproject.toml"), (3, ".venv/lib/site-packages/installed/__init__.py")] {
        files.write(path, "");
        assert_eq!((uses().len(), stage.starts().len()), (2, count));
    }
}

#[test]
fn an_empty_answer_is_checked_against_the_name() {
    let (server, stage) = staged(json!({}));
    server.files.write("main.py", "file.close()  # close\n");
    let none = server.call("search_code", uses_of_close());
    assert_eq!(pick(&none, &["total", "confidence"]), json!([0, "semantic"]));

    server.files.write_all(&[
        ("page.html", "{{ door.close }}"),
        (".gitignore", "made.py"),
        ("made.py", "get().close()"),
    ]);
    assert_has(&server.text("search_code", uses_of_close()), &["other kinds: page.html", "ignored files: made.py"]);

    server.files.write("main.py", "door.close()\nfile.close()\nget().close()\n");
    stage.direct(json!({"finds_no_references": true}));
    let doubtful = server.call("search_code", uses_of_close());
    assert_eq!(places(&doubtful), ["main.py:1:6", "main.py:3:7"]);
    assert_eq!(doubtful["confidence"], "syntax");
    assert_has(&server.text("search_code", uses_of_close()), &["by name", "cannot rule these out"]);
    let unknown = server.text("search_code", with(uses_of_close(), json!({"at": "main.py:3"})));
    assert_has(&unknown, &["by name", "does not know which `close`"]);
}

#[test]
fn a_use_in_a_private_file_is_counted_and_not_shown() {
    let (server, _stage) = staged(json!({}));
    server.files.write(".ssh/keys.py", "door.close('the key')\n");
    assert_finds_the_uses(&server);
    let shown = server.text("search_code", uses_of_close());
    assert!(shown.contains("Not shown: 1 place") && !shown.contains("key"), "{shown}");
}

#[test]
fn without_a_server_references_go_by_the_name_and_nothing_is_renamed() {
    let files = Sandbox::new();
    files.write_all(&PROJECT);
    files.write("Door.java", "class Door { void close() {} }\n");
    let server = Server::launch(&files, files.onputer().env("PATH", &files.home));
    assert_goes_by_the_name(&server, &["pip install ty"]);
    assert_has(
        &server.refuses("rename_symbol", close_to_shut(), "no_language_server"),
        &["nothing was renamed", "pip install ty"],
    );
    server.refuses("check_code", json!({"paths": ["door.py"]}), "no_language_server");
    let java = json!({"query": "close", "at": "Door.java:1"});
    assert_has(&server.text("search_code", java), &["no language server for Door.java"]);
    let report = Run::of(files.onputer().env("PATH", &files.home).arg("doctor"), "").stdout;
    assert_has(&report, &["Python: none is on PATH; `pip install ty`", "typescript@7"]);
}

#[test]
fn the_first_program_on_path_that_starts_is_used_and_none_from_a_workspace() {
    let files = Sandbox::empty();
    let stage = Stage::set(&files, json!({}));
    let name = format!("scripted-language-server{}", env::consts::EXE_SUFFIX);
    files.configure(json!({"languageServers": {"python": ["scripted-language-server", stage.folder]}}));
    fs::copy(stage.folder.join(&name), files.root.join(&name)).unwrap();
    let planted = Server::launch(&files, files.onputer().env("PATH", &files.root));
    assert_goes_by_the_name(&planted, &["languageServers.python", "not there"]);
    drop(planted);

    // onputer itself is a program that is no language server.
    let other = env!("CARGO_BIN_EXE_onputer");
    fs::hard_link(other, files.home.join(&name))
        .or_else(|_| fs::copy(other, files.home.join(&name)).map(drop))
        .unwrap();
    let path = env::join_paths([&files.home, &stage.folder]).unwrap();
    assert_finds_the_uses(&Server::launch(&files, files.onputer().env("PATH", &path)));
}

#[test]
fn an_untyped_use_in_a_file_that_has_known_ones_is_named() {
    let (server, _stage) = staged(json!({}));
    server.files.write("main.py", "door.close()\nfile.close()  # close it\nget().close()\n");
    assert_has(&server.text("search_code", uses_of_close()), &["may be uses too: main.py:3\n"]);
}
