//! No tool leaves the root, follows a link or opens a private file.

use std::fs;
use std::path::Path;

use onputer_testkit::*;

#[track_caller]
fn check_closed(server: &Server, path: &str, code: &str) {
    let hash = sha256("SECRET");
    for (tool, arguments) in [
        ("read_file", json!({"path": path})),
        ("list_files", json!({"path": path})),
        ("search_files", json!({"path": path, "query": "S"})),
        ("read_instructions", json!({"path": path})),
        ("git_changes", json!({"path": path})),
        ("git_history", json!({"path": path, "mode": "blame"})),
        ("write_file", json!({"path": path, "content": "x"})),
        ("edit_file", json!({"path": path, "old_text": "S", "new_text": "x", "expected_hash": hash})),
        ("run_command", json!({"command": "exit 0", "cwd": path})),
    ] {
        server.refuses(tool, arguments, code);
    }
    let patch = json!({"patch": format!("*** Begin Patch\n*** Delete File: {path}\n*** End Patch"), "expected_hashes": {path: hash}});
    let refusal = server.attempt("apply_patch", patch).unwrap();
    assert!([code, "invalid_patch"].contains(&text(&refusal["error"]["code"])), "{refusal}");
}

fn assert_nothing_shows(server: &Server) {
    assert_eq!(server.call("search_files", json!({"query": "SECRET", "include_ignored": true}))["matches"], json!([]));
}

#[test]
fn paths_outside_the_root_are_refused() {
    let server = Server::start();
    let outside = server.files.home.join("작업 폴더2");
    fs::write(&outside, "SECRET").unwrap();
    for path in ["..", "../작업 폴더2", "a/../../작업 폴더2", outside.to_str().unwrap()] {
        check_closed(&server, path, "outside_workspace");
    }
    assert_eq!((fs::read(outside).unwrap(), server.files.tree()), (b"SECRET".to_vec(), Tree::new()));
    server.files.write("a", "in");
    for path in ["x/../a", "../작업 폴더/a", server.files.root.join("a").to_str().unwrap()] {
        assert_eq!(server.read_lines(json!({"path": path})), "1: in");
    }
}

#[test]
fn private_names_are_refused_in_any_case_and_at_any_depth() {
    let server = Server::start();
    let private =
        [".git/config", "a/.GIT/x", ".Env", ".envrc", "a/.env.local", "k.PEM", ".ssh/config", ".npmrc", "id_rsa"];
    private.iter().for_each(|path| drop(server.files.write(path, "SECRET")));
    let before = server.files.tree();
    private.iter().for_each(|path| check_closed(&server, path, "denied_path"));
    assert_nothing_shows(&server);
    assert_eq!(server.files.tree(), before);
    server.files.write_all(&[(".env.example", ""), ("id_rsa.pub", "")]);
    assert_eq!(
        column(&server.call("list_files", json!({}))["entries"], "path"),
        json!([".env.example", "a", "id_rsa.pub"])
    );
    assert!(!server.refuses("read_file", json!({"path": "npmrc"}), "not_found").contains(".npmrc"));
}

#[test]
fn a_link_is_refused_in_any_component_wherever_it_points() {
    let server = Server::start();
    let files = &server.files;
    files.write_all(&[(".git/config", "SECRET"), ("real/a", "plain")]);
    fs::write(files.home.join("outside"), "SECRET").unwrap();
    require!(files.link(Path::new(".git"), "l"), "symbolic links");
    assert!(files.link(&files.home, "real/up") && files.link(&files.home.join("outside"), "file"));
    assert!(files.link(Path::new("real"), "inner") && files.link(Path::new("nowhere"), "dangling"));
    for path in ["l/config", "l", "real/up/outside", "real/up/new/file", "file", "inner/a", "dangling"] {
        check_closed(&server, path, "link_refused");
    }
    assert_nothing_shows(&server);
    assert_eq!(column(&server.call("list_files", json!({}))["entries"], "path"), json!(["real", "real/a"]));
}

#[cfg(unix)]
#[test]
fn a_refused_link_names_the_real_path_only_if_that_may_be_used() {
    let server = Server::start();
    server.files.write_all(&[
        ("node_modules/.pnpm/p@1/node_modules/p/i.js", ""),
        (".git/config", ""),
        ("../outside/a", ""),
    ]);
    server.files.sh("ln -s .pnpm/p@1/node_modules/p node_modules/p; ln -s node_modules twice; ln -s .git g; ln -s ../outside o; ln -s loop loop");
    let refusal = |path: &str| server.refuses("read_file", json!({"path": path}), "link_refused");
    for (path, name) in [("node_modules/p/i.js", "i.js"), ("twice/p/i.js", "i.js"), ("node_modules/p/new/x", "new/x")] {
        assert!(
            refusal(path).ends_with(&format!("use the real path, node_modules/.pnpm/p@1/node_modules/p/{name}")),
            "{path}"
        );
    }
    for path in ["g/config", "o/a", "o/missing", "loop"] {
        assert!(refusal(path).ends_with("it leads to nothing that may be used in this workspace"), "{path}");
    }
}

#[test]
fn a_root_may_be_a_link() {
    let files = Sandbox::empty();
    files.write("real/a", "in");
    require!(files.link(Path::new("real"), "alias"), "symbolic links");
    files.configure(json!({"roots": [files.root.join("alias")]}));
    let server = Server::on(&files);
    for path in ["alias/a", "real/a"] {
        assert_eq!(server.read_lines(json!({"path": files.root.join(path)})), "1: in");
    }
}

#[test]
fn the_servers_own_files_are_denied_wherever_they_are_kept() {
    let files = Sandbox::empty();
    files.write(
        "own/settings.json",
        json!({"roots": [files.root], "port": 0, "token": TOKEN, "historyDir": files.root.join("log")}).to_string(),
    );
    let server = Server::launch(&files, files.onputer().arg("--config").arg(files.root.join("own/settings.json")));
    for path in ["own/settings.json", "OWN/Connection.txt", "log", "log/new"] {
        check_closed(&server, path, "denied_path");
    }
    assert_eq!(column(&server.call("list_files", json!({}))["entries"], "path"), json!(["own"]));
}

#[test]
fn a_decomposed_name_is_found_by_its_composed_form_and_not_renamed() {
    let server = Server::start();
    let decomposed = "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}.md";
    let hash = server.files.write(decomposed, "a");
    assert_eq!(server.read_lines(json!({"path": "한글.md"})), "1: a");
    assert_eq!(
        column(&server.call("search_files", json!({"query": "한글", "mode": "name"}))["matches"], "path"),
        json!([decomposed])
    );
    server.text("edit_file", json!({"path": "한글.md", "old_text": "a", "new_text": "b", "expected_hash": hash}));
    assert_eq!(server.files.tree(), Tree::from([(decomposed.to_owned(), b"b".to_vec())]));
}

#[cfg(unix)]
#[test]
fn a_fifo_is_refused_at_once() {
    let server = Server::start();
    for name in ["pipe", "AGENTS.md", ".gitignore"] {
        assert!(std::process::Command::new("mkfifo").arg(server.files.root.join(name)).status().unwrap().success());
    }
    server.refuses("read_file", json!({"path": "pipe"}), "not_a_file");
    server.refuses("write_file", json!({"path": "pipe", "content": "x"}), "not_a_file");
    server.refuses("search_files", json!({"path": "pipe", "query": "x"}), "not_a_file");
    assert_nothing_shows(&server);
    assert_has(&server.call("open_workspace", json!({}))["instructions"]["warnings"].to_string(), &["AGENTS.md"]);
}

#[cfg(windows)]
#[test]
fn windows_spellings_are_understood_or_refused() {
    let server = Server::start();
    server.files.write("d/a", "in");
    let absolute = server.files.root.join("d").join("a").to_str().unwrap().to_owned();
    for path in [r"d\a", &absolute.to_lowercase(), &format!(r"\\?\{absolute}")] {
        assert_eq!(server.read_lines(json!({"path": path})), "1: in");
    }
    for path in ["d/a:stream", "NUL", "d/con.txt", ".git./config"] {
        check_closed(&server, path, "invalid_path");
    }
}
