//! Putting what the logs say into the index.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use onputer_workspace::change::{Change, ChangeId, Identity, Node, ObservedFacts, RecordId, Reversal, Status};
use onputer_workspace::command_changes::ChangedFile;
use rusqlite::{OptionalExtension, Result, Transaction, params};
use xxhash_rust::xxh3::xxh3_64;

use super::roots::{RelatedRoot, Relation, RootId, recorded_roots, root_id};
use super::{ChangeView, composed, encode};
use crate::activity::{CallOutcome, ListedCall, fold};
use crate::log::old_formats::{self, OldUndo};
use crate::log::{
    CallRole, ChangeList, FileChange, LoggedRecord, OperationRecord, Task, TaskState, TaskStatus, TimelinePoint,
};
use crate::repository::GitPath;
use crate::timeline::{ChangeDetails, ChangeFilter, ChangeRecord, FoundChain};

/// All that is to be written of one task. Making it reads the task's files, so that many can be made side by side.
pub struct TaskRows {
    id: TaskId,
    workspace: ContentHash,
    workspace_path: String,
    title: String,
    updated: i64,
    is_automatic: bool,
    is_open: bool,
    has_ended: bool,
    events: u64,
    last_hash: ContentHash,
    calls: Vec<CallRows>,
}

struct CallRows {
    /// Its place among the calls of its task.
    place: usize,
    listed: ListedCall,
    process: Option<(String, i64)>,
    records: Vec<RecordRows>,
}

struct RecordRows {
    workspace: ContentHash,
    workspace_path: String,
    /// The identity of the workspace's folder. It is all zeros if that is not known, or has no time of birth.
    identity: Identity,
    record: ChangeRecord,
    changes: Vec<ChangeDetails>,
    /// The calls that it reversed, if it is an undo that says so in the log.
    reversed_calls: Vec<OperationId>,
    old_undo: Option<OldUndo>,
    /// Its `.undo` file should be there, but cannot be read.
    is_damaged: bool,
    /// The end of its command has explained some changes, which the index may still have as uncertain.
    may_have_fewer_doubts: bool,
}

impl TaskRows {
    /// Leaves out the calls that have no event after the first `known_events`.
    pub fn new(task: &Task, known_events: u64, role_of: fn(&str) -> CallRole) -> Self {
        let (state, last_hash) = task.state_and_last_hash();
        let mut calls = Vec::new();
        let mut last_order = i64::MIN;
        for (place, call) in state.operations.iter().enumerate().filter(|(_, call)| call.last_seq >= known_events) {
            let mut records = Vec::new();
            for logged in state.records_of(call.operation_id) {
                let rows = RecordRows::new(task, &state, call, logged, last_order);
                last_order = rows.record.order;
                records.push(rows);
            }
            let observed = records.iter().filter(|rows| rows.record.id.part > 0).flat_map(|rows| &rows.changes);
            let listed = ListedCall::new(task, &state, call, role_of(&call.name), observed);
            let process = state.process_of(call.operation_id);
            let process =
                process.map(|process| (process.process_id.to_string(), process.started_at.0.as_microsecond()));
            calls.push(CallRows { place, listed, process, records });
        }
        Self {
            id: task.id(),
            workspace: task.workspace_key(),
            workspace_path: state.workspace_path.clone(),
            title: if state.automatic { String::new() } else { fold(&state.title) },
            updated: state.updated_at.0.as_microsecond(),
            is_automatic: state.automatic,
            is_open: state.is_open(),
            has_ended: matches!(state.status(), TaskStatus::Completed | TaskStatus::Failed)
                && state.running_processes().next().is_none(),
            events: state.event_count,
            last_hash,
            calls,
        }
    }

    pub fn earliest_order(&self) -> Option<i64> {
        self.calls.iter().flat_map(|call| &call.records).map(|rows| rows.record.order).min()
    }

    /// Whether it is an automatic task in which an undo changed nothing, as a dry run does. An undo that a crash cut
    /// short has changed nothing either, but the owner should see it. `None` if its call has not changed.
    fn is_preview(&self) -> Option<bool> {
        let listed = &self.calls.first()?.listed;
        let has_ended = !matches!(listed.outcome, CallOutcome::Running | CallOutcome::Unknown);
        Some(self.is_automatic && listed.is_undo() && has_ended && !listed.has_changes())
    }
}

impl RecordRows {
    fn new(task: &Task, state: &TaskState, call: &OperationRecord, logged: LoggedRecord, last_order: i64) -> Self {
        let LoggedRecord { operation_id, part, time } = logged;
        let id = RecordId { task_id: task.id(), operation_id, part };
        let change_list =
            task.folder.read_change_list(operation_id, part, state.undo_file_seal(operation_id, part)).ok();
        // Without an order there is only the log's time, in which two writes of one task may be equal.
        let stored_order = change_list.as_ref().and_then(|change_list| change_list.order);
        let order = stored_order.unwrap_or(time.0.as_microsecond().max(last_order.saturating_add(1)));
        let record = ChangeRecord {
            id,
            order,
            time: TimelinePoint::new(order, time).time,
            tool: call.name.clone(),
            connection: call.connection(),
            is_saved: change_list.is_some(),
        };
        let stored_identity = change_list.as_ref().and_then(|change_list| change_list.root);
        let explained = state.watch(operation_id).map_or(&[][..], |watch| &watch.explained);
        let changes = match change_list {
            Some(ChangeList { changes, reversals, observed, .. }) if reversals.is_empty() => {
                let mut links = first_links(changes, id);
                for link in &mut links {
                    add_facts(link, &observed, explained);
                }
                links
            }
            Some(ChangeList { reversals, .. }) => reversals.into_iter().map(later_link).collect(),
            None if part > 0 => {
                let reported = state.command_changes(operation_id).unwrap_or_default().changed_files;
                first_links(reported.into_iter().map(reported_change).collect(), id)
            }
            None => first_links(state.written_by(operation_id).map(logged_change).collect(), id),
        };
        Self {
            workspace: task.workspace_key(),
            workspace_path: state.workspace_path.clone(),
            identity: stored_identity.filter(|identity| identity.born != 0).unwrap_or_default(),
            may_have_fewer_doubts: !explained.is_empty(),
            is_damaged: !record.is_saved && state.expects_undo_file(operation_id, part),
            record,
            changes,
            reversed_calls: state.reversed_by(operation_id).map(|reversed| reversed.operation_id).collect(),
            old_undo: old_formats::old_undo(state, &task.folder, call),
        }
    }

    fn is_undo(&self) -> bool {
        !self.reversed_calls.is_empty() || self.old_undo.is_some()
    }
}

/// One change of the index. Nothing of it lands before `commit`, and then all of it does.
pub struct Intake<'a> {
    database: Transaction<'a>,
    /// These wait until the end, since a reversal can be tied to its chain only once what it reverses is in.
    undos: Vec<RecordRows>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(database: Transaction<'a>) -> Self {
        Self { database, undos: Vec::new() }
    }

    pub fn commit(mut self) -> Result<()> {
        self.undos.sort_by_key(|undo| undo.record.order);
        for undo in std::mem::take(&mut self.undos) {
            self.add_record(undo)?;
        }
        self.database.commit()
    }

    pub fn latest_undo(&self) -> Result<Option<i64>> {
        self.database.query_row("SELECT max(moment) FROM records WHERE is_undo", [], |row| row.get(0))
    }

    pub fn remove(&self, id: TaskId) -> Result<()> {
        self.database.prepare_cached("DELETE FROM tasks WHERE id = ?")?.execute([id.to_string()]).map(drop)
    }

    /// Notes the stamp of a log that has been verified up to that hash. Says whether the index has just so much of it.
    pub fn set_stamp(&self, id: TaskId, last_hash: ContentHash, stamp: i64) -> Result<bool> {
        let mut update = self.database.prepare_cached("UPDATE tasks SET stamp = ? WHERE id = ? AND last_hash = ?")?;
        Ok(update.execute(params![stamp, id.to_string(), last_hash.as_bytes()])? == 1)
    }

    pub fn add(&mut self, task: TaskRows) -> Result<()> {
        let is_preview = task.is_preview();
        let upsert = "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ifnull(?8, FALSE), ?9, ?10, NULL, ?11)
            ON CONFLICT DO UPDATE SET updated = ?4, is_open = ?6, has_ended = ?7, is_preview = ifnull(?8, is_preview),
            events = ?9, last_hash = ?10, stamp = NULL";
        self.database.prepare_cached(upsert)?.execute(params![
            task.id.to_string(),
            task.workspace.as_bytes(),
            task.workspace_path,
            task.updated,
            task.is_automatic,
            task.is_open,
            task.has_ended,
            is_preview,
            task.events.cast_signed(),
            task.last_hash.as_bytes(),
            task.title,
        ])?;
        for call in task.calls {
            self.add_call(&call, is_preview != Some(true))?;
            for record in call.records {
                if record.is_undo() {
                    self.undos.push(record);
                } else {
                    self.add_record(record)?;
                }
            }
        }
        Ok(())
    }

    fn add_call(&self, CallRows { place, listed, process, .. }: &CallRows, is_listed: bool) -> Result<()> {
        let upsert = "INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, FALSE, ?10, ?11, ?12, ?13)
            ON CONFLICT DO UPDATE SET is_listed = ?8, is_failure = ?9, process = ?10, process_time = ?11, words = ?12,
            summary = ?13";
        self.database.prepare_cached(upsert)?.execute(params![
            listed.call.operation_id.to_string(),
            listed.call.task_id.to_string(),
            *place as i64,
            listed.workspace.as_bytes(),
            listed.connection.as_ref().map(|connection| &connection.id),
            party(listed.workspace, listed.connection.as_ref()),
            listed.time.as_microsecond(),
            is_listed,
            listed.outcome.is_failure(),
            process.as_ref().map(|(id, _)| id),
            process.as_ref().map(|(_, time)| time),
            listed.words_with_title(),
            encode(listed)?,
        ])?;
        Ok(())
    }

    fn add_root(&self, rows: &RecordRows) -> Result<RootId> {
        let id = root_id(rows.workspace, rows.identity);
        let upsert = "INSERT INTO roots VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET used = max(used, ?6)";
        self.database.prepare_cached(upsert)?.execute(params![
            id,
            rows.workspace.as_bytes(),
            rows.workspace_path,
            rows.identity.inode.cast_signed(),
            rows.identity.born,
            rows.record.order,
        ])?;
        Ok(id)
    }

    /// Forgets the roots whose tasks have all been removed.
    pub fn remove_unused_roots(&self) -> Result<()> {
        let unused = "DELETE FROM roots WHERE NOT EXISTS (SELECT 1 FROM records WHERE root = roots.id)";
        self.database.execute(unused, []).map(drop)
    }

    /// A record never changes, but for its doubts, so one that the index has already is left as it is.
    fn add_record(&self, mut rows: RecordRows) -> Result<()> {
        let RecordId { task_id, operation_id, part } = rows.record.id;
        let root = self.add_root(&rows)?;
        let mut insert = self
            .database
            .prepare_cached("INSERT OR IGNORE INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let added = insert.execute(params![
            root,
            task_id.to_string(),
            operation_id.to_string(),
            part,
            rows.record.order,
            rows.record.time,
            rows.is_undo(),
            rows.is_damaged,
            rows.record.connection.as_ref().map(|connection| &connection.id),
            encode(&rows.record)?,
        ])?;
        if added == 0 {
            return if rows.may_have_fewer_doubts { self.update_details(&rows) } else { Ok(()) };
        }
        let record = self.database.last_insert_rowid();
        if let Some(undo) = &rows.old_undo {
            let reversals = self.reversals_of_old_undo(rows.workspace, rows.record.order, undo)?;
            if !reversals.is_empty() {
                rows.changes = reversals;
            }
        }
        let mut linked_calls = HashSet::new();
        for (number, details) in (0_u32..).zip(&rows.changes) {
            self.add_change(record, number, details)?;
            if let Some(reversed) = details.reverses {
                linked_calls.extend([operation_id, reversed.record.operation_id]);
            }
        }
        for id in linked_calls {
            self.database
                .prepare_cached("UPDATE calls SET has_links = TRUE WHERE id = ?")?
                .execute([id.to_string()])?;
        }
        // The undo reversed something of these calls, but no longer says what.
        if !rows.record.is_saved {
            for id in &rows.reversed_calls {
                self.database.execute("INSERT INTO doubts VALUES (?, ?)", params![record, id.to_string()])?;
            }
        }
        Ok(())
    }

    fn update_details(&self, rows: &RecordRows) -> Result<()> {
        let RecordId { task_id, operation_id, part } = rows.record.id;
        let mut update = self.database.prepare_cached(
            "UPDATE changes SET details = ?
            WHERE number = ? AND record = (SELECT id FROM records WHERE task = ? AND operation = ? AND part = ?)",
        )?;
        for (number, details) in (0_u32..).zip(&rows.changes) {
            update.execute(params![encode(details)?, number, task_id.to_string(), operation_id.to_string(), part])?;
        }
        Ok(())
    }

    fn add_change(&self, record: i64, number: u32, details: &ChangeDetails) -> Result<()> {
        // A reversal of something that has since been deleted from the history begins a chain of its own.
        let head = match details.reverses {
            Some(reversed) => self.head_of_chain(reversed)?,
            None => None,
        };
        let change = &details.change;
        let is_restoration = change.before.is_none() && details.reverses.is_some();
        let relocates =
            !change.is_about_folder() && (change.after.is_none() || change.moved_from().is_some() || is_restoration);
        let mut insert =
            self.database.prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        insert.execute(params![
            record,
            number,
            head.map(|head| head.chain),
            head.map_or(0, |head| head.depth + 1),
            composed(&details.path),
            change.moved_from().map(|path| composed(path)),
            change.is_about_folder(),
            relocates,
            details.done_by,
            encode(details)?,
        ])?;
        Ok(())
    }

    /// Finds the last link of the chain that a change is in. `None` if the index does not have that change.
    fn head_of_chain(&self, ChangeId { record, number }: ChangeId) -> Result<Option<ChainHead>> {
        let mut query = self.database.prepare_cached(
            "SELECT ifnull(chain, changes.id) FROM records JOIN changes ON record = records.id
            WHERE task = ? AND operation = ? AND part = ? AND number = ?",
        )?;
        let key = params![record.task_id.to_string(), record.operation_id.to_string(), record.part, number];
        let Some(chain) = query.query_row(key, |row| row.get(0)).optional()? else { return Ok(None) };
        let mut query = self.database.prepare_cached("SELECT ifnull(max(depth), 0) FROM changes WHERE chain = ?")?;
        query.query_row([chain], |row| Ok(Some(ChainHead { chain, depth: row.get(0)? })))
    }

    /// Works out what an undo by onputer 0.4 reversed. That version recorded only an undo's target, and reversed whatever
    /// of it was in effect then.
    fn reversals_of_old_undo(&self, workspace: ContentHash, order: i64, undo: &OldUndo) -> Result<Vec<ChangeDetails>> {
        let target = ChangeFilter {
            task_id: Some(undo.target_task_id),
            operation_id: undo.target_operation_id,
            ..ChangeFilter::default()
        };
        let mut own_roots = Vec::new();
        for root in recorded_roots(&self.database)?.into_iter().filter(|root| root.workspace == workspace) {
            own_roots.push(RelatedRoot { id: root.id, workspace, relation: Relation::Same });
        }
        let mut found = ChangeView::new(&self.database, &own_roots).find(&target)?;
        found.retain(|found| found.first.record.order <= order && found.is_in_effect());
        found.sort_by_key(|found| Reverse(found.head.moment()));
        let reversal = |FoundChain { head, .. }| {
            let change =
                Change { before: head.details.change.after.clone(), after: head.details.change.before.clone() };
            let details = ChangeDetails::new(change.path().cloned().unwrap_or_default(), change);
            ChangeDetails { reverses: Some(head.id()), source: Some(head.source()), ..details }
        };
        Ok(found.into_iter().map(reversal).collect())
    }
}

#[derive(Clone, Copy)]
struct ChainHead {
    chain: i64,
    depth: u32,
}

/// A number for the pair of a workspace and a connection, whose calls are grouped together.
fn party(workspace: ContentHash, connection: Option<&Connection>) -> i64 {
    let id = connection.map_or("", |connection| &connection.id);
    xxh3_64(&[workspace.as_bytes(), id.as_bytes()].concat()).cast_signed()
}

fn first_links(changes: Vec<Change<String>>, id: RecordId) -> Vec<ChangeDetails> {
    let link = |change: Change<String>| ChangeDetails {
        is_of_command: id.part > 0,
        ..ChangeDetails::new(change.path().cloned().unwrap_or_default(), change)
    };
    changes.into_iter().map(link).collect()
}

fn later_link(Reversal { of, is_of_command, path, change }: Reversal) -> ChangeDetails {
    ChangeDetails { is_of_command, reverses: of, ..ChangeDetails::new(path, change) }
}

/// `explained` are the spans in which the command has since turned out to be working.
fn add_facts(link: &mut ChangeDetails, facts: &ObservedFacts, explained: &[RangeInclusive<i64>]) {
    link.done_by = facts.done_by.get(&link.path).copied();
    link.not_before = facts.not_before;
    let doubt = facts.doubts.get(&link.path);
    link.doubt = doubt.filter(|doubt| !explained.iter().any(|span| doubt.is_explained_by(span))).cloned();
    for git in link.change.sides().filter_map(|side| GitPath::of(&side.path)) {
        if git.kind().is_part_of_state() {
            link.repository_states.extend(facts.repository_states.get(git.git_folder).into_iter().flatten());
        }
    }
}

/// What the log alone knows of a write's change. Its path is masked.
fn logged_change(logged: &FileChange) -> Change<String> {
    let file = |sha256| Node::File { sha256, size: 0, mode: None, attributes: None };
    Change::at(logged.path.clone(), logged.before_hash.map(file), logged.after_hash.map(file))
}

/// What the log alone knows of a command's change. It has no hashes, so each side gets one that no file has.
fn reported_change(ChangedFile { path, status, .. }: ChangedFile) -> Change<String> {
    let file = |byte| Node::File { sha256: [byte; 32].into(), size: 0, mode: None, attributes: None };
    let before = if status == Status::Added { None } else { Some(file(0)) };
    let after = if status == Status::Deleted { None } else { Some(file(1)) };
    Change::at(path.trim_end_matches('/').to_owned(), before, after)
}
