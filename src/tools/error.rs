use std::{borrow::Cow, fmt};

use serde::Serialize;

use crate::error_code::{Coded, ErrorCode};

/// A failure as the caller gets it: a stable code, and a message that names the cause and the next step.
#[derive(Debug, Serialize)]
pub struct ToolError {
    pub code: Cow<'static, str>,
    pub message: String,
    /// What an OwnGit server adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<serde_json::Value>,
}

impl ToolError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code: code.as_str().into(), message: message.into(), details: None }
    }

    pub fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    /// Reads back what `Display` wrote. The history stores only that text, and onputer 0.3 had no codes.
    pub fn from_stored(text: &str) -> Self {
        let is_code =
            |code: &str| !code.is_empty() && code.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let parts = text.strip_suffix(']').and_then(|text| text.rsplit_once(" [")).filter(|(_, code)| is_code(code));
        let (message, code) = parts.unwrap_or((text, ErrorCode::Failed.as_str()));
        Self { code: code.to_owned().into(), message: message.to_owned(), details: None }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} [{}]", self.message, self.code)
    }
}

impl<E: Coded> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error.code(), error.to_string())
    }
}
