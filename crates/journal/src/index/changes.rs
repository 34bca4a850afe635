//! Looking up the changes of one workspace's files, through whichever root they were made.
//!
//! Every path that a view gives is relative to its workspace. Of a root around the workspace it gives nothing that lies
//! outside, so a move across the border shows as a creation or a deletion.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use onputer_base::id::OperationId;
use onputer_workspace::change::Side;
use onputer_workspace::is_within;
use rusqlite::{Connection, Result, Row, ToSql, params, params_from_iter};
use serde_json::json;

use super::roots::{RelatedRoot, Relation, RootId};
use super::{composed, decode, parse_id};
use crate::log::TimelinePoint;
use crate::log::clock::CLOCK_TOLERANCE_MICROSECONDS;
use crate::timeline::{ChangeDetails, ChangeFilter, ChangeRecord, FoundChain, RecordedChange};

/// `chain` is empty in a chain's first link, whose own id names the chain.
const ENTRIES: &str = "SELECT record, number, ifnull(chain, changes.id), depth, details, root
    FROM records JOIN changes ON record = records.id";

/// One workspace's part of the index.
pub struct ChangeView<'a> {
    database: &'a Connection,
    roots: &'a [RelatedRoot],
    finds_border_crossings: bool,
    records: RefCell<HashMap<i64, Arc<ChangeRecord>>>,
}

/// A link, as far as it lies in the workspace.
#[derive(Clone)]
struct Link {
    change: RecordedChange,
    extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Inside,
    /// It is a move, of which only one side is given.
    AcrossBorder,
    /// It is given with no sides and no path, since it still counts in its chain.
    Outside,
}

/// A chain that a filter found, and whether reversing it would take a path outside the workspace.
struct Chain {
    found: FoundChain,
    crosses_border: bool,
}

pub struct ResolvedSince {
    pub point: TimelinePoint,
    /// The changes that may have come after the time, but are before `point` since the clock was wrong around them.
    pub left_out: Vec<RecordedChange>,
}

impl<'a> ChangeView<'a> {
    pub(super) fn new(database: &'a Connection, roots: &'a [RelatedRoot]) -> Self {
        Self { database, roots, finds_border_crossings: true, records: RefCell::default() }
    }

    /// A view whose `find` leaves out the chains that reach outside the workspace. An undo could reverse only half of a
    /// move across the border, and would delete the only copy of a file that was moved in.
    pub fn without_border_crossings(&self) -> Self {
        Self { finds_border_crossings: false, ..Self::new(self.database, self.roots) }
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
        let doubtful = "root = ?1 AND moment >= min(?2, ?6) AND moment < ?3
            AND (moment >= ?6 OR time >= ?2 AND (moment > ?4 OR time <= ?5))";
        let left_out = self.select(doubtful, &[&time, &order, &last_earlier, &now, &first_behind])?;
        Ok(ResolvedSince { point: TimelinePoint { order, time }, left_out })
    }

    /// Each chain that has a link within the filter, oldest first.
    pub fn find(&self, filter: &ChangeFilter) -> Result<Vec<FoundChain>> {
        let mut chains = self.chains(filter)?;
        chains.retain(|chain| self.finds_border_crossings || !chain.crosses_border);
        Ok(chains.into_iter().map(|chain| chain.found).collect())
    }

    /// The chains that `without_border_crossings` leaves out.
    pub fn border_crossings(&self, filter: &ChangeFilter) -> Result<Vec<FoundChain>> {
        if self.roots.iter().all(|root| root.relation == Relation::Same) {
            return Ok(Vec::new());
        }
        Ok(self.chains(filter)?.into_iter().filter(|chain| chain.crosses_border).map(|chain| chain.found).collect())
    }

    fn chains(&self, filter: &ChangeFilter) -> Result<Vec<Chain>> {
        let mut links = Vec::new();
        for root in self.roots {
            links.append(&mut self.find_in_root(root, filter)?);
        }
        links.sort_by_key(|link| link.change.record.order);
        let mut seen = HashSet::new();
        let mut chains = Vec::new();
        for first in links {
            if first.extent == Extent::Outside || !seen.insert(first.change.chain) {
                continue;
            }
            let head = self.head(&first.change)?.unwrap_or_else(|| first.clone());
            let crosses_border = first.extent != Extent::Inside || head.extent != Extent::Inside;
            chains.push(Chain { found: FoundChain { first: first.change, head: head.change }, crosses_border });
        }
        Ok(chains)
    }

    fn find_in_root(&self, root: &RelatedRoot, filter: &ChangeFilter) -> Result<Vec<Link>> {
        let wanted_path = match (&root.relation, &filter.path) {
            (Relation::Outer(folder), None) => Some(folder.clone()),
            (_, None) => None,
            (Relation::Inner(folder), Some(path)) if is_within(&composed(folder), &composed(path)) => None,
            (relation, Some(path)) => match relation.path_in_other(path) {
                Some(path) => Some(path),
                None => return Ok(Vec::new()),
            },
        };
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
        if let Some(path) = &wanted_path {
            // The paths below a folder sort between `folder/` and `folder0`, since `0` is the character after `/`.
            let within = |column| format!("{column} = ? OR ({column} > ? || '/' AND {column} < ? || '0')");
            narrow(&format!(" AND ({} OR {})", within("path"), within("old_path")), Box::new(composed(path)));
        }
        let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
        // The plus keeps SQLite from going through all of the root's records to find a few tasks.
        let plus = if filter.task_id.is_some() || filter.calls.is_some() { "+" } else { "" };
        self.select_in_root(root, &format!("{plus}root = ?1{conditions} ORDER BY moment, record, number"), &values)
    }

    /// Every link from that order on, oldest first.
    pub fn all_since(&self, order: i64) -> Result<Vec<RecordedChange>> {
        self.select("root = ?1 AND moment >= ?2 ORDER BY moment, record, number", &[&order])
    }

    /// The moves, deletions and restorations of files and links from that order on, oldest first.
    pub fn relocations(&self, since: i64) -> Result<Vec<RecordedChange>> {
        self.select("root = ?1 AND moment >= ?2 AND relocates ORDER BY moment, record, number", &[&since])
    }

    /// What has been done to a folder itself, oldest first.
    pub fn folder_changes(&self, path: &str) -> Result<Vec<RecordedChange>> {
        self.select_at(path, "+root = ?1 AND path = ?2 AND is_folder ORDER BY moment, number")
    }

    /// What has left a file or a link at a path, or deleted one there, oldest first.
    pub fn file_changes(&self, path: &str) -> Result<Vec<RecordedChange>> {
        self.select_at(path, "+root = ?1 AND path = ?2 AND NOT is_folder ORDER BY moment, number")
    }

    /// The links of a chain from the one that was found to its head.
    pub fn links(&self, FoundChain { first, head }: &FoundChain) -> Result<Vec<RecordedChange>> {
        let mut links = vec![first.clone()];
        if head.depth > first.depth {
            links.extend(self.later_links(first, "ORDER BY depth")?.into_iter().map(|link| link.change));
        }
        Ok(links)
    }

    /// The calls whose state is not known, because the record of an undo of theirs is damaged.
    pub fn doubted_calls(&self) -> Result<HashSet<OperationId>> {
        let mut query = self.database.prepare_cached("SELECT operation FROM doubts")?;
        query.query_map([], |row| parse_id(row, 0))?.collect()
    }

    /// The last link of a chain, or `None` if that is `first`.
    fn head(&self, first: &RecordedChange) -> Result<Option<Link>> {
        Ok(self.later_links(first, "ORDER BY depth DESC LIMIT 1")?.pop())
    }

    /// These are looked for in all roots, so that no undo is missed. One outside the workspace takes the path of `first`.
    fn later_links(&self, first: &RecordedChange, order: &str) -> Result<Vec<Link>> {
        let mut links = self.query(&format!("chain = ? AND depth > ? {order}"), params![first.chain, first.depth])?;
        for link in links.iter_mut().filter(|link| link.extent == Extent::Outside) {
            link.change.details.path.clone_from(&first.details.path);
        }
        Ok(links)
    }

    /// Asks each root, and gives what lies in the workspace, oldest first.
    fn select(&self, conditions: &str, values: &[&dyn ToSql]) -> Result<Vec<RecordedChange>> {
        let mut links = Vec::new();
        for root in self.roots {
            links.append(&mut self.select_in_root(root, conditions, values)?);
        }
        Ok(in_workspace(links))
    }

    /// As `select`, where `?2` is a path as each root names it.
    fn select_at(&self, path: &str, conditions: &str) -> Result<Vec<RecordedChange>> {
        let mut links = Vec::new();
        for root in self.roots {
            if let Some(path) = root.relation.path_in_other(path) {
                links.append(&mut self.select_in_root(root, conditions, &[&composed(&path)])?);
            }
        }
        Ok(in_workspace(links))
    }

    /// In `conditions`, `?1` is the root and `values` are numbered from `?2`. Writing `+root` keeps SQLite from using
    /// the index of records by root, with which it would go through all of them to find a few.
    fn select_in_root(&self, root: &RelatedRoot, conditions: &str, values: &[&dyn ToSql]) -> Result<Vec<Link>> {
        self.query(conditions, &[&[&root.id as &dyn ToSql], values].concat())
    }

    fn query(&self, conditions: &str, values: &[&dyn ToSql]) -> Result<Vec<Link>> {
        let mut query = self.database.prepare_cached(&format!("{ENTRIES} WHERE {conditions}"))?;
        query.query_map(params_from_iter(values), |row| self.read_link(row))?.collect()
    }

    fn read_link(&self, row: &Row<'_>) -> Result<Link> {
        let root_id: RootId = row.get(5)?;
        let relation = self.roots.iter().find(|root| root.id == root_id).map(|root| &root.relation);
        let mut details = decode(row, 4)?;
        let extent = translate(&mut details, relation);
        let record = self.record(row.get(0)?)?;
        let change = RecordedChange { record, number: row.get(1)?, chain: row.get(2)?, depth: row.get(3)?, details };
        Ok(Link { change, extent })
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

/// The links of each root must be in order already.
fn in_workspace(mut links: Vec<Link>) -> Vec<RecordedChange> {
    links.retain(|link| link.extent != Extent::Outside);
    links.sort_by_key(|link| link.change.record.order);
    links.into_iter().map(|link| link.change).collect()
}

/// Gives a change the paths that the workspace has for it, and takes away each side that lies outside. A root without a
/// relation lies outside altogether.
fn translate(details: &mut ChangeDetails, relation: Option<&Relation>) -> Extent {
    if relation == Some(&Relation::Same) {
        return Extent::Inside;
    }
    let change = &mut details.change;
    let recorded_sides = change.sides().count();
    change.before = translate_side(change.before.take(), relation);
    change.after = translate_side(change.after.take(), relation);
    let path = relation.and_then(|relation| relation.path_in_workspace(&details.path));
    let Some(path) = path.or(change.path().cloned()) else {
        details.path.clear();
        return Extent::Outside;
    };
    details.path = path;
    if change.sides().count() == recorded_sides { Extent::Inside } else { Extent::AcrossBorder }
}

fn translate_side(side: Option<Side<String>>, relation: Option<&Relation>) -> Option<Side<String>> {
    let Side { path, node } = side?;
    Some(Side { path: relation?.path_in_workspace(&path)?, node })
}
