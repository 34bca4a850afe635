//! Waking up as soon as a name in some folders comes or goes, by inotify.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::thread;
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

/// It holds nothing if the user has run out of inotify instances.
pub struct FolderWatch(Option<OwnedFd>);

impl FolderWatch {
    /// A folder that cannot be watched wakes nobody, so the caller must also look after each full wait.
    pub fn new<'a>(folders: impl IntoIterator<Item = &'a Path>) -> Self {
        let Ok(events) = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK) else { return Self(None) };
        for folder in folders {
            let _ = inotify::add_watch(&events, folder, WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVED_TO);
        }
        Self(Some(events))
    }

    pub fn wait(&self, longest: Duration) {
        let Some(events) = &self.0 else { return thread::sleep(longest) };
        let mut request = libc::pollfd { fd: events.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one `pollfd`, which outlives the call.
        unsafe { libc::poll(&raw mut request, 1, longest.as_millis().try_into().unwrap_or(i32::MAX)) };
        let _ = rustix::io::read(events, &mut [0_u8; 16 * 1024]);
    }
}
