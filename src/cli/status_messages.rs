//! Telling the owner what has happened to the running server.

use std::io::{self, IsTerminal};

use onputer_base::locale::Phrase;

use super::language;

/// In a terminal, the message is said in the owner's language. Otherwise it goes to the log.
pub fn tell(message: &Phrase) {
    if io::stdout().is_terminal() {
        say!("{}", message.in_language(language::of_owner()));
    } else {
        tracing::info!("{message}");
    }
}

pub fn warn(warning: &Phrase) {
    if io::stdout().is_terminal() {
        say!("\n{}\n", warning.in_language(language::of_owner()));
    } else {
        tracing::warn!("{warning}");
    }
}
