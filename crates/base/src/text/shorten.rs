//! Taking the start or the end of a text or a list.

/// The first `count` characters.
pub fn first_chars(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// The first `count` characters, and an ellipsis if there were more.
pub fn abridge(text: &str, count: usize) -> String {
    let start = first_chars(text, count);
    if start.len() < text.len() { format!("{start}…") } else { start.to_owned() }
}

/// At most the last `count` bytes, starting on a character boundary.
pub fn last_bytes(text: &str, count: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(count))..]
}

/// The first few items, for a message: `a, b, c and 4 more`.
pub fn brief_list<T: ToString>(items: &[T], most: usize) -> String {
    let shown: Vec<_> = items.iter().take(most).map(T::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
