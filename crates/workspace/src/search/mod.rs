//! Searching file contents with ripgrep's engine, and file names.

mod engine;
mod pattern;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::hash::ContentHash;

use crate::walk::Walk;
use crate::{FileError, MAX_READ_BYTES, Workspace, WorkspacePath};
use engine::{Engine, FileMatches};

pub use engine::{Excerpt, Extract, Extracted, LineMatch, SearchRequest};
pub use pattern::Pattern;

/// For a page further in than this, matches are counted first and only the page's files are read again.
const MAX_KEPT_MATCHES: usize = 1000;

#[derive(Default)]
pub struct LineMatches {
    pub matches: Vec<LineMatch>,
    /// The hashes of the files that matched, made from the very bytes that were searched.
    pub hashes: BTreeMap<WorkspacePath, ContentHash>,
    /// What was not searched, or not wholly, with the reason.
    pub skipped: Vec<(WorkspacePath, ErrorCode)>,
    /// Whether some match is from a file whose encoding is unknown.
    pub has_undecoded_match: bool,
}

impl LineMatches {
    /// Notes a file's hash, and why it was not searched or not wholly. Gives back its matches, if it was searched.
    fn note_file(&mut self, path: &WorkspacePath, result: Result<FileMatches, FileError>) -> Option<FileMatches> {
        let file = result.inspect_err(|error| self.skipped.push((path.clone(), error.code()))).ok()?;
        if let Some(reason) = file.gap {
            self.skipped.push((path.clone(), reason));
        }
        if let Some(hash) = file.sha256
            && !file.kept.is_empty()
        {
            self.hashes.insert(path.clone(), hash);
        }
        Some(file)
    }
}

/// Up to `request.count` matching lines, from `request.offset` on, in path order and then line order.
pub fn find_lines(workspace: &Workspace, walk: &mut Walk<'_>, request: SearchRequest<'_>) -> LineMatches {
    let needed = request.offset.saturating_add(request.count);
    let keeps_all = needed <= MAX_KEPT_MATCHES;
    let keep = if keeps_all { 0..needed } else { 0..0 };
    let mut found = LineMatches::default();
    let mut seen = 0;
    for (path, mut result) in search_files(walk, request, keep, needed) {
        if seen >= needed {
            break;
        }
        let wanted = request.offset.saturating_sub(seen)..needed - seen;
        if let Ok(file) = &mut result {
            seen += file.count;
            if keeps_all {
                file.kept.truncate(wanted.end);
                file.kept.drain(..wanted.start.min(file.kept.len()));
            } else if wanted.start < file.count {
                let search = |file| Engine::new(request).search(&path, file, wanted.clone(), wanted.end);
                result = workspace.open_file(&path, MAX_READ_BYTES).and_then(search);
            }
        }
        if let Some(file) = found.note_file(&path, result) {
            found.has_undecoded_match |= file.is_undecoded && !file.kept.is_empty();
            found.matches.extend(file.kept);
        }
    }
    found
}

#[derive(Default)]
pub struct MatchCounts {
    /// The files that match, in path order, each with the number of its matching lines.
    pub files: Vec<(WorkspacePath, usize)>,
    /// The hashes and the skipped paths. Its list of matches is empty.
    pub found: LineMatches,
}

/// Searches every file, whatever `request.offset` and `request.count` are.
pub fn count_matches(walk: &mut Walk<'_>, request: SearchRequest<'_>) -> MatchCounts {
    // A file is hashed only if a match of it is kept.
    let keep = 0..usize::from(request.with_hashes);
    let mut counted = MatchCounts::default();
    for (path, result) in search_files(walk, SearchRequest { context_lines: 0, ..request }, keep, usize::MAX) {
        if let Some(file) = counted.found.note_file(&path, result)
            && file.count > 0
        {
            counted.files.push((path, file.count));
        }
    }
    counted
}

/// Searches files until `needed` matches have been counted, and gives those of which there is something to say, in path
/// order. Of each file, the matches whose place among its own is in `keep` are kept.
fn search_files(
    walk: &mut Walk<'_>,
    request: SearchRequest<'_>,
    keep: Range<usize>,
    needed: usize,
) -> Vec<(WorkspacePath, Result<FileMatches, FileError>)> {
    let total = AtomicUsize::new(0);
    walk.visit_files(
        || Engine::new(request),
        |engine, entry| {
            let result =
                entry.open(MAX_READ_BYTES).and_then(|file| engine.search(&entry.path, file, keep.clone(), needed));
            match &result {
                Ok(found) if found.is_blank() => return None,
                Ok(found) => drop(total.fetch_add(found.count, Ordering::Relaxed)),
                Err(_) => {}
            }
            Some((entry.path, result))
        },
        || total.load(Ordering::Relaxed) >= needed || Instant::now() >= request.deadline,
    )
}
