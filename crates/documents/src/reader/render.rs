//! The lines and the marks that a text or a presentation is written with.

use onputer_base::text::PartKind;

use super::marks::Mark;
use super::model::{Aside, AsideKind, Block, Cell, Document, Inline, Look, Paragraph, Position, SectionKind, Table};
use super::traced_text::{Origin, TracedText};
use super::writer::{self, Writer};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Body,
    Aside,
    /// A row is one line, so a table in a cell cannot have lines of its own.
    Cell,
}

pub fn write(document: Document, writer: &mut Writer) {
    write_sections(&document, writer, |_, _| {});
    for gap in document.gaps {
        writer.gap(gap);
    }
    if document.has_pictures {
        writer.note_pictures();
    }
}

/// Gives `on_line` each line that is no marker, as it was before the writer cleaned it, and its index.
pub fn write_sections<'d>(document: &'d Document, writer: &mut Writer, mut on_line: impl FnMut(usize, TracedText<'d>)) {
    let mut write_lines = |text: TracedText<'d>, writer: &mut Writer| {
        for line in text.lines() {
            let index = writer.line_count();
            writer.paragraph(0, &text.text[line.clone()]);
            if writer.line_count() > index {
                on_line(index, text.slice(line));
            }
        }
    };
    for section in &document.sections {
        if writer.must_stop() {
            return;
        }
        let label = match section.kind {
            SectionKind::Body => None,
            SectionKind::Slide | SectionKind::HiddenSlide => {
                writer.begin(PartKind::Slide, (section.kind == SectionKind::HiddenSlide).then_some("hidden"));
                None
            }
            SectionKind::Header => Some("header"),
            SectionKind::Footer => Some("footer"),
            SectionKind::Notes => Some("notes"),
            SectionKind::Template => Some("template"),
        };
        if let Some(label) = label {
            let text = blocks_text(&section.blocks, Within::Aside);
            if !text.text.is_empty() {
                writer.marker(label);
                write_lines(text, writer);
            }
            continue;
        }
        for block in &section.blocks {
            if writer.must_stop() {
                return;
            }
            write_lines(block_text(block, Within::Body), writer);
        }
    }
}

/// The lines of the blocks, without the blank ones.
fn blocks_text(blocks: &[Block], within: Within) -> TracedText<'_> {
    let mut joined = TracedText::default();
    for text in blocks.iter().map(|block| block_text(block, within)) {
        for line in text.lines() {
            joined.text += if joined.text.is_empty() { "" } else { "\n" };
            joined.append_range(&text, line);
        }
    }
    joined
}

fn block_text(block: &Block, within: Within) -> TracedText<'_> {
    match block {
        Block::Paragraph(paragraph) => paragraph_text(paragraph, within),
        Block::Table(table) => table_text(table, within),
    }
}

fn paragraph_text(paragraph: &Paragraph, within: Within) -> TracedText<'_> {
    // A page's header is often anchored at the start of a heading, and must not take the heading's mark.
    let apart = paragraph.content.iter().take_while(|inline| has_own_lines(inline)).count();
    let (before, content) = paragraph.content.split_at(apart);
    let is_heading = within == Within::Body && paragraph.heading_level > 0;
    let owner = paragraph.place.as_ref().map(Origin::Paragraph);
    let mut own = TracedText::default();
    own.push(&paragraph.label, owner);
    add_content(&mut own, content, owner, within, is_heading);
    let mut text = TracedText::default();
    add_content(&mut text, before, owner, within, false);
    if is_heading && own.text.lines().next().is_some_and(|line| !line.trim().is_empty()) {
        text.push(&format!("{} ", "#".repeat(paragraph.heading_level.into())), owner);
        text.append_range(&own, own.whole_trimmed().start..own.text.len());
    } else {
        text.append(&own);
    }
    text
}

fn has_own_lines(inline: &Inline) -> bool {
    use AsideKind::{Caption, Chart, Diagram, Footer, Header, MasterPage};
    matches!(inline, Inline::Aside(Aside { kind: Caption | Chart | Diagram | Footer | Header | MasterPage, .. }))
}

/// `owner` is the origin of the paragraph's marks.
fn add_content<'d>(
    text: &mut TracedText<'d>,
    content: &'d [Inline],
    owner: Option<Origin<'d>>,
    within: Within,
    is_heading: bool,
) {
    for group in content.chunk_by(|a, b| matches!((a, b), (Inline::Text(a), Inline::Text(b)) if a.look == b.look)) {
        match &group[0] {
            Inline::Text(first) => {
                let mut run = TracedText::default();
                for inline in group {
                    if let Inline::Text(piece) = inline {
                        run.push(&piece.text, piece.place.as_ref().map(|place| Origin::Piece(place, 0)).or(owner));
                    }
                }
                if is_heading {
                    run.text = run.text.replace('\n', " ");
                }
                add_marked(text, &run, first.look);
            }
            Inline::Aside(aside) => add_aside(text, aside, owner, within, has_own_lines(&group[0])),
            Inline::Table(table) => text.append(&table_text(table, within)),
            Inline::FieldStart(field) => {
                let space = if field.name.is_empty() { "" } else { " " };
                let state = if field.shows_prompt { "empty " } else { "" };
                text.push(&format!("[{state}field{space}{}: ", field.name), owner);
            }
            Inline::FieldEnd => text.push("]", owner),
        }
    }
}

/// The spaces at either end stay outside the marks.
fn add_marked<'d>(text: &mut TracedText<'d>, run: &TracedText<'d>, look: Look) {
    if look == Look::default() || run.text.trim().is_empty() {
        return text.append(run);
    }
    let position = match look.position {
        Position::Baseline => None,
        Position::Raised => Some(Mark::Raised.ends()),
        Position::Lowered => Some(Mark::Lowered.ends()),
    };
    let marks = [look.is_hidden.then_some(("[hidden: ", "]")), look.is_struck.then(|| Mark::Struck.ends()), position];
    let words = run.whole_trimmed();
    text.append_range(run, 0..words.start);
    for (opening, _) in marks.iter().flatten() {
        text.push(opening, Some(Origin::Look));
    }
    text.append_range(run, words.clone());
    for (_, closing) in marks.iter().flatten().rev() {
        text.push(closing, Some(Origin::Look));
    }
    text.append_range(run, words.end..run.text.len());
}

fn add_aside<'d>(
    text: &mut TracedText<'d>,
    aside: &'d Aside,
    owner: Option<Origin<'d>>,
    within: Within,
    is_apart: bool,
) {
    let inner = blocks_text(&aside.blocks, if within == Within::Cell { Within::Cell } else { Within::Aside });
    let words = inner.whole_trimmed();
    if words.is_empty() {
        return;
    }
    let by = if aside.author.is_empty() { "" } else { " by " };
    let edge = if is_apart { "\n" } else { "" };
    // A table's rows keep their lines to themselves.
    let opening = if inner.text[words.clone()].starts_with('|') { "\n" } else { " " };
    let closing = if inner.text[words.clone()].ends_with('|') { "\n" } else { "" };
    text.push(&format!("{edge}[{}{by}{}:{opening}", aside.kind, aside.author), owner);
    text.append_range(&inner, words);
    text.push(&format!("{closing}]{edge}"), owner);
}

fn table_text(table: &Table, within: Within) -> TracedText<'_> {
    let mut text = TracedText::default();
    if within == Within::Cell {
        text.text += "<table>";
        for row in &table.rows {
            add_nested_row(&mut text, row);
        }
        text.text += "</table>";
        return text;
    }
    text.text.push('\n');
    for row in &table.rows {
        let cells = row.iter().map(|cell| (cell.column, blocks_text(&cell.blocks, Within::Cell), cell.place.as_ref()));
        text.append(&writer::row_text(cells));
        text.text.push('\n');
    }
    text
}

/// This is HTML without the end tags that it can do without. Bars would pass for the edges of the outer table's cells.
fn add_nested_row<'d>(text: &mut TracedText<'d>, row: &'d [Cell]) {
    text.text += "<tr>";
    let mut next_column = 0;
    for cell in row {
        match cell.column.saturating_sub(next_column) {
            0 => {}
            1 => text.text += "<td>",
            skipped => text.text += &format!("<td colspan={skipped}>"),
        }
        text.text += "<td>";
        let inner = blocks_text(&cell.blocks, Within::Cell);
        text.append_range(&inner, inner.whole_trimmed());
        next_column = cell.column + 1;
    }
}
