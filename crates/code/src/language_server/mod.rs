//! Asking language servers what a name means. They start on first use, and are told of every change before a question.

mod accounting;
mod cargo_check;
mod checking;
mod connection;
mod conversation;
mod dialect;
mod elsewhere;
mod error;
mod family;
mod finding;
mod framing;
mod inbox;
mod last_words;
mod mirror;
mod names;
mod navigation;
mod overrides;
mod pool;
mod protocol;
mod re_exports;
mod renaming;
mod session;
mod source;
mod trial;
mod visit;

pub use accounting::Account;
pub use checking::{Findings, Problem, Severity};
pub use conversation::Conversation;
pub use error::ServerError;
pub use family::Family;
pub use finding::{Choice, Finder};
pub use navigation::{Anchor, Place, Places, Target};
pub use pool::{Approval, Pool, ServerHandle, Timing};
pub use renaming::Renaming;
pub use source::Source;
pub use visit::Terms;
