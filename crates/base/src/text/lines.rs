//! The lines of a text by their numbers, at four bytes a line. A list of slices would take sixteen, which is eight
//! times the size of a file of short lines.

use std::ops::{Index, Range};

use super::split_ending;

/// A text and where its lines start. No text that is held in memory comes near the 4 GiB that the offsets can address.
pub struct Lines<'a> {
    text: &'a str,
    /// Where each line starts, and then where the text ends.
    bounds: Vec<u32>,
}

impl<'a> Lines<'a> {
    /// Only LF ends a line.
    pub fn of(text: &'a str) -> Self {
        let bound = |at: usize| u32::try_from(at).expect("files and patches are limited to far less than 4 GiB");
        let ends = || memchr::memchr_iter(b'\n', text.as_bytes());
        let mut bounds = Vec::with_capacity(ends().count() + 2);
        bounds.push(0);
        bounds.extend(ends().map(|at| bound(at + 1)));
        if !text.is_empty() && !text.ends_with('\n') {
            bounds.push(bound(text.len()));
        }
        Self { text, bounds }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whole lines, with their endings.
    pub fn span(&self, lines: Range<usize>) -> &'a str {
        &self.text[self.bounds[lines.start] as usize..self.bounds[lines.end] as usize]
    }

    /// A line without its ending.
    pub fn text(&self, at: usize) -> &'a str {
        split_ending(self.span(at..at + 1)).0
    }

    pub fn ending(&self, at: usize) -> &'a str {
        split_ending(self.span(at..at + 1)).1
    }

    pub fn get(&self, at: usize) -> Option<&'a str> {
        if at < self.len() { Some(self.text(at)) } else { None }
    }

    /// Each line without its ending.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &'a str> {
        (0..self.len()).map(|at| self.text(at))
    }
}

/// Gives a line with its ending, which is how a diff compares them.
impl Index<usize> for Lines<'_> {
    type Output = str;

    fn index(&self, at: usize) -> &str {
        self.span(at..at + 1)
    }
}
