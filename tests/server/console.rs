//! The console's guards and markup. `scripts/browser` drives it in a real browser.

use onputer_testkit::*;

use crate::oauth::{App, FORM, encode, public_server, works};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

pub struct Browser<'a> {
    server: &'a Server,
    pub cookie: String,
}

impl<'a> Browser<'a> {
    pub fn sign_in(server: &'a Server) -> Self {
        let answer = server.send("POST", "/console/sign-in", &[FORM], &format!("token={TOKEN}"));
        assert_has(answer.header("set-cookie"), &["HttpOnly", "SameSite=Strict", "Path=/console"]);
        Self { server, cookie: answer.header("set-cookie").split(';').next().unwrap().to_owned() }
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let answer = self.server.send("GET", &format!("/console{path}"), &[("cookie", &self.cookie)], "");
        assert_eq!(answer.status, 200, "{}", answer.body);
        answer.body
    }

    /// The address of the first link or form on a page that starts so, less `/console`.
    #[track_caller]
    pub fn link(&self, path: &str, start: &str) -> String {
        let page = self.page(path);
        let rest = page.split_once(&format!("\"/console{start}")).unwrap_or_else(|| panic!("no {start} in {page}")).1;
        format!("{start}{}", rest.split('"').next().unwrap().replace("&#38;", "&"))
    }

    /// Confirms what a preview shows now, as its button would.
    pub fn confirmation(&self, preview: &str) -> Value {
        let page = self.page(preview);
        let field = |name: &str| page.rsplit_once(&format!("name=\"{name}\" value=\"")).unwrap().1.split('"').next();
        json!({"plan": field("plan"), "showing": field("showing")})
    }

    /// Posts a form, and gives the page that it leads to.
    pub fn submit(&self, path: &str, form: Value) -> String {
        self.page(&self.post(path, form, &[]).header("location")["/console".len()..])
    }

    /// Confirms the undo that a preview shows, and gives the page that follows.
    pub fn confirm(&self, preview: &str) -> String {
        self.submit(preview, self.confirmation(preview))
    }

    /// Previews the undo of a task, confirms it, and gives the page that follows.
    pub fn undo_task(&self, task_id: &str) -> String {
        self.confirm(&format!("/undo?task={task_id}"))
    }

    pub fn post(&self, path: &str, form: Value, headers: &[(&str, &str)]) -> Answer {
        let csrf = self.page("").split_once("name=\"csrf\" value=\"").unwrap().1[..64].to_owned();
        self.server.send(
            "POST",
            &format!("/console{path}"),
            &[&[FORM, ("cookie", &self.cookie)], headers].concat(),
            &encode(with(json!({"csrf": csrf}), form)),
        )
    }
}

#[test]
fn only_the_signed_in_owner_on_loopback_gets_in() {
    let server = public_server();
    let (browser, tokens) = (Browser::sign_in(&server), App::register(&server, json!({})).sign_in("full"));
    let (cookie, oauth) = (("cookie", browser.cookie.as_str()), text(&tokens["access_token"]));
    for path in ["/console", "/console/tasks", "/console/connections", "/console/sign-in?code=", "/console/sign-in"] {
        let answer = server.send("GET", path, &[("authorization", &format!("Bearer {oauth}"))], "");
        assert_eq!((answer.status, answer.body.contains("Sign in to the console")), (401, true), "{path}");
        assert_eq!(server.send("GET", path, &[cookie, ("host", "tunnel.example")], "").status, 404);
    }
    assert_eq!(server.send("POST", "/console/sign-in", &[FORM], &format!("token={oauth}")).status, 401);
    assert_eq!(
        server.send("POST", "/console/sign-in", &[FORM, ("host", "tunnel.example")], &format!("token={TOKEN}")).status,
        404
    );
    assert_eq!(server.send("POST", "/mcp", &[cookie], "").status, 401);
    assert_has(
        server.send("GET", "/console", &[cookie], "").header("content-security-policy"),
        &["default-src 'none'", "script-src 'self';"],
    );
    assert!(!browser.page("/setup").contains(TOKEN) && browser.submit("/setup", json!({})).contains(TOKEN));

    let revoke = format!(
        "/connections/{}/revoke",
        text(&server.files.run(&["connections", "list", "--json"]).json()["connections"][0]["id"])
    );
    for (form, origin) in [
        (json!({"csrf": null}), &*server.origin),
        (json!({"csrf": "0"}), &server.origin),
        (json!({}), "https://listed.example"),
        (json!({}), "http://127.0.0.1:1"),
    ] {
        assert_eq!((browser.post(&revoke, form, &[("origin", origin)]).status, works(&server, &tokens)), (403, true));
    }
    assert_eq!((browser.post(&revoke, json!({}), &[]).status, works(&server, &tokens)), (303, false));
    browser.post("/sign-out", json!({}), &[]);
    assert_eq!(server.send("GET", "/console", &[cookie], "").status, 401);
    assert_eq!(Server::with(json!({"console": false})).send("GET", "/console", &[], "").status, 404);
}

#[test]
fn markup_from_anywhere_shows_as_text() {
    let server = public_server();
    let (browser, task_id) =
        (Browser::sign_in(&server), server.call("start_task", json!({"title": MARKUP}))["task_id"].take());
    let (task, path) = (format!("/tasks/{}", text(&task_id)), if cfg!(windows) { "&lt;img" } else { MARKUP });
    server.text("write_file", json!({"task_id": task_id, "path": path, "content": MARKUP}));
    server.attempt("read_file", json!({"task_id": task_id, "path": format!("no {MARKUP}")}));
    let echo = format!("echo \"{MARKUP}\"");
    let ran = server.call("run_command", with(shell(&echo, &echo), json!({"task_id": task_id})));
    let diff =
        server.call("finish_task", json!({"task_id": task_id, "summary": MARKUP}))["file_changes"][0]["diff_ref"]
            .take();
    server.post(&[("origin", MARKUP)], "");
    App::register(&server, json!({"client_name": MARKUP})).sign_in("read");
    let (asker, id) = server.connect("guarded");
    asker.attempt("run_command", json!({"command": MARKUP, "unconfined": true, "wait_seconds": 0}));
    let waiting = browser.page("/approvals/waiting");
    assert!(waiting.contains("&#60;img src=x") && !waiting.contains("<img"), "{waiting}");
    assert_eq!(browser.post(&format!("/connections/{id}/revoke"), json!({}), &[]).status, 303);
    let named = text(&server.files.run(&["connections", "list", "--json"]).json()["connections"][0]["id"]).to_owned();
    let stretch = browser.link("", "/activity/");
    let call = browser.link(&stretch, &format!("{task}/calls/"));
    let paths = [
        "",
        &format!("?{}", encode(json!({"find": MARKUP}))),
        &stretch,
        &call,
        &browser.link(&call, &format!("{task}/artifacts/")),
        &browser.link("", "/file?"),
        &browser.link("", "/undo?"),
        "/setup",
        &format!("/connections/{named}"),
        &format!("/connections/{named}/revoke"),
        "/tasks",
        "/connections",
        &task,
        &format!("{task}/processes/{}", text(&ran["process_id"])),
        &format!("{task}/artifacts/{}", text(&diff)),
        &format!("/undo?task={}", text(&task_id)),
    ];
    for page in paths.map(|path| browser.page(path)) {
        assert!(page.contains("&#60;img src=x") && !page.contains("<img"), "{page}");
    }
}

#[test]
fn an_undo_is_previewed_recorded_and_checked_like_any_call() {
    let mut server = Server::start();
    let task_id = server.call("write_file", json!({"path": "새 파일", "content": "x"}))["task_id"].take();
    let preview = Browser::sign_in(&server).page(&format!("/undo?task={}", text(&task_id)));
    assert_has(&preview, &["새 파일", "Nothing has changed yet"]);
    server.restart();
    assert_has(&Browser::sign_in(&server).undo_task(text(&task_id)), &["1 file was taken back"]);
    assert!(!server.files.exists("새 파일"));
    let latest = server.call("list_tasks", json!({}))["tasks"][0].take();
    assert_has(
        &server.call("read_task", json!({"task_id": latest["task_id"]}))["connections"].to_string(),
        &["Console"],
    );
}

#[test]
fn a_stretch_is_taken_back_once_and_stays_so_marked_after_a_restart() {
    let mut server = Server::start();
    let (chat, _) = server.connect("write");
    for (client, path) in [(&chat, "폴더/가"), (&*server, "owners"), (&chat, "폴더/나")] {
        client.text("write_file", json!({"path": path, "content": "x\n"}));
    }
    let browser = Browser::sign_in(&server);
    let preview = browser.link("", "/undo?stretch=");
    let form = browser.confirmation(&preview);
    let answers: Vec<_> = std::thread::scope(|scope| {
        let clicks = [(); 4].map(|()| scope.spawn(|| browser.post(&preview, form.clone(), &[])));
        clicks.map(|click| click.join().unwrap().header("location").to_owned()).into()
    });
    assert!(answers.iter().all(|address| *address == answers[0]), "{answers:?}");
    assert_has(&browser.page(&answers[0]["/console".len()..]), &["2 files were taken back"]);
    assert_eq!(Vec::from_iter(server.files.tree().into_keys()), ["owners"]);
    assert_eq!(server.call("list_tasks", json!({}))["total"], 4);

    server.kill();
    std::fs::remove_file(server.files.config().with_file_name("history").join("index.db")).unwrap();
    server.restart();
    let browser = Browser::sign_in(&server);
    assert_has(&browser.page(""), &[">Undone<"]);
    assert_has(&browser.page(&preview), &["undone already"]);
    let redo = format!("{preview}&redo=true");
    browser.post(&redo, browser.confirmation(&redo), &[]);
    assert_eq!([server.files.text("폴더/가"), server.files.text("폴더/나")], ["x\n", "x\n"]);
    assert!(!browser.page(&browser.link(&preview, "/activity/")).contains(">Undone<"));
}

#[test]
fn a_form_leads_back_only_into_the_console() {
    let server = Server::start();
    for (next, expected) in [
        ("/console/tasks?page=2", "/console/tasks?page=2"),
        ("https://evil.example/console", "/console"),
        ("//evil.example/console/", "/console"),
        ("/console/\r\nx: y", "/console"),
    ] {
        let answer = server.send("POST", "/console/sign-in", &[FORM], &encode(json!({"token": TOKEN, "next": next})));
        assert_eq!(answer.header("location"), expected);
    }
}

#[test]
fn the_undo_of_a_task_takes_in_its_commands() {
    let server = Server::start();
    let (browser, task_id) = (Browser::sign_in(&server), server.start_task());
    server.files.write("지울 파일", "x");
    server.text("run_command", with(shell("rm 지울*", "del 지울*"), json!({"task_id": task_id})));
    let task = format!("/tasks/{}", text(&task_id));
    assert_has(&browser.page(&task), &["지울 파일"]);
    assert_has(&browser.undo_task(text(&task_id)), &["taken back"]);
    assert_eq!(server.files.text("지울 파일"), "x");
}

#[test]
fn long_lists_and_outputs_come_a_part_at_a_time() {
    let server = Server::start();
    let browser = Browser::sign_in(&server);
    server.files.write("long", format!("FIRST{}LAST", "가나다\n".repeat(100_000)));
    let ran = server.call("run_command", shell("cat long", "type long"));
    let process = format!("/tasks/{}/processes/{}", text(&ran["task_id"]), text(&ran["process_id"]));
    for (query, part) in
        [("", "LAST"), ("?offset=0", "FIRST"), ("?offset=6", ">\n나다\n"), ("?offset=99999999999", "Earlier")]
    {
        let page = browser.page(&format!("{process}{query}"));
        assert!(page.contains(part) && page.len() < 80_000, "{query}");
    }
    (0..55).for_each(|_| drop(server.start_task()));
    let rows = |query: &str| browser.page(&format!("/tasks{query}")).matches("<li ").count();
    assert_eq!(["", "?page=2", "?page=0", "?page=99"].map(rows), [50, 6, 50, 6]);
}

#[test]
fn a_change_is_shown_in_the_encoding_that_its_call_named() {
    let server = Server::start();
    // These bytes are valid CP949 too, where they spell "훣ger".
    let hash = server.files.write("old.txt", b"\xC4rger\n");
    let edit = json!({"path": "old.txt", "old_text": "Ärger", "new_text": "Ärger über", "expected_hash": hash});
    server.text("edit_file", with(edit, json!({"encoding": "windows-1252"})));
    let listed = server.call("list_changes", json!({"with_diff": true}));
    assert_eq!(listed["changes"][0]["diff"], "@@ -1,1 +1,1 @@\n-Ärger\n+Ärger über\n");
    let browser = Browser::sign_in(&server);
    for start in ["/activity/", "/file?", "/undo?"] {
        let page = browser.page(&browser.link("", start));
        assert_has(&page, &["data-line=\"1\">Ärger<", "data-line=\"1\">Ärger<mark> über</mark><"]);
        assert!(!page.contains("encoding changed"), "{page}");
    }
}

#[test]
fn a_file_in_an_encoding_that_no_call_named_is_not_guessed_at() {
    let server = Server::start();
    server.files.write("old.txt", b"\xC4rger\n");
    server.text("manage_files", json!({"operations": [{"action": "delete", "path": "old.txt"}]}));
    let listed = server.call("list_changes", json!({"with_diff": true}));
    assert_has(text(&listed["changes"][0]["diff"]), &["not valid utf-8", "`encoding`"]);
    let browser = Browser::sign_in(&server);
    assert_has(&browser.page(&browser.link("", "/file?")), &["Not valid UTF-8", "encoding"]);
}
