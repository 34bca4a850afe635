//! The last step of a call: rendering its outcome, new or replayed, within the size that clients accept.

use onputer_base::id::{OperationId, TaskId};
use onputer_base::redact::MASK;
use onputer_base::text::first_chars;
use onputer_journal::log::Image;
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::budget::serialized_bytes;
use crate::output::page::Page;
use crate::tool::ToolError;
use crate::tool::any_tool::AnyOutput;
use crate::tool::call::Format;

const MAX_RESULT_BYTES: usize = 40_000;
/// Room for the keys of [`Notes`].
const NOTES_BYTES: usize = 2000;

pub struct Reply {
    pub structured: Option<Value>,
    pub text: String,
    pub error_code: Option<String>,
    pub images: Vec<Image>,
}

pub struct Outcome {
    pub result: Result<ToolOutput, ToolError>,
    pub notes: Notes,
}

/// What a tool gave.
pub struct ToolOutput {
    pub json: Value,
    /// The text for the compact route. It is made only if this call, or a repeat of it, may need it.
    pub text: Option<String>,
    pub images: Vec<Image>,
    /// The tool's own result type. A replay has none.
    pub typed: Option<Box<dyn AnyOutput>>,
}

/// What the pipeline adds to a result.
#[derive(Default, Serialize)]
pub struct Notes {
    /// The workspace of a call that named none, if the caller could have meant another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<usize>,
    /// That workspace's name, if only the default decided it. The text says no more than this.
    #[serde(skip)]
    pub default_workspace_name: Option<String>,
    #[serde(flatten)]
    pub recorded: Option<Recorded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recording_error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored_arguments: Vec<String>,
    /// The result has a mask where the true text has something else.
    #[serde(skip_serializing_if = "onputer_base::omit::is_false")]
    pub masked: bool,
}

#[derive(Serialize)]
pub struct Recorded {
    pub task_id: TaskId,
    pub operation_id: OperationId,
    pub replayed: bool,
}

impl From<ToolError> for Outcome {
    fn from(error: ToolError) -> Self {
        Self { result: Err(error), notes: Notes::default() }
    }
}

pub fn render(outcome: Outcome, format: Format) -> Reply {
    match format {
        Format::Json => as_json(outcome),
        Format::Compact => as_text(outcome),
    }
}

fn as_text(Outcome { result, notes }: Outcome) -> Reply {
    let mut page = Page::default();
    let mut error_code = None;
    let mut images = Vec::new();
    match result {
        Ok(output) => {
            // A replay of what an earlier version stored has no text, so its JSON is outlined.
            page = Page::after(output.text.unwrap_or_else(|| Page::of(&output.json, None)));
            images = output.images;
        }
        Err(error) => {
            page.warn(&error);
            error_code = Some(error.code.into_owned());
        }
    }
    if let (Some(id), Some(name)) = (notes.workspace, notes.default_workspace_name) {
        page.line(format!("in workspace {id}, {name}, the default"));
    }
    if notes.recorded.is_some_and(|recorded| recorded.replayed) {
        page.warn("replayed: this is what the first call with that key gave, and nothing ran again");
    }
    if let Some(cause) = notes.recording_error {
        page.warn(format!("This call could not be recorded: {cause}"));
    }
    if !notes.ignored_arguments.is_empty() && error_code.is_none() {
        page.warn(format!("ignored arguments: {}", notes.ignored_arguments.join(", ")));
    }
    if notes.masked {
        page.warn(format!("{MASK} is a masked secret, not the true text"));
    }
    Reply { structured: None, text: page.finish(MAX_RESULT_BYTES), error_code, images }
}

fn as_json(Outcome { result, notes }: Outcome) -> Reply {
    match result {
        Ok(ToolOutput { mut json, images, .. }) => {
            // A new result has been cut already. A replay may come from onputer 0.3, whose results had no such limit.
            if notes.recorded.as_ref().is_some_and(|recorded| recorded.replayed) {
                bound(&mut json);
            }
            let structured = with_notes(json, &notes);
            Reply { text: structured.to_string(), structured: Some(structured), error_code: None, images }
        }
        Err(error) => Reply {
            structured: Some(with_notes(json!({"error": error}), &notes)),
            text: error.to_string(),
            error_code: Some(error.code.into_owned()),
            images: Vec::new(),
        },
    }
}

fn with_notes(mut result: Value, notes: &Notes) -> Value {
    if let (Value::Object(members), Value::Object(notes)) = (&mut result, json!(notes)) {
        members.extend(notes);
    }
    result
}

/// Cuts a result down to the limit. Each tool pages its own result, so this is only for what none of them foresees,
/// such as a path of control characters.
pub fn bound(result: &mut Value) {
    while serialized_bytes(result) > MAX_RESULT_BYTES - NOTES_BYTES && halve_largest(result) {
        if let Value::Object(members) = result {
            members.insert(
                "result_cut".into(),
                "This was too large, and parts are missing; ask for less at a time.".into(),
            );
        }
    }
}

/// Shortens the largest text or list in a value, and says whether there was one to shorten.
fn halve_largest(value: &mut Value) -> bool {
    match value {
        Value::String(text) if text.len() > 100 => text.truncate(first_chars(text, text.chars().count() / 2).len()),
        Value::Array(items) if items.len() > 1 => items.truncate(items.len() / 2),
        Value::Array(items) => return items.first_mut().is_some_and(halve_largest),
        Value::Object(members) => return members.values_mut().max_by_key(serialized_bytes).is_some_and(halve_largest),
        _ => return false,
    }
    true
}
