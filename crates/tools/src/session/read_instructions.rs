//! The `read_instructions` tool.

use std::path::MAIN_SEPARATOR_STR;

use onputer_base::text;
use onputer_journal::log::{ContextKind, ProvidedFile};
use onputer_workspace::FileError;
use onputer_workspace::guidance::{Document, InstructionChain, instruction_chain};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show};
use crate::tool::schema::PathText;
use crate::tool::{Call, Profile, Tool, ToolError};

const GUIDANCE: &str = "Read these before editing. A deeper file governs its own subtree; the user outranks them all.";

/// The AGENTS.md files that govern a path, outermost first. Read them before editing in a subfolder.
#[derive(Deserialize, JsonSchema)]
pub struct ReadInstructions {
    #[serde(default)]
    path: PathText,
}

#[derive(Serialize, JsonSchema)]
pub struct Instructions {
    target: String,
    files: Vec<InstructionFile>,
    guidance: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct InstructionFile {
    path: String,
    content: String,
}

impl Instructions {
    pub fn new(call: &mut Call<'_>, target: &PathText, mut budget: usize) -> Result<Self, FileError> {
        let InstructionChain { documents, mut warnings } =
            instruction_chain(call.workspace, &call.workspace.resolve(target)?)?;
        let mut files = Vec::new();
        for Document { path, content, sha256 } in documents {
            let shown = budget::fit_json(&content, budget);
            budget -= budget::json_bytes(shown);
            let partial = shown.len() < content.len();
            if partial {
                let line = text::EndingCounter::of(shown).count() + 1;
                warnings.push(format!("{path} is cut; get the rest with read_file from start_line {line}"));
            }
            let stored_path = path.as_str().replace('/', MAIN_SEPARATOR_STR);
            call.contexts.push(ProvidedFile { kind: ContextKind::Instructions, path: stored_path, sha256, partial });
            files.push(InstructionFile { path: path.to_string(), content: shown.to_owned() });
        }
        Ok(Self { target: target.echo(), files, guidance: GUIDANCE, warnings })
    }

    /// Writes nothing if there are no files and no warnings.
    pub fn show_files(&self, page: &mut Page) {
        for InstructionFile { path, content } in &self.files {
            page.heading(format!("instructions in {path}"));
            page.quote(content);
        }
        if self.files.len() > 1 {
            page.line(self.guidance);
        }
        page.warn_each(&self.warnings);
    }
}

impl Show for Instructions {
    fn show(&self, page: &mut Page) {
        if self.files.is_empty() {
            page.line("no instructions");
        }
        self.show_files(page);
    }
}

impl Tool for ReadInstructions {
    const NAME: &'static str = "read_instructions";
    const PROFILE: Profile = Profile::READ;
    type Output = Instructions;

    fn run(self, call: &mut Call<'_>) -> Result<Instructions, ToolError> {
        Ok(Instructions::new(call, &self.path, PAGE_BYTES)?)
    }
}
