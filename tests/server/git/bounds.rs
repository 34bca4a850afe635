//! A `.git` that leads outside the workspace, as a connection without full access sees it.

use onputer_testkit::*;

use crate::git::repositories::sandbox;

/// A workspace beside the repository `vault`, after a script has run in it.
fn beside_a_vault(script: &str) -> Sandbox {
    let files = sandbox();
    files.sh("git init -q ../vault; cd ../vault; echo SECRET > a; git add a; git commit -qm SECRET");
    files.sh(script);
    files
}

/// Runs a check on a server that may have a sandbox, and on one that has Git alone.
fn with_and_without_sandbox(files: &Sandbox, check: impl Fn(&Server, &Client)) {
    files.sh("mkdir -p ~/bin; ln -sf $(command -v git) ~/bin");
    for path in [std::env::var_os("PATH").unwrap(), files.home.join("bin").into()] {
        let server = Server::launch(files, files.onputer().env("PATH", path));
        check(&server, &server.connect("read").0);
    }
}

/// The owner's call is the control, which shows that the repository does lead to the vault.
#[track_caller]
fn check_refused(path: &str, script: &str) {
    with_and_without_sandbox(&beside_a_vault(script), |server, chat| {
        let show = json!({"mode": "show", "path": path});
        assert_has(&server.call("git_history", show.clone()).to_string(), &["+SECRET"]);
        assert_has(&chat.refuses("git_history", show, "not_a_repository"), &["leads outside"]);
        chat.refuses("git_changes", json!({"path": path}), "not_a_repository");
    });
}

const AT_VAULTS_COMMIT: &str = "git init -q sub; git -C ../vault rev-parse HEAD > sub/.git/refs/heads/main";

#[test]
fn a_git_file_that_names_another_repository_is_refused() {
    check_refused("sub", "mkdir sub; echo gitdir: ~/vault/.git > sub/.git");
}

#[test]
fn a_git_file_at_the_root_is_refused_too() {
    check_refused(".", "echo gitdir: ~/vault/.git > .git");
}

#[test]
fn a_git_that_is_a_link_is_refused() {
    check_refused("sub", "mkdir sub; ln -s ~/vault/.git sub/.git");
}

#[test]
fn a_git_file_that_names_another_folders_worktree_is_refused() {
    check_refused("sub", "git -C ../vault worktree add -q ../second; mkdir sub; cp ../second/.git sub");
}

#[test]
fn a_common_folder_outside_is_refused_though_the_made_folder_names_its_worktree() {
    let script = "mkdir -p sub made/worktrees/w; echo gitdir: ../made/worktrees/w > sub/.git; cd made/worktrees/w
        echo ~/vault/.git > commondir; echo ../../../sub/.git > gitdir; echo ref: refs/heads/main > HEAD";
    check_refused("sub", script);
}

#[test]
fn alternates_outside_are_refused_however_they_are_written() {
    for alternates in [
        "echo ~/vault/.git/objects",
        "echo ../../../../vault/.git/objects",
        r#"echo "\"$HOME/vault/.git/objects\"""#,
        "mkdir -p between/info; echo ~/vault/.git/objects > between/info/alternates; echo ../../../between",
    ] {
        check_refused("sub", &format!("{AT_VAULTS_COMMIT}; ({alternates}) > sub/.git/objects/info/alternates"));
    }
}

#[test]
fn an_alternate_that_versions_of_git_read_differently_is_refused() {
    let script = "git init -q sub; mkdir -p a/b/c vault/.git/objects; ln -s a/b link
        echo \"$PWD/link/../../vault/.git/objects\" > sub/.git/objects/info/alternates";
    with_and_without_sandbox(&beside_a_vault(script), |_, chat| {
        chat.refuses("git_history", json!({"path": "sub"}), "not_a_repository");
    });
}

#[test]
fn a_link_inside_a_made_repository_is_refused() {
    for links in ["rm -r objects; ln -s ~/vault/.git/objects .", "ln -s ~/vault/.git/objects/?? objects"] {
        check_refused("sub", &format!("{AT_VAULTS_COMMIT}; cd sub/.git; {links}"));
    }
}

#[test]
fn a_repository_in_a_private_folder_is_refused() {
    check_refused("sub", "mv ../vault .ssh; mkdir sub; echo gitdir: ../.ssh/.git > sub/.git");
}

#[test]
fn the_repository_around_a_root_cannot_be_shown_whole() {
    let mut files = beside_a_vault("mkdir -p ../vault/part/sub; echo gitdir: ../../.git > ../vault/part/sub/.git");
    files.root = files.home.join("vault/part");
    files.configure(json!({}));
    with_and_without_sandbox(&files, |_, chat| {
        chat.refuses("git_history", json!({"path": "sub"}), "not_a_repository");
        assert_eq!(chat.call("git_history", json!({}))["commits"], json!([]));
    });
}

#[test]
fn a_submodule_that_leads_outside_is_named_and_not_read() {
    let script = "git init -q; mkdir sub; echo gitdir: ~/vault/.git > sub/.git; git add sub 2>&1; git commit -qm outer";
    with_and_without_sandbox(&beside_a_vault(script), |_, chat| {
        assert_eq!(pick(&chat.call("git_changes", json!({})), &["diff", "not_compared"]), json!(["", ["sub/"]]));
    });
}

#[test]
fn the_owner_is_refused_too_while_commands_are_off() {
    let files = beside_a_vault("mkdir sub; echo gitdir: ~/vault/.git > sub/.git");
    files.configure(json!({"readOnly": true}));
    Server::on(&files).refuses("git_history", json!({"path": "sub"}), "not_a_repository");
}

#[test]
fn a_walk_does_not_tell_which_names_another_repository_tracks() {
    let files = beside_a_vault("mkdir sub; cd sub; echo gitdir: ~/vault/.git > .git; echo '*' > .gitignore; touch a b");
    let listed = Server::on(&files).connect("read").0.call("list_files", json!({"path": "sub"}));
    assert_eq!(listed["entries"], json!([]));
}

/// The chat is shown just what the owner is, and that has the change to `a`.
#[track_caller]
fn check_works(files: &Sandbox, path: &str) {
    with_and_without_sandbox(files, |server, chat| {
        for tool in ["git_changes", "git_history"] {
            assert_eq!(chat.call(tool, json!({"path": path})), server.call(tool, json!({"path": path})));
        }
        assert_has(text(&chat.call("git_changes", json!({"path": path}))["diff"]), &["+changed\n"]);
    });
}

#[test]
fn a_true_worktree_of_an_outside_repository_works() {
    for path in ["sub", "."] {
        let script = format!("git -C ../vault worktree add -q -b side \"$PWD/{path}\"; echo changed > {path}/a");
        check_works(&beside_a_vault(&script), path);
    }
}

#[test]
fn a_true_submodule_works_wherever_its_data_is() {
    let in_own_repository = "git init -q";
    let in_a_worktree = "git -C ../vault worktree add -q -b side \"$PWD\"";
    for outer in [in_own_repository, in_a_worktree] {
        let files = beside_a_vault(&format!("{outer}; git submodule -q add ~/vault lib; echo changed > lib/a"));
        check_works(&files, "lib");
        check_works(&files, ".");
    }
}

#[test]
fn linked_hooks_and_alternates_in_the_workspace_work() {
    let script = "git clone -q ../vault first; git clone -q --shared first sub; echo changed > sub/a
        rm -r sub/.git/hooks; ln -s ~/vault/.git/hooks sub/.git";
    check_works(&beside_a_vault(script), "sub");
}

#[test]
fn a_folder_that_the_owner_has_added_may_hold_the_data() {
    let files = beside_a_vault("git clone -q --shared ../vault sub; echo changed > sub/a");
    files.configure(json!({"sandbox": {"read": ["~/vault/.git"]}}));
    check_works(&files, "sub");
}

#[test]
fn the_users_ignore_rules_and_line_endings_hold_in_a_nested_repository() {
    let script = r"git clone -q ../vault sub; cd sub; echo same > b; git add b; git commit -qm b
        git config --global core.excludesFile '~/ignored'; git config --global core.autocrlf input
        echo junk > ~/ignored; touch junk; printf 'same\r\n' > b; echo changed > a";
    check_works(&beside_a_vault(script), "sub");
}

#[test]
fn a_listing_confirms_no_guess_at_a_file_that_a_nested_repository_names_as_its_rules() {
    for (rules, is_listed) in [("~/vault/a", true), (".env", true), ("own-rules", false)] {
        let files = beside_a_vault(&format!(
            "git init -q sub; cd sub; touch SECRET; echo SECRET | tee .env > own-rules; git config core.excludesFile {rules}"
        ));
        let server = Server::on(&files);
        let listed = server.connect("read").0.call("list_files", json!({"depth": 2}));
        assert_eq!(listed.to_string().contains("sub/SECRET"), is_listed, "{rules}: {listed}");
    }
}

#[test]
fn a_nested_repository_with_outside_rules_keeps_its_index_and_its_own_rules() {
    let files = beside_a_vault(
        "git init -q sub; cd sub; mkdir build; touch build/kept local; git add build; echo build > .gitignore
        echo local > .git/info/exclude; git config core.excludesFile ~/vault/a",
    );
    let listed = Server::on(&files).call("list_files", json!({"path": "sub", "depth": 3})).to_string();
    assert_eq!([listed.contains("sub/build/kept"), listed.contains("sub/local")], [true, false], "{listed}");
}

#[test]
fn a_file_that_was_only_touched_is_no_change_in_a_nested_repository() {
    for settings in [
        r"git config --global filter.strip.clean 'grep -v OUTPUT'; echo 'b filter=strip' > .gitattributes",
        r"mkdir -p ~/.config/git; echo 'b text=auto' > ~/.config/git/attributes",
        r"git config -f ~/more core.filemode false; git config include.path ~/more; mode=+x",
    ] {
        let script = format!(
            r"git clone -q ../vault sub; cd sub; {settings}; printf 'code\r\nOUTPUT\r\n' > b; git add .; git commit -qm b
            chmod ${{mode:-u+w}} b; touch -t 203001010000 b; echo changed > a"
        );
        with_and_without_sandbox(&beside_a_vault(&script), |_, chat| {
            let changes = chat.call("git_changes", json!({"path": "sub"}));
            assert!(!text(&changes["diff"]).contains("sub/b"), "{settings}: {changes}");
        });
    }
}

#[test]
fn lfs_may_be_linked_to_another_disk() {
    check_works(&beside_a_vault("git clone -q ../vault .; mkdir ~/disk; ln -s ~/disk .git/lfs; echo changed > a"), ".");
}

#[test]
fn a_refusal_names_the_link_that_causes_it() {
    let files = beside_a_vault("git clone -q ../vault .; ln -sf ~/vault/a .git/info/exclude");
    let opened = Server::on(&files).connect("read").0.text("open_workspace", json!({}));
    assert!(opened.contains("the link \"exclude\"") && !opened.contains("no Git repository"), "{opened}");
}
