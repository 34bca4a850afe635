//! Commands in a terminal.
//!
//! Wine gives a program in a pseudo-console no standard handles, so the commands for cmd open the console by name.

use onputer_testkit::*;

fn in_terminal(server: &Server, unix: &str, cmd: &str) -> Value {
    server.call("run_command", with(shell(unix, cmd), json!({"tty": true})))
}

/// Waits past any pause in the output.
fn to_the_end(server: &Server, started: &Value) -> Value {
    server.call("read_process", json!({"process_id": started["process_id"], "wait_for": "never", "wait_seconds": 45}))
}

#[test]
fn a_command_in_a_terminal_gives_plain_text_and_its_exit_code() {
    let server = Server::start();
    let started = in_terminal(
        &server,
        r"printf '\033[31m한글\033[0m\n'; echo b >&2; exit 3",
        r#"cmd /d /c "echo 한글& echo b& exit 3" >CON"#,
    );
    let ran = to_the_end(&server, &started);
    assert_eq!(pick(&ran, &["state", "exit_code", "output", "screen"]), json!(["failed", 3, "한글\nb\n", null]));
}

fn type_in(server: &Server, process: &Value, input: &str, more: Value) -> Value {
    server.call(
        "write_process",
        with(json!({"process_id": process["process_id"], "input": input, "wait_seconds": 45}), more),
    )
}

#[cfg(unix)]
#[test]
fn the_undo_of_typed_input_points_to_its_command() {
    let server = Server::start();
    let started = start(&server, "echo ready; read line; touch $line; echo done", "", "ready");
    let typed = ask(&server, &started, "a\n", "done");
    assert_has(&warnings(&server.chat_undo(&typed)), &[text(&started["operation_id"])]);
}

/// Types, and waits for a text.
#[track_caller]
fn ask(server: &Server, process: &Value, input: &str, wait_for: &str) -> Value {
    let answer = type_in(server, process, input, json!({"wait_for": wait_for}));
    assert_eq!(answer["returned"], "match", "{answer}");
    answer
}

#[track_caller]
fn start(server: &Server, unix: &str, cmd: &str, wait_for: &str) -> Value {
    let started = server.call("run_command", with(shell(unix, cmd), json!({"tty": true, "wait_for": wait_for})));
    assert_eq!(started["returned"], "match", "{started}");
    started
}

#[test]
fn a_shell_is_typed_into_and_stopped() {
    let mut server = Server::start();
    let prompt = start(&server, "PS1='> ' sh -i", "cmd /d <CON >CON", "> ?$");
    let answer = ask(&server, &prompt, "echo 한글\n", "한글\n");
    assert_has(text(&answer["output"]), &["echo 한글\n한글\n"]);
    let stop = json!({"process_id": prompt["process_id"], "wait_seconds": 45});
    assert_eq!(server.call("stop_process", stop)["state"], "stopped");

    let late = json!({"process_id": prompt["process_id"], "input": "a"});
    server.refuses("write_process", late.clone(), "process_ended");
    server.restart();
    server.refuses("write_process", late, "process_ended");
    let piped = server.call("run_command", shell("true", "exit 0"));
    assert_has(&server.refuses("write_process", json!({"process_id": piped["process_id"]}), "no_terminal"), &["`tty`"]);
}

#[cfg(unix)]
mod unix {
    use super::*;

    fn history_holds(server: &Server, part: &str) -> bool {
        let stored = Sandbox::files_in(&server.files.history());
        stored.values().any(|bytes| String::from_utf8_lossy(bytes).contains(part)) || server.log().contains(part)
    }

    fn recorded_request(server: &Server, result: &Value) -> (Value, Value) {
        let events = server.events(&result["task_id"]);
        let is_request =
            |event: &&Value| event["type"] == "tool/requested" && event["operation_id"] == result["operation_id"];
        let data = &events.iter().find(is_request).unwrap()["data"];
        let stored =
            server.call("read_artifact", json!({"task_id": result["task_id"], "artifact_id": data["input_ref"]}));
        (serde_json::from_str::<Value>(text(&stored["content"])).unwrap()["input"].take(), data["input_hash"].clone())
    }

    #[test]
    fn a_python_repl_keeps_its_state_and_ctrl_c_interrupts_it() {
        require!(has_program("python3"), "Python");
        let server = Server::start();
        let repl = start(&server, "python3 -q", "", ">>> $");
        let first = type_in(&server, &repl, "이름 = 6 * 7\n", json!({}));
        assert_eq!(pick(&first, &["returned", "offset", "output"]), json!(["quiet", 4, "이름 = 6 * 7\n>>> "]));

        let busy = ask(&server, &repl, "import time; print('asleep'); time.sleep(100)\n", "asleep");
        assert_has(text(&busy["output"]), &["\nasleep"]);
        assert_has(text(&ask(&server, &repl, "\u{3}", ">>> $")["output"]), &["KeyboardInterrupt"]);
        assert_eq!(ask(&server, &repl, "이름\n", ">>> $")["output"], "이름\n42\n>>> ");
        // Once it has been interrupted, some versions of Python end with SIGINT and others with 0.
        assert_eq!(type_in(&server, &repl, "", json!({"close": true, "wait_for": "never"}))["returned"], "exit");
    }

    #[test]
    fn ctrl_c_ends_a_command_that_does_not_handle_it() {
        let server = Server::start();
        let started = start(&server, "echo up; exec sleep 100", "", "up");
        let ended = type_in(&server, &started, "\u{3}", json!({"wait_for": "never"}));
        assert_eq!(pick(&ended, &["state", "signal"]), json!(["failed", "SIGINT"]));
        assert_eq!(recorded_request(&server, &ended).0, "\u{3}");
    }

    #[test]
    fn a_background_child_outlives_the_shell_and_ctrl_z_strands_nothing() {
        let server = Server::start();
        let ran = start(&server, "(until [ -e go ]; do sleep 0.02; done; echo crashed) & echo up; read line", "", "up");
        let ended = type_in(&server, &ran, "\u{1a}\n", json!({}));
        assert_eq!(pick(&ended, &["state", "background_children"]), json!(["completed", true]));
        server.files.write("go", "");
        assert!(text(&to_the_end(&server, &ran)["output"]).ends_with("\ncrashed\n"));
    }

    #[test]
    fn an_interactive_shell_has_its_jobs_and_a_stop_ends_them() {
        require!(has_program("bash"), "bash");
        let server = Server::start();
        let bash = start(&server, "PS1='> ' bash --norc", "", "> $");
        ask(&server, &bash, "sh -c 'echo $$ > pid; echo up; exec sleep 100'\n", "^up\n");
        assert_has(text(&ask(&server, &bash, "\u{1a}", "> $")["output"]), &["Stopped"]);
        let stop = json!({"process_id": bash["process_id"], "wait_seconds": 45});
        assert_eq!(server.call("stop_process", stop)["state"], "stopped");
        assert!(!is_running(&server.files.text("pid")));
    }

    #[test]
    fn pdb_is_stepped_through_in_one_run() {
        require!(has_program("python3"), "Python");
        let server = Server::start();
        server.files.write("sum.py", "total = 0\nfor n in (3, 4):\n    total += n\nprint(total)\n");
        let pdb = start(&server, "python3 -m pdb sum.py", "", r"\(Pdb\) $");
        for (input, answer) in
            [("b 3\n", "Breakpoint 1"), ("c\n", "-> total += n"), ("c\n", "-> total"), ("p total, n\n", "(3, 4)")]
        {
            assert_has(text(&ask(&server, &pdb, input, r"\(Pdb\) $")["output"]), &[answer]);
        }
    }

    #[test]
    fn git_add_p_stages_one_hunk_of_two() {
        let server = Server::start();
        let middle = "same\n".repeat(10);
        server.files.write("a", format!("first\n{middle}last\n"));
        server.files.commit("first");
        server.files.write("a", format!("처음\n{middle}끝\n"));
        let git = start(&server, "git add -p", "", r"Stage this hunk.*\? $");
        assert_has(text(&git["output"]), &["\n-first\n+처음\n"]);
        assert_has(text(&ask(&server, &git, "n\n", r"Stage this hunk.*\? $")["output"]), &["\n+끝\n"]);
        assert_eq!(type_in(&server, &git, "y\n", json!({"wait_for": "never"}))["state"], "completed");
        assert_eq!(server.files.git(&["show", ":a"]), format!("first\n{middle}끝\n"));
    }

    #[test]
    fn a_password_is_never_stored_and_other_input_is() {
        require!(has_program("python3"), "Python");
        let server = Server::start();
        let script = "import getpass\nname = input('Name? ')\nword = getpass.getpass()\ngetpass.getpass('Again? ')\n\
                      open('../got', 'w').write(word)\ninput(f'{name} gave {word}. More? ')\ninput('More? ')";
        server.files.write("ask.py", script);
        let login = start(&server, "python3 ask.py", "", r"Name\? $");
        let name = ask(&server, &login, &format!("김 {TOKEN}\n"), "Password: $");
        assert_eq!(recorded_request(&server, &name).0, "김 [REDACTED]\n");

        let keyed = json!({"wait_for": r"\? $", "task_id": server.start_task(), "idempotency_key": "k"});
        let first = type_in(&server, &login, "plum 자두 pie\n", keyed.clone());
        let second = ask(&server, &login, "another one\n", r"\? $");
        assert_has(text(&second["output"]), &["gave [REDACTED]. More? "]);
        // Two passwords leave the same record, so its hash cannot be used to guess either.
        assert_eq!(recorded_request(&server, &first), recorded_request(&server, &second));
        assert_eq!(type_in(&server, &login, "plum 자두 pie\n", keyed.clone())["replayed"], true);
        let other = with(keyed, json!({"process_id": login["process_id"], "input": "another one\n"}));
        server.refuses("write_process", other, "idempotency_conflict");
        ask(&server, &login, "plum 자두 pie\n", r"\? $");
        assert_eq!(server.files.text("../got"), "plum 자두 pie");
        assert!(["plum", "another one", TOKEN].iter().all(|secret| !history_holds(&server, secret)));
    }

    #[test]
    fn the_answer_to_a_prompt_for_a_secret_is_not_stored_however_it_is_read() {
        let server = Server::start();
        for (setting, keys, word) in [
            ("echo", "plum11\n", "plum11"),
            ("-icanon -echo", "pear22\n", "pear22"),
            ("-echo", "x\u{15}fig3x\u{7f}3\n", "fig33"),
        ] {
            let asking =
                start(&server, &format!("stty {setting}; printf 'API key: '; read a; echo \"tried $a.\""), "", ": $");
            assert_has(text(&ask(&server, &asking, keys, "tried.*\n")["output"]), &["tried [REDACTED]."]);
            assert!(!history_holds(&server, word), "{word}");
        }
        let database = start(
            &server,
            "stty -echo; printf 'Password for postgres: '; read a; printf 'postgres=# '; read b",
            "",
            ": $",
        );
        ask(&server, &database, "postgres\n", "postgres=# ");
    }

    #[test]
    fn the_middle_of_a_private_key_is_masked_on_a_screen() {
        let server = Server::start();
        let (line, digest) = ("Zq7+".repeat(16), "0a".repeat(32));
        server.files.write("page", format!("\u{1b}[?1049h{line}\n{digest}\nend"));
        assert_eq!(start(&server, "cat page; read a", "", "end")["screen"], format!("[REDACTED]\n{digest}\nend"));
    }

    #[test]
    fn a_full_screen_program_gives_its_screen_and_takes_the_arrows() {
        require!(has_program("python3"), "Python");
        let server = Server::start();
        let menu = "import curses\n\
            def pick(screen):\n at = 0\n while True:\n  \
            for row, name in enumerate(['apple', 'pear']): screen.addstr(row + 1, 2, ('> ' if row == at else '  ') + name)\n  \
            if screen.getch() != curses.KEY_DOWN: return at\n  at += 1\n\
            print('menu')\nprint('picked', curses.wrapper(pick))";
        server.files.write("menu.py", menu);
        let shown = start(&server, "python3 menu.py", "", "pear");
        assert_eq!(shown["screen"], "\n  > apple\n    pear");
        let wait_on = json!({"process_id": shown["process_id"], "offset": shown["next_offset"], "wait_seconds": 1});
        // The first may still meet the end of the drawing.
        assert_eq!([(); 2].map(|()| server.call("read_process", wait_on.clone()))[1]["returned"], "time");
        let moved = ask(&server, &shown, "\u{1b}[B", "> pear");
        assert_eq!(pick(&moved, &["screen", "output"]), json!(["\n    apple\n  > pear", ""]));
        type_in(&server, &shown, "\n", json!({}));
        assert_eq!(pick(&to_the_end(&server, &shown), &["screen", "output"]), json!([null, "menu\npicked 1\n"]));
    }

    #[test]
    fn close_ends_the_input_even_after_half_a_line_and_the_files_are_reported() {
        let server = Server::start();
        let cat = start(&server, "echo up; cat > note", "", "up\n");
        assert_has(text(&type_in(&server, &cat, "반", json!({}))["message"]), &["Enter"]);
        let long = json!({"process_id": cat["process_id"], "input": "가".repeat(1365)});
        server.refuses("write_process", long, "line_too_long");
        let closed = type_in(&server, &cat, "", json!({"close": true, "wait_for": "never"}));
        assert_eq!(
            pick(&closed, &["state", "changed_files"]),
            json!(["completed", [{"path": "note", "status": "added"}]])
        );
        assert_eq!(server.files.text("note"), "반");
    }

    #[test]
    fn input_that_is_never_read_does_not_pile_up() {
        let server = Server::start();
        let deaf = start(&server, "stty raw -echo; echo up; sleep 100", "", "up");
        let write = json!({"process_id": deaf["process_id"], "input": "a".repeat(100_000), "wait_seconds": 0});
        let refusal =
            (0..40).find_map(|_| server.attempt("write_process", write.clone()).unwrap().get("error").cloned());
        assert_eq!(refusal.unwrap()["code"], "input_not_read");
        assert_eq!(
            server.call("stop_process", json!({"process_id": deaf["process_id"], "wait_seconds": 45}))["state"],
            "stopped"
        );
    }

    /// One server gives the other the terminal, and shows what the owner would see in it.
    #[test]
    fn a_server_in_a_terminal_keeps_its_commands_out_of_it() {
        require!(has_program("python3"), "Python");
        let (window, files) = (Server::start(), Sandbox::new());
        let command = format!("exec '{}' --config '{}'", program().display(), files.config().display());
        let menu = start(&window, &command, "", "Enter");
        let banner = ask(&window, &menu, "\n", "ready at .*\n");
        let origin = text(&banner["output"]).split("ready at ").nth(1).unwrap().split("/mcp").next().unwrap();
        let server = Client::new(origin, TOKEN);
        for command in [
            "printf '%s' UN SEEN > /dev/tty",
            "python3 -c 'import getpass; getpass.getpass(\"UN\" + \"SEEN\")'",
            "printf 'protocol=https\\nhost=%s%s\\n' UN SEEN | env -u GIT_TERMINAL_PROMPT git credential fill",
        ] {
            let ran = server.call("run_command", shell(command, ""));
            assert_eq!(ran["state"], "failed", "{ran}");
            assert_has(text(&ran["notice"]), &["`tty`"]);
        }
        let job = server.call("run_command", json!({"command": "setsid sleep 100 & echo $!; wait", "wait_for": "\n"}));
        let ended = type_in(&window, &menu, "\u{3}", json!({"wait_for": "never"}));
        assert_eq!(ended["state"], "completed");
        assert!(!is_running(text(&job["output"])));
        let seen = text(&to_the_end(&window, &menu)["output"]).to_owned();
        assert!(seen.contains("run_command") && !seen.contains("UNSEEN"), "{seen}");
    }

    #[test]
    fn the_terminal_is_the_commands_own_and_answers_questions() {
        require!(has_program("bash"), "bash");
        let server = Server::start();
        let ask = r#"bash -c 'read -rsd R -p "$(printf "ab\033[6n")" at; echo " ${at#??}"'"#;
        let started = in_terminal(&server, &format!("stty size < /dev/tty; echo $TERM; {ask}"), "");
        assert_eq!(to_the_end(&server, &started)["output"], "40 120\nxterm-256color\nab 3;3\n");
    }

    #[test]
    fn the_terminal_tells_its_size_and_answers_about_a_mode() {
        require!(has_program("bash"), "bash");
        let server = Server::start();
        for (question, end, answer) in [("18t", 't', "8;40;120\n"), ("?2026$p", 'y', "?2026;0$\n")] {
            let ask =
                format!(r#"stty -echo; printf '\033[{question}'; bash -c 'read -rd {end} it; echo "${{it#??}}"'"#);
            assert_eq!(to_the_end(&server, &in_terminal(&server, &ask, ""))["output"], answer);
        }
    }

    #[test]
    fn a_prompt_returns_the_call_and_stdin_is_typed() {
        let server = Server::start();
        let command = "read first; printf \"$first? \"; read second";
        let asked = server.call("run_command", with(shell(command, ""), json!({"tty": true, "stdin": "이름\n"})));
        assert_eq!(pick(&asked, &["state", "returned", "output"]), json!(["running", "quiet", "이름\n이름? "]));
        let long = json!({"command": "touch a", "tty": true, "stdin": "a".repeat(5000)});
        server.refuses("run_command", long, "line_too_long");
        assert!(!server.files.exists("a"));
    }

    #[test]
    fn a_flood_in_a_terminal_keeps_its_end_in_flat_memory() {
        let server = Server::with(json!({"historyArtifactMaxBytes": 1 << 20}));
        let flood = "yes $(printf '%0999d' 0) | head -c 200000000; printf FINAL_FAIL; exit 3";
        let started = in_terminal(&server, flood, "");
        let mut ran = started.clone();
        wait_until("the flood is over", || {
            ran = to_the_end(&server, &started);
            ran["state"] != "running"
        });
        #[cfg(target_os = "linux")]
        assert!(server.peak_memory_mib() < 12, "{} MiB", server.peak_memory_mib());
        assert_eq!(pick(&ran, &["exit_code", "output_lost"]), json!([3, true]));
        assert!(text(&ran["tail"]).ends_with("000\nFINAL_FAIL"), "{}", ran["tail"]);
    }
}
