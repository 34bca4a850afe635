//! What one edit, or a batch of them, is going to change, and what it has relied on.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::reader::package::Package;
use crate::reader::splice::Splices;

/// Each new claim is compared with all those of a batch, so a batch ends when it has this many.
const MAX_CLAIMS: usize = 5000;

pub struct Draft<'p> {
    /// It has the changes to parts that hold no text. The splices are put in when the batch is complete.
    pub package: Package<'p>,
    pub splices: BTreeMap<String, Splices>,
    /// For each part, the text that is to be read in place of what starts in a range of its XML.
    pub intents: BTreeMap<String, Vec<(Range<usize>, String)>>,
    pub removed_slides: usize,
    pub warnings: Vec<String>,
    /// The ranges of XML that it changes or depends on, with their parts.
    pub claims: Vec<(String, Range<usize>)>,
    /// The new texts of the paragraphs that it changes or adds.
    pub new_texts: Vec<String>,
    /// Ranges of lines, each with how many lines take its place.
    pub moves: Vec<(Range<usize>, usize)>,
    pub has_unknown_moves: bool,
    pub uses_lines: bool,
    /// The edit found its place by something that the batch may have changed.
    pub is_stale: bool,
    /// A batch has this if one of its edits relied on the moves of those before it.
    pub expected_line_count: Option<usize>,
}

impl<'p> Draft<'p> {
    pub fn new(package: Package<'p>) -> Self {
        Self {
            package,
            splices: BTreeMap::new(),
            intents: BTreeMap::new(),
            removed_slides: 0,
            warnings: Vec::new(),
            claims: Vec::new(),
            new_texts: Vec::new(),
            moves: Vec::new(),
            has_unknown_moves: false,
            uses_lines: false,
            is_stale: false,
            expected_line_count: None,
        }
    }

    /// Whether an edit, planned without this batch's changes, would have been planned the same with them.
    pub fn admits(&self, edit: &Self) -> bool {
        let is_claimed = |(part, range): &(String, Range<usize>)| {
            self.claims.iter().any(|(other, taken)| taken.start < range.end && range.start < taken.end && other == part)
        };
        let relies_on_moves = edit.uses_lines || self.expected_line_count.is_some();
        let has_unknown_moves = self.has_unknown_moves || edit.has_unknown_moves;
        !(edit.is_stale
            || self.removed_slides + edit.removed_slides > 0
            || (relies_on_moves && has_unknown_moves)
            || self.claims.len() > MAX_CLAIMS
            || edit.claims.iter().any(is_claimed))
    }

    /// `line_count` is that of the text before the batch.
    pub fn add(&mut self, edit: Self, follows_others: bool, line_count: usize) {
        self.package = edit.package;
        for (part, splices) in edit.splices {
            self.splices.entry(part).or_default().extend(splices);
        }
        for (part, intents) in edit.intents {
            self.intents.entry(part).or_default().extend(intents);
        }
        self.removed_slides += edit.removed_slides;
        self.warnings.extend(edit.warnings);
        self.claims.extend(edit.claims);
        self.new_texts.extend(edit.new_texts);
        self.moves.extend(edit.moves);
        self.moves.sort_by_key(|(lines, _)| (lines.start, lines.end));
        self.has_unknown_moves |= edit.has_unknown_moves;
        if (follows_others && edit.uses_lines) || self.expected_line_count.is_some() {
            let added: usize = self.moves.iter().map(|(_, count)| count).sum();
            let removed: usize = self.moves.iter().map(|(lines, _)| lines.len()).sum();
            self.expected_line_count = Some((line_count + added).saturating_sub(removed));
        }
    }

    /// Where a line was before the batch, unless the batch added it.
    pub fn line_before(&self, line: usize) -> Option<usize> {
        let mut before = line;
        for (lines, count) in &self.moves {
            if before < lines.start {
                break;
            }
            before = (before - lines.start).checked_sub(*count)? + lines.end;
        }
        Some(before)
    }
}
