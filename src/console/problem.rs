//! The page that stands in for one that cannot be shown, or for a form that was not carried out.

use askama::Template;
use axum::Extension;
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use onputer_base::locale::Phrase;
use onputer_journal::log::HistoryError;
use onputer_tools::state_file::StateError;

use super::frame::Frame;

pub type Shown = Result<Response, Problem>;

#[derive(Clone)]
pub struct Problem {
    status: StatusCode,
    message: Phrase,
    cause: Option<String>,
}

#[derive(Template)]
#[template(path = "console/problem.html")]
struct ProblemPage<'a> {
    frame: &'a Frame,
    title: Phrase,
    message: Phrase,
    cause: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, message: Phrase) -> Self {
        Self { status, message, cause: None }
    }

    /// An error's own text is English, so it is folded away under the message.
    pub fn caused_by(self, error: impl ToString) -> Self {
        Self { cause: Some(error.to_string()), ..self }
    }

    pub fn bad_request(message: Phrase) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: Phrase) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn no_page() -> Self {
        Self::not_found(Phrase::new("address-unknown"))
    }

    pub fn page(self, frame: &Frame) -> Response {
        let title = frame.say(if self.status == StatusCode::NOT_FOUND { "not-found" } else { "did-not-work" });
        frame.render(self.status, &ProblemPage { frame, title, message: frame.tell(&self.message), cause: self.cause })
    }

    /// Makes a page of a handler's problem, and of axum's own refusal of an address or a form.
    pub fn render_refusal(mut response: Response, frame: &Frame) -> Response {
        if let Some(problem) = response.extensions_mut().remove::<Self>() {
            return problem.page(frame);
        }
        let kind = response.headers().get(header::CONTENT_TYPE);
        if response.status().is_client_error() && kind.is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain")) {
            return Self::new(response.status(), Phrase::new("address-unknown")).page(frame);
        }
        response
    }
}

/// A problem travels in the response's extensions. `render_refusal` makes a page of it, where the visitor's
/// language is known.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Extension(self)).into_response()
    }
}

impl From<HistoryError> for Problem {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::ArtifactDamaged(_) => Self::new(StatusCode::CONFLICT, Phrase::new("artifact-damaged")),
            HistoryError::TaskDamaged(id) => {
                Self::new(StatusCode::CONFLICT, Phrase::new("task-damaged").with("task", id))
            }
            HistoryError::HistoryUnavailable(cause) => {
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, Phrase::new("history-unreadable")).caused_by(cause)
            }
            _ => Self::not_found(Phrase::new("not-in-history")),
        }
    }
}

impl From<StateError> for Problem {
    fn from(error: StateError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, Phrase::new("state-unusable")).caused_by(error)
    }
}
