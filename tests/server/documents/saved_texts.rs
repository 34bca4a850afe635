//! The text of a document is saved, so that a restart need not read it again.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::samples::*;
use super::*;

fn saved_files(files: &Sandbox) -> Vec<PathBuf> {
    let entries = fs::read_dir(files.history().join("documents")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn found_lines(server: &Server) -> Value {
    column(&server.call("search_files", json!({"query": "계약"}))["matches"], "text")
}

/// A server that has read one document and has stopped, and the file in which it saved the text.
fn after_one_search() -> (Server, PathBuf) {
    let mut server = Server::start();
    server.files.write("a.hwp", hwp(0, "계약 하나"));
    assert_eq!(found_lines(&server), json!(["계약 하나"]));
    server.kill();
    let [saved] = saved_files(&server.files).try_into().unwrap();
    (server, saved)
}

#[test]
fn a_search_after_a_restart_takes_the_saved_text() {
    let (mut server, saved) = after_one_search();
    let plain = String::from_utf8(zstd::decode_all(&fs::read(&saved).unwrap()[..]).unwrap()).unwrap();
    fs::write(saved, zstd::encode_all(plain.replace("하나", "표시").as_bytes(), 1).unwrap()).unwrap();
    server.restart();
    assert_eq!(found_lines(&server), json!(["계약 표시"]));
}

#[test]
fn a_document_that_changed_while_the_server_was_down_is_read_again() {
    let (mut server, _) = after_one_search();
    server.files.write("a.hwp", hwp(0, "계약 다섯"));
    server.restart();
    assert_eq!(found_lines(&server), json!(["계약 다섯"]));
}

#[test]
fn a_saved_text_that_is_damaged_is_made_again() {
    let (mut server, saved) = after_one_search();
    let whole = fs::read(&saved).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 8] ^= 1;
    for content in [&flipped[..], &whole[..whole.len() - 4], b"", b"text"] {
        fs::write(&saved, content).unwrap();
        server.restart();
        assert_eq!((found_lines(&server), fs::read(&saved).unwrap()), (json!(["계약 하나"]), whole.clone()));
    }
}

#[test]
fn documents_are_read_even_if_nothing_can_be_saved() {
    let server = Server::start();
    fs::write(server.files.history().join("documents"), "a file in the folder's place").unwrap();
    server.files.write("a.hwp", hwp(0, "계약"));
    assert_eq!(found_lines(&server), json!(["계약"]));
}

#[test]
fn a_text_that_is_not_used_goes_no_later_than_the_history() {
    for (retention_days, unused_days) in [(0, 31), (90, 31), (2, 3)] {
        let (stopped, saved) = after_one_search();
        let files = &stopped.files;
        let used_lately = saved.with_extension("lately");
        fs::copy(&saved, &used_lately).unwrap();
        let used_at = SystemTime::now() - Duration::from_hours(24 * unused_days);
        fs::File::options().write(true).open(&saved).unwrap().set_modified(used_at).unwrap();
        files.configure(json!({"historyRetentionDays": retention_days}));
        let _server = Server::launch(files, files.onputer().env("ONPUTER_TEST_FAULT_TIDY_MS", "10"));
        wait_until("the text is deleted", || !saved.exists());
        assert_eq!(saved_files(files), [used_lately]);
    }
}

#[test]
fn with_undo_off_no_text_is_kept() {
    let (mut server, _) = after_one_search();
    server.files.configure(json!({"undo": false}));
    server.restart();
    assert_eq!((found_lines(&server), saved_files(&server.files)), (json!(["계약 하나"]), Vec::new()));
}

#[test]
fn a_chat_cannot_read_a_saved_text() {
    let (mut server, saved) = after_one_search();
    server.files.configure(json!({"roots": [server.files.history().parent()]}));
    server.restart();
    server.refuses("read_file", json!({"path": saved}), "denied_path");
}
