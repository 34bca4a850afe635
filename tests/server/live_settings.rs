//! Changing the config while the server runs.

use std::path::PathBuf;
use std::{fs, thread};

use onputer_testkit::*;

use crate::code::language_servers::Stage;
use crate::console::Browser;
use crate::oauth::{App, ISSUER, client_of, works};

fn folder(files: &Sandbox, name: &str) -> PathBuf {
    files.write(&format!("../{name}/name"), name);
    files.home.join(name)
}

fn listed(client: &Client) -> Vec<(u64, String)> {
    let workspaces = client.call("list_workspaces", json!({}))["workspaces"].take();
    let entry =
        |entry: &Value| (entry["id"].as_u64().unwrap(), text(&entry["path"]).rsplit('/').next().unwrap().into());
    workspaces.as_array().unwrap().iter().map(entry).collect()
}

#[track_caller]
fn check_listed(client: &Client, expected: &[(u64, &str)]) {
    assert_eq!(listed(client), Vec::from_iter(expected.iter().map(|(id, name)| (*id, name.to_string()))));
}

/// A command that writes `path` once the file `go` is there.
pub fn start_waiting(files: &Sandbox, client: &Client, path: &str) -> Value {
    // Wine's cmd does not leave a `for` loop at an `exit`, so this needs a label, and so a file.
    let script =
        format!("@echo off\r\necho waiting\r\n:again\r\nif not exist go goto again\r\necho done>{path}\r\ntype go\r\n");
    // cmd reads its file as it goes, so each command has its own.
    files.write(&format!("wait-{path}.bat"), script);
    let command = shell(
        &format!("echo waiting; until [ -e go ]; do sleep 0.02; done; echo done > {path}; cat go"),
        &format!(r".\wait-{path}.bat"),
    );
    client.call("run_command", with(command, json!({"workspace": 0, "wait_for": "waiting"})))
}

#[test]
fn an_id_never_comes_to_mean_another_folder() {
    let files = Sandbox::empty();
    let [one, two, three] = ["하나", "둘", "셋"].map(|name| folder(&files, name));
    files.configure(json!({"roots": [one, two]}));
    let mut server = Server::on(&files);
    let written = server.call("write_file", json!({"workspace": 0, "path": "new", "content": "x"}));

    server.reconfigure(json!({"roots": [three, "~/둘/../둘"]}));
    check_listed(&server, &[(1, "둘"), (2, "셋")]);
    assert_eq!(server.call("server_status", json!({}))["workspace_count"], 2);
    assert_eq!(server.read_lines(json!({"workspace": 2, "path": "name"})), "1: 셋");
    for arguments in [json!({}), json!({"workspace": 0})] {
        let arguments = with(arguments, json!({"path": "stray", "content": "x"}));
        assert_has(&server.refuses("write_file", arguments, "unknown_workspace"), &["removed workspace 0"]);
    }
    assert_has(&server.log_once_it_has("Workspace 2: "), &["Now in force: roots"]);

    server.reconfigure(json!({"roots": [two, three, one, files.home.join("away")]}));
    check_listed(&server, &[(0, "하나"), (1, "둘"), (2, "셋"), (3, "away")]);
    assert_eq!(server.undo(&written)["applied"], true);
    server.restart();
    check_listed(&server, &[(0, "하나"), (1, "둘"), (2, "셋"), (3, "away")]);
}

#[test]
fn a_connection_loses_a_removed_root_and_gains_no_new_one() {
    let server = Server::start();
    let (client, _) = server.connect("write");
    server.reconfigure(json!({"roots": [folder(&server.files, "새 폴더")]}));
    check_listed(&client, &[]);
    client.refuses("list_files", json!({}), "unknown_workspace");
    client.refuses("list_files", json!({"workspace": 1}), "not_permitted");
}

#[test]
fn a_running_command_outlasts_a_change_that_takes_nothing_from_it() {
    let server = Server::start();
    let (files, new_token) = (&server.files, "n".repeat(40));
    let (client, _) = server.connect("full");
    let started = start_waiting(&server.files, &client, "out");
    server.reconfigure(json!({"maxCommands": 1}));
    server.refuses("run_command", shell("true", "echo"), "too_many_commands");
    server.reconfigure(json!({"roots": [folder(files, "other"), files.root], "token": new_token}));
    files.write("../go", &new_token);
    fs::rename(files.home.join("go"), files.root.join("go")).unwrap();
    wait_until("the command has written", || files.exists("out"));

    server.reconfigure(json!({}));
    let ended = server.call("read_process", json!({"process_id": started["process_id"], "wait_for": "its end"}));
    assert_eq!(ended["exit_code"], 0, "{ended}");
    assert_has(text(&ended["output"]), &["[REDACTED]"]);
    server.chat_undo(&started);
    assert!(!files.exists("out"));
}

#[test]
fn hosts_the_address_and_read_only_hold_at_once() {
    let server = Server::start();
    let health = |host| server.send("GET", "/health", &[("host", host)], "").status;
    assert_eq!([health("tunnel.example"), health("lan.example")], [403, 403]);
    let public = json!({"publicUrl": ISSUER, "allowedHosts": ["127.0.0.1", "lan.example"]});
    server.reconfigure(public.clone());
    assert_eq!([health("tunnel.example"), health("lan.example")], [200, 200]);
    assert_has(&server.files.text("../.onputer/connection.txt"), &[ISSUER]);

    // A sign-in that is under way survives a change of something else.
    let app = App::register(&server, json!({}));
    server.reconfigure(with(public, json!({"readOnly": true})));
    let tokens = app.sign_in("write");
    client_of(&server, &tokens).refuses("write_file", json!({"path": "a", "content": ""}), "not_permitted");
    assert!(!server.tool_names().contains(&"write_file".to_owned()));

    server.reconfigure(json!({}));
    assert_eq!([health("tunnel.example"), health("lan.example")], [403, 403]);
    assert!(!works(&server, &tokens));
    server.text("write_file", json!({"path": "a", "content": ""}));
}

#[test]
fn the_flag_for_read_only_outranks_the_file() {
    let files = Sandbox::new();
    let server = Server::launch(&files, files.onputer().arg("--read-only"));
    server.reconfigure(json!({"readOnly": true, "historyRetentionDays": 8}));
    assert_has(&server.log(), &["outranks them: readOnly", "Now in force: historyRetentionDays\n"]);
    server.reconfigure(json!({"readOnly": false, "historyRetentionDays": 9}));
    let status = server.call("server_status", json!({}));
    assert_eq!(pick(&status, &["read_only", "history_retention_days"]), json!([true, 9]));
}

#[test]
fn a_rotated_token_is_dead_at_once_with_its_console_sessions() {
    let server = Server::start();
    let console = Browser::sign_in(&server);
    assert_has(&server.files.run(&["token", "rotate"]).stdout, &["no longer works"]);
    assert_eq!(
        (server.post(&[], "{}").status, server.send("GET", "/console", &[("cookie", &console.cookie)], "").status),
        (401, 401)
    );
    let details = server.files.text("../.onputer/connection.txt");
    assert_has(&details, &[&server.origin]);
    Client::new(&server.origin, details.lines().nth(5).unwrap()).call("server_status", json!({}));
}

#[test]
fn a_broken_file_keeps_the_settings_and_says_so_once() {
    let server = Server::with(json!({"readOnly": true}));
    let (config, console) = (server.files.config(), Browser::sign_in(&server));
    let out_of_range = json!({"roots": [server.files.root], "token": TOKEN, "maxCommands": 0}).to_string();
    for (content, cause) in
        [(Some("{\"roots\": ["), "not valid JSON"), (Some(&out_of_range), "maxCommands"), (None, "exist")]
    {
        match content {
            Some(content) => fs::write(&config, content).unwrap(),
            None => fs::remove_file(&config).unwrap(),
        }
        assert_eq!(server.log_once_it_has(cause).matches(cause).count(), 1);
        assert_has(&console.page(""), &["the earlier settings stay", cause]);
        assert_eq!(server.call("server_status", json!({}))["read_only"], true);
    }
    assert!(!config.exists());

    let mended =
        json!({"roots": [server.files.root], "token": TOKEN, "port": 1, "undo": false, "notifications": false});
    fs::write(&config, utf16(&format!("{mended:#}").replace('\n', "\r\n"))).unwrap();
    assert_has(&server.log_once_it_has("Now in force: readOnly\n"), &["need a restart of onputer: port, undo"]);
    let page = console.page("");
    assert!(page.contains("port, undo") && !page.contains("the earlier settings stay"));
    server.chat_undo(&server.call("write_file", json!({"path": "a", "content": "x"})));
    assert!(!server.files.exists("a"));
}

#[test]
fn a_new_owngit_entry_brings_its_tools_and_hides_its_secret_file() {
    let server = Server::start();
    let files = &server.files;
    files.write("credential", "secret");
    let other = folder(files, "other");
    let entry = json!({"root": files.root, "credentialFile": files.root.join("credential")});
    server.reconfigure(json!({"roots": [other, files.root], "owngit": [entry]}));
    assert!(server.tool_names().contains(&"check_run".to_owned()));
    assert_eq!(server.call("server_status", json!({}))["owngit"][0]["workspace"], 0);
    server.refuses("read_file", json!({"path": "credential"}), "denied_path");
    let ran = server
        .in_workspace(0)
        .call("run_command", shell("echo x >> credential; echo x > a", "echo x>>credential& echo x>a"));
    assert_eq!(column(&server.undo(&ran)["files"], "path"), json!(["a"]));
}

#[test]
fn a_call_that_waits_for_approval_does_not_run_under_settings_that_have_changed() {
    let server = Server::start();
    let (client, _) = server.connect("guarded");
    let waiting = || server.files.run(&["approvals", "list", "--json"]).json()["approvals"].take();
    let command = with(shell("echo x > ran", "echo x>ran"), json!({"unconfined": true}));
    thread::scope(|scope| {
        let call = scope.spawn(|| client.refuses("run_command", command.clone(), "approval_pending"));
        wait_until("it asks", || waiting()[0].is_object());
        server.reconfigure(json!({"readOnly": true}));
        assert_eq!(server.files.run(&["approvals", "allow", text(&waiting()[0]["id"])]).code, Some(0));
        call.join().unwrap();
    });
    client.refuses("run_command", command, "not_permitted");
    assert!(!server.files.exists("ran"));
}

#[cfg(unix)]
#[test]
fn no_program_is_taken_from_a_root_that_was_added() {
    let files = Sandbox::new();
    files.sh("mkdir -p ../new/bin; git init -q; printf '#!/bin/sh\\ntouch \"$HOME/ran\"\\n' > ../new/git; chmod +x ../new/git");
    let path = format!("{}:{}", files.home.join("new/bin").display(), std::env::var("PATH").unwrap());
    let server = Server::launch(&files, files.onputer().env("PATH", path));
    server.reconfigure(json!({"roots": [files.root, "~/new"]}));
    files.sh("mv ../new/git ../new/bin/git");
    server.text("open_workspace", json!({}));
    server.text("list_files", json!({}));
    server.in_workspace(0).text("run_command", shell("true", ""));
    assert!(!files.exists("../ran"));
}

#[test]
fn a_language_server_ends_when_its_root_is_removed() {
    let files = Sandbox::empty();
    let stage = Stage::set(&files, json!({}));
    let server = Server::on(&files);
    server.text("search_code", json!({"query": "close", "at": "door.py:1"}));
    assert!(stage.is_running(0));
    let config: Value = serde_json::from_slice(&fs::read(files.config()).unwrap()).unwrap();
    server.reconfigure(with(config, json!({"roots": [folder(&files, "other")]})));
    wait_until("it has ended", || !stage.is_running(0));
}
