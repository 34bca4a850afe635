//! `workspaces.json`: the id of every folder that has been a workspace, each caller's default workspace, and where
//! the owner has accepted gaps in undo.
//!
//! A chat keeps an id for as long as its conversation lasts, and never learns of a restart or an edit of `roots`. So
//! an id is given once and is never used again, and a default is chosen once and never moves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use onputer_base::access::Caller;
use onputer_workspace::Workspace;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::config::ConfigFile;
use crate::connections::Grant;
use crate::state_file::{Content, StateError, StateFile};

/// The key of the owner's token among the defaults. A connection's key is its id.
const OWNER_KEY: &str = "owner";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Numbering {
    /// The index is the id.
    workspaces: Vec<NumberedFolder>,
    defaults: BTreeMap<String, DefaultWorkspace>,
    /// The workspaces in which the owner lets guarded commands run although undo does not cover everything.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    gaps_accepted: BTreeSet<usize>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct NumberedFolder {
    /// The entry of `roots`, which may lead through a link or a mapped drive.
    root: String,
    /// This is `None` while the folder has been away at every start.
    real_path: Option<String>,
}

/// The workspace of a caller's calls that identify none.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct DefaultWorkspace {
    pub id: usize,
    /// A caller that has worked in another workspace may still mean that one, even after it has been taken away.
    pub has_used_another: bool,
}

impl Content for Numbering {
    const FILE_NAME: &'static str = "workspaces.json";
    const FORMAT_VERSION: u32 = 1;
    const REMEDY: &'static str = "mend it, or delete it and go on only in new chats, since the ids will change";
}

pub type NumberingFile = StateFile<Numbering>;

/// A root with its real path, as it is now. Finding that can be slow, as when a share does not answer.
struct ResolvedRoot {
    root: String,
    /// The real path or, for a folder that is away, as much of it as can be found.
    path: String,
    is_there: bool,
}

impl ResolvedRoot {
    fn of(workspace: &Workspace) -> Self {
        let is_there = workspace.locate().is_ok();
        let root = workspace.given_root().to_string_lossy().into_owned();
        Self { root, path: workspace.root().to_string_lossy().into_owned(), is_there }
    }
}

impl Numbering {
    /// The id of a folder, which is a new one if it has none. A root that is listed twice has two ids, so those in
    /// `taken` are passed over.
    fn id_for(&mut self, ResolvedRoot { root, path, is_there }: ResolvedRoot, taken: &[usize]) -> usize {
        let free = || self.workspaces.iter().enumerate().filter(|(id, _)| !taken.contains(id));
        let by_real_path = free().find(|(_, known)| known.real_path.as_ref() == Some(&path));
        // The entry of `roots` counts only where a real path is lacking: a link may have come to lead elsewhere.
        let by_root = free().rfind(|(_, known)| known.root == root && (!is_there || known.real_path.is_none()));
        let real_path = if is_there { Some(path) } else { None };
        match by_real_path.or(by_root).map(|(id, _)| id) {
            Some(id) => {
                if is_there {
                    self.workspaces[id] = NumberedFolder { root, real_path };
                }
                id
            }
            None => {
                self.workspaces.push(NumberedFolder { root, real_path });
                self.workspaces.len() - 1
            }
        }
    }
}

impl NumberingFile {
    /// Each config has its own roots, so each has its own file, even if several configs share a folder.
    pub fn of(config: &ConfigFile) -> Self {
        match config.path.file_name() {
            Some(name) if name != "config.json" => Self::at(config.path.with_added_extension(Numbering::FILE_NAME)),
            _ => Self::in_folder(config.folder()),
        }
    }

    /// Stores the ids and defaults that an earlier release's callers know. `real_paths` has each id's folder.
    pub fn adopt(&self, real_paths: &[String], grants: &[Grant]) -> Result<(), StateError> {
        let mut numbering = Numbering::default();
        for path in real_paths {
            numbering.workspaces.push(NumberedFolder { root: path.clone(), real_path: Some(path.clone()) });
        }
        let owners = DefaultWorkspace { id: 0, has_used_another: real_paths.len() > 1 };
        numbering.defaults.insert(OWNER_KEY.to_owned(), owners);
        for grant in grants {
            let is_granted = |path: &String| grant.workspaces.iter().any(|granted| granted == Path::new(path));
            if let Some(id) = real_paths.iter().position(is_granted) {
                let default = DefaultWorkspace { id, has_used_another: grant.workspaces.len() > 1 };
                numbering.defaults.insert(grant.id.clone(), default);
            }
        }
        self.update(|stored| {
            // Another process may have stored a numbering meanwhile, which is then kept.
            if stored.workspaces.is_empty() {
                *stored = numbering;
            }
        })
    }

    /// The ids that these roots have, or would get at a start. Nothing is stored.
    pub fn ids_of<'a>(&self, roots: impl Iterator<Item = &'a Path>) -> Result<Vec<usize>, StateError> {
        let mut numbering = self.read()?;
        let mut ids = Vec::new();
        for root in roots {
            ids.push(numbering.id_for(ResolvedRoot::of(&Workspace::new(root, &Arc::default())), &ids));
        }
        Ok(ids)
    }

    pub fn delete(&self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            deleted => deleted,
        }
    }
}

/// The numbering of a running server. Only the process that holds the history's lock may have one, because it replaces
/// the file with what it has in memory.
pub struct WorkspaceIds {
    file: NumberingFile,
    state: Mutex<State>,
}

struct State {
    numbering: Numbering,
    is_saved: bool,
}

impl WorkspaceIds {
    pub fn open(file: NumberingFile) -> Result<Self, StateError> {
        let numbering = file.read()?;
        Ok(Self { file, state: Mutex::new(State { numbering, is_saved: true }) })
    }

    /// The id of a workspace, other than those in `taken`. It is stored before any caller can learn it.
    pub fn assign(&self, workspace: &Workspace, taken: &[usize]) -> usize {
        let resolved = ResolvedRoot::of(workspace);
        self.change(|numbering| numbering.id_for(resolved, taken))
    }

    pub fn has_been_given(&self, id: usize) -> bool {
        id < self.state.lock().numbering.workspaces.len()
    }

    pub fn accepts_gaps(&self, id: usize) -> bool {
        self.state.lock().numbering.gaps_accepted.contains(&id)
    }

    pub fn set_accepts_gaps(&self, id: usize, accepts: bool) {
        self.change(
            |numbering| if accepts { numbering.gaps_accepted.insert(id) } else { numbering.gaps_accepted.remove(&id) },
        );
    }

    pub fn default_of(&self, caller: &Caller) -> Option<DefaultWorkspace> {
        self.state.lock().numbering.defaults.get(key_of(caller)).copied()
    }

    /// Gives a caller its default, unless it has one.
    pub fn settle_default(&self, caller: &Caller, id: usize) -> DefaultWorkspace {
        let new = DefaultWorkspace { id, has_used_another: false };
        self.change(|numbering| *numbering.defaults.entry(key_of(caller).to_owned()).or_insert(new))
    }

    pub fn note_use(&self, caller: &Caller, id: usize) {
        self.change(|numbering| {
            if let Some(default) = numbering.defaults.get_mut(key_of(caller)) {
                default.has_used_another |= default.id != id;
            }
        });
    }

    /// A full disk must not stop the reading that it takes to clean it up, so a change holds even if it cannot be
    /// saved.
    fn change<T>(&self, change: impl FnOnce(&mut Numbering) -> T) -> T {
        let mut state = self.state.lock();
        let before = state.numbering.clone();
        let result = change(&mut state.numbering);
        if state.numbering != before
            && let Err(error) = self.save(&mut state)
        {
            tracing::warn!("the workspaces' ids cannot be saved yet: {error}");
        }
        result
    }

    /// Tries again to save what could not be saved. It costs nothing if all is saved.
    pub fn save_if_behind(&self) {
        let mut state = self.state.lock();
        if !state.is_saved {
            // The first failure has been logged.
            let _ = self.save(&mut state);
        }
    }

    fn save(&self, state: &mut State) -> Result<(), StateError> {
        let saved = self.file.update(|stored| stored.clone_from(&state.numbering));
        state.is_saved = saved.is_ok();
        saved
    }
}

fn key_of(caller: &Caller) -> &str {
    match &caller.connection {
        Some(connection) => &connection.id,
        None => OWNER_KEY,
    }
}
