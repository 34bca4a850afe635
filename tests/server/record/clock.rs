//! A clock that was wrong, and a task that was moved aside, must not make an undo or retention take too much in silence.

use std::fs;

use jiff::Timestamp;
use onputer_testkit::*;

use super::log_of;

const YEAR_HOURS: i64 = 365 * 24;

fn restart_with_clock_ahead(server: &mut Server, hours: i64) {
    server.kill();
    let files = server.files.clone();
    *server = Server::launch(&files, files.onputer().env("ONPUTER_TEST_FAULT_CLOCK_HOURS", hours.to_string()));
}

fn write(server: &Server, path: &str) -> Value {
    server.call("write_file", json!({"path": path, "content": "x"}))
}

fn names(server: &Server) -> Vec<String> {
    server.files.tree().into_keys().collect()
}

/// A time that is after every event so far, although the log keeps only milliseconds.
fn moment() -> String {
    let moment = Timestamp::now() + jiff::SignedDuration::from_millis(2);
    wait_until("the moment has passed", || Timestamp::now().as_millisecond() > moment.as_millisecond());
    moment.to_string()
}

#[test]
fn since_means_real_time_after_a_call_with_the_clock_ahead() {
    require!(cfg!(debug_assertions), "a debug build");
    let mut server = Server::start();
    let before_all = moment();
    write(&server, "first");
    restart_with_clock_ahead(&mut server, 2);
    write(&server, "ahead");
    server.restart();
    write(&server, "older");
    let since = moment();
    let read = server.call("read_file", json!({"task_id": server.start_task(), "path": "first"}));
    write(&server, "newer");
    server.text("run_command", shell("echo > by-command", "echo. >by-command"));

    for since in [json!(since), read["operation_id"].clone()] {
        assert_eq!(
            column(&server.call("list_changes", json!({"since": since}))["changes"], "path"),
            json!(["by-command", "newer"])
        );
    }
    assert_eq!(server.call("undo_changes", json!({"since": since})).get("warnings"), None);
    assert_eq!(names(&server), ["ahead", "first", "older"]);
    server.text("undo_changes", json!({"since": before_all}));
    assert_eq!(names(&server), [""; 0]);
}

#[test]
fn a_change_whose_real_time_is_unknown_is_left_and_named() {
    require!(cfg!(debug_assertions), "a debug build");
    let mut server = Server::start();
    restart_with_clock_ahead(&mut server, 2);
    let ahead = write(&server, "ahead");
    server.restart();
    let since = moment();
    write(&server, "newer");
    assert_has(&server.text("undo_changes", json!({"since": since})), &["clock was wrong", "left: ahead"]);
    assert_eq!(names(&server), ["ahead"]);
    server.text("undo_changes", json!({"since": ahead["operation_id"]}));
    assert_eq!(names(&server), [""; 0]);
}

#[test]
fn changes_around_a_call_with_the_clock_behind_are_not_left_in_silence() {
    require!(cfg!(debug_assertions), "a debug build");
    let mut server = Server::start();
    let since = moment();
    write(&server, "before");
    let later = moment();
    restart_with_clock_ahead(&mut server, -2);
    write(&server, "behind");
    server.restart();
    assert_has(&server.text("undo_changes", json!({"since": since})), &["clock was wrong", "left: before, behind."]);
    assert_has(&server.text("undo_changes", json!({"since": later})), &["clock was wrong", "left: behind."]);
}

#[test]
fn retention_believes_a_jump_of_the_clock_only_after_a_day() {
    require!(cfg!(debug_assertions), "a debug build");
    let mut server = Server::with(json!({"historyRetentionDays": 30}));
    let log = log_of(&server.files, &write(&server, "a")["task_id"]);
    restart_with_clock_ahead(&mut server, YEAR_HOURS);
    write(&server, "b");
    for hours in [YEAR_HOURS + 1, 0, 2 * YEAR_HOURS, 2 * YEAR_HOURS + 23] {
        server.kill();
        fs::remove_file(server.files.history().join("index.db")).unwrap();
        restart_with_clock_ahead(&mut server, hours);
        assert!(log.exists(), "{hours} hours ahead");
    }
    restart_with_clock_ahead(&mut server, 2 * YEAR_HOURS + 25);
    assert!(!log.exists());
}

#[test]
fn an_undo_says_what_it_leaves_of_a_task_in_quarantine() {
    let mut server = Server::start();
    let earlier = write(&server, "earlier");
    let since = moment();
    write(&server, "sound");
    let damaged = write(&server, "손상");
    server.kill();
    for call in [&earlier, &damaged] {
        let log = log_of(&server.files, &call["task_id"]);
        fs::write(&log, fs::read_to_string(&log).unwrap().replace("\"ok\":true", "\"ok\":false")).unwrap();
    }
    server.files.run(&["history", "verify", "--quarantine"]);
    server.restart();
    let reply = server.text("undo_changes", json!({"since": since}));
    assert_has(&reply, &["quarantine", &format!("(tasks {}): 손상.", text(&damaged["task_id"]))]);
    assert_eq!(names(&server), ["earlier", "손상"]);
    assert!(!server.text("undo_changes", json!({"since": moment()})).contains("quarantine"));
}
