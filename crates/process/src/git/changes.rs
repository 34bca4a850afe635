//! The working tree against the index, and the index against the last commit.

use onputer_base::error_code::Coded;
use onputer_base::text::{Text, diff};
use onputer_workspace::{FileError, WorkspacePath};

use super::filters::FilteredFileState;
use super::sections::{FileStatus, Section, diff_sections};
use super::{Diff, GitError, Repository, WorkTree};

/// A larger new file is data, and would bury the rest of the diff.
const MAX_UNTRACKED_BYTES: u64 = 1024 * 1024;

/// An untracked file, as Git would show it once it was added.
struct NewFile {
    content: String,
    mode: &'static str,
}

impl WorkTree<'_> {
    /// An untracked file's section is empty until it is given to `complete`.
    pub fn changes(&self, staged: bool, path: &WorkspacePath) -> Result<Diff, GitError> {
        let mut sections = self.sections(staged, path)?;
        // That a submodule has moved to another commit is a change of the repository around it.
        if let Some(outer) = self.repository.around(path) {
            let moved = diff_sections(&outer, diff_command(staged), &["--", outer.pathspec(path)])?;
            sections.extend(moved.into_iter().filter(|section| section.file.path == path.as_str()));
        }
        Ok(Diff::new(self.repository.workspace, sections))
    }

    fn sections(&self, staged: bool, path: &WorkspacePath) -> Result<Vec<Section>, GitError> {
        let repository = &self.repository;
        let pathspec = repository.pathspec(path);
        let mut sections = diff_sections(self.for_diff(staged), diff_command(staged), &["--", pathspec])?;
        if !staged {
            sections.retain_mut(|section| self.correct(section));
            for path in list_untracked(repository, pathspec)? {
                sections.push(Section::new(path, FileStatus::Untracked));
            }
        }
        for submodule in &self.submodules {
            sections.extend(submodule.sections(staged, &submodule.repository.folder)?);
        }
        Ok(sections)
    }

    /// A staged diff reads no file of the working tree, so nothing has to be left out of it.
    fn for_diff(&self, staged: bool) -> &Repository<'_> {
        if staged { &self.repository } else { &self.comparing }
    }

    /// Takes out the lines that differ only because no filter was run, and says whether a change is left.
    fn correct(&self, Section { file, text }: &mut Section) -> bool {
        let Some(state) = self.filtered_files.get(&file.path) else { return true };
        let is_header =
            |line: &&str| ["diff --git ", "old mode ", "new mode "].iter().any(|start| line.starts_with(start));
        *text = text.split_inclusive('\n').take_while(is_header).collect();
        file.additions = 0;
        file.deletions = 0;
        if let FilteredFileState::Changed { old_bytes, new_bytes } = state {
            *text += &format!("The LFS file has changed: {old_bytes} bytes, now {new_bytes}.\n");
        }
        text.lines().count() > 1
    }

    /// A rename counts as both of its names.
    pub fn changed_paths(&self, staged: bool) -> Result<Vec<String>, GitError> {
        // Counting lines makes Git compare contents, so a file that was only touched is left out.
        let flags =
            ["--numstat", "-z", "--no-renames", "--no-textconv", "--relative", "--ignore-submodules=dirty", "--", "."];
        let counted = self.for_diff(staged).git.run(&[diff_command(staged), &flags].concat())?;
        let names = counted.split_terminator('\0').filter_map(|line| line.splitn(3, '\t').nth(2));
        let mut paths: Vec<_> = names.map(|name| self.repository.rooted(name)).collect();
        if !staged {
            paths.retain(|path| !self.is_only_suspected(path));
            paths.extend(list_untracked(&self.repository, ".")?);
        }
        for submodule in &self.submodules {
            paths.extend(submodule.changed_paths(staged)?);
        }
        Ok(paths)
    }
}

/// Reads an untracked file, which is worth doing only for a section that will be shown.
pub fn complete_section(repository: &Repository<'_>, section: &mut Section) {
    if section.file.status == FileStatus::Untracked {
        describe_untracked(repository, section);
    }
}

/// Gives `None` while HEAD is detached.
pub fn current_branch(repository: &Repository<'_>) -> Result<Option<String>, GitError> {
    match repository.git.run(&["symbolic-ref", "--quiet", "HEAD"]) {
        Ok(name) => Ok(Some(name.strip_prefix("refs/heads/").unwrap_or(&name).trim_end().to_owned())),
        Err(GitError::GitFailed(message)) if message.is_empty() => Ok(None),
        Err(error) => Err(error),
    }
}

fn list_untracked(repository: &Repository<'_>, path: &str) -> Result<Vec<String>, GitError> {
    let names = repository.git.run(&["ls-files", "--others", "--exclude-standard", "-z", "--", path])?;
    Ok(names.split_terminator('\0').map(|name| repository.rooted(name)).collect())
}

/// The diff of an untracked file is written here, because Git could show it only through a changed index, or with
/// one process for each file.
fn describe_untracked(repository: &Repository<'_>, Section { file, text }: &mut Section) {
    let [old, new] = ["a", "b"].map(|prefix| diff::quote(&format!("{prefix}/{}", file.path), false));
    let body = match untracked_as_added(repository, &file.path) {
        Ok(NewFile { content, mode }) => {
            let added = diff::Diff::between("", &content, 0);
            file.additions = added.count(diff::LineChange::Added);
            let names = if content.is_empty() { String::new() } else { diff::name_lines(None, Some(&new)) };
            format!("new file mode {mode}\n{names}{added}")
        }
        // Git lists a folder only if it will not look into it.
        Err(_) if file.path.ends_with('/') => "A repository of its own; pass it as `path`.\n".to_owned(),
        Err(error) => format!("New, but not shown ({}).\n", error.code().as_str().replace('_', " ")),
    };
    *text = format!("diff --git {old} {new}\n{body}");
}

fn untracked_as_added(repository: &Repository<'_>, path: &str) -> Result<NewFile, FileError> {
    let version = repository.workspace.read_if_downloaded(&repository.workspace.resolve(path)?, MAX_UNTRACKED_BYTES)?;
    let content = Text::decode(&version.bytes, None).map_err(FileError::text(path))?.content;
    let is_executable = version.mode.is_some_and(|mode| mode & 0o100 != 0);
    let mode = if is_executable { "100755" } else { "100644" };
    Ok(NewFile { content: content.into_owned(), mode })
}

/// `git diff` on the working tree would also refresh the index, which is a write.
fn diff_command(staged: bool) -> &'static [&'static str] {
    if staged { &["diff", "--cached"] } else { &["diff-files", "--ours"] }
}
