//! Refusing plain text under the name of a document that `create_document` makes. No office program would open it.

use onputer_base::error_code::ErrorCode;
use onputer_base::text::Container;
use onputer_documents::NewFormat;
use onputer_workspace::change::Node;
use onputer_workspace::{Plan, stem_and_extension};

use crate::tool::ToolError;

/// A text that has such a name already can still be changed.
pub fn refuse(plan: &Plan) -> Result<(), ToolError> {
    for change in &plan.changes {
        let Some(written) = &change.after else { continue };
        let is_new_name = change.before.as_ref().is_none_or(|before| before.path != written.path);
        if is_new_name
            && NewFormat::of_extension(stem_and_extension(written.path.name()).1).is_some()
            && Node::bytes(Some(&written.node), &plan.contents).is_ok_and(|bytes| Container::of(&bytes).is_none())
        {
            let path = &written.path;
            let message = format!(
                "{path} would be plain text, which its program cannot open; create_document makes it from Markdown"
            );
            return Err(ToolError::new(ErrorCode::BinaryFile, message));
        }
    }
    Ok(())
}
