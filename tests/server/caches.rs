//! What is kept so that no work is done twice. None of it may change an answer.

use std::{fs, path::PathBuf};

use onputer_testkit::*;

use crate::console::Browser;

fn look_around(server: &Server) -> Value {
    let calls = [
        ("inspect_project", json!({})),
        ("inspect_project", json!({"path": "pkg"})),
        ("search_code", json!({"query": "shared_name", "kind": "references"})),
        ("search_code", json!({"query": "FUNCTION_1", "exact": false})),
        ("search_code", json!({"query": "함수"})),
        ("analyze_changes", json!({"paths": ["pkg/m0.py", "Base.java"]})),
    ];
    calls.into_iter().map(|(tool, arguments)| server.call(tool, arguments)).collect()
}

fn project() -> Sandbox {
    let files = Sandbox::new();
    for number in 0..110 {
        let used = if number % 10 == 0 { "shared_name" } else { "other__name" };
        files.write(
            &format!("pkg/m{number}.py"),
            format!("from pkg import m0\ndef function_{number}():\n    {used}()\n"),
        );
    }
    files.write_all(&[
        ("pkg/k.py", "def 함수(): pass\n"),
        ("Base.java", "class Base {}"),
        ("User.java", "class User { Base b; }"),
    ]);
    let_files_settle();
    files
}

/// What a server with no memory says.
fn seen_afresh(files: &Sandbox) -> Value {
    let other = Sandbox::empty();
    other.configure(json!({"roots": [files.root]}));
    look_around(&Server::on(&other))
}

fn saved_index(files: &Sandbox) -> PathBuf {
    fs::read_dir(files.history().join("code")).unwrap().next().unwrap().unwrap().path()
}

/// The size and the time of modification stay.
fn replace_unseen(path: PathBuf, old: &str, new: &str) {
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap().replacen(old, new, 1)).unwrap();
    // Wine has no time of change apart from this one.
    if cfg!(unix) {
        fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    }
}

#[test]
fn a_later_look_at_a_large_project_is_the_same_as_a_first() {
    let files = project();
    for number in 0..1000 {
        let name = if number % 50 == 0 { format!("n{number}.py") } else { format!("{number}.txt") };
        files.write(&format!("more/{}/{}/{name}", number % 7, number % 3), "shared_name()\n");
    }
    let server = Server::on(&files);
    let references = || server.call("search_code", json!({"query": "shared_name", "kind": "references"}));
    let first = references();
    assert_eq!((&first["total"], references()), (&json!(31), first.clone()));

    fs::rename(files.root.join("more/1"), files.root.join("more/1-moved")).unwrap();
    files.write("more/2/.gitignore", "*.py\n");
    assert_eq!(references()["total"], 28);
    assert_eq!(look_around(&server), seen_afresh(&files));
}

#[test]
fn every_edit_shows_in_a_remembered_project_with_the_server_running_or_not() {
    let files = project();
    let mut server = Server::on(&files);
    let first = look_around(&server);
    assert_eq!((&first[2]["total"], look_around(&server)), (&json!(11), first.clone()));

    for round in [1, 2] {
        if round == 2 {
            server.kill();
        }
        replace_unseen(files.root.join(format!("pkg/m{round}.py")), "other__name", "shared_name");
        fs::rename(files.root.join(format!("pkg/m{round}0.py")), files.root.join(format!("moved{round}.py"))).unwrap();
        files.write("package.json", json!({"main": format!("main{round}.js")}).to_string());
        files.write(&format!("main{round}.js"), "");
        if round == 2 {
            server = Server::on(&files);
        }
        let seen = look_around(&server);
        assert_eq!(seen[2]["total"], 11 + round);
        assert_eq!(seen, seen_afresh(&files));
    }
    // These two writes share a tick of the clock, with a look between them.
    for (name, total) in [("shared_name", 14), ("other__name", 13)] {
        files.write("pkg/m3.py", format!("{name}()"));
        assert_eq!(look_around(&server)[2]["total"], total);
    }
}

#[test]
fn a_saved_index_may_be_damaged_cut_or_deleted() {
    let files = project();
    let mut server = Server::on(&files);
    let first = look_around(&server);
    let whole = fs::read(saved_index(&files)).unwrap();
    assert!(memchr::memmem::find(&whole, b"function_1").is_none(), "it holds no source");
    let mut flipped = whole.clone();
    let at = memchr::memmem::rfind(&whole, b"pkg\x01\x02m0").unwrap();
    flipped[at] = b'x';
    for content in [Some(&flipped[..]), Some(&whole[..whole.len() / 2]), Some(b"text"), None] {
        server.kill();
        match content {
            Some(content) => fs::write(saved_index(&files), content).unwrap(),
            None => fs::remove_dir_all(files.history().join("code")).unwrap(),
        }
        server = Server::on(&files);
        assert_eq!(look_around(&server), first);
    }
}

#[cfg(target_os = "linux")]
fn bytes_read(server: &Server) -> usize {
    let account = fs::read_to_string(format!("/proc/{}/io", server.pid())).unwrap();
    account.lines().next().unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn an_inspection_after_a_restart_reads_no_unchanged_source_again() {
    let files = project();
    let padding = "# a comment\n".repeat(80_000);
    files.write("pkg/z_large.py", &padding);
    let_files_settle();
    let mut server = Server::on(&files);
    server.call("inspect_project", json!({}));
    server.restart();
    let before = bytes_read(&server);
    assert_eq!(server.call("inspect_project", json!({}))["coverage"]["parsed_files"], 114);
    assert!(bytes_read(&server) - before < padding.len() / 2);
    assert_eq!(server.call("search_code", json!({"query": "shared_name", "kind": "references"}))["total"], 11);
}

/// A history that is large enough to be shelved, with a write, its undo, and a command that made a file.
struct Past {
    files: Sandbox,
    written: Value,
    undone: Value,
    ran: Value,
    idle_task: Value,
}

impl Past {
    fn make(server: &Server) -> Self {
        let files = server.files.clone();
        let server = server.in_workspace(0);
        let written = server.call("write_file", json!({"path": "a", "content": "x"}));
        let undone = server.undo(&written);
        let ran = server.call("run_command", shell("echo 1 > b; echo out", "echo 1 >b& echo out"));
        let idle_task = server.start_task();
        server.call("finish_task", json!({"task_id": idle_task}));
        for _ in 0..200 {
            server.start_task();
        }
        let_files_settle();
        Self { files, written, undone, ran, idle_task }
    }

    fn log(&self, task_id: &Value) -> PathBuf {
        self.files.history().join(text(task_id)).join("events.jsonl")
    }

    fn view(&self, server: &Server) -> Value {
        let short = |id: &Value| text(id)[..8].to_owned();
        let calls = [
            ("list_tasks", json!({"offset": 195, "limit": 20})),
            ("list_tasks", json!({"include_automatic": false, "offset": 199})),
            ("open_workspace", json!({})),
            ("list_processes", json!({})),
            ("list_changes", json!({"since": short(&self.written["operation_id"])})),
            ("read_task", json!({"task_id": short(&self.undone["task_id"])})),
        ];
        let mut view: Vec<_> = calls.into_iter().map(|(tool, arguments)| server.call(tool, arguments)).collect();
        // The rest of this answer depends on whether the server that is asked has run the command.
        let process = server.call("read_process", json!({"process_id": short(&self.ran["process_id"])}));
        assert_has(text(&process["output"]), &["out"]);
        view.push(process["state"].clone());
        view.into()
    }
}

#[test]
fn a_shelved_history_answers_as_one_in_memory_and_can_be_added_to() {
    let mut server = Server::start();
    let past = Past::make(&server);
    let (view, catalog) = (past.view(&server), past.files.history().join("verified.db"));
    for spoil in [None, None, Some("verified.db"), Some("index.db")] {
        server.kill();
        if let Some(name) = spoil {
            fs::write(past.files.history().join(name), "damaged").unwrap();
        }
        server = Server::on(&past.files);
        assert!(catalog.metadata().unwrap().len() > 10_000);
        assert_eq!(past.view(&server), view);
    }
    server.restart();
    assert_has(&Browser::sign_in(&server).page(""), &[">b</a>"]);
    assert_eq!(server.undo(&past.written)["applied"], false);
    server.undo(&past.ran);
    server.undo(&past.undone);
    assert_eq!(Vec::from_iter(past.files.tree().into_keys()), ["a"]);
    let open = server.call("list_tasks", json!({"offset": 100, "limit": 1}))["tasks"][0]["task_id"].take();
    server.call("write_file", json!({"task_id": open, "path": "c", "content": "x"}));
    server.restart();
    assert_eq!(server.call("list_tasks", json!({"limit": 1}))["tasks"][0]["task_id"], open);
    assert_eq!(past.files.run(&["history", "verify"]).code, Some(0));
}

#[test]
fn damage_to_a_verified_log_shows_when_it_is_read_and_stops_the_next_start() {
    let files = Sandbox::new();
    let mut server = Server::launch(&files, files.onputer().env("ONPUTER_TEST_FAULT_TIDY_MS", "50"));
    let past = Past::make(&server);
    let catalog = files.history().join("verified.db");
    let has_card = |id: &Value| {
        let id = uuid::Uuid::parse_str(text(id)).unwrap();
        memchr::memmem::find(&fs::read(&catalog).unwrap_or_default(), id.as_bytes()).is_some()
    };
    wait_until("the running server has shelved it", || has_card(&past.idle_task));
    replace_unseen(past.log(&past.idle_task), "작업", "변조");
    assert_has(
        &server.refuses("read_task", json!({"task_id": past.idle_task}), "history_unavailable"),
        &["history verify"],
    );
    let note = json!({"task_id": past.idle_task, "note": "x"});
    assert_has(&server.connect("write").0.refuses("note_task", note, "not_permitted"), &["history verify"]);
    server.undo(&past.ran);
    server.kill();
    assert_has(&files.run(&[]).stderr, &[text(&past.idle_task), "hash does not match"]);

    assert_has(&files.run(&["history", "verify", "--quarantine"]).stdout, &[text(&past.idle_task)]);
    let server = Server::on(&files);
    server.refuses("read_task", json!({"task_id": past.idle_task}), "task_not_found");
    assert_eq!(server.call("list_tasks", json!({}))["total"], 204);
}

#[cfg(target_os = "linux")]
#[test]
fn a_start_reads_no_log_that_is_as_it_was_verified() {
    let mut server = Server::start();
    let task_id = server.start_task();
    for _ in 0..150 {
        server.call("note_task", json!({"task_id": task_id, "note": "가".repeat(2000)}));
    }
    let past = Past::make(&server);
    let [verifying, remembering] = [(); 2].map(|()| {
        server.restart();
        bytes_read(&server)
    });
    assert!(verifying - remembering > past.log(&task_id).metadata().unwrap().len() as usize);
}

#[test]
fn a_damaged_shelved_task_is_named_in_its_own_workspace_and_holds_up_no_other() {
    let files = Sandbox::new();
    let other = files.home.join("other");
    fs::create_dir(&other).unwrap();
    files.configure(json!({"roots": [files.root, other]}));
    let mut server = Server::on(&files);
    let elsewhere = server.call("write_file", json!({"workspace": 1, "path": "a", "content": "x"}));
    let past = Past::make(&server);
    server.restart();
    server.kill();
    fs::remove_file(files.history().join("index.db")).unwrap();
    server = Server::on(&files);
    let (task_id, log) = (&past.ran["task_id"], past.log(&past.ran["task_id"]));
    replace_unseen(log.clone(), "run_command", "run_dommand");

    for (tool, arguments) in
        [("list_tasks", json!({"offset": 200})), ("list_processes", json!({})), ("list_changes", json!({}))]
    {
        assert_has(&server.refuses(tool, arguments, "history_unavailable"), &[text(task_id), "history verify"]);
    }
    server.refuses("read_task", json!({"workspace": 1, "task_id": task_id}), "task_not_found");
    let undo = json!({"workspace": 1, "target_operation_id": elsewhere["operation_id"]});
    assert_eq!(server.call("undo_changes", undo)["applied"], true);
    let cookie = Browser::sign_in(&server).cookie;
    let page = server.send("GET", &format!("/console/tasks/{}", text(task_id)), &[("cookie", &cookie)], "");
    assert_has(&page.body, &["history verify"]);

    replace_unseen(log, "run_dommand", "run_command");
    assert_eq!(server.undo(&past.ran)["applied"], true);
}

/// A log is empty for a moment while an editor or a sync tool saves it.
#[test]
fn a_shelved_task_whose_log_is_empty_for_a_while_keeps_its_changes() {
    let mut server = Server::start();
    let past = Past::make(&server);
    server.restart();
    server.kill();
    fs::remove_file(past.files.history().join("index.db")).unwrap();
    server = Server::on(&past.files);
    let (task_id, log) = (&past.ran["task_id"], past.log(&past.ran["task_id"]));
    let events = fs::read(&log).unwrap();

    fs::write(&log, "").unwrap();
    assert_has(&server.refuses("list_changes", json!({}), "history_unavailable"), &[text(task_id)]);
    fs::write(&log, events).unwrap();
    assert_eq!(server.undo(&past.ran)["applied"], true);
}

#[test]
fn a_saved_index_that_is_deleted_meanwhile_is_written_again() {
    let files = project();
    let server = Server::on(&files);
    server.call("inspect_project", json!({}));
    fs::remove_dir_all(files.history().join("code")).unwrap();
    files.write("pkg/m1.py", "changed = 1");
    server.call("inspect_project", json!({}));
    let saved = fs::read(saved_index(&files)).unwrap();
    for path in files.tree().keys() {
        assert!(memchr::memmem::find(&saved, path.as_bytes()).is_some(), "{path} is not saved");
    }
}
