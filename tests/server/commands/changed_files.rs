//! What commands do to files: how it is reported, and taking it back.

use onputer_testkit::*;

use crate::oauth;

/// Each changed file as `status path`.
pub fn changed(result: &Value) -> Vec<String> {
    let files = result["changed_files"].as_array().unwrap_or_else(|| panic!("{result}"));
    files.iter().map(|file| format!("{} {}", text(&file["status"]), text(&file["path"]))).collect()
}

#[test]
fn the_changes_of_a_command_can_be_undone_after_a_restart() {
    let mut server = Server::start();
    server.files.write_all(&[("바뀜", "old\n"), ("d/e/gone", "\0binary"), ("name", "n\n"), ("same", "s\n")]);
    let before = server.files.tree();
    let command = shell(
        "echo new > 바뀜; rm -r d; mv name Name; mkdir empty; touch same",
        "echo new> 바뀜& rmdir /s /q d& move name other& move other Name& mkdir empty",
    );
    let ran = server.call("run_command", command);
    assert_eq!(changed(&ran), ["added Name", "deleted d/e/gone", "added empty/", "deleted name", "modified 바뀜"]);
    let after = server.files.tree();
    server.restart();
    assert_eq!(
        server.call("read_process", json!({"process_id": ran["process_id"]}))["changed_files"],
        ran["changed_files"]
    );
    let undone = server.call("undo_changes", json!({"target_task_id": ran["task_id"]}));
    assert_eq!((server.files.tree(), server.files.exists("empty")), (before, false));
    server.chat_undo(&undone);
    assert_eq!((server.files.tree(), server.files.exists("empty"), server.files.exists("d")), (after, true, false));
}

#[test]
fn edits_between_commands_are_the_owners() {
    let server = Server::start();
    server.files.write("a", "1\n2\n3\n");
    let ran = server.text("run_command", shell("echo 4 >> a", "echo 4 >> a"));
    server.files.write_all(&[("a", &server.files.text("a").replace('1', "mine")), ("own", "")]);
    assert_eq!(server.text("run_command", shell("true", "exit 0")), "exit 0");
    server.chat_undo(&ran);
    assert_eq!(server.files.hashes(), json!({"a": sha256("mine\n2\n3\n"), "own": sha256("")}));
}

#[test]
fn a_task_is_undone_with_its_commands() {
    let server = Server::start();
    server.files.write_all(&[("main.py", "import old\n"), ("old.py", "")]);
    let (before, task_id) = (server.files.tree(), server.start_task());
    server.chat_edit(&server.files, &task_id, "main.py", ["old", "new"]);
    server.text("run_command", with(shell("mv old.py new.py", "move old.py new.py"), json!({"task_id": task_id})));
    assert_eq!(warnings(&server.text("undo_changes", json!({"target_task_id": task_id}))), "");
    assert_eq!(server.files.tree(), before);
}

#[test]
fn a_task_leaves_its_commands_if_asked_or_if_the_caller_may_not_run_any() {
    let server = Server::start();
    for (caller, arguments) in
        [(Client::clone(&server), json!({"include_commands": false})), (server.connect("write").0, json!({}))]
    {
        let task_id = server.start_task();
        server.text("write_file", json!({"path": "written", "content": "", "task_id": task_id}));
        server.text("run_command", with(shell("echo > made", "echo.> made"), json!({"task_id": task_id})));
        let undone = caller.text("undo_changes", with(arguments, json!({"target_task_id": task_id})));
        assert_has(&warnings(&undone), &["left: made", "include_commands"]);
        assert_eq!(Vec::from_iter(server.files.tree().into_keys()), ["made"]);
        server.text("undo_changes", json!({"target_task_id": task_id, "include_commands": true}));
        assert_eq!(server.files.tree(), Tree::new());
    }
}

#[test]
fn undoing_or_redoing_a_command_takes_the_access_to_run_one() {
    let server = oauth::public_server();
    let writer = oauth::client_of(&server, &oauth::App::register(&server, json!({})).sign_in("write"));
    let written = server.text("write_file", json!({"path": "written", "content": ""}));
    let ran = server.text("run_command", shell("echo > made", "echo.> made"));
    let since = json!({"since": word_after(&written, "operation_id")});
    for arguments in [target(&ran), since.clone()] {
        assert_has(&writer.refuses("undo_changes", arguments, "not_permitted"), &["include_commands"]);
    }
    writer.text("undo_changes", with(since, json!({"include_commands": false})));
    assert_eq!(Vec::from_iter(server.files.tree().into_keys()), ["made"]);
    writer.refuses("undo_changes", target(&server.chat_undo(&ran)), "not_permitted");
}

#[test]
fn snapshots_can_be_turned_off() {
    for config in [json!({"snapshots": false}), json!({"undo": false})] {
        let server = Server::with(config);
        let ran = server.call("run_command", shell("echo > made", "echo.> made"));
        assert_eq!((ran.get("changed_files"), server.files.history().join("contents.db").exists()), (None, false));
        assert_has(&warnings(&server.chat_undo(&ran)), &["not undone"]);
    }
}

#[test]
fn a_store_that_is_no_database_costs_a_command_nothing() {
    let server = Server::start();
    std::fs::write(server.files.history().join("contents.db"), "not a database, though long enough to be one").unwrap();
    let ran = server.text("run_command", shell("echo > made", "echo.> made"));
    assert_has(&ran, &["exit 0\nadded: made\n"]);
    server.chat_undo(&ran);
    assert!(!server.files.exists("made"));
}

#[test]
fn a_scan_that_runs_out_of_time_says_what_is_not_covered() {
    require!(cfg!(debug_assertions), "a debug build");
    let files = Sandbox::new();
    files.write_all(&[("d/a", "a"), ("b", "b")]);
    // With no room, the background cannot copy `b` in time either.
    files.configure(json!({"snapshotMaxBytes": 0}));
    let server = Server::launch(&files, files.onputer().env("ONPUTER_TEST_FAULT_SCAN_MS", "0"));
    let ran = server.call("run_command", shell("rm b; echo > made", "del b& echo.> made"));
    assert_has(&ran["warnings"].to_string(), &["has not saved", "d/"]);
    assert_eq!(ran["not_saved"], json!([{"path": "b", "reason": "store_full", "lost": true}]));
    server.text("undo_changes", with(target(&ran), json!({"paths": ["made"]})));
    assert_eq!(files.hashes(), json!({"d/a": sha256("a")}));
}

#[cfg(unix)]
pub mod unix {
    use super::*;

    pub fn run(server: &Server, command: &str) -> Value {
        let ran = server.call("run_command", shell(command, ""));
        assert_eq!(ran["exit_code"], 0, "{ran}");
        ran
    }

    /// Starts a command that runs `first`, waits for `finish`, and runs `last`.
    pub fn begin(server: &Server, name: &str, first: &str, last: &str) -> Value {
        let command = format!("{first}; touch ~/{name}.began; until [ -e ~/{name}.go ]; do sleep 0.01; done; {last}");
        let started = server.call("run_command", json!({"workspace": 0, "command": command, "wait_seconds": 0}));
        wait_until("it has begun", || server.files.home.join(format!("{name}.began")).exists());
        started
    }

    pub fn finish(server: &Server, name: &str, started: &Value) -> Value {
        server.files.write(&format!("../{name}.go"), "");
        server.call("read_process", json!({"process_id": started["process_id"], "wait_seconds": 45}))
    }

    const SETUP: &str = "mkdir -p d/e empty private; echo a > a; echo b > d/e/b; echo k > private/k; printf x > run; \
        chmod 755 run; chmod 700 private; chmod 400 private/k; ln -s d/e link; ln -s /nowhere dangling";

    #[test]
    fn modes_links_and_folders_come_back_for_an_ordinary_user() {
        let files = Sandbox::new();
        files.sh(SETUP);
        let server = Server::launch(&files, &mut files.onputer_as_ordinary_user());
        run(&server, "echo s > special; chmod 6755 special; mkdir shut; echo x > shut/x; chmod 555 shut");
        let before = files.exact_tree();
        for command in [
            "chmod u+w shut; rm -rf ./*",
            "chmod u+w shut; rm shut/x a; echo y > shut/y; chmod u-w shut",
            "chmod 600 run; chmod 755 private",
            "chmod -R a-w d private",
            "rm link dangling; ln -s a link; echo file > dangling",
            "rm -r d a link; echo file > d; mkdir -p a/inner link; echo x > a/inner/x; echo y > link/y",
            "mv a aside; mkdir a; mv aside a/a; mv d renamed",
            "mkdir -p new/deep; echo x > new/deep/x; chmod -R a-w new",
        ] {
            let ran = run(&server, command);
            let after = files.exact_tree();
            let undone = server.chat_undo(&ran);
            assert_eq!(files.exact_tree(), before, "{command}");
            server.chat_undo(&undone);
            assert_eq!(files.exact_tree(), after, "{command}, redone");
            server.chat_undo(&ran);
            assert_eq!(files.exact_tree(), before, "{command}, undone again");
        }
    }

    #[test]
    fn a_root_that_was_removed_is_named_and_can_be_filled_again() {
        let server = Server::start();
        server.files.sh(SETUP);
        let before = server.files.exact_tree();
        let ran = run(&server, r#"rm -rf "$PWD""#);
        assert_has(&server.refuses("undo_changes", target(&ran), "not_found"), &["make that folder again"]);
        std::fs::create_dir(&server.files.root).unwrap();
        server.chat_undo(&ran);
        assert_eq!(server.files.exact_tree(), before);
    }

    #[test]
    fn a_crash_at_any_step_of_an_undo_that_swaps_files_and_folders_is_rolled_back() {
        require!(cfg!(debug_assertions), "a debug build");
        let mut server = Server::start();
        server.files.sh(SETUP);
        let before = server.files.exact_tree();
        let ran = run(&server, "rm -rf d a link private; echo file > d; mkdir a link; echo x > a/x; chmod 700 empty");
        let after = server.files.exact_tree();
        for step in 1.. {
            server.files.inject("abort", step);
            if server.attempt("undo_changes", target(&ran)).is_some() {
                assert!(step > 10);
                break;
            }
            server.restart();
            assert_eq!(server.files.exact_tree(), after, "at step {step}");
        }
        assert_eq!(server.files.exact_tree(), before);
    }

    #[test]
    fn a_change_that_keeps_the_size_and_the_time_is_seen() {
        let server = Server::start();
        server.files.sh("echo old > a; touch -t 202001010000 a");
        assert_eq!(changed(&run(&server, "echo new > a; touch -t 202001010000 a")), ["modified a"]);
    }

    #[test]
    fn a_fifo_is_named_and_left_alone() {
        let server = Server::start();
        let ran = run(&server, "mkfifo pipe; echo > made");
        assert_eq!(
            (changed(&ran), &ran["not_saved"]),
            (vec!["added made".to_owned()], &json!([{"path": "pipe", "reason": "special"}]))
        );
        assert_has(&warnings(&server.chat_undo(&ran)), &["not saved", "pipe"]);
        assert_eq!(["pipe", "made"].map(|path| server.files.exists(path)), [true, false]);
    }

    #[test]
    fn a_file_that_became_something_unsaved_comes_back_once_its_place_is_free() {
        let server = Server::start();
        server.files.write_all(&[("a", "source\n"), ("b", "b\n")]);
        let before = server.files.tree();
        for command in ["truncate -s 200G a; rm b", "rm a b; mkfifo a"] {
            let ran = run(&server, command);
            assert_eq!(changed(&ran), ["modified a", "deleted b"]);
            assert_has(&server.refuses("undo_changes", target(&ran), "undo_conflict"), &["a: ", "delete it first"]);
            server.files.sh("rm a");
            assert_eq!(warnings(&server.chat_undo(&ran)), "");
            assert_eq!(server.files.tree(), before);
        }
    }

    #[test]
    fn what_was_moved_in_is_not_deleted_unseen() {
        let mut server = Server::start();
        let files = server.files.clone();
        files.sh("echo old > data; mkdir -p ../p/empty; ln -s x ../p/link; echo 1 > ../p/x; echo 2 > ../over; echo 3 > ../late");
        require!(cfg!(target_os = "linux") && files.root.metadata().unwrap().created().is_ok(), "times of birth");
        let made = std::time::Instant::now();
        wait_until("they are older than the tick of any file system", || made.elapsed().as_millis() > 2100);
        let ran = run(&server, "mv ../p .; mv ../over data");
        let undone = server.chat_undo(&ran);
        assert_has(&warnings(&undone), &["brings it back: data.", "stay as they are: p/"]);
        assert_eq!((files.text("data").as_str(), files.text("p/link").as_str()), ("old\n", "1\n"));
        assert!(files.exists("p/empty"));
        server.chat_undo(&undone);
        assert_eq!(files.text("data"), "2\n");

        let before = files.exact_tree();
        server.chat_undo(&run(&server, "mv p q"));
        assert_eq!(files.exact_tree(), before);

        let started = begin(&server, "cut", "mv ../late .", "true");
        server.restart();
        files.write("../cut.go", "");
        server.chat_undo(&started);
        assert_eq!(files.text("late"), "3\n");
    }

    #[test]
    fn a_full_store_stops_no_command_and_stays_within_its_cap() {
        let server = Server::with(json!({"snapshotMaxBytes": 300_000}));
        server.files.sh("echo small > a; head -c 500000 /dev/urandom > noise");
        let before = server.files.hashes();
        let ran = run(&server, "rm noise; head -c 500000 /dev/urandom > a");
        assert_eq!(ran.get("not_saved"), None);
        assert_has(&ran["warnings"].to_string(), &["snapshotMaxBytes"]);
        let after = server.files.tree();
        let undone = server.chat_undo(&ran);
        assert_eq!(server.files.hashes(), before);
        server.chat_undo(&undone);
        assert!(server.files.tree() == after);
        assert!(server.files.history().join("contents.db").metadata().unwrap().len() <= 300_000);
    }

    #[test]
    fn a_long_list_is_cut_and_counted() {
        let server = Server::start();
        let ran = run(&server, "for n in $(seq 700); do echo $n > f$n; done");
        assert_eq!((changed(&ran).len(), &ran["changed_files_omitted"]), (30, &json!(670)));
        let undone = server.undo(&ran);
        assert_eq!(undone["files"].as_array().unwrap().len() as u64 + undone["files_omitted"].as_u64().unwrap(), 700);
        assert_eq!((server.files.tree(), server.files.run(&["history", "verify"]).code), (Tree::new(), Some(0)));
    }

    #[test]
    fn damaged_text_gets_a_warning() {
        let server = Server::start();
        server.files.write_all(&[("bom", "한글\n"), ("endings", "a\nb\n"), ("fine", "a\n")]);
        let ran = server.text(
            "run_command",
            shell(r"printf '\357\273\277한글\n' > bom; printf 'a\r\nb\r\n' > endings; echo b > fine", ""),
        );
        assert_has(&ran, &["exit 0\nmodified: bom, endings, fine\n"]);
        let warnings = warnings(&ran);
        assert_has(&warnings, &["a BOM was added in bom.", "from LF to CRLF in endings."]);
        assert!(!warnings.contains("fine"));
    }

    #[test]
    fn what_tools_write_meanwhile_is_not_charged_to_the_command() {
        let files = Sandbox::empty();
        files.write_all(&[("both", "1\n2\n3\n4\n5\n"), ("inner/a", "a\n")]);
        files.configure(json!({"roots": [files.root, files.root.join("inner")]}));
        let server = Server::on(&files);
        let started = begin(&server, "one", "printf 'one\n2\n3\n4\n5\n' > both", "echo 6 >> both");
        assert_eq!(started.get("changed_files"), None);
        server.in_workspace(0).chat_edit(&files, &Value::Null, "both", ["3", "three"]);
        server.text("write_file", json!({"workspace": 0, "path": "new/b", "content": "b\n"}));
        server.text("write_file", json!({"workspace": 1, "path": "c", "content": "c\n"}));
        let ran = finish(&server, "one", &started);
        assert_eq!((changed(&ran), ran.get("overlapped")), (vec!["modified both".to_owned()], None));
        server.chat_undo(&started);
        assert_eq!(files.text("both"), "1\n2\nthree\n4\n5\n");
        assert_eq!(Vec::from_iter(files.tree().into_keys()), ["both", "inner/a", "inner/c", "new/b"]);
    }

    #[test]
    fn commands_that_overlap_are_flagged_and_no_change_is_charged_twice() {
        let server = Server::start();
        let slow = begin(&server, "slow", "echo > first", "echo > last");
        let quick = run(&server, "echo > between");
        let slow = finish(&server, "slow", &slow);
        assert_eq!((changed(&quick), &quick["overlapped"]), (vec!["added between".to_owned()], &json!(true)));
        assert_eq!(
            (changed(&slow).join(", ").as_str(), &slow["overlapped"]),
            ("added first, added last", &json!(true))
        );
        assert_eq!(run(&server, "true").get("overlapped"), None);
    }

    #[test]
    fn a_change_is_charged_once_though_commands_run_in_workspaces_that_overlap() {
        for is_killed in [false, true] {
            let files = Sandbox::empty();
            files.write("inner/f", "host\nport\ndebug\nverbose\nname\n");
            files.configure(json!({"roots": [files.root, files.root.join("inner")]}));
            let mut server = Server::on(&files);
            let outer = begin(&server, "outer", "true", "true");
            let command = "printf 'host\nport\nname\n' > f; touch ~/cut; until [ -e ~/inner.go ]; do sleep 0.01; done";
            let inner = server.call("run_command", json!({"workspace": 1, "command": command, "wait_seconds": 0}));
            wait_until("it has cut the lines", || files.home.join("cut").exists());
            if is_killed {
                // A change after the last pulse could be the owner's, and would stay.
                server.wait_for_a_pulse(2);
                server.restart();
            }
            files.write("../inner.go", "");
            let wait = json!({"workspace": 1, "process_id": inner["process_id"], "wait_seconds": 45});
            assert_eq!(changed(&server.call("read_process", wait)), ["modified f"]);
            let outer = finish(&server, "outer", &outer);
            assert_eq!((changed(&outer), &outer["overlapped"]), (vec![], &json!(true)));
            files.write("inner/f", "host\nPORT\nname\n");
            for workspace in [0, 1] {
                server.text("undo_changes", json!({"workspace": workspace, "since": "2000-01-01T00:00:00Z"}));
            }
            assert_eq!(files.text("inner/f"), "host\nPORT\ndebug\nverbose\nname\n");
        }
    }

    #[test]
    fn a_command_is_undone_though_the_server_was_killed_while_it_ran() {
        let mut server = Server::start();
        server.files.sh(SETUP);
        let before = server.files.exact_tree();
        let started = begin(&server, "cut", "rm -rf d private; echo new > a", "true");
        server.text("write_file", json!({"path": "written", "content": ""}));
        server.wait_for_a_pulse(1);
        server.kill();
        server.files.write("../cut.go", "");
        server.restart();
        let ran = server.call("read_process", json!({"process_id": started["process_id"]}));
        assert_eq!(changed(&ran), ["modified a", "deleted d/e/b", "deleted private/k"]);
        assert_eq!(warnings(&server.chat_undo(&started)), "");
        server.files.sh("rm written");
        assert_eq!(server.files.exact_tree(), before);
        // It is looked into once, so later edits are the owner's again.
        server.files.write("a", "mine\n");
        server.restart();
        assert_eq!(server.undo(&started)["applied"], false);
    }

    #[test]
    fn an_undo_of_files_leaves_gits_index_alone() {
        require!(has_program("git"), "Git");
        let server = Server::start();
        server.files.write_all(&[("a", "1\n"), ("nested/b", "1\n")]);
        server.files.commit("first");
        server.files.sh("echo 2 >> a; echo new > untracked; cd nested; git init -q");
        let (before, index) = (server.files.exact_tree(), server.files.bytes(".git/index"));
        server.chat_undo(&run(&server, "rm nested/b"));
        assert_eq!(server.files.bytes(".git/index"), index);
        assert_eq!(server.files.exact_tree(), before);
    }
}
