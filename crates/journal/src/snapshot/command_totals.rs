//! Adding up what changed while one command ran.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use onputer_base::text::damage::{self, Damage};
use onputer_base::text::{brief_list, first_chars};
use onputer_workspace::change::{Change, Doubt, Node, Status};
use onputer_workspace::command_changes::{ChangedFile, CommandChanges, NotSaved};
use onputer_workspace::store::Contents;
use onputer_workspace::{list_changes, listed_name, private_top};

use super::changes::UnsavedChange;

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
    /// By the name under which each is listed.
    not_saved: BTreeMap<String, UnsavedChange>,
    /// The names of what was destroyed at a time when it may have been the owner's doing.
    doubted_losses: BTreeSet<String>,
    pub deleted_rebuilt_folders: BTreeSet<String>,
    damaged: BTreeMap<Damage, Vec<String>>,
    warnings: Vec<String>,
    pub has_overlapped: bool,
    pub has_outside_git_changed: bool,
}

/// What a path held when the command began, and what it holds now.
struct NetChange {
    before: Option<Node>,
    after: Option<Node>,
    doubts: Vec<Doubt>,
}

impl CommandTotals {
    pub fn has_changed(&self, path: &str) -> bool {
        self.net.contains_key(path)
    }

    pub fn is_charged_with(&self, path: &str) -> bool {
        self.net.get(path).is_some_and(|net| net.doubts.is_empty())
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn add_unsaved(&mut self, root: &Path, path: &str, mut unsaved: UnsavedChange, is_explained: bool) {
        let name = listed_name(root, path);
        let name = if unsaved.is_folder && !name.ends_with('/') { format!("{name}/") } else { name };
        if unsaved.is_loss && !is_explained {
            unsaved.is_loss = false;
            self.doubted_losses.insert(name.clone());
        }
        let known = self.not_saved.entry(name).or_insert(unsaved);
        if unsaved.is_loss {
            *known = unsaved;
        }
    }

    /// A command that ends by itself is no server that waited beside the owner, so any loss may well be its doing.
    pub fn admit_doubted_losses(&mut self) {
        for name in &self.doubted_losses {
            if let Some(unsaved) = self.not_saved.get_mut(name) {
                unsaved.is_loss = true;
            }
        }
    }

    pub fn add(&mut self, changes: &[Change<String>], doubts: &BTreeMap<String, Doubt>) {
        for change in changes {
            let doubt = change.path().and_then(|path| doubts.get(path));
            for step in change.steps() {
                let first_seen = || NetChange { before: step.before.cloned(), after: None, doubts: Vec::new() };
                let net = self.net.entry(step.path.clone()).or_insert_with(first_seen);
                net.after = step.after.cloned();
                net.doubts.extend(doubt.cloned());
            }
        }
    }

    /// Notes the signs of damaged text in changes that are the command's.
    pub fn look_for_damage<'a>(
        &mut self,
        root: &Path,
        changes: impl Iterator<Item = &'a Change<String>>,
        contents: &Contents,
    ) {
        let mut examined_bytes = 0;
        for step in changes.flat_map(Change::steps) {
            let (Some(old), Some(new)) = (step.before, step.after) else { continue };
            examined_bytes += old.size() + new.size();
            if examined_bytes <= MAX_EXAMINED_BYTES
                && private_top(root, step.path).is_none()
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

    /// Lifts the doubts about the changes within a span of microseconds, and says whether there were any.
    pub fn explain(&mut self, span: &RangeInclusive<i64>) -> bool {
        let mut has_explained = false;
        for net in self.net.values_mut() {
            let count = net.doubts.len();
            net.doubts.retain(|doubt| !doubt.is_explained_by(span));
            has_explained |= net.doubts.len() < count;
        }
        has_explained
    }

    pub fn report(&self, root: &Path) -> CommandChanges {
        let mut changes = Vec::new();
        for (path, NetChange { before, after, doubts }) in &self.net {
            let is_uncertain = !doubts.is_empty();
            match (before, after) {
                _ if Node::matches(before.as_ref(), after.as_ref()) => {}
                (Some(old), Some(new)) if old.is_folder() != new.is_folder() => {
                    changes.push((Change::at(path, before.clone(), None), is_uncertain));
                    changes.push((Change::at(path, None, after.clone()), is_uncertain));
                }
                _ => changes.push((Change::at(path, before.clone(), after.clone()), is_uncertain)),
            }
        }
        let mut changed_files = Vec::new();
        for listed in list_changes(root, &changes, |(change, _)| change) {
            let uncertain = listed.items.iter().any(|(_, is_uncertain)| *is_uncertain);
            changed_files.push(ChangedFile { path: listed.name, status: listed.status, uncertain });
        }
        changed_files.sort_by_key(|file| file.uncertain);
        // A file that was replaced by something that is not saved is on record as deleted. But its path is not empty,
        // so it is shown as modified.
        for file in changed_files.iter_mut().filter(|file| self.not_saved.contains_key(&file.path)) {
            if file.status == Status::Deleted {
                file.status = Status::Modified;
            }
        }
        let changed_files_omitted = cut(&mut changed_files, MAX_CHANGED_FILES, |file| &file.path);

        let mut not_saved = Vec::new();
        for (path, unsaved) in &self.not_saved {
            not_saved.push(NotSaved { path: path.clone(), reason: unsaved.reason, lost: unsaved.is_loss });
        }
        // Losses come first, and then the reasons that the user would least expect.
        not_saved.sort_by_key(|entry| (!entry.lost, entry.reason));
        let not_saved_omitted = cut(&mut not_saved, MAX_NOT_SAVED, |entry| &entry.path);

        let mut deleted_rebuilt_folders = Vec::from_iter(self.deleted_rebuilt_folders.iter().cloned());
        cut(&mut deleted_rebuilt_folders, NAMED_PATHS, |path| path);

        let damaged = self.damaged.iter().map(|(damage, paths)| {
            format!(
                "While it ran, {damage} in {}. If that was not meant, undo_changes takes it back.",
                brief_list(paths, NAMED_PATHS)
            )
        });
        let warnings = self.warnings.iter().cloned().chain(damaged).take(MAX_WARNINGS);
        CommandChanges {
            changed_files,
            changed_files_omitted,
            not_saved,
            not_saved_omitted,
            deleted_rebuilt_folders,
            overlapped: self.has_overlapped,
            outside_git_changed: self.has_outside_git_changed,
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
