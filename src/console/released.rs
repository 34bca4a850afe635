//! Routes that a release had, which answer a POST with a page. No page posts to them, since a reload would post again.

use axum::{Extension, Form, extract::Path};
use http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;

use onputer_base::id::{OperationId, TaskId};

use super::{
    connections,
    frame::Frame,
    problem::{Problem, Shown},
    setup,
    subject::Subject,
    undo,
    undo_target::Target,
    work,
};
use crate::web::{console_sessions::Notice, server::blocking};

#[derive(Deserialize)]
pub struct UndoForm {
    operation: Option<OperationId>,
    #[serde(default)]
    confirmed: bool,
    plan: Option<String>,
}

pub async fn reveal(Extension(mut frame): Extension<Frame>) -> Shown {
    frame.notice = Some(Notice::ShowSecrets);
    Ok(blocking(move || setup::render(&frame)).await)
}

pub async fn pair(Extension(mut frame): Extension<Frame>) -> Shown {
    blocking(move || {
        frame.notice = Some(Notice::PairingCode(frame.services().connections.pair(Timestamp::now())?));
        connections::render_list(&frame)
    })
    .await
}

pub async fn undo(Extension(mut frame): Extension<Frame>, Path(id): Path<TaskId>, Form(form): Form<UndoForm>) -> Shown {
    let target = Target::of_task(id, form.operation);
    if !form.confirmed {
        return blocking(move || undo::render(&frame, &target, &undo::Wanted::default())).await;
    }
    match undo::carry_out(&frame, &target, form.plan).await? {
        (_, Notice::Warning(reason)) => Err(Problem::new(StatusCode::CONFLICT, reason)),
        (_, done) => {
            frame.notice = Some(done);
            blocking(move || work::render(&frame, Subject::Task(id), work::Wanted::default())).await
        }
    }
}
