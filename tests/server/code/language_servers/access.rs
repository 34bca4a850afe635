//! Who may start a language server. The sandbox's part is in `sandbox`.

use super::*;
use crate::approvals::{answer, listed, while_it_waits};

#[test]
fn whoever_may_run_no_command_starts_no_server_and_uses_none() {
    let assert_has_none = |client: &Client, reason| {
        assert_goes_by_the_name(client, &["counts as a command", reason]);
        client.refuses("rename_symbol", close_to_shut(), "not_permitted");
        client.refuses("check_code", json!({"paths": ["door.py"]}), "not_permitted");
        assert!(!client.tool_names().iter().any(|name| name == "rename_symbol" || name == "check_code"));
    };
    for (config, reason) in
        [(json!({"readOnly": true}), "read-only"), (json!({"allowCommands": false}), "allowCommands")]
    {
        let (server, stage) = staged(config);
        assert_has_none(&server, reason);
        server.files.run(&["doctor"]);
        assert!(stage.starts().is_empty());
    }
    let (server, stage) = staged(json!({}));
    let lesser = [server.connect("read").0, server.connect("write").0];
    lesser.iter().for_each(|client| assert_has_none(client, "that much access"));
    assert!(stage.starts().is_empty());
    assert_finds_the_uses(&server.connect("full").0);
    lesser.iter().for_each(|client| assert_has_none(client, "that much access"));
}

#[test]
fn without_a_sandbox_one_approval_lets_one_connection_use_the_servers() {
    let files = Sandbox::empty();
    let stage = Stage::set(&files, json!({}));
    require!(!cfg!(target_os = "macos"), "a system whose sandbox can be taken off PATH");
    let server = Server::launch(&files, files.onputer().env("PATH", &stage.folder));
    let (chat, id) = server.connect("guarded");
    let denied = |client: &Client, tool, call| {
        let result =
            while_it_waits(&files, client, tool, call, |request| answer(&files, &["deny", text(&request["id"])]));
        assert_eq!(result["error"]["code"], "approval_denied");
    };
    chat.refuses("search_code", with(uses_of_close(), json!({"at": "main.py:1"})), "invalid_argument");
    files.write("a.go", "func close() {}\n");
    assert_eq!(chat.call("search_code", json!({"query": "close", "at": "a.go:1"}))["confidence"], "syntax");
    assert_eq!(listed(&files)["approvals"], json!([]));
    denied(&chat, "rename_symbol", close_to_shut());
    denied(&chat, "check_code", json!({"paths": ["."]}));
    assert!(stage.starts().is_empty());

    let found = while_it_waits(&files, &chat, "search_code", uses_of_close(), |request| {
        assert_has(&request.to_string(), &["scripted-language-server", "may run code that the chat writes"]);
        answer(&files, &["allow", text(&request["id"])]);
    });
    assert_eq!(found["confidence"], "semantic");
    assert_eq!(chat.call("check_code", json!({"paths": ["door.py"]}))["clean"], true);
    denied(&server.connect("guarded").0, "search_code", uses_of_close());

    for access in ["write", "guarded"] {
        assert_eq!(files.run(&["connections", "set", &id, "--access", access]).code, Some(0));
    }
    denied(&chat, "search_code", uses_of_close());
}
