//! Older versions of Git, for which a script around the installed one stands in.

use std::process::Command;

use onputer_testkit::*;

use crate::git::repositories::sandbox;

/// The binary, with a Git that gives this version and, like each before 2.38, knows no `safe.bareRepository`.
fn with_git(files: &Sandbox, version: &str) -> Command {
    let script = format!(
        "#!/bin/bash\nPATH=${{PATH#*:}}\n[[ $1 = --version ]] && exec echo git version {version}
        exec git \"${{@/#safe.bareRepository=/unknown.setting=}}\"\n"
    );
    files.write("../bin/git", script);
    files.sh("chmod +x ../bin/git");
    let mut onputer = files.onputer();
    onputer.env("PATH", format!("{}/bin:{}", files.home.display(), std::env::var("PATH").unwrap()));
    onputer
}

#[test]
fn a_root_dressed_up_as_a_bare_repository_is_refused_by_each_git() {
    let files = sandbox();
    files.sh("git init -q; echo a > a; git add a; git commit -qm dressed; mv .git/* .; rmdir .git
        git config -f config core.worktree \"$PWD\"");
    assert_eq!(files.git(&["log", "--format=%s"]), "dressed\n", "plain Git takes it");
    for mut onputer in [with_git(&files, "2.34.1"), files.onputer()] {
        let server = Server::launch(&files, &mut onputer);
        assert_has(&server.refuses("git_history", json!({}), "git_failed"), &["bare repository"]);
    }
}

#[test]
fn the_tools_refuse_a_git_before_the_least_version_until_it_is_upgraded() {
    let files = sandbox();
    files.commit("first");
    let server = Server::launch(&files, &mut with_git(&files, "2.31.8"));
    assert_has(&server.refuses("git_changes", json!({}), "git_missing"), &["Git 2.31 is too old", "2.32 or later"]);
    with_git(&files, "2.32.0");
    assert_eq!(server.call("git_changes", json!({}))["status"], "## main\n");
}

#[test]
fn doctor_names_the_least_version() {
    let files = sandbox();
    let report = |version| Run::of(with_git(&files, version).arg("doctor"), "").stdout;
    assert_has(&report("2.9.5"), &["FAIL  git       git version 2.9.5 is too old; the Git tools need 2.32 or later"]);
    assert_has(&report("3.0.0"), &["ok    git       git version 3.0.0; the least is 2.32"]);
}
