//! The views that are in use, and the little that one leaves in its workspace while it is.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use onputer_base::platform;
use parking_lot::Mutex;

use super::Unavailable;
use super::view::{Access, View};

/// Bubblewrap gives this mode to a file that it makes in order to mount on it.
const MOUNT_POINT_MODE: u32 = 0o444;
/// A file's time comes from a coarser clock than ours.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// The views of the confined programs that are running, or about to. The list is locked while a new view is worked out.
pub type InUse = Arc<Mutex<Vec<Arc<View>>>>;

/// A view's place among those in use.
#[derive(Debug)]
pub struct Claim {
    pub view: Arc<View>,
    in_use: InUse,
    made_at: SystemTime,
}

impl Claim {
    pub fn new(
        in_use: &InUse,
        root: &Path,
        plan: impl FnOnce(&[Arc<View>]) -> Result<View, Unavailable>,
    ) -> Result<Self, Unavailable> {
        let mut others = in_use.lock();
        let mut view = plan(&others)?;
        if view.access(root) == Some(Access::Write) {
            view.placeholder = bar_new_repository(root, &mut view);
        }
        let view = Arc::new(view);
        others.push(view.clone());
        Ok(Self { view, in_use: in_use.clone(), made_at: SystemTime::now() - CLOCK_TICK })
    }

    /// Whether bubblewrap made this file in order to mount on it. That happens if a hidden file is deleted in the
    /// instant before it is covered.
    fn is_mount_point(&self, file: &Path) -> bool {
        file.symlink_metadata().is_ok_and(|metadata| {
            metadata.is_file()
                && metadata.len() == 0
                && platform::file_mode(&metadata) == Some(MOUNT_POINT_MODE)
                && metadata.modified().is_ok_and(|time| time >= self.made_at)
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut others = self.in_use.lock();
        others.retain(|view| !Arc::ptr_eq(view, &self.view));
        if let Some(placeholder) = &self.view.placeholder
            && !others.iter().any(|view| view.layers.contains_key(placeholder))
        {
            // The folder stays if the owner has made a repository of it meanwhile, since it is then not empty.
            let _ = fs::remove_dir(placeholder);
        }
        for (file, access) in &self.view.layers {
            if *access == Access::HiddenFile && self.is_mount_point(file) {
                let _ = fs::remove_file(file);
            }
        }
    }
}

/// Gives a root without a repository an empty `.git` for as long as a command runs, since only what exists can be
/// covered. Git takes no notice of an empty one. The result is that folder's path.
fn bar_new_repository(root: &Path, view: &mut View) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    match fs::create_dir(&dot_git) {
        Ok(()) => {}
        // Another command that is running may have made it already.
        Err(_) if is_empty_folder(&dot_git) => {}
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return None,
        // The command might be able to mend the cause, with chmod or by making room, and then make a repository. So it
        // may not write at all.
        Err(_) => {
            view.layers.insert(root.to_owned(), Access::Read);
            return None;
        }
    }
    view.layers.insert(dot_git.clone(), Access::HiddenFolder);
    Some(dot_git)
}

fn is_empty_folder(path: &Path) -> bool {
    !path.is_symlink() && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// Removes the empty `.git` that a killed server may have left. A real one is not empty, and so stays.
pub fn clear_leftover(root: &Path) {
    // Windows would also remove a link to a folder.
    if is_empty_folder(&root.join(".git")) {
        let _ = fs::remove_dir(root.join(".git"));
    }
}
