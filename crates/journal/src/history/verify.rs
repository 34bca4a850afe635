//! `history verify`: checking the logs, all that they seal, the store and the index, from outside the server.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_workspace::store::Store;
use serde::Serialize;

use super::inspect::survey;
use super::{lock, quarantine};
use crate::index::Index;
use crate::log::{ArtifactRecord, LoadedLog, LoggedRecord, OpenError, TaskDamage, TaskFolder, TaskState, old_formats};

#[derive(Default, Serialize)]
pub struct VerifyReport {
    pub tasks: usize,
    pub events: u64,
    pub artifacts: usize,
    pub damaged: Vec<TaskDamage>,
    pub quarantined: Vec<PathBuf>,
    /// What is wrong with the store. It may have been mended, but the damage may have cost something.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub store: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lost_contents: Vec<LostContents>,
    /// The index was damaged and has been deleted, which loses nothing.
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    pub index_deleted: bool,
}

/// A sound task of which some changes cannot be undone, because the store lacks what those files held.
#[derive(Serialize)]
pub struct LostContents {
    pub task_id: TaskId,
    pub files: usize,
}

impl VerifyReport {
    pub fn is_sound(&self) -> bool {
        self.damaged.len() == self.quarantined.len() && self.store.is_empty() && self.lost_contents.is_empty()
    }
}

struct SoundTask {
    id: TaskId,
    events: u64,
    artifacts: usize,
    has_watched_a_command: bool,
    /// What an undo of it would need from the store.
    needed: Vec<ContentHash>,
}

/// Whatever can be mended without loss is. With `moves_aside`, which needs the writer's lock, each damaged task goes
/// into quarantine, whole, and so does a damaged store.
pub fn verify(history: &Path, moves_aside: bool) -> Result<VerifyReport, OpenError> {
    let _lock = if moves_aside { Some(lock::lock(history)?) } else { None };
    let (sound, damaged) = survey(history, check_task)?;
    let mut report = VerifyReport { tasks: sound.len() + damaged.len(), damaged, ..VerifyReport::default() };
    for task in &sound {
        report.events += task.events;
        report.artifacts += task.artifacts;
    }
    // The store is read after the logs, since a server saves a content before it names it.
    let store = if moves_aside { Store::new(history, 0) } else { Store::beside_a_server(history) };
    check_store(&store, &sound, &mut report);
    report.lost_contents.retain(|lost| TaskFolder::new(history, lost.task_id).path.exists());
    if Index::is_damaged(history) {
        Index::delete(history);
        report.index_deleted = true;
    }
    if moves_aside {
        for damage in &report.damaged {
            report.quarantined.push(quarantine::move_aside(history, damage.task_id).map_err(OpenError::io(history))?);
        }
    }
    Ok(report)
}

fn check_store(store: &Store, tasks: &[SoundTask], report: &mut VerifyReport) {
    let path = store.path().display();
    let is_absent = !store.path().metadata().is_ok_and(|metadata| metadata.len() > 0);
    let stored = if is_absent {
        if tasks.iter().any(|task| task.has_watched_a_command) {
            report.store.push(format!("{path} is missing or empty; a new one is begun before the next command"));
        }
        HashSet::new()
    } else {
        match store.check_all() {
            Ok(0) => {}
            Ok(pieces) => report.store.push(format!(
                "{path} had damaged pieces ({pieces}), which are now deleted; the files that are still there are saved \
                 again before the next command"
            )),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => report.store.push(format!(
                "{error}; before the next command it is set aside as {}, and what is sound in it is kept",
                store.set_aside_path().display()
            )),
            Err(error) => report.store.push(error.to_string()),
        }
        // If the file is too damaged for this, that has just been reported.
        let Ok(stored) = store.all_hashes() else { return };
        stored
    };
    for task in tasks {
        let files = task.needed.iter().filter(|hash| !stored.contains(hash)).count();
        if files > 0 {
            report.lost_contents.push(LostContents { task_id: task.id, files });
        }
    }
}

fn check_task(folder: &TaskFolder, LoadedLog { state, .. }: LoadedLog) -> Result<SoundTask, TaskDamage> {
    let mut needed = Vec::new();
    // The server's retention may just have removed the whole task.
    if let Err((file, error)) = check_files(folder, &state, &mut needed)
        && folder.path.exists()
    {
        let problem =
            if error.kind() == io::ErrorKind::NotFound { "it is missing".to_owned() } else { error.to_string() };
        return Err(TaskDamage { task_id: folder.id, file, line: None, problem });
    }
    Ok(SoundTask {
        id: folder.id,
        events: state.event_count,
        artifacts: state.artifacts.len(),
        has_watched_a_command: state.watches.iter().any(|watch| watch.began.is_some()),
        needed,
    })
}

/// Checks all that lies beside a task's log. An error comes with the file that it is about.
fn check_files(
    folder: &TaskFolder,
    state: &TaskState,
    needed: &mut Vec<ContentHash>,
) -> Result<(), (PathBuf, io::Error)> {
    for artifact in &state.artifacts {
        check_artifact(folder, artifact).map_err(|error| (folder.artifact(artifact.id), error))?;
    }
    for id in state.records() {
        check_undo_file(folder, state, id, needed)
            .map_err(|error| (folder.undo_file(id.operation_id, id.part), error))?;
    }
    let in_folder = |error| (folder.path.clone(), error);
    for entry in fs::read_dir(&folder.path).map_err(in_folder)? {
        let file = entry.map_err(in_folder)?.path();
        old_formats::check(folder, &file).map_err(|error| (file, error))?;
    }
    Ok(())
}

fn check_artifact(folder: &TaskFolder, artifact: &ArtifactRecord) -> io::Result<()> {
    match artifact.seal {
        Some(seal) if folder.hash_artifact(artifact.id)? != seal.sha256 => {
            Err(io::Error::other("it does not match the hash it was sealed with"))
        }
        _ => Ok(()),
    }
}

/// Adds to `needed` the earlier contents that the file names and does not hold itself.
fn check_undo_file(
    folder: &TaskFolder,
    state: &TaskState,
    id: LoggedRecord,
    needed: &mut Vec<ContentHash>,
) -> io::Result<()> {
    let file = folder.undo_file(id.operation_id, id.part);
    let seal = state.undo_file_seal(id.operation_id, id.part);
    let is_there_unsealed = seal.is_none() && file.exists();
    if !state.expects_undo_file(id.operation_id, id.part) && !is_there_unsealed {
        return Ok(());
    }
    let change_list = folder.read_change_list(id.operation_id, id.part, seal)?;
    let mut inline = HashSet::new();
    folder.read_inline_contents(id.operation_id, id.part, |hash, _| {
        inline.insert(hash);
    })?;
    for change in change_list.changes {
        let after = change.after.and_then(|side| side.node.content());
        // A file that was only moved, or given another mode, still has its content.
        if let Some(before) = change.before.and_then(|side| side.node.content())
            && Some(before) != after
            && !inline.contains(&before)
        {
            needed.push(before);
        }
    }
    Ok(())
}
