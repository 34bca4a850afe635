//! The `encoding` that a write named, from its recorded input. A file without a byte-order mark cannot be
//! decoded for a diff without it.

use onputer_base::text::Charset;
use onputer_journal::history::History;
use onputer_journal::timeline::RecordedChange;
use onputer_workspace::MAX_WRITE_BYTES;
use onputer_workspace::change::Node;
use serde::Deserialize;

/// JSON takes at most six bytes for each byte of a text.
const MAX_INPUT_BYTES: u64 = 6 * MAX_WRITE_BYTES;

#[derive(Deserialize)]
struct WriteInput {
    encoding: Option<Charset>,
}

/// The encoding that was named last by one of the `entries` that replaced or wrote the content of `node`.
pub fn named_encoding(history: &History, entries: &[RecordedChange], node: &Node) -> Option<Charset> {
    // A command's `encoding` is that of its output, and says nothing of the files.
    let writes = entries.iter().rev().filter(|entry| !entry.details.is_of_command);
    let mut with_content =
        writes.filter(|entry| entry.details.change.sides().any(|side| side.node.has_content_of(node)));
    with_content.find_map(|entry| encoding_argument(history, entry))
}

fn encoding_argument(history: &History, entry: &RecordedChange) -> Option<Charset> {
    // An undo names no encoding, but the write that it took back may have.
    let source = entry.details.reverses.map_or(entry.record.id, |reversed| reversed.record);
    let task = history.any_task(source.task_id)?;
    let call = task.calls_among(&[source.operation_id]).pop()?;
    let input = task.read_artifact(call.operation.input_ref, 0, MAX_INPUT_BYTES).ok()?;
    serde_json::from_str::<WriteInput>(&input.content).ok()?.encoding
}
