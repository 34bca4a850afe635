//! What the sandbox and its trial need of Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

/// A seccomp program that refuses what namespaces do not confine. The refusal is "no such call", which programs take
/// for an older kernel and work around.
#[cfg(target_os = "linux")]
pub fn system_call_filter() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for instruction in compile_filter().map_err(io::Error::other)? {
        bytes.extend(instruction.code.to_ne_bytes());
        bytes.extend([instruction.jt, instruction.jf]);
        bytes.extend(instruction.k.to_ne_bytes());
    }
    Ok(bytes)
}

#[cfg(target_os = "linux")]
fn compile_filter() -> Result<seccompiler::BpfProgram, seccompiler::BackendError> {
    use seccompiler::{SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule};

    /// On x86-64, each call has a second number with this bit set.
    const X32_BIT: i64 = 0x4000_0000;
    let if_first_argument = |operation, value| {
        SeccompRule::new(vec![SeccompCondition::new(0, SeccompCmpArgLen::Dword, operation, value)?])
            .map(|rule| vec![rule])
    };
    let new_user = libc::CLONE_NEWUSER as u64;
    let rules = [
        // In a user namespace of its own, a program could drop the mounts that pin folders.
        (libc::SYS_unshare, if_first_argument(SeccompCmpOp::MaskedEq(new_user), new_user)?),
        (libc::SYS_clone, if_first_argument(SeccompCmpOp::MaskedEq(new_user), new_user)?),
        (libc::SYS_clone3, Vec::new()),
        // A VSOCK socket reaches a virtual machine's host, such as Windows from WSL. io_uring could open one
        // unseen.
        (libc::SYS_socket, if_first_argument(SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?),
        (libc::SYS_io_uring_setup, Vec::new()),
        // The kernel's keyrings hold the owner's Kerberos tickets and some tools' tokens.
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
    ];
    let rules = rules.into_iter().flat_map(|(call, rules)| [(call | X32_BIT, rules.clone()), (call, rules)]);
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    SeccompFilter::new(rules.collect(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
}

#[cfg(not(target_os = "linux"))]
pub fn system_call_filter() -> io::Result<Vec<u8>> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_administrator() -> bool {
    rustix::process::geteuid().is_root()
}

/// A socket whose program has gone is only a file, which the next run of that program will want to remove.
pub fn is_live_socket(path: &Path) -> bool {
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket()) {
        return false;
    }
    // Connecting a datagram socket sends nothing, so a listener notices nothing.
    let connected = UnixDatagram::unbound().and_then(|socket| socket.connect(path));
    !connected.is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}

/// The socket listens until the result is dropped.
pub fn listen_on_socket(path: &Path) -> io::Result<impl Sized + use<>> {
    UnixListener::bind(path)
}

pub fn connects_to_socket(path: &Path) -> bool {
    UnixStream::connect(path).is_ok()
}

/// Gives what tells a process from another that has the same number in a sandbox, or `None` if the process cannot be
/// seen.
pub fn describe_process(pid: u32) -> Option<Vec<u8>> {
    if cfg!(target_os = "linux") {
        let command_line = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        return Some(command_line.into_iter().take_while(|byte| *byte != 0).collect());
    }
    rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.try_into().ok()?)?).ok()?;
    Some(Vec::new())
}

/// Takes the terminal, and replaces this process with a program. This returns only if that fails.
pub fn become_in_foreground(program: &OsStr, arguments: impl Iterator<Item = OsString>) -> io::Error {
    match super::take_foreground() {
        Ok(()) => Command::new(program).args(arguments).exec(),
        Err(error) => error,
    }
}

/// Only Windows keeps a folder in place because it is open.
pub fn hold_in_place(_: &Path) -> io::Result<std::fs::File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Mounts and profiles work alike on every file system.
pub fn can_confine_on_drive_of(_: &Path) -> bool {
    true
}

pub fn inode_number(metadata: &std::fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(metadata)
}
