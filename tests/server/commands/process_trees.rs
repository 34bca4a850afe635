//! Ending everything that a command has started.
#![cfg(target_os = "linux")]

use onputer_testkit::*;
use rustix::process::Signal;

/// Ways to leave a process group. Each runs `job`, which writes its number to `pid`.
const ESCAPES: [&str; 5] = [
    "timeout 100 sh job | tail",
    "setsid sh job & sleep 100",
    "(env -i setsid sh job > /dev/null 2>&1 &); sleep 100",
    "set -m; trap '' TERM HUP; sh job & kill -STOP $$",
    "python3 -c \"import subprocess; subprocess.Popen(['sh', 'job'], start_new_session=True)\"; sleep 100",
];

/// Gives the command, and the number of its job.
fn start(server: &Server, command: &str, more: Value) -> (Value, String) {
    server.files.write_all(&[("job", "echo $$ > pid; exec sleep 100"), ("pid", "")]);
    let started = server.call("run_command", with(json!({"command": command, "wait_seconds": 0}), more));
    wait_until("the job runs", || server.files.text("pid").ends_with('\n'));
    (json!({"process_id": started["process_id"], "wait_seconds": 45}), server.files.text("pid"))
}

#[test]
fn a_stop_ends_descendants_that_left_their_group() {
    let server = Server::start();
    for command in ESCAPES {
        let (process, job) = start(&server, command, json!({}));
        assert_eq!(server.call("stop_process", process)["state"], "stopped", "{command}");
        assert!(!is_running(&job), "{command}");
    }
}

#[test]
fn a_timeout_ends_them_and_spares_another_commands() {
    let server = Server::start();
    let (_, other) = start(&server, ESCAPES[2], json!({}));
    let (process, job) = start(&server, ESCAPES[2], json!({"timeout_seconds": 2}));
    assert_eq!(server.call("read_process", process)["state"], "timed_out");
    assert_eq!((is_running(&job), is_running(&other)), (false, true));
}

#[test]
fn they_end_with_the_server_even_if_it_is_killed() {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut server = Server::start();
        let commands = ESCAPES.iter().chain(&["setsid sh job &"]);
        let jobs: Vec<_> = commands.map(|command| start(&server, command, json!({})).1).collect();
        let code = server.end_with(signal);
        if signal == Signal::TERM {
            assert_eq!((code, jobs.iter().find(|job| is_running(job))), (Some(0), None));
        }
        wait_until("every job has ended", || !jobs.iter().any(|job| is_running(job)));
    }
}

#[test]
fn a_command_that_kills_its_group_or_its_keeper_is_still_accounted_for() {
    let server = Server::start();
    assert_eq!(server.call("run_command", shell("kill 0", ""))["signal"], "SIGTERM");
    assert_eq!(server.call("run_command", shell("kill $PPID; echo on", ""))["state"], "completed");
    let (process, job) = start(&server, "kill -9 $PPID; sh job", json!({}));
    assert_eq!(server.call("read_process", process.clone())["state"], "unknown");
    server.text("stop_process", process);
    assert!(!is_running(&job));
}

/// Root without the right to signal other users stands in for a user whose command ran `sudo`.
#[test]
fn what_cannot_be_ended_is_named() {
    require!(rustix::process::geteuid().is_root(), "root");
    require!(has_program("setpriv"), "setpriv");
    let files = Sandbox::new();
    let mut limited = files.isolated("setpriv");
    let mut server = Server::launch(&files, limited.args(["--bounding-set=-kill", "--inh-caps=-kill"]).arg(program()));
    let command = "setpriv --reuid=65534 sleep 100 & until [ $(cat /proc/$!/comm) = sleep ]; do :; done; echo $! > pid";
    let (lingering, first) = start(&server, command, json!({}));
    let (running, second) = start(&server, &format!("{command}; wait"), json!({}));
    let named = |job: &str| json!([{"pid": job.trim().parse::<u32>().unwrap(), "name": "sleep"}]);
    server.text("read_process", lingering.clone());
    server.text("stop_process", with(lingering.clone(), json!({"wait_seconds": 0})));
    let stopped = server.call("stop_process", running.clone());
    assert_eq!(pick(&stopped, &["state", "not_ended"]), json!(["unknown", named(&second)]));
    assert_eq!(server.call("stop_process", lingering)["not_ended"], named(&first));
    server.log_once_it_has(&format!("process {} (sleep)", first.trim()));
    server.restart();
    assert_eq!(server.call("read_process", running)["not_ended"], named(&second));
    files.sh(&format!("kill {} {}", first.trim(), second.trim()));
}

#[test]
fn under_nohup_the_server_outlives_its_terminal_and_commands_get_the_usual_signals() {
    let files = Sandbox::new();
    let mut server = Server::launch(&files, files.isolated("nohup").arg(program()));
    files.sh(&format!("kill -HUP {}", server.pid()));
    assert_eq!(server.call("run_command", shell("kill -HUP $$; echo survived", ""))["signal"], "SIGHUP");
    assert_eq!(server.call("run_command", shell("true", ""))["state"], "completed");
    assert_eq!(server.end_with(Signal::TERM), Some(0));
}
