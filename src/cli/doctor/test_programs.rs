//! The programs that the trial of commands runs. They are onputer itself, the one program that every computer has here.

use std::fs::{File, TryLockError};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;
use std::{env, thread};

use onputer_process::{Launch, Program};

use crate::cli::{Failure, probe};

pub const COMMAND: &str = "doctor-stand-in";
pub const READY: &str = "the stand-in is ready";
pub const ANSWER: &str = "read:";
/// The child ends by itself after this long, so that it does not stay for good if stopping it fails.
const LIFETIME: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub enum Role {
    /// Read a line from a terminal, and print it
    Terminal,
    /// Start a detached child, and wait
    Parent { lock: PathBuf },
    /// Keep a file locked
    Child { lock: PathBuf },
}

pub fn run(role: Role) -> Result<ExitCode, Failure> {
    match role {
        Role::Terminal => {
            if !io::stdin().is_terminal() {
                return Err("its input is not a terminal".into());
            }
            say!("{READY}");
            let mut line = String::new();
            io::stdin().read_line(&mut line)?;
            say!("{ANSWER}{}", line.trim());
        }
        Role::Parent { lock } => {
            let program = Program::at(env::current_exe()?).ok_or("onputer cannot find itself")?;
            let launch =
                Launch::new(program, &env::temp_dir()).with_arguments([COMMAND, "child"]).with_arguments([&lock]);
            let mut child = launch.start_detached(Stdio::null())?;
            if !probe::holds_soon(|| is_held(&lock)) {
                return Err("its child did not start".into());
            }
            say!("{READY}");
            child.wait()?;
        }
        Role::Child { lock } => {
            let file = File::create_new(lock)?;
            file.lock()?;
            thread::sleep(LIFETIME);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Whether the child still runs. The system releases a lock when its process ends.
pub fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}
