//! What the consent page and the console share: their look, and the headers that keep other sites out.

use askama::Template;
use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{Html, IntoResponse, Response},
};
use http::{HeaderValue, Method, StatusCode, header};

use super::{Shared, guard};

/// There is no `form-action`: browsers apply it to the redirect that ends a sign-in.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";
pub const MAX_FORM_BYTES: usize = 16 * 1024;

#[derive(Template)]
#[template(path = "notice.html")]
struct Notice<'a> {
    title: &'a str,
    message: &'a str,
}

pub fn render(status: StatusCode, page: &impl Template) -> Response {
    page.render()
        .map_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response(), |html| (status, Html(html)).into_response())
}

pub fn notice(status: StatusCode, title: &str, message: &str) -> Response {
    render(status, &Notice { title, message })
}

pub async fn style() -> Response {
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("style.css")).into_response()
}

/// Not even a site in `allowedOrigins` may frame these pages, read them or post to them.
pub async fn protect(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let says = move |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let is_foreign = says("origin").is_some_and(|origin| !guard::is_own_origin(&server, &request, origin))
        || (request.method() != Method::GET && says("sec-fetch-site").is_some_and(|site| site != "same-origin"))
        || matches!(says("sec-fetch-dest"), Some("iframe" | "frame" | "embed" | "object"));
    let mut response = match is_foreign {
        true => server.refuse(
            request,
            StatusCode::FORBIDDEN,
            "another site tried to frame or post to one of onputer's pages; open the page directly",
        ),
        false => next.run(request).await,
    };
    // With no referrer at all, a browser would send `Origin: null` on our own forms.
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
