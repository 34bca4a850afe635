//! The text of an XLSX string, which may be made of runs with fonts of their own.

use std::mem;

use super::xml_stream::Piece;
use crate::reader::marks::Mark;

/// The length of an escape such as `_x000D_`.
const ESCAPE_BYTES: usize = 7;

/// Whether raised, lowered and struck runs are marked in a text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Marks {
    #[default]
    Shown,
    LeftOut,
}

/// Gathers a string from the pieces of its XML.
#[derive(Default)]
pub struct RichText {
    marks: Marks,
    text: String,
    run: String,
    mark: Option<Mark>,
    is_in_text: bool,
    /// Japanese Excel stores how each name is pronounced, and does not show it.
    is_in_pronunciation: bool,
}

impl RichText {
    pub fn new(marks: Marks) -> Self {
        Self { marks, ..Self::default() }
    }

    pub fn feed(&mut self, piece: &Piece<'_>) {
        match piece {
            Piece::Start("rPh", _) => self.is_in_pronunciation = true,
            Piece::End("rPh") => self.is_in_pronunciation = false,
            Piece::Start("r", _) => self.mark = None,
            Piece::Start("strike", attributes) if attributes.is_on() => self.mark = Some(Mark::Struck),
            Piece::Start("vertAlign", attributes) => match attributes.text("val").as_deref() {
                Some("superscript") => self.mark = Some(Mark::Raised),
                Some("subscript") => self.mark = Some(Mark::Lowered),
                _ => {}
            },
            Piece::Start("t", _) => self.is_in_text = !self.is_in_pronunciation,
            Piece::Text(text) if self.is_in_text => self.run += text,
            Piece::End("t") => {
                self.is_in_text = false;
                let run = unescaped(&self.run);
                match self.mark {
                    Some(mark) if self.marks == Marks::Shown && !run.trim().is_empty() => {
                        self.text += &mark.around(&run)
                    }
                    _ => self.text += &run,
                }
                self.run.clear();
            }
            _ => {}
        }
    }

    pub fn take(&mut self) -> String {
        self.mark = None;
        mem::take(&mut self.text)
    }
}

/// Excel writes a character that XML cannot hold as `_x000D_`.
pub fn unescaped(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find("_x") {
        plain += &rest[..start];
        rest = &rest[start..];
        match escaped_character(rest) {
            Some(character) => {
                plain.push(character);
                rest = &rest[ESCAPE_BYTES..];
            }
            None => {
                plain.push('_');
                rest = &rest[1..];
            }
        }
    }
    plain + rest
}

/// The reverse of `unescaped`.
pub fn with_escapes(text: &str) -> String {
    let mut stored = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let is_control = character < ' ' && !matches!(character, '\t' | '\n');
        if is_control || (character == '_' && escaped_character(&text[at..]).is_some()) {
            stored += &format!("_x{:04X}_", u32::from(character));
        } else {
            stored.push(character);
        }
    }
    stored
}

fn escaped_character(text: &str) -> Option<char> {
    let digits = text.get(..ESCAPE_BYTES)?.strip_prefix("_x")?.strip_suffix('_')?;
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}
