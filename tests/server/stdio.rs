//! `onputer stdio`. `scripts/interop` drives it with the official SDKs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Stdio};
use std::{fs, thread};

use onputer_testkit::*;

use crate::console::Browser;

struct Bridge {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Bridge {
    fn start(files: &Sandbox, flags: &[&str]) -> Self {
        let mut command = files.onputer();
        command.arg("stdio").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn send(&mut self, message: Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{}", with(json!({"jsonrpc": "2.0"}), message)).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("{line:?} is not JSON"))
    }

    fn attempt(&mut self, tool: &str, arguments: Value) -> Value {
        self.send(call(1, tool, arguments));
        self.receive()
    }

    #[track_caller]
    fn text(&mut self, tool: &str, arguments: Value) -> String {
        let answer = self.attempt(tool, arguments);
        answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned()
    }

    /// The output must end with the bridge, even if the server that it started goes on.
    fn leave(mut self) {
        drop(self.child.stdin.take());
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        assert_eq!((rest.as_str(), self.child.wait().unwrap().code()), ("", Some(0)));
    }

    /// As a client does that ends all it has started.
    fn kill(self) {
        #[cfg(unix)]
        rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::KILL,
        )
        .unwrap();
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

fn call(id: u64, tool: &str, arguments: Value) -> Value {
    json!({"id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

fn port(files: &Sandbox) -> u16 {
    let address: Value = serde_json::from_slice(&files.bytes("../.onputer/address.json")).unwrap();
    address["port"].as_u64().unwrap().try_into().unwrap()
}

fn wait_until_no_server_runs(files: &Sandbox) {
    wait_until("the server has ended", || fs::File::open(files.history().join(".lock")).unwrap().try_lock().is_ok());
}

fn start_endless_command(bridge: &mut Bridge) -> Value {
    let command = shell("echo begun; sleep 600", "echo begun& ping -n 600 127.0.0.1");
    bridge.attempt("run_command", with(command, json!({"wait_for": "begun"})))["result"]["structuredContent"].take()
}

#[test]
fn it_uses_the_running_server_and_prints_only_the_protocol() {
    let server = Server::start();
    server.files.write("한글", "내용\n");
    let read = with(json!({"jsonrpc": "2.0"}), call(7, "read_file", json!({"path": "한글"})));
    let modern = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    });
    let mut modern_read = with(read.clone(), json!({"id": "여덟"}));
    modern_read["params"]["_meta"] = modern;
    let lines = [
        format!("\u{feff}{read}\r"),
        String::new(),
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#.to_owned(),
        r#"{"jsonrpc":"2.0","id":1,"result":{}}"#.to_owned(),
        "not JSON".to_owned(),
        "[]".to_owned(),
        r#"{"jsonrpc":"2.0","id":2,"method":"no/such"}"#.to_owned(),
        r#"{"jsonrpc":"1.0","id":3,"method":"ping"}"#.to_owned(),
        r#"{"jsonrpc":"2.0","id":4,"method":"ping","params":7}"#.to_owned(),
        r#"{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"\ud83d"}}}"#
            .to_owned(),
        modern_read.to_string(),
    ];
    for (flags, is_json) in [(&["stdio"][..], false), (&["stdio", "--json"], true)] {
        let run = server.files.run_with_input(flags, &lines.join("\n"));
        assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
        let mut answers: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        answers.sort_by_key(|answer| answer["id"].to_string());
        let outline = Vec::from_iter(answers.iter().map(|answer| json!([answer["id"], answer["error"]["code"]])));
        let expected = json!([
            ["여덟", null],
            [2, -32601],
            [3, -32600],
            [4, -32600],
            [5, -32000],
            [7, null],
            [null, -32700],
            [null, -32600]
        ]);
        assert_eq!(json!(outline), expected, "{}", run.stdout);
        for answer in [&answers[0], &answers[5]] {
            assert_has(text(&answer["result"]["content"][0]["text"]), &["내용"]);
            assert_eq!(answer["result"].get("structuredContent").is_some(), is_json);
        }
    }
    assert!(!server.files.exists("../.onputer/stdio.log"));
    server.call("server_status", json!({}));
}

#[test]
fn clients_that_come_at_once_share_a_server_that_ends_with_the_last() {
    for first_to_leave in 0..2 {
        let files = Sandbox::new();
        let mut bridges = Vec::from_iter((0..3).map(|_| Bridge::start(&files, &["--json", "--access", "full"])));
        let started = start_endless_command(&mut bridges[first_to_leave]);
        let mut last = bridges.pop().unwrap();
        assert_has(&last.text("list_processes", json!({})), &[text(&started["process_id"])]);
        assert_has(&bridges[1 - first_to_leave].text("list_processes", json!({})), &["running"]);
        bridges.remove(first_to_leave).leave();
        bridges.remove(0).kill();
        assert_has(&last.text("list_processes", json!({})), &["running"]);
        last.leave();
        wait_until_no_server_runs(&files);
        assert!(TcpStream::connect(("127.0.0.1", port(&files))).is_err());

        let mut next = Bridge::start(&files, &[]);
        assert_has(&next.text("list_processes", json!({})), &["stopped"]);
        next.kill();
        wait_until_no_server_runs(&files);
    }
}

#[test]
fn folders_are_added_for_their_own_client_alone_and_the_owner_can_limit_it() {
    let files = Sandbox::empty();
    assert_has(&files.run(&["stdio"]).stderr, &["stdio --root"]);
    assert_has(&files.run(&["stdio", "--root", "missing"]).stderr, &["not an existing folder"]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    files.configure(json!({"port": taken.local_addr().unwrap().port(), "tunnel": "ngrok"}));
    thread::spawn(move || taken.incoming().for_each(drop));
    files.write_all(&[("../둘/b", ""), ("../셋/c", "")]);
    let mut plain = Bridge::start(&files, &[]);
    assert_has(&plain.text("server_status", json!({})), &["1 workspace"]);

    let flags = ["--name", "책상", "--access", "write", "--root", "둘", "~/셋"];
    let mut limited = Bridge::start(&files, &flags);
    assert_has(&limited.text("server_status", json!({})), &["access write", "2 workspaces"]);
    assert_has(&limited.text("list_files", json!({"workspace": 0})), &["not given"]);
    limited.text("write_file", json!({"workspace": 1, "path": "new", "content": "x"}));
    assert!(files.exists("../둘/new"));
    assert_has(&plain.text("server_status", json!({})), &["access guarded", "1 workspace"]);
    assert!(!files.text("../.onputer/stdio.log").contains("ngrok"));

    let listed = || files.run(&["connections", "list", "--json"]).json()["connections"].take();
    let id = text(&listed()[1]["id"]).to_owned();
    files.run(&["connections", "set", &id, "--access", "read"]);
    limited.leave();
    let mut limited = Bridge::start(&files, &["--name", "책상", "--access", "Write", "--root", "둘/"]);
    assert_has(&limited.text("server_status", json!({})), &["access read", "1 workspace"]);
    assert_eq!(column(&listed(), "name"), json!(["stdio client", "책상"]));
    let origin = format!("http://127.0.0.1:{}", port(&files));
    assert_eq!(Client::new(&origin, &format!("onputer_as_{id}_{TOKEN}x")).post(&[], "{}").status, 401);
    files.run(&["connections", "revoke", &id]);
    assert_has(text(&limited.attempt("server_status", json!({}))["error"]["message"]), &["revoked"]);
    drop((plain, limited));
    wait_until_no_server_runs(&files);
}

#[test]
fn a_client_goes_on_through_a_new_token_a_takeover_and_the_end_of_its_server() {
    let files = Sandbox::new();
    let mut bridge = Bridge::start(&files, &["--json", "--name", "책상", "--access", "full"]);
    let started = start_endless_command(&mut bridge);
    assert_has(&files.run(&[]).stderr, &["no window", "command under way"]);
    bridge.text("stop_process", json!({"process_id": started["process_id"], "wait_seconds": 45}));

    let mut window = Server::on(&files);
    bridge.text("write_file", json!({"path": "a", "content": "x"}));
    window.log_once_it_has("write_file a -> ok");
    assert_eq!(window.send("POST", "/handover", &[("authorization", &format!("Bearer {TOKEN}"))], "").status, 409);
    assert_eq!(window.send("POST", "/handover", &[], "").status, 401);
    files.run(&["token", "rotate"]);
    assert_has(&bridge.text("read_file", json!({"path": "a"})), &["1: x"]);
    window.kill();
    assert_has(&bridge.text("read_file", json!({"path": "a"})), &["1: x"]);
    bridge.leave();
    wait_until_no_server_runs(&files);
}

#[test]
fn a_waiting_call_holds_up_no_other_and_a_cancelled_one_neither_runs_nor_answers() {
    let server = Server::start();
    let mut bridge = Bridge::start(&server.files, &["--access", "guarded"]);
    let waiting = || server.files.run(&["approvals", "list", "--json"]).json()["approvals"].take();
    bridge.send(call(5, "run_command", with(shell("echo x > ran", "echo x>ran"), json!({"unconfined": true}))));
    wait_until("it asks", || waiting()[0].is_object());
    bridge.send(json!({"id": 5, "method": "ping"}));
    assert_eq!(bridge.receive()["error"]["code"], -32600);
    assert_has(&bridge.text("server_status", json!({})), &["guarded"]);
    bridge.send(json!({"method": "notifications/cancelled", "params": {"requestId": 5}}));
    bridge.leave();
    server.log_once_it_has("-> approval_pending");
    server.files.run(&["approvals", "allow", text(&waiting()[0]["id"])]);
    assert!(!server.files.exists("ran"));
}

#[test]
fn a_server_that_cannot_start_says_why_on_standard_error() {
    let files = Sandbox::new();
    files.configure(json!({"roots": [files.home.join("gone")]}));
    let run = files.run(&["stdio"]);
    assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""));
    assert_has(&run.stderr, &["did not start", "gone"]);
    files.configure(json!({"roots": "one"}));
    let before = fs::read(files.config()).unwrap();
    assert_has(&files.run(&["stdio", "--root", "작업 폴더"]).stderr, &["square brackets"]);
    assert_eq!(fs::read(files.config()).unwrap(), before);
}

#[test]
fn a_new_server_gives_a_client_neither_another_folder_nor_more_access() {
    let files = Sandbox::new();
    files.write("../둘/b", "");
    let window = Server::launch(&files, files.onputer().arg("--read-only"));
    let mut bridge = Bridge::start(&files, &[]);
    let write = json!({"path": "new", "content": "x"});
    assert_has(&bridge.text("write_file", write.clone()), &["read-only"]);
    drop(window);
    assert_has(&bridge.text("write_file", write.clone()), &["read-only"]);

    // The new history waits for this very restart, which must still find the server that holds the old one.
    files.configure(json!({"roots": ["~/둘"], "historyDir": "~/kept"}));
    let _window = Server::on(&files);
    wait_until_no_server_runs(&files);
    assert_has(&bridge.text("write_file", write.clone()), &["no workspace now"]);
    assert_has(&bridge.text("write_file", with(write.clone(), json!({"workspace": 1}))), &["not given"]);
    assert!(!files.exists("../둘/new"));
    bridge.leave();
    let mut bridge = Bridge::start(&files, &[]);
    assert_has(&bridge.text("write_file", write.clone()), &["removed workspace 0"]);
    bridge.text("write_file", with(write, json!({"workspace": 1})));
    assert!(files.exists("../둘/new") && !files.exists("new"));
}

#[test]
fn a_server_that_refuses_loopback_is_explained_at_once() {
    let server = Server::with(json!({"allowedHosts": ["x.invalid"]}));
    assert_has(&server.files.run(&["stdio"]).stderr, &["add that host to allowedHosts"]);
}

fn connections(files: &Sandbox) -> Value {
    files.run(&["connections", "list", "--json"]).json()
}

fn access_with(files: &Sandbox, flags: &[&str]) -> Value {
    let mut bridge = Bridge::start(files, &[&["--json"], flags].concat());
    bridge.attempt("server_status", json!({}))["result"]["structuredContent"]["access"].take()
}

#[test]
fn a_client_that_asks_for_nothing_cannot_delete_a_file_outside_its_folder() {
    let server = Server::start();
    server.files.write("../outside", "");
    let delete = with(shell("rm ../outside", r"del ..\outside"), json!({"wait_seconds": 1}));
    for flags in [&[][..], &["--root", "작업 폴더"], &["--name", "책상"]] {
        assert_eq!(access_with(&server.files, flags), "guarded");
        let answer = Bridge::start(&server.files, flags).text("run_command", delete.clone());
        assert!(answer.contains("sandboxed") || answer.contains("approval_pending"), "{answer}");
    }
    wait_until("nothing runs", || server.call("list_processes", json!({"running": true}))["processes"] == json!([]));
    assert!(server.files.exists("../outside"));
}

#[test]
fn the_bundle_asks_for_guarded_access() {
    let manifest: Value = serde_json::from_str(include_str!("../../packaging/manifest.json")).unwrap();
    assert_eq!(manifest["user_config"]["access"]["default"], "guarded");
}

#[test]
fn a_request_for_approval_says_where_it_is_answered_without_a_window() {
    let files = Sandbox::new();
    let mut bridge = Bridge::start(&files, &[]);
    let answer =
        bridge.text("run_command", with(shell("true", "echo"), json!({"unconfined": true, "wait_seconds": 0})));
    assert_has(&answer, &[&format!("at http://127.0.0.1:{}/console/approvals", port(&files))]);
    bridge.leave();
    wait_until_no_server_runs(&files);
}

#[test]
fn a_revoked_client_stays_out_until_the_owner_restores_it() {
    let server = Server::start();
    let files = &server.files;
    files.write("../둘/b", "");
    for flags in [&["--name", "책상", "--access", "full"][..], &["--root", "작업 폴더"], &[]] {
        let mut running = Bridge::start(files, flags);
        running.text("server_status", json!({}));
        let id = text(&connections(files)["connections"].as_array().unwrap().last().unwrap()["id"]).to_owned();
        files.run(&["connections", "set", &id, "--access", "read"]);
        for _ in 0..2 {
            assert_eq!(files.run(&["connections", "revoke", &id]).code, Some(0));
        }

        let again = files.run(&[&["stdio"], flags].concat());
        assert_eq!(again.code, Some(1));
        assert_has(&again.stderr, &["revoked", &format!("onputer connections restore {id}")]);
        assert_has(text(&running.attempt("server_status", json!({}))["error"]["message"]), &["revoked"]);
        assert_eq!(column(&connections(files)["revoked"], "id"), json!([id]));

        assert_eq!(files.run(&["connections", "restore", &id]).code, Some(0));
        assert_has(&running.text("server_status", json!({})), &["access read"]);
        assert_eq!(access_with(files, flags), "read");
        assert_has(&files.run(&["connections", "restore", &id]).stderr, &["no revoked connection"]);
    }
}

#[test]
fn a_revoked_client_adds_no_folder_to_the_config() {
    let server = Server::start();
    let files = &server.files;
    files.write("../둘/b", "");
    access_with(files, &["--name", "책상"]);
    files.run(&["connections", "revoke", text(&connections(files)["connections"][0]["id"])]);
    let before = fs::read(files.config()).unwrap();
    assert_has(&files.run(&["stdio", "--name", "책상", "--root", "둘"]).stderr, &["revoked"]);
    assert_eq!(fs::read(files.config()).unwrap(), before);
}

#[test]
fn the_console_restores_a_client_without_what_it_was_always_allowed() {
    let server = Server::start();
    let files = &server.files;
    let mut bridge = Bridge::start(files, &["--name", "책상"]);
    let command = with(shell("true", "echo"), json!({"unconfined": true, "wait_seconds": 0}));
    bridge.text("run_command", command.clone());
    let approvals = files.run(&["approvals", "list", "--json"]).json();
    files.run(&["approvals", "allow", text(&approvals["approvals"][0]["id"]), "--always"]);
    assert_has(&bridge.text("run_command", command.clone()), &["approved"]);
    let id = text(&connections(files)["connections"][0]["id"]).to_owned();
    files.run(&["connections", "revoke", &id]);

    let console = Browser::sign_in(&server);
    assert_has(&console.page("/connections"), &["책상", "Let it in again"]);
    assert_eq!(console.post(&format!("/connections/{id}/restore"), json!({}), &[]).status, 303);
    assert_has(&bridge.text("run_command", command), &["approval_pending"]);
}

#[test]
fn a_client_that_had_full_access_by_default_in_0_4_0_is_lowered_but_never_raised() {
    for (flags, is_named) in [(["--name", "책상"], true), (["--root", "작업 폴더"], false)] {
        for (owners_choice, expected) in [("full", "guarded"), ("read", "read")] {
            let server = Server::start();
            let files = &server.files;
            let identity = if is_named { json!("책상") } else { json!(["full", [files.root]]) };
            let role = json!({"key": format!("stdio {}", sha256(identity.to_string())), "access": "full", "workspaces": [files.root]});
            let stored = json!({
                "id": "0a0b0c0d", "name": "책상", "redirect_host": "", "access": owners_choice, "workspaces": [files.root],
                "created_at": "2026-01-01T00:00:00Z", "last_used_at": "2026-01-01T00:00:00Z", "role": role,
                "token_hash": sha256(""),
            });
            let state = json!({"version": 1, "clients": [], "connections": [stored], "pairing": null});
            files.write("../.onputer/oauth.json", state.to_string());
            assert_eq!(access_with(files, &flags), expected);
            assert_eq!(column(&connections(files)["connections"], "id"), json!(["0a0b0c0d"]));
        }
    }
}
