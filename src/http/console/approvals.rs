//! The requests that wait for the owner, and what is always allowed.

use askama::Template;
use axum::{
    Extension, Form,
    extract::{Path, State},
    response::{IntoResponse, Redirect},
};
use http::StatusCode;
use serde::Deserialize;

use super::{Problem, Shown, connections::failed, session::Session};
use crate::{
    approval::{Answer, Remembered, Request},
    http::{Shared, blocking, page},
    services::Venue,
    state_file::StateError,
};

const PAGE: &str = "/console/approvals";

#[derive(Template)]
#[template(path = "console/approvals.html")]
struct Approvals {
    csrf: String,
    waiting: Vec<Request>,
    remembered: Result<Vec<Remembered>, StateError>,
}

#[derive(Deserialize)]
pub struct AnswerForm {
    answer: Button,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Button {
    Once,
    Always,
    Deny,
}

pub async fn show(State(server): State<Shared>, Extension(session): Extension<Session>) -> Shown {
    blocking(move || {
        let waiting = server.services.waiting_approvals();
        let remembered = server.services.remembered_approvals();
        Ok(page::render(StatusCode::OK, &Approvals { csrf: session.csrf, waiting, remembered }))
    })
    .await
}

pub async fn answer(State(server): State<Shared>, Path(id): Path<String>, Form(form): Form<AnswerForm>) -> Shown {
    let answer = match form.answer {
        Button::Once => Answer::Once,
        Button::Always => Answer::Always,
        Button::Deny => Answer::Deny { reason: form.reason },
    };
    match blocking(move || server.services.answer_approval(&id, answer, Venue::Console)).await {
        Ok(()) => Ok(Redirect::to(PAGE).into_response()),
        Err(error) => Err(Problem(StatusCode::CONFLICT, format!("This changed nothing: {error}."))),
    }
}

pub async fn withdraw(State(server): State<Shared>, Path(id): Path<String>) -> Shown {
    let withdrawn = id.clone();
    if blocking(move || server.services.approvals.memory.withdraw(&id)).await.map_err(failed)? {
        tracing::info!("approval {withdrawn} was withdrawn in the console");
    }
    Ok(Redirect::to(PAGE).into_response())
}
