//! The database in memory that holds the tables, and lets a query do nothing but read them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, ErrorCode, Statement, params_from_iter};

use super::sums::{self, SkippedText};
use crate::reader::workbook::cell_format::rounded;
use crate::table_query::MAX_RESULT_ROWS;
use crate::{Field, Refusal};

/// The longest text that a query may make. A cell of Excel holds a tenth of it.
const MAX_TEXT_BYTES: i32 = 1024 * 1024;
/// No more rows are kept once they hold this much text, which is more than a result can show.
const MAX_RESULT_TEXT_BYTES: usize = 100_000;
const STEPS_BETWEEN_LOOKS_AT_THE_CLOCK: i32 = 10_000;
/// Every whole number up to here has a floating-point number of its own.
const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_992.0;

pub struct Database {
    connection: Connection,
    skipped_text: SkippedText,
}

pub enum SqlError {
    NoSuchTable(String),
    NotAQuery,
    TooSlow,
    Other(String),
}

/// The names of a table and of one of its columns.
pub type ColumnsRead = BTreeSet<(String, String)>;

#[derive(Default)]
pub struct QueryResult {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Field>>,
    pub total_rows: usize,
    pub columns_read: ColumnsRead,
    /// The first text that a sum has passed over.
    pub skipped_text: Option<String>,
}

pub struct ColumnDefinition<'a> {
    pub name: &'a str,
    pub holds_numbers: bool,
}

/// A name as SQL writes it.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn refusal(error: Error) -> Refusal {
    match SqlError::from(error) {
        SqlError::TooSlow => Refusal::TooSlow,
        SqlError::Other(cause) => Refusal::UnclearTable(format!("cannot be made a table: {cause}")),
        SqlError::NoSuchTable(_) | SqlError::NotAQuery => Refusal::UnclearTable("cannot be made a table".to_owned()),
    }
}

impl Database {
    pub fn new(deadline: Instant) -> Result<Self, Refusal> {
        let skipped_text = SkippedText::default();
        Ok(Self { connection: open(deadline, &skipped_text).map_err(refusal)?, skipped_text })
    }

    /// Each row is its number, which becomes its `rowid`, and then its values.
    pub fn add_table(
        &mut self,
        name: &str,
        columns: &[ColumnDefinition<'_>],
        rows: impl Iterator<Item = Vec<Value>>,
    ) -> Result<(), Refusal> {
        add_table(&mut self.connection, name, columns, rows).map_err(refusal)
    }

    pub fn run(&mut self, sql: &str) -> Result<QueryResult, SqlError> {
        let columns_read = Arc::new(Mutex::new(ColumnsRead::new()));
        let noted = columns_read.clone();
        self.connection.authorizer(Some(move |context: AuthContext<'_>| authorize(context.action, &noted)))?;
        let result = self.connection.prepare(sql).map_err(SqlError::from).and_then(read_rows);
        self.connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
        let skipped_text = self.skipped_text.lock().take();
        Ok(QueryResult { columns_read: columns_read.lock().clone(), skipped_text, ..result? })
    }
}

fn open(deadline: Instant, skipped_text: &SkippedText) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    // Otherwise a large sort would put the table's text into a temporary file.
    connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF")?;
    // Otherwise a misspelt "column" is taken for a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.progress_handler(STEPS_BETWEEN_LOOKS_AT_THE_CLOCK, Some(move || Instant::now() >= deadline))?;
    sums::register(&connection, skipped_text)?;
    Ok(connection)
}

fn add_table(
    connection: &mut Connection,
    name: &str,
    columns: &[ColumnDefinition<'_>],
    rows: impl Iterator<Item = Vec<Value>>,
) -> rusqlite::Result<()> {
    let mut names = Vec::new();
    let mut definitions = Vec::new();
    for column in columns {
        names.push(quoted(column.name));
        // No number is an INTEGER, since 7 / 2 would then be 3.
        definitions.push(format!("{} {}", quoted(column.name), if column.holds_numbers { "REAL" } else { "TEXT" }));
    }
    let transaction = connection.transaction()?;
    transaction.execute(&format!("CREATE TABLE {} ({})", quoted(name), definitions.join(", ")), [])?;
    let places = ", ?".repeat(columns.len());
    let insertion = format!("INSERT INTO {} (_rowid_, {}) VALUES (?{places})", quoted(name), names.join(", "));
    let mut insertion = transaction.prepare(&insertion)?;
    for row in rows {
        insertion.execute(params_from_iter(row))?;
    }
    drop(insertion);
    transaction.commit()
}

fn authorize(action: AuthAction<'_>, columns_read: &Mutex<ColumnsRead>) -> Authorization {
    match action {
        AuthAction::Read { table_name, column_name } => {
            columns_read.lock().insert((table_name.to_owned(), column_name.to_owned()));
            Authorization::Allow
        }
        AuthAction::Function { function_name: "load_extension" } => Authorization::Deny,
        AuthAction::Select | AuthAction::Recursive | AuthAction::Function { .. } => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

fn read_rows(mut statement: Statement<'_>) -> Result<QueryResult, SqlError> {
    let columns = Vec::from_iter(statement.column_names().map(str::to_owned));
    // SQLite does not ask leave for VACUUM, which can write a file.
    if columns.is_empty() || !statement.readonly() {
        return Err(SqlError::NotAQuery);
    }
    let mut result = QueryResult { columns, ..QueryResult::default() };
    let mut text_bytes = 0;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        result.total_rows += 1;
        if result.rows.len() < MAX_RESULT_ROWS && text_bytes < MAX_RESULT_TEXT_BYTES {
            let mut fields = Vec::new();
            for index in 0..result.columns.len() {
                let value = row.get_ref(index)?;
                text_bytes += value.as_bytes().map_or(1, <[u8]>::len);
                fields.push(field_of(value));
            }
            result.rows.push(fields);
        }
    }
    Ok(result)
}

fn field_of(value: ValueRef<'_>) -> Field {
    match value {
        ValueRef::Null => Field::Null,
        ValueRef::Integer(number) => Field::Integer(number),
        ValueRef::Real(number) if !number.is_finite() => Field::Text(number.to_string()),
        ValueRef::Real(number) => match rounded(number) {
            whole if whole.fract() == 0.0 && whole.abs() <= MAX_EXACT_INTEGER => Field::Integer(whole as i64),
            number => Field::Real(number),
        },
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Field::Text(String::from_utf8_lossy(bytes).into_owned()),
    }
}

impl From<Error> for SqlError {
    fn from(error: Error) -> Self {
        let (code, message) = match error {
            Error::SqlInputError { error, msg, .. } | Error::SqliteFailure(error, Some(msg)) => (error.code, msg),
            Error::SqliteFailure(error, None) => (error.code, error.to_string()),
            Error::MultipleStatement => return Self::NotAQuery,
            other => return Self::Other(other.to_string()),
        };
        // SQLite has no code for a missing table, and no other way to say which tables a query names.
        match (code, message.strip_prefix("no such table: ")) {
            (ErrorCode::AuthorizationForStatementDenied, _) => Self::NotAQuery,
            (ErrorCode::OperationInterrupted, _) => Self::TooSlow,
            (_, Some(name)) => Self::NoSuchTable(name.to_owned()),
            (_, None) => Self::Other(message),
        }
    }
}
