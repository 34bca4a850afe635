//! What the consent page and the console share: their look, and the headers that keep other sites out.

use askama::Template;
use axum::{
    Router,
    extract::{Request, State},
    middleware::Next,
    response::Response,
    routing::get,
};
use http::{Method, StatusCode, header};

use onputer_base::locale::Phrase;

use super::{Shared, guard, reader::Reader};

pub const MAX_FORM_BYTES: usize = 64 * 1024;
pub const SCRIPT_TYPE: (header::HeaderName, &str) = (header::CONTENT_TYPE, "text/javascript; charset=utf-8");

/// A page that says one thing.
#[derive(Template)]
#[template(path = "notice.html")]
pub struct Notice<'a> {
    pub frame: &'a Reader,
    pub title: Phrase,
    pub message: Phrase,
    pub way_on: Option<Button>,
}

/// A link that leads on from a notice.
pub struct Button {
    pub address: &'static str,
    pub label: Phrase,
}

impl Notice<'_> {
    pub fn respond(&self, status: StatusCode) -> Response {
        self.frame.render(status, self)
    }
}

pub fn assets() -> Router<Shared> {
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

/// Refuses other sites. Not even one in `allowedOrigins` may frame these pages, read them or post to them.
pub async fn protect(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let says = move |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let is_foreign = says("origin").is_some_and(|origin| !guard::is_own_origin(&server, &request, origin))
        || (request.method() != Method::GET && says("sec-fetch-site").is_some_and(|site| site != "same-origin"))
        || matches!(says("sec-fetch-dest"), Some("iframe" | "frame" | "embed" | "object"));
    if is_foreign {
        let message = "another site tried to frame or post to one of onputer's pages; open the page directly";
        return server.refuse(request, StatusCode::FORBIDDEN, message);
    }
    next.run(request).await
}
