//! The console's ledger, and preparing it ahead for an owner who uses the console.

use std::time::{Duration, SystemTime};

use parking_lot::MutexGuard;

use onputer_base::platform;
use onputer_journal::activity::Ledger;

use super::Services;

/// A smaller history is read quickly enough for the console's first page.
const MIN_TASKS_TO_PREPARE: usize = 200;
/// An owner who has signed in within this time counts as using the console.
const CONSOLE_HABIT: Duration = Duration::from_hours(7 * 24);

impl Services {
    /// The guard holds up every other page of the console until it is dropped.
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.activity.ledger(&self.history, &self.timeline)
    }

    pub fn note_console_sign_in(&self) {
        // Without the mark, the console's first page is only slower.
        let _ = platform::create_private_file(&self.console_mark).and_then(|mark| mark.set_modified(SystemTime::now()));
    }

    /// Preparing the console reads every task and keeps a line for each call, which is wasted on an owner who never
    /// opens it.
    pub fn is_console_in_use(&self) -> bool {
        let signed_in = self.console_mark.metadata().and_then(|mark| mark.modified());
        signed_in.is_ok_and(|time| time.elapsed().unwrap_or_default() < CONSOLE_HABIT)
    }

    /// Reads a large history ahead of the console's first page, which would otherwise have to.
    pub fn prepare_console(&self) {
        if self.history.task_count() < MIN_TASKS_TO_PREPARE {
            return;
        }
        drop(self.ledger());
        if let Some(workspace) = self.workspaces.iter().next()
            && let Err(error) = self.timeline.query(&self.history, workspace.key(), |_| Ok(()))
        {
            tracing::warn!("the index of changes cannot be prepared: {error}");
        }
    }
}
