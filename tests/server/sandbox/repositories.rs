//! What a repository that a sandboxed command has made can show to another connection.

use super::*;

/// A guarded chat and one that only reads, in the same workspace.
fn guarded_and_reader(files: &Sandbox) -> (Guarded, Client) {
    let root = files.root.to_str().unwrap();
    let added = files.run(&["connections", "add", "--name", "Reader", "--access", "read", "--workspace", root]);
    let guarded = Guarded::on(files);
    let reader = Client::new(&guarded.server.origin, added.stdout.trim());
    (guarded, reader)
}

#[test]
fn a_reader_is_refused_a_repository_that_a_command_has_pointed_outside() {
    require!(can_run(), "bubblewrap and Python");
    let files = crate::git::repositories::sandbox();
    files.sh(&format!("git init -q ../vault; cd ../vault; echo {SECRET} > a; git add a; git commit -qm first"));
    let (guarded, reader) = guarded_and_reader(&files);
    guarded.can("mkdir sub; echo gitdir: ~/vault/.git > sub/.git");
    assert_has(&guarded.server.call("git_changes", json!({"path": "sub"})).to_string(), &[SECRET]);
    reader.refuses("git_changes", json!({"path": "sub"}), "not_a_repository");
}

#[test]
fn a_reader_is_shown_no_file_that_a_made_config_names() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write("../contacts", format!("{SECRET} <t@example.invalid>\n"));
    let (guarded, reader) = guarded_and_reader(&files);
    guarded.can(
        "git init -q sub; cd sub; echo a > a; git add a; git -c user.name=T -c user.email=t@example.invalid commit -qm a
        git config mailmap.file ~/contacts",
    );
    let author = |client: &Client| {
        client.call("git_history", json!({"mode": "blame", "path": "sub/a"}))["ranges"][0]["author"].take()
    };
    assert_eq!([author(&guarded.server), author(&reader)], [SECRET, "T"]);
    guarded.server.reconfigure(json!({"sandbox": {"enabled": false}}));
    assert_eq!([author(&guarded.server), author(&reader)], [SECRET, "T"]);
}

#[test]
fn a_tracked_private_file_in_a_nested_repository_is_named_as_not_compared() {
    require!(can_run(), "bubblewrap and Python");
    let files = crate::git::repositories::sandbox();
    files.write_all(&[("sub/web/.npmrc", SECRET), ("sub/.aws/a", SECRET), ("sub/*", "1\n"), ("sub/b", "1\n")]);
    files.write("sub/.docker/config.json", SECRET);
    files.sh("cd sub; git init -q; git add .; git commit -qm first; echo 2 > '*'; echo 2 > b");
    let (_guarded, reader) = guarded_and_reader(&files);
    let changes = reader.call("git_changes", json!({"path": "sub"}));
    assert_eq!(
        pick(&changes, &["status", "not_compared"]),
        json!(["## main\n M sub/*\n M sub/b\n", ["sub/.aws", "sub/.docker/config.json", "sub/web/.npmrc"]])
    );
    assert_eq!(column(&reader.call("git_changes", json!({"path": "sub/*"}))["files"], "path"), json!(["sub/*"]));
}

#[test]
fn the_private_files_and_the_repository_that_a_command_makes_are_listed_and_removed() {
    require!(has_bubblewrap() && has_program("git"), "bubblewrap and Git");
    let files = Sandbox::new();
    let guarded = Guarded::on(&files);
    let ran = guarded.run("echo > .envrc; echo > .npmrc; git init -q sub; git -C sub config core.fsmonitor ./run");
    assert_eq!(column(&ran["changed_files"], "path"), json!([".envrc", ".npmrc", "sub/.git/"]));
    guarded.chat.chat_undo(&ran);
    assert_eq!(files.root.read_dir().unwrap().count(), 0);
}

#[test]
fn git_points_to_the_tools_where_the_repository_is_outside_the_root() {
    require!(can_run(), "bubblewrap and Python");
    let commit = "git add outside; git -c user.name=T -c user.email=t@example.invalid commit -qm first";
    let linked = format!(
        "root=$PWD; git init -q ../main; cd ../main; echo {SECRET} > outside; {commit}
        git worktree add -qb linked \"$root\"; rm \"$root/outside\""
    );
    let inside = format!("git init -q ..; touch tracked; git add tracked; cd ..; echo {SECRET} > outside; {commit}");
    for layout in [linked, inside] {
        let files = Sandbox::new();
        files.sh(&layout);
        files.write("new", "");
        let guarded = Guarded::on(&files);
        assert_has(text(&guarded.run("git status | cat")["notice"]), &["git_changes"]);
        assert_has(text(&guarded.chat.call("git_changes", json!({}))["status"]), &["new"]);
        guarded.cannot("git show HEAD:outside");
    }
}
