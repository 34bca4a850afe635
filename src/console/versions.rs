//! A file as it was before or after a change: to download, or as a picture in a page.
//!
//! A chat may have made these bytes, and they come from the console's own origin. So a browser is never allowed to
//! take them for a page or a script, and a picture is sent only once a reader has decoded it.

use std::io::Cursor;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::Query;
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_base::text::printable;
use onputer_journal::timeline::{ChangeFilter, RecordedChange};
use onputer_tools::services::{Services, undo_gaps};
use onputer_workspace::change::Side;
use onputer_workspace::list_changes;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use url::form_urlencoded;

use super::file_diff::is_servers_own;
use super::frame::Frame;
use super::places::Places;
use super::problem::{Problem, Shown};
use crate::web::server::blocking;
use crate::web::visitor::query;

/// A version is read into memory whole.
const MAX_DOWNLOAD_BYTES: u64 = 256 << 20;
const MAX_SENT_PICTURE_BYTES: usize = 2 << 20;
/// A page's pictures wait for each other, since only a few readers run at once.
const PICTURE_TIME: Duration = Duration::from_secs(60);
const PICTURE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// One side of a change, whose content the history has.
pub struct Version {
    query: String,
    pub size: String,
    pub is_picture: bool,
}

#[derive(Deserialize)]
pub struct VersionQuery {
    workspace: ContentHash,
    path: String,
    content: ContentHash,
}

impl Version {
    /// `None` unless one of the entries has saved this content, and it is small enough to send.
    pub fn find(workspace: ContentHash, entries: &[RecordedChange], content: ContentHash) -> Option<Self> {
        let side = entries.iter().find_map(|entry| saved_side(entry, content))?;
        let (workspace, content) = (workspace.to_string(), content.to_string());
        Some(Self {
            query: query([("workspace", &workspace), ("path", &side.path), ("content", &content)]),
            size: undo_gaps::size(side.node.size()),
            is_picture: false,
        })
    }

    pub fn download_address(&self) -> String {
        format!("/console/version{}", self.query)
    }

    pub fn picture_address(&self) -> String {
        format!("/console/version/picture{}", self.query)
    }
}

pub fn is_picture_extension(extension: &str) -> bool {
    PICTURE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub async fn download(Extension(frame): Extension<Frame>, Query(wanted): Query<VersionQuery>) -> Shown {
    blocking(move || {
        let bytes = read(frame.services(), &wanted)?;
        Ok(inert("application/octet-stream", &attachment(&wanted.path), bytes))
    })
    .await
}

pub async fn picture(Extension(frame): Extension<Frame>, Query(wanted): Query<VersionQuery>) -> Shown {
    blocking(move || {
        let bytes = read(frame.services(), &wanted)?;
        let reader = frame.services().documents.until(Instant::now() + PICTURE_TIME, None);
        match reader.picture(Cursor::new(&bytes), bytes.len() as u64, MAX_SENT_PICTURE_BYTES) {
            Ok(picture) => Ok(inert(&picture.facts.mime_type, "inline", picture.bytes)),
            Err(_) => Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, Phrase::new("picture-unreadable"))),
        }
    })
    .await
}

fn saved_side(entry: &RecordedChange, content: ContentHash) -> Option<&Side<String>> {
    let side = entry.details.change.sides().find(|side| side.node.content() == Some(content))?;
    if entry.record.is_saved && side.node.size() <= MAX_DOWNLOAD_BYTES { Some(side) } else { None }
}

/// A content is given only through a change whose diff the console would show, and never by its hash alone.
fn read(services: &Services, wanted: &VersionQuery) -> Result<Vec<u8>, Problem> {
    let place = Places::new(services)?.get(wanted.workspace);
    let filter = ChangeFilter { path: Some(wanted.path.nfc().collect()), ..ChangeFilter::default() };
    let chains: Vec<_> = services
        .history
        .changes(place.key, |view| view.find(&filter)?.iter().map(|found| view.links(found)).collect())?;
    for entry in chains.iter().flatten() {
        let Some(side) = saved_side(entry, wanted.content) else { continue };
        let listed = list_changes(place.path.as_ref(), [entry], |entry| &entry.details.change);
        let is_open =
            listed.iter().all(|listed| !listed.is_private) && !is_servers_own(services, &place)(&entry.details.change);
        if is_open && let Some(bytes) = services.history.bytes_of(entry, &side.node) {
            return Ok(bytes);
        }
    }
    Err(Problem::not_found(Phrase::new("version-not-kept")))
}

/// The header that has a browser save a file under its own name, as RFC 6266 writes one that is not ASCII.
fn attachment(path: &str) -> String {
    let name: String = path.rsplit('/').next().unwrap_or_default().nfc().collect();
    // A mark that turns the writing's direction could make a program look like a document.
    let name = printable(&name).replace(['\\', ':', '*', '?', '"', '<', '>', '|'], "_");
    let encoded: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
    format!("attachment; filename*=UTF-8''{}", encoded.replace('+', "%20"))
}

fn inert(mime_type: &str, disposition: &str, bytes: Vec<u8>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, mime_type),
        (header::CONTENT_DISPOSITION, disposition),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; sandbox allow-downloads"),
        // A dev server on another port is of the same site, so its pages' requests have the session's cookie.
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    (headers, bytes).into_response()
}
