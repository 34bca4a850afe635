//! Taking access away ends the programs that needed it.

use std::fs;

use onputer_testkit::*;

use crate::code::language_servers::Stage;
use crate::console::Browser;
use crate::live_settings::start_waiting;

/// A server with the usual root and `other`, and a connection to both.
fn serve(access: &str) -> (Server, Client, String) {
    let files = Sandbox::empty();
    files.write("../other/a", "");
    files.configure(json!({"roots": [files.root, "~/other"]}));
    let server = Server::on(&files);
    let (client, id) = server.connect(access);
    files.run(&["connections", "set", &id, "--workspace", "작업 폴더", "--workspace", "other"]);
    (server, client, id)
}

/// Waits for the end of a command from `start_waiting`, and checks that it was stopped before it could write.
#[track_caller]
fn assert_is_ended(files: &Sandbox, started: &Value) {
    let state =
        || files.run(&["history", "show", text(&started["task_id"]), "--json"]).json()["processes"][0]["state"].take();
    wait_until("the command has ended", || !["running", "stopping"].contains(&text(&state())));
    assert_eq!(state(), "stopped");
    assert!(!files.exists("out"));
}

#[test]
fn a_command_ends_when_its_connection_is_revoked_lowered_or_loses_the_folder() {
    for change in [
        &["revoke"][..],
        &["set", "--access", "read"],
        &["set", "--access", "guarded"],
        &["set", "--workspace", "other"],
    ] {
        let (server, client, id) = serve("full");
        let started = start_waiting(&server.files, &client, "out");
        assert_eq!(server.files.run(&[&["connections"], change, &[&id]].concat()).code, Some(0));
        assert_is_ended(&server.files, &started);
        assert_has(&server.text("read_process", json!({"process_id": started["process_id"]})), &["took away access"]);
    }
}

#[test]
fn a_command_ends_when_the_config_no_longer_allows_it() {
    for change in [
        json!({"readOnly": true}),
        json!({"allowCommands": false}),
        json!({"roots": ["~/other"]}),
        json!({"token": "n".repeat(40)}),
    ] {
        let (server, _, _) = serve("full");
        let started = start_waiting(&server.files, &server, "out");
        server.reconfigure(change);
        assert_is_ended(&server.files, &started);
    }
}

#[test]
fn revoking_in_the_console_ends_only_that_connections_commands() {
    let (server, client, id) = serve("full");
    let (other_client, other_id) = server.connect("full");
    let files = &server.files;
    let [started, others] =
        [(&client, "out"), (&other_client, "kept")].map(|(who, path)| start_waiting(files, who, path));
    files.run(&["connections", "set", &other_id, "--workspace", "작업 폴더", "--workspace", "other"]);
    files.run(&["connections", "set", &other_id, "--workspace", "작업 폴더"]);
    assert_eq!(Browser::sign_in(&server).post(&format!("/connections/{id}/revoke"), json!({}), &[]).status, 303);
    assert_is_ended(files, &started);

    files.write("go", "");
    let ended = other_client.call("read_process", json!({"process_id": others["process_id"], "wait_seconds": 45}));
    assert_eq!((&ended["exit_code"], files.exists("kept")), (&json!(0), true));
}

#[cfg(unix)]
#[test]
fn a_background_child_ends_too() {
    let (server, client, id) = serve("full");
    let command = json!({"workspace": 0, "command": "sleep 600 > /dev/null 2>&1 & echo $!", "wait_seconds": 45});
    let ran = client.call("run_command", command);
    assert!(is_running(text(&ran["output"])));
    server.files.run(&["connections", "revoke", &id]);
    wait_until("the child has ended", || !is_running(text(&ran["output"])));
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandboxed_command_ends_when_a_path_that_it_was_given_is_taken_back() {
    let server = Server::with(json!({"sandbox": {"write": ["~/other"]}}));
    require!(server.call("server_status", json!({}))["sandbox"]["available"] == true, "a sandbox");
    let (client, _) = server.connect("guarded");
    let started = start_waiting(&server.files, &client, "out");
    server.reconfigure(json!({"sandbox": {"read": ["~/other"]}}));
    assert_is_ended(&server.files, &started);
}

#[test]
fn a_language_server_ends_when_its_user_is_revoked() {
    let files = Sandbox::empty();
    let stage = Stage::set(&files, json!({}));
    let server = Server::on(&files);
    let (client, id) = server.connect("full");
    client.text("search_code", json!({"query": "close", "at": "door.py:1"}));
    assert!(stage.is_running(0));
    files.run(&["connections", "revoke", &id]);
    wait_until("it has ended", || !stage.is_running(0));
}

#[test]
fn a_command_goes_on_while_the_connections_cannot_be_read() {
    let (server, client, _) = serve("full");
    let files = &server.files;
    let started = start_waiting(files, &client, "out");
    let stored = files.home.join(".onputer/oauth.json");
    let sound = fs::read(&stored).unwrap();
    fs::write(&stored, "{").unwrap();
    // A change of the config makes the server look at every command before it reports the change.
    server.reconfigure(json!({"maxCommands": 2}));
    fs::write(&stored, sound).unwrap();
    files.write("go", "");
    assert_eq!(
        client.call("read_process", json!({"process_id": started["process_id"], "wait_seconds": 45}))["exit_code"],
        0
    );
}
