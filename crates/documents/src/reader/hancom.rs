//! HWP 5 and HWPX.

use unhwp::model::{Block, InlineContent, Paragraph, Table};
use unhwp::{Error, ParseOptions};

use super::{Writer, hwpx};
use crate::{Format, Refusal};

pub fn write(bytes: &[u8], format: Format, writer: &mut Writer) -> Result<(), Refusal> {
    let prepared;
    let bytes = if format == Format::Hwpx {
        prepared = hwpx::prepare(bytes).map_err(|cause| Refusal::damaged(format, cause))?;
        &prepared
    } else {
        bytes
    };
    let options = ParseOptions::new().strict().without_resources().sequential();
    let document = unhwp::parse_bytes_with_options(bytes, &options).map_err(|error| match error {
        Error::Encrypted => Refusal::password(format),
        Error::DistributionRestricted => Refusal::Distribution,
        cause => Refusal::damaged(format, cause),
    })?;
    // The body of such a file is only a notice for older programs, which would pass for its text.
    if format == Format::Hwp && document.metadata.is_distribution {
        return Err(Refusal::Distribution);
    }
    for section in &document.sections {
        for block in &section.content {
            match block {
                Block::Paragraph(paragraph) => writer.paragraph(paragraph.style.heading_level, &text_of(paragraph)),
                Block::Table(table) => write_table(table, writer),
            }
        }
        writer.aside("header", &text_of_all(section.header.as_deref().unwrap_or_default()));
        writer.aside("footer", &text_of_all(section.footer.as_deref().unwrap_or_default()));
    }
    Ok(())
}

/// A table in a cell follows that cell's row.
fn write_table(table: &Table, writer: &mut Writer) {
    for (row, columns) in table.rows.iter().zip(table.cell_columns()) {
        writer.table_row(columns.into_iter().zip(row.cells.iter().map(|cell| text_of_all(&cell.content))));
        for nested in row.cells.iter().flat_map(|cell| &cell.nested_tables) {
            write_table(nested, writer);
        }
    }
}

fn text_of_all(paragraphs: &[Paragraph]) -> String {
    Vec::from_iter(paragraphs.iter().map(text_of)).join("\n")
}

fn text_of(paragraph: &Paragraph) -> String {
    let mut text = String::new();
    for item in &paragraph.content {
        match item {
            InlineContent::Text(run) => text += &run.text,
            InlineContent::Link { text: label, .. } => text += label,
            InlineContent::LineBreak => text.push('\n'),
            InlineContent::Equation(equation) => text += &format!(" {} ", equation.script),
            InlineContent::Footnote(note) => text += &format!("[note: {}]", note.trim()),
            InlineContent::Image(_) => {}
        }
    }
    text
}
