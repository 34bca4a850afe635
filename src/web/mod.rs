//! What the HTTP routes and the console share: the server's state, and the making of pages. It knows no route.

pub mod access_form;
pub mod config_editor;
pub mod console_sessions;
pub mod host;
pub mod page;
pub mod pasted_path;
pub mod refusals;
pub mod repeated_forms;
pub mod server;
pub mod sign_in_links;
pub mod visitor;
