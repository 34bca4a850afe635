//! What leaves the history and the store with age, and what must stay.

use onputer_testkit::*;

use crate::record::{NOISE_BYTES, noise, rewrite_log};

/// Moves a stopped server's task into the distant past, with a chain that still verifies.
fn age(files: &Sandbox, result: &Value) {
    rewrite_log(files, &result["task_id"], |event| event["time"] = json!("2020-01-01T00:00:00.000Z"));
}

fn wait_until_store_holds(files: &Sandbox, noisy_files: u64) {
    let stored = || files.history().join("contents.db").metadata().unwrap().len() / NOISE_BYTES;
    wait_until("the store has shrunk", || stored() == noisy_files);
}

#[test]
fn an_expired_task_takes_only_its_own_contents_with_it() {
    let mut server = Server::with(json!({"historyRetentionDays": 30}));
    let files = server.files.clone();
    for (seed, name) in [(1, "old"), (2, "recent"), (3, "untouched")] {
        files.write(name, noise(seed));
    }
    let old = server.call("run_command", shell("rm old", "del old"));
    let before = files.tree();
    let recent = server.call("run_command", shell("rm recent", "del recent"));
    wait_until_store_holds(&files, 3);
    server.kill();
    age(&files, &old);
    server.restart();
    wait_until_store_holds(&files, 2);
    server.refuses("undo_changes", json!({"target_task_id": old["task_id"]}), "task_not_found");
    server.chat_undo(&server.call("run_command", shell("rm untouched", "del untouched")));
    server.chat_undo(&recent);
    assert!(files.tree() == before);
}

#[test]
fn a_start_makes_room_in_a_store_that_the_owners_edits_have_filled() {
    let mut server = Server::with(json!({"snapshotMaxBytes": 4 * NOISE_BYTES}));
    let files = server.files.clone();
    for seed in 0..3 {
        files.write("drawing", noise(seed));
        server.text("run_command", shell("true", "exit 0"));
    }
    wait_until_store_holds(&files, 3);
    server.restart();
    wait_until_store_holds(&files, 1);
    server.chat_undo(&server.call("run_command", shell("rm drawing", "del drawing")));
    assert!(files.bytes("drawing") == noise(2));
}

#[test]
fn an_undo_stays_as_long_as_what_it_reversed() {
    let mut server = Server::with(json!({"historyRetentionDays": 30}));
    let files = server.files.clone();
    let written = server.call("write_file", json!({"path": "a", "content": "x"}));
    let undone = server.undo(&written);
    server.kill();
    age(&files, &undone);
    server.restart();
    files.write("a", "x");
    let again = server.call("undo_changes", with(target(&written), json!({"dry_run": true})));
    assert_eq!(again["reason"], "It has been undone already.");
    server.kill();
    age(&files, &written);
    server.restart();
    assert_eq!([&written, &undone].map(|call| files.history().join(text(&call["task_id"])).exists()), [false, false]);
    assert_eq!(server.call("list_changes", json!({}))["total"], 0);
}
