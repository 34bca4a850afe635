//! Files that one command changed more than once, with doubt about some of those changes.
//!
//! Reversing only the certain ones leads to what the file held in the middle of the command. That is right if it was
//! the owner's edit. But it may be the command's own passing state, such as the files while their work is stashed.

use std::collections::{HashMap, HashSet};

use onputer_base::hash::ContentHash;
use onputer_base::id::OperationId;
use onputer_workspace::change::Node;
use onputer_workspace::databases;

use crate::repository::GitPath;
use crate::timeline::RecordedChange;

/// A command, and a path or a `.git` folder.
type Key<'a> = (OperationId, &'a str);

/// Why a certain change is not reversed on its own.
#[derive(Clone, Copy)]
pub enum Entanglement {
    /// The command's last change put back what an uncertain one had altered.
    ChangedBack,
    /// Without the uncertain changes, the file would be missing or the database half changed.
    Inseparable,
}

/// What all the changes of one command come to.
struct Course<S> {
    before: S,
    after: S,
    has_doubt: bool,
    ends_in_doubt: bool,
    was_removed_in_doubt: bool,
}

#[derive(Default)]
pub struct MixedChanges<'a> {
    files: HashMap<Key<'a>, Course<Option<&'a Node>>>,
    /// The states are digests.
    repositories: HashMap<Key<'a>, Course<ContentHash>>,
    doubted_databases: HashSet<Key<'a>>,
    moved_away: HashSet<Key<'a>>,
}

impl<S: Copy> Course<S> {
    fn starting_from(before: S) -> Self {
        Self { before, after: before, has_doubt: false, ends_in_doubt: false, was_removed_in_doubt: false }
    }

    fn go_to(&mut self, after: S, is_in_doubt: bool) {
        self.after = after;
        self.has_doubt |= is_in_doubt;
        self.ends_in_doubt = is_in_doubt;
    }

    fn is_certain_after_doubt(&self) -> bool {
        self.has_doubt && !self.ends_in_doubt
    }
}

impl<'a> MixedChanges<'a> {
    /// Changes are added oldest first.
    pub fn add(&mut self, entry: &'a RecordedChange, is_in_doubt: bool) {
        let (command, details) = (entry.record.id.operation_id, &entry.details);
        if let Some(git) = GitPath::of(&details.path) {
            if let [before, .., after] = details.repository_states[..] {
                let course = self.repositories.entry((command, git.git_folder));
                course.or_insert(Course::starting_from(before)).go_to(after, is_in_doubt);
            }
            return;
        }
        self.moved_away.extend(details.change.moved_from().map(|old| (command, old.as_str())));
        for step in details.change.steps() {
            let course = self.files.entry((command, step.path)).or_insert(Course::starting_from(step.before));
            course.go_to(step.after, is_in_doubt);
            course.was_removed_in_doubt |= is_in_doubt && step.after.is_none();
            if is_in_doubt && databases::has_database_name(step.path) {
                self.doubted_databases.insert((command, databases::main_file(step.path)));
            }
        }
    }

    pub fn entanglement(&self, entry: &RecordedChange) -> Option<Entanglement> {
        let (command, path) = (entry.record.id.operation_id, entry.details.path.as_str());
        if let Some(git) = GitPath::of(path) {
            let is_changed_back =
                self.repositories.get(&(command, git.git_folder)).is_some_and(is_repository_changed_back);
            return is_changed_back.then_some(Entanglement::ChangedBack);
        }
        let course = self.files.get(&(command, path))?;
        if course.is_certain_after_doubt() {
            if Node::matches(course.before, course.after) {
                return Some(Entanglement::ChangedBack);
            }
            // Its state in the middle belongs with that of the repository, which does not come back.
            let mut repositories = self.repositories.iter().filter(|((other, _), _)| *other == command);
            let was_stashed = repositories.any(|(_, course)| is_repository_changed_back(course));
            if was_stashed || (course.was_removed_in_doubt && course.before.is_some()) {
                return Some(Entanglement::Inseparable);
            }
        }
        // A deleted database comes back as one scan saw it.
        let database = (command, databases::main_file(path));
        let is_deleted = self.files.get(&database).is_some_and(|main| main.after.is_none());
        (self.doubted_databases.contains(&database) && !is_deleted).then_some(Entanglement::Inseparable)
    }

    /// Whether the file was there before the command, and is gone by a deletion that is uncertain.
    pub fn is_deleted_in_doubt(&self, entry: &RecordedChange) -> bool {
        let key = (entry.record.id.operation_id, entry.details.path.as_str());
        let Some(course) = self.files.get(&key) else { return false };
        let was_file = course.before.is_some_and(|node| !node.is_folder());
        was_file && course.after.is_none() && course.ends_in_doubt && !self.moved_away.contains(&key)
    }
}

fn is_repository_changed_back(course: &Course<ContentHash>) -> bool {
    course.is_certain_after_doubt() && course.before == course.after
}
