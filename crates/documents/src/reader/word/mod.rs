//! DOCX. Tracked changes are read as if they had been accepted.

mod fields;
mod numbering;
mod styles;

use std::collections::HashMap;
use std::io;

use roxmltree::Node;

use super::model::{
    Aside, AsideKind, Block, Cell, Document, EMBEDDED_OBJECTS, Inline, Look, Paragraph, SectionKind, Table,
};
use super::package::Package;
use super::source::{Part, Source, child, children, elements, name, number, value};
use super::symbols::Font;
use super::{charts, drawings, equations};
use fields::OpenFields;
use numbering::Numbering;
use styles::{RunStyle, Styles};

pub fn read(bytes: &[u8]) -> io::Result<Document> {
    read_package(Package::open(bytes)?)
}

pub fn read_package(package: Package<'_>) -> io::Result<Document> {
    let source = Source::new(package);
    let document = source.read(&source.package.main_part()?, |part, root| {
        let mut reader = Reader {
            styles: source.read_settings(part.related("styles").next(), Styles::read),
            numbering: source.read_settings(part.related("numbering").next(), Numbering::read),
            ..Reader::default()
        };
        reader.document(part, root)
    })?;
    source.finish(document)
}

#[derive(Default)]
struct Reader {
    styles: Styles,
    numbering: Numbering,
    fields: OpenFields,
    /// The comments that have not been put in their places yet, by their ids.
    comments: HashMap<String, Aside>,
    footnotes: NoteNumbers,
    endnotes: NoteNumbers,
}

/// Notes are numbered in the order in which the text refers to them, whatever their ids.
#[derive(Default)]
struct NoteNumbers(HashMap<String, usize>);

impl NoteNumbers {
    fn of(&mut self, note: Node<'_, '_>) -> usize {
        let next = self.0.len() + 1;
        *self.0.entry(id(note)).or_insert(next)
    }
}

fn id(node: Node<'_, '_>) -> String {
    node.attribute("id").unwrap_or_default().to_owned()
}

impl Reader {
    fn document(&mut self, part: &Part<'_>, root: Node<'_, '_>) -> Document {
        let source = part.source;
        let mut document = Document { has_pictures: part.related("image").next().is_some(), ..Document::default() };
        for comments in part.related("comments") {
            source.read_or_warn(comments, |part, root| self.read_comments(part, root));
        }
        document.add(SectionKind::Body, self.story(part, root));
        for notes in part.related("footnotes").chain(part.related("endnotes")) {
            document.add(SectionKind::Body, source.read_or_warn(notes, |part, root| self.notes(part, root)));
        }
        for (kind, relationship) in [(SectionKind::Header, "header"), (SectionKind::Footer, "footer")] {
            let mut names = Vec::from_iter(part.related(relationship));
            names.sort_by_key(|name| (name.len(), *name));
            let mut blocks = Vec::new();
            for name in names {
                blocks.extend(source.read_or_warn(name, |part, root| self.story(part, root)));
            }
            document.add(kind, blocks);
        }
        let mut unplaced = Vec::from_iter(self.comments.drain());
        unplaced.sort_by_key(|(id, _)| (id.len(), id.clone()));
        let unplaced = unplaced.into_iter().map(|(_, comment)| Block::of(vec![Inline::Aside(comment)]));
        document.sections[0].blocks.extend(unplaced);
        document
    }

    /// Reads what Word calls a story: the body, a header, a note or a comment. Each has its own numbers and fields.
    fn story(&mut self, part: &Part<'_>, root: Node<'_, '_>) -> Vec<Block> {
        self.numbering.restart();
        self.fields = OpenFields::default();
        self.blocks(part, root)
    }

    fn read_comments(&mut self, part: &Part<'_>, root: Node<'_, '_>) {
        for comment in children(root, "comment") {
            let author = comment.attribute("author").unwrap_or_default().to_owned();
            let blocks = self.story(part, comment);
            self.comments.insert(id(comment), Aside { kind: AsideKind::Comment, author, blocks });
        }
    }

    fn notes(&mut self, part: &Part<'_>, root: Node<'_, '_>) -> Vec<Block> {
        let mut notes = Vec::new();
        for note in elements(root) {
            let mut blocks = self.story(part, note);
            // The lines that set the notes off from the body are stored as notes too, and have no text.
            if !note.descendants().any(|node| name(node) == "t") && !self.is_referred_to(note) {
                continue;
            }
            let (number, mark) = self.note_mark(note);
            match blocks.first_mut() {
                Some(Block::Paragraph(first)) => {
                    first.label.insert_str(0, &format!("{mark}: "));
                    // Word puts a space after the note's own number.
                    if let Some(Inline::Text(piece)) = first.content.first_mut() {
                        piece.text = piece.text.trim_start().to_owned();
                    }
                }
                _ => blocks.insert(0, Block::of(vec![Inline::plain(format!("{mark}:"))])),
            }
            notes.push((number, blocks));
        }
        notes.sort_by_key(|(number, _)| *number);
        notes.into_iter().flat_map(|(_, blocks)| blocks).collect()
    }

    fn is_referred_to(&self, note: Node<'_, '_>) -> bool {
        let numbers = if name(note) == "endnote" { &self.endnotes } else { &self.footnotes };
        numbers.0.contains_key(&id(note))
    }

    /// The number and the mark of a note, or of a reference to one.
    fn note_mark(&mut self, node: Node<'_, '_>) -> (usize, String) {
        let (numbers, letter) =
            if name(node).starts_with("endnote") { (&mut self.endnotes, "e") } else { (&mut self.footnotes, "") };
        let number = numbers.of(node);
        (number, format!("[^{letter}{number}]"))
    }

    fn blocks(&mut self, part: &Part<'_>, parent: Node<'_, '_>) -> Vec<Block> {
        let mut blocks = Vec::new();
        // This is the text of paragraphs whose ends were deleted, which runs on into the next.
        let mut carried = Vec::new();
        for node in elements(parent) {
            if name(node) != "p" && node.has_children() && !carried.is_empty() {
                blocks.push(Block::of(std::mem::take(&mut carried)));
            }
            match name(node) {
                "p" if child(node, &["pPr", "rPr"]).is_some_and(is_marked_deleted) => {
                    self.add_paragraph_content(part, node, &mut carried);
                }
                "p" => blocks.push(Block::Paragraph(self.paragraph(part, node, std::mem::take(&mut carried)))),
                "tbl" => blocks.push(Block::Table(self.table(part, node))),
                "sdt" => {
                    let mut inner = self.blocks(part, node);
                    if let Some(field) = fields::content_control(part, node) {
                        field.enclose(&mut inner);
                    }
                    blocks.extend(inner);
                }
                "oMath" => blocks.push(Block::of(vec![equations::read(part, node)])),
                "del" | "moveFrom" => part.leave_out(node),
                "altChunk" => part.source.warn("It has embedded documents, which are not read."),
                "AlternateContent" => {
                    if let Some(version) = part.choose(node) {
                        blocks.extend(self.blocks(part, version));
                    }
                }
                _ => blocks.extend(self.blocks(part, node)),
            }
        }
        if !carried.is_empty() {
            blocks.push(Block::of(carried));
        }
        blocks
    }

    fn paragraph(&mut self, part: &Part<'_>, paragraph: Node<'_, '_>, mut content: Vec<Inline>) -> Paragraph {
        let style = self.styles.of_paragraph(paragraph);
        let label = self.numbering.next_label(&style).unwrap_or_default();
        self.add_paragraph_content(part, paragraph, &mut content);
        Paragraph { heading_level: style.heading_level(), label, content, place: Some(part.place(paragraph)) }
    }

    fn add_paragraph_content(&mut self, part: &Part<'_>, paragraph: Node<'_, '_>, content: &mut Vec<Inline>) {
        let style = self.styles.of_runs(value(paragraph, &["pPr", "pStyle"]));
        self.add_content(part, paragraph, style, content);
    }

    fn add_content(&mut self, part: &Part<'_>, parent: Node<'_, '_>, style: RunStyle, content: &mut Vec<Inline>) {
        for node in elements(parent) {
            match name(node) {
                "pPr" | "rPr" | "sdtPr" => {}
                "r" => self.add_content(part, node, self.styles.of_run(node, style), content),
                "t" => content.extend(part.pieces(node, style.look(), style.font())),
                "tab" | "ptab" => content.push(part.character(node, "\t", style.look())),
                "br" | "cr" => content.push(part.character(node, "\n", Look::default())),
                "noBreakHyphen" => content.push(part.character(node, "-", style.look())),
                "sym" => content.push(part.character(node, symbol(node), style.look())),
                "footnoteReference" | "endnoteReference" => content.push(Inline::plain(self.note_mark(node).1)),
                "commentReference" => content.extend(self.comments.remove(&id(node)).map(Inline::Aside)),
                "fldChar" => {
                    part.leave_out(node);
                    self.fields.take_mark(part, node, content);
                }
                "instrText" => {
                    part.leave_out(node);
                    self.fields.take_code(node.text().unwrap_or_default());
                }
                "sdt" => match fields::content_control(part, node) {
                    Some(field) => {
                        content.push(Inline::FieldStart(field));
                        self.add_content(part, node, style, content);
                        content.push(Inline::FieldEnd);
                    }
                    None => self.add_content(part, node, style, content),
                },
                "ruby" => {
                    let mut reading = Vec::new();
                    for half in elements(node) {
                        self.add_content(part, half, style, if name(half) == "rt" { &mut reading } else { content });
                    }
                    content.push(Inline::short_aside(AsideKind::Ruby, reading));
                }
                "AlternateContent" => {
                    if let Some(version) = part.choose(node) {
                        self.add_content(part, version, style, content);
                    }
                }
                "del" | "moveFrom" | "delText" | "delInstrText" | "fldData" => part.leave_out(node),
                _ => self.add_object(part, node, style, content),
            }
        }
    }

    fn add_object(&mut self, part: &Part<'_>, node: Node<'_, '_>, style: RunStyle, content: &mut Vec<Inline>) {
        match name(node) {
            "oMath" => content.push(equations::read(part, node)),
            "txbxContent" => content.push(Inline::aside(AsideKind::TextBox, self.blocks(part, node))),
            "txBody" => content.push(Inline::aside(AsideKind::TextBox, drawings::paragraphs(part, node))),
            // This is WordArt, which a watermark is too.
            "textpath" => {
                let text = Inline::plain(node.attribute("string").unwrap_or_default());
                content.push(Inline::short_aside(AsideKind::TextBox, vec![text]));
            }
            "chart" => content.extend(part.target(node.attribute("id")).map(|chart| charts::read(part.source, chart))),
            "relIds" => content.extend(drawings::diagram(part, node)),
            "OLEObject" | "objectEmbed" | "control" => {
                part.leave_out(node);
                part.source.warn(EMBEDDED_OBJECTS);
            }
            "positionH" | "positionV" | "sizeRelH" | "sizeRelV" | "binData" => part.leave_out(node),
            _ => self.add_content(part, node, style, content),
        }
    }

    fn table(&mut self, part: &Part<'_>, table: Node<'_, '_>) -> Table {
        let mut rows = Vec::new();
        for row in wrapped_children(table, "tr") {
            if child(row, &["trPr"]).is_some_and(is_marked_deleted) {
                part.leave_out(row);
            } else {
                rows.push(self.row(part, row));
            }
        }
        Table { rows }
    }

    fn row(&mut self, part: &Part<'_>, row: Node<'_, '_>) -> Vec<Cell> {
        let mut cells = Vec::new();
        let mut column = first_column(row);
        for cell in wrapped_children(row, "tc") {
            if child(cell, &["tcPr", "cellDel"]).is_some() {
                part.leave_out(cell);
                continue;
            }
            let mut blocks = if is_blank_and_covered(cell) { Vec::new() } else { self.blocks(part, cell) };
            let control = cell.parent().filter(|parent| name(*parent) == "sdtContent").and_then(|inner| inner.parent());
            if let Some(field) = control.and_then(|control| fields::content_control(part, control)) {
                field.enclose(&mut blocks);
            }
            cells.push(Cell { column, blocks, place: Some(part.place(cell)) });
            column += column_span(cell);
        }
        cells
    }
}

/// Whether the properties of a paragraph's end or of a row say that a tracked change has taken it away.
fn is_marked_deleted(properties: Node<'_, '_>) -> bool {
    elements(properties).any(|node| matches!(name(node), "del" | "moveFrom"))
}

/// A cell that is merged into the one above keeps an empty paragraph, whose number Word neither shows nor counts.
fn is_blank_and_covered(cell: Node<'_, '_>) -> bool {
    continues_merge(cell, "vMerge") && !cell.descendants().any(|node| name(node) == "r")
}

/// The column in which a row's first cell stands, counted from 0.
pub fn first_column(row: Node<'_, '_>) -> usize {
    number::<u16>(value(row, &["trPr", "gridBefore"])).map_or(0, usize::from)
}

pub fn column_span(cell: Node<'_, '_>) -> usize {
    number::<u16>(value(cell, &["tcPr", "gridSpan"])).map_or(1, usize::from).max(1)
}

/// Whether a cell is merged into the one above it, for `vMerge`, or into the one to its left, for `hMerge`.
pub fn continues_merge(cell: Node<'_, '_>, kind: &str) -> bool {
    child(cell, &["tcPr", kind]).is_some_and(|merge| merge.attribute("val") != Some("restart"))
}

/// The rows of a table or the cells of a row, with those that a content control or custom XML is wrapped around.
pub fn wrapped_children<'a, 'input>(parent: Node<'a, 'input>, wanted: &str) -> Vec<Node<'a, 'input>> {
    let mut found = Vec::new();
    for node in elements(parent) {
        if name(node) == wanted {
            found.push(node);
        } else {
            found.extend(wrapped_children(node, wanted));
        }
    }
    found
}

fn symbol(element: Node<'_, '_>) -> String {
    let code = element.attribute("char").and_then(|code| u32::from_str_radix(code, 16).ok());
    let character = code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    Font::named(element.attribute("font").unwrap_or_default()).decode(&character.to_string())
}
