//! Giving a hash to each uncopied file that a command has changed, so that the change can be recorded.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Instant;

use onputer_base::hash::{ContentHash, copy_and_hash};
use onputer_base::parallel;
use onputer_base::platform::attributes::Attributes;
use onputer_workspace::Workspace;
use onputer_workspace::change::Node;
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::store::{Hold, Holds, LARGE_FILE_BYTES};

use super::baseline::{Coverage, ScannedEntry};
use super::copier;
use super::file_key::{FileKey, by_file, key};
use super::scan::{Difference, Differences, entries_after, entries_before, uncopied_after};
use crate::repository::GitFile;

/// Reads the files from before the command through their holds, and has the store keep those that are now gone.
pub fn read_held_files(differences: &mut Differences, workspace: &Workspace, holds: &Holds<'_>) {
    let still_there = unique_files(entries_after(differences));
    let uncopied: Vec<_> = differences
        .iter()
        .filter_map(|(path, difference)| Some((path, difference.before.as_ref()?, has_stayed(difference))))
        .filter(|(_, before, _)| before.uncopied().is_some())
        .collect();
    let read = parallel::map(&uncopied, |(path, before, has_stayed)| {
        let uncopied = before.uncopied()?;
        let absolute = workspace.join(path);
        // A link shows only what such a file holds now.
        if *has_stayed && uncopied.hold != Some(Hold::Clone) {
            return None;
        }
        let is_still_there = !has_stayed && key(before).is_some_and(|key| still_there.contains_key(&key));
        let hash = match uncopied.last_read {
            Some(last_read) if is_still_there => last_read.sha256,
            _ => {
                let mut held = (*before).clone();
                // Asked to store an object that it has already, Git sets that file's time and leaves its content.
                if GitFile::of(path) == Some(GitFile::Object) {
                    held.stamp.modified = holds.stamp(&absolute)?.modified;
                }
                hash_of(&holds.open(&absolute, &held.stamp)?, &held, None).ok()?
            }
        };
        if !is_still_there && before.stored_content() != Some(hash) {
            holds.keep_deleted(&absolute, hash, before.stamp.size).ok()?;
        }
        Some(((*path).clone(), saved(before, hash, uncopied.attributes.clone())))
    });
    for (path, entry) in read.into_iter().flatten() {
        differences.entry(path).or_default().before = Some(entry);
    }
}

/// Gives each file that has only been moved, or given another mode, the hash that it had.
pub fn recognize_moved_files(differences: &mut Differences) {
    let earlier = unique_files(entries_before(differences));
    for difference in differences.values_mut() {
        if !has_stayed(difference)
            && let Some(after) = difference.after.as_mut().filter(|after| after.uncopied().is_some())
            && let Some(Some(node)) = key(after).and_then(|key| earlier.get(&key))
            && let Some(hash) = node.content()
        {
            *after = saved(after, hash, node.attributes().cloned());
        }
    }
}

/// Hashes the files that are still uncopied after the command. An earlier one that could not be read is known only if it
/// is still there or the store has its last read; otherwise it is lost, for the reason that `why_lost` gives.
///
/// A large file that is new is given up at the deadline, since that costs only its removal by an undo.
pub fn read_remaining_files(
    differences: &mut Differences,
    workspace: &Workspace,
    deadline: Instant,
    why_lost: impl Fn(&str, &ScannedEntry) -> Uncovered,
) {
    let uncopied = uncopied_after(differences);
    let earlier = unique_files(entries_before(differences));
    let read = parallel::map(&uncopied, |(path, after)| {
        let is_new = differences[*path].before.is_none() && key(after).is_none_or(|key| !earlier.contains_key(&key));
        let deadline = if is_new && after.stamp.size > LARGE_FILE_BYTES { Some(deadline) } else { None };
        let entry = copier::open(workspace, path).and_then(|open| {
            let hash = hash_of(&open.file, after, deadline)?;
            Ok(saved(after, hash, Some(open.attributes)))
        });
        let entry =
            entry.unwrap_or_else(|reason| ScannedEntry { state: Coverage::Uncovered(reason), ..(*after).clone() });
        ((*path).clone(), entry)
    });
    for (path, entry) in read {
        differences.entry(path).or_default().after = Some(entry);
    }
    let present = unique_files(entries_after(differences));
    for (path, difference) in differences {
        let has_stayed = has_stayed(difference);
        let Some(before) = difference.before.as_mut().filter(|before| before.uncopied().is_some()) else { continue };
        let now = key(before).and_then(|key| present.get(&key)?.as_ref());
        let attributes = before.uncopied().and_then(|uncopied| uncopied.attributes.as_ref());
        let attributes = attributes.or(now.and_then(Node::attributes)).cloned();
        let unchanged = now.filter(|now| !has_stayed || is_content_unchanged(before, now));
        match unchanged.and_then(Node::content).or(before.stored_content()) {
            Some(hash) => *before = saved(before, hash, attributes),
            None => before.state = Coverage::Uncovered(why_lost(path, before)),
        }
    }
}

/// Whether only the time of the file's last change differs. It may have been written, and its other time set back.
fn has_stayed(Difference { before, after }: &Difference) -> bool {
    before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| before.is_same_file(&after.stamp))
}

/// Whether there is reason to believe that an uncopied file that has stayed held what it holds now.
fn is_content_unchanged(before: &ScannedEntry, now: &Node) -> bool {
    if let Some(last_read) = before.last_read() {
        return now.content() == Some(last_read.sha256);
    }
    // A new owner or attribute accounts for the change.
    let earlier = before.uncopied().and_then(|uncopied| uncopied.attributes.as_ref());
    earlier.zip(now.attributes()).is_some_and(|(earlier, now)| !earlier.has_access_of(now))
}

/// The node of each file, if it has been read. Files that cannot be told apart are left out.
fn unique_files<'a>(entries: impl Iterator<Item = &'a ScannedEntry>) -> HashMap<FileKey, Option<Node>> {
    by_file(entries, |entry| entry.node().cloned())
}

/// Fails if the file is no longer as the entry has it, or cannot be read by the deadline.
fn hash_of(file: &File, entry: &ScannedEntry, deadline: Option<Instant>) -> Result<ContentHash, Uncovered> {
    match copy_and_hash(file.take(entry.stamp.size), &mut TimedSink { deadline }) {
        Ok(hash) if entry.stamp.describes_content_of(file) => Ok(hash),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Uncovered::TooLarge),
        _ => Err(Uncovered::InUse),
    }
}

/// Throws away what it is given, and fails from the deadline on.
struct TimedSink {
    deadline: Option<Instant>,
}

impl Write for TimedSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The entry with a node. It is only for the record, since the store may not have the content.
fn saved(entry: &ScannedEntry, sha256: ContentHash, attributes: Option<Arc<Attributes>>) -> ScannedEntry {
    let node = Node::File { sha256, size: entry.stamp.size, mode: entry.stamp.mode, attributes };
    ScannedEntry { state: Coverage::Saved { node, is_settled: false }, ..entry.clone() }
}
