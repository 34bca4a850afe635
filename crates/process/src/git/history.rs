//! Commits: the log, one commit's diff, and who last changed each line.

use std::collections::HashMap;

use jiff::Timestamp;
use onputer_base::text::{diff, first_chars};
use onputer_workspace::WorkspacePath;
use schemars::JsonSchema;
use serde::Serialize;

use super::sections::diff_sections;
use super::{Diff, GitError, Repository};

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

/// `revision` may be a range. A repository with no commit has an empty log.
pub fn commit_log(
    repository: &Repository<'_>,
    revision: Option<&str>,
    path: &WorkspacePath,
    skip: usize,
    count: usize,
) -> Result<Vec<Commit>, GitError> {
    if revision.is_none() && matches!(commit_id(repository, "HEAD"), Err(GitError::UnknownRevision(_))) {
        return Ok(Vec::new());
    }
    let revision = revision.unwrap_or("HEAD");
    for end in revision.split("..").map(|end| end.trim_start_matches('.')).filter(|end| !end.is_empty()) {
        commit_id(repository, end)?;
    }
    // Any path at all, even the top, would hide the commits that change nothing.
    let is_whole = *path == repository.folder && repository.prefix.is_empty();
    let paths = if is_whole { &[][..] } else { &[repository.pathspec(path)] };
    let mut commits = read_commits(repository, revision, paths, skip, count)?;
    for commit in &mut commits {
        commit.body.clear();
    }
    Ok(commits)
}

fn read_commits(
    repository: &Repository<'_>,
    revision: &str,
    paths: &[&str],
    skip: usize,
    count: usize,
) -> Result<Vec<Commit>, GitError> {
    let skip = format!("--skip={skip}");
    let count = format!("--max-count={count}");
    let format = "--format=%H%x00%an%x00%at%x00%s%x00%b";
    let mut arguments =
        vec!["log", "-z", "--no-patch", "--no-notes", format, &skip, &count, "--end-of-options", revision, "--"];
    arguments.extend(paths);
    let output = repository.git.run(&arguments)?;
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
fn commit_id(repository: &Repository<'_>, revision: &str) -> Result<String, GitError> {
    let unknown = || GitError::UnknownRevision(revision.to_owned());
    // A search of the messages would tell a part of a repository what those of the other parts say.
    if !repository.prefix.is_empty() && (revision.contains("^{/") || revision.starts_with(":/")) {
        return Err(unknown());
    }
    let as_commit = format!("{revision}^{{commit}}");
    match repository.git.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &as_commit]) {
        Ok(id) if id.trim().bytes().all(|digit| digit.is_ascii_hexdigit()) => Ok(id.trim().to_owned()),
        Ok(_) => Err(unknown()),
        Err(GitError::GitFailed(message)) if message.is_empty() || message.contains("commit type") => Err(unknown()),
        Err(error) => Err(error),
    }
}

/// A merge is shown against its first parent. With no revision, this takes the latest that may be shown.
pub fn show_commit(
    repository: &Repository<'_>,
    revision: Option<&str>,
    path: &WorkspacePath,
) -> Result<(Commit, Diff), GitError> {
    let latest = if revision.is_none() && !repository.prefix.is_empty() {
        commit_log(repository, None, &repository.folder, 0, 1)?.pop()
    } else {
        None
    };
    let revision = revision.unwrap_or(latest.as_ref().map_or("HEAD", |commit| &commit.id));
    let id = commit_id(repository, revision)?;
    let parent = commit_id(repository, &format!("{id}^")).ok();
    let sides = [parent.as_deref().unwrap_or("--root"), &id, "--"];
    // A workspace that is a part of a repository has no business with the messages of the other parts.
    let names = [&["diff-tree", "--no-commit-id", "--name-only", "-r"][..], &sides, &["."]].concat();
    if !repository.prefix.is_empty() && repository.git.run(&names)?.is_empty() {
        return Err(GitError::UnknownRevision(revision.to_owned()));
    }
    let commit = read_commits(repository, &id, &[], 0, 1)?.pop().unwrap_or_default();
    let sections = diff_sections(
        repository,
        &["diff-tree", "--no-commit-id"],
        &[&sides[..], &[repository.pathspec(path)]].concat(),
    )?;
    Ok((commit, Diff::new(repository.workspace, sections)))
}

/// Without a revision, the file is taken as it is in the working tree.
pub fn blame(
    repository: &Repository<'_>,
    revision: Option<&str>,
    path: &WorkspacePath,
    start_line: usize,
    count: usize,
) -> Result<Vec<BlamedLine>, GitError> {
    let id = revision.map(|revision| commit_id(repository, revision)).transpose()?;
    let lines = format!("-L{start_line},+{count}");
    // The config could name any file as the list of revisions to ignore, and Git would quote it in an error.
    let mut arguments = vec!["blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file", &lines];
    if let Some(id) = &id {
        arguments.push(id);
    }
    arguments.extend(["--", repository.pathspec(path)]);
    Ok(parse_blame(repository, &repository.git.run(&arguments)?, start_line))
}

/// Each line of the file comes as a header that starts with its commit's id, and then its text after a tab. The
/// commit is described in between, the first time that it occurs.
fn parse_blame(repository: &Repository<'_>, output: &str, start_line: usize) -> Vec<BlamedLine> {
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
            "filename" if !diff::unquoted(value).starts_with(&repository.prefix) => commit.subject.clear(),
            _ => {}
        }
    }
    blamed
}

/// Whether the repository has every one of these objects.
pub fn has_objects(repository: &Repository<'_>, ids: &[&str]) -> Result<bool, GitError> {
    let answers = repository.git.run_for_bytes(&["cat-file", "--batch-check"], (ids.join("\n") + "\n").into_bytes())?;
    Ok(!String::from_utf8_lossy(&answers).lines().any(|line| line.ends_with(" missing")))
}

/// A file's bytes at the last commit, or `None` if that lacks the file.
pub fn committed_bytes(repository: &Repository<'_>, path: &WorkspacePath) -> Result<Option<Vec<u8>>, GitError> {
    let object = at_last_commit(repository, path);
    match repository.git.run_for_bytes(&["cat-file", "blob", &object], Vec::new()) {
        Err(GitError::GitFailed(_)) => Ok(None),
        bytes => bytes.map(Some),
    }
}

/// Whether the last commit has each of the files.
pub fn are_committed(repository: &Repository<'_>, paths: &[WorkspacePath]) -> Result<bool, GitError> {
    let objects = Vec::from_iter(paths.iter().map(|path| at_last_commit(repository, path)));
    Ok(paths.is_empty() || has_objects(repository, &Vec::from_iter(objects.iter().map(String::as_str)))?)
}

fn at_last_commit(repository: &Repository<'_>, path: &WorkspacePath) -> String {
    format!("HEAD:./{}", repository.pathspec(path))
}
