//! The workspace of a call that has no `workspace`.

use onputer_testkit::*;

use super::{connect, grant, roots, serve};

fn delete(path: impl serde::Serialize) -> Value {
    json!({"operations": [{"action": "delete", "path": path}]})
}

fn new_file() -> Value {
    json!({"path": "new", "content": "x"})
}

/// Those of the folders A, B and C that hold this path.
fn holders(files: &Sandbox, path: &str) -> Vec<&'static str> {
    ["A", "B", "C"].into_iter().filter(|name| files.exists(&format!("../{name}/{path}"))).collect()
}

#[test]
fn ticking_a_second_folder_makes_a_chat_name_the_one_that_it_means() {
    let server = serve(&["A", "B"]);
    let files = &server.files;
    files.write_all(&[("../A/drafts/a", ""), ("../B/drafts/b", "")]);
    let (token, id) = connect(files, &["B"]);
    let chat = Client::new(&server.origin, &token);
    assert_eq!(chat.call("write_file", new_file()).get("workspace"), None);

    grant(files, &id, &["A", "B"]);
    let refusal = chat.attempt("manage_files", delete("drafts")).unwrap()["error"].take();
    assert_eq!(refusal["code"], "workspace_required");
    assert_eq!(column(&refusal["details"]["workspaces"], "id"), json!([0, 1]));
    assert_has(text(&refusal["message"]), &["nothing was done", "0 for ", "/A; 1 for "]);
    assert_eq!(holders(files, "drafts"), ["A", "B"]);

    chat.text("manage_files", with(delete("drafts"), json!({"workspace": 1})));
    assert_eq!(holders(files, "drafts"), ["A"]);
}

#[test]
fn every_tool_that_changes_or_runs_anything_has_to_identify_its_workspace() {
    let server = serve(&["A", "B"]);
    assert_has(&server.text("open_workspace", json!({"workspace": 1})), &["> pass `workspace`: 1"]);
    let hash = sha256("A");
    for (tool, arguments) in [
        ("write_file", new_file()),
        ("write_file", with(new_file(), json!({"workspace": "", "task_id": null}))),
        ("edit_file", json!({"path": "name", "old_text": "A", "new_text": "B", "expected_hash": hash})),
        ("apply_patch", json!({"patch": "*** Begin Patch\n*** Add File: new\n+x\n*** End Patch\n"})),
        ("manage_files", delete("name")),
        ("undo_changes", json!({"since": "2020-01-01T00:00:00Z"})),
        ("run_command", shell("echo x > new", "echo x>new")),
        ("rename_symbol", json!({"at": "a.py:1", "name": "a", "new_name": "b"})),
        ("check_code", json!({})),
        ("start_task", json!({"title": "작업"})),
    ] {
        server.refuses(tool, arguments, "workspace_required");
    }
    assert_eq!(server.call("list_tasks", json!({}))["total"], 0);
}

#[test]
fn a_read_keeps_its_default_and_names_it() {
    let mut server = serve(&["A", "B"]);
    let (token, id) = connect(&server.files, &["B"]);
    let read = json!({"path": "name"});
    assert!(!Client::new(&server.origin, &token).text("read_file", read.clone()).contains("workspace"));

    grant(&server.files, &id, &["A", "B"]);
    server.restart();
    let chat = Client::new(&server.origin, &token);
    assert_eq!(pick(&chat.call("read_file", read.clone()), &["content", "workspace"]), json!(["1: B", 1]));
    assert_has(&chat.text("read_file", read.clone()), &["1: B\nin workspace 1, B, the default"]);
    assert_has(&chat.text_or_error("read_file", json!({"path": "missing"})).0, &["[not_found]", "in workspace 1, B"]);
    assert!(!chat.text("read_file", with(read, json!({"workspace": 0}))).contains("workspace"));
}

#[test]
fn swapping_a_chats_only_folder_moves_none_of_its_calls() {
    let server = serve(&["A", "B"]);
    let (token, id) = connect(&server.files, &["B"]);
    let chat = Client::new(&server.origin, &token);
    chat.text("list_files", json!({}));
    grant(&server.files, &id, &["A"]);
    assert_has(&chat.refuses("list_files", json!({}), "unknown_workspace"), &["no longer has workspace 1", "0 for "]);
    assert_has(&chat.text("open_workspace", json!({})), &["workspace 0: ", "> pass `workspace`: 0"]);
    chat.refuses("write_file", new_file(), "unknown_workspace");
    assert_eq!(holders(&server.files, "new"), [""; 0]);
}

#[test]
fn a_chat_that_has_worked_in_another_folder_goes_on_naming_the_one_that_is_left() {
    let mut server = serve(&["A", "B"]);
    let (token, _) = connect(&server.files, &["A", "B"]);
    Client::new(&server.origin, &token).call("open_workspace", json!({"workspace": 1}));
    server.text("open_workspace", json!({}));
    server.files.configure(roots(&server.files, &["A"]));
    server.restart();
    Client::new(&server.origin, &token).refuses("write_file", new_file(), "workspace_required");
    server.text("write_file", new_file());
}

#[test]
fn a_task_a_call_or_a_process_identifies_its_workspace() {
    let server = serve(&["A", "B", "C"]);
    let task_id = server.call("start_task", json!({"workspace": 2, "title": "작업"}))["task_id"].take();
    let written = server.call("write_file", with(new_file(), json!({"task_id": text(&task_id)[..8]})));
    assert_eq!((holders(&server.files, "new"), &written["workspace"]), (vec!["C"], &json!(2)));
    let ran = server.call("run_command", with(shell("cat name", "type name"), json!({"task_id": task_id})));
    assert_eq!(server.call("read_process", json!({"process_id": text(&ran["process_id"])[..8]}))["output"], "C");
    assert_eq!(server.call("list_processes", json!({"task_id": task_id}))["workspace"], 2);
    server.text("undo_changes", json!({"target_operation_id": written["operation_id"]}));
    assert_eq!(holders(&server.files, "new"), [""; 0]);
    server.text("finish_task", json!({"task_id": task_id}));
}

#[test]
fn a_task_of_a_workspace_that_was_taken_away_is_not_found() {
    let server = serve(&["A", "B", "C"]);
    let (token, id) = connect(&server.files, &["A", "B", "C"]);
    let chat = Client::new(&server.origin, &token);
    let task_id = chat.call("start_task", json!({"workspace": 2, "title": "작업"}))["task_id"].take();
    for left in [&["A", "B"][..], &["A"]] {
        grant(&server.files, &id, left);
        chat.refuses("write_file", with(new_file(), json!({"task_id": task_id})), "task_not_found");
    }
    assert_eq!(holders(&server.files, "new"), [""; 0]);
}

#[test]
fn absolute_paths_identify_their_workspace() {
    let server = serve(&["A", "B", "C"]);
    let at = |path: &str| server.files.home.join(path).to_str().unwrap().to_owned();
    server.text("write_file", json!({"path": at("B/new"), "content": "x"}));
    assert_eq!(holders(&server.files, "new"), ["B"]);
    let ran = server.call("run_command", with(shell("cat name", "type name"), json!({"cwd": at("C")})));
    assert_eq!(ran["output"], "C");
    assert_eq!(server.call("read_file", json!({"paths": [at("B/name") + ":1-1"]}))["workspace"], 1);

    let copy = |to: &str| json!({"operations": [{"action": "copy", "path": at("B/name"), "to": to}]});
    server.refuses("manage_files", copy("copied"), "workspace_required");
    server.refuses("manage_files", copy(&at("C/copied")), "outside_workspace");
    server.text("manage_files", copy(&at("B/copied")));
    assert_eq!(holders(&server.files, "copied"), ["B"]);
}

#[test]
fn a_path_identifies_no_workspace_that_the_caller_lacks() {
    let server = serve(&["A", "B", "C"]);
    let chat = Client::new(&server.origin, &connect(&server.files, &["A", "B"]).0);
    let message = chat.refuses("manage_files", delete(server.files.home.join("C/name")), "outside_workspace");
    assert!(!message.contains("/C"), "{message}");
}
