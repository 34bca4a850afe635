//! Process trees on Linux and macOS.

use std::{fs, io, process::ExitStatus};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

pub fn async_reader(reader: io::PipeReader) -> io::Result<ChildStdout> {
    ChildStdout::from_std(std::os::fd::OwnedFd::from(reader).into())
}

/// A child and its descendants: a process group.
pub struct ProcessTree {
    child: Child,
    group: Pid,
}

impl ProcessTree {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let child = command.process_group(0).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { group: group.ok_or_else(|| io::Error::other("the child has no process id"))?, child })
    }

    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    pub fn take_pipes(&mut self) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdin.take(), self.child.stdout.take(), self.child.stderr.take())
    }

    /// Waits for the first process only.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub fn ask_to_end(&mut self) {
        let _ = kill_process_group(self.group, Signal::TERM);
    }

    pub fn kill(&mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
    }

    pub fn is_alive(&mut self) -> bool {
        test_kill_process_group(self.group) != Err(rustix::io::Errno::SRCH) && !holds_only_zombies(self.group)
    }
}

/// In a container whose first process reaps nothing, killed orphans stay in their group for good.
fn holds_only_zombies(group: Pid) -> bool {
    let Ok(processes) = fs::read_dir("/proc") else { return false };
    let group = group.as_raw_nonzero().to_string();
    !processes.flatten().filter_map(|process| fs::read(process.path().join("stat")).ok()).any(|stat| {
        // The line is "pid (name) state parent group ...", and the name may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')').map_or("", |(_, rest)| rest).split_whitespace();
        fields.next() != Some("Z") && fields.nth(1) == Some(&group)
    })
}

/// Arguments are never quoted here.
pub fn append_raw_argument(command: &mut Command, argument: &str) {
    command.arg(argument);
}
