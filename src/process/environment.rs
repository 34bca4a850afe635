//! The variables that a command gets on top of the user's own.

use super::{Launch, Manner};
use crate::text::Charset;

pub fn for_command(launch: Launch, manner: Manner) -> Launch {
    match python_encoding(manner.charset) {
        Some(encoding) => launch.with_variable("PYTHONIOENCODING", encoding),
        None => launch,
    }
}

/// On Windows, Python writes to a pipe in the system's code page, whatever the console's is. It is told to write what
/// the output is read as, and not to fail on a character that it cannot write.
fn python_encoding(charset: Charset) -> Option<String> {
    if charset == Charset::default() {
        return Some("utf-8:surrogateescape".to_owned());
    }
    Some(format!("cp{}:backslashreplace", charset.legacy_code_page()?))
}
