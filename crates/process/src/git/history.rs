//! Commits: the log, one commit's diff, and who last changed each line.

use std::collections::HashMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use onputer_base::text::first_chars;
use onputer_workspace::WorkspacePath;

use super::{Diff, GitError, Repository, sections::unquoted};

const ID_CHARS: usize = 12;

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub author: String,
    pub date: String,
    pub subject: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body: String,
}

/// A line of a file, and the commit that last changed it.
pub struct BlamedLine {
    pub commit: Commit,
    pub number: usize,
    pub text: String,
}

/// Gives an empty text for a time that cannot be read.
fn date(seconds: &str) -> String {
    match seconds.parse().map(Timestamp::from_second) {
        Ok(Ok(time)) => time.to_string(),
        _ => String::new(),
    }
}

impl Repository<'_> {
    /// `revision` may be a range. A repository with no commit has an empty log.
    pub fn log(
        &self,
        revision: Option<&str>,
        path: &WorkspacePath,
        skip: usize,
        count: usize,
    ) -> Result<Vec<Commit>, GitError> {
        if revision.is_none() && matches!(self.commit_id("HEAD"), Err(GitError::UnknownRevision(_))) {
            return Ok(Vec::new());
        }
        let revision = revision.unwrap_or("HEAD");
        for end in revision.split("..").map(|end| end.trim_start_matches('.')).filter(|end| !end.is_empty()) {
            self.commit_id(end)?;
        }
        // Any path at all, even the top, would hide the commits that change nothing.
        let is_whole = *path == self.folder && self.prefix.is_empty();
        let paths = if is_whole { &[][..] } else { &[self.pathspec(path)] };
        let mut commits = self.commits(revision, paths, skip, count)?;
        for commit in &mut commits {
            commit.body.clear();
        }
        Ok(commits)
    }

    fn commits(&self, revision: &str, paths: &[&str], skip: usize, count: usize) -> Result<Vec<Commit>, GitError> {
        let skip = format!("--skip={skip}");
        let count = format!("--max-count={count}");
        let format = "--format=%H%x00%an%x00%at%x00%s%x00%b";
        let mut arguments =
            vec!["log", "-z", "--no-patch", "--no-notes", format, &skip, &count, "--end-of-options", revision, "--"];
        arguments.extend(paths);
        let output = self.git.run(&arguments)?;
        let fields: Vec<_> = output.split('\0').collect();
        let commit = |[id, author, time, subject, body]: &[&str; 5]| Commit {
            id: first_chars(id, ID_CHARS).to_owned(),
            author: (*author).to_owned(),
            date: date(time),
            subject: (*subject).to_owned(),
            body: body.trim().to_owned(),
        };
        Ok(fields.as_chunks().0.iter().map(commit).collect())
    }

    /// Only a commit will do: `HEAD:.env` or a blob's id would show a file past the deny rules.
    fn commit_id(&self, revision: &str) -> Result<String, GitError> {
        let unknown = || GitError::UnknownRevision(revision.to_owned());
        // A search of the messages would tell a part of a repository what those of the other parts say.
        if !self.prefix.is_empty() && (revision.contains("^{/") || revision.starts_with(":/")) {
            return Err(unknown());
        }
        let as_commit = format!("{revision}^{{commit}}");
        match self.git.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &as_commit]) {
            Ok(id) if id.trim().bytes().all(|digit| digit.is_ascii_hexdigit()) => Ok(id.trim().to_owned()),
            Ok(_) => Err(unknown()),
            Err(GitError::GitFailed(message)) if message.is_empty() || message.contains("commit type") => {
                Err(unknown())
            }
            Err(error) => Err(error),
        }
    }

    /// A merge is shown against its first parent. With no revision, this takes the latest that may be shown.
    pub fn show(&self, revision: Option<&str>, path: &WorkspacePath) -> Result<(Commit, Diff), GitError> {
        let latest = if revision.is_none() && !self.prefix.is_empty() {
            self.log(None, &self.folder, 0, 1)?.pop()
        } else {
            None
        };
        let revision = revision.unwrap_or(latest.as_ref().map_or("HEAD", |commit| &commit.id));
        let id = self.commit_id(revision)?;
        let parent = self.commit_id(&format!("{id}^")).ok();
        let sides = [parent.as_deref().unwrap_or("--root"), &id, "--"];
        // A workspace that is a part of a repository has no business with the messages of the other parts.
        let names = [&["diff-tree", "--no-commit-id", "--name-only", "-r"][..], &sides, &["."]].concat();
        if !self.prefix.is_empty() && self.git.run(&names)?.is_empty() {
            return Err(GitError::UnknownRevision(revision.to_owned()));
        }
        let commit = self.commits(&id, &[], 0, 1)?.pop().unwrap_or_default();
        let sections =
            self.sections(&["diff-tree", "--no-commit-id"], &[&sides[..], &[self.pathspec(path)]].concat())?;
        Ok((commit, Diff::new(self.workspace, sections)))
    }

    /// Without a revision, the file is taken as it is in the working tree.
    pub fn blame(
        &self,
        revision: Option<&str>,
        path: &WorkspacePath,
        start_line: usize,
        count: usize,
    ) -> Result<Vec<BlamedLine>, GitError> {
        let id = revision.map(|revision| self.commit_id(revision)).transpose()?;
        let lines = format!("-L{start_line},+{count}");
        // The config could name any file as the list of revisions to ignore, and Git would quote it in an error.
        let mut arguments = vec!["blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file", &lines];
        if let Some(id) = &id {
            arguments.push(id);
        }
        arguments.extend(["--", self.pathspec(path)]);
        Ok(self.parse_blame(&self.git.run(&arguments)?, start_line))
    }

    /// Each line of the file comes as a header that starts with its commit's id, and then its text after a tab. The
    /// commit is described in between, the first time that it occurs.
    fn parse_blame(&self, output: &str, start_line: usize) -> Vec<BlamedLine> {
        let mut commits: HashMap<&str, Commit> = HashMap::new();
        let mut current_id = None;
        let mut blamed = Vec::new();
        for line in output.lines() {
            let (key, value) = line.split_once(' ').unwrap_or((line, ""));
            let id = *current_id.get_or_insert(key);
            let commit = commits
                .entry(id)
                .or_insert_with(|| Commit { id: first_chars(id, ID_CHARS).to_owned(), ..Commit::default() });
            if let Some(text) = line.strip_prefix('\t') {
                let text = text.trim_start_matches('\u{feff}').to_owned();
                blamed.push(BlamedLine { commit: commit.clone(), number: start_line + blamed.len(), text });
                current_id = None;
                continue;
            }
            match key {
                "author" => commit.author = value.to_owned(),
                "author-time" => commit.date = date(value),
                "summary" => commit.subject = value.to_owned(),
                // If the file was outside the workspace's part of the repository then, that commit's message is about
                // another part.
                "filename" if !unquoted(value).starts_with(&self.prefix) => commit.subject.clear(),
                _ => {}
            }
        }
        blamed
    }
}
