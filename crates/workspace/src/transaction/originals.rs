//! Saving the large files that a plan deletes or replaces. The small ones are in the plan already.

use std::collections::{BTreeSet, HashSet};

use cap_fs_ext::MetadataExt;
use onputer_base::hash::ContentHash;
use onputer_base::platform;

use super::hard_links;
use crate::store::Store;
use crate::{Dir, FileError, Plan, Workspace, WorkspacePath, is_media_name, split};

/// On a disk with less room than this, a deletion has to free its file's room, so the file is not kept by a link.
const FULL_DISK_BYTES: u64 = 16 * 1024 * 1024;

struct Original<'a> {
    path: &'a WorkspacePath,
    hash: ContentHash,
    bytes: u64,
}

/// The files that a plan would destroy although there is no room to save them.
pub fn without_room(workspace: &Workspace, plan: &Plan) -> BTreeSet<WorkspacePath> {
    let mut paths = BTreeSet::new();
    let Some(store) = plan.contents.store() else { return paths };
    let mut room = None;
    for Original { path, bytes, .. } in unsaved(plan) {
        if can_be_linked(workspace, store, path) {
            continue;
        }
        let room = room.get_or_insert_with(|| store.room_for_large_files());
        match room.checked_sub(bytes) {
            Some(rest) => *room = rest,
            None => drop(paths.insert(path.clone())),
        }
    }
    paths
}

/// The caller must hold the store until the plan is recorded.
pub(super) fn save(workspace: &Workspace, plan: &Plan) -> Result<(), FileError> {
    let mut originals = unsaved(plan);
    originals.retain(|original| !plan.discarded.contains(original.path));
    let (Some(store), Some(first)) = (plan.contents.store(), originals.first()) else { return Ok(()) };
    let holds = store.holds_of_writes();
    let saver = store.saver();
    for Original { path, hash, bytes } in &originals {
        let failed = FileError::io(path.as_str());
        let absolute = workspace.absolute(path);
        let (file, _) = workspace.open_file(path, u64::MAX)?;
        let folder = workspace.open_folder(split(path.as_str()).0).map_err(&failed)?;
        if can_be_linked(workspace, store, path) && holds.take(&folder, path.name(), &file, &absolute).is_some() {
            let kept = holds.keep_deleted(&absolute, *hash, *bytes);
            holds.release(&absolute);
            kept.map_err(&failed)?;
        } else if !saver.has_room(*bytes) {
            return Err(FileError::NoRoomToSave(path.to_string()));
        } else if saver.add_stream(file, *bytes, is_media_name(path.name())).map_err(&failed)? != *hash {
            return Err(FileError::StaleHash(path.to_string()));
        }
    }
    let refused = saver.finish();
    match originals.iter().find(|original| refused.contains(&original.hash)) {
        Some(original) => Err(FileError::NoRoomToSave(original.path.to_string())),
        None => holds.sync().map_err(FileError::io(first.path.as_str())),
    }
}

fn unsaved(plan: &Plan) -> Vec<Original<'_>> {
    let mut seen = HashSet::new();
    let mut originals = Vec::new();
    for change in &plan.changes {
        let Some(before) = &change.before else { continue };
        let is_kept_in_place = change.after.as_ref().is_some_and(|after| after.node.has_content_of(&before.node));
        if let Some(hash) = before.node.content()
            && !is_kept_in_place
            && !plan.contents.is_saved(hash)
            && seen.insert(hash)
        {
            originals.push(Original { path: &before.path, hash, bytes: before.node.size() });
        }
    }
    originals
}

/// A file with another link could be changed through that one, so it has to be copied.
fn can_be_linked(workspace: &Workspace, store: &Store, path: &WorkspacePath) -> bool {
    let absolute = workspace.absolute(path);
    let device = |folder: std::io::Result<Dir>| Some(folder.ok()?.dir_metadata().ok()?.dev());
    device(workspace.open_folder(split(path.as_str()).0)) == device(Dir::open_root(store.folder()))
        && platform::free_disk_bytes(store.folder()).is_ok_and(|free| free > FULL_DISK_BYTES)
        && store.holds_of_writes().may_link(&absolute)
        && !hard_links::has_others(&absolute, Some(store))
}
