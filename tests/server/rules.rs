//! What a rule lets through, against real shells.
#![cfg(unix)]

use onputer_testkit::*;

use crate::approvals::{answer, listed, pending, unconfined};
use crate::lasting_answers::unasked;

/// Adds its name and arguments to the file `started` in the home folder, as one line.
const PROGRAM: &str =
    "#!/bin/sh\nline=$(printf '[%s]' \"${0##*/}\" \"$@\" | tr '\\n' N)\nprintf '%s\\n' \"$line\" >> ~/started\n";

/// The programs `good` and `bad` are on `PATH`, before which comes the workspace's `bin`.
fn server_with_programs() -> (Server, Client) {
    let files = Sandbox::new();
    files.configure_git();
    files.write_all(&[
        ("../bin/good", PROGRAM),
        ("../bin/bad", PROGRAM),
        ("../bin/pytest", PROGRAM),
        ("../started", ""),
    ]);
    files.sh("chmod +x ../bin/*");
    let server = Server::launch(&files, files.onputer().env("PATH", search_path(&files)));
    let (chat, _) = server.connect("guarded");
    (server, chat)
}

fn search_path(files: &Sandbox) -> String {
    format!("{}/bin:{}/bin:{}", files.root.display(), files.home.display(), std::env::var("PATH").unwrap())
}

fn allow_prefix(files: &Sandbox, chat: &Client, command: &str, prefix: &str) {
    answer(files, &["allow", &pending(chat, &unconfined(command)), "--prefix", prefix]);
}

/// Takes the request away again, since only a few may wait.
#[track_caller]
fn assert_asks(files: &Sandbox, chat: &Client, call: &Value) {
    answer(files, &["deny", &pending(chat, call)]);
}

/// In sorted order, since the programs of a pipe run side by side.
fn take_started(files: &Sandbox) -> Vec<String> {
    let mut lines: Vec<_> = files.text("../started").lines().map(str::to_owned).collect();
    files.write("../started", "");
    lines.sort();
    lines
}

#[test]
fn ordinary_work_takes_four_answers_with_the_proposed_rules() {
    require!(has_program("git"), "Git");
    let (server, chat) = server_with_programs();
    let files = &server.files;
    files.sh("git init -q; mkdir tests; echo > tests/a.py; echo > '메모 1.txt'");
    let mut proposed = Vec::new();
    for command in [
        "git status",
        "pytest tests/a.py -q",
        "pytest tests/a.py 2>&1",
        "pytest tests/b.py::test_one -k 'a or b'",
        "git status --short ",
        "git add tests",
        "git add '메모 1.txt' && git commit -m \"첫 커밋: it's done\"",
        "pytest; git add -A; git commit --allow-empty -m 'Second\n\nWith a $body' && git status",
    ] {
        if chat.attempt("run_command", unconfined(command)).unwrap()["error"]["code"] == "approval_pending" {
            let request = listed(files)["approvals"][0].take();
            let prefix = text(&request["proposal"]["prefixes"][0]);
            answer(files, &["allow", text(&request["id"]), "--prefix", prefix]);
            proposed.push(prefix.to_owned());
            assert_eq!(pick(&unasked(&chat, command), &["exit_code", "allowed_by"]), json!([0, "rule"]), "{command}");
        }
        wait_until("it has ended", || chat.call("list_processes", json!({"running": true}))["processes"] == json!([]));
    }
    assert_eq!(proposed, ["git status", "pytest", "git add", "git commit"]);
    assert_eq!(files.git(&["log", "--format=%B"]), "Second\n\nWith a $body\n\n첫 커밋: it's done\n\n");
}

#[test]
fn a_request_says_when_its_rule_would_trust_the_chat_and_proposes_none_for_an_interpreter() {
    require!(has_program("git") && has_program("python3"), "Git and Python");
    let (server, chat) = server_with_programs();
    server.files.write("build", PROGRAM);
    server.files.sh("chmod +x build");
    for (command, prefixes, is_trust) in [
        ("git add a | good x", Some("git add, good"), false),
        ("git commit -m a", Some("git commit"), true),
        ("python3 -m pytest a", Some("python3 -m pytest"), true),
        ("./build a", Some("./build"), true),
        ("python3 a.py", None, false),
        ("sh -c good", None, false),
        ("good && env good", None, false),
        ("git -c a=b status", None, false),
        ("good > a", None, false),
    ] {
        let id = pending(&chat, &unconfined(command));
        let shown = server.files.run(&["approvals", "list"]).stdout;
        let proposed = shown.split_once("Proposed rule: ").map(|(_, rest)| rest.split_once(". ").unwrap().0);
        assert_eq!((proposed, shown.contains("amounts to trusting")), (prefixes, is_trust), "{shown}");
        answer(&server.files, &["deny", &id]);
    }
}

#[test]
fn a_rule_covers_whole_words_of_the_very_program_that_was_shown() {
    let (server, chat) = server_with_programs();
    let files = &server.files;
    let id = pending(&chat, &unconfined("good add a && bad"));
    assert_has(&files.run(&["approvals", "allow", &id, "--prefix", "good ad"]).stderr, &["no part"]);
    assert_has(&files.run(&["approvals", "allow", &id, "--prefix", "good add"]).stdout, &["still waits"]);
    assert_eq!(pending(&chat, &unconfined("good add a && bad")), id);
    unasked(&chat, "good add b");
    for command in ["good", "good adder", "good x add", "A=b good add", "cd bin; good add"] {
        assert_asks(files, &chat, &unconfined(command));
    }
    assert_asks(files, &chat, &with(unconfined("good add b"), json!({"tty": true})));
    assert_has(&chat.refuses("run_command", unconfined("good add 2> log"), "approval_pending"), &["rules", "'>'"]);
    assert_asks(files, &server.connect("guarded").0, &unconfined("good add b"));
    files.write("bin/good", PROGRAM);
    files.sh("chmod +x bin/good");
    assert_asks(files, &chat, &unconfined("good add b"));
    assert_eq!(take_started(files), ["[good][add][b]"]);
}

#[test]
fn a_rule_starts_the_program_and_not_a_builtin_of_its_name() {
    require!(has_program("bash"), "bash");
    let (server, chat) = server_with_programs();
    allow_prefix(&server.files, &chat, "printf a", "printf");
    let call = with(unconfined("printf -v 'a[$(bad)]' x"), json!({"shell": "bash", "wait_seconds": 45}));
    chat.call("run_command", call.clone());
    assert_eq!(take_started(&server.files), [""; 0]);
    server.call("run_command", call);
    assert_eq!(take_started(&server.files), ["[bad]"]);
}

#[test]
fn git_under_a_rule_heeds_no_repository_that_the_chat_has_written() {
    require!(has_program("git"), "Git");
    let (server, chat) = server_with_programs();
    let config = "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = bad\n";
    for (path, content) in [("HEAD", "ref: refs/heads/a\n"), ("config", config), ("objects/a", ""), ("refs/a/.a", "")] {
        chat.call("write_file", json!({"path": format!("sub/{path}"), "content": content}));
    }
    allow_prefix(&server.files, &chat, "git status", "git status");
    let call = with(unconfined("git status"), json!({"cwd": "sub", "wait_seconds": 45}));
    chat.call("run_command", call.clone());
    assert_eq!(take_started(&server.files), [""; 0]);
    server.call("run_command", call);
    assert_has(&take_started(&server.files).concat(), &["[bad]"]);
}

#[test]
fn a_chain_under_a_rule_goes_by_each_exit_code() {
    require!(has_program("pwsh"), "PowerShell 7 (pwsh)");
    let (server, chat) = server_with_programs();
    for program in ["good", "false", "ls"] {
        allow_prefix(&server.files, &chat, program, program);
    }
    let command = "false && good a | good b || good c && good d; ls missing 2>&1 | good e; false && good f";
    for shell in ["sh", "pwsh"] {
        let ran = chat.call("run_command", with(unconfined(command), json!({"shell": shell, "wait_seconds": 45})));
        assert_eq!(pick(&ran, &["exit_code", "output"]), json!([1, ""]), "{shell}");
        assert_eq!(take_started(&server.files), ["[good][c]", "[good][d]", "[good][e]"], "{shell}");
    }
}

const PLAIN_PIECES: [&str; 17] = [
    " 2>&1",
    " a",
    " 한글",
    " -x",
    " --y=z",
    " ./a/b",
    " 'a b'",
    " \"a b\"",
    " 'a; bad'",
    " \"a | bad\"",
    " '$(bad)'",
    " \"it's\"",
    " && good add",
    "; good add",
    " | good add",
    "\ngood add",
    " || good add",
];
const OTHER_PIECES: [&str; 40] = [
    " bad", "bad", " good", "; ", " ", "\n", "\r", "\t", "'", "\"", "`", "\\", "$", "$(", "(", ")", "{", "}", "&", "|",
    "<", ">", "#", "@", "%", "^", "~", "*", ",", "=", "!", "--%", " --", "’", "”", "–", "\u{a0}", "\u{85}", "\u{2028}",
    "<#",
];

/// Whatever a rule for `good add` lets through starts only that. The chat's own text does the same in the real shell.
fn hold_rule_against(shell: &str, rounds: u64) {
    let (server, chat) = server_with_programs();
    let files = &server.files;
    allow_prefix(files, &chat, "good add", "good add");
    let console = crate::console::Browser::sign_in(&server);
    let mut let_through = 0;
    for seed in 0..rounds {
        let mut random = seeded(seed);
        let mut command = "good add".to_owned();
        for _ in 0..random.u8(1..6) {
            let pieces: &[&str] = if random.u8(..3) == 0 { &OTHER_PIECES } else { &PLAIN_PIECES };
            command += random.choice(pieces).unwrap();
        }
        let result = chat.attempt("run_command", with(unconfined(&command), json!({"shell": shell}))).unwrap();
        if let Some(id) = result["error"]["details"]["approval_id"].as_str() {
            console.post(&format!("/approvals/{id}"), json!({"answer": "deny"}), &[]);
        }
        if result.get("error").is_some() {
            assert!(text(&result["error"]["code"]).starts_with("approval_"), "{result}");
            continue;
        }
        let_through += 1;
        chat.call("read_process", json!({"process_id": result["process_id"], "wait_seconds": 45}));
        let under_rule = take_started(files);
        assert!(
            !under_rule.is_empty() && under_rule.iter().all(|line| line.starts_with("[good][add]")),
            "{command:?}: {under_rule:?}"
        );
        server.call("run_command", json!({"command": command, "shell": shell, "wait_seconds": 45}));
        assert_eq!(under_rule, take_started(files), "seed {seed}: {command:?}");
    }
    assert!((rounds / 5..rounds * 4 / 5).contains(&let_through), "{let_through} of {rounds} were let through");
}

fn rounds(usual: u64) -> u64 {
    std::env::var("RULE_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

#[test]
fn what_a_rule_lets_through_starts_only_its_program_in_bash() {
    require!(has_program("bash"), "bash");
    hold_rule_against("bash", rounds(300));
}

#[test]
fn what_a_rule_lets_through_starts_only_its_program_in_powershell() {
    require!(has_program("pwsh"), "PowerShell 7 (pwsh)");
    hold_rule_against("pwsh", rounds(40));
}
