//! `onputer doctor`. `scripts/browser` tries the tunnel stage through a real HTTPS proxy.

use crate::harness::*;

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
    check(json!({"port": address.port()}), &["port", "server"], "--port");
    files.write("../.onputer/history/11111111-1111-4111-8111-111111111111/events.jsonl", "damaged\n");
    check(json!({}), &["history"], "--quarantine");
    drop(server);
    #[cfg(unix)]
    {
        std::fs::set_permissions(files.config(), std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
        check(json!({}), &["privacy", "history", "server"], "chmod");
    }
}
