//! list_changes, `onputer changes` and `onputer undo`.

use onputer_testkit::*;

use crate::oauth;

fn rows(server: &Client, arguments: Value) -> Value {
    let listed = server.call("list_changes", arguments);
    listed["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| pick(change, &["path", "status", "undone", "changed_since"]))
        .collect()
}

#[test]
fn each_file_is_listed_once_with_the_story_of_its_net_change() {
    let server = oauth::public_server();
    let chat = oauth::client_of(&server, &oauth::App::register(&server, json!({})).sign_in("full"));
    let files = &server.files;
    files.write_all(&[("d/a", "1\n2\n"), ("back", "x\n")]);
    let task_id = chat.start_task();
    let first = chat.edit(files, &task_id, "d/a", ["1", "one"]);
    chat.chat_edit(files, &task_id, "d/a", ["2", &format!("key={TOKEN}")]);
    chat.chat_edit(files, &task_id, "back", ["x", "y"]);
    chat.chat_edit(files, &task_id, "back", ["y", "x"]);
    let ran = server.call("run_command", shell("echo > made", "echo.> made"));
    server.chat_undo(&server.call("write_file", json!({"path": "new/undone", "content": ""})));
    files.write("made", "mine");

    let all = json!([
        ["d/a", "modified", false, false],
        ["made", "added", false, true],
        ["new/undone", "added", true, false]
    ]);
    assert_eq!(rows(&server, json!({})), all);
    assert_eq!(rows(&server, json!({"since": ran["operation_id"]})), json!([all[1], all[2]]));
    assert_eq!(rows(&server, json!({"offset": 1, "limit": 1})), json!([all[1]]));
    assert_eq!(rows(&server, json!({"since": "2999-01-01T00:00:00Z"})), json!([]));
    let connection = server.call("read_task", json!({"task_id": task_id}))["connections"][text(&task_id)]["id"].take();
    let [by_id, by_name] = [connection, json!("Chat")].map(|connection| json!({"connection": connection}));
    for filter in [json!({"task_id": task_id}), json!({"path": "d"}), by_id, by_name] {
        assert_eq!(rows(&server, filter), json!([all[0]]));
    }
    let change = server.call("list_changes", json!({"path": "d/a", "with_diff": true}))["changes"][0].take();
    assert_eq!(change["diff"], "@@ -1,2 +1,2 @@\n-1\n-2\n+one\n+key=[REDACTED]\n");
    assert_eq!(
        pick(&change["by"][0], &["tool", "operation_id", "connection"]),
        json!(["edit_file", first["operation_id"], "Chat"])
    );
    server.refuses("list_changes", json!({"path": ".env"}), "denied_path");
}

#[test]
fn a_diff_in_the_middle_of_a_private_key_shows_none_of_it() {
    let server = Server::start();
    let body: String = (10..30).map(|number| format!("{}{number}\r\n", "QUJD".repeat(15))).collect();
    server.files.write("k.txt", format!("-----BEGIN PRIVATE KEY-----\r\n{body}-----END PRIVATE KEY-----\r\n"));
    let edited = server.edit(&server.files, &Value::Null, "k.txt", ["20", "99"]);
    let listed = server.call("list_changes", json!({"with_diff": true}))["changes"][0]["diff"].take();
    let hidden = " [REDACTED]\n".repeat(3);
    assert_eq!(listed, format!("@@ -9,7 +9,7 @@\n{hidden}-[REDACTED]\n+[REDACTED]\n{hidden}"));
    let mut stored = Sandbox::files_in(&server.files.history().join(text(&edited["task_id"])));
    stored.retain(|_, bytes| bytes.starts_with(b"====="));
    assert_eq!(Vec::from_iter(stored.values().map(|diff| diff.ends_with(text(&listed).as_bytes()))), [true]);
}

#[test]
fn a_workspace_sees_and_undoes_only_its_own_changes() {
    let files = Sandbox::empty();
    files.write("../other/kept", "");
    files.configure(json!({"roots": [files.root, "~/other"]}));
    let server = Server::on(&files);
    let written = server.call("write_file", json!({"workspace": 1, "path": "a", "content": ""}));
    assert_eq!(rows(&server, json!({})), json!([]));
    let first = server.in_workspace(0);
    assert_eq!(first.call("undo_changes", json!({"since": "2000-01-01T00:00:00Z"}))["applied"], false);
    first.refuses("undo_changes", json!({"target_operation_id": written["operation_id"]}), "operation_not_found");
    assert_has(&files.run(&["changes"]).stderr, &["--workspace", "1: "]);
    assert_has(&files.run(&["changes", "--task", &text(&written["task_id"])[..8]]).stdout, &["added     a"]);
}

#[test]
fn the_owner_lists_and_undoes_whether_or_not_the_server_runs() {
    for is_running in [true, false] {
        let mut server = Server::start();
        let files = server.files.clone();
        files.write("한글", "하나\n");
        let before = files.tree();
        server.chat_edit(&files, &Value::Null, "한글", ["하나", "\u{1b}[2J둘"]);
        server.text("run_command", shell("echo > made", "echo.> made"));
        if !is_running {
            server.kill();
        }
        assert_has(
            &files.run(&["changes", "--diff"]).stdout,
            &["added     made", "run_command", "-하나", r"+\u{1b}[2J둘"],
        );
        let after = files.tree();
        for (arguments, input, code) in [
            (&["undo", "--since", "10m"][..], "n\n", 1),
            (&["undo", "--since", "10m"], "", 1),
            (&["undo", "--since", "1h", "--dry-run"], "", 0),
        ] {
            let run = files.run_with_input(arguments, input);
            assert_has(&run.stdout, &["2 files", "delete  made", "update  한글  +1 -1"]);
            assert_eq!((run.code, &files.tree()), (Some(code), &after));
        }
        assert_eq!(files.run(&["undo", "--since", "10m", "--path", "made", "--yes", "--json"]).json()["applied"], true);
        assert_has(&files.run_with_input(&["undo", "--since", "10m"], "y\r\n").stdout, &["Undone."]);
        assert_eq!(files.tree(), before);
        assert_has(&files.run(&["undo", "--since", "10m"]).stdout, &["undone already"]);
        assert_eq!(column(&files.run(&["changes", "--json"]).json()["changes"], "undone"), json!([true, true]));
        assert_eq!(files.run(&["undo"]).code, Some(1));
    }
}

#[test]
fn the_owner_is_told_flags_and_can_undo_a_command_after_turning_commands_off() {
    let mut server = Server::start();
    let files = server.files.clone();
    server.text("run_command", shell("echo > made", "echo.> made"));
    files.configure(json!({"allowCommands": false}));
    server.restart();
    let undo = ["undo", "--since", "1d", "--yes"];
    assert_has(
        &files.run(&["undo", "--since", "1d", "--include-commands=false"]).stdout,
        &["made. --include-commands "],
    );
    server.kill();
    files.write("made", "mine");
    assert_has(&files.run(&undo).stderr, &["made: line 1", "with --path"]);
    std::fs::remove_file(files.root.join("made")).unwrap();
    files.configure(json!({}));
    server.restart();
    server.text("run_command", shell("echo > other", "echo.> other"));
    files.configure(json!({"allowCommands": false}));
    server.kill();
    let undone = files.run(&undo).stdout;
    assert_has(&undone, &["change 1 file in"]);
    assert!(!files.exists("other"));
    let way_back = undone.split_once("To take that back: onputer ").unwrap().1;
    files.run_with_input(&Vec::from_iter(way_back.split_whitespace()), "y\n");
    assert!(files.exists("other"));
}

#[test]
fn the_command_line_gets_a_page_far_larger_than_a_chats() {
    let server = Server::start();
    for number in 0..600 {
        server.files.write(&format!("a/{number}.txt"), "");
    }
    server.text("manage_files", json!({"operations": [{"action": "copy", "path": "a", "to": "b"}]}));
    assert_has(&server.files.run(&["changes"]).stdout, &["600 changes in", "b/599.txt"]);
    let address: Value =
        serde_json::from_slice(&std::fs::read(server.files.config().with_file_name("address.json")).unwrap()).unwrap();
    let bearer = format!("Bearer {}", text(&address["command_line_token"]));
    let headers = [("authorization", bearer.as_str()), ("content-type", "application/json")];
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_changes"}});
    let answer: Value = serde_json::from_str(&server.send("POST", "/mcp", &headers, &call.to_string()).body).unwrap();
    assert_eq!(pick(&answer["result"]["structuredContent"], &["next_offset", "has_more"]), json!([600, false]));
}
