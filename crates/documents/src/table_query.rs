//! A question to a table in SQL, and its answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An answer has at most this many rows.
pub const MAX_RESULT_ROWS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TableQuery {
    pub sql: String,
    /// The sheet that is the table `t`.
    pub sheet: Option<String>,
    /// The row of that table's header, or 0 if it has none.
    pub header_row: Option<u32>,
    /// The encoding of a CSV or a TSV.
    pub encoding: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct QueryAnswer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Field>>,
    /// How many rows the query gave, with those beyond the limit.
    pub total_rows: usize,
    pub tables: Vec<TableReport>,
    /// The sheets that the query did not use.
    pub other_sheets: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Field {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
}

/// How a sheet or a file was taken as a table.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TableReport {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// This is 0 if the table has no header.
    pub header_row: u32,
    pub header: Vec<String>,
    pub rows_used: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOutRows>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeftOutRows {
    pub reason: LeftOutReason,
    pub count: usize,
    /// The numbers of the first of them.
    pub rows: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    #[strum(to_string = "above the header")]
    AboveHeader,
    #[strum(to_string = "empty")]
    Empty,
    #[strum(to_string = "the header again")]
    RepeatedHeader,
    #[strum(to_string = "total")]
    Total,
    #[strum(to_string = "note")]
    Note,
    #[strum(to_string = "another table")]
    AnotherTable,
}
