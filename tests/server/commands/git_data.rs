//! What commands do to a repository comes back whole, or not at all.

use onputer_testkit::*;

use super::changed_files::changed;
use super::changed_files::unix::{begin, finish, run};
use crate::console::Browser;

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
fn an_object_that_git_stores_again_before_it_was_copied_is_not_lost() {
    require!(has_program("git"), "Git");
    for command in ["git hash-object -w many/*; git commit -qm five", "git hash-object -w many/*; rm -rf .git"] {
        let server = repository();
        // The background would copy a few objects before Git has started.
        server.files.sh("mkdir many; for n in $(seq 600); do echo many $n > many/$n; done; git add many");
        let before = state(&server.files);
        let ran = run(&server, command);
        assert_eq!(ran.get("not_saved"), None, "{command}");
        server.chat_undo(&ran);
        assert_eq!(state(&server.files), before, "{command}");
    }
}

#[test]
fn a_redo_deletes_no_object_that_a_reflog_still_names() {
    require!(has_program("git"), "Git");
    let server = repository();
    let ran = run(&server, "rm -rf .git; git init -q");
    let emptied = state(&server.files);
    let undone = server.chat_undo(&ran);
    server.files.sh("git reset -q --soft HEAD");
    server.chat_undo(&undone);
    assert_eq!(state(&server.files), emptied);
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
        ("git commit -qm five", "git push -q origin main; rm -r .git/logs/refs/remotes; git pack-refs --all", "pushed"),
        ("git branch -qD other", "git branch other; git pack-refs --all", "moved on"),
        ("git branch new", "git branch -f new HEAD~1; git pack-refs --all", "moved on"),
        ("git stash pop -q", "touch .git/index.lock", ".git/index.lock is there"),
        ("git stash drop -q", "git prune", "pruned"),
        ("git reset -q", "git prune", "pruned"),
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
    let browser = Browser::sign_in(&server);
    browser.undo_task(text(&task_id));
    assert_eq!(server.files.root.read_dir().unwrap().count(), 0);
    browser.confirm(&format!("/undo?task={}&redo=true", text(&task_id)));
    assert_eq!(state(&server.files), made);
}

/// The root is the folder `app` of a repository, which has a stash and another branch.
fn part_of_a_repository() -> Server {
    let files = Sandbox::empty();
    files.configure_git();
    files.sh("git init -q; mkdir app; echo 1 > app/a; git add app; git commit -qm 1; echo work > app/a; git stash -q");
    files.sh("git branch old/one; git pack-refs --all");
    files.configure(json!({"roots": [files.root.join("app")]}));
    Server::on(&files)
}

#[test]
fn a_change_to_a_repository_around_the_workspace_is_not_half_undone_unasked() {
    require!(has_program("git"), "Git");
    let server = part_of_a_repository();
    let ran = server.text("run_command", shell("git stash pop -q", ""));
    assert_has(&warnings(&ran), &[".git/ (outside_workspace)"]);
    assert_has(&server.refuses("undo_changes", target(&ran), "dry_run_needed"), &["outside the workspace"]);
    server.refuses("undo_changes", with(target(&ran), json!({"paths": ["a"]})), "dry_run_needed");
    assert_eq!(server.files.text("app/a"), "work\n");
}

#[test]
fn a_repository_around_the_workspace_is_warned_of_only_if_it_loses_a_ref() {
    require!(has_program("git"), "Git");
    let server = part_of_a_repository();
    let committed = server.text("run_command", shell("git checkout -qb new; echo 2 > a; git commit -qam 2", ""));
    assert_eq!((warnings(&committed).as_str(), committed.contains("LOST")), ("", false));
    server.refuses("undo_changes", target(&committed), "dry_run_needed");
    let deleted = server.text("run_command", shell("git branch -qD old/one", ""));
    assert_has(&warnings(&deleted), &["not saved for undo: .git/ (outside_workspace)"]);
}

#[test]
fn packing_the_refs_does_not_stand_in_the_way() {
    require!(has_program("git"), "Git");
    for (first, command) in [
        ("true", "git reset -q --hard HEAD~3"),
        ("true", "git checkout -qb topic/new; git commit -qm five; git tag -am two v2"),
        ("true", "git stash pop -q"),
        ("git gc -q", "git commit -qm five"),
        ("git gc -q", "git stash -q"),
        ("true", "git commit -qm five; git pack-refs --all"),
        ("git gc -q", "git branch -qD other; git commit -qm five"),
    ] {
        let server = repository();
        server.files.sh(first);
        let before = state(&server.files);
        let ran = run(&server, command);
        let after = state(&server.files);
        server.files.sh("git gc -q");
        let undone = server.chat_undo(&ran);
        assert_eq!(state(&server.files), before, "{command}");
        server.files.sh("git pack-refs --all");
        server.chat_undo(&undone);
        assert_eq!(state(&server.files), after, "{command}, redone");
    }
}

#[test]
fn commits_are_undone_together_whenever_their_branch_was_packed() {
    require!(has_program("git"), "Git");
    let server = repository();
    let before = state(&server.files);
    let mut commits = Vec::new();
    for meanwhile in ["git pack-refs --all", "true", "git pack-refs --all"] {
        server.files.sh(meanwhile);
        commits.push(run(&server, "git commit -q --allow-empty -m more"));
    }
    server.files.sh("git pack-refs --all");
    server.text("undo_changes", json!({"since": commits[0]["operation_id"]}));
    assert_eq!(state(&server.files), before);
}

#[test]
fn a_refusal_names_the_commit_that_the_branch_had() {
    require!(has_program("git"), "Git");
    for first in ["true", "git pack-refs --all"] {
        let server = repository();
        server.files.sh(first);
        let earlier = format!("main = {}", server.files.git(&["rev-parse", "HEAD"]).trim());
        let ran = run(&server, "git reset -q --hard HEAD~3");
        server.files.sh("git tag mine");
        assert_has(&server.refuses("undo_changes", target(&ran), "undo_conflict"), &[&earlier, "files in `paths`"]);
        let page = Browser::sign_in(&server).page(&format!("/undo?task={}", text(&ran["task_id"])));
        assert_has(&page, &[&earlier, "Git cannot be put back", "take back the files alone"]);
        assert!(!page.contains("earlier versions") && !page.contains("same places"), "{page}");
    }
}

#[test]
fn a_stale_lock_is_named_with_what_to_do_about_it() {
    require!(has_program("git"), "Git");
    let server = repository();
    let ran = run(&server, "git commit -qm five");
    server.files.write(".git/index.lock", "");
    assert_has(&server.refuses("undo_changes", target(&ran), "undo_conflict"), &["wait and repeat"]);
    let page = Browser::sign_in(&server).page(&format!("/undo?task={}", text(&ran["task_id"])));
    assert_has(&page, &[".git/index.lock", "delete that file"]);
}

#[test]
fn popped_work_is_not_taken_without_its_stash_unasked() {
    require!(has_program("git"), "Git");
    let server = repository();
    let ran = run(&server, "git stash pop -q");
    server.files.sh("git tag mine");
    let files_alone = with(target(&ran), json!({"paths": ["file1"]}));
    assert_has(&server.refuses("undo_changes", files_alone, "dry_run_needed"), &["neither place", "file1"]);
    let preview = format!("/undo?task={}&skip_conflicts=true", text(&ran["task_id"]));
    assert_has(&Browser::sign_in(&server).page(&preview), &["neither place"]);
    assert_eq!(server.files.text("file1"), "stashed\n");
}

/// Runs a command beside which the owner then uses Git, which makes that change uncertain.
fn beside_uncertain_git(server: &Server, command: &str, by_hand: &str) -> Value {
    let started = begin(server, "long", command, "true");
    let_the_command_rest();
    server.files.sh(by_hand);
    let_the_command_rest();
    finish(server, "long", &started);
    started
}

#[test]
fn applied_work_is_not_taken_unasked_if_the_drop_of_its_stash_is_uncertain() {
    require!(has_program("git"), "Git");
    let server = repository();
    let ran = beside_uncertain_git(&server, "git show stash:file1 > file1", "git stash drop -q");
    assert_has(&server.refuses("undo_changes", target(&ran), "dry_run_needed"), &["neither place"]);
}

#[test]
fn a_refusal_names_the_uncertain_changes_that_are_in_the_way() {
    require!(has_program("git"), "Git");
    let server = repository();
    let before = state(&server.files);
    let added = run(&server, "echo > n; git add n");
    beside_uncertain_git(&server, "true", "git commit -qm x");
    let since = json!({"since": added["operation_id"]});
    let refusal = server.refuses("undo_changes", since.clone(), "undo_conflict");
    assert_has(&refusal, &["uncertain changes to .git", "`include_uncertain`"]);
    let page = Browser::sign_in(&server).page(&format!("/undo?stretch={}", text(&added["operation_id"])));
    assert_has(&page, &["name=\"also\" value=\".git\""]);
    server.text("undo_changes", with(since, json!({"include_uncertain": true})));
    assert_eq!(state(&server.files), before);
}

#[test]
fn a_new_repository_stays_if_its_reflog_has_a_commit_of_the_owners() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server.files.configure_git();
    let ran = run(&server, "git init -q; echo > a; git add a; git commit -qm 1");
    server.files.sh("echo > b; git add b; git commit -qm mine; git reset -q --hard HEAD~1");
    assert_has(&server.refuses("undo_changes", target(&ran), "undo_conflict"), &["moved on"]);
    server.files.git(&["show", "HEAD@{1}:b"]);
}

#[test]
fn a_new_repository_goes_if_it_was_only_tidied_since() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server.files.configure_git();
    server.files.sh("git init -q ../origin; git -C ../origin commit -q --allow-empty -m 1");
    for command in ["git init -q; echo > a; git add a; git commit -qm 1", "git clone -q ../origin ."] {
        let ran = run(&server, command);
        server.files.sh("git reset -q --hard; git pack-refs --all");
        server.chat_undo(&ran);
        assert_eq!(server.files.root.read_dir().unwrap().count(), 0, "{command}");
    }
}

#[test]
fn a_commit_that_was_pushed_from_a_linked_worktree_stays() {
    require!(has_program("git"), "Git");
    let server = repository();
    server
        .files
        .sh("git init -q --bare ../remote; git remote add origin \"$PWD/../remote\"; git worktree add -q wt -b w");
    let ran = run(&server, "cd wt; echo w > a; git commit -qam w; git push -q origin w");
    assert_has(&server.refuses("undo_changes", target(&ran), "undo_conflict"), &["pushed"]);
}

#[test]
fn a_submodule_goes_whole_and_comes_back_whole() {
    require!(has_program("git"), "Git");
    let server = repository();
    server.files.sh("git clone -q . ../library");
    let before = state(&server.files);
    let ran = run(&server, "git -c protocol.file.allow=always submodule -q add \"$PWD/../library\" sub");
    let undone = server.chat_undo(&ran);
    assert_eq!((state(&server.files), server.files.exists(".git/modules")), (before, false));
    server.chat_undo(&undone);
    server.files.git(&["-C", "sub", "fsck", "--no-dangling"]);
}
