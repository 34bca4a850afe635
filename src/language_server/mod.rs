//! Asking language servers what a name means. They start on first use, and are told of every change before a question.

mod connection;
mod dialect;
mod error;
mod framing;
mod inbox;
mod protocol;

pub use error::ServerError;
