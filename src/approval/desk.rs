//! The requests of this run of the server, and their states. It is told the time, and never waits.

use jiff::{SignedDuration, Timestamp};

use super::{Answer, Question, Request};
use crate::hash::ContentHash;

/// How long a request waits after it was last made, and how long its answer is kept for the call's repeat.
pub const APPROVAL_TIME: SignedDuration = SignedDuration::from_mins(10);
/// More than an owner can weigh. The limit is for each connection, so that one cannot crowd out the others.
pub const MAX_WAITING: usize = 8;

#[derive(Default)]
pub struct Desk(Vec<Entry>);

struct Entry {
    request: Request,
    exact: ContentHash,
    lasting: ContentHash,
    state: State,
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
pub enum Standing {
    Allowed,
    Denied { reason: String },
    Waiting { id: String },
    TooMany,
}

impl Desk {
    /// Also gives the request, if this has made a new one.
    pub fn present(
        &mut self,
        question: &Question,
        new_id: impl Fn() -> String,
        now: Timestamp,
    ) -> (Standing, Option<Request>) {
        self.0.retain(|entry| now < entry.expires_at);
        if let Some(index) = self.0.iter().position(|entry| entry.exact == question.exact) {
            let entry = &mut self.0[index];
            let standing = match &entry.state {
                State::Waiting => {
                    entry.expires_at = now + APPROVAL_TIME;
                    return (Standing::Waiting { id: entry.request.id.clone() }, None);
                }
                State::Allowed => Standing::Allowed,
                State::Denied(reason) => Standing::Denied { reason: reason.clone() },
            };
            self.0.remove(index);
            return (standing, None);
        }
        let asker = &question.action.connection.id;
        if self.waiting(now).filter(|request| request.action.connection.id == *asker).count() >= MAX_WAITING {
            return (Standing::TooMany, None);
        }
        let mut id = new_id();
        while self.0.iter().any(|entry| entry.request.id == id) {
            id = new_id();
        }
        let Question { action, reason, warnings, task_id, exact, lasting } = question;
        let request = Request {
            id: id.clone(),
            action: action.clone(),
            reason: reason.clone(),
            warnings: warnings.clone(),
            task_id: *task_id,
            asked_at: now,
        };
        let expires_at = now + APPROVAL_TIME;
        self.0.push(Entry {
            request: request.clone(),
            exact: *exact,
            lasting: *lasting,
            state: State::Waiting,
            expires_at,
        });
        (Standing::Waiting { id }, Some(request))
    }

    /// Oldest first.
    pub fn waiting(&self, now: Timestamp) -> impl Iterator<Item = &Request> {
        let waiting = self.0.iter().filter(move |entry| entry.state == State::Waiting && now < entry.expires_at);
        waiting.map(|entry| &entry.request)
    }

    /// The request, if it can take this answer, and what "always" would cover. An approval that has not been used yet
    /// can still be denied.
    pub fn open_to(&self, id: &str, answer: &Answer, now: Timestamp) -> Option<(Request, ContentHash)> {
        let entry = self.0.iter().find(|entry| entry.request.id == id && now < entry.expires_at)?;
        match (&entry.state, answer) {
            (State::Waiting, _) | (State::Allowed, Answer::Deny { .. }) => Some((entry.request.clone(), entry.lasting)),
            (State::Allowed | State::Denied(_), _) => None,
        }
    }

    pub fn settle(&mut self, id: &str, answer: Answer, now: Timestamp) {
        let Some(entry) = self.0.iter_mut().find(|entry| entry.request.id == id) else { return };
        entry.expires_at = now + APPROVAL_TIME;
        match answer {
            Answer::Once => entry.state = State::Allowed,
            Answer::Deny { reason } => entry.state = State::Denied(reason),
            // What is remembered covers these calls now, and nothing here may outlast its withdrawal.
            Answer::Always => {
                let lasting = entry.lasting;
                self.0.retain(|entry| entry.lasting != lasting);
            }
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Request) -> bool) {
        self.0.retain(|entry| is_kept(&entry.request));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{access::Connection, approval::Action};

    fn at(minutes: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes)
    }

    /// A new request is named for the minute in which it is made.
    fn ask(desk: &mut Desk, minutes: i64) -> Standing {
        let action = Action {
            connection: Connection { id: "c".into(), name: "Chat".into() },
            workspace: "/w".into(),
            tool: "run_command".into(),
            command: "true".into(),
            arguments: Default::default(),
        };
        let hash = ContentHash::of("true");
        let question =
            Question { action, reason: String::new(), warnings: Vec::new(), task_id: None, exact: hash, lasting: hash };
        desk.present(&question, || minutes.to_string(), at(minutes)).0
    }

    #[test]
    fn an_approval_lasts_ten_minutes_from_the_answer() {
        for (minutes, expected) in [(18, Standing::Allowed), (19, Standing::Waiting { id: "19".into() })] {
            let mut desk = Desk::default();
            ask(&mut desk, 0);
            desk.settle("0", Answer::Once, at(9));
            assert_eq!(ask(&mut desk, minutes), expected);
        }
    }

    #[test]
    fn a_request_lapses_ten_minutes_after_it_was_last_made() {
        let mut desk = Desk::default();
        ask(&mut desk, 0);
        assert_eq!(ask(&mut desk, 9), Standing::Waiting { id: "0".into() });
        let is_open =
            |minutes| (desk.open_to("0", &Answer::Once, at(minutes)).is_some(), desk.waiting(at(minutes)).count());
        assert_eq!([18, 19].map(is_open), [(true, 1), (false, 0)]);
    }
}
