//! Why the sandbox cannot be used.

use std::io;

use onputer_base::locale::Phrase;

/// Each message reads well after "because".
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.phrase())]
pub enum Unavailable {
    TurnedOff,
    /// Holds the build of Windows.
    OldWindows(String),
    NotInstalled,
    BubblewrapFails(String),
    SeatbeltFails(String),
    ContainerFails(String),
    Untried(String),
    /// Holds what a confined program could do in the trial, and must not.
    Leaks(&'static str),
    /// Holds what a confined program could not do in the trial, and has to.
    TooTight(&'static str),
    /// Holds the seconds that a start may take.
    TooSlow(u64),
    /// Why a sandbox that works has no network.
    OpensOwnPorts,
    GitBash,
    WholeDrive,
    UntriedDrive,
    HoldsHome,
    HoldsStartupFiles,
    HoldsOwnFiles,
    HoldsOwnProgram,
    UnreadableRoot,
    /// Holds the seconds after which the search for private files gave up.
    TooLarge(u64),
    TooManyPrivateFiles(usize),
}

impl Unavailable {
    /// Something that the sandbox or its trial needs, such as a scratch folder, could not be made.
    pub(super) fn unprepared(error: io::Error) -> Self {
        Self::Untried(error.to_string())
    }

    pub fn phrase(&self) -> Phrase {
        match self {
            Self::TurnedOff => Phrase::new("sandbox-turned-off"),
            Self::OldWindows(build) => Phrase::new("sandbox-old-windows").with("build", build),
            Self::NotInstalled => Phrase::new("sandbox-not-installed"),
            Self::BubblewrapFails(detail) => Phrase::new("sandbox-bubblewrap-fails").with("detail", detail),
            Self::SeatbeltFails(detail) => Phrase::new("sandbox-seatbelt-fails").with("detail", detail),
            Self::ContainerFails(detail) => Phrase::new("sandbox-container-fails").with("detail", detail),
            Self::Untried(detail) => Phrase::new("sandbox-untried").with("detail", detail),
            Self::Leaks(detail) => Phrase::new("sandbox-leaks").with("detail", detail),
            Self::TooTight(detail) => Phrase::new("sandbox-too-tight").with("detail", detail),
            Self::TooSlow(seconds) => Phrase::new("sandbox-too-slow").with("seconds", seconds),
            Self::OpensOwnPorts => Phrase::new("sandbox-opens-own-ports"),
            Self::GitBash => Phrase::new("sandbox-git-bash"),
            Self::WholeDrive => Phrase::new("sandbox-whole-drive"),
            Self::UntriedDrive => Phrase::new("sandbox-untried-drive"),
            Self::HoldsHome => Phrase::new("sandbox-holds-home"),
            Self::HoldsStartupFiles => Phrase::new("sandbox-holds-startup-files"),
            Self::HoldsOwnFiles => Phrase::new("sandbox-holds-own-files"),
            Self::HoldsOwnProgram => Phrase::new("sandbox-holds-own-program"),
            Self::UnreadableRoot => Phrase::new("sandbox-unreadable-root"),
            Self::TooLarge(seconds) => Phrase::new("sandbox-too-large").with("seconds", seconds),
            Self::TooManyPrivateFiles(most) => Phrase::new("sandbox-too-many-private-files").count(most),
        }
    }
}
