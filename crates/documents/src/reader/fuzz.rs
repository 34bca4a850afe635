//! What `scripts/fuzz` calls in its own process, where the server would start a reader.

pub use super::compare::answer as compare;
pub use super::create::{create, picture_names};
pub use super::edit::apply as edit;
pub use super::query::answer as query;
pub use super::text::of_document as read;
pub use super::workbook::{address, formula, formula_token};
pub use crate::create::CreateRequest;
