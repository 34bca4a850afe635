//! The sandbox on Windows. Wine has none, so a helper that confines nothing stands in for it.

use onputer_testkit::*;

use crate::approvals::pending;

const PRETENCE: &str = "ONPUTER_TEST_CONTAINER";

#[track_caller]
fn assert_asks(server: &Server, chat: &Client, more: Value, cause: &str) {
    let call = with(json!({"command": "echo x> ran", "shell": "cmd", "wait_seconds": 0}), more);
    pending(chat, &call);
    assert_has(&chat.refuses("run_command", call, "approval_pending"), &[cause]);
    assert!(!server.files.exists("ran"));
}

#[test]
fn a_windows_without_the_container_asks_and_names_the_version_that_would_help() {
    let server = Server::start();
    let (chat, _) = server.connect("guarded");
    let status = chat.call("server_status", json!({}))["sandbox"].take();
    require!(status["available"] == false, "a system with no sandbox");
    assert_has(text(&status["reason"]), &["this Windows (build ", "Windows 11 24H2"]);
    assert_has(&server.files.run(&["doctor"]).stdout, &["Windows 11 24H2"]);
    assert_asks(&server, &chat, json!({}), "Windows 11 24H2");
}

#[test]
fn an_engine_that_confines_nothing_fails_the_trial_and_leaves_nothing() {
    let files = Sandbox::new();
    let temporary = files.home.join("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let server = Server::launch(&files, files.onputer().env(PRETENCE, "tried").env("TMP", &temporary));
    assert_asks(&server, &server.connect("guarded").0, json!({}), "could write outside its workspace");
    assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
    assert!(!files.exists(".git"));
}

#[test]
fn a_command_goes_through_the_helper_with_its_quotes_folder_input_and_exit_code_but_few_variables() {
    let files = Sandbox::new();
    files.write("한글 폴더/.env", "x");
    let server = Server::launch(&files, files.onputer().env(PRETENCE, "untried").env("OWNERS_KEY", "kept-back"));
    let (chat, _) = server.connect("guarded");
    let status = chat.call("server_status", json!({}))["sandbox"].take();
    assert_eq!(status, json!({"available": true, "engine": "Windows process container"}));

    let command = r#"echo "a  b"> "made here"& set /p TYPED=& set TYPED& set OWNERS& set Syst& exit 1234"#;
    let call =
        json!({"command": command, "shell": "cmd", "cwd": "한글 폴더", "stdin": "hello\r\n", "wait_seconds": 45});
    let ran = chat.call("run_command", call);
    assert_eq!(pick(&ran, &["sandboxed", "exit_code"]), json!([true, 1234]), "{ran}");
    assert_has(text(&ran["output"]), &["TYPED=hello", "SystemRoot="]);
    assert!(!text(&ran["output"]).contains("kept-back"), "{ran}");
    assert_eq!(files.text("한글 폴더/made here").trim(), "\"a  b\"");

    let command = r#"cmd /d /c "echo seen& exit 3" >CON"#;
    let in_terminal = json!({"command": command, "shell": "cmd", "tty": true, "wait_for": "never", "wait_seconds": 45});
    let ran = chat.call("run_command", in_terminal);
    assert_eq!(pick(&ran, &["sandboxed", "exit_code"]), json!([true, 3]), "{ran}");
    assert_has(text(&ran["output"]), &["seen"]);
    wait_until("the empty .git is gone", || !files.exists(".git"));
}

#[test]
fn git_bash_and_hosts_ask_with_their_reasons() {
    let files = Sandbox::new();
    files.write_all(&[("../Git/cmd/git.exe", ""), ("../Git/bin/bash.exe", "")]);
    let path = format!("{};{}", files.home.join(r"Git\cmd").display(), std::env::var("PATH").unwrap());
    let server = Server::launch(&files, files.onputer().env(PRETENCE, "untried").env("PATH", path));
    let (chat, _) = server.connect("guarded");
    assert_asks(&server, &chat, json!({"shell": "bash"}), "Git Bash cannot start");
    assert_asks(&server, &chat, json!({"hosts": ["example.org"]}), "this computer's own ports");
}

#[test]
fn the_deep_trial_would_see_a_command_get_past_the_sandbox() {
    let files = Sandbox::new();
    let report = Run::of(files.onputer().env(PRETENCE, "untried").args(["doctor", "--deep"]), "").stdout;
    assert_has(&report, &["a guarded command got past the sandbox"]);
}

#[test]
fn commands_run_side_by_side_and_end_at_a_stop_a_timeout_or_when_the_sandbox_is_turned_off() {
    let files = Sandbox::new();
    let server = Server::launch(&files, files.onputer().env(PRETENCE, "untried"));
    let (chat, _) = server.connect("guarded");
    let run = |more| chat.call("run_command", with(json!({"command": "ping -n 100 127.0.0.1", "shell": "cmd"}), more));
    let [first, second] = [(); 2].map(|()| run(json!({"wait_seconds": 0})));
    assert_eq!(run(json!({"timeout_seconds": 1, "wait_seconds": 45}))["state"], "timed_out");
    let stop = json!({"process_id": first["process_id"], "wait_seconds": 45});
    assert_eq!(chat.call("stop_process", stop)["state"], "stopped");
    assert_eq!(second["sandboxed"], true);
    assert!(files.exists(".git"));

    server.reconfigure(json!({"sandbox": {"enabled": false}}));
    wait_until("the last command has ended", || !files.exists(".git"));
    assert_asks(&server, &chat, json!({}), "sandbox.enabled");
}

#[test]
fn what_a_command_did_beside_a_denied_file_is_undone() {
    let files = Sandbox::new();
    files.write_all(&[("app/.env", "x"), ("app/old", "kept")]);
    let server = Server::launch(&files, files.onputer().env(PRETENCE, "untried"));
    let (chat, _) = server.connect("guarded");
    let call = json!({"command": r"del app\old& echo x> app\new", "shell": "cmd", "wait_seconds": 45});
    let ran = chat.call("run_command", call);
    assert!(files.exists("app/new") && !ran.to_string().contains(".git"), "{ran}");
    chat.text("undo_changes", target(&ran));
    assert_eq!((files.text("app/old").as_str(), files.exists("app/new")), ("kept", false));
    wait_until("the empty .git is gone", || !files.exists(".git"));
}
