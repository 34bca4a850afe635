//! What a command could destroy beyond undo, said before it runs.

use std::collections::BTreeMap;
use std::path::Path;

use onputer_workspace::command_changes::Uncovered;
use onputer_workspace::store::Hold;
use onputer_workspace::{EntryKind, databases, private_top};

use super::baseline::{Baseline, Coverage};
use super::copier::CopyJob;
use super::scan::is_shut_to_its_owner;

const NAMED_PLACES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum GapReason {
    /// The workspace could not be scanned, so nothing in it is covered.
    ScanFailed,
    /// The store or its disk has no room for a copy.
    NoRoom,
    /// The files are waiting for their copies, and nothing holds them meanwhile.
    NotCopiedYet,
    CloudPlaceholder,
    Unreadable,
    /// A program keeps changing them, or lets no other read them.
    InUse,
    /// As `NotCopiedYet`, but they are held by links, so only a write in place could not be undone.
    BeingCopied,
}

/// The files that undo does not cover for one reason.
#[derive(Clone, Debug)]
pub struct Gap {
    pub reason: GapReason,
    /// A folder that has not been listed counts as one file of no size.
    pub files: usize,
    /// Private files are left out of this, since a chat is told it.
    pub bytes: u64,
    /// The first few names in the root under which they lie. A folder's ends with a `/`.
    pub places: Vec<String>,
    pub has_more_places: bool,
}

impl Gap {
    pub(super) fn empty(reason: GapReason) -> Self {
        Self { reason, files: 0, bytes: 0, places: Vec::new(), has_more_places: false }
    }
}

impl GapReason {
    /// Whether a guarded command waits for the owner to accept the gap. The other kinds pass, or close no sooner for
    /// anything that the owner could do here.
    pub fn needs_acceptance(self) -> bool {
        !matches!(self, Self::InUse | Self::BeingCopied)
    }
}

/// The gravest gap comes first. `with_room` and `without_room` are the baseline's uncopied files.
pub fn find(root: &Path, baseline: &Baseline, with_room: &[CopyJob], without_room: &[CopyJob]) -> Vec<Gap> {
    let mut gaps = BTreeMap::new();
    for (jobs, has_room) in [(with_room, true), (without_room, false)] {
        for job in jobs {
            let reason = match job.hold() {
                _ if job.is_stored() => continue,
                Some(Hold::Clone) => continue,
                Some(Hold::Link) if job.is_object() => continue,
                _ if !has_room => GapReason::NoRoom,
                Some(Hold::Link) => GapReason::BeingCopied,
                None => GapReason::NotCopiedYet,
            };
            add(&mut gaps, root, reason, &job.path, job.size());
        }
    }
    for (path, entry) in baseline.exposed() {
        let is_folder = entry.kind == EntryKind::Directory;
        let reason = match entry.state {
            Coverage::Uncovered(Uncovered::TooLarge) => GapReason::NoRoom,
            Coverage::Uncovered(Uncovered::NotScannedYet) => GapReason::NotCopiedYet,
            Coverage::Uncovered(Uncovered::CloudPlaceholder) => GapReason::CloudPlaceholder,
            // No command can delete anything in a folder that is closed to it for good.
            Coverage::Uncovered(Uncovered::Unreadable) if !is_folder || is_shut_to_its_owner(entry.stamp) => {
                GapReason::Unreadable
            }
            Coverage::Uncovered(Uncovered::InUse) if databases::main_file(path) == path => GapReason::InUse,
            _ => continue,
        };
        if is_folder {
            add(&mut gaps, root, reason, &format!("{path}/"), 0);
        } else {
            add(&mut gaps, root, reason, path, entry.stamp.size);
        }
    }
    gaps.into_values().collect()
}

fn add(gaps: &mut BTreeMap<GapReason, Gap>, root: &Path, reason: GapReason, path: &str, bytes: u64) {
    let gap = gaps.entry(reason).or_insert(Gap::empty(reason));
    gap.files += 1;
    if private_top(root, path).is_none() {
        gap.bytes += bytes;
    }
    let place = path.split_inclusive('/').next().unwrap_or(path);
    if gap.places.iter().any(|known| known == place) {
        return;
    }
    if gap.places.len() < NAMED_PLACES {
        gap.places.push(place.to_owned());
    } else {
        gap.has_more_places = true;
    }
}
