//! The tools that list, read, search and change files.

pub mod apply_patch;
pub mod base64_content;
pub mod batch_summary;
pub mod commit;
pub mod diff_text;
pub mod edit_file;
pub mod file_page;
pub mod line_arguments;
pub mod line_page;
pub mod list_files;
pub mod manage_files;
pub mod read_file;
pub mod search_files;
pub mod skipped_files;
pub mod text_as_document;
pub mod write_file;
mod write_warnings;
pub mod written_file;
