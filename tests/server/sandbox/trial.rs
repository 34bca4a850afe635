//! The programs that the trial runs.

use super::*;

/// What `server_status` says of the sandbox when this script stands in for a program.
fn status_with(program: &str, script: &str) -> Value {
    let files = Sandbox::new();
    files.write(&format!("../tools/{program}"), format!("#!/bin/sh\n{script}\nexec /usr/bin/{program} \"$@\"\n"));
    files.sh("chmod +x ../tools/*");
    let path = format!("{}/tools:/usr/bin:/bin", files.home.display());
    Guarded::with(&files, &[("PATH", &path)]).chat.call("server_status", json!({}))["sandbox"].take()
}

#[test]
fn a_sandbox_in_which_git_or_mktemp_dies_is_not_used() {
    require!(can_run(), "bubblewrap and Python");
    for (program, cause) in [("git", "could not run Git"), ("mktemp", "could not run mktemp")] {
        assert_has(text(&status_with(program, "test -r ~/.gitconfig || exit 128")["reason"]), &[cause]);
    }
}

#[test]
fn a_git_that_is_broken_anyway_does_not_cost_the_sandbox() {
    require!(can_run(), "bubblewrap and Python");
    assert_eq!(status_with("git", "exit 1"), json!({"available": true, "engine": "bubblewrap"}));
}

#[test]
fn a_sandbox_that_is_slow_or_loses_the_folder_or_a_korean_name_is_not_used() {
    require!(can_run(), "bubblewrap and Python");
    let replacing_folder =
        r#"for word; do shift; [ "$last" = --chdir ] && word=/tmp; last=$word; set -- "$@" "$word"; done"#;
    let replacing_name = r#"for word; do shift; set -- "$@" "$(printf %s "$word" | sed 's,보고서,no/such,')"; done"#;
    for (script, cause) in [
        (r#"case "$*" in *"[]") exec sleep 60; esac"#, "took over 5 seconds to start"),
        (replacing_folder, "could not start the default shell in the right folder"),
        (replacing_name, "could not make, rename and delete a file with a Korean name"),
    ] {
        assert_has(text(&status_with("bwrap", script)["reason"]), &[cause]);
    }
}
