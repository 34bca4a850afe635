//! The way from no folder to a chat's first call, on one page that follows the owner's progress.

use askama::Template;
use axum::Extension;
use axum::response::Response;
use http::StatusCode;
use onputer_process::AutostartState;
use onputer_tools::config::COMPACT_PATH;
use onputer_tools::connections::PairingNotice;
use onputer_tools::services::FirstCall;

use super::frame::Frame;
use super::settings;
use crate::web::server::blocking;

pub const PAGE: &str = "/console/start";

#[derive(Template)]
#[template(path = "console/first_steps.html")]
struct FirstStepsPage<'a> {
    frame: &'a Frame,
    /// What a web chat is given, once there is a public address.
    url: Option<String>,
    sign_ins: Vec<PairingNotice>,
    first_calls: Vec<FirstCall>,
    autostart: AutostartState,
}

pub async fn show(Extension(frame): Extension<Frame>) -> Response {
    blocking(move || {
        let server = &frame.server;
        let page = FirstStepsPage {
            frame: &frame,
            url: server.config.public_url.as_ref().map(|public| format!("{public}{COMPACT_PATH}")),
            sign_ins: server.waiting_sign_ins(),
            first_calls: server.services.first_calls.all(),
            autostart: settings::autostart_state(&frame),
        };
        frame.render(StatusCode::OK, &page)
    })
    .await
}
