//! What is kept of a parsed file. It is mostly offsets, since the text is at hand whenever they are shown.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    /// In the order of their names.
    pub definitions: Box<[Definition]>,
    /// The offsets at which references start, in order.
    pub references: Box<[u32]>,
    pub imports: Box<[Import]>,
    pub has_syntax_errors: bool,
    pub has_foreign_bytes: bool,
}

impl Facts {
    pub fn has_reference_at(&self, offset: usize) -> bool {
        self.references.binary_search(&(offset as u32)).is_ok()
    }

    /// The definitions whose bodies hold an offset, innermost first.
    pub fn around(&self, offset: u32) -> impl Iterator<Item = &Definition> {
        let earlier =
            &self.definitions[..self.definitions.partition_point(|definition| definition.name.start < offset)];
        earlier.iter().rev().filter(move |definition| offset < definition.end)
    }
}

/// Also the names of the captures in the query files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Function,
    Method,
    /// A C or C++ function that is declared here and defined elsewhere.
    Prototype,
    Class,
    Struct,
    Interface,
    Trait,
    Protocol,
    Enum,
    Type,
    Variable,
    Module,
    Macro,
}

impl Kind {
    pub fn is_callable(self) -> bool {
        matches!(self, Self::Function | Self::Method)
    }

    pub fn is_type(self) -> bool {
        use Kind::*;
        matches!(self, Class | Struct | Interface | Trait | Protocol | Enum | Type)
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Definition {
    pub name: Span,
    /// Empty at the top level.
    pub container: Span,
    /// Where the body starts, if there is one.
    pub body: Option<std::num::NonZeroU32>,
    pub end: u32,
    pub kind: Kind,
    pub exported: bool,
    /// Inside a function.
    pub is_local: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn of(self, text: &str) -> &str {
        text.get(self.range()).unwrap_or_default()
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    pub specifier: Box<str>,
    /// The `b` of Python's `from a import b`, which may be a module too.
    pub member: Option<Box<str>>,
    pub line: u32,
}

impl Import {
    pub fn new(specifier: impl Into<Box<str>>) -> Self {
        Self { specifier: specifier.into(), member: None, line: 0 }
    }
}
