//! Finding what must be kept from a command in a folder that it is given. Ignore rules do not count here.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use onputer_base::{parallel, platform};
use onputer_workspace::{fold, is_denied_entry, is_temporary_name};

use super::view::{Access, View};

/// Python's list of public certificates, without which `pip` and `requests` fail as they load.
const PUBLIC_BUNDLE: &str = "certifi/cacert.pem";

pub enum SensitiveEntry {
    Private(PathBuf, Access),
    /// A `.git` of any kind.
    Repository(PathBuf),
}

/// Searches below `top`, except in the folders that the view hides already. Gives `None` if the deadline passes.
pub fn find(top: &Path, view: &View, deadline: Instant) -> Option<Vec<SensitiveEntry>> {
    let found = parallel::descend(top.to_owned(), |folder| {
        if Instant::now() >= deadline {
            return (None, Vec::new());
        }
        match look_in(folder, view) {
            Ok((found, below)) => (Some(found), below),
            Err(error) if error.kind() == io::ErrorKind::NotFound => (Some(Vec::new()), Vec::new()),
            // A command could open it up again with chmod, and find in it what this walk has not.
            Err(_) => (Some(vec![SensitiveEntry::Private(folder.clone(), Access::HiddenFolder)]), Vec::new()),
        }
    });
    let mut all = Vec::new();
    for in_folder in found {
        all.extend(in_folder?);
    }
    Some(all)
}

/// Gives what is found in one folder, and the folders to look in next.
fn look_in(folder: &Path, view: &View) -> io::Result<(Vec<SensitiveEntry>, Vec<PathBuf>)> {
    let mut found = Vec::new();
    let mut below = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let kind = match entry.file_type() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            kind => kind?,
        };
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_denied = is_denied_entry(&name, || folder.to_owned());
        if is_denied && fold(&name) == ".git" {
            found.push(SensitiveEntry::Repository(entry.path()));
        } else if kind.is_symlink() {
            // A link needs no hiding, since its target decides what can be done through it.
        } else if kind.is_dir() && is_denied {
            found.push(SensitiveEntry::Private(entry.path(), Access::HiddenFolder));
        } else if kind.is_dir() {
            if view.layers.get(&entry.path()) != Some(&Access::HiddenFolder) {
                below.push(entry.path());
            }
        } else if (is_denied && !is_harmless(&entry)) || (!kind.is_file() && platform::is_live_socket(&entry.path())) {
            found.push(SensitiveEntry::Private(entry.path(), Access::HiddenFile));
        }
    }
    Ok((found, below))
}

/// Whether a file with a denied name holds nothing private. Besides the public certificates, that is a staged write,
/// which is of an ordinary file and is gone in a moment.
pub fn is_harmless(entry: &DirEntry) -> bool {
    is_temporary_name(&entry.file_name().to_string_lossy()) || is_public_bundle(&entry.path())
}

pub fn is_public_bundle(path: &Path) -> bool {
    path.ends_with(PUBLIC_BUNDLE)
}

/// The sockets that this computer's programs have bound to a path, where the system lists them.
pub fn bound_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    // The path is the last column, and the only one that can hold a slash.
    let mut paths: Vec<_> = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
    paths.sort_unstable();
    paths.dedup();
    paths.into_iter().filter_map(|path| dunce::canonicalize(path).ok()).collect()
}
