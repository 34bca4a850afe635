//! What each path of a workspace held when it was last scanned.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use onputer_base::hash::ContentHash;
use onputer_base::parallel;
use onputer_workspace::change::{Identity, Node};
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::ignore_files::IgnoreFile;
use onputer_workspace::store::Store;
use onputer_workspace::{EntryKind, Stamp, TICK_NANOSECONDS, join, split};
use serde::{Deserialize, Serialize};

/// Listings that only spare a later scan some work are not worth a sync until there are this many.
const MAX_STALE_LISTINGS: usize = 64;

/// The listings of a workspace's folders. A folder has a listing exactly when its entry is `Coverage::Saved`.
#[derive(Default)]
pub struct Baseline {
    pub listings: HashMap<String, Listing>,
    unsaved: HashSet<String>,
    /// Whether the stored listings would make a scan after a crash find changes that have been dealt with.
    is_store_wrong: bool,
    /// The generation of the store that has the listings which are not in `unsaved`.
    saved_in_generation: u64,
    /// The generation of the store that was last found to have every content that is named here.
    compared_with_generation: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Listing {
    pub entries: HashMap<String, ScannedEntry>,
    /// The folder's identity is kept for the root alone, which has no entry in a parent to hold it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    #[serde(skip)]
    pub rules: Rules,
}

#[derive(Clone, Default)]
pub enum Rules {
    #[default]
    NotRead,
    Absent,
    Present(Arc<IgnoreFile>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScannedEntry {
    pub kind: EntryKind,
    pub stamp: Stamp,
    pub state: Coverage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    /// `is_settled` says that any later change is sure to show in the stamp.
    Saved {
        node: Node,
        is_settled: bool,
    },
    Uncovered(Uncovered),
}

impl ScannedEntry {
    pub fn node(&self) -> Option<&Node> {
        match &self.state {
            Coverage::Saved { node, .. } => Some(node),
            Coverage::Uncovered(_) => None,
        }
    }

    pub fn is_listed_folder(&self) -> bool {
        self.node().is_some_and(Node::is_folder)
    }
}

/// A time by which a file had come to be as it is, if its own times say one between `since` and now. Windows lists no
/// time of last change and lets a copy keep an older one, so an earlier time says nothing.
pub fn done_by(stamp: &Stamp, since: i64, now: i64) -> Option<i64> {
    let latest = stamp.modified.max(stamp.changed).max(stamp.identity.born);
    let done_by = latest.saturating_add(TICK_NANOSECONDS);
    if done_by > since && done_by < now { Some(done_by) } else { None }
}

/// Whether a file was made well before that time, as far as the system says.
pub fn was_born_before(stamp: &Stamp, time: i64) -> bool {
    // macOS moves a file's birth back when its modification time is set, as `tar` and `cp -p` do.
    !cfg!(target_os = "macos")
        && stamp.identity.born != 0
        && stamp.identity.born < time.saturating_sub(TICK_NANOSECONDS)
}

impl Baseline {
    /// If any stored listing cannot be read, the baseline starts empty, which only costs a new scan.
    pub fn load(store: &Store, workspace: ContentHash) -> io::Result<Self> {
        let saved_in_generation = store.generation();
        let stored = store.listings(workspace)?;
        let decode = |(folder, data): &(String, Vec<u8>)| {
            Some((folder.clone(), serde_json::from_slice::<Listing>(&zstd::decode_all(&data[..]).ok()?).ok()?))
        };
        Ok(match parallel::map(&stored, decode).into_iter().collect() {
            Some(listings) => Self { listings, saved_in_generation, ..Self::default() },
            None => Self {
                unsaved: stored.into_iter().map(|(folder, _)| folder).collect(),
                is_store_wrong: true,
                saved_in_generation,
                ..Self::default()
            },
        })
    }

    /// Makes sure that a scan after a crash would start from the same contents.
    pub fn save(&mut self, store: &Store, workspace: ContentHash) -> io::Result<()> {
        let generation = store.generation();
        if generation != self.saved_in_generation {
            self.unsaved.extend(self.listings.keys().cloned());
            self.is_store_wrong = true;
            self.saved_in_generation = generation;
        }
        if !self.is_store_wrong && self.unsaved.len() <= MAX_STALE_LISTINGS {
            return Ok(());
        }
        let folders: Vec<_> = self.unsaved.iter().map(String::as_str).collect();
        let encode = |folder: &&str| match self.listings.get(*folder) {
            Some(listing) => zstd::bulk::compress(&serde_json::to_vec(listing)?, 1).map(Some),
            None => Ok(None),
        };
        let encoded = parallel::map(&folders, encode).into_iter().collect::<io::Result<Vec<_>>>()?;
        store.save_listings(generation, workspace, &folders.into_iter().zip(encoded).collect::<Vec<_>>())?;
        self.unsaved.clear();
        self.is_store_wrong = false;
        Ok(())
    }

    /// Marks each file whose content the store has lost, so that the next scan before a command saves it again.
    pub fn forget_lost_contents(&mut self, store: &Store) -> io::Result<()> {
        let generation = store.generation();
        if self.compared_with_generation == Some(generation) {
            return Ok(());
        }
        let stored = store.all_hashes()?;
        for (folder, listing) in &mut self.listings {
            for entry in listing.entries.values_mut() {
                if entry.node().and_then(Node::content).is_some_and(|hash| !stored.contains(&hash)) {
                    entry.state = Coverage::Uncovered(Uncovered::NotScannedYet);
                    self.unsaved.insert(folder.clone());
                }
            }
        }
        self.compared_with_generation = Some(generation);
        Ok(())
    }

    pub fn contents(&self) -> impl Iterator<Item = ContentHash> {
        self.listings.values().flat_map(|listing| listing.entries.values()).filter_map(|entry| entry.node()?.content())
    }

    pub fn get(&self, path: &str) -> Option<&ScannedEntry> {
        let (folder, name) = split(path);
        self.listings.get(folder)?.entries.get(name)
    }

    pub fn listing_mut(&mut self, folder: &str) -> &mut Listing {
        if !self.listings.contains_key(folder) {
            self.note_change(folder, true);
        }
        self.listings.entry(folder.to_owned()).or_default()
    }

    pub fn set_root_identity(&mut self, identity: Identity) {
        if self.listing_mut("").identity.replace(identity) != Some(identity) {
            self.note_change("", true);
        }
    }

    /// Puts an entry in or takes it out. `removed` is told of the old one, and of all that goes with a folder.
    pub fn set(
        &mut self,
        folder: &str,
        name: &str,
        entry: Option<ScannedEntry>,
        removed: &mut impl FnMut(String, ScannedEntry),
    ) {
        let new_node = entry.as_ref().map(|entry| entry.node().cloned());
        let keeps_listing = entry.as_ref().is_some_and(ScannedEntry::is_listed_folder);
        let entries = &mut self.listing_mut(folder).entries;
        let old = match entry {
            Some(entry) => entries.insert(name.to_owned(), entry),
            None => entries.remove(name),
        };
        self.note_change(folder, old.as_ref().map(|entry| entry.node().cloned()) != new_node);
        let path = join(folder, name);
        if !keeps_listing {
            self.remove_listings(path.clone(), removed);
        }
        if let Some(old) = old {
            removed(path, old);
        }
    }

    fn remove_listings(&mut self, top: String, removed: &mut impl FnMut(String, ScannedEntry)) {
        let mut folders = vec![top];
        while let Some(folder) = folders.pop() {
            let Some(listing) = self.listings.remove(&folder) else { continue };
            self.note_change(&folder, true);
            for (name, entry) in listing.entries {
                let path = join(&folder, &name);
                if entry.is_listed_folder() {
                    folders.push(path.clone());
                }
                removed(path, entry);
            }
        }
    }

    fn note_change(&mut self, folder: &str, is_of_content: bool) {
        self.is_store_wrong |= is_of_content;
        if !self.unsaved.contains(folder) {
            self.unsaved.insert(folder.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_trusted_only_if_both_of_its_times_are_more_than_a_tick_before_the_read() {
        let second = 1_000_000_000;
        let settled = |modified, changed| Stamp { modified, changed, ..Stamp::default() }.is_settled(10 * second);
        assert!(settled(8 * second - 1, 0));
        assert!(!settled(8 * second, 0));
        assert!(!settled(0, 9 * second));
        assert!(!settled(i64::MAX, 0));
    }
}
