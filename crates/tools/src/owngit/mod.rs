//! OwnGit's operations as tools.

pub mod check_run;
pub mod operations;
