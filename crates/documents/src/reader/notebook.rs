//! A Jupyter notebook's cells and text outputs, as nbformat 4 stores them.

use std::collections::BTreeMap;

use onputer_base::text::{PartKind, Text};
use onputer_process::without_escapes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Writer;
use crate::Refusal;

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    #[serde(default)]
    source: Multiline,
    #[serde(default)]
    outputs: Vec<Output>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Multiline {
    Whole(String),
    Lines(Vec<String>),
}

/// One output of a cell. Each kind of output has only some of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Output {
    text: Multiline,
    data: Bundle,
    traceback: Vec<String>,
    ename: Option<String>,
    evalue: String,
}

/// One result in several forms, by MIME type.
#[derive(Default, Deserialize)]
struct Bundle {
    #[serde(rename = "text/markdown")]
    markdown: Option<Multiline>,
    #[serde(rename = "text/plain")]
    plain: Option<Multiline>,
    #[serde(flatten)]
    others: BTreeMap<String, IgnoredAny>,
}

impl Default for Multiline {
    fn default() -> Self {
        Self::Whole(String::new())
    }
}

impl Multiline {
    fn text(&self) -> String {
        match self {
            Self::Whole(text) => text.clone(),
            Self::Lines(lines) => lines.concat(),
        }
    }
}

pub fn write(bytes: &[u8], writer: &mut Writer) -> Result<(), Refusal> {
    let damaged =
        |cause: String| Refusal::damaged("notebook", format!("{cause}; without `as_text` it is read as it is"));
    let text = Text::decode(bytes, None).map_err(|_| damaged("it is not UTF-8".to_owned()))?;
    let notebook: Notebook = serde_json::from_str(&text.content).map_err(|cause| damaged(cause.to_string()))?;
    for cell in &notebook.cells {
        writer.begin(PartKind::Cell, Some(&cell.cell_type));
        writer.verbatim(&cell.source.text());
        if !cell.outputs.is_empty() {
            writer.marker("output");
        }
        for output in &cell.outputs {
            write_output(output, writer);
        }
    }
    Ok(())
}

fn write_output(output: &Output, writer: &mut Writer) {
    let mut text = output.text.text();
    if let Some(result) = output.data.markdown.as_ref().or(output.data.plain.as_ref()) {
        text += &result.text();
    }
    match &output.ename {
        Some(name) if output.traceback.is_empty() => text += &format!("{name}: {}", output.evalue),
        _ => text += &output.traceback.join("\n"),
    }
    // Of a progress bar, which goes back to the start of its line, only the last state is kept.
    for line in text.lines() {
        let shown = line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default();
        writer.verbatim(&(without_escapes(shown.to_owned()) + "\n"));
    }
    for kind in output.data.others.keys() {
        if kind.starts_with("image/") || text.is_empty() {
            writer.paragraph(0, &format!("[{kind} is left out]"));
        }
    }
}
