//! Asking language servers what a name means. They start on first use, and are told of every change before a question.

mod connection;
mod dialect;
mod error;
mod family;
mod finding;
mod framing;
mod inbox;
mod mirror;
mod protocol;
mod session;
mod source;

pub use error::ServerError;
pub use family::Family;
pub use finding::{Choice, Finder};
pub use source::Source;
