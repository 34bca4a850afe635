//! Files that OneDrive or iCloud has not downloaded. The sticky bit stands for their mark, and a read for a download.

use std::fs::File;
use std::io::Read;

use onputer_testkit::*;
use rustix::fs::inotify;

use crate::code::language_servers::Stage;

struct Cloud {
    server: Server,
    reads: File,
}

impl Cloud {
    /// Makes placeholders of these files, and starts a server.
    fn keeping(files: &Sandbox, paths: &[&str]) -> Self {
        let reads = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
        for path in paths {
            files.sh(&format!("chmod +t '{path}'"));
            inotify::add_watch(&reads, files.root.join(path), inotify::WatchFlags::ACCESS).unwrap();
        }
        Self {
            server: Server::launch(files, files.onputer().env("ONPUTER_TEST_FAULT_CLOUD", "1")),
            reads: reads.into(),
        }
    }

    fn has_downloaded(&self) -> bool {
        (&self.reads).read(&mut [0; 4096]).is_ok()
    }

    fn run(&self, command: &str) -> Value {
        self.server.call("run_command", shell(command, ""))
    }
}

fn notes() -> Cloud {
    let files = Sandbox::new();
    files.write_all(&[("here.txt", "needle"), ("문서/away.txt", "needle"), ("photo.jpg", "\0")]);
    Cloud::keeping(&files, &["문서/away.txt", "photo.jpg"])
}

#[test]
fn a_search_skips_a_placeholder_and_names_it() {
    let cloud = notes();
    for mode in ["content", "files"] {
        let found = cloud.server.call("search_files", json!({"query": "needle", "mode": mode}));
        assert_eq!(column(&found["matches"], "path"), json!(["here.txt"]));
        assert_eq!(
            pick(&found, &["skipped_files", "skipped_paths"]),
            json!([2, ["문서/away.txt (cloud_placeholder)"]])
        );
    }
    assert!(!cloud.has_downloaded());
}

#[test]
fn a_placeholder_that_is_the_path_is_downloaded_and_searched() {
    let cloud = notes();
    let found = cloud.server.call("search_files", json!({"query": "needle", "path": "문서/away.txt"}));
    assert_eq!((column(&found["matches"], "path"), cloud.has_downloaded()), (json!(["문서/away.txt"]), true));
}

#[test]
fn a_search_by_name_finds_a_placeholder_and_does_not_hash_it() {
    let cloud = notes();
    let found = cloud.server.call("search_files", json!({"query": "away", "mode": "name", "with_hashes": true}));
    assert_eq!((column(&found["matches"], "path"), &found["hashes"]), (json!(["문서/away.txt"]), &json!({})));
    assert!(!cloud.has_downloaded());
}

#[test]
fn analysis_skips_a_placeholder_and_names_it() {
    let files = Sandbox::new();
    let manifest = r#"{"main": "away.js"}"#;
    files.write_all(&[("here.js", "import './away.js'"), ("away.js", "function f() {}"), ("package.json", manifest)]);
    let cloud = Cloud::keeping(&files, &["away.js", "package.json"]);
    for (tool, arguments) in [("search_code", json!({"query": "f"})), ("inspect_project", json!({}))] {
        let coverage = cloud.server.call(tool, arguments)["coverage"].to_string();
        assert_has(&coverage, &["Skipped (cloud placeholder): away.js"]);
    }
    assert!(!cloud.has_downloaded());
}

#[test]
fn git_changes_names_an_untracked_placeholder_and_does_not_show_it() {
    let cloud = notes();
    cloud.server.files.git(&["init", "-q"]);
    let changes = cloud.server.call("git_changes", json!({"path": "문서"}));
    assert_has(text(&changes["diff"]), &["New, but not shown (cloud placeholder)."]);
    assert!(!cloud.has_downloaded());
}

#[test]
fn a_rename_names_the_placeholders_that_it_has_not_searched() {
    let files = Sandbox::empty();
    Stage::set(&files, json!({}));
    files.write("README.md", "Call `close`.");
    let cloud = Cloud::keeping(&files, &["README.md"]);
    let rename = json!({"name": "close", "at": "door.py:1", "new_name": "shut"});
    assert_has(&cloud.server.text("rename_symbol", rename), &["Only in the cloud, so not searched: README.md"]);
    assert!(!cloud.has_downloaded());
}

#[test]
fn a_check_of_a_folder_lists_a_placeholder_as_unchecked() {
    let files = Sandbox::empty();
    Stage::set(&files, json!({}));
    let checked = Cloud::keeping(&files, &["file.py"]).server.call("check_code", json!({"paths": ["."]}));
    assert_eq!(column(&checked["unchecked"], "path"), json!(["file.py"]));
}

#[test]
fn the_scans_around_a_command_download_nothing() {
    let cloud = notes();
    assert_eq!(column(&cloud.run("touch new")["changed_files"], "path"), json!(["new"]));
    assert!(!cloud.has_downloaded());
}

#[test]
fn what_the_cloud_takes_or_brings_during_a_command_is_no_change() {
    let cloud = notes();
    cloud.server.files.write("folder/inner/a", "a");
    for command in ["chmod +t here.txt", "chmod -t 문서/away.txt", "chmod +t folder", "chmod -t folder"] {
        assert_eq!(pick(&cloud.run(command), &["changed_files", "not_saved"]), json!([[], null]), "{command}");
    }
}

#[test]
fn a_placeholder_that_a_command_changes_is_reported_as_not_saved() {
    let ran = notes().run("chmod -t 문서/away.txt; echo more >> 문서/away.txt; rm photo.jpg");
    assert_eq!(column(&ran["not_saved"], "path"), json!(["photo.jpg", "문서/away.txt"]));
}
