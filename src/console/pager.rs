//! Which page of a long list is shown.

use std::ops::Range;

pub struct Pager {
    /// The query parameter that holds the page's number. It varies, because one web page may have two lists.
    pub parameter: &'static str,
    pub number: usize,
    size: usize,
    pub total: usize,
}

impl Pager {
    pub fn new(parameter: &'static str, wanted: Option<usize>, size: usize) -> Self {
        Self { parameter, number: wanted.unwrap_or(1), size, total: 0 }
    }

    /// Gives the range to show out of `total` items. A number beyond the end is taken as the last page.
    pub fn fit(&mut self, total: usize) -> Range<usize> {
        self.total = total;
        self.number = self.number.clamp(1, self.last());
        self.first_index()..total.min(self.number * self.size)
    }

    /// The number of the page that has an item, whose index is counted from 0.
    pub fn page_of(&self, index: usize) -> usize {
        index / self.size + 1
    }

    /// The index of the first item that is shown.
    pub fn first_index(&self) -> usize {
        (self.number - 1) * self.size
    }

    pub fn last(&self) -> usize {
        self.total.div_ceil(self.size).max(1)
    }
}
