//! Files that have more than one name. A write makes a new file, so the other names keep the old content. But what a
//! command wrote in place has reached every name, even one outside the sandbox, and its undo has to reach them too.

use std::io;
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::OpenOptions;
use onputer_base::platform;
use onputer_base::platform::attributes;

use crate::change::{Node, Step};
use crate::store::{Contents, Store};
use crate::{Dir, Workspace, WorkspacePath};

/// Whether a file has another name, apart from the store's holds.
pub(super) fn has_others(absolute: &Path, store: Option<&Store>) -> bool {
    let Ok(constraints) = attributes::write_constraints(absolute) else { return false };
    constraints.link_count > 1 && constraints.link_count > 1 + store.map_or(0, |store| store.count_held_links(absolute))
}

/// Whether a step gives an earlier content back to the very file that had it, and that file has other names.
pub(super) fn restores_shared_file(workspace: &Workspace, step: &Step<'_, WorkspacePath>, contents: &Contents) -> bool {
    let shared_inode = |node: Option<&Node>| node?.attributes()?.shared_inode();
    shared_inode(step.before).is_some()
        && shared_inode(step.before) == shared_inode(step.after)
        && has_others(&workspace.absolute(step.path), contents.store())
}

/// The name under which the shared file waits while a new one stands in for it.
pub(super) fn waiting_name(temporary: &str) -> String {
    temporary.replace(".tmp", "-shared.tmp")
}

/// Writes the content of the file `name` into the shared file that waits beside it, and puts that back in its place. So
/// the name never holds half of a content.
pub(super) fn write_through(folder: &Dir, name: &str, waiting: &str) -> io::Result<()> {
    let (mut stand_in, metadata) = crate::open_in(folder, name, name, u64::MAX).map_err(io::Error::other)?;
    let mut options = OpenOptions::new();
    options.write(true).truncate(true).follow(FollowSymlinks::No).nonblock(true);
    let mut shared = folder.open_with(waiting, &options)?.into_std();
    io::copy(&mut stand_in, &mut shared)?;
    // Only its owner may set these.
    let _ = shared.set_permissions(metadata.permissions()).and_then(|()| shared.set_modified(metadata.modified()?));
    platform::sync(&shared)?;
    folder.rename(waiting, folder, name)
}
