//! Answering SQL about a workbook, a CSV or a TSV. A sheet becomes a table only once the query turns out to name it.

mod column;
mod database;
mod delimited;
mod doubt;
mod header;
mod left_out;
mod running_sums;
mod sums;
mod table;
pub mod total_label;

use std::time::Instant;

use onputer_base::text::{Container, abridge, brief_list};

use super::identify;
use super::workbook::address::Area;
use super::workbook::{Cut, MAX_CELLS, Sheet, Workbook};
use crate::limits::WORK_TIME;
use crate::{Format, QueryAnswer, Refusal, TableQuery};
use database::{Database, SqlError};
use table::Table;

/// The name of the chosen sheet's table.
const CHOSEN: &str = "t";
/// A message quotes this much of a cell.
const MAX_QUOTED_CHARS: usize = 40;
const MAX_NAMED_COLUMNS: usize = 200;

enum Source<'a> {
    Workbook { workbook: Workbook<'a>, format: Format, chosen: usize },
    Delimited(&'a [u8]),
}

pub fn answer(bytes: &[u8], query: &TableQuery) -> Result<QueryAnswer, Refusal> {
    let deadline = Instant::now() + WORK_TIME;
    let mut source = Source::open(bytes, query)?;
    let mut database = Database::new(deadline)?;
    let mut tables: Vec<Table> = Vec::new();
    let result = loop {
        match database.run(&query.sql) {
            Ok(result) => break result,
            Err(SqlError::NoSuchTable(name)) if !tables.iter().any(|table| table.name == name) => {
                tables.push(source.load(&name, query, &mut database, deadline)?);
            }
            Err(error) => return Err(refusal(error, &tables)),
        }
    };
    let mut warnings = Vec::new();
    for table in &tables {
        warnings.extend(table.warnings(&result.columns_read));
    }
    if let Some(text) = &result.skipped_text {
        warnings.push(format!("A sum or an average left out text, such as {:?}.", abridge(text, MAX_QUOTED_CHARS)));
        if text.contains(':') && text.split(':').all(|part| part.parse::<u32>().is_ok()) {
            warnings.push("A time x in hours is x + substr(x, instr(x, ':') + 1) / 60.0.".to_owned());
        }
    }
    let mut other_sheets = source.sheet_names();
    other_sheets.retain(|name| tables.iter().all(|table| table.report.sheet.as_ref() != Some(name)));
    Ok(QueryAnswer {
        columns: result.columns,
        rows: result.rows,
        total_rows: result.total_rows,
        tables: tables.into_iter().map(|table| table.report).collect(),
        other_sheets,
        warnings,
    })
}

fn refusal(error: SqlError, tables: &[Table]) -> Refusal {
    let mut message = match error {
        SqlError::NoSuchTable(name) => format!("has no table {name:?}"),
        SqlError::NotAQuery => return Refusal::Argument("is only read, so `sql` must be one SELECT".to_owned()),
        SqlError::TooSlow => return Refusal::QueryTooSlow,
        SqlError::Other(cause) => format!("cannot answer that: {cause}"),
    };
    for table in tables {
        let names = Vec::from_iter(table.report.header.iter().map(|name| database::quoted(name)));
        message += &format!(". The columns of {}", table.name);
        if table.report.header_row > 0 {
            message += &format!(", from row {},", table.report.header_row);
        }
        message += &format!(" are {}", brief_list(&names, MAX_NAMED_COLUMNS));
    }
    Refusal::Argument(message)
}

impl<'a> Source<'a> {
    fn open(bytes: &'a [u8], query: &TableQuery) -> Result<Self, Refusal> {
        let Some(container) = Container::of(bytes) else { return Ok(Self::Delimited(bytes)) };
        let format = identify::format(bytes, container)?;
        if !format.is_workbook() {
            return Err(Refusal::NoTable(format!("a {format} file")));
        }
        let workbook = Workbook::open(bytes, format)?;
        let chosen = match &query.sheet {
            Some(name) => workbook.find(name).ok_or_else(|| workbook.no_such_sheet(name))?,
            None => workbook.first_visible(),
        };
        Ok(Self::Workbook { workbook, format, chosen })
    }

    fn sheet_names(&self) -> Vec<String> {
        match self {
            Self::Workbook { workbook, .. } => workbook.sheets.iter().map(|sheet| sheet.name.clone()).collect(),
            Self::Delimited(_) => Vec::new(),
        }
    }

    fn load(
        &mut self,
        name: &str,
        query: &TableQuery,
        database: &mut Database,
        deadline: Instant,
    ) -> Result<Table, Refusal> {
        let is_chosen = name.eq_ignore_ascii_case(CHOSEN);
        match self {
            Self::Delimited(bytes) if is_chosen => {
                let file = delimited::read(bytes, query.encoding.as_deref(), deadline)?;
                check_is_whole(&file.sheet, "CSV")?;
                let header = header::find(&file.sheet, query.header_row).map_err(|cause| unclear("", cause))?;
                file.check_fields(&header)?;
                Table::load(name, None, &file.sheet, header, file.separator == b';', database)
            }
            Self::Delimited(_) => Err(Refusal::Argument(format!("has no table {name:?}; its table is {CHOSEN}"))),
            Self::Workbook { workbook, format, chosen } => {
                let index = if is_chosen { Some(*chosen) } else { workbook.find(name) };
                let Some(index) = index.filter(|index| *index < workbook.sheets.len()) else {
                    return Err(workbook.no_such_sheet(name));
                };
                let sheet = workbook.read(index, Area::WHOLE_SHEET, deadline);
                check_is_whole(&sheet, &format.to_string())?;
                let sheet_name = &workbook.sheets[index].name;
                let header_row = if index == *chosen { query.header_row } else { None };
                let header = header::find(&sheet, header_row).map_err(|cause| {
                    let names = Vec::from_iter(workbook.sheets.iter().map(|sheet| database::quoted(&sheet.name)));
                    let mut place = format!(" in sheet {sheet_name:?}");
                    if names.len() > 1 {
                        place += &format!(" (`sheet` chooses among {})", brief_list(&names, MAX_NAMED_COLUMNS));
                    }
                    unclear(&place, cause)
                })?;
                Table::load(name, Some(sheet_name), &sheet, header, false, database)
            }
        }
    }
}

fn unclear(place: &str, cause: header::NoHeader) -> Refusal {
    Refusal::UnclearTable(format!("has no clear table{place}: {cause}"))
}

/// A sum over a part of a sheet would pass for the whole.
fn check_is_whole(sheet: &Sheet, format: &str) -> Result<(), Refusal> {
    match &sheet.cut {
        None => Ok(()),
        Some(Cut::Damaged(cause)) => Err(Refusal::damaged(format, cause)),
        Some(Cut::OutOfTime) => Err(Refusal::TooSlow),
        Some(Cut::TooManyCells) => Err(Refusal::TooManyCells { millions: MAX_CELLS / 1_000_000 }),
    }
}
