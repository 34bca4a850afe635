//! Tasks that have been moved aside because they are damaged.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_base::platform;
use onputer_workspace::TICK_NANOSECONDS;
use serde_json::Value;

use super::History;
use crate::log::TaskFolder;

/// A file's time may be this much earlier than its last write.
const FILE_TIME_STEP: SignedDuration = SignedDuration::from_nanos(TICK_NANOSECONDS);
const FOLDER: &str = "quarantine";
/// Another user's folder can be renamed where it is, but not moved. It gets this in front of its name.
const PREFIX: &str = "quarantine-";

/// What can still be read of a task in quarantine. Its log is damaged, so none of it is certain.
pub struct QuarantinedTask {
    pub folder_name: String,
    /// The files that it says it changed, masked.
    pub paths: BTreeSet<String>,
}

/// Moves a task aside, whole, and gives its new place.
pub(super) fn move_aside(history: &Path, id: TaskId) -> io::Result<PathBuf> {
    let source = TaskFolder::new(history, id).path;
    let aside = history.join(FOLDER);
    let moved = platform::create_private_folder(&aside).and_then(|()| move_to(&source, aside.join(id.to_string())));
    moved.or_else(|_| move_to(&source, history.join(format!("{PREFIX}{id}"))))
}

fn move_to(source: &Path, mut destination: PathBuf) -> io::Result<PathBuf> {
    while destination.exists() {
        destination.as_mut_os_string().push("_");
    }
    fs::rename(source, &destination).map(|()| destination)
}

/// The tasks in quarantine that may have changed files in the workspace from that time on.
pub fn tasks_since(history: &History, workspace: ContentHash, since: Timestamp) -> Vec<QuarantinedTask> {
    let history = &history.context.settings.folder;
    let mut folders = entries_of(&history.join(FOLDER));
    folders.extend(entries_of(history).into_iter().filter(|(name, _)| name.starts_with(PREFIX)));
    folders.sort();
    let mut tasks = Vec::new();
    for (folder_name, path) in folders {
        if let Some(paths) = changed_paths(&path, workspace, since) {
            tasks.push(QuarantinedTask { folder_name, paths });
        }
    }
    tasks
}

/// The names and paths of the folders in a folder.
fn entries_of(folder: &Path) -> Vec<(String, PathBuf)> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect()
}

/// `None` if the task is known to be of another workspace, or to have ended earlier.
fn changed_paths(folder: &Path, workspace: ContentHash, since: Timestamp) -> Option<BTreeSet<String>> {
    let log = folder.join("events.jsonl");
    // Without the log, the folder's own time says when a file was last added to it.
    let metadata = log.symlink_metadata().or_else(|_| folder.metadata()).ok()?;
    if Timestamp::try_from(metadata.modified().ok()?)
        .is_ok_and(|modified| since.duration_since(modified) > FILE_TIME_STEP)
    {
        return None;
    }
    let mut paths = BTreeSet::new();
    if !metadata.is_file() {
        return Some(paths);
    }
    let Ok(file) = File::open(log) else { return Some(paths) };
    let mut has_ended_earlier = false;
    for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
        let event: Value = serde_json::from_slice(&line).unwrap_or_default();
        let data = &event["data"];
        if data["workspace_key"].as_str().is_some_and(|key| key != workspace.to_string()) {
            return None;
        }
        let time = event["time"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        // The log cuts a time to the millisecond.
        has_ended_earlier = time.is_some_and(|time| time.as_millisecond() < since.as_millisecond());
        if !has_ended_earlier && let Some(changes) = data["changes"].as_array().or(data["changed_files"].as_array()) {
            paths.extend(changes.iter().filter_map(|change| change["path"].as_str()).map(str::to_owned));
        }
    }
    if has_ended_earlier { None } else { Some(paths) }
}
