//! `onputer doctor`. `scripts/browser` tries the tunnel stage through a real HTTPS proxy.

use onputer_testkit::*;

/// The failed stages, and their lines.
fn failures(files: &Sandbox) -> (Vec<String>, String) {
    let run = files.run(&["doctor"]);
    assert!(run.code == Some(run.stdout.contains("FAIL").into()) && !run.stdout.contains(TOKEN), "{}", run.stdout);
    let failed: Vec<_> = run.stdout.lines().filter(|line| line.starts_with("FAIL")).collect();
    (failed.iter().map(|line| line.split_whitespace().nth(1).unwrap().to_owned()).collect(), failed.join("\n"))
}

#[test]
fn each_stage_fails_by_itself_and_gives_its_fix() {
    let files = Sandbox::empty();
    assert_eq!(failures(&files).0, ["config"]);
    let server = Server::launch(&files, files.onputer().args(["--root", "작업 폴더", "--port", "0"]));
    let (usual, _) = failures(&files);
    // Wine has no Git, and only pretends to have PowerShell and access lists.
    assert!(usual.is_empty() || (!has_program("git") && usual == ["privacy", "git", "shell"]), "{usual:?}");
    let saved: Value = serde_json::from_slice(&std::fs::read(files.config()).unwrap()).unwrap();
    let check = |changes: Value, stages: &[&str], part: &str| {
        files.configure(with(saved.clone(), changes));
        let (failed, lines) = failures(&files);
        assert_eq!(failed.iter().filter(|stage| !usual.contains(stage)).collect::<Vec<_>>(), stages, "{lines}");
        assert_has(&lines, &[part]);
    };
    let elsewhere = Sandbox::empty();
    elsewhere.configure(json!({"port": server.origin.rsplit(':').next().unwrap().parse::<u16>().unwrap()}));
    assert_has(&failures(&elsewhere).1, &["refuses the token"]);
    check(json!({"roots": ["gone"]}), &["root"], "--workspaces");
    check(json!({"owngit": [{"root": "작업 폴더"}]}), &["owngit"], "origin_unavailable");
    let held = tokio::net::TcpSocket::new_v4().unwrap();
    held.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = held.local_addr().unwrap();
    check(json!({"publicUrl": format!("https://{address}")}), &["tunnel"], "start the tunnel");
    // The running server is still found, though its next start would fail.
    check(json!({"port": address.port()}), &["port"], "--port");
    files.write("../.onputer/history/11111111-1111-4111-8111-111111111111/events.jsonl", "damaged\n");
    check(json!({}), &["history"], "--quarantine");
    drop(server);
    #[cfg(unix)]
    {
        std::fs::set_permissions(files.config(), std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
        check(json!({}), &["privacy", "history", "server"], "chmod");
        check(json!({"port": address.port()}), &["privacy", "port", "history", "server"], "--port");
    }
}

/// The report of `--deep`, and the mark and name of each stage that it tried in the roots.
fn deep(files: &Sandbox, command: &mut std::process::Command) -> (String, Vec<String>) {
    let (temporary, before) = (files.home.join("temporary"), files.tree());
    std::fs::create_dir_all(&temporary).unwrap();
    #[cfg(unix)]
    files.sh("chmod 777 ../temporary");
    let run = Run::of(command.args(["doctor", "--deep"]).envs([("TMPDIR", &temporary), ("TMP", &temporary)]), "");
    assert_eq!(run.code, Some(run.stdout.contains("FAIL").into()), "{}{}", run.stdout, run.stderr);
    assert_eq!((files.tree(), std::fs::read_dir(&files.root).unwrap().count()), (before.clone(), before.len()));
    assert_eq!(std::fs::read_dir(temporary).unwrap().count(), 0, "{}", run.stdout);
    for private in [TOKEN, files.home.to_str().unwrap(), "tunnel.example"] {
        assert!(!run.stdout.contains(private), "{}", run.stdout);
    }
    let tried = run.stdout.lines().skip_while(|line| !line.contains("in a scratch folder"));
    let marked = tried.filter(|line| line.starts_with("ok ") || line.starts_with("FAIL"));
    let stages = marked.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect();
    (run.stdout, stages)
}

#[test]
fn the_deep_trial_uses_the_real_tools_and_leaves_nothing() {
    let files = Sandbox::empty();
    files.write(".gitignore", "*.txt\n");
    let server = Server::launch(&files, files.onputer().args(["--root", "작업 폴더", "--port", "0"]));
    drop(server);
    files.configure(json!({"publicUrl": crate::oauth::ISSUER}));
    let server = Server::on(&files);
    crate::oauth::App::register(&server, json!({})).sign_in("read");
    server.reconfigure(json!({}));
    let (report, stages) = deep(&files, &mut files.onputer());
    assert_has(&report, &[env!("CARGO_PKG_VERSION"), "FAIL  chat", "https://<your tunnel>"]);
    assert_eq!(server.call("list_tasks", json!({}))["tasks"], json!([]));
    let mut expected = vec!["ok write", "ok patch", "ok list", "ok search", "ok undo", "ok changes", "ok stop"];
    if cfg!(windows) {
        expected.push("ok cmd");
    } else {
        expected.extend(["ok sh", "ok terminal"]);
        drop(server);
        files.run(&["connections", "prune"]);
        let (report, _) = deep(&files, &mut files.onputer());
        assert_has(&report, &["Everything works."]);
    }
    if report.contains("every guarantee held") {
        expected.push("ok sandbox");
    }
    assert_eq!(expected.iter().find(|stage| !stages.iter().any(|tried| tried == *stage)), None, "{report}");
}

#[cfg(unix)]
#[test]
fn the_deep_trial_names_a_broken_shell_and_a_root_that_cannot_be_written() {
    let files = Sandbox::empty();
    files.configure(json!({"roots": ["~/잠긴 폴더", files.root], "defaultShell": "zsh"}));
    files.sh("mkdir -m 555 '../잠긴 폴더'; mkdir ../bin; cd ../bin
        printf '#!/bin/sh\\nprintf \"??\\\\n\"\\n' > zsh; printf '#!/bin/sh\\necho blocked by policy; exit 5\\n' > pwsh; chmod 755 *");
    let (report, stages) = deep(
        &files,
        files.onputer_as_ordinary_user().env("PATH", format!("{}/bin:/usr/bin:/bin", files.home.display())),
    );
    let failed = Vec::from_iter(stages.iter().filter(|stage| stage.starts_with("FAIL")));
    assert_eq!(failed, ["FAIL scratch", "FAIL zsh", "FAIL pwsh"], "{report}");
    assert_has(&report, &["no folder can be made in ~/잠긴 폴더", "right to write", "ok    terminal"]);
    assert_has(
        &report,
        &["\"??\", exit code 0; repair zsh", "defaultShell", "\"blocked by policy\", exit code 5; repair pwsh"],
    );

    files.configure(json!({"roots": ["~/잠긴 폴더"], "readOnly": true, "allowCommands": false}));
    let (report, stages) = deep(&files, &mut files.onputer_as_ordinary_user());
    assert_eq!(stages, ["ok write", "ok patch", "ok list", "ok search", "ok undo"], "{report}");
}
