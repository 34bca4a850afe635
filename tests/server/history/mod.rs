//! The tools for tasks, changes and undo. `record` has what happens when their data is damaged.

mod list_changes;
mod random_undos;
mod related_roots;
mod retention;
mod tasks;
mod undo_changes;
mod undo_conflicts;
mod undo_model;
