//! The ways on from a file that cannot be merged, and the console's Redo.

use onputer_testkit::*;

use crate::console::Browser;

fn copying(result: &impl CallResult) -> Value {
    with(target(result), json!({"on_conflict": "copy"}))
}

/// A command changes a workbook and a text file, and the owner then saves the workbook again.
fn workbook_saved_again(server: &Server) -> Value {
    server.files.write_all(&[("매출.xlsx", "\0first"), ("other", "old"), ("../by the chat", "\0second")]);
    let command = shell("cp '../by the chat' 매출.xlsx; rm other", r#"copy /y "..\by the chat" 매출.xlsx& del other"#);
    let ran = server.call("run_command", command);
    server.files.write("매출.xlsx", "\0mine");
    ran
}

fn with_the_copy() -> Value {
    json!({"other": sha256("old"), "매출 (earlier).xlsx": sha256("\0first"), "매출.xlsx": sha256("\0mine")})
}

#[test]
fn the_earlier_version_is_restored_beside_a_conflict_once() {
    let server = Server::start();
    let ran = workbook_saved_again(&server);
    assert_has(&server.refuses("undo_changes", target(&ran), "undo_conflict"), &["`on_conflict`: \"copy\""]);
    for arguments in [copying(&ran), copying(&ran), json!({"since": ran["operation_id"], "on_conflict": "copy"})] {
        assert_has(
            &warnings(&server.text("undo_changes", arguments)),
            &["stay as they are: 매출.xlsx", "매출 (earlier).xlsx"],
        );
        assert_eq!(server.files.hashes(), with_the_copy());
    }
}

#[test]
fn the_console_offers_the_earlier_version_as_a_copy() {
    let server = Server::start();
    let ran = workbook_saved_again(&server);
    let browser = Browser::sign_in(&server);
    let preview = format!("/undo?task={}", text(&ran["task_id"]));
    assert_has(&browser.page(&preview), &["earlier versions as copies"]);
    browser.confirm(&browser.link(&preview, &format!("{preview}&#38;copy_conflicts")).replace("&#38;", "&"));
    assert_eq!(server.files.hashes(), with_the_copy());
}

#[test]
fn a_copy_takes_a_free_name_and_goes_with_its_undo() {
    let server = Server::start();
    let ran = workbook_saved_again(&server);
    server.files.write("매출 (earlier).xlsx", "the owner's");
    let before = server.files.tree();
    let undone = server.text("undo_changes", copying(&ran));
    assert_eq!(server.files.text("매출 (earlier 2).xlsx"), "\0first");
    server.chat_undo(&undone);
    assert_eq!(server.files.tree(), before);
}

#[test]
fn the_copy_is_the_version_from_before_all_of_a_tasks_edits() {
    let server = Server::start();
    server.files.write("a", "one\n");
    let task_id = server.start_task();
    server.chat_edit(&server.files, &task_id, "a", ["one", "two"]);
    server.chat_edit(&server.files, &task_id, "a", ["two", "three"]);
    server.text("write_file", json!({"path": "new", "content": "the chat's\n", "task_id": task_id}));
    server.files.write_all(&[("a", "mine\n"), ("new", "mine\n")]);
    server.text("undo_changes", json!({"target_task_id": task_id, "on_conflict": "copy"}));
    assert_eq!(
        server.files.hashes(),
        json!({"a": sha256("mine\n"), "a (earlier)": sha256("one\n"), "new": sha256("mine\n")})
    );
}

#[test]
fn a_folder_is_restored_beside_the_file_that_has_taken_its_name() {
    let server = Server::start();
    server.files.write("d/a", "old");
    let deleted = server.text("manage_files", json!({"operations": [{"action": "delete", "path": "d"}]}));
    server.files.write("d", "mine");
    server.text("undo_changes", copying(&deleted));
    assert_eq!(server.files.hashes(), json!({"d": sha256("mine"), "d (earlier)/a": sha256("old")}));
}

#[test]
fn the_copy_of_a_private_file_is_private() {
    let server = Server::start();
    server.files.write_all(&[(".npmrc", "old"), (".env", "old")]);
    let ran = server.text("run_command", shell("rm .npmrc .env", "del .npmrc .env"));
    server.files.write_all(&[(".npmrc", "mine"), (".env", "mine")]);
    server.text("undo_changes", copying(&ran));
    for copy in [".npmrc (earlier).key/.npmrc", ".env (earlier)/.env"] {
        assert_eq!(server.files.text(copy), "old");
        server.refuses("read_file", json!({"path": copy}), "denied_path");
    }
}

#[test]
fn the_copy_of_a_private_or_ignored_file_is_not_committed() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server.files.configure_git();
    server.files.write_all(&[(".gitignore", ".env\n/keys.yaml\n"), (".env", "old"), ("keys.yaml", "old")]);
    server.files.commit("first");
    let ran = server.text("run_command", shell("rm .env keys.yaml", "del .env keys.yaml"));
    server.files.write_all(&[(".env", "mine"), ("keys.yaml", "mine")]);
    let before = server.files.tree();
    let undone = server.text("undo_changes", copying(&ran));
    let with_copies = server.files.tree();
    assert_eq!(server.files.text("keys (earlier).yaml/keys.yaml"), "old");
    assert_eq!(server.files.git(&["add", "-A", "--dry-run"]), "");
    server.text("undo_changes", copying(&ran));
    assert_eq!(server.files.tree(), with_copies);
    server.chat_undo(&undone);
    assert_eq!(server.files.tree(), before);
}

#[test]
fn redo_brings_back_only_what_the_last_undo_took() {
    let server = Server::start();
    let [first, _] = ["first", "second"].map(|path| server.call("write_file", json!({"path": path, "content": ""})));
    let browser = Browser::sign_in(&server);
    browser.undo_task(text(&first["task_id"]));
    let stretch = format!("/undo?stretch={}", text(&first["operation_id"]));
    browser.confirm(&stretch);
    browser.confirm(&format!("{stretch}&redo=true"));
    assert_eq!(["first", "second"].map(|path| server.files.exists(path)), [false, true]);
}
