//! The index is derived from the logs, and may never change an answer.

use std::fs;
use std::path::PathBuf;

use onputer_testkit::*;

use super::verify;
use crate::caches::replace_unseen;
use crate::console::Browser;

/// A history that is so large that a start trusts the stamps of its logs, with a write, its undo, and a command that made a file.
struct Past {
    files: Sandbox,
    written: Value,
    undone: Value,
    ran: Value,
    idle_task: Value,
}

impl Past {
    fn make(server: &Server) -> Self {
        let files = server.files.clone();
        let server = server.in_workspace(0);
        let written = server.call("write_file", json!({"path": "a", "content": "x"}));
        let undone = server.undo(&written);
        let ran = server.call("run_command", shell("echo 1 > b; echo out", "echo 1 >b& echo out"));
        let idle_task = server.start_task();
        server.call("finish_task", json!({"task_id": idle_task}));
        for _ in 0..200 {
            server.start_task();
        }
        let_files_settle();
        Self { files, written, undone, ran, idle_task }
    }

    fn log(&self, task_id: &Value) -> PathBuf {
        self.files.history().join(text(task_id)).join("events.jsonl")
    }

    fn view(&self, server: &Server) -> Value {
        let short = |id: &Value| text(id)[..8].to_owned();
        let calls = [
            ("list_tasks", json!({"offset": 195, "limit": 20})),
            ("list_tasks", json!({"include_automatic": false, "offset": 199})),
            ("open_workspace", json!({})),
            ("list_processes", json!({})),
            ("list_changes", json!({"since": short(&self.written["operation_id"])})),
            ("read_task", json!({"task_id": short(&self.undone["task_id"])})),
        ];
        let mut view: Vec<_> = calls.into_iter().map(|(tool, arguments)| server.call(tool, arguments)).collect();
        // The rest of this answer depends on whether the server that is asked has run the command.
        let process = server.call("read_process", json!({"process_id": short(&self.ran["process_id"])}));
        assert_has(text(&process["output"]), &["out"]);
        view.push(process["state"].clone());
        view.into()
    }
}

#[test]
fn a_damaged_or_deleted_index_loses_nothing() {
    let mut server = Server::start();
    let past = Past::make(&server);
    let view = past.view(&server);
    let index = past.files.history().join("index.db");
    server.restart();
    assert_eq!(past.view(&server), view);
    server.kill();
    // This moves the write-ahead log into the file.
    verify(&past.files, 0);
    let whole = fs::read(&index).unwrap();
    let mut renamed = whole.clone();
    for at in memchr::memmem::find_iter(&whole, br#""path":"b""#) {
        renamed[at + 8] = b'c';
    }
    assert!(renamed != whole);
    for content in [Some(&b"damaged"[..]), Some(&whole[..whole.len() / 2]), Some(&renamed), None] {
        server.kill();
        let _ = fs::remove_file(index.with_extension("db-wal"));
        match content {
            Some(content) => fs::write(&index, content).unwrap(),
            None => fs::remove_file(&index).unwrap(),
        }
        server = Server::on(&past.files);
        assert_eq!(past.view(&server), view);
    }
    server.restart();
    assert_has(&Browser::sign_in(&server).page(""), &[">b</a>"]);
    assert_eq!(server.undo(&past.written)["applied"], false);
    server.undo(&past.ran);
    server.undo(&past.undone);
    assert_eq!(Vec::from_iter(past.files.tree().into_keys()), ["a"]);
    let open = server.call("list_tasks", json!({"offset": 100, "limit": 1}))["tasks"][0]["task_id"].take();
    server.call("write_file", json!({"task_id": open, "path": "c", "content": "x"}));
    server.restart();
    assert_eq!(server.call("list_tasks", json!({"limit": 1}))["tasks"][0]["task_id"], open);
    assert_eq!(past.files.run(&["history", "verify"]).code, Some(0));
}

#[test]
fn damage_to_a_verified_log_shows_when_it_is_read_and_stops_the_next_start() {
    let files = Sandbox::new();
    let mut server = Server::launch(&files, files.onputer().env("ONPUTER_TEST_FAULT_TIDY_MS", "50"));
    let past = Past::make(&server);
    let log = past.log(&past.idle_task);
    wait_until("the running server reads the task from the disk again", || {
        replace_unseen(log.clone(), "작업", "변조");
        let has_noticed =
            server.attempt("read_task", json!({"task_id": past.idle_task})).unwrap().get("error").is_some();
        if !has_noticed {
            replace_unseen(log.clone(), "변조", "작업");
            let_files_settle();
            let_files_settle();
        }
        has_noticed
    });
    assert_has(
        &server.refuses("read_task", json!({"task_id": past.idle_task}), "history_unavailable"),
        &["history verify"],
    );
    let note = json!({"task_id": past.idle_task, "note": "x"});
    assert_has(&server.connect("write").0.refuses("note_task", note, "not_permitted"), &["history verify"]);
    server.undo(&past.ran);
    server.kill();
    assert_has(&files.run(&[]).stderr, &[text(&past.idle_task), "hash does not match"]);

    assert_has(&files.run(&["history", "verify", "--quarantine"]).stdout, &[text(&past.idle_task)]);
    let server = Server::on(&files);
    server.refuses("read_task", json!({"task_id": past.idle_task}), "task_not_found");
    assert_eq!(server.call("list_tasks", json!({}))["total"], 204);
}

#[cfg(target_os = "linux")]
#[test]
fn a_start_reads_no_log_that_is_as_it_was_verified() {
    let mut server = Server::start();
    let task_id = server.start_task();
    for _ in 0..150 {
        server.call("note_task", json!({"task_id": task_id, "note": "가".repeat(2000)}));
    }
    let past = Past::make(&server);
    let [verifying, remembering] = [(); 2].map(|()| {
        server.kill();
        // This moves the write-ahead log, which a start would read too, into the index.
        verify(&past.files, 0);
        server.restart();
        crate::caches::bytes_read(&server)
    });
    let log_bytes = past.log(&task_id).metadata().unwrap().len() as usize;
    assert!(remembering < log_bytes && log_bytes < verifying, "{remembering} {log_bytes} {verifying}");
}

#[test]
fn a_damaged_task_is_named_in_its_own_workspace_and_holds_up_no_other() {
    let files = Sandbox::new();
    let other = files.home.join("other");
    fs::create_dir(&other).unwrap();
    files.configure(json!({"roots": [files.root, other]}));
    let mut server = Server::on(&files);
    let elsewhere = server.call("write_file", json!({"workspace": 1, "path": "a", "content": "x"}));
    let past = Past::make(&server);
    server.restart();
    server.kill();
    fs::remove_file(files.history().join("index.db")).unwrap();
    server = Server::on(&files);
    let (task_id, log) = (&past.ran["task_id"], past.log(&past.ran["task_id"]));
    replace_unseen(log.clone(), "run_command", "run_dommand");

    for (tool, arguments) in [
        ("list_tasks", json!({"offset": 200})),
        ("list_processes", json!({})),
        ("read_task", json!({"task_id": task_id})),
    ] {
        assert_has(&server.refuses(tool, arguments, "history_unavailable"), &[text(task_id), "history verify"]);
    }
    server.refuses("read_task", json!({"workspace": 1, "task_id": task_id}), "task_not_found");
    let undo = json!({"workspace": 1, "target_operation_id": elsewhere["operation_id"]});
    assert_eq!(server.call("undo_changes", undo)["applied"], true);
    let cookie = Browser::sign_in(&server).cookie;
    let page = server.send("GET", &format!("/console/tasks/{}", text(task_id)), &[("cookie", &cookie)], "");
    assert_has(&page.body, &["history verify"]);

    replace_unseen(log, "run_dommand", "run_command");
    assert_eq!(server.undo(&past.ran)["applied"], true);
}

/// A log is empty for a moment while an editor or a sync tool saves it.
#[test]
fn a_task_whose_log_is_empty_or_cut_for_a_while_keeps_its_changes() {
    let mut server = Server::start();
    let past = Past::make(&server);
    server.restart();
    server.kill();
    fs::remove_file(past.files.history().join("index.db")).unwrap();
    server = Server::on(&past.files);
    let (task_id, log) = (&past.ran["task_id"], past.log(&past.ran["task_id"]));
    let events = fs::read(&log).unwrap();

    for kept in [0, memchr::memchr(b'\n', &events).unwrap() + 1] {
        fs::write(&log, &events[..kept]).unwrap();
        assert_has(&server.refuses("undo_changes", target(&past.ran), "history_unavailable"), &[text(task_id)]);
        assert_has(&server.text("list_changes", json!({})), &["added b"]);
    }
    fs::write(&log, events).unwrap();
    assert_eq!(server.undo(&past.ran)["applied"], true);
}

#[test]
fn a_task_that_comes_back_from_an_archive_is_known_to_have_been_undone() {
    let mut server = Server::start();
    let written = server.call("write_file", json!({"path": "a", "content": "x"}));
    server.undo(&written);
    server.kill();
    let (folder, archived) = (server.files.history().join(text(&written["task_id"])), server.files.home.join("old"));
    fs::rename(&folder, &archived).unwrap();
    server.restart();
    assert_eq!(server.call("list_tasks", json!({}))["total"], 1);
    server.kill();
    fs::rename(&archived, &folder).unwrap();
    server.restart();
    server.files.write("a", "x");
    assert_eq!(server.undo(&written)["reason"], "It has been undone already.");
}

#[test]
fn verify_deletes_a_damaged_index() {
    let mut server = Server::start();
    let written = server.call("write_file", json!({"path": "a", "content": "x"}));
    server.text("list_changes", json!({}));
    assert!(!verify(&server.files, 0).contains("index.db"));
    server.kill();
    assert!(!verify(&server.files, 0).contains("index.db"));
    let index = server.files.history().join("index.db");
    let mut bytes = fs::read(&index).unwrap();
    let at = memchr::memmem::find(&bytes, br#""path":"a""#).unwrap();
    bytes[at + 8] = b'b';
    fs::write(&index, bytes).unwrap();
    assert_has(&verify(&server.files, 0), &["index.db was damaged"]);
    assert!(!index.exists());
    server.restart();
    assert_eq!(server.undo(&written)["applied"], true);
}
