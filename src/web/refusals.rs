//! The latest refusals, for the log and the console.

use std::collections::VecDeque;
use std::fmt::Display;

use http::StatusCode;
use jiff::Timestamp;
use onputer_base::locale::Phrase;
use parking_lot::Mutex;

const KEPT: usize = 10;

/// What was refused.
#[derive(Clone, Copy)]
pub enum RefusalKind {
    Request,
    OAuth,
    ConsoleSignIn,
}

#[derive(Clone)]
pub struct Refusal {
    kind: RefusalKind,
    pub time: Timestamp,
    pub status: u16,
    pub message: String,
    pub count: usize,
}

impl Refusal {
    /// What it means to the owner. `message` is English, and is written for whoever sets a client up.
    pub fn explanation(&self) -> Phrase {
        let cause = match (self.kind, self.status) {
            (_, 500..) => "own_fault",
            (RefusalKind::OAuth, _) => "sign_in",
            (RefusalKind::ConsoleSignIn, _) => "console",
            (RefusalKind::Request, 401) => "token",
            (RefusalKind::Request, 403) => "foreign",
            (RefusalKind::Request, 404) => "address",
            (RefusalKind::Request, 408 | 413 | 429) => "too_much",
            (RefusalKind::Request, _) => "malformed",
        };
        Phrase::new("refusal-explanation").with("cause", cause)
    }
}

#[derive(Default)]
pub struct Refusals(Mutex<VecDeque<Refusal>>);

impl Refusals {
    /// `message` gives the cause and its fix, and holds no secret.
    pub fn note(&self, kind: RefusalKind, status: StatusCode, message: impl Display) {
        let message = match kind {
            RefusalKind::Request => message.to_string(),
            RefusalKind::OAuth => format!("OAuth: {message}"),
            RefusalKind::ConsoleSignIn => format!("console: {message}"),
        };
        tracing::warn!("refused a request ({}): {message}", status.as_u16());
        let mut latest = self.0.lock();
        let same = latest.iter().position(|known| known.message == message).and_then(|index| latest.remove(index));
        let count = same.map_or(0, |same| same.count) + 1;
        latest.push_front(Refusal { kind, time: Timestamp::now(), status: status.as_u16(), message, count });
        latest.truncate(KEPT);
    }

    pub fn latest(&self) -> Vec<Refusal> {
        self.0.lock().iter().cloned().collect()
    }
}
