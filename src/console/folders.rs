//! Choosing a folder by browsing. A page cannot learn a path from the browser's own dialog, so the server lists them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use askama::Template;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect};
use axum::{Extension, Form};
use http::{HeaderMap, StatusCode};
use onputer_base::locale::Phrase;
use onputer_base::platform::{self, expand_home};
use onputer_tools::config::{MAX_ROOTS, PathList, SettingChange};
use onputer_workspace::canonical;
use serde::Deserialize;

use super::frame::Frame;
use super::pager::Pager;
use super::problem::{Problem, Shown};
use super::session_check::local_address;
use super::settings;
use crate::web::pasted_path;
use crate::web::server::blocking;
use crate::web::visitor::query;

const FOLDERS_PER_PAGE: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Browsing {
    list: PathList,
    path: String,
    /// The page from which the owner came, and to which the choice leads.
    back: Option<String>,
    page: Option<usize>,
    /// The name of a folder that is to be made.
    name: String,
}

#[derive(Template)]
#[template(path = "console/folders.html")]
struct FoldersPage<'a> {
    frame: &'a Frame,
    browsing: &'a Browsing,
    back: String,
    folder: PathBuf,
    shortcuts: Vec<(Phrase, PathBuf)>,
    names: Vec<String>,
    pager: Pager,
    /// Whether the folder is the home folder or one above it, and so holds nearly all that the owner has.
    holds_home: bool,
    problem: Option<Phrase>,
}

impl Browsing {
    fn address_of(&self, folder: &Path) -> String {
        let back = local_address(self.back.as_deref());
        let pairs = [("list", self.list.to_string()), ("back", back), ("path", folder.display().to_string())];
        format!("/console/folders{}", query(pairs))
    }

    fn folder(&self) -> Result<PathBuf, Phrase> {
        let readings = pasted_path::readings(self.path.trim());
        let paths = readings.iter().map(|reading| expand_home(Path::new(reading))).filter(|path| path.is_absolute());
        let folder = paths.filter_map(|path| canonical(&path).ok()).find(|path| path.is_dir());
        folder.ok_or_else(|| Phrase::new("menu-no-such-folder").with("path", &self.path))
    }
}

pub async fn show(Extension(frame): Extension<Frame>, headers: HeaderMap, Query(browsing): Query<Browsing>) -> Shown {
    // A page on another port gets the cookie sent too, and to look at a share is to give it the owner's sign-in.
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none") {
        return Err(Problem::no_page());
    }
    blocking(move || render(&frame, &browsing)).await
}

fn render(frame: &Frame, browsing: &Browsing) -> Shown {
    let home = env::home_dir().and_then(|home| canonical(&home).ok()).unwrap_or_else(|| PathBuf::from("/"));
    let (folder, mut problem) = match browsing.folder() {
        Ok(folder) => (folder, None),
        Err(_) if browsing.path.trim().is_empty() => (home.clone(), None),
        Err(problem) => (home.clone(), Some(problem)),
    };
    let names = subfolders(&folder).unwrap_or_else(|_| {
        problem = Some(Phrase::new("folders-unreadable"));
        Vec::new()
    });
    let mut pager = Pager::new("page", browsing.page, FOLDERS_PER_PAGE);
    let shown = pager.fit(names.len());
    let page = FoldersPage {
        frame,
        browsing,
        back: local_address(browsing.back.as_deref()),
        shortcuts: shortcuts(&home),
        names: names[shown].to_vec(),
        pager,
        holds_home: home.starts_with(&folder) || folder.parent().is_none(),
        folder,
        problem,
    };
    Ok(frame.render(StatusCode::OK, &page))
}

/// Hidden folders are left out, and can be typed.
fn subfolders(folder: &Path) -> std::io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        let is_folder =
            entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
        if is_folder && !platform::is_hidden(&entry) {
            names.extend(entry.file_name().into_string());
        }
    }
    names.sort_by_cached_key(|name| name.to_lowercase());
    Ok(names)
}

fn shortcuts(home: &Path) -> Vec<(Phrase, PathBuf)> {
    let mut shortcuts = vec![(Phrase::new("folders-home"), home.to_owned())];
    for (label, folder) in [
        (Phrase::new("folders-desktop"), dirs::desktop_dir()),
        (Phrase::new("folders-documents"), dirs::document_dir()),
        (Phrase::new("folders-downloads"), dirs::download_dir()),
    ] {
        shortcuts.extend(folder.map(|folder| (label, folder)));
    }
    shortcuts.extend(platform::drives().into_iter().map(|drive| (Phrase::verbatim(drive.display()), drive)));
    shortcuts
}

pub async fn choose(Extension(frame): Extension<Frame>, Form(browsing): Form<Browsing>) -> Shown {
    let (list, back) = (browsing.list, local_address(browsing.back.as_deref()));
    let folder = blocking(move || browsing.folder()).await.map_err(Problem::bad_request)?;
    let mut done = Phrase::new("settings-added");
    if list == PathList::Roots {
        let workspaces = &frame.services().workspaces;
        if workspaces.iter().any(|workspace| workspace.root() == folder) {
            return settings::save(&frame, Vec::new(), &back, done.with("name", folder.display())).await;
        } else if workspaces.iter().count() >= MAX_ROOTS {
            return Err(Problem::bad_request(Phrase::new("menu-too-many").count(MAX_ROOTS)));
        } else if !frame.services().connections.connections(jiff::Timestamp::now())?.is_empty() {
            done = Phrase::new("folders-added-beside-chats");
        }
    }
    let path =
        folder.into_os_string().into_string().map_err(|_| Problem::bad_request(Phrase::new("menu-not-unicode")))?;
    settings::save(&frame, vec![SettingChange::AddPath(list, path.clone())], &back, done.with("name", path)).await
}

pub async fn make(Form(browsing): Form<Browsing>) -> Shown {
    blocking(move || {
        let name = browsing.name.trim();
        let folder = browsing.folder().map_err(Problem::bad_request)?.join(name);
        let not_made = || Problem::bad_request(Phrase::new("folders-not-made").with("name", name));
        if Path::new(name).file_name() != Some(name.as_ref()) || (fs::create_dir(&folder).is_err() && !folder.is_dir())
        {
            return Err(not_made());
        }
        Ok(Redirect::to(&browsing.address_of(&folder)).into_response())
    })
    .await
}
