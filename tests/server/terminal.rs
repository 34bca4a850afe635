//! Commands in a terminal.

use crate::harness::*;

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
    let started =
        in_terminal(&server, r"printf '\033[31m한글\033[0m\n'; echo b >&2; exit 3", "echo 한글& >&2 echo b& exit 3");
    let ran = to_the_end(&server, &started);
    assert_eq!(pick(&ran, &["state", "exit_code", "output", "screen"]), json!(["failed", 3, "한글\nb\n", null]));
}

#[cfg(unix)]
mod unix {
    use super::*;

    #[test]
    fn the_terminal_is_the_commands_own_and_answers_questions() {
        require!(has_program("bash"), "bash");
        let server = Server::start();
        let ask = r#"bash -c 'read -rsd R -p "$(printf "ab\033[6n")" at; echo " ${at#??}"'"#;
        let started = in_terminal(&server, &format!("stty size < /dev/tty; echo $TERM; {ask}"), "");
        assert_eq!(to_the_end(&server, &started)["output"], "40 120\nxterm-256color\nab 3;3\n");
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
        assert!(server.peak_memory_mib() < 50, "{} MiB", server.peak_memory_mib());
        assert_eq!(pick(&ran, &["exit_code", "output_lost"]), json!([3, true]));
        assert!(text(&ran["tail"]).ends_with("000\nFINAL_FAIL"), "{}", ran["tail"]);
    }
}
