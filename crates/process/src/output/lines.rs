//! What a person would read of the text that comes through a pipe: no escape codes, and only a line's last drawing.
//!
//! A carriage return does not always draw a line again. It also comes with the values of a CRLF file, and curl's meter
//! puts one after half of a download. So the text before one is dropped only if it looks like an earlier drawing.

use std::mem;

use super::escapes::{ERASE_LINE, EscapeFilter};

const BACKSPACE: u8 = 8;
/// A longer line is passed on before it ends.
const MAX_LINE_BYTES: usize = 16 * 1024;
/// A longer line is no progress bar.
const MAX_DRAWING_CHARS: usize = 250;

#[derive(Default)]
pub struct Lines {
    escapes: EscapeFilter,
    /// What stood on the line before the last carriage return.
    earlier: String,
    line: String,
    last: Last,
    is_redrawing: bool,
}

/// What has come since the last text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Last {
    #[default]
    Nothing,
    Return,
    Erasure,
    ReturnAndErasure,
}

impl Lines {
    /// Gives the text that can no longer change.
    pub fn feed(&mut self, text: String) -> String {
        let text = self.escapes.filter(text);
        let mut finished = String::with_capacity(self.line.len() + text.len());
        let mut start = 0;
        for at in memchr::memchr3_iter(b'\r', BACKSPACE, ERASE_LINE, text.as_bytes()) {
            self.print(&text[start..at], &mut finished);
            self.control(text.as_bytes()[at]);
            start = at + 1;
        }
        self.print(&text[start..], &mut finished);
        finished
    }

    pub fn unfinished(&self) -> String {
        if is_drawn_over(&self.earlier, &self.line) {
            self.line.clone()
        } else {
            format!("{}\r{}", self.earlier, self.line)
        }
    }

    pub fn is_redrawing(&self) -> bool {
        self.is_redrawing
    }

    fn control(&mut self, code: u8) {
        self.is_redrawing |= code != ERASE_LINE;
        self.last = match (code, self.last) {
            (BACKSPACE, Last::Nothing | Last::Erasure) => {
                self.line.pop();
                Last::Nothing
            }
            (b'\r', Last::Nothing) => Last::Return,
            (ERASE_LINE, Last::Nothing) => Last::Erasure,
            (b'\r', Last::Erasure) | (ERASE_LINE, Last::Return) => Last::ReturnAndErasure,
            (_, last) => last,
        };
    }

    fn print(&mut self, text: &str, finished: &mut String) {
        if text.is_empty() {
            return;
        }
        let last = mem::take(&mut self.last);
        if matches!(last, Last::Return | Last::ReturnAndErasure) {
            if text.starts_with('\n') {
                self.line.push('\r');
            } else {
                self.settle_earlier(finished);
                let line = mem::take(&mut self.line);
                if last == Last::Return || !could_be_a_drawing(&line) {
                    self.earlier = line;
                }
            }
        }
        let (end_of_line, later) = text.split_at(text.find('\n').map_or(text.len(), |at| at + 1));
        self.line.push_str(end_of_line);
        if self.line.ends_with('\n') {
            self.finish_line(finished);
            let (whole_lines, rest) = later.split_at(later.rfind('\n').map_or(0, |at| at + 1));
            finished.push_str(whole_lines);
            self.line.push_str(rest);
        }
        if self.line.len() > MAX_LINE_BYTES {
            self.finish_line(finished);
        }
    }

    fn finish_line(&mut self, finished: &mut String) {
        self.settle_earlier(finished);
        finished.push_str(&mem::take(&mut self.line));
        self.is_redrawing = false;
    }

    fn settle_earlier(&mut self, finished: &mut String) {
        let earlier = mem::take(&mut self.earlier);
        if !is_drawn_over(&earlier, &self.line) {
            finished.push_str(&earlier);
            finished.push('\r');
        }
    }
}

fn could_be_a_drawing(line: &str) -> bool {
    line.chars().nth(MAX_DRAWING_CHARS).is_none()
}

fn is_drawn_over(earlier: &str, later: &str) -> bool {
    if earlier.trim().is_empty() {
        return true;
    }
    let is_wiped = later.starts_with(' ') && later.trim().is_empty();
    let has_percentage = earlier.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b'%');
    could_be_a_drawing(earlier) && (is_wiped || has_percentage || first_word(earlier) == first_word(later))
}

/// A number's unit, as in `12k`, is no word.
fn first_word(line: &str) -> Option<&str> {
    let word = line
        .split(|character: char| !character.is_alphanumeric())
        .find(|word| word.starts_with(char::is_alphabetic))?;
    word.split(char::is_numeric).next()
}
