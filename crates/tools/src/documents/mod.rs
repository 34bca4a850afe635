//! The tools that work on what is inside a document.

pub mod create_document;
pub mod edit_document;
mod open_document;
pub mod query_table;
