//! The `write_file` tool.

use onputer_base::hash::ExpectedHash;
use onputer_base::text::{Charset, LineEnding, Text};
use onputer_workspace::{FileError, Writer};
use schemars::JsonSchema;
use serde::Deserialize;

use super::commit::commit;
use super::written_file::Written;
use super::{base64_content, text_as_document};
use crate::tool::schema::PathText;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Create a text file, or replace all of one (then `expected_hash` is needed). Parent folders are created. An existing
/// file keeps its encoding, BOM and mode.
#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
    path: PathText,
    content: String,
    expected_hash: Option<ExpectedHash>,
    encoding: Option<Charset>,
}

impl Tool for WriteFile {
    const NAME: &'static str = "write_file";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Written;

    fn effects(&self) -> Effects {
        Effects::WritesPaths(vec![self.path.0.clone()])
    }

    fn run(self, call: &mut Call<'_>) -> Result<Written, ToolError> {
        let path = call.workspace.resolve(&self.path)?;
        let writer = Writer::lock(call.workspace, &call.services.locks, [&path]);
        let exists = call.workspace.kind(&path)?.is_some();
        if !exists && self.expected_hash.is_some() {
            return Err(FileError::NotFound {
                path: path.to_string(),
                advice: "to create it, leave out expected_hash".into(),
            }
            .into());
        }
        let before = if exists { Some(writer.read_expecting(&path, self.expected_hash.as_ref())?) } else { None };
        let old = match &before {
            Some(before) => Text::decode_for_replacing(&before.bytes, self.encoding, &self.content),
            None => Ok(Text::empty(self.encoding)),
        };
        let mut old = old.map_err(FileError::text(path.as_str()))?;
        old.has_bom |= self.encoding.is_some_and(Charset::asks_for_bom);
        let bytes = old.encode_whole(&self.content).map_err(FileError::text(path.as_str()))?;
        let line_ending_changed = match (LineEnding::of(&old.content), LineEnding::of(&self.content)) {
            (LineEnding::None, _) | (_, LineEnding::None) => false,
            (old_style, new_style) => old_style != new_style,
        };
        let (mut written, plan) = Written::plan(call.workspace, &self.path, before, path, bytes, self.encoding)?;
        base64_content::refuse(&plan)?;
        text_as_document::refuse(&plan)?;
        written.warnings.extend(commit(call, writer, plan, Vec::new(), self.encoding)?);
        Ok(Written { line_ending_changed, ..written })
    }
}
