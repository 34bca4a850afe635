//! Comparing a workspace with its baseline, saving the small files that are new, and bringing the baseline up to date.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::sync::OnceLock;
use std::time::Instant;

use onputer_base::hash::ContentHash;
use onputer_base::parallel;
use onputer_workspace::change::{Identity, Node};
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::rebuilt_folders::{has_rebuilt_contents, has_rebuilt_name};
use onputer_workspace::store::Saver;
use onputer_workspace::survey::{Folder, Listed};
use onputer_workspace::{Stamp, Workspace, fold, join, split};

use super::baseline::{Baseline, Coverage, Listing, ScannedEntry, Uncopied};
use super::examiner::{Examiner, why_not_opened};
use crate::repository::{GitFile, GitPath};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A scan before a command covers all that it can.
    Prepare,
    /// In a scan that looks for a command's changes, a folder that was not covered stays out. Otherwise the old files
    /// in it would look new, and an undo would delete them.
    Compare,
    /// As `Compare`, but another scan is sure to follow, which is left the large files that are still being written.
    Glance,
}

pub struct ScanRequest<'a> {
    pub purpose: Purpose,
    /// After this, the files that can wait are left uncopied.
    pub reading_deadline: Instant,
    /// After this, no folder is entered that a comparison could do without.
    pub listing_deadline: Instant,
    /// If given, only these paths are looked at. They are folded, and include the folders above them.
    pub focus: Option<&'a HashSet<String>>,
    /// Whether the history shows that a folder is more than a tool's output. Such a folder is covered even if it looks
    /// rebuilt, or a chat could uncover any folder by giving it the name or the mark of one.
    pub has_held_work: &'a (dyn Fn(&str) -> bool + Sync),
}

#[derive(Default)]
pub struct Difference {
    pub before: Option<ScannedEntry>,
    pub after: Option<ScannedEntry>,
}

pub type Differences = BTreeMap<String, Difference>;

pub fn entries_before(differences: &Differences) -> impl Iterator<Item = &ScannedEntry> {
    differences.values().filter_map(|difference| difference.before.as_ref())
}

pub fn entries_after(differences: &Differences) -> impl Iterator<Item = &ScannedEntry> {
    differences.values().filter_map(|difference| difference.after.as_ref())
}

/// The files that the scan has left uncopied, with their paths.
pub fn uncopied_after(differences: &Differences) -> Vec<(&String, &ScannedEntry)> {
    let entries = differences.iter().filter_map(|(path, difference)| Some((path, difference.after.as_ref()?)));
    entries.filter(|(_, after)| after.uncopied().is_some()).collect()
}

struct Scan<'a> {
    request: &'a ScanRequest<'a>,
    workspace: &'a Workspace,
    baseline: &'a Baseline,
    examiner: Examiner<'a>,
    /// The identities of the folders that the baseline covers. Few scans need them.
    covered_folders: OnceLock<HashSet<Identity>>,
}

/// What the visit to one folder has found, for `apply` to put into the baseline.
enum Update {
    Listed {
        folder: String,
        /// The names whose entries differ from the baseline's. A name that is gone has `None`.
        entries: Vec<(String, Option<ScannedEntry>)>,
        settled_stamp: Option<Stamp>,
    },
    NotListed {
        folder: String,
        reason: Uncovered,
    },
}

/// Brings the baseline up to date with the workspace, and gives what differed. The caller must hold the store.
pub fn scan(
    workspace: &Workspace,
    baseline: &mut Baseline,
    saver: Saver<'_>,
    request: &ScanRequest<'_>,
) -> io::Result<Differences> {
    let purpose = request.purpose;
    let identity = match workspace.root_identity() {
        Ok(identity) => identity,
        // The command has removed the root itself.
        Err(error) if error.kind() == io::ErrorKind::NotFound && purpose != Purpose::Prepare => {
            let entries = baseline.listing_mut("").entries.keys().map(|name| (name.clone(), None)).collect();
            let update = Update::Listed { folder: String::new(), entries, settled_stamp: None };
            return apply(baseline, vec![update], &HashSet::new(), purpose);
        }
        Err(error) => return Err(error),
    };
    let examiner = Examiner::new(&saver, purpose, request.reading_deadline);
    let scan = Scan { request, workspace, baseline, examiner, covered_folders: OnceLock::new() };
    let updates = parallel::descend(String::new(), |folder| scan.visit(folder));
    let refused = saver.finish();
    if purpose == Purpose::Prepare {
        baseline.set_root_identity(identity);
    }
    apply(baseline, updates, &refused, purpose)
}

impl Scan<'_> {
    /// Gives the folders to visit next, too.
    fn visit(&self, path: &str) -> (Update, Vec<String>) {
        let known = self.baseline.listings.get(path);
        let is_needed = path.is_empty() || (self.request.purpose != Purpose::Prepare && known.is_some());
        let listed = if Instant::now() >= self.request.listing_deadline && !is_needed {
            Err(Uncovered::NotScannedYet)
        } else {
            self.list(path, known)
        };
        let folder = path.to_owned();
        match listed {
            Ok(listed) => listed,
            // A command can open such a folder again, and then its listing is all that says what was in it.
            Err(Uncovered::Unreadable) if known.is_some() && self.stamp_of(path).is_some_and(is_shut_to_its_owner) => {
                (Update::Listed { folder, entries: Vec::new(), settled_stamp: None }, Vec::new())
            }
            Err(reason) => (Update::NotListed { folder, reason }, Vec::new()),
        }
    }

    fn list(&self, path: &str, known: Option<&Listing>) -> Result<(Update, Vec<String>), Uncovered> {
        // A folder that has been covered stays so, whatever a command puts into it.
        let may_be_rebuilt = !path.is_empty() && known.is_none();
        if may_be_rebuilt && has_rebuilt_name(split(path).1) && !self.must_stay_covered(path) {
            return Err(Uncovered::Rebuilt);
        }
        let folder = Folder::open(self.workspace, path).map_err(why_not_opened)?;
        let git_kind = GitPath::of(path).map(GitPath::kind);
        // No object is ever changed in place, so a folder of them need not be listed unless it has changed itself.
        let mut settled_stamp = None;
        if git_kind == Some(GitFile::Object) && self.request.focus.is_none() {
            settled_stamp = folder.stamp().ok().filter(|stamp| stamp.is_settled(self.examiner.started));
            if settled_stamp.is_some() && settled_stamp == known.and_then(|known| known.settled_stamp) {
                return Ok((
                    Update::Listed { folder: path.to_owned(), entries: Vec::new(), settled_stamp },
                    Vec::new(),
                ));
            }
        }
        let is_in_focus = |name: &str| self.request.focus.is_none_or(|focus| focus.contains(&fold(&join(path, name))));
        let is_transient =
            |name: &str| git_kind.is_some() && GitFile::of(&join(path, name)) == Some(GitFile::Transient);
        let listed = folder.list(|name| is_in_focus(name) && !is_transient(name)).map_err(why_not_opened)?;
        if may_be_rebuilt
            && self.request.focus.is_none()
            && has_rebuilt_contents(listed.iter().map(|seen| seen.name.as_str()))
            && !self.must_stay_covered(path)
        {
            return Err(Uncovered::Rebuilt);
        }

        let mut entries = self.examiner.examine_all(&folder, path, &listed, known);
        let below = folders_below(path, &listed, &entries, known);
        if let Some(known) = known {
            entries
                .extend(gone_names(known, &listed).filter(|name| is_in_focus(name)).map(|name| (name.clone(), None)));
        }
        if !below.is_empty() {
            settled_stamp = None;
        }
        Ok((Update::Listed { folder: path.to_owned(), entries, settled_stamp }, below))
    }

    /// Whether a folder that looks rebuilt is known to be more than that.
    fn must_stay_covered(&self, path: &str) -> bool {
        (self.request.has_held_work)(path) || self.was_covered_elsewhere(path)
    }

    fn was_covered_elsewhere(&self, path: &str) -> bool {
        let Some(Stamp { identity, .. }) = self.stamp_of(path) else { return false };
        // Without a time of birth, a new folder often has the identity of one just deleted.
        if identity.born == 0 || self.baseline.get(path).is_some_and(|entry| entry.stamp.identity == identity) {
            return false;
        }
        self.covered_folders.get_or_init(|| self.baseline.covered_folders().collect()).contains(&identity)
    }

    fn stamp_of(&self, path: &str) -> Option<Stamp> {
        let (parent, name) = split(path);
        Folder::open(self.workspace, parent).and_then(|folder| folder.stamp_of(name)).ok()
    }
}

/// Whether a folder's mode keeps its own owner from listing it. Unlike other bars, a command can lift that one.
pub fn is_shut_to_its_owner(stamp: Stamp) -> bool {
    const OWNER_READS_AND_ENTERS: u32 = 0o500;
    stamp.mode.is_some_and(|mode| mode & OWNER_READS_AND_ENTERS != OWNER_READS_AND_ENTERS)
}

/// The folders to list, of a folder in which `changed` are the entries that differ from `known`.
fn folders_below(
    path: &str,
    listed: &[Listed],
    changed: &[(String, Option<ScannedEntry>)],
    known: Option<&Listing>,
) -> Vec<String> {
    let changed: BTreeMap<_, _> = changed.iter().map(|(name, entry)| (name, entry.as_ref())).collect();
    let mut below = Vec::new();
    for seen in listed.iter().filter(|seen| seen.is_folder_on_this_computer) {
        let entry = changed.get(&seen.name).copied().unwrap_or_else(|| known?.entries.get(&seen.name));
        if entry.is_some_and(ScannedEntry::is_listed_folder) {
            below.push(join(path, &seen.name));
        }
    }
    below
}

fn gone_names<'a>(known: &'a Listing, listed: &'a [Listed]) -> impl Iterator<Item = &'a String> {
    let is_none_gone =
        listed.iter().filter(|seen| known.entries.contains_key(&seen.name)).count() == known.entries.len();
    let present: HashSet<_> =
        if is_none_gone { HashSet::new() } else { listed.iter().map(|seen| &seen.name).collect() };
    known.entries.keys().filter(move |name| !is_none_gone && !present.contains(name))
}

/// Puts the updates into the baseline. A folder's update must come before those of the folders in it. `refused` are the
/// contents that the store had no room for.
fn apply(
    baseline: &mut Baseline,
    updates: Vec<Update>,
    refused: &HashSet<ContentHash>,
    purpose: Purpose,
) -> io::Result<Differences> {
    let mut not_listed = BTreeMap::new();
    for update in &updates {
        if let Update::NotListed { folder, reason } = update {
            if folder.is_empty() {
                return Err(io::Error::other("the workspace root cannot be listed"));
            }
            // What cannot be seen now is not known to have changed.
            if purpose == Purpose::Prepare || !baseline.listings.contains_key(folder) {
                not_listed.insert(folder.clone(), *reason);
            }
        }
    }
    let mut differences = Differences::new();
    for update in updates {
        let Update::Listed { folder, entries, settled_stamp } = update else { continue };
        baseline.listing_mut(&folder).settled_stamp = settled_stamp;
        for (name, mut entry) in entries {
            if let (Some(entry), Some(reason)) = (&mut entry, not_listed.remove(&join(&folder, &name))) {
                entry.state = Coverage::Uncovered(reason);
            }
            set(baseline, &mut differences, &folder, &name, entry, refused);
        }
    }
    for (path, reason) in not_listed {
        let entry =
            baseline.get(&path).map(|entry| ScannedEntry { state: Coverage::Uncovered(reason), ..entry.clone() });
        let (folder, name) = split(&path);
        set(baseline, &mut differences, folder, name, entry, refused);
    }
    Ok(differences)
}

fn set(
    baseline: &mut Baseline,
    differences: &mut Differences,
    folder: &str,
    name: &str,
    entry: Option<ScannedEntry>,
    refused: &HashSet<ContentHash>,
) {
    let path = join(folder, name);
    if baseline.get(&path) == entry.as_ref() {
        return;
    }
    let mut kept = entry.clone();
    // This change can still be undone, since that needs only the content from before it.
    if let Some(kept) = &mut kept
        && kept.node().and_then(Node::content).is_some_and(|hash| refused.contains(&hash))
    {
        kept.state = Coverage::Uncopied(Uncopied::default());
    }
    baseline.set(folder, name, kept, &mut |path, old| {
        differences.entry(path).or_insert(Difference { before: Some(old), after: None });
    });
    differences.entry(path).or_default().after = entry;
}
