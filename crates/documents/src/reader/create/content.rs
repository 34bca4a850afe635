//! What a new document says, whatever its format. Widths are in half ems, of which a Latin letter takes about one and a
//! Korean one two.

use std::rc::Rc;

use crate::reader::numerals::Numerals;

/// Word has nine levels of a list. What is nested more deeply stands at the last.
pub const LIST_LEVELS: usize = 9;
/// Each level of a list is indented by this much.
pub const LIST_STEP: usize = 4;
/// A bullet needs less room than a number.
pub const BULLET_WIDTH: usize = 3;

#[derive(Default)]
pub struct Content {
    pub blocks: Vec<Block>,
    /// The footnotes, in the order in which the text refers to them.
    pub notes: Vec<Vec<Paragraph>>,
    pub numberings: Vec<Numbering>,
    pub picture_names: Vec<String>,
    pub is_korean: bool,
    pub warnings: Vec<String>,
}

pub enum Block {
    Paragraph(Paragraph),
    Table(Table),
    Rule,
}

#[derive(Clone, Default)]
pub struct Paragraph {
    pub role: Role,
    pub marker: Option<Marker>,
    /// Where its first line starts.
    pub indent: usize,
    /// How much further in its other lines start.
    pub hanging: usize,
    /// Whether the next paragraph follows without a gap, as the next line of an address does.
    pub is_tight: bool,
    pub inlines: Vec<Inline>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Role {
    #[default]
    Body,
    Title,
    /// The level is counted from 1.
    Heading(usize),
    ListItem,
    Quote,
    Code,
    Picture,
    Caption,
    Cell,
    Note,
}

#[derive(Clone, Copy)]
pub enum Marker {
    Bullet {
        depth: usize,
    },
    /// `numbering` is an index into the content's, and `level` is counted within that, from 0.
    Number {
        numbering: usize,
        level: usize,
        number: usize,
    },
}

/// A numbered list, with the numbered lists in it that start from 1.
pub struct Numbering {
    /// How many lists are around it.
    pub depth: usize,
    pub start: usize,
    /// Whether it was typed as `1)`.
    pub has_parenthesis: bool,
}

#[derive(Clone)]
pub enum Inline {
    Text(Span),
    /// `index` is that of its name in the content.
    Picture {
        index: usize,
        description: String,
    },
    /// The index of a footnote.
    Note(usize),
}

#[derive(Clone, Default)]
pub struct Span {
    pub text: String,
    pub look: Look,
    pub link: Option<Rc<str>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Look {
    pub is_bold: bool,
    pub is_italic: bool,
    pub is_struck: bool,
    pub is_underlined: bool,
    pub is_code: bool,
    pub is_raised: bool,
    pub is_lowered: bool,
}

pub struct Table {
    /// One for each column.
    pub alignments: Vec<Alignment>,
    pub has_header: bool,
    /// Each row has a cell for every column, and each cell has a paragraph at least.
    pub rows: Vec<Vec<Vec<Paragraph>>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Alignment {
    #[default]
    Left,
    Center,
    Right,
}

impl Content {
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks.iter().filter_map(|block| if let Block::Table(table) = block { Some(table) } else { None })
    }

    /// Those of the body and of its tables, in order.
    pub fn paragraphs(&self) -> Vec<&Paragraph> {
        let mut paragraphs = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Paragraph(paragraph) => paragraphs.push(paragraph),
                Block::Table(table) => paragraphs.extend(table.rows.iter().flatten().flatten()),
                Block::Rule => {}
            }
        }
        paragraphs
    }

    pub fn title(&self) -> String {
        match self.blocks.first() {
            Some(Block::Paragraph(first)) if first.role == Role::Title => first.text().replace('\n', " "),
            _ => String::new(),
        }
    }

    /// Whether headings come with their numbers, as `1. 개요` and `제1장` do. A template's would stand before those.
    pub fn numbers_its_headings(&self) -> bool {
        let headings = self.paragraphs().into_iter().filter(|paragraph| matches!(paragraph.role, Role::Heading(_)));
        headings.map(Paragraph::text).any(|text| text.split(' ').next().is_some_and(is_typed_number))
    }

    /// The numerals of a level of a numbered list, and what stands before and after them.
    pub fn number_form(&self, numbering: usize, level: usize) -> (&'static str, Numerals, &'static str) {
        if level == 0 && self.numberings[numbering].has_parenthesis {
            return ("", Numerals::Digits, ")");
        }
        if !self.is_korean {
            return ("", [Numerals::Digits, Numerals::LowerLetters, Numerals::LowerRoman][level % 3], ".");
        }
        // Korean offices go 1. 가. 1) 가) (1) (가).
        let (before, after) = [("", "."), ("", ")"), ("(", ")")][level / 2 % 3];
        (before, [Numerals::Digits, Numerals::Syllables][level % 2], after)
    }
}

pub fn bullet(depth: usize) -> char {
    ['•', '-', '·'][depth % 3]
}

/// Whether a word is such as `1.`, `2.1`, `가.`, `(1)`, `Ⅱ.` or `제3조`.
pub fn is_typed_number(word: &str) -> bool {
    let inner = word.trim_start_matches('(').trim_end_matches(['.', ')']);
    let is_closed = word.ends_with(['.', ')']);
    let is_digits =
        !inner.is_empty() && inner.split('.').all(|digits| digits.len() <= 2 && digits.parse::<u8>().is_ok());
    let is_roman = !inner.is_empty() && inner.chars().all(|letter| matches!(letter, 'I' | 'V' | 'X'));
    let is_clause = word.strip_prefix('제').is_some_and(|rest| rest.starts_with(|next: char| next.is_ascii_digit()));
    is_clause
        || word.starts_with(|first| matches!(first, 'Ⅰ'..='Ⅻ' | '①'..='⑳'))
        || (is_digits && word.contains(['.', ')']))
        || (is_closed && (is_roman || inner.chars().count() == 1))
}

impl Paragraph {
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.inlines.iter().filter_map(|inline| if let Inline::Text(span) = inline { Some(span) } else { None })
    }

    pub fn text(&self) -> String {
        self.spans().map(|span| span.text.as_str()).collect()
    }

    pub fn has_picture(&self) -> bool {
        self.inlines.iter().any(|inline| matches!(inline, Inline::Picture { .. }))
    }
}

impl Look {
    /// Whether a number with this look would be another number, or none.
    pub fn changes_meaning(self) -> bool {
        self.is_struck || self.is_raised || self.is_lowered
    }
}

impl Span {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Table {
    pub fn is_header(&self, row: usize) -> bool {
        self.has_header && row == 0
    }

    /// Korean offices centre every header. Others align it with its column.
    pub fn alignment(&self, row: usize, column: usize, is_korean: bool) -> Alignment {
        if self.is_header(row) && is_korean { Alignment::Center } else { self.alignments[column] }
    }
}

pub fn cell_text(cell: &[Paragraph]) -> String {
    Vec::from_iter(cell.iter().map(Paragraph::text)).join("\n")
}
