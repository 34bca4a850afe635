//! OwnGit's operations as tools.

pub mod operations;
pub mod standalone;
