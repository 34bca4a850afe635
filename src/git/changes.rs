//! The working tree against the index, and the index against the last commit.

use super::{
    Diff, GitError, Repository, pathspec,
    sections::{self, DIFF_FLAGS, FileStatus, Section},
};
use crate::{
    error_code::Coded,
    text::{Text, diff},
    workspace::{FileError, WorkspacePath},
};

/// A larger new file is data, and would bury the rest of the diff.
const MAX_UNTRACKED_BYTES: u64 = 1024 * 1024;

impl Repository<'_> {
    /// `git status --short --branch`, for the workspace's part of the repository.
    pub fn status(&self) -> Result<String, GitError> {
        self.git.run(&["status", "--short", "--branch", "--ignore-submodules=dirty", "--", "."])
    }

    /// An untracked file's section is empty until it is given to `complete`.
    pub fn changes(&self, staged: bool, path: Option<&WorkspacePath>) -> Result<Diff, GitError> {
        let path = pathspec(path);
        let mut sections =
            sections::split(&self.git.run(&[diff_command(staged), &DIFF_FLAGS, &["--", &path]].concat())?);
        if !staged {
            sections.extend(self.untracked(&path)?.into_iter().map(|path| Section::new(path, FileStatus::Untracked)));
        }
        Ok(Diff::new(self.workspace, sections))
    }

    /// Reads an untracked file, which is worth doing only for a section that will be shown.
    pub fn complete(&self, section: &mut Section) {
        if section.file.status == FileStatus::Untracked {
            self.describe_untracked(section);
        }
    }

    /// `None` while HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>, GitError> {
        match self.git.run(&["symbolic-ref", "--quiet", "HEAD"]) {
            Ok(name) => Ok(Some(name.strip_prefix("refs/heads/").unwrap_or(&name).trim_end().to_owned())),
            Err(GitError::GitFailed(message)) if message.is_empty() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A rename counts as both of its names.
    pub fn changed_paths(&self, staged: bool) -> Result<Vec<String>, GitError> {
        // Counting lines makes Git compare contents, so a file that was only touched is left out.
        let flags =
            ["--numstat", "-z", "--no-renames", "--no-textconv", "--relative", "--ignore-submodules=dirty", "--", "."];
        let counted = self.git.run(&[diff_command(staged), &flags].concat())?;
        let mut paths = if staged { Vec::new() } else { self.untracked(".")? };
        paths.extend(counted.split_terminator('\0').filter_map(|line| line.splitn(3, '\t').nth(2)).map(str::to_owned));
        Ok(paths)
    }

    fn untracked(&self, path: &str) -> Result<Vec<String>, GitError> {
        let names = self.git.run(&["ls-files", "--others", "--exclude-standard", "-z", "--", path])?;
        Ok(names.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Written here, because Git could show it only through a changed index or one process a file.
    fn describe_untracked(&self, Section { file, text }: &mut Section) {
        let [old, new] = ["a", "b"].map(|prefix| diff::quote(&format!("{prefix}/{}", file.path), false));
        let read = || {
            let version = self.workspace.read(&self.workspace.resolve(&file.path)?, MAX_UNTRACKED_BYTES)?;
            let content = Text::decode(&version.bytes, None).map_err(FileError::text(&file.path))?.content;
            Ok::<_, FileError>((
                diff::Diff::between("", &content, 0),
                version.mode.is_some_and(|mode| mode & 0o100 != 0),
            ))
        };
        let body = match read() {
            Ok((added, is_executable)) => {
                file.additions = added.additions;
                let names = if added.hunks.is_empty() { String::new() } else { diff::name_lines(None, Some(&new)) };
                format!("new file mode {}\n{names}{}", if is_executable { 100755 } else { 100644 }, added.hunks)
            }
            Err(error) => format!("New, but not shown ({}).\n", error.code().as_str().replace('_', " ")),
        };
        *text = format!("diff --git {old} {new}\n{body}");
    }
}

/// `git diff` on the working tree would also refresh the index, which is a write.
fn diff_command(staged: bool) -> &'static [&'static str] {
    if staged { &["diff", "--cached"] } else { &["diff-files", "--ours"] }
}
