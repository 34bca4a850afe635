//! The lines and the marks that a text or a presentation is written with.

use onputer_base::text::PartKind;

use super::marks::Mark;
use super::model::{Aside, AsideKind, Block, Cell, Document, Inline, Look, Paragraph, Position, SectionKind, Table};
use super::writer::{self, Writer};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Body,
    Aside,
    /// A row is one line, so a table in a cell cannot have lines of its own.
    Cell,
}

pub fn write(document: Document, writer: &mut Writer) {
    for section in &document.sections {
        if writer.must_stop() {
            break;
        }
        match section.kind {
            SectionKind::Body => write_body(&section.blocks, writer),
            SectionKind::Slide | SectionKind::HiddenSlide => {
                writer.begin(PartKind::Slide, (section.kind == SectionKind::HiddenSlide).then_some("hidden"));
                write_body(&section.blocks, writer);
            }
            SectionKind::Header => writer.aside("header", &blocks_text(&section.blocks, Within::Aside)),
            SectionKind::Footer => writer.aside("footer", &blocks_text(&section.blocks, Within::Aside)),
            SectionKind::Notes => writer.aside("notes", &blocks_text(&section.blocks, Within::Aside)),
            SectionKind::Template => writer.aside("template", &blocks_text(&section.blocks, Within::Aside)),
        }
    }
    for gap in document.gaps {
        writer.gap(gap);
    }
    if document.has_pictures && writer.is_empty() {
        writer.gap("It has pictures, which are not read.".to_owned());
    }
}

fn write_body(blocks: &[Block], writer: &mut Writer) {
    for block in blocks {
        if writer.must_stop() {
            return;
        }
        writer.paragraph(0, &block_text(block, Within::Body));
    }
}

/// The lines of the blocks, without the blank ones.
fn blocks_text(blocks: &[Block], within: Within) -> String {
    let texts = Vec::from_iter(blocks.iter().map(|block| block_text(block, within)));
    Vec::from_iter(texts.iter().flat_map(|text| text.lines()).filter(|line| !line.trim().is_empty())).join("\n")
}

fn block_text(block: &Block, within: Within) -> String {
    match block {
        Block::Paragraph(paragraph) => paragraph_text(paragraph, within),
        Block::Table(table) => table_text(table, within),
    }
}

fn paragraph_text(paragraph: &Paragraph, within: Within) -> String {
    // A page's header is often anchored at the start of a heading, and must not take the heading's mark.
    let apart = paragraph.content.iter().take_while(|inline| has_own_lines(inline)).count();
    let (before, own) = paragraph.content.split_at(apart);
    let is_heading = within == Within::Body && paragraph.heading_level > 0;
    let mut text = paragraph.label.clone() + &content_text(own, within, is_heading);
    if is_heading && text.lines().next().is_some_and(|line| !line.trim().is_empty()) {
        text = format!("{} {}", "#".repeat(paragraph.heading_level.into()), text.trim_start());
    }
    content_text(before, within, false) + &text
}

fn has_own_lines(inline: &Inline) -> bool {
    use AsideKind::{Caption, Chart, Diagram, Footer, Header, MasterPage};
    matches!(inline, Inline::Aside(Aside { kind: Caption | Chart | Diagram | Footer | Header | MasterPage, .. }))
}

fn content_text(content: &[Inline], within: Within, is_heading: bool) -> String {
    let mut text = String::new();
    for group in content.chunk_by(|a, b| matches!((a, b), (Inline::Text(a), Inline::Text(b)) if a.look == b.look)) {
        match &group[0] {
            Inline::Text(first) => {
                let mut run = String::new();
                for inline in group {
                    if let Inline::Text(piece) = inline {
                        run += &piece.text;
                    }
                }
                text += &marked(if is_heading { run.replace('\n', " ") } else { run }, first.look);
            }
            Inline::Aside(aside) => {
                let aside = aside_text(aside, within);
                text += &if has_own_lines(&group[0]) && !aside.is_empty() { format!("\n{aside}\n") } else { aside };
            }
            Inline::Table(table) => text += &table_text(table, within),
            Inline::FieldStart(field) => {
                let space = if field.name.is_empty() { "" } else { " " };
                let state = if field.shows_prompt { "empty " } else { "" };
                text += &format!("[{state}field{space}{}: ", field.name);
            }
            Inline::FieldEnd => text.push(']'),
        }
    }
    text
}

/// The spaces at either end stay outside the marks.
fn marked(run: String, look: Look) -> String {
    if look == Look::default() || run.trim().is_empty() {
        return run;
    }
    let mut words = match look.position {
        Position::Baseline => run.trim().to_owned(),
        Position::Raised => Mark::Raised.around(run.trim()),
        Position::Lowered => Mark::Lowered.around(run.trim()),
    };
    if look.is_struck {
        words = Mark::Struck.around(&words);
    }
    if look.is_hidden {
        words = format!("[hidden: {words}]");
    }
    [&run[..run.len() - run.trim_start().len()], &words, &run[run.trim_end().len()..]].concat()
}

fn aside_text(aside: &Aside, within: Within) -> String {
    let text = blocks_text(&aside.blocks, if within == Within::Cell { Within::Cell } else { Within::Aside });
    let text = text.trim();
    if text.is_empty() {
        return String::new();
    }
    let by = if aside.author.is_empty() { "" } else { " by " };
    // A table's rows keep their lines to themselves.
    let opening = if text.starts_with('|') { "\n" } else { " " };
    let closing = if text.ends_with('|') { "\n" } else { "" };
    format!("[{}{by}{}:{opening}{text}{closing}]", aside.kind, aside.author)
}

fn table_text(table: &Table, within: Within) -> String {
    if within == Within::Cell {
        return format!("<table>{}</table>", String::from_iter(table.rows.iter().map(|row| nested_row_text(row))));
    }
    let mut text = String::from("\n");
    for row in &table.rows {
        text += &writer::row_text(row.iter().map(|cell| (cell.column, blocks_text(&cell.blocks, Within::Cell))));
        text.push('\n');
    }
    text
}

/// This is HTML without the end tags that it can do without. Bars would pass for the edges of the outer table's cells.
fn nested_row_text(row: &[Cell]) -> String {
    let mut text = String::from("<tr>");
    let mut next_column = 0;
    for cell in row {
        match cell.column.saturating_sub(next_column) {
            0 => {}
            1 => text += "<td>",
            skipped => text += &format!("<td colspan={skipped}>"),
        }
        text += "<td>";
        text += blocks_text(&cell.blocks, Within::Cell).trim();
        next_column = cell.column + 1;
    }
    text
}
