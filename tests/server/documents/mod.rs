//! Documents and images, each made here from its format's parts.

mod changes;
mod create_document;
mod edit_texts;
mod edit_workbooks;
mod formats;
mod page_images;
mod pdf_refusals;
mod pictures;
mod query_table;
mod refusals;
mod samples;
mod saved_texts;
mod search_files;

pub use samples::png;

use onputer_testkit::*;

/// The whole text of a document, without the numbers of its lines.
#[track_caller]
fn text_of(server: &Server, name: &str, bytes: &[u8], format: &str) -> String {
    let hash = server.files.write(name, bytes);
    let read = server.call("read_file", json!({"path": name, "as_text": true}));
    assert_eq!(pick(&read, &["format", "sha256", "has_more"]), json!([format, hash, false]));
    let lines: Vec<_> = text(&read["content"]).lines().map(|line| line.split_once(": ").unwrap().1).collect();
    lines.join("\n")
}
