//! Everything that differs between operating systems. This module knows nothing of the rest of onputer.

#[cfg(any(windows, test))]
mod access_list;
pub mod attributes;
#[cfg(unix)]
mod descriptors;
mod durable;
#[cfg_attr(unix, path = "folder_lock/unix.rs")]
#[cfg_attr(windows, path = "folder_lock/windows.rs")]
mod folder_lock;
#[cfg_attr(target_os = "linux", path = "folder_watch/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "folder_watch/other.rs")]
mod folder_watch;
#[cfg_attr(target_os = "linux", path = "network_namespace/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "network_namespace/other.rs")]
mod network_namespace;
#[cfg_attr(target_os = "macos", path = "open_files/macos.rs")]
#[cfg_attr(all(unix, not(target_os = "macos")), path = "open_files/linux.rs")]
#[cfg_attr(windows, path = "open_files/windows.rs")]
mod open_files;
mod retry;
#[cfg_attr(unix, path = "sandbox/unix.rs")]
#[cfg_attr(windows, path = "sandbox/windows.rs")]
mod sandbox;
mod synced_folders;
mod tree;
#[cfg(unix)]
mod unix;
#[cfg_attr(unix, path = "volume/unix.rs")]
#[cfg_attr(windows, path = "volume/windows.rs")]
mod volume;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_environment;
#[cfg(windows)]
mod windows_security;

pub use durable::{replace_file, sync_file};
pub use folder_lock::FolderLock;
pub use folder_watch::FolderWatch;
pub use network_namespace::NetworkNamespace;
pub use open_files::open_in_other_programs;
pub use retry::retry;
pub use sandbox::*;
pub use synced_folders::syncing_service;
pub use tree::*;
#[cfg(unix)]
pub use unix::*;
pub use volume::{clone_file, free_disk_bytes};
#[cfg(windows)]
pub use windows::*;
#[cfg(windows)]
pub use windows_environment::variables_at_login;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Privacy {
    /// No other user has access. On Windows, the system and the administrators may have it.
    NoOtherUser,
    /// The user alone has access, which is OwnGit's rule for its secret files.
    UserOnly,
}

/// Gives freed memory back to the system. glibc would keep it, in a heap for each of many threads, and after a burst of
/// large calls that is hundreds of megabytes. This does nothing on other systems.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and locks each heap while it works on it.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The system's name as Node.js spells it, which clients of onputer 0.3 already compare against.
pub const NAME: &str = if cfg!(windows) {
    "win32"
} else if cfg!(target_os = "macos") {
    "darwin"
} else {
    "linux"
};

/// An absolute path for a result, where paths have `/` on every system.
pub fn shown(path: &std::path::Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A path that starts this very binary. On Linux it works even after the file has been replaced by an upgrade.
pub fn own_binary() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// A text that differs between any two builds of this program. What one build saves of its own parsing, another cannot
/// trust.
pub fn build_identity() -> std::io::Result<String> {
    let program = std::fs::metadata(own_binary()?)?;
    Ok(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), program.len(), program.modified()?))
}

/// Replaces a leading `~` with the user's home folder.
pub fn expand_home(path: &std::path::Path) -> std::path::PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
