//! What a tool is: what it declares, what it is given, and how it fails.

pub mod any_tool;
pub mod arguments;
pub mod call;
pub mod effects;
pub mod error;
pub mod mentions;
pub mod profile;
pub mod schema;
pub mod signature;
pub mod workspace_choice;

pub use call::{Call, Tool};
pub use effects::Effects;
pub use error::ToolError;
pub use profile::Profile;
