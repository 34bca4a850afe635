//! One task: its hash-chained log, and the files that the log seals.

pub mod artifact;
pub mod canonical;
pub mod error;
pub mod event;
pub mod folder;
pub mod old_formats;
pub mod operation;
pub mod originals;
pub mod outline;
pub mod output;
pub mod planning;
pub mod records;
pub mod recovery;
pub mod state;
pub mod summary;
pub mod task;
pub mod watching;
