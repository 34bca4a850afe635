//! What a tool is: what it declares, what it is given, and how it fails.

pub mod call;
pub mod error;
pub mod profile;
pub mod schema;
pub mod signature;
