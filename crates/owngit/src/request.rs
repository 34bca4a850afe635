//! One call of the API, apart from the server that it goes to.

use http::Method;
use onputer_base::error_code::ErrorCode;
use serde::Serialize;

use crate::Error;

const MAX_BODY_BYTES: usize = 65_536;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    General,
    Token,
    Admin,
}

/// How an answer is cut when it is too large.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Plain,
    Diff {
        keeps_patch: bool,
    },
    /// A list under this key, which later servers can page.
    Page(&'static str),
}

#[derive(Clone, Default)]
pub struct Request {
    pub(super) method: Method,
    pub(super) access: Access,
    /// The segments below the repository, or `None` for the list of repositories.
    pub(super) path: Option<Vec<String>>,
    pub(super) query: Vec<(&'static str, String)>,
    pub(super) body: Option<Vec<u8>>,
    /// Whether the body carries an id that makes a repeat harmless.
    pub(super) is_retried: bool,
    pub(super) shape: Shape,
}

impl Request {
    pub(super) fn repositories() -> Self {
        Self { method: Method::GET, path: None, ..Self::default() }
    }

    pub(super) fn to(access: Access, path: &[&str]) -> Result<Self, Error> {
        // No escape keeps such a segment from being read as a step in the path.
        if path.iter().any(|segment| matches!(segment.trim(), "" | "." | "..")) {
            return Err(Error::invalid_arguments("an id cannot be empty, `.` or `..`"));
        }
        let path = path.iter().map(|segment| (*segment).to_owned()).collect();
        Ok(Self { access, path: Some(path), ..Self::repositories() })
    }

    pub(super) fn post(self, body: &impl Serialize) -> Result<Self, Error> {
        self.post_up_to(MAX_BODY_BYTES, body)
    }

    pub(super) fn post_up_to(self, max_bytes: usize, body: &impl Serialize) -> Result<Self, Error> {
        let body = serde_json::to_vec(body).expect("request bodies are plain data with string keys");
        if body.len() > max_bytes {
            return Err(Error::new(
                ErrorCode::RequestTooLarge,
                format!("the request is {} bytes, above the limit of {max_bytes}; nothing was sent", body.len()),
            ));
        }
        Ok(Self { method: Method::POST, body: Some(body), ..self })
    }

    pub(super) fn with(mut self, key: &'static str, value: Option<impl ToString>) -> Self {
        self.query.retain(|(known, _)| *known != key);
        if let Some(value) = value {
            self.query.push((key, value.to_string()));
        }
        self.query.sort();
        self
    }
}
