//! Looking up one workspace's file changes.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use onputer_base::hash::ContentHash;
use onputer_base::id::OperationId;
use rusqlite::{Connection, Result, Row, ToSql, params_from_iter};
use serde_json::json;

use super::{composed, decode, parse_id};
use crate::log::TimelinePoint;
use crate::log::clock::CLOCK_TOLERANCE_MICROSECONDS;
use crate::timeline::{ChangeFilter, ChangeRecord, FoundChain, RecordedChange};

/// `chain` is empty in a chain's first link, whose own id names the chain.
const ENTRIES: &str =
    "SELECT record, number, ifnull(chain, changes.id), depth, details FROM records JOIN changes ON record = records.id";

/// One workspace's part of the index.
pub struct ChangeView<'a> {
    database: &'a Connection,
    workspace: ContentHash,
    records: RefCell<HashMap<i64, Arc<ChangeRecord>>>,
}

pub struct ResolvedSince {
    pub point: TimelinePoint,
    /// The changes that may have come after the time, but are before `point` since the clock was wrong around them.
    pub left_out: Vec<RecordedChange>,
}

impl<'a> ChangeView<'a> {
    pub(super) fn new(database: &'a Connection, workspace: ContentHash) -> Self {
        Self { database, workspace, records: RefCell::default() }
    }

    /// Finds where the changes begin that were really made from a time on, even if the clock has been wrong.
    ///
    /// Records are in their true order, so everything up to the last one with an earlier time came earlier, whatever
    /// time it has. Of those that follow, the first few may have been made while the clock was ahead: their times are
    /// past that of a later record, or past the present. Nothing tells whether they came before the time or after it,
    /// and they are left out, so that an undo never goes further back than it was asked to.
    pub(crate) fn resolve_since(&self, time: i64, now: i64) -> Result<ResolvedSince> {
        let mut query = self.database.prepare_cached("SELECT moment, time FROM records ORDER BY moment DESC")?;
        let mut rows = query.query([])?;
        let mut latest_possible = now;
        let mut last_ahead = None;
        let mut last_earlier = i64::MIN;
        let mut first_behind = i64::MAX;
        while let Some(row) = rows.next()? {
            let (order, recorded): (i64, i64) = (row.get(0)?, row.get(1)?);
            if recorded < time {
                last_earlier = last_earlier.max(order);
                // Its time is before that of an earlier record, whose time has come: the clock was behind for it.
                if order > recorded + CLOCK_TOLERANCE_MICROSECONDS && order <= now {
                    first_behind = order;
                    continue;
                }
                break;
            }
            if last_earlier > i64::MIN {
                break;
            }
            if recorded > latest_possible + CLOCK_TOLERANCE_MICROSECONDS {
                last_ahead.get_or_insert(order);
            } else {
                last_ahead = None;
                latest_possible = latest_possible.min(recorded);
            }
        }
        let order = time.max(last_ahead.unwrap_or(last_earlier) + 1);
        // A record with a time that has come, before one with an earlier time, is in doubt too: the clock may have
        // been behind for that one.
        let doubtful = "workspace = ?1 AND moment >= min(?2, ?6) AND moment < ?3
            AND (moment >= ?6 OR time >= ?2 AND (moment > ?4 OR time <= ?5))";
        let left_out = self.select(doubtful, &[&time, &order, &last_earlier, &now, &first_behind])?;
        Ok(ResolvedSince { point: TimelinePoint { order, time }, left_out })
    }

    /// Each chain that has a link within the filter, oldest first.
    pub fn find(&self, filter: &ChangeFilter) -> Result<Vec<FoundChain>> {
        let mut conditions = String::new();
        let mut values: Vec<Box<dyn ToSql>> = Vec::new();
        let mut narrow = |condition: &str, value: Box<dyn ToSql>| {
            values.push(value);
            conditions += &condition.replace('?', &format!("?{}", values.len() + 1));
        };
        if let Some(TimelinePoint { order, time }) = filter.since {
            narrow(" AND moment >= ?", Box::new(order));
            narrow(" AND (done_by IS NULL OR done_by >= ?)", Box::new(time));
        }
        if let Some(id) = filter.task_id {
            narrow(" AND task = ?", Box::new(id.to_string()));
        }
        if let Some(id) = filter.operation_id {
            narrow(" AND operation = ?", Box::new(id.to_string()));
        }
        if let Some(calls) = &filter.calls {
            let listed = "SELECT value ->> 'task_id', value ->> 'operation_id' FROM json_each(?)";
            narrow(&format!(" AND (task, operation) IN ({listed})"), Box::new(json!(calls).to_string()));
        }
        if let Some(id) = &filter.connection_id {
            narrow(" AND connection = ?", Box::new(id.clone()));
        }
        if let Some(path) = &filter.path {
            // The paths below a folder sort between `folder/` and `folder0`, since `0` is the character after `/`.
            let within = |column| format!("{column} = ? OR ({column} > ? || '/' AND {column} < ? || '0')");
            narrow(&format!(" AND ({} OR {})", within("path"), within("old_path")), Box::new(composed(path)));
        }
        let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
        let mut chains = HashSet::new();
        let mut found = Vec::new();
        // The plus keeps SQLite from going through all of the workspace's records to find a few tasks.
        let plus = if filter.task_id.is_some() || filter.calls.is_some() { "+" } else { "" };
        let query = format!("{plus}workspace = ?1{conditions} ORDER BY moment, record, number");
        for first in self.select(&query, &values)? {
            if chains.insert(first.chain) {
                let head = self.head(first.chain)?.unwrap_or_else(|| first.clone());
                found.push(FoundChain { first, head });
            }
        }
        Ok(found)
    }

    /// Every link from that order on, oldest first.
    pub fn all_since(&self, order: i64) -> Result<Vec<RecordedChange>> {
        self.select("workspace = ?1 AND moment >= ?2 ORDER BY moment, record, number", &[&order])
    }

    /// The moves, deletions and restorations of files and links from that order on, oldest first.
    pub fn relocations(&self, since: i64) -> Result<Vec<RecordedChange>> {
        self.select("workspace = ?1 AND moment >= ?2 AND relocates ORDER BY moment, record, number", &[&since])
    }

    /// What has been done to a folder itself, oldest first.
    pub fn folder_changes(&self, path: &str) -> Result<Vec<RecordedChange>> {
        self.select("+workspace = ?1 AND path = ?2 AND is_folder ORDER BY moment, number", &[&composed(path)])
    }

    /// What has left a file or a link at a path, or deleted one there, oldest first.
    pub fn file_changes(&self, path: &str) -> Result<Vec<RecordedChange>> {
        self.select("+workspace = ?1 AND path = ?2 AND NOT is_folder ORDER BY moment, number", &[&composed(path)])
    }

    /// The links of a chain from the one that was found to its head.
    pub fn links(&self, FoundChain { first, head }: &FoundChain) -> Result<Vec<RecordedChange>> {
        let mut links = vec![first.clone()];
        if head.depth > first.depth {
            let later = "+workspace = ?1 AND chain = ?2 AND depth > ?3 ORDER BY depth";
            links.append(&mut self.select(later, &[&first.chain, &first.depth])?);
        }
        Ok(links)
    }

    /// The calls whose state is not known, because the record of an undo of theirs is damaged.
    pub fn doubted_calls(&self) -> Result<HashSet<OperationId>> {
        let mut query = self.database.prepare_cached("SELECT operation FROM doubts")?;
        query.query_map([], |row| parse_id(row, 0))?.collect()
    }

    /// The last link of a chain, or `None` if the chain has only one.
    fn head(&self, chain: i64) -> Result<Option<RecordedChange>> {
        Ok(self.select("+workspace = ?1 AND chain = ?2 ORDER BY depth DESC LIMIT 1", &[&chain])?.pop())
    }

    /// In `conditions`, `?1` is the workspace and `values` are numbered from `?2`. Writing `+workspace` keeps SQLite
    /// from using the index of records by workspace, with which it would go through all of them to find a few.
    fn select(&self, conditions: &str, values: &[&dyn ToSql]) -> Result<Vec<RecordedChange>> {
        let mut query = self.database.prepare_cached(&format!("{ENTRIES} WHERE {conditions}"))?;
        let workspace = self.workspace.as_bytes();
        let values = [&workspace as &dyn ToSql].into_iter().chain(values.iter().copied());
        let entry = |row: &Row<'_>| {
            Ok(RecordedChange {
                record: self.record(row.get(0)?)?,
                number: row.get(1)?,
                chain: row.get(2)?,
                depth: row.get(3)?,
                details: decode(row, 4)?,
            })
        };
        query.query_map(params_from_iter(values), entry)?.collect()
    }

    fn record(&self, id: i64) -> Result<Arc<ChangeRecord>> {
        if let Some(known) = self.records.borrow().get(&id) {
            return Ok(known.clone());
        }
        let mut query = self.database.prepare_cached("SELECT about FROM records WHERE id = ?")?;
        let record = Arc::new(query.query_row([id], |row| decode::<ChangeRecord>(row, 0))?);
        self.records.borrow_mut().insert(id, record.clone());
        Ok(record)
    }
}
