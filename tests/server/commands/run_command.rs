//! run_command, and reading and stopping what it has started.

use onputer_testkit::*;

const OUTCOME: [&str; 3] = ["state", "exit_code", "output"];

fn follow(started: &Value, more: Value) -> Value {
    with(json!({"process_id": started["process_id"]}), more)
}

#[test]
fn one_call_gives_the_exit_code_and_a_restart_keeps_it() {
    let mut server = Server::start();
    server.files.write("폴더/a", "한글");
    let ran = server.call("run_command", with(shell("cat a; exit 3", "type a& exit 3"), json!({"cwd": "폴더"})));
    assert_eq!(pick(&ran, &OUTCOME), json!(["failed", 3, "한글"]));
    server.restart();
    let stored = server.call("read_process", follow(&ran, json!({"offset": 3})));
    assert_eq!(pick(&stored, &["state", "exit_code", "output", "live"]), json!(["failed", 3, "글", false]));
    server.refuses("read_process", follow(&ran, json!({"offset": 1})), "invalid_offset");
    assert_has(text(&server.call("stop_process", follow(&ran, json!({})))["message"]), &["nothing was signalled"]);
    assert_eq!(
        column(&server.call("list_processes", json!({}))["processes"], "process_id"),
        json!([ran["process_id"]])
    );
    assert_eq!(column(&server.call("list_tasks", json!({}))["tasks"], "status"), json!(["failed"]));
}

#[test]
fn the_number_of_commands_is_limited_and_a_timeout_frees_a_place() {
    let server = Server::with(json!({"maxCommands": 1}));
    let endless = with(shell("sleep 100", "for /l %i in (1,1,2000000000) do @rem"), json!({"wait_seconds": 0}));
    let first = server.text("run_command", endless.clone());
    assert_has(&server.refuses("run_command", endless.clone(), "too_many_commands"), &["stop_process"]);
    assert_eq!(
        server.text("stop_process", json!({"process_id": word_after(&first, "process_id"), "wait_seconds": 45})),
        "stopped"
    );
    assert_eq!(
        server.text("run_command", with(endless, json!({"timeout_seconds": 1, "wait_seconds": 45}))),
        "timed out"
    );
    assert_eq!(server.text("run_command", shell("true", "exit 0")), "exit 0");
}

#[test]
fn output_is_read_in_the_encoding_that_is_named() {
    let server = Server::start();
    server.files.write_all(&[("marked", "\u{feff}한글"), ("replaced", "\u{fffd}")]);
    server.files.write("old", b"\xc7\xd1\xb1\xdb");
    server.files.write("wide", utf16("한글"));
    let show = |file: &str, encoding: &str| {
        let command = shell(&format!("cat {file}"), &format!("type {file}"));
        server.text("run_command", with(command, json!({"encoding": encoding})))
    };
    for (file, encoding) in [("old", "cp949"), ("old", "EUC-KR"), ("marked", "utf-8"), ("wide", "utf-16le")] {
        // cmd's `type` converts a UTF-16 file itself.
        if cfg!(unix) || file != "wide" {
            assert_eq!(show(file, encoding), "exit 0\n| 한글", "{file}");
        }
    }
    assert_has(&warnings(&show("old", "utf-8")), &["not valid utf-8", "`encoding`"]);
    assert_eq!(warnings(&show("replaced", "utf-8")), "");
    server.refuses("run_command", with(shell("true", "exit 0"), json!({"encoding": "korean?"})), "invalid_argument");
    server.refuses(
        "run_command",
        with(shell("cat", "more"), json!({"encoding": "cp949", "stdin": "😀"})),
        "unencodable",
    );
}

#[cfg(unix)]
#[test]
fn utf16_output_gets_a_notice_that_names_its_encoding() {
    let server = Server::start();
    for written in ["버전: 2\r\n", "버전\n", "WSL version: 2"] {
        server.files.write("wide", written.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        let misread = server.call("run_command", shell("cat wide", ""));
        assert_has(text(&misread["notice"]), &["`encoding`: \"utf-16le\""]);
        assert_eq!(text(&misread["output"]).contains(": 2"), written.contains(": 2"), "{misread}");
        let read = server.call("run_command", with(shell("cat wide", ""), json!({"encoding": "utf-16le"})));
        assert_eq!(pick(&read, &["output", "notice"]), json!([written, null]));
    }
    assert_eq!(server.call("run_command", shell(r"printf 'a\0b\0line\n\0'", ""))["notice"], Value::Null);
}

#[cfg(windows)]
#[test]
fn cmd_gets_its_quotes_unchanged() {
    let ran = Server::start().call("run_command", shell("", r#"echo "a b" c\"d"#));
    assert_eq!(ran["output"], "\"a b\" c\\\"d\r\n");
}

#[test]
fn powershell_gives_plain_text_and_true_exit_codes() {
    require!(has_program("pwsh"), "PowerShell 7 (pwsh)");
    let server = Server::start();
    let native = |code| {
        if cfg!(windows) {
            format!("cmd /c 'echo warn 1>&2 & exit {code}'")
        } else {
            format!("sh -c 'echo warn >&2; exit {code}'")
        }
    };
    for (command, code, part) in [
        ("Write-Output '한글 \"q\" $x' # comment".to_owned(), 0, "한글 \"q\" $x"),
        ("Write-Error oops; 'went on'".to_owned(), 0, "oops"),
        ("Write-Error oops".to_owned(), 1, "oops"),
        ("throw 'thrown'".to_owned(), 1, "thrown"),
        ("Write-Error early; return".to_owned(), 1, "early"),
        ("$input | % { \"got $_\" }".to_owned(), 0, "got piped"),
        ("sort.exe".replace(".exe", std::env::consts::EXE_SUFFIX), 0, "piped"),
        ("'before'; exit 7".to_owned(), 7, "before"),
        ("if (".to_owned(), 1, "if"),
        ("[pscustomobject]@{Column='cell'}".to_owned(), 0, "cell"),
        (native(0), 0, "warn"),
        (native(5), 5, "warn"),
        (format!("'{}'.Length", "가".repeat(31_990)), 0, "31990"),
    ] {
        let ran = server
            .call("run_command", json!({"command": command, "shell": "pwsh", "wait_seconds": 45, "stdin": "piped\n"}));
        let output = text(&ran["output"]);
        assert_eq!(ran["exit_code"], code, "{output}");
        assert!(
            output.contains(part)
                && !output.contains("CLIXML")
                && !output.contains('\x1b')
                && !output.contains("Onputer"),
            "{output}"
        );
    }
}

#[cfg(unix)]
mod unix {
    use super::*;

    fn run(server: &Server, command: &str) -> Value {
        server.call("run_command", shell(command, ""))
    }

    /// Starts a command, and waits until it has printed something.
    fn start(server: &Server, command: &str) -> Value {
        let mut snapshot = server.call("run_command", json!({"command": command, "wait_seconds": 0}));
        wait_until("there is output", || {
            snapshot = server.call("read_process", follow(&snapshot, json!({})));
            snapshot["output"] != ""
        });
        snapshot
    }

    #[test]
    fn input_arrives_and_output_is_cleaned() {
        let server = Server::start();
        let echoed = server.text("run_command", with(shell("cat", ""), json!({"stdin": "\u{1b}[31m빨강\u{1b}[0m"})));
        assert_eq!(echoed, "exit 0\n| 빨강");
        assert_eq!(run(&server, "cat; env | grep -c ONPUTER_ >&2")["output"], "0\n");
        assert_eq!(
            server.text("run_command", with(shell("true", ""), json!({"stdin": "x".repeat(1 << 20)}))),
            "exit 0"
        );
    }

    #[test]
    fn a_killed_command_names_its_signal() {
        let server = Server::start();
        assert_eq!(
            pick(&run(&server, "kill -9 $$"), &["state", "exit_code", "signal"]),
            json!(["failed", null, "SIGKILL"])
        );
    }

    #[test]
    fn a_shell_of_another_system_is_refused() {
        let server = Server::start();
        server.refuses("run_command", json!({"command": "dir", "shell": "cmd"}), "shell_unavailable");
    }

    #[test]
    fn python_and_powershell_write_what_the_output_is_read_as() {
        require!(has_program("python3") && has_program("pwsh"), "Python and PowerShell 7");
        let files = Sandbox::new();
        let server = Server::launch(&files, files.onputer().env("PYTHONIOENCODING", "cp949"));
        for encoding in [Value::Null, json!("cp949")] {
            for (shell, command) in [("sh", "python3 -c 'print(input())'"), ("pwsh", "'한글'")] {
                let arguments = json!({"command": command, "shell": shell, "stdin": "한글", "wait_seconds": 45});
                let ran = server.call("run_command", with(arguments, json!({"encoding": encoding})));
                assert_eq!(pick(&ran, &["output", "notice"]), json!(["한글\n", null]), "{command} in {encoding}");
            }
        }
    }

    #[test]
    fn an_editor_fails_at_once_unless_the_command_names_its_own() {
        let files = Sandbox::new();
        files.write("a", "1");
        files.commit("first");
        files.git(&["config", "core.editor", "sleep 100; :"]);
        let identity = [("GIT_CONFIG_KEY_0", "user.name"), ("GIT_CONFIG_VALUE_0", "Test"), ("GIT_CONFIG_COUNT", "1")];
        let editors = ["GIT_EDITOR", "VISUAL", "EDITOR"].map(|name| (name, "sleep 100; :"));
        let server = Server::launch(&files, files.onputer().envs(identity).envs(editors).env("EMAIL", "a@b.invalid"));
        let ran = run(&server, "echo 2 > a; git commit -a");
        assert_eq!(pick(&ran, &["state", "exit_code"]), json!(["failed", 1]));
        assert_has(text(&ran["notice"]), &["editor", "-m", "`tty`"]);
        for way in ["git -c core.editor=true", "GIT_EDITOR=true git", "EDITOR=true git", "VISUAL=true git"] {
            assert_eq!(run(&server, &format!("{way} commit -a --amend"))["state"], "completed", "{way}");
        }
        files.git(&["config", "sequence.editor", "sleep 100; :"]);
        assert_has(text(&run(&server, "git rebase -i --root")["notice"]), &["editor"]);
        for way in ["git -c core.editor=true", "GIT_EDITOR='test -f' git", "GIT_SEQUENCE_EDITOR=true git"] {
            assert_eq!(run(&server, &format!("{way} rebase -i --root"))["state"], "completed", "{way}");
        }
        assert_eq!(run(&server, "git config user.name")["output"], "Test\n");
    }

    #[test]
    fn a_python_program_that_goes_on_running_shows_its_output() {
        require!(has_program("python3"), "Python");
        let files = Sandbox::new();
        let server = Server::launch(&files, files.onputer().env_remove("PYTHONUNBUFFERED"));
        let started = start(&server, "python3 -c 'import time; print(\"up\", end=\"\"); time.sleep(100)'");
        assert_eq!(pick(&started, &OUTCOME), json!(["running", null, "up"]));
    }

    #[test]
    fn a_failure_that_comes_of_how_commands_run_says_so() {
        let server = Server::start();
        let notice = |command| warnings(&server.text("run_command", shell(command, "")));
        assert_has(&notice("only-after-login"), &["login profile"]);
        assert_has(&notice("printf 'host=a.invalid\\nprotocol=https\\n' | git credential fill"), &["`tty`"]);
        assert_eq!([notice("exit 1"), notice("echo /dev/tty")], ["", ""]);
        require!(run(&server, "type source")["state"] == "failed", "an sh that is not bash");
        assert_has(&notice("source x; true"), &["POSIX", "bash"]);
    }

    #[test]
    fn an_editor_that_waits_for_a_terminal_is_pointed_to_tty() {
        require!(has_program("vim"), "Vim");
        let vim = with(shell("vim -u NONE", ""), json!({"wait_for": "Input is not.*\n"}));
        assert_has(&warnings(&Server::start().text("run_command", vim)), &["`tty`"]);
    }

    #[test]
    fn the_config_chooses_the_default_shell() {
        let server = Server::with(json!({"defaultShell": "bash"}));
        assert_eq!(run(&server, "echo p/{a,b}")["output"], "p/a p/b\n");
        assert_has(
            text(&server.call("run_command", with(shell("echo $0", ""), json!({"shell": "sh"})))["output"]),
            &["/sh"],
        );
        assert_eq!(server.call("server_status", json!({}))["default_shell"], "bash");
        assert_eq!(server.call("open_workspace", json!({}))["shell"], "bash");

        let server = Server::with(json!({"defaultShell": "cmd"}));
        assert_has(&server.refuses("run_command", shell("true", ""), "shell_unavailable"), &["pass `shell`"]);
        assert_has(&server.files.run(&["doctor"]).stdout, &["cmd is not on this computer", "defaultShell"]);
        server.files.configure(json!({"defaultShell": "fish"}));
        assert_has(&server.files.run(&[]).stderr, &["defaultShell", "`bash`"]);
    }

    #[test]
    fn both_streams_keep_their_order() {
        let server = Server::start();
        let expected: String = (1..=500).map(|number| format!("{number}\n-\n")).collect();
        assert_eq!(run(&server, "for n in $(seq 500); do echo $n; echo - >&2; done")["output"], expected);
    }

    #[test]
    fn redraws_collapse() {
        let server = Server::start();
        assert_eq!(run(&server, r"printf '1%%\r2%%\r3%%\n'")["output"], "3%\n");
    }

    #[test]
    fn a_background_childs_later_output_is_kept() {
        let mut server = Server::start();
        let ran = run(&server, "(until [ -e go ]; do sleep 0.02; done; printf crashed) & echo started");
        assert_eq!(pick(&ran, &OUTCOME), json!(["completed", 0, "started\n"]));
        server.files.write("go", "");
        wait_until("it has ended", || {
            server.call("read_process", follow(&ran, json!({})))["background_children"] != true
        });
        server.restart();
        let stored = server.call("read_process", follow(&ran, json!({})));
        assert_eq!(pick(&stored, &["state", "output", "output_lost"]), json!(["completed", "started\ncrashed", false]));
        server.kill();
        assert_eq!(server.files.run(&["history", "verify"]).code, Some(0));
    }

    #[test]
    fn a_flood_keeps_its_end_in_flat_memory() {
        let mut server = Server::with(json!({"historyArtifactMaxBytes": 1 << 20}));
        let ran = run(&server, "yes 0123456789abcdefghi | head -c 200000000; printf FINAL_FAIL; exit 3");
        #[cfg(target_os = "linux")]
        assert!(server.peak_memory_mib() < 12, "{} MiB", server.peak_memory_mib());
        server.restart();
        for snapshot in [server.call("read_process", follow(&ran, json!({}))), ran] {
            assert_eq!(pick(&snapshot, &["exit_code", "total_bytes", "output_lost"]), json!([3, 200_000_010, true]));
            assert!(text(&snapshot["tail"]).ends_with("ghi\nFINAL_FAIL"));
        }
    }

    #[test]
    fn a_prompt_shows_without_a_newline_and_the_end_can_be_awaited() {
        let server = Server::start();
        let asking = start(&server, "printf 'Continue? '; until [ -e go ]; do sleep 0.02; done; echo yes");
        assert_eq!(pick(&asking, &OUTCOME), json!(["running", null, "Continue? "]));
        server.files.write("go", "");
        let ended =
            server.call("read_process", follow(&asking, json!({"offset": asking["next_offset"], "wait_seconds": 45})));
        assert_eq!(pick(&ended, &OUTCOME), json!(["completed", 0, "yes\n"]));
    }

    #[test]
    fn stopped_means_that_the_whole_tree_is_gone() {
        let server = Server::start();
        for command in ["sleep 25 & echo $!; wait", "trap '' TERM; sleep 25 & echo $!; wait"] {
            let started = start(&server, command);
            assert_eq!(server.call("stop_process", follow(&started, json!({"wait_seconds": 45})))["state"], "stopped");
            assert!(!is_running(text(&started["output"])));
        }
    }

    #[test]
    fn a_child_that_outlives_the_shell_by_a_moment_is_waited_for() {
        let server = Server::start();
        // A busy machine may stretch the moment, so one such run is enough.
        wait_until("a run has the child's output, and no children", || {
            let ran = run(&server, "(sleep 0.12; echo late) >out 2>&1 &");
            ran["background_children"].is_null() && server.files.text("out") == "late\n"
        });
    }

    #[test]
    fn a_background_child_is_reported_and_can_be_ended() {
        let server = Server::start();
        let ran = run(&server, "sleep 100 & echo $!");
        assert_eq!(pick(&ran, &["state", "background_children"]), json!(["completed", true]));
        assert!(is_running(text(&ran["output"])));
        let stopped = server.call("stop_process", follow(&ran, json!({"wait_seconds": 45})));
        assert_eq!(pick(&stopped, &["state", "background_children"]), json!(["completed", null]));
        assert!(!is_running(text(&ran["output"])));
    }

    #[test]
    fn a_secret_split_across_two_reads_is_masked() {
        let server = Server::start();
        let (head, rest) = TOKEN.split_at(20);
        server.files.write_all(&[("head", &format!("is {head}")), ("rest", &format!("{rest}."))]);
        let started = start(&server, "cat head; until [ -e go ]; do sleep 0.02; done; cat rest");
        server.files.write("go", "");
        assert_eq!(
            server.call("read_process", follow(&started, json!({"wait_seconds": 45})))["output"],
            "is [REDACTED]."
        );
    }
}

#[cfg(unix)]
#[test]
fn no_program_is_found_in_a_workspace() {
    use std::os::unix::fs::PermissionsExt;
    let files = Sandbox::new();
    files.commit("first");
    files.write("../other/a", "");
    files.configure(json!({"roots": [files.root, "other"], "owngit": [{"root": files.root}]}));
    for name in ["git", "bash", "sh", "bin/git", "bin/bash", "bin/sh", "../other/git"] {
        files.write(name, format!("#!/bin/sh\necho {name} >> '{}/planted'\n", files.home.display()));
        std::fs::set_permissions(files.root.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    std::fs::create_dir(files.home.join("links")).unwrap();
    files.link(&files.root.join("bin/git"), "../links/git");
    files.link(&files.root.join("bin"), "../linked");
    let (home, root) = (files.home.display(), files.root.display());
    for entry in [
        "./bin",
        "",
        ".",
        &format!("{root}/bin"),
        &format!("{home}/links"),
        &format!("{home}/linked"),
        &format!("{home}/other"),
    ] {
        let path = format!("{entry}:{}", std::env::var("PATH").unwrap());
        let server = Server::launch(&files, files.onputer().env("PATH", &path));
        assert_eq!(server.call("open_workspace", json!({}))["git"]["branch"], "main", "{entry}");
        let ran = server.call("run_command", with(shell("echo $BASH", ""), json!({"workspace": 0, "shell": "bash"})));
        assert_has(text(&ran["output"]), &["/bin/bash"]);
        Run::of(files.onputer().env("PATH", &path).arg("doctor"), "");
        // The command line knows of no workspace but the clone.
        if !entry.ends_with("other") {
            let check = ["owngit", "check", "run", "--task=t", "--no-upload", "--check=a=true"];
            assert_eq!(
                Run::of(files.onputer().env("PATH", &path).current_dir(&files.root).args(check), "").code,
                Some(0)
            );
        }
        assert!(!files.exists("../planted"), "{entry}: {}", files.text("../planted"));
    }
}

#[cfg(unix)]
#[test]
fn a_workspace_that_is_the_whole_computer_still_has_its_programs() {
    let server = Server::with(json!({"roots": ["/"], "snapshots": false}));
    assert_eq!(
        server.text("run_command", with(shell("true", ""), json!({"shell": "bash"}))).lines().next(),
        Some("exit 0")
    );
}
