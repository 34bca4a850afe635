//! The HTTP transport.

use std::thread;
use std::time::Duration;

use http::{StatusCode, header};
use onputer_base::error_code::ErrorCode;
use onputer_base::http_client;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::runtime::Handle;
use url::Url;

use crate::request::Access;
use crate::{Error, RepositoryId, Request, ServerAddress};

/// Tailscale answers a first handshake only once it has fetched a certificate, so OwnGit allows one this long.
const HANDSHAKE_TIME: Duration = Duration::from_secs(75);
const REQUEST_TIME: Duration = Duration::from_secs(35);
const RETRY_PAUSES_MS: [u64; 2] = [200, 400];
const MAX_RESPONSE_BYTES: usize = 4 * 1024 * 1024;
pub const REDACTED: &str = "[redacted]";

pub struct Client {
    pub server: ServerAddress,
    pub password: Option<String>,
    pub token: Option<String>,
}

impl Client {
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.token.iter().chain(&self.password)
    }

    pub fn send(&self, repository: Option<&RepositoryId>, request: &Request) -> Result<Value, Error> {
        let attempt = || {
            let exchange = http_client::once_connected(REQUEST_TIME, self.exchange(repository, request));
            Handle::current().block_on(exchange).unwrap_or_else(|| Err(no_answer("it took too long")))
        };
        if request.is_retried {
            for pause in RETRY_PAUSES_MS {
                match attempt() {
                    Err(error) if may_pass(&error) => thread::sleep(Duration::from_millis(pause)),
                    result => return result,
                }
            }
        }
        attempt()
    }

    async fn exchange(&self, repository: Option<&RepositoryId>, request: &Request) -> Result<Value, Error> {
        let url = self.url(repository, request)?;
        let http = http_client::client(&self.server.url(), HANDSHAKE_TIME + REQUEST_TIME).map_err(connection_failed)?;
        let builder = http.request(request.method.clone(), url).header(header::ACCEPT, "application/json");
        let mut builder = self.authorize(builder, request.access)?;
        if let Some(body) = &request.body {
            builder = builder.header(header::CONTENT_TYPE, "application/json").body(body.clone());
        }
        let response = builder.send().await.map_err(connection_failed)?;
        let status = response.status();
        let mut body = read_json(response).await?;
        self.redact_strings(&mut body);
        interpret(status, body)
    }

    fn url(&self, repository: Option<&RepositoryId>, request: &Request) -> Result<Url, Error> {
        let mut url = self.server.url();
        let mut segments = vec!["api", "v1", "repositories"];
        if let Some(path) = &request.path {
            segments.push(repository.ok_or_else(|| Error::invalid_arguments("`repository` is needed"))?.as_str());
            segments.extend(path.iter().map(String::as_str));
        }
        url.path_segments_mut().expect("an http URL has a path").clear().extend(segments);
        if !request.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&request.query);
        }
        Ok(url)
    }

    fn authorize(&self, builder: RequestBuilder, access: Access) -> Result<RequestBuilder, Error> {
        match (access, &self.password, &self.token) {
            (Access::Token, _, Some(token)) => Ok(builder.bearer_auth(token)),
            (Access::Token, _, None) => Err(Error::new(
                ErrorCode::InvalidCredentialFile,
                "checks need a credential file; only the user can add one",
            )),
            (Access::General, Some(password), _) => Ok(builder.basic_auth("owngit", Some(password))),
            (Access::Admin, Some(password), _) => Ok(builder.basic_auth("admin", Some(password))),
            (Access::General | Access::Admin, None, _) => Ok(builder),
        }
    }

    fn redact_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.secrets().for_each(|secret| *text = text.replace(secret, REDACTED)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_strings(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.redact_strings(member)),
            _ => {}
        }
    }
}

/// Gives null for a body that is not JSON, or is not declared to be.
async fn read_json(mut response: Response) -> Result<Value, Error> {
    let status = response.status();
    let content_type = response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.and_then(|value| value.split(';').next());
    let is_json = media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json"));
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|_| invalid_response(status))? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_RESPONSE_BYTES {
            return Err(Error::new(ErrorCode::ResponseTooLarge, "the answer is above the limit of 4 MiB"));
        }
    }
    Ok(if is_json { serde_json::from_slice(&bytes).unwrap_or_default() } else { Value::Null })
}

/// Gives the body of a successful answer, and turns any other answer into an error.
fn interpret(status: StatusCode, body: Value) -> Result<Value, Error> {
    if status.is_success() {
        return if body["ok"] == true { Ok(body) } else { Err(invalid_response(status)) };
    }
    let error = serde_json::from_value::<Error>(body["error"].clone())
        .ok()
        .filter(|error| !error.code.is_empty() && !error.message.is_empty());
    Err(match error {
        // OwnGit's own redirect has stored nothing, and its message gives the new name.
        Some(error) if status.is_redirection() && error.code == "repository_moved" => {
            Error { is_refusal: true, ..error }
        }
        error if status.is_redirection() => Error {
            details: error.and_then(|error| error.details),
            ..Error::new(
                ErrorCode::RedirectRefused,
                "the server answered with a redirect, which is never followed; the user has to correct the address",
            )
        },
        Some(error) => Error { is_refusal: status.is_client_error(), ..error },
        None => invalid_response(status),
    })
}

/// Whether the request or its answer may have been lost on the way, so that another attempt can succeed.
fn may_pass(error: &Error) -> bool {
    let codes = [ErrorCode::ConnectionFailed, ErrorCode::InvalidResponse];
    !error.is_refusal && codes.iter().any(|code| error.code == code.as_str())
}

fn invalid_response(status: StatusCode) -> Error {
    let status = status.as_u16();
    Error::new(
        ErrorCode::InvalidResponse,
        format!("the answer (HTTP {status}) is not OwnGit's JSON; check the address and any proxy in between"),
    )
}

fn connection_failed(error: reqwest::Error) -> Error {
    no_answer(&http_client::cause(error))
}

fn no_answer(cause: &str) -> Error {
    Error::new(ErrorCode::ConnectionFailed, format!("no answer from the OwnGit server: {cause}"))
}
