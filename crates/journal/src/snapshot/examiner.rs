//! Working out what each entry of one folder holds. A file is read only if its old state cannot be trusted.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read};
use std::time::Instant;

use onputer_base::hash::{ContentHash, copy_and_hash};
use onputer_workspace::change::Node;
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::databases::{self, JOURNAL_ENDINGS};
use onputer_workspace::store::{LARGE_FILE_BYTES, Saver};
use onputer_workspace::survey::{Folder, Listed, OpenFile};
use onputer_workspace::{EntryKind, FileError, MAX_SAVED_BYTES, Stamp, is_media_name, join};

use super::baseline::{Coverage, Listing, ScannedEntry, Uncopied};
use super::scan::Purpose;
use crate::repository::GitFile;

/// A photo above this size can wait for its copy. Smaller ones, such as a project's icons, are saved with its source.
const SMALL_MEDIA_BYTES: u64 = 128 * 1024;
/// A database or Git's index makes sense only with the files beside it, so up to this size it is read along with them.
const MAX_INSEPARABLE_BYTES: u64 = 256 * 1024 * 1024;
/// The coarsest step of a file system's clock that gives fractions of a second.
const FINE_TICK_NANOSECONDS: i64 = 20_000_000;

pub struct Examiner<'a> {
    saver: &'a Saver<'a>,
    purpose: Purpose,
    deadline: Instant,
    pub started: i64,
}

/// A file that has been read.
struct ReadFile {
    node: Node,
    is_sqlite: bool,
}

/// Whether a file is left to the copier, which goes by the time and the room that there is.
pub fn can_wait(name: &str, size: u64) -> bool {
    size > LARGE_FILE_BYTES || (size > SMALL_MEDIA_BYTES && is_media_name(name))
}

/// As `Stamp::is_settled`, for a file that would be costly to read again. The time of its last change does not count,
/// since taking hold of it alters that.
pub fn is_large_file_settled(stamp: &Stamp, read_at: i64) -> bool {
    let has_fine_times = stamp.modified % 1_000_000_000 != 0;
    (has_fine_times && stamp.modified.abs_diff(read_at) > FINE_TICK_NANOSECONDS.unsigned_abs())
        || Stamp { changed: 0, ..*stamp }.is_settled(read_at)
}

impl<'a> Examiner<'a> {
    pub fn new(saver: &'a Saver<'a>, purpose: Purpose, deadline: Instant) -> Self {
        Self { saver, purpose, deadline, started: Stamp::now() }
    }

    /// Gives the entries that differ from those in `known`.
    pub fn examine_all(
        &self,
        folder: &Folder<'_>,
        folder_path: &str,
        listed: &[Listed],
        known: Option<&Listing>,
    ) -> Vec<(String, Option<ScannedEntry>)> {
        let old_entry = |name: &str| known?.entries.get(name);
        let mut changed = HashMap::new();
        let mut read_databases = BTreeSet::new();
        for seen in listed {
            let old = old_entry(&seen.name);
            let comparable = old.filter(|old| old.kind == seen.kind);
            if comparable.is_some_and(|old| self.keeps_its_entry(folder, folder_path, seen, old)) {
                continue;
            }
            let state = match self.state(folder, folder_path, seen, comparable, &mut read_databases) {
                Ok(state) => state,
                Err(Uncovered::Unreadable) if is_gone_or_replaced(folder, seen) => {
                    Coverage::Uncovered(Uncovered::InUse)
                }
                Err(reason) => Coverage::Uncovered(reason),
            };
            changed.insert(seen.name.as_str(), ScannedEntry { kind: seen.kind, stamp: seen.stamp, state });
        }
        let mut members_by_database = HashMap::<_, Vec<_>>::new();
        for seen in listed {
            if let Some(database) = read_databases.get(databases::main_file(&seen.name)) {
                members_by_database.entry(*database).or_default().push(seen);
            }
        }
        for (database, members) in members_by_database {
            let entry_of = |name: &str| {
                let is_listed = members.iter().any(|seen| seen.name == name);
                if is_listed { changed.get(name).or(old_entry(name)) } else { None }
            };
            if !is_still_as_read(folder, database, entry_of) {
                for seen in members {
                    let state = Coverage::Uncovered(Uncovered::InUse);
                    changed.insert(&seen.name, ScannedEntry { kind: seen.kind, stamp: seen.stamp, state });
                }
            }
        }
        // Whoever keeps a file busy is still at work, so its change is not over, and the earlier version stays on record.
        if self.purpose != Purpose::Prepare {
            changed.retain(|_, entry| entry.state != Coverage::Uncovered(Uncovered::InUse));
        }
        changed.retain(|name, entry| old_entry(name) != Some(entry));
        changed.into_iter().map(|(name, entry)| (name.to_owned(), Some(entry))).collect()
    }

    /// Whether the old entry, which is of the same kind, can stay as it is.
    fn keeps_its_entry(&self, folder: &Folder<'_>, folder_path: &str, seen: &Listed, old: &ScannedEntry) -> bool {
        let is_comparison = self.purpose != Purpose::Prepare;
        let is_folder = seen.kind == EntryKind::Directory;
        let is_unchanged = match &old.state {
            // All that is in a folder would look deleted if a cloud has taken it back.
            Coverage::Saved { .. } if is_folder && !seen.is_folder_on_this_computer => is_comparison,
            Coverage::Saved { is_settled, .. } => *is_settled && old.stamp == seen.stamp,
            Coverage::Uncopied(_) if !old.is_same_file(&seen.stamp) || folder.is_placeholder(seen) => false,
            // Every link that comes or goes alters the time of the last change. Git links objects, and never writes them.
            Coverage::Uncopied(uncopied) => {
                old.stamp == seen.stamp
                    || uncopied.may_be_linked_by_others
                    || GitFile::of(&join(folder_path, &seen.name)) == Some(GitFile::Object)
            }
            Coverage::Uncovered(_) => is_comparison && (is_folder || old.stamp == seen.stamp),
        };
        is_unchanged || (seen.kind == EntryKind::File && self.is_left_for_later(seen))
    }

    fn is_left_for_later(&self, seen: &Listed) -> bool {
        self.purpose == Purpose::Glance && seen.stamp.size > LARGE_FILE_BYTES && !seen.stamp.is_settled(self.started)
    }

    /// Adds to `read_databases` the name of a database that it has read a file of.
    fn state<'n>(
        &self,
        folder: &Folder<'_>,
        folder_path: &str,
        seen: &'n Listed,
        old: Option<&ScannedEntry>,
        read_databases: &mut BTreeSet<&'n str>,
    ) -> Result<Coverage, Uncovered> {
        let mut is_settled = seen.stamp.is_settled(self.started);
        let node = match seen.kind {
            _ if !seen.is_reachable => return Err(Uncovered::Unreadable),
            _ if folder.is_placeholder(seen) => return Err(Uncovered::CloudPlaceholder),
            EntryKind::Directory => {
                Node::Folder { mode: seen.stamp.mode, attributes: folder.attributes_of_folder(&seen.name) }
            }
            // Making a link takes a privilege on Windows, so it could not be brought back.
            EntryKind::Link if cfg!(unix) => {
                Node::Link { target: folder.link_target(&seen.name).map_err(why_not_opened)? }
            }
            EntryKind::Link | EntryKind::Special => return Err(Uncovered::Special),
            EntryKind::File if seen.stamp.size > MAX_SAVED_BYTES => return Err(Uncovered::TooLarge),
            EntryKind::File if self.is_left_for_later(seen) => return Err(Uncovered::InUse),
            EntryKind::File if !self.is_read_now(folder_path, seen, old) => {
                return Ok(Coverage::Uncopied(Uncopied::default()));
            }
            EntryKind::File => {
                let ReadFile { node, is_sqlite } = self.read(folder, seen, old).map_err(why_not_read)?;
                if is_sqlite || databases::has_database_name(&seen.name) {
                    read_databases.insert(databases::main_file(&seen.name));
                }
                if seen.stamp.size > LARGE_FILE_BYTES {
                    is_settled = is_large_file_settled(&seen.stamp, self.started);
                }
                node
            }
        };
        Ok(Coverage::Saved { node, is_settled })
    }

    fn is_read_now(&self, folder_path: &str, seen: &Listed, old: Option<&ScannedEntry>) -> bool {
        let size = seen.stamp.size;
        // A file that was saved is read even if the store is full, since it may hold what the store has already.
        let may_fit = old.is_some_and(|old| old.node().is_some()) || self.saver.has_room(size);
        let git_kind = GitFile::of(&join(folder_path, &seen.name));
        if databases::has_database_name(&seen.name) || git_kind.is_some_and(GitFile::is_part_of_state) {
            return may_fit && size <= MAX_INSEPARABLE_BYTES;
        }
        // A link protects an object from all that Git does, and a repository may have very many.
        let is_old_object = git_kind == Some(GitFile::Object) && self.purpose == Purpose::Prepare && old.is_none();
        may_fit && !is_old_object && !can_wait(&seen.name, size) && Instant::now() < self.deadline
    }

    fn read(&self, folder: &Folder<'_>, seen: &Listed, old: Option<&ScannedEntry>) -> Result<ReadFile, FileError> {
        let OpenFile { file, mut size, attributes } = folder.open_file(&seen.name)?;
        let failed = FileError::io(&seen.name);
        let mut is_sqlite = false;
        let sha256 = if size > LARGE_FILE_BYTES {
            self.saver.add_stream(file, size, false).map_err(failed)?
        } else {
            let mut bytes = Vec::with_capacity(size as usize);
            size = file.take(size).read_to_end(&mut bytes).map_err(failed)? as u64;
            is_sqlite = databases::is_sqlite(&bytes);
            let sha256 = ContentHash::of(&bytes);
            if old.and_then(ScannedEntry::node).and_then(Node::content) != Some(sha256) {
                self.saver.add(sha256, &bytes);
            }
            sha256
        };
        Ok(ReadFile {
            node: Node::File { sha256, size, mode: seen.stamp.mode, attributes: Some(attributes) },
            is_sqlite,
        })
    }
}

pub fn why_not_read(error: FileError) -> Uncovered {
    match error {
        FileError::FileTooLarge { .. } => Uncovered::TooLarge,
        FileError::FileInUse(_) => Uncovered::InUse,
        FileError::IoError { source, .. } => why_not_opened(source),
        _ => Uncovered::Unreadable,
    }
}

pub fn why_not_opened(error: io::Error) -> Uncovered {
    match error.kind() {
        // It has gone since its folder was listed, which the next scan will see.
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Uncovered::InUse,
        _ => Uncovered::Unreadable,
    }
}

/// Whether a name has ceased to stand for what was listed under it, as happens beside a running build.
fn is_gone_or_replaced(folder: &Folder<'_>, seen: &Listed) -> bool {
    match folder.stamp_of(&seen.name) {
        Ok(stamp) => seen.is_reachable && stamp != seen.stamp,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

/// Whether a database's files hold what was read from them, and it has gained no journal. If so, there was a moment
/// between the two readings at which they held that together, and SQLite recovers from any such moment.
fn is_still_as_read<'a>(
    folder: &Folder<'_>,
    database: &str,
    entry_of: impl Fn(&str) -> Option<&'a ScannedEntry>,
) -> bool {
    ["", JOURNAL_ENDINGS[0], JOURNAL_ENDINGS[1]].into_iter().all(|ending| {
        let name = format!("{database}{ending}");
        let Some(entry) = entry_of(&name) else { return folder.stamp_of(&name).is_err() };
        match entry.node().and_then(Node::content) {
            Some(hash) => folder
                .open_file(&name)
                .is_ok_and(|open| copy_and_hash(open.file, &mut io::sink()).is_ok_and(|now| now == hash)),
            None => folder.stamp_of(&name).is_ok_and(|stamp| entry.stamp.has_size_and_time_of(&stamp)),
        }
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;
    use std::path::Path;
    use std::time::Duration;

    use onputer_workspace::Workspace;
    use onputer_workspace::store::Store;

    use super::*;

    /// Makes `a`, lists its folder, and changes `a` before it is examined.
    #[track_caller]
    fn check_counts_as_in_use(make: fn(&Path), change: fn(&Path)) {
        let (root, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let workspace = Workspace::open(root.path(), &Default::default()).unwrap();
        let store = Store::new(data.path(), 1 << 30);
        let folder = Folder::open(&workspace, "").unwrap();
        make(&root.path().join("a"));
        let listed = folder.list(|_| true).unwrap();
        fs::remove_file(root.path().join("a")).unwrap();
        change(&root.path().join("a"));

        let saver = store.saver();
        let examiner = Examiner::new(&saver, Purpose::Prepare, Instant::now() + Duration::from_secs(600));
        let entries = examiner.examine_all(&folder, "", &listed, None);
        assert!(matches!(&entries[..], [(_, Some(entry))] if entry.state == Coverage::Uncovered(Uncovered::InUse)));
    }

    #[test]
    fn what_changes_during_a_scan_is_in_use_and_not_unreadable() {
        let file = |path: &Path| fs::write(path, "text").unwrap();
        let link = |path: &Path| symlink("elsewhere", path).unwrap();
        let folder = |path: &Path| fs::create_dir(path).unwrap();
        let nothing = |_: &Path| {};
        check_counts_as_in_use(link, nothing);
        check_counts_as_in_use(link, folder);
        check_counts_as_in_use(file, nothing);
        check_counts_as_in_use(file, link);
        check_counts_as_in_use(file, folder);
    }
}
