//! Splitting a command line into words and operators, if it has nothing else. Whatever a shell would expand, redirect or
//! evaluate is refused, and so is whatever this is not sure of.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

use super::NotPlain;
use crate::Shell;

/// PowerShell takes these for its ordinary quotes.
pub const SMART_QUOTES: &str = "‘’‚‛“”„";
/// PowerShell takes these for a hyphen.
const LONG_DASHES: &str = "–—―";
/// The one redirection that names no file. Models add it out of habit, and every shell reads it alike.
pub const MERGE_ERRORS: &str = "2>&1";
const WORD_ENDS: &str = " \t\r\n&|;";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Posix,
    PowerShell,
    Cmd,
}

/// One program's name and arguments, and the operator that follows them, which is empty at the end.
#[derive(Debug, PartialEq)]
pub struct Words {
    pub words: Vec<String>,
    pub merges_errors: bool,
    pub operator: &'static str,
}

impl Syntax {
    pub fn of(shell: Shell) -> Self {
        match shell.resolved() {
            Shell::Powershell | Shell::Pwsh => Self::PowerShell,
            Shell::Cmd => Self::Cmd,
            Shell::Default | Shell::Bash | Shell::Sh | Shell::Zsh => Self::Posix,
        }
    }

    /// Whether a character means only itself outside quotes.
    pub fn is_bare(self, character: char, starts_word: bool) -> bool {
        let (anywhere, not_first) = match self {
            Self::Posix => ("-_./:+,@%", "=~^"),
            Self::PowerShell => ("-_./:+\\=%^", "~@"),
            Self::Cmd => ("-_./:+\\=,", "~@"),
        };
        character.is_alphanumeric() || anywhere.contains(character) || (!starts_word && not_first.contains(character))
    }

    /// Whether a character means only itself between these quotes.
    pub fn is_quotable(self, character: char, quote: char) -> bool {
        let expanded = match (self, quote) {
            (Self::Posix, '"') => "$`\\",
            (Self::PowerShell, '"') => "$`",
            (Self::Cmd, _) => "%!^&|<>\"\n",
            (Self::Posix | Self::PowerShell, _) => "",
        };
        let is_misread =
            self == Self::PowerShell && (SMART_QUOTES.contains(character) || LONG_DASHES.contains(character));
        !expanded.contains(character) && !is_misread && (!character.is_control() || matches!(character, '\n' | '\t'))
    }

    /// The word as the shell must be given it, for a program to get just that.
    pub fn quote(self, word: &str) -> String {
        match self {
            Self::Posix => format!("'{}'", word.replace('\'', r"'\''")),
            Self::PowerShell => format!("'{}'", word.replace('\'', "''")),
            // Quotes reach the program, and not every one takes them off its flags.
            Self::Cmd if !word.is_empty() && word.chars().all(|each| self.is_bare(each, true)) => word.to_owned(),
            // A Windows program halves the backslashes before a quote, and takes an odd one for an escape.
            Self::Cmd => format!("\"{word}{}\"", &word[word.trim_end_matches('\\').len()..]),
        }
    }

    fn is_quote(self, character: char) -> bool {
        character == '"' || (character == '\'' && self != Self::Cmd)
    }
}

pub fn split(text: &str, syntax: Syntax) -> Result<Vec<Words>, NotPlain> {
    let mut rest = text.trim_ascii().chars().peekable();
    let mut parts = Vec::new();
    let mut words = Vec::new();
    let mut merges_errors = false;
    while let Some(&next) = rest.peek() {
        let is_space = next == ' ' || next == '\t' || (next == '\r' && syntax == Syntax::PowerShell);
        if is_space || (next == '\n' && words.is_empty()) {
            rest.next();
        } else if let Some(operator) = operator(&mut rest, syntax)? {
            if words.is_empty() {
                return Err(NotPlain::Character(next));
            }
            parts.push(Words { words: take(&mut words), merges_errors: take(&mut merges_errors), operator });
        } else if !words.is_empty() && !merges_errors && take_merge(&mut rest) {
            merges_errors = true;
        } else if words.is_empty() && syntax == Syntax::PowerShell && syntax.is_quote(next) {
            // That is an expression, and no program's name.
            return Err(NotPlain::Character(next));
        } else {
            words.push(word(&mut rest, syntax)?);
        }
    }
    match parts.last_mut() {
        _ if !words.is_empty() => parts.push(Words { words, merges_errors, operator: "" }),
        Some(last) if last.operator == ";" => last.operator = "",
        _ => return Err(NotPlain::Unfinished),
    }
    Ok(parts)
}

/// Takes [`MERGE_ERRORS`], if it comes next as a word of its own.
fn take_merge(rest: &mut Peekable<Chars<'_>>) -> bool {
    let mut after = rest.clone();
    let is_next = MERGE_ERRORS.chars().all(|expected| after.next() == Some(expected))
        && after.peek().is_none_or(|next| WORD_ENDS.contains(*next));
    if is_next {
        *rest = after;
    }
    is_next
}

/// Takes the operator that comes next, if one does.
fn operator(rest: &mut Peekable<Chars<'_>>, syntax: Syntax) -> Result<Option<&'static str>, NotPlain> {
    let Some(first) = rest.next_if(|next| "&|;\n".contains(*next)) else { return Ok(None) };
    let is_doubled = "&|".contains(first) && rest.next_if_eq(&first).is_some();
    match (first, is_doubled, syntax == Syntax::Cmd) {
        ('&', true, _) => Ok(Some("&&")),
        ('|', true, _) => Ok(Some("||")),
        ('|', false, _) => Ok(Some("|")),
        ('&', false, true) => Ok(Some("&")),
        (';' | '\n', _, false) => Ok(Some(";")),
        _ => Err(NotPlain::Character(first)),
    }
}

fn word(rest: &mut Peekable<Chars<'_>>, syntax: Syntax) -> Result<String, NotPlain> {
    let mut word = String::new();
    let mut has_had_quotes = false;
    while let Some(next) = rest.next_if(|next| !WORD_ENDS.contains(*next)) {
        // On Windows, what follows a closing quote may be a new word, or make it a quote within the word.
        if has_had_quotes && syntax != Syntax::Posix {
            return Err(NotPlain::Character(next));
        }
        if syntax.is_quote(next) {
            word += &quoted(rest, next, syntax)?;
            has_had_quotes = true;
        } else if syntax.is_bare(next, word.is_empty()) {
            word.push(next);
        } else {
            return Err(NotPlain::Character(next));
        }
    }
    match rest.peek() {
        Some(next) if word.is_empty() && !has_had_quotes => Err(NotPlain::Character(*next)),
        // PowerShell would stop parsing there, and expand variables in the rest.
        _ if word == "--%" => Err(NotPlain::Character('%')),
        _ => Ok(word),
    }
}

/// Takes what follows an opening quote, up to the closing one.
fn quoted(rest: &mut Peekable<Chars<'_>>, quote: char, syntax: Syntax) -> Result<String, NotPlain> {
    let mut text = String::new();
    for character in rest {
        if character == quote && syntax != Syntax::Posix && text.ends_with('\\') {
            // A Windows program takes that for a quote within its argument.
            return Err(NotPlain::Character('\\'));
        } else if character == quote {
            return Ok(text);
        } else if syntax.is_quotable(character, quote) {
            text.push(character);
        } else {
            return Err(NotPlain::Character(character));
        }
    }
    Err(NotPlain::Unfinished)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is in brackets.
    fn shown(text: &str, syntax: Syntax) -> Option<String> {
        let part = |Words { words, operator, .. }| format!("[{}]{operator}", words.join("]["));
        Some(split(text, syntax).ok()?.into_iter().map(part).collect())
    }

    #[test]
    fn words_and_operators_are_split() {
        for syntax in [Syntax::Posix, Syntax::PowerShell, Syntax::Cmd] {
            let split = shown(" git add 한글.txt&&git commit -m \"a; b\" | x --y=\"\" HEAD~1 \n", syntax);
            assert_eq!(split.as_deref(), Some("[git][add][한글.txt]&&[git][commit][-m][a; b]|[x][--y=][HEAD~1]"));
        }
        assert_eq!(shown("a 'b $c'\"d\";\n\ne\nf;", Syntax::Posix).as_deref(), Some("[a][b $cd];[e];[f]"));
        assert_eq!(shown("a .\\b 'c\"$d'\r\ne", Syntax::PowerShell).as_deref(), Some("[a][.\\b][c\"$d];[e]"));
        assert_eq!(shown("a & b", Syntax::Cmd).as_deref(), Some("[a]&[b]"));
    }

    #[test]
    fn a_backslash_does_not_escape_the_closing_quote() {
        assert_eq!(Syntax::Cmd.quote(r"C:\PROGRA~1\"), r#""C:\PROGRA~1\\""#);
    }

    #[test]
    fn all_else_is_refused() {
        let everywhere = [
            "", "a > b", "a 2>&1b", "a b2>&1", "2>&1 a", "a (b)", "a $b", "a *", "a {b}", "a #b", "a \"b", "a &&",
            "| a", "a\0",
        ];
        let only_there: [(Syntax, &[&str]); 3] = [
            (Syntax::Posix, &["a &", "a \"$b\"", "a \"`b`\"", "a\\ b", "a ~", "a =b", "a |& b", "a ;; b", "a\rb"]),
            (Syntax::PowerShell, &["& a", "'a' b", "a 'b’; c'", "a –b", "a @b", "a 'b''c'", "a --% b", "a b,c"]),
            (Syntax::Cmd, &["a %b%", "a \"%b%\"", "a ^b", "a \"b&c\"", "a; b", "a\nb", "a \"b\\\"", "a 'b'"]),
        ];
        for (syntax, texts) in only_there {
            for text in texts.iter().chain(&everywhere) {
                assert_eq!(shown(text, syntax), None, "{text:?} in {syntax:?}");
            }
        }
    }
}
