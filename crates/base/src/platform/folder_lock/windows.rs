//! A lock on a folder that every process of this sign-in sees. Windows cannot lock a folder, so it is a named mutex.
//!
//! A lock file would have to lie in a folder that all servers agree on, and Windows gives a packaged app, such as
//! Claude Desktop, and its children their own view of `AppData`.

use std::io;
use std::path::Path;
use std::time::Duration;

use windows::Win32::Foundation::{HANDLE, WAIT_ABANDONED, WAIT_OBJECT_0, WAIT_TIMEOUT};
use windows::Win32::System::Threading::{CreateMutexW, ReleaseMutex, WaitForSingleObject};
use windows::core::{HSTRING, Owned};

/// A mutex belongs to a thread. The handle is not `Send`, so the lock is dropped on the thread that took it.
pub struct FolderLock(Owned<HANDLE>);

impl FolderLock {
    /// Gives `None` if another holder outlasts `patience`. `identity` must be the same under all of the folder's names.
    pub fn wait_for(_folder: &Path, identity: &str, patience: Duration) -> io::Result<Option<Self>> {
        let name = HSTRING::from(format!(r"Local\onputer-folder-{identity}"));
        // SAFETY: the name outlives the call, and the handle that it gives is new, so nothing else closes it.
        let mutex = unsafe { Owned::new(CreateMutexW(None, false, &name)?) };
        let milliseconds = u32::try_from(patience.as_millis()).unwrap_or(u32::MAX - 1);
        // SAFETY: the handle is open.
        match unsafe { WaitForSingleObject(*mutex, milliseconds) } {
            // An abandoned mutex was held by a process that has ended, and is now this thread's.
            WAIT_OBJECT_0 | WAIT_ABANDONED => Ok(Some(Self(mutex))),
            WAIT_TIMEOUT => Ok(None),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and this thread holds the mutex.
        let _ = unsafe { ReleaseMutex(*self.0) };
    }
}
