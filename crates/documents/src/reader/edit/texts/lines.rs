//! A document's text as `read_file` gives it, and what each stretch of it stands for. Lines are counted from 0.

use std::collections::HashMap;
use std::ops::Range;

use unicode_normalization::char::canonical_combining_class;

use super::outline::Outline;
use crate::Format;
use crate::reader::model::{Document, Place};
use crate::reader::render;
use crate::reader::traced_text::{Origin, TracedText};
use crate::reader::writer::{Writer, clean};

pub struct Lines {
    pub text: String,
    /// Where each line starts, and then where the text ends.
    starts: Vec<usize>,
    /// These are in order, and do not overlap.
    spans: Vec<Span>,
    /// The lines of each unit. One that is blank has none.
    extents: Vec<Option<Range<usize>>>,
}

pub struct Span {
    pub shown: Range<usize>,
    pub meaning: Meaning,
}

pub enum Meaning {
    /// A range of a piece's text. It differs in length from what is shown only if it is one letter.
    Piece(usize, Range<usize>),
    /// A mark of this unit.
    Mark(usize),
    CellEnd(usize),
    Look,
}

pub fn text_of(document: &Document, format: Format) -> String {
    written(document, format, |_, _| {})
}

fn written<'d>(document: &'d Document, format: Format, on_line: impl FnMut(usize, TracedText<'d>)) -> String {
    let mut writer = Writer::new(format);
    render::write_sections(document, &mut writer, on_line);
    String::from_utf8_lossy(&writer.finish().1).into_owned()
}

impl Lines {
    pub fn of(document: &Document, outline: &Outline<'_>, format: Format) -> Self {
        let mut traced = Vec::new();
        let text = written(document, format, |line, text| traced.push((line, text)));
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
        let mut lines = Self { text, starts, spans: Vec::new(), extents: vec![None; outline.units.len()] };
        // Each is the index in the list of its own kind. A cell comes last, since a row has its first cell's place.
        let mut indexes = HashMap::<*const Place, usize>::new();
        indexes.extend(outline.units.iter().enumerate().map(|(index, unit)| (&raw const *unit.place, index)));
        indexes.extend(outline.pieces.iter().enumerate().map(|(index, piece)| (&raw const *piece.place, index)));
        indexes.extend(outline.cells.iter().enumerate().map(|(index, cell)| (&raw const *cell.place, index)));
        for (line, text) in traced {
            let first_span = lines.spans.len();
            lines.add_spans(line, &text, &indexes);
            for span in &lines.spans[first_span..] {
                let mut next = unit_of(span, outline);
                while let Some(unit) = next {
                    lines.extents[unit].get_or_insert(line..line).end = line + 1;
                    next = outline.units[unit].within.unit;
                }
            }
        }
        lines
    }

    fn add_spans(&mut self, line: usize, traced: &TracedText<'_>, indexes: &HashMap<*const Place, usize>) {
        let range = self.range(line);
        let is_as_shown = traced.text.starts_with(&self.text[range.clone()]);
        let shown_length = |text: &str| if is_as_shown { text.len() } else { clean(text).len() };
        let (mut shown_to, mut traced_to) = (range.start, 0);
        for (whole, origin) in &traced.traces {
            shown_to += shown_length(&traced.text[traced_to..whole.start]);
            traced_to = whole.end;
            let text = &traced.text[whole.clone()];
            let is_changed = !is_as_shown && clean(text) != text;
            let mut from = 0;
            for to in text
                .char_indices()
                .filter(|(at, next)| is_changed && *at > 0 && starts_letter(*next))
                .map(|(at, _)| at)
                .chain([text.len()])
            {
                let shown = shown_to..shown_to + shown_length(&text[from..to]);
                shown_to = shown.end;
                let meaning = match *origin {
                    Origin::Piece(place, offset) => {
                        Meaning::Piece(indexes[&(&raw const *place)], offset + from..offset + to)
                    }
                    Origin::Paragraph(place) => Meaning::Mark(indexes[&(&raw const *place)]),
                    Origin::CellEnd(place) => Meaning::CellEnd(indexes[&(&raw const *place)]),
                    Origin::Look => Meaning::Look,
                };
                from = to;
                // The white space at a line's end is not shown.
                match meaning {
                    _ if shown.start >= range.end => {}
                    Meaning::Piece(piece, own) if shown.end > range.end && shown.len() == own.len() => {
                        let meaning = Meaning::Piece(piece, own.start..own.start + range.end - shown.start);
                        self.spans.push(Span { shown: shown.start..range.end, meaning });
                    }
                    meaning => self.spans.push(Span { shown: shown.start..shown.end.min(range.end), meaning }),
                }
            }
        }
        // A letter whose parts are in two runs is shown as one, which puts all that follows it out of step.
        if !is_as_shown
            && shown_to + shown_length(&traced.text[traced_to..]) != range.start + shown_length(&traced.text)
        {
            let first = self.spans.partition_point(|span| span.shown.start < range.start);
            self.spans.truncate(first);
        }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a line is in the text, without its end.
    pub fn range(&self, line: usize) -> Range<usize> {
        self.starts[line]..self.starts[line + 1] - 1
    }

    pub fn line_at(&self, offset: usize) -> usize {
        (self.starts.partition_point(|start| *start <= offset) - 1).min(self.count().saturating_sub(1))
    }

    pub fn extent(&self, unit: usize) -> Option<Range<usize>> {
        self.extents[unit].clone()
    }

    /// The spans that overlap a range of the text.
    pub fn spans(&self, range: Range<usize>) -> &[Span] {
        let first = self.spans.partition_point(|span| span.shown.end <= range.start);
        let count = self.spans[first..].partition_point(|span| span.shown.start < range.end);
        &self.spans[first..first + count]
    }

    /// The row that a line is, or else the outermost paragraph with text on it, or else the innermost with a mark on it.
    pub fn owner(&self, line: usize, outline: &Outline<'_>) -> Option<usize> {
        let spans = self.spans(self.range(line));
        if let Some(Span { meaning: Meaning::CellEnd(cell), .. }) = spans.last() {
            return Some(outline.cells[*cell].row);
        }
        let depth = |unit: &usize| outline.units[*unit].within.depth;
        let texts = spans.iter().filter(|span| matches!(span.meaning, Meaning::Piece(..)));
        let with_text = texts.filter_map(|span| unit_of(span, outline)).min_by_key(depth);
        with_text.or_else(|| spans.iter().filter_map(|span| unit_of(span, outline)).max_by_key(depth))
    }
}

pub fn unit_of(span: &Span, outline: &Outline<'_>) -> Option<usize> {
    match span.meaning {
        Meaning::Piece(piece, _) => outline.pieces[piece].within.unit,
        Meaning::Mark(unit) => Some(unit),
        Meaning::CellEnd(cell) => Some(outline.cells[cell].row),
        Meaning::Look => None,
    }
}

/// Accents, and the vowels and final consonants of Hangul, join the character before them.
fn starts_letter(character: char) -> bool {
    canonical_combining_class(character) == 0 && !('\u{1160}'..='\u{11ff}').contains(&character)
}
