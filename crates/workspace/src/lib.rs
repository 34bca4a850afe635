//! A folder that tools may work in: checked paths, reading, walking, searching, patches, the write transaction and the
//! store of contents. It is the only user of cap-std.
//!
//! It starts no program, and knows nothing of tools or the history. Git's ignore rules reach it through [`AskGit`], the
//! text of documents through [`search::Extract`], and a commit reports to a [`Journal`].

mod arrangement;
pub mod change;
mod cloud;
pub mod command_changes;
mod credential_stores;
mod deny;
mod dir;
mod error;
mod folded_name;
mod glob;
pub mod guidance;
pub mod ignoring;
mod kind;
mod lexical;
pub mod lines;
mod node;
pub mod patch;
mod path;
mod plan;
mod planned_files;
mod relative;
mod repository;
mod root_location;
mod root_names;
pub mod search;
mod stamp;
mod startup_files;
pub mod store;
pub mod survey;
mod transaction;
mod walk;
mod walk_rules;

use std::{
    fs::{File, Metadata},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

pub use arrangement::{Arrangement, Subtree};
use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::OpenOptions;
pub use deny::{Protected, is_denied_entry, is_denied_name, is_temporary_name};
use dir::Dir;
pub use error::FileError;
pub use folded_name::fold;
pub use glob::Glob;
pub use kind::EntryKind;
pub use path::{WorkspacePath, canonical, nearly_canonical};
pub use plan::Plan;
pub use planned_files::Files;
pub use relative::{is_within, join, parents, split, stem_and_extension};
pub use repository::{AskGit, GitIgnoring, repository_top};
pub use root_names::short_names;

use onputer_base::{
    hash::{ContentHash, Hasher},
    platform,
};

use root_location::RootLocation;
pub use stamp::{Stamp, TICK_NANOSECONDS};
pub use startup_files::StartupFiles;
pub use transaction::{Drawback, Journal, ReadOnlyFiles, WriteLocks, Writer};
pub use walk::{Entry, Walk, WalkOptions};

pub type Change = change::Change<WorkspacePath>;
pub type Batch = change::Batch<WorkspacePath>;

pub const MAX_READ_BYTES: u64 = 256 * 1024 * 1024;
pub const MAX_WRITE_BYTES: u64 = 16 * 1024 * 1024;

/// A file at one moment, in memory.
pub struct Version {
    pub path: WorkspacePath,
    pub bytes: Vec<u8>,
    /// Unix permission bits. `None` on Windows, and for a new file that takes the default.
    pub mode: Option<u32>,
}

#[derive(Clone)]
pub struct Workspace {
    location: RootLocation,
    /// Without Git to ask, a walk follows only the `.gitignore` files in the root.
    git: Option<Arc<dyn AskGit>>,
    /// Whether credentials and other private names are denied. The server's own files always are.
    denies_private_names: bool,
}

impl Workspace {
    /// Makes a workspace whose root need not be there yet.
    pub fn new(given_root: &Path, protected: &Arc<Protected>) -> Self {
        Self { location: RootLocation::new(given_root, protected), git: None, denies_private_names: true }
    }

    pub fn asking(self, git: Arc<dyn AskGit>) -> Self {
        Self { git: Some(git), ..self }
    }

    /// The same folder, with only the server's own files denied. A file may have been changed before its name came to
    /// be denied, and the owner must still be able to take that change back.
    pub fn for_the_owner(&self) -> Self {
        Self { denies_private_names: false, ..self.clone() }
    }

    fn ask_git(&self, folder: &Path) -> Option<Arc<GitIgnoring>> {
        self.git.as_ref()?.ignoring(folder)
    }

    pub fn open(given_root: &Path, protected: &Arc<Protected>) -> io::Result<Self> {
        let workspace = Self::new(given_root, protected);
        workspace.location.find()?;
        Ok(workspace)
    }

    /// Another folder under the same rules, such as a skill's.
    pub fn beside(&self, root: &Path) -> io::Result<Self> {
        Self::open(root, &self.location.all_protected)
    }

    /// Finds the root. Once this has succeeded, `root` and `key` are final, and calling it again costs nothing.
    pub fn locate(&self) -> Result<(), FileError> {
        self.location.find().map(drop).map_err(FileError::io(""))
    }

    /// Whether the root can be opened now.
    pub fn reach(&self) -> io::Result<()> {
        self.open_folder("").map(drop)
    }

    pub fn root(&self) -> &Path {
        &self.location.resolved().root
    }

    /// The root as the owner wrote it.
    pub fn given_root(&self) -> &Path {
        &self.location.given
    }

    /// The root's last name, or all of a root that has none.
    pub fn name(&self) -> String {
        self.root().file_name().unwrap_or(self.root().as_os_str()).to_string_lossy().into_owned()
    }

    /// Names the workspace in the history, wherever it stands in `roots`.
    pub fn key(&self) -> ContentHash {
        self.location.resolved().key
    }

    pub fn absolute(&self, path: &WorkspacePath) -> PathBuf {
        self.join(path.as_str())
    }

    /// The absolute path of a place, only for naming it. Nothing may be opened by a path that has not been checked.
    pub fn join(&self, path: &str) -> PathBuf {
        let mut absolute = self.root().to_owned();
        absolute.extend(relative::names(path));
        absolute
    }

    /// Opens a folder anew from the root. No handle outlives a call, since on Windows an open folder cannot be renamed.
    fn open_folder(&self, path: &str) -> io::Result<Dir> {
        let root = Dir::open_root(&self.location.find()?.root).map_err(|error| self.location.unreachable(error))?;
        // cap-std follows a link that stays inside the root, such as one to `.git`, so go one name at a time.
        relative::names(path).try_fold(root, |folder, name| folder.open_dir_nofollow(name))
    }

    /// Opens a regular file of at most `max_bytes`.
    pub fn open_file(&self, path: &WorkspacePath, max_bytes: u64) -> Result<(File, Metadata), FileError> {
        let (parent, name) = relative::split(path.as_str());
        if name.is_empty() {
            return Err(FileError::not_a_file(path.as_str(), EntryKind::Directory));
        }
        let found = self.open_folder(parent).and_then(|folder| Ok((folder.symlink_metadata(name)?, folder)));
        let Some((metadata, folder)) = path::if_present(found).map_err(FileError::io(path.as_str()))? else {
            return Err(self.not_found(path));
        };
        match metadata.file_type().into() {
            EntryKind::File => open_in(&folder, name, path.as_str(), max_bytes),
            kind => Err(FileError::not_a_file(path.as_str(), kind)),
        }
    }

    pub fn read(&self, path: &WorkspacePath, max_bytes: u64) -> Result<Version, FileError> {
        let (file, metadata) = self.open_file(path, max_bytes)?;
        let mut bytes = Vec::new();
        read_whole(file, &metadata, &mut bytes).map_err(FileError::io(path.as_str()))?;
        Ok(Version { path: path.clone(), bytes, mode: platform::file_mode(&metadata) })
    }

    /// Whether a folder is the top of a repository, going by the name `.git` in it.
    pub fn has_git(&self, folder: &WorkspacePath) -> bool {
        self.open_folder(folder.as_str()).and_then(|folder| folder.symlink_metadata(".git")).is_ok()
    }

    pub fn hash(&self, path: &WorkspacePath, max_bytes: u64) -> Result<ContentHash, FileError> {
        let (file, metadata) = self.open_file(path, max_bytes)?;
        let mut hasher = Hasher::default();
        io::copy(&mut file.take(metadata.len()), &mut hasher).map_err(FileError::io(path.as_str()))?;
        Ok(hasher.finish())
    }

    pub fn read_if_present(&self, path: &WorkspacePath, max_bytes: u64) -> Result<Option<Version>, FileError> {
        self.kind(path)?.map(|_| self.read(path, max_bytes)).transpose()
    }
}

fn open_in(folder: &Dir, name: &str, path: &str, max_bytes: u64) -> Result<(File, Metadata), FileError> {
    // Without `nonblock`, a FIFO put here since the last check would hang the open.
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let file = folder.open_with(name, &options).map_err(FileError::io(path))?.into_std();
    let metadata = file.metadata().map_err(FileError::io(path))?;
    if !metadata.is_file() {
        return Err(FileError::not_a_file(path, EntryKind::Special));
    }
    FileError::check_size(path, metadata.len(), max_bytes)?;
    Ok((file, metadata))
}

/// Reads the file as long as it was when opened, so a growing log cannot pass the limit.
fn read_whole(file: impl Read, metadata: &Metadata, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    bytes.reserve(usize::try_from(metadata.len()).unwrap_or_default());
    file.take(metadata.len()).read_to_end(bytes).map(drop)
}
