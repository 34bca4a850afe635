//! Remembering what an uncopied file was last found to hold.
//!
//! A new name, mode or link makes a scan doubt a large file, and no scan has the time to read it again. Until the
//! copier has, the copy that the store already has stands for it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use onputer_base::hash::ContentHash;
use onputer_base::platform::attributes::Attributes;
use onputer_workspace::change::{Node, Side};
use onputer_workspace::store::Store;
use onputer_workspace::{Stamp, Workspace, WorkspacePath};
use parking_lot::Mutex;

use super::baseline::{Baseline, Coverage, LastRead, ScannedEntry, Uncopied};
use super::examiner::{can_wait, is_large_file_settled};
use super::file_key::{FileKey, by_file, key};
use super::scan::{Differences, entries_before, uncopied_after};

/// The large files that our own tools have written, by their whole paths. What an undo has just restored from the store
/// needs no new copy.
#[derive(Default)]
pub struct WrittenFiles(Mutex<HashMap<PathBuf, (Stamp, ContentHash)>>);

impl WrittenFiles {
    pub fn note(&self, workspace: &Workspace, written: &[Side<WorkspacePath>]) {
        for Side { path, node } in written.iter().filter(|side| can_wait(side.path.name(), side.node.size())) {
            let whole_path = workspace.join(path.as_str());
            if let (Some(hash), Ok(stamp)) = (node.content(), Stamp::at(&whole_path))
                && stamp.size == node.size()
            {
                self.0.lock().insert(whole_path, (stamp, hash));
            }
        }
    }

    /// Tells the entry of each such file that a scan has left uncopied what it holds.
    pub fn tell(&self, baseline: &mut Baseline, differences: &Differences, workspace: &Workspace, store: &Store) {
        let written = self.0.lock();
        for path in differences.keys().filter(|_| !written.is_empty()) {
            if let Some(entry) = baseline.get(path).filter(|entry| entry.last_read().is_none())
                && let Some(uncopied) = entry.uncopied()
                && let Some(&(stamp, sha256)) = written.get(&workspace.join(path))
                && stamp.has_size_and_time_of(&entry.stamp)
                && stamp.changed == entry.stamp.changed
            {
                let last_read = Some(LastRead { sha256, is_stored: store.has_own_copy(sha256) });
                let state = Coverage::Uncopied(Uncopied { last_read, ..uncopied.clone() });
                baseline.update_file(path, ScannedEntry { state, ..entry.clone() });
            }
        }
    }
}

/// Tells the entry of each file that a scan has left uncopied what was known of that file before, under any name.
pub fn carry_over(baseline: &mut Baseline, differences: &Differences) {
    let uncopied = uncopied_after(differences);
    if uncopied.is_empty() {
        return;
    }
    let earlier = by_file(entries_before(differences), |before| Some((before.last_read()?, attributes_of(before))));
    for (path, after) in uncopied {
        if let Some(Some((last_read, attributes))) = key(after).and_then(|key| earlier.get(&key)) {
            let uncopied =
                Uncopied { last_read: Some(*last_read), attributes: attributes.clone(), ..Uncopied::default() };
            baseline.update_file(path, ScannedEntry { state: Coverage::Uncopied(uncopied), ..after.clone() });
        }
    }
}

/// The files that a comparison may know only by their last read.
pub fn unconfirmed_files(differences: &Differences) -> HashSet<FileKey> {
    let is_unconfirmed = |entry: &&ScannedEntry| entry.uncopied().is_some() && entry.last_read().is_some();
    entries_before(differences).filter(is_unconfirmed).filter_map(key).collect()
}

/// Puts the hashes that a comparison has found into the baseline. A file whose content the store has needs no copy.
pub fn adopt_hashes(baseline: &mut Baseline, differences: &Differences, unconfirmed: &HashSet<FileKey>, store: &Store) {
    for (path, difference) in differences {
        if let Some(after) = &difference.after
            && let Some(node @ Node::File { sha256, .. }) = after.node()
            && let Some(uncopied) = baseline.get(path).and_then(ScannedEntry::uncopied)
        {
            let is_stored = store.has_own_copy(*sha256);
            let state = if is_stored && key(after).is_none_or(|key| !unconfirmed.contains(&key)) {
                Coverage::Saved { node: node.clone(), is_settled: is_large_file_settled(&after.stamp, Stamp::now()) }
            } else {
                let last_read = Some(LastRead { sha256: *sha256, is_stored });
                Coverage::Uncopied(Uncopied { last_read, attributes: node.attributes().cloned(), ..uncopied.clone() })
            };
            baseline.update_file(path, ScannedEntry { state, ..after.clone() });
        }
    }
}

fn attributes_of(entry: &ScannedEntry) -> Option<Arc<Attributes>> {
    match entry.uncopied() {
        Some(uncopied) => uncopied.attributes.clone(),
        None => entry.node()?.attributes().cloned(),
    }
}
