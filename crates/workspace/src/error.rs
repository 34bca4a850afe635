//! Why a file of a workspace cannot be found, read or written.

use std::io;
use std::path::PathBuf;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::platform;
use onputer_base::platform::attributes::WriteBar;
use onputer_base::text::TextError;

use crate::EntryKind;
use crate::store::DamagedContent;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{path} is outside the workspace {root}; use a path inside it, or see list_workspaces")]
    OutsideWorkspace { path: String, root: String },
    #[error(
        "{0} is private (credentials, Git internals or the server's own files), so no file tool opens it; ask the user"
    )]
    DeniedPath(String),
    #[error("{link} is a link, and links are not followed; {}", way_round(real.as_deref()))]
    LinkRefused { link: String, real: Option<String> },
    #[error("{path:?} is not a usable path: {reason}")]
    InvalidPath { path: String, reason: &'static str },
    #[error("{path} does not exist; {advice}")]
    NotFound { path: String, advice: String },
    #[error("{path} is {what}")]
    NotAFile { path: String, what: &'static str },
    #[error("{0} is not a directory; name a directory, or use read_file for a file")]
    NotADirectory(String),
    #[error("{path} is {bytes} bytes, above the limit of {} MiB", limit >> 20)]
    FileTooLarge { path: String, bytes: u64, limit: u64 },
    #[error(
        "there is no room to save {0} for an undo, so nothing was done; the user can raise snapshotMaxBytes, or free some disk space"
    )]
    NoRoomToSave(String),
    #[error("{0} is only in the cloud; name it alone to download it")]
    CloudPlaceholder(String),
    #[error(transparent)]
    Text(NotText),
    #[error("{0} changed after it was read; call read_file and use the new sha256")]
    StaleHash(String),
    #[error("{0} exists, so its current sha256 is needed; get it from read_file, or search_files with with_hashes")]
    HashRequired(String),
    #[error("{0} already exists; change that file, or choose another name")]
    AlreadyExists(String),
    #[error("{0} is open in another program, or read-only; ask the user to close or unlock it, then retry")]
    FileInUse(String),
    #[error("{path} {bar}, so nothing was written; ask the user before getting round that")]
    NotWritable { path: String, bar: WriteBar },
    #[error("{path}: {source}; check the file's permissions and the free disk space")]
    IoError { path: String, source: io::Error },
    #[error(
        "the saved content of {0} is damaged, or a program has written to it since, so nothing was written; \
         name the other files in `paths` to restore those"
    )]
    DamagedContent(String),
    #[error(
        "the history could not record the write, so no file was changed: {0}; ask the user to check the free disk space"
    )]
    HistoryUnavailable(io::Error),
    #[error("{cause}. These files could not be put back and need review: {paths}")]
    RollbackIncomplete { cause: Box<FileError>, paths: String },
    #[error("{0}; fix it and retry")]
    InvalidPattern(String),
    #[error("{0}; ask the user to connect its drive or restore it, then retry")]
    WorkspaceUnavailable(String),
}

fn way_round(real: Option<&str>) -> String {
    match real {
        Some(real) => format!("use the real path, {real}"),
        None => "it leads to nothing that may be used in this workspace".to_owned(),
    }
}

impl Coded for FileError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::OutsideWorkspace { .. } => ErrorCode::OutsideWorkspace,
            Self::DeniedPath(_) => ErrorCode::DeniedPath,
            Self::LinkRefused { .. } => ErrorCode::LinkRefused,
            Self::InvalidPath { .. } => ErrorCode::InvalidPath,
            Self::NotFound { .. } => ErrorCode::NotFound,
            Self::NotAFile { .. } => ErrorCode::NotAFile,
            Self::NotADirectory(_) => ErrorCode::NotADirectory,
            Self::FileTooLarge { .. } | Self::NoRoomToSave(_) => ErrorCode::FileTooLarge,
            Self::CloudPlaceholder(_) => ErrorCode::CloudPlaceholder,
            Self::Text(error) => error.problem.code(),
            Self::StaleHash(_) => ErrorCode::StaleHash,
            Self::HashRequired(_) => ErrorCode::HashRequired,
            Self::AlreadyExists(_) => ErrorCode::AlreadyExists,
            Self::FileInUse(_) => ErrorCode::FileInUse,
            Self::NotWritable { .. } => ErrorCode::NotWritable,
            Self::IoError { .. } | Self::DamagedContent(_) => ErrorCode::IoError,
            Self::HistoryUnavailable(_) => ErrorCode::HistoryUnavailable,
            Self::RollbackIncomplete { .. } => ErrorCode::RollbackIncomplete,
            Self::InvalidPattern(_) => ErrorCode::InvalidPattern,
            Self::WorkspaceUnavailable(_) => ErrorCode::WorkspaceUnavailable,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the root {} is not a usable folder now ({cause})", root.display())]
pub struct RootAway {
    pub root: PathBuf,
    pub cause: io::Error,
}

/// A [`TextError`] and the file it is about.
#[derive(Debug, thiserror::Error)]
#[error("{path} {problem}")]
pub struct NotText {
    path: String,
    pub problem: TextError,
}

impl FileError {
    pub fn io(path: &str) -> impl Fn(io::Error) -> Self {
        move |error| match error.downcast::<TextError>() {
            Ok(problem) => Self::text(path)(problem),
            Err(error) if error.get_ref().is_some_and(|inner| inner.is::<RootAway>()) => {
                Self::WorkspaceUnavailable(error.to_string())
            }
            Err(error) if error.get_ref().is_some_and(|inner| inner.is::<DamagedContent>()) => {
                Self::DamagedContent(path.to_owned())
            }
            Err(error) if platform::is_in_use(&error) => Self::FileInUse(path.to_owned()),
            Err(source) => Self::IoError { path: path.to_owned(), source },
        }
    }

    pub fn text(path: &str) -> impl Fn(TextError) -> Self {
        move |problem| Self::Text(NotText { path: path.to_owned(), problem })
    }

    pub(super) fn not_a_file(path: &str, kind: EntryKind) -> Self {
        let what = match kind {
            EntryKind::Directory => "a directory; name a file, or use list_files",
            _ => "a FIFO, socket or device; only regular files can be used",
        };
        Self::NotAFile { path: if path.is_empty() { "." } else { path }.to_owned(), what }
    }

    pub(super) fn check_size(path: &str, bytes: u64, limit: u64) -> Result<(), Self> {
        if bytes > limit { Err(Self::FileTooLarge { path: path.to_owned(), bytes, limit }) } else { Ok(()) }
    }
}
