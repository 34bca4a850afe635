//! The files that an import can lead to. Resolvers see only this, so they cannot read outside the root or a denied
//! file.

use std::collections::{BTreeSet, HashMap};

use onputer_base::parallel;
use onputer_base::text::Text;
use onputer_workspace::{Workspace, WorkspacePath, parents, split};
use parking_lot::Mutex;

use super::Confidence;
use super::coverage::MAX_FILE_BYTES;

/// A place in [`Layout::paths`].
pub type FileId = usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub file: FileId,
    pub confidence: Confidence,
}

impl Target {
    pub fn resolved(file: FileId) -> Self {
        Self { file, confidence: Confidence::Resolved }
    }

    pub fn heuristic(file: FileId) -> Self {
        Self { file, confidence: Confidence::Heuristic }
    }
}

pub struct Layout {
    workspace: Workspace,
    /// These are sorted.
    pub paths: Vec<WorkspacePath>,
    by_name: HashMap<String, Vec<FileId>>,
    /// The paths of the folders, by their last names.
    folders: HashMap<String, BTreeSet<String>>,
    /// The manifests that resolution has depended on.
    read: Mutex<HashMap<FileId, Option<String>>>,
    pub warnings: Mutex<BTreeSet<String>>,
}

impl Layout {
    pub fn new(workspace: &Workspace, paths: Vec<WorkspacePath>) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        let mut folders = HashMap::<_, BTreeSet<_>>::default();
        for (id, path) in paths.iter().enumerate() {
            by_name.entry(path.name().to_owned()).or_default().push(id);
            for folder in parents(path.as_str()) {
                if !folders.entry(split(folder).1.to_owned()).or_default().insert(folder.to_owned()) {
                    break;
                }
            }
        }
        Self {
            workspace: workspace.clone(),
            paths,
            by_name,
            folders,
            read: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    pub fn path(&self, id: FileId) -> &str {
        self.paths[id].as_str()
    }

    pub fn root_name(&self) -> String {
        self.workspace.name()
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.paths.binary_search_by(|known| known.as_str().cmp(path)).ok()
    }

    /// `relative` may hold `.` and `..`.
    pub fn find_in(&self, folder: &str, relative: &str) -> Option<FileId> {
        self.find(&joined(folder, relative)?)
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.folders.get(split(path).1).is_some_and(|folders| folders.contains(path))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = FileId> + use<'_> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    /// The files whose paths end in these whole names.
    pub fn ending_in(&self, suffix: &str) -> Vec<FileId> {
        self.named(split(suffix).1).filter(|id| ends_in(self.path(*id), suffix)).collect()
    }

    pub fn folders_ending_in(&self, suffix: &str) -> impl Iterator<Item = &str> {
        self.folders
            .get(split(suffix).1)
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(move |folder| ends_in(folder, suffix))
    }

    /// The candidate that shares the most folders with `path`, and then has the fewest.
    pub fn nearest(&self, path: &str, candidates: impl IntoIterator<Item = FileId>) -> Option<FileId> {
        candidates.into_iter().min_by_key(|id| {
            let shared =
                path.split('/').zip(self.path(*id).split('/')).take_while(|(left, right)| left == right).count();
            (std::cmp::Reverse(shared), depth(self.path(*id)))
        })
    }

    /// The files directly in a folder.
    pub fn children(&self, folder: &str) -> Vec<FileId> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let below = (self.paths.partition_point(|path| path.as_str() < prefix.as_str())..self.paths.len())
            .take_while(|id| self.path(*id).starts_with(&prefix));
        below.filter(|id| !self.path(*id)[prefix.len()..].contains('/')).collect()
    }

    /// The nearest file with one of these names, in a folder above `path`.
    pub fn above(&self, path: &str, names: &[&str]) -> Option<FileId> {
        parents(path).find_map(|folder| names.iter().find_map(|name| self.find_in(folder, name)))
    }

    /// Whether a file is on the disk, be it ignored or not.
    pub fn exists(&self, path: &str) -> bool {
        self.workspace.resolve(path).is_ok_and(|path| matches!(self.workspace.kind(&path), Ok(Some(_))))
    }

    pub fn read(&self, id: FileId) -> Option<String> {
        self.read.lock().entry(id).or_insert_with(|| self.read_afresh(id)).clone()
    }

    fn read_afresh(&self, id: FileId) -> Option<String> {
        let file = self.workspace.read_if_downloaded(&self.paths[id], MAX_FILE_BYTES).ok()?;
        Some(Text::decode(&file.bytes, None).ok()?.content.into_owned())
    }

    pub fn manifests_are_unchanged(&self) -> bool {
        let read = self.read.lock();
        let manifests: Vec<_> = read.iter().collect();
        !parallel::map(&manifests, |(id, text)| self.read_afresh(**id) == **text).contains(&false)
    }
}

fn ends_in(path: &str, suffix: &str) -> bool {
    path.strip_suffix(suffix).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

/// How many folders lie above a file.
pub fn depth(path: &str) -> usize {
    path.matches('/').count()
}

/// A relative path as seen from the root, or `None` if it leaves the root.
pub fn joined(folder: &str, relative: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in folder.split('/').chain(relative.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}
