//! The programs that can confine another, one for each system.

use std::time::Duration;

use super::{SandboxRules, Unavailable, container};
use crate::{Program, Shell};

#[derive(Clone, Debug, PartialEq)]
pub enum Engine {
    Bubblewrap(Program),
    Seatbelt(Program),
    /// Another build is another engine, so an update of Windows brings a new trial.
    Container {
        helper: Program,
        windows_build: String,
    },
}

impl Engine {
    pub fn find(rules: &SandboxRules) -> Result<Self, Unavailable> {
        if !rules.is_enabled {
            Err(Unavailable::TurnedOff)
        } else if cfg!(windows) {
            let windows_build = container::windows_build()?;
            Ok(Self::Container { helper: rules.own_binary()?, windows_build })
        } else if cfg!(target_os = "macos") {
            Program::at("/usr/bin/sandbox-exec").map(Self::Seatbelt).ok_or(Unavailable::NotInstalled)
        } else {
            rules.programs.find("bwrap").map(Self::Bubblewrap).ok_or(Unavailable::NotInstalled)
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Seatbelt(_) => "sandbox-exec",
            Self::Container { .. } => "Windows process container",
        }
    }

    pub fn failure(&self, cause: String) -> Unavailable {
        match self {
            Self::Bubblewrap(_) => Unavailable::BubblewrapFails(cause),
            Self::Seatbelt(_) => Unavailable::SeatbeltFails(cause),
            Self::Container { .. } => Unavailable::ContainerFails(cause),
        }
    }

    /// Whether it can give a program the proxy and nothing else of the network.
    pub fn check_network(&self) -> Result<(), Unavailable> {
        match self {
            Self::Bubblewrap(_) | Self::Seatbelt(_) => Ok(()),
            Self::Container { .. } => Err(Unavailable::OpensOwnPorts),
        }
    }

    pub fn check_shell(&self, shell: Shell) -> Result<(), Unavailable> {
        match (self, shell) {
            (Self::Container { .. }, Shell::Bash) => Err(Unavailable::GitBash),
            _ => Ok(()),
        }
    }

    /// A failed trial is made again after this long, in case its cause has gone. A command waits for the trial, which
    /// can take many seconds on Windows.
    pub fn retrial_interval(&self) -> Duration {
        match self {
            Self::Bubblewrap(_) | Self::Seatbelt(_) => Duration::from_secs(30),
            Self::Container { .. } => Duration::from_secs(30 * 60),
        }
    }
}
