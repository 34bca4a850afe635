//! Deleting old tasks.

use std::{collections::HashMap, fs};

use jiff::{SignedDuration, Timestamp};

use onputer_base::platform;

use super::{Gist, History, catalog::Catalog};
use crate::log::folder::TaskFolder;

impl History {
    /// Deletes the tasks that ended, with a known outcome, longer ago than the retention period. Says how many went.
    pub fn apply_retention(&self, now: Timestamp) -> usize {
        let (folder, retention_days) = (&self.shared.settings.folder, self.shared.limits().retention_days);
        let oldest = (now - SignedDuration::from_hours(24 * i64::from(retention_days))).as_microsecond();
        let has_expired =
            |gist: &Gist| retention_days > 0 && gist.traits.updated_microseconds < oldest && gist.traits.has_ended;
        let mut expired = HashMap::new();
        for gist in self.gists(has_expired) {
            // One that is damaged is left for the owner to look at.
            if let Ok(Some(task)) = self.peek(gist.id) {
                expired.insert(gist.id, (task.undone_tasks(), gist));
            }
        }
        // An undo stays as long as what it reversed, which would otherwise seem to be in effect again.
        loop {
            let stays = |id| !expired.contains_key(id) && self.shelf.read().has(*id);
            let kept: Vec<_> =
                expired.iter().filter(|(_, (undone, _))| undone.iter().any(stays)).map(|(id, _)| *id).collect();
            if kept.is_empty() {
                break;
            }
            for id in kept {
                expired.remove(&id);
            }
        }
        let mut expired: Vec<_> = expired.into_values().map(|(_, gist)| gist).collect();
        expired.sort_by_key(|gist| gist.traits.updated_microseconds);

        // A task leaves in one step, so that a crash cannot leave half of it to look damaged.
        let (bin, mut deleted) = (folder.join(".expired"), Vec::new());
        for Gist { id, .. } in expired {
            let _ = platform::create_private_folder(&bin);
            if fs::rename(TaskFolder::new(folder, id).path, bin.join(id.to_string())).is_ok() {
                deleted.push(id);
            }
        }
        if !deleted.is_empty() {
            self.shelf.write().forget(&deleted);
            Catalog::in_folder(folder).update(Vec::new(), &deleted);
            let shelf = self.shelf.read();
            self.shared.processes.lock().retain(|entry| shelf.has(entry.task_id));
            self.forget_indexed();
            self.shared.with_new_events.reset();
        }
        if bin.exists() {
            let _ = std::thread::Builder::new().spawn(|| fs::remove_dir_all(bin));
        }
        deleted.len()
    }
}
