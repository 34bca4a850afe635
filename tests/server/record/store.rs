//! A damaged store is named, mends itself or is set aside, and never ends undo for later work.

use std::fs;
use std::path::PathBuf;

use onputer_testkit::*;

use super::{noise, verify};

fn store_of(server: &Server) -> PathBuf {
    server.files.history().join("contents.db")
}

fn remove(server: &Server, path: &str) -> Value {
    server.call("run_command", shell(&format!("rm {path}"), &format!("del {path}")))
}

/// A server whose store has `kept`, and `gone`, which the returned command has deleted.
fn server_with_a_store() -> (Server, Value) {
    let server = Server::start();
    server.files.write("gone", noise(1));
    let removed = remove(&server, "gone");
    server.files.write("kept", noise(2));
    server.text("run_command", shell("true", "exit 0"));
    verify(&server.files, 0);
    (server, removed)
}

/// Noise is stored as it is, so the middle of a file's content can be found in the store.
fn place_of(store: &[u8], content: &[u8]) -> usize {
    content[content.len() / 2..].chunks(16).find_map(|part| memchr::memmem::find(store, part)).unwrap()
}

fn edit_store(server: &Server, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(store_of(server)).unwrap();
    edit(&mut bytes);
    fs::write(store_of(server), bytes).unwrap();
}

#[track_caller]
fn assert_later_work_can_be_undone(server: &Server) {
    server.files.write("new.txt", "new");
    let before = server.files.tree();
    let removed = remove(server, "new.txt kept");
    assert_eq!(pick(&removed, &["warnings", "not_saved"]), json!([null, null]));
    server.undo(&removed);
    assert!(server.files.tree() == before);
}

const DAMAGE: [fn(&mut Vec<u8>); 5] = [
    |bytes| *bytes = b"no database".repeat(1000),
    |bytes| bytes.truncate(bytes.len() / 2),
    |bytes| bytes.clear(),
    |bytes| bytes[2 * 8192..5 * 8192].fill(0xff),
    |bytes| {
        let at = place_of(bytes, &noise(2));
        bytes[at - at % 8192..][..8192].fill(0xff);
    },
];

#[test]
fn a_damaged_store_is_named_and_the_next_command_can_be_undone() {
    for (number, damage) in DAMAGE.into_iter().enumerate() {
        let (mut server, _) = server_with_a_store();
        server.kill();
        edit_store(&server, damage);
        let damaged = fs::read(store_of(&server)).unwrap();
        assert_has(&verify(&server.files, 1), &["contents.db"]);
        fs::write(store_of(&server), &damaged).unwrap();
        assert_has(&server.files.run(&["doctor"]).stdout, &["FAIL  history", "contents.db"]);
        fs::write(store_of(&server), &damaged).unwrap();
        server.restart();
        assert_later_work_can_be_undone(&server);
        let is_set_aside = server.files.history().join("quarantine/contents.db").exists();
        assert_eq!(is_set_aside, !damaged.is_empty(), "damage {number}");
    }
}

#[test]
fn a_store_that_is_damaged_beside_a_running_server_ends_no_later_undo() {
    for damage in DAMAGE {
        let (server, _) = server_with_a_store();
        edit_store(&server, damage);
        assert_later_work_can_be_undone(&server);
    }
}

#[test]
fn what_is_sound_in_a_damaged_store_can_still_be_undone() {
    let (mut server, removed) = server_with_a_store();
    server.kill();
    edit_store(&server, DAMAGE[4]);
    server.restart();
    assert_later_work_can_be_undone(&server);
    server.undo(&removed);
    assert!(server.files.bytes("gone") == noise(1));
    verify(&server.files, 0);
}

#[test]
fn a_deleted_store_is_named_with_the_tasks_that_needed_it() {
    let (mut server, removed) = server_with_a_store();
    server.kill();
    fs::remove_file(store_of(&server)).unwrap();
    assert_has(&verify(&server.files, 1), &["contents.db is missing", text(&removed["task_id"])]);
    server.restart();
    assert_later_work_can_be_undone(&server);
    server.refuses("undo_changes", target(&removed), "originals_unavailable");
    assert_has(&verify(&server.files, 1), &[text(&removed["task_id"]), "what 1 of its files held"]);
    let report = server.files.run(&["doctor"]).stdout;
    assert!(report.contains("lost what it takes to undo 1") && !report.contains("FAIL  history"), "{report}");
}

#[test]
fn verify_finds_a_flipped_bit_and_the_file_is_saved_again() {
    let (server, _) = server_with_a_store();
    // From here on a scan trusts what it has saved of the file.
    let_files_settle();
    server.text("run_command", shell("true", "exit 0"));
    edit_store(&server, |bytes| {
        let at = place_of(bytes, &noise(2));
        bytes[at] ^= 1;
    });
    assert_has(&verify(&server.files, 1), &["contents.db had damaged pieces (1)"]);
    verify(&server.files, 0);
    assert_later_work_can_be_undone(&server);
}

#[test]
fn a_flipped_bit_is_mended_before_the_first_command_without_verify() {
    let (mut server, _) = server_with_a_store();
    server.kill();
    edit_store(&server, |bytes| {
        let at = place_of(bytes, &noise(2));
        bytes[at] ^= 1;
    });
    server.restart();
    assert_later_work_can_be_undone(&server);
}

#[test]
fn a_store_that_cannot_be_opened_stops_no_command() {
    let server = Server::start();
    fs::create_dir(store_of(&server)).unwrap();
    let reply = server.text("run_command", shell("echo > made", "echo.> made"));
    assert_has(&reply, &["cannot be undone", "contents.db"]);
    assert!(server.files.exists("made"));
}
