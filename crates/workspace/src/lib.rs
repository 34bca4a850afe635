//! A folder that tools may work in: checked paths, reading, walking, searching, patches, the write transaction and the
//! store of contents. It is the only user of cap-std.
//!
//! It starts no program, and knows nothing of tools or the history. Git's ignore rules reach it through [`AskGit`], the
//! text of documents through [`search::Extract`], and a commit reports to a [`Journal`].

mod arrangement;
pub mod change;
pub mod command_changes;
mod credential_stores;
pub mod databases;
mod deny;
mod dir;
mod duplicates;
mod error;
mod folded_name;
mod glob;
pub mod guidance;
mod ignore_files;
mod kind;
mod lexical;
pub mod lines;
mod listed_changes;
mod media;
mod os_name;
pub mod patch;
mod path;
mod plan;
mod planned_files;
pub mod rebuilt_folders;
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
mod workspace;

pub use arrangement::{Arrangement, Subtree};
pub use deny::{Protected, is_denied_entry, is_denied_name, is_temporary_name, private_top};

use dir::Dir;
use workspace::{open_in, read_whole};

pub use duplicates::find_duplicates;
pub use error::FileError;
pub use folded_name::fold;
pub use glob::Glob;
pub use kind::EntryKind;
pub use listed_changes::{ListedChange, list_changes, listed_name};
pub use media::is_media_name;
pub use path::{WorkspacePath, canonical, nearly_canonical};
pub use plan::Plan;
pub use planned_files::PlannedFiles;
pub use relative::{is_within, join, parents, split, stem_and_extension};
pub use repository::{AskGit, GitIgnoring, repository_top};
pub use root_names::short_names;
pub use stamp::{Stamp, TICK_NANOSECONDS};
pub use startup_files::StartupFiles;
pub use transaction::{
    Journal, ReadOnlyFiles, WriteLocks, WriteLoss, WriteWarning, Writer, is_root_of_batch, review_plan,
    roll_back_batch, without_room,
};
pub use walk::{Entry, Walk, WalkOptions};
pub use walk_rules::is_ignored_by_git;
pub use workspace::{FileVersion, MAX_DOCUMENT_BYTES, MAX_READ_BYTES, MAX_SAVED_BYTES, MAX_WRITE_BYTES, Workspace};

pub type Change = change::Change<WorkspacePath>;
pub type Batch = change::Batch<WorkspacePath>;
