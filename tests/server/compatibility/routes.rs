//! The documented HTTP routes, by the status and the kind of their answers. The console's inner addresses may change.

use onputer_testkit::*;

use super::Facts;
use crate::oauth::{App, FORM, public_server};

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
    ] {
        let answer = server.send(method, &route.replace("{token}", TOKEN), &[header], body);
        note(&mut facts, &format!("{method} {route}"), &answer);
    }
    facts.note_shape("a sign-in's tokens ", &App::register(&server, json!({})).sign_in("read"));
    facts.assert_nothing_is_lost("routes.txt");
}
