//! Checking that a repository's data lies where the caller may look. Git follows a `.git` file, a `commondir`, a list
//! of alternates and any link, wherever they lead.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use onputer_workspace::{fold, is_denied_name};

use super::GitError;
use super::location::{Location, read_pointer};

/// The folders in a repository's data that the Git tools' commands read from.
const READ_FOLDERS: [&str; 5] = ["objects", "refs", "reftable", "logs", "info"];

/// Many people link these to a shared folder or to another disk, and the Git tools neither run a hook nor fetch from LFS.
const UNREAD_FOLDERS: [&str; 2] = ["hooks", "lfs"];

pub struct BoundsCheck {
    /// The real paths of the folders in which the data may lie.
    allowed: Vec<PathBuf>,
    deadline: Instant,
    searched: HashSet<PathBuf>,
}

impl BoundsCheck {
    pub fn new(allowed: Vec<PathBuf>, deadline: Instant) -> Self {
        Self { allowed, deadline, searched: HashSet::new() }
    }

    pub fn check(mut self, location: &Location) -> Result<(), GitError> {
        self.check_data_folder(&location.git_folder)?;
        if location.common_folder != location.git_folder {
            self.check_data_folder(&location.common_folder)?;
        }
        self.check_alternates(&location.common_folder.join("objects"))
    }

    /// Gives the real path. One that leads nowhere is refused too, or the refusal would tell what exists outside.
    fn resolve(&self, path: &Path) -> Result<PathBuf, GitError> {
        let real = dunce::canonicalize(path).map_err(|_| GitError::LeadsOutside)?;
        let is_private = |name: &str| is_denied_name(name) && fold(name) != ".git";
        let holds_it = |folder: &PathBuf| {
            real.strip_prefix(folder).is_ok_and(|rest| !rest.iter().any(|name| is_private(&name.to_string_lossy())))
        };
        if self.allowed.iter().any(holds_it) { Ok(real) } else { Err(GitError::LeadsOutside) }
    }

    /// As `resolve`, with an error that names the link.
    fn resolve_link(&self, link: &Path) -> Result<PathBuf, GitError> {
        let name = link.file_name().unwrap_or_default().to_string_lossy();
        self.resolve(link).map_err(|_| GitError::LinkLeadsOutside(name.into_owned()))
    }

    fn check_data_folder(&mut self, folder: &Path) -> Result<(), GitError> {
        for (path, kind) in entries(&self.resolve(folder)?)? {
            if kind.is_symlink() && !UNREAD_FOLDERS.iter().any(|name| path.ends_with(name)) {
                self.resolve_link(&path)?;
            }
        }
        for path in READ_FOLDERS.map(|name| folder.join(name)) {
            if path.is_dir() {
                self.check_links_below(self.resolve(&path)?)?;
            }
        }
        Ok(())
    }

    fn check_links_below(&mut self, top: PathBuf) -> Result<(), GitError> {
        let mut folders = vec![top];
        while let Some(folder) = folders.pop() {
            if Instant::now() >= self.deadline {
                return Err(GitError::GitOverloaded);
            }
            if !self.searched.insert(folder.clone()) {
                continue;
            }
            for (path, kind) in entries(&folder)? {
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_symlink() {
                    let target = self.resolve_link(&path)?;
                    if target.is_dir() {
                        folders.push(target);
                    }
                }
            }
        }
        Ok(())
    }

    /// An alternate is another folder of objects, which may have alternates of its own.
    fn check_alternates(&mut self, objects: &Path) -> Result<(), GitError> {
        let mut waiting = vec![self.resolve(objects)?];
        let mut seen = HashSet::new();
        while let Some(objects) = waiting.pop() {
            if !seen.insert(objects.clone()) {
                continue;
            }
            self.check_links_below(objects.clone())?;
            let list = objects.join("info/alternates");
            if !list.exists() {
                continue;
            }
            let list = read_pointer(&list).ok_or(GitError::LeadsOutside)?;
            for line in list.split('\n').filter(|line| !line.is_empty() && !line.starts_with('#')) {
                // Git would unquote such a line, and so find another folder than the one that is checked here.
                if line.starts_with('"') {
                    return Err(GitError::LeadsOutside);
                }
                // Versions of Git differ on a `..` that follows a link, so both readings are checked.
                let alternate = objects.join(line);
                waiting.push(self.resolve(&without_parent_steps(&alternate))?);
                waiting.push(self.resolve(&alternate)?);
            }
        }
        Ok(())
    }
}

/// Takes each `..` out together with the name before it, even if that name is a link.
fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

/// A folder that cannot be listed is refused, since Git could still follow a link in it.
fn entries(folder: &Path) -> Result<Vec<(PathBuf, fs::FileType)>, GitError> {
    let list = || -> io::Result<Vec<_>> {
        let mut found = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            found.push((entry.path(), entry.file_type()?));
        }
        Ok(found)
    };
    match list() {
        // Git's housekeeping removes empty folders.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(GitError::GitFailed(format!("a folder of the repository cannot be listed ({error})"))),
        Ok(found) => Ok(found),
    }
}
