//! manage_files.

use onputer_testkit::*;

/// Each step is its action, its path and perhaps its new path, with blanks between.
fn steps(steps: &[&str]) -> Value {
    let step = |words: &&str| {
        let words: Vec<_> = words.split(' ').collect();
        json!({"action": words[0], "path": words[1], "to": words.get(2)})
    };
    json!({"operations": Value::from_iter(steps.iter().map(step))})
}

fn names(files: &Sandbox) -> Vec<String> {
    files.tree().into_keys().collect()
}

#[test]
fn a_plan_of_several_steps_is_one_undoable_change_with_commands_off() {
    let mut server = Server::with(json!({"allowCommands": false}));
    let files = server.files.clone();
    let hash = files.write("사진/a.png", b"\x89PNG\0\xff");
    files.write_all(&[("사진/old/b", "b"), ("x", "x"), ("y", "y"), (".gitignore", "build\n"), ("build/out", "out")]);
    std::fs::create_dir(files.root.join("사진/empty")).unwrap();
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    std::fs::File::options().write(true).open(files.root.join("사진/a.png")).unwrap().set_modified(long_ago).unwrap();
    let before = files.tree();

    let plan = [
        "mkdir new/deep",
        "move 사진 앨범/2020",
        "copy 앨범/2020/a.png cover.png",
        "delete 앨범/2020/old",
        "delete build",
    ];
    let done = server.call("manage_files", steps(&[&plan[..], &["move x t", "move y x", "move t y"]].concat()));
    assert_eq!(names(&files), [".gitignore", "cover.png", "x", "y", "앨범/2020/a.png"]);
    assert_eq!([files.text("x"), files.text("y")], ["y", "x"]);
    assert_eq!(
        ["new/deep", "앨범/2020/empty", "사진", "앨범/2020/old"].map(|folder| files.exists(folder)),
        [true, true, false, false]
    );
    assert_eq!(files.root.join("앨범/2020/a.png").metadata().unwrap().modified().unwrap(), long_ago);
    assert_eq!(pick(&done["operations"][1], &["to", "files"]), json!(["앨범/2020", 2]));
    assert_eq!(done["operations"][2]["sha256"], hash);

    server.restart();
    let undone = server.chat_undo(&done);
    assert_eq!(
        (files.tree(), ["사진/empty", "new", "앨범"].map(|folder| files.exists(folder))),
        (before, [true, false, false])
    );
    server.chat_undo(&undone);
    assert_eq!(files.text("x"), "y");
    assert_eq!(server.call("manage_files", steps(&["mkdir new/deep"]))["applied"], false);
}

#[test]
fn a_refusal_names_its_step_and_changes_nothing() {
    let server = Server::start();
    server.files.write_all(&[("a", "a"), ("b", "b"), ("dir/c", "c"), ("app/deep/.env", "A=1"), ("repo/.git/HEAD", "")]);
    let before = names(&server.files);
    for (step, code, part) in [
        ("move a b", "already_exists", "delete it first"),
        ("copy a dir", "already_exists", "dir/a"),
        ("move a .", "already_exists", "whole new path"),
        ("move a a", "already_exists", "another name"),
        ("move dir dir/in", "invalid_path", "itself"),
        ("move a b/in", "not_a_directory", "b"),
        ("mkdir a", "not_a_directory", "a"),
        ("move gone x", "not_found", "gone"),
        ("delete .", "invalid_path", "own folder"),
        ("delete app", "denied_path", "app/deep/.env"),
        ("move app x", "denied_path", "app/deep/.env"),
        ("copy repo x", "denied_path", "repo/.git"),
        ("copy app/deep/.env x", "denied_path", "private"),
        ("move a a.pem", "denied_path", "private"),
        ("move a ../a", "outside_workspace", "outside"),
        ("move a", "invalid_argument", "needs `to`"),
        ("delete a b", "invalid_argument", "no `to`"),
    ] {
        assert_has(&server.refuses("manage_files", steps(&["copy b made/b", step]), code), &["operation 2 of 2", part]);
    }
    assert_has(&server.refuses("manage_files", steps(&["rename a x"]), "invalid_argument"), &["move", "mkdir"]);
    server.refuses("manage_files", steps(&["delete a", "delete a"]), "not_found");
    server.connect("read").0.refuses("manage_files", steps(&["mkdir x"]), "not_permitted");
    assert_eq!((names(&server.files), server.files.exists("made")), (before, false));
}

#[test]
fn without_undo_nothing_is_deleted() {
    let server = Server::with(json!({"undo": false}));
    server.files.write("a", "a");
    assert_has(&server.refuses("manage_files", steps(&["delete a"]), "not_permitted"), &["undo"]);
    server.text("manage_files", steps(&["move a b"]));
    assert_eq!(names(&server.files), ["b"]);
}

#[test]
fn a_move_may_change_only_the_case() {
    let server = Server::start();
    server.files.write_all(&[("readme", "new"), ("src/a", "a"), ("old", "old")]);
    server.text("manage_files", steps(&["move src Src", "move readme README"]));
    assert_eq!(names(&server.files), ["README", "Src/a", "old"]);
}

#[test]
fn a_name_may_pass_between_a_file_and_a_folder() {
    let server = Server::start();
    server.files.write_all(&[("README", "new"), ("Src/a", "a"), ("old", "old")]);
    let replaced = server.text("manage_files", steps(&["delete old", "move Src old"]));
    assert_eq!(names(&server.files), ["README", "old/a"]);
    server.chat_undo(&replaced);
    assert_eq!(server.files.text("old"), "old");
    let before = names(&server.files);
    let swapped = server.text("manage_files", steps(&["move old x", "move Src old", "move x Src"]));
    assert_eq!(names(&server.files), ["README", "Src", "old/a"]);
    server.chat_undo(&swapped);
    assert_eq!(names(&server.files), before);
}

#[cfg(unix)]
#[test]
fn a_folder_is_moved_or_copied_exactly_or_not_at_all() {
    let server = Server::start();
    let files = &server.files;
    files.sh("mkdir -m 700 a; mkdir a/b; echo run > a/b/run; chmod 755 a/b/run; ln -s b/run a/link; echo keep > ../outside; ln -s ../../outside a/out");
    let before = files.exact_tree();
    let call = steps(&["copy a c", "move a d/e"]);
    let mut step = 0;
    let done = loop {
        files.inject("fail", step);
        let result = server.attempt("manage_files", call.clone()).unwrap();
        if !files.fault_struck() {
            break result;
        }
        assert_eq!((result["error"].is_object(), files.exact_tree()), (true, before.clone()), "step {step}");
        step += 1;
    };
    let after = files.exact_tree();
    for (path, state) in &before {
        assert_eq!([&after[&path.replacen('a', "c", 1)], &after[&path.replacen('a', "d/e", 1)]], [state; 2], "{path}");
    }
    server.text("manage_files", steps(&["delete c"]));
    assert_eq!((step > 10, files.text("../outside")), (true, "keep\n".to_owned()));
    server.text("undo_changes", json!({"since": done["operation_id"]}));
    assert_eq!(files.exact_tree(), before);
}

#[test]
fn a_file_does_not_take_a_folder_s_name() {
    let server = Server::start();
    server.files.write("a", "a");
    assert_has(&server.refuses("manage_files", steps(&["move a new/"]), "invalid_argument"), &["such as new/a"]);
}

#[test]
fn a_file_gives_way_to_nested_folders_once_deleted() {
    let server = Server::start();
    server.files.write("a", "a");
    server.refuses("manage_files", steps(&["mkdir a/b"]), "not_a_directory");
    let replaced = server.text("manage_files", steps(&["delete a", "mkdir a/b"]));
    assert!(server.files.root.join("a/b").is_dir() && warnings(&replaced).is_empty());
    server.chat_undo(&replaced);
    assert_eq!(server.files.text("a"), "a");
}

#[cfg(unix)]
#[test]
fn a_link_that_is_named_is_taken_itself_and_never_followed() {
    let server = Server::start();
    server.files.sh("mkdir d; echo a > d/a; ln -s d link; echo a > b");
    let before = server.files.exact_tree();
    server.refuses("manage_files", steps(&["delete link/a"]), "link_refused");
    server.refuses("manage_files", steps(&["move b link"]), "already_exists");
    server.refuses("manage_files", steps(&["move link other", "move b other/b"]), "not_a_directory");
    let deleted = server.text("manage_files", steps(&["delete link"]));
    assert!(server.files.exists("d/a") && !server.files.exists("link"));
    server.chat_undo(&deleted);
    assert_eq!(server.files.exact_tree(), before);
}

#[test]
fn a_folder_that_gains_a_file_meanwhile_stays_with_a_warning() {
    let server = Server::start();
    server.files.write("d/a", "a");
    server.files.inject("pause", 0);
    let deleted = std::thread::scope(|scope| {
        let client: &Client = &server;
        let call = scope.spawn(|| client.text("manage_files", steps(&["delete d"])));
        server.files.wait_for_fault();
        server.files.write("d/late", "late");
        server.files.inject("resume", 0);
        call.join().unwrap()
    });
    assert_has(&warnings(&deleted), &["d is still there"]);
    assert_eq!(names(&server.files), ["d/late"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_with_names_that_are_not_unicode_is_moved_and_deleted_like_any_other() {
    let server = Server::start();
    server.files.sh(r#"n=$(printf '\307\321\261\333'); mkdir -p "d/$n"; echo old > "d/$n/$n.txt"; ln -s "$n" d/link"#);
    let before = server.files.exact_tree();
    for step in ["move d e", "delete d"] {
        let done = server.text("manage_files", steps(&[step]));
        assert!(!server.files.exists("d"));
        server.chat_undo(&done);
        assert_eq!(server.files.exact_tree(), before);
        server.files.sh(r#"grep -q old "d/link/$(printf '\307\321\261\333').txt""#);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_running_command_is_not_charged_with_the_move_of_a_name_that_is_not_unicode() {
    let server = Server::start();
    server.files.sh(r#"mkdir d; echo old > "d/$(printf '\307\321\261\333').txt""#);
    let running = server.call("run_command", json!({"command": "sleep 600", "wait_seconds": 0}));
    server.text("manage_files", steps(&["move d e"]));
    server.text("stop_process", json!({"process_id": running["process_id"]}));
    let changes = server.text("list_changes", json!({}));
    assert!(changes.contains("manage_files") && !changes.contains("run_command"), "{changes}");
}

#[test]
fn a_file_larger_than_the_store_is_moved_copied_and_deleted() {
    let server = Server::with(json!({"snapshotMaxBytes": 1_000_000}));
    let hash = server.files.write("video.mp4", noise(65 << 20));
    for step in ["move video.mp4 d/moved.mp4", "copy video.mp4 copy.mp4", "delete video.mp4"] {
        let done = server.text("manage_files", steps(&[step]));
        assert_eq!(warnings(&done), "");
        assert_ne!(server.files.hashes(), json!({"video.mp4": hash}));
        server.chat_undo(&done);
        assert_eq!(server.files.hashes(), json!({"video.mp4": hash}), "{step}");
    }
}

#[test]
fn a_file_that_cannot_be_saved_is_not_deleted() {
    let server = Server::with(json!({"snapshotMaxBytes": 1_000_000}));
    server.files.write("video.mp4", noise(2 << 20));
    // A file with another name could still change, so it is not kept by a link.
    std::fs::hard_link(server.files.root.join("video.mp4"), server.files.home.join("other name")).unwrap();
    let refusal = server.refuses("manage_files", steps(&["delete video.mp4"]), "file_too_large");
    assert_has(&refusal, &["no room to save video.mp4", "snapshotMaxBytes"]);
    assert!(server.files.exists("video.mp4"));
}

#[test]
fn a_large_batch_and_its_undo_are_summed_up() {
    let server = Server::start();
    let mut batch = Vec::new();
    for number in 100..400 {
        server.files.write(&format!("받은/{number}.pdf"), number.to_string());
        batch.push(if number < 398 {
            format!("move 받은/{number}.pdf 정리/{number}.pdf")
        } else {
            format!("delete 받은/{number}.pdf")
        });
    }
    let before = server.files.hashes();
    let done = server.text("manage_files", steps(&Vec::from_iter(batch.iter().map(String::as_str))));
    let summary = "summary of 300 changes\n move 298 in 받은/ to 정리/: 100.pdf, 101.pdf, 102.pdf, …\n delete 2 in 받은/: 398.pdf, 399.pdf";
    assert_eq!(done.split_once("\noperation_id").unwrap().0, summary);
    let undone = server.chat_undo(&done);
    assert_has(
        &undone,
        &[" move 298 in 정리/ to 받은/: 100.pdf, 101.pdf, 102.pdf, …\n", " create 2 in 받은/: 398.pdf, 399.pdf\n"],
    );
    assert!(undone.len() < 400, "{undone}");
    assert_eq!(server.files.hashes(), before);
}
