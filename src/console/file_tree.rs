//! All the files that some work changed, as a tree in which a folder is one tick.

use std::collections::HashSet;

use onputer_journal::timeline::net::ChangeRun;
use onputer_workspace::ListedChange;

use super::file_diff::status_of;

/// Beyond this many rows, a folder has only its own tick.
const MAX_ROWS: usize = 3000;
/// Deeper files are listed by their paths.
const MAX_DEPTH: usize = 12;
/// A folder with more files than this is closed at first.
const MAX_OPEN_FILES: usize = 8;

/// A template cannot call itself, so the tree is a list in which each `Folder` has its `End`.
pub enum TreeRow {
    Folder {
        entry: TreeEntry,
        file_count: usize,
        is_open: bool,
    },
    /// `index` is the file's place among all of the work's diffs.
    File {
        entry: TreeEntry,
        index: usize,
    },
    /// This many files of the folder have no row.
    More(usize),
    End,
}

pub struct TreeEntry {
    /// The path below the folder that it is shown in.
    pub name: String,
    /// The path as an undo takes it.
    pub path: String,
    /// A folder has a status only if all that changed in it has the same.
    pub status: Option<String>,
    pub is_undone: bool,
    pub is_uncertain: bool,
    pub is_ticked: bool,
    /// A folder's own change has no tick, since its path would take back all that is in the folder.
    pub has_tick: bool,
}

type Listed<'a> = ListedChange<'a, ChangeRun>;

/// `changes` are in the order of their names. `ticked` are paths.
pub fn rows(changes: &[Listed<'_>], ticked: &HashSet<String>) -> Vec<TreeRow> {
    let mut tree = Tree { changes, ticked, rows: Vec::new() };
    tree.add_contents(0, changes.len(), 0, 0);
    tree.rows
}

struct Tree<'a> {
    changes: &'a [Listed<'a>],
    ticked: &'a HashSet<String>,
    rows: Vec<TreeRow>,
}

impl Tree<'_> {
    /// Adds the changes from `start` to `end`, whose names share a folder of `folder_bytes`.
    fn add_contents(&mut self, mut start: usize, end: usize, folder_bytes: usize, depth: usize) {
        let changes = self.changes;
        while start < end {
            // The top keeps room of its own, so that one huge folder cannot hide what follows it.
            if self.rows.len() >= if depth == 0 { 2 * MAX_ROWS } else { MAX_ROWS } {
                return self.rows.push(TreeRow::More(end - start));
            }
            let rest = &changes[start..end];
            let name = &rest[0].name;
            // A file has several changes if something else changed it in between.
            let own = &rest[..rest.partition_point(|other| other.name == *name)];
            let in_subfolder = match name[folder_bytes..].find('/') {
                Some(slash) if depth < MAX_DEPTH => {
                    &rest[..rest.partition_point(|other| other.name.starts_with(&name[..=folder_bytes + slash]))]
                }
                _ => own,
            };
            if in_subfolder.len() == own.len() {
                self.rows.push(TreeRow::File { entry: self.entry(name, folder_bytes, own), index: start });
            } else {
                let folder = shared_folder(name, &in_subfolder[in_subfolder.len() - 1].name);
                let file_count = in_subfolder.chunk_by(|left, right| left.name == right.name).count();
                let holds_a_tick = self.ticked.iter().any(|path| path.starts_with(folder));
                let entry = self.entry(folder, folder_bytes, in_subfolder);
                let is_open = file_count <= MAX_OPEN_FILES || holds_a_tick;
                self.rows.push(TreeRow::Folder { entry, file_count, is_open });
                self.add_contents(start, start + in_subfolder.len(), folder.len(), depth + 1);
                self.rows.push(TreeRow::End);
            }
            start += in_subfolder.len();
        }
    }

    fn entry(&self, name: &str, folder_bytes: usize, changes: &[Listed<'_>]) -> TreeEntry {
        let path = name.trim_end_matches('/');
        let status = status_of(&changes[0]);
        let runs = changes.iter().flat_map(|listed| &listed.items);
        // A folder's own change, such as a new mode, is listed inside it.
        let is_folder_itself = name.len() == folder_bytes;
        TreeEntry {
            name: if is_folder_itself { "./".to_owned() } else { name[folder_bytes..].to_owned() },
            path: path.to_owned(),
            status: if changes.iter().all(|other| status_of(other) == status) { Some(status) } else { None },
            is_undone: runs.clone().all(|run| run.is_undone),
            is_uncertain: runs.clone().all(|run| run.is_uncertain),
            is_ticked: self.ticked.contains(path),
            has_tick: !is_folder_itself,
        }
    }
}

/// The deepest folder that holds both paths, with its slash.
fn shared_folder<'a>(first: &'a str, last: &str) -> &'a str {
    let shared = first.bytes().zip(last.bytes()).take_while(|(left, right)| left == right).count();
    &first[..memchr::memrchr(b'/', &first.as_bytes()[..shared]).map_or(0, |slash| slash + 1)]
}
