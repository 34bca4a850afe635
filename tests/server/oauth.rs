//! Signing in, and what a connection may then do. Expiry is tested beside the code, where the clock can be set.

use std::collections::BTreeMap;

use onputer_testkit::*;
use url::Url;

pub const ISSUER: &str = "https://tunnel.example";
const BACK: &str = "https://chat.example/back?kept=1";
/// RFC 7636's own example.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
pub const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

pub fn public_server() -> Server {
    Server::with(json!({"publicUrl": ISSUER, "allowedOrigins": ["https://listed.example"]}))
}

/// Null leaves a parameter out.
pub fn encode(parameters: Value) -> String {
    let pairs = parameters.as_object().unwrap().iter().filter_map(|(key, value)| Some((key, value.as_str()?)));
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn returned(answer: &Answer) -> BTreeMap<String, String> {
    assert_eq!(answer.status, 303, "{}", answer.body);
    Url::parse(answer.header("location")).unwrap().query_pairs().into_owned().collect()
}

#[track_caller]
fn assert_error(answer: Answer, code: &str) {
    assert_eq!(
        (answer.status, &answer.json()["error"]),
        (if code == "invalid_client" { 401 } else { 400 }, &json!(code))
    );
}

/// A registered client.
pub struct App<'a> {
    server: &'a Server,
    registration: Value,
}

impl<'a> App<'a> {
    pub fn register(server: &'a Server, metadata: Value) -> Self {
        let answer = server.send(
            "POST",
            "/oauth/register",
            &[],
            &with(json!({"client_name": "Chat", "redirect_uris": [BACK]}), metadata).to_string(),
        );
        assert_eq!(answer.status, 201, "{}", answer.body);
        Self { server, registration: answer.json() }
    }

    fn consent_path(&self, changes: Value) -> String {
        let usual = json!({
            "client_id": self.registration["client_id"], "redirect_uri": BACK, "response_type": "code", "state": "상태&=",
            "code_challenge": CHALLENGE, "code_challenge_method": "S256", "resource": format!("{ISSUER}/mcp"),
        });
        format!("/oauth/authorize?{}", encode(with(usual, changes)))
    }

    fn consent_form(&self, access: &str) -> Value {
        let code = self.server.files.run(&["connections", "pair", "--json"]).json()["code"].take();
        json!({"decision": "allow", "access": access, "pairing_code": text(&code).to_lowercase(), "workspace": sha256(self.server.files.root.to_str().unwrap())})
    }

    fn consent(&self, form: Value, headers: &[(&str, &str)]) -> Answer {
        self.server.send("POST", &self.consent_path(json!({})), &[&[FORM], headers].concat(), &encode(form))
    }

    fn code(&self, access: &str) -> String {
        returned(&self.consent(self.consent_form(access), &[("origin", ISSUER)])).remove("code").unwrap()
    }

    fn post(&self, path: &str, form: Value) -> Answer {
        self.server.send(
            "POST",
            path,
            &[FORM],
            &encode(with(json!({"client_id": self.registration["client_id"]}), form)),
        )
    }

    fn exchange(&self, code: &str, changes: Value) -> Answer {
        self.post("/oauth/token", with(json!({"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": BACK}), changes))
    }

    pub fn sign_in(&self, access: &str) -> Value {
        self.exchange(&self.code(access), json!({})).json()
    }

    pub fn refresh(&self, tokens: &Value) -> Answer {
        self.post("/oauth/token", json!({"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}))
    }
}

pub fn client_of(server: &Server, tokens: &Value) -> Client {
    Client::new(&server.origin, text(&tokens["access_token"]))
}

pub fn works(server: &Server, tokens: &Value) -> bool {
    match client_of(server, tokens).post(&[], &Client::message("ping", json!({}))).status {
        200 => true,
        status => (assert_eq!(status, 401), false).1,
    }
}

#[test]
fn discovery_starts_from_a_401_and_never_from_the_host() {
    let server = public_server();
    let challenge = server.send("POST", "/mcp", &[], "").header("www-authenticate").to_owned();
    assert_eq!(challenge, format!("Bearer resource_metadata=\"{ISSUER}/.well-known/oauth-protected-resource/mcp\""));
    let get =
        |path: &str| server.send("GET", &format!("/.well-known/{path}"), &[("x-forwarded-host", "evil.example")], "");
    for path in ["oauth-protected-resource", "oauth-protected-resource/mcp"] {
        assert_eq!(
            pick(&get(path).json(), &["resource", "authorization_servers"]),
            json!([format!("{ISSUER}/mcp"), [ISSUER]])
        );
    }
    let keys = ["issuer", "token_endpoint", "code_challenge_methods_supported"];
    assert_eq!(
        pick(&get("oauth-authorization-server").json(), &keys),
        json!([ISSUER, format!("{ISSUER}/oauth/token"), ["S256"]])
    );
    assert_eq!(get(&format!("oauth-protected-resource/mcp/{TOKEN}")).status, 404);
    assert_eq!(server.call("server_status", json!({}))["access"], "full");
    assert_eq!(Server::start().send("GET", "/.well-known/oauth-authorization-server", &[], "").status, 404);
}

#[test]
fn the_compact_route_is_a_resource_of_its_own_whose_tokens_work_on_both() {
    let server = public_server();
    let (metadata, resource) = ("/.well-known/oauth-protected-resource/compact/mcp", format!("{ISSUER}/compact/mcp"));
    let challenge = server.send("POST", "/compact/mcp", &[], "").header("www-authenticate").to_owned();
    assert_eq!(challenge, format!("Bearer resource_metadata=\"{ISSUER}{metadata}\""));
    assert_eq!(server.send("GET", metadata, &[], "").json()["resource"], resource);
    let app = App::register(&server, json!({}));
    let path = app.consent_path(json!({"resource": resource}));
    let consent = server.send("POST", &path, &[FORM, ("origin", ISSUER)], &encode(app.consent_form("read")));
    let tokens = app.exchange(&returned(&consent)["code"], json!({"resource": resource})).json();
    assert_has(&client_of(&server, &tokens).text("server_status", json!({})), &["access read"]);
    assert!(works(&server, &tokens));
}

#[test]
fn a_connection_is_named_in_the_history_survives_a_restart_and_can_be_revoked() {
    let mut server = public_server();
    let app = App::register(&server, json!({}));
    let answer = returned(&app.consent(app.consent_form("write"), &[]));
    assert_eq!([&answer["iss"], &answer["state"], &answer["kept"]], [ISSUER, "상태&=", "1"]);
    let tokens = app.exchange(&answer["code"], json!({"resource": format!("{ISSUER}/")})).json();
    let written = client_of(&server, &tokens).call("write_file", json!({"path": "a", "content": tokens.to_string()}));
    let (listed, log) = (
        server.files.run(&["connections", "list", "--json"]).json()["connections"][0].take(),
        server.log_once_it_has("write_file"),
    );
    assert_eq!(
        pick(&listed, &["name", "redirect_host", "access", "workspaces"]),
        json!(["Chat", "chat.example", "write", [server.files.root]])
    );
    assert_has(&log, &[&format!("by {} \"Chat\"", text(&listed["id"]))]);
    let connections = server.call("read_task", json!({"task_id": written["task_id"]}))["connections"].take();
    assert_eq!(connections, json!({text(&written["operation_id"]): {"id": listed["id"], "name": "Chat"}}));
    for (path, bytes) in
        Sandbox::files_in(&server.files.home.join(".onputer")).into_iter().chain([("log".into(), log.into())])
    {
        assert_eq!(String::from_utf8_lossy(&bytes).contains("onputer_"), path.ends_with(".undo"), "{path}");
    }
    server.restart();
    assert!(works(&server, &tokens));
    assert_eq!(server.send("POST", &format!("/mcp/{}", text(&tokens["access_token"])), &[], "").status, 401);
    assert_eq!(server.files.run(&["connections", "revoke", text(&listed["id"])]).code, Some(0));
    assert!(!works(&server, &tokens));
    assert_eq!(server.files.run(&["connections", "revoke", text(&listed["id"])]).code, Some(1));
}

#[test]
fn a_lesser_connection_adds_only_to_its_own_tasks() {
    let server = public_server();
    let client = client_of(&server, &App::register(&server, json!({})).sign_in("write"));
    let (owners, own) = (json!({"task_id": server.start_task()}), json!({"task_id": client.start_task()}));
    for tool in ["list_files", "finish_task"] {
        client.refuses(tool, owners.clone(), "not_permitted");
        client.text(tool, own.clone());
    }
    std::fs::write(server.files.config().with_file_name("oauth.json"), "{").unwrap();
    assert_eq!(client.post(&[], "{}").status, 503);
}

#[test]
fn a_code_buys_tokens_once_and_only_as_it_was_given() {
    let server = public_server();
    let (app, other) = (App::register(&server, json!({})), App::register(&server, json!({})));
    for (changes, code) in [
        (json!({"code_verifier": CHALLENGE}), "invalid_grant"),
        (json!({"code_verifier": null}), "invalid_request"),
        (json!({"client_id": other.registration["client_id"]}), "invalid_grant"),
        (json!({"client_id": "unknown"}), "invalid_client"),
        (json!({"redirect_uri": "https://chat.example/back"}), "invalid_grant"),
        (json!({"resource": "https://other.example/mcp"}), "invalid_target"),
        (json!({"grant_type": "client_credentials"}), "unsupported_grant_type"),
    ] {
        assert_error(app.exchange(&app.code("read"), changes), code);
    }
    let code = app.code("read");
    let tokens = app.exchange(&code, json!({})).json();
    assert!(works(&server, &tokens));
    assert_error(other.refresh(&tokens), "invalid_grant");
    assert_error(app.exchange(&code, json!({})), "invalid_grant");
    assert!(!works(&server, &tokens));
    let confidential = App::register(&server, json!({"token_endpoint_auth_method": "client_secret_post"}));
    let code = confidential.code("read");
    assert_error(confidential.exchange(&code, json!({})), "invalid_client");
    assert_eq!(
        confidential.exchange(&code, json!({"client_secret": confidential.registration["client_secret"]})).status,
        200
    );
}

/// Makes it seem that every refresh so far was long ago.
fn age_refreshes(server: &Server) {
    let path = server.files.config().with_file_name("oauth.json");
    let stored = std::fs::read_to_string(&path).unwrap();
    std::fs::write(path, stored.replace(r#""spent_at": "2"#, r#""spent_at": "1"#)).unwrap();
}

#[test]
fn every_token_from_a_burst_of_refreshes_works() {
    let mut server = public_server();
    let app = App::register(&server, json!({}));
    let first = app.sign_in("read");
    let mut burst = Vec::new();
    for _ in 0..20 {
        let tokens = app.refresh(&first).json();
        assert!(works(&server, &tokens));
        burst.push(tokens);
    }
    let registration = app.registration;
    server.restart();
    let app = App { server: &server, registration };
    burst.push(app.refresh(&first).json());
    for tokens in &burst {
        age_refreshes(&server);
        assert!(works(&server, &app.refresh(tokens).json()));
    }
    assert!(burst.iter().all(|tokens| works(&server, tokens)));
}

#[test]
fn a_lost_refresh_can_be_repeated_but_a_replayed_one_ends_the_connection() {
    let server = public_server();
    let app = App::register(&server, json!({}));
    for uses_access_token in [true, false] {
        let first = app.sign_in("read");
        assert_eq!(app.refresh(&first).status, 200);
        assert!(works(&server, &first));
        age_refreshes(&server);
        let mut latest = app.refresh(&first).json();
        if uses_access_token {
            assert!(works(&server, &latest))
        } else {
            latest = app.refresh(&latest).json()
        }
        age_refreshes(&server);
        assert_error(app.refresh(&first), "invalid_grant");
        assert!(!works(&server, &latest));
        assert_error(app.refresh(&latest), "invalid_grant");
    }
    for kind in ["access_token", "refresh_token"] {
        let tokens = app.sign_in("read");
        assert_eq!(
            (app.post("/oauth/revoke", json!({"token": tokens[kind]})).status, works(&server, &tokens)),
            (200, false)
        );
    }
}

#[test]
fn a_bad_authorization_request_goes_back_only_to_a_registered_redirect() {
    let server = public_server();
    let app = App::register(&server, json!({"redirect_uris": [BACK, "http://127.0.0.1/cb"]}));
    let ask = |changes| server.send("GET", &app.consent_path(changes), &[], "");
    assert_eq!(ask(json!({"redirect_uri": "http://127.0.0.1:5555/cb"})).status, 200);
    for uri in [
        "https://chat.example/back",
        "https://chat.example:444/back?kept=1",
        "http://127.0.0.1/other",
        "https://evil.example/",
    ] {
        assert_eq!(ask(json!({"redirect_uri": uri})).status, 400, "{uri}");
    }
    assert_eq!(ask(json!({"client_id": "unknown"})).status, 400);
    for (answer, error) in [
        (ask(json!({"code_challenge_method": "plain"})), "invalid_request"),
        (ask(json!({"code_challenge": null})), "invalid_request"),
        (ask(json!({"response_type": "token"})), "unsupported_response_type"),
        (ask(json!({"resource": "https://tunnel.example.evil.example/mcp"})), "invalid_target"),
        (app.consent(json!({"decision": "deny", "access": "read"}), &[]), "access_denied"),
    ] {
        assert_eq!([&returned(&answer)["error"], &returned(&answer)["iss"]], [error, ISSUER]);
    }
    for uri in
        ["http://chat.example/cb", "javascript:alert(1)", "https://a.example/#x", "https://good.example@evil.example/"]
    {
        assert_error(
            server.send("POST", "/oauth/register", &[], &json!({"redirect_uris": [uri]}).to_string()),
            "invalid_redirect_uri",
        );
    }
}

#[test]
fn consent_needs_the_pairing_code_and_our_own_page() {
    let server = public_server();
    let app = App::register(&server, json!({"client_name": "<script>alert(1)</script>\u{1b}[2J"}));
    let page = server.send("GET", &app.consent_path(json!({})), &[], "");
    assert_has(&page.body, &["&#60;script&#62;", "chat.example", "작업 폴더"]);
    assert!(!page.body.contains("<script>") && !page.body.contains(server.files.home.to_str().unwrap()));
    assert_eq!(
        (page.header("x-frame-options"), page.header("content-security-policy").contains("frame-ancestors 'none'")),
        ("DENY", true)
    );
    assert_eq!(server.send("GET", &app.consent_path(json!({})), &[("sec-fetch-dest", "iframe")], "").status, 403);
    let form = app.consent_form("full");
    for header in
        [("origin", "https://evil.example"), ("origin", "https://listed.example"), ("sec-fetch-site", "cross-site")]
    {
        assert_eq!(app.consent(form.clone(), &[header]).status, 403);
    }
    assert_eq!(app.consent(with(form.clone(), json!({"workspace": null})), &[]).status, 400);
    assert_eq!(app.consent(form.clone(), &[]).status, 303);
    let another =
        |form: &Value| server.send("POST", &app.consent_path(json!({"state": "2"})), &[FORM], &encode(form.clone()));
    assert_eq!(another(&form).status, 403);
    let form = app.consent_form("full");
    for sign in 2..7 {
        assert_eq!(another(&with(form.clone(), json!({"pairing_code": format!("AAAA-AAA{sign}")}))).status, 403);
    }
    assert_has(&another(&form).body, &["No code is valid", "connections pair"]);
    client_of(&server, &app.sign_in("read")).call("list_files", json!({}));
    let shown = server.files.run(&["connections", "list"]).stdout + &server.log_once_it_has("list_files");
    assert!(shown.contains(r"\u{1b}[2J") && !shown.contains('\u{1b}'), "{shown}");
}

#[test]
fn a_consent_that_is_sent_twice_connects_once_whichever_answer_arrives() {
    let server = public_server();
    for used in [&[0][..], &[1], &[0, 1]] {
        let app = App::register(&server, json!({}));
        let form = app.consent_form("write");
        let again = with(form.clone(), json!({"access": "full"}));
        let codes = [&form, &again].map(|form| returned(&app.consent(form.clone(), &[])).remove("code").unwrap());
        let mut tokens = Value::Null;
        for index in used {
            tokens = app.exchange(&codes[*index], json!({})).json();
        }
        for late in [form, json!({"decision": "deny"})] {
            assert_has(&app.consent(late, &[]).body, &["is finished"]);
        }
        assert_eq!(client_of(&server, &tokens).call("server_status", json!({}))["access"], "write");
    }
    assert_eq!(
        column(&server.files.run(&["connections", "list", "--json"]).json()["connections"], "name"),
        json!(["Chat", "Chat", "Chat"])
    );
}

#[test]
fn only_the_usable_redirects_of_a_client_are_kept() {
    let server = public_server();
    let app = App::register(&server, json!({"redirect_uris": ["cursor://anysphere.cursor-mcp/oauth/callback", BACK]}));
    assert_eq!(app.registration["redirect_uris"], json!([BACK]));
    assert!(works(&server, &app.sign_in("read")));
}

#[test]
fn a_dead_connection_is_marked_fails_the_doctor_and_is_pruned() {
    let mut server = public_server();
    App::register(&server, json!({})).sign_in("read");
    let (_, kept) = server.connect("read");
    let listed = |server: &Server| server.files.run(&["connections", "list", "--json"]).json()["connections"].take();
    assert_eq!(column(&listed(&server), "dead"), json!([null, null]));
    server.files.configure(json!({}));
    server.restart();
    assert_has(text(&listed(&server)[0]["dead"]), &[ISSUER, "no public address"]);
    let doctor = server.files.run(&["doctor"]);
    assert_has(&doctor.stdout, &["FAIL  chat", "connections prune"]);
    server.files.run(&["connections", "prune"]);
    assert_eq!(column(&listed(&server), "id"), json!([kept]));
    server.files.write("../other/a", "");
    server.files.configure(json!({"roots": ["~/other"]}));
    assert_has(&server.files.run(&["connections", "list"]).stdout, &["Dead: None of its folders"]);
}

fn connection_ids(server: &Server) -> Value {
    column(&server.files.run(&["connections", "list", "--json"]).json()["connections"], "id")
}

impl App<'_> {
    /// The form that gives this app the place of a connection, or that asks which there are.
    fn place_form(&self, connection: &Value) -> Value {
        with(self.consent_form("read"), json!({"takes_place": "true", "connection": connection, "workspace": null}))
    }
}

#[test]
fn a_chat_that_takes_an_earlier_place_gets_its_access_and_ends_its_tokens() {
    let server = public_server();
    let (earlier, later) = (App::register(&server, json!({})), App::register(&server, json!({})));
    let old_tokens = earlier.sign_in("write");
    let (ids, task_id) = (connection_ids(&server), client_of(&server, &old_tokens).start_task());
    let code = returned(&later.consent(later.place_form(&ids[0]), &[])).remove("code").unwrap();
    let client = client_of(&server, &later.exchange(&code, json!({})).json());
    client.text("write_file", json!({"task_id": task_id, "path": "a", "content": ""}));
    assert_eq!((connection_ids(&server), works(&server, &old_tokens)), (ids, false));
    assert_error(earlier.refresh(&old_tokens), "invalid_grant");
}

#[test]
fn earlier_connections_are_shown_and_taken_only_with_the_pairing_code() {
    let server = public_server();
    App::register(&server, json!({})).sign_in("write");
    let (app, id) = (App::register(&server, json!({})), connection_ids(&server)[0].take());
    for connection in [&Value::Null, &id] {
        let answer = app.consent(with(app.place_form(connection), json!({"pairing_code": "AAAA-AAAA"})), &[]);
        assert_eq!((answer.status, answer.body.contains(text(&id))), (403, false));
    }
    assert_has(&app.consent(app.place_form(&Value::Null), &[]).body, &[text(&id), "Write", "작업 폴더"]);
}

#[test]
fn the_place_of_another_app_or_of_a_token_cannot_be_taken() {
    let server = public_server();
    App::register(&server, json!({"client_name": "Other"})).sign_in("full");
    App::register(&server, json!({})).sign_in("full");
    server.files.run(&["connections", "add", "--name", "Chat", "--access", "full"]);
    let elsewhere = "https://elsewhere.example/back";
    let app = App::register(&server, json!({"client_name": "Chat", "redirect_uris": [elsewhere, BACK]}));
    let ids = connection_ids(&server);
    for (id, redirect_uri, status) in [(0, BACK, 200), (2, BACK, 200), (1, elsewhere, 409)] {
        let path = app.consent_path(json!({"redirect_uri": redirect_uri}));
        assert_eq!(server.send("POST", &path, &[FORM], &encode(app.place_form(&ids[id]))).status, status);
    }
}

#[test]
fn a_place_that_is_revoked_during_the_sign_in_stays_revoked() {
    let server = public_server();
    App::register(&server, json!({})).sign_in("full");
    let (app, id) = (App::register(&server, json!({})), connection_ids(&server)[0].take());
    let code = returned(&app.consent(app.place_form(&id), &[])).remove("code").unwrap();
    server.files.run(&["connections", "revoke", text(&id)]);
    assert_error(app.exchange(&code, json!({})), "invalid_grant");
    assert_eq!(connection_ids(&server), json!([]));
}

#[test]
fn pruning_keeps_a_connection_whose_drive_may_be_unplugged() {
    let files = Sandbox::empty();
    files.write("../drive/a", "");
    files.configure(json!({"roots": ["~/drive"]}));
    files.run(&["connections", "add", "--name", "Editor", "--access", "read"]);
    std::fs::remove_dir_all(files.home.join("drive")).unwrap();
    assert_has(&files.run(&["connections", "prune"]).stdout, &["(Editor) is kept"]);
    files.configure(json!({}));
    assert_has(&files.run(&["connections", "prune"]).stdout, &["(Editor) is revoked"]);
}

#[test]
fn a_flood_of_registrations_evicts_no_approved_connection() {
    let server = public_server();
    let (approved, waiting) = (App::register(&server, json!({})), App::register(&server, json!({})));
    let tokens = approved.sign_in("read");
    (0..1000).for_each(|_| drop(App::register(&server, json!({}))));
    assert_eq!(server.send("GET", &waiting.consent_path(json!({})), &[], "").status, 400);
    assert!(works(&server, &approved.refresh(&tokens).json()) && works(&server, &approved.sign_in("read")));
}

#[test]
fn a_grant_follows_its_folder_and_is_bound_to_the_public_url() {
    let mut server = public_server();
    let tokens = App::register(&server, json!({})).sign_in("full");
    server.files.configure(json!({"publicUrl": ISSUER, "roots": ["~", server.files.root], "readOnly": true}));
    server.restart();
    let client = client_of(&server, &tokens);
    assert_eq!(column(&client.call("list_workspaces", json!({}))["workspaces"], "id"), json!([0]));
    for unnamed in [json!({}), json!({"workspace": null}), json!({"workspace": ""})] {
        assert_eq!(client.call("open_workspace", unnamed)["workspace"], 0);
    }
    client.refuses("write_file", json!({"workspace": 0, "path": "a", "content": ""}), "not_permitted");
    server.files.configure(json!({"publicUrl": "https://other.example"}));
    server.restart();
    assert!(!works(&server, &tokens));
}

#[test]
fn every_tool_has_its_access_level_and_stays_in_the_granted_workspaces() {
    const NEEDS: [(&str, &str); 4] = [
        (
            "read",
            "server_status list_workspaces open_workspace read_instructions list_files read_file search_files inspect_project search_code \
          query_table analyze_changes list_skills read_skill git_changes git_history start_task note_task finish_task list_tasks read_task read_artifact list_processes list_changes \
          repository_list repository_show pull_request_list pull_request_show pull_request_diff pull_request_mergeability check_task_list \
          check_status check_log check_cycle_list check_config_show",
        ),
        ("write", "apply_patch write_file edit_file edit_document create_document manage_files undo_changes"),
        (
            "guarded",
            "check_code rename_symbol run_command read_process write_process stop_process pull_request_create pull_request_edit pull_request_review pull_request_review_request \
          pull_request_review_skip pull_request_close pull_request_reopen pull_request_merge check_task_create check_cycle_reserve check_run",
        ),
        ("full", ""),
    ];
    let files = Sandbox::empty();
    files.write("../other/a", "");
    // The entries are faulty, so their tools are all there but reach no server.
    let entries = [&files.root, &files.home.join("other")]
        .map(|root| json!({"root": root, "server": "none", "credentialFile": "none"}));
    files.configure(json!({"publicUrl": ISSUER, "roots": [files.root, "~/other"], "owngit": entries}));
    let server = Server::on(&files);
    let (app, tools) =
        (App::register(&server, json!({})), server.rpc("tools/list", json!({}))["result"]["tools"].take());
    for (rank, (level, _)) in NEEDS.iter().enumerate() {
        let client = client_of(&server, &app.sign_in(level));
        let listed = client.tool_names();
        assert_eq!(column(&client.call("server_status", json!({}))["owngit"], "workspace"), json!([0]));
        for tool in tools.as_array().unwrap() {
            let (name, schema) = (text(&tool["name"]), &tool["inputSchema"]);
            let needed = NEEDS
                .iter()
                .position(|(_, names)| names.split(' ').any(|known| known == name))
                .unwrap_or_else(|| panic!("add {name} to the table"));
            let plausible = |key: &Value| match &schema["properties"][text(key)] {
                property if property["type"] == "integer" => (text(key).to_owned(), json!(1)),
                _ if key == "operations" => (text(key).to_owned(), json!([{"action": "mkdir", "path": "made"}])),
                _ if key == "edits" => (text(key).to_owned(), json!([{"action": "delete", "at": "1"}])),
                _ if text(key).ends_with("_id") => (text(key).to_owned(), json!(uuid::Uuid::nil())),
                property => {
                    (text(key).to_owned(), property["enum"].get(0).cloned().unwrap_or_else(|| "0".repeat(64).into()))
                }
            };
            let arguments: Value = schema["required"].as_array().into_iter().flatten().map(plausible).collect();
            // A guarded command may have to wait for the owner.
            let arguments = if name == "run_command" { with(arguments, json!({"wait_seconds": 0})) } else { arguments };
            let is_refused = |workspace| {
                client.attempt(name, with(arguments.clone(), json!({"workspace": workspace}))).unwrap()["error"]["code"]
                    == "not_permitted"
            };
            let (is_allowed, has_workspace) = (needed <= rank, schema["properties"].get("workspace").is_some());
            assert_eq!(
                [listed.contains(&name.to_owned()), !is_refused(0), !is_refused(1)],
                [is_allowed, is_allowed, !has_workspace],
                "{name} at {level}"
            );
        }
    }
    assert_eq!(server.call("list_tasks", json!({"workspace": 1}))["total"], 0);
}

#[test]
fn offline_access_is_offered_and_can_be_asked_for() {
    let server = public_server();
    let metadata = server.send("GET", "/.well-known/oauth-authorization-server", &[], "").json();
    assert_eq!(metadata["scopes_supported"], json!(["offline_access"]));
    let scope = json!({"scope": "offline_access"});
    let app = App::register(&server, scope.clone());
    let consent = server.send("POST", &app.consent_path(scope.clone()), &[FORM], &encode(app.consent_form("read")));
    let tokens = app.exchange(&returned(&consent)["code"], scope.clone()).json();
    let refresh = json!({"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]});
    assert!(works(&server, &app.post("/oauth/token", with(refresh, scope)).json()));
}

fn server_with_two_folders() -> Server {
    let files = Sandbox::empty();
    files.write("../other/a", "");
    files.configure(json!({"publicUrl": ISSUER, "roots": [files.root, "~/other"]}));
    Server::on(&files)
}

fn consent_page(server: &Server) -> String {
    server.send("GET", &App::register(server, json!({})).consent_path(json!({})), &[], "").body
}

/// The values of a form's ticked inputs.
fn ticked(page: &str) -> Vec<&str> {
    let inputs = page.split("<input ").filter_map(|rest| rest.split_once('>')?.0.strip_suffix(" checked"));
    inputs.map(|input| input.split_once("value=").unwrap().1.trim_matches('"')).collect()
}

#[test]
fn a_folder_is_ticked_for_the_owner_only_if_it_is_the_only_one() {
    assert_eq!(ticked(&consent_page(&server_with_two_folders())), ["read"]);
    let server = public_server();
    assert_eq!(ticked(&consent_page(&server)), ["read", &sha256(server.files.root.to_str().unwrap())]);
}

#[test]
fn allowing_no_folder_asks_for_one_and_spends_no_code() {
    let server = server_with_two_folders();
    let app = App::register(&server, json!({}));
    let form = app.consent_form("write");
    let page = app.consent(with(form.clone(), json!({"workspace": null})), &[]).body;
    assert_has(&page, &["Tick at least one", "same pairing code"]);
    assert_eq!(app.consent(form, &[]).status, 303);
}

#[test]
fn a_mistyped_code_keeps_the_choices() {
    let server = server_with_two_folders();
    let app = App::register(&server, json!({}));
    let form = with(app.consent_form("write"), json!({"pairing_code": "AAAA-AAAA"}));
    assert_eq!(ticked(&app.consent(form.clone(), &[]).body), ["write", text(&form["workspace"])]);
}

/// What the consent page says of one level of access.
fn meaning<'a>(page: &'a str, level: &str) -> &'a str {
    page.split_once(&format!(r#"value="{level}""#)).unwrap().1.split_once("</label>").unwrap().0
}

#[test]
fn consent_promises_only_what_the_settings_allow_now() {
    for (settings, limit, limited) in [
        (json!({}), "For now", [false, false, false, false]),
        (json!({"allowCommands": false}), "For now it runs no commands", [false, false, true, true]),
        (json!({"readOnly": true}), "For now it only reads", [false, true, true, true]),
    ] {
        let page = consent_page(&Server::with(with(json!({"publicUrl": ISSUER}), settings)));
        assert_eq!(["read", "write", "guarded", "full"].map(|level| meaning(&page, level).contains(limit)), limited);
    }
}

#[test]
fn consent_promises_no_sandbox_where_there_is_none() {
    require!(!cfg!(target_os = "macos"), "a sandbox that can be taken away");
    let files = Sandbox::empty();
    files.configure(json!({"publicUrl": ISSUER}));
    let page = consent_page(&Server::launch(&files, files.onputer().env("PATH", &files.home)));
    assert_has(meaning(&page, "guarded"), &["has no sandbox", "asks you first"]);
    assert!(!page.contains("in a sandbox"), "{page}");
}
