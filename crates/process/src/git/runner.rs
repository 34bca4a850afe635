//! Running Git in one folder, with nothing in its config allowed to start a program.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use onputer_base::text::first_chars;
use parking_lot::Mutex;

use super::{GitError, GitVersion, LEAST_VERSION};
use crate::{Confinement, Inherited, Launch, Program, Programs};

const MAX_OUTPUT_BYTES: usize = 128 * 1024 * 1024;
const MAX_MESSAGE_CHARS: usize = 1000;

const SETTINGS: [&str; 10] = [
    // Git before 2.36 would take `false` for the name of a program to run.
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    // A partial clone would fetch what it lacks, through a helper that the config names.
    "protocol.allow=never",
    "log.showSignature=false",
    // A folder in the workspace could be dressed up as a bare repository.
    "safe.bareRepository=explicit",
    "core.quotePath=false",
    "core.bigFileThreshold=16m",
    "color.status=never",
    "status.relativePaths=true",
    "i18n.logOutputEncoding=UTF-8",
];

/// These would point Git at another repository than the workspace's.
const FOREIGN_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
];

#[derive(Clone)]
pub struct Runner {
    pub deadline: Instant,
    /// The filters that Git would run on a file before comparing it.
    pub cleaning_filters: Vec<String>,
    /// The paths, relative to the folder, that each command leaves out. Every command must then take pathspecs.
    pub left_out: Vec<String>,
    /// Git with every setting and variable in place, which lacks only its command.
    git: Launch,
}

impl Runner {
    /// Until `disarm_filters` is called, this is only for commands that read no file of the working tree.
    pub fn with_filters_armed(folder: &Path, programs: &Programs, deadline: Instant) -> Result<Self, GitError> {
        let program = find_git(folder, programs, deadline)?;
        let mut git = Launch::new(program, folder)
            .with_arguments(["--no-pager", "--literal-pathspecs"])
            .with_arguments(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .with_variable("PATH", programs.search_path())
            .with_variable("GIT_OPTIONAL_LOCKS", "0")
            .with_variable("GIT_TERMINAL_PROMPT", "0")
            .with_variable("GIT_NO_LAZY_FETCH", "1")
            // This allows no transport at all, whatever the config says.
            .with_variable("GIT_ALLOW_PROTOCOL", "none")
            // Messages must be in English, since some are recognised.
            .with_variable("LC_ALL", "C");
        git.inherited = Inherited::AllBut(FOREIGN_VARIABLES.into());
        Ok(Self { deadline, cleaning_filters: Vec::new(), left_out: Vec::new(), git })
    }

    pub fn folder(&self) -> &Path {
        &self.git.folder
    }

    pub fn is_confined(&self) -> bool {
        self.git.confinement.is_some()
    }

    /// From now on Git uses this repository, and searches for none.
    pub fn hold_to(&mut self, git_folder: &str, top: &str) {
        self.git = self.git.clone().with_variable("GIT_DIR", git_folder).with_variable("GIT_WORK_TREE", top);
    }

    pub fn confine(&mut self, confinement: Arc<Confinement>, settings: &BTreeMap<String, String>) {
        self.git = self.git.clone().confined(confinement);
        for (key, value) in settings {
            self.set(key, value);
        }
    }

    /// This outranks every config file.
    pub fn set(&mut self, key: &str, value: &str) {
        self.git.arguments.extend(["-c".into(), format!("{key}={value}").into()]);
    }

    /// Switches off each filter that the config defines. Git has no switch for all of them.
    pub fn disarm_filters(&mut self) -> Result<(), GitError> {
        let keys = self.run_for_bytes(&["config", "--list", "--name-only", "-z"], Vec::new())?;
        for key in keys.split(|byte| *byte == 0).filter(|key| key.starts_with(b"filter.")) {
            match str::from_utf8(key) {
                // An empty command is none, and an empty `required` is false.
                Ok(key) if !key.contains('=') => {
                    self.set(key, "");
                    if let Some((name, "clean" | "process")) = key["filter.".len()..].rsplit_once('.') {
                        self.cleaning_filters.push(name.to_owned());
                    }
                }
                _ => return Err(GitError::GitFailed("its config has a filter that cannot be switched off".into())),
            }
        }
        Ok(())
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.run_for_bytes(arguments, Vec::new())?).into_owned())
    }

    pub fn run_for_bytes(&self, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>, GitError> {
        let git = self.git.clone();
        if self.left_out.is_empty() {
            return output_of(&git.with_arguments(arguments), input, self.deadline);
        }
        // Only a pathspec's magic can exclude, so it is allowed, and each path is made literal by itself.
        let (command, paths) = match arguments.iter().position(|argument| *argument == "--") {
            Some(separator) => (&arguments[..separator], &arguments[separator + 1..]),
            None => (arguments, &["."][..]),
        };
        let git = git
            .with_arguments(["--no-literal-pathspecs"])
            .with_arguments(command)
            .with_arguments(["--"])
            .with_arguments(paths.iter().map(|path| format!(":(literal){path}")))
            .with_arguments(self.left_out.iter().map(|path| format!(":(exclude,literal){path}")));
        output_of(&git, input, self.deadline)
    }
}

/// Git is asked for its version until it has passed once, so an upgrade needs no restart.
fn find_git(folder: &Path, programs: &Programs, deadline: Instant) -> Result<Program, GitError> {
    static ACCEPTED: Mutex<Option<Program>> = Mutex::new(None);

    let git = programs.find("git").ok_or(GitError::GitMissing)?;
    if ACCEPTED.lock().as_ref() == Some(&git) {
        return Ok(git);
    }
    let launch = Launch::new(git.clone(), folder).with_arguments(["--version"]);
    match GitVersion::parse(&String::from_utf8_lossy(&output_of(&launch, Vec::new(), deadline)?)) {
        None => Err(GitError::GitFailed("it does not say which version it is".to_owned())),
        Some(version) if version < LEAST_VERSION => Err(GitError::GitTooOld(version)),
        Some(_) => Ok(ACCEPTED.lock().insert(git).clone()),
    }
}

fn output_of(git: &Launch, input: Vec<u8>, deadline: Instant) -> Result<Vec<u8>, GitError> {
    let output =
        crate::capture_with_input(git, input, deadline, MAX_OUTPUT_BYTES).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::FileTooLarge => GitError::GitOverloaded,
            _ => GitError::GitFailed(error.to_string()),
        })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = String::from_utf8_lossy(&output.stderr);
    if message.contains("not a git repository") {
        return Err(GitError::NotARepository);
    }
    Err(GitError::GitFailed(first_chars(message.trim(), MAX_MESSAGE_CHARS).to_owned()))
}
