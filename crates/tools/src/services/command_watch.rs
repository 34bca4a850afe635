//! Connecting the snapshot to the history: watching commands, resuming after a crash, and deleting old data.

use std::{io, mem};

use onputer_journal::history::retention;
use onputer_journal::log::Operation;
use onputer_journal::snapshot::{Interruption, Watch};
use onputer_workspace::command_changes::CommandChanges;
use onputer_workspace::store::Needed;

use super::Services;

impl Services {
    /// Saves the workspace before a command. `None` if snapshots are off, or fail, which never stops a command.
    pub fn watch(&self, workspace_id: usize, operation: &Operation) -> io::Result<Option<Watch>> {
        self.abandon_watches(workspace_id);
        if !self.settings.takes_snapshots() {
            return Ok(None);
        }
        match self.snapshots.watch(workspace_id, operation.clone()) {
            Ok(watch) => {
                if let Err(error) = operation.record_watch() {
                    watch.end();
                    return Err(error);
                }
                Ok(Some(watch))
            }
            Err(error) => {
                tracing::warn!("a command runs without a snapshot: {error}");
                operation.record_report(only_warning(format!("What it changes cannot be undone: {error}")));
                Ok(None)
            }
        }
    }

    /// Charges what has changed since a crash to the commands that were running then, if their folders are there.
    pub(super) fn recover_watches(&self) {
        let mut interrupted = self.interrupted.lock();
        if interrupted.is_empty() || !self.settings.takes_snapshots() {
            return;
        }
        let mut watches = Vec::new();
        for operation in mem::take(&mut *interrupted) {
            let workspace_id = self.workspaces.id_of(operation.task.workspace_key());
            let resume = |id| self.snapshots.resume(id, operation.clone(), self.interruption(id, &operation));
            match workspace_id.and_then(resume) {
                Some(watch) => watches.push(watch),
                None => interrupted.push(operation),
            }
        }
        // The command that began last is the likeliest to have been at work.
        watches.iter().rev().for_each(Watch::end);
    }

    fn interruption(&self, workspace_id: usize, operation: &Operation) -> Interruption {
        let began = operation.task.state().watch(operation.id).and_then(|watch| watch.began);
        let mut interruption = Interruption { began: began.map(|began| began.time), ..Interruption::default() };
        let workspace = self.workspaces[workspace_id].key();
        let since = self.history.since_call(workspace, operation.id);
        match since.and_then(|since| self.history.changes(workspace, |view| view.all_since(since.point.order))) {
            Ok(entries) => {
                for entry in entries {
                    if entry.record.id.operation_id == operation.id {
                        interruption.charged.push(entry.details.change.clone());
                    }
                    interruption.recorded.push(entry.details.change);
                }
            }
            Err(error) => tracing::warn!("an interrupted command's changes may be recorded twice: {error}"),
        }
        interruption
    }

    /// Gives up on the interrupted commands of a workspace, because new work there could not be told from theirs.
    pub fn abandon_watches(&self, workspace_id: usize) {
        let key = self.workspaces[workspace_id].key();
        let mut interrupted = self.interrupted.lock();
        for operation in interrupted.extract_if(.., |operation| operation.task.workspace_key() == key) {
            operation.record_report(only_warning(
                "onputer stopped while it ran, and what it changed since could not be found out.".to_owned(),
            ));
        }
    }

    /// Deletes the tasks that are past their retention, and says whether there were any.
    pub fn delete_expired_tasks(&self) -> bool {
        match retention::delete_expired(&self.history) {
            Ok(deleted) => deleted > 0,
            Err(error) => {
                tracing::warn!("old tasks cannot be deleted: {error}");
                false
            }
        }
    }

    /// Deletes the contents that no task and no workspace needs any more.
    pub fn collect(&self) {
        // The baseline of a workspace that is not configured now may be all that is left of what a command destroyed.
        let mut waiting: Vec<_> = self.interrupted.lock().iter().map(|call| call.task.workspace_key()).collect();
        waiting.retain(|key| self.workspaces.iter().all(|workspace| workspace.key() != *key));
        let collected = self.store.collect(|| {
            let mut needed = Needed { contents: retention::needed_contents(&self.history)?, ..Needed::default() };
            if self.settings.takes_snapshots() {
                self.snapshots.name_needed(&waiting, &mut needed)?;
            }
            Ok(needed)
        });
        if let Err(error) = collected {
            tracing::warn!("old contents cannot be deleted: {error}");
        }
    }
}

fn only_warning(warning: String) -> CommandChanges {
    CommandChanges { warnings: vec![warning], ..CommandChanges::default() }
}
