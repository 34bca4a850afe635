//! The connections: making, changing and ending them.

use std::path::PathBuf;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::Path;
use http::StatusCode;
use jiff::Timestamp;
use onputer_base::locale::Phrase;
use onputer_tools::approvals::Remembered;
use onputer_tools::config::COMPACT_PATH;
use onputer_tools::config::tunnel::is_temporary_address;
use onputer_tools::connections::{AddError, Grant, MAX_NAME_CHARS, PAIRING_TIME, PairingNotice, ServerOffer};
use onputer_tools::services::approval_answers;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::frame::Frame;
use super::problem::{Problem, Shown};
use crate::web::access_form::{AccessChoice, AccessForm};
use crate::web::console_sessions::Notice;
use crate::web::server::blocking;

const PAGE: &str = "/console/connections";

struct Row {
    grant: Grant,
    why_unusable: Option<Phrase>,
    /// Those of its folders that are no workspaces any more, or cannot be reached.
    missing_folders: Vec<PathBuf>,
    /// Whether its folders may only be on a drive that is unplugged.
    awaits_folder: bool,
}

#[derive(Template)]
#[template(path = "console/connections.html")]
struct ListPage<'a> {
    frame: &'a Frame,
    sign_ins: Vec<PairingNotice>,
    rows: Vec<Row>,
    has_temporary_address: bool,
    dead_count: usize,
    revoked: Vec<Row>,
}

/// The form that changes the connection in `row` or, without one, makes a new connection.
#[derive(Template)]
#[template(path = "console/connection.html")]
struct FormPage<'a> {
    frame: &'a Frame,
    row: Option<Row>,
    name: String,
    form: AccessForm,
    remembered: Vec<Remembered>,
    problem: Option<Phrase>,
}

#[derive(Template)]
#[template(path = "console/revoke.html")]
struct RevokePage<'a> {
    frame: &'a Frame,
    row: Row,
}

#[derive(Template)]
#[template(path = "console/prune.html")]
struct PrunePage<'a> {
    frame: &'a Frame,
    rows: Vec<Row>,
}

/// The fields beside the choice of access.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ConnectionFields {
    name: String,
    /// The revision that the grant had when the form was shown.
    revision: Option<usize>,
    /// The connections that the owner has ticked.
    id: Vec<String>,
}

impl Row {
    fn all(frame: &Frame) -> Result<Vec<Self>, Problem> {
        Ok(Self::of_each(frame, frame.services().connections.connections(Timestamp::now())?))
    }

    fn of_each(frame: &Frame, grants: Vec<Grant>) -> Vec<Self> {
        let offer = ServerOffer::of(&frame.server.config);
        grants.into_iter().map(|grant| Self::new(&offer, grant)).collect()
    }

    fn new(offer: &ServerOffer, grant: Grant) -> Self {
        let missing_folders = grant.workspaces.iter().filter(|path| !offer.roots.contains(path)).cloned().collect();
        Self {
            why_unusable: offer.why_unusable(&grant),
            missing_folders,
            awaits_folder: offer.awaits_folder(&grant),
            grant,
        }
    }

    fn find(frame: &Frame, id: &str) -> Result<Self, Problem> {
        let row = Self::all(frame)?.into_iter().find(|row| row.grant.id == id);
        row.ok_or_else(|| Problem::not_found(Phrase::new("connection-gone")))
    }
}

fn parse<T: DeserializeOwned>(form: &[u8]) -> Result<T, Problem> {
    serde_html_form::from_bytes(form).map_err(|_| Problem::bad_request(Phrase::new("form-out-of-date")))
}

fn render_list(frame: &Frame) -> Shown {
    let server = &frame.server;
    let rows = Row::all(frame)?;
    let page = ListPage {
        frame,
        sign_ins: server.waiting_sign_ins(),
        has_temporary_address: server.config.public_url.as_deref().is_some_and(is_temporary_address),
        dead_count: rows.iter().filter(|row| row.why_unusable.is_some()).count(),
        rows,
        revoked: Row::of_each(frame, frame.services().connections.revoked()?),
    };
    Ok(frame.render(StatusCode::OK, &page))
}

/// `rejected` is what was sent, and why it was not taken.
fn render_form(frame: &Frame, row: Option<Row>, name: String, rejected: Option<(&AccessChoice, Phrase)>) -> Shown {
    let services = frame.services();
    let grant = row.as_ref().map(|row| &row.grant);
    let (status, mut form, problem) = match rejected {
        Some((choice, problem)) => (StatusCode::BAD_REQUEST, AccessForm::of_choice(services, choice), Some(problem)),
        None => (StatusCode::OK, AccessForm::of_grant(services, grant), None),
    };
    if let Some(grant) = grant {
        form.offer_former_folders(services, grant);
    }
    // An error is ignored here, because the page of approvals reports a file that cannot be read.
    let mut remembered = approval_answers::remembered_approvals(services).unwrap_or_default();
    remembered.retain(|known| grant.is_some_and(|grant| grant.id == known.action.connection.id));
    Ok(frame.render(status, &FormPage { frame, row, name, form, remembered, problem }))
}

pub async fn list(Extension(frame): Extension<Frame>) -> Shown {
    blocking(move || render_list(&frame)).await
}

pub async fn pair(Extension(frame): Extension<Frame>) -> Shown {
    blocking(move || {
        let code = frame.services().connections.pair(Timestamp::now())?;
        Ok(frame.redirect(PAGE, Notice::PairingCode(code)))
    })
    .await
}

pub async fn ask_for_token(Extension(frame): Extension<Frame>) -> Shown {
    blocking(move || render_form(&frame, None, String::new(), None)).await
}

pub async fn make_token(Extension(frame): Extension<Frame>, form: Bytes) -> Shown {
    blocking(move || {
        let ConnectionFields { name: given, .. } = parse(&form)?;
        let choice: AccessChoice = parse(&form)?;
        let roots = choice.roots(frame.services());
        let problem = match Grant::checked_name(&given) {
            None => Phrase::new("connection-bad-name").count(MAX_NAME_CHARS),
            Some(_) if roots.is_empty() => Phrase::new("access-no-workspace"),
            Some(name) => {
                match frame.services().connections.add(name.clone(), choice.access, roots, Timestamp::now()) {
                    Ok(token) => {
                        tracing::info!("a token with {} access was made for {name:?} in the console", choice.access);
                        return Ok(frame.redirect(PAGE, Notice::NewToken { name, token }));
                    }
                    Err(AddError::TooMany) => Phrase::new("connection-too-many"),
                    Err(AddError::Store(error)) => return Err(error.into()),
                }
            }
        };
        render_form(&frame, None, given, Some((&choice, problem)))
    })
    .await
}

pub async fn show(Extension(frame): Extension<Frame>, Path(id): Path<String>) -> Shown {
    blocking(move || render_form(&frame, Some(Row::find(&frame, &id)?), String::new(), None)).await
}

pub async fn change(Extension(frame): Extension<Frame>, Path(id): Path<String>, form: Bytes) -> Shown {
    blocking(move || {
        let ConnectionFields { revision, .. } = parse(&form)?;
        let choice: AccessChoice = parse(&form)?;
        let row = Row::find(&frame, &id)?;
        let roots = choice.roots_for(frame.services(), &row.grant);
        // An old form could otherwise give back access that has been taken away since.
        if revision != Some(row.grant.revision) {
            return Ok(
                frame.redirect(&format!("{PAGE}/{id}"), Notice::Warning(Phrase::new("connection-changed-meanwhile")))
            );
        }
        if roots.is_empty() {
            return render_form(&frame, Some(row), String::new(), Some((&choice, Phrase::new("access-no-workspace"))));
        }
        if frame.services().connections.change(&id, Some(choice.access), Some(roots), Timestamp::now())?.is_none() {
            return Err(Problem::not_found(Phrase::new("connection-gone")));
        }
        frame.services().running_programs.end_those_without_access();
        tracing::info!("connection {id} was given {} access in the console", choice.access);
        let done =
            Phrase::new(if choice.access > row.grant.level { "connection-raised" } else { "connection-changed" });
        Ok(frame.redirect(PAGE, Notice::Done(done.with("name", row.grant.name))))
    })
    .await
}

pub async fn ask_to_revoke(Extension(frame): Extension<Frame>, Path(id): Path<String>) -> Shown {
    blocking(move || {
        let row = Row::find(&frame, &id)?;
        Ok(frame.render(StatusCode::OK, &RevokePage { frame: &frame, row }))
    })
    .await
}

pub async fn revoke(Extension(frame): Extension<Frame>, Path(id): Path<String>) -> Shown {
    blocking(move || revoke_those(&frame, |row| row.grant.id == id)).await
}

pub async fn restore(Extension(frame): Extension<Frame>, Path(id): Path<String>) -> Shown {
    blocking(move || {
        let services = frame.services();
        if services.connections.revoked()?.iter().any(|grant| grant.id == id) {
            services.approvals.memory.forget_those_of(&id)?;
        }
        let notice = match services.connections.restore(&id) {
            Ok(Some(grant)) => {
                tracing::info!("connection {id} was restored in the console");
                Notice::Done(Phrase::new("restored").with("name", grant.name))
            }
            Ok(None) => Notice::Warning(Phrase::new("restored-none")),
            Err(AddError::TooMany) => Notice::Warning(Phrase::new("connection-too-many")),
            Err(AddError::Store(error)) => return Err(error.into()),
        };
        Ok(frame.redirect(PAGE, notice))
    })
    .await
}

pub async fn ask_to_prune(Extension(frame): Extension<Frame>) -> Shown {
    blocking(move || {
        let mut rows = Row::all(&frame)?;
        rows.retain(|row| row.why_unusable.is_some());
        if rows.is_empty() {
            return Ok(frame.redirect(PAGE, Notice::Done(Phrase::new("prune-none"))));
        }
        Ok(frame.render(StatusCode::OK, &PrunePage { frame: &frame, rows }))
    })
    .await
}

/// Revokes the connections that the owner ticked, except any that has come back to life since.
pub async fn prune(Extension(frame): Extension<Frame>, form: Bytes) -> Shown {
    let ConnectionFields { id: named, .. } = parse(&form)?;
    if named.is_empty() {
        return Ok(frame.redirect(PAGE, Notice::Done(Phrase::new("prune-none-ticked"))));
    }
    blocking(move || revoke_those(&frame, |row| row.why_unusable.is_some() && named.contains(&row.grant.id))).await
}

fn revoke_those(frame: &Frame, is_meant: impl Fn(&Row) -> bool) -> Shown {
    let mut names = Vec::new();
    for Row { grant, .. } in Row::all(frame)?.into_iter().filter(is_meant) {
        frame.services().connections.revoke(&grant.id)?;
        tracing::info!("connection {} was revoked in the console", grant.id);
        names.push(grant.name);
    }
    frame.services().running_programs.end_those_without_access();
    let notice = if names.is_empty() {
        Notice::Warning(Phrase::new("revoked-none"))
    } else {
        Notice::Done(Phrase::new("revoked").with("names", names.join(", ")))
    };
    Ok(frame.redirect(PAGE, notice))
}
