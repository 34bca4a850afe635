//! From a file's text to its facts, by its language's query.
//!
//! A query marks a definition with its kind (`@function`) and its `@name`, and may name its `@container`. `@scope`
//! is a container that defines nothing, `@local` is a nameless function, `@exported` wraps what is exported,
//! `@reference` is an identifier, `@words` is unparsed code, `@items` is a bracketed run of declarations to parse by
//! itself, and `@import` goes to the language's own function. Where two patterns give one name, the earlier wins.

use std::cmp::Reverse;
use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use fixedbitset::FixedBitSet;
use onputer_base::text::{is_word, words};
use tree_sitter::{Node, ParseOptions, Parser, QueryCursor, QueryCursorOptions, QueryMatch, StreamingIterator, Tree};

use super::facts::{Definition, Facts, Import, Kind, Span};
use super::languages::{Capture, Syntax};

/// Twenty times what the largest sound file needs. Only text that defeats the parser gets near it.
const TIME_LIMIT: Duration = Duration::from_secs(8);
pub const TOO_SLOW: &str = "too slow to parse";
const MAX_ITEMS_DEPTH: usize = 3;
/// Time grows with the square of the depth. Brackets in strings count too, so this is far above any real code.
const MAX_OPEN_BRACKETS: usize = 5000;

/// A definition, a scope or an export.
#[derive(Clone, Copy)]
struct Region {
    whole: Span,
    name: Span,
    container: Span,
    body: Option<u32>,
    capture: Capture,
    /// Among regions with one name, the lowest wins: one without errors, then the latest pass, then the earliest
    /// pattern.
    rank: (bool, Reverse<usize>, usize),
}

/// A region that holds the ones that follow it.
struct OpenRegion<'a> {
    region: &'a Region,
    /// This one, or the nearest around it that has a name.
    nearest_named: Option<&'a Region>,
    /// Whether what it holds is inside a function.
    is_in_function: bool,
}

struct Extraction<'a> {
    syntax: &'a Syntax,
    text: &'a str,
    /// The text as the grammar sees it.
    source: &'a [u8],
    deadline: Instant,
    parser: Parser,
    passes: usize,
    regions: Vec<Region>,
    imports: Vec<Span>,
    references: FixedBitSet,
}

/// The facts, or why there are none.
pub fn extract(syntax: &Syntax, text: &str) -> Result<Facts, &'static str> {
    let mut depth = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' if depth == MAX_OPEN_BRACKETS => return Err("nested too deeply"),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    extract_in_time(syntax, text).ok_or(TOO_SLOW)
}

fn extract_in_time(syntax: &Syntax, text: &str) -> Option<Facts> {
    let masked = (syntax.mask)(text);
    let mut extraction = Extraction {
        syntax,
        text,
        source: masked.as_deref().unwrap_or(text.as_bytes()),
        deadline: Instant::now() + TIME_LIMIT,
        parser: Parser::new(),
        passes: 0,
        regions: Vec::new(),
        imports: Vec::new(),
        references: FixedBitSet::with_capacity(text.len()),
    };
    extraction.parser.set_language(&syntax.grammar.into()).expect("the tests load every grammar");
    let tree = extraction.parse(0..text.len())?;
    extraction.collect(&tree, 0, 0)?;
    let (has_syntax_errors, statements) = (tree.root_node().has_error(), extraction.damaged_statements(&tree));
    drop(tree);
    for statement in statements {
        let tree = extraction.parse(statement.clone())?;
        extraction.collect(&tree, statement.start, 0)?;
    }
    if let Some(masked) = &masked {
        let hidden = words(text).filter(|(at, _)| masked[*at] == b' ');
        hidden.for_each(|(at, _)| extraction.references.insert(at));
    }
    Some(Facts { has_syntax_errors, ..extraction.finish() })
}

fn before(deadline: Instant) -> ControlFlow<()> {
    if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

impl Extraction<'_> {
    fn parse(&mut self, part: Range<usize>) -> Option<Tree> {
        let (source, deadline) = (&self.source[part], self.deadline);
        let mut progress = |_: &_| before(deadline);
        let options = ParseOptions::new().progress_callback(&mut progress);
        self.parser.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options))
    }

    /// One error can swallow the rest of a file, so the statements near an error are parsed again, each by itself.
    fn damaged_statements(&self, tree: &Tree) -> Vec<Range<usize>> {
        let root = tree.root_node();
        if !root.has_error() {
            return Vec::new();
        }
        let damaged: Vec<_> = if root.is_error() {
            vec![root]
        } else {
            root.children(&mut root.walk()).filter(Node::has_error).collect()
        };
        let is_code = |at: &usize| {
            let kind = root.descendant_for_byte_range(*at, at + 1).map_or("", |inner| inner.kind());
            !kind.contains("comment") && !kind.contains("string_")
        };
        let starts =
            memchr::memchr_iter(b'\n', self.source).map(|at| at + 1).filter(|at| starts_statement(self.source, *at));
        let starts = starts.take_while(|_| before(self.deadline).is_continue()).filter(is_code);
        let edges: Vec<_> = [0].into_iter().chain(starts).chain([self.source.len()]).collect();
        let is_damaged = |part: &Range<usize>| {
            let next = damaged.get(damaged.partition_point(|node| node.end_byte() <= part.start));
            next.is_some_and(|node| node.start_byte() < part.end) && part.len() < self.source.len()
        };
        edges.windows(2).map(|pair| pair[0]..pair[1]).filter(is_damaged).collect()
    }

    fn collect(&mut self, tree: &Tree, offset: usize, depth: usize) -> Option<()> {
        let (query, captures) = self.syntax.query();
        let deadline = self.deadline;
        let mut cursor = QueryCursor::new();
        let mut items = Vec::new();
        let mut progress = |_: &_| before(deadline);
        let options = QueryCursorOptions::new().progress_callback(&mut progress);

        let mut matches = cursor.matches_with_options(query, tree.root_node(), &self.source[offset..], options);
        self.passes += 1;
        while let Some(found) = matches.next() {
            self.note(found, captures, offset, &mut items);
        }
        if depth >= MAX_ITEMS_DEPTH {
            items.clear();
        }
        for part in items {
            let tree = self.parse(part.clone())?;
            if !tree.root_node().has_error() {
                self.collect(&tree, part.start, depth + 1)?;
            }
        }
        before(deadline).continue_value()
    }

    fn note(&mut self, found: &QueryMatch<'_, '_>, captures: &[Capture], offset: usize, items: &mut Vec<Range<usize>>) {
        let span = |node: Node<'_>| Span::from(offset + node.start_byte()..offset + node.end_byte());
        let (mut name, mut container, mut whole) = (Span::default(), Span::default(), None);
        for (node, capture) in found.captures().iter().map(|each| (each.node, captures[each.index as usize])) {
            match capture {
                Capture::Reference => self.references.extend(first_word(self.text, span(node))),
                Capture::Words => {
                    let start = span(node).start as usize;
                    self.references.extend(words(span(node).of(self.text)).map(|(at, _)| start + at));
                }
                Capture::Name => {
                    let (inner, qualifier) = self.syntax.unwrap_name(node);
                    (name, container) = (span(inner), qualifier.map_or(container, span));
                    // C++'s `operator bool() const` is all one node.
                    if inner.kind() == "operator_cast" {
                        name.end = name.start + name.of(self.text).rfind('(').unwrap_or_default() as u32;
                    }
                }
                Capture::Container => container = span(self.syntax.unwrap_name(node).0),
                Capture::Import => self.imports.push(span(node)),
                Capture::Items if node.byte_range().len() > 2 => {
                    items.push(offset + node.start_byte() + 1..offset + node.end_byte() - 1)
                }
                Capture::Items | Capture::Other => {}
                Capture::Defines(_) | Capture::Scope | Capture::Local | Capture::Exported => {
                    whole = Some((node, capture))
                }
            }
        }
        if let Some((node, capture)) = whole
            && (matches!(capture, Capture::Local | Capture::Exported) || name.start < name.end)
        {
            let holder = node.child_by_field_name("value").unwrap_or(node);
            let body = holder
                .child_by_field_name("body")
                .map(|body| span(with_comments(body)).start)
                .filter(|body| *body >= name.end);
            let rank = (node.has_error(), Reverse(self.passes), found.pattern_index);
            self.regions.push(Region { whole: span(node), name, container, body, capture, rank });
        }
    }

    fn finish(mut self) -> Facts {
        let identity = |region: &Region| {
            if region.name == Span::default() { (true, region.whole) } else { (false, region.name) }
        };
        self.regions.sort_unstable_by_key(|region| (identity(region), region.rank));
        self.regions.dedup_by_key(|region| identity(region));
        self.regions.sort_unstable_by_key(|region| (region.whole.start, Reverse(region.whole.end), region.name));
        let mut definitions = self.definitions();
        definitions.sort_unstable_by_key(|definition| definition.name);
        for at in definitions.iter().filter_map(|definition| first_word(self.text, definition.name)) {
            self.references.remove(at);
        }
        Facts {
            definitions: definitions.into(),
            imports: self.imports().into(),
            references: self.references.ones().map(|at| at as u32).collect(),
            ..Facts::default()
        }
    }

    fn definitions(&self) -> Vec<Definition> {
        let mut open = Vec::<OpenRegion<'_>>::new();
        let mut definitions = Vec::new();
        for region in &self.regions {
            let has_ended = |outer: &Region| {
                outer.whole.end < region.whole.end
                    || (outer.whole == region.whole && outer.capture != Capture::Exported)
            };
            while open.pop_if(|outer| has_ended(outer.region)).is_some() {}
            let outer = open.last().map(|outer| outer.region.capture);
            let named = open.last().and_then(|outer| outer.nearest_named);
            let is_local = open.last().is_some_and(|outer| outer.is_in_function);
            let Capture::Defines(kind) = region.capture else {
                open.push(OpenRegion {
                    region,
                    nearest_named: if region.capture == Capture::Scope { Some(region) } else { named },
                    is_in_function: is_local || region.capture == Capture::Local,
                });
                continue;
            };
            if is_local && matches!(kind, Kind::Variable | Kind::Prototype) && !self.syntax.keeps_locals {
                continue;
            }
            let is_member = outer != Some(Capture::Local)
                && named.is_some_and(|named| !matches!(named.capture, Capture::Defines(kind) if !kind.is_type()));
            let has_own_container = region.container != Span::default();
            let header = Span { start: region.whole.start, end: region.name.start }.of(self.text);
            definitions.push(Definition {
                name: region.name,
                container: if has_own_container {
                    region.container
                } else {
                    named.map(|named| named.name).unwrap_or_default()
                },
                body: region.body.and_then(std::num::NonZeroU32::new),
                end: region.whole.end,
                kind: if kind == Kind::Function && (is_member || has_own_container) { Kind::Method } else { kind },
                exported: outer == Some(Capture::Exported)
                    || (!is_local && (self.syntax.is_exported)(header, region.name.of(self.text))),
                is_local,
            });
            open.push(OpenRegion {
                region,
                nearest_named: Some(region),
                is_in_function: is_local || kind.is_callable(),
            });
        }
        definitions
    }

    fn imports(&mut self) -> Vec<Import> {
        self.imports.sort_unstable_by_key(|span| (span.start, Reverse(span.end)));
        self.imports.dedup_by(|inner, outer| inner.end <= outer.end);
        let mut modules =
            self.regions.iter().filter(|region| region.capture == Capture::Defines(Kind::Module)).peekable();
        let mut imports = Vec::new();
        let mut open = Vec::<&Region>::new();
        let (mut line, mut counted) = (1, 0);
        for span in &self.imports {
            open.extend(std::iter::from_fn(|| modules.next_if(|module| module.whole.start < span.start)));
            open.retain(|module| module.whole.end >= span.end);
            line += memchr::memchr_iter(b'\n', &self.source[counted..span.start as usize]).count() as u32;
            counted = span.start as usize;
            let within: Vec<_> = open.iter().map(|module| module.name.of(self.text)).collect();
            imports.extend(
                (self.syntax.read_imports)(span.of(self.text), &within)
                    .into_iter()
                    .map(|import| Import { line, ..import }),
            );
        }
        imports
    }
}

/// Gives the first of the comments directly before a body, or else the body. Those comments are no part of the
/// signature.
fn with_comments(body: Node<'_>) -> Node<'_> {
    let mut first = body;
    while let Some(earlier) = first.prev_sibling()
        && earlier.kind().contains("comment")
    {
        first = earlier;
    }
    first
}

/// Where the word itself starts, after any sigil such as the `#` of a private name.
fn first_word(text: &str, span: Span) -> Option<usize> {
    span.of(text).find(is_word).map(|at| span.start as usize + at)
}

/// Whether a line looks like the start of a top-level statement: unindented, after an ended one, and not a label.
fn starts_statement(source: &[u8], at: usize) -> bool {
    let word =
        source[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'@')).count();
    let is_label = source.get(at + word) == Some(&b':') && source.get(at + word + 1) != Some(&b':');
    let is_keyword =
        [&b"export "[..], b"import ", b"def ", b"func "].iter().any(|keyword| source[at..].starts_with(keyword));
    word > 0
        && !is_label
        && (is_keyword
            || matches!(source[..at].trim_ascii_end().last(), Some(b'}' | b';' | b'/'))
            || source[..at].ends_with(b"\n\n")
            || source[..at].ends_with(b"\n\r\n"))
}
