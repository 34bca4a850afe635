//! Calls that wait for the owner, and remembered answers. Knows no tool, and never starts anything: an approval is
//! only ever picked up by a call. Requests and single approvals are in memory, so a restart ends them.

mod pending;
mod remembered;
mod request;
pub mod typed_answer;

use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_base::secret;
use parking_lot::{Condvar, Mutex};

use crate::state_file::StateError;
use pending::{PendingApprovals, Submission};
use remembered::{MAX_REMEMBERED, Stored};

pub use pending::{APPROVAL_TIME, ApprovalStatus, MAX_WAITING};

pub use remembered::{Remembered, RememberedApprovals};
pub use request::{ARGUMENT_OUTSIDE_ALWAYS, Action, Answer, Question, Request, Topic};

/// A connection is revoked by a change to a file. Nothing wakes a waiting call for that, so it looks this often.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Each waiting call holds a thread. Any more are told at once that their request is pending.
const MAX_WAITING_CALLS: usize = 64;

pub struct Approvals {
    pub memory: RememberedApprovals,
    state: Mutex<SharedState>,
    changed: Condvar,
    /// This lock is held while an answer is taken, so that two answers cannot both settle one request.
    answering: Mutex<()>,
    listener: OnceLock<mpsc::Sender<Request>>,
}

#[derive(Default)]
struct SharedState {
    pending: PendingApprovals,
    waiting_calls: usize,
    is_closed: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", self.phrase())]
pub enum AnswerError {
    NotWaiting(String),
    Remembered(String),
    TooManyRemembered,
    NotRecorded(String),
    Store(#[from] StateError),
}

impl AnswerError {
    pub fn phrase(&self) -> Phrase {
        match self {
            Self::NotWaiting(id) => Phrase::new("answer-not-waiting").with("id", id.escape_debug()),
            Self::Remembered(id) => Phrase::new("answer-remembered").with("id", id),
            Self::TooManyRemembered => Phrase::new("answer-too-many-remembered").count(MAX_REMEMBERED),
            Self::NotRecorded(detail) => Phrase::new("answer-not-recorded").with("detail", detail),
            Self::Store(error) => Phrase::verbatim(error),
        }
    }
}

/// A request that is being answered. If this is dropped unfinished, the request can still be answered.
pub struct Answering<'a> {
    pub request: Request,
    approvals: &'a Approvals,
    answer: Answer,
    lasting: ContentHash,
    _alone: parking_lot::MutexGuard<'a, ()>,
}

impl Approvals {
    pub fn new(memory: RememberedApprovals) -> Self {
        Self {
            memory,
            state: Mutex::default(),
            changed: Condvar::new(),
            answering: Mutex::new(()),
            listener: OnceLock::new(),
        }
    }

    /// Gives each new request. There can be only one listener.
    pub fn listen(&self) -> mpsc::Receiver<Request> {
        let (sender, receiver) = mpsc::channel();
        self.listener.get_or_init(|| sender);
        receiver
    }

    /// Waits until the question has an answer, `patience` is over, or `still_matters` says no.
    pub fn ask(
        &self,
        question: &Question,
        patience: Duration,
        on_new: impl Fn(&Request),
        still_matters: impl Fn() -> bool,
    ) -> ApprovalStatus {
        let deadline = Instant::now() + patience;
        let mut state = self.state.lock();
        let mut awaited = None;
        loop {
            let stored = self.stored();
            if stored.covers(question) {
                return ApprovalStatus::Allowed;
            }
            let new_id = || unused_id(|id| stored.has_id(id));
            let Submission { status, new_request } =
                state.pending.submit(question, awaited.as_deref(), new_id, Timestamp::now());
            if let Some(request) = new_request {
                on_new(&request);
                if let Some(listener) = self.listener.get() {
                    // A listener that has gone needs no telling.
                    let _ = listener.send(request);
                }
            }
            let may_wait = !state.is_closed && state.waiting_calls < MAX_WAITING_CALLS && Instant::now() < deadline;
            match &status {
                ApprovalStatus::Waiting { id } if may_wait => awaited = Some(id.clone()),
                _ => return status,
            }
            state.waiting_calls += 1;
            self.changed.wait_until(&mut state, deadline.min(Instant::now() + POLL_INTERVAL));
            state.waiting_calls -= 1;
            if !still_matters() {
                return status;
            }
        }
    }

    /// A file that cannot be read allows nothing. `doctor` and the next "always" name its fault.
    fn stored(&self) -> Stored {
        self.memory.read().unwrap_or_default()
    }

    /// The requests that have no answer yet, oldest first.
    pub fn waiting(&self) -> Vec<Request> {
        self.state.lock().pending.waiting(Timestamp::now()).cloned().collect()
    }

    /// Drops each request that `is_kept` refuses, with any answer that it has.
    pub fn retain(&self, is_kept: impl Fn(&Request) -> bool) {
        self.state.lock().pending.retain(is_kept);
    }

    pub fn begin_answer(&self, id: &str, answer: Answer) -> Result<Answering<'_>, AnswerError> {
        let alone = self.answering.lock();
        if self.stored().has_id(id) {
            return Err(AnswerError::Remembered(id.to_owned()));
        }
        let mut state = self.state.lock();
        let Some((request, lasting)) = state.pending.open_to(id, &answer, Timestamp::now()) else {
            return Err(AnswerError::NotWaiting(id.to_owned()));
        };
        // Recording a denial takes a write to the disk. A call that came meanwhile must not run on the approval which
        // the owner is about to be told has been taken back.
        if matches!(answer, Answer::Deny { .. }) {
            state.pending.suspend_approval(id);
        }
        drop(state);
        if answer == Answer::Always && self.memory.read()?.remembered.len() >= MAX_REMEMBERED {
            return Err(AnswerError::TooManyRemembered);
        }
        Ok(Answering { request, approvals: self, answer, lasting, _alone: alone })
    }

    /// Ends every wait, now and later.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}

impl Answering<'_> {
    /// Lets the answer take effect. `storable` is the action as it may be written to a file.
    pub fn finish(self, storable: Action) -> Result<(), AnswerError> {
        let id = self.request.id;
        let now = Timestamp::now();
        if self.answer == Answer::Always && self.request.topic == Topic::Call {
            let remembered = Remembered { id: id.clone(), action: storable, allowed_at: now, hash: self.lasting };
            self.approvals.memory.update(|stored| stored.remembered.push(remembered))?;
        }
        self.approvals.state.lock().pending.settle(&id, self.answer, now);
        self.approvals.changed.notify_all();
        Ok(())
    }
}

/// Six digits, which can be typed whatever the keyboard's language is set to. They are random, so that an id from
/// before a restart does not answer a new request.
fn unused_id(is_used: impl Fn(&str) -> bool) -> String {
    loop {
        let id = (100_000 + u32::from_le_bytes(secret::random()) % 900_000).to_string();
        if !is_used(&id) {
            return id;
        }
    }
}
