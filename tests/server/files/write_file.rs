//! write_file.

use onputer_testkit::*;

#[test]
fn a_write_creates_folders_and_needs_the_hash_to_replace() {
    let server = Server::start();
    let write = |content: &str, more| with(json!({"path": "새/d/a.txt", "content": content}), more);
    let created = server.call("write_file", write("가\r\n", json!({})));
    assert_eq!(pick(&created, &["sha256", "bytes", "created"]), json!([sha256("가\r\n"), 5, true]));
    server.refuses("write_file", write("b", json!({})), "hash_required");
    server.refuses("write_file", write("b", json!({"path": "new", "expected_hash": created["sha256"]})), "not_found");
    server.refuses("write_file", write("b", json!({"path": "새/d/a.txt/under"})), "not_a_directory");
    server.refuses("write_file", write(&"x".repeat((16 << 20) + 1), json!({"path": "big"})), "file_too_large");
    let replaced = server.call("write_file", write("b\n", json!({"expected_hash": created["sha256"]})));
    assert_eq!(pick(&replaced, &["created", "line_ending_changed"]), json!([false, true]));
    assert_eq!(server.files.tree(), Tree::from([("새/d/a.txt".to_owned(), b"b\n".to_vec())]));
    let hash = server.files.write("새/d/a.txt", utf16("old"));
    server.text("write_file", write("new", json!({"expected_hash": hash})));
    assert_eq!(server.files.bytes("새/d/a.txt"), utf16("new"));
}

#[test]
fn a_masked_result_says_so_and_writing_the_mask_back_warns() {
    let server = Server::start();
    let settings = "DB_PASS=swordfish9\nMAX_TOKEN_LENGTH=512\n";
    let hash = server.files.write("settings", settings);
    let shown = server.call("run_command", with(shell("cat settings", "type settings"), json!({"encoding": "utf-8"})));
    assert_eq!(pick(&shown, &["output", "masked"]), json!(["DB_PASS=[REDACTED]\nMAX_TOKEN_LENGTH=512\n", true]));
    let keyed = json!({"path": "settings", "task_id": server.start_task(), "idempotency_key": "k"});
    assert_eq!([(); 2].map(|()| server.call("read_file", keyed.clone())["masked"].take()), [Value::Null, json!(true)]);

    let written =
        server.text("write_file", json!({"path": "settings", "content": shown["output"], "expected_hash": hash}));
    assert_has(&warnings(&written), &["[REDACTED] into settings", "read_file"]);
    assert_eq!(server.call("read_file", json!({"path": "settings"}))["masked"], Value::Null);
    assert_eq!(warnings(&server.chat_edit(&server.files, &Value::Null, "settings", ["512", "256"])), "");
    server.files.write("wide", utf16("a"));
    assert_has(&warnings(&server.chat_edit(&server.files, &Value::Null, "wide", ["a", "[REDACTED]"])), &["wide"]);
    let patch = "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+[REDACTED]\n";
    assert_has(text(&server.call("apply_patch", json!({"patch": patch, "dry_run": true}))["warnings"][0]), &["new"]);
}

#[test]
fn a_korean_powershell_script_without_a_bom_is_warned_of() {
    let server = Server::start();
    let write = |path, content| server.text("write_file", json!({"path": path, "content": content}));
    assert_has(&warnings(&write("a.PS1", "'한글'")), &["a.PS1", "BOM"]);
    for (path, content) in [("b.ps1", "\u{feff}'한글'"), ("c.ps1", "'plain'"), ("d.sh", "echo 한글")] {
        assert_eq!(warnings(&write(path, content)), "", "{path}");
    }
}

#[test]
fn base64_is_not_saved_as_a_picture() {
    use base64::Engine;
    let server = Server::start();
    let encoded = base64::engine::general_purpose::STANDARD.encode(crate::documents::png(9));
    for content in [
        encoded.clone(),
        format!("data:image/png;base64,{encoded}"),
        format!("\ndata:image/png;base64,{encoded}"),
        format!("{}\r\n{}\r\n", &encoded[..7], &encoded[7..]),
    ] {
        let refusal = server.refuses("write_file", json!({"path": "a.PNG", "content": content}), "binary_file");
        assert_has(&refusal, &["Base64", "a.PNG"]);
    }
    let patch = format!("*** Begin Patch\n*** Add File: a.png\n+{encoded}\n*** End Patch");
    server.refuses("apply_patch", json!({"patch": patch}), "binary_file");
    server.text("write_file", json!({"path": "a.png.b64", "content": encoded}));
    assert_eq!(server.files.hashes(), json!({"a.png.b64": sha256(&encoded)}));
}
