//! A view as the arguments of macOS's `sandbox-exec`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::view::{Access, View};
use crate::network::CommandNetwork;

/// Of the rules that match, the last decides. Nothing here allows the network, not even loopback, since that would
/// open onputer's own port. Nothing allows Apple Events or launchd, which could start a program outside. No terminal can
/// be opened by name, since one of them is the owner's.
const BASE: &str = r#"(version 1)
(deny default)
(deny process-info*)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.proc"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow system-socket (socket-domain AF_UNIX))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/tty") (subpath "/dev/fd"))
(allow file-ioctl (regex "^/dev/ttys[0-9]+$"))
"#;

/// macOS keeps a temporary folder for each user two levels below here. Programs outside the sandbox trust what is in
/// it.
const USERS_TEMPORARY_FOLDERS: &str = "/private/var/folders";
/// `mktemp` and `xcrun`, which starts Apple's Git, ask the system for the user's temporary folder. Only if the system
/// cannot see that folder does it answer with `TMPDIR`, where they may write.
const HIDE_USERS_TEMPORARY_FOLDER: &str = "(deny file-read-metadata (regex \"^/private/var/folders/[^/]+/[^/]+$\"))\n";

/// Gives the arguments that come before the program. Paths go in as parameters, so that none is ever read as part of a
/// rule.
pub fn arguments(view: &View, temporary_folder: Option<&Path>, network: Option<&CommandNetwork>) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    // The path of a workspace in that folder could not be resolved if the folder were hidden.
    let works_there = |(path, access): (&PathBuf, &Access)| {
        path.starts_with(USERS_TEMPORARY_FOLDERS) && access.shows_the_real_thing() && !path.is_file()
    };
    if !view.layers.iter().any(works_there) {
        profile += HIDE_USERS_TEMPORARY_FOLDER;
    }
    let mut arguments = Vec::new();
    let mut parameter = |path: &Path| {
        let name = format!("P{}", arguments.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        arguments.push(definition);
        format!("(param \"{name}\")")
    };
    let mut unmovable = Vec::new();
    for (path, access) in &view.layers {
        let path = parameter(path);
        profile += &match access {
            Access::Read => format!("(allow file-read* (subpath {path}))\n(deny file-write* (subpath {path}))\n"),
            Access::Write => format!("(allow file-read* file-write* (subpath {path}))\n"),
            // A tool may look at the folders above its own, so what is hidden keeps its metadata.
            Access::Scratch | Access::HiddenFolder | Access::HiddenFile => {
                format!("(deny file-read* file-write* (subpath {path}))\n(allow file-read-metadata (subpath {path}))\n")
            }
        };
        if *access == Access::Write {
            unmovable.push(path);
        }
    }
    unmovable.extend(view.pins.iter().map(|pin| parameter(pin)));
    for path in unmovable {
        profile += &format!("(deny file-write-unlink (literal {path}))\n");
    }
    // Only the command itself can have made a socket there.
    if let Some(folder) = temporary_folder.map(parameter) {
        profile += &format!("(allow network-bind network-inbound (local unix-socket (subpath {folder})))\n");
        profile += &format!("(allow network-outbound (remote unix-socket (subpath {folder})))\n");
    }
    if let Some(network) = network {
        profile += &network_rules(network.proxy_address.port(), network.rules.hosts().next().is_some());
    }
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

/// No port may be listened on, since it would be on the computer's own loopback, where browsers send the console's
/// cookie. pip and Go check certificates through `trustd`, which may itself fetch what a certificate names.
fn network_rules(proxy_port: u16, reaches_hosts: bool) -> String {
    let mut rules = format!("(allow network-outbound (remote tcp \"localhost:{proxy_port}\"))\n");
    if reaches_hosts {
        rules += "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n";
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inner_rule_follows_its_outer_one_and_no_path_is_in_the_profile() {
        let mut view = View::default();
        view.layers.insert("/Users/a/\") (allow default/sub/.env".into(), Access::HiddenFile);
        view.layers.insert("/Users/a/\") (allow default".into(), Access::Write);
        view.layers.insert("/Users/a".into(), Access::HiddenFolder);
        view.pin(Path::new("/Users/a/\") (allow default/sub/.env"));
        let rules = r#"(deny file-read* file-write* (subpath (param "P0")))
(allow file-read-metadata (subpath (param "P0")))
(allow file-read* file-write* (subpath (param "P1")))
(deny file-read* file-write* (subpath (param "P2")))
(allow file-read-metadata (subpath (param "P2")))
(deny file-write-unlink (literal (param "P1")))
(deny file-write-unlink (literal (param "P3")))
"#;
        let expected = [
            "-DP0=/Users/a",
            "-DP1=/Users/a/\") (allow default",
            "-DP2=/Users/a/\") (allow default/sub/.env",
            "-DP3=/Users/a/\") (allow default/sub",
            "-p",
            &format!("{BASE}{HIDE_USERS_TEMPORARY_FOLDER}{rules}"),
            "--",
        ];
        assert_eq!(arguments(&view, None, None), expected);
    }

    #[test]
    fn the_users_temporary_folder_stays_in_sight_of_a_workspace_in_it() {
        let mut view = View::default();
        view.layers.insert("/private/var/folders/ab/cdef/T/work".into(), Access::Write);
        assert!(!arguments(&view, None, None)[2].to_string_lossy().contains(HIDE_USERS_TEMPORARY_FOLDER));
    }
}
