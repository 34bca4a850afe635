//! Understanding source code: by its syntax in `analysis`, and through language servers in `language_server`. It changes
//! no file, and is the only user of tree-sitter.

pub mod analysis;
pub mod language_server;
