//! The requests of this run of the server, and their states. It is told the time, and never waits.

use jiff::{SignedDuration, Timestamp};

use super::{Answer, Coverage, Question, Request};

/// How long a request waits after it was last made, and how long its answer is kept for the call's repeat.
pub const APPROVAL_TIME: SignedDuration = SignedDuration::from_mins(10);
/// How long an answer that has been given out is kept for the identical calls that waited with the first.
const IDENTICAL_CALL_TIME: SignedDuration = SignedDuration::from_mins(1);
/// An owner cannot weigh more requests than this at once. The limit is for each connection, so that one cannot crowd
/// out the others.
pub const MAX_WAITING: usize = 8;

#[derive(Default)]
pub struct PendingApprovals(Vec<Entry>);

struct Entry {
    request: Request,
    state: State,
    /// A call has been told the answer.
    is_given_out: bool,
    expires_at: Timestamp,
}

#[derive(PartialEq)]
enum State {
    Waiting,
    Allowed,
    Denied(String),
}

/// Where a call stands. An answer is given out once.
#[derive(Debug, PartialEq)]
pub enum ApprovalStatus {
    Allowed,
    /// An earlier answer that lasts covers it.
    Covered(Coverage),
    Denied {
        reason: String,
    },
    Waiting {
        id: String,
    },
    /// An identical call, which waited at the same time, has used the approval.
    UsedByIdenticalCall,
    TooMany,
}

pub struct Submission {
    pub status: ApprovalStatus,
    /// The request that was made for the call, if it had none yet.
    pub new_request: Option<Request>,
}

impl Entry {
    fn new(id: String, question: &Question, now: Timestamp) -> Self {
        let request = Request { id, question: question.clone(), asked_at: now };
        Self { request, state: State::Waiting, is_given_out: false, expires_at: now + APPROVAL_TIME }
    }

    /// Gives out the answer if there is one, and otherwise renews the request.
    fn status_for_call(&mut self, now: Timestamp) -> ApprovalStatus {
        let status = match &self.state {
            State::Waiting => {
                self.expires_at = now + APPROVAL_TIME;
                return ApprovalStatus::Waiting { id: self.request.id.clone() };
            }
            State::Allowed if self.is_given_out => ApprovalStatus::UsedByIdenticalCall,
            State::Allowed => ApprovalStatus::Allowed,
            State::Denied(reason) => ApprovalStatus::Denied { reason: reason.clone() },
        };
        self.is_given_out = true;
        self.expires_at = now + IDENTICAL_CALL_TIME;
        status
    }
}

impl PendingApprovals {
    /// Says where a call stands, and makes a request for it if there is none. `awaited` is the id of the request that
    /// this very call has been waiting for, if it has.
    pub fn submit(
        &mut self,
        question: &Question,
        awaited: Option<&str>,
        new_id: impl Fn() -> String,
        now: Timestamp,
    ) -> Submission {
        self.0.retain(|entry| now < entry.expires_at);
        let is_its_own = |entry: &&mut Entry| {
            entry.request.question.identity.exact == question.identity.exact
                && (!entry.is_given_out || Some(entry.request.id.as_str()) == awaited)
        };
        if let Some(entry) = self.0.iter_mut().find(is_its_own) {
            return Submission { status: entry.status_for_call(now), new_request: None };
        }
        let asker = &question.action.connection.id;
        if self.waiting(now).filter(|request| request.question.action.connection.id == *asker).count() >= MAX_WAITING {
            return Submission { status: ApprovalStatus::TooMany, new_request: None };
        }
        let mut id = new_id();
        while self.0.iter().any(|entry| entry.request.id == id) {
            id = new_id();
        }
        let entry = Entry::new(id.clone(), question, now);
        let new_request = Some(entry.request.clone());
        self.0.push(entry);
        Submission { status: ApprovalStatus::Waiting { id }, new_request }
    }

    /// The requests that have no answer yet, oldest first.
    pub fn waiting(&self, now: Timestamp) -> impl Iterator<Item = &Request> {
        let waiting = self.0.iter().filter(move |entry| entry.state == State::Waiting && now < entry.expires_at);
        waiting.map(|entry| &entry.request)
    }

    /// The requests that have been allowed once, and whose calls have not come for that yet.
    pub fn unused(&self, now: Timestamp) -> impl Iterator<Item = &Request> {
        let is_unused =
            move |entry: &&Entry| entry.state == State::Allowed && !entry.is_given_out && now < entry.expires_at;
        self.0.iter().filter(is_unused).map(|entry| &entry.request)
    }

    /// The request, if it can take this answer. An answer can be reversed until it has reached a call.
    pub fn open_to(&self, id: &str, answer: &Answer, now: Timestamp) -> Option<Request> {
        let entry = self.0.iter().find(|entry| entry.request.id == id && now < entry.expires_at)?;
        let is_repeated =
            matches!((&entry.state, answer), (State::Allowed, Answer::Once) | (State::Denied(_), Answer::Deny { .. }));
        if entry.is_given_out || is_repeated { None } else { Some(entry.request.clone()) }
    }

    /// Makes a request that has been allowed once wait again, so that no call can use the approval.
    pub fn suspend_approval(&mut self, id: &str) {
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.request.id == id)
            && entry.state == State::Allowed
        {
            entry.state = State::Waiting;
        }
    }

    pub fn settle(&mut self, id: &str, answer: Answer, now: Timestamp) {
        let Some(entry) = self.0.iter_mut().find(|entry| entry.request.id == id) else { return };
        entry.expires_at = now + APPROVAL_TIME;
        match answer {
            Answer::Once => entry.state = State::Allowed,
            Answer::Deny { reason } => entry.state = State::Denied(reason),
            Answer::Always | Answer::Trust { .. } | Answer::Prefix { .. } => {}
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Request) -> bool) {
        self.0.retain(|entry| is_kept(&entry.request));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::approvals::{Action, Approvals, RememberedApprovals};
    use onputer_base::access::Connection;

    fn at(minutes: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes)
    }

    /// A new request is named for the minute in which it is made.
    fn ask(pending: &mut PendingApprovals, minutes: i64) -> ApprovalStatus {
        wake(pending, None, minutes)
    }

    fn wake(pending: &mut PendingApprovals, awaited: Option<&str>, minutes: i64) -> ApprovalStatus {
        pending.submit(&question(), awaited, || minutes.to_string(), at(minutes)).status
    }

    fn question() -> Question {
        let action = Action {
            connection: Connection { id: "c".into(), name: "Chat".into() },
            workspace: "/w".into(),
            tool: "run_command".into(),
            command: "true".into(),
            arguments: Default::default(),
        };
        Question {
            topic: Default::default(),
            action,
            reason: onputer_base::locale::Phrase::verbatim(""),
            warnings: Vec::new(),
            task_id: None,
            hosts: Vec::new(),
            proposal: None,
            identity: Default::default(),
        }
    }

    #[test]
    fn an_approval_cannot_be_used_while_its_denial_is_being_recorded() {
        let folder = tempfile::tempdir().unwrap();
        let approvals = Approvals::new(RememberedApprovals::in_folder(folder.path()));
        let call = || approvals.ask(&question(), Duration::ZERO, |_| {}, || true);
        let ApprovalStatus::Waiting { id } = call() else { panic!("a new request has to wait") };
        approvals.begin_answer(&id, Answer::Once).unwrap().finish(question().action).unwrap();

        let denial = approvals.begin_answer(&id, Answer::Deny { reason: "no".into() }).unwrap();
        assert_eq!(call(), ApprovalStatus::Waiting { id });
        denial.finish(question().action).unwrap();
        assert_eq!(call(), ApprovalStatus::Denied { reason: "no".into() });
    }

    #[test]
    fn an_approval_lasts_ten_minutes_from_the_answer() {
        for (minutes, expected) in [(18, ApprovalStatus::Allowed), (19, ApprovalStatus::Waiting { id: "19".into() })] {
            let mut pending = PendingApprovals::default();
            ask(&mut pending, 0);
            pending.settle("0", Answer::Once, at(9));
            assert_eq!(ask(&mut pending, minutes), expected);
        }
    }

    #[test]
    fn identical_calls_that_wait_together_do_not_ask_again() {
        let denied = || ApprovalStatus::Denied { reason: "no".into() };
        for (answer, expected) in [
            (Answer::Once, [ApprovalStatus::Allowed, ApprovalStatus::UsedByIdenticalCall]),
            (Answer::Deny { reason: "no".into() }, [denied(), denied()]),
        ] {
            let mut pending = PendingApprovals::default();
            ask(&mut pending, 0);
            pending.settle("0", answer, at(1));
            assert_eq!([(); 2].map(|()| wake(&mut pending, Some("0"), 1)), expected);
            assert_eq!(
                (pending.waiting(at(1)).count(), ask(&mut pending, 1)),
                (0, ApprovalStatus::Waiting { id: "1".into() })
            );
        }
    }

    #[test]
    fn a_request_lapses_ten_minutes_after_it_was_last_made() {
        let mut pending = PendingApprovals::default();
        ask(&mut pending, 0);
        assert_eq!(ask(&mut pending, 9), ApprovalStatus::Waiting { id: "0".into() });
        let is_open = |minutes| {
            (pending.open_to("0", &Answer::Once, at(minutes)).is_some(), pending.waiting(at(minutes)).count())
        };
        assert_eq!([18, 19].map(is_open), [(true, 1), (false, 0)]);
    }
}
