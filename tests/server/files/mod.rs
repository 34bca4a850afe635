//! The tools that read and write files.

pub mod apply_patch;
#[cfg(target_os = "linux")]
mod cloud_placeholders;
mod edit_file;
mod list_files;
mod manage_files;
mod metadata;
mod paths;
mod random_patches;
mod read_file;
mod search_files;
mod two_servers;
mod write_file;
