//! Remembering what an uncopied file was last found to hold.
//!
//! A new name, mode or link makes a scan doubt a large file, and no scan has the time to read it again. Until the
//! copier has, the copy that the store already has stands for it.

use std::collections::HashSet;
use std::sync::Arc;

use onputer_base::platform::attributes::Attributes;
use onputer_workspace::Stamp;
use onputer_workspace::change::Node;
use onputer_workspace::store::Store;

use super::baseline::{Baseline, Coverage, LastRead, ScannedEntry, Uncopied};
use super::examiner::is_large_file_settled;
use super::file_key::{FileKey, by_file, key};
use super::scan::Differences;

/// Tells the entry of each file that a scan has left uncopied what was known of that file before, under any name.
pub fn carry_over(baseline: &mut Baseline, differences: &Differences) {
    let uncopied: Vec<_> = differences
        .iter()
        .filter_map(|(path, difference)| Some((path, difference.after.as_ref()?)))
        .filter(|(_, after)| after.uncopied().is_some())
        .collect();
    if uncopied.is_empty() {
        return;
    }
    let earlier = by_file(earlier_entries(differences), |before| Some((before.last_read()?, attributes_of(before))));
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
    earlier_entries(differences).filter(is_unconfirmed).filter_map(key).collect()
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

fn earlier_entries(differences: &Differences) -> impl Iterator<Item = &ScannedEntry> {
    differences.values().filter_map(|difference| difference.before.as_ref())
}

fn attributes_of(entry: &ScannedEntry) -> Option<Arc<Attributes>> {
    match entry.uncopied() {
        Some(uncopied) => uncopied.attributes.clone(),
        None => entry.node()?.attributes().cloned(),
    }
}
