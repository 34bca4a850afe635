//! What is saved before a command: everything but the folders that a tool rebuilds.

use onputer_testkit::*;

use super::changed_files::changed;
use crate::console::Browser;

const SECRET: &str = "only-in-private-files";

#[test]
fn ignored_and_private_files_come_back() {
    let server = Server::start();
    let paths = [".gitignore", "data/survey.csv", "app.db", ".env", "talk.key", ".ssh/config"];
    for path in paths {
        server.files.write(path, "*\n");
    }
    let before = server.files.tree();
    let ran = server.text(
        "run_command",
        shell(
            "rm -r app.db .env talk.key .ssh; echo oops > data/survey.csv",
            r"del app.db .env talk.key& rmdir /s /q .ssh& echo oops> data\survey.csv",
        ),
    );
    assert_has(&ran, &["exit 0\nmodified: data/survey.csv\ndeleted: .env, .ssh/, app.db, talk.key\n"]);
    assert!(!ran.contains("not saved"), "{ran}");
    server.chat_undo(&ran);
    assert_eq!(server.files.tree(), before);
}

#[test]
fn nothing_of_a_private_files_content_is_ever_shown() {
    let server = Server::start();
    let hash = server.files.write(".env", format!("NOTE {SECRET}\n"));
    server.files.write(".aws/the-name-too", SECRET);
    let ran = server.call("run_command", shell("echo more >> .env; rm -r .aws", "echo more>> .env& rmdir /s /q .aws"));
    let browser = Browser::sign_in(&server);
    let task = text(&ran["task_id"]);
    let mut shown =
        vec![ran.to_string(), browser.page(&format!("/undo?task={task}")), browser.page(&format!("/tasks/{task}"))];
    shown.push(server.call("undo_changes", with(target(&ran), json!({"dry_run": true}))).to_string());
    let undone = server.undo(&ran);
    assert_eq!(server.files.text(".aws/the-name-too"), SECRET);
    shown.extend([undone.to_string(), json!(server.events(&undone["task_id"])).to_string(), browser.page("")]);
    shown.push(server.text("list_changes", json!({"with_diff": true})));
    shown.push(server.files.run(&["changes", "--diff"]).stdout);
    shown.push(browser.page(&browser.link(&format!("/tasks/{task}"), "/file?")));
    for page in &shown {
        assert!(page.contains(".env"), "{page}");
        assert!(![SECRET, &hash[..12], "the-name-too"].iter().any(|private| page.contains(private)), "{page}");
    }
    let stored = Sandbox::files_in(&server.files.history());
    let mut artifacts = stored.iter().filter(|(name, _)| name.contains("artifacts") || name.ends_with(".jsonl"));
    assert!(artifacts.all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains(SECRET)));
}

#[test]
fn a_guarded_chat_cannot_move_a_private_file_into_sight() {
    let server = Server::start();
    server.files.write("settings", "");
    let ran = server.text("run_command", shell("mv settings .env", "move settings .env"));
    server.files.write(".env", SECRET);
    assert_has(&server.connect("guarded").0.refuses("undo_changes", target(&ran), "not_permitted"), &[".env"]);
    assert!(!server.files.exists("settings"));
}

#[test]
fn a_folder_that_a_tool_rebuilds_is_left_out_in_silence() {
    let server = Server::start();
    server.files.write_all(&[
        ("node_modules/a.js", "a"),
        ("target/CACHEDIR.TAG", ""),
        ("env/pyvenv.cfg", ""),
        ("env/lib/a", ""),
    ]);
    let command = shell(
        "mkdir __pycache__; for f in __pycache__ node_modules target env/lib; do echo > $f/new; done",
        r"mkdir __pycache__& for %f in (__pycache__ node_modules target env\lib) do @echo.> %f\new",
    );
    assert_eq!(server.text("run_command", command), "exit 0");
    let ran =
        server.call("run_command", shell("rm -r node_modules; echo > made", "rmdir /s /q node_modules& echo.> made"));
    assert_eq!((changed(&ran), ran.get("not_saved")), (vec!["added made".to_owned()], None));
    assert_has(&warnings(&server.chat_undo(&ran)), &["install or build again: node_modules/"]);
}

#[test]
fn a_project_with_a_virtual_environment_in_its_own_folder_is_saved() {
    let server = Server::start();
    server.files.write_all(&[("app/pyvenv.cfg", ""), ("app/main.py", "mine")]);
    server.chat_undo(&server.text("run_command", shell("rm -r app", "rmdir /s /q app")));
    assert_eq!(server.files.text("app/main.py"), "mine");
}

#[test]
fn a_chat_cannot_make_a_folder_look_rebuilt() {
    let move_to = |to: &str| ("manage_files", json!({"operations": [{"action": "move", "path": "data", "to": to}]}));
    let disguises = [
        (("write_file", json!({"path": "data/CACHEDIR.TAG", "content": ""})), "data"),
        (("run_command", shell("touch data/CACHEDIR.TAG", r"echo.> data\CACHEDIR.TAG")), "data"),
        (move_to("__pycache__"), "__pycache__"),
        (move_to("node_modules/data"), "node_modules"),
    ];
    for has_run_before in [false, true] {
        for ((tool, arguments), folder) in &disguises {
            let mut server = Server::start();
            server.files.write_all(&[("data/survey.csv", "mine"), ("node_modules/a.js", "")]);
            if has_run_before {
                server.text("run_command", shell("true", "exit 0"));
            }
            server.text(tool, arguments.clone());
            if !has_run_before {
                server.restart();
            }
            let before = server.files.tree();
            let ran = server.text("run_command", shell(&format!("rm -r {folder}"), &format!("rmdir /s /q {folder}")));
            server.chat_undo(&ran);
            assert_eq!(server.files.tree(), before, "{tool} {arguments}");
        }
    }
}

#[test]
fn a_deleted_file_comes_back_with_its_time_and_an_edited_source_file_with_the_present() {
    let server = Server::start();
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_500_000_000);
    for path in ["d/deleted.c", "edited.c", "edited.jpg"] {
        server.files.write(path, "old");
        std::fs::File::options()
            .write(true)
            .open(server.files.root.join(path))
            .unwrap()
            .set_modified(long_ago)
            .unwrap();
    }
    let command =
        shell("rm -r d; echo > edited.c; echo > edited.jpg", "rmdir /s /q d& echo.> edited.c& echo.> edited.jpg");
    server.chat_undo(&server.text("run_command", command));
    let is_old = |path: &str| server.files.root.join(path).metadata().unwrap().modified().unwrap() == long_ago;
    assert_eq!(["d/deleted.c", "edited.c", "edited.jpg"].map(is_old), [true, false, true]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_unicode_comes_back() {
    let server = Server::start();
    let name = r#""$(printf '\307\321\261\333').txt""#;
    server.files.sh(&format!("echo old > {name}"));
    server.chat_undo(&server.text("run_command", shell("rm ./*", "")));
    server.files.sh(&format!("grep -q old {name}"));
}

#[cfg(unix)]
#[test]
fn a_write_through_a_hard_link_is_mended_at_the_other_name_too() {
    let server = Server::start();
    server.files.sh("echo old > ../outside; ln ../outside linked");
    let undone = server.chat_undo(&server.text("run_command", shell("echo new > linked", "")));
    assert_eq!((server.files.text("../outside").as_str(), warnings(&undone).as_str()), ("old\n", ""));
    server.files.sh("test linked -ef ../outside");
    server.chat_undo(&undone);
    assert_eq!(server.files.text("../outside"), "new\n");
}

#[cfg(unix)]
#[test]
fn an_undo_never_writes_into_an_outside_file_that_a_command_has_only_linked() {
    let server = Server::start();
    server.files.sh("echo mine > ../outside; echo old > a; ln a ../other");
    server.chat_undo(&server.text("run_command", shell("ln -f ../outside a", "")));
    assert_eq!(["a", "../outside"].map(|path| server.files.text(path)), ["old\n", "mine\n"]);
}

#[cfg(unix)]
#[test]
fn a_chat_cannot_uncover_a_folder_by_marking_it_under_another_name() {
    for commands in [
        &["mv data d; touch d/CACHEDIR.TAG", "mv d data"][..],
        &["mv data d; touch d/CACHEDIR.TAG", "true", "mv d other", "mv other data"],
        &["cp -r data d; touch d/CACHEDIR.TAG; rm -r data", "mv d data"],
    ] {
        let server = Server::start();
        server.files.write("data/old", "old");
        for command in commands {
            server.text("run_command", shell(command, ""));
        }
        server.files.write("data/new", "mine");
        let before = server.files.tree();
        server.chat_undo(&server.text("run_command", shell("rm data/*", "")));
        assert_eq!(server.files.tree(), before, "{commands:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_is_moved_to_the_name_of_a_rebuilt_one_stays_covered() {
    let server = Server::start();
    server.files.write("data/survey.csv", "mine");
    server.text("run_command", shell("mv data __pycache__", ""));
    server.chat_undo(&server.text("run_command", shell("rm __pycache__/*", "")));
    assert_eq!(server.files.text("__pycache__/survey.csv"), "mine");
}

#[cfg(unix)]
#[test]
fn a_chat_cannot_uncover_a_folder_by_shutting_it() {
    for mode in ["000", "600"] {
        let files = Sandbox::new();
        files.write("data/a", "mine");
        let server = Server::launch(&files, &mut files.onputer_as_ordinary_user());
        server.text("run_command", shell(&format!("chmod {mode} data"), ""));
        let ran = server.text("run_command", shell("chmod 755 data; rm data/a", ""));
        assert_has(&ran, &["deleted: data/a"]);
        server.chat_undo(&ran);
        files.sh("chmod 755 data");
        assert_eq!(files.text("data/a"), "mine", "{mode}");
    }
}

#[cfg(unix)]
#[test]
fn a_folder_that_was_shut_from_the_start_is_named_as_not_saved() {
    let files = Sandbox::new();
    files.write("data/a", "mine");
    files.sh("chmod 000 data");
    let server = Server::launch(&files, &mut files.onputer_as_ordinary_user());
    let opened = server.text("open_workspace", json!({}));
    files.sh("chmod 755 data");
    assert_has(&warnings(&opened), &["(data/), which may not be read"]);
}
