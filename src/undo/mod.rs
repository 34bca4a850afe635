//! Reversing saved batches on top of whatever the files hold now. Knows nothing of where the batches are kept.

mod merge;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    error_code::{Coded, ErrorCode},
    text::brief_list,
    workspace::{Batch, Change, FileError, Plan, Version, WorkspacePath, Writer, fold},
};

#[derive(Debug, thiserror::Error)]
pub enum UndoError {
    #[error(
        "later changes conflict with the undo in {0}, so nothing was written; undo the later calls first, or edit by hand"
    )]
    UndoConflict(String),
    #[error(transparent)]
    File(#[from] FileError),
}

impl Coded for UndoError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::UndoConflict(_) => ErrorCode::UndoConflict,
            Self::File(error) => error.code(),
        }
    }
}

/// The files as they would be after the batches reversed so far.
pub struct Undo<'a> {
    writer: &'a Writer<'a>,
    files: BTreeMap<WorkspacePath, Slot>,
    /// The first spelling met of each folded name.
    spellings: HashMap<String, WorkspacePath>,
    prune: BTreeSet<WorkspacePath>,
    conflicts: BTreeSet<String>,
}

struct Slot {
    on_disk: Option<Version>,
    /// Its `path` stays that of the file it came from, which tells a move from a creation.
    planned: Option<Version>,
}

impl<'a> Undo<'a> {
    pub fn new(writer: &'a Writer<'a>) -> Self {
        Self {
            writer,
            files: BTreeMap::new(),
            spellings: HashMap::new(),
            prune: BTreeSet::new(),
            conflicts: BTreeSet::new(),
        }
    }

    /// Takes the batches latest first.
    pub fn reverse(&mut self, batch: Batch) -> Result<(), FileError> {
        self.prune.extend(batch.new_folders);
        for change in batch.changes.into_iter().rev() {
            let path = change.after.as_ref().or(change.before.as_ref()).map(|version| version.path.to_string());
            if !self.reverse_change(change)? {
                self.conflicts.extend(path);
            }
        }
        Ok(())
    }

    /// False if it conflicts. What has been undone already is left as it is.
    fn reverse_change(&mut self, Change { before, after }: Change) -> Result<bool, FileError> {
        let current = match &after {
            Some(after) => self.slot(&after.path)?.take(),
            None => None,
        };
        let Some(before) = before else {
            return Ok(current.zip(after).is_none_or(|(current, after)| current.bytes == after.bytes));
        };
        let home = self.slot(&before.path)?;
        match (current, after, home.as_ref()) {
            (None, _, Some(present)) => return Ok(present.bytes == before.bytes),
            (None, None, None) => *home = Some(before),
            (Some(mut current), Some(after), None) => {
                let Some(bytes) = merge::merge(&after.bytes, &current.bytes, &before.bytes) else { return Ok(false) };
                current.bytes = bytes;
                if current.mode == after.mode {
                    current.mode = before.mode;
                }
                *home = Some(current);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn slot(&mut self, path: &WorkspacePath) -> Result<&mut Option<Version>, FileError> {
        let mut on_disk = None;
        if !self.files.contains_key(path) {
            let folded = fold(path.as_str());
            on_disk = self.writer.read_beside(path, self.spellings.get(&folded))?;
            self.spellings.entry(folded).or_insert_with(|| path.clone());
        }
        Ok(&mut self.files.entry(path.clone()).or_insert_with(|| Slot { planned: on_disk.clone(), on_disk }).planned)
    }

    pub fn into_plan(self) -> Result<Plan, UndoError> {
        if !self.conflicts.is_empty() {
            return Err(UndoError::UndoConflict(brief_list(&Vec::from_iter(self.conflicts), 50)));
        }
        let (gone, kept): (Vec<_>, Vec<_>) = self.files.into_iter().partition(|(_, slot)| slot.planned.is_none());
        let mut gone: BTreeMap<_, _> =
            gone.into_iter().filter_map(|(path, slot)| Some((path, slot.on_disk?))).collect();
        let mut changes = Vec::new();
        for (path, Slot { on_disk, planned }) in kept {
            let before = on_disk.or_else(|| gone.remove(&planned.as_ref()?.path));
            let after = planned.map(|planned| planned.at(path));
            if before != after {
                changes.push(Change { before, after });
            }
        }
        changes.extend(gone.into_values().map(|before| Change { before: Some(before), after: None }));
        changes.sort_by_cached_key(|change| change.steps().last().map(|step| step.path.to_owned()));
        Ok(Plan { changes, prune: self.prune })
    }
}
