//! The order of reading on a page that has columns. The gap between two columns looks like that in a table, whose rows
//! must stay whole. What tells them apart is that columns hold prose, and are drawn one after the other.

use std::ops::Range;

use super::blocks::Block;
use super::fragments::Fragment;

/// A line of prose is at least this many ems wide.
const MIN_PROSE_WIDTH: f64 = 9.0;
const MIN_COLUMN_LINES: usize = 3;
/// The drawing may go back to the other column, as for a footnote, once in this many lines.
const LINES_PER_RETURN: usize = 6;

/// Something that belongs to one column as a whole.
pub struct Piece {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    /// Its place in the order of drawing.
    pub order: usize,
    pub body: Body,
}

pub enum Body {
    /// Fragments on one baseline that were drawn one after another.
    Line(Vec<Fragment>),
    Table(Vec<Block>),
}

/// A gap between columns, and the pieces beside it.
struct Gutter {
    x: f64,
    pieces: Range<usize>,
    /// The lines of prose in the shorter column.
    lines: usize,
}

impl Piece {
    pub fn lines(fragments: Vec<Fragment>) -> Vec<Self> {
        let mut lines: Vec<Self> = Vec::new();
        for fragment in fragments {
            if let Some(Self { left, right, body: Body::Line(line), .. }) = lines.last_mut()
                && line[0].is_level_with(&fragment)
            {
                (*left, *right) = (left.min(fragment.left), right.max(fragment.right));
                line.push(fragment);
            } else {
                let Fragment { left, right, baseline, order, .. } = fragment;
                lines.push(Self { left, right, top: baseline, order, body: Body::Line(vec![fragment]) });
            }
        }
        lines
    }

    fn fragments(&self) -> &[Fragment] {
        match &self.body {
            Body::Line(fragments) => fragments,
            Body::Table(_) => &[],
        }
    }

    fn is_prose(&self) -> bool {
        self.fragments().iter().any(|part| part.width() >= MIN_PROSE_WIDTH * part.size && !part.is_numeric())
    }

    fn is_number(&self) -> bool {
        matches!(self.fragments(), [only] if only.is_numeric())
    }
}

/// Parts a page into sections that have no columns, in the order of reading. Each is sorted from top to bottom.
pub fn sections(mut pieces: Vec<Piece>) -> Vec<Vec<Piece>> {
    pieces.sort_by(|one, other| one.top.total_cmp(&other.top));
    let mut sections = Vec::new();
    let mut pending = vec![pieces];
    while let Some(mut above) = pending.pop() {
        let Some(gutter) = best_gutter(&above) else {
            sections.push(above);
            continue;
        };
        let below = above.split_off(gutter.pieces.end);
        let (left, right) = above.drain(gutter.pieces.start..).partition(|piece| piece.left < gutter.x);
        pending.extend([below, right, left, above]);
    }
    sections
}

fn best_gutter(pieces: &[Piece]) -> Option<Gutter> {
    let is_prose = Vec::from_iter(pieces.iter().map(Piece::is_prose));
    let prose = || pieces.iter().zip(&is_prose).filter(|(_, is_prose)| **is_prose).map(|(piece, _)| piece);
    let first_end = prose().map(|piece| piece.right).fold(f64::INFINITY, f64::min);
    let mut starts = Vec::from_iter(prose().map(|piece| piece.left.floor() - 1.0).filter(|x| *x > first_end));
    starts.sort_by(f64::total_cmp);
    starts.dedup();

    let mut best: Option<Gutter> = None;
    for x in starts {
        let mut start = 0;
        for band in pieces.split(|piece| piece.left < x && x < piece.right) {
            let range = start..start + band.len();
            start = range.end + 1;
            if let Some(lines) = lines_in_shorter_column(band, &is_prose[range.clone()], x)
                && best.as_ref().is_none_or(|best| lines > best.lines)
            {
                best = Some(Gutter { x, pieces: range, lines });
            }
        }
    }
    best
}

/// `None` if what lies on the two sides of `x` is not columns. No piece of the band crosses it.
fn lines_in_shorter_column(band: &[Piece], is_prose: &[bool], x: f64) -> Option<usize> {
    let mut lines = usize::MAX;
    for is_left in [true, false] {
        let side = || band.iter().zip(is_prose).filter(|(piece, _)| (piece.left < x) == is_left);
        let prose = side().filter(|(_, is_prose)| **is_prose).count();
        if prose < MIN_COLUMN_LINES || prose <= side().filter(|(piece, _)| piece.is_number()).count() {
            return None;
        }
        lines = lines.min(prose);
    }
    let mut drawn = Vec::from_iter(band.iter().map(|piece| (piece.order, piece.left < x)));
    drawn.sort_unstable();
    let changes_of_side = drawn.windows(2).filter(|pair| pair[0].1 != pair[1].1).count();
    (changes_of_side <= 1 + lines / LINES_PER_RETURN).then_some(lines)
}
