//! Trust for a while, and rules for the commands that begin with given words.

use onputer_testkit::*;

use crate::approvals::{answer, listed, pending, unconfined};
use crate::console::Browser;

/// Runs a command that must need no answer, and gives its result.
#[track_caller]
pub fn unasked(chat: &Client, command: &str) -> Value {
    let started = chat.call("run_command", unconfined(command));
    chat.call("read_process", json!({"process_id": started["process_id"], "wait_seconds": 45}))
}

fn trust(files: &Sandbox, chat: &Client, time: &str) -> String {
    let id = pending(chat, &unconfined("echo first"));
    answer(files, &["allow", &id, "--for", time]);
    id
}

#[test]
fn trust_covers_all_that_one_connection_runs_in_one_workspace() {
    let files = Sandbox::empty();
    files.write("../other/a", "");
    files.configure(json!({"roots": [files.root, "~/other"]}));
    let mut server = Server::on(&files);
    let ((chat, id), (stranger, _)) = (server.connect("guarded"), server.connect("guarded"));
    files.run(&["connections", "set", &id, "--workspace", "other", "--workspace", "작업 폴더"]);
    let waiting_too = pending(&chat.in_workspace(0), &unconfined("echo second"));
    trust(&files, &chat.in_workspace(0), "30m");
    assert!(!listed(&files)["approvals"].to_string().contains(&waiting_too));
    let ran = unasked(&chat.in_workspace(0), "echo x> made");
    assert_eq!(pick(&ran, &["exit_code", "approved", "allowed_by"]), json!([0, true, "trust"]));
    pending(&chat.in_workspace(1), &unconfined("echo first"));
    pending(&stranger, &unconfined("echo first"));

    server.restart();
    unasked(&Client::new(&server.origin, &chat.token).in_workspace(0), "echo again");
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
}

#[test]
fn trust_ends_at_its_time() {
    let server = Server::start();
    let (chat, _) = server.connect("guarded");
    trust(&server.files, &chat, "1s");
    wait_until("it has ended", || listed(&server.files)["remembered"] == json!([]));
    pending(&chat, &unconfined("echo first"));
}

#[test]
fn trust_ends_at_a_change_of_access_a_withdrawal_or_a_revocation() {
    let server = Server::start();
    let files = &server.files;
    let (chat, connection) = server.connect("guarded");
    trust(files, &chat, "1h");
    for access in ["write", "guarded"] {
        files.run(&["connections", "set", &connection, "--access", access]);
    }
    let id = trust(files, &chat, "1h");
    answer(files, &["withdraw", &id]);
    trust(files, &chat, "1h");
    assert_eq!(listed(files)["remembered"].as_array().unwrap().len(), 1);
    files.run(&["connections", "revoke", &connection]);
    assert_eq!(listed(files)["remembered"], json!([]));
}

#[test]
fn trust_has_a_sensible_time() {
    let server = Server::start();
    let id = pending(&server.connect("guarded").0, &unconfined("echo first"));
    for time in ["--for=0s", "--for=-5m", "--for=13h", "--for=soon"] {
        assert_ne!(server.files.run(&["approvals", "allow", &id, time]).code, Some(0), "{time}");
    }
    assert_eq!(listed(&server.files)["remembered"], json!([]));
}

#[test]
fn a_terminal_takes_no_input_once_trust_has_ended() {
    let server = Server::start();
    let (chat, _) = server.connect("guarded");
    let id = trust(&server.files, &chat, "1h");
    let started = chat
        .call("run_command", with(shell("cat", "cmd"), json!({"unconfined": true, "tty": true, "wait_seconds": 0})));
    let typing = json!({"process_id": started["process_id"], "input": "rem\n", "wait_seconds": 0});
    chat.call("write_process", typing.clone());
    answer(&server.files, &["withdraw", &id]);
    assert_has(&chat.refuses("write_process", typing, "not_permitted"), &["trust", "has ended"]);
}

#[test]
fn trust_shows_everywhere_and_is_ended_from_any_page() {
    let server = Server::start();
    let files = &server.files;
    let (chat, _) = server.connect("guarded");
    let id = pending(&chat, &unconfined("echo first"));
    let console = Browser::sign_in(&server);
    assert_eq!(console.post(&format!("/approvals/{id}"), json!({"answer": "trust", "time": "10"}), &[]).status, 303);
    for page in ["", "/tasks", "/connections", "/setup"] {
        assert_has(&console.page(page), &["is trusted in", &format!("/console/approvals/{id}/withdraw")]);
    }
    for subcommand in [&["approvals", "list"][..], &["connections", "list"], &["doctor"]] {
        assert_has(&files.run(subcommand).stdout, &["is trusted in", "approvals withdraw"]);
    }
    for tool in ["open_workspace", "server_status"] {
        assert_has(&chat.text(tool, json!({})), &["trusts you", "10 more minutes"]);
    }
    console.post(&format!("/approvals/{id}/withdraw"), json!({}), &[]);
    pending(&chat, &unconfined("echo first"));
}

#[test]
fn trust_is_not_listed_again_among_the_revoked_connections() {
    let server = Server::start();
    let files = &server.files;
    trust(files, &server.connect("guarded").0, "10m");
    files.run(&["stdio", "--name", "editor"]);
    let listed: Value = serde_json::from_str(&files.run(&["connections", "list", "--json"]).stdout).unwrap();
    files.run(&["connections", "revoke", listed["connections"][1]["id"].as_str().unwrap()]);
    let listed = files.run(&["connections", "list"]).stdout;
    assert_has(&listed, &["Revoked;"]);
    assert_eq!(listed.matches("is trusted in").count(), 1, "{listed}");
}

#[test]
fn always_covers_another_spelling_of_the_same_call() {
    let server = Server::start();
    let (chat, _) = server.connect("guarded");
    server.files.write("sub/a", "");
    for (first, second) in [(".", "./"), ("sub/", "./sub")] {
        answer(
            &server.files,
            &["allow", &pending(&chat, &with(unconfined("echo x\n"), json!({"cwd": first}))), "--always"],
        );
        chat.call("run_command", with(unconfined("echo x "), json!({"cwd": second})));
    }
}

#[test]
fn an_unused_approval_is_taken_back_in_the_console() {
    let server = Server::start();
    let (chat, _) = server.connect("guarded");
    let id = pending(&chat, &unconfined("echo first"));
    answer(&server.files, &["allow", &id]);
    let console = Browser::sign_in(&server);
    assert_has(
        &console.page("/approvals"),
        &["not used yet", "echo first", &format!("action=\"/console/approvals/{id}\"")],
    );
    console.post(&format!("/approvals/{id}"), json!({"answer": "deny"}), &[]);
    chat.refuses("run_command", unconfined("echo first"), "approval_denied");
}

#[test]
fn a_refusal_names_the_tool_that_needs_no_approval() {
    let server = Server::start();
    let (chat, _) = server.connect("guarded");
    for (command, tool) in
        [("git status -s", "git_changes"), ("Get-Content a", "read_file"), ("mv a b", "manage_files")]
    {
        assert_has(&chat.refuses("run_command", unconfined(command), "approval_pending"), &[tool]);
    }
    assert!(!chat.refuses("run_command", unconfined("git commit"), "approval_pending").contains("no approval"));
}

#[test]
fn a_call_waits_for_the_owner_beyond_the_default_of_its_wait() {
    let server = Server::start();
    let (chat, _) = server.connect("guarded");
    let call = json!({"command": "echo x", "unconfined": true});
    let ran = crate::approvals::while_it_waits(&server.files, &chat, "run_command", call, |request| {
        let asked = std::time::Instant::now();
        wait_until("the default has passed", || asked.elapsed().as_secs() >= 6);
        answer(&server.files, &["allow", text(&request["id"])]);
    });
    assert_eq!(ran["approved"], true, "{ran}");
}

/// A rule's program is a batch file, whose arguments cmd reads once more.
#[cfg(windows)]
#[test]
fn a_rule_starts_its_program_and_not_one_in_the_working_folder() {
    let files = Sandbox::new();
    files.write_all(&[("../bin/tool.cmd", "@echo real %1 %2"), ("tool.cmd", "@echo planted")]);
    let path = format!("{};{}", files.home.join("bin").display(), std::env::var("PATH").unwrap());
    let server = Server::launch(&files, files.onputer().env("PATH", path));
    let (chat, _) = server.connect("guarded");
    answer(&files, &["allow", &pending(&chat, &unconfined("tool add a")), "--prefix", "tool add"]);
    assert_eq!(text(&unasked(&chat, "tool add b")["output"]).trim(), "real add b");
    for command in ["tool add %PATH%", "tool add \"a&b\"", "tool add a^b", "tool add a & tool", r".\tool add"] {
        pending(&chat, &unconfined(command));
    }
}
