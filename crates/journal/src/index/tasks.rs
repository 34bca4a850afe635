//! Looking up tasks, and the tasks that hold a call or a process.

use std::collections::HashMap;
use std::ops::Range;
use std::str::FromStr;

use onputer_base::hash::ContentHash;
use onputer_base::id::{IdPrefix, OperationId, ProcessId, TaskId};
use onputer_workspace::change::{CallId, RecordId};
use rusqlite::{Connection, OptionalExtension, Params, Result, Row, params};

use super::{get_hash, parse_id};

pub struct TaskView<'a>(pub(super) &'a Connection);

/// Each field that is set narrows a list of tasks.
#[derive(Clone, Copy, Default)]
pub struct TaskFilter {
    pub workspace: Option<ContentHash>,
    /// Only those that a caller has opened and not closed.
    pub only_open: bool,
    pub without_automatic: bool,
    /// Leaves out the automatic tasks in which an undo changed nothing, as a dry run does.
    pub without_previews: bool,
}

/// How much of a task's log the index has.
#[derive(Clone, Copy)]
pub struct IndexedLog {
    pub workspace: ContentHash,
    pub events: u64,
    pub last_hash: ContentHash,
}

impl TaskView<'_> {
    pub fn log(&self, id: TaskId) -> Result<Option<IndexedLog>> {
        let mut query = self.0.prepare_cached("SELECT workspace, events, last_hash FROM tasks WHERE id = ?")?;
        let log = |row: &Row<'_>| {
            Ok(IndexedLog {
                workspace: get_hash(row, 0)?,
                events: row.get::<_, i64>(1)?.cast_unsigned(),
                last_hash: get_hash(row, 2)?,
            })
        };
        query.query_row([id.to_string()], log).optional()
    }

    /// Every task, with the digest of the stamp that its log had when it was last verified and found at rest.
    pub fn stamps(&self) -> Result<HashMap<TaskId, Option<i64>>> {
        let mut query = self.0.prepare("SELECT id, stamp FROM tasks")?;
        query.query_map([], |row| Ok((parse_id(row, 0)?, row.get(1)?)))?.collect()
    }

    /// A part of the tasks, the one that changed last first.
    pub fn latest(&self, filter: TaskFilter, part: Range<usize>) -> Result<Vec<TaskId>> {
        let query = format!(
            "SELECT id FROM tasks WHERE {} ORDER BY updated DESC, id DESC LIMIT ? OFFSET ?",
            filter.condition()
        );
        self.ids(&query, params![to_sql(part.len()), to_sql(part.start)])
    }

    pub fn count(&self, filter: TaskFilter) -> Result<usize> {
        let query = format!("SELECT count(*) FROM tasks WHERE {}", filter.condition());
        self.0.query_row(&query, [], |row| Ok(row.get::<_, u32>(0)? as usize))
    }

    pub fn updated_since(&self, workspace: ContentHash, time: i64) -> Result<Vec<TaskId>> {
        self.ids("SELECT id FROM tasks WHERE +workspace = ? AND updated >= ?", params![workspace.as_bytes(), time])
    }

    /// The tasks that closed with a known outcome before that time, oldest first.
    pub fn ended_before(&self, time: i64) -> Result<Vec<TaskId>> {
        self.ids("SELECT id FROM tasks WHERE updated < ? AND has_ended ORDER BY updated", [time])
    }

    pub fn latest_update(&self) -> Result<Option<i64>> {
        self.0.query_row("SELECT max(updated) FROM tasks", [], |row| row.get(0))
    }

    pub fn latest_order(&self) -> Result<Option<i64>> {
        self.0.query_row("SELECT max(moment) FROM records", [], |row| row.get(0))
    }

    /// The records whose `.undo` files could not be read when they were indexed.
    pub fn damaged_records(&self) -> Result<Vec<RecordId>> {
        let mut query = self.0.prepare("SELECT task, operation, part FROM records WHERE is_damaged")?;
        let id = |row: &Row<'_>| {
            Ok(RecordId { task_id: parse_id(row, 0)?, operation_id: parse_id(row, 1)?, part: row.get(2)? })
        };
        query.query_map([], id)?.collect()
    }

    pub fn of_call(&self, id: OperationId) -> Result<Option<TaskId>> {
        Ok(self.ids("SELECT task FROM calls WHERE id = ?", [id.to_string()])?.pop())
    }

    pub fn of_process(&self, id: ProcessId) -> Result<Option<TaskId>> {
        Ok(self.ids("SELECT task FROM calls WHERE process = ?", [id.to_string()])?.pop())
    }

    /// A part of a workspace's processes, the latest first.
    pub fn latest_processes(&self, workspace: ContentHash, part: Range<usize>) -> Result<Vec<(TaskId, ProcessId)>> {
        let mut query = self.0.prepare_cached(
            "SELECT task, process FROM calls WHERE workspace = ? AND process IS NOT NULL
            ORDER BY process_time DESC, rowid DESC LIMIT ? OFFSET ?",
        )?;
        let values = params![workspace.as_bytes(), to_sql(part.len()), to_sql(part.start)];
        query.query_map(values, |row| Ok((parse_id(row, 0)?, parse_id(row, 1)?)))?.collect()
    }

    /// The tasks whose ids start so, in all workspaces.
    pub fn tasks_starting(&self, prefix: IdPrefix) -> Result<Vec<TaskId>> {
        self.ids("SELECT id FROM tasks WHERE id BETWEEN ? AND ?", [prefix.first.to_string(), prefix.last.to_string()])
    }

    /// The calls whose ids start so, in all workspaces.
    pub fn calls_starting(&self, prefix: IdPrefix) -> Result<Vec<CallId>> {
        let mut query = self.0.prepare_cached("SELECT task, id FROM calls WHERE id BETWEEN ? AND ?")?;
        let call = |row: &Row<'_>| Ok(CallId { task_id: parse_id(row, 0)?, operation_id: parse_id(row, 1)? });
        query.query_map([prefix.first.to_string(), prefix.last.to_string()], call)?.collect()
    }

    pub fn processes_starting(&self, workspace: ContentHash, prefix: IdPrefix) -> Result<Vec<ProcessId>> {
        let query = "SELECT process FROM calls WHERE process BETWEEN ? AND ? AND +workspace = ?";
        self.ids(query, params![prefix.first.to_string(), prefix.last.to_string(), workspace.as_bytes()])
    }

    fn ids<Id: FromStr<Err = uuid::Error>>(&self, query: &str, values: impl Params) -> Result<Vec<Id>> {
        self.0.prepare_cached(query)?.query_map(values, |row| parse_id(row, 0))?.collect()
    }
}

impl TaskFilter {
    /// The plus makes SQLite go through the index by time, which has all of these columns.
    fn condition(self) -> String {
        let mut condition = match self.workspace {
            Some(key) => format!("+workspace = x'{key}'"),
            None => "TRUE".to_owned(),
        };
        if self.only_open {
            condition += " AND is_open";
        }
        if self.without_automatic {
            condition += " AND NOT is_automatic";
        }
        if self.without_previews {
            condition += " AND NOT is_preview";
        }
        condition
    }
}

fn to_sql(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
