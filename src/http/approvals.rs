//! The routes behind `onputer approvals`. They take the owner's token and no other, whatever its access.

use axum::Json;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use onputer_tools::approvals::Answer;
use onputer_tools::services::approval_answers::{self, AnswerChannel};
use serde_json::json;

use crate::web::server::{Shared, blocking, error};

pub async fn list(State(server): State<Shared>) -> Response {
    Json(json!({"approvals": blocking(move || approval_answers::waiting_approvals(&server.services)).await}))
        .into_response()
}

pub async fn answer(State(server): State<Shared>, Path(id): Path<String>, Json(answer): Json<Answer>) -> Response {
    match blocking(move || approval_answers::answer_approval(&server.services, &id, answer, AnswerChannel::CommandLine))
        .await
    {
        Ok(answered) => {
            Json(json!({"message": answered.confirmation(AnswerChannel::CommandLine).to_string()})).into_response()
        }
        Err(problem) => error(StatusCode::CONFLICT, &problem.to_string()),
    }
}
