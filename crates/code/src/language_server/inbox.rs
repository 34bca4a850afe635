//! What a server has said so far, and the answers to its own requests.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use onputer_base::text::first_chars;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::dialect::{self, CARGO_CHECK_TOKEN, Dialect};
use super::protocol::{self, METHOD_NOT_FOUND, OWN_TOKEN, Published};

/// A server asks for a token before it reports work under it, but it need not go on to do so.
const ANNOUNCEMENT_TIME: Duration = Duration::from_secs(1);
const MAX_TOKENS: usize = 1000;
const MAX_PUBLISHED_FILES: usize = 20_000;
const MESSAGE_CHARS: usize = 300;
const ERROR_MESSAGE: u8 = 1;
const WARNING_MESSAGE: u8 = 2;

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<ResponseError>,
}

#[derive(Deserialize)]
pub struct ResponseError {
    pub code: i64,
    pub message: String,
}

#[derive(Deserialize)]
struct Shown {
    #[serde(rename = "type")]
    level: u8,
    message: String,
}

#[derive(Deserialize)]
struct Status {
    health: String,
    quiescent: bool,
    message: Option<String>,
}

/// One request is open at a time.
#[derive(Default)]
pub enum RequestState {
    #[default]
    None,
    Open(i64),
    /// Holds the result's JSON, or the server's refusal.
    Answered(Result<String, ResponseError>),
}

#[derive(Default)]
pub struct Inbox {
    dialect: Dialect,
    options: Value,
    pub request: RequestState,
    /// How many messages there have been.
    pub message_count: u64,
    /// How often the server has begun work of its own.
    pub works_begun: u64,
    works: HashSet<String>,
    announced_at: Option<Instant>,
    is_loading: bool,
    pub cargo_checks_running: HashSet<String>,
    pub cargo_checks_ended: u64,
    pub published: HashMap<PathBuf, Published>,
    /// What the server says is wrong with the project as a whole, while it says so.
    pub health_problem: Option<String>,
    /// Whether that problem keeps the server from working at all.
    pub is_broken: bool,
    /// The last error or warning that the server wanted the user to see.
    pub shown_message: Option<String>,
    /// Why the server has stopped, once it has.
    pub ending: Option<String>,
}

impl Inbox {
    pub fn new(dialect: Dialect, options: Value) -> Self {
        let is_loading = matches!(dialect, Dialect::Pyright | Dialect::RustAnalyzer);
        Self { dialect, options, is_loading, ..Self::default() }
    }

    pub fn is_working(&self) -> bool {
        let is_about_to = self.announced_at.is_some_and(|time| time.elapsed() < ANNOUNCEMENT_TIME);
        self.is_loading || is_about_to || !self.works.is_empty()
    }

    /// Whether the server has begun work and not ended it. Unlike `is_working`, this counts `cargo check`, and does not
    /// count loading or work that is only announced.
    pub fn has_reported_work(&self) -> bool {
        !self.works.is_empty() || !self.cargo_checks_running.is_empty()
    }

    /// Gives the reply, if the message is a request.
    pub fn receive(&mut self, body: &[u8]) -> Result<Option<Value>, serde_json::Error> {
        let Message { id, method, params, result, error } = serde_json::from_slice(body)?;
        let params = params.map_or("null", RawValue::get);
        self.message_count += 1;
        match (id, method) {
            (Some(id), Some(method)) => return Ok(Some(self.reply(&id, &method, params))),
            (None, Some(method)) => self.note(&method, params)?,
            (Some(id), None) if matches!(self.request, RequestState::Open(open) if id == open) => {
                self.request = RequestState::Answered(match error {
                    Some(ResponseError { code, message }) => Err(ResponseError { code, message: shortened(&message) }),
                    None => Ok(result.map_or("null", RawValue::get).to_owned()),
                });
            }
            // This answers a question that was given up.
            (_, None) => {}
        }
        Ok(None)
    }

    fn reply(&mut self, id: &Value, method: &str, params: &str) -> Value {
        let result = match method {
            "workspace/configuration" => {
                let wanted: Value = serde_json::from_str(params).unwrap_or_default();
                let items = wanted["items"].as_array().into_iter().flatten();
                items
                    .map(|item| dialect::settings(item["section"].as_str().unwrap_or_default(), &self.options))
                    .collect()
            }
            "window/workDoneProgress/create" if self.dialect == Dialect::Pyright => Value::Null,
            "window/workDoneProgress/create" => {
                self.announced_at = Some(Instant::now());
                Value::Null
            }
            // Files change only through the write transaction.
            "workspace/applyEdit" => json!({"applied": false}),
            "client/registerCapability" | "client/unregisterCapability" | "window/showMessageRequest" => Value::Null,
            _ if method.ends_with("/refresh") => Value::Null,
            _ => return json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": "unknown"}}),
        };
        json!({"jsonrpc": "2.0", "id": id, "result": result})
    }

    fn note(&mut self, method: &str, params: &str) -> Result<(), serde_json::Error> {
        match method {
            "$/progress" if self.dialect != Dialect::Pyright => {
                self.note_progress(&serde_json::from_str(params).unwrap_or_default());
            }
            "experimental/serverStatus" => {
                let Status { health, quiescent, message } = serde_json::from_str(params)?;
                self.is_loading = !quiescent;
                if self.is_loading {
                    self.works_begun += 1;
                }
                self.is_broken = health == "error";
                self.health_problem = if health == "ok" { None } else { message.as_deref().map(shortened) };
            }
            "window/logMessage" if self.dialect == Dialect::Pyright => {
                let Shown { message, .. } = serde_json::from_str(params)?;
                if dialect::ends_pyrights_listing(&message) {
                    self.is_loading = false;
                }
            }
            "window/showMessage" => {
                let Shown { level, message } = serde_json::from_str(params)?;
                if matches!(level, ERROR_MESSAGE | WARNING_MESSAGE) {
                    self.shown_message = Some(shortened(&message));
                }
            }
            "textDocument/publishDiagnostics" => {
                let published: Published = serde_json::from_str(params)?;
                if let Some(path) = protocol::path_of(&published.uri)
                    && (self.published.len() < MAX_PUBLISHED_FILES || self.published.contains_key(&path))
                {
                    self.published.insert(path, published);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Progress of other kinds than work has no `kind`, and is passed over.
    fn note_progress(&mut self, progress: &Value) {
        let token = progress["token"].as_str().map_or_else(|| progress["token"].to_string(), str::to_owned);
        if token == OWN_TOKEN {
            return;
        }
        let is_cargo_check = token.starts_with(CARGO_CHECK_TOKEN);
        let running = if is_cargo_check { &mut self.cargo_checks_running } else { &mut self.works };
        match progress["value"]["kind"].as_str().unwrap_or_default() {
            "begin" if running.len() < MAX_TOKENS => {
                running.insert(token);
                self.announced_at = None;
                if !is_cargo_check {
                    self.works_begun += 1;
                }
            }
            "end" => {
                running.remove(&token);
                if is_cargo_check {
                    self.cargo_checks_ended += 1;
                }
            }
            _ => {}
        }
    }
}

/// Makes one short line of a server's message, without a full stop at its end.
pub fn shortened(message: &str) -> String {
    let words: Vec<_> = message.split_whitespace().take(MESSAGE_CHARS).collect();
    first_chars(&words.join(" "), MESSAGE_CHARS).trim_end_matches('.').to_owned()
}
