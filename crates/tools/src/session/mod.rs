//! The tools with which a chat finds its way: workspaces, status, instructions and skills.

pub mod list_skills;
pub mod list_workspaces;
pub mod open_workspace;
pub mod read_instructions;
pub mod read_skill;
pub mod server_status;
pub mod usage_instructions;
