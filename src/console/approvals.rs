//! The requests that wait for the owner, and what is always allowed.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::IntoResponse;
use axum::{Extension, Form, Json};
use http::StatusCode;
use onputer_base::locale::Phrase;
use onputer_tools::approvals::{Answer, Remembered, Request, USUAL_TRUST_TIME, typed_answer};
use onputer_tools::services::approval_answers::{self, AnswerChannel};
use onputer_tools::state_file::StateError;
use serde::Deserialize;
use serde_json::json;

use super::frame::Frame;
use super::problem::{Problem, Shown};
use super::session_check::local_address;
use crate::web::console_sessions::Notice;
use crate::web::server::blocking;

pub const PAGE: &str = "/console/approvals";

#[derive(Template)]
#[template(path = "console/approvals.html")]
struct ApprovalsPage<'a> {
    frame: &'a Frame,
    remembered: Result<Vec<Remembered>, StateError>,
    unused: Vec<Request>,
}

/// The part of every page that shows the requests.
#[derive(Template)]
#[template(path = "console/waiting.html")]
struct Cards<'a> {
    frame: &'a Frame,
}

#[derive(Deserialize)]
pub struct PollQuery {
    /// The address of the page that is polling. An answer to a request leads back to it.
    from: Option<String>,
}

#[derive(Deserialize)]
pub struct AnswerForm {
    answer: Button,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    time: String,
    /// The prefixes, with commas between them.
    #[serde(default)]
    prefixes: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Button {
    Once,
    Always,
    Trust,
    Prefix,
    Deny,
}

impl AnswerForm {
    fn into_answer(self) -> Answer {
        match self.answer {
            Button::Once => Answer::Once,
            Button::Always => Answer::Always,
            Button::Trust => Answer::Trust { time: typed_answer::trust_time(&self.time).unwrap_or(USUAL_TRUST_TIME) },
            Button::Prefix => Answer::Prefix { prefixes: self.prefixes.split(',').map(str::to_owned).collect() },
            Button::Deny => Answer::Deny { reason: self.reason },
        }
    }
}

pub async fn show(Extension(frame): Extension<Frame>) -> Shown {
    blocking(move || {
        let remembered = approval_answers::remembered_approvals(frame.services());
        let unused = frame.services().approvals.unused();
        Ok(frame.render(StatusCode::OK, &ApprovalsPage { frame: &frame, remembered, unused }))
    })
    .await
}

pub async fn waiting(Extension(mut frame): Extension<Frame>, Query(PollQuery { from }): Query<PollQuery>) -> Shown {
    frame.here = local_address(from.as_deref());
    // The system may keep the text of a desktop notification, so it holds nothing of the command.
    let requests = frame.waiting.iter().map(|request| {
        let text = frame.say("approval-notification").with("name", &request.question.action.connection.name);
        json!({"id": request.id, "text": text})
    });
    let html = Cards { frame: &frame }.render().unwrap_or_default();
    Ok(Json(json!({"requests": Vec::from_iter(requests), "html": html})).into_response())
}

pub async fn answer(Extension(frame): Extension<Frame>, Path(id): Path<String>, Form(form): Form<AnswerForm>) -> Shown {
    let (answer, channel) = (form.into_answer(), AnswerChannel::Console);
    blocking(move || match approval_answers::answer_approval(frame.services(), &id, answer, channel) {
        Ok(answered) => Ok(frame.redirect(&frame.here, Notice::Done(answered.confirmation(channel)))),
        Err(error) => {
            Err(Problem::new(StatusCode::CONFLICT, Phrase::new("approval-not-taken").around("reason", error.phrase())))
        }
    })
    .await
}

pub async fn withdraw(Extension(frame): Extension<Frame>, Path(id): Path<String>) -> Shown {
    blocking(move || {
        if frame.services().approvals.memory.withdraw(&id)? {
            tracing::info!("approval {id} was withdrawn in the console");
        }
        Ok(frame.redirect(&frame.here, Notice::Done(Phrase::new("approval-withdrawn"))))
    })
    .await
}
