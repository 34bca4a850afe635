//! Asking Git where a repository's ignore rules are and what it tracks. A walk asks each time, so answers are kept.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use onputer_base::platform;
use onputer_workspace::{AskGit, GitIgnoring, is_denied_entry, nearly_canonical};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::{GitError, Location, Runner};
use crate::{Programs, user_environment};

const GIT_TIME: Duration = Duration::from_secs(10);
/// Past this many repositories, all that is kept is forgotten.
const MAX_KEPT_ANSWERS: usize = 1000;

pub struct IgnoreCache {
    programs: Programs,
    /// A walk may ask from a thread of its own.
    runtime: Handle,
    kept: Mutex<HashMap<PathBuf, Arc<CachedRules>>>,
}

/// An answer holds for as long as the files that it came from are unchanged.
struct CachedRules {
    top: PathBuf,
    ignoring: Option<Arc<GitIgnoring>>,
    sources: Vec<Source>,
}

#[derive(PartialEq)]
struct Source {
    file: PathBuf,
    size_and_time: Option<(u64, SystemTime)>,
}

impl Source {
    fn now(file: PathBuf) -> Self {
        let size_and_time = file.metadata().ok().and_then(|metadata| Some((metadata.len(), metadata.modified().ok()?)));
        Self { file, size_and_time }
    }
}

impl AskGit for IgnoreCache {
    fn ignoring(&self, folder: &Path) -> Option<Arc<GitIgnoring>> {
        let top = onputer_workspace::repository_top(folder)?;
        let kept = self.kept.lock().get(folder).cloned();
        if let Some(answer) = kept
            && answer.top == top
            && answer.sources.iter().all(|source| *source == Source::now(source.file.clone()))
        {
            return answer.ignoring.clone();
        }

        let usual = [
            Some(top.join(".git/HEAD")),
            Some(top.join(".git/index")),
            env::home_dir().map(|home| home.join(".gitconfig")),
            in_config_home("config"),
        ];
        let mut sources: Vec<_> = usual.into_iter().flatten().map(Source::now).collect();
        let ignoring = match self.ask(folder, &mut sources) {
            Ok(ignoring) => Some(Arc::new(ignoring)),
            Err(GitError::NotARepository) => None,
            // Git may be quicker at the next walk, so this answer is not kept.
            Err(GitError::GitOverloaded) => return Some(Arc::new(without_git(folder, top))),
            // Git may be missing, or distrust the folder's owner, as it does on many shares.
            Err(_) => Some(Arc::new(without_git(folder, top))),
        };
        let mut kept = self.kept.lock();
        if kept.len() >= MAX_KEPT_ANSWERS {
            kept.clear();
        }
        kept.insert(
            folder.to_owned(),
            Arc::new(CachedRules { top: top.to_owned(), ignoring: ignoring.clone(), sources }),
        );
        ignoring
    }
}

impl IgnoreCache {
    /// Must be called inside the runtime.
    pub fn new(programs: Programs) -> Self {
        Self { programs, runtime: Handle::current(), kept: Mutex::default() }
    }

    fn ask(&self, folder: &Path, sources: &mut Vec<Source>) -> Result<GitIgnoring, GitError> {
        let _in_runtime = self.runtime.enter();
        let mut git = Runner::with_filters_armed(folder, &self.programs, Instant::now() + GIT_TIME)?;
        let location = Location::find(&mut git)?;
        let Location { top, prefix, git_folder, common_folder } = &location;
        let (index, exclude) = (git_folder.join("index"), common_folder.join("info/exclude"));
        // These are looked at before they are read, so that a change in between is noticed next time.
        sources.extend([index.clone(), common_folder.join("config")].map(Source::now));
        let own_folder = location.own_data_folder(&git);
        let is_own = |file: &Path| own_folder.is_some_and(|own| lies_in(file, own));

        let ignore_case = git.run(&["config", "--type=bool", "--get", "core.ignoreCase"]).unwrap_or_default();
        let named =
            git.run(&["config", "--show-scope", "--type=path", "--get", "core.excludesFile"]).unwrap_or_default();
        let (global, has_outside_rules) = match named.trim_end_matches('\n').split_once('\t') {
            Some(("global" | "system", file)) => (Some(top.join(file)), false),
            // The repository's own config could name any file, and a walk would then tell which lines that has.
            Some((_, file)) => (Some(top.join(file)), !is_open_file_in(&top.join(file), top)),
            None => (in_config_home("ignore"), false),
        };
        let mut tracked: Vec<Box<str>> =
            git.run(&["ls-files", "-z", "--full-name"])?.split_terminator('\0').map(Box::from).collect();
        tracked.sort_unstable();
        Ok(GitIgnoring {
            prefix: prefix.to_owned(),
            is_foreign: !is_own(&index) || !is_own(&exclude),
            outside_rule_file: if has_outside_rules { global.clone() } else { None },
            rule_files: global.into_iter().chain([exclude]).collect(),
            ignores_case: ignore_case.trim_end() == "true",
            tracked,
        })
    }
}

/// What holds in a repository that has the usual layout and settings.
fn without_git(folder: &Path, top: &Path) -> GitIgnoring {
    let exclude = top.join(".git/info/exclude");
    GitIgnoring {
        is_foreign: !lies_in(&exclude, top),
        prefix: folder.strip_prefix(top).map(platform::shown).unwrap_or_default(),
        rule_files: in_config_home("ignore").into_iter().chain([exclude]).collect(),
        ..GitIgnoring::default()
    }
}

/// Whether a file, which need not exist, is in a folder once all links have been followed.
fn lies_in(file: &Path, folder: &Path) -> bool {
    nearly_canonical(file).starts_with(nearly_canonical(folder))
}

/// As `lies_in`, for a file that is not denied there.
fn is_open_file_in(file: &Path, folder: &Path) -> bool {
    let file = nearly_canonical(file);
    let folder = nearly_canonical(folder);
    let is_denied = |step: &Path| {
        let name = step.file_name().unwrap_or_default().to_string_lossy();
        is_denied_entry(&name, || step.with_file_name(""))
    };
    file.starts_with(&folder) && !file.ancestors().take_while(|step| *step != folder).any(is_denied)
}

pub fn in_config_home(name: &str) -> Option<PathBuf> {
    let home = match user_environment::variable("XDG_CONFIG_HOME") {
        Some(home) if !home.is_empty() => home.into(),
        _ => env::home_dir()?.join(".config"),
    };
    Some(home.join("git").join(name))
}
