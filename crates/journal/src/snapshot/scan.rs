//! Comparing a workspace with its baseline, saving what is new, and bringing the baseline up to date.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::sync::Arc;
use std::time::Instant;

use onputer_base::hash::ContentHash;
use onputer_base::parallel;
use onputer_workspace::change::Node;
use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::ignore_files::{self, IgnoreFile};
use onputer_workspace::store::{Saver, Store};
use onputer_workspace::survey::{Folder, Listed, Privacy};
use onputer_workspace::{EntryKind, FileError, Stamp, Workspace, fold, join, split};

use super::baseline::{Baseline, Coverage, Listing, Rules, ScannedEntry};

const MAX_CONTENT_BYTES: u64 = 64 * 1024 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A scan before a command reads the ignore rules anew, and covers all that it can.
    Prepare,
    /// In a scan during or after a command, what was covered stays so, and what was not stays out. Otherwise a changed
    /// `.gitignore` would make old files look new, and an undo would delete them.
    Compare,
}

pub struct ScanRequest<'a> {
    pub purpose: Purpose,
    /// After this no file is read, and no folder entered, that a comparison could do without.
    pub deadline: Instant,
    /// If given, only these paths are looked at. They are folded, and include the folders above them.
    pub focus: Option<&'a HashSet<String>>,
}

#[derive(Default)]
pub struct Difference {
    pub before: Option<ScannedEntry>,
    pub after: Option<ScannedEntry>,
}

#[derive(Default)]
pub struct ScanResult {
    /// What differs from the baseline, by path. Only a comparison fills this in.
    pub differences: BTreeMap<String, Difference>,
    /// The files and folders for which there was no time.
    pub postponed: Vec<String>,
    pub is_store_full: bool,
}

struct Scan<'a> {
    request: ScanRequest<'a>,
    workspace: &'a Workspace,
    baseline: &'a Baseline,
    saver: Saver<'a>,
    started: i64,
}

struct Visit {
    path: String,
    /// The ignore files of the folders above, outermost first.
    ignore_files: Vec<Arc<IgnoreFile>>,
    have_rules_changed: bool,
}

/// What the visit to one folder has found, for `apply` to put into the baseline.
enum Update {
    Listed {
        folder: String,
        rules: Rules,
        /// The names whose entries differ from the baseline's. A name that is gone has `None`.
        entries: Vec<(String, Option<ScannedEntry>)>,
        /// The names that were left out for lack of time or of room, of which the user is warned.
        uncovered: Vec<(String, Uncovered)>,
    },
    NotListed {
        folder: String,
        reason: Uncovered,
    },
}

/// What the deny rules and the ignore rules say of an entry.
enum Admission {
    Admitted,
    Excluded(Uncovered),
    /// The entry is one of the server's own files, of which the baseline keeps no trace.
    Own,
}

/// Brings the baseline up to date with the workspace, and saves the new contents. The caller must hold the store.
pub fn scan(
    workspace: &Workspace,
    baseline: &mut Baseline,
    store: &Store,
    request: ScanRequest<'_>,
) -> io::Result<ScanResult> {
    let purpose = request.purpose;
    let identity = match workspace.root_identity() {
        Ok(identity) => identity,
        // The command has removed the root itself.
        Err(error) if error.kind() == io::ErrorKind::NotFound && purpose == Purpose::Compare => {
            let entries = baseline.listing_mut("").entries.keys().map(|name| (name.clone(), None)).collect();
            let update = Update::Listed { folder: String::new(), rules: Rules::Absent, entries, uncovered: Vec::new() };
            return apply(baseline, vec![update], &HashSet::new(), purpose);
        }
        Err(error) => return Err(error),
    };
    let scan = Scan { request, workspace, baseline, saver: store.saver(), started: Stamp::now() };
    let root = Visit { path: String::new(), ignore_files: Vec::new(), have_rules_changed: false };
    let updates = parallel::descend(root, |visit| scan.visit(visit));
    let refused = scan.saver.finish();
    if purpose == Purpose::Prepare {
        baseline.set_root_identity(identity);
    }
    apply(baseline, updates, &refused, purpose)
}

impl Scan<'_> {
    fn visit(&self, visit: &Visit) -> (Update, Vec<Visit>) {
        let known = self.baseline.listings.get(&visit.path);
        let is_needed = visit.path.is_empty() || (self.request.purpose == Purpose::Compare && known.is_some());
        let reason = if self.is_late() && !is_needed {
            Uncovered::NotScannedYet
        } else {
            match self.list(visit, known) {
                Ok(listed) => return listed,
                Err(_) => Uncovered::Unreadable,
            }
        };
        (Update::NotListed { folder: visit.path.clone(), reason }, Vec::new())
    }

    fn list(&self, visit: &Visit, known: Option<&Listing>) -> io::Result<(Update, Vec<Visit>)> {
        let folder = Folder::open(self.workspace, &visit.path)?;
        let is_in_focus =
            |name: &str| self.request.focus.is_none_or(|focus| focus.contains(&fold(&join(&visit.path, name))));
        let listed = folder.list(|name| name == ignore_files::FILE_NAME || is_in_focus(name))?;
        let (rules, are_new) = self.rules(&folder, &visit.path, &listed, known);
        let have_rules_changed = visit.have_rules_changed || (are_new && self.request.purpose == Purpose::Prepare);
        let mut ignore_files = visit.ignore_files.clone();
        if let Rules::Present(file) = &rules {
            ignore_files.push(file.clone());
        }

        let mut entries = Vec::new();
        let mut uncovered = Vec::new();
        let mut below = Vec::new();
        let mut known_count = 0;
        for seen in listed.iter().filter(|seen| is_in_focus(&seen.name)) {
            let old = known.and_then(|listing| listing.entries.get(&seen.name));
            known_count += usize::from(old.is_some());
            let comparable = old.filter(|old| old.kind == seen.kind);
            // A folder that a cloud has taken back since the last scan is not listed, and keeps its old listing. All
            // that is in it would otherwise look deleted.
            if self.request.purpose == Purpose::Compare
                && comparable.is_some_and(ScannedEntry::is_listed_folder)
                && folder.is_placeholder(seen)
            {
                continue;
            }
            let admission = match comparable {
                Some(old) if !have_rules_changed => earlier_admission(old),
                _ => judge(&folder, &visit.path, seen, &ignore_files),
            };
            let state = match admission {
                Admission::Admitted => self.examine(&folder, seen, comparable),
                Admission::Excluded(reason) => Coverage::Uncovered(reason),
                Admission::Own => {
                    if old.is_some() {
                        entries.push((seen.name.clone(), None));
                    }
                    continue;
                }
            };
            let entry = ScannedEntry { kind: seen.kind, stamp: seen.stamp, state };
            if let Coverage::Uncovered(reason @ (Uncovered::NotScannedYet | Uncovered::StoreFull)) = entry.state {
                uncovered.push((seen.name.clone(), reason));
            }
            if entry.is_listed_folder() {
                let path = join(&visit.path, &seen.name);
                below.push(Visit { path, ignore_files: ignore_files.clone(), have_rules_changed });
            }
            // A folder's times change with every file in it, and its listing says more.
            let is_same_folder =
                |old: &ScannedEntry| old.is_listed_folder() && old.stamp.identity == entry.stamp.identity;
            if !old.is_some_and(|old| old.state == entry.state && (old.stamp == entry.stamp || is_same_folder(old))) {
                entries.push((seen.name.clone(), Some(entry)));
            }
        }
        if let Some(known) = known
            && known_count < known.entries.len()
        {
            let present: HashSet<_> = listed.iter().map(|seen| &seen.name).collect();
            let gone = known.entries.keys().filter(|name| !present.contains(name) && is_in_focus(name));
            entries.extend(gone.map(|name| (name.clone(), None)));
        }
        Ok((Update::Listed { folder: visit.path.clone(), rules, entries, uncovered }, below))
    }

    /// A folder's own rules, and whether they differ from those that its entries were judged by.
    fn rules(&self, folder: &Folder<'_>, path: &str, listed: &[Listed], known: Option<&Listing>) -> (Rules, bool) {
        let old = known.map(|listing| listing.rules.clone()).unwrap_or_default();
        if self.request.purpose == Purpose::Compare && !matches!(old, Rules::NotRead) {
            return (old, false);
        }
        match (folder.ignore_source(listed), old) {
            (None, Rules::Absent) => (Rules::Absent, false),
            (None, _) => (Rules::Absent, true),
            (Some(source), Rules::Present(file)) if file.source == source => (Rules::Present(file), false),
            (Some(source), _) => (Rules::Present(IgnoreFile::parse(path, source).into()), true),
        }
    }

    /// Works out the state of an entry that no rule keeps out. A file is read only if its old state cannot be trusted.
    fn examine(&self, folder: &Folder<'_>, seen: &Listed, old: Option<&ScannedEntry>) -> Coverage {
        let is_comparison = self.request.purpose == Purpose::Compare;
        let is_folder = seen.kind == EntryKind::Directory;
        if let Some(old) = old {
            let is_unchanged = old.stamp == seen.stamp;
            let keeps_state = match old.state {
                Coverage::Saved { is_settled, .. } => is_settled && is_unchanged && !is_folder,
                // A folder that was never listed stays out of a comparison, since all that is in it would look new.
                Coverage::Uncovered(_) => is_comparison && (is_unchanged || is_folder),
            };
            if keeps_state {
                return old.state.clone();
            }
        }
        match self.node(folder, seen, old) {
            Ok(node) => Coverage::Saved { node, is_settled: is_folder || seen.stamp.is_settled(self.started) },
            Err(reason) => Coverage::Uncovered(reason),
        }
    }

    fn node(&self, folder: &Folder<'_>, seen: &Listed, old: Option<&ScannedEntry>) -> Result<Node, Uncovered> {
        match seen.kind {
            _ if !seen.is_reachable => Err(Uncovered::Unreadable),
            _ if folder.is_placeholder(seen) => Err(Uncovered::CloudPlaceholder),
            EntryKind::Directory => Ok(Node::folder(seen.stamp.mode)),
            // Making a link takes a privilege on Windows, so it could not be brought back.
            EntryKind::Link if cfg!(unix) => {
                folder.link_target(&seen.name).map(|target| Node::Link { target }).map_err(|_| Uncovered::Unreadable)
            }
            EntryKind::Link | EntryKind::Special => Err(Uncovered::Special),
            EntryKind::File => self.save(folder, seen, old),
        }
    }

    fn save(&self, folder: &Folder<'_>, seen: &Listed, old: Option<&ScannedEntry>) -> Result<Node, Uncovered> {
        if seen.stamp.size > MAX_CONTENT_BYTES {
            return Err(Uncovered::TooLarge);
        }
        // A file that has changed is read even if the store is full, since it may hold what the store has already. Any
        // other would be read in vain at each scan.
        let is_worth_a_try = self.request.purpose == Purpose::Compare
            || old.is_some_and(|old| old.node().is_some() || old.stamp != seen.stamp);
        if !is_worth_a_try && !self.saver.has_room(seen.stamp.size) {
            return Err(Uncovered::StoreFull);
        }
        // However late it is, a file that was covered stays so, or its saved content could never come back.
        let is_covered = self.request.purpose == Purpose::Compare && old.is_some_and(|old| old.node().is_some());
        if self.is_late() && !is_covered {
            return Err(Uncovered::NotScannedYet);
        }
        let bytes = folder.read(&seen.name, MAX_CONTENT_BYTES).map_err(|error| match error {
            FileError::FileTooLarge { .. } => Uncovered::TooLarge,
            _ => Uncovered::Unreadable,
        })?;
        let sha256 = ContentHash::of(&bytes);
        if old.and_then(ScannedEntry::node).and_then(Node::content) != Some(sha256) {
            self.saver.add(sha256, &bytes);
        }
        Ok(Node::File { sha256, size: bytes.len() as u64, mode: seen.stamp.mode, attributes: None })
    }

    fn is_late(&self) -> bool {
        Instant::now() >= self.request.deadline
    }
}

/// `ignore_files` are those of the folder at `folder_path` and of the folders above it, outermost first.
fn judge(folder: &Folder<'_>, folder_path: &str, seen: &Listed, ignore_files: &[Arc<IgnoreFile>]) -> Admission {
    match folder.privacy(&seen.name) {
        Privacy::Own => Admission::Own,
        Privacy::Denied => Admission::Excluded(Uncovered::Denied),
        Privacy::Open => {
            let path = join(folder_path, &seen.name);
            let is_folder = seen.kind == EntryKind::Directory;
            if ignore_files::is_ignored(ignore_files.iter().map(AsRef::as_ref), &path, is_folder) {
                Admission::Excluded(Uncovered::Ignored)
            } else {
                Admission::Admitted
            }
        }
    }
}

/// The admission that an entry of the baseline was given when it was last judged.
fn earlier_admission(old: &ScannedEntry) -> Admission {
    match old.state {
        Coverage::Uncovered(reason @ (Uncovered::Denied | Uncovered::Ignored)) => Admission::Excluded(reason),
        _ => Admission::Admitted,
    }
}

/// Puts the updates into the baseline. A folder's update must come before those of the folders in it.
fn apply(
    baseline: &mut Baseline,
    updates: Vec<Update>,
    refused: &HashSet<ContentHash>,
    purpose: Purpose,
) -> io::Result<ScanResult> {
    let mut scanned = ScanResult { is_store_full: !refused.is_empty(), ..ScanResult::default() };
    let mut set = |baseline: &mut Baseline, folder: &str, name: &str, entry: Option<ScannedEntry>| {
        let mut kept = entry.clone();
        // The store had no room for the new content. This change can still be undone, since that needs only the content
        // from before it, but the next one cannot.
        if let Some(kept) = &mut kept
            && kept.node().and_then(Node::content).is_some_and(|hash| refused.contains(&hash))
        {
            kept.state = Coverage::Uncovered(Uncovered::StoreFull);
        }
        if purpose == Purpose::Prepare {
            return baseline.set(folder, name, kept, &mut |_, _| {});
        }
        let differences = &mut scanned.differences;
        baseline.set(folder, name, kept, &mut |path, old| {
            differences.entry(path).or_insert(Difference { before: Some(old), after: None });
        });
        differences.entry(join(folder, name)).or_default().after = entry;
    };
    for update in updates {
        match update {
            Update::Listed { folder, rules, entries, uncovered } => {
                baseline.listing_mut(&folder).rules = rules;
                for (name, entry) in entries {
                    set(baseline, &folder, &name, entry);
                }
                for (name, reason) in uncovered {
                    match reason {
                        Uncovered::StoreFull => scanned.is_store_full = true,
                        _ => scanned.postponed.push(join(&folder, &name)),
                    }
                }
            }
            Update::NotListed { folder, .. } if folder.is_empty() => {
                return Err(io::Error::other("the workspace root cannot be listed"));
            }
            // What cannot be seen now is not known to have changed.
            Update::NotListed { folder, .. }
                if purpose == Purpose::Compare && baseline.listings.contains_key(&folder) => {}
            Update::NotListed { folder, reason } => {
                let (parent, name) = split(&folder);
                let entry = baseline.listing_mut(parent).entries.get(name).cloned();
                set(
                    baseline,
                    parent,
                    name,
                    entry.map(|entry| ScannedEntry { state: Coverage::Uncovered(reason), ..entry }),
                );
                if reason == Uncovered::NotScannedYet {
                    scanned.postponed.push(format!("{folder}/"));
                }
            }
        }
    }
    Ok(scanned)
}
