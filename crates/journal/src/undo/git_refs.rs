//! Reversing a change to a ref that Git may have packed since.
//!
//! Packing changes no ref, but it deletes the file that the change is recorded for. So before the reversal, the plan
//! lays that ref out as the change left it. That changes no ref either, and needs no reversal of its own on record.

use std::collections::{BTreeMap, HashMap};

use onputer_workspace::change::{Node, RecordId, Side};
use onputer_workspace::{FileError, PlannedFiles, Workspace};

use crate::history::History;
use crate::repository::packed_refs::{PackedRefs, loose_ref};
use crate::repository::{GitPath, PACKED_REFS, reflog};
use crate::timeline::RecordedChange;

const MAX_NAMED_REFS: usize = 5;

/// The changes in `.git` folders that an undo reverses.
pub struct RefChanges<'a> {
    history: &'a History,
    by_record_and_path: HashMap<(RecordId, &'a str), &'a RecordedChange>,
}

/// What a record tells of a ref on the side of its change on which it had no file.
enum PackedId {
    Known(Option<String>),
    Unknown,
}

impl<'a> RefChanges<'a> {
    pub fn new(history: &'a History, changes: impl Iterator<Item = &'a RecordedChange>) -> Self {
        let in_git = changes.filter(|entry| GitPath::of(&entry.details.path).is_some());
        let by_record_and_path = in_git.map(|entry| ((entry.record.id, entry.details.path.as_str()), entry)).collect();
        Self { history, by_record_and_path }
    }

    /// Does nothing unless the change is to a loose ref, and a ref of that name is packed.
    pub fn lay_out_as_left(
        &self,
        workspace: &Workspace,
        files: &mut PlannedFiles<'_>,
        entry: &RecordedChange,
    ) -> Result<(), FileError> {
        let Some((git, name)) = changed_ref(entry) else { return Ok(()) };
        let packed_path = workspace.stored_path(&git.beside(PACKED_REFS))?;
        let packed_node = files.get(&packed_path)?;
        let Some(mut packed) = parse(files, packed_node.as_ref()) else { return Ok(()) };
        let Some(packed_id) = packed.id(name).map(str::to_owned) else { return Ok(()) };
        let [id_before, id_after] = texts(self.history, entry).map(|text| text.trim_end().to_owned());
        let change = &entry.details.change;

        // Bringing a deleted file back would hide a ref that someone has made and packed since. With a file of its
        // own, that ref is a conflict.
        let needs_file = change.after.is_some()
            || (packed_id != id_before
                && parse(files, files.on_disk(&packed_path)).is_some_and(|now| now.id(name) == Some(&packed_id))
                && !matches!(self.packed_id(entry, git, name), PackedId::Known(Some(left)) if left == packed_id));
        let path = workspace.stored_path(&entry.details.path)?;
        if needs_file && files.get(&path)?.is_none() {
            let mode = change.sides().last().and_then(|side| side.node.mode());
            files.write(path, loose_ref(&packed_id), mode)?;
        }

        // Deleting a file that was made uncovers the packed ref, which must be the one from before. If
        // `packed-refs` was made along with it, that goes whole.
        let of_packed = self.sibling(entry, packed_path.as_str());
        if change.before.is_none() && of_packed.is_none_or(|packed| packed.details.change.before.is_some()) {
            let earlier = match self.packed_id(entry, git, name) {
                PackedId::Known(earlier) => earlier,
                PackedId::Unknown if packed_id == id_after => None,
                PackedId::Unknown => return Ok(()),
            };
            if earlier.as_ref() != Some(&packed_id) {
                packed.set(name, earlier);
                files.write(packed_path, packed.to_bytes(), packed_node.and_then(|node| node.mode()))?;
            }
        }
        Ok(())
    }

    /// The first few branches that these changes moved or deleted, and the stash, each with the commit that it had
    /// before them. `heads` has the latest first.
    pub fn earlier_commits(&self, heads: &[RecordedChange], git_folder: &str) -> BTreeMap<String, String> {
        let mut ids = BTreeMap::new();
        let mut of_packed = BTreeMap::new();
        for head in heads {
            let Some(git) = GitPath::of(&head.details.path) else { continue };
            if git.git_folder != git_folder {
                continue;
            }
            if git.inner == PACKED_REFS {
                let [before, after] = packed_sides(self.history, head);
                let changed = before.ids().filter(|(name, id)| after.id(name) != Some(id));
                of_packed.extend(changed.map(|(name, id)| (name.to_owned(), Some(id.to_owned()))));
            } else if let Some((git, name)) = changed_ref(head) {
                let [before, _] = texts(self.history, head);
                let id = match self.packed_id(head, git, name) {
                    PackedId::Known(id) if head.details.change.before.is_none() => id,
                    _ => reflog::object_id(before.trim_end()).map(str::to_owned),
                };
                ids.insert(git.inner.to_owned(), id);
            }
        }
        of_packed.append(&mut ids);
        let named = of_packed.into_iter().filter_map(|(name, id)| {
            let short_name = if name == "refs/stash" { "stash" } else { name.strip_prefix("refs/heads/")? };
            Some((short_name.to_owned(), id?))
        });
        named.take(MAX_NAMED_REFS).collect()
    }

    /// For a change that made or deleted a ref's file. The same record may have changed `packed-refs` or the ref's log.
    fn packed_id(&self, entry: &RecordedChange, git: GitPath<'_>, name: &str) -> PackedId {
        let is_made = entry.details.change.before.is_none();
        if let Some(packed) = self.sibling(entry, &git.beside(PACKED_REFS)) {
            let [before, after] = packed_sides(self.history, packed);
            return PackedId::Known(if is_made { before } else { after }.id(name).map(str::to_owned));
        }
        let Some(log) = self.sibling(entry, &git.beside(&format!("logs/{name}"))) else { return PackedId::Unknown };
        let [before, after] = texts(self.history, log);
        let (without_file, with_file) = if is_made { (before, after) } else { (after, before) };
        let id = match reflog::added_entries(&without_file, &with_file).next() {
            Some(next_move) => next_move.old_id,
            None => reflog::entries(&without_file).last().and_then(|last_move| last_move.new_id),
        };
        PackedId::Known(id.map(str::to_owned))
    }

    fn sibling(&self, entry: &RecordedChange, path: &str) -> Option<&'a RecordedChange> {
        self.by_record_and_path.get(&(entry.record.id, path)).copied()
    }
}

/// The path and the name of the loose ref that a change has written or deleted.
fn changed_ref(entry: &RecordedChange) -> Option<(GitPath<'_>, &str)> {
    let change = &entry.details.change;
    if change.is_idle() || change.is_about_folder() || change.moved_from().is_some() {
        return None;
    }
    let git = GitPath::of(&entry.details.path)?;
    Some((git, git.ref_name()?))
}

/// What a file held before and after a change. A side that is missing or was not saved is empty.
pub fn texts(history: &History, entry: &RecordedChange) -> [String; 2] {
    let text = |side: &Option<Side<String>>| {
        let bytes = side.as_ref().and_then(|side| history.bytes_of(entry, &side.node));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    };
    [text(&entry.details.change.before), text(&entry.details.change.after)]
}

fn packed_sides(history: &History, entry: &RecordedChange) -> [PackedRefs; 2] {
    texts(history, entry).map(|text| PackedRefs::parse(text.as_bytes()).unwrap_or_default())
}

fn parse(files: &PlannedFiles<'_>, node: Option<&Node>) -> Option<PackedRefs> {
    PackedRefs::parse(&Node::bytes(node, &files.plan.contents).ok()?)
}
