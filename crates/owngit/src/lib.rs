//! A client of OwnGit's HTTP API, and the runner of its checks. It knows nothing of tools, the history or the terminal.
//!
//! Answers stay loose JSON on purpose: they are passed on unchanged, so that keys from newer servers reach the caller.
//! Everything here blocks, and must run on a blocking thread of the runtime.

mod address;
mod check;
mod checks_file;
mod client;
mod clip;
mod clone;
pub mod credential;
mod error;
mod fit;
mod link;
pub mod operations;
mod request;
mod runner;
mod secret_file;
pub mod skill;

pub use address::RepositoryId;

use address::ServerAddress;

pub use check::{Check, Limits};
pub use clone::GitClone;
pub use error::Error;
pub use fit::{DEFAULT_RESULT_LIMIT, RESULT_LIMITS, fit};
pub use link::{Link, LinkSettings};
pub use request::Request;
pub use runner::{Run, RunResult};
