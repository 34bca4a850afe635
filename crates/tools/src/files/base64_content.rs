//! Refusing Base64 under the name of a picture or a document. Models try that to make a binary file, and the result is
//! a text that no program opens.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use onputer_base::error_code::ErrorCode;
use onputer_base::text::{Container, binary_type, is_document_extension};
use onputer_workspace::change::Node;
use onputer_workspace::{Plan, is_media_name, stem_and_extension};

use crate::tool::ToolError;

/// This much Base64 holds the signature of any format. It is a whole number of groups of four.
const SAMPLE_CHARS: usize = 400;
const OTHER_PICTURE_EXTENSIONS: [&str; 2] = ["bmp", "ico"];

pub fn refuse(plan: &Plan) -> Result<(), ToolError> {
    for written in plan.changes.iter().filter_map(|change| change.after.as_ref()) {
        let path = written.path.as_str();
        if is_binary_name(path)
            && is_encoded_binary(&Node::bytes(Some(&written.node), &plan.contents).unwrap_or_default())
        {
            return Err(ToolError::new(
                ErrorCode::BinaryFile,
                format!(
                    "this would save Base64 as text in {path}, which no program could open; only text is written. \
                     Draw a picture as .svg, or decode the data with a command"
                ),
            ));
        }
    }
    Ok(())
}

fn is_binary_name(path: &str) -> bool {
    let extension = stem_and_extension(path).1.to_ascii_lowercase();
    is_media_name(path) || is_document_extension(&extension) || OTHER_PICTURE_EXTENSIONS.contains(&extension.as_str())
}

fn is_encoded_binary(content: &[u8]) -> bool {
    let content = content.trim_ascii_start();
    if content.starts_with(b"data:") {
        return memchr::memmem::find(&content[..content.len().min(SAMPLE_CHARS)], b";base64,").is_some();
    }
    let mut sample =
        Vec::from_iter(content.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(SAMPLE_CHARS));
    sample.truncate(sample.len() / 4 * 4);
    STANDARD.decode(sample).is_ok_and(|start| binary_type(&start).is_some() || Container::of(&start).is_some())
}
