//! Files that Git would put through a filter before comparing them. No filter is run here, so Git's own comparison of
//! them is worthless: it sets the file against its LFS pointer or its ciphertext.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{GitError, Repository};

/// By the LFS specification, a pointer is smaller than this.
const MAX_POINTER_BYTES: u64 = 1024;
/// Hashing this much takes a few seconds.
const MAX_HASHED_BYTES: u64 = 1 << 30;
/// No hashing begins this near the deadline, since Git still has to be asked for the diff.
const HASHING_RESERVE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FilteredFileState {
    Unchanged,
    /// An LFS file that no longer is what its pointer describes.
    Changed {
        old_bytes: u64,
        new_bytes: u64,
    },
    NotCompared,
}

/// A file that looks modified, relative to the repository's folder, and its blob in the index.
pub struct PossiblyModifiedFile<'a> {
    pub path: &'a str,
    pub blob: &'a str,
}

/// Gives each file's state by its path from the workspace's root. A file that has no filter is left out.
pub(super) fn judge_filtered(
    repository: &Repository<'_>,
    suspects: &[PossiblyModifiedFile<'_>],
) -> Result<BTreeMap<String, FilteredFileState>, GitError> {
    let mut states = BTreeMap::new();
    if suspects.is_empty() {
        return Ok(states);
    }
    let paths: String = suspects.iter().flat_map(|suspect| [suspect.path, "\0"]).collect();
    let attributes = repository.git.run_for_bytes(&["check-attr", "-z", "--stdin", "filter"], paths.into())?;
    let attributes = String::from_utf8_lossy(&attributes);
    let mut in_lfs = Vec::new();
    // Each answer is the path, the attribute's name and its value.
    for (suspect, filter) in suspects.iter().zip(attributes.split('\0').skip(2).step_by(3)) {
        if filter == "lfs" {
            in_lfs.push(suspect);
        } else if repository.git.cleaning_filters.iter().any(|name| name == filter) {
            states.insert(repository.rooted(suspect.path), FilteredFileState::NotCompared);
        }
    }
    for (path, pointer) in small_blobs(repository, &in_lfs)? {
        if let Some(state) = compare_with_pointer(repository, &path, &pointer) {
            states.insert(path, state);
        }
    }
    Ok(states)
}

/// Gives the path and the text of each blob that is small enough to be a pointer. Any other was added without LFS,
/// so Git compares it rightly.
fn small_blobs(
    repository: &Repository<'_>,
    suspects: &[&PossiblyModifiedFile<'_>],
) -> Result<Vec<(String, String)>, GitError> {
    let ask = |flag: &str, suspects: &[&PossiblyModifiedFile<'_>]| {
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let ids: String = suspects.iter().flat_map(|suspect| [suspect.blob, "\n"]).collect();
        repository.git.run_for_bytes(&["cat-file", flag], ids.into())
    };
    let sizes = ask("--batch-check=%(objectsize)", suspects)?;
    let mut small = Vec::new();
    let mut small_sizes = Vec::new();
    for (suspect, size) in suspects.iter().zip(String::from_utf8_lossy(&sizes).lines()) {
        if let Ok(size) = size.parse::<u64>()
            && size < MAX_POINTER_BYTES
        {
            small.push(*suspect);
            small_sizes.push(size as usize);
        }
    }
    // With an empty format, each blob comes between two newlines.
    let contents = ask("--batch=", &small)?;
    let mut blobs = Vec::new();
    let mut at = 1;
    for (suspect, size) in small.iter().zip(small_sizes) {
        let blob = contents.get(at..at + size).unwrap_or_default();
        blobs.push((repository.rooted(suspect.path), String::from_utf8_lossy(blob).into_owned()));
        at += size + 2;
    }
    Ok(blobs)
}

/// Gives `None` if the blob is no pointer, or if the file is denied and so withheld anyway.
fn compare_with_pointer(repository: &Repository<'_>, path: &str, pointer: &str) -> Option<FilteredFileState> {
    let field = |key: &str| pointer.lines().find_map(|line| line.strip_prefix(key));
    let sha256 = field("oid sha256:")?;
    let old_bytes = field("size ")?.parse().ok()?;
    let path = repository.workspace.resolve(path).ok()?;
    if repository.workspace.is_placeholder(&path) {
        return Some(FilteredFileState::NotCompared);
    }
    let Ok(Some((_, metadata))) = repository.workspace.open_file_if_present(&path, u64::MAX) else {
        return Some(FilteredFileState::NotCompared);
    };
    // Until its content has been fetched, the file is the pointer itself.
    if repository.workspace.read(&path, MAX_POINTER_BYTES).is_ok_and(|file| file.bytes == pointer.as_bytes()) {
        return Some(FilteredFileState::Unchanged);
    }
    let changed = FilteredFileState::Changed { old_bytes, new_bytes: metadata.len() };
    if metadata.len() != old_bytes {
        return Some(changed);
    }
    // With an `ext-` line, an LFS extension has changed the content before it was hashed.
    if field("ext-").is_some() || Instant::now() + HASHING_RESERVE >= repository.git.deadline {
        return Some(FilteredFileState::NotCompared);
    }
    Some(match repository.workspace.hash(&path, MAX_HASHED_BYTES) {
        Ok(hash) if hash.to_string() == sha256 => FilteredFileState::Unchanged,
        Ok(_) => changed,
        Err(_) => FilteredFileState::NotCompared,
    })
}
