//! The console's settings and its pause. `scripts/browser` goes through the first steps in a real browser.

use std::fs;

use onputer_testkit::*;

use crate::console::Browser;

fn saved(server: &Server) -> Value {
    serde_json::from_slice(&fs::read(server.files.config()).unwrap()).unwrap()
}

fn submit(browser: &Browser<'_>, path: &str, form: Value) -> String {
    browser.submit(path, with(json!({"from": "/console/settings", "back": "/console/settings"}), form))
}

fn roots(server: &Server) -> Value {
    column(&server.call("list_workspaces", json!({}))["workspaces"], "path")
}

#[test]
fn a_server_that_has_no_folder_yet_tells_about_itself() {
    let server = Server::with(json!({"roots": []}));
    assert_has(&server.text("list_workspaces", json!({})), &["no workspaces"]);
    assert_has(&server.text("server_status", json!({})), &["0 workspaces"]);
}

#[test]
fn the_owners_commands_say_that_there_is_no_folder_yet() {
    let server = Server::with(json!({"roots": []}));
    assert_has(&server.files.run(&["doctor"]).stdout, &["FAIL  root      no folder is chosen"]);
    assert_has(&server.files.run(&["undo", "--since", "30m"]).stderr, &["add a folder"]);
}

#[test]
fn a_folder_is_in_force_once_its_page_has_loaded() {
    let server = Server::with(json!({"roots": []}));
    let browser = Browser::sign_in(&server);
    server.refuses("list_files", json!({}), "unknown_workspace");
    let root = &server.files.root;
    for pasted in [format!("\"{}\"", root.display()), format!("{}/", root.display())] {
        assert_has(&submit(&browser, "/folders", json!({"list": "roots", "path": pasted})), &["Added"]);
        assert_eq!(saved(&server)["roots"], json!([root]));
        assert_eq!(roots(&server), json!([root.to_str().unwrap().replace('\\', "/")]));
    }
    server.text("write_file", json!({"path": "a.txt", "content": "a"}));
    for _ in 0..2 {
        submit(&browser, "/settings/paths/remove", json!({"list": "roots", "path": root}));
        assert_eq!(roots(&server), json!([]));
    }
    assert!(server.files.exists("a.txt"));
}

#[test]
fn a_folder_that_is_written_another_way_is_removed() {
    let server = Server::with(json!({"roots": ["~/작업 폴더"]}));
    submit(&Browser::sign_in(&server), "/settings/paths/remove", json!({"list": "roots", "path": server.files.root}));
    assert_eq!(saved(&server)["roots"], json!([]));
}

#[test]
fn a_form_from_an_old_page_keeps_a_hand_edit() {
    let server = Server::start();
    let browser = Browser::sign_in(&server);
    let by_hand = json!({"historyRetentionDays": 90, "메모": "그대로", "sandbox": {"hosts": ["a.example"]}});
    server.files.configure(by_hand);
    submit(&browser, "/settings/history", json!({"days": "30", "shown_days": "30", "gib": "2", "shown_gib": "10"}));
    submit(&browser, "/settings/hosts", json!({"host": " https://PyPI.org/simple "}));
    assert_eq!(
        pick(&saved(&server), &["historyRetentionDays", "snapshotMaxBytes", "메모", "sandbox"]),
        json!([90, 2_u64 << 30, "그대로", {"hosts": ["a.example", "pypi.org"]}])
    );
}

#[test]
fn what_cannot_be_saved_leaves_the_file_as_it_is() {
    let server = Server::start();
    let browser = Browser::sign_in(&server);
    let sound = fs::read(server.files.config()).unwrap();
    for (path, form) in [
        ("/settings/hosts", json!({"host": "no host"})),
        ("/settings/history", json!({"days": "-1", "shown_days": "30", "gib": "1", "shown_gib": "10"})),
        ("/folders", json!({"list": "roots", "path": "작업 폴더"})),
        ("/folders/new", json!({"path": server.files.root, "name": "../밖"})),
    ] {
        assert_eq!(browser.post(path, form, &[]).status, 400, "{path}");
    }
    assert_eq!(fs::read(server.files.config()).unwrap(), sound);
    fs::write(server.files.config(), "{\"roots\": [").unwrap();
    assert_has(&browser.post("/settings/commands", json!({"on": "false"}), &[]).body, &["Nothing was saved"]);
    assert_eq!(fs::read_to_string(server.files.config()).unwrap(), "{\"roots\": [");
}

#[test]
fn a_page_on_another_port_cannot_have_a_folder_looked_at() {
    let server = Server::start();
    let browser = Browser::sign_in(&server);
    let headers = [("cookie", browser.cookie.as_str()), ("sec-fetch-site", "same-site")];
    assert_eq!(server.send("GET", "/console/folders", &headers, "").status, 404);
    assert_has(&browser.page("/folders"), &["작업 폴더"]);
}

#[test]
fn a_pause_stops_commands_and_refuses_calls_even_with_a_broken_config() {
    let server = Server::start();
    let (chat, _) = server.connect("full");
    let command = with(shell("sleep 600", "ping -n 600 127.0.0.1"), json!({"wait_seconds": 0}));
    let process = chat.call("run_command", command)["process_id"].take();
    let tools = chat.tool_names();
    let browser = Browser::sign_in(&server);
    fs::write(server.files.config(), "{").unwrap();
    assert_has(&submit(&browser, "/settings/pause", json!({"on": "true"})), &["All chats are paused"]);
    for caller in [&chat, &*server] {
        assert_has(&caller.refuses("list_files", json!({}), "not_permitted"), &["paused"]);
    }
    assert_eq!(chat.tool_names(), tools);
    submit(&browser, "/settings/pause", json!({"on": "false"}));
    let ended = chat.call("read_process", json!({"process_id": process, "wait_seconds": 45}));
    assert_ne!(ended["status"], "running");
    assert!(!server.files.config().with_file_name("paused.json").exists());
}

#[test]
fn a_pause_lasts_through_a_restart_and_leaves_the_owner_their_undo() {
    let mut server = Server::start();
    let written = server.call("write_file", json!({"path": "a.txt", "content": "a"}));
    submit(&Browser::sign_in(&server), "/settings/pause", json!({"on": "true"}));
    let stored = fs::read_to_string(server.files.config().with_file_name("paused.json")).unwrap();
    assert_eq!(stored.trim(), include_str!("../fixtures/paused-1/paused.json").trim());
    server.restart();
    server.refuses("read_file", json!({"path": "a.txt"}), "not_permitted");
    assert_has(&server.files.run(&["doctor"]).stdout, &["paused"]);
    Browser::sign_in(&server).undo_task(text(&written["task_id"]));
    assert!(!server.files.exists("a.txt"));
}

#[test]
fn the_english_of_an_error_is_folded_away_on_a_korean_page() {
    let server = Server::start();
    let browser = Browser::sign_in(&server);
    fs::write(server.files.config(), "{\"roots\": [").unwrap();
    let page = browser.post("/settings/commands", json!({"on": "false"}), &[("accept-language", "ko")]).body;
    let (_, from_message) = page.split_once("<p role=\"alert\">저장하지 못했습니다").unwrap();
    let (message, folded) = from_message.split_once("<details").unwrap();
    assert_eq!([message, folded].map(|part| part.contains("config.json")), [false, true]);
}
