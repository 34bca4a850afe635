//! The states that a child goes through, and what moves it from one to the next. Nothing here touches a process.

use std::process::ExitStatus;
use std::time::Duration;

/// Waits are counted in ticks, so a server that was paused does not take the pause for the child's silence.
pub const TICK: Duration = Duration::from_millis(25);
/// How long the pipes are still read after the first process has exited, if a descendant holds them open.
pub const DRAINING: GracePeriod = GracePeriod::Ticks(8);
/// A pseudo-console on Windows draws its last text only as it closes.
pub const DRAINING_A_TERMINAL: GracePeriod = if cfg!(windows) { GracePeriod::Ticks(80) } else { DRAINING };
const BEFORE_KILLING: GracePeriod = GracePeriod::Ticks(40);
const BEFORE_GIVING_UP: GracePeriod = GracePeriod::Ticks(160);

/// What is known of the first process of a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    NotYet,
    Seen(ExitStatus),
    /// The system would not say how the process ended.
    Lost,
}

impl Exit {
    pub fn status(self) -> Option<ExitStatus> {
        match self {
            Self::Seen(status) => Some(status),
            Self::NotYet | Self::Lost => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GracePeriod {
    Ticks(u32),
    Endless,
}

impl GracePeriod {
    /// What is left after a tick, if anything.
    fn after_tick(self) -> Option<Self> {
        match self {
            Self::Ticks(0 | 1) => None,
            Self::Ticks(left) => Some(Self::Ticks(left - 1)),
            Self::Endless => Some(Self::Endless),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChildState {
    Running {
        /// How long the output will be waited for once the first process has exited.
        draining: GracePeriod,
    },
    /// The first process has exited, and the rest of its output is being read.
    Draining(Exit, GracePeriod),
    /// The tree has been asked to end.
    Stopping(Exit, GracePeriod),
    /// The tree did not end when asked, and is being killed.
    Killing(Exit, GracePeriod),
    Over(Exit),
    /// Something in the tree has outlived being killed.
    Abandoned(Exit),
}

impl ChildState {
    pub fn exit(self) -> Exit {
        match self {
            Self::Running { .. } => Exit::NotYet,
            Self::Draining(exit, _)
            | Self::Stopping(exit, _)
            | Self::Killing(exit, _)
            | Self::Over(exit)
            | Self::Abandoned(exit) => exit,
        }
    }

    pub fn after_stop(self) -> Self {
        Self::Stopping(self.exit(), BEFORE_KILLING)
    }

    pub fn after_exit(self, exit: Exit) -> Self {
        match self {
            Self::Running { draining } => Self::Draining(exit, draining),
            Self::Stopping(_, patience) => Self::Stopping(exit, patience),
            Self::Killing(_, patience) => Self::Killing(exit, patience),
            Self::Draining(..) | Self::Over(_) | Self::Abandoned(_) => self,
        }
    }

    pub fn after_tick(self) -> Self {
        match self {
            Self::Draining(exit, patience) => match patience.after_tick() {
                Some(left) => Self::Draining(exit, left),
                None => Self::Over(exit),
            },
            Self::Stopping(exit, patience) => match patience.after_tick() {
                Some(left) => Self::Stopping(exit, left),
                None => Self::Killing(exit, BEFORE_GIVING_UP),
            },
            Self::Killing(exit, patience) => match patience.after_tick() {
                Some(left) => Self::Killing(exit, left),
                None => Self::Abandoned(exit),
            },
            Self::Running { .. } | Self::Over(_) | Self::Abandoned(_) => self,
        }
    }

    /// Whether the next step depends on the rest of the tree having ended.
    pub fn awaits_descendants(self) -> bool {
        matches!(self, Self::Stopping(..) | Self::Killing(..)) && self.exit() != Exit::NotYet
    }

    pub fn after_tree_ended(self) -> Self {
        Self::Draining(self.exit(), DRAINING)
    }

    pub fn after_output_closed(self) -> Self {
        match self {
            Self::Draining(exit, _) => Self::Over(exit),
            _ => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_ticks(state: ChildState, count: usize) -> ChildState {
        (0..count).fold(state, |state, _| state.after_tick())
    }

    #[test]
    fn an_open_pipe_is_waited_for_briefly_or_for_good() {
        let exited = |draining| ChildState::Running { draining }.after_exit(Exit::Lost);
        assert_eq!(after_ticks(exited(DRAINING), 8), ChildState::Over(Exit::Lost));
        assert_eq!(after_ticks(exited(GracePeriod::Endless), 1000), exited(GracePeriod::Endless));
        assert_eq!(exited(GracePeriod::Endless).after_output_closed(), ChildState::Over(Exit::Lost));
    }

    #[test]
    fn a_tree_that_will_not_end_is_killed_after_a_second_and_abandoned_after_five() {
        let stopping = ChildState::Running { draining: DRAINING }.after_stop();
        assert!(matches!(after_ticks(stopping, 39), ChildState::Stopping(..)));
        assert!(matches!(after_ticks(stopping, 40), ChildState::Killing(..)));
        assert_eq!(after_ticks(stopping, 200), ChildState::Abandoned(Exit::NotYet));
    }
}
