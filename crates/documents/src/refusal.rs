//! Why a document or an image cannot be given.

use std::fmt::Display;
use std::io;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::text::{first_chars, printable};
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_MEMORY_BYTES, TIME_LIMIT, WORK_TIME};
use crate::{EditProblem, Format};

const MAX_CAUSE_CHARS: usize = 200;

/// A verdict on a file's content. Each message is written to follow the file's path.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("is a PDF with no text, such as a scan; pass `as_image` to see a page")]
    Scan,
    #[error("is a PDF whose fonts do not say which letters they draw; pass `as_image` to see a page")]
    UnknownLetters,
    #[error("has only {total_pages} page{}", if *.total_pages == 1 { "" } else { "s" })]
    NoSuchPage { total_pages: usize },
    #[error("is a password-protected {0} file; ask the user to save a copy without the password")]
    Password(String),
    #[error(
        "is an HWP file saved for distribution (배포용), which is encrypted; ask the user for an ordinary copy or a PDF"
    )]
    Distribution,
    #[error("is a damaged or incomplete {format} file ({cause}); ask the user for another copy")]
    Damaged { format: String, cause: String },
    #[error("is in the {format} format, which is not read; ask the user to save it as {instead}")]
    Unsupported { format: String, instead: String },
    #[error("is a {format} file that unpacks to {mib} MiB, above the limit of {limit_mib} MiB")]
    UnpacksTooLarge { format: String, mib: u64, limit_mib: u64 },
    #[error("is a {format} image of {width} by {height} pixels, above the limit of {limit} million pixels")]
    TooManyPixels { format: String, width: u32, height: u32, limit: u64 },
    #[error(
        "needs more than {} MiB of memory to read, or is nested too deeply; it may be damaged",
        MAX_MEMORY_BYTES >> 20
    )]
    TooCostly,
    #[error("takes more than {} seconds to read; ask the user for a smaller part of it", TIME_LIMIT.as_secs())]
    TooSlow,
    /// What was asked of the file does not fit it.
    #[error("{0}")]
    Argument(String),
    #[error("is {0}, and only a workbook, a CSV or a TSV can be queried; read_file may give its text")]
    NoTable(String),
    #[error("{0}")]
    UnclearTable(String),
    #[error("is not valid {0}; pass its `encoding`, which is \"euc-kr\" for a CSV from Korean Excel")]
    Encoding(String),
    #[error("has over {millions} million cells in one table, which is above the limit")]
    TooManyCells { millions: usize },
    #[error("gave no answer in {} seconds; simplify the query, or check its joins", WORK_TIME.as_secs())]
    QueryTooSlow,
    #[error("is in the {format} format, which cannot be edited; ask the user to save it as {instead}")]
    NotEditable { format: Format, instead: String },
    /// `index` is that of the edit among those of its call.
    #[error("cannot take an edit: {problem}")]
    Edit { index: usize, problem: EditProblem },
    /// The new file was read back, and differs from what was intended.
    #[error("would not read back as intended ({0}), so nothing was written; ask the user to make this change")]
    Unproven(String),
    /// The template or a picture of a new document is refused.
    #[error("was not made, because {name} {cause}")]
    OfInput { name: String, cause: Box<Refusal> },
}

impl Refusal {
    /// The cause is shortened and made printable, since a parser's message may quote the file.
    pub(super) fn damaged(format: impl Display, cause: impl Display) -> Self {
        let cause = printable(first_chars(&cause.to_string(), MAX_CAUSE_CHARS));
        Self::Damaged { format: format.to_string(), cause }
    }

    pub(super) fn password(format: Format) -> Self {
        Self::Password(format.to_string())
    }

    pub(super) fn unsupported(format: &str, instead: &str) -> Self {
        Self::Unsupported { format: format.to_owned(), instead: instead.to_owned() }
    }
}

/// Why a call got no document. Each message is written to follow the file's path.
#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("was not read, because the call's time ran out; repeat the call, with this file alone")]
    OutOfTime,
    #[error("could not be read: {0}")]
    Io(#[from] io::Error),
}

impl DocumentError {
    /// The message without its advice, for a place where whoever reads it cannot act on that.
    pub fn without_advice(&self) -> String {
        let message = self.to_string();
        message.rsplit_once("; ").map_or(&message[..], |(cause, _)| cause).to_owned()
    }
}

impl Coded for DocumentError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Refused(Refusal::Scan | Refusal::UnknownLetters) => ErrorCode::NoText,
            Self::Refused(Refusal::NoSuchPage { .. }) => ErrorCode::InvalidArgument,
            Self::Refused(Refusal::Password(_) | Refusal::Distribution) => ErrorCode::PasswordProtected,
            Self::Refused(Refusal::Damaged { .. }) => ErrorCode::DamagedFile,
            Self::Refused(Refusal::Unsupported { .. }) => ErrorCode::UnsupportedFormat,
            Self::Refused(Refusal::UnpacksTooLarge { .. } | Refusal::TooManyPixels { .. }) => ErrorCode::FileTooLarge,
            Self::Refused(Refusal::TooCostly | Refusal::TooSlow) => ErrorCode::TooCostly,
            Self::Refused(Refusal::Argument(_)) => ErrorCode::InvalidArgument,
            Self::Refused(Refusal::NoTable(_)) => ErrorCode::UnsupportedFormat,
            Self::Refused(Refusal::UnclearTable(_)) => ErrorCode::UnclearTable,
            Self::Refused(Refusal::Encoding(_)) => ErrorCode::InvalidEncoding,
            Self::Refused(Refusal::TooManyCells { .. }) => ErrorCode::FileTooLarge,
            Self::Refused(Refusal::QueryTooSlow) => ErrorCode::TooCostly,
            Self::Refused(Refusal::NotEditable { .. }) => ErrorCode::UnsupportedFormat,
            Self::Refused(Refusal::Edit { problem, .. }) => problem.code(),
            Self::Refused(Refusal::Unproven(_)) => ErrorCode::UnsafeEdit,
            Self::Refused(Refusal::OfInput { cause, .. }) => Self::Refused(Refusal::clone(cause)).code(),
            Self::OutOfTime => ErrorCode::OutOfTime,
            Self::Io(_) => ErrorCode::IoError,
        }
    }
}
