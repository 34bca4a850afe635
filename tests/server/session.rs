//! Opening a workspace, instructions and skills.

use onputer_testkit::*;

#[test]
fn opening_gives_what_a_new_chat_needs() {
    require!(has_program("git"), "Git");
    let server = Server::start();
    server
        .files
        .write_all(&[("AGENTS.md", "\u{feff}규칙"), ("skills/x/SKILL.md", "---\nname: x\ndescription: does x\n---\n")]);
    let commit = server.files.commit("첫 커밋");
    server.files.write("new", "");
    let task_id = server.start_task();
    let opened = server.call("open_workspace", json!({}));
    assert_eq!(opened["instructions"]["files"], json!([{"path": "AGENTS.md", "content": "규칙"}]));
    assert_eq!(column(&opened["skills"], "description"), json!(["does x"]));
    assert_eq!(
        opened["git"],
        json!({"branch": "main", "changed_files": 1, "recent_commits": [format!("{} 첫 커밋", &commit[..12])]})
    );
    assert_eq!(column(&opened["open_tasks"], "task_id"), json!([task_id]));
    assert_eq!(server.call("list_workspaces", json!({}))["workspaces"], json!([{"id": 0, "path": opened["root"]}]));
}

#[test]
fn instructions_run_from_the_root_down_and_a_bad_one_is_a_warning() {
    let server = Server::start();
    server.files.write_all(&[
        ("AGENTS.md", "root"),
        ("a/AGENTS.md", "\0"),
        ("a/b/AGENTS.md", "deep"),
        ("c/AGENTS.md", "beside"),
    ]);
    let chain = server.call("read_instructions", json!({"path": "a/b/new.rs"}));
    assert_eq!(column(&chain["files"], "content"), json!(["root", "deep"]));
    assert_has(&chain["warnings"].to_string(), &["a/AGENTS.md"]);
    server.files.write("AGENTS.md", "line\n".repeat(50_000));
    assert_has(
        &server.call("open_workspace", json!({}))["instructions"]["warnings"].to_string(),
        &["is cut", "start_line"],
    );
}

#[test]
fn skills_are_listed_searched_and_read_within_their_folder() {
    let files = Sandbox::empty();
    files.write(
        ".agents/skills/folded/SKILL.md",
        "\u{feff}---\r\nname: 배포\r\ndescription: >\r\n  Ships the\r\n  app.\r\n---\r\n",
    );
    files.write_all(&[
        ("skills/old/SKILL.md", "description: Use when: testing\n"),
        ("skills/old/ref/a.md", "가나다"),
        ("skills/bad/SKILL.md", "\0"),
    ]);
    files.write("../extra/SKILL.md", "name: outer");
    files.configure(json!({"skillRoots": ["~/extra", "~/missing"]}));
    let server = Server::on(&files);
    let listed = server.call("list_skills", json!({}));
    assert_eq!(column(&listed["skills"], "name"), json!(["배포", "old", "outer"]));
    assert_eq!(column(&listed["skills"], "description"), json!(["Ships the app.", "Use when: testing", ""]));
    assert_has(&listed["warnings"].to_string(), &["bad"]);
    let id = sha256(files.root.join("skills").join("old").join("SKILL.md").to_str().unwrap())[..16].to_owned();
    assert_eq!(column(&server.call("list_skills", json!({"query": "TESTING"}))["skills"], "id"), json!([id]));
    let page = server.call("read_skill", json!({"skill_id": id, "file": "ref/a.md", "offset": 1, "limit": 1}));
    assert_eq!(pick(&page, &["content", "next_offset", "has_more"]), json!(["나", 2, true]));
    server.refuses("read_skill", json!({"skill_id": id, "file": "../bad/SKILL.md"}), "outside_workspace");
    server.refuses("read_skill", json!({"skill_id": "none"}), "skill_not_found");
}

#[test]
fn a_task_logs_each_version_of_its_instructions_once() {
    let server = Server::start();
    let task_id = server.start_task();
    for content in ["one", "one", "two"] {
        server.files.write("AGENTS.md", content);
        server.text("open_workspace", json!({"task_id": task_id}));
    }
    let provided = server.events(&task_id).into_iter().filter(|event| event["type"] == "context/provided");
    assert_eq!(
        provided.map(|event| event["data"]["sha256"].clone()).collect::<Vec<_>>(),
        [sha256("one"), sha256("two")]
    );
}

#[test]
fn claude_md_stands_in_where_there_is_no_agents_md() {
    let server = Server::start();
    server.files.write_all(&[
        ("CLAUDE.md", "only"),
        ("a/AGENTS.md", "preferred"),
        ("a/CLAUDE.md", "@AGENTS.md"),
        ("a/b/AGENTS.md", "CLAUDE.md"),
        ("a/b/c/AGENTS.md", "../../../CLAUDE.md"),
        ("a/b/c/d/AGENTS.md", "\0"),
        ("a/b/c/d/CLAUDE.md", "beside a bad one"),
        ("a/b/CLAUDE.md", "behind a link that Git wrote as a file"),
    ]);
    let chain = server.call("read_instructions", json!({"path": "a/b/c/d"}));
    assert_eq!(
        column(&chain["files"], "path"),
        json!(["CLAUDE.md", "a/AGENTS.md", "a/b/CLAUDE.md", "a/b/c/d/CLAUDE.md"])
    );
}

#[cfg(unix)]
#[test]
fn linked_instructions_and_skills_are_read_unless_they_lead_outside_or_to_a_denied_file() {
    let files = Sandbox::new();
    files.write_all(&[
        ("CLAUDE.md", "shared"),
        (".env", "SECRET"),
        ("../outside/SKILL.md", "name: SECRET"),
        (".git/hidden/SKILL.md", "name: SECRET"),
        (".claude/skills/one/SKILL.md", "name: one"),
        ("tools/two/SKILL.md", "name: two"),
    ]);
    files.sh("mkdir -p a/b/c .agents skills; ln -s CLAUDE.md AGENTS.md; ln -s ../.env a/AGENTS.md
        ln -s ../../../outside/SKILL.md a/b/AGENTS.md; ln -s ../../../AGENTS.md a/b/c/AGENTS.md
        ln -s ../.claude/skills .agents/skills; ln -s ../../.env tools/two/settings; cd skills
        ln -s ../tools/two two; ln -s ../.claude/skills/one again; ln -s . loop; ln -s ../../outside out; ln -s ../.git/hidden git");
    let server = Server::launch(&files, &mut files.onputer_as_ordinary_user());
    let chain = server.call("read_instructions", json!({"path": "a/b/c"}));
    assert_eq!(chain["files"], json!([{"path": "CLAUDE.md", "content": "shared"}]));
    assert_has(&chain["warnings"].to_string(), &["a/AGENTS.md is a link", "a/b/AGENTS.md is a link"]);
    let listed = server.call("list_skills", json!({}));
    assert_eq!(column(&listed["skills"], "name"), json!(["one", "two"]));
    assert_has(&listed["warnings"].to_string(), &["skills/git is a link", "skills/out is a link"]);
    let two = json!({"skill_id": listed["skills"][1]["id"]});
    assert_eq!(server.call("read_skill", two.clone())["content"], "name: two");
    server.refuses("read_skill", with(two, json!({"file": "settings"})), "link_refused");
}
