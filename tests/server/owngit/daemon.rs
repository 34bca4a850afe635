//! The tools in the daemon.

use super::*;

const CHECK: &str = "git grep -q fixed -- answer";

#[test]
fn a_fix_goes_from_a_failed_check_to_a_merge() {
    require!(can_run(), "Git");
    for generation in [Generation::Core, Generation::Later] {
        let project = Project::new(generation, CHECK);
        let server = project.serve(json!({}));
        project.push("fix", "answer", "broken\n");
        let task = json!({"task": server.call("check_task_create", json!({"title": "고치기"}))["task"]["id"]});
        let failed = server.call("check_run", task.clone());
        assert_eq!(
            (&failed["ok"], pick(&failed["attempt"], &["status", "worktree_state", "exit_code"])),
            (&json!(true), json!(["failed", "clean", 1]))
        );
        let cycle = server.call("check_cycle_reserve", task.clone())["cycle"]["id"].take();
        server.text("write_file", json!({"path": "answer", "content": "fixed\n", "expected_hash": sha256("broken\n")}));
        assert_eq!(server.call("check_run", task.clone())["attempt"]["summary"], "1 checks: 1 passed; worktree dirty");
        let commit = project.push("fix", "answer", "fixed\n");
        let passed = server.call("check_run", with(task.clone(), json!({"cycle": cycle})));
        assert_eq!(
            (&passed["task"]["status"], &passed["correction_cycles_remaining"]),
            (&json!("resolved"), &json!(2))
        );
        assert_eq!(
            server.call("check_log", json!({"attempt": passed["attempt_id"]}))["content"],
            "== 단위: passed (exit 0)\n"
        );
        assert_eq!(
            column(&server.call("check_cycle_list", task.clone())["cycles"], "attempt_id"),
            json!([passed["attempt_id"]])
        );
        assert_eq!(server.call("check_config_show", json!({}))["configuration"]["checks"][0]["command"], CHECK);

        let opened = server.call(
            "pull_request_create",
            json!({"title": "Fix", "source_branch": "fix", "target_branch": "main", "review": "request"}),
        );
        assert_eq!(pick(&opened["pull_request"]["checks"], &["status", "tested_commit"]), json!(["passed", true]));
        let diff = server.call("pull_request_diff", json!({"number": "1"}));
        assert_has(text(&diff["patch"]), &["+fixed\n"]);
        let pair = json!({"number": 1, "source_oid": diff["source"]["oid"], "target_oid": diff["target"]["oid"]});
        let reviewed = server
            .call("pull_request_review", with(pair.clone(), json!({"decision": "approved", "reviewer": "a model"})));
        assert_eq!(
            pick(&reviewed["pull_request"]["review"], &["status", "reviewer_label"]),
            json!(["approved", "a model"])
        );
        assert_eq!(server.call("pull_request_merge", pair)["pull_request"]["merge"]["mode"], "fast_forward");
        assert!(project.files.git(&["ls-remote", "origin", "main"]).starts_with(&commit));
        let titles = column(&server.call("list_tasks", json!({"limit": 4}))["tasks"], "title");
        assert_eq!(titles, json!(["pull_request_merge", "pull_request_review", "pull_request_create", "check_run"]));
    }
}

#[test]
fn what_a_check_does_to_files_is_reported_and_undone() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "echo made> report");
    let server = project.serve(json!({}));
    let ran = server.call("check_run", json!({"task": project.new_task()}));
    assert_eq!(ran["changed_files"], json!([{"path": "report", "status": "added"}]));
    server.chat_undo(&ran);
    assert!(!project.files.exists("report"));
}

#[test]
fn a_fourth_round_is_refused_and_a_replay_spends_none() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, CHECK);
    let (server, task) = (project.serve(json!({})), json!({"task": project.new_task()}));
    let keyed = with(task.clone(), json!({"task_id": server.start_task(), "idempotency_key": "first"}));
    project.inject("/cycles", Fault::DropAfterWrite, 2);
    for (arguments, remaining) in [(&keyed, 2), (&keyed, 2), (&task, 1), (&task, 0)] {
        assert_eq!(
            server.call("check_cycle_reserve", arguments.clone())["task"]["correction_cycles_remaining"],
            remaining
        );
    }
    server.refuses("check_cycle_reserve", task, "correction_budget_exhausted");
}

#[test]
fn a_moved_branch_is_stale_and_later_features_are_never_dropped_silently() {
    require!(can_run(), "Git");
    for (generation, is_later) in [(Generation::Core, false), (Generation::Later, true)] {
        let project = Project::new(generation, CHECK);
        let (server, target) = (project.serve(json!({})), project.files.git(&["rev-parse", "HEAD"]));
        let pair = json!({"number": 1, "source_oid": project.push("fix", "a", "1"), "target_oid": target.trim()});
        server.text("pull_request_create", json!({"title": "Fix", "source_branch": "fix", "target_branch": "main"}));
        for (tool, arguments, pointer, expected, code) in [
            (
                "pull_request_edit",
                json!({"number": 1, "edit_revision": 0, "body": "설명"}),
                "/pull_request/body",
                "설명",
                "not_found",
            ),
            ("pull_request_mergeability", pair.clone(), "/status", "clean", "not_found"),
            ("pull_request_list", json!({"state": "open"}), "/pull_requests/0/title", "Fix", "invalid_request"),
            (
                "pull_request_review",
                with(pair.clone(), json!({"decision": "approved", "reviewer": "m", "note": "ok"})),
                "/pull_request/review_notes/0/note",
                "ok",
                "invalid_json",
            ),
        ] {
            let result = server.attempt(tool, arguments).unwrap();
            assert_eq!(
                result.pointer(if is_later { pointer } else { "/error/code" }),
                Some(&json!(if is_later { expected } else { code })),
                "{result}"
            );
        }
        let moved = project.push("fix", "a", "2");
        let stale = server.attempt("pull_request_merge", pair.clone()).unwrap()["error"].take();
        assert_eq!(
            (&stale["code"], &stale["details"]["current_source_oid"]),
            (&json!("stale_revision"), &json!(moved))
        );
        assert_has(text(&stale["message"]), &[&moved]);
        assert_eq!(
            pick(&server.call("pull_request_diff", with(pair, json!({"patch": false}))), &["moved", "patch"]),
            json!([true, null])
        );
        assert_eq!(server.call("pull_request_close", json!({"number": 1}))["pull_request"]["state"], "closed");
    }
}

#[test]
fn a_dropped_connection_stores_one_attempt_and_an_unconfirmed_upload_is_no_failure() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "echo ran");
    let (server, task) = (project.serve(json!({})), json!({"task": project.new_task()}));
    project.inject("/attempts", Fault::DropAfterWrite, 1);
    project.inject("/complete", Fault::DropAfterWrite, 2);
    assert_eq!(pick(&server.call("check_run", task.clone())["attempt"], &["sequence", "status"]), json!([1, "passed"]));
    project.inject("/complete", Fault::BadGateway, 3);
    let unconfirmed = server.call("check_run", task.clone());
    let keys = ["ok", "registered", "uploaded", "attempt", "correction_cycles_remaining"];
    assert_eq!(pick(&unconfirmed, &keys), json!([false, true, false, null, 3]));
    assert_eq!(server.call("check_status", task.clone())["task"]["pending_attempt_id"], unconfirmed["attempt_id"]);
    server.refuses("check_run", with(task.clone(), json!({"cycle": "0".repeat(32)})), "cycle_not_found");
    drop(server);

    // A port that is held, so nobody else's, but not listened on.
    let held = tokio::net::TcpSocket::new_v4().unwrap();
    held.bind(([127, 0, 0, 1], 0).into()).unwrap();
    write_secret(&project.files.home.join("token"), &project.token);
    let server = project.serve(
        json!({"server": format!("http://{}", held.local_addr().unwrap()), "repository": "demo", "passwordFile": null}),
    );
    let unreachable = server.call("check_run", task);
    assert_eq!(
        (pick(&unreachable, &keys), &unreachable["results"][0]["status"]),
        (json!([false, false, false, null, 0]), &json!("passed"))
    );
    assert_has(text(&unreachable["upload_error"]), &["connection_failed", "not a failed check"]);
    assert_eq!(server.call("list_processes", json!({}))["processes"][0]["state"], "completed");
}

#[cfg(unix)]
#[test]
fn a_long_run_outlives_its_call_and_can_be_followed_or_cancelled() {
    let project = Project::new(
        Generation::Core,
        "(until [ -e ../go ]; do sleep 0.02; done) & echo $! > ../new; mv ../new ../pid; wait",
    );
    let (server, files, task) = (project.serve(json!({})), &project.files, json!({"task": project.new_task()}));
    let final_result = |tool, process_id: &Value| {
        let snapshot = server.call(tool, json!({"process_id": process_id, "wait_seconds": 45}));
        (snapshot["state"].clone(), serde_json::from_str::<Value>(text(&snapshot["output"])).unwrap()["attempt"].take())
    };
    let started = server.call("check_run", with(task.clone(), json!({"wait_seconds": 0})));
    wait_until("the check runs", || files.exists("../pid"));
    server.refuses("check_run", task.clone(), "check_run_busy");
    let (state, attempt) = final_result("stop_process", &started["process_id"]);
    assert_eq!(
        (state, pick(&attempt, &["id", "status"])),
        (json!("stopped"), json!([started["attempt_id"], "cancelled"]))
    );
    assert!(!is_running(&files.text("../pid")));

    std::fs::remove_file(files.home.join("pid")).unwrap();
    let message = Client::message("tools/call", json!({"name": "check_run", "arguments": task}));
    let mut connection = std::net::TcpStream::connect(server.origin.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /mcp/{TOKEN} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        message.len()
    );
    std::io::Write::write_all(&mut connection, (head + &message).as_bytes()).unwrap();
    wait_until("the check runs again", || files.exists("../pid"));
    drop(connection);
    let running = server.call("list_processes", json!({}))["processes"][0].take();
    files.write("../go", "");
    let (state, attempt) = final_result("read_process", &running["process_id"]);
    assert_eq!((state, &attempt["status"]), (json!("completed"), &json!("passed")));
}

#[test]
fn the_tools_are_listed_only_as_far_as_they_are_configured() {
    require!(can_run(), "Git");
    let (project, plain) = (Project::new(Generation::Core, CHECK), Server::start().tool_names().len());
    assert_eq!(project.serve(json!({})).tool_names().len() - plain, 22);
    let has = |server: &Server| {
        ["repository_show", "pull_request_merge", "check_status", "check_run"]
            .map(|name| server.tool_names().contains(&name.to_owned()))
    };
    assert_eq!(has(&project.serve(json!({"runChecks": false}))), [true, true, true, false]);
    let entry = json!({"root": project.files.root, "acceptInsecureHttp": true});
    let with_token = with(entry.clone(), json!({"credentialFile": "~/token"}));
    for (config, expected) in [
        (json!({"owngit": [entry]}), [true, true, false, false]),
        (json!({"owngit": [with_token], "allowCommands": false}), [true, true, true, false]),
        (json!({"owngit": [with_token], "readOnly": true}), [true, false, true, false]),
    ] {
        project.files.configure(config);
        assert_eq!(has(&Server::on(&project.files)), expected);
    }
    assert_eq!(project.request_count(), 0, "a start makes no request");
}

#[test]
fn a_faulty_entry_is_reported_three_ways_and_the_rest_runs() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, CHECK);
    for (entry, code) in [
        (json!({"acceptInsecureHttp": false}), "insecure_http_confirmation_required"),
        (json!({"root": "~"}), "invalid_owngit_entry"),
        (json!({"credentialfile": "x"}), "invalid_owngit_entry"),
        (json!({"passwordFile": "~/missing"}), "invalid_password_file"),
    ] {
        let server = project.serve(entry);
        assert_has(&server.log(), &[code]);
        assert_eq!(server.call("server_status", json!({}))["owngit"][0]["code"], code);
        assert_has(&server.refuses("repository_show", json!({}), code), &["entry 0"]);
        server.text("list_files", json!({}));
    }
}

#[cfg(unix)]
#[test]
fn no_secret_reaches_a_result_the_log_the_history_or_the_server() {
    let project = Project::new(Generation::Core, "cat secret ../password; exit 1");
    write_secret(&project.files.root.join("secret"), &project.files.text("../token"));
    let server = project.serve(json!({"credentialFile": project.files.root.join("secret")}));
    server.refuses("read_file", json!({"path": "secret"}), "denied_path");
    let ran = server.call("check_run", json!({"task": project.new_task()}));
    assert_has(text(&ran["results"][0]["output_excerpt"]), &["\n[redacted]\n"]);
    let uploaded: Vec<u8> = project.remote.state().requests.iter().flat_map(|request| request.body.clone()).collect();
    let shown = json!([
        ran,
        server.call("run_command", shell("cat secret ../password", "")),
        server.call("server_status", json!({})),
        server.log_once_it_has("server_status")
    ]);
    for bytes in Sandbox::files_in(&project.files.history()).into_values().chain([uploaded, shown.to_string().into()]) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains(&project.token) && !text.contains(PASSWORD), "{text}");
    }
}

#[test]
fn a_page_that_is_too_large_is_cut_without_skipping_an_entry() {
    require!(can_run(), "Git");
    for generation in [Generation::Later, Generation::Core] {
        let project = Project::new(generation, CHECK);
        let server = project.serve(json!({"resultLimit": 4096}));
        let mut titles: Vec<_> = (0..25).map(|number| format!("{number:0>190}")).collect();
        titles.iter().for_each(|title| drop(server.text("check_task_create", json!({"title": title}))));
        let mut page = server.call("check_task_list", json!({}));
        assert!(page.to_string().len() <= 4096);
        if generation == Generation::Core {
            assert_eq!(pick(&page["result_truncated"], &["limit", "cut"]), json!([4096, ["tasks"]]));
            continue;
        }
        loop {
            page["tasks"].as_array().unwrap().iter().for_each(|task| assert_eq!(task["title"], titles.pop().unwrap()));
            let Some(next) = page.get("next") else { break assert_eq!(titles, [""; 0]) };
            page = server.call("check_task_list", json!({"before": next}));
        }
    }
}

#[test]
fn a_guarded_connection_reads_freely_and_asks_before_a_write_or_a_check() {
    use crate::approvals::{answer, pending_call, while_it_waits};

    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "echo first>../checked");
    let (server, files) = (project.serve(json!({})), &project.files);
    let (client, _) = server.connect("guarded");
    client.text("repository_show", json!({}));
    let requests_before = project.request_count();
    let created = while_it_waits(files, &client, "check_task_create", json!({"title": "고치기"}), |request| {
        assert_eq!((&request["arguments"], project.request_count()), (&json!({"title": "고치기"}), requests_before));
        answer(files, &["allow", text(&request["id"])]);
    });
    let run = json!({"task": created["task"]["id"], "wait_seconds": 0});
    answer(files, &["allow", &pending_call(&client, "check_run", &run)]);

    // The approval is for the commands that the owner saw.
    files.write(".owngit/checks.json", files.text(".owngit/checks.json").replace("first", "second"));
    files.commit("other checks");
    let ran = while_it_waits(files, &client, "check_run", with(run, json!({"wait_seconds": 45})), |request| {
        assert_eq!((&request["command"], files.exists("../checked")), (&json!("echo second>../checked"), false));
        answer(files, &["allow", text(&request["id"])]);
    });
    assert_eq!((&ran["attempt"]["status"], files.text("../checked").trim()), (&json!("passed"), "second"));
    let overtaken = while_it_waits(files, &client, "check_run", json!({"task": created["task"]["id"]}), |request| {
        assert_has(&request["warnings"].to_string(), &[&project.remote.address]);
        files.write(".owngit/checks.json", files.text(".owngit/checks.json").replace("second", "third"));
        files.commit("checks that nobody saw");
        answer(files, &["allow", text(&request["id"])]);
    });
    assert_eq!((&overtaken["error"]["code"], files.text("../checked").trim()), (&json!("approval_pending"), "second"));
}
