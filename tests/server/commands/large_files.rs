//! Files that take time and room to copy, and what is said of those that undo does not cover.

use onputer_testkit::*;

use crate::approvals::{answer, pending};
use crate::console::Browser;

const MIB: usize = 1 << 20;
/// Changes a photo in place, and leaves its size and its time of modification as they were.
#[cfg(unix)]
const REWRITE_UNDER_THE_OLD_TIME: &str =
    "touch -r photos/0.jpg ../time; echo other 1<> photos/0.jpg; touch -r ../time photos/0.jpg";

/// A workspace whose photos are too many for its store.
fn photos_without_room() -> Server {
    let server = Server::with(json!({"snapshotMaxBytes": 4 * MIB}));
    for number in 0..3 {
        server.files.write(&format!("photos/{number}.jpg"), noise(4 * MIB + number));
    }
    server
}

/// Where files can be cloned, as on APFS, a large file needs neither time nor room.
fn can_clone() -> bool {
    let files = Sandbox::empty();
    files.write("original", "text");
    let original = std::fs::File::open(files.root.join("original")).unwrap();
    onputer_base::platform::clone_file(&original, &files.root.join("clone")).is_ok()
}

fn overwrite_a_photo() -> Value {
    shell("echo > photos/0.jpg", r"echo.> photos\0.jpg")
}

#[test]
fn photos_that_were_never_copied_come_back_after_a_deletion() {
    let mut server = photos_without_room();
    let before = server.files.hashes();
    for command in [shell("mv photos moved", "move photos moved"), shell("rm -r photos", "rmdir /s /q photos")] {
        let ran = server.call("run_command", command);
        assert_eq!((ran.get("loss"), server.files.exists("photos")), (None, false));
        server.restart();
        server.chat_undo(&ran);
        assert_eq!(server.files.hashes(), before);
    }
    assert_eq!(server.files.run(&["history", "verify"]).code, Some(0));
}

#[cfg(unix)]
#[test]
fn photos_that_were_never_copied_come_back_after_a_kill_during_their_deletion() {
    let mut server = photos_without_room();
    let before = server.files.hashes();
    let started = super::changed_files::unix::begin(&server, "cut", "rm -r photos", "true");
    server.restart();
    server.chat_undo(&started);
    assert_eq!(server.files.hashes(), before);
}

#[test]
fn a_video_that_is_overwritten_comes_back_once_the_background_has_copied_it() {
    require!(!can_clone(), "a volume without clones");
    let server = Server::start();
    let hash = server.files.write("video.mp4", noise(129 * MIB));
    assert_has(&server.text("run_command", shell("true", "exit 0")), &["still copying 1 file (135 MB: video.mp4)"]);
    wait_until("it is copied", || server.text("run_command", shell("true", "exit 0")) == "exit 0");
    server.chat_undo(&server.text("run_command", shell("echo > video.mp4", "echo.> video.mp4")));
    assert_eq!(server.files.hashes(), json!({"video.mp4": hash}));
}

#[test]
fn the_versions_of_a_large_file_share_their_room() {
    let server = Server::with(json!({"snapshotMaxBytes": 24 * MIB}));
    let hash = server.files.write("data.bin", noise(8 * MIB));
    let first = server.call("run_command", shell("echo >> data.bin", "echo.>> data.bin"));
    for _ in 0..4 {
        assert_eq!(warnings(&server.text("run_command", shell("echo >> data.bin", "echo.>> data.bin"))), "");
    }
    server.text("undo_changes", json!({"since": first["operation_id"]}));
    assert_eq!(server.files.hashes(), json!({"data.bin": hash}));
}

#[test]
fn photos_leave_room_for_a_new_draft_and_for_another_workspace() {
    let files = Sandbox::empty();
    for number in 0..20 {
        files.write(&format!("photos/{number}.jpg"), noise(2 * MIB + number));
    }
    files.write("../other/report.bin", noise(2 * MIB + 100));
    files.configure(json!({"roots": [files.root, files.home.join("other")], "snapshotMaxBytes": 24 * MIB}));
    let server = Server::on(&files);
    server.in_workspace(0).text("run_command", shell("true", "exit 0"));
    files.write("draft.hwp", noise(2 * MIB + 200));
    for (workspace, name, path) in [(0, "draft.hwp", "draft.hwp"), (1, "report.bin", "../other/report.bin")] {
        let before = files.bytes(path);
        let client = server.in_workspace(workspace);
        client.chat_undo(&client.text("run_command", shell(&format!("echo > {name}"), &format!("echo.> {name}"))));
        assert!(files.bytes(path) == before, "{name}");
    }
}

#[test]
fn a_loss_is_the_first_thing_that_a_result_and_the_console_say() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    let ran = server.text("run_command", overwrite_a_photo());
    assert!(
        ran.starts_with("! LOST: these were not saved, and no undo can bring them back: photos/0.jpg (store_full)"),
        "{ran}"
    );
    assert_has(&Browser::sign_in(&server).page(""), &["Files lost", "Lost for good", "photos/0.jpg"]);
}

#[test]
fn an_undo_that_would_delete_the_last_copy_says_so_first() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    // Windows' `copy` would keep the photo's time, by which the undo knows the copy and restores the photo from it.
    let command =
        shell("cp photos/0.jpg backup; echo > photos/0.jpg", r"type photos\0.jpg> backup& echo.> photos\0.jpg");
    let ran = server.text("run_command", command);
    assert_has(
        &server.refuses("undo_changes", target(&ran), "dry_run_needed"),
        &["photos/0.jpg", "backup", "only copy"],
    );
    let preview = server.text("undo_changes", with(target(&ran), json!({"dry_run": true})));
    assert!(server.files.exists("backup"));
    server.text("undo_changes", with(target(&ran), json!({"expected_plan": word_after(&preview, "plan")})));
    assert!(!server.files.exists("backup"));
}

#[test]
fn what_has_no_room_is_named_before_any_command() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    let named = "no room to copy 3 files (12 MB: photos/)";
    assert_has(&warnings(&server.text("open_workspace", json!({}))), &[named, "snapshotMaxBytes"]);
    assert_has(&Browser::sign_in(&server).page(""), &[named, "Accept, and let commands run"]);
}

#[test]
fn a_guarded_command_waits_until_the_owner_accepts_what_is_not_covered() {
    require!(!can_clone(), "a volume without clones");
    let mut server = photos_without_room();
    let (chat, _) = server.connect("guarded");
    let call = crate::approvals::unconfined("echo x>ran");
    let about_gaps = pending(&chat, &call);
    assert_has(
        &server.files.run(&["approvals", "list"]).stdout,
        &["no room to copy 3 files", "It allows nothing else"],
    );
    answer(&server.files, &["allow", &about_gaps, "--always"]);
    // That answer did not let the command out of the sandbox, and it outlasts a restart.
    server.restart();
    let chat = server.connect("guarded").0;
    pending(&chat, &call);
    let listed = crate::approvals::listed(&server.files);
    assert_eq!((column(&listed["approvals"], "topic"), server.files.exists("ran")), (json!(["call"]), false));

    Browser::sign_in(&server).submit("/undo/gaps", json!({"workspace": "0", "accept": "false"}));
    assert_has(&chat.refuses("run_command", call, "approval_pending"), &["no room to copy"]);
}

#[test]
fn a_command_that_turns_out_to_need_approval_is_no_failure_in_the_console() {
    require!(!can_clone(), "a volume without clones");
    let server = Server::with(json!({"snapshotMaxBytes": 4 * MIB}));
    let (chat, _) = server.connect("guarded");
    let task_id = chat.start_task();
    let call = json!({"command": "echo x>ran", "unconfined": true, "task_id": task_id});
    let refused = crate::approvals::while_it_waits(&server.files, &chat, "run_command", call, |request| {
        server.files.write("photo.jpg", noise(5 * MIB));
        answer(&server.files, &["allow", text(&request["id"])]);
    });
    assert_eq!((&refused["error"]["code"], server.files.exists("ran")), (&json!("approval_pending"), false));
    let page = Browser::sign_in(&server).page(&format!("/tasks/{}", text(&task_id)));
    assert_eq!(["Needed your approval", "Failed"].map(|badge| page.contains(badge)), [true, false]);
}

#[test]
fn more_room_ends_the_wait_of_a_guarded_command() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    let (chat, _) = server.connect("guarded");
    let call = crate::approvals::unconfined("echo x>ran");
    assert_has(&chat.refuses("run_command", call.clone(), "approval_pending"), &["no room to copy"]);
    server.reconfigure(json!({"snapshotMaxBytes": 100 * MIB}));
    assert_has(&chat.refuses("run_command", call, "approval_pending"), &["outside the sandbox"]);
}

#[cfg(unix)]
#[test]
fn no_link_to_a_photo_outlasts_the_server() {
    use std::os::unix::fs::MetadataExt;
    let mut server = photos_without_room();
    server.text("run_command", shell("true", ""));
    server.end_with(rustix::process::Signal::TERM);
    assert_eq!(server.files.root.join("photos/0.jpg").metadata().unwrap().nlink(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn an_undo_on_a_full_disk_deletes_first() {
    require!(crate::sandbox::has_bubblewrap(), "bubblewrap");
    let files = Sandbox::new();
    // The server gets a workspace of its own of two megabytes, which this test sees only through its commands.
    let mut small_disk = files.isolated("bwrap");
    small_disk
        .args(["--die-with-parent", "--dev-bind", "/", "/", "--size", "2000000", "--tmpfs"])
        .arg(&files.root)
        .arg(program());
    let server = Server::launch(&files, &mut small_disk);
    server.text("run_command", shell("yes | head -c 500000 > a; echo b > b", ""));
    let state = || server.text("run_command", shell("cksum ./*", ""));
    let before = state();
    for command in ["rm a; cat /dev/zero > filler", "rm a; cat /dev/zero >> b"] {
        server.chat_undo(&server.text("run_command", shell(command, "")));
        assert_eq!(state(), before, "{command}");
    }
}

#[cfg(unix)]
#[test]
fn uncopied_photos_that_are_links_of_each_other_are_moved_back() {
    let server = photos_without_room();
    server.files.sh("ln photos/0.jpg photos/twin.jpg");
    let before = server.files.hashes();
    let ran = server.call("run_command", shell("mv photos moved", ""));
    assert_eq!(ran.get("not_saved"), None);
    server.chat_undo(&ran);
    assert_eq!(server.files.hashes(), before);
    server.files.sh("test photos/0.jpg -ef photos/twin.jpg");
}

#[test]
fn a_swap_of_two_uncopied_photos_is_undone() {
    let server = photos_without_room();
    let before = server.files.hashes();
    let swap = shell(
        "cd photos; mv 0.jpg t; mv 1.jpg 0.jpg; mv t 1.jpg",
        "cd photos& move 0.jpg t& move 1.jpg 0.jpg& move t 1.jpg",
    );
    server.chat_undo(&server.text("run_command", swap));
    assert_eq!(server.files.hashes(), before);
}

#[test]
fn the_loss_of_a_file_that_is_only_named_like_a_journal_is_reported() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    server.files.write("my-journal", noise(5 * MIB));
    let ran = server.call("run_command", shell("echo > my-journal", "echo.> my-journal"));
    assert_eq!(ran["not_saved"], json!([{"path": "my-journal", "reason": "store_full", "lost": true}]));
}

#[test]
fn the_size_of_a_private_file_is_not_told() {
    require!(!can_clone(), "a volume without clones");
    let server = Server::with(json!({"snapshotMaxBytes": 4 * MIB}));
    server.files.write("talk.key", noise(5 * MIB));
    let (chat, _) = server.connect("guarded");
    assert_has(&warnings(&chat.text("open_workspace", json!({}))), &["no room to copy 1 file (talk.key)"]);
}

#[cfg(unix)]
#[test]
fn a_deleted_file_that_a_program_goes_on_appending_to_comes_back() {
    let server = photos_without_room();
    let before = server.files.hashes();
    let ran = server.text("run_command", shell("mv photos/0.jpg ..", ""));
    server.files.sh("echo more >> ../0.jpg");
    assert_eq!(server.files.run(&["history", "verify"]).code, Some(0));
    server.chat_undo(&ran);
    assert_eq!(server.files.hashes(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_deleted_file_that_a_program_has_overwritten_leaves_a_way_to_the_others() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    server.files.write("notes", "mine");
    let ran = server.text("run_command", shell("mv photos/0.jpg ..; rm notes", ""));
    server.files.sh("echo other > ../0.jpg");
    assert_has(&server.refuses("undo_changes", target(&ran), "io_error"), &["content of photos/0.jpg", "`paths`"]);
    server.text("undo_changes", with(target(&ran), json!({"paths": ["notes"]})));
    assert_eq!(server.files.text("notes"), "mine");
}

#[cfg(target_os = "linux")]
#[test]
fn small_files_that_the_historys_disk_cannot_take_are_said_to_have_no_room() {
    require!(crate::sandbox::has_bubblewrap(), "bubblewrap");
    let files = Sandbox::new();
    for number in 0..36 {
        files.write(&format!("data/{number}"), noise(MIB / 2 + number));
    }
    onputer_base::platform::create_private_folder(&files.history()).unwrap();
    let mut small_disk = files.isolated("bwrap");
    small_disk
        .args(["--die-with-parent", "--dev-bind", "/", "/", "--perms", "0700", "--size", "12000000", "--tmpfs"])
        .arg(files.history())
        .arg(program());
    let server = Server::launch(&files, &mut small_disk);
    let ran = server.text("run_command", shell("rm -r data", ""));
    assert_has(&ran, &["(store_full)", "no room to copy"]);
    assert!(!ran.contains("not_scanned_yet") && !ran.contains("is copying"), "{ran}");
}

/// A workspace whose photos are all copied, and whose store has no room to copy them again.
#[cfg(unix)]
fn photos_that_fill_their_room() -> Server {
    let server = Server::with(json!({"snapshotMaxBytes": 16 * MIB}));
    for number in 0..5 {
        server.files.write(&format!("photos/{number}.jpg"), noise(2 * MIB + number));
    }
    assert_eq!(server.text("run_command", shell("true", "")), "exit 0");
    server
}

#[cfg(unix)]
#[test]
fn photos_stay_saved_when_the_owner_renames_them_or_sets_their_mode() {
    for by_the_owner in ["chmod u+r photos/*", "mv photos moved"] {
        let server = photos_that_fill_their_room();
        server.files.sh(by_the_owner);
        let before = server.files.hashes();
        assert_eq!(warnings(&server.text("open_workspace", json!({}))), "", "{by_the_owner}");
        let ran = server.text("run_command", shell("for f in */*.jpg; do echo > $f; done", ""));
        assert_eq!(warnings(&ran), "", "{by_the_owner}");
        server.chat_undo(&ran);
        assert_eq!(server.files.hashes(), before, "{by_the_owner}");
    }
}

#[cfg(unix)]
#[test]
fn photos_that_an_undo_has_restored_are_still_saved() {
    let server = photos_that_fill_their_room();
    let before = server.files.hashes();
    for command in ["rm -r photos", "for f in */*.jpg; do echo > $f; done", "for f in */*.jpg; do echo 2 > $f; done"] {
        let ran = server.text("run_command", shell(command, ""));
        assert_eq!(warnings(&ran), "", "{command}");
        server.chat_undo(&ran);
        assert_eq!(server.files.hashes(), before, "{command}");
    }
}

#[cfg(unix)]
#[test]
fn a_photo_that_the_owner_has_rewritten_under_its_old_time_is_not_taken_for_its_copy() {
    let server = photos_that_fill_their_room();
    server.files.sh(REWRITE_UNDER_THE_OLD_TIME);
    let before = server.files.hashes();
    server.chat_undo(&server.text("run_command", shell("rm -r photos", "")));
    assert_eq!(server.files.hashes(), before);
}

#[cfg(unix)]
#[test]
fn videos_stay_saved_in_two_workspaces_that_share_them() {
    let files = Sandbox::empty();
    let hash = files.write("inner/video.mp4", noise(129 * MIB));
    files.configure(json!({"roots": [files.root, files.root.join("inner")]}));
    let server = Server::on(&files);
    let is_saved_in = |id| server.in_workspace(id).text("run_command", shell("true", "")) == "exit 0";
    wait_until("the outer one has copied it", || is_saved_in(0));
    wait_until("the inner one has copied it", || is_saved_in(1));
    let outer = server.in_workspace(0);
    let ran = outer.text("run_command", shell("for f in inner/*; do echo > $f; done", ""));
    assert_eq!(warnings(&ran), "");
    outer.chat_undo(&ran);
    assert_eq!(files.hashes(), json!({"inner/video.mp4": hash}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_keeps_the_time_of_an_uncopied_photo_is_reported() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    let ran = server.call("run_command", shell(REWRITE_UNDER_THE_OLD_TIME, ""));
    assert_eq!(ran["not_saved"], json!([{"path": "photos/0.jpg", "reason": "store_full"}]));
    assert_eq!(server.call("run_command", shell("true", "")).get("not_saved"), None);
}

#[cfg(unix)]
#[test]
fn an_uncopied_photo_gets_its_owner_back() {
    use std::os::unix::fs::MetadataExt;
    require!(rustix::process::geteuid().is_root(), "root");
    let server = photos_without_room();
    server.chat_undo(&server.text("run_command", shell("chown 1234 photos/0.jpg", "")));
    assert_eq!(server.files.root.join("photos/0.jpg").metadata().unwrap().uid(), 0);
}

#[test]
fn a_video_that_a_command_names_is_copied_first() {
    let server = Server::start();
    let hash = server.files.write("video.mp4", noise(129 * MIB));
    let ran = server.text("run_command", shell("find video.mp4 -links +1; echo > video.mp4", "echo.> video.mp4"));
    assert!(ran.starts_with("exit 0\nmodified: video.mp4"), "{ran}");
    server.chat_undo(&ran);
    assert_eq!(server.files.hashes(), json!({"video.mp4": hash}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_refuses_a_held_file_is_explained() {
    require!(!can_clone(), "a volume without clones");
    let server = photos_without_room();
    assert_has(&warnings(&server.text("run_command", shell("gzip photos/0.jpg", ""))), &["may be onputer's", "-f"]);
}

#[cfg(unix)]
#[test]
fn a_new_file_that_takes_too_long_to_hash_is_named_and_left() {
    require!(cfg!(debug_assertions), "a debug build");
    let files = Sandbox::empty();
    files.configure(json!({"snapshotMaxBytes": 4 * MIB}));
    let server = Server::launch(&files, files.onputer().env("ONPUTER_TEST_FAULT_SCAN_MS", "0"));
    let ran = server.call("run_command", shell("head -c 5000000 /dev/zero > disk.img", ""));
    assert_eq!(ran["not_saved"], json!([{"path": "disk.img", "reason": "too_large"}]));
}

#[test]
fn a_guarded_command_waits_for_the_owner_if_nothing_can_be_saved() {
    let server = Server::start();
    std::fs::create_dir_all(server.files.history().join("contents.db")).unwrap();
    let (chat, _) = server.connect("guarded");
    let call = crate::approvals::unconfined("echo x>ran");
    assert_has(&chat.refuses("run_command", call.clone(), "approval_pending"), &["cannot save anything"]);
    std::fs::remove_dir(server.files.history().join("contents.db")).unwrap();
    assert_has(&chat.refuses("run_command", call, "approval_pending"), &["outside the sandbox"]);
}

#[cfg(unix)]
#[test]
fn the_holds_of_an_inner_workspace_are_no_change_to_the_outer_one() {
    use super::changed_files::unix::{begin, finish};
    let files = Sandbox::empty();
    files.write("inner/video.mp4", noise(5 * MIB));
    files.configure(json!({"roots": [files.root, files.root.join("inner")], "snapshotMaxBytes": 4 * MIB}));
    let server = Server::on(&files);
    let started = begin(&server, "outer", "true", "true");
    server.in_workspace(1).text("run_command", shell("true", ""));
    assert_eq!(finish(&server, "outer", &started).get("not_saved"), None);
}

#[cfg(unix)]
#[test]
fn a_replaced_photo_is_kept_among_the_deleted_files() {
    let server = photos_without_room();
    let hash = sha256(server.files.bytes("photos/0.jpg"));
    let ran = server.text("run_command", shell("echo > new; mv new photos/0.jpg", ""));
    assert!(server.files.history().join("contents/deleted").join(&hash).exists());
    server.chat_undo(&ran);
    assert_eq!(sha256(server.files.bytes("photos/0.jpg")), hash);
}

#[test]
fn a_lack_of_room_is_named_only_if_files_cannot_be_cloned() {
    let opened = photos_without_room().text("open_workspace", json!({}));
    assert_eq!(opened.contains("no room to copy"), !can_clone(), "{opened}");
}
