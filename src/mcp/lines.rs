//! The framing of MCP over standard input and output: one message on each line.

use std::io::{self, BufRead, Read, Write};

pub enum Line {
    Message(Vec<u8>),
    /// The line was above the limit, and has been skipped.
    TooLong,
}

/// The next line that is not blank. `None` once the input has ended or broken.
pub fn read(max_bytes: usize) -> Option<Line> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(max_bytes as u64 + 1).read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
        if line.len() > max_bytes && !line.ends_with(b"\n") {
            input.skip_until(b'\n').ok()?;
            return Some(Line::TooLong);
        }
        // PowerShell puts a byte-order mark before piped text.
        let message = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !message.is_empty() {
            return Some(Line::Message(message.to_vec()));
        }
    }
}

/// Sends one message, which must hold no line break.
pub fn write(message: &[u8]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(&[message, b"\n"].concat())?;
    output.flush()
}
