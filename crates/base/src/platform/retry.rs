//! Waiting for a file that another program holds.

use std::thread;
use std::time::Duration;

/// Editors, indexers and virus scanners hold a file for a moment. The delays add up to about a second.
const RETRY_DELAYS_MS: [u64; 7] = [10, 20, 40, 80, 160, 320, 400];

pub fn retry<T, E>(attempt: impl Fn() -> Result<T, E>, may_pass: impl Fn(&E) -> bool) -> Result<T, E> {
    for delay in RETRY_DELAYS_MS {
        match attempt() {
            Err(error) if may_pass(&error) => thread::sleep(Duration::from_millis(delay)),
            result => return result,
        }
    }
    attempt()
}
