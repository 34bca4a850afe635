//! Knowing a file again under another name, without reading it.

use std::collections::HashMap;

use onputer_workspace::change::Identity;

use super::baseline::ScannedEntry;

/// What a file keeps when it is moved or given another mode: its identity, its size and its time of modification.
pub type FileKey = (Identity, u64, i64);

/// `None` if the system gives the file no identity.
pub fn key(ScannedEntry { stamp, .. }: &ScannedEntry) -> Option<FileKey> {
    if stamp.identity == Identity::default() { None } else { Some((stamp.identity, stamp.size, stamp.modified)) }
}

/// What `fact_of` says of each file, under any of its names. Files that cannot be told apart are left out.
pub fn by_file<'a, T>(
    entries: impl Iterator<Item = &'a ScannedEntry>,
    fact_of: impl Fn(&ScannedEntry) -> Option<T>,
) -> HashMap<FileKey, Option<T>> {
    let mut files = HashMap::new();
    let mut ambiguous = Vec::new();
    for entry in entries {
        let Some(key) = key(entry) else { continue };
        // Two entries with one inode are hard links. Without an inode, they may be two files that were made at once.
        if entry.stamp.identity.inode == 0 && files.contains_key(&key) {
            ambiguous.push(key);
        }
        let fact = files.entry(key).or_insert(None);
        if fact.is_none() {
            *fact = fact_of(entry);
        }
    }
    for key in ambiguous {
        files.remove(&key);
    }
    files
}
