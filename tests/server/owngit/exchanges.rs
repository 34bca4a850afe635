//! The example exchanges, which were composed from the API's types and not recorded from a server. Each response is
//! played to the command that makes its request.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::stand_in::wire;
use super::*;

/// Requests that break the contract, which the client cannot be made to send. Their responses are still read.
const NEVER_SENT: [&str; 12] = [
    "check route with the shared password",
    "admin route with the wrong user name",
    "content type with a charset",
    "wrong method",
    "host name not accepted",
    "reserve without an ID",
    "completion with an overall status",
    "diff with half a pair",
    "tool argument name used on the wire",
    "revoke by creation ID",
    "complete a cancelled run",
    "complete with a cleanup error",
];
/// What the client makes up or measures. Only its type is compared.
const OWN_KEYS: [&str; 13] = [
    "attempt_id",
    "cycle_id",
    "creation_id",
    "revision_oid",
    "started_at",
    "finished_at",
    "duration_ms",
    "status",
    "exit_code",
    "output_excerpt",
    "log",
    "worktree_state",
    "command",
];

fn outline(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(outline).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| {
                (key, if OWN_KEYS.contains(&key.as_str()) { value.is_string().into() } else { outline(value) })
            })
            .collect(),
        value => value.clone(),
    }
}

/// The command line for an exchange. Its files are written into the sandbox.
fn command(files: &Sandbox, exchange: &Value) -> Vec<String> {
    let (route, request) = (text(&exchange["route"]), &exchange["request"]);
    let url = url::Url::parse(&format!("http://host{}", text(&request["path"]))).unwrap();
    let (path, body) = (Vec::from_iter(url.path_segments().unwrap().skip(3)), &request["body"]);
    let words = match route {
        "task.create" => "check task new",
        "task.list" => "check task list",
        "task.show" => "check status",
        "log.read" => "check log",
        "config.latest" => "check config show",
        "attempt.register" | "attempt.complete" => "check run",
        "cred.create" | "cred.revoke_by_creation" => "helper-credential create --output=../issued",
        _ => &route.replace("cycle.", "check cycle ").replace("cred.", "helper-credential ").replace('.', " "),
    };
    let mut arguments: Vec<_> = words.split(' ').map(str::to_owned).collect();
    let mut flag = |name: &str, value: &str| arguments.push(format!("--{}={value}", name.replace('_', "-")));
    path.first().into_iter().for_each(|repository| flag("repository", repository));
    match path[..] {
        [_, "pull-requests", number, ..] => flag("number", number),
        [_, "tasks", task, ..] => flag("task", task),
        [_, "check-attempts", attempt, _] => flag("attempt", attempt),
        [_, "helper-credentials", id] => flag("id", id),
        _ => {}
    }
    url.query_pairs()
        .filter(|_| exchange["name"] != "diff with half a pair")
        .for_each(|(key, value)| flag(&key, &value));
    if exchange["name"] == "wrong method" {
        ["source_oid", "target_oid"].iter().for_each(|key| flag(key, "a"));
    }
    for (key, value) in body.as_object().into_iter().flatten().filter(|(_, value)| **value != "") {
        let plain = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match key.as_str() {
            "checks" | "results" => {
                for check in value.as_array().unwrap() {
                    flag(
                        "check",
                        &format!(
                            "{}={}",
                            text(&check["name"]),
                            if check["output_excerpt"].is_string() { "echo out" } else { "exit 0" }
                        ),
                    );
                }
            }
            "cycle_id" if route == "attempt.register" => flag("cycle", &plain),
            "body" | "note" => flag(&format!("{key}-file"), (files.write("../text", plain), "../text").1),
            "source_branch" | "target_branch" | "reviewer_label" => flag(key.split('_').next().unwrap(), &plain),
            _ if route.starts_with("attempt.") || OWN_KEYS.contains(&key.as_str()) => {}
            _ => flag(key, &plain),
        }
    }
    let (scheme, secret) =
        request["headers"]["Authorization"].as_str().and_then(|header| header.split_once(' ')).unwrap_or_default();
    let decoded = String::from_utf8(BASE64_STANDARD.decode(secret).unwrap_or_default()).unwrap_or_default();
    write_secret(
        &files.home.join("secret"),
        if scheme == "Basic" { decoded.split_once(':').unwrap().1 } else { secret },
    );
    if !secret.is_empty() {
        flag(if words.starts_with("check") { "credential-file" } else { "password-file" }, "../secret");
    }
    arguments
}

#[test]
fn requests_match_the_examples_and_every_response_is_read() {
    require!(can_run(), "Git");
    let exchanges: Vec<Value> = serde_json::from_str(include_str!("../../fixtures/owngit-exchanges.json")).unwrap();
    let (files, current) = (Sandbox::empty(), Arc::new(Mutex::new((Value::Null, None))));
    files.commit("first");
    let shared = current.clone();
    let address = wire::listen(move |request| {
        let (exchange, seen) = &mut *shared.lock().unwrap();
        let is_second_step = request.target.ends_with("/complete") || request.target.contains("/by-creation/");
        if is_second_step != ["attempt.complete", "cred.revoke_by_creation"].contains(&text(&exchange["route"])) {
            return Some(wire::Response::json(200, &json!({"ok": true, "attempt": {}})));
        }
        let mut body = exchange["response"]["body"].clone();
        if let (Some(stated), Ok(sent)) =
            (body.pointer_mut("/credential/creation_id"), serde_json::from_slice::<Value>(&request.body))
        {
            *stated = sent["creation_id"].clone();
        }
        *seen = Some(request);
        Some(wire::Response::json(exchange["response"]["status"].as_u64().unwrap() as u16, &body))
    });
    let attempt_id = regex::Regex::new(r"/attempts/\w+").unwrap();
    let without_attempt = |target: &str| attempt_id.replace(target, "").into_owned();
    for exchange in &exchanges {
        *current.lock().unwrap() = (exchange.clone(), None);
        let (name, example, response) = (text(&exchange["name"]), &exchange["request"], &exchange["response"]["body"]);
        let _ = std::fs::remove_file(files.home.join("issued"));
        let mut onputer = files.onputer();
        let run = Run::of(
            onputer.current_dir(&files.root).arg("owngit").args(command(&files, exchange)).args([
                "--accept-insecure-http",
                "--server",
                &address,
            ]),
            "",
        );
        let (result, sent) =
            (run.json(), current.lock().unwrap().1.take().unwrap_or_else(|| panic!("{name}: {}", run.stdout)));
        if !NEVER_SENT.contains(&name) {
            assert_eq!(
                (&*sent.method, without_attempt(&sent.target)),
                (text(&example["method"]), without_attempt(text(&example["path"]))),
                "{name}"
            );
            for header in ["Accept", "Authorization", "Content-Type", "Origin"] {
                assert_eq!(
                    sent.header(&header.to_lowercase()),
                    example["headers"][header].as_str().unwrap_or_default(),
                    "{name}"
                );
            }
            assert_eq!(
                outline(&serde_json::from_slice(&sent.body).unwrap_or_default()),
                outline(&example["body"]),
                "{name}"
            );
        }
        match (text(&exchange["route"]), response["ok"] == true) {
            ("attempt.complete", false) => {
                assert_has(text(&result["upload_error"]), &[text(&response["error"]["code"])])
            }
            ("attempt.complete", true) => {
                assert_eq!(pick(&result, &["task", "attempt"]), pick(response, &["task", "attempt"]))
            }
            ("attempt.register", true) => {
                assert_eq!((&result["registered"], &result["task"]), (&json!(true), &response["task"]))
            }
            ("cred.create", true) if response.get("token").is_none() => {
                assert_eq!(result["error"]["code"], "token_unavailable")
            }
            ("cred.create", true) => {
                assert_eq!(files.text("../issued"), format!("owngit-server: {address}\n{}\n", text(&response["token"])))
            }
            ("cred.revoke_by_creation", _) => assert_eq!(result["error"]["code"], "mismatched_response"),
            _ => assert_eq!(&result, response, "{name}"),
        }
    }
    assert_eq!(exchanges.len(), 112);
}
