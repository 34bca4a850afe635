//! Servers that are slow, silent or dying, and the end of a server's life.

use std::thread;

use super::*;

fn impatient() -> (Server, Stage) {
    staged(json!({"languageServerWaitSeconds": 1}))
}

/// With so short a wait, even a sound server may need a second call.
fn wait_until_it_answers(server: &Server) {
    wait_until("it answers", || server.attempt("search_code", uses_of_close()).unwrap()["total"] == 2);
}

#[test]
fn a_server_that_is_indexing_is_waited_for_or_named_but_never_believed() {
    let (server, stage) = impatient();
    stage.direct(json!({"indexing": true}));
    let calls =
        [("search_code", uses_of_close()), ("rename_symbol", close_to_shut()), ("check_code", json!({"paths": ["."]}))];
    for (tool, arguments) in calls {
        assert_has(&server.refuses(tool, arguments, "language_server_not_ready"), &["repeat the call"]);
    }
    assert_has(&server.refuses("search_code", uses_of_close(), "language_server_not_ready"), &["still indexing"]);
    stage.direct(json!({}));
    wait_until_it_answers(&server);
    assert_eq!(stage.starts().len(), 1);

    let (patient, stage) = staged(json!({}));
    stage.direct(json!({"indexing": true}));
    thread::scope(|scope| {
        scope.spawn(|| assert_finds_the_uses(&patient));
        patient.log_once_it_has("language server");
        stage.direct(json!({}));
    });
}

#[test]
fn an_answer_given_while_the_server_began_to_index_is_asked_for_again() {
    let (server, stage) = staged(json!({}));
    stage.direct(json!({"indexes_late": true}));
    assert_finds_the_uses(&server);
}

#[test]
fn a_silent_server_holds_up_no_other_call_and_is_replaced() {
    let (server, stage) = impatient();
    wait_until_it_answers(&server);
    stage.direct(json!({"ignores": "textDocument/references"}));
    for _ in 0..2 {
        assert_has(&server.refuses("search_code", uses_of_close(), "language_server_not_ready"), &["has not answered"]);
        server.text("search_code", json!({"query": "leave"}));
    }
    assert_has(&server.refuses("search_code", uses_of_close(), "language_server_failed"), &["was stopped"]);
    wait_until("it has ended", || !stage.is_running(0));
    stage.direct(json!({}));
    wait_until_it_answers(&server);
    assert_eq!(stage.starts().len(), 2);
}

#[test]
fn a_crash_is_an_error_and_the_next_call_starts_anew() {
    let (server, stage) = staged(json!({}));
    let before = server.files.tree();
    let crashes = [
        (json!({"dies_at": "textDocument/references"}), "search_code", uses_of_close(), "out of memory"),
        (json!({"dies_at": "textDocument/rename"}), "rename_symbol", close_to_shut(), "3"),
        (json!({"dies_at": "textDocument/diagnostic"}), "check_code", json!({"paths": ["."]}), "out of memory"),
        (json!({"babbles_at": "textDocument/references"}), "search_code", uses_of_close(), "Please wait!"),
    ];
    for (round, (script, tool, arguments, cause)) in crashes.into_iter().enumerate() {
        stage.direct(script);
        assert_has(&server.refuses(tool, arguments, "language_server_failed"), &[cause, "starts it again"]);
        stage.direct(json!({}));
        assert_finds_the_uses(&server);
        assert_eq!(stage.starts().len(), round + 2);
    }
    assert_eq!(server.files.tree(), before);
}

#[test]
fn a_server_that_does_not_start_is_named_with_its_last_words() {
    let (server, stage) = staged(json!({}));
    stage.direct(json!({"dies_at": "initialize"}));
    assert_goes_by_the_name(&server, &["does not start", "out of memory"]);
    assert_has(&server.files.run(&["doctor"]).stdout, &["Python: scripted-language-server does not start", "is off"]);
}

#[test]
fn an_idle_server_stops_and_starts_again_when_it_is_needed() {
    let (server, stage) = staged(json!({"languageServerIdleSeconds": 1}));
    assert_finds_the_uses(&server);
    wait_until("it has ended", || !stage.is_running(0));
    assert_finds_the_uses(&server);
}

#[test]
fn the_server_that_was_used_longest_ago_makes_room() {
    let files = Sandbox::empty();
    let roots: Vec<_> = (0..7).map(|number| files.root.join(number.to_string())).collect();
    let stage = Stage::set(&files, json!({"roots": roots}));
    for number in 0..7 {
        files.write(&format!("{number}/door.py"), "door.close = 1\ndoor.close()\n");
    }
    let server = Server::on(&files);
    for workspace in [0, 1, 2, 3, 4, 5, 0, 6] {
        assert_eq!(server.call("search_code", with(uses_of_close(), json!({"workspace": workspace})))["total"], 1);
    }
    wait_until("the second has ended", || !stage.is_running(1));
    assert_eq!((0..7).filter(|start| stage.is_running(*start)).count(), 6);
}

#[test]
fn calls_at_once_share_one_server() {
    let (server, stage) = staged(json!({}));
    thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| assert_finds_the_uses(&server)))));
    assert_eq!(stage.starts().len(), 1);
}

#[cfg(unix)]
#[test]
fn shutting_down_ends_a_server_that_hangs() {
    let (mut server, stage) = staged(json!({}));
    stage.direct(json!({"holds": "textDocument/references"}));
    let client = Client::new(&server.origin, TOKEN);
    thread::scope(|scope| {
        scope.spawn(|| client.attempt("search_code", uses_of_close()));
        wait_until("it hangs", || stage.folder.join("held").exists());
        assert_eq!(server.end_with(rustix::process::Signal::TERM), Some(0));
    });
    assert!(!stage.is_running(0));
}

#[test]
fn doctor_gives_the_cause_of_a_failed_start_and_not_its_backtrace() {
    let files = Sandbox::empty();
    let frames = "  11: proxy::main\n             at ./src/main.rs:58:16\n".repeat(20);
    let output = format!("error: Unknown binary 'rust-analyzer'\n\nStack backtrace:\n{frames}");
    Stage::set(&files, json!({})).direct(json!({"fails_to_start": output}));
    assert_has(&files.run(&["doctor"]).stdout, &["1: error: Unknown binary 'rust-analyzer');"]);
}
