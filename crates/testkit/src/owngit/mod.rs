//! A strict, stateful stand-in for an OwnGit server, over real HTTP and real bare repositories. It was written from
//! OwnGit's documented rules, not compared with a running server.

mod checks;
mod pull_requests;
mod repositories;
pub mod wire;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use wire::{Request, Response};

pub const PASSWORD: &str = "stand-in shared 암호";
pub const ADMIN_PASSWORD: &str = "stand-in-admin-password";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Generation {
    Core,
    Later,
}

/// What happens to a request instead of its answer.
#[derive(Clone, Debug, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    DropAfterWrite,
    BadGateway,
    Oversized,
    #[strum(default)]
    Redirect(String),
}

/// Method, path, whose credential, the keys of the body or the query, and the keys that only later servers know.
/// A `+` marks a later route.
const ROUTES: [(&str, &str, &str, &str, &str); 27] = [
    ("GET", "", "general", "", ""),
    ("POST", "", "general", "name description", ""),
    ("GET", "*", "general", "", ""),
    ("GET", "*/pull-requests", "general", "", "state limit before"),
    ("POST", "*/pull-requests", "general", "title source_branch target_branch review", "body"),
    ("GET", "*/pull-requests/*", "general", "", ""),
    ("GET", "*/pull-requests/*/diff", "general", "source_oid target_oid", ""),
    ("GET", "+*/pull-requests/*/mergeability", "general", "", "source_oid target_oid"),
    ("POST", "+*/pull-requests/*/edit", "general", "", "edit_revision title body"),
    ("POST", "*/pull-requests/*/review/submit", "general", "source_oid target_oid decision reviewer_label", "note"),
    ("POST", "*/pull-requests/*/review/request", "general", "source_oid target_oid", ""),
    ("POST", "*/pull-requests/*/review/skip", "general", "source_oid target_oid", ""),
    ("POST", "*/pull-requests/*/merge", "general", "source_oid target_oid", ""),
    ("POST", "*/pull-requests/*/close", "general", "", ""),
    ("POST", "*/pull-requests/*/reopen", "general", "", ""),
    ("POST", "*/tasks", "token", "title", ""),
    ("GET", "*/tasks", "token", "", "limit before"),
    ("GET", "*/tasks/*", "token", "", ""),
    ("POST", "*/tasks/*/cycles", "token", "cycle_id", ""),
    ("GET", "*/tasks/*/cycles", "token", "", ""),
    (
        "POST",
        "*/tasks/*/attempts",
        "token",
        "attempt_id revision_oid worktree_state checks cycle_id started_at timeout_ms output_limit_bytes",
        "",
    ),
    (
        "POST",
        "*/tasks/*/attempts/*/complete",
        "token",
        "results cancelled finished_at worktree_state log log_truncated",
        "",
    ),
    ("GET", "*/check-attempts/*/log", "token", "", ""),
    ("GET", "*/check-configurations/latest", "token", "", ""),
    ("POST", "*/helper-credentials", "admin", "label creation_id", ""),
    ("GET", "*/helper-credentials", "admin", "", ""),
    ("DELETE", "*/helper-credentials/**", "admin", "", ""),
];

type Answer = Result<Value, Response>;

#[derive(Clone)]
pub struct StandIn {
    pub address: String,
    state: Arc<Mutex<State>>,
}

pub struct State {
    generation: Generation,
    address: String,
    folder: TempDir,
    repositories: BTreeMap<String, Repository>,
    /// The present name of each renamed repository, by its first, which stays its id.
    addresses: BTreeMap<String, String>,
    /// Each strikes the next request whose path ends in its text.
    pub faults: VecDeque<(String, Fault)>,
    pub requests: Vec<Request>,
}

#[derive(Default)]
struct Repository {
    view: Value,
    git: PathBuf,
    is_later: bool,
    /// With their tokens.
    credentials: Vec<(Value, String)>,
    checks: checks::Checks,
    pull_requests: Vec<pull_requests::PullRequest>,
}

fn now() -> String {
    jiff::Timestamp::now().to_string()
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_hex(value: &Value, lengths: &[usize]) -> bool {
    lengths.contains(&text(value).len()) && text(value).bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_line(text: &str, max_bytes: usize) -> bool {
    !text.trim().is_empty() && text.len() <= max_bytes && !text.contains(['\0', '\r', '\n'])
}

fn ensure(holds: bool, status: u16, code: &str) -> Result<(), Response> {
    if holds { Ok(()) } else { Err(Response::error(status, code)) }
}

fn has_only(object: &Value, keys: &str) -> bool {
    object.as_object().is_some_and(|members| members.keys().all(|key| keys.split(' ').any(|known| known == key)))
}

/// A later server's page: the newest first, with `cursor` naming the last entry if more follow.
fn page(key: &str, mut entries: Vec<Value>, query: &Value, cursor: impl Fn(&Value) -> Value) -> Answer {
    let limit =
        query["limit"].as_str().map_or(Some(50), |limit| limit.parse().ok()).filter(|limit| (1..=100).contains(limit));
    let limit = limit.ok_or_else(|| Response::error(400, "invalid_list_limit"))?;
    let mut answer = json!({});
    if entries.len() > limit {
        answer["next"] = cursor(&entries[limit - 1]);
    }
    entries.truncate(limit);
    answer[key] = entries.into();
    Ok(answer)
}

impl StandIn {
    /// With one repository, `demo`.
    pub fn start(generation: Generation) -> Self {
        let state = Arc::new(Mutex::new(State {
            generation,
            address: String::new(),
            folder: TempDir::new().unwrap(),
            repositories: BTreeMap::new(),
            addresses: BTreeMap::new(),
            faults: VecDeque::new(),
            requests: Vec::new(),
        }));
        let served = state.clone();
        let stand_in = Self { address: wire::listen(move |request| served.lock().unwrap().answer(request)), state };
        stand_in.state().address.clone_from(&stand_in.address);
        assert!(stand_in.state().create_repository(&json!({"name": "demo"})).is_ok());
        stand_in
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn issue_token(&self) -> String {
        let answer = self.state().repositories.get_mut("demo").unwrap().credentials("POST", &[], &json!({}));
        text(&answer.ok().unwrap()["token"]).to_owned()
    }
}

impl State {
    pub fn rename(&mut self, id: &str, name: &str) {
        self.repositories.get_mut(id).unwrap().view["address"] = name.into();
        self.addresses.insert(id.to_owned(), name.to_owned());
    }

    /// The id of the repository that answers to a name. An earlier name works only with a token, which is bound to the id.
    fn id_of(&self, name: &str, access: &str, target: &str) -> Result<String, Response> {
        if let Some(present) = self.addresses.get(name)
            && access != "token"
        {
            let mut moved = Response::detailed(307, "repository_moved", json!({"address": present}));
            moved.headers += &format!("Location: {}\r\n", target.replacen(name, present, 1));
            return Err(moved);
        }
        let renamed = self.addresses.iter().find(|(_, present)| *present == name);
        Ok(renamed.map_or(name, |(id, _)| id).to_owned())
    }

    pub fn answer(&mut self, request: Request) -> Option<Response> {
        if request.target.starts_with("/git/") {
            return Some(self.serve_git(&request));
        }
        self.requests.push(request.clone());
        let struck =
            self.faults.iter().position(|(end, _)| request.target.ends_with(end)).and_then(|at| self.faults.remove(at));
        let headers = String::from("Content-Type: text/html\r\n");
        match struck.map(|(_, fault)| fault) {
            Some(Fault::BadGateway) => Some(Response { status: 502, headers, body: b"<h1>Bad Gateway</h1>".into() }),
            Some(Fault::Redirect(to)) => Some(Response {
                status: 307,
                headers: format!("Location: {to}{}\r\n", request.target),
                body: Vec::new(),
            }),
            Some(Fault::Oversized) => Some(Response::json(200, &json!({"ok": true, "padding": "x".repeat(4 << 20)}))),
            fault => {
                let status =
                    if request.method == "POST" && request.target.ends_with("/repositories") { 201 } else { 200 };
                let succeed = |mut body: Value| {
                    body["ok"] = true.into();
                    Response::json(status, &body)
                };
                Some(self.route(&request).map_or_else(|refusal| refusal, succeed)).filter(|_| fault.is_none())
            }
        }
    }

    fn route(&mut self, request: &Request) -> Answer {
        let (is_later, is_post) = (self.generation == Generation::Later, request.method == "POST");
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let path = path.strip_prefix("/api/v1/repositories").ok_or_else(|| Response::error(404, "not_found"))?;
        let segments: Vec<_> = path.split('/').skip(1).collect();
        let fits = |pattern: &str| {
            let parts: Vec<_> = pattern.trim_start_matches('+').split_terminator('/').collect();
            let has_length =
                parts.len() == segments.len() || (pattern.ends_with("**") && parts.len() + 1 == segments.len());
            has_length
                && (is_later || !pattern.starts_with('+'))
                && parts.iter().zip(&segments).all(|(part, segment)| part.starts_with('*') || part == segment)
        };
        ensure(ROUTES.iter().any(|route| fits(route.1)), 404, "not_found")?;
        let route = ROUTES.iter().find(|route| route.0 == request.method && fits(route.1));
        let (_, _, access, core_keys, later_keys) = route.ok_or_else(|| Response::error(405, "method_not_allowed"))?;
        let keys = format!("{core_keys} {}", if is_later { later_keys } else { "" });
        let pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
        let query: Value = pairs.iter().cloned().collect();
        ensure(
            has_only(&query, if is_post { "" } else { &keys }) && query.as_object().unwrap().len() == pairs.len(),
            400,
            "invalid_request",
        )?;
        ensure(request.header("origin").is_empty(), 403, "origin_mismatch")?;
        ensure(
            request.header("accept") == "application/json" && (is_post || request.body.is_empty()),
            400,
            "invalid_request",
        )?;
        let name = segments.first().copied().unwrap_or_default();
        let id = self.id_of(name, access, &request.target)?;
        let segments: Vec<_> =
            segments.iter().enumerate().map(|(at, segment)| if at == 0 { &*id } else { segment }).collect();
        let credential = self.authenticate(request.header("authorization"), access, segments.first().unwrap_or(&""))?;
        ensure(segments.first().is_none_or(|id| self.repositories.contains_key(*id)), 404, "repository_not_found")?;
        let input = if is_post { body(request, &keys, is_later && !later_keys.is_empty())? } else { query };
        let (method, repository) =
            (request.method.as_str(), segments.first().and_then(|id| self.repositories.get_mut(*id)));
        match (repository, &segments[..]) {
            (None, _) if is_post => self.create_repository(&input),
            (None, _) => Ok(
                json!({"repositories": Value::from_iter(self.repositories.values().map(|each| each.view.clone())), "truncated": false}),
            ),
            (Some(repository), [_]) => Ok(json!({"repository": repository.view})),
            (Some(repository), [_, "pull-requests", rest @ ..]) => repository.pull_request(is_post, rest, &input),
            (Some(repository), [_, "helper-credentials", rest @ ..]) => {
                let mut answer = repository.credentials(method, rest, &input)?;
                if is_later && is_post {
                    answer["repository_address"] = name.into();
                }
                Ok(answer)
            }
            (Some(repository), _) => repository.check(is_post, &segments[1..], &input, &credential),
        }
    }

    /// For a token, the id of its credential.
    fn authenticate(&self, header: &str, access: &str, repository: &str) -> Answer {
        let basic = header
            .strip_prefix("Basic ")
            .and_then(|encoded| String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok());
        match (access, basic.as_deref().and_then(|basic| basic.split_once(':'))) {
            ("general", None) => Err(Response::error(401, "authentication_required")),
            ("general", Some((_, password))) => {
                ensure(password == PASSWORD, 401, "invalid_credentials").map(|()| Value::Null)
            }
            ("admin", Some(("admin", password))) => {
                ensure(password == ADMIN_PASSWORD, 401, "invalid_admin_credentials").map(|()| Value::Null)
            }
            ("admin", _) => Err(Response::error(401, "admin_authentication_required")),
            _ => {
                let given = header
                    .strip_prefix("Bearer ")
                    .ok_or_else(|| Response::error(401, "helper_authentication_required"))?;
                let mut all = self.repositories.values().flat_map(|repository| &repository.credentials);
                let known = all.find(|(credential, token)| token == given && credential.get("revoked_at").is_none());
                let (credential, _) = known.ok_or_else(|| Response::error(401, "invalid_helper_credential"))?;
                ensure(credential["repository_id"] == repository, 403, "helper_credential_scope")
                    .map(|()| credential["id"].clone())
            }
        }
    }
}

fn body(request: &Request, keys: &str, takes_markdown: bool) -> Answer {
    let max_bytes = if request.target.contains("/attempts") {
        2 << 20
    } else if takes_markdown {
        412_600
    } else {
        65_536
    };
    ensure(request.header("content-type") == "application/json", 415, "json_required")?;
    ensure(request.body.len() <= max_bytes, 413, "request_too_large")?;
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let each_has_only = |list: &str, keys| body[list].as_array().into_iter().flatten().all(|item| has_only(item, keys));
    let result_keys = "name command status exit_code duration_ms output_excerpt truncated cleanup_error";
    ensure(
        has_only(&body, keys) && each_has_only("checks", "name command") && each_has_only("results", result_keys),
        400,
        "invalid_json",
    )?;
    Ok(body)
}
