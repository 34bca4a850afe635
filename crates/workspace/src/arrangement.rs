//! Planning moves, copies, deletions and new folders. Each step sees what those before it have done.

use onputer_base::error_code::{Coded, ErrorCode};

use crate::change::{Node, Side};
use crate::store::Contents;
use crate::{Change, FileError, Plan, PlannedFiles, Workspace, WorkspacePath, fold, relative};

/// One call takes at most this many files and folders, since its plan and its record are in memory whole.
const MAX_ENTRIES: usize = 200_000;
/// A copy is the user's own file, so it must not run as whoever owned the original.
const COPIED_MODE_BITS: u32 = 0o777;

#[derive(Debug, thiserror::Error)]
pub enum ArrangeError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "{folder} holds {private}, which is private, so no file tool takes the whole folder; \
         name its other parts, or ask the user"
    )]
    HoldsPrivate { folder: String, private: String },
    #[error("{to} already exists, and nothing is overwritten; {advice}")]
    InTheWay { to: String, advice: String },
    #[error("{0} cannot go into itself")]
    IntoItself(String),
    #[error("the workspace's own folder cannot be moved, copied or deleted")]
    Root,
    #[error("{0} is a link, which could not be made again on Windows")]
    Link(String),
    #[error("one call takes {MAX_ENTRIES} files and folders; do it in parts")]
    TooMuch,
}

impl Coded for ArrangeError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::File(error) => error.code(),
            Self::HoldsPrivate { .. } => ErrorCode::DeniedPath,
            Self::InTheWay { .. } => ErrorCode::AlreadyExists,
            Self::IntoItself(_) | Self::Root => ErrorCode::InvalidPath,
            Self::Link(_) => ErrorCode::LinkRefused,
            Self::TooMuch => ErrorCode::FileTooLarge,
        }
    }
}

/// What a step takes, parents first.
pub type Subtree = Vec<(WorkspacePath, Node)>;

pub struct Arrangement<'a> {
    workspace: &'a Workspace,
    files: PlannedFiles<'a>,
    entries: usize,
}

impl<'a> Arrangement<'a> {
    pub fn new(workspace: &'a Workspace, contents: Contents) -> Self {
        Self { workspace, files: PlannedFiles::new(workspace, contents, &Default::default()), entries: 0 }
    }

    pub fn into_plan(self) -> Plan {
        let mut plan = self.files.into_plan();
        // Deletions come first and creations last, since an undo goes through the changes backwards, and must find each
        // path free for what returns to it.
        plan.changes.sort_by_key(|change| (change.before.is_none(), change.after.is_some()));
        plan
    }

    /// Makes a folder, with those above it. One that is there already is no error.
    pub fn make_folder(&mut self, folder: &WorkspacePath) -> Result<(), ArrangeError> {
        let mut chain: Vec<_> = folder.parents().collect();
        chain.reverse();
        for path in chain.iter().chain([folder]).filter(|path| !path.as_str().is_empty()) {
            match self.files.get(path)? {
                Some(Node::Folder { .. }) => {}
                Some(_) => return Err(FileError::NotADirectory(path.to_string()).into()),
                None => self.files.apply(&Change::at(path.clone(), None, Some(Node::folder(None)))),
            }
        }
        Ok(())
    }

    pub fn delete(&mut self, path: &WorkspacePath) -> Result<Subtree, ArrangeError> {
        let subtree = self.subtree(path)?;
        for (path, node) in &subtree {
            self.files.apply(&Change::at(path.clone(), Some(node.clone()), None));
        }
        Ok(subtree)
    }

    pub fn copy(&mut self, from: &WorkspacePath, to: &WorkspacePath) -> Result<Subtree, ArrangeError> {
        let subtree = self.subtree(from)?;
        self.prepare_place(from, to)?;
        for (path, node) in &subtree {
            let mut copy = node.clone();
            copy.set_attributes(None);
            if let Node::File { mode: Some(mode), .. } = &mut copy {
                *mode &= COPIED_MODE_BITS;
            }
            let place = self.counterpart(path, from, to)?;
            self.files.get(&place)?;
            self.files.apply(&Change::at(place, None, Some(copy)));
        }
        Ok(subtree)
    }

    pub fn relocate(&mut self, from: &WorkspacePath, to: &WorkspacePath) -> Result<Subtree, ArrangeError> {
        let subtree = self.subtree(from)?;
        let places = subtree.iter().map(|(path, _)| self.counterpart(path, from, to)).collect::<Result<Vec<_>, _>>()?;
        // Where case does not count, the new names open the old files.
        if fold(from.as_str()) == fold(to.as_str()) {
            self.files.tell_apart(subtree.iter().map(|(path, _)| path).chain(&places));
        }
        self.prepare_place(from, to)?;
        for ((path, node), place) in subtree.iter().cloned().zip(places) {
            self.files.get(&place)?;
            if node.is_folder() {
                self.files.apply(&Change::at(path, Some(node.clone()), None));
                self.files.apply(&Change::at(place, None, Some(node)));
            } else {
                let before = Some(Side { path, node: node.clone() });
                self.files.apply(&Change { before, after: Some(Side { path: place, node }) });
            }
        }
        Ok(subtree)
    }

    fn prepare_place(&mut self, from: &WorkspacePath, to: &WorkspacePath) -> Result<(), ArrangeError> {
        let occupant = if to.as_str().is_empty() { Some(Node::folder(None)) } else { self.files.get(to)? };
        if let Some(occupant) = occupant {
            let advice = if occupant.is_folder() && from != to {
                format!("`to` is the whole new path, such as {}", relative::join(to.as_str(), from.name()))
            } else {
                "choose another name, or delete it first in the same call".to_owned()
            };
            return Err(ArrangeError::InTheWay { to: to.to_string(), advice });
        }
        let is_from = |above: &WorkspacePath| {
            above == from
                || (fold(above.as_str()) == fold(from.as_str())
                    && same_file::is_same_file(self.workspace.absolute(above), self.workspace.absolute(from))
                        .unwrap_or(false))
        };
        if to.parents().any(|above| is_from(&above)) {
            return Err(ArrangeError::IntoItself(from.to_string()));
        }
        self.make_folder(&to.parents().next().unwrap_or_default())
    }

    /// Where a path of `from` comes to be in `to`.
    fn counterpart(
        &self,
        path: &WorkspacePath,
        from: &WorkspacePath,
        to: &WorkspacePath,
    ) -> Result<WorkspacePath, FileError> {
        if to.as_str().is_empty() {
            return Ok(to.clone());
        }
        self.workspace.stored_path(&[to.as_str(), &path.as_str()[from.as_str().len()..]].concat())
    }

    /// Gathers `top` and all that is below it. Every name is looked at before any content is read, so that a refusal
    /// comes quickly.
    fn subtree(&mut self, top: &WorkspacePath) -> Result<Subtree, ArrangeError> {
        if top.as_str().is_empty() {
            return Err(ArrangeError::Root);
        }
        let Some(node) = self.files.get(top)? else { return Err(self.workspace.not_found(top).into()) };
        if cfg!(windows) && matches!(node, Node::Link { .. }) {
            return Err(ArrangeError::Link(top.to_string()));
        }
        let mut paths = self.files.planned_below(top);
        let mut folders = if node.is_folder() { vec![top.clone()] } else { Vec::new() };
        while let Some(folder) = folders.pop() {
            for (path, is_folder) in self.listing(top, &folder)? {
                if is_folder {
                    folders.push(path.clone());
                }
                paths.insert(path);
            }
            if self.entries + paths.len() > MAX_ENTRIES {
                return Err(ArrangeError::TooMuch);
            }
        }
        let mut subtree = vec![(top.clone(), node)];
        for path in paths {
            match self.files.get(&path)? {
                Some(Node::Link { .. }) if cfg!(windows) => return Err(ArrangeError::Link(path.to_string())),
                Some(node) => subtree.push((path, node)),
                None => {}
            }
        }
        self.entries += subtree.len();
        Ok(subtree)
    }

    /// What a folder holds on the disk, each with whether it is a folder.
    fn listing(&self, top: &WorkspacePath, folder: &WorkspacePath) -> Result<Vec<(WorkspacePath, bool)>, ArrangeError> {
        let failed = FileError::io(folder.as_str());
        let Some(handle) = self.workspace.folder_if_present(folder.as_str()).map_err(&failed)? else {
            return Ok(Vec::new());
        };
        let mut listing = Vec::new();
        for entry in handle.entries().map_err(&failed)? {
            let entry = entry.map_err(&failed)?;
            let path = relative::join(folder.as_str(), &entry.name());
            if self.workspace.is_denied(&path) {
                return Err(ArrangeError::HoldsPrivate { folder: top.to_string(), private: path });
            }
            listing.push((WorkspacePath(path), entry.metadata().map_err(&failed)?.is_dir()));
        }
        Ok(listing)
    }
}
