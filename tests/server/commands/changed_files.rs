//! What commands do to files: how it is reported, and taking it back.

use onputer_testkit::*;

use crate::oauth;

/// Each changed file as `status path`.
fn changed(result: &Value) -> Vec<String> {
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
fn a_task_leaves_its_commands_unless_asked_and_says_so() {
    let server = Server::start();
    let task_id = server.start_task();
    server.text("write_file", json!({"path": "written", "content": "", "task_id": task_id}));
    server.text("run_command", with(shell("echo > made", "echo.> made"), json!({"task_id": task_id})));
    let undone = server.text("undo_changes", json!({"target_task_id": task_id}));
    assert_has(&warnings(&undone), &["left: made", "include_commands"]);
    assert_eq!(Vec::from_iter(server.files.tree().into_keys()), ["made"]);
    server.text("undo_changes", json!({"target_task_id": task_id, "include_commands": true}));
    assert_eq!(server.files.tree(), Tree::new());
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
    let server = Server::launch(&files, files.onputer().env("ONPUTER_TEST_FAULT_SCAN_MS", "0"));
    let ran = server.call("run_command", shell("rm b; echo > made", "del b& echo.> made"));
    assert_has(&ran["warnings"].to_string(), &["not cover", "b, d/"]);
    assert_eq!(ran["not_saved"], json!([{"path": "b", "reason": "not_scanned_yet"}]));
    server.chat_undo(&ran);
    assert_eq!(files.hashes(), json!({"d/a": sha256("a")}));
}

#[cfg(unix)]
mod unix {
    use super::*;

    fn run(server: &Server, command: &str) -> Value {
        let ran = server.call("run_command", shell(command, ""));
        assert_eq!(ran["exit_code"], 0, "{ran}");
        ran
    }

    /// Starts a command that runs `first`, waits for `finish`, and runs `last`.
    fn begin(server: &Server, name: &str, first: &str, last: &str) -> Value {
        let command = format!("{first}; touch ~/{name}.began; until [ -e ~/{name}.go ]; do sleep 0.01; done; {last}");
        let started = server.call("run_command", json!({"workspace": 0, "command": command, "wait_seconds": 0}));
        wait_until("it has begun", || server.files.home.join(format!("{name}.began")).exists());
        started
    }

    fn finish(server: &Server, name: &str, started: &Value) -> Value {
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
    fn the_ignore_rules_are_those_from_before_the_command() {
        let server = Server::start();
        server.files.write_all(&[
            (".gitignore", "*.log\nbuild/\n"),
            ("old.log", "l"),
            ("build/out", "o"),
            ("src", "s"),
        ]);
        let before = server.files.tree();
        let ran = run(&server, "echo src > .gitignore; echo changed > src");
        assert_eq!(changed(&ran), ["modified .gitignore", "modified src"]);
        assert_eq!(changed(&run(&server, "echo 1 >> old.log; printf l > old.log; touch src")), [""; 0]);
        server.chat_undo(&ran);
        assert_eq!(server.files.tree(), before);
        assert_eq!(changed(&run(&server, "echo 1 > old.log; echo 2 > src")), ["modified src"]);
    }

    #[test]
    fn what_is_not_saved_is_listed_with_its_reason_and_left_alone() {
        let server = Server::start();
        server.files.sh("echo '*.log' > .gitignore; echo SECRET-VALUE > .env; echo only > kept.log; mkdir .git; truncate -s 65M big");
        let ran =
            run(&server, "echo 1 >> .env; echo 1 >> big; mv kept.log notes; touch .git/x; mkfifo pipe; echo > made");
        let reasons: Value = ran["not_saved"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| (text(&entry["path"]), entry["reason"].clone()))
            .collect();
        let expected = json!({"big": "too_large", "notes": "moved_in", "pipe": "special", ".env": "denied", ".git/": "denied", "kept.log": "ignored"});
        assert_eq!((changed(&ran), reasons), (vec!["added made".to_owned()], expected));
        assert_has(&warnings(&server.chat_undo(&ran)), &["not saved", ".env"]);
        assert_eq!(["notes", "made"].map(|path| server.files.exists(path)), [true, false]);
        let stored = Sandbox::files_in(&server.files.history());
        assert!(stored.values().all(|bytes| memchr::memmem::find(bytes, b"SECRET-VALUE").is_none()));
    }

    #[test]
    fn a_file_that_became_something_unsaved_comes_back_once_its_place_is_free() {
        let server = Server::start();
        server.files.write_all(&[("a", "source\n"), ("b", "b\n")]);
        let before = server.files.tree();
        for command in ["truncate -s 70M a; rm b", "rm a b; mkfifo a"] {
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
        let ran = run(&server, "rm noise; head -c 500000 /dev/urandom > a");
        assert_eq!(ran["not_saved"], json!([{"path": "noise", "reason": "store_full"}]));
        assert_has(&ran["warnings"].to_string(), &["snapshotMaxBytes"]);
        let after = server.files.tree();
        let undone = server.chat_undo(&ran);
        assert_eq!(server.files.hashes(), json!({"a": sha256("small\n")}));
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
    fn going_back_to_a_moment_leaves_what_changed_before_it_under_a_long_command() {
        let server = Server::start();
        server.files.write_all(&[("mine", "1\n"), ("built", "1\n")]);
        let started = begin(&server, "serve", "true", "true");
        server.files.write_all(&[("mine", "2\n"), ("notes/new", "")]);
        let edited = std::time::Instant::now();
        wait_until("the edits are older than the tick of any file system", || edited.elapsed().as_millis() > 2100);
        let before = server.files.tree();
        let written = server.text("write_file", json!({"path": "f", "content": ""}));
        server.files.write("built", "2\n");
        let undone = server.text("undo_changes", json!({"since": word_after(&written, "operation_id")}));
        assert_has(&warnings(&undone), &["already running", "by hand"]);
        assert_eq!(server.files.tree(), before);
        finish(&server, "serve", &started);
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
        server.kill();
        server.files.write("../cut.go", "");
        server.restart();
        let ran = server.call("read_process", json!({"process_id": started["process_id"]}));
        assert_eq!(changed(&ran), ["modified a", "deleted d/e/b", "deleted private/k"]);
        assert_has(&warnings(&server.chat_undo(&started)), &["onputer stopped"]);
        server.files.sh("rm written");
        assert_eq!(server.files.exact_tree(), before);
        // It is looked into once, so later edits are the owner's again.
        server.files.write("a", "mine\n");
        server.restart();
        assert_eq!(server.undo(&started)["applied"], false);
    }

    #[test]
    fn git_keeps_its_index_and_a_reset_is_undone() {
        require!(has_program("git"), "Git");
        let server = Server::start();
        server.files.write_all(&[("a", "1\n"), ("nested/b", "1\n")]);
        server.files.commit("first");
        server.files.sh("echo 2 >> a; echo new > untracked; cd nested; git init -q");
        let (before, index) = (server.files.exact_tree(), server.files.bytes(".git/index"));
        server.chat_undo(&run(&server, "rm nested/b"));
        assert_eq!(server.files.bytes(".git/index"), index);
        server.chat_undo(&run(&server, "git reset -q --hard && git clean -qfd"));
        assert_eq!(server.files.exact_tree(), before);
    }
}
