//! Results are sized in bytes. The harness holds every result to the limit, so these check that paging loses nothing.

use onputer_testkit::*;

/// Numbered lines of Korean prose, each of about 400 bytes.
fn prose(lines: usize) -> String {
    (1..=lines).map(|line| format!("{line}번 {}\n", "회의에서 다음 분기의 예산을 검토했습니다. ".repeat(7))).collect()
}

#[track_caller]
fn call_whole(server: &Server, tool: &str, arguments: Value) -> Value {
    let result = server.call(tool, arguments.clone());
    assert_eq!(result.get("result_cut"), None, "{tool}");
    assert!(!server.text(tool, arguments).contains("This was too large"), "{tool}");
    result
}

#[test]
fn korean_prose_is_read_in_pages_that_add_up_to_the_file() {
    let server = Server::start();
    server.files.write("회의록.txt", prose(200));
    let (mut read, mut start_line) = (String::new(), json!(1));
    loop {
        let page = call_whole(&server, "read_file", json!({"path": "회의록.txt", "start_line": start_line}));
        for line in text(&page["content"]).lines() {
            read += line.split_once(": ").unwrap().1;
            read += "\n";
        }
        if page["has_more"] == false {
            break;
        }
        start_line = page["next_line"].clone();
    }
    assert_eq!(read.trim_end_matches('\n'), prose(200).trim_end_matches('\n'));
}

#[test]
fn every_tool_pages_korean_text_by_itself() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    let files = &server.files;
    files.write("AGENTS.md", prose(200));
    files.write("skills/회의/SKILL.md", format!("---\nname: 회의\ndescription: 회의\n---\n{}", prose(200)));
    files.commit("처음");
    let mut task_id = Value::Null;
    for number in 0..5 {
        task_id = server.start_task();
        server.call("note_task", json!({"task_id": task_id, "note": "가".repeat(4000)}));
        server.call("write_file", json!({"task_id": task_id, "path": format!("{number}.txt"), "content": prose(200)}));
    }
    for _ in 0..25 {
        server.call("search_files", json!({"task_id": task_id, "query": "나".repeat(200)}));
    }
    server.call("finish_task", json!({"task_id": task_id, "summary": "다".repeat(2000)}));
    let skill_id = server.call("list_skills", json!({}))["skills"][0]["id"].take();
    for (tool, arguments) in [
        ("open_workspace", json!({})),
        ("read_instructions", json!({})),
        ("read_skill", json!({"skill_id": skill_id})),
        ("read_file", json!({"paths": ["0.txt", "1.txt", "2.txt"]})),
        ("search_files", json!({"query": "예산", "limit": 200, "with_hashes": true})),
        ("git_changes", json!({})),
        ("git_history", json!({"action": "blame", "path": "AGENTS.md"})),
        ("list_changes", json!({"with_diff": true})),
        ("list_changes", json!({"with_diff": true, "path": "0.txt"})),
        ("list_tasks", json!({})),
        ("read_task", json!({"task_id": task_id, "limit": 50})),
        ("run_command", shell("cat 0.txt", "type 0.txt")),
    ] {
        call_whole(&server, tool, arguments);
    }
}
