//! Connections that the owner makes and changes.

use onputer_testkit::*;

use crate::oauth::{App, client_of, public_server, works};

fn listed(files: &Sandbox) -> Value {
    files.run(&["connections", "list", "--json"]).json()["connections"].take()
}

fn two_workspaces() -> Server {
    let files = Sandbox::empty();
    files.write("../other/a", "");
    files.configure(json!({"roots": [files.root, "~/other"]}));
    Server::on(&files)
}

#[test]
fn a_token_works_in_the_header_and_the_url_until_it_is_revoked() {
    let mut server = two_workspaces();
    let added = server.files.run(&["connections", "add", "--name", "편집기", "--access", "write"]);
    let token = added.stdout.strip_suffix('\n').unwrap();
    assert!(token.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric()) && added.stderr.is_empty());
    server.restart();
    let client = Client::new(&server.origin, token);
    assert_eq!(pick(&client.call("server_status", json!({})), &["access", "workspace_count"]), json!(["write", 2]));
    let by_url = |token: &str| {
        let call = Client::message("tools/call", json!({"name": "server_status"}));
        server.send("POST", &format!("/mcp/{token}"), &[("content-type", "application/json")], &call)
    };
    assert_eq!(by_url(token).json()["result"]["structuredContent"]["access"], "write");
    assert_eq!(by_url(&format!("{token}0")).status, 401);

    assert!(
        !text(&server.in_workspace(0).call("run_command", shell(&format!("echo {token}"), &format!("echo {token}")))["output"])
            .contains(token)
    );
    for (path, bytes) in Sandbox::files_in(&server.files.home.join(".onputer")) {
        assert!(!String::from_utf8_lossy(&bytes).contains(token), "{path}");
    }
    assert!(!server.log_once_it_has("run_command").contains(token));
    assert_eq!(server.send("POST", "/console/sign-in", &[crate::oauth::FORM], &format!("token={token}")).status, 401);
    server.files.run(&["connections", "revoke", text(&listed(&server.files)[0]["id"])]);
    assert_eq!([client.post(&[], "{}").status, by_url(token).status], [401, 401]);
}

#[test]
fn a_change_holds_from_the_next_call_and_leaves_the_rest() {
    let server = two_workspaces();
    let (client, id) = server.connect("full");
    let set = |flags: &[&str]| server.files.run(&[&["connections", "set", &id], flags].concat());
    let seen = || {
        let workspaces = column(&client.call("list_workspaces", json!({}))["workspaces"], "id");
        json!([client.call("server_status", json!({}))["access"], workspaces])
    };
    assert_eq!(seen(), json!(["full", [0]]));
    set(&["--access", "read"]);
    assert_eq!(seen(), json!(["read", [0]]));
    client.refuses("write_file", json!({"path": "a", "content": ""}), "not_permitted");
    set(&["--workspace", "other/", "--workspace", "~/other"]);
    assert_eq!(seen(), json!(["read", [1]]));
    assert_eq!(listed(&server.files)[0]["workspaces"], json!([server.files.home.join("other")]));

    for (run, cause) in [
        (set(&[]), "--access"),
        (set(&["--access", "all"]), "read, write"),
        (set(&["--access", "full", "--workspace", "."]), "is not a workspace"),
        (server.files.run(&["connections", "set", "0", "--access", "full"]), "there is no connection"),
        (server.files.run(&["connections", "add", "--name", " ", "--access", "full"]), "1 to 60"),
    ] {
        assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""));
        assert_has(&run.stderr, &[cause]);
    }
    assert_eq!((seen(), column(&listed(&server.files), "id")), (json!(["read", [1]]), json!([id])));
}

#[test]
fn signing_in_again_changes_the_connection_and_ends_its_old_tokens() {
    let server = public_server();
    let (app, other) = (App::register(&server, json!({})), App::register(&server, json!({})));
    let (first, others) = (app.sign_in("full"), other.sign_in("full"));
    let (task_id, ids) = (client_of(&server, &first).start_task(), column(&listed(&server.files), "id"));
    let second = app.sign_in("read");
    let connections = listed(&server.files);
    assert_eq!((column(&connections, "id"), column(&connections, "access")), (ids, json!(["read", "full"])));
    assert_eq!(app.refresh(&first).status, 400);
    assert_eq!([&first, &second, &others].map(|tokens| works(&server, tokens)), [false, true, true]);
    client_of(&server, &second).text("finish_task", json!({"task_id": task_id}));
}
