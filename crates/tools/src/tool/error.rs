//! A failed call: as the caller gets it, and as the history keeps it.

use std::borrow::Cow;
use std::panic::{self, AssertUnwindSafe};

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::redact::Redactor;
use onputer_base::text::first_chars;
use onputer_documents::DocumentError;
use onputer_workspace::WorkspacePath;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MAX_MESSAGE_CHARS: usize = 6000;

/// A failure as the caller gets it: a stable code, and a message that names the cause and the next step.
#[derive(Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message} [{code}]")]
pub struct ToolError {
    pub code: Cow<'static, str>,
    pub message: String,
    /// What an OwnGit server adds, or the conflicts of an undo.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}

impl ToolError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code: code.as_str().into(), message: message.into(), details: None }
    }

    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub fn internal() -> Self {
        Self::new(
            ErrorCode::InternalError,
            "a fault in onputer ended this call; check whether it took effect, and try another way",
        )
    }

    /// The message of a `DocumentError` lacks its subject, which is the file.
    pub fn of_document(path: &WorkspacePath, error: &DocumentError) -> Self {
        Self::new(error.code(), format!("{path} {error}"))
    }

    /// OwnGit's codes are an open set, so its errors cannot be `Coded`.
    pub fn from_owngit(error: onputer_owngit::Error) -> Self {
        Self { code: error.code.into(), message: error.message, details: error.details.map(|details| *details) }
    }

    pub fn is(&self, code: ErrorCode) -> bool {
        self.code == code.as_str()
    }

    /// Adds which of a call's steps has failed, if the call has several.
    pub fn in_step(mut self, what: &str, index: usize, count: usize) -> Self {
        if count > 1 {
            self.message = format!("{what} {} of {count} failed, so none was made: {}", index + 1, self.message);
        }
        self
    }

    pub fn masked(self, redactor: &Redactor) -> Self {
        Self {
            code: self.code,
            message: first_chars(&redactor.mask(&self.message), MAX_MESSAGE_CHARS).to_owned(),
            details: self.details.map(|details| redactor.mask_json(&details)),
        }
    }

    /// The result of a failed call in the history. `error` is the text that every version has stored.
    pub fn to_stored(&self) -> Value {
        json!({"error": self.to_string(), "failure": self})
    }

    pub fn from_stored(stored: &Value) -> Self {
        match Self::deserialize(&stored["failure"]) {
            Ok(failure) => failure,
            Err(_) => Self::from_old_text(stored["error"].as_str().unwrap_or_default()),
        }
    }

    /// onputer 0.4 stored only what `Display` writes, and 0.3 had no codes.
    fn from_old_text(text: &str) -> Self {
        let is_code =
            |code: &str| !code.is_empty() && code.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let parts = text.strip_suffix(']').and_then(|text| text.rsplit_once(" [")).filter(|(_, code)| is_code(code));
        let (message, code) = parts.unwrap_or((text, ErrorCode::Failed.as_str()));
        Self { code: code.to_owned().into(), message: message.to_owned(), details: None }
    }
}

impl<E: Coded> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error.code(), error.to_string())
    }
}

/// Runs a tool so that a panic costs one call.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, ToolError>) -> Result<T, ToolError> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(ToolError::internal()))
}
