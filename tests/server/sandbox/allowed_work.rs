//! What still works inside. `benches/run sandbox` runs the tests of real projects.

use super::*;

#[test]
fn toolchains_in_the_home_folder_run_and_their_changes_are_undone() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write_all(&[
        ("../apps/tool-1/bin/tool", "#!/bin/sh\ncat ~/apps/tool-1/lib/data ~/.m2/repository/a > made; rm old\n"),
        ("../apps/tool-1/lib/data", "library\n"),
        ("../apps/other-1/bin/other", "#!/bin/sh\ncat ~/apps/other-1/share/data\n"),
        ("../apps/other-1/share/data", "shared\n"),
        ("../.m2/repository/a", "cache\n"),
        ("../.m2/settings.xml", SECRET),
        ("../apps/tool-1/login", SECRET),
        ("old", "old"),
    ]);
    files.sh("cd ..; chmod +x apps/*/bin/*; ln -s tool-1 apps/current; mkdir -p .local/bin; ln -s ~/apps/other-1/bin/other .local/bin");
    let path = format!("{0}/apps/current/bin:{0}/.local/bin:/usr/bin:/bin", files.home.display());
    let (guarded, before) = (Guarded::with(&files, &[("PATH", &path)]), files.tree());
    let ran = guarded.run("tool && other");
    assert_eq!((&ran["output"], files.text("made")), (&json!("shared\n"), "library\ncache\n".to_owned()));
    assert_eq!(pick(&ran, &["background_children", "notice", "approved"]), json!([null, null, null]));
    assert_eq!(guarded.chat.call("list_processes", json!({}))["processes"][0]["sandboxed"], true);
    guarded.chat.chat_undo(&ran);
    assert_eq!(files.tree(), before);
    guarded.cannot("cat ~/.m2/settings.xml");
    guarded.cannot("cat ~/apps/tool-1/login");
}

#[test]
fn the_cargo_that_runs_these_tests_runs_a_test() {
    require!(has_bubblewrap(), "bubblewrap");
    let server = Server::start();
    server.files.write_all(&[
        ("Cargo.toml", "[package]\nname = \"demo\"\nedition = \"2021\"\n"),
        ("src/lib.rs", "#[test]\nfn writes() { std::fs::write(\"made\", \"\").unwrap() }\n"),
        (".gitignore", "target\n"),
    ]);
    let guarded = Guarded { chat: server.connect("guarded").0, server };
    let ran = guarded.run("cargo test --lib");
    assert_has(text(&ran["output"]), &["1 passed"]);
    assert_eq!(column(&ran["changed_files"], "path"), json!(["Cargo.lock", "made"]));
}

#[test]
fn the_config_adds_paths_but_not_what_is_denied_in_them() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write_all(&[
        ("../data/a", "a"),
        ("../data/.env", SECRET),
        ("../out/.env", SECRET),
        ("test.pem", "b"),
        ("real.pem", SECRET),
    ]);
    let read =
        json!(["~/data", "~/gone", files.root.join("test.pem"), "~/.onputer", "~/.onputer/config.json", "/proc"]);
    files.configure(json!({"sandbox": {"read": read, "write": ["~/out"]}}));
    let guarded = Guarded::on(&files);
    guarded.can("cat ~/data/a test.pem > ~/out/made");
    assert_eq!(files.text("../out/made"), "ab");
    let sees_the_server = format!("cat /proc/{}/cmdline", guarded.server.pid());
    for attempt in [
        "echo x > ~/data/a",
        "cat ~/data/.env",
        "cat ~/out/.env",
        "cat real.pem",
        "cat ~/.onputer/config.json",
        &sees_the_server,
    ] {
        guarded.cannot(attempt);
    }
    for (sandbox, problem) in
        [(json!({"reed": []}), "sandbox"), (json!({"read": ["/"]}), "whole computer"), (json!(true), "`read`")]
    {
        files.configure(json!({"sandbox": sandbox}));
        assert_has(&files.run(&["connections", "list"]).stderr, &[problem]);
    }
}

#[test]
fn a_terminal_takes_input_and_ctrl_c_reaches_only_the_program() {
    require!(can_run(), "bubblewrap and Python");
    let guarded = Guarded::on(&Sandbox::new());
    let started = guarded.chat.call(
        "run_command",
        json!({"command": "exec python3 -q", "tty": true, "wait_for": ">>> ", "wait_seconds": 45}),
    );
    let type_in = |input: &str, wait_for: &str| {
        let call =
            json!({"process_id": started["process_id"], "input": input, "wait_for": wait_for, "wait_seconds": 45});
        guarded.chat.call("write_process", call)
    };
    type_in("x = '한' + '글'; print(x); import time; time.sleep(100)\n", "한글");
    assert_eq!(
        pick(&type_in("\u{3}", "(?s)KeyboardInterrupt.*>>> "), &["returned", "state", "sandboxed"]),
        json!(["match", "running", true])
    );
    assert_eq!(type_in("print(x * 2)\n", "한글한글")["returned"], "match");
    assert_eq!(pick(&type_in("exit(3)\n", "never"), &["exit_code", "background_children"]), json!([3, null]));
}

#[test]
fn background_children_go_on_until_a_stop_or_the_servers_death() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    let mut guarded = Guarded::on(&files);
    // The lock is held for as long as the child lives, whatever its number is outside.
    let is_held = || std::fs::File::open(files.root.join("lock")).unwrap().try_lock().is_err();
    let start = |guarded: &Guarded| {
        let ran = guarded.run("exec 9>lock; flock 9; setsid sleep 100 &");
        assert_eq!((pick(&ran, &["exit_code", "background_children"]), is_held()), (json!([0, true]), true));
        json!({"process_id": ran["process_id"], "wait_seconds": 45})
    };
    guarded.chat.text("stop_process", start(&guarded));
    assert!(!is_held() && !files.exists(".git"));
    let timed_out = guarded.chat.call("run_command", with(shell("sleep 100", ""), json!({"timeout_seconds": 1})));
    assert_eq!(pick(&timed_out, &["state", "not_ended"]), json!(["timed_out", null]));
    start(&guarded);
    guarded.server.kill();
    wait_until("the child has ended", || !is_held());
    assert!(files.exists(".git"));
    drop(Server::launch(&files, &mut files.onputer_as_ordinary_user()));
    assert!(!files.exists(".git"));
}

#[test]
fn a_failure_that_looks_like_the_sandboxs_doing_says_so() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write_all(&[(".env", "A=1"), ("../notes.txt", "")]);
    files.commit("first");
    let guarded = Guarded::on(&files);
    let port = guarded.server.origin.rsplit(':').next().unwrap();
    let connect = python(&format!(r#"socket.create_connection(("127.0.0.1", {port}))"#));
    for command in [
        "cat .env",
        "cat ~/notes.txt",
        "touch ~/a | tail",
        "git add -A",
        "git diff",
        "cd /tmp && git init -q r && git -C r commit --allow-empty -m a",
        "rm .env",
        "no-such-program",
        &connect,
    ] {
        assert_has(guarded.run(command)["notice"].as_str().unwrap_or(command), &["sandbox", "`unconfined`"]);
    }
    for command in ["false", "cat missing", "cat \"$PWD/missing\"", "echo Permission denied"] {
        assert_eq!(guarded.run(command)["notice"], Value::Null, "{command}");
    }
    assert_eq!(guarded.server.call("run_command", shell("touch /usr/a", ""))["notice"], Value::Null);
}

#[test]
fn a_denied_file_that_is_deleted_while_a_command_starts_is_not_made_anew() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    let guarded = Guarded::on(&files);
    std::thread::scope(|scope| {
        // One of these may fail to start, if its mount is taken away under it.
        let commands = scope.spawn(|| (0..15).for_each(|_| drop(guarded.run("true"))));
        let mut number = 0;
        while !commands.is_finished() {
            files.write(&format!("{}.key", number + 1), "key");
            drop(std::fs::remove_file(files.root.join(format!("{number}.key"))));
            number += 1;
            guarded.server.text("list_workspaces", json!({}));
        }
    });
    assert_eq!(Vec::from_iter(files.tree().into_values()), [b"key"]);
}

#[test]
fn a_program_that_links_into_its_package_runs() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    let script = |needed: &str| format!("#!/bin/sh\ncd \"$(dirname \"$(readlink -f \"$0\")\")\" && cat {needed}\n");
    files.write("../pnpm/bin/pnpm.cjs", script("../package.json ../dist/a"));
    files.write("../global/node_modules/yarn/cli.js", script("package.json ../needed/a"));
    files.write_all(&[
        ("../pnpm/package.json", "1"),
        ("../pnpm/dist/a", "2"),
        ("../global/node_modules/yarn/package.json", "3"),
        ("../global/node_modules/needed/a", "4"),
    ]);
    let credentials = ["pnpm/login", "pnpm/dist/.npmrc", "global/login", "global/node_modules/yarn/.npmrc"];
    for path in credentials {
        files.write(&format!("../{path}"), SECRET);
    }
    files.sh("cd ..; chmod +x pnpm/bin/* global/*/yarn/cli.js; mkdir -p x/bin; ln -s ~/pnpm/bin/pnpm.cjs x/bin/pnpm
        ln -s ../../global/node_modules/yarn/cli.js x/bin/yarn");
    let guarded = Guarded::with(&files, &[("PATH", &format!("{}/x/bin:/usr/bin:/bin", files.home.display()))]);
    assert_eq!(guarded.can("pnpm && yarn"), "1234");
    for path in credentials {
        guarded.cannot(&format!("cat ~/{path}"));
    }
}

#[test]
fn git_stash_gets_a_notice_however_the_command_ends() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write("a", "1");
    files.commit("first");
    files.write("a", "2");
    let guarded = Guarded::on(&files);
    for command in ["git stash", "git -C . stash -q 2>/dev/null; true"] {
        assert_has(text(&guarded.run(command)["notice"]), &["read-only", "`unconfined`"]);
    }
    assert_eq!(guarded.run("git stash list")["notice"], Value::Null);
    guarded.cannot("git -c user.name=T -c user.email=t@example.invalid stash");
}

#[test]
fn chromium_is_told_what_it_needs() {
    require!(can_run() && has_program("/usr/bin/chromium"), "bubblewrap, Python and Chromium");
    let guarded = Guarded::on(&Sandbox::new());
    for flags in ["", "--no-sandbox"] {
        let ran = guarded.run(&format!("chromium --headless {flags} --dump-dom about:blank"));
        assert_has(ran["notice"].as_str().unwrap_or(&ran.to_string()), &["--user-data-dir", "`unconfined`"]);
    }
    guarded.can(
        "XDG_CONFIG_HOME=/tmp chromium --headless --no-sandbox --user-data-dir=/tmp/profile --dump-dom about:blank",
    );
}
