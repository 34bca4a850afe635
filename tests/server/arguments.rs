//! What holds for every tool: the listing, and arguments as clients really send them.

use onputer_testkit::*;

#[test]
fn the_listing_is_small_flat_and_honest() {
    let server = Server::start();
    let tools = server.rpc("tools/list", json!({}))["result"]["tools"].take();
    let listing = tools.to_string();
    assert!(listing.len() <= 31_000, "{} bytes", listing.len());
    for forbidden in ["$ref", "oneOf", "anyOf", "allOf", r#""type":["#, "uint", r#""format":"int"#] {
        assert!(!listing.contains(forbidden), "{forbidden}");
    }
    let names = |hint: &str, value: bool| {
        let tools = tools.as_array().unwrap().iter().filter(|tool| tool["annotations"][hint] == value);
        tools.map(|tool| text(&tool["name"])).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        names("destructiveHint", true),
        "rename_symbol apply_patch write_file edit_file edit_document create_document manage_files undo_changes run_command write_process stop_process"
    );
    assert_eq!(
        names("readOnlyHint", false),
        "rename_symbol apply_patch write_file edit_file edit_document create_document manage_files undo_changes start_task note_task finish_task run_command write_process stop_process"
    );
    assert_eq!(names("openWorldHint", true), "run_command write_process");
}

#[test]
fn values_sent_as_strings_are_converted() {
    let server = Server::start();
    let hash = server.files.write("a", "404\n404\n");
    let found = server
        .call("search_files", json!({"query": 404, "limit": "1", "regex": "false", "glob": null, "workspace": 0.0}));
    assert_eq!(pick(&found, &["matches", "has_more"]), json!([[{"path": "a", "line": 1, "text": "404"}], true]));
    let hashes = json!({"./a": hash.to_uppercase()}).to_string();
    let patch =
        json!({"patch": "--- a\n+++ a\n@@ -1 +1 @@\n-404\n+200\n", "expected_hashes": hashes, "dry_run": "true"});
    assert_eq!(server.call("apply_patch", patch)["applied"], false);

    assert_eq!(server.call("server_status", Value::Null)["workspace_count"], 1);
    assert_eq!(server.rpc("tools/call", json!({"name": "list_files"}))["result"]["isError"], false);
}

#[test]
fn an_unknown_key_is_listed_by_a_reader_and_refused_by_a_writer() {
    let server = Server::start();
    let listed = server.call("list_tasks", json!({"lmit": 3, "task_id": "needless"}));
    assert_eq!(listed["ignored_arguments"], json!(["lmit"]));
    let patch = json!({"patch": "--- /dev/null\n+++ b/a\n@@\n+x\n", "dryrun": true});
    assert_has(&server.refuses("apply_patch", patch, "invalid_argument"), &["`dryrun`", "`dry_run`"]);
    assert_eq!(server.files.tree(), Tree::new());
}

#[test]
fn a_bad_argument_is_named() {
    let server = Server::start();
    let check =
        |tool, arguments, parts: &[&str]| assert_has(&server.refuses(tool, arguments, "invalid_argument"), parts);
    check("read_file", json!({"file_path": "a"}), &["needs `path`", "file_path"]);
    check("read_file", json!({"path": "a", "max_lines": 1001}), &["`max_lines`", "1 to 1000"]);
    check("read_file", json!({"path": "a", "encoding": "korean-ish"}), &["`encoding`"]);
    check("search_files", json!({"query": "a", "mode": "x"}), &["content", "name"]);
    check("list_files", json!({"offset": -1}), &["`offset`"]);
    check("list_files", json!({"idempotency_key": "k"}), &["task_id"]);
    assert_eq!(server.rpc("tools/call", json!({"name": "list_files", "arguments": [1]}))["error"]["code"], -32602);
    check(
        "edit_file",
        json!({"path": "a", "old_text": "a", "new_text": "", "expected_hash": "z".repeat(64)}),
        &["expected_hash"],
    );
    server.refuses("list_files", json!({"workspace": 1}), "unknown_workspace");
    let unknown = server.rpc("tools/call", json!({"name": "read_files"}))["error"].take();
    assert_eq!(unknown["code"], -32602);
    assert_has(text(&unknown["message"]), &["read_file?"]);
}

/// A call that succeeds, with whatever it needs made afresh.
fn sound_arguments(server: &Server, tool: &str, process: &Value) -> Value {
    let hash = server.files.write("a.py", "def a(): pass\n");
    match tool {
        "read_file" => json!({"path": "a.py"}),
        "search_files" | "search_code" => json!({"query": "a"}),
        "query_table" => {
            server.files.write("a.csv", "a,b\n1,2\n");
            json!({"path": "a.csv", "sql": "SELECT * FROM t"})
        }
        "analyze_changes" | "check_code" => json!({"paths": ["a.py"]}),
        "rename_symbol" => {
            server.files.write("door.py", "door.close = 1\n");
            json!({"name": "close", "at": "door.py:1", "new_name": "shut", "dry_run": true})
        }
        "apply_patch" => {
            json!({"patch": "--- a/a.py\n+++ b/a.py\n@@\n-def a(): pass\n+b = 1\n", "expected_hashes": {"a.py": hash}})
        }
        "write_file" => json!({"path": "a.py", "content": "b = 1\n", "expected_hash": hash}),
        "edit_file" => json!({"path": "a.py", "old_text": "pass", "new_text": "return", "expected_hash": hash}),
        "create_document" => {
            let _ = std::fs::remove_file(server.files.root.join("a.docx"));
            json!({"path": "a.docx", "content": "a"})
        }
        "edit_document" => {
            let made = server.call("create_document", sound_arguments(server, "create_document", process));
            let edits = json!([{"action": "replace", "old_text": "a", "new_text": "b"}]);
            json!({"path": "a.docx", "expected_hash": made["sha256"], "edits": edits})
        }
        "manage_files" => json!({"operations": [{"action": "delete", "path": "a.py"}]}),
        "undo_changes" => {
            let written = server.call("write_file", sound_arguments(server, "write_file", process));
            json!({"target_task_id": written["task_id"]})
        }
        "read_skill" => json!({"skill_id": server.call("list_skills", json!({}))["skills"][0]["id"]}),
        "start_task" => json!({"title": "a"}),
        "note_task" => json!({"task_id": server.start_task(), "note": "a"}),
        "finish_task" => json!({"task_id": server.start_task()}),
        "read_task" => json!({"task_id": process["task_id"]}),
        "read_artifact" => json!({"task_id": process["task_id"], "artifact_id": process["artifact_id"]}),
        "run_command" => shell("exit 0", "exit 0"),
        "read_process" | "stop_process" => json!({"process_id": process["process_id"]}),
        "write_process" => {
            let running = server.call("list_processes", json!({"running": true}))["processes"][0].clone();
            let reader = with(shell("cat", "cmd /d"), json!({"tty": true, "wait_seconds": 0}));
            let process = if running.is_null() { server.call("run_command", reader) } else { running };
            json!({"process_id": process["process_id"], "input": "\n", "wait_seconds": 0})
        }
        _ => json!({}),
    }
}

#[test]
fn no_value_of_any_argument_breaks_a_tool() {
    let files = Sandbox::empty();
    crate::code::language_servers::Stage::set(&files, json!({}));
    let server = Server::on(&files);
    server.files.write_all(&[("a.py", ""), (".agents/skills/a/SKILL.md", "---\nname: a\ndescription: b\n---\n")]);
    let has_git = has_program("git");
    if has_git {
        server.files.commit("first");
    }
    let process = server.call("run_command", shell("echo a", "echo a"));
    let odd = json!([0, -1, 9_007_199_254_740_991_u64, 1e300, true, "", "\u{0}", "--help", "../..", "한\n😀", [], [null], {"a": []}]);
    for tool in server.rpc("tools/list", json!({}))["result"]["tools"].as_array().unwrap() {
        let name = text(&tool["name"]);
        if has_git || !name.starts_with("git_") {
            server.call(name, sound_arguments(&server, name, &process));
        }
        for key in tool["inputSchema"]["properties"].as_object().unwrap().keys().filter(|key| *key != "command") {
            for value in odd.as_array().unwrap() {
                let arguments = with(sound_arguments(&server, name, &process), json!({key: value}));
                let result = server.attempt(name, arguments).unwrap();
                assert_ne!(result["error"]["code"], "internal_error", "{name} with {key} = {value}");
            }
        }
    }
}

#[test]
fn a_result_that_no_page_can_hold_is_cut_and_says_so() {
    let server = Server::start();
    let noise = format!("{}\n", "\u{1}".repeat(500)).repeat(20);
    server.files.write("a", format!("{noise}needle\n{noise}"));
    let found = server.call("search_files", json!({"query": "needle", "context_lines": 20}));
    assert_eq!(found["matches"][0]["text"], "needle");
    assert_has(text(&found["result_cut"]), &["parts are missing"]);
}

#[test]
fn settings_hide_and_refuse_tools() {
    let everything = Server::start().tool_names();
    let check = |server: Server, hidden: &[&str]| {
        let offered = server.tool_names();
        assert_eq!(everything.iter().filter(|name| !offered.contains(name)).collect::<Vec<_>>(), hidden);
        hidden.iter().for_each(|name| drop(server.refuses(name, json!({}), "not_permitted")));
        assert_eq!(server.call("server_status", json!({}))["commands_enabled"], false);
    };
    check(
        Server::with(json!({"allowCommands": false})),
        &["check_code", "rename_symbol", "run_command", "read_process", "write_process", "stop_process"],
    );
    let files = Sandbox::new();
    let read_only = Server::launch(&files, files.onputer().arg("--read-only"));
    check(
        read_only,
        &[
            "check_code",
            "rename_symbol",
            "apply_patch",
            "write_file",
            "edit_file",
            "edit_document",
            "create_document",
            "manage_files",
            "undo_changes",
            "run_command",
            "write_process",
            "stop_process",
        ],
    );
    assert_eq!(Server::on(&files).tool_names(), everything);
}

#[test]
fn each_call_is_one_log_line_that_stays_text() {
    let server = Server::start();
    server.text("search_files", json!({"query": format!("\u{1b}[2J\r{TOKEN}")}));
    let log = server.log_once_it_has("search_files");
    assert_eq!(log.lines().count(), 1);
    assert_has(&log, &[r"search_files \u{1b}[2J\r[REDACTED] -> ok"]);
}

#[test]
fn the_start_of_an_id_or_a_hash_is_enough_if_it_is_unambiguous() {
    let files = Sandbox::empty();
    files.write("../other/a", "");
    files.configure(json!({"roots": [files.root, "~/other"]}));
    let running = Server::on(&files);
    let server = running.in_workspace(0);
    let short = |id: &Value| text(id)[..8].to_uppercase();
    let (task_id, hash) = (server.start_task(), files.write("a", "one\n"));
    let edit = |hash: &str| json!({"path": "a", "old_text": "one", "new_text": "two", "expected_hash": hash, "task_id": short(&task_id)});
    server.refuses("edit_file", edit(&hash[..7]), "invalid_argument");
    server.refuses("edit_file", edit(&sha256("other")[..12]), "stale_hash");
    let edited = server.call("edit_file", edit(&hash[..8]));
    assert_eq!(edited["task_id"], task_id);
    let patch =
        json!({"patch": "--- a\n+++ a\n@@\n-two\n+three\n", "expected_hashes": {"a": text(&edited["sha256"])[..12]}});
    let patched = server.call("apply_patch", patch);
    server.text("undo_changes", json!({"target_operation_id": short(&patched["operation_id"])}));
    server.text("undo_changes", json!({"since": text(&edited["operation_id"])[..13]}));
    assert_eq!(files.text("a"), "one\n");
    let ran = server.call("run_command", shell("echo hi", "echo hi"));
    assert_eq!(server.call("read_process", json!({"process_id": short(&ran["process_id"])}))["output"], ran["output"]);
    let artifact = json!({"task_id": short(&ran["task_id"]), "artifact_id": short(&ran["artifact_id"])});
    assert_eq!(server.call("read_artifact", artifact)["content"], ran["output"]);

    let elsewhere =
        json!({"task_id": short(&server.call("start_task", json!({"title": "a", "workspace": 1}))["task_id"])});
    assert_has(&server.refuses("read_task", elsewhere.clone(), "task_not_found"), &["workspace 1"]);
    assert!(!running.connect("read").0.refuses("read_task", elsewhere, "task_not_found").contains("workspace 1"));
    server.refuses("read_task", json!({"task_id": text(&task_id)[..3]}), "invalid_argument");

    // Among a few hundred ids, two share their first four digits.
    let mut seen = std::collections::HashMap::new();
    let (first, second) = loop {
        let id = text(&server.start_task()).to_owned();
        if let Some(first) = seen.insert(id[..4].to_owned(), id.clone()) {
            break (first, id);
        }
    };
    assert_has(&server.refuses("read_task", json!({"task_id": first[..4]}), "invalid_argument"), &[&first, &second]);
}
