//! Text as the bytes that a keyboard sends to a terminal.

use onputer_base::platform::InputMode;
use onputer_base::text::Charset;

use crate::ProcessError;

/// What the arrows, Home and End send, and what they send to a program that has asked for application keys.
const CURSOR_KEYS: [(&str, &str); 6] = [
    ("\x1b[A", "\x1bOA"),
    ("\x1b[B", "\x1bOB"),
    ("\x1b[C", "\x1bOC"),
    ("\x1b[D", "\x1bOD"),
    ("\x1b[H", "\x1bOH"),
    ("\x1b[F", "\x1bOF"),
];

/// After Enter, Ctrl+C, Ctrl+D or Ctrl+U, a terminal starts a new line of input.
const LINE_ENDING_KEYS: &[u8] = b"\r\x03\x04\x15";

/// What a person's keyboard would send for this text.
pub fn encode(text: &str, has_application_keys: bool, charset: Charset) -> Result<Vec<u8>, ProcessError> {
    // Enter is a carriage return, which a terminal that collects lines turns back into a line feed.
    let mut text = text.replace("\r\n", "\r").replace('\n', "\r");
    if has_application_keys {
        for (usual, application) in CURSOR_KEYS {
            text = text.replace(usual, application);
        }
    }
    charset.encode(&text).map_err(ProcessError::UnencodableInput)
}

/// Refuses a line that is so long that the terminal would drop its end. The terminal already holds `begun_bytes` of the
/// first line.
pub fn check_lines(keys: &[u8], mode: InputMode, mut begun_bytes: usize) -> Result<(), ProcessError> {
    let Some(max_bytes) = mode.max_line_bytes else { return Ok(()) };
    for line in keys.split(|key| LINE_ENDING_KEYS.contains(key)) {
        if begun_bytes + line.len() > max_bytes {
            return Err(ProcessError::LineTooLong(max_bytes));
        }
        begun_bytes = 0;
    }
    Ok(())
}
