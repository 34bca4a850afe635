//! No request within the size limit takes much memory, alone or with others.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use onputer_testkit::*;

const TOO_MANY: &str = "more than 20000 JSON values";

/// An array of small objects, with twice this many values and one more.
fn objects(count: usize) -> String {
    format!("[{}]", vec![r#"{"a":0}"#; count].join(","))
}

fn call(tool: &str, arguments: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}}}}"#)
}

/// Messages that have the values in each place where one can stand.
fn messages_with(values: &str) -> [String; 5] {
    [
        call("list_files", &format!(r#"{{"unknown":{values}}}"#)),
        // To serde_json, an object with this key stands for the JSON in its string.
        call("list_files", &json!({"unknown": {"$serde_json::private::RawValue": values}}).to_string()),
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"ping","params":{{"_meta":{{"a":{values}}}}}}}"#),
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"no/such","params":{{"name":{values}}}}}"#),
        format!(r#"{{"jsonrpc":"2.0","unknown":{values},"id":7,"method":"ping"}}"#),
    ]
}

#[test]
fn too_many_values_are_refused_wherever_they_stand() {
    let server = Server::start();
    let values = objects(10_000);
    let cut_off = call("list_files", &values).trim_end_matches('}').to_owned();
    for message in messages_with(&values).into_iter().chain([values, cut_off]) {
        let answer = server.post(&[], &message);
        assert_eq!((answer.status, answer.body.contains(TOO_MANY)), (413, true), "{}", &message[..100]);
    }
}

#[test]
fn the_relay_refuses_too_many_values_under_the_requests_id() {
    let files = Sandbox::new();
    let run = files.run_with_input(&["stdio"], &(messages_with(&objects(10_000)).join("\n") + "\n"));
    let answers: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.len(), 5);
    for answer in answers {
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(7), &json!(-32600)));
        assert_has(text(&answer["error"]["message"]), &[TOO_MANY]);
    }
}

#[test]
fn the_call_with_the_most_values_is_within_the_limit() {
    let server = Server::start();
    let step = |number| json!({"action": "mkdir", "path": format!("{number}"), "to": null});
    server.call("manage_files", json!({"operations": Value::from_iter((0..500).map(step))}));
}

#[test]
fn json_in_a_text_does_not_count_as_values() {
    let server = Server::start();
    let content = objects(20_000);
    server.call("write_file", json!({"path": "a.json", "content": content}));
    assert_eq!(server.files.text("a.json"), content);
}

#[test]
fn a_large_request_is_not_quoted_back() {
    let message = json!({"jsonrpc": "2.0", "id": "7".repeat(5 << 20), "method": "ping"});
    let answer = Server::start().post(&[], &message.to_string());
    assert_eq!((answer.status, answer.body.len() < 1000), (400, true));
}

#[test]
fn a_small_call_does_not_wait_for_large_uploads() {
    let server = Server::start();
    let head = format!("POST /mcp/{TOKEN} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 33554432\r\n\r\n");
    let mut uploads = Vec::new();
    for _ in 0..4 {
        let mut upload = TcpStream::connect(server.origin.trim_start_matches("http://")).unwrap();
        upload.write_all((head.clone() + &" ".repeat(70_000)).as_bytes()).unwrap();
        uploads.push(upload);
    }
    server.call("list_files", json!({}));
    for upload in uploads {
        upload.set_nonblocking(true).unwrap();
        let answer = BufReader::new(upload).fill_buf().map(<[u8]>::to_vec);
        assert!(answer.is_err(), "an upload was answered before the call");
    }
}

#[test]
fn every_other_route_takes_only_a_small_body() {
    let server = crate::oauth::public_server();
    let bearer = format!("Bearer {TOKEN}");
    // The body is only just too large, so that all of it is sent before the answer comes.
    let body = " ".repeat(64 * 1024 + 1);
    for path in
        ["/oauth/register", "/oauth/token", "/oauth/revoke", "/oauth/authorize", "/console/sign-in", "/approvals/1"]
    {
        let kind = if path == "/approvals/1" { ("content-type", "application/json") } else { crate::oauth::FORM };
        assert_eq!(server.send("POST", path, &[("authorization", &bearer), kind], &body).status, 413, "{path}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn many_large_requests_at_once_take_turns() {
    let server = Server::start();
    let message = call("list_files", &json!({"unknown": "a".repeat(24 << 20)}).to_string());
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| assert!(matches!(server.post(&[], &message).status, 200 | 429)));
        }
    });
    let peak = server.peak_memory_mib();
    assert!(peak < 200, "{peak} MiB");
}

#[test]
fn values_that_are_sent_as_strings_of_json_count_too() {
    let server = Server::start();
    let step = format!(r#"{{"action":"mkdir","path":"a","unknown":{}}}"#, objects(100));
    for operations in [json!(objects(10_000)), json!(vec![step; 100])] {
        assert_has(
            &server.call_fails("manage_files", json!({"operations": operations}), "invalid_argument"),
            &[TOO_MANY],
        );
    }
}

#[test]
fn a_patch_of_too_many_lines_is_refused() {
    let patch = format!("*** Begin Patch\n*** Add File: a\n{}*** End Patch\n", "+\n".repeat(500_000));
    assert_has(
        &Server::start().call_fails("apply_patch", json!({"patch": patch}), "patch_too_large"),
        &["500000 lines"],
    );
}
