//! Reversing a change to a ref that Git may have packed since.
//!
//! Packing changes no ref, but it deletes the file that the change is recorded for. So before the reversal, the plan
//! lays that ref out as the change left it. That changes no ref either, and needs no reversal of its own on record.

use std::collections::BTreeMap;

use onputer_workspace::change::{Node, Side};
use onputer_workspace::{FileError, PlannedFiles, Workspace};

use crate::history::History;
use crate::repository::packed_refs::{PackedRefs, loose_ref};
use crate::repository::{GitPath, PACKED_REFS, reflog};
use crate::timeline::{ChangeFilter, RecordedChange};

const MAX_NAMED_REFS: usize = 5;

pub struct RefChanges<'a> {
    pub workspace: &'a Workspace,
    pub history: &'a History,
}

/// What a record tells of a ref on the side of its change on which it had no file.
enum PackedId {
    Known(Option<String>),
    Unknown,
}

impl RefChanges<'_> {
    /// Does nothing unless the change is to a loose ref, and a ref of that name is packed.
    pub fn lay_out_as_left(&self, files: &mut PlannedFiles<'_>, entry: &RecordedChange) -> Result<(), FileError> {
        let Some((git, name)) = changed_ref(entry) else { return Ok(()) };
        let packed_path = self.workspace.stored_path(&git.beside(PACKED_REFS))?;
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
        let path = self.workspace.stored_path(&entry.details.path)?;
        if needs_file && files.get(&path)?.is_none() {
            let mode = change.sides().last().and_then(|side| side.node.mode());
            files.write(path, loose_ref(&packed_id), mode)?;
        }

        // Deleting a file that was made uncovers the packed ref, which must be the one from before.
        if change.before.is_none() {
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

    /// For a change that made or deleted a ref's file. The command that began its chain may have changed `packed-refs`
    /// or the ref's log along with it, and every reversal since has led between the same two values.
    fn packed_id(&self, entry: &RecordedChange, git: GitPath<'_>, name: &str) -> PackedId {
        let Some(first) = self.first_change(&entry.details.path, |first| first.chain == entry.chain) else {
            return PackedId::Unknown;
        };
        let is_made = first.details.change.before.is_none();
        if !is_made && first.details.change.after.is_some() {
            return PackedId::Unknown;
        }
        let beside =
            |own_part: &str| self.first_change(&git.beside(own_part), |other| other.record.id == first.record.id);
        if let Some(packed) = beside(PACKED_REFS) {
            let [before, after] = packed_sides(self.history, &packed);
            return PackedId::Known(if is_made { before } else { after }.id(name).map(str::to_owned));
        }
        let Some(log) = beside(&format!("logs/{name}")) else { return PackedId::Unknown };
        let [before, after] = texts(self.history, &log);
        let first_move = reflog::added_entries(&before, &after).next().filter(|_| is_made);
        PackedId::Known(first_move.and_then(|first_move| first_move.old_id).map(str::to_owned))
    }

    /// The beginning of a chain at this path. Where the history cannot say, the state's digest refuses a wrong result.
    fn first_change(&self, path: &str, is_wanted: impl Fn(&RecordedChange) -> bool) -> Option<RecordedChange> {
        let filter = ChangeFilter { path: Some(path.to_owned()), ..ChangeFilter::default() };
        let chains = self.history.changes(self.workspace.key(), |view| view.find(&filter)).ok()?;
        chains.into_iter().map(|chain| chain.first).find(is_wanted)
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
