//! What a caller asks to have changed in a document, and what it is told.

use onputer_base::error_code::ErrorCode;
use onputer_base::text::edit::EditError;
use serde::{Deserialize, Serialize};

/// One change. Each sees the document as those before it have left it. What `at` can name depends on the format.
#[derive(Debug, Serialize, Deserialize)]
pub enum Edit {
    Replace { old_text: String, new_text: String, expected_count: usize },
    SetValue { at: String, value: String },
    SetFormula { at: String, formula: String },
    InsertRows { at: String, rows: Vec<Vec<String>> },
    InsertText { at: String, text: String },
    Delete { at: String },
}

impl Edit {
    /// The texts that it puts into the document.
    pub fn new_texts(&self) -> Vec<&str> {
        match self {
            Self::Replace { new_text: text, .. }
            | Self::SetValue { value: text, .. }
            | Self::SetFormula { formula: text, .. }
            | Self::InsertText { text, .. } => vec![text],
            Self::InsertRows { rows, .. } => rows.iter().flatten().map(String::as_str).collect(),
            Self::Delete { .. } => Vec::new(),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct EditReport {
    /// Lines that show what changed, as it was read back from the new file.
    pub changes: Vec<String>,
    /// Sentences about what the caller may want to mend, or to tell the user.
    pub warnings: Vec<String>,
}

/// Why one edit cannot be made. Each message stands alone, and says what to do instead.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum EditProblem {
    /// The edit makes no sense, or none in this format.
    #[error("{0}")]
    Argument(String),
    #[error("{0}")]
    TextNotFound(String),
    #[error("{0}")]
    CountMismatch(String),
    #[error("{0}")]
    OverlappingMatches(String),
    /// `at` names nothing in the document.
    #[error("{0}")]
    TargetNotFound(String),
    /// `at` names several places, which the message lists.
    #[error("{0}")]
    AmbiguousTarget(String),
    /// The edit would damage something else, or its author has forbidden it.
    #[error("{0}")]
    Unsafe(String),
}

impl EditProblem {
    pub fn code(&self) -> ErrorCode {
        match self {
            Self::Argument(_) => ErrorCode::InvalidArgument,
            Self::TextNotFound(_) => ErrorCode::TextNotFound,
            Self::CountMismatch(_) => ErrorCode::CountMismatch,
            Self::OverlappingMatches(_) => ErrorCode::OverlappingMatches,
            Self::TargetNotFound(_) => ErrorCode::TargetNotFound,
            Self::AmbiguousTarget(_) => ErrorCode::AmbiguousTarget,
            Self::Unsafe(_) => ErrorCode::UnsafeEdit,
        }
    }
}

impl From<EditError> for EditProblem {
    fn from(error: EditError) -> Self {
        let message = error.to_string();
        match error {
            EditError::TextNotFound(_) => Self::TextNotFound(message),
            EditError::CountMismatch { .. } => Self::CountMismatch(message),
            EditError::OverlappingMatches(_) => Self::OverlappingMatches(message),
            EditError::FileTooLarge(_) => Self::Argument(message),
        }
    }
}
