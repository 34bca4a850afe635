//! The ways in which a private file could come into a command's sight although its path is hidden.

use super::*;

#[test]
fn a_command_is_ended_when_the_owner_replaces_a_hidden_file() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write("app/.env", "old");
    let guarded = Guarded::on(&files);
    let reader = "trap '' TERM; echo up; until [ -e go ]; do sleep 0.02; done; cat app/.env";
    let start = |client: &Client, command: &str| {
        client.call("run_command", json!({"command": command, "wait_for": "up", "wait_seconds": 45}))
    };
    let read = |client: &Client, started: &Value| {
        client
            .call("read_process", json!({"process_id": started["process_id"], "wait_for": "never", "wait_seconds": 45}))
    };
    let control = start(&guarded.server, reader);
    let saves =
        ["echo {} > new; mv new app/.env", "rm app/.env; echo {} > app/.env", "mv app/.env old; echo {} > app/.env"];
    for (save, command) in saves.into_iter().zip([reader, reader, &format!("({reader}) &")]) {
        let started = start(&guarded.chat, command);
        files.sh(&save.replace("{}", SECRET));
        wait_until("it has ended", || read(&guarded.chat, &started)["background_children"].is_null());
        let ended = read(&guarded.chat, &started);
        assert_eq!(ended["output"], "up\n", "{ended}");
        assert_has(text(&ended["notice"]), &["app/.env was replaced"]);
    }
    files.write("go", "");
    assert_has(text(&read(&guarded.server, &control)["output"]), &[SECRET]);
}

#[test]
fn a_command_goes_on_when_a_hidden_file_is_written_in_place_or_it_makes_one() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write(".env", "old");
    let guarded = Guarded::on(&files);
    let command = "echo > own.key; echo up; until [ -e go ]; do sleep 0.02; done; ! cat .env";
    let started = guarded.chat.call("run_command", json!({"command": command, "wait_for": "up", "wait_seconds": 45}));
    files.sh(&format!("echo {SECRET} > .env; touch go"));
    let to_the_end = json!({"process_id": started["process_id"], "wait_for": "never", "wait_seconds": 45});
    assert_eq!(guarded.chat.call("read_process", to_the_end)["exit_code"], 0);
}

#[test]
fn the_objects_are_hidden_once_the_index_or_the_history_holds_a_private_file() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write_all(&[("a", "a"), (".env.example", "A="), ("lib/certifi/cacert.pem", "public")]);
    files.commit("first");
    let guarded = Guarded::on(&files);
    let git = "git -c safe.directory='*' -c user.name=T -c user.email=t@example.invalid";
    assert_eq!(guarded.can("git show HEAD:a"), "a");
    files.write(".env", SECRET);
    files.sh(&format!("{git} add -f .env"));
    guarded.cannot("git show :.env");
    files.sh(&format!("{git} commit -qm second; {git} rm -q .env; {git} commit -qm third"));
    guarded.cannot("git show HEAD~:.env");
    guarded.cannot("find .git/objects -type f | grep -q .");
    assert_has(text(&guarded.run("git log | cat")["notice"]), &["git_history", "`unconfined`", "`sandbox.read`"]);
    assert_eq!(pick(&guarded.run("cat a"), &["output", "notice"]), json!(["a", null]));
    files.sh(&format!("{git} reset -q --hard HEAD~2; {git} reflog expire --expire=now --all; {git} gc -q --prune=now"));
    assert_eq!(guarded.can("git show HEAD:a"), "a");
}

#[test]
fn the_owner_agrees_by_naming_the_repository_or_its_private_files() {
    require!(can_run(), "bubblewrap and Python");
    for (named, can_read) in [(".git", true), ("tests/old.key", true), ("tests", false)] {
        let files = Sandbox::new();
        files.write("tests/old.key", "key");
        files.commit("first");
        files.configure(json!({"sandbox": {"read": [files.root.join(named)]}}));
        assert_eq!(Guarded::on(&files).run("git show HEAD:tests/old.key")["output"] == "key", can_read, "{named}");
    }
}
