//! `wait_for`, and why a call returned.
#![cfg(unix)]

use onputer_testkit::*;

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

fn run(server: &Server, command: &str, wait_for: &str) -> Value {
    server.call("run_command", json!({"command": command, "wait_for": wait_for, "wait_seconds": 45}))
}

fn read_on(server: &Server, last: &Value, more: Value) -> Value {
    let from = json!({"process_id": last["process_id"], "offset": last["next_offset"], "wait_seconds": 45});
    server.call("read_process", with(from, more))
}

#[test]
fn a_dev_server_is_started_awaited_asked_and_stopped() {
    require!(has_program("python3"), "Python");
    let server = Server::start();
    server.files.write("index.html", "안녕");
    let other = server.call("run_command", shell("true", ""));
    let started = run(&server, "python3 -m http.server 0 --bind 127.0.0.1", r"port \d+ ");
    assert_eq!(pick(&started, &["state", "returned"]), json!(["running", "match"]));
    assert!((550..600).contains(&started["seconds_left"].as_u64().unwrap()), "{started}");
    let running = |only| column(&server.call("list_processes", json!({"running": only}))["processes"], "process_id");
    assert_eq!(running(true), json!([started["process_id"]]));
    assert_eq!(running(false), json!([started["process_id"], other["process_id"]]));

    let port = text(&started["output"]).split("port ").nth(1).unwrap().split(' ').next().unwrap();
    let site = Client::new(&format!("http://127.0.0.1:{port}"), "");
    assert_eq!(site.send("GET", "/", &[], "").body, "안녕");
    let logged = read_on(&server, &started, json!({"wait_for": "GET / .* 200"}));
    assert_eq!(logged["returned"], "match");

    let stopped = server.call("stop_process", json!({"process_id": started["process_id"], "wait_seconds": 45}));
    assert_eq!(pick(&stopped, &["state", "returned", "seconds_left"]), json!(["stopped", "exit", null]));
    assert!(std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_err());
    assert_eq!(running(true), json!([]));
}

#[test]
fn only_output_from_the_offset_counts_also_after_a_restart() {
    let mut server = Server::start();
    let first = run(&server, &format!("printf 'ready? '; {UNTIL_GO}; echo over"), r"ready\? $");
    assert_eq!(pick(&first, &["returned", "output"]), json!(["match", "ready? "]));
    let again = json!({"wait_for": "ready"});
    assert_eq!(read_on(&server, &first, with(again.clone(), json!({"wait_seconds": 1})))["returned"], "time");
    server.files.write("go", "");
    for _ in 0..2 {
        assert_eq!(pick(&read_on(&server, &first, again.clone()), &["returned", "output"]), json!(["exit", "over\n"]));
        assert_eq!(read_on(&server, &first, with(again.clone(), json!({"offset": 0})))["returned"], "match");
        server.restart();
    }
}

#[test]
fn an_address_with_no_newline_after_it_is_not_held_back() {
    let command =
        json!({"command": "printf 'on http://localhost:3000'; sleep 100", "wait_for": ":3000", "wait_seconds": 45});
    assert_has(
        &Server::start().text("run_command", command),
        &["; wait_for has matched", "\n| on http://localhost:3000\n> "],
    );
}

#[test]
fn a_background_child_can_be_awaited() {
    let server = Server::start();
    let ran = server.call("run_command", shell(&format!("({UNTIL_GO}; echo up; sleep 100) &"), ""));
    assert_eq!(pick(&ran, &["state", "returned"]), json!(["completed", "exit"]));
    assert_eq!(
        server.call("list_processes", json!({"running": true}))["processes"][0]["process_id"],
        ran["process_id"]
    );
    assert_eq!(server.call("list_processes", json!({}))["processes"][0]["background_children"], true);
    assert_eq!(run(&server, "sleep 100 & exit 1", "ready")["returned"], "exit");
    server.files.write("go", "");
    assert_eq!(
        pick(&read_on(&server, &ran, json!({"wait_for": "up\n"})), &["returned", "output"]),
        json!(["match", "up\n"])
    );
}

#[test]
fn a_match_beyond_the_page_or_the_artifact_is_quoted() {
    let server = Server::with(json!({"historyArtifactMaxBytes": 1 << 20}));
    for command in ["seq 20000; echo ready on 80; seq 20000; sleep 100", "seq 400000; echo ready on 80; sleep 100"] {
        assert_eq!(pick(&run(&server, command, "^ready"), &["returned", "matched"]), json!(["match", "ready on 80"]));
    }
}

#[test]
fn a_pattern_sees_no_secret() {
    let server = Server::start();
    server.files.write("key", TOKEN);
    assert_eq!(run(&server, "cat key", &TOKEN[..12])["returned"], "exit");
}

#[test]
fn a_bad_pattern_starts_nothing() {
    let server = Server::start();
    assert_has(
        &server.refuses("run_command", json!({"command": "touch a", "wait_for": "("}), "invalid_pattern"),
        &["wait_for"],
    );
    assert!(!server.files.exists("a"));
}

#[test]
fn a_flood_of_words_like_secrets_does_not_hold_up_a_timeout() {
    let server = Server::start();
    let command = json!({"command": "yes 'max_tokens=256|' | tr -d '\\n'", "timeout_seconds": 1, "wait_seconds": 45});
    assert_eq!(server.text("run_command", command).lines().next(), Some("timed out"));
}

#[cfg(target_os = "linux")]
#[test]
fn six_hundred_waiting_calls_hold_up_no_read() {
    use std::{io::Write, net::TcpStream};

    let server = Server::start();
    server.files.write("a", "x");
    let started = run(&server, "echo begun; sleep 600", "begun");
    let arguments = json!({"process_id": started["process_id"], "wait_for": "never", "wait_seconds": 45});
    let body = Client::message("tools/call", json!({"name": "read_process", "arguments": arguments}));
    let head = format!("POST /mcp/{TOKEN} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json");
    let request = format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    let connect = |_| {
        let mut client = TcpStream::connect(server.origin.trim_start_matches("http://")).unwrap();
        client.write_all(request.as_bytes()).unwrap();
        client
    };
    let _clients: Vec<_> = (0..600).map(connect).collect();
    wait_until("they all wait", || std::fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap().count() > 600);
    assert_eq!(server.send("GET", "/health", &[], "").status, 200);
    assert_eq!(server.read_lines(json!({"path": "a"})), "1: x");
    assert!(!server.log_once_it_has("read_file a -> ok").contains("read_process"));
}
