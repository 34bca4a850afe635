//! The tables of the timeline, in SQLite.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fs,
    path::Path,
    sync::Arc,
};

use rusqlite::{Connection, Error, OptionalExtension, Result, Row, ToSql, params, params_from_iter};
use serde::{Serialize, de::DeserializeOwned};
use unicode_normalization::UnicodeNormalization;

use onputer_base::{
    hash::ContentHash,
    id::{OperationId, TaskId},
    platform,
};
use onputer_workspace::change::{CallId, ChangeId, RecordId};

use crate::timeline::{Entry, Facts, Found, Record};

/// An index of any other version is built anew.
const FORMAT_VERSION: u32 = 1;

/// With a write-ahead log, a power cut may lose the last records but damages nothing, and they are simply read again.
const SETUP: &str = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 1000000; PRAGMA foreign_keys = ON;";
const SCHEMA: &str = "
    CREATE TABLE records (
        id INTEGER PRIMARY KEY AUTOINCREMENT, workspace BLOB NOT NULL, task TEXT NOT NULL, operation TEXT NOT NULL,
        part INTEGER NOT NULL, moment INTEGER NOT NULL, connection TEXT, about TEXT NOT NULL,
        UNIQUE (task, operation, part));
    CREATE INDEX records_by_time ON records (workspace, moment);
    CREATE INDEX records_by_connection ON records (connection);
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
        number INTEGER NOT NULL, chain INTEGER, depth INTEGER NOT NULL, path TEXT NOT NULL, old_path TEXT,
        is_folder INTEGER NOT NULL, relocates INTEGER NOT NULL, facts TEXT NOT NULL, UNIQUE (record, number));
    CREATE INDEX changes_by_chain ON changes (chain, depth) WHERE chain IS NOT NULL;
    CREATE INDEX changes_by_path ON changes (path);
    CREATE INDEX changes_by_old_path ON changes (old_path) WHERE old_path IS NOT NULL;
    CREATE TABLE doubts (record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE, operation TEXT NOT NULL);";
/// `chain` is empty in a chain's first link, whose own id names the chain.
const ENTRIES: &str =
    "SELECT record, number, ifnull(chain, changes.id), depth, facts FROM records JOIN changes ON record = records.id";

pub struct Index(Connection);

/// Each part that is given narrows the search.
#[derive(Clone, Default)]
pub struct Filter {
    /// Only changes with this order or a later one are found.
    pub since: Option<i64>,
    pub task_id: Option<TaskId>,
    pub operation_id: Option<OperationId>,
    pub calls: Option<Vec<CallId>>,
    pub connection_id: Option<String>,
    /// A file, or a folder with all that is below it.
    pub path: Option<String>,
}

impl Filter {
    /// Whether the filter takes this call. Only the parts of the filter that name tasks and calls are considered.
    pub fn admits_call(&self, task_id: TaskId, operation_id: OperationId) -> bool {
        self.task_id.is_none_or(|wanted| wanted == task_id)
            && self.operation_id.is_none_or(|wanted| wanted == operation_id)
            && self.calls.as_ref().is_none_or(|calls| calls.contains(&CallId { task_id, operation_id }))
    }
}

/// By their calls, the links of every chain that has more than one.
pub type ReversedChains = HashMap<OperationId, Vec<Link>>;

pub struct Link {
    pub chain: i64,
    /// How many links of the chain come before this one.
    pub depth: u32,
    pub later_links: u32,
    /// The link's paths, in Unicode's composed form. A move has two.
    pub paths: Vec<String>,
}

/// Where the last link of a chain stands.
struct Head {
    chain: i64,
    depth: u32,
}

/// One workspace's part of the index.
pub struct View<'a> {
    database: &'a Connection,
    workspace: ContentHash,
    records: RefCell<HashMap<i64, Arc<Record>>>,
}

impl Index {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            remove_files(path);
            // SQLite gives its log the mode of the database. If this fails, so does the next step.
            let _ = platform::create_private_file(path);
        }
        Self::prepare(Connection::open(path)?)
    }

    pub fn replace(path: &Path) -> Result<Self> {
        remove_files(path);
        Self::open(path)
    }

    pub fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?)
    }

    fn prepare(database: Connection) -> Result<Self> {
        database.execute_batch(SETUP)?;
        match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => database.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"))?,
            FORMAT_VERSION => {}
            _ => return Err(Error::InvalidQuery),
        }
        Ok(Self(database))
    }

    pub fn view(&self, workspace: ContentHash) -> View<'_> {
        View { database: &self.0, workspace, records: RefCell::default() }
    }

    /// Everything that `work` adds or removes lands together.
    pub fn change(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let transaction = self.0.unchecked_transaction()?;
        work()?;
        transaction.commit()
    }

    /// The records that the index has of one task, or of all tasks.
    pub fn known_records(&self, task_id: Option<TaskId>) -> Result<HashSet<RecordId>> {
        let condition = if task_id.is_some() { "WHERE task = ?" } else { "" };
        let mut query = self.0.prepare_cached(&format!("SELECT about FROM records {condition}"))?;
        query
            .query_map(params_from_iter(task_id.map(|id| id.to_string())), |row| Ok(parse::<Record>(row, 0)?.id))?
            .collect()
    }

    pub fn latest_order(&self) -> Result<Option<i64>> {
        self.0.query_row("SELECT max(moment) FROM records", [], |row| row.get(0))
    }

    pub fn remove(&self, RecordId { task_id, operation_id, part }: RecordId) -> Result<()> {
        let mut query = self.0.prepare_cached("DELETE FROM records WHERE task = ? AND operation = ? AND part = ?")?;
        query.execute(params![task_id.to_string(), operation_id.to_string(), part]).map(drop)
    }

    /// `doubted` are calls of which this record reversed something, though it no longer says what.
    pub fn add(
        &self,
        workspace: ContentHash,
        record: &Record,
        changes: &[Facts],
        doubted: &[OperationId],
    ) -> Result<()> {
        let RecordId { task_id, operation_id, part } = record.id;
        let connection = record.connection.as_ref().map(|connection| &connection.id);
        let row = self.0.prepare_cached("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?.insert(params![
            workspace.as_bytes(),
            task_id.to_string(),
            operation_id.to_string(),
            part,
            record.order,
            connection,
            json(record)?
        ])?;
        let mut insert = self.0.prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (number, facts) in (0_u32..).zip(changes) {
            // A reversal of something that has since been deleted from the history begins a chain of its own.
            let head = match facts.reverses {
                Some(reversed) => self.head_of_chain(reversed)?,
                None => None,
            };
            let (chain, depth) = match head {
                Some(head) => (Some(head.chain), head.depth + 1),
                None => (None, 0),
            };
            let change = &facts.change;
            let is_restoration = change.before.is_none() && facts.reverses.is_some();
            let relocates = !change.is_about_folder()
                && (change.after.is_none() || change.moved_from().is_some() || is_restoration);
            insert.execute(params![
                row,
                number,
                chain,
                depth,
                composed(&facts.path),
                change.moved_from().map(|path| composed(path)),
                change.is_about_folder(),
                relocates,
                json(facts)?
            ])?;
        }
        for id in doubted {
            self.0.execute("INSERT INTO doubts VALUES (?, ?)", params![row, id.to_string()])?;
        }
        Ok(())
    }

    /// Finds the last link of the chain that a change is in. `None` if the index does not have that change.
    fn head_of_chain(&self, ChangeId { record, number }: ChangeId) -> Result<Option<Head>> {
        let mut query = self
            .0
            .prepare_cached(&format!("{ENTRIES} WHERE task = ? AND operation = ? AND part = ? AND number = ?"))?;
        let key = params![record.task_id.to_string(), record.operation_id.to_string(), record.part, number];
        let Some(chain) = query.query_row(key, |row| row.get(2)).optional()? else { return Ok(None) };
        let mut query = self.0.prepare_cached("SELECT ifnull(max(depth), 0) FROM changes WHERE chain = ?")?;
        query.query_row([chain], |row| Ok(Some(Head { chain, depth: row.get(0)? })))
    }
}

impl View<'_> {
    /// Each chain that has a link within the filter, oldest first.
    pub fn find(&self, filter: &Filter) -> Result<Vec<Found>> {
        let mut conditions = String::new();
        let mut values: Vec<Box<dyn ToSql>> = Vec::new();
        let mut narrow = |condition: &str, value: Box<dyn ToSql>| {
            values.push(value);
            conditions += &condition.replace('?', &format!("?{}", values.len() + 1));
        };
        if let Some(order) = filter.since {
            narrow(" AND moment >= ? AND ifnull(facts ->> 'done_by', moment) >= ?", Box::new(order));
        }
        if let Some(id) = filter.task_id {
            narrow(" AND task = ?", Box::new(id.to_string()));
        }
        if let Some(id) = filter.operation_id {
            narrow(" AND operation = ?", Box::new(id.to_string()));
        }
        if let Some(calls) = &filter.calls {
            let listed = "SELECT value ->> 'task_id', value ->> 'operation_id' FROM json_each(?)";
            narrow(&format!(" AND (task, operation) IN ({listed})"), Box::new(json(calls)?));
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
                found.push(Found { first, head });
            }
        }
        Ok(found)
    }

    /// Every link from that order on, oldest first.
    pub fn all_since(&self, order: i64) -> Result<Vec<Entry>> {
        self.select("workspace = ?1 AND moment >= ?2 ORDER BY moment, record, number", &[&order])
    }

    /// The moves, deletions and restorations of files and links from that order on, oldest first.
    pub fn relocations(&self, since: i64) -> Result<Vec<Entry>> {
        self.select("workspace = ?1 AND moment >= ?2 AND relocates ORDER BY moment, record, number", &[&since])
    }

    /// What has been done to a folder itself, oldest first.
    pub fn folder_changes(&self, path: &str) -> Result<Vec<Entry>> {
        self.select("+workspace = ?1 AND path = ?2 AND is_folder ORDER BY moment, number", &[&composed(path)])
    }

    /// What has left a file or a link at a path, or deleted one there, oldest first.
    pub fn file_changes(&self, path: &str) -> Result<Vec<Entry>> {
        self.select("+workspace = ?1 AND path = ?2 AND NOT is_folder ORDER BY moment, number", &[&composed(path)])
    }

    /// The links of a chain from the one that was found to its head.
    pub fn links(&self, Found { first, head }: &Found) -> Result<Vec<Entry>> {
        let mut links = vec![first.clone()];
        if head.depth > first.depth {
            let later = "+workspace = ?1 AND chain = ?2 AND depth > ?3 ORDER BY depth";
            links.append(&mut self.select(later, &[&first.chain, &first.depth])?);
        }
        Ok(links)
    }

    pub fn reversed_chains(&self) -> Result<ReversedChains> {
        let mut query = self.database.prepare_cached(
            "SELECT json_quote(operation), reversed, depth, last - depth, path, old_path
            FROM (SELECT chain AS reversed, max(depth) AS last FROM changes WHERE chain IS NOT NULL GROUP BY chain)
            CROSS JOIN changes ON changes.id = reversed OR chain = reversed CROSS JOIN records ON record = records.id
            WHERE workspace = ?",
        )?;
        let mut rows = query.query([self.workspace.as_bytes()])?;
        let mut chains = ReversedChains::new();
        while let Some(row) = rows.next()? {
            let paths = match row.get(5)? {
                Some(old_path) => vec![row.get(4)?, old_path],
                None => vec![row.get(4)?],
            };
            let link = Link { chain: row.get(1)?, depth: row.get(2)?, later_links: row.get(3)?, paths };
            chains.entry(parse(row, 0)?).or_default().push(link);
        }
        Ok(chains)
    }

    /// The calls whose state is not known, because the record of an undo of theirs is damaged.
    pub fn doubted_calls(&self) -> Result<HashSet<OperationId>> {
        let mut query = self.database.prepare_cached("SELECT json_quote(operation) FROM doubts")?;
        query.query_map([], |row| parse(row, 0))?.collect()
    }

    /// The last link of a chain, or `None` if the chain has only one.
    fn head(&self, chain: i64) -> Result<Option<Entry>> {
        Ok(self.select("+workspace = ?1 AND chain = ?2 ORDER BY depth DESC LIMIT 1", &[&chain])?.pop())
    }

    /// In `conditions`, `?1` is the workspace and `values` are numbered from `?2`. Writing `+workspace` keeps SQLite
    /// from using the index of records by workspace, with which it would go through all of them to find a few.
    fn select(&self, conditions: &str, values: &[&dyn ToSql]) -> Result<Vec<Entry>> {
        let mut query = self.database.prepare_cached(&format!("{ENTRIES} WHERE {conditions}"))?;
        let workspace = self.workspace.as_bytes();
        let values = [&workspace as &dyn ToSql].into_iter().chain(values.iter().copied());
        let entry = |row: &Row<'_>| {
            Ok(Entry {
                record: self.record(row.get(0)?)?,
                number: row.get(1)?,
                chain: row.get(2)?,
                depth: row.get(3)?,
                facts: parse(row, 4)?,
            })
        };
        query.query_map(params_from_iter(values), entry)?.collect()
    }

    fn record(&self, id: i64) -> Result<Arc<Record>> {
        if let Some(known) = self.records.borrow().get(&id) {
            return Ok(known.clone());
        }
        let mut query = self.database.prepare_cached("SELECT about FROM records WHERE id = ?")?;
        let record = Arc::new(query.query_row([id], |row| parse::<Record>(row, 0))?);
        self.records.borrow_mut().insert(id, record.clone());
        Ok(record)
    }
}

/// Paths are looked up in this form, since files from a Mac have decomposed Hangul.
fn composed(path: &str) -> String {
    path.nfc().collect()
}

fn remove_files(path: &Path) {
    let _ = fs::remove_file(path);
    let _ = fs::remove_file(path.with_extension("db-wal"));
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::ToSqlConversionFailure(error.into()))
}

fn parse<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into()))
}
