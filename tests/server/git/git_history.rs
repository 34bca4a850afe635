//! git_history.

use onputer_testkit::*;

#[test]
fn history_gives_the_log_a_commit_and_blame() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server.files.git(&["init", "-q"]);
    assert_eq!(server.call("git_history", json!({}))["commits"], json!([]));
    let commit = |content, message| (server.files.write("a", content), server.files.commit(message)[..12].to_owned()).1;
    let (first, second) = (commit("1\n2\n3\n", "하나"), commit("1\n2\n셋\n", "둘\n\nwhy"));
    server.files.commit("empty");
    let log = server.call("git_history", json!({"path": "a", "limit": 1}));
    assert_eq!((column(&log["commits"], "id"), &log["has_more"]), (json!([second]), &json!(true)));
    assert_eq!(
        column(&server.call("git_history", json!({"revision": format!("{first}..")}))["commits"], "subject"),
        json!(["empty", "둘"])
    );
    let shown = server.call("git_history", json!({"mode": "show", "revision": "HEAD~1"}));
    assert_eq!(pick(&shown["commit"], &["subject", "body"]), json!(["둘", "why"]));
    assert_has(text(&shown["diff"]), &["-3\n+셋\n"]);
    let ranges = server.call("git_history", json!({"mode": "blame", "path": "a"}))["ranges"].take();
    assert_eq!(
        (column(&ranges, "id"), column(&ranges, "content")),
        (json!([first, second]), json!(["1: 1\n2: 2", "3: 셋"]))
    );
}

#[test]
fn a_missing_repository_is_named() {
    require!(has_program("git"), "Git");
    Server::start().refuses("git_history", json!({}), "not_a_repository");
}
