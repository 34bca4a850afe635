//! Which recorded roots share files with a workspace: those inside it, those around it, and itself under an earlier path.
//!
//! A root that has been renamed or moved is known by its folder's identity. An unrelated root's path is never looked at
//! unless that identity has turned up here, since it may be on a network drive that does not answer.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use onputer_base::hash::ContentHash;
use onputer_workspace::change::Identity;
use onputer_workspace::{Stamp, Workspace, canonical};

use crate::index::{RecordedRoot, RelatedRoot, Relation};

/// `key` may be that of a workspace that is no longer configured. `recorded` is in the order that the index gives.
pub fn find(key: ContentHash, configured: &[Workspace], recorded: &[RecordedRoot]) -> Vec<RelatedRoot> {
    let own = configured.iter().find(|workspace| workspace.key() == key);
    let mut finder = RootFinder { own_root: own.map(Workspace::root), configured, identities: HashMap::new() };
    let paths = finder.present_paths(recorded);
    let own_path = match (own, recorded.iter().position(|root| root.workspace == key)) {
        (Some(own), _) => own.root(),
        (None, Some(index)) => &paths[index],
        (None, None) => return Vec::new(),
    };
    let mut related = Vec::new();
    for (root, path) in recorded.iter().zip(&paths) {
        let is_own = root.workspace == key && (own.is_none() || *path == root.path);
        let relation = if is_own { Some(Relation::Same) } else { Relation::between(own_path, path) };
        match relation {
            Some(Relation::Inner(folder)) if own.is_some_and(|own| own.is_denied(&folder)) => {}
            Some(relation) => related.push(RelatedRoot { id: root.id, workspace: root.workspace, relation }),
            None => {}
        }
    }
    related
}

/// How each workspace that shares files with this one lies to it, by their keys. A workspace is where its last folder is
/// now, unless the config has it somewhere unrelated.
pub fn relations(
    key: ContentHash,
    configured: &[Workspace],
    recorded: &[RecordedRoot],
) -> HashMap<ContentHash, Relation> {
    let mut relations = HashMap::new();
    for RelatedRoot { id, workspace, relation } in find(key, configured, recorded) {
        if recorded.iter().find(|root| root.workspace == workspace).is_some_and(|last| last.id == id) {
            relations.insert(workspace, relation);
        }
    }
    if let Some(own) = configured.iter().find(|workspace| workspace.key() == key) {
        for other in configured.iter().filter(|other| Relation::between(own.root(), other.root()).is_none()) {
            relations.remove(&other.key());
        }
    }
    relations.insert(key, Relation::Same);
    relations
}

struct RootFinder<'a> {
    own_root: Option<&'a Path>,
    configured: &'a [Workspace],
    /// What has been found at each path that was looked at.
    identities: HashMap<PathBuf, Option<Identity>>,
}

impl RootFinder<'_> {
    /// Where each root is now. One that is not found elsewhere is taken to be at its own path.
    fn present_paths(&mut self, recorded: &[RecordedRoot]) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        let mut moves = Vec::new();
        for of_one_workspace in recorded.chunk_by(|left, right| left.workspace == right.workspace) {
            let mut present_path = of_one_workspace[0].path.clone();
            // A folder that is gone has left its changes to the one that took its place, and they move with that.
            for root in of_one_workspace {
                if let Some(new_path) = self.new_path(root) {
                    moves.push((&root.path, new_path.clone()));
                    present_path = new_path;
                } else if present_path != root.path && self.is_at_own_path(root) {
                    present_path = root.path.clone();
                }
                paths.push(present_path.clone());
            }
        }
        // So does a root that is gone from inside one that has moved.
        for (root, path) in recorded.iter().zip(&mut paths) {
            for (old_path, new_path) in &moves {
                if *path == root.path
                    && root.path != **old_path
                    && let Ok(below) = root.path.strip_prefix(old_path)
                    && !root.path.exists()
                {
                    *path = new_path.join(below);
                }
            }
        }
        paths
    }

    /// Where a root's folder is, if it has left its path and is found.
    fn new_path(&mut self, root: &RecordedRoot) -> Option<PathBuf> {
        let identity = root.identity?;
        let mut candidates = Vec::new();
        if let Some(own_root) = self.own_root
            && Relation::between(own_root, &root.path).is_none()
        {
            candidates = self.candidates(root, own_root);
        } else if self.identity_at(&root.path) != Some(identity) {
            // The root seems to be related, but its changes are another workspace's if its folder is there now.
            for workspace in self.configured {
                candidates.append(&mut self.candidates(root, workspace.root()));
            }
        }
        // A link must not bring another folder's changes into a workspace.
        candidates.retain(|path| self.identity_at(path) == Some(identity) && is_real_path(path));
        // Windows tells folders apart only by their times of birth, which two can share.
        candidates.sort_by_key(|path| (path.file_name() != root.path.file_name(), path.iter().count()));
        let new_path = candidates.into_iter().next()?;
        // A move within the workspace is one of its changes, or an edit by hand. What came before it keeps its paths.
        let is_move_within =
            self.own_root.is_some_and(|own_root| root.path.starts_with(own_root) && new_path.starts_with(own_root));
        if is_move_within || self.is_at_own_path(root) { None } else { Some(new_path) }
    }

    /// The places in and around a workspace that a root may have moved to: the workspace's folder, those above it, the
    /// workspaces in it, and each end of the root's old path below it.
    fn candidates(&self, root: &RecordedRoot, workspace_root: &Path) -> Vec<PathBuf> {
        let mut candidates: Vec<_> = workspace_root.ancestors().map(Path::to_owned).collect();
        let inner_roots = self.configured.iter().map(Workspace::root).filter(|inner| inner.starts_with(workspace_root));
        candidates.extend(inner_roots.map(Path::to_owned));
        for above in root.path.ancestors().skip(1) {
            candidates.extend(root.path.strip_prefix(above).map(|end| workspace_root.join(end)));
        }
        candidates.retain(|candidate| !root.path.starts_with(candidate));
        candidates
    }

    /// It is not, if its old path only leads to it through a link that was left behind.
    fn is_at_own_path(&mut self, root: &RecordedRoot) -> bool {
        root.identity.is_some() && self.identity_at(&root.path) == root.identity && is_real_path(&root.path)
    }

    fn identity_at(&mut self, path: &Path) -> Option<Identity> {
        *self.identities.entry(path.to_owned()).or_insert_with(|| Some(Stamp::at(path).ok()?.identity))
    }
}

fn is_real_path(path: &Path) -> bool {
    canonical(path).is_ok_and(|real| real == path)
}
