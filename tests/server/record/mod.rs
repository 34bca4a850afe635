//! The logs, the store and the index: what happens when one of them is damaged, or the clock is wrong.

mod clock;
mod index;
mod seals;
mod store;

use std::fs;
use std::path::PathBuf;

use onputer_testkit::*;

pub const NOISE_BYTES: u64 = 400_000;

/// Bytes that do not compress.
pub fn noise(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; NOISE_BYTES as usize];
    seeded(seed).fill(&mut bytes);
    bytes
}

fn log_of(files: &Sandbox, task_id: &Value) -> PathBuf {
    files.history().join(text(task_id)).join("events.jsonl")
}

/// Edits each event of a stopped server's task, and leaves a chain that still verifies.
pub fn rewrite_log(files: &Sandbox, task_id: &Value, edit: impl Fn(&mut Value)) {
    let mut rewritten = String::new();
    let mut previous = Value::Null;
    for line in fs::read_to_string(log_of(files, task_id)).unwrap().lines() {
        let mut event: Value = serde_json::from_str(line).unwrap();
        event.as_object_mut().unwrap().remove("hash");
        edit(&mut event);
        event["prev_hash"] = previous;
        event.sort_all_objects();
        previous = json!(sha256(event.to_string()));
        event["hash"] = previous.clone();
        rewritten += &format!("{event}\n");
    }
    fs::write(log_of(files, task_id), rewritten).unwrap();
}

/// What `history verify` prints, which must end with this exit code.
#[track_caller]
fn verify(files: &Sandbox, exit_code: i32) -> String {
    let run = files.run(&["history", "verify"]);
    assert_eq!(run.code, Some(exit_code), "{}{}", run.stdout, run.stderr);
    run.stdout
}
