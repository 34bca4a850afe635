//! Takes terminal escape sequences out of text that arrives in pieces.
//!
//! The grammar is anstyle-parse's. A terminal lets an unfinished sequence swallow everything after it, which in a log
//! would hide the error that the reader is looking for, so here a sequence never outlasts its line.

use anstyle_parse::state::{Action, State, state_change};

const ESCAPE: char = '\x1b';
const BELL: char = '\x07';
/// This byte stands in the filtered text for a sequence that erases the line. It is ASCII's "cancel", which shows as
/// nothing.
pub const ERASE_LINE: u8 = 0x18;
/// What is still open after this many bytes is not taken for a sequence. The limit is high because a sequence can hold
/// a picture or a clipboard's text.
const MAX_SEQUENCE_BYTES: usize = 1024 * 1024;

#[derive(Default)]
pub struct EscapeFilter {
    state: State,
    /// The text of an open string sequence, such as a window title. It is given back if the sequence never ends.
    string: String,
    sequence_bytes: usize,
}

impl EscapeFilter {
    pub fn filter(&mut self, text: String) -> String {
        if self.state == State::Ground && !text.contains(ESCAPE) {
            return text;
        }
        let mut kept = String::with_capacity(text.len());
        for character in text.chars() {
            self.take(character, &mut kept);
        }
        kept
    }

    fn take(&mut self, character: char, kept: &mut String) {
        if self.state != State::Ground && self.is_broken_by(character) {
            kept.push_str(&self.string);
            *self = Self::default();
        }
        if self.state == State::Ground && character != ESCAPE {
            return kept.push(character);
        }
        // A string ends with an escape and a backslash. After an escape, anything else begins another sequence.
        if self.state == State::Escape && character != '\\' {
            kept.push_str(&std::mem::take(&mut self.string));
        }
        self.sequence_bytes += character.len_utf8();
        if self.is_in_string() && character != ESCAPE {
            self.string.push(character);
        }
        if self.is_in_string() && character == BELL {
            self.state = State::Ground;
        } else if character.is_ascii() {
            let (next, action) = state_change(self.state, character as u8);
            if action == Action::Execute {
                kept.push(character);
            } else if action == Action::CsiDispatch && character == 'K' {
                kept.push(ERASE_LINE.into());
            }
            if next != State::Anywhere {
                self.state = next;
            }
        }
        if self.state == State::Ground {
            *self = Self::default();
        }
    }

    fn is_broken_by(&self, character: char) -> bool {
        character == '\n' || self.sequence_bytes > MAX_SEQUENCE_BYTES || (!character.is_ascii() && !self.is_in_string())
    }

    fn is_in_string(&self) -> bool {
        matches!(
            self.state,
            State::OscString
                | State::SosPmApcString
                | State::DcsEntry
                | State::DcsParam
                | State::DcsIntermediate
                | State::DcsPassthrough
                | State::DcsIgnore
        )
    }
}

/// Takes the escape sequences out of a text that is complete.
pub fn without_escapes(text: String) -> String {
    EscapeFilter::default().filter(text).replace(char::from(ERASE_LINE), "")
}
