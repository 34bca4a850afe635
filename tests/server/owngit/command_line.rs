//! `onputer owngit`, apart from the stdio server.

use super::stand_in::ADMIN_PASSWORD;
use super::*;

#[track_caller]
fn assert_fails(run: &Run, code: &str) {
    assert_eq!((run.code, &run.json()["error"]["code"]), (Some(1), &json!(code)), "{}", run.stdout);
}

#[test]
fn the_server_comes_from_the_clone_only_when_that_is_safe() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "true");
    let (files, address) = (&project.files, &project.remote.address);
    let shown = project.run("repo show");
    assert_eq!((&shown.json()["repository"]["id"], shown.stderr.lines().count()), (&json!("demo"), 1));
    assert_has(&shown.stderr, &[address, "demo"]);
    assert_fails(
        &Run::of(files.onputer().current_dir(&files.root).args(["owngit", "repo", "show"]), ""),
        "insecure_http_confirmation_required",
    );
    assert_fails(&project.run("repo show --server https://other.example"), "origin_server_mismatch");
    assert_fails(&project.run("repo list --server https://other.example"), "credential_origin_mismatch");
    assert_fails(&project.run(&format!("repo list --server {address}/")), "invalid_server");
    assert_fails(&project.run("repo show extra"), "invalid_arguments");
    assert_fails(&project.run("pr diff --number 1 --source-oid a"), "invalid_arguments");
    assert_fails(&project.run("check status --task .."), "invalid_arguments");
    assert_has(&project.run("check run --task a --timeout 9000000000000000000s").stdout, &["at most a year"]);
    write_secret(&files.home.join("password"), PASSWORD);
    assert_fails(&project.run("repo show"), "credential_origin_required");
    files.git(&["remote", "set-url", "origin", "https://user:hidden@a.example/git/demo.git"]);
    assert_fails(&project.run("repo show"), "origin_unsupported");
    assert!(!project.run("repo show").stdout.contains("hidden"));
    files.git(&["remote", "set-url", "--add", "origin", "https://b.example/git/demo.git"]);
    assert_fails(&project.run("repo show"), "origin_ambiguous");
    files.git(&["remote", "remove", "origin"]);
    assert_fails(&project.run("repo show"), "origin_unavailable");
    assert_eq!(project.request_count(), 1);
    assert_eq!(
        project.run(&format!("repo create --name Other --server {address}")).json()["repository"]["id"],
        "other"
    );
    #[cfg(unix)]
    {
        std::fs::set_permissions(files.home.join("password"), std::os::unix::fs::PermissionsExt::from_mode(0o640))
            .unwrap();
        let open = project.run(&format!("repo list --server {address}"));
        assert_fails(&open, "invalid_password_file");
        assert_has(&open.stdout, &["chmod"]);
    }
}

#[cfg(unix)]
#[test]
fn a_clone_that_git_refuses_gives_gits_reason_and_its_advice_works() {
    let project = Project::new(Generation::Core, "true");
    // This is Git's own switch for trying a clone that belongs to another user.
    let foreign = |words: &str| Run::of(project.command(words).env("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"), "");
    let refused = foreign("repo show");
    assert_fails(&refused, "origin_unavailable");
    assert_has(&refused.stdout, &["safe.directory"]);
    assert_has(&foreign("check run --no-upload --task t").stdout, &["revision_unavailable", "safe.directory"]);
    project.files.git(&["config", "--global", "safe.directory", project.files.root.to_str().unwrap()]);
    assert_eq!(foreign("repo show").json()["repository"]["id"], "demo");

    let worktree = project.files.home.join("second");
    project.files.git(&["worktree", "add", "-q", worktree.to_str().unwrap()]);
    assert_eq!(Run::of(project.command("repo show").current_dir(worktree), "").json()["repository"]["id"], "demo");
    assert_has(&Run::of(project.command("repo show").env("PATH", "/nowhere"), "").stdout, &["Git is not installed"]);
}

#[test]
fn only_the_committed_checks_run() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "echo committed");
    let (files, run) = (&project.files, format!("check run --task {}", project.new_task()));
    files.write(
        ".owngit/checks.json",
        files.text(".owngit/checks.json").replace("committed", "edited").replace("\"version\":1", "\"version\":2"),
    );
    let ran = project.run(&run);
    assert_eq!((ran.code, text(&ran.json()["results"][0]["output_excerpt"]).trim()), (Some(0), "committed"));
    files.commit("invalid");
    assert_fails(&project.run(&run), "invalid_check_configuration");
    files.git(&["rm", "-q", ".owngit/checks.json"]);
    files.commit("none");
    assert_fails(&project.run(&run), "checks_not_configured");
    assert_fails(&files.run(&["owngit", "check", "run", "--no-upload", "--task", "t"]), "revision_unavailable");
    assert_fails(&project.run("check run --task unknown --check a=echo>ran"), "task_not_found");
    assert!(!files.exists("ran"));
    project.inject("/attempts", Fault::BadGateway, 3);
    assert_eq!((project.run(&format!("{run} --check a=echo>ran")).code, files.exists("ran")), (Some(2), true));
}

#[cfg(unix)]
#[test]
fn each_ending_has_its_status_and_leaves_no_process() {
    let project = Project::new(Generation::Core, "true");
    let straddling = "trap '' TERM; printf '%0990d'; tail -n 1 ../token; exit 3";
    let stopped = "[This check was stopped: its output passed the limit of 1000 bytes.]\n";
    let checks = [
        ("echo 1; echo 2 >&2; printf '3\\377'", json!(["passed", 0, "1\n2\n3\u{fffd}", null])),
        ("printf '%01000d'; exit 4", json!(["failed", 4, "0".repeat(1000), null])),
        (straddling, json!(["incomplete", 3, format!("{stopped}{}[redacted]", "0".repeat(990)), true])),
        ("no-such-program 2>/dev/null", json!(["unavailable", 127, null, null])),
        ("kill -9 $$", json!(["failed", -1, null, null])),
        ("sleep 100 >/dev/null 2>&1 & echo $! > ../quiet", json!(["passed", 0, null, null])),
        ("sleep 100 & echo $! > ../holding", json!(["incomplete", 0, null, null])),
        ("touch made", json!(["passed", 0, null, null])),
    ];
    let mut command =
        project.command(&format!("check run --timeout 2s --output-limit 1000 --task {}", project.new_task()));
    let run = Run::of(command.args(checks.iter().map(|(command, _)| format!("--check=c={command}"))), "");
    let result = run.json();
    for (result, (command, expected)) in result["results"].as_array().unwrap().iter().zip(&checks) {
        assert_eq!(&pick(result, &["status", "exit_code", "output_excerpt", "truncated"]), expected, "{command}");
    }
    let summary = "8 checks: 2 failed, 1 unavailable, 2 incomplete, 3 passed; worktree dirty";
    assert_eq!((run.code, text(&result["attempt"]["summary"])), (Some(1), summary));
    assert!(!is_running(&project.files.text("../quiet")) && !is_running(&project.files.text("../holding")));
    let (before, local) = (project.request_count(), project.run("check run --no-upload --task t").json());
    assert_eq!(
        pick(&local["attempt"], &["status", "sequence", "summary"]),
        json!(["passed", 0, "1 checks: 1 passed; worktree dirty"])
    );
    assert_eq!((pick(&local, &["ok", "uploaded"]), project.request_count()), (json!([true, false]), before));
}

#[cfg(unix)]
#[test]
fn an_upload_keeps_the_end_of_the_output_and_no_secret() {
    let project = Project::new(Generation::Later, "true");
    project.files.write("../settings", "MY_API_KEY=\x1b[32mk3y9Xw2LmQ7pZ\x1b[0m\n");
    let mut command = project.command(&format!("check run --output-limit 400000 --task {}", project.new_task()));
    command.args([
        "--check=first=cat ../settings; seq 4000; echo 오류; exit 1",
        "--check=endless=yes | head -c 500000; sleep 1000",
        "--check=last=echo the end",
    ]);
    let result = Run::of(&mut command, "").json();
    assert_eq!(column(&result["results"], "status"), json!(["failed", "incomplete", "passed"]));
    let excerpt = text(&result["results"][0]["output_excerpt"]);
    let (start, rest) = excerpt.split_once("\n[... ").unwrap();
    let (_, end) = rest.split_once(" bytes omitted ...]\n").unwrap();
    assert_eq!((start.len(), end.len(), excerpt.len()), (2040, 6121, 8192));
    assert!(start.starts_with("MY_API_KEY=[REDACTED]\n1\n") && end.ends_with("\n4000\n오류\n"), "{excerpt}");
    let log = project.run(&format!("check log --attempt {}", text(&result["attempt_id"]))).json();
    assert_has(text(&log["content"]), &["== first: failed", "bytes omitted", "== last: passed (exit 0)\nthe end\n"]);
    let sent: Vec<u8> = project.remote.state().requests.iter().flat_map(|request| request.body.clone()).collect();
    assert!(!String::from_utf8(sent).unwrap().contains("k3y9"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_is_recorded_as_a_cancellation() {
    let project = Project::new(Generation::Core, "true");
    let mut command = project.command(&format!("check run --task {}", project.new_task()));
    command.args(["--check=a=sleep 100 & echo $! > ../new; mv ../new ../pid; wait", "--check=b=touch ../second"]);
    let child = command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until("the check runs", || project.files.exists("../pid"));
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), text(&result["attempt"]["summary"])),
        (Some(130), "2 checks: 2 cancelled; cancelled")
    );
    assert!(!is_running(&project.files.text("../pid")) && !project.files.exists("../second"));
}

#[test]
fn a_patch_prints_bare_and_markdown_comes_however_it_was_saved() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Later, "true");
    let commit = project.push("fix", "파일", "<새>\n");
    project.files.write("../body.md", utf16("설명\r\n"));
    assert_eq!(
        project.run("pr create --title T --source fix --target main --body-file ../body.md").json()["pull_request"]["body"],
        "설명\n"
    );
    let edited = Run::of(&mut project.command("pr edit --number 1 --edit-revision 0 --body-file -"), "\u{feff}piped");
    assert_eq!(edited.json()["pull_request"]["body"], "piped");
    let patch = project.run("pr diff --number 1 --patch");
    assert_eq!(patch.stdout, project.files.git(&["-c", "core.quotePath=false", "diff", "main", "fix"]));
    assert_has(&patch.stderr, &[&commit]);
    assert_eq!(project.run("pr diff --number 1 --stat").json().get("patch"), None);
}

#[test]
fn a_token_goes_only_into_a_new_private_file_and_a_lost_one_is_revoked() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "true");
    write_secret(&project.files.home.join("password"), ADMIN_PASSWORD);
    let admin = |words: &str| {
        project.run(&format!("helper-credential {words} --server {} --repository demo", project.remote.address))
    };
    assert_fails(&admin("create --output ../token"), "output_exists");
    std::fs::remove_file(project.files.home.join("token")).unwrap();
    let created = admin("create --output ../token --label 노트북");
    assert!(!created.stdout.contains(project.files.text("../token").lines().nth(1).unwrap()));
    project.new_task();
    assert_eq!(admin(&format!("revoke --id {}", text(&created.json()["credential"]["id"]))).code, Some(0));
    assert_fails(&project.run("check task list"), "invalid_helper_credential");
    project.inject("/helper-credentials", Fault::DropAfterWrite, 1);
    assert_fails(&admin("create --output ../lost"), "connection_failed");
    assert!(admin("list").json()["credentials"][2]["revoked_at"].is_string() && project.files.exists("../lost"));
    project.inject("", Fault::BadGateway, 2);
    assert_fails(&admin("create --output ../doubtful"), "credential_creation_unconfirmed");
}

#[test]
fn a_renamed_repository_gives_its_new_name_and_works_under_it() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Later, "true");
    project.remote.state().rename("demo", "sample");
    let moved = project.run("pr list");
    assert_fails(&moved, "repository_moved");
    assert_eq!(moved.json()["error"]["details"], json!({"address": "sample"}));
    assert_eq!(project.run("check task list").code, Some(0), "a token still works under the old name");

    write_secret(&project.files.home.join("password"), ADMIN_PASSWORD);
    let create =
        |words: &str| project.run(&format!("helper-credential create --server {} {words}", project.remote.address));
    assert_fails(&create("--repository demo --output ../refused"), "repository_moved");
    std::fs::remove_file(project.files.home.join("token")).unwrap();
    assert_eq!(create("--repository sample --output ../token").json()["credential"]["repository_id"], "demo");
    assert_eq!(project.run("check task new --repository sample").code, Some(0));
}

#[test]
fn the_skill_installs_without_losing_a_changed_copy() {
    let files = Sandbox::empty();
    let install = |more: &[&str]| files.run(&[&["owngit", "skill", "--install", "작업 폴더"], more].concat());
    assert_eq!([install(&[]), install(&[])].map(|run| run.json()["status"].take()), ["installed", "already_current"]);
    assert_eq!(files.text("owngit-checks/SKILL.md"), files.run(&["owngit", "skill", "--print"]).stdout);
    files.write("owngit-checks/SKILL.md", "mine");
    assert_fails(&install(&[]), "skill_modified");
    assert_eq!(files.text(text(&install(&["--replace"]).json()["previous"])), "mine");
    std::fs::remove_dir_all(files.root.join("owngit-checks")).unwrap();
    files.write("owngit-checks", "a file");
    assert_fails(&install(&["--replace"]), "skill_target_invalid");
}
