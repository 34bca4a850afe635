//! What is kept so that no work is done twice. None of it may change an answer.

use std::fs;
use std::path::PathBuf;

use onputer_testkit::*;

fn look_around(server: &Server) -> Value {
    let calls = [
        ("inspect_project", json!({})),
        ("inspect_project", json!({"path": "pkg"})),
        ("search_code", json!({"query": "shared_name", "kind": "references"})),
        ("search_code", json!({"query": "FUNCTION_1", "exact": false})),
        ("search_code", json!({"query": "함수"})),
        ("analyze_changes", json!({"paths": ["pkg/m0.py", "Base.java"]})),
    ];
    calls.into_iter().map(|(tool, arguments)| server.call(tool, arguments)).collect()
}

fn project() -> Sandbox {
    let files = Sandbox::new();
    for number in 0..110 {
        let used = if number % 10 == 0 { "shared_name" } else { "other__name" };
        files.write(
            &format!("pkg/m{number}.py"),
            format!("from pkg import m0\ndef function_{number}():\n    {used}()\n"),
        );
    }
    files.write_all(&[
        ("pkg/k.py", "def 함수(): pass\n"),
        ("Base.java", "class Base {}"),
        ("User.java", "class User { Base b; }"),
    ]);
    let_files_settle();
    files
}

/// What a server with no memory says.
fn seen_afresh(files: &Sandbox) -> Value {
    let other = Sandbox::empty();
    other.configure(json!({"roots": [files.root]}));
    look_around(&Server::on(&other))
}

fn saved_index(files: &Sandbox) -> PathBuf {
    fs::read_dir(files.history().join("code")).unwrap().next().unwrap().unwrap().path()
}

/// The size and the time of modification stay.
pub fn replace_unseen(path: PathBuf, old: &str, new: &str) {
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap().replacen(old, new, 1)).unwrap();
    // Wine has no time of change apart from this one.
    if cfg!(unix) {
        fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
    }
}

#[test]
fn a_later_look_at_a_large_project_is_the_same_as_a_first() {
    let files = project();
    for number in 0..1000 {
        let name = if number % 50 == 0 { format!("n{number}.py") } else { format!("{number}.txt") };
        files.write(&format!("more/{}/{}/{name}", number % 7, number % 3), "shared_name()\n");
    }
    let server = Server::on(&files);
    let references = || server.call("search_code", json!({"query": "shared_name", "kind": "references"}));
    let first = references();
    assert_eq!((&first["total"], references()), (&json!(31), first.clone()));

    fs::rename(files.root.join("more/1"), files.root.join("more/1-moved")).unwrap();
    files.write("more/2/.gitignore", "*.py\n");
    assert_eq!(references()["total"], 28);
    assert_eq!(look_around(&server), seen_afresh(&files));
}

#[test]
fn every_edit_shows_in_a_remembered_project_with_the_server_running_or_not() {
    let files = project();
    let mut server = Server::on(&files);
    let first = look_around(&server);
    assert_eq!((&first[2]["total"], look_around(&server)), (&json!(11), first.clone()));

    for round in [1, 2] {
        if round == 2 {
            server.kill();
        }
        replace_unseen(files.root.join(format!("pkg/m{round}.py")), "other__name", "shared_name");
        fs::rename(files.root.join(format!("pkg/m{round}0.py")), files.root.join(format!("moved{round}.py"))).unwrap();
        files.write("package.json", json!({"main": format!("main{round}.js")}).to_string());
        files.write(&format!("main{round}.js"), "");
        if round == 2 {
            server = Server::on(&files);
        }
        let seen = look_around(&server);
        assert_eq!(seen[2]["total"], 11 + round);
        assert_eq!(seen, seen_afresh(&files));
    }
    // These two writes share a tick of the clock, with a look between them.
    for (name, total) in [("shared_name", 14), ("other__name", 13)] {
        files.write("pkg/m3.py", format!("{name}()"));
        assert_eq!(look_around(&server)[2]["total"], total);
    }
}

#[test]
fn a_saved_index_may_be_damaged_cut_or_deleted() {
    let files = project();
    let mut server = Server::on(&files);
    let first = look_around(&server);
    let whole = fs::read(saved_index(&files)).unwrap();
    assert!(memchr::memmem::find(&whole, b"function_1").is_none(), "it holds no source");
    let mut flipped = whole.clone();
    let at = memchr::memmem::rfind(&whole, b"pkg\x01\x02m0").unwrap();
    flipped[at] = b'x';
    for content in [Some(&flipped[..]), Some(&whole[..whole.len() / 2]), Some(b"text"), None] {
        server.kill();
        match content {
            Some(content) => fs::write(saved_index(&files), content).unwrap(),
            None => fs::remove_dir_all(files.history().join("code")).unwrap(),
        }
        server = Server::on(&files);
        assert_eq!(look_around(&server), first);
    }
}

#[cfg(target_os = "linux")]
pub fn bytes_read(server: &Server) -> usize {
    let account = fs::read_to_string(format!("/proc/{}/io", server.pid())).unwrap();
    account.lines().next().unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn an_inspection_after_a_restart_reads_no_unchanged_source_again() {
    let files = project();
    let padding = "# a comment\n".repeat(80_000);
    files.write("pkg/z_large.py", &padding);
    let_files_settle();
    let mut server = Server::on(&files);
    server.text("inspect_project", json!({}));
    server.restart();
    let before = bytes_read(&server);
    assert_eq!(server.call("inspect_project", json!({}))["coverage"]["parsed_files"], 114);
    assert!(bytes_read(&server) - before < padding.len() / 2);
    assert_eq!(server.call("search_code", json!({"query": "shared_name", "kind": "references"}))["total"], 11);
}

#[test]
fn a_saved_index_that_is_deleted_meanwhile_is_written_again() {
    let files = project();
    let server = Server::on(&files);
    server.text("inspect_project", json!({}));
    fs::remove_dir_all(files.history().join("code")).unwrap();
    files.write("pkg/m1.py", "changed = 1");
    server.text("inspect_project", json!({}));
    let saved = fs::read(saved_index(&files)).unwrap();
    for path in files.tree().keys() {
        assert!(memchr::memmem::find(&saved, path.as_bytes()).is_some(), "{path} is not saved");
    }
}
