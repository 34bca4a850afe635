//! The tools that understand source code.

pub mod analyze_changes;
pub mod check_code;
pub mod chosen_files;
pub mod inspect_project;
pub mod language_server_use;
pub mod rename_symbol;
pub mod search_code;
pub mod search_code_at;
