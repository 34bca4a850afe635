//! Text that knows where its stretches come from, so that an edit can find in the file what a caller saw in the text.

use std::ops::Range;

use super::model::Place;

#[derive(Default)]
pub struct TracedText<'d> {
    pub text: String,
    /// These are in order, and do not overlap. Marks that belong to nothing in particular have none.
    pub traces: Vec<(Range<usize>, Origin<'d>)>,
}

#[derive(Clone, Copy)]
pub enum Origin<'d> {
    /// A piece's own text, from this offset in it.
    Piece(&'d Place, usize),
    /// A paragraph's number, or a mark for something in it.
    Paragraph(&'d Place),
    /// The bar that ends a cell, with the space before it.
    CellEnd(&'d Place),
    /// A mark that says only how the text beside it looks.
    Look,
}

pub fn is_line_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{2028}' | '\u{2029}')
}

impl<'d> TracedText<'d> {
    pub fn untraced(text: String) -> Self {
        Self { text, traces: Vec::new() }
    }

    pub fn push(&mut self, text: &str, origin: Option<Origin<'d>>) {
        let start = self.text.len();
        self.text += text;
        if let Some(origin) = origin.filter(|_| !text.is_empty()) {
            self.traces.push((start..self.text.len(), origin));
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.append_range(other, 0..other.text.len());
    }

    pub fn append_range(&mut self, other: &Self, range: Range<usize>) {
        let first = other.traces.partition_point(|(traced, _)| traced.end <= range.start);
        let start = self.text.len();
        for (traced, origin) in other.traces[first..].iter().take_while(|(traced, _)| traced.start < range.end) {
            let kept = traced.start.max(range.start)..traced.end.min(range.end);
            let origin = match *origin {
                Origin::Piece(place, offset) => Origin::Piece(place, offset + kept.start - traced.start),
                origin => origin,
            };
            if !kept.is_empty() {
                self.traces.push((start + kept.start - range.start..start + kept.end - range.start, origin));
            }
        }
        self.text += &other.text[range];
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut slice = Self::default();
        slice.append_range(self, range);
        slice
    }

    /// A range without the white space at its ends.
    pub fn trimmed(&self, range: Range<usize>) -> Range<usize> {
        let text = self.text[range.clone()].trim_start();
        let start = range.end - text.len();
        start..start + text.trim_end().len()
    }

    pub fn whole_trimmed(&self) -> Range<usize> {
        self.trimmed(0..self.text.len())
    }

    /// The ranges of the lines that are not blank.
    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        self.text.split_inclusive(is_line_break).filter_map(move |whole| {
            let line = whole.strip_suffix(is_line_break).unwrap_or(whole);
            let range = start..start + line.len();
            start += whole.len();
            (!line.trim().is_empty()).then_some(range)
        })
    }
}
