//! What the consent page and the console share: their style, their scripts, and a page that says one thing.

use askama::Template;
use axum::Router;
use axum::extract::Request;
use axum::routing::get;
use http::header;
use onputer_base::locale::Phrase;

use super::visitor::Visitor;

pub const MAX_FORM_BYTES: usize = 64 * 1024;
pub const SCRIPT_TYPE: (header::HeaderName, &str) = (header::CONTENT_TYPE, "text/javascript; charset=utf-8");

/// A page that says one thing.
#[derive(Template)]
#[template(path = "web/notice.html")]
pub struct Notice<'a> {
    pub frame: &'a Visitor,
    pub title: Phrase,
    pub message: Phrase,
    /// An error's own text, which is English.
    pub cause: Option<String>,
    pub links_to_console: bool,
}

pub fn assets<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route(
            "/assets/style.css",
            get(([(header::CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("style.css"))),
        )
        .route("/assets/forms.js", get(([SCRIPT_TYPE], include_str!("forms.js"))))
}

/// Whether a person has opened the address in a browser. No program sends this header.
pub fn is_navigation(request: &Request) -> bool {
    request.headers().get("sec-fetch-dest").is_some_and(|destination| destination == "document")
}
