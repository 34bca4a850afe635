//! git_changes, and what holds for git_history too.

use onputer_testkit::*;

#[test]
fn changes_cover_untracked_files_and_withhold_private_ones() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    let files = &server.files;
    files.write_all(
        &[("한글 a.txt", "old\n"), (".env", "SECRET=1\n"), ("gone", "x\n"), ("*", "star\n")]
            [..if cfg!(windows) { 3 } else { 4 }],
    );
    files.commit("first");
    files.write_all(&[
        ("한글 a.txt", "new\nmore\n"),
        (".env", "SECRET=2\n"),
        ("d/new", "fresh\n"),
        ("k.pem", "SECRET"),
    ]);
    std::fs::remove_file(files.root.join("gone")).unwrap();
    let index = files.bytes(".git/index");
    let changes = server.call("git_changes", json!({}));
    let expected = json!([
        {"path": "d/new", "status": "untracked", "additions": 1, "deletions": 0},
        {"path": "gone", "status": "deleted", "additions": 0, "deletions": 1},
        {"path": "한글 a.txt", "status": "modified", "additions": 2, "deletions": 1},
    ]);
    assert_eq!(pick(&changes, &["files", "withheld_paths"]), json!([expected, [".env", "k.pem"]]));
    assert_has(text(&changes["diff"]), &["+fresh\n", "+++ b/한글 a.txt", "-old\n+new\n"]);
    assert_has(text(&changes["status"]), &["## main", "한글"]);
    assert_eq!(files.bytes(".git/index"), index);
    if cfg!(unix) {
        assert_eq!(server.call("git_changes", json!({"path": "*"}))["diff"], "");
    }
    files.git(&["add", "-A"]);
    let staged = server.call("git_changes", json!({"staged": true}));
    assert_eq!(column(&staged["files"], "status"), json!(["added", "deleted", "modified"]));
    files.commit("second");
    files.git(&["mv", ".env", "plain"]);
    let renamed = server.call("git_changes", json!({"staged": true}));
    let shown = server.call("git_history", json!({"mode": "show"}));
    assert!(!json!([changes, staged, renamed, shown]).to_string().contains("SECRET"));
    for revision in ["HEAD:.env", files.git(&["rev-parse", "HEAD:.env"]).trim(), "--output=x"] {
        server.refuses("git_history", json!({"mode": "show", "revision": revision}), "unknown_revision");
        server.refuses("git_history", json!({"revision": revision}), "unknown_revision");
    }
}

#[test]
fn pages_of_a_diff_add_up_to_gits_own() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server.files.write_all(&[("a", ""), ("b", "")]);
    server.files.commit("first");
    server.files.write_all(&[("a", &"가나다 \"x\"\n".repeat(6000)), ("b", &"y".repeat(70_000))]);
    let (mut diff, mut page) = (String::new(), json!({"next_offset": 0, "truncated": true}));
    while page["truncated"] == true {
        page = server.call("git_changes", json!({"offset": page["next_offset"]}));
        diff += text(&page["diff"]);
    }
    assert_eq!(diff, server.files.git(&["diff"]));
}

#[test]
fn a_workspace_inside_a_repository_sees_only_its_part() {
    require!(has_program("git"), "Git");
    let files = Sandbox::empty();
    files.write_all(&[("in/a", "1\n"), ("outside", "1\n")]);
    files.commit("first");
    files.write_all(&[("in/a", "2\n"), ("outside", "2\n")]);
    files.configure(json!({"roots": [files.root.join("in")]}));
    let server = Server::on(&files);
    for result in [server.call("git_changes", json!({})), server.call("git_history", json!({"mode": "show"}))] {
        assert_eq!(column(&result["files"], "path"), json!(["a"]));
        assert!(!result.to_string().contains("outside"));
    }
}

#[cfg(unix)]
#[test]
fn nothing_in_the_repositorys_config_starts_a_program() {
    let server = Server::start();
    let files = &server.files;
    files.write_all(&[("a", "1\n"), ("b", "1\n"), (".gitattributes", "* diff=x\nb filter=x\n")]);
    files.commit("first");
    files.write_all(&[("a", "2\n"), ("b", "2\n")]);
    for key in [
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.x.textconv",
        "diff.x.command",
        "filter.x.clean",
        "filter.x.process",
    ] {
        files.git(&["config", key, "touch ../ran; true"]);
    }
    files.git(&["config", "filter.x.required", "true"]);
    let changes = server.call("git_changes", json!({}));
    assert_has(text(&changes["diff"]), &["-1\n+2\n"]);
    assert_eq!(changes["not_compared"], json!(["b"]));
    server.text("open_workspace", json!({}));
    for mode in ["log", "show", "blame"] {
        server.text("git_history", json!({"mode": mode, "path": "a"}));
    }
    assert!(!files.exists("../ran"));
    files.git(&["ls-files", "--others"]);
    assert!(files.exists("../ran"), "plain Git runs them");
}

#[test]
fn a_missing_git_is_named() {
    let files = Sandbox::new();
    let server = Server::launch(&files, files.onputer().env("PATH", &files.root));
    server.refuses("git_changes", json!({}), "git_missing");
    assert_eq!(server.call("open_workspace", json!({})).get("git"), None);
}

#[test]
fn a_summary_has_the_counts_of_the_diff_and_none_of_its_text() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server.files.write_all(&[("a", "one\ntwo\n"), (".env", "A=1\n")]);
    server.files.commit("first");
    server.files.write_all(&[("a", "one\n2\n3\n"), ("new", "x\ny\n"), (".env", "A=2\n")]);
    let (whole, summary) =
        (server.call("git_changes", json!({})), server.call("git_changes", json!({"summary": true})));
    assert_eq!(column(&summary["files"], "additions"), json!([2, 2]));
    assert_eq!(summary, with(whole, json!({"diff": "", "next_offset": 2})));
}
