//! Telling the model why a command went wrong, where its output alone would not, and what to try.

use crate::process::Live;

/// `page` is the output that the result shows, and `end` is the last of the whole output.
pub fn notice(live: &Live, page: &str, end: &str) -> Option<String> {
    let manner = live.manner?;
    let shows_damage = page.contains(char::REPLACEMENT_CHARACTER) || end.contains(char::REPLACEMENT_CHARACTER);
    if live.has_undecodable_bytes && shows_damage {
        let other = if manner.charset.legacy_code_page().is_some() { "utf-8" } else { "cp949" };
        return Some(format!(
            "Some output is not valid {}; if it is text, pass run_command its `encoding`, such as \"{other}\".",
            manner.charset
        ));
    }
    None
}
