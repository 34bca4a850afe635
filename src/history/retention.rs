//! Deleting old tasks.

use std::{collections::HashMap, fs};

use jiff::{SignedDuration, Timestamp};

use super::{History, Task, TaskStatus};
use crate::platform;

impl History {
    /// Deletes the tasks that ended, with a known outcome, longer ago than the retention period. Says how many went.
    pub fn apply_retention(&self, now: Timestamp) -> usize {
        let (folder, retention_days) = (&self.shared.settings.folder, self.shared.limits().retention_days);
        let oldest = (now - SignedDuration::from_hours(24 * i64::from(retention_days))).as_microsecond();
        let has_expired = |task: &Task| {
            retention_days > 0
                && task.updated_microseconds() < oldest
                && matches!(task.lock().state.status(), TaskStatus::Completed | TaskStatus::Failed)
        };
        let mut expired = HashMap::new();
        for task in self.all_tasks().into_iter().filter(|task| has_expired(task)) {
            expired.insert(task.id(), (task.undone_tasks(), task));
        }
        // An undo stays as long as what it reversed, which would otherwise seem to be in effect again.
        loop {
            let stays = |id| !expired.contains_key(id) && self.any_task(*id).is_some();
            let kept: Vec<_> =
                expired.iter().filter(|(_, (undone, _))| undone.iter().any(stays)).map(|(id, _)| *id).collect();
            if kept.is_empty() {
                break;
            }
            for id in kept {
                expired.remove(&id);
            }
        }
        let mut expired: Vec<_> = expired.into_values().map(|(_, task)| task).collect();
        expired.sort_by_key(|task| task.updated_microseconds());

        // A task leaves in one step, so that a crash cannot leave half of it to look damaged.
        let bin = folder.join(".expired");
        for task in &expired {
            let _ = platform::create_private_folder(&bin);
            if fs::rename(&task.folder.path, bin.join(task.id().to_string())).is_ok() {
                self.tasks.write().remove(&task.id());
            }
        }
        if !expired.is_empty() {
            let tasks = self.tasks.read();
            self.shared.processes.lock().retain(|entry| tasks.contains_key(&entry.task_id));
            self.forget_indexed();
            self.shared.with_new_events.reset();
        }
        if bin.exists() {
            let _ = std::thread::Builder::new().spawn(|| fs::remove_dir_all(bin));
        }
        expired.len()
    }
}
