//! Looking into a store from outside the server. Only quarantine needs the writer's lock.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::Serialize;

use onputer_base::{id::TaskId, parallel, platform};
use onputer_workspace::change::RecordId;

use super::{Damage, OpenError};
use crate::log::{
    folder::{Stored, TaskFolder},
    old_formats, originals,
    records::RecordHead,
    recovery,
    state::{ArtifactRecord, OperationRecord, State},
    summary::Summary,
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
    view: impl Fn(&TaskFolder, Stored) -> Result<T, Damage> + Sync,
) -> Result<(Vec<T>, Vec<Damage>), OpenError> {
    let (mut sound, mut damaged) = (Vec::new(), Vec::new());
    if !history.exists() {
        return Ok((sound, damaged));
    }
    let ids = TaskFolder::ids(history).map_err(OpenError::io(history))?;
    let look_at = |id: &TaskId| {
        let folder = TaskFolder::new(history, *id);
        match folder.load()? {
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
    let (mut tasks, damaged) = survey(history, |folder, Stored { state, .. }| {
        Ok(Overview {
            summary: state.summary(folder.id, 0),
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
    Ok(folder.load()?.map(|Stored { state, .. }| Overview {
        summary: state.summary(id, usize::MAX),
        workspace_path: state.workspace_path,
        operations: state.operations,
    }))
}

/// Checks every chain, and every file that it seals. With `quarantine`, moves each damaged task aside, whole.
pub fn verify(history: &Path, quarantine: bool) -> Result<Verdict, OpenError> {
    let _lock = if quarantine { Some(recovery::lock(history)?) } else { None };
    let (sound, damaged) = survey(history, |folder, Stored { state, .. }| {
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
    if !quarantine {
        return Ok(verdict);
    }
    for damage in &verdict.damaged {
        let source = TaskFolder::new(history, damage.task_id).path;
        let aside = history.join("quarantine");
        let moved = platform::create_private_folder(&aside)
            .and_then(|()| move_to(&source, aside.join(damage.task_id.to_string())));
        // Another user's folder can be renamed where it is, but not moved.
        let moved = moved.or_else(|_| move_to(&source, history.join(format!("quarantine-{}", damage.task_id))));
        let destination = moved.map_err(OpenError::io(&source))?;
        verdict.quarantined.push(destination);
    }
    Ok(verdict)
}

/// Checks all that lies beside a task's log. An error comes with the file that it is about.
fn check_files(folder: &TaskFolder, state: &State) -> Result<(), (PathBuf, io::Error)> {
    for artifact in &state.artifacts {
        check_artifact(folder, artifact).map_err(|error| (folder.artifact(artifact.id), error))?;
    }
    for RecordHead { id, .. } in state.records(folder.id) {
        check_undo_file(folder, state, id).map_err(|error| (folder.originals(id.operation_id, id.part), error))?;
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

fn check_undo_file(folder: &TaskFolder, state: &State, id: RecordId) -> io::Result<()> {
    let file = folder.originals(id.operation_id, id.part);
    let is_expected = match state.undo_files.get(&(id.operation_id, id.part)) {
        Some(seal) => seal.kept,
        // An earlier release did not say whether it kept a write's file. It always kept an undo's and a command's.
        None => id.part > 0 || state.reversed_by(id.operation_id).next().is_some() || file.exists(),
    };
    if is_expected {
        folder.read_manifest(state, id.operation_id, id.part)?;
        originals::decode_contents(&folder.read(&file)?, |_, _| {})?;
    }
    Ok(())
}

fn move_to(source: &Path, mut destination: PathBuf) -> std::io::Result<PathBuf> {
    while destination.exists() {
        destination.as_mut_os_string().push("_");
    }
    fs::rename(source, &destination).map(|()| destination)
}
