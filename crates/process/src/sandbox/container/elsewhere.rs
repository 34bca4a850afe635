//! Other systems have no process container, and never choose this engine.

use std::ffi::OsString;
use std::io;

use crate::Unavailable;

pub fn windows_build() -> Result<String, Unavailable> {
    Err(Unavailable::NotInstalled)
}

pub fn is_trial_skipped() -> bool {
    false
}

pub fn stored_variables() -> Vec<(String, String)> {
    Vec::new()
}

pub fn run_as_helper(_: impl Iterator<Item = OsString>) -> io::Result<i32> {
    Err(io::ErrorKind::Unsupported.into())
}
