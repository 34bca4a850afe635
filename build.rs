//! Packs the binary's relocations where the system's loader can read them so. Unpacked, they are over a megabyte that
//! every start reads and that then stays mapped.

use std::{env, process::Command};

const FIRST_GLIBC_TO_READ_THEM: (u32, u32) = (2, 36);

fn glibc_version() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let mut numbers = str::from_utf8(&output.stdout).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_for_this_system = env::var_os("TARGET") == env::var_os("HOST");
    if is_for_this_system && glibc_version().is_some_and(|version| version >= FIRST_GLIBC_TO_READ_THEM) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
