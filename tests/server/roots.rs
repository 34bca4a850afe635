//! A root may be anywhere.

use onputer_testkit::*;

/// `scripts/cross` gives wine a share of this kind, and Windows has one for each drive. Wine turns the root back into
/// a path on its drive, so there a unit test beside `Dir` has to stand in for the rest.
#[cfg(windows)]
#[test]
fn a_root_on_a_share_is_listed_searched_written_and_undone() {
    let files = Sandbox::empty();
    let (drive, rest) = files.root.to_str().unwrap().split_once(':').unwrap();
    let share = format!(r"\\localhost\{drive}${rest}");
    require!(std::path::Path::new(&share).is_dir(), "an administrative share");
    files.write("폴더/a", "needle\n");
    files.configure(json!({"roots": [share]}));
    let server = Server::on(&files);
    assert_eq!(column(&server.call("list_files", json!({}))["entries"], "path"), json!(["폴더", "폴더/a"]));
    assert_eq!(server.call("search_files", json!({"query": "needle"}))["matches"][0]["path"], "폴더/a");
    assert_eq!(server.call("read_file", json!({"path": format!(r"{share}\폴더\a")}))["total_lines"], 2);
    let before = files.tree();
    let patch = "*** Update File: 폴더/a\n*** Move to: new/b\n-needle\n+thread\n";
    let moved = server.call("apply_patch", crate::files::apply_patch::arguments(&server, patch));
    assert_eq!((files.text("new/b"), files.exists("폴더")), ("thread\n".to_owned(), false));
    server.chat_undo(&moved);
    assert_eq!(files.tree(), before);
}

#[test]
fn a_root_that_is_away_keeps_its_id_says_why_and_works_when_it_is_back() {
    let files = Sandbox::empty();
    let (drive, unplugged) = (files.home.join("drive"), files.home.join("unplugged"));
    files.write("../unplugged/project/a", "far");
    files.configure(json!({"roots": [drive.join("project"), files.root]}));
    assert_eq!(files.run_with_input(&["--workspaces", "--setup-only"], "\n").code, Some(0));
    // Wine gives a folder's last change as its birth, so two that changed in one tick would pass for one that has moved.
    files.write("a", "near");
    let mut server = Server::on(&files);
    assert_has(&server.log(), &["project", "once it is back"]);
    let check_away = |server: &Server| {
        let listed = server.call("list_workspaces", json!({}))["workspaces"].take();
        assert_has(text(&listed[0]["unavailable"]), &["project"]);
        assert_eq!(pick(&listed[1], &["id", "unavailable"]), json!([1, null]));
        for (tool, arguments) in [
            ("open_workspace", json!({})),
            ("list_files", json!({})),
            ("git_changes", json!({})),
            ("inspect_project", json!({})),
            ("analyze_changes", json!({})),
            ("write_file", json!({"path": "b", "content": ""})),
            ("run_command", shell("true", "echo")),
        ] {
            assert_has(
                &server.in_workspace(0).refuses(tool, arguments, "workspace_unavailable"),
                &["project", "drive"],
            );
        }
        assert_eq!(server.read_lines(json!({"workspace": 1, "path": "a"})), "1: near");
        assert!(!drive.exists());
    };
    check_away(&server);
    std::fs::rename(&unplugged, &drive).unwrap();
    let written = server.call("write_file", json!({"workspace": 0, "path": "b", "content": "new"}));
    std::fs::rename(&drive, &unplugged).unwrap();
    check_away(&server);
    server.restart();
    std::fs::rename(&unplugged, &drive).unwrap();
    let undone = server.undo(&written);
    assert_eq!(undone["applied"], true, "{undone}");
    assert!(!drive.join("project/b").exists());
}

#[cfg(unix)]
#[test]
fn a_linked_root_that_was_away_keeps_its_history_its_grants_and_its_secrets() {
    let files = Sandbox::empty();
    files.sh("ln -s '작업 폴더' ../link; echo secret > token; mkdir ../other");
    let owngit = json!([{"root": "~/link", "credentialFile": "~/link/token"}]);
    files.configure(json!({"roots": ["~/link", "~/other"], "publicUrl": crate::oauth::ISSUER, "owngit": owngit}));
    let mut server = Server::on(&files);
    let tokens = crate::oauth::App::register(&server, json!({})).sign_in("write");
    let written = server.call("write_file", json!({"workspace": 0, "path": "b", "content": "new"}));
    std::fs::rename(&files.root, files.home.join("unplugged")).unwrap();
    server.restart();
    std::fs::rename(files.home.join("unplugged"), &files.root).unwrap();
    let client = crate::oauth::client_of(&server, &tokens);
    assert_eq!(client.undo(&written)["applied"], true);
    client.refuses("read_file", json!({"path": "token"}), "denied_path");
}
