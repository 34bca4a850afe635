//! The rows that may be wrongly used or wrongly left out, and the sentences that say so.

use std::collections::BTreeMap;

use onputer_base::text::abridge;

use super::MAX_QUOTED_CHARS;
use super::header::{filled, is_label};
use crate::reader::workbook::Row;

const MAX_QUOTED_ROWS: usize = 3;
const MAX_NAMED_ROWS: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Doubt {
    #[strum(to_string = "Used, though the sum of the rows above")]
    SumOfRowsAbove,
    #[strum(to_string = "Used, though the sum of the rows below")]
    SumOfRowsBelow,
    #[strum(to_string = "Used, though perhaps a total")]
    PerhapsTotal,
    #[strum(to_string = "Used, though with a total to the right of the table")]
    TotalAtSide,
    #[strum(to_string = "Used, though set apart below the table")]
    ApartInFoot,
    #[strum(to_string = "Used, though perhaps a heading or a note")]
    PerhapsHeading,
    #[strum(to_string = "Used, though only numbered")]
    OnlyNumbered,
    #[strum(to_string = "Left out as empty, though numbered")]
    EmptyButNumbered,
    #[strum(to_string = "Left out as a total, though the rows used do not add up to it")]
    TotalDiffers,
    #[strum(to_string = "Left out as a total, though it may be data that adds up by chance")]
    PerhapsChance,
    #[strum(to_string = "Left out as a note, though it has numbers")]
    NoteWithNumbers,
    #[strum(to_string = "Left out with all below it as another table, though that may be more of this one")]
    PerhapsSameTable,
    #[strum(to_string = "Left out as above the header, though it may be the `header_row` of another table")]
    PerhapsEarlierTable,
}

/// One sentence for each kind of doubt, however many rows it is about.
pub fn sentences<'a>(doubts: impl Iterator<Item = (Doubt, &'a Row)>) -> Vec<String> {
    let mut by_kind = BTreeMap::<Doubt, Vec<&Row>>::new();
    for (doubt, row) in doubts {
        by_kind.entry(doubt).or_default().push(row);
    }
    let mut sentences = Vec::new();
    for (doubt, rows) in by_kind {
        let mut named = Vec::new();
        for row in rows.iter().take(MAX_NAMED_ROWS) {
            named.push(if named.len() < MAX_QUOTED_ROWS { with_labels(row) } else { row.number.to_string() });
        }
        let noun = if rows.len() == 1 { "row" } else { "rows" };
        let more =
            if rows.len() > named.len() { format!(" and {} more", rows.len() - named.len()) } else { String::new() };
        sentences.push(format!("{doubt}: {noun} {}{more}.", named.join(", ")));
    }
    sentences
}

fn with_labels(row: &Row) -> String {
    let labels = Vec::from_iter(filled(row).filter(|cell| is_label(cell)).map(|cell| cell.shown(row.number)));
    if labels.is_empty() {
        return row.number.to_string();
    }
    format!("{} {:?}", row.number, abridge(&labels.join(" "), MAX_QUOTED_CHARS))
}
