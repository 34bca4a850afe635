//! The HTTP transport.

use std::{sync::OnceLock, thread, time::Duration};

use http::header;
use serde_json::Value;
use tokio::runtime::Handle;

use super::{Error, RepositoryId, Request, ServerAddress, request::Access};
use crate::{error_code::ErrorCode, http_client};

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
    /// Made at the first request, since loading the system's roots takes time.
    http: OnceLock<reqwest::Client>,
}

impl Client {
    pub fn new(server: ServerAddress, password: Option<String>, token: Option<String>) -> Self {
        Self { server, password, token, http: OnceLock::new() }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.token.iter().chain(&self.password)
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED))
    }

    pub fn send(&self, repository: Option<&RepositoryId>, request: &Request) -> Result<Value, Error> {
        let attempt = || {
            let exchange = http_client::once_connected(REQUEST_TIME, self.exchange(repository, request));
            Handle::current().block_on(exchange).unwrap_or_else(|| Err(no_answer("it took too long")))
        };
        for pause in RETRY_PAUSES_MS.into_iter().filter(|_| request.is_retried) {
            match attempt() {
                Err(error) if !error.is_refusal && matches!(&*error.code, "connection_failed" | "invalid_response") => {
                    thread::sleep(Duration::from_millis(pause))
                }
                result => return result,
            }
        }
        attempt()
    }

    fn http(&self) -> Result<&reqwest::Client, Error> {
        if let Some(http) = self.http.get() {
            return Ok(http);
        }
        let http = http_client::client(&self.server.url(), HANDSHAKE_TIME + REQUEST_TIME).map_err(connection_failed)?;
        Ok(self.http.get_or_init(|| http))
    }

    async fn exchange(&self, repository: Option<&RepositoryId>, request: &Request) -> Result<Value, Error> {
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
        let builder = self.http()?.request(request.method.clone(), url).header(header::ACCEPT, "application/json");
        let builder = match (request.access, &self.password, &self.token) {
            (Access::Token, _, Some(token)) => builder.bearer_auth(token),
            (Access::Token, _, None) => {
                return Err(Error::new(
                    ErrorCode::InvalidCredentialFile,
                    "checks need a credential file; only the user can add one",
                ));
            }
            (Access::General, Some(password), _) => builder.basic_auth("owngit", Some(password)),
            (Access::Admin, Some(password), _) => builder.basic_auth("admin", Some(password)),
            (_, None, _) => builder,
        };
        let builder = match &request.body {
            Some(body) => builder.header(header::CONTENT_TYPE, "application/json").body(body.clone()),
            None => builder,
        };
        self.read(builder.send().await.map_err(connection_failed)?).await
    }

    async fn read(&self, mut response: reqwest::Response) -> Result<Value, Error> {
        let status = response.status();
        let invalid = || {
            Error::new(
                ErrorCode::InvalidResponse,
                format!(
                    "the answer (HTTP {}) is not OwnGit's JSON; check the address and any proxy in between",
                    status.as_u16()
                ),
            )
        };
        let media_type =
            response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        let (is_json, mut bytes) =
            (media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json")), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|_| invalid())? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_RESPONSE_BYTES {
                return Err(Error::new(ErrorCode::ResponseTooLarge, "the answer is above the limit of 4 MiB"));
            }
        }
        let mut body: Value = serde_json::from_slice(&bytes).ok().filter(|_| is_json).unwrap_or_default();
        self.redact_strings(&mut body);
        let error = serde_json::from_value::<Error>(body["error"].clone())
            .ok()
            .filter(|error| !error.code.is_empty() && !error.message.is_empty());
        match error {
            // OwnGit's own redirect has stored nothing, and its message gives the new name.
            Some(error) if status.is_redirection() && error.code == "repository_moved" => {
                Err(Error { is_refusal: true, ..error })
            }
            error if status.is_redirection() => Err(Error {
                details: error.and_then(|error| error.details),
                ..Error::new(
                    ErrorCode::RedirectRefused,
                    "the server answered with a redirect, which is never followed; the user has to correct the address",
                )
            }),
            _ if status.is_success() && body["ok"] == true => Ok(body),
            Some(error) if !status.is_success() => Err(Error { is_refusal: status.is_client_error(), ..error }),
            _ => Err(invalid()),
        }
    }

    fn redact_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_strings(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.redact_strings(member)),
            _ => {}
        }
    }
}

fn connection_failed(error: reqwest::Error) -> Error {
    no_answer(&http_client::cause(error))
}

fn no_answer(cause: &str) -> Error {
    Error::new(ErrorCode::ConnectionFailed, format!("no answer from the OwnGit server: {cause}"))
}
