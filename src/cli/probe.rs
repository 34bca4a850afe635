//! Calling the running server as a client would, and telling the ways apart in which that can fail.

use std::thread;
use std::time::{Duration, Instant};

use onputer_base::http_client;
use onputer_tools::config::Config;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use url::Url;

use crate::http;

const REQUEST_TIME: Duration = Duration::from_secs(10);
const NOTICING_TIME: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(200);
/// The waiting approvals come whole, and may be long.
const MAX_BODY_BYTES: usize = 256 * 1024 * 1024;

/// What was seen, or what is wrong and how to fix it.
pub type Finding = Result<String, String>;

pub struct Reply {
    pub status: u16,
    /// Null if the body is not JSON.
    pub body: Value,
}

impl Reply {
    /// The message of one of the server's refusals.
    pub fn error(&self) -> &str {
        self.body["error"].as_str().unwrap_or_default()
    }

    fn names_onputer(&self) -> bool {
        self.body["name"] == "onputer"
    }

    fn refuses_host(&self) -> bool {
        self.status == 403 && self.body["code"] == http::FOREIGN_HOST
    }
}

fn ask_for_health(origin: &str) -> Result<Reply, String> {
    send(origin, "/health", None, None, REQUEST_TIME)
}

/// `params` holds the tool's name and its arguments.
pub fn call_tool(origin: &str, token: &str, params: &Value, patience: Duration) -> Result<Reply, String> {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    send(origin, "/mcp", Some(token), Some(&message), patience)
}

/// Sends a POST if there is a body, and otherwise a GET.
pub fn send(
    origin: &str,
    path: &str,
    token: Option<&str>,
    body: Option<&Value>,
    patience: Duration,
) -> Result<Reply, String> {
    let url = Url::parse(&format!("{origin}{path}")).map_err(|error| error.to_string())?;
    let exchange = async {
        let client = http_client::client(&url, patience)?;
        let mut request = match body {
            Some(body) => client.post(url).header("content-type", "application/json").body(body.to_string()),
            None => client.get(url),
        };
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let mut response = request.send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await?
            && body.len() < MAX_BODY_BYTES
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Reply { status: response.status().as_u16(), body: serde_json::from_slice(&body).unwrap_or_default() })
    };
    Handle::current().block_on(exchange).map_err(http_client::cause)
}

pub fn is_onputer(origin: &str) -> bool {
    ask_for_health(origin).is_ok_and(|reply| reply.names_onputer() || reply.refuses_host())
}

/// Sends an MCP ping, and gives the status of the answer. `None` if nothing answers.
pub fn ping(origin: &str, token: &str) -> Option<u16> {
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    send(origin, "/mcp", Some(token), Some(&ping), REQUEST_TIME).ok().map(|reply| reply.status)
}

/// Says whether a condition comes to hold in the time that another process takes to start, to end, or to notice a
/// change of its config.
pub fn holds_soon(holds: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + NOTICING_TIME;
    while !holds() {
        if Instant::now() >= deadline {
            return false;
        }
        thread::sleep(RETRY_INTERVAL);
    }
    true
}

/// Tries a tool call through `origin`. The token is sent only once the other end has answered as onputer, because a
/// quick tunnel's name may have changed hands.
pub fn try_a_call(origin: &str, config: &Config) -> Finding {
    let tunnel_fix = format!(
        "start the tunnel to port {}, and if its address has changed, give onputer the new one, as publicUrl in the \
         config or with --public-url",
        config.port
    );
    let silent = |cause: String| format!("{origin} does not answer ({cause}); {tunnel_fix}");
    let health = ask_for_health(origin).map_err(silent)?;
    if health.refuses_host() {
        return Err(format!("{origin} reaches onputer, which refuses the Host: {}", health.error()));
    }
    if health.status != 200 || !health.names_onputer() {
        let status = health.status;
        return Err(format!("the tunnel is dead: {origin} answers {status}, but not from onputer; {tunnel_fix}"));
    }
    let reply = call_tool(origin, &config.token, &json!({"name": "server_status"}), REQUEST_TIME).map_err(silent)?;
    match reply.status {
        200 if reply.body["result"]["isError"] == false => Ok(format!("a tool call works through {origin}/mcp")),
        200 if let Some(refusal) = reply.body["result"]["structuredContent"]["error"]["message"].as_str() => {
            Err(format!("{origin} answers, but refuses a call: {refusal}"))
        }
        401 => Err(format!(
            "{origin} refuses the token; check that this onputer runs with this config, and let any proxy pass the \
             Authorization header on"
        )),
        status => {
            Err(format!("{origin} answers a tool call with {status}; let the proxy pass POST requests on unchanged"))
        }
    }
}
