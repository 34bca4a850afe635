//! A page's blocks, in the order of reading.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hayro::kurbo::Affine;

use super::blocks::{self, Block};
use super::columns::{self, Body, Piece};
use super::drawing::{Drawing, Letter};
use super::fragments::{self, Fragment};
use super::ruled_tables::{self, Rules};

/// Text that runs another way than most of the page's, such as a watermark or a note along the margin, comes last.
pub fn blocks(mut drawing: Drawing) -> Vec<Block> {
    // A mark for an unknown letter shows where a word or a number lacks one. A page full of them would show nothing.
    if drawing.is_mostly_unknown() {
        drawing.letters.retain(|letter| !letter.is_unknown());
    }
    let mut by_angle: BTreeMap<i16, Vec<Letter>> = BTreeMap::new();
    for run in drawing.letters.chunk_by(|one, next| one.angle == next.angle) {
        by_angle.entry(run[0].angle).or_default().extend(run);
    }
    let mut directions = Vec::from_iter(by_angle);
    directions.sort_by_key(|(_, letters)| Reverse(letters.len()));
    let mut blocks = Vec::new();
    for (angle, mut letters) in directions {
        let to_upright = Affine::rotate(-f64::from(angle).to_radians());
        for letter in &mut letters {
            letter.origin = to_upright * letter.origin;
        }
        // The lines go with the main direction alone.
        let rules = Rules::among(drawing.lines.drain(..).map(|line| to_upright * line));
        blocks.extend(upright_blocks(&letters, &rules));
    }
    blocks
}

fn upright_blocks(letters: &[Letter], rules: &Rules) -> Vec<Block> {
    let mut fragments = fragments::fragments(letters, rules);
    let mut pieces = ruled_tables::take_tables(rules, &mut fragments);
    pieces.extend(Piece::lines(fragments));
    let mut blocks = Vec::new();
    for section in columns::sections(pieces) {
        let mut pending: Vec<Fragment> = Vec::new();
        for piece in section {
            match piece.body {
                Body::Line(fragments) => pending.extend(fragments),
                Body::Table(rows) => {
                    blocks.extend(blocks::of_fragments(std::mem::take(&mut pending)));
                    blocks.extend(rows);
                }
            }
        }
        blocks.extend(blocks::of_fragments(pending));
    }
    blocks
}
