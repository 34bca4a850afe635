//! What `scripts/fuzz` runs on each command line. No shell is started.

use super::words::{Syntax, Words, split};

/// `posix_words` is another program's idea of how a POSIX shell splits a command.
pub fn exercise(line: &str, posix_words: fn(&str) -> Option<Vec<String>>) {
    for syntax in [Syntax::Posix, Syntax::PowerShell, Syntax::Cmd] {
        let Ok(parts) = split(line, syntax) else { continue };
        if let (Syntax::Posix, [only]) = (syntax, &parts[..])
            && !line.contains([';', '>'])
        {
            assert_eq!(posix_words(line.trim_ascii()).as_ref(), Some(&only.words));
        }
        for Words { words, .. } in parts {
            let quoted = Vec::from_iter(words.iter().map(|word| syntax.quote(word))).join(" ");
            match syntax {
                Syntax::Posix => assert_eq!(posix_words(&quoted), Some(words)),
                Syntax::PowerShell => assert_eq!(powershell_words(&quoted), words),
                Syntax::Cmd => assert_eq!(windows_arguments(&quoted), words),
            }
        }
    }
}

/// Each word is in single quotes, of which PowerShell knows five kinds. A doubled one stands for itself.
fn powershell_words(line: &str) -> Vec<String> {
    let is_quote = |character: &char| "'‘’‚‛".contains(*character);
    let mut words = Vec::new();
    let mut rest = line.chars().peekable();
    while rest.next_if(is_quote).is_some() {
        let mut word = String::new();
        while let Some(character) = rest.next() {
            if is_quote(&character) && rest.next_if(is_quote).is_none() {
                break;
            }
            word.push(character);
        }
        words.push(word);
        rest.next_if_eq(&' ');
    }
    words
}

/// Microsoft's C runtime halves the backslashes before a quote, and an odd one makes that quote a character.
fn windows_arguments(line: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), String::new(), false);
    let mut backslashes = 0;
    for character in line.chars() {
        match character {
            ' ' | '\t' if !is_quoted => words.push(std::mem::take(&mut word)),
            '"' => {
                word.truncate(word.len() - usize::div_ceil(backslashes, 2));
                if backslashes % 2 == 1 { word.push('"') } else { is_quoted = !is_quoted }
            }
            _ => word.push(character),
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    words.push(word);
    words
}
