//! Tasks, replays, recovery and the history commands.

use std::fs;
use std::path::PathBuf;

use onputer_testkit::*;

fn log_of(files: &Sandbox, task_id: &Value) -> PathBuf {
    files.history().join(text(task_id)).join("events.jsonl")
}

fn keyed(task_id: &Value, key: &str, arguments: Value) -> Value {
    with(arguments, json!({"task_id": task_id, "idempotency_key": key}))
}

#[test]
fn a_task_records_its_calls_in_order_and_reads_back_after_a_restart() {
    let mut server = Server::start();
    let task_id = server.start_task();
    let task = |more| with(json!({"task_id": task_id}), more);
    server.text("write_file", task(json!({"path": "a", "content": "가나"})));
    server.refuses("read_file", task(json!({"path": "b"})), "not_found");
    server.text("read_file", json!({"path": "a"}));
    let finished = server.call("finish_task", task(json!({"summary": "끝"})));
    let keys = ["status", "summary", "outcome_source", "operation_count", "failed_operations", "artifact_count"];
    assert_eq!(pick(&finished, &keys), json!(["completed", "끝", "client", 2, 1, 5]));
    server.restart();
    assert_eq!(server.call("list_tasks", json!({}))["tasks"], json!([finished]));
    let events = server.events(&task_id);
    let kinds: Vec<_> =
        events.iter().map(|event| text(&event["type"])).filter(|kind| !kind.starts_with("artifact/")).collect();
    assert_eq!(
        kinds.join(" "),
        "task/opened tool/requested file/planned file/changed tool/completed tool/requested tool/completed task/closed"
    );
    let input = |more| with(task(json!({"artifact_id": events[3]["data"]["input_ref"]})), more);
    assert_eq!(
        server.call("read_artifact", input(json!({})))["content"],
        r#"{"workspace":0,"path":"a","content":"가나"}"#
    );
    assert_eq!(
        pick(&server.call("read_artifact", input(json!({"offset": 37, "limit": 4}))), &["content", "next_offset"]),
        json!(["가", 40])
    );
    server.refuses("list_files", task(json!({})), "task_closed");
    server.refuses("finish_task", task(json!({})), "task_closed");
}

#[test]
fn a_key_replays_across_restarts_and_closed_tasks() {
    let mut server = Server::start();
    let task_id = server.start_task();
    let (write, miss) = (
        keyed(&task_id, "token=1", json!({"path": "a", "content": "x"})),
        keyed(&task_id, "miss", json!({"path": "b"})),
    );
    let (first, failure) =
        (server.call("write_file", write.clone()), server.attempt("read_file", miss.clone()).unwrap());
    server.refuses("write_file", with(write.clone(), json!({"content": "y"})), "idempotency_conflict");
    server.text("finish_task", json!({"task_id": task_id}));
    fs::rename(server.files.root.join("a"), server.files.root.join("b")).unwrap();
    server.restart();
    assert_eq!(server.call("write_file", write), with(first, json!({"replayed": true})));
    assert_eq!(
        server.attempt("read_file", with(miss, json!({"start_line": 1}))),
        Some(with(failure, json!({"replayed": true})))
    );
    assert!(!server.files.exists("a"));
}

#[test]
fn identical_calls_that_arrive_together_run_once() {
    let server = Server::start();
    let call = keyed(&server.start_task(), "k", shell("echo x >> ran", "echo x>> ran"));
    let results = std::thread::scope(|scope| {
        [(); 16]
            .map(|()| scope.spawn(|| server.attempt("run_command", call.clone()).unwrap()))
            .map(|job| job.join().unwrap())
    });
    let others =
        results.iter().filter(|result| result["replayed"] == true || result["error"]["code"] == "operation_pending");
    assert_eq!((others.count(), server.files.text("ran").trim()), (15, "x"));
}

#[cfg(unix)]
#[test]
fn what_a_crash_interrupts_becomes_unknown_and_is_not_rerun() {
    let mut server = Server::start();
    let task_id = server.start_task();
    let call = keyed(&task_id, "k", shell("echo $$ >> pids; sleep 100", ""));
    let (client, sent) = (Client::clone(&server), call.clone());
    let caller = std::thread::spawn(move || client.attempt("run_command", sent));
    wait_until("it runs", || {
        server.call("list_processes", json!({}))["processes"] != json!([])
            && server.files.exists("pids")
            && server.files.text("pids").ends_with('\n')
    });
    server.refuses("finish_task", json!({"task_id": task_id}), "task_busy");
    server.restart();
    assert_eq!(caller.join().unwrap(), None);
    let task = server.call("read_task", json!({"task_id": task_id}));
    assert_eq!(pick(&task, &["status", "unknown_outcomes"]), json!(["needs_review", 2]));
    server.refuses("run_command", call, "outcome_unknown");
    assert_eq!(
        server.call("stop_process", json!({"process_id": task["processes"][0]["process_id"]}))["state"],
        "unknown"
    );
    wait_until("it ends with the server", || !is_running(&server.files.text("pids")));
    server.restart();
    assert_eq!(server.call("read_task", json!({"task_id": task_id})), task);
    server.refuses("finish_task", json!({"task_id": task_id}), "unknown_outcomes");
    assert_eq!(server.call("finish_task", json!({"task_id": task_id, "outcome": "failed"}))["status"], "failed");
    assert_eq!(server.files.text("pids").lines().count(), 1);
}

#[test]
fn damage_stops_the_start_until_it_is_quarantined() {
    let mut server = Server::start();
    let [sound, bad_line, bad_artifact] =
        ["a", "b", "c"].map(|path| server.call("write_file", json!({"path": path, "content": "x"}))["task_id"].take());
    let files = server.files.clone();
    let (artifact, _) = Sandbox::files_in(&files.history())
        .into_iter()
        .find(|(path, _)| path.starts_with(text(&bad_artifact)))
        .unwrap();
    assert_eq!(pick(&files.run(&["history", "verify", "--json"]).json(), &["tasks", "damaged"]), json!([3, []]));
    assert_has(&files.run(&["history", "verify", "--quarantine"]).stderr, &["another onputer"]);
    server.kill();
    let damaged = fs::read_to_string(log_of(&files, &bad_line)).unwrap().replacen("\"ok\":true", "\"ok\":false", 1);
    fs::write(log_of(&files, &bad_line), &damaged).unwrap();
    let artifact = fs::read_dir(files.history().join(artifact.split('/').next().unwrap()).join("artifacts"))
        .unwrap()
        .next()
        .unwrap();
    fs::write(artifact.unwrap().path(), "changed").unwrap();
    let start = files.run(&[]);
    assert_eq!(start.code, Some(1));
    assert_has(&start.stderr, &[text(&bad_line), "line 11", "--quarantine"]);
    let report = files.run(&["history", "verify", "--json"]);
    assert_eq!((report.code, report.json()["damaged"].as_array().unwrap().len()), (Some(1), 2));
    assert_eq!(files.run(&["history", "verify", "--quarantine"]).code, Some(0));
    assert_eq!(
        fs::read_to_string(files.history().join("quarantine").join(text(&bad_line)).join("events.jsonl")).unwrap(),
        damaged
    );
    server.restart();
    assert_eq!(column(&server.call("list_tasks", json!({}))["tasks"], "task_id"), json!([sound]));
}

#[test]
fn the_history_commands_read_while_the_server_runs_and_print_only_text() {
    let server = Server::start();
    let task_id = server.call("start_task", json!({"title": "제목\u{1b}[2J"}))["task_id"].take();
    server.text("write_file", json!({"path": "파일", "content": "x", "task_id": task_id}));
    server.text("run_command", with(shell("exit 4", "exit 4"), json!({"task_id": task_id})));
    let (files, short) = (&server.files, &text(&task_id)[..8]);
    assert_has(&files.run(&["history", "list"]).stdout, &[short, r"제목\u{1b}[2J"]);
    assert_has(
        &files.run(&["history", "show", short]).stdout,
        &["write_file", "$ exit 4", "exit code 4", "created  파일"],
    );
    assert_eq!(
        column(&files.run(&["history", "show", short, "--json"]).json()["operations"], "name"),
        json!(["write_file", "run_command"])
    );
    assert_eq!(column(&files.run(&["history", "list", "--json"]).json()["tasks"], "task_id"), json!([task_id]));
    assert_eq!(files.run(&["history", "show", "nothing"]).code, Some(1));
}

#[test]
fn a_task_follows_its_workspace_when_the_roots_are_reordered() {
    let mut server = Server::start();
    let task_id = server.start_task();
    server.files.write("../other/a", "");
    server.files.configure(json!({"roots": ["other", server.files.root]}));
    server.restart();
    server.refuses("read_task", json!({"task_id": task_id, "workspace": 1}), "task_not_found");
    assert_eq!(server.call("read_task", json!({"task_id": task_id, "workspace": 0}))["status"], "open");
}

#[test]
fn a_running_onputer_0_3_keeps_its_history() {
    let files = Sandbox::new();
    fs::create_dir_all(files.history().join(".writer.lock")).unwrap();
    assert_has(&files.run(&[]).stderr, &["another onputer"]);
}

#[test]
fn an_unwritable_history_stops_effects_but_not_reads() {
    let server = Server::start();
    let (task_id, files) = (server.start_task(), &server.files);
    let hash = files.write("a", "old");
    let (log, aside) = (log_of(files, &task_id), files.home.join("aside"));
    fs::rename(&log, &aside).unwrap();
    fs::create_dir(&log).unwrap();
    let write = json!({"path": "a", "content": "new", "expected_hash": hash, "task_id": task_id});
    server.refuses("write_file", write.clone(), "history_unavailable");
    server.refuses(
        "run_command",
        with(shell("echo > ran", "echo> ran"), json!({"task_id": task_id})),
        "history_unavailable",
    );
    let read = server.call("read_file", json!({"path": "a", "task_id": task_id}));
    assert_eq!(
        (&read["content"], read["recording_error"].is_string(), files.exists("ran")),
        (&json!("1: old"), true, false)
    );
    fs::remove_dir(&log).unwrap();
    fs::rename(&aside, &log).unwrap();
    server.text("write_file", write);
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
}

/// A limit on file size makes writes stop part of the way, as a full disk does.
#[cfg(target_os = "linux")]
#[test]
fn a_disk_that_fills_at_any_point_never_leaves_an_unrecorded_effect() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let files = Sandbox::new();
    let mut ignoring_the_signal = std::process::Command::new("sh");
    ignoring_the_signal
        .args(["-c", "trap '' XFSZ; exec \"$0\" --config \"$1\"", env!("CARGO_BIN_EXE_onputer")])
        .arg(files.config());
    let server = Server::launch(&files, &mut ignoring_the_signal);
    let limit = |current| {
        prlimit(Pid::from_raw(server.pid() as i32), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    let mut codes = std::collections::BTreeSet::new();
    for room in (0..6000).step_by(250) {
        let (task_id, path) = (server.start_task(), room.to_string());
        limit(Some(room));
        let result = server.attempt("write_file", json!({"path": path, "content": "x", "task_id": task_id})).unwrap();
        server.text("list_files", json!({}));
        limit(None);
        let code = result["error"]["code"].as_str().unwrap_or("ok").to_owned();
        let recorded = server.call("finish_task", json!({"task_id": task_id}))["file_changes"] != json!([]);
        assert_eq!([files.exists(&path), recorded], [code != "history_unavailable"; 2], "{room}: {result}");
        codes.insert(code);
    }
    assert_eq!(Vec::from_iter(codes), ["history_unavailable", "ok", "outcome_not_recorded"]);
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_keeps_its_true_outcome_when_the_disk_fills() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    let files = Sandbox::new();
    let mut ignoring_the_signal = files.isolated("sh");
    ignoring_the_signal.args(["-c", "trap '' XFSZ; exec \"$0\""]).arg(program());
    let mut server = Server::launch(&files, &mut ignoring_the_signal);
    let pid = server.pid();
    let mut commands = Vec::new();
    // The first has room for its events but not for its output, and the second has none at all.
    for room in [40_000, 0] {
        // The disk fills once the command's start is on record. The brackets keep the pattern from finding itself.
        let starts =
            format!("grep -rl '[p]rocess.started' '{}' --include=events.jsonl | wc -l", files.history().display());
        let recorded = format!("until [ $({starts}) -gt {} ]; do sleep 0.01; done", commands.len());
        let fill = format!("{recorded}; prlimit --pid {pid} --fsize={room}:; seq 20000; echo passed");
        let ran = server.call("run_command", shell(&fill, ""));
        prlimit(Pid::from_raw(pid as i32), Resource::Fsize, Rlimit { current: None, maximum: None }).unwrap();
        assert_eq!(pick(&ran, &["state", "exit_code", "output_lost"]), json!(["completed", 0, true]), "{room}");
        assert_has(text(&ran["recording_error"]), &["too large"]);
        assert!(text(&ran["tail"]).ends_with("20000\npassed\n"), "{ran}");
        server.events(&ran["task_id"]);
        commands.push(json!({"process_id": ran["process_id"]}));
    }
    server.restart();
    for command in commands {
        let stored = server.call("read_process", command);
        assert_eq!(pick(&stored, &["state", "exit_code", "output_lost"]), json!(["completed", 0, true]));
    }
}

#[test]
fn planted_secrets_reach_no_event_and_no_artifact() {
    // `#` is the part that must not be stored, made here so that no scanner takes this file for a leak.
    const SHAPES: [&str; 22] = [
        "ghp_#",
        "github_pat_#",
        "glpat-#",
        "sk-ant-api03-#",
        "sk-proj-#",
        "sk_live_#",
        "xoxb-#",
        "AKIA#",
        "AIza#",
        "npm_#",
        "pypi-Ag#",
        "hf_#",
        "SG.#.#",
        "eyJ#.eyJ#.#",
        "https://hooks.slack.com/services/#",
        "postgres://app:#@db/x",
        "Authorization: Bearer #",
        "DB_PASSWORD=#",
        "{\"client_secret\": \"#\"}",
        "AccountKey=#;",
        "aws_secret_access_key = #",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n#\n#\n-----END OPENSSH PRIVATE KEY-----",
    ];
    let (server, body) = (Server::with(json!({"undo": false})), "Q7ZX".repeat(9));
    for (index, secret) in SHAPES.iter().map(|shape| shape.replace('#', &body)).enumerate() {
        let (task_id, path) =
            (server.call("start_task", json!({"title": secret}))["task_id"].take(), index.to_string());
        server.text("write_file", json!({"task_id": task_id, "path": path, "content": secret}));
        assert_has(text(&server.call("read_file", json!({"task_id": task_id, "path": path}))["content"]), &[&body]);
        server.text(
            "run_command",
            with(shell(&format!("cat {path}; : '{secret}'"), &format!("type {path}")), json!({"task_id": task_id})),
        );
        server.text("finish_task", json!({"task_id": task_id, "summary": secret}));
    }
    for (path, bytes) in
        Sandbox::files_in(&server.files.history()).into_iter().chain([("log".into(), server.log().into())])
    {
        assert!(!String::from_utf8_lossy(&bytes).contains("Q7ZX"), "{path}: {}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_replayed_image_is_the_first_one_even_after_a_restart() {
    let mut server = Server::start();
    server.files.write("a.png", crate::documents::png(1));
    let call = json!({"name": "read_file", "arguments": keyed(&server.start_task(), "k", json!({"path": "a.png"}))});
    let first = server.rpc("tools/call", call.clone())["result"].take();
    assert_eq!(first["content"][1]["mimeType"], "image/png");
    server.files.write("a.png", crate::documents::png(2));
    server.restart();
    let replay = server.rpc("tools/call", call)["result"].take();
    assert_eq!(replay["structuredContent"]["replayed"], true);
    assert_eq!(replay["content"][1], first["content"][1]);
}

#[test]
fn a_secret_as_a_key_is_not_stored_and_still_tells_calls_apart() {
    let mut server = Server::start();
    let task_id = server.start_task();
    let secrets = [TOKEN, "ghp_0123456789abcdefghijklmnopqrstuvwxyz"];
    let first = secrets.map(|key| server.call("list_files", keyed(&task_id, key, json!({}))));
    assert_eq!(column(&json!(first), "replayed"), json!([false, false]));
    server.restart();
    for (key, first) in secrets.iter().zip(first) {
        assert_eq!(server.call("list_files", keyed(&task_id, key, json!({})))["operation_id"], first["operation_id"]);
        assert!(!fs::read_to_string(log_of(&server.files, &task_id)).unwrap().contains(key));
    }
}

#[test]
fn a_changed_artifact_is_reported_and_not_replayed() {
    let server = Server::start();
    let task_id = server.start_task();
    let call = keyed(&task_id, "k", json!({}));
    server.text("list_files", call.clone());
    let result_ref = server.events(&task_id).pop().unwrap()["data"]["result_ref"].take();
    let artifact =
        log_of(&server.files, &task_id).with_file_name("artifacts").join(format!("{}.txt", text(&result_ref)));
    fs::write(artifact, "{}").unwrap();
    server.refuses("list_files", call, "artifact_damaged");
    let read = json!({"task_id": task_id, "artifact_id": result_ref});
    assert_has(&server.refuses("read_artifact", read, "artifact_damaged"), &["history verify"]);
}

#[test]
fn a_new_chat_finds_the_latest_note_of_each_open_task() {
    let mut server = Server::start();
    let (task_id, closed) = (server.start_task(), server.start_task());
    for note in ["first", "남은 일:\n- 테스트\nDB_PASSWORD=hunter2hunter2"] {
        server.text("note_task", json!({"task_id": task_id, "note": note}));
    }
    server.text("finish_task", json!({"task_id": closed}));
    server.refuses("note_task", json!({"task_id": closed, "note": "late"}), "task_closed");
    server.text("write_file", json!({"path": "a", "content": ""}));
    server.restart();
    let seen = |client: &Client| {
        pick(&client.call("open_workspace", json!({}))["open_tasks"][0], &["task_id", "note", "read_only"])
    };
    let (note, other) = ("남은 일:\n- 테스트\nDB_PASSWORD=[REDACTED]", server.connect("write").0);
    assert_eq!([seen(&server), seen(&other)], [json!([task_id, note, null]), json!([task_id, note, true])]);
    other.refuses("note_task", json!({"task_id": task_id, "note": "not mine"}), "not_permitted");
    server.text("note_task", json!({"task_id": task_id, "note": ""}));
    assert_eq!(seen(&server), json!([task_id, null, null]));
    assert_eq!(server.files.run(&["history", "verify"]).code, Some(0));

    let listed = server.call("list_tasks", json!({"include_automatic": false}));
    assert_eq!((column(&listed["tasks"], "task_id"), &listed["total"]), (json!([task_id, closed]), &json!(2)));
    assert_eq!(server.call("list_tasks", json!({}))["total"], 3);
}

#[cfg(unix)]
#[test]
fn a_command_outlives_its_task_and_is_still_followed_stopped_and_undone() {
    let mut server = Server::start();
    let task_id = server.start_task();
    let command = "echo up; until [ -e ../go ]; do sleep 0.02; done; echo made > a; echo served; sleep 100";
    let started = server.call("run_command", json!({"command": command, "task_id": task_id, "wait_for": "up"}));
    let process = json!({"process_id": started["process_id"], "wait_seconds": 45});
    assert_has(&server.text("finish_task", json!({"task_id": task_id})), &["completed", "still running", "echo up"]);
    let console = crate::console::Browser::sign_in(&server);
    for page in ["/console".to_owned(), format!("/console/tasks/{}", text(&json!(task_id)))] {
        let page = server.send("GET", &page, &[("cookie", &console.cookie)], "").body;
        assert_has(&page, &["Running", &format!("/processes/{}", text(&started["process_id"]))]);
    }
    server.files.write("../go", "");
    assert_eq!(
        server.call("read_process", with(process.clone(), json!({"wait_for": "served"})))["output"],
        "up\nserved\n"
    );
    assert_eq!(server.call("stop_process", process.clone())["state"], "stopped");
    server.restart();
    assert_eq!(pick(&server.call("read_process", process), &["state", "output"]), json!(["stopped", "up\nserved\n"]));
    let task = server.call("read_task", json!({"task_id": task_id}));
    assert_eq!(pick(&task, &["status", "running_processes"]), json!(["completed", null]));
    server.call("undo_changes", json!({"target_task_id": task_id, "paths": ["a"]}));
    assert!(!server.files.exists("a"));
}

#[cfg(unix)]
#[test]
fn a_crash_settles_the_command_of_a_finished_task() {
    let mut server = Server::start();
    let task_id = server.start_task();
    let command = "echo made > a; echo up; sleep 100";
    let started = server.call("run_command", json!({"command": command, "task_id": task_id, "wait_for": "up"}));
    assert_eq!(
        server.call("finish_task", json!({"task_id": task_id}))["running_processes"],
        json!([started["process_id"]])
    );
    server.kill();
    server.restart();
    assert_eq!(server.call("read_process", json!({"process_id": started["process_id"]}))["state"], "unknown");
    assert_eq!(server.call("read_task", json!({"task_id": task_id}))["running_processes"], Value::Null);
    server.call("undo_changes", json!({"target_task_id": task_id, "paths": ["a"]}));
    assert!(!server.files.exists("a"));
}
