//! A formula, and what its references become where it is copied to.

use super::address::{Address, Coordinate, Corner, MAX_COLUMN, MAX_ROW};
use super::formula_token::{Reference, references};

/// A formula, without its `=`. A workbook stores one that is filled down only once, for one of its cells.
pub struct Formula {
    pub text: String,
    /// The cell for which `text` is written.
    pub origin: Address,
}

impl Formula {
    /// The formula as it reads in a cell that shares it.
    pub fn text_at(&self, cell: Address) -> String {
        if cell == self.origin {
            return self.text.clone();
        }
        let mut text = String::new();
        let mut copied_to = 0;
        for reference in references(&self.text) {
            text += &self.text[copied_to..reference.span.start];
            text += &self.copied_reference(&reference, cell);
            copied_to = reference.span.end;
        }
        text + &self.text[copied_to..]
    }

    fn copied_reference(&self, reference: &Reference<'_>, cell: Address) -> String {
        let start = self.copied_corner(reference.start, cell);
        match reference.end {
            Some(end) => format!("{start}:{}", self.copied_corner(end, cell)),
            None => start.to_string(),
        }
    }

    fn copied_corner(&self, corner: Corner, cell: Address) -> Corner {
        Corner {
            column: corner.column.map(|column| moved(column, self.origin.column, cell.column, MAX_COLUMN)),
            row: corner.row.map(|row| moved(row, self.origin.row, cell.row, MAX_ROW)),
        }
    }
}

/// A reference that leaves a sheet at one edge comes back in at the other, as it does in Excel's shared formulas.
fn moved(coordinate: Coordinate, from: u32, to: u32, max: u32) -> Coordinate {
    if coordinate.is_fixed {
        return coordinate;
    }
    let index = i64::from(coordinate.number) - 1 + i64::from(to) - i64::from(from);
    Coordinate { number: index.rem_euclid(max.into()) as u32 + 1, ..coordinate }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The formula is copied from B2 to C4.
    #[track_caller]
    fn check(text: &str, expected: &str) {
        let formula = Formula { text: text.to_owned(), origin: Address { row: 2, column: 2 } };
        assert_eq!(formula.text_at(Address { row: 4, column: 3 }), expected);
    }

    #[test]
    fn a_copy_moves_what_has_no_dollar() {
        check("A1+$A1+A$1+$A$1", "B3+$A3+B$1+$A$1");
        check("SUM(A1:B2,A:B,1:$2)", "SUM(B3:C4,B:C,3:$2)");
        check("A1:INDEX(A:A,5)", "B3:INDEX(B:B,5)");
        check("매출!A1+'Q1 ''A1'!A1+[1]Q1!A1+Jan:Feb!A1", "매출!B3+'Q1 ''A1'!B3+[1]Q1!B3+Jan:Feb!B3");
    }

    #[test]
    fn a_copy_leaves_what_only_looks_like_an_address() {
        for text in [r#""A1 ""B2""""#, "LOG10(5)", "1.5E10", "표1[[#This Row],[A1']]]", "단가A1", "TAX_A1", "#DIV/0!"]
        {
            check(text, text);
        }
    }
}
