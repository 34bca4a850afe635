//! Errors and instructions name only what the caller has.

use onputer_testkit::*;

use crate::oauth::{App, ISSUER, client_of, public_server};

#[test]
fn a_path_or_an_id_of_another_workspace_names_it_to_those_who_may_use_it() {
    let files = Sandbox::empty();
    files.write("../other/inner/a", "");
    files.configure(json!({"publicUrl": ISSUER, "roots": [files.root, "~/other", "~/other/inner"]}));
    let server = Server::on(&files);
    let limited = client_of(&server, &App::register(&server, json!({})).sign_in("full"));
    let ran = server.call("run_command", with(shell("true", "echo"), json!({"workspace": 2})));
    for (tool, arguments, code) in [
        ("read_file", json!({"path": files.home.join("other").join("inner").join("a")}), "outside_workspace"),
        ("write_file", json!({"path": "../other/inner/new", "content": ""}), "outside_workspace"),
        ("analyze_changes", json!({"paths": ["here", "../other/inner/a"]}), "outside_workspace"),
        ("read_task", json!({"task_id": ran["task_id"]}), "task_not_found"),
        ("list_files", json!({"task_id": ran["task_id"]}), "task_not_found"),
        ("undo_changes", target(&ran), "task_not_found"),
        ("list_changes", json!({"since": ran["operation_id"]}), "operation_not_found"),
        ("read_process", json!({"process_id": ran["process_id"]}), "process_not_found"),
    ] {
        assert_has(&server.in_workspace(0).refuses(tool, arguments.clone(), code), &["pass `workspace`: 2"]);
        assert!(!limited.refuses(tool, arguments, code).contains("It is in"), "{tool}");
    }
    assert!(!server.refuses("read_file", json!({"path": "../nowhere"}), "outside_workspace").contains("It is in"));
}

#[test]
fn nothing_advises_a_tool_that_the_caller_lacks() {
    let server = public_server();
    server.files.write("legacy", b"\xC7\xD1");
    std::fs::File::create(server.files.root.join("huge")).unwrap().set_len(257 << 20).unwrap();
    let (app, all) = (App::register(&server, json!({})), server.tool_names());
    for level in ["read", "write", "full"] {
        let client = client_of(&server, &app.sign_in(level));
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let instructions = client.rpc("initialize", hello)["result"]["instructions"].take();
        assert_eq!(text(&instructions).contains("Commands run"), level == "full");
        let offered = client.tool_names();
        let mut said = vec![instructions, client.rpc("tools/list", json!({}))];
        for (tool, arguments) in [
            ("read_file", json!({"path": "huge"})),
            ("read_file", json!({"path": "legacy"})),
            ("search_files", json!({"query": "한"})),
            ("write_file", json!({"path": "a", "content": "\0"})),
            ("apply_patch", json!({"patch": "diff --git a/f b/f\nGIT binary patch\n"})),
        ] {
            if offered.iter().any(|name| name == tool) {
                said.push(client.attempt(tool, arguments).unwrap());
            }
        }
        let said = json!(said).to_string();
        let lacking: Vec<_> = all.iter().filter(|name| !offered.contains(name) && said.contains(*name)).collect();
        assert_eq!(lacking, Vec::<&String>::new(), "{level}");
        assert_eq!(said.contains("run_command can work on it"), level == "full");
    }
}
