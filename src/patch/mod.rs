//! Patches: reading them as models write them, finding where each hunk goes, and planning the file changes.
//! Only `plan` touches a workspace.

mod plan;
mod syntax;

pub use plan::Targets;
pub use syntax::Patch;
