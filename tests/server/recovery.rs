//! Starts that find something amiss: a folder that is away, a full disk, a task that cannot be read.
#![cfg(unix)]

use std::fs;

use onputer_testkit::*;

use crate::files::apply_patch::arguments;

#[test]
fn a_rollback_waits_until_the_same_folder_is_back() {
    require!(cfg!(debug_assertions), "a debug build");
    for leaves_mount_point in [true, false] {
        let mut server = Server::start();
        let files = server.files.clone();
        let moves: String =
            (0..30).map(|file| format!("*** Update File: d/{file}\n*** Move to: new/{file}\n")).collect();
        (0..30).for_each(|file| drop(files.write(&format!("d/{file}"), file.to_string())));
        let before = files.exact_tree();
        files.inject("abort", 40);
        assert_eq!(
            server.attempt("apply_patch", arguments(&server, &format!("*** Begin Patch\n{moves}*** End Patch"))),
            None
        );
        let drive = files.home.join("drive");
        fs::rename(&files.root, &drive).unwrap();
        if leaves_mount_point {
            fs::create_dir(&files.root).unwrap();
        } else {
            files.configure(json!({"roots": [files.history().parent().unwrap()]}));
        }
        server.restart();
        server.log_once_it_has("once the folder is back");
        server.restart();
        if leaves_mount_point {
            assert_eq!(server.call("list_tasks", json!({}))["tasks"][0]["rollbacks"][0]["waiting"], true);
            // This fails unless the mount point is still empty.
            fs::remove_dir(&files.root).unwrap();
        }
        fs::rename(&drive, &files.root).unwrap();
        if !leaves_mount_point {
            files.configure(json!({}));
            server.restart();
        }
        let report = server.call("list_tasks", json!({}))["tasks"][0]["rollbacks"][0].take();
        assert_eq!((report.get("waiting"), &report["failed"]), (None, &json!([])));
        assert_eq!(files.exact_tree(), before);
    }
}

#[test]
fn an_interrupted_command_is_not_blamed_for_an_empty_mount_point() {
    let mut server = Server::start();
    let files = server.files.clone();
    files.write_all(&[("a", "a"), ("b", "b")]);
    let command = "rm a; until [ -e ~/go ]; do sleep 0.01; done";
    let started = server.call("run_command", json!({"command": command, "wait_seconds": 0}));
    wait_until("it has begun", || !files.exists("a"));
    server.kill();
    files.write("../go", "");
    let drive = files.home.join("drive");
    fs::rename(&files.root, &drive).unwrap();
    fs::create_dir(&files.root).unwrap();
    server.restart();
    assert_eq!(server.call("list_changes", json!({}))["total"], 0);
    fs::rename(&drive, &files.root).unwrap();
    assert_eq!(column(&server.undo(&started)["files"], "path"), json!(["a"]));
}

/// A change is recorded first, and the baseline is saved afterwards. Putting the earlier baseline back leaves just what
/// a kill between the two would.
#[test]
fn what_was_recorded_just_before_a_kill_is_not_recorded_again() {
    let mut server = Server::start();
    let files = server.files.clone();
    files.write_all(&[("a", "a"), ("b", "b"), ("c", "c"), ("d", "d"), ("e", "old"), ("spare", "new")]);
    files.write_all(&[(".gitignore", "ignored/"), ("ignored/old", "")]);
    let original = files.exact_tree();
    let started = server.call("run_command", json!({"command": "sleep 60", "wait_seconds": 0}));
    files.sh("mkdir ../earlier; cp ../.onputer/history/contents.db* ../earlier");

    files.sh("mv a a2; mv c c2; rm d; cat spare > e");
    // The start of another command records what this one has changed so far.
    server.text("run_command", shell("true", ""));
    let patch = "*** Begin Patch\n*** Update File: b\n*** Move to: b2\n*** End Patch";
    server.text("apply_patch", arguments(&server, patch));
    server.text("write_file", json!({"path": "ignored/new", "content": "new"}));
    server.kill();
    files.sh("mv c2 c3; echo newer > e; rm ../.onputer/history/contents.db*; cp ../earlier/* ../.onputer/history");

    server.restart();
    let listed = server.call("list_changes", json!({"task_id": started["task_id"]}));
    server.text("undo_changes", json!({"since": started["operation_id"], "include_uncertain": true}));
    assert_eq!(files.exact_tree(), original);
    let mut paths: Vec<_> = listed["changes"].as_array().unwrap().iter().map(|change| text(&change["path"])).collect();
    paths.sort_unstable();
    // The second move of `c` is a deletion and a creation, since the record does not say which file it was. The
    // second change of `e` came after the kill, so it is uncertain, and listed apart.
    assert_eq!(paths, ["a2", "c", "c3", "d", "e", "e"]);
    let report = server.call("read_process", json!({"process_id": started["process_id"]}));
    assert_eq!(column(&report["changed_files"], "path"), json!(["a", "a2", "c", "d", "c3", "e"]));
}

/// A limit of no bytes on file size refuses every write, as a full disk does.
#[test]
fn a_start_on_a_full_disk_reads_and_names_the_cause() {
    let mut server = Server::start();
    let files = server.files.clone();
    server.text("write_file", json!({"path": "a", "content": "x"}));
    server.kill();
    let mut limited = files.isolated("sh");
    // The log is a file too, so it goes through a pipe to a process without the limit.
    let script = "mkfifo pipe; cat pipe >&2 & trap '' XFSZ; ulimit -f 0; exec \"$0\" 2> pipe";
    let server = Server::launch(&files, limited.args(["-c", script, env!("CARGO_BIN_EXE_onputer")]));
    server.log_once_it_has("File too large");
    assert_eq!(server.read_lines(json!({"path": "a"})), "1: x");
    assert_eq!(server.call("list_changes", json!({}))["total"], 1);
    assert_has(
        &server.refuses("write_file", json!({"path": "b", "content": ""}), "history_unavailable"),
        &["File too large"],
    );
}

#[test]
fn a_task_that_cannot_be_read_is_left_out_and_can_be_quarantined() {
    let files = Sandbox::new();
    let mut server = Server::launch(&files, &mut files.onputer_as_ordinary_user());
    let [closed, sound] = ["a", "b"].map(|path| server.call("write_file", json!({"path": path, "content": "x"})));
    server.kill();
    files.sh(&format!("chmod 0 ../.onputer/history/{}", text(&closed["task_id"])));
    let mut server = Server::launch(&files, &mut files.onputer_as_ordinary_user());
    assert_has(&server.log(), &[text(&closed["task_id"]), "Permission denied", "another user"]);
    assert_eq!(column(&server.call("list_tasks", json!({}))["tasks"], "task_id"), json!([sound["task_id"]]));
    // It could be an undo of the earlier call, but not of a later one.
    assert_has(&server.refuses("undo_changes", target(&sound), "history_unavailable"), &[text(&closed["task_id"])]);
    server.chat_undo(&server.call("write_file", json!({"path": "c", "content": "x"})));
    server.kill();
    let run = Run::of(files.onputer_as_ordinary_user().args(["history", "verify", "--quarantine"]), "");
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    Server::launch(&files, &mut files.onputer_as_ordinary_user()).undo(&sound);
    files.sh("chmod -R u+rwx ../.onputer");
}

/// `scripts/crash-soak` raises the number of kills.
#[cfg(target_os = "linux")]
#[test]
fn kills_during_scans_and_large_undos_never_leave_the_tree_mixed() {
    let mut server = Server::start();
    let files = server.files.clone();
    (0..300)
        .for_each(|file| drop(files.write(&format!("tree/d{}/f{file}", file % 9), format!("old {file}\n").repeat(50))));
    let original = files.exact_tree();
    let commands = ["rm -r tree", "sed -i s/old/new/ tree/*/*", "mv tree moved"];
    let mut outcomes = vec![original.clone()];
    let start = server.call("run_command", shell("true", ""));
    for command in commands {
        let ran = server.call("run_command", shell(command, ""));
        outcomes.push(files.exact_tree());
        server.chat_undo(&ran);
    }
    let (random, mut calls, mut rollbacks, mut recovered) = (&mut seeded(14), 0, 0, 0);
    let mut since = start["operation_id"].clone();
    for round in 0..crate::crash::kills() {
        let client = Client::clone(&server);
        let acknowledged = std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let mut acknowledged = Vec::new();
                for command in commands.iter().cycle().skip(round as usize) {
                    let Some(ran) = client.attempt("run_command", shell(command, "")) else { break };
                    let undone = client.attempt("undo_changes", target(&ran));
                    acknowledged.push((ran, undone));
                }
                acknowledged
            });
            // Not a wait for anything: this is the random moment.
            std::thread::sleep(std::time::Duration::from_millis(random.u64(0..400)));
            server.kill();
            worker.join().unwrap()
        });
        let works_here = |process: fs::DirEntry| {
            fs::read_link(process.path().join("cwd")).is_ok_and(|folder| folder.starts_with(&files.home))
        };
        wait_until("the command and its keeper have ended", || {
            !fs::read_dir("/proc").unwrap().flatten().any(works_here)
        });
        server.restart();
        // A command ends with the server, wherever it has got to. What it did must still be undone below.
        let was_undoing = acknowledged.last().is_some_and(|(_, undone)| undone.is_none());
        if was_undoing {
            assert!(outcomes.contains(&files.exact_tree()), "the tree is mixed in round {round}");
        }
        for (ran, undone) in &acknowledged {
            let listed = server.call("list_changes", json!({"task_id": ran["task_id"], "limit": 1}));
            assert_eq!(listed["total"], 300, "{ran}");
            if let Some(undone) = undone {
                assert_eq!(
                    (&undone["applied"], &listed["changes"][0]["undone"]),
                    (&json!(true), &json!(true)),
                    "{undone}"
                );
            }
            calls += 1 + usize::from(undone.is_some());
        }
        // The few files that a command may change between the kill and its own end cannot be told from the owner's.
        let undone = server.call("undo_changes", json!({"since": since, "include_uncertain": true}));
        assert!(files.exact_tree() == original, "round {round} is not undone: {undone}");
        rollbacks += server.log().matches("cut short").count();
        recovered += undone["warnings"].to_string().matches("onputer stopped").count();
        since = server.call("run_command", shell("true", ""))["operation_id"].take();
    }
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
    println!(
        "{calls} acknowledged calls, {rollbacks} undos rolled back, {recovered} commands' changes found after a kill"
    );
}
