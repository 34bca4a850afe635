//! The tools that work on what is inside a document.

pub mod query_table;
