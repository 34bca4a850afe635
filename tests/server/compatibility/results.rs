//! A tour of every tool, which notes the keys and types of its results and the codes of its errors.

use onputer_testkit::*;

use super::Facts;
use crate::files::apply_patch;
use crate::oauth::{App, client_of, public_server};
use crate::owngit::Project;
use crate::owngit::stand_in::Generation;
use crate::owngit::stdio::Session;

const NO_ID: &str = "00000000-0000-4000-8000-000000000000";

struct Tour {
    client: Client,
    facts: Facts,
}

impl Tour {
    fn of(server: &Server) -> Self {
        Self { client: Client::clone(server), facts: Facts::default() }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.client.call(tool, arguments);
        self.facts.note_shape(tool, &result);
        result
    }

    /// The fact names the case, so that two cases cannot swap their codes unseen.
    fn fail(&mut self, tool: &str, case: &str, arguments: Value) {
        let result = self.client.attempt(tool, arguments).unwrap();
        self.facts.note(format!("{tool} with {case} -> {}", text(&result["error"]["code"])));
        self.facts.note_shape("an error", &result);
    }
}

fn project(files: &Sandbox) {
    files.write_all(&[
        ("AGENTS.md", "Be brief.\n"),
        (".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy.\n"),
        (".agents/skills/broken/SKILL.md", "---\nname: [\n---\n"),
        (".gitignore", "ignored\n"),
        ("ignored", ""),
        ("pyproject.toml", "[tool.pytest.ini_options]\n"),
        ("main.py", "import auth_config\nimport absent\nauth_config.Shop().total()\n"),
        ("auth_config.py", "class Shop:\n    def total(self):\n        return 1\n"),
        ("tests/test_auth_config.py", "import auth_config\n"),
        ("old.txt", "a file that will be renamed\n"),
        (".env", "A=1\n"),
    ]);
    files.commit("first\n\nwith a body");
}

#[test]
fn reading_keeps_its_keys_and_codes() {
    let server = Server::start();
    let (files, mut tour) = (&server.files, Tour::of(&server));
    tour.fail("git_changes", "no repository", json!({}));
    project(files);
    files.git(&["mv", "old.txt", "new.txt"]);
    files.write_all(&[(".env", "A=2\n"), ("long", &"x".repeat(40_000)), ("binary", "\0")]);
    files.write("legacy", b"\xC7\xD1");
    files.write("a.png", crate::documents::png(1));
    files.link("main.py".as_ref(), "link");
    server.start_task();

    tour.call("server_status", json!({}));
    tour.call("list_workspaces", json!({"unknown": 1}));
    tour.call("open_workspace", json!({}));
    tour.call("read_instructions", json!({"path": "tests"}));
    let skill = tour.call("list_skills", json!({}))["skills"][0]["id"].take();
    tour.call("read_skill", json!({"skill_id": skill}));
    tour.call("list_files", json!({}));
    tour.call("list_files", json!({"glob": "*.py", "depth": 1}));
    for path in ["main.py", "long", "a.png"] {
        tour.call("read_file", json!({"path": path}));
    }
    tour.call("search_files", json!({"query": "def total", "context_lines": 1, "with_hashes": true}));
    tour.call("search_files", json!({"query": "main", "mode": "name"}));
    tour.call("search_files", json!({"query": "a|b"}));
    tour.call("inspect_project", json!({}));
    tour.call("search_code", json!({"query": "total"}));
    tour.call("search_code", json!({"query": "total", "kind": "references"}));
    tour.call("analyze_changes", json!({"paths": ["auth_config.py"]}));
    tour.call("git_changes", json!({}));
    tour.call("git_changes", json!({"staged": true}));
    for mode in ["log", "show", "blame"] {
        tour.call("git_history", json!({"mode": mode, "path": "main.py"}));
    }

    tour.fail("read_file", "no path", json!({}));
    tour.fail("read_file", "another workspace", json!({"path": "a", "workspace": 7}));
    for path in ["../a", ".env", "link", "absent", "tests", "main.py/a", "binary", "legacy"] {
        tour.fail("read_file", path, json!({"path": path}));
    }
    tour.fail("read_file", "a NUL in the path", json!({"path": "a\0"}));
    tour.fail("read_file", "too long a name", json!({"path": "a".repeat(300)}));
    tour.fail("search_files", "a bad regex", json!({"query": "(", "regex": true}));
    tour.fail("read_skill", "an unknown id", json!({"skill_id": "absent"}));
    tour.fail("git_history", "an unknown revision", json!({"revision": "absent"}));
    tour.fail("git_history", "blame of an untracked file", json!({"mode": "blame", "path": "long"}));
    tour.facts.assert_nothing_is_lost("results-reading.txt");
}

#[test]
fn writing_keeps_its_keys_and_codes() {
    let server = Server::start();
    let (files, mut tour) = (&server.files, Tour::of(&server));
    let task_id = server.start_task();
    let hash = files.write("a", "one\ntwo\ntwo\naaa\n");
    let edit = |old: &str, new: &str| json!({"path": "a", "old_text": old, "new_text": new, "expected_hash": hash});
    tour.fail("edit_file", "absent text", edit("three", "3"));
    tour.fail("edit_file", "text that occurs twice", edit("two", "2"));
    tour.fail("edit_file", "overlapping text", edit("aa", "b"));
    tour.fail("edit_file", "a NUL", edit("one", "\0"));
    tour.fail("edit_file", "an old hash", with(edit("one", "1"), json!({"expected_hash": sha256("")})));
    tour.fail(
        "edit_file",
        "a character that is not in the encoding",
        with(edit("one", "😀"), json!({"encoding": "euc-kr"})),
    );
    let lossy = json!({"path": "lossy", "expected_hash": files.write("lossy", b"\x87\x90"), "encoding": "shift_jis"});
    tour.fail("edit_file", "bytes that would change", with(edit("a", "b"), lossy));
    tour.fail("write_file", "no hash", json!({"path": "a", "content": ""}));
    tour.fail("write_file", "17 MiB", json!({"path": "big", "content": "x".repeat(17 << 20)}));
    let many: String = (0..501).map(|number| format!("*** Add File: {number}\n+x\n")).collect();
    for (case, text) in [
        ("prose", "nothing"),
        ("501 files", &many),
        ("wrong context", "--- a/a\n+++ b/a\n@@\n-three\n+3\n"),
        ("context that fits twice", "--- a/a\n+++ b/a\n@@\n-two\n+2\n"),
        ("one path twice", "*** Add File: b\n+x\n*** Add File: b\n+y\n"),
        ("a partial deletion", "--- a/a\n+++ /dev/null\n@@\n-one\n"),
        ("a creation over a file", "*** Add File: a\n+x\n"),
    ] {
        let mut arguments = apply_patch::arguments(&server, text);
        if case == "a creation over a file" {
            arguments["expected_hashes"] = json!({});
        }
        tour.fail("apply_patch", case, arguments);
    }

    let in_task = |arguments: Value| with(arguments, json!({"task_id": task_id}));
    let edited = tour.call("edit_file", in_task(edit("one", "1")));
    tour.call("write_file", in_task(json!({"path": "a", "content": "1\r\n", "expected_hash": edited["sha256"]})));
    let text = "*** Add File: b\n+x\n*** Delete File: lossy\n*** Update File: a\n*** Move to: c\n";
    tour.call("apply_patch", in_task(apply_patch::arguments(&server, text)));
    server.call("run_command", in_task(shell("true", "")));
    tour.call("undo_changes", json!({"target_task_id": task_id, "dry_run": true, "include_commands": false}));
    tour.fail("undo_changes", "an unknown task", json!({"target_task_id": NO_ID}));
    tour.fail("undo_changes", "an unknown call", json!({"target_task_id": task_id, "target_operation_id": NO_ID}));
    files.write("b", "mine\n");
    tour.fail("undo_changes", "a later edit", json!({"target_task_id": task_id}));

    let forgetful = Server::with(json!({"undo": false}));
    tour.client = Client::clone(&forgetful);
    let written = forgetful.call("write_file", json!({"path": "a", "content": ""}));
    tour.fail("undo_changes", "undo off", json!({"target_task_id": written["task_id"]}));
    tour.facts.assert_nothing_is_lost("results-writing.txt");
}

#[test]
fn commands_and_tasks_keep_their_keys_and_codes() {
    let mut server = public_server();
    let mut tour = Tour::of(&server);
    let task_id = tour.call("start_task", json!({"title": "Tour"}))["task_id"].take();
    let in_task = |arguments: Value| with(arguments, json!({"task_id": task_id}));
    let keyed = in_task(json!({"path": "a", "content": "x", "idempotency_key": "k"}));
    tour.call("write_file", keyed.clone());
    tour.call("write_file", keyed.clone());
    tour.fail("write_file", "a used key", with(keyed, json!({"content": "y"})));
    let long = tour.call("run_command", in_task(shell("seq 20000; kill -9 $$", "")));
    let parent = tour.call("run_command", in_task(shell("sleep 100 &", "")));
    tour.call("stop_process", json!({"process_id": parent["process_id"], "wait_seconds": 45}));
    let running = tour.call("run_command", in_task(json!({"command": "sleep 100", "wait_seconds": 0})));
    tour.call("read_process", json!({"process_id": running["process_id"]}));
    tour.call("stop_process", json!({"process_id": running["process_id"], "wait_seconds": 45}));
    tour.fail("run_command", "cmd on Unix", json!({"command": "dir", "shell": "cmd"}));
    tour.fail("run_command", "a NUL", json!({"command": "\0"}));
    tour.fail("read_process", "an unknown id", json!({"process_id": NO_ID}));
    tour.fail("read_process", "an offset past the end", json!({"process_id": long["process_id"], "offset": 1 << 30}));
    tour.call("read_artifact", in_task(json!({"artifact_id": long["artifact_id"]})));
    tour.fail("read_artifact", "an unknown id", in_task(json!({"artifact_id": NO_ID})));
    tour.fail("read_task", "an unknown id", json!({"task_id": NO_ID}));

    let owner = tour.client;
    tour.client = client_of(&server, &App::register(&server, json!({})).sign_in("read"));
    tour.fail("write_file", "read access", json!({"path": "b", "content": ""}));
    tour.fail("finish_task", "another connection's task", in_task(json!({})));
    let own_task = tour.client.start_task();
    tour.call("read_task", json!({"task_id": own_task}));
    tour.client = owner;
    tour.call("finish_task", in_task(json!({"summary": "Done."})));
    tour.fail("list_files", "a closed task", in_task(json!({})));

    let kill = format!("kill -9 {}", server.pid());
    let cut_short = json!({"command": kill, "task_id": own_task, "idempotency_key": "k"});
    assert_eq!(server.attempt("run_command", cut_short.clone()), None);
    server.files.configure(json!({"maxCommands": 1}));
    server.restart();
    tour.client = Client::clone(&server);
    tour.fail("run_command", "a key whose call was cut short", cut_short);
    tour.fail("finish_task", "unknown outcomes", json!({"task_id": own_task}));
    for tool in ["read_process", "stop_process"] {
        tour.call(tool, json!({"process_id": long["process_id"]}));
    }
    for offset in [0, 50] {
        tour.call("read_task", in_task(json!({"offset": offset, "limit": 50})));
    }
    tour.call("list_tasks", json!({}));
    tour.call("list_processes", json!({}));
    server.call("run_command", json!({"command": "sleep 100", "wait_seconds": 0}));
    tour.fail("run_command", "too many running", json!({"command": "true"}));
    tour.facts.assert_nothing_is_lost("results-commands.txt");
}

/// What an OwnGit server answers is passed on as it is, so only onputer's own keys are noted.
#[test]
fn owngit_keeps_its_keys_and_codes() {
    let project = Project::new(Generation::Later, "echo ran; until [ -e ../go ]; do sleep 0.02; done");
    let server = project.serve(json!({}));
    let mut tour = Tour::of(&server);
    let target = project.files.git(&["rev-parse", "HEAD"]);
    let pair = json!({"number": 1, "source_oid": project.push("fix", "a", "1"), "target_oid": target.trim()});
    tour.call("server_status", json!({}));
    let task = json!({"task": server.call("check_task_create", json!({}))["task"]["id"]});
    let running = tour.call("check_run", with(task.clone(), json!({"wait_seconds": 0})));
    tour.fail("check_run", "a run under way", task.clone());
    project.files.write("../go", "");
    server.call("read_process", json!({"process_id": running["process_id"], "wait_seconds": 45}));
    let cycle = server.call("check_cycle_reserve", task.clone())["cycle"]["id"].take();
    tour.call("check_run", with(task.clone(), json!({"cycle": cycle})));
    server.call("pull_request_create", json!({"title": "Fix", "source_branch": "fix", "target_branch": "main"}));
    let half_a_pair = json!({"number": 1, "source_oid": pair["source_oid"]});
    tour.fail("pull_request_diff", "half a pair", half_a_pair.clone());
    tour.fail("pull_request_merge", "other commits", with(pair, json!({"source_oid": target.trim()})));

    let mut session = Session::start(&project, "--credential-file ../token");
    tour.facts.note_shape("stdio check_run", &session.call("check_run", task));
    for (tool, case, arguments) in [
        ("pull_request_show", "no number", json!({})),
        ("pull_request_show", "a number as a string", json!({"number": "1"})),
        ("pull_request_show", "an unknown key", json!({"number": 1, "task_id": NO_ID})),
        ("pull_request_show", "an unknown number", json!({"number": 9})),
        ("pull_request_show", "another repository", json!({"number": 1, "repository": "other"})),
        ("pull_request_list", "an unknown state", json!({"state": "absent"})),
        ("pull_request_diff", "half a pair", half_a_pair),
        ("check_status", "an empty task", json!({"task": ""})),
    ] {
        let result = session.call(tool, arguments);
        tour.facts.note(format!("stdio {tool} with {case} -> {}", text(&result["error"]["code"])));
        tour.facts.note_shape("a stdio error", &result);
    }
    tour.facts.assert_nothing_is_lost("results-owngit.txt");
}
