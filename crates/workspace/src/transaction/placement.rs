//! Carrying a batch out: every new file is written beside its place first, and only then is anything replaced.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::path::Path;

use cap_std::fs::OpenOptions;
use onputer_base::parallel;
use onputer_base::platform;
use onputer_base::platform::attributes::{self, Loss};
use parking_lot::Mutex;

use super::fault;
use super::folder_locks::FolderLocks;
use crate::change::{Node, Step};
use crate::store::Contents;
use crate::workspace::if_present;
use crate::{Batch, Change, Dir, FileError, Workspace, WorkspacePath, relative};

/// What the owner of a folder needs in order to change what is in it.
pub const OWNER_MAY_WRITE: u32 = 0o700;
const SET_USER_OR_GROUP: u32 = 0o6000;

/// A step on a file or a link, and where its new content waits.
pub(super) struct Staged<'a> {
    pub step: Step<'a, WorkspacePath>,
    pub temporary: String,
    /// The nearest folder above the path that the batch does not create. A file may be in the way of the others.
    pub staging_folder: &'a str,
    /// For either half of a move, the other half's path.
    pub move_counterpart: Option<&'a WorkspacePath>,
}

/// How far a commit has come. A path that it has not reached may hold just what it would have written, put there by
/// the owner or by another server, and a rollback must leave that alone.
#[derive(Default)]
pub(super) struct Progress<'a> {
    pub reached_paths: HashSet<&'a WorkspacePath>,
    pub has_reached_folders: bool,
}

impl<'a> Staged<'a> {
    pub fn parent(&self) -> &'a str {
        relative::split(self.step.path.as_str()).0
    }
}

/// The file that a new one takes its attributes from.
#[derive(Clone, Copy)]
pub(super) struct AttributeSource<'a> {
    pub path: &'a Path,
    /// A file that is only moved has not been modified, and people sort their photos and papers by that time.
    pub keeps_modified_time: bool,
}

/// A batch's steps in the order in which they are taken. Deletions come first, because where case does not count `a`
/// has to go before `A` can come, and because a folder may take the place of a file.
pub(super) struct Schedule<'a> {
    pub deletions: Vec<Staged<'a>>,
    /// Parents first.
    pub folders: Vec<Step<'a, WorkspacePath>>,
    pub placements: Vec<Staged<'a>>,
}

impl<'a> Schedule<'a> {
    pub fn of(batch: &'a Batch) -> Self {
        let mut folders: Vec<_> = batch.steps().filter(Step::is_about_folder).collect();
        folders.sort_by_key(|step| step.path);
        let created: HashSet<_> =
            folders.iter().filter(|step| step.before.is_none()).map(|step| step.path.as_str()).collect();
        let mut partners = HashMap::new();
        for change in &batch.changes {
            if let (Some(old), Some(new)) = (change.moved_from(), change.path()) {
                partners.extend([(old, new), (new, old)]);
            }
        }
        let mut schedule = Self { deletions: Vec::new(), folders, placements: Vec::new() };
        for (index, step) in batch.steps().enumerate().filter(|(_, step)| !step.is_about_folder()) {
            let staging_folder = relative::parents(step.path.as_str()).find(|folder| !created.contains(folder));
            let list = if step.after.is_some() { &mut schedule.placements } else { &mut schedule.deletions };
            let temporary = format!(".onputer-{}-{index}.tmp", batch.id);
            let move_counterpart = partners.get(step.path).copied();
            list.push(Staged { step, temporary, staging_folder: staging_folder.unwrap_or_default(), move_counterpart });
        }
        schedule
    }
}

/// Whether a change moves a file and leaves its content as it is.
fn is_only_moved(change: &Change) -> bool {
    match (&change.before, &change.after) {
        (Some(old), Some(new)) => old.path != new.path && old.node.content() == new.node.content(),
        _ => false,
    }
}

/// Makes the batch's changes on the disk, and gives what the new files could not take over from the old ones.
/// After a failure the folders stay locked, for the rollback.
pub(super) fn apply_batch<'a>(
    workspace: &Workspace,
    batch: &'a Batch,
    locks: &mut FolderLocks<'_>,
    progress: &mut Progress<'a>,
) -> Result<Vec<(Loss, WorkspacePath)>, FileError> {
    let Schedule { deletions, folders, placements } = Schedule::of(batch);
    for step in &folders {
        if let Some(Node::Folder { mode }) = step.before {
            make_folder_writable(workspace, step.path, *mode);
        }
    }
    let only_moved: HashSet<_> =
        batch.changes.iter().filter(|change| is_only_moved(change)).filter_map(Change::path).collect();
    let losses = Mutex::new(Vec::new());
    parallel::overlapped(&placements, |Staged { step, temporary, staging_folder, move_counterpart }| {
        let Some(after) = step.after else { return Ok(()) };
        let attribute_source = workspace.absolute(move_counterpart.unwrap_or(step.path));
        let attribute_source =
            AttributeSource { path: &attribute_source, keeps_modified_time: only_moved.contains(step.path) };
        let staged = fault::step()
            .and_then(|()| stage(workspace, attribute_source, after, &batch.contents, staging_folder, temporary));
        let lost = staged.map_err(FileError::io(step.path.as_str()))?;
        losses.lock().extend(lost.into_iter().map(|loss| (loss, step.path.clone())));
        Ok::<_, FileError>(())
    })?;
    let parents: BTreeSet<_> = deletions.iter().chain(&placements).map(Staged::parent).collect();
    locks.lock_all(parents.into_iter())?;
    deletions.iter().try_for_each(|staged| replace(workspace, staged, locks, progress))?;
    progress.has_reached_folders = true;
    apply_folder_steps(workspace, &folders)?;
    placements.iter().try_for_each(|staged| replace(workspace, staged, locks, progress))?;
    set_folder_modes(workspace, &folders)?;
    locks.release_all();
    fault::step().and_then(|()| sync_folders(workspace, batch)).map_err(FileError::io("the changed folders"))?;
    Ok(losses.into_inner())
}

fn replace<'a>(
    workspace: &Workspace,
    staged: &Staged<'a>,
    locks: &mut FolderLocks<'_>,
    progress: &mut Progress<'a>,
) -> Result<(), FileError> {
    let Staged { step, temporary, staging_folder, .. } = staged;
    locks.lock(staged.parent())?;
    // The old file is checked as late as possible, since the locks keep out servers but not the user's editor.
    match (workspace.node(step.path)?, step.before) {
        (Some(_), None) => return Err(FileError::AlreadyExists(step.path.to_string())),
        (current, before) if !Node::matches(current.as_ref(), before) => {
            return Err(FileError::StaleHash(step.path.to_string()));
        }
        _ => {}
    }
    progress.reached_paths.insert(step.path);
    let replaced = fault::step().and_then(|()| match step.after {
        Some(_) => move_into_place(workspace, step.path, staging_folder, temporary),
        None => delete_file(workspace, step.path),
    });
    replaced.map_err(FileError::io(step.path.as_str()))
}

/// Removes the folders that go, if they are empty, and makes those that come. Takes them parents first.
pub(super) fn apply_folder_steps(workspace: &Workspace, folders: &[Step<'_, WorkspacePath>]) -> Result<(), FileError> {
    for step in folders.iter().rev().filter(|step| step.after.is_none()) {
        let (parent, name) = relative::split(step.path.as_str());
        let _ = workspace.open_folder(parent).and_then(|folder| folder.remove_dir(name));
    }
    for step in folders.iter().filter(|step| step.before.is_none()) {
        create_folder(workspace, step.path.as_str()).map_err(FileError::io(step.path.as_str()))?;
        // The mode is set before any file goes in, so that a private folder never shows one to others.
        if let Some(mode) = step.after.and_then(Node::mode) {
            let _ = set_mode(workspace, step.path, mode | OWNER_MAY_WRITE);
        }
    }
    Ok(())
}

/// Lets a read-only folder be worked in, until `set_folder_modes`. If this fails, the work will say so.
pub(super) fn make_folder_writable(workspace: &Workspace, folder: &WorkspacePath, mode: Option<u32>) {
    if let Some(mode) = mode
        && mode & OWNER_MAY_WRITE != OWNER_MAY_WRITE
    {
        let _ = set_mode(workspace, folder, mode | OWNER_MAY_WRITE);
    }
}

pub(super) fn set_folder_modes(workspace: &Workspace, folders: &[Step<'_, WorkspacePath>]) -> Result<(), FileError> {
    let mut wanted: Vec<_> =
        folders.iter().filter_map(|step| Some((step.path, step.after.or(step.before)?.mode()?))).collect();
    wanted.sort_by_key(|(path, _)| Reverse(*path));
    for (path, mode) in wanted {
        if let Some(Node::Folder { mode: Some(present) }) = workspace.node(path)?
            && present != mode
        {
            set_mode(workspace, path, mode).map_err(FileError::io(path.as_str()))?;
        }
    }
    Ok(())
}

fn create_folder(workspace: &Workspace, path: &str) -> io::Result<Dir> {
    relative::names(path).try_fold(workspace.open_folder("")?, |folder, name| {
        if let Some(existing) = if_present(folder.open_dir_nofollow(name))? {
            return Ok(existing);
        }
        match folder.create_dir(name) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => folder.open_dir_nofollow(name),
        }
    })
}

/// Writes a node as `temporary` in `folder`, with the attributes of `attribute_source`, and syncs it.
pub(super) fn stage(
    workspace: &Workspace,
    attribute_source: AttributeSource<'_>,
    node: &Node,
    contents: &Contents,
    folder: &str,
    temporary: &str,
) -> io::Result<Vec<Loss>> {
    let (sha256, mode) = match node {
        Node::File { sha256, mode, .. } => (*sha256, *mode),
        Node::Link { target } => {
            return create_link(&create_folder(workspace, folder)?, temporary, target).map(|()| Vec::new());
        }
        Node::Folder { .. } => return Err(io::ErrorKind::IsADirectory.into()),
    };
    let create =
        || create_folder(workspace, folder)?.open_with(temporary, OpenOptions::new().write(true).create_new(true));
    // Another write may prune the folder in the instant that it is empty.
    let mut file = match if_present(create())? {
        Some(file) => file.into_std(),
        None => create()?.into_std(),
    };
    // The attributes are set before the content goes in, so that a private file is never readable by others.
    let losses =
        attributes::copy_attributes(&file, &workspace.join(folder).join(temporary), attribute_source.path, mode)?;
    let permissions = file.metadata()?.permissions();
    contents.copy(sha256, &mut file)?;
    // The set-user and set-group bits are set again, since a write by an ordinary user clears them.
    if mode.is_some_and(|mode| mode & SET_USER_OR_GROUP != 0) {
        file.set_permissions(permissions)?;
    }
    if attribute_source.keeps_modified_time {
        // Some shares refuse this, which is no reason to give the move up.
        let _ = attribute_source.path.symlink_metadata().and_then(|old| file.set_modified(old.modified()?));
    }
    platform::sync(&file)?;
    Ok(losses)
}

pub(super) fn move_into_place(
    workspace: &Workspace,
    path: &WorkspacePath,
    staging_folder: &str,
    temporary: &str,
) -> io::Result<()> {
    let (parent, name) = relative::split(path.as_str());
    let source = workspace.open_folder(staging_folder)?;
    let destination = create_folder(workspace, parent)?;
    platform::retry(|| source.rename(temporary, &destination, name), platform::is_in_use)
}

pub(super) fn delete_file(workspace: &Workspace, path: &WorkspacePath) -> io::Result<()> {
    let (parent, name) = relative::split(path.as_str());
    let folder = workspace.open_folder(parent)?;
    platform::retry(|| folder.remove_file(name), platform::is_in_use)
}

pub(super) fn sync_folders(workspace: &Workspace, batch: &Batch) -> io::Result<()> {
    let parents: BTreeSet<_> = batch.steps().map(|step| relative::split(step.path.as_str()).0).collect();
    let folders: Vec<_> =
        parents.into_iter().map(|parent| workspace.join(parent)).filter(|folder| folder.is_dir()).collect();
    parallel::overlapped(&folders, |folder| if_present(platform::sync_folder(folder)).map(drop))
}

#[cfg(unix)]
fn set_mode(workspace: &Workspace, path: &WorkspacePath, mode: u32) -> io::Result<()> {
    use cap_std::fs::{Permissions, PermissionsExt};
    let (parent, name) = relative::split(path.as_str());
    let folder = workspace.open_folder(parent)?;
    if !folder.symlink_metadata(name)?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    folder.handle.set_permissions(name, Permissions::from_mode(mode))
}

/// Windows has no modes, but a history that was copied from another system may hold some.
#[cfg(windows)]
fn set_mode(_: &Workspace, _: &WorkspacePath, _: u32) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn create_link(folder: &Dir, name: &str, target: &str) -> io::Result<()> {
    folder.handle.symlink_contents(target, name)
}

/// Making a link takes a privilege on Windows, so the snapshot saves none there.
#[cfg(windows)]
fn create_link(_: &Dir, _: &str, _: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
