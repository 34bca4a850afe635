//! check_code.

use super::*;

#[test]
fn by_default_the_changed_files_and_their_importers_are_checked_as_they_are_now() {
    require!(has_program("git"), "Git");
    let (server, _stage) = staged(json!({}));
    let files = &server.files;
    assert_has(&server.refuses("check_code", json!({}), "not_a_repository"), &["pass `paths`"]);
    files.write_all(&[("main.py", "import door\nprint('😀', SMELL, HINT)\n"), ("file.py", "BUG\n")]);
    files.commit("first");
    assert_eq!(server.call("check_code", json!({}))["clean"], false);
    assert_has(&server.text("check_code", json!({})), &["nothing was checked"]);

    files.write("door.py", "\u{feff}BUG\r\n");
    let shown = server.text("check_code", json!({}));
    assert_has(
        &shown,
        &["1 error and 1 warning; checked 2 files", "1:1 error 7: a bug of two lines", "2:12 warning 7"],
    );
    assert!(!shown.contains("file.py") && !shown.contains("hint"), "{shown}");

    files.write_all(&[("door.py", "fine\n"), ("main.py", "import door\n")]);
    assert_eq!(server.text("check_code", json!({})).trim(), "no problems in 2 files");
    files.commit("second");
    fs::remove_file(files.root.join("door.py")).unwrap();
    assert_eq!(server.call("check_code", json!({}))["checked_files"], 1);
}

#[test]
fn new_problems_come_first_and_are_marked_where_that_can_be_told() {
    require!(has_program("git"), "Git");
    let (server, _stage) = staged(json!({}));
    let files = &server.files;
    files.write("door.py", "BUG\nBUG # two\n");
    files.commit("first");
    files.write_all(&[("door.py", "\u{feff}fine\r\nBUG # two\r\nBUG\r\nBUG\r\n"), ("z.py", "SMELL\n")]);
    for _ in 0..2 {
        let problems = server.call("check_code", json!({}))["problems"].take();
        assert_eq!(
            (column(&problems, "line"), column(&problems, "new")),
            (json!([4, 1, 2, 3]), json!([true, true, false, false]))
        );
    }
    assert_has(
        &server.text("check_code", json!({})),
        &["2 new since the last commit", "door.py (new)", "door.py (old)"],
    );

    fs::remove_file(files.root.join("file.py")).unwrap();
    assert!(!server.text("check_code", json!({})).contains("(old)"));
}

#[test]
fn what_imports_a_change_through_a_packages_index_is_checked_too() {
    require!(has_program("git"), "Git");
    let (server, _stage) = staged(json!({}));
    server.files.write_all(&[
        ("shop/__init__.py", "from .cart import total\n"),
        ("shop/cart.py", "total = 1\n"),
        ("near.py", "import shop\nBUG\n"),
        ("far.py", "import near\nBUG\n"),
    ]);
    server.files.commit("first");
    server.files.write("shop/cart.py", "total = 2\n");
    assert_eq!(column(&server.call("check_code", json!({}))["problems"], "path"), json!(["near.py"]));
}

#[test]
fn a_staged_change_is_checked_and_marked_whatever_data_has_changed_beside_it() {
    require!(has_program("git"), "Git");
    let (server, _stage) = staged(json!({}));
    server.files.commit("first");
    server.files.write_all(&[("door.py", "BUG\n"), ("prices.json", "{}\n")]);
    server.files.git(&["add", "-A"]);
    assert_has(&server.text("check_code", json!({})), &["door.py (new)"]);
}

#[test]
fn a_new_problem_is_marked_however_many_files_have_old_ones() {
    require!(has_program("git"), "Git");
    let (server, _stage) = staged(json!({}));
    for number in 0..60 {
        server.files.write(&format!("옛 {number}.py"), "import door\nBUG\n");
    }
    server.files.commit("first");
    server.files.write("door.py", "BUG\n");
    assert_has(&server.text("check_code", json!({})), &["61 errors; checked 62 files; 1 new"]);
}

#[test]
fn a_problem_that_no_commit_could_have_is_not_called_new() {
    require!(has_program("git"), "Git");
    let (server, _stage) = staged(json!({}));
    server.files.write_all(&[(".gitignore", "made.py\n"), ("made.py", "BUG\n")]);
    server.files.commit("first");
    let shown = server.text("check_code", json!({"paths": ["made.py"]}));
    assert!(shown.starts_with("1 error") && !shown.contains("new"), "{shown}");
}

#[test]
fn a_file_that_was_not_checked_is_never_called_clean() {
    let (server, stage) = staged(json!({}));
    server.files.write_all(&[("notes.txt", "BUG"), ("a.go", "BUG")]);
    let partly = server.call("check_code", json!({"paths": ["door.py", "notes.txt", "a.go"]}));
    assert_eq!(pick(&partly, &["clean", "checked_files"]), json!([false, 1]));
    assert_eq!(column(&partly["unchecked"], "path"), json!(["notes.txt", "a.go"]));
    server.refuses("check_code", json!({"paths": ["gone.py"]}), "not_found");

    server.files.write("excluded/a.py", "BUG\n");
    assert_has(
        &server.text("check_code", json!({"paths": ["excluded"]})),
        &["checked 0 of 1 file", "settings leave it out"],
    );

    let door = json!({"paths": ["door.py"]});
    stage.direct(json!({"publishes": "versioned"}));
    for (content, is_clean) in [("BUG\n", false), ("fine\n", true), ("fine\n", true), ("BUG\n", false)] {
        server.files.write("door.py", content);
        assert_eq!(pick(&server.call("check_code", door.clone()), &["clean", "checked_files"]), json!([is_clean, 1]));
    }
    stage.direct(json!({"publishes": "unversioned"}));
    server.files.write("door.py", "fine\n");
    let shown = server.text("check_code", door);
    assert!(shown.contains("does not say which text") && !shown.contains("no problems"), "{shown}");
}

#[test]
fn a_flood_of_problems_is_cut_with_the_errors_kept_and_secrets_masked() {
    let (server, _stage) = staged(json!({}));
    server.files.write_all(&[("a.py", &"SMELL\n".repeat(300)), ("z.py", "SPY\n"), (".env", TOKEN)]);
    let checked = server.call("check_code", json!({"paths": ["a.py", "z.py"]}));
    assert_eq!(pick(&checked, &["total_problems", "errors"]), json!([301, 1]));
    assert_has(text(&checked["problems"][99]["message"]), &["read "]);
    assert!(!checked.to_string().contains(TOKEN));
}
