//! Typing into a process's terminal.

use std::time::Instant;

use tokio::sync::mpsc::error::TrySendError;

use onputer_base::{
    platform::{InputMode, TerminalSettings},
    text::Charset,
};

use crate::{
    Process, ProcessError,
    child::InputChannel,
    passwords::{self, Passwords, TypedLine},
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

/// After Enter, Ctrl+C, Ctrl+D or Ctrl+U, a terminal starts a new line of input.
const LINE_ENDING_KEYS: &[u8] = b"\r\x03\x04\x15";

/// What a program seems to be reading.
#[derive(Clone, Copy, PartialEq, Eq)]
enum InputKind {
    Lines,
    Keys,
    Password,
}

impl InputKind {
    fn of(mode: InputMode, cursor_line: &str) -> Self {
        let collects_lines = mode.max_line_bytes.is_some();
        if (collects_lines && !mode.echoes) || passwords::is_prompt(cursor_line) {
            Self::Password
        } else if collects_lines {
            Self::Lines
        } else {
            Self::Keys
        }
    }
}

pub struct Keyboard {
    channel: InputChannel,
    settings: TerminalSettings,
    passwords: Passwords,
    line: TypedLine,
    /// What the program was reading when `line` was typed.
    input_kind: InputKind,
    /// Whether something has been typed since the last Enter.
    is_in_line: bool,
}

/// How things stood when something was typed.
pub struct Typed {
    pub at: Instant,
    /// The size of the output so far.
    pub position: u64,
    pub screen: Option<String>,
    pub was_at_prompt: bool,
    /// Whether the text was typed to a password prompt, so that no echo of it will be seen.
    pub was_password: bool,
}

impl Keyboard {
    pub fn new(channel: InputChannel, settings: TerminalSettings) -> Self {
        Self {
            channel,
            settings,
            passwords: Passwords::default(),
            line: TypedLine::default(),
            input_kind: InputKind::Lines,
            is_in_line: false,
        }
    }

    /// Adds the keys that end a program's input. After half a line, a terminal takes such a key for the end of that
    /// line only, so the line is ended first.
    fn with_end_of_input(&self, text: &str) -> String {
        let is_in_line = if text.is_empty() { self.is_in_line } else { !text.ends_with(['\r', '\n']) };
        let end_of_line = if is_in_line { TerminalSettings::END_OF_LAST_LINE } else { "" };
        [text, end_of_line, TerminalSettings::END_OF_INPUT].concat()
    }

    /// Gives the lines that the text ends or adds to. What was typed to another kind of prompt is no part of them.
    fn follow_line(&mut self, text: &str, input_kind: InputKind) -> Vec<String> {
        if input_kind != self.input_kind {
            self.line = TypedLine::default();
            self.input_kind = input_kind;
        }
        self.line.type_in(text)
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
        let keyboard = self.keyboard.lock();
        let Some(keyboard) = &*keyboard else { return false };
        let mode = keyboard.settings.input_mode();
        let line = self.output.lock().terminal().map(|terminal| terminal.cursor_line()).unwrap_or_default();
        mode.echoes && InputKind::of(mode, &line) != InputKind::Password && !keyboard.passwords.are_in(text)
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
        let has_application_keys = terminal.has_application_keys();
        let was_at_prompt = terminal.is_at_prompt();
        let mode = keyboard.settings.input_mode();
        let input_kind = InputKind::of(mode, &terminal.cursor_line());
        let whole = if closes { keyboard.with_end_of_input(text) } else { text.to_owned() };
        let keys = keys(&whole, has_application_keys, self.manner.unwrap_or_default().charset)?;
        let begun_bytes = if input_kind == keyboard.input_kind { keyboard.line.bytes() } else { 0 };
        check_lines(&keys, mode, begun_bytes)?;
        keyboard.send(keys)?;

        if !whole.is_empty() {
            keyboard.is_in_line = !closes && !text.ends_with(['\r', '\n']);
        }
        let lines = keyboard.follow_line(&whole, input_kind);
        let was_password = input_kind == InputKind::Password;
        if was_password {
            let added = keyboard.passwords.add(lines, &output.end().text);
            output.add_secrets(added);
        }
        let position = output.end().total_bytes;
        Ok(Typed { at: Instant::now(), position, screen: output.screen(), was_at_prompt, was_password })
    }
}

/// What a person's keyboard would send for this text.
pub fn keys(text: &str, has_application_keys: bool, charset: Charset) -> Result<Vec<u8>, ProcessError> {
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
