//! Linux and macOS.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use tokio::signal::unix::{SignalKind, signal};

use super::Privacy;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates or empties a file. This is meant for a file inside a private folder.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// A new file that is private wherever it is.
pub fn create_secret_file(path: &Path) -> io::Result<File> {
    fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

pub fn create_public_file(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    file.set_permissions(fs::Permissions::from_mode(0o644))?;
    Ok(file)
}

/// Opens a file for reading. If a FIFO has been put in its place, this does not wait for a writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    fs::OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// The error says what is wrong, and how to mend it.
pub fn check_privacy(file: &File, path: &Path, _: Privacy) -> Result<(), String> {
    let metadata = file.metadata().map_err(|error| error.to_string())?;
    let path = path.display();
    if metadata.mode() & 0o077 != 0 {
        return Err(format!("is open to other users; run: chmod go= '{path}'"));
    }
    let owner = metadata.uid();
    if owner != 0 && owner != rustix::process::geteuid().as_raw() {
        return Err(format!("belongs to another user; run: chown $USER '{path}'"));
    }
    Ok(())
}

pub fn check_privacy_at(path: &Path) -> Result<(), String> {
    let file = File::open(path).map_err(|error| format!("cannot be opened: {error}"))?;
    check_privacy(&file, path, Privacy::NoOtherUser)
}

/// Nothing is needed here, since each tree's keeper ends the tree when this process is gone.
pub fn tie_children_to_this_process() {}

/// The child gets a session of its own, so no signal for this process's group or terminal reaches it.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // SAFETY: `setsid` is one system call, which is allowed between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }.spawn()
}

/// Whether a file manager leaves it out of its folder's list.
pub fn is_hidden(entry: &std::fs::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// The folders in which other disks appear.
pub fn drives() -> Vec<std::path::PathBuf> {
    ["/", "/Volumes", "/media", "/mnt"].iter().map(std::path::PathBuf::from).filter(|folder| folder.is_dir()).collect()
}

/// Gets a file's content and description onto the disk.
pub fn sync(file: &File) -> io::Result<()> {
    or_plain_sync(file, file.sync_all())
}

/// Gets a file's content onto the disk, with only as much of its description as is needed to read it back.
pub fn sync_content(file: &File) -> io::Result<()> {
    or_plain_sync(file, file.sync_data())
}

/// On macOS the standard library asks for `F_FULLFSYNC`, which SMB and other mounts refuse though they can `fsync`.
fn or_plain_sync(file: &File, outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        outcome => outcome,
    }
}

fn is_unsupported(error: &io::Error) -> bool {
    let codes = [libc::ENOTSUP, libc::EOPNOTSUPP, libc::ENOSYS, libc::ENOTTY, libc::EINVAL];
    error.raw_os_error().is_some_and(|code| codes.contains(&code))
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    match sync(&File::open(path)?) {
        // Some network and FUSE file systems cannot sync a folder.
        Err(error) if is_unsupported(&error) => Ok(()),
        result => result,
    }
}

/// On these systems the time of the last change is part of a file's metadata, so there is nothing to ask.
pub fn change_time(_: &File) -> Option<i64> {
    None
}

/// Raises the limit on open files. Each waiting call holds a socket, and macOS begins with 256 for all. If this fails,
/// the server only takes fewer calls at once.
pub fn allow_open_files(wanted: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted.min(maximum.unwrap_or(wanted))), maximum });
    }
}

pub fn file_mode(metadata: &Metadata) -> Option<u32> {
    Some(metadata.mode() & 0o7777)
}

/// Whether opening a file would fetch it from a cloud. Only a listing on Windows has attributes.
#[cfg(target_os = "macos")]
pub fn is_placeholder(_: u32, path: impl FnOnce() -> std::path::PathBuf) -> bool {
    const SF_DATALESS: u32 = 0x4000_0000;
    path()
        .symlink_metadata()
        .is_ok_and(|metadata| std::os::macos::fs::MetadataExt::st_flags(&metadata) & SF_DATALESS != 0)
}

/// Linux has no mark for a file that is only in a cloud.
#[cfg(all(not(target_os = "macos"), not(debug_assertions)))]
pub fn is_placeholder(_: u32, _: impl FnOnce() -> std::path::PathBuf) -> bool {
    false
}

/// Lets tests have the sticky bit stand for macOS's mark. A release build holds none of this.
#[cfg(all(not(target_os = "macos"), debug_assertions))]
pub fn is_placeholder(_: u32, path: impl FnOnce() -> std::path::PathBuf) -> bool {
    static IS_ON: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| std::env::var_os("ONPUTER_TEST_FAULT_CLOUD").is_some());
    *IS_ON && path().symlink_metadata().is_ok_and(|metadata| metadata.mode() & libc::S_ISVTX != 0)
}

pub fn is_placeholder_at(path: &Path) -> bool {
    is_placeholder(0, || path.to_owned())
}

/// Whether another program's open handle may be the cause, so that a retry can help.
pub fn is_in_use(_: &io::Error) -> bool {
    false
}

pub fn signal_name(status: ExitStatus) -> Option<String> {
    let number = status.signal()?;
    Some(signal_hook::low_level::signal_name(number).map_or_else(|| format!("SIG{number}"), str::to_owned))
}

pub fn exit_code(status: ExitStatus) -> Option<i64> {
    status.code().map(i64::from)
}

/// Starts listening at once; the future ends on Ctrl+C, a termination request or the closing of the terminal.
pub fn shutdown_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // nohup asks for a hangup to be ignored, and listening would undo that.
    let hangup = if is_ignored(libc::SIGHUP) { None } else { Some(signal(SignalKind::hangup())?) };
    Ok(async move {
        let hung_up = async {
            match hangup {
                Some(mut hangup) => hangup.recv().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hung_up => {}
        }
    })
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Reading the terminal from the background would suspend the whole server. After this, it fails in this thread.
pub fn let_background_reads_fail() {
    // SAFETY: the set is initialized before it is used, and only this thread's mask changes.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGTTIN);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}

/// Discards what has been typed and not yet read. Gives false if the server is in the background of its terminal, where
/// what is typed is another program's.
pub fn discard_typed_input() -> bool {
    use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

    tcgetpgrp(io::stdin()) == Ok(rustix::process::getpgrp()) && tcflush(io::stdin(), QueueSelector::IFlush).is_ok()
}

/// Only Windows has code pages for consoles.
pub fn console_code_page() -> Option<u16> {
    None
}

/// From here on, this process ends if it needs more memory than `max_bytes`. It leaves no core file.
pub fn limit_own_memory(max_bytes: u64) -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    if cfg!(target_os = "linux") {
        let lowest = getrlimit(Resource::Data).current.map_or(max_bytes, |inherited| inherited.min(max_bytes));
        return Ok(setrlimit(Resource::Data, Rlimit { current: Some(lowest), maximum: Some(lowest) })?);
    }
    // macOS does not apply such a limit to mapped memory, which is what its allocator uses.
    let watch = move || {
        while peak_resident_bytes() <= max_bytes {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        std::process::exit(1)
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// This is right only on macOS, since Linux gives the same figure in kilobytes.
fn peak_resident_bytes() -> u64 {
    // SAFETY: zeros are a valid `rusage`, and the call writes only to that.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    u64::try_from(usage.ru_maxrss).unwrap_or_default()
}

/// Signals a process as Ctrl+C would, and says whether that was done.
pub fn interrupt(pid: u32) -> bool {
    use rustix::process::{Pid, Signal, kill_process};

    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| kill_process(pid, Signal::INT).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_full_sync_is_made_up_for_but_a_failed_one_is_not() {
        let file = tempfile::tempfile().unwrap();
        let after = |file: &File, code| or_plain_sync(file, Err(io::Error::from_raw_os_error(code))).is_ok();
        assert_eq!(
            [libc::ENOTSUP, libc::ENOTTY, libc::EIO, libc::ENOSPC].map(|code| after(&file, code)),
            [true, true, false, false]
        );
        let pipe = File::from(std::os::fd::OwnedFd::from(io::pipe().unwrap().1));
        assert!(!after(&pipe, libc::ENOTSUP), "the plain sync is really tried");
    }
}
