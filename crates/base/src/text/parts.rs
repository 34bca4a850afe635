//! Which page, slide, sheet or cell each line of a document's text belongs to. This is kept beside the text, so that
//! nothing in the text can pass for it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Parts {
    /// The parts are in the order of their lines.
    pub list: Vec<Part>,
    pub row_runs: Vec<RowRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PartKind {
    Page,
    Slide,
    Sheet,
    Cell,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Part {
    pub kind: PartKind,
    pub number: usize,
    pub name: Option<String>,
    /// The number of the line that marks the part's start.
    pub line: usize,
}

/// Lines that are consecutive rows of a sheet.
#[derive(Debug, Serialize, Deserialize)]
pub struct RowRun {
    pub first_line: usize,
    pub first_row: usize,
    pub rows: usize,
}

impl Parts {
    pub fn part_at(&self, line: usize) -> Option<&Part> {
        self.list[..self.list.partition_point(|part| part.line <= line)].last()
    }

    pub fn row_at(&self, line: usize) -> Option<usize> {
        let run = self.row_runs[..self.row_runs.partition_point(|run| run.first_line <= line)].last()?;
        let offset = line - run.first_line;
        if offset < run.rows { Some(run.first_row + offset) } else { None }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(formatter, "{} {} ({name})", self.kind, self.number),
            None => write!(formatter, "{} {}", self.kind, self.number),
        }
    }
}
