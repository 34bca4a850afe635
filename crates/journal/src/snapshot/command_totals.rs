//! Adding up what changed while one command ran.

use std::collections::BTreeMap;

use onputer_base::text::damage::{self, Damage};
use onputer_base::text::{brief_list, first_chars};
use onputer_workspace::change::{Change, ImpliedFolders, Node, Status};
use onputer_workspace::command_changes::{ChangedFile, CommandChanges, NotSaved, Uncovered};
use onputer_workspace::store::Contents;

use super::changes::Observed;
use super::scan::ScanResult;

/// The report is one event of the log, so each list is bounded by its entries and by the bytes of their paths.
const MAX_CHANGED_FILES: usize = 30;
const MAX_NOT_SAVED: usize = 10;
const MAX_LIST_BYTES: usize = 3000;
const MAX_WARNINGS: usize = 6;
const WARNING_CHARS: usize = 400;
const NAMED_PATHS: usize = 3;
/// How much content one scan's changes may have before the rest is no longer looked at for damage.
const MAX_EXAMINED_BYTES: u64 = 64 * 1024 * 1024;

#[derive(Default)]
pub struct CommandTotals {
    net: BTreeMap<String, NetChange>,
    not_saved: BTreeMap<String, Uncovered>,
    damaged: BTreeMap<Damage, Vec<String>>,
    warnings: Vec<String>,
    pub has_overlapped: bool,
}

/// What a path held when the command began, and what it holds now.
struct NetChange {
    before: Option<Node>,
    after: Option<Node>,
}

impl CommandTotals {
    /// Begins the totals of a command that starts after this scan.
    pub fn after(scanned: &ScanResult) -> Self {
        let mut totals = Self::default();
        if !scanned.postponed.is_empty() {
            let mut tops: Vec<_> =
                scanned.postponed.iter().filter_map(|path| path.split_inclusive('/').next()).collect();
            tops.sort_unstable();
            tops.dedup();
            let places = brief_list(&tops, 2 * NAMED_PATHS);
            totals.warn(format!(
                "The workspace is large, so undo does not cover all of these yet: {places}. Each command covers more."
            ));
        }
        if scanned.is_store_full {
            totals.warn(
                "The store for undo, or its disk, is full, so some files are not covered; \
                 the user can raise snapshotMaxBytes.",
            );
        }
        totals
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn add(&mut self, Observed { saved, not_saved }: &Observed, contents: &Contents) {
        self.not_saved.extend(not_saved.clone());
        let mut examined_bytes = 0;
        for step in saved.changes.iter().flat_map(Change::steps) {
            let first_seen = || NetChange { before: step.before.cloned(), after: None };
            self.net.entry(step.path.clone()).or_insert_with(first_seen).after = step.after.cloned();
            let (Some(old), Some(new)) = (step.before, step.after) else { continue };
            examined_bytes += old.size() + new.size();
            if examined_bytes <= MAX_EXAMINED_BYTES
                && let (Some(old), Some(new)) = (old.content(), new.content())
                && old != new
                && let (Ok(old), Ok(new)) = (contents.read(old), contents.read(new))
            {
                for damage in damage::damage(&old, &new) {
                    self.damaged.entry(damage).or_default().push(step.path.clone());
                }
            }
        }
    }

    pub fn into_report(self) -> CommandChanges {
        let mut changes = Vec::new();
        for (path, NetChange { before, after }) in self.net {
            match (&before, &after) {
                _ if before == after => {}
                (Some(old), Some(new)) if old.is_folder() != new.is_folder() => {
                    changes.extend([Change::at(path.clone(), before, None), Change::at(path, None, after)]);
                }
                _ => changes.push(Change::at(path, before, after)),
            }
        }
        let implied = ImpliedFolders::of(&changes);
        let mut changed_files: Vec<_> = changes
            .iter()
            .filter_map(|change| Some(ChangedFile { path: implied.name(change)?, status: change.status() }))
            .collect();
        // A file that was replaced by something that is not saved is on record as deleted. But its path is not empty,
        // so it is shown as modified.
        for file in changed_files.iter_mut().filter(|file| self.not_saved.contains_key(&file.path)) {
            if file.status == Status::Deleted {
                file.status = Status::Modified;
            }
        }
        let changed_files_omitted = cut(&mut changed_files, MAX_CHANGED_FILES, |file| &file.path);

        let mut not_saved: Vec<_> =
            self.not_saved.into_iter().map(|(path, reason)| NotSaved { path, reason }).collect();
        // The reasons that the user would least expect come first.
        not_saved.sort_by_key(|entry| entry.reason);
        let not_saved_omitted = cut(&mut not_saved, MAX_NOT_SAVED, |entry| &entry.path);

        let damaged = self.damaged.into_iter().map(|(damage, paths)| {
            format!(
                "While it ran, {damage} in {}. If that was not meant, undo_changes takes it back.",
                brief_list(&paths, NAMED_PATHS)
            )
        });
        let warnings = self.warnings.into_iter().chain(damaged).take(MAX_WARNINGS);
        CommandChanges {
            changed_files,
            changed_files_omitted,
            not_saved,
            not_saved_omitted,
            overlapped: self.has_overlapped,
            warnings: warnings.map(|warning| first_chars(&warning, WARNING_CHARS).to_owned()).collect(),
        }
    }
}

/// Shortens a list to `most` items and `MAX_LIST_BYTES` of paths, and says how many items were left out.
fn cut<T>(items: &mut Vec<T>, most: usize, path: impl Fn(&T) -> &String) -> usize {
    let mut bytes = 0;
    let fitting = items.iter().take(most).take_while(|item| {
        bytes += path(item).len();
        bytes <= MAX_LIST_BYTES
    });
    let kept = fitting.count();
    items.drain(kept..).count()
}
