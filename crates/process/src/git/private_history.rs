//! Finding the private files that a repository's index or history holds, which its objects would give away.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use onputer_workspace::private_top;
use parking_lot::Mutex;

use super::{GitError, Runner};
use crate::Programs;

const SEARCH_TIME: Duration = Duration::from_secs(5);
/// Git replaces these files, or one in these folders, whenever the index or a ref changes.
const STAMPED: [&str; 7] = ["index", "HEAD", "packed-refs", "refs", "reftable", "worktrees", "objects/pack"];

/// What has been found in each repository, by its folder of data. Only what is new there is searched again.
#[derive(Clone, Default)]
pub struct PrivateHistory(Arc<Mutex<HashMap<PathBuf, Findings>>>);

#[derive(Default)]
struct Findings {
    stamps: Vec<(PathBuf, SystemTime)>,
    outcome: SearchOutcome,
    /// The commits whose history has been searched.
    searched: Vec<String>,
    /// The path of each private file, by the id of its object.
    files: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum SearchOutcome {
    Complete,
    #[default]
    Failed,
    /// It is not tried again, since the first command after each commit would wait for it in vain.
    TooLarge,
}

impl PrivateHistory {
    /// The paths are from the top of the working tree. Gives `None` if the repository cannot be searched.
    pub fn files_in(&self, git_folder: &Path, programs: &Programs) -> Option<Vec<String>> {
        let mut repositories = self.0.lock();
        let findings = repositories.entry(git_folder.to_owned()).or_default();
        let stamps = stamps(git_folder);
        if findings.stamps != stamps && findings.outcome != SearchOutcome::TooLarge {
            findings.stamps = stamps;
            findings.outcome = match findings.search(git_folder, programs) {
                Ok(()) => SearchOutcome::Complete,
                Err(GitError::GitOverloaded) => SearchOutcome::TooLarge,
                Err(_) => SearchOutcome::Failed,
            };
        }
        if findings.outcome == SearchOutcome::Complete {
            Some(findings.files.values().cloned().collect())
        } else {
            None
        }
    }
}

impl Findings {
    fn search(&mut self, git_folder: &Path, programs: &Programs) -> Result<(), GitError> {
        let mut git = Runner::with_filters_armed(git_folder, programs, Instant::now() + SEARCH_TIME)?;
        git.hold_to(".", ".");
        let run = |arguments: &[&str], input: String| -> Result<String, GitError> {
            Ok(String::from_utf8_lossy(&git.run_for_bytes(arguments, input.into_bytes())?).into_owned())
        };
        // A file that was taken out of the history can be read for as long as its object is there.
        if !self.files.is_empty() {
            let ids = self.files.keys().map(|id| format!("{id}\n")).collect();
            for line in run(&["cat-file", "--batch-check"], ids)?.lines() {
                if let Some(id) = line.strip_suffix(" missing") {
                    self.files.remove(id);
                }
            }
        }
        let tips = git.run(&["rev-list", "--no-walk", "--all"])?;
        let left_out = self.searched.iter().map(|commit| format!("^{commit}\n")).collect();
        let list = ["rev-list", "--objects", "--ignore-missing", "--all", "--reflog", "--indexed-objects"];
        // Without this, Git would fail on what a partial clone has not fetched.
        let objects = run(&[&list[..], &["--missing=allow-any", "--stdin"]].concat(), left_out)?;
        let top = git_folder.parent().unwrap_or(git_folder);
        for (id, path) in objects.lines().filter_map(|line| line.split_once(' ')) {
            if private_top(top, path).is_some() {
                self.files.insert(id.to_owned(), path.to_owned());
            }
        }
        self.searched = tips.lines().map(str::to_owned).collect();
        Ok(())
    }
}

fn stamps(git_folder: &Path) -> Vec<(PathBuf, SystemTime)> {
    let mut stamps = Vec::new();
    let mut waiting = Vec::from(STAMPED.map(|name| git_folder.join(name)));
    while let Some(path) = waiting.pop() {
        let Ok(metadata) = path.symlink_metadata() else { continue };
        if metadata.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            waiting.extend(folders.map(|entry| entry.path()));
        }
        stamps.push((path, metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)));
    }
    stamps
}
