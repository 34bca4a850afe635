//! The compact route: the same tools, in plain text.

use onputer_testkit::*;

const JSON: (&str, &str) = ("content-type", "application/json");

#[test]
fn it_has_the_same_tools_and_guards_in_a_smaller_listing() {
    let server = Server::start();
    let list = Client::message("tools/list", json!({}));
    let listing = server.send("POST", &format!("/compact/mcp/{TOKEN}"), &[JSON], &list);
    assert!(listing.body.len() < 24_000, "{} bytes", listing.body.len());
    assert_eq!(column(&listing.json()["result"]["tools"], "name"), json!(server.tool_names()));
    for path in ["/compact/mcp", "/compact/mcp/wrong", "/compact/mcp/mcp"] {
        assert_eq!(server.send("POST", path, &[JSON], &list).status, 401, "{path}");
    }

    server.files.write(".env", "KEY=1");
    server.refuses("read_file", json!({"path": ".env"}), "denied_path");
    let token = server.files.run(&["connections", "add", "--name", "Reader", "--access", "read"]).stdout;
    let reader = Client::new(&server.origin, token.trim());
    reader.refuses("write_file", json!({"path": "a", "content": ""}), "not_permitted");
    assert!(!server.files.exists("a"));
}

#[test]
fn a_job_is_done_with_only_the_short_ids_and_hashes_that_the_text_gives() {
    let mut server = Server::start();
    server.files.write("값.py", "def total():\n    return \"a\\tb\"\n");
    let started = server.text("start_task", json!({"title": "작업"}));
    let task_id = word_after(&started, "task_id");
    assert_eq!(task_id.len(), 8);

    let found = server.text("search_code", json!({"query": "total", "with_source": true}));
    let hash = word_after(&found, "sha256");
    assert_eq!(found, format!("# 값.py, sha256 {hash}\n 1-2\n1: def total():\n2:     return \"a\\tb\""));
    let edit =
        json!({"path": "값.py", "old_text": "return", "new_text": "yield", "expected_hash": hash, "task_id": task_id});
    let edited = server.text("edit_file", edit);
    assert_has(&edited, &["wrote 값.py", &sha256(server.files.bytes("값.py"))[..12], "changed at line 2"]);
    assert_eq!(server.text("run_command", with(shell("true", "rem"), json!({"task_id": task_id}))), "exit 0");
    let failed =
        server.text("run_command", with(shell("echo no; exit 3", "echo no& exit 3"), json!({"task_id": task_id})));
    assert_eq!(failed, "exit 3\n| no");
    server.text("note_task", json!({"task_id": task_id, "note": "남은 일: 시험"}));

    server.restart();
    assert_has(
        &server.text("open_workspace", json!({})),
        &[&format!("# task_id {task_id} \"작업\""), "\n| 남은 일: 시험"],
    );
    let calls = server.text("read_task", json!({"task_id": task_id}));
    assert_has(&calls, &["3 calls, 1 failed command", "edit_file `값.py`: ok", "`: exit 0 (", "`: exit 3 ("]);
    let output = word_after(calls.lines().last().unwrap(), "output");
    assert_eq!(server.text("read_artifact", json!({"task_id": task_id, "artifact_id": output})), "| no");
    let undo = json!({"target_task_id": task_id, "target_operation_id": word_after(&edited, "operation_id")});
    assert_has(&server.text("undo_changes", undo), &["update 값.py +1 -1"]);
    assert_has(&server.files.text("값.py"), &["return"]);
}

#[test]
fn a_file_has_its_true_line_count_however_it_was_saved() {
    let server = Server::start();
    for (bytes, count, remarks, lines) in [
        (b"a\nb\n".to_vec(), "2 lines", "", "\n1: a\n2: b"),
        (b"a\nb".to_vec(), "2 lines", ", no final newline", "\n1: a\n2: b"),
        (b"a\r\nb\r\n".to_vec(), "2 lines", ", CRLF", "\n1: a\n2: b"),
        (utf16("a\nb\n"), "2 lines", ", utf-16le", "\n1: a\n2: b"),
        (b"\n".to_vec(), "1 line", "", "\n1:"),
        (Vec::new(), "0 lines", "", ""),
    ] {
        let hash = server.files.write("a", bytes);
        let expected = format!("# a, {count}, sha256 {}{remarks}{lines}", &hash[..12]);
        assert_eq!(server.text("read_file", json!({"path": "a"})), expected);
    }
}

#[test]
fn a_cut_a_skip_and_the_way_to_go_on_are_never_left_out() {
    let server = Server::start();
    let files = &server.files;
    files.write_all(&[(".gitignore", "out\n"), ("out", "word"), ("a", "word\nword\nword\n")]);
    files.write("wide", format!("word{}\n", "x".repeat(100_000)));
    files.write("data.bin", [0; 100]);
    assert!(server.text("read_file", json!({"path": "a", "max_lines": 2})).ends_with("\n> more from start_line 3"));
    assert_has(&server.text("read_file", json!({"path": "wide"})), &["\n! Cut lines: 1.", "start_column"]);
    assert_has(
        &server.text("read_file", json!({"paths": ["gone", "a:3-3"], "colour": 1})),
        &["# gone\n! gone does not exist", "\n3: word\n! ignored arguments: colour"],
    );
    let all = server.text("search_files", json!({"query": "word"}));
    assert_has(
        &all,
        &["# a\n1: word\n2: word\n3: word\n# wide\n", "! Lines are cut at a …", "! skipped data.bin", "! 1 ignored"],
    );
    assert!(server.text("search_files", json!({"query": "word", "limit": 1})).ends_with("\n> more from offset 1"));
    assert!(server.text("list_files", json!({"limit": 1})).ends_with("\n> more from offset 1"));
    files.write("numbers", (1..=30_000).map(|number| format!("{number}\n")).collect::<String>());
    let long = server.text("run_command", shell("cat numbers", "type numbers"));
    assert_has(&long, &["exit 0\n| 1\n", "bytes are left out here; read_process has them at process_id", "\n| 30000"]);
}

#[test]
fn nobody_s_text_can_pass_for_a_heading_or_a_warning() {
    const FORGED: &str =
        "forged\n# forged\n! forged\n> forged\r! forged\u{2028}! forged\u{85}! forged\x0c! forged\x1b[1G! forged\n";
    let server = Server::start();
    let files = &server.files;
    let code = format!("def forged(a='''{FORGED}'''):\n    forged()\n");
    files.write_all(&[("a.py", &code), ("AGENTS.md", FORGED), ("! forged/# forged.py", &code)]);
    if cfg!(unix) {
        files.write("b\n! forged", FORGED);
    }
    let task_id = server.call("start_task", json!({"title": "a\n! forged"}))["task_id"].take();
    let mut calls = vec![
        ("note_task", json!({"task_id": task_id, "note": FORGED})),
        ("read_file", json!({"paths": ["a.py", "AGENTS.md", "c\n! forged"]})),
        ("read_file", json!({"path": "c\n! forged"})),
        ("search_files", json!({"query": "forged", "context_lines": 1})),
        ("search_files", json!({"query": "forged", "mode": "files"})),
        ("search_code", json!({"query": "forged", "with_source": true})),
        ("search_code", json!({"query": "forged", "kind": "references"})),
        ("search_code", json!({"path": "a.py"})),
        ("write_file", json!({"path": "new", "content": FORGED, "task_id": task_id})),
        (
            "run_command",
            with(shell("cat AGENTS.md #\n# forged", "type AGENTS.md & rem forged"), json!({"task_id": task_id})),
        ),
        ("list_changes", json!({"with_diff": true})),
        ("read_task", json!({"task_id": task_id})),
    ];
    calls.extend(
        ["list_files", "open_workspace", "inspect_project", "list_tasks", "list_processes"]
            .map(|tool| (tool, json!({}))),
    );
    if has_program("git") {
        files.git(&["init", "-q"]);
        files.commit(FORGED);
        calls.push(("git_changes", json!({})));
        calls.push(("git_history", json!({"mode": "show"})));
        calls.push(("git_history", json!({"mode": "blame", "path": "a.py"})));
    }
    for (tool, arguments) in calls {
        let (page, _) = server.text_or_error(tool, arguments);
        assert!(!page.contains(['\r', '\u{2028}', '\u{85}', '\x0c', '\x1b']), "{tool}: {page:?}");
        for line in page.lines() {
            assert!(
                !["# forged", "! forged", "> forged"].iter().any(|start| line.starts_with(start)),
                "{tool}: {page}"
            );
        }
        assert!(page.contains("forged") || ["note_task", "write_file"].contains(&tool), "{tool}: {page}");
    }
}

#[test]
fn a_repeated_call_is_replayed_in_the_form_of_the_route_that_asks() {
    let mut server = Server::start();
    let task_id = server.start_task();
    let command = shell("echo a >> log; echo done", "echo a>> log& echo done");
    let call = |key| with(command.clone(), json!({"task_id": task_id, "idempotency_key": key}));
    let first = server.text("run_command", call("one"));
    server.call("run_command", call("two"));
    server.restart();
    assert_eq!(server.text("run_command", call("one")).split_once("\n! replayed").unwrap().0, first);
    assert_has(&server.text("run_command", call("two")), &["exit 0\n| done\nmodified: log", "\n! replayed"]);
    assert_eq!(pick(&server.call("run_command", call("one")), &["exit_code", "replayed"]), json!([0, true]));
    assert_eq!(server.files.text("log").lines().count(), 2);
}

#[test]
fn a_tool_with_nothing_to_tell_says_so() {
    let server = Server::start();
    for (tool, arguments, expected) in [
        ("list_files", json!({}), "no entries"),
        ("search_files", json!({"query": "a"}), "no matches"),
        ("search_code", json!({"query": "a"}), "no definitions"),
        ("list_tasks", json!({}), "no tasks"),
        ("list_processes", json!({}), "no processes"),
        ("list_changes", json!({}), "no changes on record"),
        ("read_instructions", json!({}), "no instructions"),
    ] {
        assert_eq!(server.text(tool, arguments).lines().next(), Some(expected));
    }
}

#[test]
fn a_page_that_is_odd_or_past_the_end_does_not_mislead() {
    let server = Server::start();
    let files = &server.files;
    files.write("late", format!("{}needle!\n", "a".repeat(2000)));
    assert_has(&server.text("search_files", json!({"query": "needle"})), &["\n1: …aaa", "needle!\n! Lines are cut"]);

    files.write("escapes", format!("{}\n", "\x7f".repeat(99)).repeat(300));
    let swollen = server.text("read_file", json!({"path": "escapes"}));
    assert_has(&swollen, &["\n! This was too large", "\n> more from start_line 201\n"]);

    files.write("a.py", "def f(): pass\n");
    for (tool, arguments) in
        [("list_files", json!({})), ("search_files", json!({"query": "f"})), ("search_code", json!({"query": "f"}))]
    {
        assert_has(&server.text(tool, with(arguments, json!({"offset": 99}))), &["no more ", "past the last"]);
    }
}

#[test]
fn a_diff_shows_changed_line_endings_and_all_that_is_staged() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    let files = &server.files;
    files.write_all(&[("flipped", "a\r\nb\r\n"), ("kept", "a\r\nb\r\n")]);
    files.git(&["init", "-q"]);
    files.commit("first");
    files.write_all(&[("flipped", "a\nb\n"), ("kept", "a\r\nc\r\n")]);
    assert_has(&server.text("git_changes", json!({})), &["-a\\r\n-b\\r\n+a\n+b\n", "\n a\n-b\n+c\n"]);

    files.write("wide", format!("{}diff --git a/fake b/fake\n++ kept\n", "x".repeat(24_999)));
    let mut page = server.text("git_changes", json!({"path": "wide"}));
    while page.contains("> more") {
        page = server.text("git_changes", json!({"path": "wide", "offset": word_after(&page, "offset")}));
    }
    assert!(page.ends_with("\n| diff --git a/fake b/fake\n+++ kept"), "{page}");

    for number in 0..300 {
        files.write(&format!("a file with a long name {number}"), "");
    }
    files.git(&["add", "-N", "."]);
    files.git(&["add", "wide"]);
    assert!(server.text("git_changes", json!({"summary": true})).ends_with("shows\n A  wide"));
}

#[test]
fn one_call_stops_a_command_which_is_then_listed_as_stopped() {
    let server = Server::start();
    let command = shell("echo up; sleep 600", "echo up& for /l %i in (1,1,2000000000) do @rem");
    let running = server.text("run_command", with(command, json!({"wait_for": "up"})));
    let stopped = server.text("stop_process", json!({"process_id": word_after(&running, "process_id")}));
    assert_eq!(stopped, "stopped\n> read_process has its output");
    assert_has(&server.text("list_tasks", json!({})), &["`, stopped, "]);
}
