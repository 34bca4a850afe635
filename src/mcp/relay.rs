//! Passing a stdio client's requests on to the server's HTTP endpoint. The endpoint has no sessions and sends nothing
//! of its own, so each request is one exchange, and its answer is passed back as it came.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::json_rpc::{self, INVALID_REQUEST, PARSE_ERROR, SERVER_ERROR};
use super::limits::{Budget, Excess, MAX_REQUEST_BYTES, Share, Weight};
use super::lines::{self, Line};

/// Each request that is under way takes a thread.
const MAX_REQUESTS: usize = 256;
const MALFORMED: &str = "send one JSON-RPC request on each line, with an id that is not in use";

pub struct Request {
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub trait Upstream: Send + Sync + 'static {
    /// Gives the body of the answer, or why there is none. It may block until `cancel` is cancelled.
    fn exchange(&self, request: &Request, cancel: &CancellationToken) -> Result<Vec<u8>, String>;
}

/// As much of a message as it takes to pass it on. The server checks the rest.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    id: Value,
    method: Option<String>,
    params: Option<Params>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    name: Value,
    #[serde(rename = "requestId")]
    request_id: Value,
    #[serde(rename = "_meta")]
    meta: Value,
}

struct Session<U> {
    upstream: U,
    /// The requests that are under way, by the text of their ids.
    requests: Mutex<HashMap<String, CancellationToken>>,
    budget: Budget,
    under_way: TaskTracker,
    has_left: CancellationToken,
}

/// Serves until the input has ended and all of it is answered, or until the output breaks.
pub async fn serve(upstream: impl Upstream) {
    let session = Arc::new(Session {
        upstream,
        requests: Mutex::default(),
        budget: Budget::default(),
        under_way: TaskTracker::new(),
        has_left: CancellationToken::new(),
    });
    let reader = session.clone();
    tokio::task::spawn_blocking(move || {
        while let Some(line) = lines::read(MAX_REQUEST_BYTES) {
            reader.take(line);
        }
        reader.under_way.close();
    });
    session.has_left.run_until_cancelled(session.under_way.wait()).await;
}

impl<U: Upstream> Session<U> {
    fn take(self: &Arc<Self>, line: Line) {
        let Line::Message(body) = line else {
            return self.refuse(&Value::Null, INVALID_REQUEST, &Excess::Bytes.to_string());
        };
        if serde_json::from_slice::<IgnoredAny>(&body).is_err() {
            return self.refuse(&Value::Null, PARSE_ERROR, "the line is not JSON");
        }
        if !body.starts_with(b"{") {
            return self.refuse(&Value::Null, INVALID_REQUEST, MALFORMED);
        }
        // No more input is read while this waits, which holds back a client that sends faster than the server answers.
        let share = match Weight::of(&body).and_then(|weight| Handle::current().block_on(self.budget.take(weight))) {
            Ok(share) => share,
            Err(excess) => {
                let code = if matches!(excess, Excess::Busy) { SERVER_ERROR } else { INVALID_REQUEST };
                return self.refuse(&json_rpc::id_of(&body), code, &excess.to_string());
            }
        };
        let Ok(message) = serde_json::from_slice::<Message>(&body) else {
            return self.refuse(&json_rpc::id_of(&body), INVALID_REQUEST, MALFORMED);
        };
        let id = message.id;
        let params = message.params.unwrap_or_default();
        match message.method.as_deref() {
            // This is an answer, but the server asks nothing, so none is awaited.
            None if message.result.is_some() || message.error.is_some() => {}
            None => self.refuse(&id, INVALID_REQUEST, MALFORMED),
            Some("notifications/cancelled") if id.is_null() => self.cancel(&params.request_id),
            // No other notification means anything to a server without sessions.
            Some(_) if id.is_null() => {}
            Some(method) => self.take_request(id, method, &params, body, share),
        }
    }

    fn take_request(self: &Arc<Self>, id: Value, method: &str, params: &Params, body: Vec<u8>, share: Share) {
        if !id.is_string() && !id.is_i64() {
            return self.refuse(&Value::Null, INVALID_REQUEST, MALFORMED);
        }
        if self.requests.lock().contains_key(&id.to_string()) {
            return self.refuse(&id, INVALID_REQUEST, MALFORMED);
        }
        if self.requests.lock().len() >= MAX_REQUESTS {
            return self.refuse(&id, SERVER_ERROR, &format!("{MAX_REQUESTS} requests are under way; wait for one"));
        }
        self.start(id, Request { headers: headers(method, params), body }, share);
    }

    /// As when an HTTP client leaves, a call that has begun goes on, and one that waits for the owner does not run.
    fn cancel(&self, id: &Value) {
        if let Some(request) = self.requests.lock().get(&id.to_string()) {
            request.cancel();
        }
    }

    fn start(self: &Arc<Self>, id: Value, request: Request, share: Share) {
        let session = self.clone();
        let cancel = self.has_left.child_token();
        self.requests.lock().insert(id.to_string(), cancel.clone());
        self.under_way.spawn_blocking(move || {
            let answer = session.upstream.exchange(&request, &cancel);
            drop((request, share));
            session.requests.lock().remove(&id.to_string());
            match answer {
                _ if cancel.is_cancelled() => {}
                Ok(body) => session.pass_back(&id, &body),
                Err(cause) => session.refuse(&id, SERVER_ERROR, &cause),
            }
        });
    }

    /// An answer from before the protocol's layer, such as a refused token, has no id. The client would wait for ever,
    /// so such an answer is turned into an error with the request's id.
    fn pass_back(&self, id: &Value, body: &[u8]) {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Answer {
            id: Value,
            error: Value,
        }
        let answer: Answer = serde_json::from_slice(body).unwrap_or_default();
        if answer.id == *id && !body.contains(&b'\n') {
            return self.write(body);
        }
        let whole = String::from_utf8_lossy(body);
        let cause = answer.error.as_str().or(answer.error["message"].as_str()).unwrap_or(&whole);
        self.refuse(id, SERVER_ERROR, cause);
    }

    fn refuse(&self, id: &Value, code: i32, message: &str) {
        self.write(json_rpc::error(id, code, message).to_string().as_bytes());
    }

    fn write(&self, message: &[u8]) {
        if lines::write(message).is_err() {
            self.has_left.cancel();
        }
    }
}

/// From revision 2026-07-28 on, a request over HTTP has to repeat these parts of its body in headers.
fn headers(method: &str, params: &Params) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let Some(revision) = params.meta["io.modelcontextprotocol/protocolVersion"].as_str() else { return headers };
    let mut add = |name: &'static str, value: &str| {
        // A value that no header can hold is left out. The server then refuses the request, and says why.
        if let Ok(value) = HeaderValue::from_str(value) {
            headers.insert(name, value);
        }
    };
    add("mcp-protocol-version", revision);
    add("mcp-method", method);
    if let Some(name) = params.name.as_str() {
        add("mcp-name", &format!("=?base64?{}?=", BASE64_STANDARD.encode(name)));
    }
    headers
}
