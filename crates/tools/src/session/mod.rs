//! The tools with which a chat finds its way: workspaces, status, instructions and skills.

pub mod open_workspace;
pub mod read_instructions;
pub mod server_status;
