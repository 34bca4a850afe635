//! What the tests of the real binary work with: a scratch home with a workspace in it, a server running on it, a client,
//! and stand-ins for what cannot run in a test. It imports nothing of onputer.

mod client;
pub mod owngit;
mod sandbox;
mod server;

use std::io::Write;
use std::time::{Duration, Instant};

pub use client::{Answer, Client};
pub use sandbox::{Run, Sandbox, TOKEN, Tree, program, sha256};
pub use serde_json::{Value, json};
pub use server::Server;

/// Leaves a test whose precondition this system does not meet. See [`note_skip`].
#[macro_export]
macro_rules! require {
    ($holds:expr, $need:literal) => {
        if !$holds {
            $crate::note_skip($need);
            return;
        }
    };
}

/// Says that the running test is skipped, past the capture of output. If `EXPECTED_SKIPS` is set, as `.ci/run` sets it,
/// the test fails unless its need is one of those in the variable, which has `|` between them.
#[track_caller]
pub fn note_skip(need: &str) {
    if let Ok(expected) = std::env::var("EXPECTED_SKIPS") {
        assert!(expected.split('|').any(|listed| listed == need), "this needs {need}, which is not in EXPECTED_SKIPS");
    }
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: needs {need}\n").as_bytes()).unwrap();
}

pub fn has_program(name: &str) -> bool {
    std::process::Command::new(name).arg("--version").output().is_ok_and(|output| !output.stdout.is_empty())
}

/// This build's binary. Cargo names it to each integration test that it runs.
pub fn built_binary() -> std::path::PathBuf {
    std::env::var_os("CARGO_BIN_EXE_onputer").expect("the tests are run by `cargo test`").into()
}

/// One of the programs in this crate's `programs` folder.
pub fn stand_in_program(name: &str) -> std::path::PathBuf {
    let folder = built_binary().with_file_name("examples");
    let built = folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
    assert!(built.exists(), "run `cargo test` with no target named, or `cargo build --examples` first");
    built
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Waits until a command that has just started, or made its last change, no longer counts as working.
pub fn let_the_command_rest() {
    let started = Instant::now();
    wait_until("the command has rested", || started.elapsed() > Duration::from_millis(3300));
}

/// Waits until what has been written so far is too old to share its time with a later write, on any file system.
pub fn let_files_settle() {
    let written = Instant::now();
    wait_until("the files have settled", || written.elapsed() > Duration::from_millis(2100));
}

/// One key of every item in an array.
pub fn column(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

/// Some keys of an object, to compare as a whole.
pub fn pick(object: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| object[key].clone()).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

pub fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// A seeded source of choices.
pub fn seeded(seed: u64) -> fastrand::Rng {
    fastrand::Rng::with_seed(seed)
}

/// Commands for the shell that every system of this kind really has; wine's PowerShell runs nothing.
pub fn shell(unix: &str, cmd: &str) -> Value {
    if cfg!(windows) {
        json!({"command": cmd, "shell": "cmd", "wait_seconds": 45})
    } else {
        json!({"command": unix, "wait_seconds": 45})
    }
}

/// What a call gave: JSON on the programs' route, or text on the chats'.
pub trait CallResult {
    fn undo_arguments(&self) -> Value;
}

impl CallResult for Value {
    fn undo_arguments(&self) -> Value {
        json!({"target_task_id": self["task_id"], "target_operation_id": self["operation_id"]})
    }
}

impl CallResult for String {
    fn undo_arguments(&self) -> Value {
        json!({"target_operation_id": word_after(self, "operation_id")})
    }
}

/// The arguments of an undo of the call that gave this result.
pub fn target(result: &impl CallResult) -> Value {
    result.undo_arguments()
}

/// The word that follows a label such as `sha256` or `process_id` in what a chat reads.
#[track_caller]
pub fn word_after<'a>(page: &'a str, label: &str) -> &'a str {
    let Some((_, rest)) = page.split_once(&format!("{label} ")) else { panic!("no {label} in {page}") };
    rest.split([' ', ',', '\n']).next().unwrap()
}

/// The warnings in what a chat reads, one on each line.
pub fn warnings(page: &str) -> String {
    let warnings: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("! ")).collect();
    warnings.join("\n")
}

/// The start of the hash of these bytes, as a chat reads it.
pub fn short_sha256(bytes: impl AsRef<[u8]>) -> String {
    sha256(bytes)[..12].to_owned()
}

/// `base` with the members of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// A zombie counts as gone: in a container nobody may reap it.
#[cfg(unix)]
pub fn is_running(pid: &str) -> bool {
    let pid: i32 = pid.trim().parse().unwrap();
    let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    !is_zombie && rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid).unwrap()).is_ok()
}

/// Bytes that do not compress. They are the same for the same length.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    seeded(length as u64).fill(&mut bytes);
    bytes
}
