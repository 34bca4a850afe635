//! Text tools leave documents alone, and a change to one shows as text.

use super::samples::*;
use super::*;

#[test]
fn no_text_tool_changes_a_document_in_any_encoding() {
    let server = Server::start();
    for (path, bytes) in [("a.pdf", pdf(&["가"])), ("a.docx", docx("")), ("a.hwp", hwp(0, "가"))] {
        let hash = server.files.write(path, &bytes);
        let mut messages = Vec::new();
        for encoding in ["utf-8", "utf-16le", "windows-1252"] {
            let file = json!({"path": path, "expected_hash": hash, "encoding": encoding});
            let edit = with(file.clone(), json!({"old_text": "Catalog", "new_text": "x"}));
            messages.push(server.refuses("edit_file", edit, "binary_file"));
            messages.push(server.refuses("write_file", with(file, json!({"content": "x"})), "binary_file"));
        }
        for section in ["Update File: {}\n@@\n+x", "Add File: {}\n+x"] {
            let patch = format!("*** Begin Patch\n*** {}\n*** End Patch", section.replace("{}", path));
            messages.push(server.refuses(
                "apply_patch",
                json!({"patch": patch, "expected_hashes": {path: hash}}),
                "binary_file",
            ));
        }
        for message in messages {
            assert_has(&message, &[path, "text tools cannot change"]);
        }
        assert_eq!(server.files.bytes(path), bytes);
    }
}

#[test]
fn text_tools_point_to_the_tools_for_documents() {
    let server = Server::start();
    let hash = server.files.write("a.docx", docx(""));
    let edit = json!({"path": "a.docx", "expected_hash": hash, "old_text": "a", "new_text": "b"});
    assert_has(&server.refuses("edit_file", edit, "binary_file"), &["edit_document"]);
    let written = server.refuses("write_file", json!({"path": "b.XLSX", "content": "a,b"}), "binary_file");
    let patch = "*** Begin Patch\n*** Add File: b.hwpx\n+x\n*** End Patch";
    for message in [written, server.refuses("apply_patch", json!({"patch": patch}), "binary_file")] {
        assert_has(&message, &["create_document"]);
    }
}

#[test]
fn plain_text_under_a_documents_name_is_warned_of_once() {
    let server = Server::start();
    let written = server.call("write_file", json!({"path": "보고서.HWP", "content": "가"}));
    assert_has(text(&written["warnings"][0]), &["plain text", "보고서.HWP"]);
    let again = json!({"path": "보고서.HWP", "content": "나", "expected_hash": written["sha256"]});
    assert_eq!(server.call("write_file", again)["warnings"], Value::Null);

    let by_hand = |word| String::from_utf8(pdf(&[word])).unwrap();
    let written = server.call("write_file", json!({"path": "a.pdf", "content": by_hand("가")}));
    assert_eq!(written["warnings"], Value::Null);
    server.text("write_file", json!({"path": "a.pdf", "content": by_hand("나"), "expected_hash": written["sha256"]}));
}

#[test]
fn what_a_command_did_to_a_document_and_its_undo_show_as_text() {
    let mut server = Server::start();
    let version = |amount: &str| docx(&(word_paragraph("견적") + &word_paragraph(amount)));
    server.files.write("a.docx", version("100만 원"));
    server.files.write("b.docx", version("900만 원"));
    let ran = server.call("run_command", shell("cp b.docx a.docx", "copy /y b.docx a.docx"));
    server.restart();
    let listed = server.call("list_changes", json!({"with_diff": true}));
    assert_eq!(listed["changes"][0]["diff"], "@@ -1,2 +1,2 @@\n 견적\n-100만 원\n+900만 원\n");

    let undone = server.undo(&ran);
    assert_eq!(pick(&undone["files"][0], &["additions", "deletions"]), json!([1, 1]));
    assert_eq!(server.files.bytes("a.docx"), version("100만 원"));
    let events = server.events(&undone["task_id"]);
    let planned = events.iter().find(|event| event["type"] == "file/planned").unwrap();
    let diff = json!({"task_id": undone["task_id"], "artifact_id": planned["data"]["changes"][0]["diff_ref"]});
    assert_has(text(&server.call("read_artifact", diff)["content"]), &["-900만 원\n+100만 원\n"]);
}
