//! Looking up calls as the owner thinks of them: in stretches of one connection's work in one workspace.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use onputer_base::access;
use onputer_base::hash::ContentHash;
use onputer_base::id::{OperationId, TaskId};
use onputer_workspace::change::CallId;
use rusqlite::{Connection, Params, Result, Row, ToSql, params, params_from_iter};

use super::{composed, decode, get_hash, parse_id};
use crate::activity::{CallGroup, CallSearch, CallerFilter, ChainLink, ListedCall, fold};

/// A call that begins this long after the one before it begins a new stretch.
const PAUSE_MICROSECONDS: i64 = 15 * 60 * 1_000_000;
/// A stretch ends after this many calls, which bounds the work of showing it.
const MAX_STRETCH_CALLS: usize = 500;

pub struct CallView<'a>(pub(super) &'a Connection);

/// The number of a row in `calls`.
type CallRow = i64;

#[derive(Default)]
struct Stretch {
    /// Oldest first.
    calls: Vec<CallRow>,
    last_time: i64,
    has_failure: bool,
}

impl CallView<'_> {
    /// Every connection that has made a call, under its latest name, and the most recently used first.
    pub fn connections(&self) -> Result<Vec<access::Connection>> {
        // With `max`, SQLite takes the other columns from the row that has that value.
        let mut query = self.0.prepare_cached(
            "SELECT rowid, max(time) AS latest FROM calls WHERE connection IS NOT NULL GROUP BY connection
            ORDER BY latest DESC",
        )?;
        let mut connections = Vec::new();
        for row in query.query_map([], |row| row.get(0))? {
            connections.extend(self.listed(row?)?.connection);
        }
        Ok(connections)
    }

    /// The key and the path of each workspace that has a task.
    pub fn workspaces(&self) -> Result<Vec<(ContentHash, String)>> {
        let mut query = self.0.prepare_cached(
            "SELECT workspace, workspace_path FROM tasks WHERE id IN (SELECT min(id) FROM tasks GROUP BY workspace)",
        )?;
        query.query_map([], |row| Ok((get_hash(row, 0)?, row.get(1)?)))?.collect()
    }

    /// Some of the stretches that hold a call which is sought, the latest first. `part` is told how many there are, and
    /// chooses the range.
    pub fn stretches(&self, search: &CallSearch, part: impl FnOnce(usize) -> Range<usize>) -> Result<Vec<CallGroup>> {
        let sought = self.sought(search)?;
        let mut found = self.all_stretches()?;
        if let Some(sought) = &sought {
            found.retain(|stretch| stretch.calls.iter().any(|call| sought.contains(call)));
        }
        found.retain(|stretch| stretch.has_failure || !search.only_failures);
        found.sort_by_key(|stretch| Reverse(stretch.last_time));
        let part = part(found.len());
        let shown = found.iter().skip(part.start).take(part.len());
        shown.map(|stretch| self.group(&stretch.calls, sought.as_ref())).collect()
    }

    /// The tasks that have each of the words in their title or in one of their calls, the one that changed last first.
    pub fn tasks_with_words(&self, search: &CallSearch) -> Result<Vec<TaskId>> {
        let mut conditions = "NOT is_preview".to_owned();
        for number in 1..=search.words.len() {
            conditions += &format!(
                " AND (instr(title, ?{number}) OR id IN (SELECT task FROM calls WHERE instr(words, ?{number})))"
            );
        }
        let mut query = self
            .0
            .prepare_cached(&format!("SELECT id FROM tasks WHERE {conditions} ORDER BY updated DESC, id DESC"))?;
        query.query_map(params_from_iter(&search.words), |row| parse_id(row, 0))?.collect()
    }

    /// The stretch that holds a call.
    pub fn stretch(&self, id: OperationId) -> Result<Option<CallGroup>> {
        let Some(call) = self.rows("id = ?", [id.to_string()])?.pop() else { return Ok(None) };
        match self.all_stretches()?.iter().find(|stretch| stretch.calls.contains(&call)) {
            Some(stretch) => self.group(&stretch.calls, None).map(Some),
            None => Ok(None),
        }
    }

    /// An unknown task has no calls.
    pub fn task(&self, id: TaskId) -> Result<CallGroup> {
        self.group(&self.rows("task = ? AND is_listed ORDER BY place", [id.to_string()])?, None)
    }

    /// Some of the calls that changed a file. `names` has its path in each workspace that holds it. `part` is told how
    /// many calls there are, and chooses a range, counted from the latest.
    pub fn changes_of(
        &self,
        names: &[(ContentHash, String)],
        part: impl FnOnce(usize) -> Range<usize>,
    ) -> Result<CallGroup> {
        let mentions = "+workspace = ? AND instr(words, ?) ORDER BY +time DESC, task DESC, place DESC";
        let mut calls = Vec::new();
        for (workspace, path) in names {
            let path = composed(path);
            for call in self.rows(mentions, params![workspace.as_bytes(), fold(&path)])? {
                let listed = self.listed(call)?;
                if listed.paths.contains(&path) {
                    calls.push((listed.time, call));
                }
            }
        }
        calls.sort_by_key(|(time, _)| Reverse(*time));
        let part = part(calls.len());
        let shown: Vec<_> = calls.into_iter().skip(part.start).take(part.len()).rev().map(|(_, call)| call).collect();
        self.group(&shown, None)
    }

    /// `None` if every call is sought.
    fn sought(&self, search: &CallSearch) -> Result<Option<HashSet<CallRow>>> {
        let mut conditions = Vec::new();
        let mut values: Vec<Box<dyn ToSql>> = Vec::new();
        if let Some(workspace) = search.workspace {
            conditions.push("+workspace = ?");
            values.push(Box::new(workspace.as_bytes().to_vec()));
        }
        match &search.who {
            Some(CallerFilter::OwnersToken) => conditions.push("connection IS NULL"),
            Some(CallerFilter::Connection(id)) => {
                conditions.push("connection = ?");
                values.push(Box::new(id.clone()));
            }
            None => {}
        }
        if let Some(during) = &search.during {
            conditions.push("time >= ? AND time < ?");
            values.push(Box::new(during.start.as_microsecond()));
            values.push(Box::new(during.end.as_microsecond()));
        }
        for word in &search.words {
            conditions.push("instr(words, ?)");
            values.push(Box::new(word.clone()));
        }
        if conditions.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.rows(&conditions.join(" AND "), params_from_iter(values))?.into_iter().collect()))
    }

    /// Only the times at which calls began count, so a stretch that is over never joins another later.
    fn all_stretches(&self) -> Result<Vec<Stretch>> {
        let mut query = self.0.prepare_cached(
            "SELECT rowid, time, party, is_failure FROM calls WHERE is_listed ORDER BY time, task, place",
        )?;
        let mut rows = query.query([])?;
        let mut stretches: Vec<Stretch> = Vec::new();
        // For each party, this holds the index of its latest stretch.
        let mut latest = HashMap::<i64, usize>::new();
        while let Some(row) = rows.next()? {
            let (time, party) = (row.get(1)?, row.get(2)?);
            let index = match latest.get(&party) {
                Some(&index) if stretches[index].goes_on_at(time) => index,
                _ => {
                    latest.insert(party, stretches.len());
                    stretches.push(Stretch::default());
                    stretches.len() - 1
                }
            };
            let stretch = &mut stretches[index];
            stretch.calls.push(row.get(0)?);
            stretch.last_time = time;
            stretch.has_failure |= row.get::<_, bool>(3)?;
        }
        Ok(stretches)
    }

    fn rows(&self, conditions: &str, values: impl Params) -> Result<Vec<CallRow>> {
        let mut query = self.0.prepare_cached(&format!("SELECT rowid FROM calls WHERE {conditions}"))?;
        query.query_map(values, |row| row.get(0))?.collect()
    }

    fn group(&self, rows: &[CallRow], sought: Option<&HashSet<CallRow>>) -> Result<CallGroup> {
        let mut calls = Vec::new();
        for call in rows {
            let is_sought = sought.is_some_and(|sought| sought.contains(call));
            calls.push(Arc::new(ListedCall { is_sought, ..self.listed(*call)? }));
        }
        Ok(CallGroup { calls })
    }

    fn listed(&self, call: CallRow) -> Result<ListedCall> {
        let mut query = self.0.prepare_cached("SELECT summary, has_links FROM calls WHERE rowid = ?")?;
        let (mut listed, has_links): (ListedCall, bool) =
            query.query_row([call], |row| Ok((decode(row, 0)?, row.get(1)?)))?;
        if has_links {
            listed.links = self.links(listed.call)?;
        }
        Ok(listed)
    }

    /// The call's changes that are in a chain of more than one link.
    fn links(&self, call: CallId) -> Result<Vec<ChainLink>> {
        let mut query = self.0.prepare_cached(
            "SELECT own_chain, depth, last - depth, path, old_path FROM (
                SELECT ifnull(own.chain, own.id) AS own_chain, own.depth, own.path, own.old_path,
                    (SELECT max(depth) FROM changes WHERE chain = ifnull(own.chain, own.id)) AS last
                FROM records JOIN changes AS own ON own.record = records.id WHERE task = ? AND operation = ?)
            WHERE last IS NOT NULL",
        )?;
        query.query_map([call.task_id.to_string(), call.operation_id.to_string()], read_link)?.collect()
    }
}

impl Stretch {
    fn goes_on_at(&self, time: i64) -> bool {
        self.calls.len() < MAX_STRETCH_CALLS && time - self.last_time < PAUSE_MICROSECONDS
    }
}

fn read_link(row: &Row<'_>) -> Result<ChainLink> {
    let mut paths = vec![row.get(3)?];
    paths.extend(row.get::<_, Option<String>>(4)?);
    Ok(ChainLink { chain: row.get(0)?, depth: row.get(1)?, later_links: row.get(2)?, paths })
}
