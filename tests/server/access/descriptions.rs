//! What a chat and the owner are told about a connection's access is true now.

use onputer_testkit::*;

use crate::console::Browser;

/// The server's instructions and the text of open_workspace.
fn told(client: &Client) -> [String; 2] {
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let instructions = client.rpc("initialize", hello)["result"]["instructions"].take();
    [text(&instructions).to_owned(), client.text("open_workspace", json!({}))]
}

#[test]
fn open_workspace_explains_the_marks_of_the_compact_route() {
    let server = Server::start();
    assert_has(
        &server.text("open_workspace", json!({})),
        &["# starts a heading", "! a warning", "> the way", "\"| \""],
    );
}

#[test]
fn the_first_512_characters_of_the_instructions_stand_alone() {
    let server = Server::start();
    let to_write = ["open_workspace", "read_file", "sha256", "edit_document", "undo_changes"];
    for (access, parts) in [
        ("read", vec!["open_workspace", "read_file", "only read"]),
        ("write", [&to_write[..], &["cannot run programs"]].concat()),
        ("guarded", [&to_write[..], &["approval_pending"]].concat()),
        ("full", [&to_write[..], &["unconfined"]].concat()),
    ] {
        let [instructions, _] = told(&server.connect(access).0);
        let (first_paragraph, _) = instructions.split_once("\n\n").unwrap();
        assert!(first_paragraph.len() <= 512, "{first_paragraph}");
        assert_has(first_paragraph, &parts);
    }
}

#[test]
fn with_no_sandbox_a_chat_is_told_of_no_hosts() {
    let server = Server::with(json!({"sandbox": {"enabled": false, "hosts": ["registry.example"]}}));
    let opened = server.connect("guarded").0.text("open_workspace", json!({}));
    assert!(!opened.contains("registry.example"), "{opened}");
}

#[test]
fn with_no_sandbox_a_chat_is_told_that_each_command_asks() {
    let files = Sandbox::new();
    let mut command = files.onputer();
    if cfg!(target_os = "linux") {
        command.env("PATH", &files.home);
    }
    let server = Server::launch(&files, &mut command);
    require!(server.call("server_status", json!({}))["sandbox"]["available"] == false, "a system with no sandbox");
    for said in told(&server.connect("guarded").0) {
        assert!(said.contains("must approve each command") && !said.contains("in a sandbox"), "{said}");
    }
}

#[test]
fn in_the_home_folder_a_chat_is_told_that_each_command_asks() {
    let mut files = Sandbox::empty();
    files.root = files.home.clone();
    files.configure(json!({}));
    for said in told(&Server::on(&files).connect("guarded").0) {
        assert!(said.contains("must approve each command") && !said.contains("in a sandbox"), "{said}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn with_a_sandbox_a_chat_is_told_of_it_until_commands_are_turned_off() {
    let server = Server::start();
    require!(server.call("server_status", json!({}))["sandbox"]["available"] == true, "a sandbox");
    let (client, _) = server.connect("guarded");
    for said in told(&client) {
        assert_has(&said, &["Commands run in a sandbox"]);
    }
    server.reconfigure(json!({"allowCommands": false}));
    for said in told(&client) {
        assert!(!said.contains("sandbox") && !said.contains("approve"), "{said}");
    }
}

#[test]
fn raising_access_tells_the_owner_to_refresh_the_chats_tools() {
    let server = Server::with(json!({"readOnly": true}));
    let (_, id) = server.connect("write");
    let set = |access| server.files.run(&["connections", "set", &id, "--access", access]).stdout;
    assert_eq!([set("read"), set("write")].map(|said| said.contains("press Refresh")), [false, true]);

    let console = Browser::sign_in(&server);
    let key = server.call("start_task", json!({"title": "a"}))["workspace_key"].take();
    let form = json!({"access": "guarded", "workspace": key, "revision": "2"});
    let saved = console.post(&format!("/connections/{id}"), form, &[]);
    let page = console.page(saved.header("location").trim_start_matches("/console"));
    assert_has(&page, &["has more access", "press Refresh"]);

    server.reconfigure(json!({}));
    server.log_once_it_has("press Refresh");
}
