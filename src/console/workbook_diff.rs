//! A workbook's changed cells as a page shows them: masked, shortened, and with their changed words marked.

use std::time::Instant;

use onputer_base::locale::Phrase;
use onputer_base::redact::Redactor;
use onputer_base::text::diff::words::{MarkedLine, mark_changes};
use onputer_documents::{CellChange, CellChangeKind, SheetChanges, SheetStatus};

pub struct SheetDiff {
    pub name: String,
    pub old_name: Option<String>,
    pub status: SheetStatus,
    pub newly_hidden: usize,
    pub cells: Vec<CellDiff>,
    /// How many changes are not among `cells`.
    pub more: usize,
}

pub struct CellDiff {
    pub place: String,
    /// What is to be said of the change, unless it is simply a cell's.
    pub remark: Option<Phrase>,
    pub is_row: bool,
    pub before: ShownContent,
    pub after: ShownContent,
}

pub struct ShownContent {
    pub text: MarkedLine,
    pub formula: MarkedLine,
}

impl SheetDiff {
    pub fn new(sheet: SheetChanges, redactor: &Redactor, max_chars: usize, deadline: Instant) -> Self {
        let mark = |old: &str, new: &str| {
            let [old, new] = [old, new].map(|text| redactor.mask(text));
            mark_changes([&[&old], &[&new]], max_chars, deadline).map(|mut lines| lines.remove(0))
        };
        let cell = |change: &CellChange| {
            let [old_text, new_text] = mark(&change.before.text, &change.after.text);
            let [old_formula, new_formula] = mark(&change.before.formula, &change.after.formula);
            CellDiff {
                place: change.place.clone(),
                remark: remark(change),
                is_row: matches!(change.kind, CellChangeKind::AddedRow | CellChangeKind::DeletedRow),
                before: ShownContent { text: old_text, formula: old_formula },
                after: ShownContent { text: new_text, formula: new_formula },
            }
        };
        Self {
            name: redactor.mask(&sheet.name).into_owned(),
            old_name: sheet.old_name.map(|name| redactor.mask(&name).into_owned()),
            status: sheet.status,
            newly_hidden: sheet.newly_hidden,
            cells: sheet.changes.iter().map(cell).collect(),
            more: sheet.total - sheet.changes.len(),
        }
    }

    pub fn is_cut(&self) -> bool {
        let mut contents = self.cells.iter().flat_map(|cell| [&cell.before, &cell.after]);
        self.more > 0 || contents.any(|content| content.text.is_cut || content.formula.is_cut)
    }
}

fn remark(change: &CellChange) -> Option<Phrase> {
    match (change.kind, &change.old_place) {
        (CellChangeKind::Cell, None) => None,
        (CellChangeKind::Cell, Some(old_place)) => Some(Phrase::new("cell-was-at").with("place", old_place)),
        (kind, _) => Some(Phrase::new("cell-change").with("kind", kind)),
    }
}
