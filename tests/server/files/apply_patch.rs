//! apply_patch.

use onputer_testkit::*;

pub fn arguments(server: &Server, patch: &str) -> Value {
    json!({"patch": patch, "expected_hashes": server.files.hashes()})
}

#[track_caller]
fn check(server: &Server, before: &[u8], hunks: &str, after: &[u8]) {
    server.files.write("f", before);
    server.text("apply_patch", arguments(server, &format!("--- a/f\n+++ b/f\n{hunks}")));
    assert_eq!(server.files.bytes("f"), after);
}

#[track_caller]
fn check_refused(server: &Server, patch: &str, code: &str, parts: &[&str]) {
    let before = server.files.tree();
    assert_has(&server.refuses("apply_patch", arguments(server, patch), code), parts);
    assert_eq!(server.files.tree(), before);
}

#[test]
fn a_patch_keeps_how_the_file_was_saved() {
    let server = Server::start();
    let hunk = "@@ -1,2 +1,3 @@\n a\n-b\n+B\n+C\n";
    check(&server, "\u{feff}a\r\nb\r\n".as_bytes(), hunk, "\u{feff}a\r\nB\r\nC\r\n".as_bytes());
    check(&server, &utf16("a\r\nb\r\n"), hunk, &utf16("a\r\nB\r\nC\r\n"));
    check(&server, b"a\nb\n", &hunk.replace('\n', "\r\n"), b"a\nB\nC\n");
    check(&server, b"a\nb\n", hunk.trim_end(), b"a\nB\nC\n");
    check(&server, b"a\r\nword\nc\r\n", "@@\n a\n-word\n+WORD\n c\n", b"a\r\nWORD\nc\r\n");
}

#[test]
fn counts_come_from_the_body() {
    let hunks = "@@ -1,2 +1,2 @@\n 1\n-2\n+two\n 3\n-4\n+four\n 5\n@@ -7,1 +7,1 @@\n-7\n+seven\n";
    check(&Server::start(), b"1\n2\n3\n4\n5\n6\n7\n", hunks, b"1\ntwo\n3\nfour\n5\n6\nseven\n");
}

#[test]
fn a_patch_that_is_in_doubt_changes_nothing() {
    let server = Server::start();
    server.files.write_all(&[("ok", "1\n"), ("f", "x\ny\nz\nx\ny\n\tend\n")]);
    let after_a_good_file = |rest: &str| format!("--- a/ok\n+++ b/ok\n@@\n-1\n+2\n{rest}");
    let check = |rest: &str, code, parts: &[&str]| check_refused(&server, &after_a_good_file(rest), code, parts);
    check("--- a/f\n+++ b/f\n@@\n x\n-y\n+Y\n", "hunk_ambiguous", &["f", "1", "4"]);
    check("--- a/f\n+++ b/f\n@@\n-    end\n+END\n", "hunk_mismatch", &["6: \tend", "tab"]);
    check("--- /dev/null\n+++ b/f\n@@\n+x\n", "already_exists", &["f"]);
    check("--- a/f\n+++ /dev/null\n@@\n-z\n", "incomplete_delete", &["f"]);
    check("--- /dev/null\n+++ b/OK\n@@\n+x\n", "duplicate_path", &["OK"]);
    check("--- a/missing\n+++ b/missing\n@@\n-x\n+y\n", "not_found", &["missing"]);
    check_refused(&server, "no patch here", "invalid_patch", &[]);
    server.refuses("apply_patch", json!({"patch": after_a_good_file("")}), "hash_required");
    server.refuses(
        "apply_patch",
        json!({"patch": after_a_good_file(""), "expected_hashes": {"ok": sha256("")}}),
        "stale_hash",
    );
}

#[test]
fn the_envelope_dialect_creates_updates_moves_and_deletes() {
    let server = Server::start();
    server.files.write_all(&[("old/a.py", "def f():\n    x\ndef g():\n    x\n"), ("gone", "x\n")]);
    let patch = "```\n*** Begin Patch\n*** Add File: 새 폴더/n.txt\n+새\n*** Update File: old/a.py\n*** Move to: b.py\n\
        @@ def g():\n-    x\n+    y\n*** End of File\n*** Delete File: gone\n*** End Patch\n```";
    let (before, moved) = (server.files.tree(), "def f():\n    x\ndef g():\n    y\n");
    let files = json!([
        {"path": "새 폴더/n.txt", "old_path": null, "action": "create", "sha256": sha256("새\n"), "additions": 1, "deletions": 0},
        {"path": "b.py", "old_path": "old/a.py", "action": "move", "sha256": sha256(moved), "additions": 1, "deletions": 1},
        {"path": "gone", "old_path": "gone", "action": "delete", "sha256": null, "additions": 0, "deletions": 1},
    ]);
    let preview = server.call("apply_patch", with(arguments(&server, patch), json!({"dry_run": true})));
    assert_eq!((pick(&preview, &["applied", "files"]), server.files.tree()), (json!([false, files]), before));
    let applied = server.call("apply_patch", arguments(&server, patch));
    assert_eq!(applied["files"], files);
    assert_eq!(
        server.files.tree(),
        Tree::from([("b.py".into(), moved.into()), ("새 폴더/n.txt".into(), "새\n".into())])
    );
    assert!(!server.files.exists("old"));
    let task = json!({"task_id": applied["task_id"]});
    let recorded = server.call("read_task", task.clone())["file_changes"].take();
    assert_eq!(column(&recorded, "path"), json!(["새 폴더/n.txt", "old/a.py", "b.py", "gone"]));
    let diff = server.call("read_artifact", with(task, json!({"artifact_id": recorded[3]["diff_ref"]})));
    assert_eq!(diff["content"], format!("{}\n--- a/gone\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n", "=".repeat(67)));
}

#[test]
fn a_file_is_replaced_by_adding_it_again_with_its_hash() {
    let server = Server::start();
    let add = "*** Add File: f\n+새\n+b\n";
    for patch in [
        add.to_owned(),
        format!("*** Delete File: f\n{add}"),
        "--- a/f\n+++ /dev/null\n@@\n-old\n--- /dev/null\n+++ b/f\n@@\n+새\n+b\n".to_owned(),
    ] {
        server.files.write("f", utf16("old\r\n"));
        let replaced = server.text("apply_patch", arguments(&server, &patch));
        assert!(replaced.starts_with(" update f +2 -1, sha256 "), "{patch}: {replaced}");
        assert_eq!(server.files.bytes("f"), utf16("새\r\nb\r\n"));
        server.chat_undo(&replaced);
        assert_eq!(server.files.bytes("f"), utf16("old\r\n"));
    }
    assert_has(&server.refuses("apply_patch", json!({"patch": add}), "already_exists"), &["`expected_hashes`"]);
    server.refuses("apply_patch", json!({"patch": format!("*** Delete File: f\n{add}")}), "hash_required");
    server.refuses("apply_patch", json!({"patch": add, "expected_hashes": {"f": sha256("other")}}), "stale_hash");
    check_refused(&server, &format!("{add}*** Delete File: f\n"), "duplicate_path", &[]);
    server.files.write("f", b"\xC7\xD1");
    check_refused(&server, add, "invalid_encoding", &["write_file"]);
    server.text("apply_patch", arguments(&server, &format!("*** Delete File: f\n{add}")));
    assert_eq!(server.files.text("f"), "새\nb\n");
}

#[test]
fn every_missing_or_old_hash_is_named() {
    let server = Server::start();
    server.files.write_all(&[("하나", "a\n"), ("two", "a\n"), ("three", "a\n")]);
    let patch = "*** Update File: 하나\n-a\n+b\n*** Add File: new\n+x\n*** Delete File: two\n*** Delete File: three\n";
    let some = json!({"patch": patch, "expected_hashes": {"two": sha256("a\n")}});
    assert_has(&server.refuses("apply_patch", some, "hash_required"), &["of 하나, three;"]);
    let old =
        json!({"patch": patch, "expected_hashes": {"하나": sha256(""), "two": sha256(""), "three": sha256("a\n")}});
    assert_has(&server.refuses("apply_patch", old, "stale_hash"), &["하나, two changed"]);
    let mixed = "*** Add File: 하나\n+x\n*** Delete File: two\n*** Delete File: three\n";
    let mixed = json!({"patch": mixed, "expected_hashes": {"three": sha256("")}});
    assert_has(&server.refuses("apply_patch", mixed, "hash_required"), &["of two, 하나, three;"]);
}

#[test]
fn a_rename_may_change_only_the_case() {
    let server = Server::start();
    server.files.write("readme.md", "x");
    let patch = "diff --git a/readme.md b/README.md\nrename from readme.md\nrename to README.md\n";
    let renamed = server.text("apply_patch", arguments(&server, patch));
    assert_eq!(server.files.hashes(), json!({"README.md": sha256("x")}));
    server.chat_undo(&renamed);
    assert_eq!(server.files.hashes(), json!({"readme.md": sha256("x")}));
}

#[test]
fn the_worst_file_for_matching_is_refused_like_any_other() {
    let server = Server::start();
    server.files.write("f", "same\n".repeat(100_000));
    // In quadratic time this would outlast the call, and give another error.
    check_refused(
        &server,
        &format!("--- a/f\n+++ b/f\n@@ -1 +1 @@\n{}-other\n+x\n", " same\n".repeat(50_000)),
        "hunk_mismatch",
        &[],
    );
}

#[cfg(unix)]
#[test]
fn renaming_a_function_takes_six_small_calls() {
    let server = Server::start();
    let caller = "from prices import total\n\nassert total([1, 2]) == 3\n";
    server.files.write_all(&[
        ("prices.py", "def total(items):\n    return sum(items)\n"),
        ("cart.py", caller),
        ("test_prices.py", caller),
    ]);
    server.files.commit("first");
    let before = server.files.tree();
    let opened = server.call("open_workspace", json!({}));
    let found = server.call("search_files", json!({"query": "total", "with_hashes": true}));
    let (mut patch, mut last) = (String::new(), &Value::Null);
    for found in found["matches"].as_array().unwrap() {
        if std::mem::replace(&mut last, &found["path"]) != last {
            patch += &format!("--- a/{0}\n+++ b/{0}\n", text(last));
        }
        patch += &format!("@@\n-{}\n+{}\n", text(&found["text"]), text(&found["text"]).replace("total", "subtotal"));
    }
    let applied = server.call("apply_patch", json!({"patch": patch, "expected_hashes": found["hashes"]}));
    let tested = server.call("run_command", shell("! grep -w total *.py", ""));
    let reviewed = server.call("git_changes", json!({}));
    assert_eq!((&tested["exit_code"], column(&reviewed["files"], "additions")), (&json!(0), json!([2, 1, 2])));
    let undone = server.call("undo_changes", json!({"target_task_id": applied["task_id"]}));
    assert_eq!(server.files.tree(), before);
    assert!(json!([opened, found, applied, tested, reviewed, undone]).to_string().len() < 12_000);
}
