//! Asking language servers what a name means. They start on first use, and are told of every change before a question.

mod cargo_check;
mod connection;
mod conversation;
mod diagnostics;
mod dialect;
mod error;
mod family;
mod finder;
mod frames;
mod inbox;
mod known_files;
mod mentions;
mod navigation;
mod overrides;
mod pool;
mod protocol;
mod rename;
mod server;
mod session;
mod source;
mod stderr_tail;
mod trial;
mod unseen_files;

pub use conversation::Conversation;
pub use diagnostics::{CheckReport, Problem, Severity, check_files};
pub use error::ServerError;
pub use family::Family;
pub use finder::{Choice, Finder};
pub use mentions::{MentionReport, doubtful_mentions};
pub use navigation::{Anchor, Place, Places, Target, find_references, identify, other_files_with};
pub use pool::{Approval, Pool, ServerHandle, Timing};
pub use rename::{RenamePlan, confirm_unchanged, plan_rename};
pub use server::Isolation;
pub use source::Source;
pub use trial::try_server;
