//! Submodules, nested repositories, filters, and a workspace that is a part of a repository.

use onputer_testkit::*;

/// Lets the scripts here commit, and add a local folder as a submodule.
pub fn sandbox() -> Sandbox {
    let files = Sandbox::new();
    files.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n");
    files
}

fn changed(server: &Server, arguments: Value) -> Value {
    column(&server.call("git_changes", arguments)["files"], "path")
}

#[test]
fn every_git_tool_sees_into_a_submodule() {
    let files = sandbox();
    files.sh("for name in deep lib; do git init -q ../$name; echo 1 > ../$name/a.py; git -C ../$name add .; git -C ../$name commit -qm $name; done
        git -C ../lib submodule -q add ../deep; git -C ../lib commit -qm 'with deep'
        git init -q; git submodule -q add ../lib '하위 lib'; git submodule -q add ../deep absent; git commit -qm outer
        git submodule -q update --init --recursive; git submodule -q deinit absent
        cd '하위 lib'; echo 2 > a.py; echo 2 > deep/a.py; echo SECRET > .env; echo new > new.py
        for key in core.fsmonitor filter.x.clean diff.external; do git config $key 'touch ../ran; cat'; done
        echo 'deep filter=x' > $(git rev-parse --git-path info/attributes)");
    let server = Server::on(&files);
    let all = json!(["하위 lib/a.py", "하위 lib/deep/a.py", "하위 lib/new.py"]);
    let changes = server.call("git_changes", json!({}));
    assert_eq!(
        (column(&changes["files"], "path"), &changes["withheld_paths"]),
        (all.clone(), &json!(["하위 lib/.env"]))
    );
    assert_has(text(&changes["status"]), &["## main\n M \"하위 lib/a.py\"\n", " M \"하위 lib/deep/a.py\"\n"]);
    assert_has(text(&changes["diff"]), &["+++ b/하위 lib/a.py\t\n@@ -1 +1 @@\n-1\n+2\n"]);
    assert_eq!(server.call("analyze_changes", json!({}))["changed_files"], all);
    assert_eq!(changed(&server, json!({"path": "하위 lib"})), all);
    assert_eq!(changed(&server, json!({"path": "하위 lib/deep/a.py"})), json!([all[1]]));
    let history = |arguments: Value| server.call("git_history", arguments);
    assert_eq!(column(&history(json!({"path": "하위 lib"}))["commits"], "subject"), json!(["with deep", "lib"]));
    assert_eq!(
        history(json!({"mode": "blame", "path": "하위 lib/a.py", "revision": "HEAD"}))["ranges"][0]["subject"],
        "lib"
    );
    let outer = files.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        history(json!({"mode": "show", "path": "하위 lib", "revision": outer.trim()}))["commit"]["subject"],
        "outer"
    );
    assert!(!files.exists("ran"));

    files.sh("cd '하위 lib/deep'; git commit -qam moved; git mv a.py b.py");
    assert_eq!(changed(&server, json!({"path": "하위 lib/deep"})), json!(["하위 lib/deep"]));
    let staged = server.call("git_changes", json!({"staged": true}));
    assert_eq!(pick(&staged["files"][0], &["old_path", "path"]), json!(["하위 lib/deep/a.py", "하위 lib/deep/b.py"]));
    assert_has(text(&staged["diff"]), &["rename from 하위 lib/deep/a.py\n"]);
    files.sh("mkdir absent/.git");
    assert_eq!(server.call("git_changes", json!({}))["not_compared"], json!(["absent/"]));
}

#[test]
fn a_folder_of_repositories_names_them_and_a_path_chooses_one() {
    let files = sandbox();
    files.sh("for name in app org/site; do git init -q $name; echo 1 > $name/a; git -C $name add .; git -C $name commit -qm $name; done
        echo 2 > app/a; git -C app worktree add -q ../second; echo 3 > second/a");
    let server = Server::on(&files);
    assert_has(&server.refuses("git_changes", json!({}), "not_a_repository"), &["`path`: app, org/site, second"]);
    assert_has(&server.call("open_workspace", json!({}))["warnings"].to_string(), &["app, org/site"]);
    assert_eq!(server.call("git_changes", json!({"path": "app"}))["status"], "## main\n M app/a\n");
    assert_eq!(changed(&server, json!({"path": "second/a"})), json!(["second/a"]));
    let shown = server.call("git_history", json!({"mode": "show", "path": "org/site"}));
    assert_eq!(column(&shown["files"], "path"), json!(["org/site/a"]));
    files.sh("git init -q");
    assert_has(text(&server.call("git_changes", json!({}))["diff"]), &["b/app/\nA repository of its own"]);
    assert_eq!(changed(&server, json!({"path": "app"})), json!(["app/a"]));
}

#[test]
fn a_filtered_file_gives_no_false_diff_and_no_filter_runs() {
    let files = sandbox();
    files.write(
        "../lfs",
        "cat > ../piece; touch ../ran; echo version https://git-lfs.github.com/spec/v1
        echo oid sha256:$( (sha256sum || shasum -a 256) < ../piece | cut -c1-64); echo size $(wc -c < ../piece)",
    );
    files.sh("git init -q; git config filter.lfs.clean 'sh ../lfs'; git config filter.crypt.clean 'touch ../ran; tr a-z n-za-m'
        printf '*.bin filter=lfs\n*.txt filter=crypt\n*.md filter=undefined\n' > .gitattributes
        for name in grown.bin mode.bin pointer.bin swapped.bin touched.bin secret.txt plain.md; do echo content > $name; done
        git add .; git commit -qm first; git show :pointer.bin > pointer.bin; rm ../ran
        echo more >> grown.bin; echo CONTENT > swapped.bin; chmod +x mode.bin; echo more >> plain.md; touch -t 203001010000 *");
    let server = Server::on(&files);
    let changes = server.call("git_changes", json!({}));
    assert_eq!(column(&changes["files"], "path"), json!(["grown.bin", "mode.bin", "plain.md", "swapped.bin"]));
    assert_eq!(changes["status"], "## main\n M grown.bin\n M mode.bin\n M plain.md\n M swapped.bin\n");
    assert_eq!(changes["not_compared"], json!(["secret.txt"]));
    assert_has(text(&changes["diff"]), &["8 bytes, now 13", "new mode 100755\ndiff --git a/plain.md", "+more\n"]);
    let analysed = server.call("analyze_changes", json!({}));
    assert_eq!(analysed["changed_files"], column(&changes["files"], "path"));
    assert_has(&analysed["coverage"].to_string(), &["secret.txt"]);
    assert_eq!(server.call("open_workspace", json!({}))["git"]["not_compared"], 1);
    assert_eq!(server.call("open_workspace", json!({}))["git"]["changed_files"], 4);
    assert!(!files.exists("../ran"));
}

#[test]
fn a_workspace_in_a_subfolder_is_shown_no_commit_from_elsewhere() {
    let files = sandbox();
    files.write_all(&[("pkg/a", "1"), ("other", "1")]);
    files.commit("both");
    files.write("other", "2");
    let elsewhere = files.commit("SECRET plan");
    files.configure(json!({"roots": [files.root.join("pkg")]}));
    let server = Server::on(&files);
    for revision in ["HEAD", &elsewhere, "HEAD^{/SECRET}", "HEAD^{/no such words}"] {
        server.refuses("git_history", json!({"mode": "show", "revision": revision}), "unknown_revision");
    }
    assert_eq!(server.call("git_history", json!({"mode": "show"}))["commit"]["subject"], "both");
    for arguments in [json!({"revision": elsewhere}), json!({"path": "."})] {
        assert_eq!(column(&server.call("git_history", arguments)["commits"], "subject"), json!(["both"]));
    }
    server.refuses("git_history", json!({"revision": "HEAD^{/SECRET}"}), "unknown_revision");
    files.sh("git mv other pkg/moved; git commit -qm moved");
    let blamed = server.call("git_history", json!({"mode": "blame", "path": "moved"}));
    assert_eq!(pick(&blamed["ranges"][0], &["content", "subject"]), json!(["1: 2", ""]));
}

#[test]
fn a_git_entry_that_misleads_shows_no_other_folder_and_hides_no_change() {
    let files = sandbox();
    files.write_all(&[
        ("../outside/a", "1\n"),
        ("lib/a", "1\n"),
        ("stale/a", "1\n"),
        ("stale/.git", "gitdir: /nowhere\n"),
    ]);
    files.sh("git -C lib init -q; git -C lib add .; git -C lib commit -qm lib; git init -q; git add lib; git commit -qm outer
        git -C lib config core.worktree ../../../outside; echo SECRET >> ../outside/a; git init -q unborn");
    let server = Server::on(&files);
    assert_has(&server.refuses("git_changes", json!({"path": "lib"}), "git_failed"), &["another folder"]);
    server.refuses("git_history", json!({"mode": "blame", "path": "lib/a"}), "git_failed");
    let changes = server.call("git_changes", json!({}));
    assert_eq!((changes.to_string().contains("SECRET"), &changes["not_compared"]), (false, &json!(["lib/"])));
    assert_eq!(changed(&server, json!({"path": "stale/a"})), json!(["stale/a"]));
    server.refuses("git_history", json!({"mode": "show", "path": "unborn"}), "unknown_revision");
}

fn found(server: &Server, arguments: Value) -> Value {
    column(&server.call("search_files", with(json!({"query": "needle"}), arguments))["matches"], "path")
}

#[test]
fn every_ignore_rule_of_the_repository_applies_unless_it_ignores_the_root() {
    let files = sandbox();
    for path in
        ["a", "gen/a", "gen/kept", "top.x", "info.x", "user.x", "nested/top.x", "nested/own", "UPPER.X", "{b}", "b"]
    {
        files.write(&format!("apps/pkg/{path}"), "needle");
    }
    files.write("out/pkg/top.x", "needle");
    files.sh("git init -q; printf 'gen/\nout/\ntop.x\nupper.x\n{b}\n' > .gitignore; echo info.x > .git/info/exclude
        git init -q apps/pkg/nested; echo own > apps/pkg/nested/.git/info/exclude");
    files.configure(json!({"roots": [files.root.join("apps/pkg"), files.root.join("out/pkg")]}));
    let server = Server::on(&files);
    assert_eq!(found(&server, json!({})), json!(["UPPER.X", "a", "b", "nested/top.x", "user.x"]));
    assert_eq!(found(&server, json!({"workspace": 1})), json!(["top.x"]));
    assert_eq!(found(&server, json!({"path": "gen"})), json!(["gen/a", "gen/kept"]));

    files.sh("echo user.x > ../mine; git config --global core.excludesFile '~/mine'; git config core.ignoreCase true; git add -f apps/pkg/gen/kept");
    assert_eq!(found(&server, json!({})), json!(["a", "b", "gen/kept", "nested/top.x"]));

    drop(server);
    let server = Server::launch(&files, files.onputer().env("PATH", "/nowhere"));
    assert_eq!(found(&server, json!({})), json!(["UPPER.X", "a", "b", "nested/top.x", "user.x"]), "without Git");
}
