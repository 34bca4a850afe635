//! Lets tests stand in for the process container, which wine lacks. A release build holds none of it.

use std::ffi::{OsStr, OsString};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::{env, io};

use crate::Launch;

/// With any value, Windows seems to have the container, and the helper confines nothing. With `untried`, the trial does
/// not find that out, so that a test can follow a command all the way through the helper.
const VARIABLE: &str = "ONPUTER_TEST_CONTAINER";

pub fn is_on() -> bool {
    env::var_os(VARIABLE).is_some()
}

pub fn is_trial_skipped() -> bool {
    env::var_os(VARIABLE).is_some_and(|value| value == "untried")
}

pub fn pass_on(launch: Launch) -> Launch {
    match env::var_os(VARIABLE) {
        Some(value) => launch.with_variable(VARIABLE, value),
        None => launch,
    }
}

pub fn run_unconfined(program: &OsStr, arguments: &[OsString], unquoted: Option<&str>) -> io::Result<i32> {
    let mut command = Command::new(program);
    command.args(arguments);
    if let Some(unquoted) = unquoted {
        command.raw_arg(unquoted);
    }
    Ok(command.status()?.code().unwrap_or(1))
}
