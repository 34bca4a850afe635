//! Carrying a batch out: every new file is written beside its place first, and only then is anything replaced.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::io;
use std::sync::Arc;

use cap_std::fs::OpenOptions;
use onputer_base::parallel;
use onputer_base::platform;
use onputer_base::platform::attributes::{self, Attributes, Loss};
use onputer_base::text::is_document_extension;
use parking_lot::Mutex;

use super::folder_locks::FolderLocks;
use super::{fault, hard_links};
use crate::change::{Node, Step};
use crate::media::is_media_name;
use crate::store::Contents;
use crate::workspace::if_present;
use crate::{Batch, Dir, FileError, Workspace, WorkspacePath, relative};

/// What the owner of a folder needs in order to change what is in it.
pub const OWNER_MAY_WRITE: u32 = 0o700;
const SET_USER_OR_GROUP: u32 = 0o6000;

/// What new files and folders could not be given.
pub(super) type Losses = Vec<(Loss, WorkspacePath)>;

/// A step on a file or a link, and where its new content waits.
pub(super) struct Staged<'a> {
    pub step: Step<'a, WorkspacePath>,
    pub temporary: String,
    /// The nearest folder above the path that the batch does not create. A file may be in the way of the others.
    pub staging_folder: &'a str,
    /// For either half of a move, the other half's path.
    pub move_counterpart: Option<&'a WorkspacePath>,
    /// The step is half of a move that changes nothing else. The file itself is renamed to the temporary name, which
    /// both halves share, and from there to its place. So no content is copied, and the file is always at one of the three.
    pub is_rename: bool,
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
        let staging_folder_of =
            |path: &'a WorkspacePath| relative::parents(path.as_str()).find(|folder| !created.contains(folder));
        let mut deletions = Vec::new();
        let mut placements = Vec::new();
        let steps = batch.changes.iter().flat_map(|change| change.steps().map(move |step| (change, step)));
        for (index, (change, step)) in steps.enumerate().filter(|(_, (_, step))| !step.is_about_folder()) {
            let is_rename = change.is_only_a_move();
            let is_deletion = step.after.is_none();
            let move_counterpart =
                if is_deletion { change.moved_from().and(change.path()) } else { change.moved_from() };
            let (number, staged_for) = match move_counterpart {
                Some(new_path) if is_rename && is_deletion => (index + 1, new_path),
                _ => (index, step.path),
            };
            let temporary = format!(".onputer-{}-{number}.tmp", batch.id);
            let staging_folder = staging_folder_of(staged_for).unwrap_or_default();
            let list = if is_deletion { &mut deletions } else { &mut placements };
            list.push(Staged { step, temporary, staging_folder, move_counterpart, is_rename });
        }
        Self { deletions, folders, placements }
    }
}

/// Makes the batch's changes on the disk, and gives what the new files could not take over from the old ones.
/// After a failure the folders stay locked, for the rollback.
pub(super) fn apply_batch<'a>(
    workspace: &Workspace,
    batch: &'a Batch,
    frees_room_first: bool,
    locks: &mut FolderLocks<'_>,
    progress: &mut Progress<'a>,
) -> Result<Losses, FileError> {
    let Schedule { deletions, folders, placements } = Schedule::of(batch);
    for step in &folders {
        if let Some(Node::Folder { mode, .. }) = step.before {
            make_folder_writable(workspace, step.path, *mode);
        }
    }
    let mut losses = Vec::new();
    if !frees_room_first {
        losses = stage_all(workspace, &placements, &batch.contents)?;
    }
    let parents: BTreeSet<_> = deletions.iter().chain(&placements).map(Staged::parent).collect();
    locks.lock_all(parents.into_iter())?;
    deletions.iter().try_for_each(|staged| replace(workspace, staged, &batch.contents, locks, progress))?;
    if frees_room_first {
        losses = stage_all(workspace, &placements, &batch.contents)?;
    }
    progress.has_reached_folders = true;
    losses.extend(apply_folder_steps(workspace, &folders)?);
    placements.iter().try_for_each(|staged| replace(workspace, staged, &batch.contents, locks, progress))?;
    finish_folders(workspace, &folders)?;
    locks.release_all();
    fault::step().and_then(|()| sync_folders(workspace, batch)).map_err(FileError::io("the changed folders"))?;
    Ok(losses)
}

fn stage_all(workspace: &Workspace, placements: &[Staged<'_>], contents: &Contents) -> Result<Losses, FileError> {
    let losses = Mutex::new(Vec::new());
    let written: Vec<_> = placements.iter().filter(|staged| !staged.is_rename).collect();
    parallel::overlapped(&written, |Staged { step, temporary, staging_folder, move_counterpart, .. }| {
        let Some(node) = step.after else { return Ok(()) };
        let new_file = NewFile {
            node,
            contents,
            replaced: move_counterpart.unwrap_or(step.path),
            gets_old_time: step.before.is_none() || is_sorted_by_date(step.path.name()),
        };
        let staged = fault::step().and_then(|()| stage(workspace, &new_file, staging_folder, temporary));
        let lost = staged.map_err(FileError::io(step.path.as_str()))?;
        losses.lock().extend(lost.into_iter().map(|loss| (loss, step.path.clone())));
        Ok::<_, FileError>(())
    })?;
    Ok(losses.into_inner())
}

/// People sort their photos and papers by date. Any other file that gets an earlier content in place gets the present
/// time, since a build tool would otherwise keep what it has made from the later one.
fn is_sorted_by_date(name: &str) -> bool {
    is_media_name(name) || is_document_extension(relative::stem_and_extension(name).1)
}

fn replace<'a>(
    workspace: &Workspace,
    staged: &Staged<'a>,
    contents: &Contents,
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
        Some(_) if hard_links::restores_shared_file(workspace, step, contents) => {
            replace_shared_file(workspace, staged)
        }
        Some(_) => move_into_place(workspace, step.path, staging_folder, temporary),
        None if staged.is_rename => set_aside(workspace, staged),
        None => delete_file(workspace, step.path),
    });
    replaced.map_err(FileError::io(step.path.as_str()))
}

fn replace_shared_file(workspace: &Workspace, staged: &Staged<'_>) -> io::Result<()> {
    let Staged { step, temporary, staging_folder, .. } = staged;
    let folder = workspace.open_folder(staged.parent())?;
    let waiting = hard_links::waiting_name(temporary);
    folder.hard_link(step.path.name(), &folder, &waiting)?;
    move_into_place(workspace, step.path, staging_folder, temporary)?;
    match hard_links::write_through(&folder, step.path.name(), &waiting) {
        // What may not be written in place, the command did not write in place either.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => folder.remove_file(&waiting),
        written => written,
    }
}

/// Removes the folders that go, if they are empty, and makes those that come. Takes them parents first.
pub(super) fn apply_folder_steps(
    workspace: &Workspace,
    folders: &[Step<'_, WorkspacePath>],
) -> Result<Losses, FileError> {
    for step in folders.iter().rev().filter(|step| step.after.is_none()) {
        let (parent, name) = relative::split(step.path.as_str());
        let _ = workspace.open_folder(parent).and_then(|folder| folder.remove_dir(name));
    }
    let mut losses = Vec::new();
    for Step { path, before, after } in folders {
        let Some(after) = after else { continue };
        if before.is_some_and(|before| before.has_access_of(after)) {
            continue;
        }
        let failed = FileError::io(path.as_str());
        let folder = create_folder(workspace, path.as_str()).map_err(&failed)?;
        // Access is set before any file goes in, so that a private folder never shows one to others.
        if let Some(saved) = after.attributes() {
            let file = folder.open_itself(true).map_err(&failed)?;
            let lost = attributes::apply(&file, &workspace.absolute(path), Some(saved), None).map_err(&failed)?;
            losses.extend(lost.into_iter().map(|loss| (loss, (*path).clone())));
        }
        if let Some(mode) = after.mode() {
            let _ = set_mode(workspace, path, mode | OWNER_MAY_WRITE);
        }
    }
    Ok(losses)
}

/// Lets a read-only folder be worked in, until `finish_folders`. If this fails, the work will say so.
pub(super) fn make_folder_writable(workspace: &Workspace, folder: &WorkspacePath, mode: Option<u32>) {
    if let Some(mode) = mode
        && mode & OWNER_MAY_WRITE != OWNER_MAY_WRITE
    {
        let _ = set_mode(workspace, folder, mode | OWNER_MAY_WRITE);
    }
}

/// Gives the folders their modes, and those that have come back their times, now that nothing more changes in them.
pub(super) fn finish_folders(workspace: &Workspace, folders: &[Step<'_, WorkspacePath>]) -> Result<(), FileError> {
    let mut innermost_first = Vec::from_iter(folders);
    innermost_first.sort_by_key(|step| Reverse(step.path));
    for Step { path, before, after } in innermost_first {
        if let (None, Some(saved)) = (before, after.and_then(Node::attributes))
            && let Ok(file) = workspace.open_folder(path.as_str()).and_then(|folder| folder.open_itself(true))
        {
            saved.restore_modified_time(&file);
        }
        if let Some(mode) = after.or(*before).and_then(Node::mode)
            && let Some(Node::Folder { mode: Some(present), .. }) = workspace.node(path)?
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

/// A file or a link that is to be written.
pub(super) struct NewFile<'a> {
    pub node: &'a Node,
    pub contents: &'a Contents,
    /// The file whose attributes it takes over, if its node has none.
    pub replaced: &'a WorkspacePath,
    /// Whether it gets the time of modification that its node has.
    pub gets_old_time: bool,
}

/// Writes a file as `temporary` in `folder`, and syncs it.
pub(super) fn stage(
    workspace: &Workspace,
    new_file: &NewFile<'_>,
    folder: &str,
    temporary: &str,
) -> io::Result<Vec<Loss>> {
    let NewFile { node, contents, replaced, gets_old_time } = *new_file;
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
    let attributes = match node.attributes() {
        Some(saved) => Some(Attributes::clone(saved)),
        None => Attributes::of_replaced(&workspace.absolute(replaced))?,
    };
    let losses = attributes::apply(&file, &workspace.join(folder).join(temporary), attributes.as_ref(), mode)?;
    let permissions = file.metadata()?.permissions();
    contents.copy(sha256, &mut file)?;
    // The set-user and set-group bits are set again, since a write by an ordinary user clears them.
    if mode.is_some_and(|mode| mode & SET_USER_OR_GROUP != 0) {
        file.set_permissions(permissions)?;
    }
    if gets_old_time && let Some(saved) = node.attributes() {
        saved.restore_modified_time(&file);
    }
    platform::sync(&file)?;
    Ok(losses)
}

/// Renames the file of one half of a move to its temporary name. If that lies on another volume, the file is copied.
pub(super) fn set_aside(workspace: &Workspace, staged: &Staged<'_>) -> io::Result<()> {
    let Staged { step, temporary, staging_folder, .. } = staged;
    let source = workspace.open_folder(staged.parent())?;
    let destination = create_folder(workspace, staging_folder)?;
    match platform::retry(|| source.rename(step.path.name(), &destination, temporary), platform::is_in_use) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy_across_volumes(workspace, step.path, staging_folder, temporary)?;
            delete_file(workspace, step.path)
        }
        renamed => renamed,
    }
}

/// Copies a file or a link as exactly as it can be, to `temporary` in `folder`.
pub(super) fn copy_across_volumes(
    workspace: &Workspace,
    source: &WorkspacePath,
    folder: &str,
    temporary: &str,
) -> io::Result<()> {
    let mut node = workspace.node(source).map_err(io::Error::other)?.ok_or(io::ErrorKind::NotFound)?;
    node.set_attributes(workspace.attributes(source, &node));
    let contents = contents_on_disk(workspace, source, &node);
    let new_file = NewFile { node: &node, contents: &contents, replaced: source, gets_old_time: true };
    stage(workspace, &new_file, folder, temporary)?;
    platform::sync_folder(&workspace.join(folder))
}

/// The content of the file at a path, which is read from there when it is needed.
pub(super) fn contents_on_disk(workspace: &Workspace, path: &WorkspacePath, node: &Node) -> Contents {
    let mut contents = Contents::default();
    if let Some(hash) = node.content() {
        contents.note_on_disk(hash, Arc::new(workspace.clone()).opener(path));
    }
    contents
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
    parallel::overlapped(&folders, |folder| match if_present(platform::sync_folder(folder)) {
        // The batch may have given the folder a mode under which it cannot be opened.
        Err(error) if cfg!(unix) && error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        synced => synced.map(drop),
    })
}

#[cfg(unix)]
fn set_mode(workspace: &Workspace, path: &WorkspacePath, mode: u32) -> io::Result<()> {
    use cap_std::fs::{Permissions, PermissionsExt};
    let (parent, name) = relative::split(path.as_str());
    let folder = workspace.open_folder(parent)?;
    if !folder.symlink_metadata(name)?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    folder.handle.set_permissions(crate::os_name::from_text(name), Permissions::from_mode(mode))
}

/// Windows has no modes, but a history that was copied from another system may hold some.
#[cfg(windows)]
fn set_mode(_: &Workspace, _: &WorkspacePath, _: u32) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn create_link(folder: &Dir, name: &str, target: &str) -> io::Result<()> {
    folder.handle.symlink_contents(crate::os_name::from_text(target), name)
}

/// Making a link takes a privilege on Windows, so the snapshot saves none there.
#[cfg(windows)]
fn create_link(_: &Dir, _: &str, _: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
