//! A form that is sent twice, by a double click or after Back, is carried out once and gets the same answer.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use http::{HeaderValue, StatusCode, header};
use onputer_base::hash::ContentHash;
use parking_lot::Mutex;

const MAX_REMEMBERED: usize = 256;

/// The address that a form led to. The lock is held while the form is being carried out, so a second sending waits.
type Destination = Arc<tokio::sync::Mutex<Option<HeaderValue>>>;

#[derive(Default)]
pub struct Repeats(Mutex<VecDeque<(ContentHash, Destination)>>);

impl Repeats {
    /// Runs `work`, unless this form has led to a redirect before. A form that did not end in a redirect has done
    /// nothing, and is tried again.
    pub async fn run_once(&self, form: ContentHash, work: impl Future<Output = Response> + Send + 'static) -> Response {
        let destination = self.destination_of(form);
        // The work is spawned because a second click makes the browser drop the first request, which has to go on all
        // the same.
        let outcome = tokio::spawn(async move {
            let mut destination = destination.lock().await;
            if let Some(address) = destination.clone() {
                return (StatusCode::SEE_OTHER, [(header::LOCATION, address)]).into_response();
            }
            let response = work.await;
            *destination = response.headers().get(header::LOCATION).cloned();
            response
        });
        outcome.await.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
    }

    fn destination_of(&self, form: ContentHash) -> Destination {
        let mut known = self.0.lock();
        if let Some((_, destination)) = known.iter().find(|(earlier, _)| *earlier == form) {
            return destination.clone();
        }
        let destination = Destination::default();
        known.push_front((form, destination.clone()));
        known.truncate(MAX_REMEMBERED);
        destination
    }
}
