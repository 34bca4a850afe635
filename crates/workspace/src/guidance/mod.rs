//! What a project tells a model: the chain of `AGENTS.md` files, and skills. It is delivered, never enforced.

mod instructions;
mod skills;

pub use instructions::{InstructionChain, instruction_chain};
pub use skills::{Discovery, Skill, discover_skills};

use onputer_base::hash::ContentHash;
use onputer_base::text::Text;

use crate::{FileError, MAX_WRITE_BYTES, Workspace, WorkspacePath};

pub struct Document {
    pub path: WorkspacePath,
    pub content: String,
    pub sha256: ContentHash,
}

impl Document {
    /// `path` may cross a link, as long as that stays inside the workspace.
    pub fn read(workspace: &Workspace, path: &str) -> Result<Self, FileError> {
        let path = workspace.follow(path)?;
        let bytes = workspace.read(&path, MAX_WRITE_BYTES)?.bytes;
        let content = Text::decode(&bytes, None).map_err(FileError::text(path.as_str()))?.content.into_owned();
        Ok(Self { path, content, sha256: ContentHash::of(&bytes) })
    }
}
