//! The ways in which a program spoils a text file without meaning to.

use encoding_rs::{Encoding, UTF_8};

use super::LineEnding;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Damage {
    #[error("the encoding changed from {0} to {1}")]
    Encoding(&'static str, &'static str),
    #[error("a BOM was added")]
    NewBom,
    #[error("the BOM was lost")]
    LostBom,
    #[error("the line endings changed from {0} to {1}")]
    LineEndings(&'static str, &'static str),
    #[error("characters became U+FFFD")]
    Replacements,
    #[error("characters outside ASCII became \"?\"")]
    QuestionMarks,
}

const LEGACY: &str = "a legacy code page";
const NOT_TEXT: &str = "bytes with NULs, perhaps UTF-16";

struct TextProperties {
    encoding: &'static str,
    has_bom: bool,
    is_ascii: bool,
    endings: LineEnding,
    replacements: usize,
    question_marks: usize,
}

impl TextProperties {
    fn of(bytes: &[u8]) -> Self {
        let (text, encoding, is_malformed) = UTF_8.decode(bytes);
        Self {
            encoding: if text.contains('\0') {
                NOT_TEXT
            } else if is_malformed {
                LEGACY
            } else {
                encoding.name()
            },
            has_bom: Encoding::for_bom(bytes).is_some(),
            is_ascii: text.is_ascii(),
            endings: LineEnding::of(&text),
            replacements: if is_malformed { 0 } else { text.matches('\u{fffd}').count() },
            question_marks: text.matches('?').count(),
        }
    }
}

/// The kinds of damage that a change has done to a file. None is reported for a file that was empty or binary, or has
/// been emptied.
pub fn damage(before: &[u8], after: &[u8]) -> Vec<Damage> {
    let mut found = Vec::new();
    let old = TextProperties::of(before);
    if before.is_empty() || after.is_empty() || old.encoding == NOT_TEXT {
        return found;
    }
    let new = TextProperties::of(after);
    // Plain ASCII is as much a legacy code page as it is UTF-8.
    let is_plain_now = old.encoding == LEGACY && new.is_ascii && !new.has_bom;
    if old.encoding != new.encoding && !is_plain_now {
        found.push(Damage::Encoding(old.encoding, new.encoding));
    } else if old.has_bom != new.has_bom {
        found.push(if new.has_bom { Damage::NewBom } else { Damage::LostBom });
    }
    if let (Some(old_name), Some(new_name)) = (ending_name(old.endings), ending_name(new.endings))
        && old_name != new_name
        && new.encoding != NOT_TEXT
    {
        found.push(Damage::LineEndings(old_name, new_name));
    }
    if new.replacements > old.replacements {
        found.push(Damage::Replacements);
    }
    if !old.is_ascii && new.is_ascii && new.question_marks > old.question_marks {
        found.push(Damage::QuestionMarks);
    }
    found
}

fn ending_name(style: LineEnding) -> Option<&'static str> {
    match style {
        LineEnding::None => None,
        LineEnding::Lf => Some("LF"),
        LineEnding::Crlf => Some("CRLF"),
        LineEnding::Cr => Some("CR"),
        LineEnding::Mixed => Some("a mix"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CP949: &[u8] = b"\xc7\xd1\n";

    #[track_caller]
    fn check(before: impl AsRef<[u8]>, after: impl AsRef<[u8]>, expected: &[Damage]) {
        assert_eq!(damage(before.as_ref(), after.as_ref()), expected);
    }

    #[test]
    fn what_windows_powershell_does_to_a_file_is_named() {
        check("한\n", "\u{feff}한\r\n", &[Damage::NewBom, Damage::LineEndings("LF", "CRLF")]);
        check("a\n", b"\xff\xfea\0\n\0", &[Damage::Encoding("UTF-8", "UTF-16LE")]);
        check("a\n", b"a\nb\0\r\0\n\0", &[Damage::Encoding("UTF-8", NOT_TEXT)]);
        check("한\n", CP949, &[Damage::Encoding("UTF-8", LEGACY)]);
        check(CP949, "\u{fffd}\u{fffd}\n", &[Damage::Encoding(LEGACY, "UTF-8"), Damage::Replacements]);
        check("한\n", "?\n", &[Damage::QuestionMarks]);
        check("\u{feff}a\r\n", "a\r\nb\n", &[Damage::LostBom, Damage::LineEndings("CRLF", "a mix")]);
    }

    #[test]
    fn an_ordinary_edit_is_no_damage() {
        check("a\n", "한?\n", &[]);
        check(CP949, "a\n", &[]);
        check("a", "a\r\nb", &[]);
        check("\u{fffd}\n", "\u{fffd}\nb\n", &[]);
        check(b"\0\n", b"\xff\r\n", &[]);
        check("", "\u{feff}a\r\n", &[]);
    }
}
