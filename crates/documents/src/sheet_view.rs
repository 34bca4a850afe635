//! Which text of a workbook is wanted. Without a range, every view has the same lines, so a match's line can be read.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SheetView {
    /// For a search or a diff: formulas and stored values, and no row numbers or column letters. Those would match a
    /// search for a number, and would make every row differ that follows a new one.
    #[default]
    Contents,
    /// For reading.
    Grid { formulas: bool, range: Option<SheetRange> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SheetRange {
    /// Such as `매출!A20:G30`, or either half of that.
    pub text: String,
    /// The number of the sheet that is meant if the text names none.
    pub default_sheet: Option<usize>,
}
