//! Where a value starts and ends.

use std::ops::Range;

use super::{Findings, look};

/// A value is judged by this much of it. Harmless values are searched again for names, so this bounds the rereading.
const JUDGED_BYTES: usize = 128;
/// The end of a value depends on no more than this much of what follows it.
const LOOK_AHEAD_BYTES: usize = 32;

/// What ends a value that has no quotes, besides a space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Nothing else does: `DB_PASSWORD=a&b=c`.
    Word,
    /// The next pair does: `password=a,user=b`.
    Pairs,
    /// This character does, as in a query or a connection string.
    Separated(u8),
}

pub struct Value<'a> {
    /// Without quotes, and no more than the part that is judged.
    pub text: &'a str,
    pub is_quoted: bool,
    /// All that follows `text`.
    pub rest: &'a str,
    span: Range<usize>,
}

impl Value<'_> {
    /// Whether no more than a comment follows on the line.
    pub fn ends_line(&self) -> bool {
        let mut ahead = self.rest.bytes().take(LOOK_AHEAD_BYTES);
        matches!(ahead.find(|&byte| byte != b' '), None | Some(b'\n' | b'\r' | b'#'))
    }

    /// Whether text that is yet to come could lengthen the value.
    fn is_open(&self) -> bool {
        // A prompt such as `Enter password again:` waits for an answer that would never come if it were held back.
        let is_prompt = self.rest.is_empty()
            && !self.is_quoted
            && self.text.strip_suffix([':', '?']).is_some_and(|word| word.chars().all(char::is_lowercase));
        !is_prompt && self.rest.len() <= LOOK_AHEAD_BYTES && !self.rest.contains(char::is_whitespace)
    }
}

pub enum Verdict {
    Secret,
    Harmless,
    /// A secret only if it stands alone. With more words after it, it is the start of a sentence.
    SecretIfLast,
}

impl Verdict {
    pub fn if_at_least(least: look::Look, value: &Value<'_>) -> Self {
        if look::of(value.text) >= least { Self::Secret } else { Self::Harmless }
    }
}

/// Reads the value at `start` and records what `judge` makes of it. Returns its end if it is a secret.
pub fn consider(
    text: &str,
    start: usize,
    syntax: Syntax,
    findings: &mut Findings,
    judge: impl FnOnce(&Value<'_>) -> Verdict,
) -> Option<usize> {
    let limit = text.ceil_char_boundary(start + JUDGED_BYTES);
    let mut value = read(text, start, limit, syntax)?;
    let is_secret = match judge(&value) {
        Verdict::Secret => true,
        Verdict::Harmless => false,
        Verdict::SecretIfLast => {
            if value.rest.len() <= LOOK_AHEAD_BYTES && value.rest.bytes().all(|byte| byte == b' ') {
                findings.note_undecided(start);
            }
            value.ends_line()
        }
    };
    if is_secret && value.span.end == limit {
        value = read(text, start, text.len(), syntax).unwrap_or(value);
    }
    if value.is_open() {
        findings.note_undecided(start);
    }
    if !is_secret || value.span.is_empty() {
        return None;
    }
    findings.secrets.push(value.span.clone());
    Some(value.span.end)
}

/// Stops only at ASCII characters and at `limit`, so on a character boundary.
fn read(text: &str, start: usize, limit: usize, syntax: Syntax) -> Option<Value<'_>> {
    let bytes = text.as_bytes();
    let quote = match bytes[start..] {
        [b'"' | b'\'' | b'`', ..] => &bytes[start..start + 1],
        [b'\\', b'"', ..] => &bytes[start..start + 2],
        _ => &[],
    };
    let start = start + quote.len();
    let is_quoted = !quote.is_empty();
    // In `input("Password: ") + "!"` the quote closes a string and opens none.
    if is_quoted && bytes.get(start).is_some_and(|first| b" ,;)]}".contains(first)) {
        return None;
    }
    let end = if is_quoted { quoted_end(bytes, start..limit, quote) } else { bare_end(bytes, start..limit, syntax) };
    Some(Value { text: &text[start..end], is_quoted, rest: &text[end..], span: start..end })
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
            b'\\' => {
                matches!(after.first(), Some(b'n' | b'r' | b'"')) && syntax != Syntax::Word || after.starts_with(b"\"")
            }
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
