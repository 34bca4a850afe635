//! Typing into a process's terminal.

use tokio::sync::mpsc::error::TrySendError;

use super::{ProcessError, child::InputChannel};
use crate::{
    platform::{InputMode, TerminalSettings},
    text::Charset,
};

/// What the arrows, Home and End send, and what they send to a program that has asked for application keys.
const CURSOR_KEYS: [(&str, &str); 6] = [
    ("\x1b[A", "\x1bOA"),
    ("\x1b[B", "\x1bOB"),
    ("\x1b[C", "\x1bOC"),
    ("\x1b[D", "\x1bOD"),
    ("\x1b[H", "\x1bOH"),
    ("\x1b[F", "\x1bOF"),
];

pub struct Keyboard {
    pub channel: InputChannel,
    pub settings: TerminalSettings,
}

impl Keyboard {
    pub fn send(&self, keys: Vec<u8>) -> Result<(), ProcessError> {
        self.channel.try_send(keys).map_err(|error| match error {
            TrySendError::Full(_) => ProcessError::InputNotRead,
            TrySendError::Closed(_) => ProcessError::ProcessEnded,
        })
    }
}

/// What a person's keyboard would send for this text.
pub fn keys(
    text: &str,
    mode: InputMode,
    has_application_keys: bool,
    charset: Charset,
) -> Result<Vec<u8>, ProcessError> {
    // Enter is a carriage return, which a terminal that collects lines turns back into a line feed.
    let mut text = text.replace("\r\n", "\r").replace('\n', "\r");
    if has_application_keys {
        for (usual, application) in CURSOR_KEYS {
            text = text.replace(usual, application);
        }
    }
    let keys = charset.encode(&text).map_err(ProcessError::UnencodableInput)?;
    if let Some(max_bytes) = mode.max_line_bytes
        && keys.split(|key| *key == b'\r').any(|line| line.len() > max_bytes)
    {
        return Err(ProcessError::LineTooLong(max_bytes));
    }
    Ok(keys)
}
