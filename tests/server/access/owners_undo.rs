//! The settings that hold chats back never keep the owner from undoing.

use onputer_testkit::*;

use crate::console::Browser;

/// A server on which a command has made `made`, and whose config then got this change. Also that command's task.
fn after_an_accident(change: &Value) -> (Server, String) {
    let server = Server::start();
    let ran = server.call("run_command", shell("echo > made", "echo.> made"));
    server.reconfigure(change.clone());
    server.refuses("undo_changes", target(&ran), "not_permitted");
    (server, text(&ran["task_id"]).to_owned())
}

fn settings() -> [Value; 2] {
    [json!({"readOnly": true}), json!({"allowCommands": false})]
}

#[test]
fn the_command_line_undoes_with_or_without_a_running_server() {
    for change in settings() {
        for is_running in [true, false] {
            let (mut server, task_id) = after_an_accident(&change);
            if !is_running {
                server.kill();
            }
            let run = server.files.run(&["undo", "--task", &task_id, "--yes"]);
            assert_eq!((run.code, server.files.exists("made")), (Some(0), false), "{}", run.stderr);
        }
    }
}

#[test]
fn the_console_undoes() {
    for change in settings() {
        let (server, task_id) = after_an_accident(&change);
        let console = Browser::sign_in(&server);
        assert_has(&console.page(""), &["Take back"]);
        console.undo_task(&task_id);
        assert!(!server.files.exists("made"));
    }
}

#[test]
fn the_command_lines_token_is_masked_and_ends_with_its_run() {
    let mut server = Server::start();
    let address: Value = serde_json::from_slice(&server.files.bytes("../.onputer/address.json")).unwrap();
    let token = text(&address["command_line_token"]);
    let shown = server.call("run_command", shell(&format!("echo {token}"), &format!("echo {token}")));
    assert_has(text(&shown["output"]), &["[REDACTED]"]);
    server.restart();
    assert_eq!(Client::new(&server.origin, token).post(&[], "{}").status, 401);
}
