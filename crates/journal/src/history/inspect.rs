//! Looking into a store from outside the server. Only quarantine needs the writer's lock.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::Serialize;

use onputer_base::{id::TaskId, parallel};

use super::{lock, quarantine};
use crate::log::{
    ArtifactRecord, Damage, LoadedLog, LoggedRecord, OpenError, OperationRecord, State, Summary, TaskFolder,
    old_formats,
};

#[derive(Serialize)]
pub struct Overview {
    #[serde(flatten)]
    pub summary: Summary,
    pub workspace_path: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<OperationRecord>,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    pub tasks: usize,
    pub events: u64,
    pub artifacts: usize,
    pub damaged: Vec<Damage>,
    pub quarantined: Vec<PathBuf>,
}

/// Applies `view` to each sound task. A store that does not exist is an empty one.
fn survey<T: Send>(
    history: &Path,
    view: impl Fn(&TaskFolder, LoadedLog) -> Result<T, Damage> + Sync,
) -> Result<(Vec<T>, Vec<Damage>), OpenError> {
    let (mut sound, mut damaged) = (Vec::new(), Vec::new());
    if !history.exists() {
        return Ok((sound, damaged));
    }
    let ids = TaskFolder::ids(history).map_err(OpenError::io(history))?;
    let look_at = |id: &TaskId| {
        let folder = TaskFolder::new(history, *id);
        match old_formats::load(&folder)? {
            Some(stored) => Ok(Some(view(&folder, stored)?)),
            None => Ok(None),
        }
    };
    for result in parallel::map(&ids, look_at) {
        match result {
            Ok(Some(item)) => sound.push(item),
            Ok(None) => {}
            Err(OpenError::Damaged(damage) | OpenError::Unreadable(damage)) => damaged.push(damage),
            Err(error) => return Err(error),
        }
    }
    damaged.sort_by_key(|damage| damage.task_id);
    Ok((sound, damaged))
}

/// Every sound task, the latest first and without its lists; and the damaged ones.
pub fn list(history: &Path) -> Result<(Vec<Overview>, Vec<Damage>), OpenError> {
    let (mut tasks, damaged) = survey(history, |folder, LoadedLog { state, .. }| {
        Ok(Overview {
            summary: Summary::new(folder.id, &state, 0),
            workspace_path: state.workspace_path,
            operations: Vec::new(),
        })
    })?;
    tasks.sort_by_key(|task| std::cmp::Reverse((task.summary.updated_at, task.summary.task_id)));
    Ok((tasks, damaged))
}

/// The ids that begin with `prefix`.
pub fn find(history: &Path, prefix: &str) -> Result<Vec<TaskId>, OpenError> {
    let ids = if history.exists() { TaskFolder::ids(history).map_err(OpenError::io(history))? } else { Vec::new() };
    Ok(ids.into_iter().filter(|id| id.to_string().starts_with(prefix)).collect())
}

pub fn show(history: &Path, id: TaskId) -> Result<Option<Overview>, OpenError> {
    let folder = TaskFolder::new(history, id);
    Ok(old_formats::load(&folder)?.map(|LoadedLog { state, .. }| Overview {
        summary: Summary::new(id, &state, usize::MAX),
        workspace_path: state.workspace_path,
        operations: state.operations,
    }))
}

/// Checks every chain, and every file that it seals. With `moves_aside`, moves each damaged task aside, whole.
pub fn verify(history: &Path, moves_aside: bool) -> Result<Verdict, OpenError> {
    let _lock = if moves_aside { Some(lock::lock(history)?) } else { None };
    let (sound, damaged) = survey(history, |folder, LoadedLog { state, .. }| {
        // The server's retention may just have removed the whole task.
        if let Err((file, error)) = check_files(folder, &state)
            && folder.path.exists()
        {
            let problem =
                if error.kind() == io::ErrorKind::NotFound { "it is missing".to_owned() } else { error.to_string() };
            return Err(Damage { task_id: folder.id, file, line: None, problem });
        }
        Ok((state.event_count, state.artifacts.len()))
    })?;
    let mut verdict = Verdict { tasks: sound.len() + damaged.len(), damaged, ..Verdict::default() };
    for (events, artifacts) in sound {
        verdict.events += events;
        verdict.artifacts += artifacts;
    }
    if !moves_aside {
        return Ok(verdict);
    }
    for damage in &verdict.damaged {
        let destination = quarantine::move_aside(history, damage.task_id).map_err(OpenError::io(history))?;
        verdict.quarantined.push(destination);
    }
    Ok(verdict)
}

/// Checks all that lies beside a task's log. An error comes with the file that it is about.
fn check_files(folder: &TaskFolder, state: &State) -> Result<(), (PathBuf, io::Error)> {
    for artifact in &state.artifacts {
        check_artifact(folder, artifact).map_err(|error| (folder.artifact(artifact.id), error))?;
    }
    for id in state.records() {
        check_undo_file(folder, state, id).map_err(|error| (folder.undo_file(id.operation_id, id.part), error))?;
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

fn check_undo_file(folder: &TaskFolder, state: &State, id: LoggedRecord) -> io::Result<()> {
    let file = folder.undo_file(id.operation_id, id.part);
    let seal = state.undo_file_seal(id.operation_id, id.part);
    let is_expected = match seal {
        Some(seal) => seal.kept,
        // An earlier release did not say whether it kept a write's file. It always kept an undo's and a command's.
        None => id.part > 0 || state.reversed_by(id.operation_id).next().is_some() || file.exists(),
    };
    if is_expected {
        folder.read_manifest(id.operation_id, id.part, seal)?;
        folder.read_inline_contents(id.operation_id, id.part, |_, _| {})?;
    }
    Ok(())
}
