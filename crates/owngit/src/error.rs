use onputer_base::error_code::ErrorCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The server's error object, or one of the same shape from this client. The codes are an open set.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Box<Value>>,
    /// Whether the server refused in its own words, with a 4xx or its redirect, which proves that nothing was stored.
    #[serde(skip)]
    pub is_refusal: bool,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code: code.as_str().to_owned(), message: message.into(), details: None, is_refusal: false }
    }

    pub fn invalid_arguments(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArguments, message)
    }

    pub fn to_object(&self) -> Value {
        json!({"ok": false, "error": self})
    }
}
