//! The guards and the protocol.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use onputer_testkit::*;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const JSON: (&str, &str) = ("content-type", "application/json");

/// The status line of the answer to raw bytes.
fn raw(server: &Server, request: &str) -> String {
    let mut connection = TcpStream::connect(server.origin.trim_start_matches("http://")).unwrap();
    connection.write_all(request.as_bytes()).unwrap();
    BufReader::new(connection).lines().next().unwrap().unwrap()
}

#[test]
fn health_needs_no_token_and_nothing_is_cached() {
    let answer = Server::start().send("GET", "/health", &[], "");
    assert_eq!((answer.status, answer.json()), (200, json!({"name": "onputer", "status": "ok"})));
    assert_eq!(answer.header("cache-control"), "no-store");
}

#[test]
fn the_token_works_in_a_header_or_the_path_and_is_never_logged() {
    let server = Server::start();
    let status = |path: &str, bearer: Option<String>| {
        let headers: Vec<_> = bearer.iter().map(|bearer| ("authorization", bearer.as_str())).chain([JSON]).collect();
        server.send("POST", path, &headers, PING).status
    };
    assert_eq!(status("/mcp", Some(format!("bEARER {TOKEN}"))), 200);
    assert_eq!(status(&format!("/mcp/{TOKEN}"), None), 200);
    assert_eq!(status(&format!("/mcp/{TOKEN}/"), None), 200);
    assert_eq!(status(&format!("/mcp/{TOKEN}"), Some("Bearer other".into())), 401);
    assert_eq!(status(&format!("/mcp/{TOKEN}x"), None), 401);
    assert_eq!(status(&format!("/mcp/{}", &TOKEN[..TOKEN.len() - 1]), None), 401);
    assert_eq!(status("/mcp", Some(format!("Basic {TOKEN}"))), 401);
    assert_eq!(status("/other", None), 401);
    assert_eq!(server.send("GET", &format!("/.well-known/oauth-protected-resource/mcp/{TOKEN}"), &[], "").status, 404);
    assert_has(server.send("POST", "/mcp", &[JSON], PING).header("www-authenticate"), &["Bearer"]);
    assert_eq!(status("/other", Some(format!("Bearer {TOKEN}"))), 404);
    assert!(!(server.log_once_it_has("(404)") + &server.banner).contains(&TOKEN[..20]));
}

#[test]
fn a_foreign_host_is_refused_and_the_log_gives_the_flag() {
    let server = Server::with(json!({"allowedHosts": ["127.0.0.1", "HTTPS://Ours.Example:8443"]}));
    assert_eq!(server.post(&[("host", "x.tunnel.example")], PING).status, 403);
    server.log_once_it_has("--public-url https://x.tunnel.example");
    let advice = text(&server.post(&[("host", "x.example:47312")], PING).json()["error"]).to_owned();
    assert!(advice.ends_with("--public-url https://x.example:47312"), "{advice}");
    let advice = server.post(&[("host", "ours.example"), ("origin", "https://ours.example:8443")], PING).json();
    assert!(text(&advice["error"]).ends_with("--public-url https://ours.example:8443"), "{advice}");
    assert_eq!(server.send("GET", "/health", &[("host", "localhost")], "").status, 403);
    assert_eq!(server.post(&[("host", "OURS.example:1")], PING).status, 200);
    assert_eq!(raw(&server, "GET /health HTTP/1.0\r\n\r\n"), "HTTP/1.0 403 Forbidden");
    assert_eq!(raw(&server, "GET /health HTTP/1.1\r\nHost: evil@127.0.0.1\r\n\r\n"), "HTTP/1.1 403 Forbidden");
}

#[test]
fn only_listed_origins_pass_and_get_cors_headers() {
    let server = Server::with(json!({"allowedOrigins": ["https://chat.example/"]}));
    for origin in ["https://evil.example", "null", "http://localhost", "http://127.0.0.1:1"] {
        let answer = server.post(&[("origin", origin)], PING);
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (403, ""), "{origin}");
    }
    assert_eq!(server.post(&[("origin", &server.origin)], PING).status, 200);
    let origin = ("origin", "https://chat.example");
    assert_eq!(server.post(&[origin], PING).header("access-control-allow-origin"), origin.1);
    let preflight = server.send("OPTIONS", "/mcp", &[origin, ("access-control-request-method", "POST")], "");
    assert_eq!(preflight.status, 204);
    assert_has(preflight.header("access-control-allow-headers"), &["authorization", "mcp-method", "mcp-name"]);
}

#[test]
fn malformed_requests_are_refused_and_the_server_goes_on() {
    let server = Server::start();
    let nested = "[".repeat(100_000);
    for (body, code) in [
        ("", -32700),
        ("{", -32700),
        ("\u{0}", -32700),
        (&nested, -32700),
        ("42", -32600),
        (r#"{"jsonrpc":"2.0"}"#, -32600),
    ] {
        let answer = server.post(&[], body);
        assert_eq!((answer.status, &answer.json()["error"]["code"]), (400, &json!(code)), "{}", answer.body);
    }
    assert_eq!(server.post(&[("content-type", "text/plain")], PING).status, 415);
    assert_eq!(server.post(&[("accept", "text/html")], PING).status, 406);
    assert_eq!(server.post(&[("mcp-protocol-version", "1999-01-01")], PING).status, 400);
    let get = server.send("GET", &format!("/mcp/{TOKEN}"), &[], "");
    assert_eq!((get.status, get.header("allow")), (405, "POST"));
    assert_eq!(raw(&server, "\u{1}nonsense\r\n\r\n"), "HTTP/1.1 400 Bad Request");
    for accept in ["*/*", "application/json", "application/json, text/event-stream"] {
        assert_eq!(server.post(&[("accept", accept)], PING).json(), json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
    }
}

#[test]
fn a_huge_body_is_refused_before_it_is_sent() {
    let server = Server::start();
    let head = format!("POST /mcp/{TOKEN} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n");
    assert_eq!(raw(&server, &format!("{head}Content-Length: 33554433\r\n\r\n")), "HTTP/1.1 413 Payload Too Large");
    let chunked = format!("{head}Transfer-Encoding: chunked\r\n\r\n2000001\r\n{}\r\n0\r\n\r\n", " ".repeat(0x200_0001));
    assert_eq!(raw(&server, &chunked), "HTTP/1.1 413 Payload Too Large");
    assert_eq!(server.post(&[], PING).status, 200);
}

#[test]
fn old_and_new_protocol_revisions_share_the_endpoint() {
    let server = Server::start();
    let client = json!({"name": "test", "version": "1"});
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let hello =
            server.rpc("initialize", json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}));
        assert_eq!(pick(&hello["result"], &["protocolVersion", "capabilities"]), json!([version, {"tools": {}}]));
        assert_has(text(&hello["result"]["instructions"]), &["open_workspace"]);
    }
    let notified = server.post(&[], r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    assert_eq!((notified.status, notified.body.as_str()), (202, ""));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": client,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let modern = |method: &str, params: Value| {
        let headers = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", method), ("mcp-name", "server_status")];
        let count = if method == "tools/call" { 3 } else { 2 };
        server.post(&headers[..count], &Client::message(method, with(params, json!({"_meta": meta})))).json()["result"]
            .take()
    };
    assert_has(&modern("server/discover", json!({}))["supportedVersions"].to_string(), &["2026-07-28", "2025-11-25"]);
    assert_eq!(modern("tools/call", json!({"name": "server_status"}))["structuredContent"]["workspace_count"], 1);
    assert_eq!(server.rpc("no/such", json!({}))["error"]["code"], -32601);
}

const CHAT_ORIGINS: [&str; 2] = ["https://claude.ai", "https://chatgpt.com"];
const PUBLIC_HOST: (&str, &str) = ("host", "tunnel.example");

#[test]
fn a_chats_origin_passes_on_the_public_routes_for_programs() {
    let server = crate::oauth::public_server();
    for origin in CHAT_ORIGINS {
        for (method, path, status) in [
            ("GET", "/.well-known/oauth-authorization-server", 200),
            ("GET", "/.well-known/oauth-protected-resource/compact/mcp", 200),
            ("POST", "/oauth/register", 400),
            ("POST", "/oauth/token", 400),
            ("POST", "/oauth/revoke", 400),
            ("OPTIONS", "/mcp", 204),
            ("POST", "/mcp", 401),
            ("POST", &format!("/compact/mcp/{TOKEN}"), 200),
        ] {
            let body = if method == "POST" { PING } else { "" };
            let answer = server.send(method, path, &[PUBLIC_HOST, JSON, ("origin", origin)], body);
            assert_eq!((answer.status, answer.header("access-control-allow-origin")), (status, origin), "{path}");
        }
    }
}

#[test]
fn a_chats_origin_passes_nowhere_else() {
    let server = crate::oauth::public_server();
    let refused = |host, origin, path| {
        let answer = server.send("GET", path, &[host, ("origin", origin)], "");
        assert_eq!((answer.status, answer.header("access-control-allow-origin")), (403, ""), "{origin} {path}");
    };
    for origin in CHAT_ORIGINS {
        for path in ["/console", "/console/sign-in", "/oauth/authorize", "/approvals", "/handover"] {
            refused(PUBLIC_HOST, origin, path);
        }
        for path in ["/console", "/mcp", "/.well-known/oauth-authorization-server"] {
            refused(("host", "127.0.0.1"), origin, path);
        }
    }
    for origin in ["http://claude.ai", "https://claude.ai.evil.example", "https://sub.chatgpt.com"] {
        refused(PUBLIC_HOST, origin, "/mcp");
    }
}
