//! Searching file contents with ripgrep's engine, and file names.

mod engine;
mod pattern;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::hash::ContentHash;

use crate::walk::Walk;
use crate::{MAX_READ_BYTES, Workspace, WorkspacePath};
use engine::Engine;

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

/// Up to `request.count` matching lines, from `request.offset` on, in path order and then line order.
pub fn find_lines(workspace: &Workspace, walk: &mut Walk<'_>, request: SearchRequest<'_>) -> LineMatches {
    let needed = request.offset.saturating_add(request.count);
    let keeps_all = needed <= MAX_KEPT_MATCHES;
    let total = AtomicUsize::new(0);
    let keep = if keeps_all { 0..needed } else { 0..0 };
    let results = walk.visit_files(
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
    );

    let mut found = LineMatches::default();
    let mut seen = 0;
    for (path, mut result) in results {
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
        match result {
            Ok(file) => {
                if let Some(reason) = file.gap {
                    found.skipped.push((path.clone(), reason));
                }
                found.has_undecoded_match |= file.is_undecoded && !file.kept.is_empty();
                if let Some(hash) = file.sha256
                    && !file.kept.is_empty()
                {
                    found.hashes.insert(path, hash);
                }
                found.matches.extend(file.kept);
            }
            Err(error) => found.skipped.push((path, error.code())),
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
    let results = walk.visit_files(
        || Engine::new(SearchRequest { context_lines: 0, ..request }),
        |engine, entry| {
            let file = entry.open(MAX_READ_BYTES);
            match file.and_then(|file| engine.search(&entry.path, file, keep.clone(), usize::MAX)) {
                Ok(found) if found.is_blank() => None,
                result => Some((entry.path, result)),
            }
        },
        || Instant::now() >= request.deadline,
    );
    let mut counted = MatchCounts::default();
    for (path, result) in results {
        let file = match result {
            Ok(file) => file,
            Err(error) => {
                counted.found.skipped.push((path, error.code()));
                continue;
            }
        };
        if let Some(reason) = file.gap {
            counted.found.skipped.push((path.clone(), reason));
        }
        if let Some(hash) = file.sha256 {
            counted.found.hashes.insert(path.clone(), hash);
        }
        if file.count > 0 {
            counted.files.push((path, file.count));
        }
    }
    counted
}
