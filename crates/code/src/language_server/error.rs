//! Why a language server gave no answer that can be trusted.

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_workspace::FileError;

/// In each variant, `server` is the name of the language server's program.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    /// Holds the reason, and what to do about it.
    #[error("{0}")]
    NoServer(String),
    #[error("{server} is still indexing, and an answer now could be partial; repeat the call")]
    Indexing { server: String },
    #[error("{server} has not answered yet; repeat the call")]
    Unanswered { server: String },
    #[error("other calls are using the language servers; repeat the call")]
    Busy,
    #[error("{server} says nothing any more, and was stopped; the next call starts it again")]
    Silent { server: String },
    #[error("{server} stopped ({cause}); the next call starts it again")]
    Stopped { server: String, cause: String },
    #[error("{server} refused: {message}")]
    Refused { server: String, code: i64, message: String },
    #[error("{server} gave an answer that cannot be read ({cause})")]
    Unreadable { server: String, cause: String },
    #[error("the workspace is too large to keep a language server up to date; ask the user for a smaller workspace")]
    TooLarge,
    #[error("{0} changed while the language server worked, so nothing was done; repeat the call")]
    Stale(String),
    #[error("{0}")]
    BadPlace(String),
    #[error("nothing was renamed: {0}")]
    BadRename(String),
    #[error("nothing was renamed: the language server would edit a file outside the workspace")]
    EditOutside,
    #[error("nothing was renamed: the language server would edit a private file")]
    EditPrivate,
    #[error("the server is shutting down; ask the user to start it again")]
    ShuttingDown,
    #[error(transparent)]
    File(#[from] FileError),
}

impl ServerError {
    /// Whether the call's time ran out while the server was still working or had not answered.
    pub(super) fn is_out_of_time(&self) -> bool {
        matches!(self, Self::Indexing { .. } | Self::Unanswered { .. })
    }
}

impl Coded for ServerError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::NoServer(_) => ErrorCode::NoLanguageServer,
            Self::Indexing { .. } | Self::Unanswered { .. } | Self::Busy => ErrorCode::LanguageServerNotReady,
            Self::Silent { .. } | Self::Stopped { .. } | Self::Refused { .. } | Self::Unreadable { .. } => {
                ErrorCode::LanguageServerFailed
            }
            Self::TooLarge => ErrorCode::TooCostly,
            Self::Stale(_) => ErrorCode::StaleHash,
            Self::BadPlace(_) => ErrorCode::InvalidArgument,
            Self::BadRename(_) => ErrorCode::RenameRefused,
            Self::EditOutside => ErrorCode::OutsideWorkspace,
            Self::EditPrivate => ErrorCode::DeniedPath,
            Self::ShuttingDown => ErrorCode::ShuttingDown,
            Self::File(error) => error.code(),
        }
    }
}
