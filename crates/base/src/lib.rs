//! What every other crate builds on: ids, hashes, text, masking, the owner's languages, and all that differs between
//! operating systems. It knows nothing of workspaces, processes or tools.

pub mod access;
pub mod addresses;
pub mod error_code;
pub mod hash;
pub mod http_client;
pub mod id;
pub mod locale;
pub mod omit;
pub mod parallel;
pub mod platform;
pub mod process_status;
pub mod redact;
pub mod secret;
pub mod text;
