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
mod names;
mod navigation;
mod overrides;
mod pool;
mod protocol;
mod re_exports;
mod rename;
mod server;
mod session;
mod source;
mod stderr_tail;
mod trial;
mod unseen_files;

pub use conversation::Conversation;
pub use diagnostics::{Findings, Problem, Severity};
pub use error::ServerError;
pub use family::Family;
pub use finder::{Choice, Finder};
pub use mentions::Account;
pub use navigation::{Anchor, Place, Places, Target};
pub use pool::{Approval, Pool, ServerHandle, Timing};
pub use rename::Renaming;
pub use server::Terms;
pub use source::Source;
