//! What a person would read of the text that comes through a pipe: no escape codes, and only a line's last drawing.

use std::mem;

use super::escapes::EscapeFilter;

const BACKSPACE: u8 = 8;
/// A longer line is no progress bar, and is passed on before it ends.
const MAX_LINE_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Lines {
    escapes: EscapeFilter,
    line: String,
    /// A carriage return has come. What follows decides whether it ends the line or draws it again.
    has_returned: bool,
    is_redrawing: bool,
}

impl Lines {
    /// Gives the text that can no longer change.
    pub fn feed(&mut self, text: String) -> String {
        let text = self.escapes.filter(text);
        let mut finished = String::with_capacity(self.line.len() + text.len());
        let mut start = 0;
        for at in memchr::memchr2_iter(b'\r', BACKSPACE, text.as_bytes()) {
            self.print(&text[start..at], &mut finished);
            self.is_redrawing = true;
            if text.as_bytes()[at] == b'\r' {
                self.has_returned = true;
            } else if !self.has_returned {
                self.line.pop();
            }
            start = at + 1;
        }
        self.print(&text[start..], &mut finished);
        finished
    }

    pub fn unfinished(&self) -> &str {
        &self.line
    }

    pub fn is_redrawing(&self) -> bool {
        self.is_redrawing
    }

    fn print(&mut self, text: &str, finished: &mut String) {
        if text.is_empty() {
            return;
        }
        if mem::take(&mut self.has_returned) {
            if text.starts_with('\n') {
                self.line.push('\r');
            } else {
                self.line.clear();
            }
        }
        let (whole_lines, rest) = text.split_at(text.rfind('\n').map_or(0, |at| at + 1));
        if !whole_lines.is_empty() {
            finished.push_str(&mem::take(&mut self.line));
            finished.push_str(whole_lines);
            self.is_redrawing = false;
        }
        self.line.push_str(rest);
        if self.line.len() > MAX_LINE_BYTES {
            finished.push_str(&mem::take(&mut self.line));
        }
    }
}
