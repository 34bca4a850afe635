//! The result of `write_file` and `edit_file`, and the plan that goes with it.

use onputer_base::hash::ContentHash;
use onputer_base::text::{Charset, brief_list};
use onputer_workspace::{FileError, FileVersion, Plan, Workspace, WorkspacePath};
use schemars::JsonSchema;
use serde::Serialize;

use super::commit::review;
use super::write_warnings;
use crate::output::page::{Page, Show, short_hash};
use crate::tool::schema::PathText;

const NAMED_LINES: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct Written {
    pub path: String,
    pub sha256: ContentHash,
    pub bytes: usize,
    pub created: bool,
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    pub line_ending_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Where each hunk starts. Whoever has just written the text needs no diff of it.
    #[serde(skip)]
    pub changed_lines: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Show for Written {
    fn show(&self, page: &mut Page) {
        let mut line = format!(
            "{} {}, sha256 {}",
            if self.created { "created" } else { "wrote" },
            self.path,
            short_hash(self.sha256)
        );
        if !self.changed_lines.is_empty() {
            line += &format!(", changed at line {}", brief_list(&self.changed_lines, NAMED_LINES));
        }
        page.line(line);
        page.own_call();
        if self.line_ending_changed {
            page.warn("Its line endings have changed.");
        }
        page.warn_each(&self.warnings);
    }
}

impl Written {
    pub fn plan(
        workspace: &Workspace,
        given: &PathText,
        before: Option<FileVersion>,
        path: WorkspacePath,
        bytes: Vec<u8>,
        charset: Option<Charset>,
    ) -> Result<(Self, Plan), FileError> {
        let sha256 = ContentHash::of(&bytes);
        let created = before.is_none();
        let length = bytes.len();
        let after = Some(FileVersion { path, bytes, mode: before.as_ref().and_then(|before| before.mode) });
        let mut plan = Plan::default();
        plan.add(before, after)?;
        let mut warnings = review(workspace, &plan)?;
        warnings.extend(write_warnings::of(&plan, charset));
        let written = Self {
            path: given.echo(),
            sha256,
            bytes: length,
            created,
            line_ending_changed: false,
            diff: None,
            changed_lines: Vec::new(),
            warnings,
        };
        Ok((written, plan))
    }
}
