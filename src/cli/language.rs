//! The language of the terminal.

use std::io::{self, IsTerminal};

use onputer_base::locale::Language;

/// The system's language, unless `ONPUTER_LANGUAGE` names another.
pub fn of_owner() -> Language {
    let mut wanted = std::env::var("ONPUTER_LANGUAGE").into_iter().chain(sys_locale::get_locales());
    wanted.find_map(|tag| Language::of_tag(&tag)).unwrap_or_default()
}

/// What goes to a pipe stays in English, since a script may be reading it.
pub fn of_output() -> Language {
    if io::stdout().is_terminal() { of_owner() } else { Language::English }
}
