//! The latest refusals, for the log and the console.

use std::collections::VecDeque;

use http::StatusCode;
use jiff::Timestamp;
use onputer_base::locale::Phrase;
use parking_lot::Mutex;

const KEPT: usize = 10;

#[derive(Clone)]
pub struct Refusal {
    pub time: Timestamp,
    pub status: u16,
    pub message: String,
    pub count: usize,
}

impl Refusal {
    /// What it means to the owner. `message` is English, and is written for whoever sets a client up.
    pub fn explanation(&self) -> Phrase {
        let cause = match self.status {
            500.. => "own_fault",
            _ if self.message.starts_with("OAuth") => "sign_in",
            401 if self.message.starts_with("console") => "console",
            401 => "token",
            403 => "foreign",
            404 => "address",
            408 | 413 | 429 => "too_much",
            _ => "malformed",
        };
        Phrase::new("refusal-explanation").with("cause", cause)
    }
}

#[derive(Default)]
pub struct Refusals(Mutex<VecDeque<Refusal>>);

impl Refusals {
    /// `message` gives the cause and its fix, and holds no secret.
    pub fn note(&self, status: StatusCode, message: &str) {
        tracing::warn!("refused a request ({}): {message}", status.as_u16());
        let mut latest = self.0.lock();
        let same = latest.iter().position(|known| known.message == message).and_then(|index| latest.remove(index));
        let count = same.map_or(0, |same| same.count) + 1;
        latest.push_front(Refusal {
            time: Timestamp::now(),
            status: status.as_u16(),
            message: message.to_owned(),
            count,
        });
        latest.truncate(KEPT);
    }

    pub fn latest(&self) -> Vec<Refusal> {
        self.0.lock().iter().cloned().collect()
    }
}
