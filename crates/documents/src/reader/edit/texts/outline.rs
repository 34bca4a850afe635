//! Flat lists of what a document holds in its XML. They refer to each other by index.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::reader::model::{AsideKind, Block, Document, Field, Inline, Paragraph, Place, Table};

#[derive(Default)]
pub struct Outline<'d> {
    /// Each comes before those in it.
    pub units: Vec<Unit<'d>>,
    pub pieces: Vec<PlacedPiece<'d>>,
    pub cells: Vec<PlacedCell<'d>>,
    pub fields: Vec<PlacedField<'d>>,
}

/// A paragraph or a table's row: what a line stands for.
pub struct Unit<'d> {
    /// A row has none, and has the place of its first cell.
    pub paragraph: Option<&'d Paragraph>,
    pub place: &'d Place,
    pub within: Within,
    /// A paragraph's own pieces, without those of its text boxes and tables.
    pub pieces: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Within {
    pub unit: Option<usize>,
    pub depth: usize,
    pub is_in_cell: bool,
    /// The chart, diagram or equation that it is part of. Their text has copies or a structure that we do not keep up.
    pub object: Option<AsideKind>,
}

pub struct PlacedPiece<'d> {
    pub text: &'d str,
    pub place: &'d Place,
    pub within: Within,
    /// The innermost field that it is in.
    pub field: Option<usize>,
}

pub struct PlacedCell<'d> {
    pub place: &'d Place,
    pub column: usize,
    pub row: usize,
    /// These three take in all that is nested in the cell.
    pub units: Range<usize>,
    pub pieces: Range<usize>,
    pub fields: Range<usize>,
}

pub struct PlacedField<'d> {
    pub field: &'d Field,
    pub place: &'d Place,
    pub unit: Option<usize>,
    pub pieces: Range<usize>,
}

impl<'d> Outline<'d> {
    pub fn of(document: &'d Document) -> Self {
        let mut outline = Self::default();
        for section in &document.sections {
            outline.add_blocks(&section.blocks, Within::default(), &mut Vec::new());
        }
        outline
    }

    /// The names of the parts that hold any of it.
    pub fn parts(&self) -> BTreeSet<&'d str> {
        let places = self.units.iter().map(|unit| unit.place).chain(self.pieces.iter().map(|piece| piece.place));
        places.chain(self.fields.iter().map(|field| field.place)).map(|place| &*place.part).collect()
    }

    pub fn text(&self, pieces: impl IntoIterator<Item = usize>) -> String {
        pieces.into_iter().map(|piece| self.pieces[piece].text).collect()
    }

    /// `open` are the fields that have begun and not ended.
    fn add_blocks(&mut self, blocks: &'d [Block], within: Within, open: &mut Vec<usize>) {
        for block in blocks {
            match block {
                Block::Paragraph(paragraph) => self.add_paragraph(paragraph, within, open),
                Block::Table(table) => self.add_table(table, within, open),
            }
        }
    }

    fn add_unit(&mut self, paragraph: Option<&'d Paragraph>, place: &'d Place, within: Within) -> Within {
        self.units.push(Unit { paragraph, place, within, pieces: Vec::new() });
        Within { unit: Some(self.units.len() - 1), depth: within.depth + 1, ..within }
    }

    fn add_paragraph(&mut self, paragraph: &'d Paragraph, mut within: Within, open: &mut Vec<usize>) {
        if let Some(place) = &paragraph.place {
            within = self.add_unit(Some(paragraph), place, within);
        }
        for inline in &paragraph.content {
            match inline {
                Inline::Text(piece) => {
                    let Some(place) = &piece.place else { continue };
                    if let Some(unit) = within.unit {
                        self.units[unit].pieces.push(self.pieces.len());
                    }
                    self.pieces.push(PlacedPiece { text: &piece.text, place, within, field: open.last().copied() });
                }
                Inline::Aside(aside) => {
                    let is_object = matches!(aside.kind, AsideKind::Chart | AsideKind::Diagram | AsideKind::Equation);
                    let object = within.object.or(is_object.then_some(aside.kind));
                    self.add_blocks(&aside.blocks, Within { object, ..within }, &mut Vec::new());
                }
                Inline::Table(table) => self.add_table(table, within, open),
                Inline::FieldStart(field) => {
                    let Some(place) = &field.place else { continue };
                    open.push(self.fields.len());
                    let pieces = self.pieces.len()..self.pieces.len();
                    self.fields.push(PlacedField { field, place, unit: within.unit, pieces });
                }
                Inline::FieldEnd => {
                    if let Some(field) = open.pop() {
                        self.fields[field].pieces.end = self.pieces.len();
                    }
                }
            }
        }
    }

    fn add_table(&mut self, table: &'d Table, around: Within, open: &mut Vec<usize>) {
        for cells in &table.rows {
            let row = self.units.len();
            let within = match cells.first().and_then(|cell| cell.place.as_ref()) {
                Some(place) => self.add_unit(None, place, around),
                None => around,
            };
            for cell in cells {
                let (units, pieces, fields) = (self.units.len(), self.pieces.len(), self.fields.len());
                self.add_blocks(&cell.blocks, Within { is_in_cell: true, ..within }, open);
                self.cells.extend(cell.place.as_ref().map(|place| PlacedCell {
                    place,
                    column: cell.column,
                    row,
                    units: units..self.units.len(),
                    pieces: pieces..self.pieces.len(),
                    fields: fields..self.fields.len(),
                }));
            }
        }
    }
}
