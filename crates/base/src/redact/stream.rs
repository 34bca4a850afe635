//! Masking text that arrives in pieces, without holding back a prompt or a progress bar.

use std::sync::Arc;

use super::{Redactor, rules, write_masked};

/// This much of what was already passed on is kept, in order to see the name or header that introduces a secret.
const CONTEXT_BYTES: usize = rules::LOOK_BEHIND_BYTES;
/// This is above the size of any private key. It bounds the memory and the rescanning that one endless word can cost.
const MAX_HELD_BYTES: usize = 16 * 1024;
/// A shorter start of a known secret gives nothing away, and would hold back ordinary letters.
const MIN_HELD_PREFIX_BYTES: usize = 4;

#[derive(Clone)]
pub struct StreamMask {
    redactor: Arc<Redactor>,
    /// The window holds `passed` bytes of context, and then the text that is held back.
    window: String,
    passed: usize,
}

impl StreamMask {
    pub fn new(redactor: Arc<Redactor>) -> Self {
        Self { redactor, window: String::new(), passed: 0 }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// From now on, this stream masks these secrets whatever their shape.
    pub fn add_secrets(&mut self, secrets: &[String]) {
        let local = self.redactor.local.iter().chain(secrets).filter(|secret| !secret.is_empty()).cloned().collect();
        self.redactor = Arc::new(Redactor { known: self.redactor.known.clone(), local });
    }

    /// Masks and returns all but an end that may yet turn out to be the start of a secret.
    pub fn push(&mut self, text: &str) -> String {
        self.window.push_str(text);
        self.pass(self.undecided_from().max(self.passed))
    }

    pub fn finish(&mut self) -> String {
        self.pass(self.window.len())
    }

    fn undecided_from(&self) -> usize {
        let end = self.window.len();
        let start = self.window.ceil_char_boundary(end.saturating_sub(MAX_HELD_BYTES));
        let by_shape = start + rules::undecided_from(&self.window[start..]);
        let known = self.redactor.known.read();
        let by_prefix = known.iter().chain(&self.redactor.local).filter_map(|secret| {
            let mut lengths = (MIN_HELD_PREFIX_BYTES..secret.len()).rev();
            lengths.find(|&length| self.window.as_bytes().ends_with(&secret.as_bytes()[..length]))
        });
        by_prefix.map(|length| end - length).fold(by_shape, usize::min)
    }

    fn pass(&mut self, end: usize) -> String {
        let mut masked = String::with_capacity(end - self.passed);
        write_masked(&self.window, self.passed..end, &self.redactor.spans(&self.window), &mut masked);
        let dropped = self.window.floor_char_boundary(end.saturating_sub(CONTEXT_BYTES));
        self.window.drain(..dropped);
        self.passed = end - dropped;
        masked
    }
}
