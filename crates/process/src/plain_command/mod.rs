//! A command line that only starts programs with fixed arguments, which is all that a rule of the owner's can cover.
//!
//! What runs under a rule is not the chat's text, but these words quoted anew, with each program's whole path. So no
//! alias, builtin or file in the working folder can take a program's place, and no shell can split the words otherwise.

#[cfg(fuzzing)]
pub mod fuzz;
mod words;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use onputer_base::text::{first_chars, printable};

use crate::{Shell, user_environment};
use words::{MERGE_ERRORS, SMART_QUOTES, Syntax, Words};

/// These act on the shell itself. Some systems have programs of their names, which would do nothing in their place.
const SHELL_BUILTINS: [&str; 16] = [
    "alias", "bg", "cd", "command", "fc", "fg", "getopts", "hash", "jobs", "read", "time", "type", "ulimit", "umask",
    "unalias", "wait",
];
/// cmd reads the arguments of a batch file once more, whichever shell has started it.
const SPECIAL_IN_BATCH_ARGUMENTS: &str = "%^&|<>\"!()\n";
const MAX_PARTS: usize = 32;
const SHOWN_NAME_CHARS: usize = 60;

#[derive(Clone, Debug)]
pub struct PlainCommand {
    pub parts: Vec<CommandPart>,
    syntax: Syntax,
}

#[derive(Clone, Debug)]
pub struct CommandPart {
    pub program: PathBuf,
    /// The program's name as it was written, and then its arguments.
    pub words: Vec<String>,
    merges_errors: bool,
    operator: &'static str,
}

/// Each message reads well after "because".
#[derive(Clone, Debug, thiserror::Error)]
pub enum NotPlain {
    #[error("it has the character {0:?}")]
    Character(char),
    #[error("a quote or an operator in it is unfinished")]
    Unfinished,
    #[error("`{0}` is no program on PATH")]
    NoProgram(String),
    #[error("it starts more than {MAX_PARTS} programs")]
    TooManyParts,
}

impl PlainCommand {
    pub fn parse(text: &str, shell: Shell, folder: &Path) -> Result<Self, NotPlain> {
        let syntax = Syntax::of(shell);
        let split = words::split(text, syntax)?;
        if split.len() > MAX_PARTS {
            return Err(NotPlain::TooManyParts);
        }
        let mut parts = Vec::new();
        for Words { words, merges_errors, operator } in split {
            let program = find_program(&words[0], folder, syntax)
                .ok_or_else(|| NotPlain::NoProgram(printable(first_chars(&words[0], SHOWN_NAME_CHARS))))?;
            let mut characters = words[1..].iter().flat_map(|word| word.chars());
            if has_extension(&program, &["cmd", "bat"])
                && let Some(special) = characters.find(|character| SPECIAL_IN_BATCH_ARGUMENTS.contains(*character))
            {
                return Err(NotPlain::Character(special));
            }
            parts.push(CommandPart { program, words, merges_errors, operator });
        }
        Ok(Self { parts, syntax })
    }

    /// The command line to run.
    pub fn with_whole_paths(&self) -> String {
        let mut pieces = Vec::new();
        let is_powershell = self.syntax == Syntax::PowerShell;
        let mut is_in_block = false;
        for CommandPart { program, words, merges_errors, operator } in &self.parts {
            if is_powershell {
                pieces.push("&".to_owned());
            }
            pieces.push(self.syntax.quote(&program.to_string_lossy()));
            pieces.extend(words[1..].iter().map(|word| self.syntax.quote(word)));
            if *merges_errors {
                pieces.push(MERGE_ERRORS.to_owned());
            }
            if is_in_block && *operator != "|" {
                pieces.push("}".to_owned());
                is_in_block = false;
            }
            // Windows PowerShell 5.1 has neither operator, and no rule covers the `if` that a chat would write instead.
            if is_powershell && matches!(*operator, "&&" | "||") {
                let comparison = if *operator == "&&" { "-eq" } else { "-ne" };
                pieces.push(format!("; if ($LASTEXITCODE {comparison} 0) {{"));
                is_in_block = true;
            } else {
                pieces.push((*operator).to_owned());
            }
        }
        pieces.join(" ")
    }
}

/// Looks where the shell would, except that a bare name is never taken from the working folder.
fn find_program(name: &str, folder: &Path, syntax: Syntax) -> Option<PathBuf> {
    // Looking for a file on another computer would hand that the user's sign-in.
    let is_remote = name.starts_with(['\\', '/']) && name[1..].starts_with(['\\', '/', '?']);
    if SHELL_BUILTINS.contains(&name) || name.contains('=') || is_remote {
        return None;
    }
    let path = user_environment::variable("PATH")?;
    let found = which::which_in(name, Some(path), folder).ok()?;
    let is_program = cfg!(unix) || has_extension(&found, &["exe", "com", "cmd", "bat"]);
    let can_be_quoted = found.to_str()?.chars().all(|character| match syntax {
        Syntax::Posix => true,
        Syntax::PowerShell => !SMART_QUOTES.contains(character),
        Syntax::Cmd => syntax.is_quotable(character, '"'),
    });
    if found.is_absolute() && is_program && can_be_quoted { Some(found.components().collect()) } else { None }
}

fn has_extension(program: &Path, extensions: &[&str]) -> bool {
    let extension = program.extension().and_then(OsStr::to_str).unwrap_or_default();
    extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
