//! A view as bubblewrap's arguments.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use onputer_base::platform::FILTER_DESCRIPTOR;

use super::view::{Access, View};

/// `--die-with-parent` is left out: it would end background children with the shell, and the keeper ends them anyway.
const ISOLATION: [&str; 7] = [
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--unshare-uts",
    "--unshare-cgroup-try",
    // Without this, a server that runs as root would hand on the power to undo the mounts.
    "--cap-drop",
    "ALL",
];

/// The arguments before a program of ours that is to get a new network, and is not confined otherwise.
pub const NETWORK_ALONE: [&str; 6] = ["--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "--"];
/// This is for a sandbox that is not started in a network which it shares with others.
pub const OWN_NETWORK: &str = "--unshare-net";

#[derive(Default)]
struct Arguments(Vec<OsString>);

impl Arguments {
    fn add(&mut self, flag: &str, paths: &[&Path]) {
        self.0.push(flag.into());
        self.0.extend(paths.iter().map(|path| path.as_os_str().to_owned()));
    }
}

/// Gives the arguments that come before the program. `copies` has the files that hold the view's substitutes.
pub fn arguments(view: &View, copies: &BTreeMap<PathBuf, PathBuf>, folder: &Path, has_terminal: bool) -> Vec<OsString> {
    let mut arguments = Arguments(ISOLATION.map(Into::into).into());
    arguments.0.extend(["--seccomp".into(), FILTER_DESCRIPTOR.to_string().into()]);
    // A terminal is the command's own, in a session that its keeper has made for it.
    if !has_terminal {
        arguments.add("--new-session", &[]);
    }
    arguments.add("--proc", &[Path::new("/proc")]);
    arguments.add("--dev", &[Path::new("/dev")]);
    let layers: Vec<_> =
        view.layers.iter().filter(|(path, access)| **access == Access::Scratch || !has_gone(path)).collect();
    for &(path, access) in &layers {
        match access {
            Access::HiddenFile if copies.contains_key(path) => arguments.add("--ro-bind", &[&copies[path], path]),
            Access::Read => arguments.add("--ro-bind", &[path, path]),
            Access::Write => add_writable(&mut arguments, view, path),
            Access::Scratch | Access::HiddenFolder => arguments.add("--tmpfs", &[path]),
            // Devices do not work on such a mount, so opening the hidden file fails. An empty file in its place would
            // mislead.
            Access::HiddenFile => arguments.add("--ro-bind", &[Path::new("/dev/null"), path]),
        }
    }
    for (link, target) in view.links.iter().filter(|(link, _)| !view.shows(link)) {
        arguments.add("--symlink", &[target, link]);
    }
    // Hidden folders become read-only only now, since the places of deeper mounts had to be made in them.
    for (path, _) in layers.iter().filter(|(_, access)| **access == Access::HiddenFolder) {
        arguments.add("--remount-ro", &[path]);
    }
    arguments.add("--remount-ro", &[Path::new("/")]);
    arguments.add("--chdir", &[folder]);
    arguments.add("--", &[]);
    arguments.0
}

/// Linux will not move a folder on which anything is mounted, even if that mount is covered by another. So the pins
/// go under a second mount of the same folder. If they were in sight, no file could be renamed across one.
fn add_writable(arguments: &mut Arguments, view: &View, folder: &Path) {
    let is_in_this_layer = |pin: &&Path| pin.ancestors().find(|above| view.layers.contains_key(*above)) == Some(folder);
    let pins: Vec<_> = view.pins.iter().rev().map(|pin| pin.as_path()).filter(is_in_this_layer).collect();
    if !pins.is_empty() {
        arguments.add("--bind", &[folder, folder]);
    }
    for pin in pins.into_iter().filter(|pin| !has_gone(pin)) {
        arguments.add("--tmpfs", &[pin]);
    }
    arguments.add("--bind", &[folder, folder]);
}

/// A path that has gone must not be mounted on: bubblewrap would make it anew, in the owner's folder.
fn has_gone(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
}
