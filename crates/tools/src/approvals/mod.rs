//! Calls that wait for the owner, and remembered answers. Knows no tool, and never starts anything: an approval is
//! only ever picked up by a call. Requests and single approvals are in memory, so a restart ends them.

mod pending;
mod remembered;
mod request;
pub mod rules;
pub mod typed_answer;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use onputer_base::locale::Phrase;
use onputer_base::secret;
use onputer_base::text::printable;
use parking_lot::{Condvar, Mutex};

use crate::state_file::StateError;
use pending::{PendingApprovals, Submission};
use remembered::{MAX_REMEMBERED, Stored};
use rules::Rule;

pub use pending::{APPROVAL_TIME, ApprovalStatus, MAX_WAITING};

pub use remembered::{Coverage, Remembered, RememberedApprovals, Scope, listed};
pub use request::{
    ARGUMENT_OUTSIDE_ALWAYS, Action, Answer, CallIdentity, Proposal, Question, Request, Topic, USUAL_TRUST_TIME,
};

/// A connection is revoked by a change to a file. Nothing wakes a waiting call for that, so it looks this often.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Each waiting call holds a thread. Any more are told at once that their request is pending.
const MAX_WAITING_CALLS: usize = 64;
const MAX_TRUST_TIME: SignedDuration = SignedDuration::from_hours(12);

pub struct Approvals {
    pub memory: RememberedApprovals,
    state: Mutex<SharedState>,
    changed: Condvar,
    /// This lock is held while an answer is taken, so that two answers cannot both settle one request.
    answering: Mutex<()>,
    listeners: Mutex<Vec<mpsc::Sender<News>>>,
}

/// What the owner should hear of, wherever they are looking.
#[derive(Clone)]
pub enum News {
    Asked(Box<Request>),
    Trusted(Box<Remembered>),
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
    TrustTime,
    NotTrustable,
    /// No rule can cover the request, or none is proposed for it.
    NoRule,
    UnfitPrefix(String),
    NotRecorded(String),
    Store(#[from] StateError),
}

impl AnswerError {
    pub fn phrase(&self) -> Phrase {
        match self {
            Self::NotWaiting(id) => Phrase::new("answer-not-waiting").with("id", id.escape_debug()),
            Self::Remembered(id) => Phrase::new("answer-remembered").with("id", id),
            Self::TooManyRemembered => Phrase::new("answer-too-many-remembered").count(MAX_REMEMBERED),
            Self::TrustTime => Phrase::new("answer-trust-time").with("hours", MAX_TRUST_TIME.as_hours()),
            Self::NotTrustable => Phrase::new("answer-not-trustable"),
            Self::NoRule => Phrase::new("answer-no-rule"),
            Self::UnfitPrefix(prefix) => Phrase::new("answer-unfit-prefix").with("prefix", printable(prefix)),
            Self::NotRecorded(detail) => Phrase::new("answer-not-recorded").with("detail", detail),
            Self::Store(error) => Phrase::verbatim(error),
        }
    }
}

/// A request that is being answered. If this is dropped unfinished, the request can still be answered.
pub struct Answering<'a> {
    pub request: Request,
    approvals: &'a Approvals,
    pub answer: Answer,
    /// What the answer covers, if it lasts.
    pub scope: Option<Scope>,
    _alone: parking_lot::MutexGuard<'a, ()>,
}

impl Approvals {
    pub fn new(memory: RememberedApprovals) -> Self {
        Self {
            memory,
            state: Mutex::default(),
            changed: Condvar::new(),
            answering: Mutex::new(()),
            listeners: Mutex::default(),
        }
    }

    pub fn listen(&self) -> mpsc::Receiver<News> {
        let (sender, receiver) = mpsc::channel();
        self.listeners.lock().push(sender);
        receiver
    }

    fn announce(&self, news: &News) {
        self.listeners.lock().retain(|listener| listener.send(news.clone()).is_ok());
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
            if let Some(coverage) = stored.coverage(question, Timestamp::now()) {
                return ApprovalStatus::Covered(coverage);
            }
            let new_id = || unused_id(|id| stored.has_id(id));
            let Submission { status, new_request } =
                state.pending.submit(question, awaited.as_deref(), new_id, Timestamp::now());
            if let Some(request) = new_request {
                on_new(&request);
                self.announce(&News::Asked(request.into()));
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
    pub fn stored(&self) -> Stored {
        self.memory.read().unwrap_or_default()
    }

    /// The requests that have no answer yet, oldest first.
    pub fn waiting(&self) -> Vec<Request> {
        self.state.lock().pending.waiting(Timestamp::now()).cloned().collect()
    }

    /// The requests that have been allowed once, which a denial can still take back.
    pub fn unused(&self) -> Vec<Request> {
        self.state.lock().pending.unused(Timestamp::now()).cloned().collect()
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
        let Some(request) = state.pending.open_to(id, &answer, Timestamp::now()) else {
            return Err(AnswerError::NotWaiting(id.to_owned()));
        };
        // Recording a denial takes a write to the disk. A call that came meanwhile must not run on the approval which
        // the owner is about to be told has been taken back.
        if matches!(answer, Answer::Deny { .. }) {
            state.pending.suspend_approval(id);
        }
        drop(state);
        let scope = scope_of(&answer, &request.question)?;
        if scope.is_some() && self.memory.read()?.remembered.len() >= MAX_REMEMBERED {
            return Err(AnswerError::TooManyRemembered);
        }
        // To accept a workspace's gaps lasts anyway, and is kept with the workspace.
        let answer = if scope.is_none() && answer == Answer::Always { Answer::Once } else { answer };
        Ok(Answering { request, approvals: self, answer, scope, _alone: alone })
    }

    /// Ends every wait, now and later.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}

impl Answering<'_> {
    /// Lets the answer take effect, and gives what is remembered of it. `storable` is the action as it may be written to
    /// a file.
    pub fn finish(self, storable: Action) -> Result<Option<Remembered>, AnswerError> {
        let Self { request, approvals, answer, scope, _alone } = self;
        let now = Timestamp::now();
        let Some(scope) = scope else {
            approvals.state.lock().pending.settle(&request.id, answer, now);
            approvals.changed.notify_all();
            return Ok(None);
        };
        let mut remembered = Remembered { id: request.id.clone(), action: storable, allowed_at: now, scope };
        let stored = approvals.memory.update(|stored| {
            stored.remembered.push(remembered.clone());
            // Rules for only some parts of a command leave its request waiting, which keeps its id.
            if stored.coverage(&request.question, now).is_none() {
                remembered.id = unused_id(|id| stored.has_id(id));
                stored.remembered.pop();
                stored.remembered.push(remembered.clone());
            }
            stored.clone()
        })?;
        // What is remembered covers these calls now, and no request may outlast its withdrawal.
        approvals.retain(|request| stored.coverage(&request.question, now).is_none());
        approvals.changed.notify_all();
        if remembered.is_trust() {
            approvals.announce(&News::Trusted(remembered.clone().into()));
        }
        Ok(Some(remembered))
    }
}

/// What an answer covers beyond the request itself.
fn scope_of(answer: &Answer, question: &Question) -> Result<Option<Scope>, AnswerError> {
    match (answer, question.topic) {
        (Answer::Once | Answer::Deny { .. }, _) | (Answer::Always, Topic::UndoGaps) => Ok(None),
        (Answer::Always, Topic::Call) => Ok(question.identity.lasting.first().map(|hash| Scope::Call { hash: *hash })),
        (Answer::Always, Topic::Hosts) => Ok(Some(Scope::Hosts { hosts: question.hosts.clone() })),
        (Answer::Prefix { prefixes }, _) => Ok(Some(Scope::Rules { rules: rules_of(prefixes, question)? })),
        (Answer::Trust { .. }, Topic::UndoGaps) => Err(AnswerError::NotTrustable),
        (Answer::Trust { time }, _) if !time.is_positive() || *time > MAX_TRUST_TIME => Err(AnswerError::TrustTime),
        (Answer::Trust { time }, topic) => Ok(Some(Scope::Trust {
            until: Timestamp::now() + *time,
            revision: question.identity.revision,
            only_hosts: topic == Topic::Hosts,
        })),
    }
}

/// A rule's program is the one that the request would start, so each prefix has to begin one of its parts.
fn rules_of(prefixes: &[String], question: &Question) -> Result<Vec<Rule>, AnswerError> {
    let prefixes = match &question.proposal {
        Some(proposal) if prefixes.is_empty() => &proposal.prefixes,
        _ => prefixes,
    };
    if prefixes.is_empty() || question.identity.parts.is_empty() {
        return Err(AnswerError::NoRule);
    }
    let mut rules = Vec::new();
    for prefix in prefixes {
        let rule = question.identity.parts.iter().find_map(|part| Rule::of_prefix(prefix, part));
        rules.push(rule.ok_or_else(|| AnswerError::UnfitPrefix(prefix.clone()))?);
    }
    Ok(rules)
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
