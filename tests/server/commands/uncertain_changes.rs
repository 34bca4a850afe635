//! Whose change it is: what a command is charged with, and what an undo leaves because it may be the owner's.

use onputer_testkit::*;

use super::changed_files::changed;
use super::changed_files::unix::{begin, finish, run};
use crate::console::Browser;

const OWNERS_FILES: [&str; 3] = ["app.js", "new notes.md", "notes.md"];

/// Starts a server that builds `built` and then waits. The owner then edits two files, and makes a third.
fn dev_server_beside_the_owner(server: &Server, task_id: &Value) -> Value {
    server.files.write_all(&[("app.js", "old\n"), ("notes.md", "old\n")]);
    let call = json!({"command": "echo > built; echo ready; sleep 600", "wait_for": "ready", "task_id": task_id});
    let started = server.call("run_command", call);
    let_the_command_rest();
    for path in OWNERS_FILES {
        server.files.write(path, "mine\n");
    }
    started
}

fn owners_files() -> Tree {
    OWNERS_FILES.into_iter().map(|path| (path.to_owned(), b"mine\n".to_vec())).collect()
}

fn uncertain(result: &Value, list: &str) -> Vec<String> {
    let marked = result[list].as_array().unwrap().iter().filter(|file| file["uncertain"] == true);
    marked.map(|file| text(&file["path"]).to_owned()).collect()
}

#[test]
fn no_kind_of_undo_takes_what_the_owner_did_beside_a_dev_server() {
    let server = Server::start();
    let task_id = server.start_task();
    let started = dev_server_beside_the_owner(&server, &task_id);
    assert_eq!(uncertain(&server.call("list_changes", json!({})), "changes"), OWNERS_FILES);
    for arguments in [json!({"target_task_id": task_id}), target(&started), json!({"since": started["operation_id"]})] {
        let undone = server.text("undo_changes", arguments);
        assert_has(&warnings(&undone), &["uncertain", "app.js, new notes.md, notes.md", "include_uncertain"]);
        assert_eq!(server.files.tree(), owners_files());
        server.chat_undo(&undone);
        assert!(server.files.exists("built"));
    }
    let stopped = server.text("stop_process", json!({"process_id": started["process_id"], "wait_seconds": 45}));
    assert_has(&stopped, &["\nadded: built\nuncertain, modified: app.js, notes.md\nuncertain, added: new notes.md\n"]);
}

#[test]
fn an_uncertain_change_is_undone_if_it_is_named_or_all_are_asked_for() {
    let server = Server::start();
    let started = dev_server_beside_the_owner(&server, &Value::Null);
    server.text("undo_changes", with(target(&started), json!({"paths": ["."]})));
    assert_eq!(server.files.tree(), owners_files());
    server.text("undo_changes", with(target(&started), json!({"paths": ["app.js"]})));
    assert_eq!([server.files.text("app.js"), server.files.text("notes.md")], ["old\n", "mine\n"]);
    server.text("undo_changes", with(target(&started), json!({"include_uncertain": true})));
    assert_eq!(server.files.hashes(), json!({"app.js": sha256("old\n"), "notes.md": sha256("old\n")}));
}

#[test]
fn the_console_takes_an_uncertain_change_only_if_it_is_ticked() {
    let server = Server::start();
    let started = dev_server_beside_the_owner(&server, &Value::Null);
    let browser = Browser::sign_in(&server);
    let preview = format!("/undo?stretch={}", text(&started["operation_id"]));
    assert_has(&browser.page(&preview), &["Take back 1 file", "name=\"also\" value=\"notes.md\""]);
    browser.confirm(&preview);
    assert_eq!(server.files.tree(), owners_files());
    assert_has(&browser.page(""), &["Uncertain, since you", "new notes.md"]);
    browser.confirm(&format!("{preview}&also=notes.md"));
    assert_eq!([server.files.text("app.js"), server.files.text("notes.md")], ["mine\n", "old\n"]);
}

#[test]
fn what_the_owner_does_while_the_server_is_down_stays() {
    let mut server = Server::start();
    server.files.write_all(&[("deleted", "d\n"), ("overwritten", "o\n"), ("notes", "old\n")]);
    let started = begin(&server, "cut", "rm deleted; echo new > overwritten", "true");
    server.wait_for_a_pulse(1);
    server.kill();
    server.files.write_all(&[("notes", "mine\n"), ("new", "mine\n")]);
    server.restart();
    assert_has(&warnings(&server.chat_undo(&started)), &["uncertain", "new, notes"]);
    let texts = ["deleted", "overwritten", "notes", "new"].map(|path| server.files.text(path));
    assert_eq!(texts, ["d\n", "o\n", "mine\n", "mine\n"]);
}

#[test]
fn a_long_command_is_charged_with_what_it_writes_last_and_not_with_the_owners_edit_of_that_file() {
    let server = Server::start();
    server.files.write("package.json", "name\n2\n3\n4\n");
    let started = begin(&server, "install", "true", "echo added >> package.json; echo > lock");
    let_the_command_rest();
    server.files.write("package.json", "mine\n2\n3\n4\n");
    wait_until("a scan has seen the edit", || {
        server.events(&started["task_id"]).iter().any(|event| event["type"] == "file/observed")
    });
    let_the_command_rest();
    assert_eq!(uncertain(&finish(&server, "install", &started), "changed_files"), ["package.json"]);
    server.chat_undo(&started);
    assert_eq!(server.files.hashes(), json!({"package.json": sha256("mine\n2\n3\n4\n")}));
}

#[test]
fn what_was_listed_as_uncertain_is_the_commands_if_its_exit_follows() {
    let mut server = Server::start();
    let last = "echo > lock; touch ~/written; until [ -e ~/end ]; do sleep 0.01; done";
    let started = begin(&server, "install", "true", last);
    let_the_command_rest();
    server.files.write("../install.go", "");
    wait_until("it has written", || server.files.exists("../written"));
    assert_eq!(uncertain(&server.call("list_changes", json!({})), "changes"), ["lock"]);
    server.files.write("../end", "");
    assert_eq!(uncertain(&finish(&server, "install", &started), "changed_files"), [""; 0]);
    assert_eq!(uncertain(&server.call("list_changes", json!({})), "changes"), [""; 0]);
    server.kill();
    std::fs::remove_file(server.files.history().join("index.db")).unwrap();
    server.restart();
    server.chat_undo(&started);
    assert_eq!(server.files.tree(), Tree::new());
}

#[test]
fn what_follows_typed_input_is_the_commands() {
    let server = Server::start();
    let call = json!({"command": "echo ready; read name; echo > $name; echo done; sleep 600", "tty": true, "wait_for": "ready"});
    let started = server.call("run_command", call);
    let_the_command_rest();
    server.files.write("notes", "mine");
    server.text("write_process", json!({"process_id": started["process_id"], "input": "made\n", "wait_for": "done"}));
    server.chat_undo(&started);
    assert_eq!(server.files.hashes(), json!({"notes": sha256("mine")}));
}

#[test]
fn a_background_child_is_watched_until_it_ends() {
    for is_killed in [false, true] {
        let mut server = Server::start();
        server.files.write("a", "a");
        let end = if is_killed { "sleep 600" } else { "true" };
        let started = run(&server, &format!("(until [ -e ~/go ]; do sleep 0.01; done; rm a; {end}) &"));
        assert_eq!((changed(&started), &started["background_children"]), (vec![], &json!(true)));
        server.files.write("../go", "");
        wait_until("the child has deleted it", || !server.files.exists("a"));
        if is_killed {
            server.restart();
        }
        let read = json!({"process_id": started["process_id"]});
        wait_until("it is listed", || changed(&server.call("read_process", read.clone())) == ["deleted a"]);
        server.chat_undo(&started);
        assert_eq!(server.files.text("a"), "a");
    }
}

#[test]
fn what_changes_during_two_chats_commands_goes_only_with_both() {
    let server = Server::start();
    let (other, _) = server.connect("full");
    let slow = begin(&server, "slow", "true", "echo > of-slow; sleep 600");
    let quick = other.call("run_command", shell("touch ~/slow.go; until [ -e of-slow ]; do sleep 0.01; done", ""));
    assert_eq!(uncertain(&quick, "changed_files"), ["of-slow"]);
    assert_has(&warnings(&other.chat_undo(&quick)), &["uncertain", "of-slow"]);
    assert!(server.files.exists("of-slow"));
    server.text("undo_changes", json!({"since": slow["operation_id"]}));
    assert!(!server.files.exists("of-slow"));
}

#[test]
fn a_command_beside_the_same_chats_dev_server_is_charged_as_usual() {
    let server = Server::start();
    begin(&server, "serve", "true", "true");
    server.chat_undo(&run(&server, "echo > made"));
    assert_eq!(server.files.tree(), Tree::new());
}

#[test]
fn an_undo_since_a_moment_within_a_command_never_goes_further_back() {
    let server = Server::start();
    server.files.write("count", "0\n");
    let started = begin(&server, "count", "echo 1 > count", "echo 2 > count");
    let moment = jiff::Timestamp::now().to_string();
    finish(&server, "count", &started);
    assert_has(&warnings(&server.text("undo_changes", json!({"since": moment}))), &["further back", "count"]);
    assert_eq!(server.files.text("count"), "2\n");
}

#[test]
fn an_undo_since_a_moment_goes_back_to_what_a_scan_saw_then() {
    let server = Server::start();
    server.files.write("count", "0\n");
    let started = begin(&server, "count", "echo 1 > count", "echo 2 > count");
    let between = run(&server, "true");
    finish(&server, "count", &started);
    server.text("undo_changes", json!({"since": between["operation_id"]}));
    assert_eq!(server.files.text("count"), "1\n");
}

#[test]
fn a_log_that_keeps_growing_does_not_stand_in_the_way() {
    let server = Server::start();
    server.files.write("a", "old\n");
    let started = begin(&server, "serve", "(while echo line >> server.log; do sleep 0.05; done) & true", "true");
    wait_until("its lines are no longer the command's start", || {
        uncertain(&server.call("list_changes", json!({})), "changes") == ["server.log"]
    });
    server.chat_edit(&server.files, &Value::Null, "a", ["old", "new"]);
    let browser = Browser::sign_in(&server);
    let preview = format!("/undo?stretch={}", text(&started["operation_id"]));
    let confirmation = browser.confirmation(&preview);
    let log = server.files.text("server.log");
    wait_until("the log has grown", || server.files.text("server.log").len() > log.len());
    assert_has(&browser.submit(&preview, confirmation), &["1 file was taken back"]);
    assert_eq!((server.files.text("a").as_str(), server.files.text("server.log").starts_with(&log)), ("old\n", true));
}

#[test]
fn a_dry_run_holds_though_a_merged_file_has_grown_since() {
    let server = Server::start();
    server.files.write("log", "1\n");
    let ran = server.text("run_command", shell("echo 2 >> log", ""));
    server.files.write("log", "1\n2\n3\n");
    let preview = server.text("undo_changes", with(target(&ran), json!({"dry_run": true})));
    server.files.write("log", "1\n2\n3\n4\n");
    server.text("undo_changes", with(target(&ran), json!({"expected_plan": word_after(&preview, "plan")})));
    assert_eq!(server.files.text("log"), "1\n3\n4\n");
}

/// Runs a command of which the middle step is uncertain, since it is far from both the start and the end.
fn with_a_slow_middle(server: &Server, [first, middle, last]: [&str; 3]) -> Value {
    let rest = format!("{middle}; touch ~/middle; until [ -e ~/last.go ]; do sleep 0.01; done; {last}");
    let started = begin(server, "steps", first, &rest);
    let_the_command_rest();
    server.files.write("../steps.go", "");
    wait_until("the middle step is done", || server.files.exists("../middle"));
    server.call("list_changes", json!({}));
    let_the_command_rest();
    finish(server, "last", &started);
    started
}

#[test]
fn an_undo_does_not_go_back_to_the_middle_of_a_command() {
    require!(has_program("git"), "Git");
    let files = Sandbox::new();
    files.configure_git();
    files.sh("git init -q; echo 1 | tee a b > c; git add -A; git commit -qm 1; echo mine | tee a b conf > moved");
    let server = Server::on(&files);
    let middle = "git stash -q; mv conf ~; echo debug > c; echo > temporary; mv moved ~";
    let last =
        "cp ~/conf .; echo 1 > c; git stash pop -q; rm temporary; echo more >> b; (cat ~/moved; echo more) > moved";
    let ran = with_a_slow_middle(&server, ["true", middle, last]);
    let after = (files.git_state("."), files.tree());
    let warned = warnings(&server.chat_undo(&ran));
    assert_has(&warned, &["and stay: b, moved.", "as the command found them, and stay: .git/, a, c, conf, temporary."]);
    assert_eq!((files.git_state("."), files.tree()), after);

    server.text("undo_changes", with(target(&ran), json!({"paths": ["b", "c", "moved"]})));
    assert_eq!(["b", "c", "moved"].map(|path| files.text(path)), ["mine\n", "debug\n", "mine\n"]);
}

#[test]
fn an_archive_of_what_was_deleted_in_doubt_does_not_go_unasked() {
    let server = Server::start();
    server.files.write("data/x", "x");
    let before = server.files.tree();
    let ran = with_a_slow_middle(&server, ["cat data/x > archive", "rm -r data", "true"]);
    assert_has(&server.refuses("undo_changes", target(&ran), "dry_run_needed"), &["data/x was deleted", "archive"]);
    server.text("undo_changes", with(target(&ran), json!({"include_uncertain": true})));
    assert_eq!(server.files.tree(), before);
}

#[test]
fn a_database_that_is_partly_in_doubt_stays_whole() {
    let server = Server::start();
    let ran = with_a_slow_middle(&server, ["echo 1 | tee made > app.db", "echo rows > app.db-wal", "true"]);
    server.text("undo_changes", with(target(&ran), json!({"on_conflict": "copy"})));
    assert_eq!(Vec::from_iter(server.files.tree().into_keys()), ["app.db", "app.db-wal"]);
}

#[test]
fn a_save_just_before_a_server_is_interrupted_stays() {
    let server = Server::start();
    let call = json!({"command": "trap 'exit 0' INT; echo ready; read line", "tty": true, "wait_for": "ready"});
    let started = server.call("run_command", call);
    let_the_command_rest();
    server.files.write("notes", "mine");
    let interrupt = json!({"process_id": started["process_id"], "input": "\u{3}", "wait_seconds": 45});
    assert_eq!(server.call("write_process", interrupt)["exit_code"], 0);
    server.chat_undo(&started);
    assert_eq!(server.files.text("notes"), "mine");
}

#[test]
fn what_the_owner_writes_beside_a_long_batch_stays() {
    let server = Server::start();
    let batch = "mkdir out; n=0; while true; do n=$((n + 1)); echo > out/$n; sleep 0.05; done";
    let started = server.call("run_command", json!({"command": batch, "wait_seconds": 0}));
    // A scan has just seen the run, so the next one sees what comes both before and after the owner's files.
    wait_until("it has been scanned", || {
        server.events(&started["task_id"]).iter().any(|event| event["type"] == "file/observed")
    });
    let wait_for_more = || {
        let count = server.files.tree().len();
        wait_until("the batch has gone on", || server.files.tree().len() > count + 2);
    };
    wait_for_more();
    OWNERS_FILES.into_iter().for_each(|path| drop(server.files.write(path, "mine\n")));
    wait_for_more();
    server.call("stop_process", json!({"process_id": started["process_id"], "wait_seconds": 45}));
    server.chat_undo(&started);
    assert_eq!(server.files.tree(), owners_files());
}

#[test]
fn a_loss_in_the_middle_of_a_command_that_ends_by_itself_is_a_loss() {
    let server = Server::with(json!({"snapshotMaxBytes": 4 << 20}));
    server.files.write("clip.mp4", noise(5 << 20));
    let ran = with_a_slow_middle(&server, ["true", "echo > clip.mp4", "true"]);
    let read = server.call("read_process", json!({"process_id": ran["process_id"]}));
    assert_eq!(read["not_saved"], json!([{"path": "clip.mp4", "reason": "store_full", "lost": true}]));
}

#[test]
fn a_move_over_another_file_is_not_half_undone() {
    let server = Server::start();
    server.files.write_all(&[("draft", "new\n"), ("final", "old\n")]);
    let started = begin(&server, "serve", "mv draft final", "true");
    let_the_command_rest();
    server.call("list_changes", json!({}));
    server.files.write("draft", "mine\n");
    assert_has(&server.refuses("undo_changes", target(&started), "undo_conflict"), &["draft"]);
    server.text("undo_changes", with(target(&started), json!({"on_conflict": "copy"})));
    assert_eq!(["draft", "draft (earlier)", "final"].map(|path| server.files.text(path)), ["mine\n", "new\n", "old\n"]);
}

/// The scan at five seconds passes over the file, which is then too fresh, and the command ends less than two later.
#[test]
fn a_large_file_of_the_owners_is_dated_by_its_own_time() {
    let server = Server::start();
    server.files.sh("mkfifo ../end");
    let call = json!({"command": "echo ready; read go < ~/end; echo > lock", "wait_for": "ready"});
    let started = server.call("run_command", call);
    let_the_command_rest();
    server.files.write("table.csv", "x".repeat(1_100_000));
    let_the_command_rest();
    server.files.write("../end", "\n");
    let ended = server.call("read_process", json!({"process_id": started["process_id"], "wait_seconds": 45}));
    assert_eq!(uncertain(&ended, "changed_files"), ["table.csv"]);
}
