//! The addresses to connect to, and the requests that were refused.

use askama::Template;
use axum::Extension;
use axum::response::Response;
use http::StatusCode;
use onputer_base::locale::Phrase;
use onputer_tools::config::COMPACT_PATH;

use super::frame::Frame;
use crate::web::console_sessions::Notice;
use crate::web::refusals::Refusal;
use crate::web::server::blocking;

const PAGE: &str = "/console/setup";
const HIDDEN: &str = "••••••••••••";

struct Address {
    label: Phrase,
    value: String,
    is_hidden: bool,
}

#[derive(Template)]
#[template(path = "console/setup.html")]
struct SetupPage<'a> {
    frame: &'a Frame,
    addresses: Vec<Address>,
    is_revealed: bool,
    refusals: Vec<Refusal>,
}

pub async fn show(Extension(frame): Extension<Frame>) -> Response {
    blocking(move || render(&frame)).await
}

/// Leads back to the page with its secrets shown. Until the owner asks for that, the token is not even in the page's
/// source.
pub async fn reveal(Extension(frame): Extension<Frame>) -> Response {
    frame.redirect(PAGE, Notice::ShowSecrets)
}

fn render(frame: &Frame) -> Response {
    let config = &frame.server.config;
    let is_revealed = matches!(frame.notice, Some(Notice::ShowSecrets));
    let token = if is_revealed { &config.token } else { HIDDEN };
    let address = |id, value: String| Address { label: frame.say(id), is_hidden: value.ends_with(HIDDEN), value };
    let local = config.local_origin();
    let mut addresses = Vec::new();
    if let Some(public) = &config.public_url {
        addresses.push(address("url-public", format!("{public}{COMPACT_PATH}")));
        addresses.push(address("url-public-token", format!("{public}{COMPACT_PATH}/{token}")));
    }
    addresses.extend([
        address("url-local", format!("{local}{COMPACT_PATH}")),
        address("url-local-token", format!("{local}{COMPACT_PATH}/{token}")),
        address("url-json", format!("{local}/mcp")),
        address("bearer-token", token.to_owned()),
    ]);
    let page = SetupPage { frame, addresses, is_revealed, refusals: frame.server.refusals.latest() };
    frame.render(StatusCode::OK, &page)
}
