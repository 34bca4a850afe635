//! The languages. Each is one file here, one query file beside it, and a line in [`LANGUAGES`].

mod c;
mod csharp;
mod go;
mod java;
mod javascript;
mod node;
mod preprocessor;
mod python;
mod rust;
mod swift;

use std::sync::{Arc, OnceLock};

use onputer_workspace::stem_and_extension;
use tree_sitter::{Node, Query};
use tree_sitter_language::LanguageFn;

use super::facts::{Import, Kind};
use super::layout::{Layout, Target};

pub use node::PackageJson;

static LANGUAGES: [&Language; 10] = [
    &javascript::TYPESCRIPT,
    &javascript::JAVASCRIPT,
    &python::LANGUAGE,
    &go::LANGUAGE,
    &rust::LANGUAGE,
    &csharp::LANGUAGE,
    &java::LANGUAGE,
    &c::C,
    &c::CPP,
    &swift::LANGUAGE,
];

pub struct Language {
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// From a path and its text: how to parse it, or why not to.
    pub syntax: fn(&str, &str) -> Result<&'static Syntax, &'static str>,
    /// From the text before and after a name: false only if no definition can stand there.
    pub may_define: fn(&str, &str) -> bool,
    /// The files that an import in the file at this path leads to, the likeliest first.
    pub resolve: fn(&Resolvers, &str, &Import) -> Vec<Target>,
    /// Whether the first path sees the names of the second without importing it, in a language where that happens.
    pub sees: Option<fn(&str, &str) -> bool>,
}

pub struct Syntax {
    pub grammar: LanguageFn,
    queries: &'static [&'static str],
    /// Kinds of node that wrap a name, each with the field that holds it, or "" for the last child.
    wrappers: &'static [(&'static str, &'static str)],
    /// The text, at the same length, with what the grammar cannot parse replaced.
    pub mask: fn(&str) -> Option<Vec<u8>>,
    /// From the text of an `@import`, and the modules that it stands in.
    pub read_imports: fn(&str, &[&str]) -> Vec<Import>,
    /// From a definition's text before its name, and the name.
    pub is_exported: fn(&str, &str) -> bool,
    /// Whether variables inside functions are definitions.
    pub keeps_locals: bool,
    compiled: OnceLock<(Query, Vec<Capture>)>,
}

/// What the name of a capture means.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Capture {
    #[strum(disabled)]
    Defines(Kind),
    Name,
    Container,
    Scope,
    Local,
    Exported,
    Reference,
    Words,
    Items,
    Import,
    /// Only for a predicate.
    #[strum(serialize = "_")]
    Other,
}

impl Language {
    const PLAIN: Self = Self {
        name: "",
        extensions: &[],
        syntax: |_, _| Err("no grammar"),
        may_define: |_, _| true,
        resolve: |_, _, _| Vec::new(),
        sees: None,
    };

    pub fn of(path: &str) -> Option<&'static Self> {
        let (_, extension) = stem_and_extension(path);
        LANGUAGES.into_iter().find(|language| language.extensions.contains(&extension))
    }
}

impl Syntax {
    const fn new(grammar: LanguageFn, queries: &'static [&'static str]) -> Self {
        Self {
            grammar,
            queries,
            wrappers: &[],
            mask: |_| None,
            read_imports: |text, _| vec![Import::new(text)],
            is_exported: |header, _| {
                onputer_base::text::words(header).any(|(_, word)| matches!(word, "public" | "open"))
            },
            keeps_locals: false,
            compiled: OnceLock::new(),
        }
    }

    const fn unwrapping(mut self, wrappers: &'static [(&'static str, &'static str)]) -> Self {
        self.wrappers = wrappers;
        self
    }

    const fn masking(mut self, mask: fn(&str) -> Option<Vec<u8>>) -> Self {
        self.mask = mask;
        self
    }

    const fn importing(mut self, read_imports: fn(&str, &[&str]) -> Vec<Import>) -> Self {
        self.read_imports = read_imports;
        self
    }

    const fn exporting(mut self, is_exported: fn(&str, &str) -> bool) -> Self {
        self.is_exported = is_exported;
        self
    }

    const fn with_locals(mut self) -> Self {
        self.keeps_locals = true;
        self
    }

    /// Compiled at first use, since that takes up to a second.
    pub fn query(&self) -> &(Query, Vec<Capture>) {
        self.compiled.get_or_init(|| {
            let query =
                Query::new(&self.grammar.into(), &self.queries.concat()).expect("the tests compile every query");
            let meaning = |name: &&str| {
                name.parse().map(Capture::Defines).or_else(|_| name.parse()).expect("the tests compile every query")
            };
            let captures = query.capture_names().iter().map(meaning).collect();
            (query, captures)
        })
    }

    /// The name itself, and the qualifier before it, as in C++'s `Shape::area`.
    pub fn unwrap_name<'t>(&self, mut node: Node<'t>) -> (Node<'t>, Option<Node<'t>>) {
        let mut qualifier = None;
        while let Some((_, field)) = self.wrappers.iter().find(|(kind, _)| *kind == node.kind()) {
            let inner = if field.is_empty() {
                node.named_children(&mut node.walk()).last()
            } else {
                node.child_by_field_name(field)
            };
            let Some(inner) = inner else { break };
            let scope = node.child_by_field_name("scope");
            qualifier = scope.map(|scope| scope.child_by_field_name("name").unwrap_or(scope)).or(qualifier);
            node = inner;
        }
        (node, qualifier)
    }
}

/// A layout, and what each language has worked out about it.
pub struct Resolvers {
    pub layout: Arc<Layout>,
    node: OnceLock<node::Resolver>,
    go_modules: OnceLock<Vec<go::Module>>,
    crates: OnceLock<Vec<rust::Crate>>,
}

impl Resolvers {
    pub fn new(layout: Layout) -> Self {
        Self { layout: layout.into(), node: OnceLock::new(), go_modules: OnceLock::new(), crates: OnceLock::new() }
    }
}

/// Overwrites with spaces, keeping the lines.
fn blank(bytes: &mut [u8]) {
    bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}
