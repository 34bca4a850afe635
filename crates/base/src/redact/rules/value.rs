//! Where a value starts and ends.

use std::ops::Range;

use super::SecretSpans;
use super::secret_likeness::{self, SecretLikeness};
use crate::redact::MASK;

/// A value is judged by this much of it. Harmless values are searched again for names, so this bounds the rereading.
const JUDGED_BYTES: usize = 128;
/// The end of a value depends on no more than this much of what follows it.
const LOOK_AHEAD_BYTES: usize = 32;

/// What ends a value that has no quotes, besides a space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Only a space ends the value: `DB_PASSWORD=a&b=c`.
    Word,
    /// The next pair ends the value: `password=a,user=b`.
    Pairs,
    /// This character ends the value, as in a query or a connection string.
    Separated(u8),
    /// The next tag ends the value, and a space does not.
    Element,
}

pub struct Value<'a> {
    /// The value without its quotes, and no more of it than the part that is judged.
    pub text: &'a str,
    pub is_quoted: bool,
    /// All that follows `text`.
    pub rest: &'a str,
    span: Range<usize>,
}

impl Value<'_> {
    /// Whether no more than a comment follows on the line.
    fn ends_line(&self) -> bool {
        let mut ahead = self.rest.bytes().take(LOOK_AHEAD_BYTES);
        matches!(ahead.find(|&byte| byte != b' '), None | Some(b'\n' | b'\r' | b'#'))
    }

    /// Whether text that is yet to come could lengthen the value.
    fn is_open(&self) -> bool {
        self.rest.len() <= LOOK_AHEAD_BYTES && !self.rest.contains(char::is_whitespace)
    }

    /// Whether this is only the start of a value whose rest was masked before.
    fn runs_into_mask(&self) -> bool {
        self.rest.strip_prefix(['"', '\'']).is_some_and(|rest| rest.starts_with(MASK))
    }
}

pub enum ValueClass {
    Secret,
    Harmless,
    /// A secret only if it stands alone. With more words after it, it is the start of a sentence.
    SecretIfLast,
}

impl ValueClass {
    pub fn if_at_least(least: SecretLikeness, value: &Value<'_>) -> Self {
        if secret_likeness::of(value.text) >= least { Self::Secret } else { Self::Harmless }
    }
}

/// Reads the value at `start` and records what `judge` makes of it. Returns its end if it is a secret.
pub fn consider(
    text: &str,
    start: usize,
    syntax: Syntax,
    findings: &mut SecretSpans,
    judge: impl FnOnce(&Value<'_>) -> ValueClass,
) -> Option<usize> {
    let limit = text.ceil_char_boundary(start + JUDGED_BYTES);
    let mut value = read(text, start, limit, syntax)?;
    let is_secret = match judge(&value) {
        _ if value.runs_into_mask() => false,
        ValueClass::Secret => true,
        ValueClass::Harmless => false,
        ValueClass::SecretIfLast => {
            if value.rest.len() <= LOOK_AHEAD_BYTES && value.rest.bytes().all(|byte| byte == b' ') {
                findings.note_undecided(start);
            }
            value.ends_line()
        }
    };
    if is_secret && value.span.end == limit {
        value = read(text, start, text.len(), syntax).unwrap_or(value);
    }
    if value.is_open() && (is_secret || !ends_prompt(text, &value)) {
        findings.note_undecided(start);
    }
    if !is_secret || value.span.is_empty() {
        return None;
    }
    findings.secrets.push(value.span.clone());
    Some(value.span.end)
}

/// A prompt such as `Enter password again:` waits for an answer that would never come if its last word were held back.
fn ends_prompt(text: &str, value: &Value<'_>) -> bool {
    let follows_word =
        matches!(text.as_bytes()[..value.span.start], [.., letter, b' '] if letter.is_ascii_alphabetic());
    let is_last_word = value.text.strip_suffix([':', '?']).is_some_and(|word| word.chars().all(char::is_lowercase));
    follows_word && is_last_word && value.rest.is_empty()
}

/// A value ends only at an ASCII character or at `limit`, and so on a character boundary.
fn read(text: &str, start: usize, limit: usize, syntax: Syntax) -> Option<Value<'_>> {
    let bytes = text.as_bytes();
    let (opening_bytes, quote) = match bytes[start..] {
        [b'"' | b'\'' | b'`', ..] => (1, &bytes[start..start + 1]),
        [b'\\', b'"', ..] => (2, &bytes[start..start + 2]),
        // SQL, Python and Rust put a letter before some strings.
        [b'N' | b'b' | b'r' | b'u' | b'f', b'"' | b'\'', next, ..] if next.is_ascii_graphic() => {
            (2, &bytes[start + 1..start + 2])
        }
        // A connection string quotes with braces. A template's placeholder has no semicolon inside.
        [b'{', ..] if syntax == Syntax::Separated(b';') && has_semicolon_in_braces(&bytes[start..limit]) => {
            (1, &b"}"[..])
        }
        _ => (0, &b""[..]),
    };
    let start = start + opening_bytes;
    let is_quoted = !quote.is_empty();
    // In `input("Password: ") + "!"` the quote closes a string and opens none.
    if is_quoted && bytes.get(start).is_some_and(|first| b" ,;)]}".contains(first)) {
        return None;
    }
    let end = if is_quoted { quoted_end(bytes, start..limit, quote) } else { bare_end(bytes, start..limit, syntax) };
    Some(Value { text: &text[start..end], is_quoted, rest: &text[end..], span: start..end })
}

fn has_semicolon_in_braces(value: &[u8]) -> bool {
    value.iter().find(|byte| b";} ".contains(byte)) == Some(&b';')
}

/// A quote that is never closed runs to the end of its line.
fn quoted_end(bytes: &[u8], within: Range<usize>, quote: &[u8]) -> usize {
    let mut is_escaped = false;
    for at in within.clone() {
        let is_closing = !is_escaped && bytes[at] == quote[0] && bytes[at..].starts_with(quote);
        if is_closing || matches!(bytes[at], b'\n' | b'\r') {
            return at;
        }
        is_escaped = !is_escaped && bytes[at] == b'\\' && quote == b"\"";
    }
    within.end
}

fn bare_end(bytes: &[u8], within: Range<usize>, syntax: Syntax) -> usize {
    let mut open_brackets = 0_usize;
    for at in within.clone() {
        let after = &bytes[at + 1..];
        let ends_value = match bytes[at] {
            byte if byte.is_ascii_alphanumeric() => false,
            // In a prompt such as `Enter <token>: ` the brackets are no tag.
            b' ' if syntax == Syntax::Element => matches!(bytes[at - 1], b'>' | b':'),
            b'<' if syntax == Syntax::Element => true,
            byte if byte <= b' ' || syntax == Syntax::Separated(byte) => true,
            b'(' | b'[' | b'{' => {
                open_brackets += 1;
                false
            }
            b')' | b']' | b'}' if open_brackets > 0 => {
                open_brackets -= 1;
                false
            }
            // The value may be inside a string, a list or a statement, and then its closing marks follow.
            b'"' | b'\'' | b'`' => !after.first().is_some_and(u8::is_ascii_alphanumeric),
            b')' | b']' | b'}' => only_marks_follow(after) || syntax == Syntax::Separated(b'&'),
            b',' | b';' => only_marks_follow(after) || (syntax != Syntax::Word && starts_with_pair(after)),
            b'&' => syntax != Syntax::Word && starts_with_pair(after),
            // A JSON string escapes the quote or the line break that follows the value.
            b'\\' if after.starts_with(b"\"") => true,
            b'\\' => syntax != Syntax::Word && matches!(after.first(), Some(b'n' | b'r')),
            b'<' => after.starts_with(b"/"),
            _ => false,
        };
        if ends_value {
            return at;
        }
    }
    within.end
}

/// Whether the word or the string ends after no more than a few closing marks.
fn only_marks_follow(after: &[u8]) -> bool {
    match after.iter().take(8).find(|byte| !b")]},;:.".contains(byte)) {
        Some(byte) => byte.is_ascii_whitespace() || b"\"'`\\".contains(byte),
        None => true,
    }
}

fn starts_with_pair(after: &[u8]) -> bool {
    let mut ahead = after.iter().take(LOOK_AHEAD_BYTES);
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    after.first().is_some_and(u8::is_ascii_alphabetic) && ahead.find(|byte| !is_in_name(byte)) == Some(&b'=')
}
