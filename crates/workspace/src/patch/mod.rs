//! Patches: reading them as models write them, finding where each hunk goes, and planning the file changes.
//! Only `plan` touches a workspace.

pub mod hunks;
mod plan;

pub use hunks::Patch;
pub use plan::Targets;
