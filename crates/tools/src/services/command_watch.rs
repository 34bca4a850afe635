//! Connecting the snapshot to the history: watching commands, resuming after a crash, and deleting old data.

use std::mem;
use std::time::Duration;

use onputer_base::access::{Caller, Permission};
use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_journal::history::retention;
use onputer_journal::log::{HistoryError, Operation};
use onputer_journal::snapshot::{Ending, Gap, Interruption, Watch, Watching};
use onputer_workspace::command_changes::CommandChanges;
use onputer_workspace::store::Needed;

use super::{Services, undo_gaps};
use crate::tool::ToolError;

impl Services {
    /// Saves the workspace before a command. `None` if snapshots are off, or fail and the caller may do without.
    pub fn watch(
        &self,
        workspace_id: usize,
        caller: &Caller,
        operation: &Operation,
        command: &str,
    ) -> Result<Option<Watch>, ToolError> {
        self.abandon_watches(workspace_id);
        if !self.settings.takes_snapshots() {
            return Ok(None);
        }
        let judge_gaps = |gaps: &[Gap]| match self.unaccepted_gap(workspace_id, caller, gaps) {
            Some(_) => None,
            None => Some(undo_gaps::warnings_for_a_result(gaps)),
        };
        match self.snapshots.watch(workspace_id, operation, command, judge_gaps).map_err(HistoryError::from)? {
            Watching::Begun(watch) => Ok(Some(watch)),
            Watching::Refused => Err(ToolError::new(
                ErrorCode::ApprovalPending,
                "the workspace now has files that undo cannot save, so nothing was run; repeat this call to ask the user",
            )),
            Watching::Failed(error) => {
                tracing::warn!("a command runs without a snapshot: {error}");
                operation.record_report(only_warning(format!("What it changes cannot be undone: {error}")), false);
                Ok(None)
            }
        }
    }

    /// What undo would not cover if a command ran now. This scans the workspace, and has the background begin to copy.
    pub fn survey_gaps(&self, workspace_id: usize) -> Vec<Gap> {
        if !self.may_scan(workspace_id) {
            return Vec::new();
        }
        // A fault here shows in the result of the next command.
        self.snapshots.survey(workspace_id).unwrap_or_default()
    }

    /// The gap that the owner has to accept before this caller's command may run, if there is one. It scans the workspace
    /// unless the last scan found none.
    pub fn gap_to_accept(&self, workspace_id: usize, caller: &Caller) -> Option<Gap> {
        if !self.needs_acceptance(workspace_id, caller) || !self.may_scan(workspace_id) {
            return None;
        }
        if let Some(known) = self.snapshots.known_gaps(workspace_id)
            && self.unaccepted_gap(workspace_id, caller, &known).is_none()
        {
            return None;
        }
        self.unaccepted_gap(workspace_id, caller, &self.snapshots.prepare(workspace_id).ok()?)
    }

    fn unaccepted_gap(&self, workspace_id: usize, caller: &Caller, gaps: &[Gap]) -> Option<Gap> {
        let gap = gaps.iter().find(|gap| gap.reason.needs_acceptance())?;
        if self.needs_acceptance(workspace_id, caller) { Some(gap.clone()) } else { None }
    }

    fn needs_acceptance(&self, workspace_id: usize, caller: &Caller) -> bool {
        !caller.level.grants(Permission::ActUnguarded) && !self.workspace_ids.accepts_gaps(workspace_id)
    }

    /// A scan would take in what an interrupted command has changed, and charge it to nobody.
    fn may_scan(&self, workspace_id: usize) -> bool {
        self.settings.takes_snapshots() && !self.interrupted_workspaces().contains(&self.workspaces[workspace_id].key())
    }

    fn interrupted_workspaces(&self) -> Vec<ContentHash> {
        self.interrupted.lock().iter().map(|call| call.task.workspace_key()).collect()
    }

    /// Lets go of the files that the snapshot holds where no command has run for that long.
    pub fn release_holds(&self, idle_time: Duration) {
        self.snapshots.release_holds(idle_time, &self.interrupted_workspaces());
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
        watches.iter().rev().for_each(|watch| watch.end(Ending::Stopped));
    }

    fn interruption(&self, workspace_id: usize, operation: &Operation) -> Interruption {
        let began = operation.task.state().watch(operation.id).and_then(|watch| watch.began);
        let mut interruption = Interruption { began, ..Interruption::default() };
        let workspace = self.workspaces[workspace_id].key();
        let since = self.history.since_call(workspace, operation.id);
        match since.and_then(|since| self.history.changes(workspace, |view| view.all_since(since.point.order))) {
            Ok(entries) => {
                for entry in entries {
                    if entry.record.id.operation_id == operation.id {
                        interruption.charged.push(entry.clone());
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
            let warning = "onputer stopped while it ran, and what it changed since could not be found out.";
            operation.record_report(only_warning(warning.to_owned()), false);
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
    pub fn delete_unneeded_contents(&self) {
        // The baseline of a workspace that is not configured now may be all that is left of what a command destroyed.
        let mut waiting = self.interrupted_workspaces();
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
