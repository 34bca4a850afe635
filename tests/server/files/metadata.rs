//! A write changes a file's content and nothing else about it, or says what it could not keep.

use onputer_testkit::*;

fn patch(server: &Server, patch: &str) -> String {
    server.text("apply_patch", crate::files::apply_patch::arguments(server, patch))
}

#[test]
fn splitting_hard_links_is_warned_of() {
    let server = Server::start();
    server.files.write("a", "old\n");
    std::fs::hard_link(server.files.root.join("a"), server.files.home.join("twin")).unwrap();
    let trial = with(
        crate::files::apply_patch::arguments(&server, "*** Update File: a\n-old\n+new\n"),
        json!({"dry_run": true}),
    );
    assert_has(text(&server.call("apply_patch", trial)["warnings"][0]), &["hard links of a"]);
    assert_has(&warnings(&server.chat_edit(&server.files, &Value::Null, "a", ["old", "new"])), &["hard links of a"]);
    assert_eq!(warnings(&patch(&server, "*** Update File: a\n-new\n+newer\n")), "");
}

#[test]
fn a_read_only_file_is_refused_by_every_writer() {
    let files = Sandbox::new();
    files.write_all(&[("a", "old\n"), ("free", "old\n")]);
    let mut permissions = files.root.join("a").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(files.root.join("a"), permissions).unwrap();
    #[cfg(unix)]
    let server = Server::launch(&files, &mut files.onputer_as_ordinary_user());
    #[cfg(windows)]
    let server = Server::on(&files);
    let (before, hash) = (files.tree(), sha256("old\n"));
    let patched = |text: &str| {
        crate::files::apply_patch::arguments(&server, &format!("*** Update File: free\n-old\n+new\n{text}"))
    };
    for (tool, arguments) in [
        ("edit_file", json!({"path": "a", "old_text": "old", "new_text": "new", "expected_hash": hash})),
        ("write_file", json!({"path": "a", "content": "new", "expected_hash": hash})),
        ("apply_patch", with(patched("*** Update File: a\n-old\n+new\n"), json!({"dry_run": true}))),
        ("apply_patch", patched("*** Update File: a\n*** Move to: b\n")),
        ("apply_patch", patched("*** Delete File: a\n")),
    ] {
        assert_has(&server.refuses(tool, arguments, "not_writable"), &["a is read-only"]);
    }
    assert_eq!(files.tree(), before);
}

#[cfg(windows)]
#[test]
fn a_hidden_file_stays_hidden() {
    use std::os::windows::fs::MetadataExt;
    const HIDDEN: u32 = 2;
    let server = Server::start();
    server.files.write("a", "old");
    let path = server.files.root.join("a");
    std::process::Command::new("attrib").arg("+h").arg(&path).output().unwrap();
    let is_hidden = || path.metadata().unwrap().file_attributes() & HIDDEN != 0;
    require!(is_hidden(), "file attributes");
    server.chat_edit(&server.files, &Value::Null, "a", ["old", "new"]);
    assert!(is_hidden());
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        collections::BTreeMap,
        ffi::OsString,
        os::unix::fs::{MetadataExt, chown},
    };

    use super::*;

    const ACCESS_LIST: &str = "system.posix_acl_access";

    /// In the kernel's format: the owner and user 1234 may read and write, and the file's own group may not.
    fn barring_list() -> Vec<u8> {
        let entries: [(u16, u16, u32); 5] = [(1, 6, !0), (2, 6, 1234), (4, 0, !0), (16, 6, !0), (32, 0, !0)];
        let mut list = 2_u32.to_le_bytes().to_vec();
        for (tag, rights, id) in entries {
            list.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
        }
        list
    }

    fn traits(files: &Sandbox, path: &str) -> (String, BTreeMap<OsString, Option<Vec<u8>>>) {
        let path = files.root.join(path);
        let metadata = path.metadata().unwrap();
        let attributes = xattr::list(&path).unwrap().map(|name| (name.clone(), xattr::get(&path, name).unwrap()));
        (format!("{:o} {}:{}", metadata.mode(), metadata.uid(), metadata.gid()), attributes.collect())
    }

    #[test]
    fn metadata_outlasts_every_kind_of_write() {
        let files = Sandbox::new();
        files.write_all(&[("d/a", "old\n"), ("tool", "old\n")]);
        let mut command = files.onputer_as_ordinary_user();
        let set = |name: &str, value: &[u8]| xattr::set(files.root.join("d/a"), name, value).is_ok();
        require!(set(ACCESS_LIST, &barring_list()) && set("user.출처", b"web"), "access lists and attributes");
        // A list that the folder hands down must not reach a file that had none.
        xattr::set(&files.root, "system.posix_acl_default", &barring_list()).unwrap();
        files.sh("chmod 2755 tool");
        let server = Server::launch(&files, command.env("ONPUTER_TEST_FAULT", files.home.join("fault")));
        for path in ["d/a", "tool"] {
            let before = traits(&files, path);
            let edited = server.chat_edit(&files, &Value::Null, path, ["old", "new"]);
            assert_eq!((traits(&files, path), warnings(&edited)), (before.clone(), String::new()));
            server.chat_undo(&edited);
            assert_eq!(traits(&files, path), before);
        }

        xattr::remove(&files.root, "system.posix_acl_default").unwrap();
        let before = traits(&files, "d/a");
        let moving = crate::files::apply_patch::arguments(&server, "*** Update File: d/a\n*** Move to: e/b\n");
        for step in 1.. {
            files.inject("fail", step);
            files.sh("chmod 666 ../fault");
            let outcome = server.attempt("apply_patch", moving.clone()).unwrap();
            if !files.fault_struck() {
                assert_eq!(traits(&files, "e/b"), before);
                server.chat_undo(&outcome);
                break;
            }
            assert_eq!((traits(&files, "d/a"), files.tree().len()), (before.clone(), 2), "a failure at step {step}");
        }
        assert_eq!(traits(&files, "d/a"), before);
        let deleted = patch(&server, "*** Delete File: d/a\n");
        assert_eq!(warnings(&deleted), "");
        server.chat_undo(&deleted);
        assert_eq!(traits(&files, "d/a"), before);
    }

    #[test]
    fn what_a_command_deletes_or_strips_comes_back_with_its_metadata() {
        let files = Sandbox::new();
        files.write("d/a", "old\n");
        for path in ["d", "d/a"].map(|path| files.root.join(path)) {
            let set = |name: &str, value: &[u8]| xattr::set(&path, name, value).is_ok();
            require!(set(ACCESS_LIST, &barring_list()) && set("user.출처", b"web"), "access lists and attributes");
            require!(chown(&path, Some(1234), Some(4321)).is_ok(), "root");
        }
        let before = ["d", "d/a"].map(|path| traits(&files, path));
        let mut server = Server::on(&files);
        for command in ["rm -r d", "chown 0:0 d d/a", "echo new > b; mv b d/a"] {
            let ran = server.text("run_command", shell(command, ""));
            server.restart();
            server.chat_undo(&ran);
            assert_eq!(["d", "d/a"].map(|path| traits(&files, path)), before, "{command}");
        }
    }

    #[test]
    fn an_undo_from_the_command_line_says_what_it_could_not_keep() {
        require!(rustix::process::geteuid().is_root(), "root");
        let files = Sandbox::new();
        let mut command = files.onputer_as_ordinary_user();
        let server = Server::launch(&files, &mut command);
        files.sh("printf old > shared; chmod 666 shared");
        let edited = server.edit(&files, &Value::Null, "shared", ["old", "new"]);
        chown(files.root.join("shared"), Some(0), Some(0)).unwrap();
        let undone = files.run(&["undo", "--operation", text(&edited["operation_id"]), "--yes"]);
        let loss = "Note: The owner of shared could not be kept, which may change who has access.";
        assert_has(&undone.stdout, &[loss, "Undone."]);
    }

    #[test]
    fn anothers_file_is_refused_or_its_owner_is_reported_lost() {
        require!(rustix::process::geteuid().is_root(), "root");
        let files = Sandbox::new();
        let mut command = files.onputer_as_ordinary_user();
        let server = Server::launch(&files, &mut command);
        let created = server.call("write_file", json!({"path": "taken", "content": "old"}));
        chown(files.root.join("taken"), Some(0), Some(0)).unwrap();
        let edit = json!({"path": "taken", "old_text": "old", "new_text": "new", "expected_hash": sha256("old")});
        assert_has(&server.refuses("edit_file", edit, "not_writable"), &["taken may not be written"]);
        assert_eq!((server.undo(&created)["applied"].take(), files.exists("taken")), (json!(true), false));
        let made = server.call("write_file", json!({"path": "edited", "content": "old"}));
        let edited =
            server.call("write_file", json!({"path": "edited", "content": "new", "expected_hash": made["sha256"]}));
        chown(files.root.join("edited"), Some(0), Some(0)).unwrap();
        server.refuses("undo_changes", target(&edited), "not_writable");

        files.sh("printf old > program; chmod 4777 program");
        let rewrite = json!({"path": "program", "content": "new", "expected_hash": sha256("old")});
        assert_has(&server.refuses("write_file", rewrite, "io_error"), &["runs as its owner"]);

        files.sh("printf old > shared; chmod 666 shared");
        let warnings = server.edit(&files, &Value::Null, "shared", ["old", "new"])["warnings"].to_string();
        assert_has(&warnings, &["owner of shared could not be kept", "group of shared"]);
        let locked = server.call("run_command", shell("echo x > made; chmod 444 made", ""));
        assert_eq!((server.undo(&locked)["applied"].take(), files.exists("made")), (json!(true), false));
    }
}
