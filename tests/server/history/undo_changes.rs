//! undo_changes.

use onputer_testkit::*;

use crate::files::apply_patch::arguments;

fn replace(server: &Server, task_id: &Value, path: &str, [old, new]: [&str; 2]) -> String {
    server.chat_edit(&server.files, task_id, path, [old, new])
}

fn patch(server: &Server, task_id: &Value, body: &str) -> String {
    let patch = format!("*** Begin Patch\n{body}\n*** End Patch");
    server.text("apply_patch", with(arguments(server, &patch), json!({"task_id": task_id})))
}

/// Only an undo that has changed something can be undone in its turn.
fn is_applied(undone: &str) -> bool {
    undone.lines().any(|line| line.starts_with("operation_id "))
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
    server.text("apply_patch", with(arguments(&server, patch), json!({"task_id": task_id})));
    server.text("run_command", with(shell("true", "exit 0"), json!({"task_id": task_id})));
    let after = server.files.tree();
    server.restart();
    let preview = server.call("undo_changes", json!({"target_task_id": task_id, "dry_run": true}));
    assert_eq!(
        (column(&preview["files"], "action"), &server.files.tree()),
        (json!(["move", "create", "delete"]), &after)
    );
    let undone = server.call("undo_changes", json!({"target_task_id": task_id}));
    assert_eq!((server.files.tree(), server.files.exists("new")), (before, false));
    assert_eq!(undone.get("warnings"), None);
    server.text("undo_changes", json!({"target_task_id": undone["task_id"]}));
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
    let undo = json!({"target_task_id": task_id, "target_operation_id": word_after(&first, "operation_id")});
    server.text("undo_changes", undo.clone());
    assert_eq!(server.files.text("a"), "1\n2\nthree\n4\n5\nmine\n");
    assert_eq!(server.text("undo_changes", undo), "It has been undone already.");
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
    server.text("write_file", json!({"path": "made", "content": "new\n", "task_id": task_id}));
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
        let edited = server.edit(&server.files, &Value::Null, "a", ["key", "name"]);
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
        server.text("apply_patch", arguments(&server, "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    server.chat_undo(&applied);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_repeat_changes_nothing_beside_a_hand_edit_after_a_restart_and_without_the_index() {
    let settings = "host\nport\ndebug\nverbose\nname\n";
    for (start, edit, by_hand) in
        [(settings, ["debug\nverbose\n", ""], ["port", "port 2"]), ("a\n{\nb\n}\nc\n", ["}\n", "}\n}\n"], ["a", "A"])]
    {
        let mut server = Server::start();
        server.files.write("a", start);
        let edited = server.edit(&server.files, &Value::Null, "a", edit);
        server.files.write("a", server.files.text("a").replace(by_hand[0], by_hand[1]));
        assert_eq!(server.undo(&edited)["applied"], true);
        let index = server.files.history().join("index.db");
        let mishaps: [&dyn Fn(); 3] = [&|| {}, &|| std::fs::remove_file(&index).unwrap(), &|| {
            std::fs::write(&index, "not a database, though long enough to be taken for one").unwrap();
        }];
        for mishap in mishaps {
            assert_eq!(
                pick(&server.undo(&edited), &["applied", "files", "reason"]),
                json!([false, [], "It has been undone already."])
            );
            server.kill();
            mishap();
            server.restart();
        }
        assert_eq!(server.undo(&edited)["applied"], false);
        assert_eq!(server.files.text("a"), start.replace(by_hand[0], by_hand[1]));
    }
}

#[test]
fn a_task_is_undone_after_some_of_its_calls_were() {
    let server = Server::start();
    server.files.write_all(&[
        ("code", "1\n2\n3\nfn b() {\n}\n"),
        ("line", "v0\n"),
        ("moved", "m\n1\n2\n"),
        ("gone", "g\n"),
    ]);
    let task_id = server.start_task();
    let insertion = replace(&server, &task_id, "code", ["3\n", "3\nfn a() {\n}\n"]);
    replace(&server, &task_id, "code", ["fn b", "fn c"]);
    let [_, second, third] =
        [["v0", "v1"], ["v1", "v2"], ["v2", "v3"]].map(|edit| replace(&server, &task_id, "line", edit));
    let moving = patch(&server, &task_id, "*** Update File: moved\n*** Move to: there\n*** Delete File: gone");
    server.files.write("code", server.files.text("code").replace('2', "two"));
    for call in [insertion, third, second, moving] {
        assert!(is_applied(&server.chat_undo(&call)));
    }
    server.files.write_all(&[("moved", "mine\n"), ("gone", "mine\n")]);
    server.text("undo_changes", json!({"target_task_id": task_id}));
    assert_eq!(
        ["code", "line", "moved", "gone"].map(|path| server.files.text(path)),
        ["1\ntwo\n3\nfn b() {\n}\n", "v0\n", "mine\n", "mine\n"]
    );
}

#[test]
fn an_undo_with_nothing_to_do_says_why() {
    let server = Server::start();
    let reason = |arguments| server.text("undo_changes", arguments);
    assert_eq!(reason(json!({"target_task_id": server.start_task()})), "No file change is on record for it.");
    let created = server.call("write_file", json!({"path": "a", "content": "x"}));
    let deleted = patch(&server, &Value::Null, "*** Delete File: a");
    assert_eq!(reason(target(&created)), "The files are already as they were.");
    // The creation was hidden, not undone.
    server.chat_undo(&deleted);
    assert_eq!((is_applied(&server.chat_undo(&created)), server.files.exists("a")), (true, false));
    for arguments in
        [json!({}), json!({"since": "yesterday"}), with(target(&created), json!({"since": created["operation_id"]}))]
    {
        server.refuses("undo_changes", arguments, "invalid_argument");
    }
    server.refuses("undo_changes", json!({"since": created["task_id"]}), "operation_not_found");
}

#[test]
fn an_edit_is_undone_where_its_file_has_moved_to() {
    let server = Server::start();
    server.files.write("a", "1\n2\n3\n");
    let edited = replace(&server, &Value::Null, "a", ["1", "one"]);
    let first = patch(&server, &Value::Null, "*** Update File: a\n*** Move to: b");
    patch(&server, &Value::Null, "*** Update File: b\n*** Move to: d/c");
    server.text("undo_changes", json!({"target_operation_id": word_after(&edited, "operation_id"), "paths": ["d"]}));
    assert_eq!(server.files.hashes(), json!({"d/c": sha256("1\n2\n3\n")}));
    assert_has(&server.refuses("undo_changes", target(&first), "undo_conflict"), &["d/c: moved again"]);
}

#[test]
fn since_goes_back_to_a_moment_and_keeps_what_was_done_by_hand() {
    let server = Server::start();
    server.files.write("a", "1\n2\n3\n4\n5\n");
    let earlier = replace(&server, &Value::Null, "a", ["1", "one"]);
    let moment = jiff::Timestamp::now().display_with_offset(jiff::tz::offset(9)).to_string();
    let first = replace(&server, &Value::Null, "a", ["3", "three"]);
    server.chat_undo(&earlier);
    server.text("run_command", shell("echo > made", "echo.> made"));
    server.files.write_all(&[("a", &server.files.text("a").replace('5', "mine")), ("own", "")]);
    let now = server.files.tree();
    for since in [&moment, word_after(&first, "operation_id")] {
        let undone = server.text("undo_changes", json!({"since": since}));
        assert_eq!(server.files.hashes(), json!({"a": sha256("one\n2\n3\n4\nmine\n"), "own": sha256("")}));
        assert!(!is_applied(&server.text("undo_changes", json!({"since": since}))));
        server.chat_undo(&undone);
        assert_eq!(server.files.tree(), now);
    }
}

#[test]
fn paths_take_back_some_files_and_the_rest_can_follow() {
    let server = Server::start();
    let added = patch(&server, &Value::Null, "*** Add File: 새/a\n+a\n*** Add File: 새/b\n+b\n*** Add File: 새것\n+c");
    let undone = server.text("undo_changes", with(target(&added), json!({"paths": ["./새/a", "typo"]})));
    assert_eq!(Vec::from_iter(server.files.tree().into_keys()), ["새/b", "새것"]);
    assert_has(&warnings(&undone), &["typo"]);
    server.refuses("undo_changes", with(target(&added), json!({"paths": ["../x"]})), "outside_workspace");
    server.chat_undo(&added);
    assert_eq!((server.files.tree(), server.files.exists("새")), (Tree::new(), false));
}

#[test]
fn a_shared_folder_goes_with_the_last_file_in_it() {
    let server = Server::start();
    let [first, second] =
        ["d/e/a", "d/e/b"].map(|path| server.text("write_file", json!({"path": path, "content": ""})));
    server.chat_undo(&first);
    assert!(server.files.exists("d/e/b"));
    server.chat_undo(&second);
    assert!(!server.files.exists("d"));
}

#[test]
fn an_undo_is_bound_to_its_dry_run() {
    let server = Server::start();
    server.files.write("a", "1\n2\n3\n");
    let task_id = server.start_task();
    replace(&server, &task_id, "a", ["1", "one"]);
    let preview = || server.call("undo_changes", json!({"target_task_id": task_id, "dry_run": true}))["plan"].take();
    let confirmed = |plan| json!({"target_task_id": task_id, "expected_plan": plan});
    let plan = preview();
    server.text("write_file", json!({"path": "b", "content": "", "task_id": task_id}));
    server.refuses("undo_changes", confirmed(plan), "plan_changed");
    let plan = preview();
    server.files.write("a", "one\n2\nmine\n");
    server.refuses("undo_changes", confirmed(plan), "plan_changed");
    let shown = server.text("undo_changes", json!({"target_task_id": task_id, "dry_run": true}));
    assert_eq!(word_after(&shown, "plan"), preview());
    assert!(is_applied(&server.text("undo_changes", confirmed(preview()))));
    assert_eq!(server.files.hashes(), json!({"a": sha256("1\n2\nmine\n")}));
}

#[test]
fn a_conflict_gives_the_lines_in_the_present_file() {
    let server = Server::start();
    server.files.write("a", utf16("1\r\n2\r\n3\r\n"));
    let edited = replace(&server, &Value::Null, "a", ["3", "셋"]);
    server.files.write("a", utf16("0\r\n1\r\n2\r\n삼\r\n사\r\n"));
    let error = server.attempt("undo_changes", target(&edited)).unwrap()["error"].take();
    assert_has(text(&error["message"]), &["a: lines 4-5"]);
    assert_eq!(
        error["details"]["conflicts"],
        json!([{"path": "a", "cause": "changed", "lines": [{"start": 4, "end": 5}]}])
    );
}

#[test]
fn undos_that_arrive_together_run_once() {
    let server = Server::start();
    server.files.write("a", "a\n}\nb\n");
    let edited = replace(&server, &Value::Null, "a", ["}\n", "}\n}\n"]);
    server.files.write("a", "A\n}\n}\nb\n");
    let applied = std::thread::scope(|scope| {
        let undos = [(); 6].map(|()| scope.spawn(|| is_applied(&server.chat_undo(&edited))));
        undos.into_iter().map(|undo| undo.join().unwrap()).filter(|is_applied| *is_applied).count()
    });
    assert_eq!((applied, server.files.text("a").as_str()), (1, "A\n}\nb\n"));
}

#[test]
fn an_undo_whose_record_is_lost_is_not_run_again() {
    let mut server = Server::start();
    server.files.write("a", "a\n}\n");
    let edited = replace(&server, &Value::Null, "a", ["}\n", "}\n}\n"]);
    let undone = server.call("undo_changes", target(&edited));
    server.kill();
    let history = server.files.history();
    std::fs::remove_file(
        history.join(text(&undone["task_id"])).join(format!("{}.undo", text(&undone["operation_id"]))),
    )
    .unwrap();
    std::fs::remove_file(history.join("index.db")).unwrap();
    server.restart();
    server.refuses("undo_changes", target(&edited), "originals_unavailable");
}

#[test]
fn the_versions_of_a_large_file_share_their_bytes() {
    let server = Server::start();
    let random = &mut seeded(1);
    let start: String =
        (0..100_000).map(|line| format!("{line}: {:x}{:x}\n", random.u128(..), random.u32(..))).collect();
    server.files.write("big", &start);
    let task_id = server.start_task();
    let stored = || Sandbox::files_in(&server.files.history()).values().map(Vec::len).sum::<usize>();
    replace(&server, &task_id, "big", ["\n1: ", "\none: "]);
    let after_first = stored();
    for line in [20_000, 50_000, 80_000] {
        replace(&server, &task_id, "big", [&format!("\n{line}: "), "\nchanged: "]);
    }
    assert!(stored() - after_first < start.len() / 10, "{} bytes for three edits", stored() - after_first);
    server.text("undo_changes", json!({"target_task_id": task_id}));
    assert!(server.files.text("big") == start);
}

#[cfg(unix)]
#[test]
fn a_private_folder_comes_back_private() {
    let server = Server::start();
    server.files.sh("mkdir -p d/e; echo x > d/e/a; chmod 700 d; chmod 750 d/e");
    let before = server.files.exact_tree();
    let deleted = patch(&server, &Value::Null, "*** Delete File: d/e/a");
    assert!(!server.files.exists("d"));
    let undone = server.text("undo_changes", with(target(&deleted), json!({"paths": ["d/e/a"]})));
    assert_eq!(server.files.exact_tree(), before);
    server.chat_undo(&undone);
    server.chat_undo(&deleted);
    assert_eq!(server.files.exact_tree(), before);
}

/// Writes each version of `f` in turn, with a line for each letter.
fn write_versions(server: &Server, task_id: &Value, versions: &[&str]) -> Vec<String> {
    let write = |version: &&str| {
        let hash = sha256(server.files.bytes("f"));
        let arguments = json!({"path": "f", "content": as_lines(version), "expected_hash": hash, "task_id": task_id});
        server.text("write_file", arguments)
    };
    versions.iter().map(write).collect()
}

pub fn as_lines(letters: &str) -> String {
    letters.chars().map(|letter| format!("{letter}\n")).collect()
}

#[test]
fn lines_changed_side_by_side_come_back_in_their_order_whatever_was_undone_first() {
    let server = Server::start();
    server.files.write("f", as_lines("abcd"));
    for (versions, undone_first) in [(&["bcd", "bCd", "Cd", "nCd"][..], 2), (&["acd", "cd"], 1)] {
        for is_call_by_call in [true, false] {
            let task_id = server.start_task();
            let calls = write_versions(&server, &task_id, versions);
            calls[..undone_first].iter().for_each(|call| drop(server.chat_undo(call)));
            if is_call_by_call {
                calls[undone_first..].iter().rev().for_each(|call| drop(server.chat_undo(call)));
            } else {
                server.text("undo_changes", json!({"target_task_id": task_id}));
            }
            assert_eq!(server.files.text("f"), as_lines("abcd"), "{versions:?}");
        }
    }
}

/// Takes each step in one task, and then undoes them all, both as that task and since its start. A step is `write PATH`,
/// `delete PATH`, `mkdir PATH`, or `undo N` for the step with that index. `first` is a file, or a folder if it ends in `/`.
#[track_caller]
fn check_first_tree_comes_back(first: &str, steps: &[&str]) {
    for is_by_task in [true, false] {
        let server = Server::start();
        match first.strip_suffix('/') {
            Some(folder) => std::fs::create_dir(server.files.root.join(folder)).unwrap(),
            None => drop(server.files.write(first, "first")),
        }
        let state = || (server.files.tree(), server.files.root.join("e").is_dir());
        let first_state = state();
        let task_id = server.start_task();
        let mut calls = Vec::<String>::new();
        for step in steps {
            calls.push(match step.split_once(' ').unwrap() {
                ("undo", index) => server.chat_undo(&calls[index.parse::<usize>().unwrap()]),
                ("write", path) => {
                    server.text("write_file", json!({"path": path, "content": step, "task_id": task_id}))
                }
                (action, path) => server.text(
                    "manage_files",
                    json!({"operations": [{"action": action, "path": path}], "task_id": task_id}),
                ),
            });
        }
        let last_state = state();
        let since = word_after(&calls[0], "operation_id");
        let all = if is_by_task { json!({"target_task_id": task_id}) } else { json!({"since": since}) };
        let undone = server.text("undo_changes", all.clone());
        assert_eq!(state(), first_state, "{steps:?}");
        assert!(!is_applied(&server.text("undo_changes", all)), "{steps:?}");
        if is_applied(&undone) {
            server.chat_undo(&undone);
            assert_eq!(state(), last_state, "the redo of {steps:?}");
        }
    }
}

#[test]
fn a_path_that_was_a_file_and_a_folder_by_turns_comes_back_as_it_was_at_first() {
    check_first_tree_comes_back(
        "e/",
        &["delete e", "write e", "delete e", "write e/b", "delete e", "mkdir e", "undo 3"],
    );
    check_first_tree_comes_back("e", &["delete e", "write e/b", "delete e", "mkdir e", "undo 1"]);
    check_first_tree_comes_back("e/", &["delete e", "write e", "delete e", "undo 0"]);
    check_first_tree_comes_back("e", &["delete e", "write e/b", "delete e", "undo 0"]);
    check_first_tree_comes_back("e", &["delete e", "write e/a", "write e/b", "undo 1"]);
    check_first_tree_comes_back("e", &["delete e", "write e", "delete e", "undo 0", "delete e", "mkdir e"]);
}

#[test]
fn a_folder_whose_changes_were_undone_out_of_order_ends_as_it_was_at_first() {
    check_first_tree_comes_back("other", &["write e/b", "delete e", "mkdir e", "undo 0"]);
    check_first_tree_comes_back("e/", &["delete e", "mkdir e", "delete e", "undo 0"]);
    check_first_tree_comes_back("e/", &["delete e", "mkdir e", "delete e", "undo 0", "undo 3", "mkdir e"]);
}

#[test]
fn a_file_does_not_come_back_in_place_of_the_owners_empty_folder() {
    let server = Server::start();
    server.files.write("e", "first");
    let deleted = patch(&server, &Value::Null, "*** Delete File: e");
    std::fs::create_dir(server.files.root.join("e")).unwrap();
    assert_has(&server.refuses("undo_changes", target(&deleted), "undo_conflict"), &["e: something else"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_of_millions_of_lines_is_merged_in_bounded_memory() {
    let server = Server::start();
    let middle: String = (0..7_000_000).map(|line| format!("{line}\n")).collect();
    server.files.write("big", format!("{middle}last\n"));
    let appended = server.text("run_command", shell("echo more >> big", ""));
    server.files.write("big", format!("mine\n{middle}last\nmore\n"));
    server.chat_undo(&appended);
    assert!(server.files.text("big") == format!("mine\n{middle}last\n"));
    assert!(server.peak_memory_mib() < 600, "{} MiB", server.peak_memory_mib());
}
