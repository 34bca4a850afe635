//! Everything in a task's folder is covered by the hash chain of its log.

use std::fs;

use onputer_testkit::*;

use super::{log_of, verify};

#[test]
fn verify_names_any_file_of_a_task_that_is_deleted_cut_or_changed() {
    let server = Server::with(json!({"historyArtifactMaxBytes": 1 << 20}));
    let files = &server.files;
    files.write("long", "a line\n".repeat(200_000));
    let task_id = server.start_task();
    let keyed = json!({"task_id": task_id, "idempotency_key": "first", "path": "a", "content": "x"});
    server.text("write_file", keyed);
    server.text("run_command", with(shell("cat long; rm a", "type long& del a"), json!({"task_id": task_id})));
    verify(files, 0);

    let folder = files.history().join(text(&task_id));
    let mut sealed = Sandbox::files_in(&folder);
    sealed.remove("events.jsonl");
    assert_eq!(sealed.keys().filter(|name| name.ends_with(".undo")).count(), 2);
    for (name, bytes) in &sealed {
        let mut changed = bytes.clone();
        *changed.last_mut().unwrap() ^= 1;
        let file_name = name.split('/').next_back().unwrap();
        for damaged in [&changed[..], &bytes[..bytes.len() / 2]] {
            fs::write(folder.join(name), damaged).unwrap();
            assert_has(&verify(files, 1), &[file_name]);
        }
        fs::remove_file(folder.join(name)).unwrap();
        assert_has(&verify(files, 1), &[file_name, "missing"]);
        fs::write(folder.join(name), bytes).unwrap();
    }
}

#[test]
fn doctor_names_a_missing_list_of_changes() {
    let server = Server::start();
    let written = server.call("write_file", json!({"path": "a", "content": "x"}));
    let name = format!("{}.undo", text(&written["operation_id"]));
    fs::remove_file(log_of(&server.files, &written["task_id"]).with_file_name(&name)).unwrap();
    assert_has(&server.files.run(&["doctor"]).stdout, &["FAIL  history", &name]);
}

#[test]
fn a_write_whose_originals_are_not_kept_is_no_damage() {
    let server = Server::with(json!({"undo": false}));
    server.text("write_file", json!({"path": "a", "content": "x"}));
    assert!(Sandbox::files_in(&server.files.history()).keys().all(|name| !name.ends_with(".undo")));
    verify(&server.files, 0);
}

#[test]
fn who_made_a_call_cannot_be_changed_unseen() {
    let server = Server::start();
    let (chat, id) = server.connect("write");
    let written = chat.call("write_file", json!({"path": "a", "content": "x"}));
    let log = log_of(&server.files, &written["task_id"]);
    let caller = json!({"connection": {"id": id, "name": "대화"}}).to_string();
    fs::write(&log, fs::read_to_string(&log).unwrap().replace(&caller, "\"owner\"")).unwrap();
    assert_has(&verify(&server.files, 1), &["hash does not match"]);
}

#[test]
fn an_undo_does_not_follow_a_list_of_changes_that_was_altered() {
    let mut server = Server::start();
    let written = server.call("write_file", json!({"path": "made", "content": "x"}));
    server.kill();
    server.files.write("mine", "x");
    let name = format!("{}.undo", text(&written["operation_id"]));
    let list = log_of(&server.files, &written["task_id"]).with_file_name(name);
    fs::write(&list, fs::read_to_string(&list).unwrap().replace("made", "mine")).unwrap();
    server.restart();
    server.refuses("undo_changes", target(&written), "originals_unavailable");
    assert!(server.files.exists("mine"));
}

#[test]
fn a_log_that_is_emptied_or_deleted_is_named_and_an_undo_says_what_it_leaves() {
    for is_deleted in [false, true] {
        let mut server = Server::start();
        let since = jiff::Timestamp::now().to_string();
        let written = server.call("write_file", json!({"path": "a", "content": "x"}));
        server.kill();
        let log = log_of(&server.files, &written["task_id"]);
        if is_deleted { fs::remove_file(&log) } else { fs::write(&log, "") }.unwrap();
        assert_has(&verify(&server.files, 1), &["events.jsonl", "empty or missing"]);
        server.restart();
        server.log_once_it_has("has lost its log");
        assert_has(&server.text("undo_changes", json!({"since": since})), &["quarantine", text(&written["task_id"])]);
        verify(&server.files, 0);
    }
}

#[test]
fn a_list_of_changes_that_is_put_back_can_be_undone_again() {
    let mut server = Server::start();
    server.files.write("b", "x");
    let calls = [
        (server.call("write_file", json!({"path": "a", "content": "x"})), "undo"),
        (server.call("run_command", shell("rm b", "del b")), "1.undo"),
    ];
    for (call, extension) in calls {
        server.kill();
        let name = format!("{}.{extension}", text(&call["operation_id"]));
        let list = log_of(&server.files, &call["task_id"]).with_file_name(name);
        let backup = server.files.home.join("backup");
        fs::rename(&list, &backup).unwrap();
        fs::remove_file(server.files.history().join("index.db")).unwrap();
        server.restart();
        assert_has(&server.text("list_changes", json!({})), &["deleted b"]);
        server.refuses("undo_changes", target(&call), "originals_unavailable");
        fs::rename(&backup, &list).unwrap();
        server.restart();
        assert_eq!(server.undo(&call)["applied"], true);
    }
}
