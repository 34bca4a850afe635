//! Calling the running server as a client would, and telling the ways apart in which that can fail.

use std::{
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::runtime::Handle;
use url::Url;

use crate::{config::Config, http, http_client};

const REQUEST_TIME: Duration = Duration::from_secs(10);
const NOTICING_TIME: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(200);
/// The waiting approvals come whole, and may be long.
const MAX_BODY_BYTES: usize = 256 * 1024 * 1024;

/// What was seen, or what is wrong and how to fix it.
pub type Finding = Result<String, String>;

/// The status, and the body if it is JSON. With a token and the parameters of a call, it calls that tool; without them
/// it asks for `/health`.
pub fn request(origin: &str, call: Option<(&str, &Value)>, patience: Duration) -> Result<(u16, Value), String> {
    let Some((token, params)) = call else { return send(origin, "/health", None, None, patience) };
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    send(origin, "/mcp", Some(token), Some(&message), patience)
}

/// With a body it is a POST, and otherwise a GET.
pub fn send(
    origin: &str,
    path: &str,
    token: Option<&str>,
    body: Option<&Value>,
    patience: Duration,
) -> Result<(u16, Value), String> {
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
        let (mut response, mut body) = (request.send().await?, Vec::new());
        while let Some(chunk) = response.chunk().await?.filter(|_| body.len() < MAX_BODY_BYTES) {
            body.extend_from_slice(&chunk);
        }
        Ok((response.status().as_u16(), serde_json::from_slice(&body).unwrap_or_default()))
    };
    Handle::current().block_on(exchange).map_err(http_client::cause)
}

fn refuses_host(status: u16, body: &Value) -> bool {
    status == 403 && body["code"] == http::FOREIGN_HOST
}

pub fn is_onputer(origin: &str) -> bool {
    request(origin, None, REQUEST_TIME)
        .is_ok_and(|(status, body)| body["name"] == "onputer" || refuses_host(status, &body))
}

/// The status of the answer, if there is one.
pub fn ping(origin: &str, token: &str) -> Option<u16> {
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    send(origin, "/mcp", Some(token), Some(&ping), REQUEST_TIME).ok().map(|(status, _)| status)
}

/// Gives another process the time that it takes to start, to end, or to notice a change of its config.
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

/// The token is sent only once the other end has answered as onputer: a quick tunnel's name may have changed hands.
pub fn call(origin: &str, config: &Config) -> Finding {
    let tunnel_fix = format!(
        "start the tunnel to port {}, and if its address has changed, give onputer the new one, as publicUrl in the config or with --public-url",
        config.port
    );
    let status_call = json!({"name": "server_status"});
    let send = |call| {
        request(origin, call, REQUEST_TIME).map_err(|cause| format!("{origin} does not answer ({cause}); {tunnel_fix}"))
    };
    match send(None)? {
        (200, body) if body["name"] == "onputer" => {}
        (status, body) if refuses_host(status, &body) => {
            return Err(format!(
                "{origin} reaches onputer, which refuses the Host: {}",
                body["error"].as_str().unwrap_or_default()
            ));
        }
        (status, _) => {
            return Err(format!("the tunnel is dead: {origin} answers {status}, but not from onputer; {tunnel_fix}"));
        }
    }
    match send(Some((&config.token, &status_call)))? {
        (200, body) if body["result"]["isError"] == false => Ok(format!("a tool call works through {origin}/mcp")),
        (401, _) => Err(format!(
            "{origin} refuses the token; check that this onputer runs with this config, and let any proxy pass the Authorization header on"
        )),
        (status, _) => {
            Err(format!("{origin} answers a tool call with {status}; let the proxy pass POST requests on unchanged"))
        }
    }
}
