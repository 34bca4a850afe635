//! Changes that were made through a root inside the workspace, through one around it, or under its earlier path.

use onputer_testkit::*;

use crate::console::Browser;

/// A server whose first root has the second in it, as `app`.
struct NestedRoots {
    server: Server,
    outer: Client,
    inner: Client,
}

fn nested_roots() -> NestedRoots {
    let files = Sandbox::empty();
    files.write_all(&[("app/a", "1\n2\n3\n"), ("private", "outside\n")]);
    files.configure(json!({"roots": [files.root, files.root.join("app")]}));
    let server = Server::on(&files);
    NestedRoots { outer: server.in_workspace(0), inner: server.in_workspace(1), server }
}

/// A connection with full access to the inner root, and to no other.
fn connect_to_inner(server: &Server) -> Client {
    let root = server.files.root.join("app");
    let add = ["connections", "add", "--name", "inner", "--access", "full", "--workspace", root.to_str().unwrap()];
    Client::new(&server.origin, server.files.run(&add).stdout.trim())
}

fn create(client: &Client, task_id: &Value, path: &str) -> String {
    client.text("write_file", json!({"path": path, "content": "new\n", "task_id": task_id}))
}

fn overwrite(client: &Client, path: &str, [old, new]: [&str; 2]) -> String {
    client.text("write_file", json!({"path": path, "content": new, "expected_hash": sha256(old)}))
}

fn move_file(client: &Client, path: &str, to: &str) -> String {
    client.text("manage_files", json!({"operations": [{"action": "move", "path": path, "to": to}]}))
}

fn listed_paths(client: &Client, arguments: Value) -> Value {
    column(&client.call("list_changes", arguments)["changes"], "path")
}

fn paths(files: &Sandbox) -> Vec<String> {
    files.tree().into_keys().collect()
}

/// Each way to name a task's only change, with short ids.
fn targets(task_id: &Value, result: &str) -> [Value; 4] {
    [
        json!({"target_task_id": text(task_id)[..8]}),
        target(&result.to_owned()),
        json!({"since": word_after(result, "operation_id")}),
        json!({"since": "2001-01-01T00:00:00Z"}),
    ]
}

#[test]
fn the_outer_root_lists_what_was_done_through_the_inner() {
    let NestedRoots { server: _server, outer, inner } = nested_roots();
    let task_id = inner.start_task();
    create(&inner, &task_id, "d/b");
    for filter in [json!({}), json!({"task_id": task_id}), json!({"path": "app"}), json!({"path": "app/d/b"})] {
        assert_eq!(listed_paths(&outer, filter), json!(["app/d/b"]));
    }
    assert_eq!(listed_paths(&outer, json!({"path": "d"})), json!([]));
    assert_has(&outer.text("list_changes", json!({"with_diff": true})), &["+new"]);
}

#[test]
fn either_root_undoes_what_was_done_through_the_other() {
    let NestedRoots { server, outer, inner } = nested_roots();
    for (author, path, undoer) in [(&inner, "d/b", &outer), (&outer, "app/d/b", &inner)] {
        for way in 0..4 {
            let task_id = author.start_task();
            let created = create(author, &task_id, path);
            undoer.text("undo_changes", targets(&task_id, &created)[way].clone());
            assert!(!server.files.exists("app/d"), "{path} {way}");
        }
    }
}

#[test]
fn paths_are_those_of_the_workspace_that_undoes() {
    let NestedRoots { server, outer, inner } = nested_roots();
    let task_id = inner.start_task();
    create(&inner, &task_id, "b");
    create(&inner, &task_id, "c");
    outer.text("undo_changes", json!({"target_task_id": task_id, "paths": ["app/b"]}));
    assert_eq!(paths(&server.files), ["app/a", "app/c", "private"]);
}

#[test]
fn a_command_in_the_inner_root_is_undone_from_the_outer() {
    let NestedRoots { server, outer, inner } = nested_roots();
    outer.chat_undo(&inner.text("run_command", shell("rm a", "del a")));
    assert_eq!(server.files.text("app/a"), "1\n2\n3\n");
}

#[test]
fn a_change_is_undone_once_whichever_root_is_asked() {
    let NestedRoots { server, outer, inner } = nested_roots();
    let edited = overwrite(&inner, "a", ["1\n2\n3\n", "1\n2\n3\n3\n"]);
    server.files.write("app/a", "mine\n2\n3\n3\n");
    let undone = outer.chat_undo(&edited);
    assert_eq!(inner.chat_undo(&edited), "It has been undone already.");
    inner.chat_undo(&undone);
    assert_eq!(outer.chat_undo(&undone), "It has been undone already.");
    assert_eq!(server.files.text("app/a"), "mine\n2\n3\n3\n");
}

#[test]
fn undos_that_arrive_together_through_both_roots_run_once() {
    let NestedRoots { server, outer, inner } = nested_roots();
    let edited = overwrite(&inner, "a", ["1\n2\n3\n", "1\n2\n3\n3\n"]);
    server.files.write("app/a", "mine\n2\n3\n3\n");
    let replies = std::thread::scope(|scope| {
        let undos = [&outer, &inner, &outer, &inner].map(|client| scope.spawn(|| client.chat_undo(&edited)));
        undos.map(|undo| undo.join().unwrap())
    });
    assert_eq!(replies.iter().filter(|reply| *reply == "It has been undone already.").count(), 3);
    assert_eq!(server.files.text("app/a"), "mine\n2\n3\n");
}

#[test]
fn the_inner_root_undoes_only_its_part_of_a_task() {
    let NestedRoots { server, outer, .. } = nested_roots();
    let task_id = outer.start_task();
    for path in ["app/b", "apple", "outside"] {
        create(&outer, &task_id, path);
    }
    connect_to_inner(&server).text("undo_changes", json!({"target_task_id": task_id}));
    assert_eq!(paths(&server.files), ["app/a", "apple", "outside", "private"]);
    outer.text("undo_changes", json!({"target_task_id": task_id}));
    assert_eq!(paths(&server.files), ["app/a", "private"]);
}

#[test]
fn the_inner_root_is_told_no_name_from_outside() {
    let NestedRoots { server, outer, .. } = nested_roots();
    server.files.write(".gitignore", "*.log\n");
    let command = "echo x > app/b && echo x > hidden && echo x > hidden.log && echo x > hidden.key";
    let ran = outer.text("run_command", shell(command, command));
    move_file(&outer, "private", "app/arrived");
    move_file(&outer, "app/a", "hidden-too");
    let inner = connect_to_inner(&server);
    assert_eq!(listed_paths(&inner, json!({})), json!(["a", "arrived", "b"]));
    let listed = inner.text("list_changes", json!({"with_diff": true}));
    let undone = inner.text("undo_changes", json!({"since": word_after(&ran, "operation_id")}));
    for reply in [listed, undone] {
        assert!(!reply.contains("hidden") && !reply.contains("private"), "{reply}");
    }
}

#[test]
fn the_inner_root_cannot_read_or_add_to_a_task_of_the_outer() {
    let NestedRoots { server, outer, .. } = nested_roots();
    let task_id = outer.start_task();
    create(&outer, &task_id, "app/b");
    let inner = connect_to_inner(&server);
    inner.refuses("read_task", json!({"task_id": task_id}), "task_not_found");
    inner.refuses("write_file", json!({"path": "c", "content": "", "task_id": task_id}), "task_not_found");
}

#[test]
fn the_inner_root_does_not_find_a_call_that_changed_nothing_in_it() {
    let NestedRoots { server, outer, .. } = nested_roots();
    let created = create(&outer, &Value::Null, "outside");
    connect_to_inner(&server).refuses("undo_changes", target(&created), "operation_not_found");
}

#[test]
fn a_move_across_the_border_is_left_to_the_outer_root() {
    let NestedRoots { server, outer, inner } = nested_roots();
    let first_tree = server.files.tree();
    let moves = [move_file(&outer, "private", "app/arrived"), move_file(&outer, "app/a", "left")];
    let since = json!({"since": word_after(&moves[0], "operation_id")});
    assert_has(&warnings(&inner.text("undo_changes", since.clone())), &["moved into or out of", "a, arrived"]);
    assert_eq!(paths(&server.files), ["app/arrived", "left"]);
    outer.text("undo_changes", since);
    assert_eq!(server.files.tree(), first_tree);
}

#[test]
fn the_inner_root_knows_of_an_undo_that_followed_its_file_outside() {
    let NestedRoots { server, outer, inner } = nested_roots();
    let edited = overwrite(&inner, "a", ["1\n2\n3\n", "edited\n"]);
    move_file(&outer, "app/a", "left");
    outer.chat_undo(&edited);
    assert_eq!(server.files.text("left"), "1\n2\n3\n");
    assert_has(&inner.text("list_changes", json!({})), &["; undone"]);
    inner.chat_undo(&edited);
    assert_eq!(paths(&server.files), ["left", "private"]);
}

#[test]
fn the_console_undoes_a_task_of_an_inner_root_that_has_been_removed() {
    let NestedRoots { server, inner, .. } = nested_roots();
    let task_id = inner.start_task();
    create(&inner, &task_id, "b");
    server.reconfigure(json!({}));
    Browser::sign_in(&server).undo_task(text(&task_id));
    assert!(!server.files.exists("app/b"));
}

#[test]
fn a_files_history_in_the_console_has_the_calls_of_both_roots() {
    let NestedRoots { server, outer, inner } = nested_roots();
    let task_id = outer.start_task();
    create(&outer, &task_id, "app/b");
    overwrite(&inner, "b", ["new\n", "through-inner\n"]);
    let browser = Browser::sign_in(&server);
    let history = browser.link(&format!("/tasks/{}", text(&task_id)), "/file");
    assert_has(&browser.page(&history), &["through-inner"]);
    assert_has(&browser.page(&browser.link(&history, "/undo")), &["app/b", "through-inner"]);
}

/// Wine does not keep a folder's time of birth.
#[cfg(unix)]
mod renamed {
    use std::fs;

    use super::*;

    /// Renames the first root, and starts the server again with it and these further roots.
    fn rename_root(server: &mut Server, name: &str, more_roots: &[&str]) {
        server.kill();
        let new_root = server.files.home.join(name);
        fs::create_dir_all(new_root.parent().unwrap()).unwrap();
        fs::rename(&server.files.root, &new_root).unwrap();
        server.files.root = new_root.clone();
        let mut roots = vec![new_root];
        for name in more_roots {
            roots.push(server.files.home.join(name));
            fs::create_dir_all(server.files.home.join(name)).unwrap();
        }
        server.files.configure(json!({"roots": roots}));
        server.restart();
    }

    /// A client that names the workspace at this place in the config.
    fn in_root(server: &Server, position: usize) -> Client {
        let workspaces = server.call("list_workspaces", json!({}))["workspaces"].take();
        let config: Value = serde_json::from_slice(&fs::read(server.files.config()).unwrap()).unwrap();
        let listed = workspaces.as_array().unwrap().iter().find(|listed| listed["path"] == config["roots"][position]);
        server.in_workspace(listed.unwrap()["id"].as_u64().unwrap() as usize)
    }

    #[test]
    fn a_renamed_root_undoes_what_was_done_under_its_old_paths() {
        let mut server = Server::start();
        for way in 0..4 {
            let task_id = in_root(&server, 0).start_task();
            let created = create(&in_root(&server, 0), &task_id, "a");
            rename_root(&mut server, &format!("moved/{way}"), &[]);
            assert_has(&in_root(&server, 0).text("list_changes", json!({"task_id": task_id})), &["added a"]);
            in_root(&server, 0).text("undo_changes", targets(&task_id, &created)[way].clone());
            assert!(!server.files.exists("a"), "{way}");
        }
    }

    #[test]
    fn an_old_id_chooses_the_renamed_root() {
        let mut server = Server::start();
        create(&server, &Value::Null, "a");
        let ran = server.text("run_command", shell("rm a", ""));
        rename_root(&mut server, "renamed", &["unrelated"]);
        server.chat_undo(&ran);
        assert!(server.files.exists("a"));
    }

    #[test]
    fn a_task_of_the_old_path_takes_no_new_calls() {
        let mut server = Server::start();
        let task_id = server.start_task();
        create(&server, &task_id, "a");
        rename_root(&mut server, "renamed", &[]);
        server.refuses("write_file", json!({"path": "b", "content": "", "task_id": task_id}), "task_not_found");
    }

    #[test]
    fn the_owner_undoes_a_task_of_the_old_path() {
        let mut server = Server::start();
        let task_ids = [server.start_task(), server.start_task()];
        create(&server, &task_ids[0], "a");
        create(&server, &task_ids[1], "b");
        rename_root(&mut server, "renamed", &["unrelated"]);
        assert_has(&server.files.run(&["changes", "--task", text(&task_ids[0])]).stdout, &["1 change in"]);
        server.files.run(&["undo", "--yes", "--task", text(&task_ids[0])]);
        assert_eq!(paths(&server.files), ["b"]);
        Browser::sign_in(&server).undo_task(text(&task_ids[1]));
        assert!(!server.files.exists("b"));
    }

    #[test]
    fn a_new_folder_at_the_old_path_has_changes_of_its_own() {
        let mut server = Server::start();
        create(&server, &Value::Null, "old");
        rename_root(&mut server, "renamed", &["작업 폴더"]);
        create(&in_root(&server, 1), &Value::Null, "new");
        assert_eq!(listed_paths(&in_root(&server, 0), json!({})), json!(["old"]));
        assert_eq!(listed_paths(&in_root(&server, 1), json!({})), json!(["new"]));
    }

    #[test]
    fn nested_roots_that_are_renamed_together_keep_each_others_changes() {
        let NestedRoots { mut server, outer, inner } = nested_roots();
        create(&outer, &Value::Null, "app/b");
        create(&outer, &Value::Null, "outside");
        create(&inner, &Value::Null, "c");
        rename_root(&mut server, "renamed", &["renamed/app"]);
        assert_eq!(listed_paths(&in_root(&server, 0), json!({})), json!(["app/b", "app/c", "outside"]));
        assert_eq!(listed_paths(&in_root(&server, 1), json!({})), json!(["b", "c"]));
    }

    #[test]
    fn a_link_to_a_moved_root_brings_in_none_of_its_changes() {
        let mut server = Server::start();
        create(&server, &Value::Null, "a");
        rename_root(&mut server, "moved/작업 폴더", &["other"]);
        let home_name = server.files.home.file_name().unwrap();
        std::os::unix::fs::symlink("../moved", server.files.home.join("other").join(home_name)).unwrap();
        assert_eq!(listed_paths(&in_root(&server, 1), json!({})), json!([]));
    }
}
