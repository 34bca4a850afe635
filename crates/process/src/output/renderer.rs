//! The two ways in which a program's text becomes what a person would read.

use super::lines::Lines;
use super::terminal::Terminal;

pub enum Renderer {
    Pipe(Lines),
    Terminal(Box<Terminal>),
}

impl Renderer {
    /// Gives the text that can no longer change.
    pub fn feed(&mut self, text: String) -> String {
        match self {
            Self::Pipe(lines) => lines.feed(text),
            Self::Terminal(terminal) => terminal.feed(&text),
        }
    }

    /// Gives the text that `feed` has not given yet, because it may still be drawn again.
    pub fn unfinished(&self) -> String {
        match self {
            Self::Pipe(lines) => lines.unfinished(),
            Self::Terminal(terminal) => terminal.unfinished(),
        }
    }

    /// Gives all that `feed` has not, and starts afresh.
    pub fn take_rest(&mut self) -> String {
        match self {
            Self::Pipe(lines) => std::mem::take(lines).unfinished(),
            Self::Terminal(terminal) => terminal.take_rest(),
        }
    }

    /// Whether the last line is being drawn over, as a progress bar is.
    pub fn is_redrawing(&self) -> bool {
        match self {
            Self::Pipe(lines) => lines.is_redrawing(),
            Self::Terminal(terminal) => terminal.is_redrawing(),
        }
    }
}
