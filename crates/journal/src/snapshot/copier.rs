//! Copying the files that a scan has left uncopied, and holding on to them until then.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{self, Read, Seek};
use std::time::Instant;

use onputer_base::hash::{ContentHash, copy_and_hash};
use onputer_base::parallel;
use onputer_workspace::change::Node;
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::store::{Hold, Holds, Saver, Store};
use onputer_workspace::survey::{Folder, OpenFile};
use onputer_workspace::{FileError, Stamp, Workspace, is_media_name, split};

use super::baseline::{Baseline, Coverage, ScannedEntry, Uncopied};
use super::examiner::{can_wait, is_large_file_settled, why_not_opened, why_not_read};
use super::room::Room;
use crate::repository::GitFile;

/// A command waits for the copies of large documents and data up to this size in all, which takes about a second.
const AWAITED_DOCUMENT_BYTES: u64 = 256 * 1024 * 1024;
/// A command waits for the copies of photos and videos only if there is no more of them than this.
pub const AWAITED_MEDIA_BYTES: u64 = 128 * 1024 * 1024;

/// A command waits for the copies of the files that it names up to this size in all. It is likely to write them, and
/// programs such as gzip refuse a file that is held by a link.
const AWAITED_NAMED_BYTES: u64 = 1024 * 1024 * 1024;

/// A file that is to be copied, with its entry in the baseline.
#[derive(Clone)]
pub struct CopyJob {
    pub path: String,
    pub entry: ScannedEntry,
}

/// What has come of a job.
pub struct CopyOutcome {
    job: CopyJob,
    result: CopyResult,
}

enum CopyResult {
    Saved {
        node: Node,
        is_settled: bool,
    },
    /// The file does not hold what the store has for it, and there is no room for what it does hold.
    Outdated,
    Failed,
}

impl CopyJob {
    pub fn size(&self) -> u64 {
        self.entry.stamp.size
    }

    pub fn hold(&self) -> Option<Hold> {
        self.entry.uncopied()?.hold
    }

    /// Whether the store has what the file last held, so that it probably needs only to be read once more.
    pub fn is_stored(&self) -> bool {
        self.entry.stored_content().is_some()
    }

    pub fn is_object(&self) -> bool {
        GitFile::of(&self.path) == Some(GitFile::Object)
    }

    pub fn can_wait(&self) -> bool {
        can_wait(&self.path, self.size())
    }

    pub fn is_media(&self) -> bool {
        self.can_wait() && is_media_name(&self.path)
    }
}

/// The uncopied files that there is room for, in the order in which they are copied, and those that there is none for.
/// Small files come first, photos and videos last, and among each kind the latest first. Those that are stored
/// already come after all the others.
pub fn pending_jobs(baseline: &Baseline, room: &Room) -> (Vec<CopyJob>, Vec<CopyJob>) {
    let uncopied = baseline.exposed().filter(|(_, entry)| entry.uncopied().is_some());
    let mut jobs: Vec<_> =
        uncopied.map(|(path, entry)| CopyJob { path: path.to_owned(), entry: entry.clone() }).collect();
    jobs.sort_by_cached_key(|job| {
        (job.is_stored(), job.is_media(), job.can_wait(), job.is_object(), Reverse(job.entry.stamp.modified))
    });
    let mut planned_bytes = 0;
    jobs.into_iter().partition(|job| {
        let has_failed = job.entry.uncopied().is_some_and(|uncopied| uncopied.has_copy_failed);
        let needed = if job.is_stored() || job.hold() == Some(Hold::Clone) { 0 } else { job.size() };
        let fits = !has_failed && (needed == 0 || planned_bytes + needed <= room.for_file(job.is_media(), job.size()));
        if fits {
            planned_bytes += needed;
        }
        fits
    })
}

/// Those of the jobs that are worth the wait of a command with this text.
pub fn awaited(jobs: Vec<CopyJob>, command: &str) -> Vec<CopyJob> {
    let mut named_bytes = 0;
    let (named, others): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| {
        let is_named =
            job.can_wait() && command.contains(split(&job.path).1) && named_bytes + job.size() <= AWAITED_NAMED_BYTES;
        if is_named {
            named_bytes += job.size();
        }
        is_named
    });
    let (stored, new) = others.into_iter().partition(CopyJob::is_stored);
    [named, within_awaited_sizes(new), within_awaited_sizes(stored)].concat()
}

fn within_awaited_sizes(mut jobs: Vec<CopyJob>) -> Vec<CopyJob> {
    let media_bytes: u64 = jobs.iter().filter(|job| job.is_media()).map(CopyJob::size).sum();
    let mut document_bytes = 0;
    jobs.retain(|job| {
        if job.is_media() {
            return media_bytes <= AWAITED_MEDIA_BYTES;
        }
        if job.can_wait() && document_bytes + job.size() > AWAITED_DOCUMENT_BYTES {
            return false;
        }
        if job.can_wait() {
            document_bytes += job.size();
        }
        true
    });
    jobs
}

/// Copies on every processor, and begins no copy after the deadline. The caller must hold the store.
pub fn copy_until(workspace: &Workspace, store: &Store, jobs: &[CopyJob], deadline: Instant) -> Vec<CopyOutcome> {
    let (saver, holds) = (store.saver(), store.holds(workspace.key()));
    let copy_in_time = |job: &CopyJob| {
        if Instant::now() < deadline { Some(copy(workspace, &saver, &holds, job)) } else { None }
    };
    let outcomes = parallel::map(jobs, copy_in_time);
    without_refused(outcomes.into_iter().flatten().collect(), &saver.finish())
}

/// Copies on this thread alone, so that commands keep the other processors. The caller must hold the store.
pub fn copy_in_turn(workspace: &Workspace, store: &Store, jobs: &[CopyJob]) -> Vec<CopyOutcome> {
    let (saver, holds) = (store.saver(), store.holds(workspace.key()));
    let outcomes = jobs.iter().map(|job| copy(workspace, &saver, &holds, job)).collect();
    without_refused(outcomes, &saver.finish())
}

fn without_refused(mut outcomes: Vec<CopyOutcome>, refused: &HashSet<ContentHash>) -> Vec<CopyOutcome> {
    for outcome in &mut outcomes {
        if let CopyResult::Saved { node, .. } = &outcome.result
            && node.content().is_some_and(|hash| refused.contains(&hash))
        {
            outcome.result = if outcome.job.is_stored() { CopyResult::Outdated } else { CopyResult::Failed };
        }
    }
    outcomes
}

fn copy(workspace: &Workspace, saver: &Saver<'_>, holds: &Holds<'_>, job: &CopyJob) -> CopyOutcome {
    CopyOutcome { job: job.clone(), result: try_to_copy(workspace, saver, holds, job).unwrap_or(CopyResult::Failed) }
}

/// `None` if the file cannot be read, or is no longer as the job has it.
fn try_to_copy(workspace: &Workspace, saver: &Saver<'_>, holds: &Holds<'_>, job: &CopyJob) -> Option<CopyResult> {
    let stamp = job.entry.stamp;
    let is_settled = is_large_file_settled(&stamp, Stamp::now());
    let absolute = workspace.join(&job.path);
    let held = job.hold().and_then(|_| holds.open(&absolute, &stamp));
    let is_clone = held.is_some() && job.hold() == Some(Hold::Clone);
    let OpenFile { file, attributes, .. } = match (held, job.entry.uncopied()?.attributes.clone()) {
        (Some(file), Some(attributes)) => OpenFile { file, size: stamp.size, attributes },
        _ => open(workspace, &job.path).ok()?,
    };
    let mut hashed = None;
    if is_clone || job.is_stored() {
        hashed = Some(copy_and_hash((&file).take(stamp.size), &mut io::sink()).ok()?);
        (&file).rewind().ok()?;
    }
    let sha256 = match hashed {
        Some(hash) if job.entry.stored_content() == Some(hash) => hash,
        Some(hash) if is_clone => {
            holds.keep_clone(&absolute, hash, stamp.size).ok()?;
            hash
        }
        Some(_) if !stamp.describes_content_of(&file) => return None,
        Some(_) if !saver.has_room(stamp.size) => return Some(CopyResult::Outdated),
        _ => saver.add_stream(&file, stamp.size, job.is_media()).ok()?,
    };
    let node = Node::File { sha256, size: stamp.size, mode: stamp.mode, attributes: Some(attributes) };
    if stamp.describes_content_of(&file) { Some(CopyResult::Saved { node, is_settled }) } else { None }
}

pub fn open(workspace: &Workspace, path: &str) -> Result<OpenFile, Uncovered> {
    let (parent, name) = split(path);
    let folder = Folder::open(workspace, parent).map_err(FileError::io(path));
    folder.and_then(|folder| folder.open_file(name)).map_err(why_not_read)
}

/// Puts the copies into the baseline, unless it has moved on meanwhile. Gives the paths whose holds are needed no more.
pub fn adopt(baseline: &mut Baseline, outcomes: Vec<CopyOutcome>) -> Vec<String> {
    let mut spent_holds = Vec::new();
    for CopyOutcome { job, result } in outcomes {
        let Some(entry) = baseline.get(&job.path).filter(|entry| entry.is_same_file(&job.entry.stamp)) else {
            continue;
        };
        let Some(uncopied) = entry.uncopied() else { continue };
        match result {
            CopyResult::Saved { node, is_settled } => {
                if uncopied.hold.is_some() {
                    spent_holds.push(job.path.clone());
                }
                // A link that was made during the copy has altered the stamp.
                let is_newly_held = uncopied.hold.is_some() && job.hold().is_none();
                let stamp = if is_newly_held { entry.stamp } else { job.entry.stamp };
                let state = Coverage::Saved { node, is_settled };
                baseline.update_file(&job.path, ScannedEntry { state, stamp, ..job.entry });
            }
            CopyResult::Outdated => {
                let state =
                    Coverage::Uncopied(Uncopied { last_read: None, has_hold_failed: false, ..uncopied.clone() });
                baseline.update_file(&job.path, ScannedEntry { state, ..entry.clone() });
            }
            CopyResult::Failed => {
                if let Some(uncopied) = baseline.uncopied_mut(&job.path) {
                    uncopied.has_copy_failed = true;
                }
            }
        }
    }
    spent_holds
}

/// Releases the holds at these paths, but for those that are in use again. The stored baseline must not need them.
pub fn release(workspace: &Workspace, baseline: &mut Baseline, holds: &Holds<'_>, paths: Vec<String>) {
    for path in paths {
        let entry = baseline.get(&path).cloned();
        if entry.as_ref().and_then(ScannedEntry::uncopied).is_some_and(|uncopied| uncopied.hold.is_some()) {
            continue;
        }
        let (parent, name) = split(&path);
        let folder = Folder::open(workspace, parent).ok();
        let stamp_now = || folder.as_ref()?.stamp_of(name).ok();
        let unchanged = entry.filter(|entry| stamp_now() == Some(entry.stamp));
        holds.release(&workspace.join(&path));
        // The loss of a link shows in the file's stamp, and the next scan would take that for a change. It must still
        // see any change from before.
        if let Some(entry) = unchanged
            && let Some(stamp) = stamp_now().filter(|stamp| entry.is_same_file(stamp))
        {
            baseline.update_file(&path, ScannedEntry { stamp, ..entry });
        }
    }
}

/// Takes hold of the uncopied files, as far as that can be done by the deadline. Says whether it tried any.
pub fn take_holds(
    workspace: &Workspace,
    baseline: &mut Baseline,
    holds: &Holds<'_>,
    is_overlapped: bool,
    deadline: Instant,
) -> bool {
    let is_wanted = |entry: &ScannedEntry| {
        entry.uncopied().is_some_and(|uncopied| uncopied.hold.is_none() && !uncopied.has_hold_failed)
    };
    let wanted: Vec<_> = baseline.exposed().filter(|(_, entry)| is_wanted(entry)).collect();
    let by_folder: Vec<_> = wanted.chunk_by(|left, right| split(left.0).0 == split(right.0).0).collect();
    let taken = parallel::map(&by_folder, |files| {
        let mut taken = Vec::new();
        let folder = Folder::open(workspace, split(files[0].0).0).map_err(why_not_opened);
        for &(path, entry) in files.iter().take_while(|_| Instant::now() < deadline) {
            let entry = match &folder {
                Ok(folder) => take_hold(folder, split(path).1, entry, holds, is_overlapped),
                Err(Uncovered::InUse) => not_opened(entry, Uncovered::InUse),
                Err(_) => break,
            };
            taken.push((path.to_owned(), entry));
        }
        taken
    });
    let has_tried = !taken.is_empty();
    for (path, entry) in taken.into_iter().flatten() {
        baseline.update_file(&path, entry);
    }
    has_tried
}

/// Gives the file's new entry.
fn take_hold(
    folder: &Folder<'_>,
    name: &str,
    entry: &ScannedEntry,
    holds: &Holds<'_>,
    is_overlapped: bool,
) -> ScannedEntry {
    let open = match folder.open_file(name) {
        Ok(open) => open,
        Err(error) => return not_opened(entry, why_not_read(error)),
    };
    // A link makes every other entry of the same file doubt it. If those answered with links of their own, they
    // would take turns for ever.
    let has_other_entries = is_overlapped || open.attributes.shared_inode().is_some();
    let hold =
        if has_other_entries && entry.stored_content().is_some() { None } else { folder.take_hold(name, &open, holds) };
    let uncopied = Uncopied {
        attributes: Some(open.attributes),
        last_read: entry.last_read(),
        may_be_linked_by_others: has_other_entries && hold != Some(Hold::Clone),
        hold,
        has_hold_failed: hold.is_none(),
        has_copy_failed: false,
    };
    // A link shows in the file's stamp, and the next scan would take that for a change.
    let stamp = folder.stamp_of(name).ok().filter(|stamp| entry.is_same_file(stamp)).unwrap_or(entry.stamp);
    ScannedEntry { state: Coverage::Uncopied(uncopied), stamp, ..entry.clone() }
}

/// The new entry of a file that could not be opened for a hold.
fn not_opened(entry: &ScannedEntry, reason: Uncovered) -> ScannedEntry {
    let state = match entry.uncopied() {
        // A running command may just have deleted it, and its undo then needs the copy that the store has.
        Some(uncopied) if reason == Uncovered::InUse && entry.stored_content().is_some() => {
            Coverage::Uncopied(Uncopied { has_hold_failed: true, ..uncopied.clone() })
        }
        _ => Coverage::Uncovered(reason),
    };
    ScannedEntry { state, ..entry.clone() }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use onputer_workspace::EntryKind;

    use super::*;
    use crate::snapshot::baseline::LastRead;

    #[test]
    fn a_stored_file_that_is_gone_before_its_hold_keeps_its_copy() {
        let (root, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let workspace = Workspace::open(root.path(), &Default::default()).unwrap();
        let store = Store::new(data.path(), 1 << 30);
        let sha256 = ContentHash::of("video");
        let uncopied = Uncopied { last_read: Some(LastRead { sha256, is_stored: true }), ..Uncopied::default() };
        let entry =
            ScannedEntry { kind: EntryKind::File, stamp: Stamp::default(), state: Coverage::Uncopied(uncopied) };
        for path in ["gone.mp4", "gone/video.mp4"] {
            let mut baseline = Baseline::default();
            baseline.update_file(path, entry.clone());
            let deadline = Instant::now() + Duration::from_secs(600);
            assert!(take_holds(&workspace, &mut baseline, &store.holds(workspace.key()), false, deadline));
            assert_eq!(baseline.get(path).unwrap().stored_content(), Some(sha256), "{path}");
        }
    }
}
