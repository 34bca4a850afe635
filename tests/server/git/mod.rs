//! The tools that read a Git repository.

#[cfg(unix)]
mod bounds;
mod git_changes;
mod git_history;
#[cfg(target_os = "linux")]
mod random_repositories;
#[cfg(unix)]
pub mod repositories;
#[cfg(unix)]
mod versions;
