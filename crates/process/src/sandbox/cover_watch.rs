//! Noticing that a hidden file has come into a running sandbox's sight.
//!
//! Bubblewrap hides a file by mounting a cover on it. Linux drops that mount when a program outside deletes the file or
//! renames another onto it, which is how many editors save. A program inside can do neither.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{io, thread};

use onputer_base::platform::{self, FolderWatch};
use tokio::sync::watch;

use super::view::View;
use crate::launch::UncoveredFileReceiver;

/// The files are looked at this often even if the system reports nothing.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

struct Cover {
    path: PathBuf,
    /// This is `None` once the covered file has gone.
    covered: Option<FileIdentity>,
}

/// A new file can get the number of a deleted one, so its time of creation counts too.
#[derive(PartialEq)]
struct FileIdentity {
    number: u64,
    created: Option<SystemTime>,
}

impl FileIdentity {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Self { number: platform::inode_number(&metadata), created: metadata.created().ok() })
    }
}

/// Watches until the result and its clones are dropped. Gives `None` if the view has no cover to lose.
pub fn start(view: &View) -> io::Result<Option<UncoveredFileReceiver>> {
    let mut covers = Vec::new();
    for (path, access) in &view.layers {
        if access.hides()
            && path.parent().is_some_and(|folder| view.shows(folder))
            && view.placeholder.as_ref() != Some(path)
        {
            covers.push(Cover { path: path.clone(), covered: FileIdentity::of(path) });
        }
    }
    if covers.is_empty() {
        return Ok(None);
    }
    let (sender, receiver) = watch::channel(None);
    thread::Builder::new().spawn(move || {
        let folders: BTreeSet<_> = covers.iter().filter_map(|cover| cover.path.parent()).collect();
        let changes = FolderWatch::new(folders);
        while !sender.is_closed() {
            if let Some(path) = first_replaced(&mut covers) {
                sender.send_replace(Some(path));
                return;
            }
            changes.wait(CHECK_INTERVAL);
        }
    })?;
    Ok(Some(receiver))
}

fn first_replaced(covers: &mut [Cover]) -> Option<PathBuf> {
    for cover in covers {
        let present = FileIdentity::of(&cover.path);
        if present.is_none() {
            cover.covered = None;
        } else if present != cover.covered {
            return Some(cover.path.clone());
        }
    }
    None
}
