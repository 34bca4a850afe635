//! Keeping other people's text harmless on a screen.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Text for a terminal or a log: control characters are shown as escapes, so they cannot act or forge a line.
pub fn printable(text: &str) -> String {
    let is_active = |character: char| {
        character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

/// Text that someone must be able to judge by reading it. Every character that could act, show as nothing, or pass for
/// a plain space or a line break is written as «U+0009». So is « itself, so that no text can look like such a mark, as
/// it could like a backslash escape. Line feeds stay.
pub fn visible(text: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[[\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}\u{2800}«]--[ \n]]")
            .expect("a test compiles it")
    });
    let mark = |found: &Captures<'_>| {
        found[0].chars().map(|hidden| format!("«U+{:04X}»", u32::from(hidden))).collect::<String>()
    };
    HIDDEN.replace_all(text, mark).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_could_hide_in_a_command_is_spelt_out() {
        for hidden in "\r\t\u{1b}\u{9b}\u{a0}\u{200b}\u{202e}\u{2028}\u{3164}\u{fe0f}\u{e0041}\u{2800}".chars() {
            assert_eq!(visible(&format!("a{hidden}")), format!("a«U+{:04X}»", u32::from(hidden)));
        }
        assert_eq!(visible("\t \\t «U+0009»"), "«U+0009» \\t «U+00AB»U+0009»");
        assert_eq!(visible("echo '한글' \"é\" \\\n👍"), "echo '한글' \"é\" \\\n👍");
    }
}
