//! What each path of a workspace held when it was last scanned.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::Arc;

use onputer_base::hash::ContentHash;
use onputer_base::parallel;
use onputer_base::platform::attributes::Attributes;
use onputer_workspace::change::{Identity, Node};
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::store::{Hold, Store};
use onputer_workspace::{EntryKind, Stamp, join, split};
use serde::{Deserialize, Serialize};

/// Listings that only spare a later scan some work are not worth a sync until there are this many.
const MAX_STALE_LISTINGS: usize = 64;

/// The listings of a workspace's folders. A folder has a listing exactly when its entry is `Coverage::Saved`.
#[derive(Default)]
pub struct Baseline {
    pub listings: HashMap<String, Listing>,
    /// The paths of the entries that are not `Coverage::Saved`.
    exposed: BTreeSet<String>,
    /// The folders whose stored listings are out of date.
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
    /// For a folder of Git's objects, its stamp when it was listed, if any later change is sure to show in that.
    #[serde(skip)]
    pub settled_stamp: Option<Stamp>,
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
    Uncopied(Uncopied),
    Uncovered(Uncovered),
}

/// A file that has not been copied since it last changed, for lack of time or of room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uncopied {
    /// They are read when the file is taken hold of.
    pub attributes: Option<Arc<Attributes>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_read: Option<LastRead>,
    /// Whether a hold that is taken for another name, or for another workspace, may be a link to this file.
    #[serde(default)]
    pub may_be_linked_by_others: bool,
    /// The hold that this run of the server has on the file.
    #[serde(skip)]
    pub hold: Option<Hold>,
    #[serde(skip)]
    pub has_hold_failed: bool,
    /// A copy is not tried again until the file has changed.
    #[serde(skip)]
    pub has_copy_failed: bool,
}

/// What a file held when it was last read. Its identity, size and time of modification are still the same, so it
/// holds that yet, unless a program has written it and set its time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastRead {
    pub sha256: ContentHash,
    /// Whether the store has a copy of that content.
    pub is_stored: bool,
}

impl ScannedEntry {
    /// The content that the store keeps for this entry. For an uncopied file, that is the one that was last read.
    pub fn stored_content(&self) -> Option<ContentHash> {
        self.last_read().filter(|last_read| last_read.is_stored).map(|last_read| last_read.sha256)
    }

    pub fn last_read(&self) -> Option<LastRead> {
        match &self.state {
            Coverage::Saved { node, .. } => Some(LastRead { sha256: node.content()?, is_stored: true }),
            Coverage::Uncopied(uncopied) => uncopied.last_read,
            Coverage::Uncovered(_) => None,
        }
    }

    pub fn node(&self) -> Option<&Node> {
        match &self.state {
            Coverage::Saved { node, .. } => Some(node),
            Coverage::Uncopied(_) | Coverage::Uncovered(_) => None,
        }
    }

    pub fn uncopied(&self) -> Option<&Uncopied> {
        match &self.state {
            Coverage::Uncopied(uncopied) => Some(uncopied),
            Coverage::Saved { .. } | Coverage::Uncovered(_) => None,
        }
    }

    /// Whether a stamp is that of this entry's file, but for the time of its last change, which every new link alters.
    pub fn is_same_file(&self, stamp: &Stamp) -> bool {
        Stamp { changed: stamp.changed, ..self.stamp } == *stamp
    }

    pub fn is_listed_folder(&self) -> bool {
        self.node().is_some_and(Node::is_folder)
    }
}

impl Baseline {
    /// If any stored listing cannot be read, the baseline starts empty, which only costs a new scan.
    pub fn load(store: &Store, workspace: ContentHash) -> io::Result<Self> {
        let saved_in_generation = store.generation();
        let stored = store.listings(workspace)?;
        let decode = |(folder, data): &(String, Vec<u8>)| {
            Some((folder.clone(), serde_json::from_slice::<Listing>(&zstd::decode_all(&data[..]).ok()?).ok()?))
        };
        Ok(match parallel::map(&stored, decode).into_iter().collect::<Option<HashMap<_, _>>>() {
            Some(listings) => {
                let mut exposed = BTreeSet::new();
                for (folder, listing) in &listings {
                    let not_saved = listing.entries.iter().filter(|(_, entry)| entry.node().is_none());
                    exposed.extend(not_saved.map(|(name, _)| join(folder, name)));
                }
                Self { listings, exposed, saved_in_generation, ..Self::default() }
            }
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
            for (name, entry) in &mut listing.entries {
                if entry.stored_content().is_some_and(|hash| !stored.contains(&hash)) {
                    entry.state = Coverage::Uncopied(Uncopied::default());
                    self.exposed.insert(join(folder, name));
                    self.unsaved.insert(folder.clone());
                }
            }
        }
        self.compared_with_generation = Some(generation);
        Ok(())
    }

    pub fn contents(&self) -> impl Iterator<Item = ContentHash> {
        self.listings.values().flat_map(|listing| listing.entries.values()).filter_map(ScannedEntry::stored_content)
    }

    pub fn covered_folders(&self) -> impl Iterator<Item = Identity> {
        self.listings.keys().filter_map(|folder| Some(self.get(folder)?.stamp.identity))
    }

    /// The entries that are not saved, by path.
    pub fn exposed(&self) -> impl Iterator<Item = (&str, &ScannedEntry)> {
        self.exposed.iter().filter_map(|path| Some((path.as_str(), self.get(path)?)))
    }

    /// Replaces the entry of a file, and has the next `save` store it.
    pub fn update_file(&mut self, path: &str, entry: ScannedEntry) {
        let (folder, name) = split(path);
        self.set(folder, name, Some(entry), &mut |_, _| {});
        self.is_store_wrong = true;
    }

    /// The state of a file that has not been copied. A change to it is not stored.
    pub fn uncopied_mut(&mut self, path: &str) -> Option<&mut Uncopied> {
        let (folder, name) = split(path);
        match &mut self.listings.get_mut(folder)?.entries.get_mut(name)?.state {
            Coverage::Uncopied(uncopied) => Some(uncopied),
            Coverage::Saved { .. } | Coverage::Uncovered(_) => None,
        }
    }

    pub fn root_identity(&self) -> Option<Identity> {
        self.listings.get("")?.identity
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
        let path = join(folder, name);
        let keeps_listing = entry.as_ref().is_some_and(ScannedEntry::is_listed_folder);
        if entry.as_ref().is_some_and(|entry| entry.node().is_none()) {
            self.exposed.insert(path.clone());
        } else {
            self.exposed.remove(&path);
        }
        let entries = &mut self.listing_mut(folder).entries;
        let is_of_content = match (entries.get(name).and_then(ScannedEntry::node), &entry) {
            (Some(old), Some(new)) => !Node::matches(Some(old), new.node()),
            _ => true,
        };
        let old = match entry {
            Some(entry) => entries.insert(name.to_owned(), entry),
            None => entries.remove(name),
        };
        self.note_change(folder, is_of_content);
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
                self.exposed.remove(&path);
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
