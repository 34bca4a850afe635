//! The end of a server's error output, which explains why it stopped.

use crate::text::last_bytes;

const MAX_BYTES: usize = 300;

/// Keeps a line only from its start. The rest of a line could begin inside a secret, which no rule would then mask.
#[derive(Default)]
pub struct LastWords {
    text: String,
    /// Whether the start of the current line has been dropped, so that its rest must be dropped too.
    is_in_dropped_line: bool,
}

impl LastWords {
    pub fn add(&mut self, output: &str) {
        self.text += output;
        if self.is_in_dropped_line {
            self.keep_lines_after(0);
        }
        if self.text.len() > MAX_BYTES {
            self.keep_lines_after(self.text.len() - last_bytes(&self.text, MAX_BYTES).len());
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Drops the text up to the end of the line that `offset` is in.
    fn keep_lines_after(&mut self, offset: usize) {
        let later_lines = self.text[offset..].split_once('\n').map(|(_, lines)| lines.to_owned());
        self.is_in_dropped_line = later_lines.is_none();
        self.text = later_lines.unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, expected: &str) {
        for (at, _) in output.char_indices() {
            let mut words = LastWords::default();
            words.add(&output[..at]);
            words.add(&output[at..]);
            assert_eq!(words.text(), expected, "split at {at}");
        }
    }

    #[test]
    fn no_end_of_a_long_line_is_kept_wherever_the_output_is_split() {
        let long_line = format!("{} password=swordfish", "가".repeat(MAX_BYTES));
        check(&long_line, "");
        check(&format!("{long_line}\nout of memory\n"), "out of memory\n");
    }

    #[test]
    fn short_output_is_kept_whole() {
        check("first\nsecond", "first\nsecond");
    }
}
