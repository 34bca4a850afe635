//! Two servers with different configs and homes, and one folder.

use std::thread;

use onputer_testkit::*;

const ROUNDS: usize = 60;

/// The second server's root is this folder in the first one's.
fn two_servers(inner: &str) -> [Server; 2] {
    let first = Server::start();
    first.files.write_all(&[("inner/a", "end\n"), ("inner/sub/b", "end\n")]);
    let second = Server::with(json!({"roots": [first.files.root.join(inner)]}));
    [first, second]
}

/// Calls `work` on two threads for each server, `ROUNDS` times on each, and gives the names for which it said true.
fn acknowledged(servers: &[Server; 2], work: impl Fn(usize, &str) -> bool + Sync) -> Vec<String> {
    let mut names: Vec<String> = thread::scope(|scope| {
        let work = &work;
        let writer = |number: usize| {
            let names = (0..ROUNDS).map(move |round| format!("{number}-{round}"));
            scope.spawn(move || Vec::from_iter(names.filter(|name| work(number % servers.len(), name))))
        };
        Vec::from_iter((0..4).map(writer)).into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    names.sort();
    names
}

/// Says whether a write went through. The only refusal that may come is that the file has changed.
fn is_made(result: Value) -> bool {
    let code = &result["error"]["code"];
    assert!(code.is_null() || code == "stale_hash", "{result}");
    code.is_null()
}

fn added_lines(files: &Sandbox, path: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(files.text(path).lines().filter(|line| *line != "end").map(str::to_owned));
    lines.sort();
    lines
}

#[test]
fn no_acknowledged_edit_is_lost() {
    let servers = two_servers("inner");
    let made = acknowledged(&servers, |index, name| {
        let path = ["inner/a", "a"][index];
        let hash = servers[index].call("read_file", json!({"path": path}))["sha256"].take();
        let edit = json!({"path": path, "old_text": "end", "new_text": format!("{name}\nend"), "expected_hash": hash});
        is_made(servers[index].attempt("edit_file", edit).unwrap())
    });
    assert!(made.len() > 1);
    assert_eq!(added_lines(&servers[0].files, "inner/a"), made);
}

#[test]
fn a_patch_of_two_files_is_made_whole_or_not_at_all() {
    let servers = two_servers("");
    let paths = ["inner/a", "inner/sub/b"];
    let made = acknowledged(&servers, |index, name| {
        let hashes = servers[index].call("search_files", json!({"query": "end", "with_hashes": true}))["hashes"].take();
        let [one, other] = paths.map(|path| format!("--- {path}\n+++ {path}\n@@\n+{name}\n end\n"));
        let patch = if index == 0 { one + &other } else { other + &one };
        is_made(servers[index].attempt("apply_patch", json!({"patch": patch, "expected_hashes": hashes})).unwrap())
    });
    assert!(made.len() > 1);
    assert_eq!(paths.map(|path| added_lines(&servers[0].files, path)), [made.clone(), made]);
}

#[test]
fn a_write_waits_while_another_server_is_between_its_check_and_its_rename() {
    let servers = two_servers("");
    let write = |content: &str| json!({"path": "inner/a", "content": content, "expected_hash": sha256("end\n")});
    // The steps are the journal, the staging and then the rename.
    servers[0].files.inject("pause", 3);
    thread::scope(|scope| {
        let first = scope.spawn(|| servers[0].call("write_file", write("first")));
        servers[0].files.wait_for_fault();
        let second = scope.spawn(|| servers[1].refuses("write_file", write("second"), "stale_hash"));
        let staged = || Sandbox::files_in(&servers[0].files.root.join("inner")).len() - 2;
        wait_until("both have staged their files", || second.is_finished() || staged() == 2);
        servers[0].files.inject("resume", 1);
        first.join().unwrap();
        second.join().unwrap();
    });
    assert_eq!(servers[0].files.text("inner/a"), "first");
}

#[test]
fn a_refused_write_leaves_the_same_change_that_another_has_made() {
    let delete = json!({"operations": [{"action": "delete", "path": "inner/a"}]});
    for (tool, arguments) in [
        ("write_file", json!({"path": "inner/a", "content": "same", "expected_hash": sha256("end\n")})),
        ("write_file", json!({"path": "inner/new/c", "content": "same"})),
        ("manage_files", delete),
    ] {
        let [slow, quick] = two_servers("");
        // The first step is the journal, which comes after the call has read its files.
        slow.files.inject("pause", 1);
        thread::scope(|scope| {
            let refused = scope.spawn(|| slow.attempt(tool, arguments.clone()).unwrap());
            slow.files.wait_for_fault();
            quick.text(tool, arguments.clone());
            let made = slow.files.tree();
            slow.files.inject("resume", 1);
            assert!(refused.join().unwrap()["error"].is_object(), "{arguments}");
            assert_eq!(slow.files.tree(), made, "{arguments}");
        });
    }
}
