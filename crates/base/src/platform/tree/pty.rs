//! Pseudo-terminals on Linux and macOS.

use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Winsize};

use super::InputMode;

/// The longest line that a terminal collects, without the line's end.
const MAX_LINE_BYTES: usize = if cfg!(target_os = "linux") { 4095 } else { 1023 };

pub struct Pty {
    pub ours: OwnedFd,
    pub programs: OwnedFd,
}

impl Pty {
    pub fn open(columns: u16, rows: u16) -> io::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        // Only Linux can set this at once, before another thread has started a child that would inherit the terminal.
        #[cfg(target_os = "linux")]
        let flags = flags | OpenptFlags::CLOEXEC;
        let ours = pty::openpt(flags)?;
        fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
        pty::grantpt(&ours)?;
        pty::unlockpt(&ours)?;
        let name = pty::ptsname(&ours, Vec::new())?;
        let programs = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        termios::tcsetwinsize(&programs, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
        let mut settings = termios::tcgetattr(&programs)?;
        // Without this, erasing a Korean letter would erase one of its three bytes.
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&programs, OptionalActions::Now, &settings)?;
        Ok(Self { ours, programs })
    }
}

pub struct TerminalSettings(pub(super) OwnedFd);

impl TerminalSettings {
    /// What ends a program's input, typed at the start of a line.
    pub const END_OF_INPUT: &str = "\x04";
    /// What hands over a last line that has no Enter.
    pub const END_OF_LAST_LINE: &str = "\x04";
    pub const FIRST_MODE: InputMode = InputMode { echoes: true, max_line_bytes: Some(MAX_LINE_BYTES) };

    pub fn input_mode(&self) -> InputMode {
        let modes = termios::tcgetattr(&self.0).map_or(LocalModes::empty(), |settings| settings.local_modes);
        let max_line_bytes = if modes.contains(LocalModes::ICANON) { Some(MAX_LINE_BYTES) } else { None };
        InputMode { echoes: modes.contains(LocalModes::ECHO), max_line_bytes }
    }
}
