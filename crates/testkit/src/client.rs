use std::time::Duration;

use http::{HeaderMap, Request};
use serde_json::{Value, json};
use ureq::Agent;

use crate::{CallResult, Sandbox};

/// Calls tools on either route. Chats use `/compact/mcp` and read text, and so should a test: [`Self::text`] and
/// [`Self::refuses`]. Programs use `/mcp` and get JSON, so [`Self::call`] is for a test of a result's keys.
#[derive(Clone)]
pub struct Client {
    pub origin: String,
    pub token: String,
    agent: Agent,
    /// The `workspace` of the calls that give none.
    workspace: Option<usize>,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{} {:?} is not JSON", self.status, self.body))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Client {
    pub fn new(origin: &str, token: &str) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(120))).build().into();
        Self { origin: origin.to_owned(), token: token.to_owned(), agent, workspace: None }
    }

    /// The same client, which names this workspace in each call that names no other.
    pub fn in_workspace(&self, id: usize) -> Self {
        Self { workspace: Some(id), ..self.clone() }
    }

    fn call_message(&self, tool: &str, mut arguments: Value) -> String {
        if let Some(id) = self.workspace
            && arguments.get("workspace").is_none()
        {
            arguments["workspace"] = id.into();
        }
        Self::message("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    fn try_send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Result<Answer, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, mut body) = self.agent.run(request.body(body).unwrap())?.into_parts();
        let body = body.with_config().limit(u64::MAX).read_to_string()?;
        Ok(Answer { status: head.status.as_u16(), headers: head.headers, body })
    }

    /// With just these headers.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        self.try_send(method, path, headers, body).unwrap()
    }

    fn try_post(&self, headers: &[(&str, &str)], body: &str) -> Result<Answer, ureq::Error> {
        let bearer = format!("Bearer {}", self.token);
        let usual = [("authorization", bearer.as_str()), ("content-type", "application/json")];
        let kept = usual.into_iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        self.try_send("POST", "/mcp", &kept.chain(headers.iter().copied()).collect::<Vec<_>>(), body)
    }

    /// To `/mcp`, with the usual headers unless these replace them.
    #[track_caller]
    pub fn post(&self, headers: &[(&str, &str)], body: &str) -> Answer {
        self.try_post(headers, body).unwrap()
    }

    pub fn message(method: &str, params: Value) -> String {
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
    }

    #[track_caller]
    pub fn rpc(&self, method: &str, params: Value) -> Value {
        self.post(&[], &Self::message(method, params)).json()
    }

    pub fn tool_names(&self) -> Vec<String> {
        serde_json::from_value(super::column(&self.rpc("tools/list", json!({}))["result"]["tools"], "name")).unwrap()
    }

    /// The result or error on the chats' route, and whether it is an error. Checks what holds for every answer there.
    #[track_caller]
    pub fn text_or_error(&self, tool: &str, arguments: Value) -> (String, bool) {
        let message = self.call_message(tool, arguments);
        let headers = [("authorization", &*format!("Bearer {}", self.token)), ("content-type", "application/json")];
        let result = self.send("POST", "/compact/mcp", &headers, &message).json()["result"].take();
        let text = super::text(&result["content"][0]["text"]);
        assert!(result.get("structuredContent").is_none() && (1..=40_000).contains(&text.len()), "{result}");
        (text.to_owned(), result["isError"] == true)
    }

    /// What a chat reads after a call that must succeed.
    #[track_caller]
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        let (page, is_error) = self.text_or_error(tool, arguments);
        assert!(!is_error, "{tool} failed: {page}");
        page
    }

    /// The message that a chat reads after a call that must fail with this code.
    #[track_caller]
    pub fn refuses(&self, tool: &str, arguments: Value, code: &str) -> String {
        let (page, is_error) = self.text_or_error(tool, arguments);
        match page.strip_prefix("! ").and_then(|warning| warning.rsplit_once(&format!(" [{code}]"))) {
            Some((message, _)) if is_error => message.to_owned(),
            _ => panic!("{tool} did not fail with {code}: {page}"),
        }
    }

    /// The numbered lines that a chat gets from `read_file`, without the heading and the remarks.
    #[track_caller]
    pub fn read_lines(&self, arguments: Value) -> String {
        let page = self.text("read_file", arguments);
        let lines: Vec<_> =
            page.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit())).collect();
        lines.join("\n")
    }

    /// Undoes the call that gave this result, as a chat does.
    #[track_caller]
    pub fn chat_undo(&self, result: &impl CallResult) -> String {
        self.text("undo_changes", super::target(result))
    }

    /// Replaces text in a file of that sandbox, as a chat does.
    #[track_caller]
    pub fn chat_edit(&self, files: &Sandbox, task_id: &Value, path: &str, change: [&str; 2]) -> String {
        self.text("edit_file", edit_arguments(files, task_id, path, change))
    }

    /// The structured result or error on the programs' route; `None` if the server has gone. Checks what holds for
    /// every answer there.
    #[track_caller]
    pub fn attempt(&self, tool: &str, arguments: Value) -> Option<Value> {
        let message = self.call_message(tool, arguments);
        let answer = self.try_post(&[], &message).ok()?.json();
        let result = &answer["result"];
        let (text, structured) =
            (result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}")), &result["structuredContent"]);
        assert!(text.len() <= 40_000, "{tool} gave {} bytes", text.len());
        assert_eq!(result["isError"], structured["error"]["code"].is_string(), "{structured}");
        if result["isError"] == false {
            assert_eq!(text, structured.to_string());
        }
        Some(structured.clone())
    }

    /// What a program gets from a call that must succeed.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let result = self.attempt(tool, arguments).expect("the server answers");
        assert!(result.get("error").is_none(), "{tool} failed: {result}");
        result
    }

    /// The message that a program gets from a call that must fail with this code.
    #[track_caller]
    pub fn call_fails(&self, tool: &str, arguments: Value, code: &str) -> String {
        let result = self.attempt(tool, arguments).expect("the server answers");
        assert_eq!(result["error"]["code"], code, "{tool} gave {result}");
        super::text(&result["error"]["message"]).to_owned()
    }

    /// Undoes the call that gave this result, as a program does.
    #[track_caller]
    pub fn undo(&self, result: &Value) -> Value {
        self.call("undo_changes", super::target(result))
    }

    /// Replaces text in a file of that sandbox, as a program does.
    #[track_caller]
    pub fn edit(&self, files: &Sandbox, task_id: &Value, path: &str, change: [&str; 2]) -> Value {
        self.call("edit_file", edit_arguments(files, task_id, path, change))
    }

    pub fn start_task(&self) -> Value {
        self.call("start_task", json!({"title": "작업"}))["task_id"].clone()
    }

    pub fn events(&self, task_id: &Value) -> Vec<Value> {
        let mut events = Vec::new();
        loop {
            let page = self.call("read_task", json!({"task_id": task_id, "offset": events.len(), "limit": 50}));
            events.extend(page["events"].as_array().unwrap().iter().cloned());
            if page["has_more"] == false {
                return events;
            }
        }
    }
}

fn edit_arguments(files: &Sandbox, task_id: &Value, path: &str, [old, new]: [&str; 2]) -> Value {
    let hash = super::sha256(files.bytes(path));
    json!({"path": path, "old_text": old, "new_text": new, "expected_hash": hash, "task_id": task_id})
}
