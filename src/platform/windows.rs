//! Windows.

use std::{
    fs::{self, File, Metadata},
    io,
    path::Path,
    process::ExitStatus,
};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::{
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    signal::windows as signal,
};
use windows::Win32::System::Threading::CREATE_NO_WINDOW;

const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_LOCK_VIOLATION: i32 = 33;

/// The folder inherits its parent's access list, which under the user's profile is private.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::create(path)
}

/// NTFS journals changes to folders itself.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn file_mode(_: &Metadata) -> Option<u32> {
    None
}

pub fn set_owner_and_mode(_: &File, _: Option<&Metadata>, _: Option<u32>) -> io::Result<()> {
    Ok(())
}

/// Whether another program's open handle may be the cause, so that a retry can help. Renaming over an open
/// file reports "access denied", not a sharing violation.
pub fn is_in_use(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION))
}

pub fn signal_name(_: ExitStatus) -> Option<String> {
    None
}

/// Exit codes are unsigned here: a crash is 0xC0000005, not a negative number.
pub fn exit_code(status: ExitStatus) -> Option<i64> {
    status.code().map(|code| i64::from(code.cast_unsigned()))
}

/// Starts listening at once; the future ends on Ctrl+C, Ctrl+Break, the closing of the window or a system shutdown.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut pause) = (signal::ctrl_c()?, signal::ctrl_break()?);
    let (mut close, mut shutdown) = (signal::ctrl_close()?, signal::ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = pause.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
        // With no listener left, a second Ctrl+C would end the process in the middle of its shutdown.
        std::mem::forget((interrupt, pause, close, shutdown));
    })
}

/// A child and its descendants: a job object, which Windows ends if the server dies.
pub struct ProcessTree(Box<dyn ChildWrapper>);

impl ProcessTree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        CommandWrap::from(command)
            .wrap(CreationFlags(CREATE_NO_WINDOW))
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()
            .map(Self)
    }

    pub fn id(&self) -> Option<u32> {
        self.0.id()
    }

    pub fn take_pipes(&mut self) -> (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>) {
        (self.0.stdin().take(), self.0.stdout().take(), self.0.stderr().take())
    }

    /// Waits for the first process only; the job's own `wait` would wait for every descendant.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    /// A process without a window cannot be asked.
    pub fn ask_to_end(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        let _ = self.0.start_kill();
    }

    pub fn is_alive(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(Some(_)))
    }
}

/// Adds to the command line without the quoting that most programs expect and cmd does not.
pub fn append_raw_argument(command: &mut Command, argument: &str) {
    command.raw_arg(argument);
}
