//! The `query_table` tool.

use onputer_base::text::{Charset, abridge, brief_list};
use onputer_documents::{Field, LeftOutRows, QueryAnswer, TableQuery, TableReport};
use onputer_workspace::MAX_READ_BYTES;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, comma_list, count, listable};
use crate::tool::schema::PathText;
use crate::tool::{Call, Profile, Tool, ToolError};

const MAX_FIELD_CHARS: usize = 2000;
/// The room for each list of names or sentences that comes beside the rows.
const LIST_BYTES: usize = 3000;
const MAX_SHOWN_COLUMNS: usize = 30;

/// Ask a workbook, CSV or TSV in SQLite's SQL: sums, groups, filters, joins. The sheet is table t, and other sheets go
/// by their names. It finds the header and leaves out total rows. Dates are ISO text, and rowid is the sheet's row.
#[derive(Deserialize, JsonSchema)]
pub struct QueryTable {
    path: PathText,
    #[schemars(length(min = 1, max = 8000))]
    sql: String,
    /// The first by default.
    #[schemars(length(min = 1, max = 200))]
    sheet: Option<String>,
    /// 0 for none.
    #[schemars(range(max = 100_000_000))]
    header_row: Option<u32>,
    encoding: Option<Charset>,
}

#[derive(Serialize, JsonSchema)]
pub struct QueryResult {
    columns: Vec<String>,
    rows: Vec<Vec<Field>>,
    /// How many rows the query gave, with those that did not fit.
    total_rows: usize,
    tables: Vec<TableReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_sheets: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Tool for QueryTable {
    const NAME: &'static str = "query_table";
    const PROFILE: Profile = Profile::READ;
    type Output = QueryResult;

    fn run(self, call: &mut Call<'_>) -> Result<QueryResult, ToolError> {
        let path = call.workspace.resolve(&self.path)?;
        let (file, metadata) = call.workspace.open_file(&path, MAX_READ_BYTES)?;
        let query = TableQuery {
            sql: self.sql,
            sheet: self.sheet,
            header_row: self.header_row,
            encoding: self.encoding.map(|charset| charset.to_string()),
        };
        match call.services.documents.until(call.deadline, None).query(&file, metadata.len(), query) {
            Ok(answer) => QueryResult::fitted(answer),
            Err(error) => Err(ToolError::of_document(&path, &error)),
        }
    }
}

impl QueryResult {
    fn fitted(answer: QueryAnswer) -> Result<Self, ToolError> {
        let QueryAnswer { columns, mut rows, total_rows, mut tables, other_sheets, warnings } = answer;
        let mut warnings = budget::fit_warnings(warnings, LIST_BYTES);
        if shorten_fields(&mut rows) {
            warnings.push(format!("Texts are cut at {MAX_FIELD_CHARS} characters; substr() gives the rest."));
        }
        for table in &mut tables {
            table.header.truncate(budget::take_json(&table.header, LIST_BYTES).count());
        }
        let other_sheets = budget::take_json(other_sheets, LIST_BYTES).collect();
        let mut result = Self { columns, rows: Vec::new(), total_rows, tables, other_sheets, warnings };
        let room = PAGE_BYTES.saturating_sub(budget::serialized_bytes(&result));
        result.rows = budget::take_json(rows, room).collect();
        if room == 0 || (result.rows.is_empty() && total_rows > 0) {
            return Err(ToolError::invalid_argument(
                "not one row of the answer fits in a result; select fewer columns",
            ));
        }
        Ok(result)
    }
}

/// Says whether any was too long.
fn shorten_fields(rows: &mut [Vec<Field>]) -> bool {
    let mut is_any_cut = false;
    for field in rows.iter_mut().flatten() {
        if let Field::Text(text) = field
            && text.chars().count() > MAX_FIELD_CHARS
        {
            *text = abridge(text, MAX_FIELD_CHARS);
            is_any_cut = true;
        }
    }
    is_any_cut
}

/// A row as read_file gives one. The page puts a bar before it.
fn row_text(cells: impl Iterator<Item = String>) -> String {
    let escaped = Vec::from_iter(cells.map(|cell| cell.replace('|', "\\|").replace('\n', "<br>")));
    format!("{} |", escaped.join(" | "))
}

fn field_text(field: &Field) -> String {
    match field {
        Field::Null => "NULL".to_owned(),
        Field::Integer(number) => number.to_string(),
        Field::Real(number) => number.to_string(),
        Field::Text(text) => text.clone(),
    }
}

fn describe(table: &TableReport) -> String {
    let mut text = match &table.sheet {
        Some(sheet) => format!("sheet {}: ", listable(sheet)),
        None => "table: ".to_owned(),
    };
    let names = Vec::from_iter(table.header.iter().map(|name| listable(name)));
    let names = brief_list(&names, MAX_SHOWN_COLUMNS);
    text += &match table.header_row {
        0 => format!("no header ({names})"),
        row => format!("header in row {row} ({names})"),
    };
    text += &format!("; {} used", count(table.rows_used, "row"));
    for LeftOutRows { reason, count, rows } in &table.left_out {
        let numbers = Vec::from_iter(rows.iter().map(u32::to_string));
        let more = if *count > rows.len() { format!(" and {} more", count - rows.len()) } else { String::new() };
        text += &format!("; left out {}{more} ({reason})", numbers.join(", "));
    }
    text
}

impl Show for QueryResult {
    fn show(&self, page: &mut Page) {
        page.quote(&row_text(self.columns.iter().cloned()));
        for row in &self.rows {
            page.quote(&row_text(row.iter().map(field_text)));
        }
        if self.rows.is_empty() {
            page.line("no rows");
        }
        for table in &self.tables {
            page.line(describe(table));
        }
        if !self.other_sheets.is_empty() {
            page.line(format!("other sheets: {}", comma_list(&self.other_sheets)));
        }
        page.warn_each(&self.warnings);
        if self.rows.len() < self.total_rows {
            page.next(format!("{} of {} rows; for more, use LIMIT and OFFSET", self.rows.len(), self.total_rows));
        }
    }
}
