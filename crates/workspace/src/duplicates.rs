//! Finding the files that have the same content. Only those that share their size with another are read.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::time::Instant;

use onputer_base::hash::{ContentHash, Hasher};

use crate::{Workspace, WorkspacePath};

/// Files of one size mostly differ within this many bytes, so the rest of them is not read.
const START_BYTES: u64 = 64 * 1024;
const BYTES_BETWEEN_LOOKS_AT_THE_CLOCK: u64 = 16 * 1024 * 1024;

#[derive(Default)]
pub struct Duplicates {
    /// Each group has the indexes of its files. The groups of the largest files come first.
    pub groups: Vec<Vec<usize>>,
    /// How many files could not be read, or are not downloaded.
    pub unreadable: usize,
    pub ran_out_of_time: bool,
}

struct Comparison<'a> {
    workspace: &'a Workspace,
    files: &'a [(&'a WorkspacePath, u64)],
    deadline: Instant,
    found: Duplicates,
}

/// Each file comes with its size. Empty files are not taken for copies of each other.
pub fn find_duplicates(workspace: &Workspace, files: &[(&WorkspacePath, u64)], deadline: Instant) -> Duplicates {
    let mut by_size = BTreeMap::<u64, Vec<usize>>::new();
    for (index, (_, bytes)) in files.iter().enumerate() {
        by_size.entry(*bytes).or_default().push(index);
    }
    let mut comparison = Comparison { workspace, files, deadline, found: Duplicates::default() };
    for (bytes, same_size) in by_size.into_iter().rev().filter(|(bytes, same)| *bytes > 0 && same.len() > 1) {
        let mut groups = comparison.groups_by_hash(&same_size, START_BYTES);
        if bytes > START_BYTES {
            groups = groups.iter().flat_map(|same_start| comparison.groups_by_hash(same_start, u64::MAX)).collect();
        }
        groups.sort();
        comparison.found.groups.extend(groups);
    }
    comparison.found
}

impl Comparison<'_> {
    fn groups_by_hash(&mut self, indexes: &[usize], max_bytes: u64) -> Vec<Vec<usize>> {
        let mut by_hash = HashMap::<ContentHash, Vec<usize>>::new();
        for index in indexes {
            match self.hash(self.files[*index].0, max_bytes) {
                Ok(hash) => by_hash.entry(hash).or_default().push(*index),
                Err(error) if error.kind() == io::ErrorKind::TimedOut => self.found.ran_out_of_time = true,
                Err(_) => self.found.unreadable += 1,
            }
        }
        by_hash.into_values().filter(|group| group.len() > 1).collect()
    }

    fn hash(&self, path: &WorkspacePath, max_bytes: u64) -> io::Result<ContentHash> {
        self.check_time()?;
        if self.workspace.is_placeholder(path) {
            return Err(io::Error::other("reading it would download it"));
        }
        let (file, _) = self.workspace.open_file(path, u64::MAX).map_err(io::Error::other)?;
        let mut wanted = file.take(max_bytes);
        let mut hasher = Hasher::default();
        while io::copy(&mut wanted.by_ref().take(BYTES_BETWEEN_LOOKS_AT_THE_CLOCK), &mut hasher)? > 0 {
            self.check_time()?;
        }
        Ok(hasher.finish())
    }

    fn check_time(&self) -> io::Result<()> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
    }
}
