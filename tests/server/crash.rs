//! Failures and kills in the middle of a write.

use std::thread;
use std::time::Duration;

use onputer_testkit::*;

use crate::files::apply_patch::arguments;

const PATCH: &str = "*** Begin Patch\n*** Update File: a\n@@\n-old\n+new\n*** Add File: new/b\n+b\n\
    *** Update File: d/c\n*** Move to: c\n*** End Patch";

/// `scripts/crash-soak` raises it.
pub fn kills() -> u64 {
    std::env::var("CRASH_KILLS").map_or(4, |count| count.parse().unwrap())
}

/// Strikes at each step in turn, until the write has no more.
fn at_each_step(fault: &str, check: impl Fn(&mut Server, Option<Value>)) {
    let mut server = Server::start();
    server.files.write_all(&[("a", "old\n"), ("d/c", "c\n")]);
    let before = server.files.tree();
    for step in 1.. {
        server.files.inject(fault, step);
        let result = server.attempt("apply_patch", arguments(&server, PATCH));
        if !server.files.fault_struck() {
            assert_eq!(step, 10, "the plan, two stagings, four placings, a sync and the record");
            return assert_eq!(
                server.files.hashes(),
                json!({"a": sha256("new\n"), "c": sha256("c\n"), "new/b": sha256("b\n")})
            );
        }
        check(&mut server, result);
        assert_eq!((&server.files.tree(), server.files.exists("new")), (&before, false), "{fault} at step {step}");
    }
}

#[test]
fn a_failure_or_a_panic_at_any_step_costs_one_call_and_no_file() {
    require!(cfg!(debug_assertions), "a debug build");
    at_each_step("fail", |_, result| assert_has(text(&result.unwrap()["error"]["message"]), &["injected failure"]));
    at_each_step("panic", |_, result| assert_eq!(result.unwrap()["error"]["code"], "internal_error"));
}

#[test]
fn a_crash_at_any_step_is_rolled_back_at_the_next_start() {
    require!(cfg!(debug_assertions), "a debug build");
    at_each_step("abort", |server, result| {
        assert_eq!(result, None);
        server.restart();
        assert_eq!(server.call("list_tasks", json!({}))["tasks"][0]["status"], "unknown");
    });
}

#[test]
fn a_rollback_leaves_alone_what_the_user_changed_since_and_says_so() {
    require!(cfg!(debug_assertions), "a debug build");
    let mut server = Server::start();
    server.files.write_all(&[("a", "old\n"), ("d/c", "c\n")]);
    server.files.inject("abort", 9);
    assert_eq!(server.attempt("apply_patch", arguments(&server, PATCH)), None);
    server.files.write("a", "mine\n");
    server.restart();
    assert_eq!(server.files.hashes(), json!({"a": sha256("mine\n"), "d/c": sha256("c\n")}));
    let report = server.call("list_tasks", json!({}))["tasks"][0]["rollbacks"][0].take();
    assert_eq!(pick(&report, &["restored", "left_alone", "failed"]), json!([["d/c", "new/b", "c"], ["a"], []]));
}

#[test]
fn a_rollback_touches_no_denied_path_that_its_record_names() {
    require!(cfg!(debug_assertions), "a debug build");
    let mut server = Server::start();
    server.files.inject("abort", 5);
    assert_eq!(server.attempt("write_file", json!({"path": "aenv", "content": "same"})), None);
    server.files.write(".env", "same");
    let history = Sandbox::files_in(&server.files.history());
    let (name, saved) = history.iter().find(|(name, _)| name.ends_with(".undo")).unwrap();
    let changed = String::from_utf8_lossy(saved).replace("aenv", ".env");
    std::fs::write(server.files.history().join(name), &changed).unwrap();
    crate::record::rewrite_log(&server.files, &json!(name.split('/').next()), |event| {
        if let Some(hash) = event.pointer_mut("/data/undo_file/sha256") {
            *hash = json!(sha256(changed.split_inclusive('\n').next().unwrap()));
        }
    });
    server.restart();
    assert_eq!(server.call("list_tasks", json!({}))["tasks"][0]["rollbacks"][0]["failed"], json!([".env"]));
    assert_eq!(server.files.text(".env"), "same");
}

#[test]
fn a_rollback_that_cannot_finish_names_the_files_that_are_left() {
    require!(cfg!(debug_assertions), "a debug build");
    let server = Server::start();
    server.files.write_all(&[("a", "old\n"), ("d/c", "c\n")]);
    server.files.inject("pause", 9);
    let message = thread::scope(|scope| {
        let call = scope.spawn(|| server.refuses("apply_patch", arguments(&server, PATCH), "rollback_incomplete"));
        server.files.wait_for_fault();
        std::fs::remove_file(server.files.root.join("a")).unwrap();
        server.files.write("a/in the way", "");
        server.files.inject("fail", 1);
        call.join().unwrap()
    });
    assert_has(&message, &["injected failure", " a"]);
    assert_eq!(server.files.hashes(), json!({"a/in the way": sha256(""), "d/c": sha256("c\n")}));
}

#[test]
fn a_call_that_outlasts_its_reply_goes_on_and_is_recorded() {
    require!(cfg!(all(debug_assertions, unix)), "a debug build; the wait is the same on every system");
    let server = Server::start();
    let call = json!({"path": "a", "content": "a", "task_id": server.start_task(), "idempotency_key": "k"});
    server.files.inject("pause", 1);
    server.refuses("write_file", call.clone(), "still_running");
    server.refuses("write_file", call.clone(), "operation_pending");
    server.files.inject("resume", 1);
    wait_until("the call ends", || server.attempt("write_file", call.clone()).unwrap()["replayed"] == true);
    assert_eq!(server.files.text("a"), "a");
}

fn has_fault_hook(binary: impl AsRef<std::path::Path>) -> bool {
    memchr::memmem::find(&std::fs::read(binary).unwrap(), b"ONPUTER_TEST_FAULT").is_some()
}

/// `.ci/run` builds a binary without debug assertions and names it. `scripts/package` checks the one that is shipped.
#[test]
fn a_release_build_has_no_fault_hook() {
    assert_eq!(has_fault_hook(env!("CARGO_BIN_EXE_onputer")), cfg!(debug_assertions));
    let release = std::env::var_os("RELEASE_BINARY");
    require!(release.is_some(), "RELEASE_BINARY");
    assert!(!has_fault_hook(release.unwrap()));
}

/// Each job takes its files from one generation to the next, in one call.
struct Job {
    names: Vec<String>,
    filler: String,
}

impl Job {
    fn content(&self, generation: u64) -> String {
        format!("{generation}\n{}", self.filler)
    }

    /// The generation of all its files, which must be whole and alike.
    fn generation(&self, files: &Sandbox) -> u64 {
        let generation = files.text(&self.names[0]).lines().next().unwrap().parse().unwrap();
        self.names
            .iter()
            .for_each(|name| assert!(files.text(name) == self.content(generation), "{name} is torn or out of step"));
        generation
    }

    fn step(&self, client: &Client, from: u64) -> Option<Value> {
        let hash = sha256(self.content(from));
        if let [name] = &self.names[..] {
            return client.attempt(
                "write_file",
                json!({"path": name, "content": self.content(from + 1), "expected_hash": hash}),
            );
        }
        let patch: String = self
            .names
            .iter()
            .map(|name| format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{from}\n+{}\n", from + 1))
            .collect();
        let hashes: Value = self.names.iter().map(|name| (name.clone(), hash.clone())).collect();
        client.attempt("apply_patch", json!({"patch": patch, "expected_hashes": hashes}))
    }
}

#[test]
fn kills_at_random_moments_lose_nothing_and_repeat_nothing() {
    let mut server = Server::start();
    let files = server.files.clone();
    let jobs = [
        Job { names: vec!["big".into()], filler: "filler line\n".repeat(75_000) },
        Job { names: vec!["small".into()], filler: String::new() },
        Job { names: (0..60).map(|file| format!("d{}/f{file}", file % 7)).collect(), filler: "line\n".repeat(200) },
    ];
    jobs.iter().for_each(|job| job.names.iter().for_each(|name| drop(files.write(name, job.content(0)))));
    let (random, mut commands, mut calls, mut rollbacks) = (&mut seeded(5), 0, 0, 0);
    for round in 0..kills() {
        let (client, task_id) = (Client::clone(&server), server.start_task());
        let command = |number: u64| {
            let line = format!("echo {round}-{number}>> ../ran");
            with(
                shell(&line.replace(">>", " >>"), &line.replace('/', "\\")),
                json!({"task_id": task_id, "idempotency_key": number.to_string()}),
            )
        };
        let (written, ran) = thread::scope(|scope| {
            let writers = jobs.each_ref().map(|job| {
                let (start, client) = (job.generation(&files), &client);
                scope.spawn(move || (start, (start..).map_while(|from| job.step(client, from)).collect::<Vec<_>>()))
            });
            let runner = scope
                .spawn(|| (0..).map_while(|number| client.attempt("run_command", command(number))).collect::<Vec<_>>());
            // Not a wait for anything: this is the random moment.
            thread::sleep(Duration::from_millis(random.u64(20..500)));
            server.kill();
            (writers.map(|writer| writer.join().unwrap()), runner.join().unwrap())
        });
        server.restart();
        rollbacks += server.log().matches("cut short").count();
        for (job, (start, acknowledged)) in jobs.iter().zip(&written) {
            let advance = job.generation(&files) - start;
            assert!((0..=1).contains(&(advance as i64 - acknowledged.len() as i64)), "{} lost a write", job.names[0]);
        }
        for result in written.iter().flat_map(|(_, acknowledged)| acknowledged).chain(&ran) {
            assert_eq!(result.get("error"), None);
            let log =
                std::fs::read_to_string(files.history().join(text(&result["task_id"])).join("events.jsonl")).unwrap();
            assert_has(
                &log,
                &[&format!(r#""type":"tool/completed","operation_id":{},"data":{{"ok":true"#, result["operation_id"])],
            );
            calls += 1;
        }
        // The client retries everything, including the call that it never heard back from.
        for number in 0..=ran.len() {
            let retried = server.attempt("run_command", command(number as u64)).unwrap();
            assert!(ran.get(number).is_none_or(|first| retried["operation_id"] == first["operation_id"]), "{retried}");
        }
        commands += ran.len();
        assert_eq!(files.tree().len(), 62, "a temporary file is left");
    }
    let lines = std::fs::read_to_string(files.home.join("ran")).unwrap_or_default();
    let distinct: std::collections::HashSet<_> = lines.lines().collect();
    assert!(
        distinct.len() == lines.lines().count() && distinct.len() >= commands,
        "a command ran twice, or not at all"
    );
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
    println!("{} kills, {calls} acknowledged calls, {commands} commands, {rollbacks} rollbacks seen", kills());
}
