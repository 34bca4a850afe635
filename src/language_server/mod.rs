//! Asking language servers what a name means. They start on first use, and are told of every change before a question.

mod connection;
mod conversation;
mod dialect;
mod error;
mod family;
mod finding;
mod framing;
mod inbox;
mod mirror;
mod pool;
mod protocol;
mod session;
mod source;
mod trial;
mod visit;

pub use conversation::Conversation;
pub use error::ServerError;
pub use family::Family;
pub use finding::{Choice, Finder};
pub use pool::{Approval, Pool, Timing};
pub use source::Source;
pub use visit::Terms;
