//! Every HTTP route, by the status and the kind of its answer.

use super::Facts;
use onputer_testkit::*;

use crate::{
    console::Browser,
    oauth::{App, FORM, public_server},
};

fn note(facts: &mut Facts, route: &str, answer: &Answer) {
    let media_type = answer.header("content-type").split(';').next().unwrap();
    facts.note(format!("{route} -> {} {media_type}", answer.status).trim_end().to_owned());
    if media_type == "application/json" {
        facts.note_shape(&format!("{route} "), &answer.json());
    }
}

#[test]
fn every_route_stays() {
    let server = public_server();
    let mut facts = Facts::default();
    let ping = Client::message("ping", json!({}));
    let json = ("content-type", "application/json");
    let registration = r#"{"redirect_uris": ["https://chat.example/back"]}"#;
    for (method, route, header, body) in [
        ("GET", "/health", json, ""),
        ("GET", "/assets/style.css", json, ""),
        ("POST", "/mcp", json, ping.as_str()),
        ("POST", "/mcp/{token}", json, &ping),
        ("GET", "/mcp/{token}", json, ""),
        ("OPTIONS", "/mcp", json, ""),
        ("GET", "/.well-known/oauth-protected-resource", json, ""),
        ("GET", "/.well-known/oauth-protected-resource/mcp", json, ""),
        ("GET", "/.well-known/oauth-authorization-server", json, ""),
        ("GET", "/oauth/authorize", json, ""),
        ("POST", "/oauth/authorize", FORM, ""),
        ("POST", "/oauth/register", json, registration),
        ("POST", "/oauth/token", FORM, "grant_type=refresh_token"),
        ("POST", "/oauth/revoke", FORM, "token=x"),
        ("GET", "/console/sign-in", json, ""),
        ("POST", "/console/sign-in", FORM, &format!("token={TOKEN}")),
    ] {
        let answer = server.send(method, &route.replace("{token}", TOKEN), &[header], body);
        note(&mut facts, &format!("{method} {route}"), &answer);
    }
    facts.note_shape("a sign-in's tokens ", &App::register(&server, json!({})).sign_in("read"));

    let task_id = server.start_task();
    server.call("write_file", json!({"task_id": task_id, "path": "a", "content": "x"}));
    let ran = server.call("run_command", with(shell("echo x", "echo x"), json!({"task_id": task_id})));
    let browser = Browser::sign_in(&server);
    let fill = |route: &str| {
        route
            .replace("{task}", text(&task_id))
            .replace("{process}", text(&ran["process_id"]))
            .replace("{artifact}", text(&ran["artifact_id"]))
    };
    for route in [
        "",
        "/",
        "/tasks",
        "/tasks/{task}",
        "/tasks/{task}/artifacts/{artifact}",
        "/tasks/{task}/processes/{process}",
        "/tasks/{task}/processes/{process}/more",
        "/connections",
        "/console.js",
    ] {
        let answer = server.send("GET", &format!("/console{}", fill(route)), &[("cookie", &browser.cookie)], "");
        note(&mut facts, &format!("GET /console{route}"), &answer);
    }
    for route in [
        "",
        "/tasks/{task}/undo",
        "/tasks/{task}/processes/{process}",
        "/connections",
        "/connections/0/revoke",
        "/sign-out",
    ] {
        note(&mut facts, &format!("POST /console{route}"), &browser.post(&fill(route), json!({}), &[]));
    }
    facts.assert_nothing_is_lost("routes.txt");
}
