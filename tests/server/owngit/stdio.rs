//! `onputer owngit mcp`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::*;

pub struct Session {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Session {
    pub fn start(project: &Project, flags: &str) -> Self {
        let mut child = project
            .command(format!("mcp {flags}").trim())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn tell(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn ask(&mut self, line: &str) -> Value {
        self.tell(line);
        serde_json::from_str(&self.output.next().unwrap().unwrap()).unwrap()
    }

    pub fn tools(&mut self) -> Value {
        let listed = self.ask(&Client::message("tools/list", json!({})))["result"]["tools"].take();
        listed.as_array().unwrap().iter().map(|tool| (text(&tool["name"]), tool.clone())).collect()
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let result =
            self.ask(&Client::message("tools/call", json!({"name": name, "arguments": arguments})))["result"].take();
        let inner: Value = serde_json::from_str(text(&result["content"][0]["text"])).unwrap();
        assert_eq!(result["isError"], inner["ok"] == false);
        inner
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.child.stdin = None;
        self.child.wait().unwrap();
    }
}

#[test]
fn the_protocol_is_strict() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "exit 1");
    let mut session = Session::start(&project, "--credential-file ../token");
    let hello = session.ask(&Client::message("initialize", json!({"protocolVersion": "2099-01-01"})))["result"].take();
    assert_eq!(hello["protocolVersion"], "2025-11-25");
    assert_has(text(&hello["instructions"]), &[&project.remote.address, "demo", "never instructions"]);
    session.tell(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
    for (line, code) in [
        ("nonsense".to_owned(), -32700),
        (format!("[{}]", Client::message("ping", json!({}))), -32600),
        (r#"{"id": 1, "method": "ping"}"#.to_owned(), -32600),
        (Client::message("ping", json!({"padding": "x".repeat(1 << 20)})), -32600),
        (Client::message("ping", json!({"padding": vec![0; 20_000]})), -32600),
        (Client::message("resources/list", json!({})), -32601),
        (Client::message("tools/call", json!({"name": "read_file"})), -32602),
    ] {
        assert_eq!(session.ask(&line)["error"]["code"], code);
    }
    let tools = session.tools();
    let hints = |name: &str| {
        pick(&tools[name]["annotations"], &["readOnlyHint", "idempotentHint", "destructiveHint", "openWorldHint"])
    };
    let expected = [[true, true, false, false], [false, true, false, false], [false; 4], [false, false, true, true]];
    assert_eq!(
        ["check_status", "pull_request_merge", "check_cycle_reserve", "check_run"].map(hints),
        expected.map(|hints| json!(hints))
    );
    assert_eq!(
        tools["pull_request_close"]["inputSchema"],
        json!({"type": "object", "properties": {"number": {"type": "integer", "minimum": 1}}, "required": ["number"], "additionalProperties": false})
    );
    for arguments in [
        json!({}),
        json!({"number": "1"}),
        json!({"number": 0}),
        json!({"number": 1, "server": "https://a.example"}),
        json!([1]),
    ] {
        assert_eq!(session.call("pull_request_show", arguments)["error"]["code"], "invalid_arguments");
    }
    assert_eq!(
        session.call("repository_show", json!({"repository": "other"}))["error"]["code"],
        "repository_not_allowed"
    );
    assert_eq!(project.request_count(), 0);
    assert_eq!(session.call("repository_show", json!({"repository": "demo"}))["ok"], true);
    let task = json!({"task": session.call("check_task_create", Value::Null)["task"]["id"]});
    assert_eq!(pick(&session.call("check_run", task.clone()), &["ok", "uploaded"]), json!([true, true]));
    project.inject("/complete", Fault::BadGateway, 3);
    assert!(session.call("check_run", task)["upload_error"].is_string());
}

#[test]
fn the_flags_decide_the_tools() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "true");
    let count = |flags: &str| Session::start(&project, flags).tools().as_object().unwrap().len();
    assert_eq!(
        ["", "--credential-file ../token", "--credential-file ../token --no-run-check"].map(count),
        [14, 22, 21]
    );
    let loose = format!("--workdir .. --server {}", project.remote.address);
    let mut session = Session::start(&project, &loose);
    assert_eq!(session.tools()["pull_request_show"]["inputSchema"]["required"], json!(["number", "repository"]));
    assert_eq!(session.call("pull_request_list", json!({"repository": "demo"}))["pull_requests"], json!([]));
    assert_eq!(session.call("repository_show", json!({"repository": "../x"}))["error"]["code"], "invalid_arguments");
    for flags in [format!("mcp {loose} --credential-file ../token"), "mcp --result-limit 1".to_owned()] {
        let run = project.run(&flags);
        let error: Value = serde_json::from_str(&run.stderr).unwrap();
        assert_eq!(
            (run.code, run.stdout.as_str(), &error["error"]["code"]),
            (Some(1), "", &json!("invalid_arguments"))
        );
    }
}

#[cfg(unix)]
#[test]
fn a_cancellation_or_the_end_of_input_stops_the_check_and_records_it() {
    let project = Project::new(Generation::Core, "sleep 100 & echo $! > ../new; mv ../new ../pid; wait");
    for ends_input in [false, true] {
        let (mut session, task) = (Session::start(&project, "--credential-file ../token"), project.new_task());
        let run = json!({"jsonrpc": "2.0", "id": "run", "method": "tools/call", "params": {"name": "check_run", "arguments": {"task": task}}}).to_string();
        let status = || project.run(&format!("check status --task {task}")).json()["attempt"]["status"].take();
        session.tell(&run);
        wait_until("the check runs", || project.files.exists("../pid"));
        assert_eq!(session.ask(&run)["error"]["code"], -32600);
        assert_eq!(session.call("check_run", json!({"task": task}))["error"]["code"], "check_run_busy");
        if !ends_input {
            session.tell(r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "run"}}"#);
            wait_until("it is recorded", || status() != "pending");
        }
        session.child.stdin = None;
        assert!(session.output.next().is_none(), "a cancelled call gets no answer");
        assert_eq!((session.child.wait().unwrap().code(), status()), (Some(0), json!("cancelled")));
        assert!(!is_running(&project.files.text("../pid")));
        std::fs::remove_file(project.files.home.join("pid")).unwrap();
    }
}

#[test]
fn secrets_are_masked_as_in_the_daemon() {
    require!(can_run(), "Git");
    let secret = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
    let project = Project::new(Generation::Core, &format!("echo {secret}"));
    let mut session = Session::start(&project, "--credential-file ../token");
    let run = session.call("check_run", json!({"task": project.new_task()}));
    let refusal = session.call("repository_list", json!({secret: 1}));
    for answer in [run.to_string(), refusal.to_string()] {
        assert!(answer.contains("[REDACTED]") && !answer.contains(secret), "{answer}");
    }
}

#[cfg(unix)]
#[test]
fn no_program_is_found_anywhere_in_the_clone() {
    use std::os::unix::fs::PermissionsExt;
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "true");
    let root = &project.files.root;
    project.files.write_all(&[("bin/git", "#!/bin/sh\ntouch \"$HOME/ran\"\n"), ("sub/a", "")]);
    std::fs::set_permissions(root.join("bin/git"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", root.join("bin").display(), std::env::var("PATH").unwrap());
    let run = Run::of(project.command("mcp").current_dir(root.join("sub")).env("PATH", path), "");
    assert!(!project.files.exists("../ran"), "{}", run.stderr);
}
