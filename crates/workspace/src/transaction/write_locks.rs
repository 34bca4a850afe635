//! Keeps two writes to one file apart, while writes to different files wait for nobody's disk sync. This
//! holds within one server; `folder_locks` is what another server honours.

use std::collections::HashSet;

use parking_lot::{Condvar, Mutex};

/// The paths that are being written, in the whole server. Keys are folded absolute paths, so that nested roots and
/// other spellings of a file have the same key.
#[derive(Default)]
pub struct WriteLocks {
    held: Mutex<HashSet<String>>,
    released: Condvar,
}

pub struct HeldLocks<'a> {
    locks: &'a WriteLocks,
    keys: HashSet<String>,
}

impl WriteLocks {
    /// Takes all the keys at once, which rules out deadlock.
    pub(super) fn acquire(&self, keys: HashSet<String>) -> HeldLocks<'_> {
        let mut held = self.held.lock();
        self.released.wait_while(&mut held, |held| !held.is_disjoint(&keys));
        held.extend(keys.iter().cloned());
        HeldLocks { locks: self, keys }
    }
}

impl HeldLocks<'_> {
    pub(super) fn covers(&self, key: &str) -> bool {
        self.keys.contains(key)
    }
}

impl Drop for HeldLocks<'_> {
    fn drop(&mut self) {
        self.locks.held.lock().retain(|key| !self.keys.contains(key));
        self.locks.released.notify_all();
    }
}
