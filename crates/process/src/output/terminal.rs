//! What a person would read in a terminal. The emulator is avt's.

use std::mem;

use avt::ansi::{EdScope, Function};
use avt::{Observation, Parser, Row, Screen, ScreenKind};

use crate::launch::{TERMINAL_COLUMNS, TERMINAL_ROWS};

const ESCAPE: char = '\x1b';
/// Questions and their answers. Programs wait for these, and avt gives none.
const QUESTIONS: [(&str, &str); 8] = [
    // Where is the cursor?
    ("\x1b[6n", "\x1b[<row>;<column>R"),
    // Is the terminal in order?
    ("\x1b[5n", "\x1b[0n"),
    // What kind of terminal is this?
    ("\x1b[c", "\x1b[?1;2c"),
    ("\x1b[0c", "\x1b[?1;2c"),
    // Which version is it?
    ("\x1b[>c", "\x1b[>0;0;0c"),
    ("\x1b[>0c", "\x1b[>0;0;0c"),
    // How large is the window, and the screen?
    ("\x1b[18t", "\x1b[8;<rows>;<columns>t"),
    ("\x1b[19t", "\x1b[9;<rows>;<columns>t"),
];
const MAX_MODE_DIGITS: usize = 5;

/// What the text from an escape on begins with.
enum Question {
    Whole { answer: String },
    Unfinished,
    None,
}

impl Question {
    fn at_start_of(text: &str) -> Self {
        if let Some((_, answer)) = QUESTIONS.iter().find(|(code, _)| text.starts_with(code)) {
            Self::Whole { answer: (*answer).to_owned() }
        } else if QUESTIONS.iter().any(|(code, _)| code.starts_with(text)) {
            Self::Unfinished
        } else {
            Self::about_a_mode(text)
        }
    }

    /// `ESC[?2026$p` asks whether mode 2026 is set. The answer is that the mode is unknown, so a program does without.
    fn about_a_mode(text: &str) -> Self {
        let Some(body) = text.strip_prefix("\x1b[") else { return Self::None };
        let digits = body.strip_prefix('?').unwrap_or(body);
        let end = &digits[digits.bytes().take(MAX_MODE_DIGITS).take_while(u8::is_ascii_digit).count()..];
        if end.starts_with("$p") {
            Self::Whole { answer: format!("{};0$y", &text[..text.len() - end.len()]) }
        } else if "$p".starts_with(end) {
            Self::Unfinished
        } else {
            Self::None
        }
    }
}

pub struct Terminal {
    parser: Parser,
    emulator: avt::Terminal,
    /// The start of what may turn out to be a question.
    held: String,
    answers: String,
    /// Whether the cursor has gone back to the start of its line, and has not left that line since.
    is_redrawing: bool,
}

/// Collects the rows that scroll off the top, which can no longer change.
struct ScrolledOff<'a>(&'a mut String);

impl avt::Observer for ScrolledOff<'_> {
    type Output = ();

    fn evicted(&mut self, _: &mut Observation<'_>, row: &Row) {
        push_row(self.0, row);
    }

    fn end(&mut self, _: &mut Observation<'_>) {}
}

impl Default for Terminal {
    fn default() -> Self {
        Self {
            parser: Parser::new(),
            emulator: avt::Terminal::new(TERMINAL_COLUMNS.into(), TERMINAL_ROWS.into()).expect("the size is not zero"),
            held: String::new(),
            answers: String::new(),
            is_redrawing: false,
        }
    }
}

impl Terminal {
    /// Gives the text that can no longer change.
    pub fn feed(&mut self, text: &str) -> String {
        let text = mem::take(&mut self.held) + text;
        let mut finished = String::new();
        let mut drawn = 0;
        for (at, _) in text.match_indices(ESCAPE) {
            let rest = &text[at..];
            match Question::at_start_of(rest) {
                Question::Whole { answer } => {
                    self.draw(&text[drawn..at], &mut finished);
                    drawn = at;
                    self.answer(&answer);
                }
                Question::Unfinished => rest.clone_into(&mut self.held),
                Question::None => {}
            }
        }
        self.draw(&text[drawn..text.len() - self.held.len()], &mut finished);
        finished
    }

    /// The text that has not scrolled away yet. What a full-screen program draws is no part of it.
    pub fn unfinished(&self) -> String {
        if self.shows_other_screen() {
            text_of(self.emulator.primary_screen(), None)
        } else if self.is_full_screen() {
            String::new()
        } else {
            self.visible_text()
        }
    }

    /// Gives what stays on view once the program has ended, and starts afresh.
    pub fn take_rest(&mut self) -> String {
        let mut rest = self.visible_text();
        if self.shows_other_screen() {
            let before = self.unfinished();
            if !before.is_empty() {
                rest = format!("{before}\n{rest}");
            }
        }
        self.emulator.execute([Function::Ed(EdScope::All), Function::Cup(1, 1)]);
        self.parser = Parser::new();
        self.held.clear();
        rest
    }

    /// Gives the whole screen, but only while a full-screen program has the terminal.
    pub fn screen(&self) -> Option<String> {
        if self.is_full_screen() { Some(text_of(self.emulator.screen(), None)) } else { None }
    }

    pub fn cursor_line(&self) -> String {
        let line = self.emulator.screen().line_at(self.emulator.cursor().row.cast_signed());
        line.iter().flat_map(|line| line.rows()).flat_map(Row::chars).collect()
    }

    pub fn is_redrawing(&self) -> bool {
        self.is_redrawing
    }

    /// Whether the terminal looks as if its program waits for input.
    pub fn is_at_prompt(&self) -> bool {
        self.emulator.cursor().col > 0 || self.is_full_screen()
    }

    /// In this mode the arrow keys send other codes.
    pub fn has_application_keys(&self) -> bool {
        self.emulator.cursor_key_app_mode()
    }

    pub fn take_answers(&mut self) -> String {
        mem::take(&mut self.answers)
    }

    fn shows_other_screen(&self) -> bool {
        self.emulator.active_screen_kind() != ScreenKind::Primary
    }

    /// A few programs, such as top, paint over the ordinary screen. They take the keys and hide the cursor.
    fn is_full_screen(&self) -> bool {
        self.shows_other_screen() || (self.has_application_keys() && !self.emulator.cursor().visible)
    }

    fn visible_text(&self) -> String {
        text_of(self.emulator.screen(), Some(self.emulator.cursor()))
    }

    /// Runs the emulator's functions one at a time, since avt keeps every row that scrolls off until the end of a call.
    fn draw(&mut self, text: &str, finished: &mut String) {
        for mut function in self.parser.feed(text) {
            match &mut function {
                Function::Cr => self.is_redrawing = true,
                Function::Lf => self.is_redrawing = false,
                // Eight bytes could otherwise stand for 65,535 characters.
                Function::Rep(count) => *count = TERMINAL_COLUMNS.min(*count),
                // Clearing scrolls the text off, where a reset would lose it.
                Function::Ris => self.emulator.execute_with(Function::Ed(EdScope::All), ScrolledOff(finished)),
                _ => {}
            }
            self.emulator.execute_with(function, ScrolledOff(finished));
        }
    }

    fn answer(&mut self, answer: &str) {
        let cursor = self.emulator.cursor();
        let column = (cursor.col + 1).min(TERMINAL_COLUMNS.into());
        self.answers += &answer
            .replace("<row>", &(cursor.row + 1).to_string())
            .replace("<column>", &column.to_string())
            .replace("<rows>", &TERMINAL_ROWS.to_string())
            .replace("<columns>", &TERMINAL_COLUMNS.to_string());
    }
}

/// A row that wraps goes on in the next, so that a long line, and a secret in it, stays whole.
fn push_row(text: &mut String, row: &Row) {
    let used = row.cells().iter().rposition(|cell| cell.char() != ' ').map_or(0, |last| last + 1);
    let cells = if row.wraps_to_next() { row.cells() } else { &row.cells()[..used] };
    text.extend(cells.iter().filter(|cell| cell.width() > 0).map(avt::Cell::char));
    if !row.wraps_to_next() {
        text.push('\n');
    }
}

/// Gives the screen's text down to the last row that has any, or down to the cursor if that is further.
fn text_of(screen: Screen<'_>, cursor: Option<avt::Cursor>) -> String {
    let mut text = String::new();
    let mut end = 0;
    for (number, row) in screen.visible_rows().enumerate() {
        let start = text.len();
        push_row(&mut text, row);
        let written = text[start..].trim_end().len();
        if written > 0 {
            end = start + written;
        }
        if let Some(cursor) = cursor
            && cursor.row == number
        {
            let before: String =
                row.cells().iter().take(cursor.col).filter(|cell| cell.width() > 0).map(avt::Cell::char).collect();
            if before.len() >= written && !row.wraps_to_next() {
                text.replace_range(start.., &format!("{before}\n"));
                end = start + before.len();
            }
        }
    }
    text.truncate(end);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(raw: &str, expected: &str) {
        let mut whole = Terminal::default();
        assert_eq!(whole.feed(raw) + &whole.take_rest(), expected);
        let mut split = Terminal::default();
        let text: String = raw.chars().map(|character| split.feed(&character.to_string())).collect();
        assert_eq!(text + &split.take_rest(), expected, "a character at a time");
    }

    #[test]
    fn the_text_is_what_a_person_would_read() {
        check("\x1b[31m빨강\x1b[0m\r\n\r\n>>> ", "빨강\n\n>>> ");
        check("a 1%\r\nb 1%\r\n\x1b[2Aa 9%\r\n\x1b[Kb 끝\r\n", "a 9%\nb 끝\n");
        check("kept\r\n\x1b[H\x1b[2J\x1b[3Jalso\r\n\x1bcnew", "kept\nalso\nnew");
        check("before\r\n\x1b[?1049hpainted\x1b[?1049lafter", "before\nafter");
        check("before\r\n\x1b[?1049h\x1b[Hpainted", "before\npainted");
    }

    #[test]
    fn lines_stay_whole_however_long_and_however_many() {
        let lines: String = (0..100).map(|number| format!("{number}{}\n", "한글 a".repeat(number))).collect();
        check(&lines.replace('\n', "\r\n"), &lines);
    }

    #[test]
    fn a_question_about_a_mode_may_come_in_pieces() {
        let mut terminal = Terminal::default();
        for character in "\x1b[?2026$p\x1b[?25l\x1b[4$p".chars() {
            terminal.feed(&character.to_string());
        }
        assert_eq!(terminal.take_answers(), "\x1b[?2026;0$y\x1b[4;0$y");
    }

    #[test]
    fn a_question_is_answered_for_the_moment_at_which_it_was_asked() {
        let mut terminal = Terminal::default();
        for piece in ["\r\n한\x1b[", "6nmore\x1b[5n\x1b", "[c"] {
            terminal.feed(piece);
        }
        assert_eq!(terminal.take_answers(), "\x1b[2;3R\x1b[0n\x1b[?1;2c");
        assert_eq!(terminal.unfinished(), "\n한more");
    }
}
