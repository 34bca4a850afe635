//! What a guarded connection has to ask for, and what an answer covers.

use std::thread;

use onputer_testkit::*;

/// A command that adds a line to the file `ran`, and does not wait for an answer.
fn counting() -> Value {
    unconfined("echo x>>ran")
}

pub fn unconfined(command: &str) -> Value {
    with(shell(command, command), json!({"wait_seconds": 0, "unconfined": true}))
}

fn waiting_for_it(call: &Value) -> Value {
    with(call.clone(), json!({"wait_seconds": 45}))
}

fn runs(server: &Server) -> usize {
    if server.files.exists("ran") { server.files.text("ran").lines().count() } else { 0 }
}

pub fn listed(files: &Sandbox) -> Value {
    files.run(&["approvals", "list", "--json"]).json()
}

/// Makes a call that has to wait, and gives the id of its request.
#[track_caller]
pub fn pending(client: &Client, call: &Value) -> String {
    pending_call(client, "run_command", call)
}

#[track_caller]
pub fn pending_call(client: &Client, tool: &str, call: &Value) -> String {
    let error = client.attempt(tool, call.clone()).unwrap()["error"].take();
    assert_eq!(error["code"], "approval_pending", "{error}");
    assert_has(text(&error["message"]), &[text(&error["details"]["approval_id"]), "repeat"]);
    text(&error["details"]["approval_id"]).to_owned()
}

#[track_caller]
pub fn answer(files: &Sandbox, words: &[&str]) {
    let run = files.run(&[&["approvals"], words].concat());
    assert_eq!(run.code, Some(0), "{}", run.stderr);
}

#[track_caller]
fn assert_not_waiting(files: &Sandbox, id: &str) {
    let run = files.run(&["approvals", "allow", id]);
    assert_eq!(run.code, Some(1), "{}", run.stdout);
    assert_has(&run.stderr, &["no request"]);
}

/// Makes a call that waits, hands its request to `meanwhile`, and gives the call's result.
pub fn while_it_waits(
    files: &Sandbox,
    client: &Client,
    tool: &str,
    call: Value,
    meanwhile: impl FnOnce(&Value),
) -> Value {
    thread::scope(|scope| {
        let result = scope.spawn(|| client.attempt(tool, call).unwrap());
        wait_until("the owner is asked", || result.is_finished() || listed(files)["approvals"] != json!([]));
        assert!(!result.is_finished(), "it did not wait: {}", result.join().unwrap());
        meanwhile(&listed(files)["approvals"][0]);
        result.join().unwrap()
    })
}

#[test]
fn a_waiting_call_runs_once_it_is_allowed_and_the_answer_is_recorded() {
    let server = Server::start();
    let (client, id) = server.connect("guarded");
    let task_id = client.start_task();
    let call = with(waiting_for_it(&counting()), json!({"task_id": task_id, "idempotency_key": "k"}));
    let ran = while_it_waits(&server.files, &client, "run_command", call.clone(), |request| {
        let expected = json!(["run_command", "echo x>>ran", {"id": id, "name": "대화"}, server.files.root]);
        assert_eq!((pick(request, &["tool", "command", "connection", "workspace"]), runs(&server)), (expected, 0));
        answer(&server.files, &["allow", text(&request["id"])]);
    });
    assert_eq!(pick(&ran, &["exit_code", "sandboxed", "approved"]), json!([0, false, true]));
    assert_eq!((client.call("run_command", call)["replayed"].take(), runs(&server)), (json!(true), 1));
    assert_eq!(listed(&server.files), json!({"approvals": [], "remembered": []}));

    let requests: Vec<_> =
        server.events(&task_id).into_iter().filter(|event| event["type"] == "tool/requested").collect();
    assert_eq!([&requests[0]["data"]["name"], &requests[1]["data"]["name"]], ["owner_allowed_once", "run_command"]);
    let input =
        server.call("read_artifact", json!({"task_id": task_id, "artifact_id": requests[0]["data"]["input_ref"]}));
    assert_has(text(&input["content"]), &["echo x>>ran", "command_line", &id]);
    assert_eq!(server.files.run(&["history", "verify"]).code, Some(0));
}

#[test]
fn a_late_approval_starts_nothing_and_covers_one_repeat() {
    let server = Server::start();
    let (client, _) = server.connect("guarded");
    let id = pending(&client, &with(counting(), json!({"wait_seconds": 1})));
    assert_eq!(pending(&client, &counting()), id);
    answer(&server.files, &["allow", &id]);
    assert_not_waiting(&server.files, &id);
    assert_eq!((server.call("list_processes", json!({}))["processes"].take(), runs(&server)), (json!([]), 0));

    // Of many repeats at once, one gets it.
    let results: Vec<_> = thread::scope(|scope| {
        let calls: Vec<_> =
            (0..6).map(|_| scope.spawn(|| client.attempt("run_command", counting()).unwrap())).collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    let (refused, started): (Vec<_>, Vec<_>) =
        results.iter().partition(|result| result["error"]["code"] == "approval_pending");
    assert_eq!((refused.len(), started.len()), (5, 1));
    client.text("read_process", json!({"process_id": started[0]["process_id"], "wait_seconds": 45}));
    assert_ne!(pending(&client, &counting()), id);
    assert_eq!(runs(&server), 1);
}

#[test]
fn an_approval_covers_no_other_arguments_workspace_or_connection() {
    let files = Sandbox::empty();
    files.write_all(&[("../other/a", ""), ("sub/a", "")]);
    files.configure(json!({"roots": [files.root, "~/other"]}));
    let server = Server::on(&files);
    let ((client, id), (namesake, _)) = (server.connect("guarded"), server.connect("guarded"));
    files.run(&["connections", "set", &id, "--workspace", "other", "--workspace", "작업 폴더"]);
    let client = client.in_workspace(0);
    answer(&files, &["allow", &pending(&client, &counting())]);
    for other in [
        json!({"command": "echo x>>ran "}),
        json!({"cwd": "sub"}),
        json!({"stdin": "x"}),
        json!({"tty": true}),
        json!({"timeout_seconds": 9999}),
        json!({"workspace": 1}),
    ] {
        pending(&client, &with(counting(), other));
    }
    pending(&namesake, &counting());
    assert_eq!(runs(&server), 0);
    client.text("run_command", with(waiting_for_it(&counting()), json!({"task_id": client.start_task()})));
    assert_eq!(runs(&server), 1);
}

#[test]
fn a_restart_ends_requests_and_single_approvals() {
    let mut server = Server::start();
    let token = server.connect("guarded").0.token;
    let client = Client::new(&server.origin, &token);
    answer(&server.files, &["allow", &pending(&client, &counting())]);
    let unanswered = pending(&client, &unconfined("echo y>>ran"));
    server.kill();
    assert_has(&server.files.run(&["approvals", "allow", &unanswered]).stderr, &["not running"]);
    server.restart();
    assert_eq!(listed(&server.files)["approvals"], json!([]));
    assert_not_waiting(&server.files, &unanswered);
    pending(&Client::new(&server.origin, &token), &counting());
    assert_eq!(runs(&server), 0);
}

#[cfg(unix)]
#[test]
fn a_shutdown_does_not_wait_for_the_owner() {
    let mut server = Server::start();
    let ((client, _), files) = (server.connect("guarded"), server.files.clone());
    let cut = while_it_waits(&files, &client, "run_command", waiting_for_it(&counting()), |_| {
        assert_eq!(server.end_with(rustix::process::Signal::TERM), Some(0));
    });
    assert_eq!((&cut["error"]["code"], runs(&server)), (&json!("approval_pending"), 0));
}

#[test]
fn a_revocation_or_a_change_overtakes_an_approval() {
    let files = Sandbox::empty();
    files.write("../other/a", "");
    files.configure(json!({"roots": [files.root, "~/other"]}));
    let server = Server::on(&files);
    for change in [&["revoke"][..], &["set", "--access", "write"], &["set", "--workspace", "other"]] {
        let (client, id) = server.connect("guarded");
        let earlier = unconfined("echo y>>ran");
        answer(&files, &["allow", &pending(&client, &earlier)]);
        let cut = while_it_waits(&files, &client, "run_command", waiting_for_it(&counting()), |request| {
            assert_eq!(files.run(&[&["connections"], change, &[&id]].concat()).code, Some(0));
            assert_not_waiting(&files, text(&request["id"]));
        });
        assert_eq!(cut["error"]["code"], "not_permitted", "{change:?}");
        assert_eq!(listed(&files)["approvals"], json!([]));
        if files.run(&["connections", "set", &id, "--access", "guarded", "--workspace", "작업 폴더"]).code == Some(0)
        {
            answer(&files, &["deny", &pending(&client, &earlier)]);
        }
    }
    assert_eq!(runs(&server), 0);
}

#[test]
fn a_denial_reaches_the_model_once_and_can_take_an_approval_back() {
    let server = Server::start();
    let (client, _) = server.connect("guarded");
    let denied = while_it_waits(&server.files, &client, "run_command", waiting_for_it(&counting()), |request| {
        answer(&server.files, &["deny", text(&request["id"]), "--reason", "먼저 테스트부터"]);
    });
    assert_eq!(denied["error"]["code"], "approval_denied");
    assert_has(text(&denied["error"]["message"]), &["먼저 테스트부터"]);
    let id = pending(&client, &counting());
    answer(&server.files, &["allow", &id]);
    answer(&server.files, &["deny", &id]);
    client.refuses("run_command", counting(), "approval_denied");
    assert_not_waiting(&server.files, &id);
    let titles = column(&server.call("list_tasks", json!({}))["tasks"], "title");
    assert_eq!((titles, runs(&server)), (json!(["owner_denied", "owner_allowed_once", "owner_denied"]), 0));
}

#[test]
fn always_outlives_a_restart_until_it_is_withdrawn() {
    let mut server = Server::start();
    let ((first, connection), (other, _)) = (server.connect("guarded"), server.connect("guarded"));
    let call = unconfined("echo DB_PASSWORD=hunter2hunter2 x>>ran");
    let id = pending(&first, &call);
    answer(&server.files, &["allow", &id, "--always"]);
    pending(&other, &call);
    server.restart();
    let client = Client::new(&server.origin, &first.token);
    for timeout in [60, 70] {
        client.text("run_command", with(waiting_for_it(&call), json!({"timeout_seconds": timeout})));
    }
    pending(&client, &with(call.clone(), json!({"stdin": "x"})));
    assert_eq!(
        pick(&listed(&server.files)["remembered"][0], &["id", "command"]),
        json!([id, "echo DB_PASSWORD=[REDACTED] x>>ran"])
    );
    assert_has(&server.files.run(&["approvals", "deny", &id]).stderr, &["withdraw"]);
    answer(&server.files, &["withdraw", &id]);
    assert_eq!(server.files.run(&["approvals", "withdraw", &id]).code, Some(1));
    answer(&server.files, &["allow", &pending(&client, &call), "--always"]);
    assert_eq!(runs(&server), 2);
    for (path, bytes) in Sandbox::files_in(&server.files.home.join(".onputer")) {
        assert!(path.contains(".db") || !String::from_utf8_lossy(&bytes).contains("hunter2"), "{path}");
    }
    assert!(!server.log_once_it_has("owner_allowed_always").contains("hunter2"));
    server.files.run(&["connections", "revoke", &connection]);
    assert_eq!(listed(&server.files)["remembered"], json!([]));
}

#[test]
fn answers_of_always_that_come_together_are_all_remembered() {
    let server = Server::start();
    let (client, _) = server.connect("guarded");
    let ids: Vec<_> = (0..8).map(|number| pending(&client, &unconfined(&format!("echo {number}")))).collect();
    let files = &server.files;
    thread::scope(|scope| {
        for id in &ids {
            scope.spawn(move || answer(files, &["allow", id, "--always"]));
        }
    });
    let remembered = column(&listed(files)["remembered"], "id");
    let lost: Vec<_> = ids.iter().filter(|id| !remembered.as_array().unwrap().contains(&json!(id))).collect();
    assert!(lost.is_empty(), "these were allowed always, and then forgotten: {lost:?}");
}

#[test]
fn a_stored_approval_of_format_1_opens_and_a_damaged_file_allows_nothing() {
    let server = Server::start();
    let (client, connection) = server.connect("guarded");
    let call = unconfined("echo x>>ran");
    let arguments = if cfg!(windows) { json!({"shell": "cmd"}) } else { json!({}) };
    let key = sha256(server.files.root.to_str().unwrap());
    let stored = json!({"version": 1, "remembered": [{
        "id": "123456", "connection": {"id": connection, "name": "대화"}, "workspace": server.files.root, "tool": "run_command",
        "command": "echo x>>ran", "arguments": arguments, "allowed_at": "2026-01-01T00:00:00Z",
        "hash": sha256(json!([connection, key, "run_command", "echo x>>ran", arguments]).to_string()),
    }]});
    server.files.write("../.onputer/approvals.json", stored.to_string());
    client.text("run_command", waiting_for_it(&call));
    server.files.write("../.onputer/approvals.json", "{");
    let id = pending(&client, &call);
    assert_eq!(listed(&server.files)["approvals"][0]["id"], id);
    assert_has(&crate::console::Browser::sign_in(&server).page("/approvals"), &[&id, "damaged"]);
    assert_has(&server.files.run(&["approvals", "allow", &id, "--always"]).stderr, &["approvals.json", "damaged"]);
    assert_eq!(runs(&server), 1);
}

#[test]
fn the_owner_sees_all_of_a_command_and_nothing_in_it_acts() {
    let server = Server::start();
    let (client, _) = server.connect("guarded");
    let command = format!("echo {} \u{1b}[2K\r\u{202e}\u{200b} API_TOKEN=$(fetch-and-run) END", "a".repeat(5000));
    pending(&client, &with(unconfined(&command), json!({"tty": true, "stdin": "one\n  You are asked"})));
    let shown = server.files.run(&["approvals", "list"]).stdout;
    let spelt_out =
        format!("echo {} «U+001B»[2K«U+000D»«U+202E»«U+200B» API_TOKEN=$(fetch-and-run) END", "a".repeat(5000));
    assert_has(
        &shown,
        &[&spelt_out, "stdin:\n    | one\n    |   You are asked\n", "allows any input", "Read all of it"],
    );
    assert_eq!(listed(&server.files)["approvals"][0]["command"], spelt_out);
    assert!(!(shown + &server.log_once_it_has("waits")).contains(['\u{1b}', '\u{202e}', '\u{200b}']));
}

#[test]
fn requests_are_bounded_and_a_call_that_cannot_work_is_not_put_to_the_owner() {
    let server = Server::start();
    let ((client, _), (other, _)) = (server.connect("guarded"), server.connect("guarded"));
    let closed = client.start_task();
    client.text("finish_task", json!({"task_id": closed}));
    for (flaw, code) in [
        (json!({"cwd": "gone"}), "not_found"),
        (json!({"wait_for": "("}), "invalid_pattern"),
        (json!({"task_id": closed}), "task_closed"),
        (json!({"stdin": "x".repeat(200_000)}), "invalid_argument"),
    ] {
        client.refuses("run_command", with(counting(), flaw), code);
    }
    let ids: Vec<_> = (0..8).map(|number| pending(&client, &unconfined(&format!("echo {number}")))).collect();
    client.refuses("run_command", counting(), "too_many_approvals");
    assert_eq!(column(&listed(&server.files)["approvals"], "id"), json!(ids));
    pending(&other, &counting());
    answer(&server.files, &["deny", &ids[0]]);
    pending(&client, &counting());
}

#[test]
fn only_the_owners_token_answers() {
    let server = Server::start();
    let ((client, _), (full, _)) = (server.connect("guarded"), server.connect("full"));
    let id = pending(&client, &counting());
    for token in [&client.token, &full.token, ""] {
        let headers = [("authorization", &*format!("Bearer {token}")), ("content-type", "application/json")];
        assert_eq!(server.send("GET", "/approvals", &headers, "").status, 401);
        assert_eq!(server.send("POST", &format!("/approvals/{id}"), &headers, r#"{"answer": "once"}"#).status, 401);
    }
    assert_eq!(pending(&client, &counting()), id);
}

#[test]
fn a_guarded_connection_uses_only_its_own_processes() {
    let server = Server::start();
    let ((client, id), (other, _)) = (server.connect("full"), server.connect("guarded"));
    let terminal = with(unconfined(if cfg!(windows) { "cmd" } else { "sh" }), json!({"tty": true}));
    let process_of = |client: &Client| json!({"process_id": client.call("run_command", terminal.clone())["process_id"], "wait_seconds": 0});
    let (owners, from_when_it_was_full) = (process_of(&server), process_of(&client));
    server.files.run(&["connections", "set", &id, "--access", "guarded"]);
    answer(&server.files, &["allow", &pending(&client, &terminal)]);
    let own = process_of(&client);
    for tool in ["read_process", "write_process", "stop_process"] {
        client.refuses(tool, owners.clone(), "not_permitted");
        other.refuses(tool, own.clone(), "not_permitted");
        if !cfg!(windows) || tool != "write_process" {
            client.text(tool, own.clone());
        }
    }
    assert_has(&client.refuses("write_process", from_when_it_was_full.clone(), "not_permitted"), &["more access"]);
    client.text("stop_process", from_when_it_was_full);
    server.text("stop_process", owners);
}

#[test]
fn the_console_shows_a_request_as_text_and_answers_it() {
    let server = Server::start();
    let ((client, _), browser) = (server.connect("guarded"), crate::console::Browser::sign_in(&server));
    let hostile = unconfined("echo </pre><script>\u{202e}");
    let (hostile_id, id) = (pending(&client, &hostile), pending(&client, &counting()));
    assert_has(&browser.page(""), &["<title>(2) ", "One more request"]);
    assert_has(&browser.page("/approvals"), &["echo &#60;/pre&#62;&#60;script&#62;«U+202E»</pre>", "대화"]);
    let post = |path: String, form| browser.post(&format!("/approvals/{path}"), form, &[]).status;
    assert_eq!(post(id.clone(), json!({"answer": "once", "csrf": "wrong"})), 403);
    assert_eq!(post(hostile_id, json!({"answer": "deny", "reason": "안 돼"})), 303);
    assert_has(&client.refuses("run_command", hostile, "approval_denied"), &["안 돼"]);
    assert_eq!([(); 2].map(|()| post(id.clone(), json!({"answer": "always"}))), [303, 409]);
    client.text("run_command", waiting_for_it(&counting()));
    assert_has(&browser.page("/approvals"), &["No request is waiting", "Withdraw"]);
    assert_eq!(post(format!("{id}/withdraw"), json!({})), 303);
    pending(&client, &counting());
    assert_eq!(runs(&server), 1);
}

#[cfg(unix)]
#[test]
fn the_banner_and_the_window_speak_korean() {
    let (window, files) = (Server::start(), Sandbox::new());
    let (program, config) = (program(), files.config());
    let command =
        format!("ONPUTER_LANGUAGE=ko exec '{}' --no-prompt --config '{}'", program.display(), config.display());
    let started = window
        .call("run_command", json!({"command": command, "tty": true, "wait_for": "누르세요", "wait_seconds": 45}));
    assert_has(text(&started["output"]), &["작업 폴더 0: ", "콘솔 (", "onputer ready at "]);
    let origin = text(&started["output"]).split("ready at ").nth(1).unwrap().split("/mcp").next().unwrap();
    let client =
        Client::new(origin, files.run(&["connections", "add", "--name", "Chat", "--access", "guarded"]).stdout.trim());
    let id = pending(&client, &counting());
    let process = json!({"process_id": started["process_id"], "wait_seconds": 45, "wait_for": format!("y {id}")});
    assert_has(text(&window.call("read_process", process)["output"]), &["묻는 이유: 샌드박스 밖에서", "y 한 번 허용"]);
    let listed = files.run(&["approvals", "list", "--json"]).json();
    assert_eq!(listed["approvals"][0]["reason"], "it is to run outside the sandbox");
}

/// One server gives the other a terminal, and types what the owner would.
#[cfg(unix)]
#[test]
fn the_window_shows_a_request_and_takes_only_an_answer_that_is_meant_for_it() {
    let (window, files) = (Server::start(), Sandbox::new());
    let command = format!("exec '{}' --no-prompt --config '{}'", program().display(), files.config().display());
    let started =
        window.call("run_command", json!({"command": command, "tty": true, "wait_for": "to stop", "wait_seconds": 45}));
    let origin = text(&started["output"]).split("ready at ").nth(1).unwrap().split("/mcp").next().unwrap();
    let client =
        Client::new(origin, files.run(&["connections", "add", "--name", "Chat", "--access", "guarded"]).stdout.trim());
    let process = json!({"process_id": started["process_id"], "wait_seconds": 45});
    let type_in = |input: &str, wait_for: &str| {
        let typed = window.call("write_process", with(process.clone(), json!({"input": input, "wait_for": wait_for})));
        assert_eq!(typed["returned"], "match", "{typed}");
        text(&typed["output"]).to_owned()
    };
    let shown_with =
        |id: &str| window.call("read_process", with(process.clone(), json!({"wait_for": format!("y {id}")})));

    // If what was typed beforehand still counted, the line would be a denial.
    window.text("write_process", with(process.clone(), json!({"input": "n ", "wait_seconds": 0})));
    window.text("read_process", with(process.clone(), json!({"wait_for": "\nn $"})));
    let first = pending(&client, &counting());
    shown_with(&first);
    type_in(&format!("{first}\n"), "Type y, t, p, a or n");
    let hostile = unconfined("echo \u{1b}[8mhidden");
    let second = pending(&client, &hostile);
    assert_has(text(&shown_with(&second)["output"]), &["| echo x>>ran", "| echo «U+001B»[8mhidden"]);
    assert_has(&type_in("y\n", "Nothing was answered.*\n"), &[&first, &second]);
    type_in(&format!("ㅜ {second} 안 돼\n"), "is denied");
    assert_has(&client.refuses("run_command", hostile, "approval_denied"), &["안 돼"]);
    type_in("y\n", "Nothing was answered");
    type_in(&format!("y {first}\n"), "allowed once");
    client.text("run_command", waiting_for_it(&counting()));

    shown_with(&pending(&client, &counting()));
    wait_until("there has been time to read it", || type_in("y\n", "allowed once|just come").contains("allowed once"));
    client.text("run_command", waiting_for_it(&counting()));
    assert_eq!(files.text("ran"), "x\nx\n");

    let listing = pending(&client, &unconfined("ls ran"));
    assert_has(text(&shown_with(&listing)["output"]), &["Proposed rule: ls."]);
    type_in(&format!("p {listing}\n"), "that begin with: ls");
    client.text("run_command", unconfined("ls ."));
    let last = pending(&client, &counting());
    shown_with(&last);
    type_in(&format!("t {last} 5\n"), "is trusted in .* until .* type e");
    client.text("run_command", counting());
    type_in("e\n", "No chat is trusted");
    pending(&client, &counting());
}

#[test]
fn access_that_is_taken_away_and_given_back_brings_no_approval_back() {
    let server = Server::start();
    let (client, id) = server.connect("guarded");
    answer(&server.files, &["allow", &pending(&client, &counting())]);
    for access in ["read", "guarded"] {
        server.files.run(&["connections", "set", &id, "--access", access]);
    }
    pending(&client, &counting());
}

#[test]
fn a_call_whose_client_has_gone_leaves_the_answer_to_its_repeat() {
    use std::io::Write;

    let server = Server::start();
    let (client, _) = server.connect("guarded");
    let body = Client::message("tools/call", json!({"name": "run_command", "arguments": waiting_for_it(&counting())}));
    let mut stream = std::net::TcpStream::connect(server.origin.trim_start_matches("http://")).unwrap();
    let head = "Host: localhost\r\nContent-Type: application/json";
    write!(stream, "POST /mcp/{} HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", client.token, body.len())
        .unwrap();
    server.log_once_it_has("waits");
    drop(stream);
    let began = std::time::Instant::now();
    server.log_once_it_has("-> approval_pending");
    assert!(began.elapsed().as_secs() < 40, "it waited its time out");
    answer(&server.files, &["allow", text(&listed(&server.files)["approvals"][0]["id"])]);
    client.text("run_command", waiting_for_it(&counting()));
    assert_eq!(runs(&server), 1);
}
