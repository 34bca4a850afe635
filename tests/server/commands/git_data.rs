//! What commands do to a repository comes back whole, or not at all.

use onputer_testkit::*;

use super::changed_files::changed;
use super::changed_files::unix::run;

/// Four commits, another branch, a tag, a stash, something staged and something ignored.
const HISTORY: &str = "git init -q; printf '.env\n*.db\n' > .gitignore; echo A=1 > .env; echo rows > app.db; \
    for n in 1 2 3 4; do echo $n > a; echo $n > file$n; git add -A; git commit -qm $n; done; \
    git branch other HEAD~2; git tag v1 HEAD~1; echo stashed > file1; git stash -q; echo staged > b; git add b";

fn repository() -> Server {
    let files = Sandbox::new();
    files.configure_git();
    files.sh(HISTORY);
    Server::on(&files)
}

fn state(files: &Sandbox) -> impl PartialEq + std::fmt::Debug + use<> {
    if files.exists(".git") {
        files.git(&["fsck", "--connectivity-only", "--no-dangling"]);
    }
    (files.git_state("."), files.exact_tree())
}

#[test]
fn each_kind_of_git_command_is_undone_and_redone() {
    require!(has_program("git"), "Git");
    let server = repository();
    let before = state(&server.files);
    for command in [
        "git stash pop -q",
        "git stash drop -q",
        "git checkout -q other",
        "git checkout -qb new",
        "git reset -q --hard HEAD~3",
        "git commit -qm five",
        "git commit -qm five --amend",
        "git branch -qD other; git tag -d v1",
        "git rm -q --cached a",
        "git clean -qfdx",
        "git stash -q; git checkout -q other; echo x > a; git commit -qam x; ! git merge main",
        "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
        "rm -rf .git",
        "rm -rf .git .env .gitignore ./*",
    ] {
        let ran = run(&server, command);
        assert_eq!((ran.get("not_saved"), ran.get("warnings")), (None, None), "{command}");
        let after = state(&server.files);
        // An editor refreshes the index all the time.
        server.files.sh("touch -c a; git status > /dev/null 2>&1 || true");
        let undone = server.chat_undo(&ran);
        assert_eq!((state(&server.files) == before, warnings(&undone).as_str()), (true, ""), "{command}: {undone}");
        server.chat_undo(&undone);
        assert_eq!(state(&server.files), after, "{command}, redone");
        server.chat_undo(&ran);
        assert_eq!(state(&server.files), before, "{command}, undone again");
    }
}

#[test]
fn a_refresh_of_the_index_is_no_change_whatever_its_version() {
    require!(has_program("git"), "Git");
    for (format, version) in [("sha1", 2), ("sha1", 4), ("sha256", 3)] {
        let files = Sandbox::new();
        files.configure_git();
        files.sh(&format!(
            "git init -q --object-format={format}; mkdir d; echo > d/가; echo > d/나; git add d; git commit -qm 1; \
             echo > new; git add -N new; git update-index --index-version {version}; touch -t 202001010000 d/*"
        ));
        let server = Server::on(&files);
        let index = files.bytes(".git/index");
        assert_eq!(changed(&run(&server, "git status")), [""; 0]);
        assert_ne!(files.bytes(".git/index"), index);
        assert_eq!(changed(&run(&server, "git update-index --chmod=+x d/가")), ["modified .git/"]);
    }
}

#[test]
fn an_undo_deletes_no_object() {
    require!(has_program("git"), "Git");
    let server = repository();
    let ran = run(&server, "git commit -qm five");
    let commit = server.files.git(&["rev-parse", "HEAD"]);
    server.chat_undo(&ran);
    assert_eq!(server.files.git(&["show", &format!("{}:b", commit.trim())]), "staged\n");
}

#[test]
fn nothing_is_written_once_git_has_moved_on() {
    require!(has_program("git"), "Git");
    for (command, meanwhile, reason) in [
        ("git stash pop -q", "git commit -qam mine", "moved on"),
        ("git checkout -q other", "git branch mine", "moved on"),
        ("git reset -q --hard HEAD~3", "echo mine > c; git add c", "moved on"),
        ("git commit -qm five", "git push -q origin main", "pushed"),
        ("git commit -qm five; git push -q origin main", "true", "pushed"),
        ("git stash pop -q", "touch .git/index.lock", ".lock"),
        ("git stash drop -q", "git prune", "pruned"),
    ] {
        let server = repository();
        server.files.sh("git init -q --bare ../remote; git remote add origin ../remote");
        let ran = run(&server, command);
        server.files.sh(meanwhile);
        let before = state(&server.files);
        for on_conflict in ["refuse", "copy"] {
            let arguments = with(target(&ran), json!({"on_conflict": on_conflict}));
            assert_has(&server.refuses("undo_changes", arguments, "undo_conflict"), &[".git: ", reason]);
        }
        assert_eq!(state(&server.files), before, "{command}");
    }
}

#[test]
fn a_fetch_or_an_earlier_push_does_not_stand_in_the_way() {
    require!(has_program("git"), "Git");
    let server = repository();
    server.files.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main");
    let before = state(&server.files);
    let ran = run(&server, "git checkout -qb new; git commit -qm five");
    server.files.sh("git -C ../remote branch theirs main~1; git fetch -q");
    server.chat_undo(&ran);
    assert_eq!(state(&server.files), before);
    assert_has(&server.files.git(&["branch", "-r"]), &["origin/theirs"]);
}

#[test]
fn the_files_alone_can_be_undone_once_git_has_moved_on() {
    require!(has_program("git"), "Git");
    let server = repository();
    let ran = run(&server, "git reset -q --hard");
    server.files.sh("git commit -q --allow-empty -m mine");
    let git = server.files.git_state(".");
    server.text("undo_changes", with(target(&ran), json!({"paths": ["b"]})));
    assert_eq!((server.files.text("b").as_str(), server.files.git_state(".")), ("staged\n", git));
}

#[test]
fn a_folder_with_a_repository_is_moved_back_whole() {
    require!(has_program("git"), "Git");
    let files = Sandbox::new();
    files.configure_git();
    files.sh(&format!("mkdir lib; cd lib; {HISTORY}"));
    let server = Server::on(&files);
    let before = (files.git_state("lib"), files.exact_tree());
    for command in ["mv lib lib2", "cp -r lib lib2; rm -rf lib"] {
        let undone = server.chat_undo(&run(&server, command));
        assert_eq!((files.git_state("lib"), files.exact_tree()), before, "{command}");
        let redone = server.chat_undo(&undone);
        files.git(&["-C", "lib2", "fsck", "--no-dangling"]);
        server.chat_undo(&redone);
        files.git(&["-C", "lib", "fsck", "--no-dangling"]);
    }
}

#[test]
fn a_repository_that_a_task_made_goes_whole_and_comes_back_whole() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server.files.configure_git();
    let task_id = server.start_task();
    for command in ["git init -q", "echo > a; git add a; git commit -qm 1"] {
        server.text("run_command", with(shell(command, ""), json!({"task_id": task_id})));
    }
    let made = state(&server.files);
    let browser = crate::console::Browser::sign_in(&server);
    browser.undo_task(text(&task_id));
    assert_eq!(server.files.root.read_dir().unwrap().count(), 0);
    browser.confirm(&format!("/undo?task={}&redo=true", text(&task_id)));
    assert_eq!(state(&server.files), made);
}

#[test]
fn a_change_to_a_repository_around_the_workspace_is_not_half_undone_unasked() {
    require!(has_program("git"), "Git");
    let files = Sandbox::empty();
    files.configure_git();
    files.sh("git init -q; mkdir app; echo 1 > app/a; git add app; git commit -qm 1; echo work > app/a; git stash -q");
    files.configure(json!({"roots": [files.root.join("app")]}));
    let server = Server::on(&files);
    let ran = server.text("run_command", shell("git stash pop -q", ""));
    assert_has(&warnings(&ran), &[".git/ (outside_workspace)"]);
    assert_has(&server.refuses("undo_changes", target(&ran), "dry_run_needed"), &["outside the workspace"]);
    assert_eq!(files.text("app/a"), "work\n");
}
