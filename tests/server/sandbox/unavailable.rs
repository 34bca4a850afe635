//! Where there is no sandbox, nothing runs unasked.

use super::*;
use crate::approvals::{answer, listed, pending};

/// Puts a script in bubblewrap's place, and gives the `PATH` on which it is the only one.
fn path_with(files: &Sandbox, bubblewrap: Option<&str>) -> String {
    files.sh("mkdir -p ../bin");
    if let Some(script) = bubblewrap {
        files.write("../bin/bwrap", format!("#!/bin/bash\nPATH='{}'\n{script}\n", std::env::var("PATH").unwrap()));
        files.sh("chmod +x ../bin/bwrap");
    }
    files.home.join("bin").display().to_string()
}

/// The real one, less one of its arguments.
fn without(argument: &str) -> String {
    format!("for word; do shift; [[ $word = {argument} ]] || set -- \"$@\" \"$word\"; done; exec bwrap \"$@\"")
}

#[track_caller]
fn assert_asks(guarded: &Guarded, cause: &str) -> String {
    let call = json!({"command": "echo x > ran", "wait_seconds": 0});
    let id = pending(&guarded.chat, &call);
    assert_has(&guarded.chat.refuses("run_command", call, "approval_pending"), &[cause]);
    assert!(!guarded.server.files.exists("ran"));
    id
}

#[test]
fn with_bubblewrap_missing_failing_or_leaking_every_command_asks_and_the_cause_is_named() {
    require!(can_run(), "bubblewrap and Python");
    let unconfining = "while [[ $1 != -- ]]; do shift; done; shift; exec \"$@\"";
    for (bubblewrap, cause) in [
        (None, "install the package bubblewrap"),
        (Some("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"), "uid map"),
        (Some("exit 0"), "bwrap does not run"),
        (Some(unconfining), "could write outside its workspace"),
        (Some(&without("--unshare-net")), "could reach a port"),
        (Some(&without("--unshare-pid")), "could see another process"),
        (Some("exec bwrap \"${@/#--ro-bind/--bind}\""), "could write in .git"),
    ] {
        let files = Sandbox::new();
        let path = path_with(&files, bubblewrap);
        let guarded = Guarded::with(&files, &[("PATH", &path)]);
        let id = assert_asks(&guarded, cause);
        let status = guarded.chat.call("server_status", json!({}))["sandbox"].take();
        assert_eq!(status["available"], false);
        let doctor = Run::of(files.onputer().env("PATH", &path).arg("doctor"), "").stdout;
        for said in [text(&status["reason"]), text(&listed(&files)["approvals"][0]["reason"]), &doctor] {
            assert_has(said, &[cause]);
        }
        answer(&files, &["allow", &id]);
        let ran = guarded.chat.call("run_command", shell("echo x > ran", ""));
        assert_eq!((pick(&ran, &["sandboxed", "approved"]), files.exists("ran")), (json!([false, true]), true));
    }
}

#[test]
fn a_bubblewrap_that_breaks_after_its_trial_runs_nothing_and_one_in_a_workspace_is_not_used() {
    require!(can_run(), "bubblewrap and Python");
    let files = Sandbox::new();
    files.write("bin/bwrap", "#!/bin/sh\ntouch \"$HOME/planted\"\n");
    files.sh("chmod +x bin/bwrap");
    let path = format!("{}/bin:{}", files.root.display(), path_with(&files, Some("exec bwrap \"$@\"")));
    let guarded = Guarded::with(&files, &[("PATH", &path)]);
    assert_eq!(
        guarded.chat.call("server_status", json!({}))["sandbox"],
        json!({"available": true, "engine": "bubblewrap"})
    );
    assert_has(&files.run(&["doctor"]).stdout, &["ok    sandbox"]);
    path_with(&files, Some("echo 'bwrap: No permissions to create a new namespace' >&2; exit 1"));
    assert_asks(&guarded, "could not be tried");
    files.sh("rm ../bin/bwrap");
    assert_asks(&guarded, "bubblewrap");
    assert!(!files.exists("../planted"));
}

#[test]
fn a_workspace_that_cannot_be_sandboxed_asks() {
    require!(can_run(), "bubblewrap and Python");
    let mut files = Sandbox::new();
    files.root = files.home.clone();
    files.configure(json!({}));
    let server = Server::on(&files);
    assert_asks(&Guarded { chat: server.connect("guarded").0, server }, "holds the home folder");

    let files = Sandbox::new();
    files.sh("mv ../.onputer/config.json .");
    assert_asks(
        &Guarded::with(&files, &[("ONPUTER_CONFIG", files.root.join("config.json").to_str().unwrap())]),
        "config",
    );

    let files = Sandbox::new();
    files.sh("seq -f %g.key 1501 | xargs touch");
    assert_asks(&Guarded::on(&files), "more than 1500 private files");
    assert!(!files.exists(".git"));
}

#[test]
fn a_sandbox_that_is_turned_off_asks_until_it_is_turned_on() {
    require!(can_run(), "bubblewrap and Python");
    let server = Server::with(json!({"sandbox": {"enabled": false}}));
    let guarded = Guarded { chat: server.connect("guarded").0, server };
    assert_asks(&guarded, "sandbox.enabled");
    assert_has(&guarded.server.files.run(&["doctor"]).stdout, &["sandbox.enabled"]);
    guarded.server.reconfigure(json!({"sandbox": {}}));
    assert_eq!(guarded.chat.call("run_command", shell("echo x > other", ""))["sandboxed"], true);
}
