//! What earlier versions stored must open, whole. The fixtures are never rewritten; a new format adds one.

use std::fs;
use std::path::Path;

use onputer_testkit::*;

/// The fixtures were written for this root, since a task's hashes cover its workspace's path.
const ROOT: &str = "/tmp/onputer-fixture";

/// A file that ends in `.zst` is stored compressed, and comes back as the bytes that were written.
fn restore(fixture: &str, into: &Path) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for (path, bytes) in Sandbox::files_in(&fixtures.join(fixture)) {
        let (path, bytes) = match path.strip_suffix(".zst") {
            Some(plain) => (into.join(plain), zstd::decode_all(&bytes[..]).unwrap()),
            None => (into.join(path), bytes),
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}

/// The use of `ROOT`, for which the tests of every checkout on this computer take turns.
struct FixtureRoot {
    _turn: fs::File,
}

impl FixtureRoot {
    fn with(fixture: &str) -> Self {
        // Every user can open this folder, whereas a lock file would belong to whoever came first.
        let turn = fs::File::open(Path::new(ROOT).parent().unwrap()).unwrap();
        turn.lock().unwrap();
        let _ = fs::remove_dir_all(ROOT);
        restore(fixture, Path::new(ROOT));
        Self { _turn: turn }
    }
}

impl Drop for FixtureRoot {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(ROOT);
    }
}

#[test]
fn the_history_of_onputer_0_3_verifies_and_stays_unchanged() {
    let files = Sandbox::new();
    files.configure(json!({"historyRetentionDays": 0}));
    restore("history-0.3", &files.history());
    let (before, _server) = (Sandbox::files_in(&files.history()), Server::on(&files));
    assert_eq!(
        pick(&files.run(&["history", "verify", "--json"]).json(), &["tasks", "events", "artifacts", "damaged"]),
        json!([1, 8, 2, []])
    );
    assert_eq!(
        pick(&files.run(&["history", "show", "1111", "--json"]).json(), &["title", "status", "summary"]),
        json!(["확인 \"a\"", "completed", "ok\n"])
    );
    let mut after = Sandbox::files_in(&files.history());
    after.retain(|name, _| !name.starts_with("index.db"));
    assert_eq!(after, before);
}

#[test]
fn a_store_of_onputer_0_4_opens_with_its_originals_keys_and_connections() {
    let files = Sandbox::empty();
    restore("store-0.4/state", files.config().parent().unwrap());
    assert_eq!(pick(&files.run(&["history", "verify", "--json"]).json(), &["tasks", "damaged"]), json!([2, []]));
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let _root = FixtureRoot::with("store-0.4/workspace");
    let (server, known) =
        (Server::on(&files), serde_json::from_str::<Value>(include_str!("../fixtures/store-0.4/known.json")).unwrap());
    let task = server.call("read_task", json!({"task_id": known["task_id"], "limit": 50}));
    assert_has(&task["connections"].to_string(), &["채팅"]);
    assert!(
        text(&server.call("read_process", json!({"process_id": task["processes"][0]["process_id"]}))["tail"])
            .ends_with("끝\n")
    );
    assert_eq!(server.call("list_tasks", json!({}))["tasks"][0]["rollbacks"][0]["restored"], json!(["cut short"]));
    assert_eq!(server.call("apply_patch", known["keyed_call"].clone())["replayed"], true);
    server.call("undo_changes", json!({"target_task_id": known["task_id"]}));
    assert_eq!(Sandbox::files_in(Path::new(ROOT)), Tree::from([("한글.txt".to_owned(), utf16("하나\r\n"))]));
    let refresh = crate::oauth::encode(
        json!({"grant_type": "refresh_token", "client_id": known["client_id"], "refresh_token": known["refresh_token"]}),
    );
    let tokens = server.send("POST", "/oauth/token", &[crate::oauth::FORM], &refresh).json();
    assert_eq!(crate::oauth::client_of(&server, &tokens).call("server_status", json!({}))["access"], "full");
}

fn known(fixture: &str) -> Value {
    serde_json::from_slice(
        &fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture).join("known.json"))
            .unwrap(),
    )
    .unwrap()
}

fn serve(fixture: &str) -> (Server, FixtureRoot) {
    let files = Sandbox::empty();
    files.configure(json!({"roots": [ROOT], "historyRetentionDays": 0}));
    restore(&format!("{fixture}/history"), &files.history());
    let root = FixtureRoot::with(&format!("{fixture}/workspace"));
    (Server::on(&files), root)
}

fn texts() -> Value {
    Sandbox::files_in(Path::new(ROOT))
        .into_iter()
        .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
        .collect()
}

/// The task deleted two lines, changed `name` and added a file. The owner changed `port`. Then the deletion was undone,
/// and the addition was undone and redone.
#[test]
fn a_history_of_onputer_0_4_knows_what_it_had_undone() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let ((server, _root), known) = (serve("undone-0.4"), known("undone-0.4"));
    assert_eq!(server.undo(&known["deletion"])["applied"], false);
    assert_eq!(texts(), json!({"settings": "host\nport 2\ndebug\nverbose\nend\n이름\n", "new/a": "a\n"}));
    server.undo(&known["undo_of_deletion"]);
    assert_eq!(texts()["settings"], "host\nport 2\nend\n이름\n");
    server.call("undo_changes", json!({"target_task_id": known["deletion"]["task_id"]}));
    assert_eq!(texts(), json!({"settings": "host\nport 2\ndebug\nverbose\nend\nname\n"}));
    assert!(!Path::new(ROOT).join("new").exists());
}

/// An edit of `a` was undone. One command deleted `big`, and the server was killed after another had deleted `b`.
#[test]
fn the_first_timeline_opens_with_its_store_and_its_baseline() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let ((server, _root), known) = (serve("timeline-1"), known("timeline-1"));
    // A file with the time that the baseline has for it shows that this is the same folder.
    let modified = std::time::UNIX_EPOCH + std::time::Duration::from_nanos(known["a_modified_ns"].as_u64().unwrap());
    fs::File::open(Path::new(ROOT).join("a")).unwrap().set_modified(modified).unwrap();
    assert_eq!(server.undo(&known["edit"])["applied"], false);
    server.call("undo_changes", json!({"since": known["edit"]["operation_id"]}));
    assert!(texts() == json!({"a": "하나\n", "b": "b\n", "big": "a line\n".repeat(50_000)}));
    assert_eq!(server.files.run(&["history", "verify"]).code, Some(0));
}

/// A guarded connection noted a plan, read an image and moved a folder, each with a key. It then ran one command in the
/// sandbox, and one that the owner allowed for always.
#[test]
fn the_first_guarded_connection_opens_with_its_approval_its_note_and_its_replays() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let files = Sandbox::empty();
    restore("guarded-1/state", files.config().parent().unwrap());
    let _root = FixtureRoot::with("guarded-1/workspace");
    let (server, known) = (Server::on(&files), known("guarded-1"));
    let chat = Client::new(&server.origin, text(&known["token"]));

    assert_eq!(chat.call("server_status", json!({}))["access"], "guarded");
    assert_has(&chat.text("open_workspace", json!({})), &["남은 일: 검사"]);
    assert_has(&chat.text("manage_files", known["move_call"].clone()), &["notes", "kept"]);
    let replay = chat.rpc("tools/call", json!({"name": "read_file", "arguments": known["image_call"]}));
    assert_has(&replay.to_string(), &[r#""replayed":true"#, r#""type":"image""#]);
    assert_eq!(chat.call("run_command", known["always_call"].clone())["approved"], true);

    server.call("undo_changes", json!({"since": known["moved"]}));
    assert_eq!(Vec::from_iter(Sandbox::files_in(Path::new(ROOT)).into_keys()), ["dot.png", "notes/메모.txt"]);
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
}

/// In a task, the owner read two images in one call with a key.
#[test]
fn the_first_result_with_several_images_is_replayed() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let files = Sandbox::empty();
    restore("replay-2/state", files.config().parent().unwrap());
    let _root = FixtureRoot::with("replay-2/workspace");
    let (server, known) = (Server::on(&files), known("replay-2"));
    let replay = server.rpc("tools/call", json!({"name": "read_file", "arguments": known["call"]}))["result"].take();
    assert_eq!(replay["structuredContent"]["replayed"], true);
    assert_eq!(column(&replay["content"], "data"), json!([null, known["images"][0], known["images"][1]]));
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
}

/// In a task, a connection edited a file, read an image with a key, and ran a command that deleted `big` and outgrew its
/// artifact. Then it made and undid a write, and the server was killed in another.
#[track_caller]
fn check_record(fixture: &str) {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let files = Sandbox::empty();
    restore(&format!("{fixture}/state"), files.config().parent().unwrap());
    let _root = FixtureRoot::with(&format!("{fixture}/workspace"));
    let verified = files.run(&["history", "verify", "--json"]);
    assert_eq!((verified.code, verified.json()["tasks"].take()), (Some(0), json!(4)));
    let (server, known) = (Server::on(&files), known(fixture));
    let chat = Client::new(&server.origin, text(&known["token"]));

    assert_has(&chat.text("list_changes", json!({})), &["메모.txt", "deleted big", "대화"]);
    assert_eq!(chat.call("list_tasks", json!({}))["tasks"][0]["rollbacks"][0]["restored"], json!(["cut short"]));
    assert!(text(&chat.call("read_process", json!({"process_id": known["process_id"]}))["tail"]).ends_with("끝\n"));
    let replay = chat.rpc("tools/call", json!({"name": "read_file", "arguments": known["image_call"]}));
    assert_has(&replay.to_string(), &[r#""replayed":true"#, r#""type":"image""#]);
    assert_has(&chat.text("undo_changes", json!({"target_operation_id": known["added"]})), &["undone already"]);

    chat.text("undo_changes", json!({"since": known["edit"]}));
    let mut tree = Sandbox::files_in(Path::new(ROOT));
    tree.remove("dot.png").unwrap();
    assert!(
        tree == Tree::from([
            ("메모.txt".to_owned(), "하나\n".into()),
            ("big".to_owned(), "a line\n".repeat(50_000).into())
        ])
    );
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
}

#[test]
fn the_record_of_the_last_0_4_opens_verifies_and_undoes() {
    check_record("record-0.4");
}

#[test]
fn the_record_of_0_5_opens_verifies_and_undoes() {
    check_record("record-0.5");
}

/// The owner gave each kind of lasting answer. In a task, a command then destroyed a private file, a copied one and one
/// that only a link held, and left a child that made `late`. The owner edited `notes` beside another, which made `lock`.
#[test]
fn the_commands_and_answers_of_0_5_open_and_are_undone() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let files = Sandbox::empty();
    restore("commands-0.5/state", files.config().parent().unwrap());
    let _root = FixtureRoot::with("commands-0.5/workspace");
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
    let (server, known) = (Server::on(&files), known("commands-0.5"));
    let chat = Client::new(&server.origin, text(&known["token"]));
    assert_has(&chat.text("open_workspace", json!({})), &["begin with: ls.", "can reach registry.invalid."]);
    assert_has(&files.run(&["approvals", "list"]).stdout, &["| echo always"]);
    assert_eq!(column(&chat.call("list_processes", json!({}))["processes"], "allowed_by"), json!(["trust", "trust"]));

    assert_has(
        &warnings(&server.text("undo_changes", json!({"target_task_id": known["task_id"]}))),
        &["uncertain", "notes"],
    );
    let expected = [
        (".env", "KEY=1\n".to_owned()),
        ("copied.jpg", "c".repeat(2 << 20)),
        ("held.mp4", "h".repeat(9 << 20)),
        ("notes", "mine\n".to_owned()),
    ];
    assert!(
        Sandbox::files_in(Path::new(ROOT)) == Tree::from(expected.map(|(path, text)| (path.to_owned(), text.into())))
    );
    assert_eq!(files.run(&["history", "verify"]).code, Some(0));
}

#[test]
fn a_cut_file_beside_an_older_log_is_named_and_does_not_make_a_call_the_owners() {
    let files = Sandbox::empty();
    restore("guarded-1/state", files.config().parent().unwrap());
    let stored = Sandbox::files_in(&files.history());
    for (name, bytes) in stored.iter().filter(|(name, _)| name.matches('/').count() == 1 && !name.ends_with("jsonl")) {
        fs::write(files.history().join(name), &bytes[..bytes.len() / 2]).unwrap();
        let run = files.run(&["history", "verify"]);
        assert_eq!(run.code, Some(1), "{name}");
        assert_has(&run.stdout, &[name.split('/').next_back().unwrap()]);
        fs::write(files.history().join(name), bytes).unwrap();
    }

    require!(cfg!(target_os = "linux"), "the fixture's root");
    let _root = FixtureRoot::with("guarded-1/workspace");
    for name in stored.keys().filter(|name| name.ends_with(".caller")) {
        fs::write(files.history().join(name), "{").unwrap();
    }
    let server = Server::on(&files);
    let owner = Client::new(
        &server.origin,
        text(&serde_json::from_slice::<Value>(&fs::read(files.config()).unwrap()).unwrap()["token"]),
    );
    assert_eq!(owner.call("list_changes", json!({}))["changes"][0]["by"][0]["connection"], "?");
}

/// The config lists `second` alone now. The connection began there, and the owner's token in the folder that has gone.
#[test]
fn the_first_stored_workspace_ids_keep_their_meaning() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let files = Sandbox::empty();
    restore("workspaces-1/state", files.config().parent().unwrap());
    let _root = FixtureRoot::with("workspaces-1/workspace");
    let server = Server::on(&files);
    let chat = Client::new(&server.origin, text(&known("workspaces-1")["token"]));
    assert_eq!(
        chat.call("list_workspaces", json!({}))["workspaces"],
        json!([{"id": 1, "path": format!("{ROOT}/second")}])
    );
    assert_eq!(chat.call("read_file", json!({"path": "name"}))["content"], "1: 둘째");
    assert_has(&server.refuses("read_file", json!({"path": "name"}), "unknown_workspace"), &["removed workspace 0"]);
}

/// A chat replaced `.kube/config`, which 0.4.0 did not deny.
#[test]
fn the_owner_alone_can_see_and_undo_a_change_to_a_file_that_is_denied_now() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let (server, _root) = serve("denied-since-0.4");
    let since = "2020-01-01T00:00:00Z";
    assert_eq!(server.call("list_changes", json!({}))["total"], 0);
    server.refuses("undo_changes", json!({"since": since}), "denied_path");
    assert_has(&server.files.run(&["changes"]).stdout, &[".kube/config"]);
    assert_eq!(server.files.run(&["undo", "--since", since, "--yes"]).code, Some(0));
    assert_eq!(texts(), json!({".kube/config": "mine\n"}));
}

/// It believed the first day of 2020, and had seen the first of 2021, which a later start confirms.
#[test]
fn the_first_stored_clock_keeps_its_meaning() {
    let mut server = Server::with(json!({"historyRetentionDays": 30}));
    let tasks =
        ["2020-11-01", "2021-01-01"].map(|day| (day, server.call("write_file", json!({"path": day, "content": ""}))));
    server.kill();
    for (day, call) in &tasks {
        crate::record::rewrite_log(&server.files, &call["task_id"], |event| {
            event["time"] = json!(format!("{day}T00:00:00.000Z"))
        });
    }
    restore("clock-1", &server.files.history());
    server.restart();
    assert_eq!(tasks.map(|(_, call)| server.files.history().join(text(&call["task_id"])).exists()), [false, true]);
}

#[test]
fn the_sign_ins_and_the_revoked_clients_of_0_5_keep_their_meaning() {
    require!(cfg!(target_os = "linux"), "the fixture's root");
    let files = Sandbox::empty();
    restore("connections-0.5/state", files.config().parent().unwrap());
    let _root = FixtureRoot::with("workspaces-1/workspace");
    let (server, known) = (Server::on(&files), known("connections-0.5"));
    // One burst of refreshes gave both.
    for token in known["refresh_tokens"].as_array().unwrap() {
        let refresh = json!({"grant_type": "refresh_token", "client_id": known["client_id"], "refresh_token": token});
        let tokens = server.send("POST", "/oauth/token", &[crate::oauth::FORM], &crate::oauth::encode(refresh)).json();
        assert_has(&crate::oauth::client_of(&server, &tokens).text("server_status", json!({})), &["access write"]);
    }
    let way_back = format!("onputer connections restore {}", text(&known["revoked_id"]));
    assert_has(&files.run(&["stdio", "--name", "책상", "--access", "full"]).stderr, &[&way_back]);
}

#[test]
fn the_last_run_of_0_5_tells_the_command_line_its_tunnels_address() {
    let files = Sandbox::empty();
    restore("connections-0.5/state", files.config().parent().unwrap());
    let is_stranded = || files.run(&["connections", "list"]).stdout.contains("https://tunnel.example");
    assert!(!is_stranded());
    restore("last-run-0.5", files.config().parent().unwrap());
    assert!(is_stranded());
}
