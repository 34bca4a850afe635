//! Stored output can only grow, while a program may draw its last lines again. This works out what to add.
//!
//! Unfinished text is shown early when somebody needs it, as with a prompt. If it then merely grows, the rest is added.
//! If it changes, the transcript goes on with the lines from the first one that did.

#[derive(Default)]
pub struct Transcript {
    /// The unfinished text as it was when it was last shown.
    shown: String,
}

impl Transcript {
    /// Takes text that can no longer change, and gives what to add.
    pub fn settle(&mut self, finished: String) -> String {
        if self.shown.is_empty() {
            return finished;
        }
        if self.shown.starts_with(&finished) {
            self.shown.drain(..finished.len());
            return String::new();
        }
        let added = self.addition(&finished);
        self.shown.clear();
        added
    }

    /// Takes the text that follows what is settled, or the start of it, and gives what to add.
    pub fn show(&mut self, unfinished: &str) -> String {
        let added = self.addition(unfinished);
        if !self.shown.starts_with(unfinished) {
            unfinished.clone_into(&mut self.shown);
        }
        added
    }

    /// Gives what `show` would, and changes nothing.
    pub fn addition(&self, text: &str) -> String {
        if self.shown.starts_with(text) {
            return String::new();
        }
        if let Some(rest) = text.strip_prefix(&self.shown) {
            return rest.to_owned();
        }
        // A terminal forgets the space after a prompt once the cursor has left that line.
        if let Some(rest) = text.strip_prefix(self.shown.trim_end_matches(' '))
            && rest.starts_with('\n')
        {
            return rest.to_owned();
        }
        let line_break = if self.shown.ends_with('\n') { "" } else { "\n" };
        format!("{line_break}{}", &text[common_lines(&self.shown, text).len()..])
    }
}

/// The whole lines with which both texts begin.
pub fn common_lines<'a>(text: &'a str, other: &str) -> &'a str {
    let same_bytes = text.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    &text[..memchr::memrchr(b'\n', &text.as_bytes()[..same_bytes]).map_or(0, |at| at + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(shown: &[&str], finished: &[&str], expected: &str) {
        let mut transcript = Transcript::default();
        let mut text: String = shown.iter().map(|unfinished| transcript.show(unfinished)).collect();
        text.extend(finished.iter().map(|finished| transcript.settle((*finished).to_owned())));
        assert_eq!(text, expected);
    }

    #[test]
    fn text_that_only_grows_is_not_repeated() {
        check(&["Name? ", "Name? ", "Name? 김"], &["", "Name? 김철\n"], "Name? 김철\n");
        check(&["a\nb\nc", "a\n"], &["a\n", "b\n", "cd\n"], "a\nb\ncd\n");
        check(&[">>> "], &[">>>\n"], ">>> \n");
    }

    #[test]
    fn a_redraw_goes_on_from_the_first_line_that_changed() {
        check(&["10%", "20%"], &["done\n"], "10%\n20%\ndone\n");
        check(&["Pick\n> 가\n  나\n", "Pick\n  가\n> 나\n"], &[], "Pick\n> 가\n  나\n  가\n> 나\n");
    }
}
