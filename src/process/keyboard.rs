//! Typing into a process's terminal.

use std::time::Instant;

use tokio::sync::mpsc::error::TrySendError;

use super::{Process, ProcessError, child::InputChannel};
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

/// A shorter password would be masked wherever its few letters occur.
const MIN_PASSWORD_CHARS: usize = 4;
/// Each costs a search of all later output, and a program that takes more with echo off is not asking for passwords.
const MAX_PASSWORDS: usize = 32;

pub struct Keyboard {
    channel: InputChannel,
    settings: TerminalSettings,
    passwords: Vec<String>,
    /// Something has been typed since the last Enter.
    is_in_line: bool,
}

/// How things stood when something was typed.
pub struct Typed {
    pub at: Instant,
    /// The size of the output so far.
    pub position: u64,
    pub screen: Option<String>,
    pub was_at_prompt: bool,
    /// The terminal itself was hiding a line, so no echo of it will come.
    pub was_password: bool,
}

impl Keyboard {
    pub fn new(channel: InputChannel, settings: TerminalSettings) -> Self {
        Self { channel, settings, passwords: Vec::new(), is_in_line: false }
    }

    /// After half a line, a terminal takes the key for the end of that line, and needs it again.
    fn with_end_of_input(&self, text: &str) -> String {
        let is_in_line = if text.is_empty() { self.is_in_line } else { !text.ends_with(['\r', '\n']) };
        let end_of_line = if is_in_line { TerminalSettings::END_OF_LAST_LINE } else { "" };
        [text, end_of_line, TerminalSettings::END_OF_INPUT].concat()
    }

    /// Gives those lines that were not known yet.
    fn remember_passwords<'a>(&mut self, text: &'a str) -> Vec<&'a str> {
        let mut added = Vec::new();
        for line in text.split(['\r', '\n']).filter(|line| line.chars().count() >= MIN_PASSWORD_CHARS) {
            if self.passwords.len() < MAX_PASSWORDS && !self.passwords.iter().any(|known| known == line) {
                self.passwords.push(line.to_owned());
                added.push(line);
            }
        }
        added
    }

    pub fn send(&self, keys: Vec<u8>) -> Result<(), ProcessError> {
        self.channel.try_send(keys).map_err(|error| match error {
            TrySendError::Full(_) => ProcessError::InputNotRead,
            TrySendError::Closed(_) => ProcessError::ProcessEnded,
        })
    }
}

impl Process {
    /// Whether this text would be typed in plain sight now. A program that edits its own line, as a REPL does, turns
    /// echo off too, and cannot be told from one that reads a password key by key.
    pub fn would_show(&self, text: &str) -> bool {
        self.keyboard.lock().as_ref().is_some_and(|keyboard| {
            keyboard.settings.input_mode().echoes && !keyboard.passwords.iter().any(|password| text.contains(password))
        })
    }

    /// Types the text, and then the end of input if `closes`.
    pub fn type_in(&self, text: &str, closes: bool) -> Result<Typed, ProcessError> {
        let mut keyboard = self.keyboard.lock();
        let keyboard = match keyboard.as_mut() {
            Some(keyboard) => keyboard,
            None if self.has_terminal() => return Err(ProcessError::ProcessEnded),
            None => return Err(ProcessError::NoTerminal),
        };
        let mut output = self.output.lock();
        output.publish();
        let terminal = output.terminal().ok_or(ProcessError::ProcessEnded)?;
        let (has_application_keys, was_at_prompt) = (terminal.has_application_keys(), terminal.is_at_prompt());
        let mode = keyboard.settings.input_mode();
        let whole = if closes { keyboard.with_end_of_input(text) } else { text.to_owned() };
        keyboard.send(keys(&whole, mode, has_application_keys, self.manner.unwrap_or_default().charset)?)?;

        if !whole.is_empty() {
            keyboard.is_in_line = !closes && !text.ends_with(['\r', '\n']);
        }
        let was_password = !mode.echoes && mode.max_line_bytes.is_some();
        if was_password {
            // The program may print it, in a trace or an error.
            output.add_secrets(&keyboard.remember_passwords(text));
        }
        let position = output.end().total_bytes;
        Ok(Typed { at: Instant::now(), position, screen: output.screen(), was_at_prompt, was_password })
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
