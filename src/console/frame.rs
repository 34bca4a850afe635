//! What every page of the console has: its visitor, the requests that wait, and the outcome of the last form.

use std::borrow::Borrow;
use std::ops::Deref;

use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use onputer_base::access::{Caller, Connection};
use onputer_base::locale::Phrase;
use onputer_base::secret;
use onputer_tools::approvals::{Remembered, Request};
use onputer_tools::services::{Services, approval_answers};
use onputer_tools::{Tool, ToolError};
use serde::Serialize;

use super::CONNECTION_ID;
use crate::web::console_sessions::{NOTICE_PARAMETER, Notice, Session};
use crate::web::server::Shared;
use crate::web::visitor::Visitor;

#[derive(Clone)]
pub struct Frame {
    pub server: Shared,
    pub session: Session,
    visitor: Visitor,
    /// The address of this page or, for a form that is being carried out, of the page that held it.
    pub here: String,
    /// A random id that tells the forms of this showing of the page from those of any other.
    pub showing: String,
    pub notice: Option<Notice>,
    pub waiting: Vec<Request>,
    pub trust: Vec<Remembered>,
    /// The console opens only on this computer, so its zone is the owner's.
    pub zone: TimeZone,
}

impl Deref for Frame {
    type Target = Visitor;

    fn deref(&self) -> &Visitor {
        &self.visitor
    }
}

impl Frame {
    /// This may wait for the disk, so it must be called on a blocking thread.
    pub fn new(server: Shared, session: Session, mut visitor: Visitor, path: &str) -> Self {
        let notice = visitor.set_aside(NOTICE_PARAMETER).and_then(|id| session.notice(id));
        Self {
            here: format!("{path}{}", visitor.query()),
            showing: secret::generate_short(),
            waiting: approval_answers::waiting_approvals(&server.services),
            trust: approval_answers::running_trust(&server.services),
            zone: TimeZone::system(),
            server,
            session,
            visitor,
            notice,
        }
    }

    pub fn services(&self) -> &Services {
        &self.server.services
    }

    /// Calls a tool as the owner.
    pub async fn call_tool<T: Tool + Serialize>(
        &self,
        workspace_id: usize,
        arguments: T,
    ) -> Result<T::Output, ToolError> {
        let connection = Connection { id: CONNECTION_ID.to_owned(), name: "Console".to_owned() };
        let caller = Caller { connection: Some(connection), ..Caller::OWNER_IN_PERSON };
        Ok(self.server.dispatcher.perform(caller, workspace_id, arguments).await?.output)
    }

    /// Answers a form with a redirect to `address`, where the notice will be shown.
    pub fn redirect(&self, address: &str, notice: Notice) -> Response {
        Redirect::to(&self.session.address_with(address, notice)).into_response()
    }

    /// The page of approvals shows every waiting request. Other pages show only the oldest, to leave room for
    /// themselves.
    pub fn shown_requests(&self) -> &[Request] {
        if self.here.starts_with(super::approvals::PAGE) {
            &self.waiting
        } else {
            &self.waiting[..self.waiting.len().min(1)]
        }
    }

    /// The tab that this page belongs under.
    pub fn section(&self) -> &'static str {
        let first_name = self.here.split(['/', '?']).nth(2).unwrap_or_default();
        let tabs = ["tasks", "approvals", "connections", "setup", "settings"];
        match first_name {
            "start" | "folders" => "settings",
            _ => tabs.into_iter().find(|tab| *tab == first_name).unwrap_or_default(),
        }
    }

    pub fn clock(&self, moment: impl Borrow<Timestamp>) -> String {
        self.zone.to_datetime(*moment.borrow()).strftime("%H:%M").to_string()
    }

    pub fn day(&self, moment: impl Borrow<Timestamp>) -> String {
        let date = self.zone.to_datetime(*moment.borrow()).date();
        let today = self.zone.to_datetime(Timestamp::now()).date();
        if date == today {
            self.say("today").to_string()
        } else if date.tomorrow().is_ok_and(|next| next == today) {
            self.say("yesterday").to_string()
        } else {
            date.strftime(&self.say("date-pattern").to_string()).to_string()
        }
    }

    pub fn moment(&self, moment: impl Borrow<Timestamp>) -> String {
        format!("{} {}", self.day(moment.borrow()), self.clock(moment))
    }

    pub fn who(&self, connection: Option<&Connection>) -> Phrase {
        match connection {
            None => self.say("by-owners-token"),
            Some(connection) if connection.id == CONNECTION_ID => self.say("by-console"),
            Some(connection) => Phrase::verbatim(&connection.name),
        }
    }
}
