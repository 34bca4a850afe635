//! The connections, and pairing codes for new ones.

use askama::Template;
use axum::{
    Extension,
    extract::{Path, State},
    response::{IntoResponse, Redirect},
};
use http::StatusCode;
use jiff::Timestamp;

use super::{Problem, Shown, session::Session};
use crate::{
    http::{Server, Shared, blocking, page},
    oauth::{Grant, PAIRING_TIME},
    state_file::StateError,
};

#[derive(Template)]
#[template(path = "console/connections.html")]
struct Connections<'a> {
    csrf: String,
    public_url: Option<&'a str>,
    connections: Vec<Grant>,
    pairing_code: Option<String>,
}

pub fn failed(error: StateError) -> Problem {
    Problem(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}

fn render(server: &Server, csrf: String, pairing_code: Option<String>) -> Shown {
    let connections = server.services.connections.connections(Timestamp::now()).map_err(failed)?;
    Ok(page::render(
        StatusCode::OK,
        &Connections { csrf, public_url: server.config.public_url.as_deref(), connections, pairing_code },
    ))
}

pub async fn show(State(server): State<Shared>, Extension(session): Extension<Session>) -> Shown {
    blocking(move || render(&server, session.csrf, None)).await
}

pub async fn pair(State(server): State<Shared>, Extension(session): Extension<Session>) -> Shown {
    blocking(move || {
        render(&server, session.csrf, Some(server.services.connections.pair(Timestamp::now()).map_err(failed)?))
    })
    .await
}

pub async fn revoke(State(server): State<Shared>, Path(id): Path<String>) -> Shown {
    let revoked = move || {
        server
            .services
            .connections
            .revoke(&id)
            .map(|was_there| was_there.then(|| tracing::info!("connection {id} was revoked in the console")))
    };
    blocking(revoked).await.map_err(failed)?;
    Ok(Redirect::to("/console/connections").into_response())
}
