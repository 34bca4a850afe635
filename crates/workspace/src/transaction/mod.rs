//! The one way files are changed: check, journal, stage, sync, rename, journal; and back again if that fails.

mod fault;
mod folder_locks;
mod hard_links;
mod originals;
mod placement;
mod review;
mod rollback;
mod write_locks;

use std::io;
use std::panic::{self, AssertUnwindSafe};

use onputer_base::hash::{ContentHash, ExpectedHash};
use onputer_base::id::OperationId;
use onputer_base::platform;
use onputer_base::text::brief_list;

use crate::change::Rollback;
use crate::{Batch, Change, FileError, FileVersion, MAX_WRITE_BYTES, Plan, Workspace, WorkspacePath, fold};
use folder_locks::FolderLocks;
use placement::{Progress, apply_batch};
use rollback::roll_back_reached;
use write_locks::HeldLocks;

pub use originals::without_room;
pub use placement::OWNER_MAY_WRITE;
pub use review::{ReadOnlyFiles, WriteLoss, WriteWarning, review_plan};
pub use rollback::{is_root_of_batch, roll_back_batch};
pub use write_locks::WriteLocks;

const MAX_NAMED_PATHS: usize = 50;

/// Where a commit reports to.
pub trait Journal {
    /// Makes the batch durable, so that a later start can roll it back. No file has been touched yet.
    fn planned(&mut self, batch: &Batch) -> io::Result<()>;
    /// Every file is in place and synced.
    fn changed(&mut self) -> io::Result<()>;
    /// Every file is as it was.
    fn rolled_back(&mut self);
}

/// The right to change certain paths. Hold it from the first read to the commit, or another call could change a
/// file that has just been checked.
pub struct Writer<'a> {
    workspace: &'a Workspace,
    locks: &'a WriteLocks,
    held: HeldLocks<'a>,
}

fn lock_key(workspace: &Workspace, path: &WorkspacePath) -> String {
    fold(&workspace.absolute(path).to_string_lossy())
}

/// Whether the disk is too full to have all of a plan's new files beside the old ones.
fn lacks_room(workspace: &Workspace, plan: &Plan) -> bool {
    const BLOCK_BYTES: u64 = 4096;
    let written =
        plan.changes.iter().filter(|change| !change.is_only_a_move()).filter_map(|change| change.after.as_ref());
    let needed: u64 = written.map(|after| after.node.size() + BLOCK_BYTES).sum();
    platform::free_disk_bytes(workspace.root()).is_ok_and(|free| free < needed)
}

impl<'a> Writer<'a> {
    /// Waits until no other write of this server holds any of the paths.
    pub fn lock<'p>(
        workspace: &'a Workspace,
        locks: &'a WriteLocks,
        paths: impl IntoIterator<Item = &'p WorkspacePath>,
    ) -> Self {
        let keys = paths.into_iter().map(|path| lock_key(workspace, path)).collect();
        Self { workspace, locks, held: locks.acquire(keys) }
    }

    /// A writer for all of a plan, which may have come to reach further than this one. The commit checks each file again.
    pub fn covering(self, plan: &Plan) -> Self {
        let files = || plan.changes.iter().filter(|change| !change.is_about_folder());
        let paths = || files().flat_map(Change::sides).map(|side| &side.path);
        if paths().all(|path| self.held.covers(&lock_key(self.workspace, path))) {
            return self;
        }
        let Self { workspace, locks, held } = self;
        drop(held);
        Self::lock(workspace, locks, paths())
    }

    pub fn read(&self, path: &WorkspacePath) -> Result<Option<FileVersion>, FileError> {
        self.workspace.read_if_present(path, MAX_WRITE_BYTES)
    }

    /// As `read`, for a name that may differ from `other` only by case. Where case does not count, both names
    /// open the same file, and it belongs to the one that the disk spells.
    pub fn read_beside(
        &self,
        path: &WorkspacePath,
        other: Option<&WorkspacePath>,
    ) -> Result<Option<FileVersion>, FileError> {
        let is_twin = other.is_some_and(|other| fold(other.as_str()) == fold(path.as_str()));
        if is_twin && !self.workspace.has_exact_case(path) { Ok(None) } else { self.read(path) }
    }

    /// Reads a file that must exist and be the one the caller saw.
    pub fn read_expecting(
        &self,
        path: &WorkspacePath,
        expected: Option<&ExpectedHash>,
    ) -> Result<FileVersion, FileError> {
        let version = self.workspace.read(path, MAX_WRITE_BYTES)?;
        match expected {
            None => Err(FileError::HashRequired(path.to_string())),
            Some(hash) if !hash.matches(ContentHash::of(&version.bytes)) => Err(FileError::StaleHash(path.to_string())),
            Some(_) => Ok(version),
        }
    }

    /// Carries a plan out, wholly or not at all, and gives warnings of what the files could not keep.
    pub fn commit(
        self,
        id: OperationId,
        mut plan: Plan,
        journal: &mut dyn Journal,
    ) -> Result<Vec<WriteLoss>, FileError> {
        let workspace = self.workspace;
        plan.add_folders(workspace)?;
        plan.add_attributes(workspace);
        originals::save(workspace, &plan)?;
        let frees_room_first = plan.may_free_room_first && lacks_room(workspace, &plan);
        if frees_room_first {
            plan.split_shrinking_updates();
        }
        let root = workspace.root_identity().map_err(FileError::io("the workspace root"))?;
        let batch = Batch { id, root: Some(root), changes: plan.changes, contents: plan.contents };
        // Writes share their folders, which are only ever made if missing and removed if empty.
        for step in batch.steps().filter(|step| !step.is_about_folder()) {
            assert!(
                self.held.covers(&lock_key(workspace, step.path)),
                "a plan may change only the paths that were locked"
            );
        }
        fault::step().and_then(|()| journal.planned(&batch)).map_err(FileError::HistoryUnavailable)?;

        let mut folder_locks = FolderLocks::new(workspace);
        let mut progress = Progress::default();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| -> Result<_, FileError> {
            let losses = apply_batch(workspace, &batch, frees_room_first, &mut folder_locks, &mut progress)?;
            fault::step().and_then(|()| journal.changed()).map_err(FileError::HistoryUnavailable)?;
            Ok(review::group_by_kind(losses))
        }));
        if let Ok(Ok(warnings)) = outcome {
            return Ok(warnings);
        }
        let Rollback { failed, .. } = roll_back_reached(workspace, &batch, &progress);
        drop(folder_locks);
        if failed.is_empty() {
            journal.rolled_back();
        }
        match outcome {
            Err(panic) => panic::resume_unwind(panic),
            Ok(Err(cause)) if !failed.is_empty() => {
                Err(FileError::RollbackIncomplete { cause: cause.into(), paths: brief_list(&failed, MAX_NAMED_PATHS) })
            }
            Ok(result) => result,
        }
    }
}
