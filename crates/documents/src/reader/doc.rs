//! DOC, the format of Word 6 to 2003. The library reads it, and what that leaves out is looked for and warned of.

use std::io::Cursor;

use memchr::memmem;
use office_oxide::cfb::CfbReader;
use office_oxide::doc::DocError;
use office_oxide::ir::{Element, InlineContent, List, VerticalAlign};
use office_oxide::{DocumentFormat, OfficeError};

use super::little_endian::u32_at;
use super::model::{
    Aside, AsideKind, Block, Cell, Document, EMBEDDED_OBJECTS, Inline, Look, Paragraph, Position, SectionKind, Table,
};
use crate::{Format, Refusal};

const SYMBOLS: &str = "Its inserted symbols, such as μ or ☑, are not read; \"(\" may stand for one.";

const PAGE_BYTES: usize = 512;
/// This is how a run's formatting starts the setting that makes it a symbol.
const SYMBOL_SETTING: [u8; 2] = [0x09, 0x6A];
/// A run is hidden if it says so itself, or if it says the opposite of its style.
const HIDDEN_SETTINGS: [[u8; 3]; 2] = [[0x3C, 0x08, 0x01], [0x3C, 0x08, 0x81]];

pub fn read(bytes: &[u8]) -> Result<Document, Refusal> {
    let file = office_oxide::Document::from_reader(Cursor::new(bytes.to_vec()), DocumentFormat::Doc);
    let file = file.map_err(|error| match error {
        OfficeError::Doc(DocError::Encrypted) => Refusal::password(Format::Doc),
        OfficeError::Doc(DocError::UnsupportedVersion(_)) => Refusal::unsupported("early Word", "DOCX or PDF"),
        cause => Refusal::damaged(Format::Doc, cause),
    })?;
    let sections = file.to_ir().sections;
    let mut document = Document::default();
    for section in &sections {
        let blocks = blocks(&section.elements, &mut document);
        document.add(SectionKind::Body, blocks);
    }
    let headers = sections.iter().flat_map(|own| [&own.even_page_header, &own.header, &own.first_page_header]);
    add_distinct(SectionKind::Header, headers.flatten().map(|header| &header.content[..]), &mut document);
    let footers = sections.iter().flat_map(|own| [&own.even_page_footer, &own.footer, &own.first_page_footer]);
    add_distinct(SectionKind::Footer, footers.flatten().map(|footer| &footer.content[..]), &mut document);
    if file.as_doc().is_some_and(|doc| !doc.text_complete()) {
        document.warn("It is damaged, and some of its text is left out.");
    }
    if file
        .as_doc()
        .is_some_and(|doc| doc.plain_text_ref().contains(|letter| ('\u{f020}'..='\u{f0ff}').contains(&letter)))
    {
        document.warn(SYMBOLS);
    }
    warn_of_omissions(bytes, &mut document);
    Ok(document)
}

/// The library repeats a header for each section that inherits it.
fn add_distinct<'a>(kind: SectionKind, stories: impl Iterator<Item = &'a [Element]>, document: &mut Document) {
    let mut seen = Vec::new();
    let mut all = Vec::new();
    for story in stories {
        if !seen.contains(&story) {
            seen.push(story);
            all.extend(blocks(story, document));
        }
    }
    document.add(kind, all);
}

fn blocks(elements: &[Element], document: &mut Document) -> Vec<Block> {
    let mut all = Vec::new();
    for element in elements {
        match element {
            // The library takes any short line in capitals for a heading, and does not say which ones it guessed.
            Element::Heading(heading) => all.push(Block::of(content(&heading.content))),
            Element::Paragraph(paragraph) => all.push(Block::of(content(&paragraph.content))),
            Element::List(list) => add_list(list, 0, &mut all, document),
            Element::Table(table) => all.push(Block::Table(read_table(table, document))),
            Element::TextBox(text_box) => {
                all.push(Block::of(vec![Inline::aside(AsideKind::TextBox, blocks(&text_box.content, document))]));
            }
            Element::Footnote(note) | Element::Endnote(note) => {
                let kind = if note.marker.as_deref() == Some("comment") { AsideKind::Comment } else { AsideKind::Note };
                let author = note.author.clone().unwrap_or_default();
                all.push(Block::of(vec![Inline::Aside(Aside {
                    kind,
                    author,
                    blocks: blocks(&note.content, document),
                })]));
            }
            Element::Image(image) if image.data.is_none() => document.warn(EMBEDDED_OBJECTS),
            Element::Image(_) => document.has_pictures = true,
            _ => {}
        }
    }
    all
}

/// The library does not say how a list is numbered, and a wrong number would be worse than none.
fn add_list(list: &List, depth: usize, all: &mut Vec<Block>, document: &mut Document) {
    for item in &list.items {
        let mut own = blocks(&item.content, document);
        if let Some(Block::Paragraph(Paragraph { label, .. })) = own.first_mut() {
            *label = format!("{}- ", "  ".repeat(depth));
        }
        all.extend(own);
        if let Some(nested) = &item.nested {
            add_list(nested, depth + 1, all, document);
        }
    }
}

/// The library leaves out the cells that one from a row above reaches down into.
fn read_table(table: &office_oxide::ir::Table, document: &mut Document) -> Table {
    let mut rows = Vec::new();
    // Each is the columns of a cell that spans rows, and the first row below it.
    let mut tall_cells: Vec<(std::ops::Range<usize>, usize)> = Vec::new();
    for (index, row) in table.rows.iter().enumerate() {
        tall_cells.retain(|(_, end)| *end > index);
        let mut cells = Vec::new();
        let mut column = 0;
        for cell in &row.cells {
            while let Some((columns, _)) = tall_cells.iter().find(|(columns, _)| columns.contains(&column)) {
                column = columns.end;
            }
            cells.push(Cell { column, blocks: blocks(&cell.content, document), place: None });
            let columns = column..column + cell.col_span.max(1) as usize;
            column = columns.end;
            if cell.row_span > 1 {
                tall_cells.push((columns, index + cell.row_span as usize));
            }
        }
        rows.push(cells);
    }
    Table { rows }
}

fn content(items: &[InlineContent]) -> Vec<Inline> {
    let mut content = Vec::new();
    for item in items {
        match item {
            InlineContent::Text(span) => {
                let position = match span.vertical_align {
                    Some(VerticalAlign::Superscript) => Position::Raised,
                    Some(VerticalAlign::Subscript) => Position::Lowered,
                    _ => Position::Baseline,
                };
                content
                    .push(Inline::text(&span.text, Look { position, is_struck: span.strikethrough, is_hidden: false }));
            }
            InlineContent::LineBreak => content.push(Inline::plain("\n")),
            _ => {}
        }
    }
    content
}

fn warn_of_omissions(bytes: &[u8], document: &mut Document) -> Option<()> {
    let mut file = CfbReader::new(Cursor::new(bytes)).ok()?;
    let main = file.open_stream("WordDocument").ok()?;
    let has_field = |code: &str| {
        let wide = Vec::from_iter(code.bytes().flat_map(|letter| [letter, 0]));
        memmem::find(&main, code.as_bytes()).or(memmem::find(&main, &wide)).is_some()
    };
    if has_field("FORMCHECKBOX") || has_field("FORMDROPDOWN") {
        document.warn("Its check boxes and drop-down lists are not read.");
    }
    // A flag in the header says which of two streams holds the tables, and later fields where in it each is, and how
    // long.
    let tables = file.open_stream(if main.get(11)? & 2 == 0 { "0Table" } else { "1Table" }).ok()?;
    let word_at = |offset: usize| u32_at(&main, offset);
    if word_at(0x2E6)? > 0 && tables.get(word_at(0x2E2)?..).and_then(has_numbered_list) == Some(true) {
        document.warn("Its automatic numbers, as of headings, are not read; a hyphen may stand for one.");
    }
    // The list of the pages with the runs' formatting is n + 1 offsets, and then n page numbers.
    let (list, _) = tables.get(word_at(0xFA)?..)?.get(..word_at(0xFE)?)?.as_chunks::<4>();
    for number in list.iter().skip(list.len() / 2 + 1) {
        let page = main.chunks_exact(PAGE_BYTES).nth(u32::from_le_bytes(*number) as usize)?;
        // The page starts with an offset and a pointer for each run, and ends with their count.
        let settings = page.get(5 * usize::from(page[PAGE_BYTES - 1]) + 4..)?;
        if memmem::find(settings, &SYMBOL_SETTING).is_some() {
            document.warn(SYMBOLS);
        }
        if HIDDEN_SETTINGS.iter().any(|setting| memmem::find(settings, setting).is_some()) {
            document.warn("Its hidden text is not read.");
        }
    }
    Some(())
}

/// The library says nothing of the number of a heading or of a paragraph in a cell, so the definitions are asked. They
/// are a count, a head for each list, and then the levels of all lists.
fn has_numbered_list(definitions: &[u8]) -> Option<bool> {
    const HEAD_BYTES: usize = 28;
    const BULLET: u8 = 23;
    const NOTHING: u8 = 255;
    let (count, rest) = definitions.split_first_chunk()?;
    let (heads, mut levels) = rest.split_at_checked(HEAD_BYTES * usize::from(u16::from_le_bytes(*count)))?;
    for list in heads.as_chunks::<HEAD_BYTES>().0 {
        let has_one_level = list[26] & 1 == 1;
        let mut formats = Vec::new();
        for _ in 0..if has_one_level { 1 } else { 9 } {
            // A level is a head, the formatting of its paragraphs and of its number, and the pattern of its number.
            let (level, rest) = levels.split_first_chunk::<HEAD_BYTES>()?;
            let (length, rest) = rest.get(usize::from(level[24]) + usize::from(level[25])..)?.split_first_chunk()?;
            levels = rest.get(2 * usize::from(u16::from_le_bytes(*length))..)?;
            formats.push(level[4]);
        }
        // A list of bullets often has numbered levels below, which nobody uses.
        if formats[0] != BULLET && formats.iter().any(|format| !matches!(*format, BULLET | NOTHING)) {
            return Some(true);
        }
    }
    Some(false)
}
