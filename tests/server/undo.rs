//! undo_changes.

use crate::{harness::*, patch::arguments};

fn replace(server: &Server, task_id: &Value, path: &str, [old, new]: [&str; 2]) -> Value {
    let hash = sha256(server.files.bytes(path));
    server.call(
        "edit_file",
        json!({"path": path, "old_text": old, "new_text": new, "expected_hash": hash, "task_id": task_id}),
    )
}

#[test]
fn a_task_is_undone_after_a_restart_and_so_is_the_undo() {
    let mut server = Server::start();
    server.files.write("a", utf16("하나\r\n둘\r\n"));
    server.files.write("data.bin", b"\0\xff");
    let (before, task_id) = (server.files.tree(), server.start_task());
    replace(&server, &task_id, "a", ["하나", "1"]);
    replace(&server, &task_id, "a", ["둘", "2"]);
    let patch = "*** Begin Patch\n*** Add File: new/deep/n\n+n\n*** Delete File: data.bin\n*** Update File: a\n*** Move to: b\n*** End Patch";
    server.call("apply_patch", with(arguments(&server, patch), json!({"task_id": task_id})));
    server.call("run_command", with(shell("true", "exit 0"), json!({"task_id": task_id})));
    let after = server.files.tree();
    server.restart();
    let preview = server.call("undo_changes", json!({"target_task_id": task_id, "dry_run": true}));
    assert_eq!(
        (column(&preview["files"], "action"), &server.files.tree()),
        (json!(["move", "create", "delete"]), &after)
    );
    let undone = server.call("undo_changes", json!({"target_task_id": task_id}));
    assert_eq!((server.files.tree(), server.files.exists("new")), (before, false));
    assert_has(&undone["warnings"].to_string(), &["ran commands"]);
    server.call("undo_changes", json!({"target_task_id": undone["task_id"]}));
    assert_eq!(server.files.tree(), after);
}

#[test]
fn one_call_is_undone_and_later_edits_stay() {
    let server = Server::start();
    server.files.write("a", "1\n2\n3\n4\n5\n");
    let task_id = server.start_task();
    let first = replace(&server, &task_id, "a", ["1", "one"]);
    replace(&server, &task_id, "a", ["3", "three"]);
    server.files.write("a", server.files.text("a") + "mine\n");
    let undo = json!({"target_task_id": task_id, "target_operation_id": first["operation_id"]});
    server.call("undo_changes", undo.clone());
    assert_eq!(server.files.text("a"), "1\n2\nthree\n4\n5\nmine\n");
    assert_eq!(server.call("undo_changes", undo)["files"], json!([]));
    server.refuses(
        "undo_changes",
        json!({"target_task_id": task_id, "target_operation_id": task_id}),
        "operation_not_found",
    );
}

#[test]
fn a_conflict_names_its_files_and_writes_nothing() {
    let server = Server::start();
    server.files.write_all(&[("clean", "x\n"), ("edited", "x\n")]);
    let task_id = server.start_task();
    ["clean", "edited"].iter().for_each(|path| drop(replace(&server, &task_id, path, ["x", "y"])));
    server.call("write_file", json!({"path": "made", "content": "new\n", "task_id": task_id}));
    server.files.write_all(&[("edited", "mine\n"), ("made", "new\nmine\n")]);
    let before = server.files.tree();
    assert_has(
        &server.refuses("undo_changes", json!({"target_task_id": task_id}), "undo_conflict"),
        &["in edited, made,"],
    );
    assert_eq!(server.files.tree(), before);
}

#[test]
fn originals_are_unmasked_but_out_of_reach_and_can_be_turned_off() {
    let secret = format!("key = {TOKEN}\n");
    for keeps in [true, false] {
        let server = Server::with(json!({"undo": keeps}));
        server.files.write("a", &secret);
        let edited = replace(&server, &Value::Null, "a", ["key", "name"]);
        let stored = Sandbox::files_in(&server.files.history());
        let holders = stored.iter().filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(TOKEN));
        assert_eq!(
            holders.map(|(path, _)| path.ends_with(".undo")).collect::<Vec<_>>(),
            vec![true; usize::from(keeps)]
        );
        server.refuses(
            "read_artifact",
            json!({"task_id": edited["task_id"], "artifact_id": edited["operation_id"]}),
            "artifact_not_found",
        );
        let undone = server.attempt("undo_changes", json!({"target_task_id": edited["task_id"]})).unwrap();
        assert_eq!(
            (undone["error"]["code"] == "originals_unavailable", server.files.text("a") == secret),
            (!keeps, keeps)
        );
    }
}

#[cfg(unix)]
#[test]
fn a_mode_change_is_undone() {
    use std::os::unix::fs::PermissionsExt;
    let server = Server::start();
    server.files.write("run", "x\n");
    let path = server.files.root.join("run");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    let applied =
        server.call("apply_patch", arguments(&server, "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    server.call("undo_changes", json!({"target_task_id": applied["task_id"]}));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
