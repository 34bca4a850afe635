//! What a text or a presentation holds, whatever its format: paragraphs, tables, and pieces of text that know where
//! they lie in the file. Readers make this, and `render` writes it.

use std::ops::Range;
use std::rc::Rc;

use roxmltree::NodeId;

#[derive(Default)]
pub struct Document {
    pub sections: Vec<Section>,
    /// Sentences that say what the text lacks.
    pub gaps: Vec<String>,
    pub has_pictures: bool,
}

pub struct Section {
    pub kind: SectionKind,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SectionKind {
    Body,
    Slide,
    HiddenSlide,
    Header,
    Footer,
    /// What the speaker says to the slide before.
    Notes,
    /// What a master or a layout shows on each of its slides.
    Template,
}

pub enum Block {
    Paragraph(Paragraph),
    Table(Table),
}

#[derive(Default)]
pub struct Paragraph {
    /// This is 0 if the paragraph is no heading.
    pub heading_level: u8,
    /// The indentation, and the automatic number or the bullet with a space after it.
    pub label: String,
    pub content: Vec<Inline>,
    pub place: Option<Place>,
}

pub struct Table {
    pub rows: Vec<Vec<Cell>>,
}

pub struct Cell {
    /// The first column that the cell covers, counted from 0.
    pub column: usize,
    pub blocks: Vec<Block>,
    pub place: Option<Place>,
}

pub enum Inline {
    Text(Piece),
    Aside(Aside),
    /// In Hancom's formats, a table is part of a paragraph.
    Table(Table),
    /// A form field may end in a later paragraph than it starts in.
    FieldStart(Field),
    FieldEnd,
}

pub struct Piece {
    pub text: String,
    pub look: Look,
    /// A text node, or the element that stands for a tab or a symbol. What the reader makes up has no place.
    pub place: Option<Place>,
}

/// A node of a part's XML. Nothing in a binary format has one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub part: Rc<str>,
    /// The range is in the part's text as `Package::text` gives it, so it covers escapes such as `&amp;` whole.
    pub bytes: Range<usize>,
    pub node: NodeId,
}

/// The formatting that changes what text means.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Look {
    pub position: Position,
    pub is_struck: bool,
    pub is_hidden: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Position {
    #[default]
    Baseline,
    Raised,
    Lowered,
}

/// Text that is anchored in a paragraph, but is not part of its sentence.
pub struct Aside {
    pub kind: AsideKind,
    /// This is empty if the file names nobody.
    pub author: String,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum AsideKind {
    Caption,
    Chart,
    Comment,
    Diagram,
    Equation,
    Footer,
    Header,
    #[strum(to_string = "hidden comment")]
    HiddenComment,
    #[strum(to_string = "master page")]
    MasterPage,
    Memo,
    Note,
    /// Small letters above or below a word, which Hancom calls 덧말.
    Ruby,
    #[strum(to_string = "text box")]
    TextBox,
}

pub struct Field {
    pub name: String,
    /// Whether the field's text is only the prompt that it shows until it is filled in.
    pub shows_prompt: bool,
    pub place: Option<Place>,
}

impl Document {
    pub fn add(&mut self, kind: SectionKind, blocks: Vec<Block>) {
        self.sections.push(Section { kind, blocks });
    }

    /// Adds a sentence that says what the text lacks, unless it is there already.
    pub fn warn(&mut self, sentence: &str) {
        if !self.gaps.iter().any(|gap| gap == sentence) {
            self.gaps.push(sentence.to_owned());
        }
    }

    pub fn places(&self) -> Vec<&Place> {
        let mut places = Vec::new();
        for section in &self.sections {
            add_places(&section.blocks, &mut places);
        }
        places
    }
}

pub const EMBEDDED_OBJECTS: &str = "It has embedded objects, which are not read.";

fn add_places<'a>(blocks: &'a [Block], places: &mut Vec<&'a Place>) {
    for block in blocks {
        match block {
            Block::Table(table) => add_table_places(table, places),
            Block::Paragraph(paragraph) => {
                for inline in &paragraph.content {
                    match inline {
                        Inline::Text(piece) => places.extend(&piece.place),
                        Inline::Aside(aside) => add_places(&aside.blocks, places),
                        Inline::Table(table) => add_table_places(table, places),
                        Inline::FieldStart(_) | Inline::FieldEnd => {}
                    }
                }
            }
        }
    }
}

fn add_table_places<'a>(table: &'a Table, places: &mut Vec<&'a Place>) {
    for cell in table.rows.iter().flatten() {
        add_places(&cell.blocks, places);
    }
}

impl Block {
    pub fn is_heading(&self) -> bool {
        matches!(self, Self::Paragraph(paragraph) if paragraph.heading_level > 0)
    }

    /// A paragraph that is neither a heading nor numbered.
    pub fn of(content: Vec<Inline>) -> Self {
        Self::Paragraph(Paragraph { content, ..Paragraph::default() })
    }
}

impl Inline {
    pub fn plain(text: impl Into<String>) -> Self {
        Self::text(text, Look::default())
    }

    pub fn text(text: impl Into<String>, look: Look) -> Self {
        Self::Text(Piece { text: text.into(), look, place: None })
    }

    pub fn aside(kind: AsideKind, blocks: Vec<Block>) -> Self {
        Self::Aside(Aside { kind, author: String::new(), blocks })
    }

    /// An aside of one paragraph.
    pub fn short_aside(kind: AsideKind, content: Vec<Self>) -> Self {
        Self::aside(kind, vec![Block::of(content)])
    }
}

impl Field {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), shows_prompt: false, place: None }
    }

    /// Makes whole paragraphs the field's content.
    pub fn enclose(self, blocks: &mut Vec<Block>) {
        match blocks.first_mut() {
            Some(Block::Paragraph(first)) => first.content.insert(0, Inline::FieldStart(self)),
            _ => blocks.insert(0, Block::of(vec![Inline::FieldStart(self)])),
        }
        match blocks.last_mut() {
            Some(Block::Paragraph(last)) => last.content.push(Inline::FieldEnd),
            _ => blocks.push(Block::of(vec![Inline::FieldEnd])),
        }
    }
}
