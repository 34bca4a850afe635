//! OwnGit's tools over standard input and output. rmcp's transport would ignore a line that is not JSON, run a
//! repeated id, and keep a check running for seconds after the input has ended.

use std::collections::HashMap;
use std::sync::Arc;

use onputer_tools::json_values::ValueCount;
use onputer_tools::{Standalone, StandaloneReply};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::json_rpc::{self, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR, SERVER_ERROR};
use super::lines::{self, Line};

/// A client that asks for any other revision of the protocol is offered the first of these.
const REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const MAX_MESSAGE_BYTES: usize = 1024 * 1024;
const MAX_CALLS: usize = 16;

struct Refusal {
    code: i32,
    message: &'static str,
}

const NOT_JSON: Refusal = Refusal { code: PARSE_ERROR, message: "the line is not JSON" };
const MALFORMED: Refusal = Refusal {
    code: INVALID_REQUEST,
    message: "send one JSON-RPC request of at most 1 MiB on each line, with an id that is not in use",
};
const TOO_MANY_VALUES: Refusal = Refusal { code: INVALID_REQUEST, message: "the request holds too many JSON values" };
const NO_SUCH_METHOD: Refusal = Refusal { code: METHOD_NOT_FOUND, message: "there is no such method" };
const NO_SUCH_TOOL: Refusal = Refusal { code: INVALID_PARAMS, message: "there is no such tool; see tools/list" };
const TOO_MANY_CALLS: Refusal = Refusal { code: SERVER_ERROR, message: "16 calls are under way; wait for one" };

struct Session {
    tools: Standalone,
    /// The calls that are under way, by the text of their ids.
    calls: Mutex<HashMap<String, CancellationToken>>,
    check_runs: TaskTracker,
    closing: CancellationToken,
}

/// Serves until the input ends, the output breaks or `closing` is cancelled. Then waits for a check run to be recorded.
pub async fn serve(tools: Standalone, closing: CancellationToken) {
    let session = Arc::new(Session { tools, calls: Mutex::default(), check_runs: TaskTracker::new(), closing });
    let reader = session.clone();
    tokio::task::spawn_blocking(move || reader.read());
    session.closing.cancelled().await;
    session.check_runs.close();
    session.check_runs.wait().await;
}

impl Session {
    fn read(self: Arc<Self>) {
        let _ending = self.closing.clone().drop_guard();
        while let Some(line) = lines::read(MAX_MESSAGE_BYTES) {
            match line {
                Line::TooLong => self.answer(&Value::Null, Err(MALFORMED)),
                Line::Message(bytes) if ValueCount::of(&bytes).is_err() => {
                    self.answer(&json_rpc::id_of(&bytes), Err(TOO_MANY_VALUES));
                }
                Line::Message(bytes) => match serde_json::from_slice(&bytes) {
                    Ok(message) => self.take(message),
                    Err(_) => self.answer(&Value::Null, Err(NOT_JSON)),
                },
            }
        }
    }

    fn take(self: &Arc<Self>, message: Value) {
        let id = message.get("id");
        if id.is_some_and(|id| !id.is_string() && !id.is_number()) {
            return self.answer(&Value::Null, Err(MALFORMED));
        }
        let method = match message["method"].as_str() {
            Some(method) if message["jsonrpc"] == "2.0" => method,
            _ => return self.answer(id.unwrap_or(&Value::Null), Err(MALFORMED)),
        };
        let params = &message["params"];
        match id {
            Some(id) => self.take_request(id, method, params),
            None if method == "notifications/cancelled" => self.cancel(&params["requestId"]),
            // No other notification means anything to this server.
            None => {}
        }
    }

    fn cancel(&self, id: &Value) {
        if let Some(call) = self.calls.lock().get(&id.to_string()) {
            call.cancel();
        }
    }

    fn take_request(self: &Arc<Self>, id: &Value, method: &str, params: &Value) {
        let answer = match method {
            _ if self.calls.lock().contains_key(&id.to_string()) => Err(MALFORMED),
            "initialize" => Ok(self.introduction(&params["protocolVersion"])),
            "ping" => Ok(json!({})),
            "tools/list" => Ok(self.listing()),
            "tools/call" => match self.tools.tools.iter().position(|tool| params["name"] == tool.declared.entry.name) {
                None => Err(NO_SUCH_TOOL),
                Some(_) if self.calls.lock().len() >= MAX_CALLS => Err(TOO_MANY_CALLS),
                Some(tool) => return self.start(id.clone(), tool, params["arguments"].clone()),
            },
            _ => Err(NO_SUCH_METHOD),
        };
        self.answer(id, answer);
    }

    fn introduction(&self, wanted_revision: &Value) -> Value {
        let revision = REVISIONS.into_iter().find(|known| wanted_revision.as_str() == Some(*known));
        json!({
            "protocolVersion": revision.unwrap_or(REVISIONS[0]),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "owngit", "version": env!("CARGO_PKG_VERSION")},
            "instructions": self.tools.instructions(),
        })
    }

    fn listing(&self) -> Value {
        let tools = self.tools.tools.iter().map(|tool| {
            json!({
                "name": tool.declared.entry.name,
                "description": tool.signature.description,
                "inputSchema": tool.schema(),
                "annotations": super::annotations(tool.declared.entry.profile.hints),
            })
        });
        json!({"tools": Value::from_iter(tools)})
    }

    fn start(self: &Arc<Self>, id: Value, tool: usize, arguments: Value) {
        let session = self.clone();
        let cancel = self.closing.child_token();
        self.calls.lock().insert(id.to_string(), cancel.clone());
        // The server does not end while a check run holds this token.
        let awaited = if self.tools.tools[tool].runs_checks() { Some(self.check_runs.token()) } else { None };
        tokio::task::spawn_blocking(move || {
            let StandaloneReply { text, is_error } = session.tools.call(&session.tools.tools[tool], arguments, &cancel);
            session.calls.lock().remove(&id.to_string());
            drop(awaited);
            if !cancel.is_cancelled() {
                session.answer(&id, Ok(json!({"content": [{"type": "text", "text": text}], "isError": is_error})));
            }
        });
    }

    fn answer(&self, id: &Value, answer: Result<Value, Refusal>) {
        let message = match answer {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(Refusal { code, message }) => json_rpc::error(id, code, message),
        };
        if lines::write(message.to_string().as_bytes()).is_err() {
            self.closing.cancel();
        }
    }
}
