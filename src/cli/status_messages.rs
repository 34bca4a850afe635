//! Telling the owner what has happened to the running server.

use std::io::{self, IsTerminal};

use onputer_base::locale::Phrase;

use super::language;

/// In a terminal, the news is said in the owner's language. Otherwise it goes to the log.
pub fn tell(news: &Phrase) {
    if io::stdout().is_terminal() {
        say!("{}", news.in_language(language::of_owner()));
    } else {
        tracing::info!("{news}");
    }
}

pub fn warn(warning: &Phrase) {
    if io::stdout().is_terminal() {
        say!("\n{}\n", warning.in_language(language::of_owner()));
    } else {
        tracing::warn!("{warning}");
    }
}
