//! Understanding source code: by its syntax in `analysis`, and through language servers in `language_server`. It is the
//! only user of tree-sitter.
//!
//! It changes no file: a rename comes back as new bytes. It knows nothing of the history, of tools or of who is calling.

pub mod analysis;
pub mod language_server;
