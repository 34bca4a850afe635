//! Keeping other people's text harmless on a screen.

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
