//! Bringing the index up to date with the history.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use rusqlite::Result;

use onputer_base::{hash::ContentHash, id::TaskId, parallel};
use onputer_workspace::change::{Change, Node, RecordId, Reversal};

use super::changes::Index;
use crate::{
    history::{History, Manifest, OldUndo, RecordHead, Task, Unindexed, records_digest},
    timeline::{Facts, Filter, Found, Record},
};

/// A record that the index lacks.
struct Missing {
    task: Arc<Task>,
    head: RecordHead,
    order: i64,
}

/// `damaged` is kept up to date with the tasks that had to be left out.
pub fn catch_up(index: &Index, history: &History, damaged: &mut Vec<TaskId>) -> Result<()> {
    index.change(|| {
        let mut missing = match history.take_unindexed() {
            Unindexed::All(ids) => {
                damaged.clear();
                reconcile(index, history, &ids, damaged)?
            }
            Unindexed::Changed(ids) => {
                let mut known = HashSet::new();
                for id in &ids {
                    known.extend(index.known_records(Some(*id))?);
                }
                find_missing(&read(history, &ids, damaged), &known)
            }
        };
        // A reversal can be tied to its chain only once what it reverses is in.
        missing.sort_by_key(|record| record.order);
        missing.into_iter().try_for_each(|record| add(index, record))
    })
}

/// Gives the tasks that can be read, and adds the others to `damaged`.
fn read(history: &History, ids: &[TaskId], damaged: &mut Vec<TaskId>) -> Vec<Arc<Task>> {
    let mut tasks = Vec::new();
    for (id, peeked) in ids.iter().zip(parallel::map(ids, |id| history.peek(*id))) {
        match peeked {
            Ok(Some(task)) => tasks.push(task),
            Ok(None) => {}
            Err(error) => {
                tracing::error!("{error}");
                damaged.push(*id);
            }
        }
    }
    tasks
}

/// Removes what the history no longer has, and gives what the index lacks.
fn reconcile(index: &Index, history: &History, ids: &[TaskId], damaged: &mut Vec<TaskId>) -> Result<Vec<Missing>> {
    let known = index.known_records(None)?;
    let mut by_task = HashMap::<_, Vec<_>>::new();
    for id in &known {
        by_task.entry(id.task_id).or_default().push(*id);
    }
    // A shelved task whose records are all in need not be read.
    let mut doubtful = Vec::new();
    for id in ids {
        let indexed = records_digest(by_task.get(id).into_iter().flatten().copied());
        if history.shelved_records(*id) == Some(indexed) {
            by_task.remove(id);
        } else {
            doubtful.push(*id);
        }
    }
    let tasks = read(history, &doubtful, damaged);
    let missing = find_missing(&tasks, &known);
    let latest = index.latest_order()?;
    // An older task has come back, perhaps from an archive, and reversals that are in already may belong to it.
    let lacks_older_record = latest.is_some_and(|latest| missing.iter().any(|record| record.order < latest));
    if !known.is_empty() && lacks_older_record && history.unreadable().is_empty() {
        known.into_iter().try_for_each(|id| index.remove(id))?;
        return Ok(find_missing(&read(history, ids, damaged), &HashSet::new()));
    }
    let present: HashSet<_> = tasks.iter().flat_map(|task| task.records()).map(|head| head.id).collect();
    by_task.into_values().flatten().filter(|id| !present.contains(id)).try_for_each(|id| index.remove(id))?;
    Ok(missing)
}

/// The records of these tasks that are not among `known`. Their manifests are not kept, but read again when they are
/// added, since all of them together need not fit in memory.
fn find_missing(tasks: &[Arc<Task>], known: &HashSet<RecordId>) -> Vec<Missing> {
    let of_task = |task: &Arc<Task>| {
        let mut missing = Vec::new();
        let mut last_order = i64::MIN;
        for head in task.records().into_iter().filter(|head| !known.contains(&head.id)) {
            // Without an order there is only the log's time, in which two writes of one task may be equal.
            let order =
                task.record_order(head.id).unwrap_or(head.time.0.as_microsecond().max(last_order.saturating_add(1)));
            last_order = order;
            missing.push(Missing { task: task.clone(), head, order });
        }
        missing
    };
    parallel::map(tasks, of_task).into_iter().flatten().collect()
}

fn add(index: &Index, Missing { task, head, order }: Missing) -> Result<()> {
    let Some(workspace) = task.workspace_key() else { return Ok(()) };
    let RecordHead { id, tool, reversed, .. } = head;
    let manifest = task.manifest(id).ok();
    let record = Record { id, order, tool, connection: task.caller(id.operation_id), is_saved: manifest.is_some() };
    let old_reversals = match task.old_undo(id.operation_id) {
        Some(undo) => reversals_of_old_undo(index, workspace, &undo)?,
        None => Vec::new(),
    };
    let mut doubted = Vec::new();
    let changes = match manifest {
        _ if !old_reversals.is_empty() => old_reversals,
        Some(Manifest { changes, reversals, done_by, .. }) if reversals.is_empty() => {
            let dated = |facts: Facts| Facts { done_by: done_by.get(&facts.path).copied(), ..facts };
            first_links(changes, id).into_iter().map(dated).collect()
        }
        Some(Manifest { reversals, .. }) => reversals.into_iter().map(later_link).collect(),
        None => {
            doubted.extend(reversed.iter().map(|call| call.operation_id));
            first_links(logged_changes(&task, id), id)
        }
    };
    index.add(workspace, &record, &changes, &doubted)
}

fn first_links(changes: Vec<Change<String>>, id: RecordId) -> Vec<Facts> {
    let link = |change: Change<String>| Facts {
        path: change.path().cloned().unwrap_or_default(),
        change,
        is_of_command: id.part > 0,
        reverses: None,
        source: None,
        done_by: None,
    };
    changes.into_iter().map(link).collect()
}

fn later_link(Reversal { of, is_of_command, path, change }: Reversal) -> Facts {
    Facts { path, change, is_of_command, reverses: Some(of), source: None, done_by: None }
}

fn logged_changes(task: &Task, id: RecordId) -> Vec<Change<String>> {
    let file = |hash: Option<ContentHash>| hash.map(|sha256| Node::File { sha256, size: 0, mode: None });
    let logged = task.logged_changes(id.operation_id).into_iter();
    logged.map(|change| Change::at(change.path, file(change.before_hash), file(change.after_hash))).collect()
}

/// Works out what an undo by onputer 0.4 reversed. That version recorded only an undo's target, and reversed whatever
/// of it was in effect then.
fn reversals_of_old_undo(index: &Index, workspace: ContentHash, undo: &OldUndo) -> Result<Vec<Facts>> {
    let target =
        Filter { task_id: Some(undo.target_task_id), operation_id: undo.target_operation_id, ..Filter::default() };
    let mut found = index.view(workspace).find(&target)?;
    found.retain(Found::is_in_effect);
    found.sort_by_key(|found| Reverse(found.head.moment()));
    let reversal = |Found { head, .. }| {
        let change = Change { before: head.facts.change.after.clone(), after: head.facts.change.before.clone() };
        Facts {
            path: change.path().cloned().unwrap_or_default(),
            change,
            is_of_command: false,
            reverses: Some(head.id()),
            source: Some(head.source()),
            done_by: None,
        }
    };
    Ok(found.into_iter().map(reversal).collect())
}
