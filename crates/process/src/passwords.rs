//! Knowing the passwords that are typed into a terminal, so that they can be masked if its program prints them.

use std::mem;
use std::sync::LazyLock;

use regex::Regex;

/// A shorter password would be masked wherever its few letters occur.
const MIN_PASSWORD_CHARS: usize = 4;
/// Each password costs a search of all later output. A program that is given more of them, or longer ones, is not
/// asking for passwords.
const MAX_PASSWORDS: usize = 32;
const MAX_PASSWORD_BYTES: usize = 4096;

/// The stars are what some programs show for the keys that have been typed so far.
static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i-u:pass(word|phrase|code)|secret|token|api[ _-]?key|\bpin\b|비밀번호|암호)[^:]*(://[^ ]*)?[:›][ *•●]*$",
    )
    .expect("a test compiles it")
});

/// Whether a terminal's line asks for a secret.
pub fn is_prompt(line: &str) -> bool {
    PROMPT.is_match(line)
}

/// The line that is being typed, as a terminal edits it.
#[derive(Default)]
pub struct TypedLine(String);

impl TypedLine {
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Gives each line that these keys end, and then the unfinished line.
    pub fn type_in(&mut self, keys: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for key in keys.chars() {
            match key {
                // Enter and Ctrl+D hand the line to the program.
                '\r' | '\n' | '\x04' => lines.push(mem::take(&mut self.0)),
                // Ctrl+C and Ctrl+U discard the line.
                '\x03' | '\x15' => self.0.clear(),
                '\x08' | '\x7f' => {
                    self.0.pop();
                }
                _ if self.0.len() <= MAX_PASSWORD_BYTES => self.0.push(key),
                _ => {}
            }
        }
        lines.push(self.0.clone());
        lines
    }
}

#[derive(Default)]
pub struct Passwords(Vec<String>);

impl Passwords {
    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|password| text.contains(password))
    }

    /// Takes lines for passwords, and gives those that are new. A line that occurs in `shown` is left out: masking a
    /// word that has just been shown, such as the user's name, would only tell that it is the password.
    pub fn add(&mut self, lines: Vec<String>, shown: &str) -> &[String] {
        let known = self.0.len();
        for line in lines {
            let is_usable = line.chars().count() >= MIN_PASSWORD_CHARS && line.len() <= MAX_PASSWORD_BYTES;
            if is_usable && self.0.len() < MAX_PASSWORDS && !self.0.contains(&line) && !shown.contains(&line) {
                self.0.push(line);
            }
        }
        &self.0[known..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_for_a_secret_is_known_by_its_words() {
        for line in ["Password: ", "Password for 'https://a@b': ", "? API key: ***", "비밀번호:", "Enter PIN: "] {
            assert!(is_prompt(line), "{line}");
        }
        for line in ["Name: ", "me@box:~/token$ ", r"C:\secret>", ">>> ", "token: abc", "Ping: "] {
            assert!(!is_prompt(line), "{line}");
        }
    }

    #[test]
    fn a_line_is_what_is_left_after_the_editing_keys() {
        let mut line = TypedLine::default();
        assert_eq!([line.type_in("old\x15pw한\x7f"), line.type_in("rest\nmore")], [vec!["pw"], vec!["pwrest", "more"]]);
    }
}
