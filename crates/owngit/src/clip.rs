//! Shortening a check's output as OwnGit does. A failing check gives its reason last, so the end matters most.

use std::borrow::Cow;

use onputer_base::text::last_bytes;

/// Keeps at most `limit` bytes: a quarter from the start and the rest from the end, around a line that counts the
/// others.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let marker = |omitted: usize| format!("\n[... {omitted} bytes omitted ...]\n");
    let room = limit.saturating_sub(marker(text.len()).len());
    let start = &text[..text.floor_char_boundary(room / 4)];
    let end = last_bytes(text, room - room / 4);
    [start, &marker(text.len() - start.len() - end.len()), end].concat().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_characters_are_kept_from_both_ends() {
        let text = "가".repeat(100);
        assert_eq!(clip(&text, 300), text);
        assert_eq!(clip(&text, 45), "가\n[... 285 bytes omitted ...]\n가가가가");
    }
}
