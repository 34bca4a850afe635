//! Reading what earlier releases kept beside a task's log, outside its hash chain. Nothing here is written any more.
//!
//! | File | Held | Is now |
//! |---|---|---|
//! | `<task or call id>.caller` | Who opened the task or made the call; no file meant the owner | `caller` in the event |
//! | `<call id>.rollback` | What a start did about a write that was cut short | the event `file/rolled_back` |
//! | `<call id>.text`, `.image` | The other forms of a result | an artifact of the kind `replay` |
//! | `<artifact id>.tail` | The end of an output that outgrew its artifact | an artifact of the kind `tail` |
//!
//! Version 1 of the `.undo` file is read in `undo_file`, since it shares most of its format with version 2.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::{ArtifactId, OperationId, TaskId};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::artifact::{Image, OtherForms, Tail};
use super::error::OpenError;
use super::event::RecordedCaller;
use super::folder::{LoadedLog, TaskFolder};
use super::state::{OperationRecord, OperationState, RollbackReport, TaskState};

/// The indexes that earlier releases kept in the history's folder. They were derived, so they are only deleted.
pub const DERIVED_FILES: [&str; 2] = ["verified.db", "console.used"];

/// As `TaskFolder::load`, and adds what the log lacks if an earlier release wrote it.
pub fn load(folder: &TaskFolder) -> Result<Option<LoadedLog>, OpenError> {
    let Some(mut loaded) = folder.load()? else { return Ok(None) };
    complete(&mut loaded.state, folder);
    Ok(Some(loaded))
}

fn complete(state: &mut TaskState, folder: &TaskFolder) {
    if !state.automatic && state.opener.is_none() {
        state.opener = Some(caller(folder, folder.id));
    }
    for operation in state.operations.iter_mut().filter(|operation| operation.caller.is_none()) {
        let id = operation.operation_id;
        operation.caller = Some(caller(folder, id));
        let has_report = state.rollbacks.iter().any(|report| report.operation_id == id);
        if operation.state == OperationState::Unknown
            && !has_report
            && let Ok(report) = read_json::<RollbackReport>(folder, &side_file(folder, id, "rollback"))
        {
            state.rollbacks.push(report);
        }
    }
}

fn caller(folder: &TaskFolder, id: impl Display) -> RecordedCaller {
    match read_json(folder, &side_file(folder, id, "caller")) {
        Ok(connection) => RecordedCaller::Connection(connection),
        Err(error) if error.kind() == io::ErrorKind::NotFound => RecordedCaller::Owner,
        // The owner's calls had no file, so this was some connection's.
        Err(_) => RecordedCaller::Connection(Connection { id: "unknown".to_owned(), name: "?".to_owned() }),
    }
}

pub fn other_forms(folder: &TaskFolder, id: OperationId) -> OtherForms {
    let text = read_hashed(folder, &side_file(folder, id, "text")).ok();
    OtherForms {
        text: text.and_then(|file| String::from_utf8(file.bytes).ok()),
        images: Vec::from_iter(read_hashed(folder, &side_file(folder, id, "image")).ok()),
    }
}

pub fn tail(folder: &TaskFolder, output: ArtifactId) -> Option<Tail> {
    read_json(folder, &side_file(folder, output, "tail")).ok()
}

/// Fails if this is one of the files in the table above, and cannot be read.
pub fn check(folder: &TaskFolder, file: &Path) -> io::Result<()> {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("caller") => read_json::<Connection>(folder, file).map(drop),
        Some("rollback") => read_json::<RollbackReport>(folder, file).map(drop),
        Some("tail") => read_json::<Tail>(folder, file).map(drop),
        Some("text" | "image") => read_hashed(folder, file).map(drop),
        _ => Ok(()),
    }
}

fn side_file(folder: &TaskFolder, id: impl Display, extension: &str) -> PathBuf {
    folder.path.join(format!("{id}.{extension}"))
}

fn read_json<T: DeserializeOwned>(folder: &TaskFolder, file: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&folder.read(file)?)?)
}

/// Reads a line of JSON, and then the bytes whose hash it gives.
fn read_hashed(folder: &TaskFolder, file: &Path) -> io::Result<Image> {
    #[derive(Deserialize)]
    struct Header {
        mime_type: String,
        sha256: ContentHash,
    }
    let content = folder.read(file)?;
    let (line, bytes) = content.split_at(memchr::memchr(b'\n', &content).map_or(0, |end| end + 1));
    let Header { mime_type, sha256 } = serde_json::from_slice(line)?;
    if sha256 != ContentHash::of(bytes) {
        return Err(io::Error::other("it does not match its hash"));
    }
    Ok(Image { mime_type, bytes: bytes.to_vec() })
}

/// The arguments of an undo by the first release of 0.4, which are its only record of what it reversed.
#[derive(Deserialize)]
pub struct OldUndo {
    pub target_task_id: TaskId,
    pub target_operation_id: Option<OperationId>,
}

/// `None` for any other call, and for an undo that recorded what it reversed.
pub fn old_undo(state: &TaskState, folder: &TaskFolder, call: &OperationRecord) -> Option<OldUndo> {
    if call.name != "undo_changes" || state.reversed_by(call.operation_id).next().is_some() {
        return None;
    }
    OldUndo::deserialize(folder.read_json_artifact(state.artifact(call.input_ref).ok()?).ok()?).ok()
}
