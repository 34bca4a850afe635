//! Typing into a process's terminal.

use std::time::Instant;

use onputer_base::platform::{InputMode, TerminalSettings};
use onputer_base::text::Charset;
use tokio::sync::mpsc::error::TrySendError;

use crate::child::InputChannel;
use crate::output::Output;
use crate::passwords::{self, Passwords, TypedLine};
use crate::{ProcessError, keys};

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
pub struct TypedInput {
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

    /// Whether this text would be typed in plain sight now. A program that edits its own line, as a REPL does, turns
    /// echo off too, and cannot be told from one that reads a password key by key.
    pub fn would_show(&self, text: &str, output: &mut Output) -> bool {
        let mode = self.settings.input_mode();
        let line = output.terminal().map(|terminal| terminal.cursor_line()).unwrap_or_default();
        mode.echoes && InputKind::of(mode, &line) != InputKind::Password && !self.passwords.are_in(text)
    }

    /// Types the text, and then the end of input if `closes`.
    pub fn type_in(
        &mut self,
        text: &str,
        closes: bool,
        charset: Charset,
        output: &mut Output,
    ) -> Result<TypedInput, ProcessError> {
        output.publish();
        let terminal = output.terminal().ok_or(ProcessError::ProcessEnded)?;
        let has_application_keys = terminal.has_application_keys();
        let was_at_prompt = terminal.is_at_prompt();
        let mode = self.settings.input_mode();
        let input_kind = InputKind::of(mode, &terminal.cursor_line());
        let whole = if closes { self.with_end_of_input(text) } else { text.to_owned() };
        let keys = keys::encode(&whole, has_application_keys, charset)?;
        let begun_bytes = if input_kind == self.input_kind { self.line.bytes() } else { 0 };
        keys::check_lines(&keys, mode, begun_bytes)?;
        self.send(keys)?;

        if !whole.is_empty() {
            self.is_in_line = !closes && !text.ends_with(['\r', '\n']);
        }
        let lines = self.follow_line(&whole, input_kind);
        let was_password = input_kind == InputKind::Password;
        if was_password {
            let added = self.passwords.add(lines, &output.end.text);
            output.add_secrets(added);
        }
        let position = output.end.total_bytes;
        Ok(TypedInput { at: Instant::now(), position, screen: output.screen(), was_at_prompt, was_password })
    }
}
