//! The history shows a connection nothing that its own access would not.

use onputer_testkit::*;

/// Everything that a client can get out of the history, on both routes, refusals included.
fn all_that_is_shown(client: &Client) -> String {
    let mut calls = vec![
        ("open_workspace", json!({})),
        ("list_tasks", json!({})),
        ("list_processes", json!({})),
        ("list_changes", json!({"with_diff": true})),
    ];
    for task in client.call("list_tasks", json!({}))["tasks"].as_array().unwrap() {
        let task_id = &task["task_id"];
        calls.push(("read_task", json!({"task_id": task_id, "limit": 50})));
        for event in client.events(task_id) {
            if event["type"] == "artifact/created" {
                calls.push(("read_artifact", json!({"task_id": task_id, "artifact_id": event["data"]["artifact_id"]})));
            }
            if event["type"] == "process/started" {
                calls.push(("read_process", json!({"process_id": event["data"]["process_id"]})));
            }
        }
    }
    let on_both_routes = |(tool, arguments): (&str, Value)| {
        format!("{}\n{}\n", client.attempt(tool, arguments.clone()).unwrap(), client.text_or_error(tool, arguments).0)
    };
    calls.into_iter().map(on_both_routes).collect()
}

/// A server beside a private file `diary`, and the command that reads it.
fn beside_a_diary() -> (Server, Value) {
    let server = Server::start();
    server.files.write("../diary", "dear journal");
    (server, shell("cat ../diary", r"type ..\diary"))
}

#[track_caller]
fn assert_shows(client: &Client, parts: &[&str], expected: bool) {
    let shown = all_that_is_shown(client);
    for part in parts {
        assert_eq!(shown.contains(part), expected, "{part:?} in {shown}");
    }
}

#[test]
fn an_unconfined_command_is_for_its_own_connection_full_ones_and_the_owner() {
    let (server, command) = beside_a_diary();
    let (runner, id) = server.connect("full");
    runner.text("run_command", command.clone());
    runner.text("run_command", with(command.clone(), json!({"task_id": runner.start_task()})));
    runner.refuses("run_command", with(command.clone(), json!({"cwd": "missing"})), "not_found");
    server.text("run_command", command);
    server.files.run(&["connections", "set", &id, "--access", "read"]);

    let private = ["diary", "dear journal"];
    for access in ["read", "write", "guarded"] {
        let (client, _) = server.connect(access);
        assert_shows(&client, &private, false);
        assert_shows(&client, &["run_command", "exit 0", "[withheld"], true);
    }
    for client in [&runner, &server.connect("full").0, &server] {
        assert_shows(client, &private, true);
    }
}

#[test]
fn an_approved_command_and_the_owners_answer_are_not_for_other_guarded_connections() {
    let (server, command) = beside_a_diary();
    let (runner, _) = server.connect("guarded");
    let command = with(command, json!({"unconfined": true}));
    runner.refuses("run_command", with(command.clone(), json!({"wait_seconds": 0})), "approval_pending");
    let approvals = server.files.run(&["approvals", "list", "--json"]).json();
    server.files.run(&["approvals", "allow", text(&approvals["approvals"][0]["id"])]);
    assert_eq!(runner.call("run_command", command)["output"], "dear journal");
    assert_shows(&runner, &["dear journal"], true);
    assert_shows(&server.connect("guarded").0, &["diary", "dear journal"], false);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandboxed_command_is_for_those_who_could_run_it() {
    let server = Server::with(json!({"sandbox": {"read": ["~/diary"]}}));
    require!(server.call("server_status", json!({}))["sandbox"]["available"] == true, "a sandbox");
    server.files.write("../diary", "dear journal");
    assert_eq!(server.connect("guarded").0.call("run_command", shell("cat ../diary", ""))["output"], "dear journal");
    assert_shows(&server.connect("guarded").0, &["dear journal"], true);
    assert_shows(&server.connect("write").0, &["dear journal"], false);
}

#[test]
fn a_repeat_with_the_key_of_a_fuller_callers_command_gives_nothing() {
    let (server, command) = beside_a_diary();
    let (client, _) = server.connect("guarded");
    let keyed = with(command, json!({"task_id": client.start_task(), "idempotency_key": "1"}));
    server.text("run_command", keyed.clone());
    client.refuses("run_command", keyed, "not_permitted");
}

#[test]
fn anothers_edit_is_shown_but_not_what_it_tried_to_write_to_a_private_place() {
    let server = Server::start();
    server.text("write_file", json!({"path": "plain", "content": "for everyone"}));
    server.refuses("write_file", json!({"path": ".env", "content": "for nobody"}), "denied_path");
    server.refuses("write_file", json!({"path": "../outside", "content": "for nobody"}), "outside_workspace");
    let (reader, _) = server.connect("read");
    assert_shows(&reader, &["for nobody"], false);
    assert_shows(&reader, &[r#"\"content\":\"for everyone\""#, "+for everyone"], true);
}

#[test]
fn a_file_that_has_been_denied_since_is_withheld_from_earlier_reads_and_diffs() {
    let server = Server::start();
    let task_id = server.start_task();
    server.text("write_file", json!({"path": "later", "content": "dear journal", "task_id": task_id}));
    server.text("read_file", json!({"path": "later", "task_id": task_id}));
    let (reader, _) = server.connect("read");
    assert_shows(&reader, &["dear journal"], true);
    let root = &server.files.root;
    server.reconfigure(json!({"owngit": [{"root": root, "passwordFile": root.join("later")}]}));
    assert_shows(&reader, &["dear journal"], false);
}

#[test]
fn what_anothers_read_found_is_withheld_though_what_it_asked_is_shown() {
    let server = Server::start();
    server.files.write("gone", "dear journal");
    server.text("search_files", json!({"query": "dear", "task_id": server.start_task()}));
    let (reader, _) = server.connect("read");
    assert_shows(&reader, &["search_files `dear`"], true);
    assert_shows(&reader, &["dear journal"], false);
}
