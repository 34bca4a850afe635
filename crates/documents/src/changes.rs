//! What differs between two versions of a document, beyond the lines of their texts.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DocumentChanges {
    pub losses: Vec<Loss>,
    /// `None` unless both versions are workbooks.
    pub workbook: Option<WorkbookChanges>,
    /// Whether the formats allowed all kinds of `Feature` to be counted.
    pub is_thorough: bool,
}

/// Something that the new version has less of. `count` is how much less.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub feature: Feature,
    pub count: usize,
}

/// The gravest losses come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Feature {
    Sheet,
    Slide,
    /// A formula in whose place there is now a plain value.
    FormulaToValue,
    /// A formula whose cell is now empty or gone.
    Formula,
    Macros,
    Picture,
    /// A picture in whose place there is another.
    OriginalPicture,
    Chart,
    PivotTable,
    Comment,
    Table,
    Shape,
    EmbeddedObject,
    Equation,
    Footnote,
    HeaderOrFooter,
    Field,
    Link,
    TrackedChange,
    Validation,
    ConditionalFormat,
    DefinedName,
    Filter,
    Merge,
    Protection,
    /// The stored result of a formula that is still there.
    FormulaResult,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WorkbookChanges {
    /// Only the sheets that differ.
    pub sheets: Vec<SheetChanges>,
    /// The text boxes, charts, headers and footers of the old version and of the new, a paragraph to a line.
    pub other_texts: [String; 2],
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SheetChanges {
    pub name: String,
    pub status: SheetStatus,
    pub old_name: Option<String>,
    /// How many more of its rows and columns are hidden than before.
    pub newly_hidden: usize,
    /// The first of the changes. Formulas that only have new results come last.
    pub changes: Vec<CellChange>,
    pub total: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum SheetStatus {
    Added,
    Deleted,
    Modified,
    Hidden,
    Unhidden,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CellChange {
    pub kind: CellChangeKind,
    /// A cell's address or a row's number: in the new version, unless only the old one has it.
    pub place: String,
    /// Where it was, if it has moved.
    pub old_place: Option<String>,
    pub before: CellContent,
    pub after: CellContent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum CellChangeKind {
    Cell,
    /// The formula is the same, and its result is not.
    Result,
    Comment,
    AddedRow,
    DeletedRow,
}

/// What a cell or a row holds. Either text may be empty.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellContent {
    pub text: String,
    pub formula: String,
}
