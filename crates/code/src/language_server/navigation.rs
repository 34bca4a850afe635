//! Which symbol a name is, where that is defined, and where it is used.

use std::collections::HashMap;
use std::ops::Range;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::text::brief_list;
use onputer_workspace::{FileError, Workspace, WorkspacePath, canonical};
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::protocol::{self, Definitions, Location, Position, Span};
use super::{Conversation, ServerError, Source, session};

/// No more places of one name in one line are compared than this. With more, as in minified code, the caller has to
/// give a column.
const MAX_COMPARED: usize = 20;
const NAMED_NUMBERS: usize = 5;

/// A name in a line, as the caller has pointed at it.
pub struct Anchor {
    pub path: WorkspacePath,
    pub name: String,
    line: usize,
    /// The places in that line that the caller may mean. There is at least one.
    candidates: Vec<Candidate>,
    pub(super) source: Source,
}

#[derive(Clone, Copy)]
struct Candidate {
    position: Position,
    /// The column as the caller counts it: from 1, and in characters.
    column: usize,
}

impl Anchor {
    fn target(&self, position: Position, definitions: Places, identity: Places) -> Target {
        Target { name: self.name.clone(), path: self.path.clone(), position, definitions, identity }
    }

    fn span_at(&self, start: Position) -> Span {
        Span { start, end: Position { character: start.character + self.name.encode_utf16().count() as u32, ..start } }
    }

    /// This needs no server, so a mistake is found before one starts. Lines and columns count from 1.
    pub fn find(
        workspace: &Workspace,
        path: WorkspacePath,
        name: &str,
        line: usize,
        column: Option<usize>,
    ) -> Result<Self, ServerError> {
        let source = Source::read(workspace, &path)?;
        let mut candidates = Vec::new();
        let mut other_lines = Vec::new();
        for range in source.occurrences(name) {
            let (found_in, column) = source.line_and_column(range.start);
            if found_in == line {
                candidates.push(Candidate { position: source.position(range.start), column });
            } else {
                other_lines.push(found_in);
            }
        }
        if candidates.is_empty() {
            return Err(not_in_line(name, &path, line, other_lines));
        }
        if let Some(wanted) = column {
            let name_chars = name.chars().count();
            let distance = |first: usize| wanted.abs_diff(wanted.clamp(first, first + name_chars - 1));
            // The sort is stable, so of two that are equally near, the first is taken.
            candidates.sort_by_key(|candidate| distance(candidate.column));
            candidates.truncate(1);
        } else if candidates.len() > MAX_COMPARED {
            return Err(ServerError::BadPlace(format!("`{name}` is in that line many times; add :column to `at`")));
        }
        Ok(Self { path, name: name.to_owned(), line, candidates, source })
    }
}

/// The error names the nearest of `other_lines`, which are the lines that do hold the name.
fn not_in_line(name: &str, path: &WorkspacePath, line: usize, mut other_lines: Vec<usize>) -> ServerError {
    if other_lines.is_empty() {
        return ServerError::BadPlace(format!("`{name}` is not in {path}; `at` is a line that has the name"));
    }
    other_lines.dedup();
    other_lines.sort_by_key(|other| other.abs_diff(line));
    let nearest = brief_list(&other_lines, NAMED_NUMBERS);
    ServerError::BadPlace(format!("line {line} of {path} has no `{name}`; it is in line {nearest}"))
}

/// A range in a file that the caller may read.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: WorkspacePath,
    pub(super) span: Span,
}

impl Place {
    pub fn range_in(&self, source: &Source) -> Result<Range<usize>, ServerError> {
        source.range(self.span).ok_or_else(|| ServerError::Stale(self.path.to_string()))
    }
}

/// A server's locations, in order and each once.
#[derive(Clone, Default, PartialEq)]
pub struct Places {
    pub shown: Vec<Place>,
    /// The URI and the span of each place outside the workspace or in a private file. These are only counted and
    /// compared.
    pub withheld: Vec<(String, Span)>,
}

impl Places {
    pub(super) fn of(path: &WorkspacePath, span: Span) -> Self {
        Self { shown: vec![Place { path: path.clone(), span }], withheld: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty() && self.withheld.is_empty()
    }

    pub(super) fn overlap(&self, other: &Self) -> bool {
        self.shown.iter().any(|place| other.shown.contains(place))
            || self.withheld.iter().any(|place| other.withheld.contains(place))
    }

    pub(super) fn are_among(&self, other: &Self) -> bool {
        self.shown.iter().all(|place| other.shown.contains(place))
            && self.withheld.iter().all(|place| other.withheld.contains(place))
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.shown.extend_from_slice(&other.shown);
        self.withheld.extend_from_slice(&other.withheld);
        self.put_in_order();
    }

    fn put_in_order(&mut self) {
        self.shown.sort_unstable();
        self.shown.dedup();
        self.withheld.sort_unstable();
        self.withheld.dedup();
    }
}

/// The symbol that an anchor stands for.
pub struct Target {
    pub name: String,
    pub(super) path: WorkspacePath,
    pub(super) position: Position,
    /// This is empty if the server does not know the symbol.
    pub definitions: Places,
    /// Any of these, given as a name's definition, shows that name to be this symbol.
    pub identity: Places,
}

impl Target {
    pub fn is_defined_at(&self, source: &Source, name: &Range<usize>) -> bool {
        let mut in_file = self.identity.shown.iter().filter(|place| place.path == source.file.path);
        in_file.any(|place| source.range(place.span).is_some_and(|range| range.end == name.end))
    }
}

pub fn identify(conversation: &mut Conversation<'_>, anchor: &Anchor) -> Result<Target, ServerError> {
    let Anchor { path, name, line, .. } = anchor;
    show_anchor(conversation, anchor)?;
    let mut meanings: Vec<(Candidate, Places)> = Vec::new();
    for candidate in &anchor.candidates {
        let definitions = definitions_at(conversation, path, candidate.position)?;
        // A name in a string or a comment has no definition.
        if !definitions.is_empty() && meanings.iter().all(|(_, other)| *other != definitions) {
            meanings.push((*candidate, definitions));
        }
    }
    if meanings.len() > 1 {
        let columns: Vec<_> = meanings.iter().map(|(candidate, _)| candidate.column).collect();
        return Err(ServerError::BadPlace(format!(
            "`{name}` means different things in that line; pass `at`: \"{path}:{line}:{}\", with one of the \
             columns {}",
            columns[0],
            brief_list(&columns, NAMED_NUMBERS)
        )));
    }
    let (Candidate { position, .. }, definitions) = meanings.pop().unwrap_or((anchor.candidates[0], Places::default()));
    let mut identity = definitions.clone();
    // clangd leads from a declaration to the definition, from there back, and from a use to whichever it knows.
    if conversation.session.dialect == Dialect::Clangd && !definitions.is_empty() {
        identity.add(&locate(conversation, "textDocument/declaration", path, position)?);
        identity.add(&Places::of(path, anchor.span_at(position)));
    }
    Ok(anchor.target(position, definitions, identity))
}

/// The symbol's uses, less its declarations.
pub fn find_references(conversation: &mut Conversation<'_>, anchor: &Anchor) -> Result<(Target, Places), ServerError> {
    let [Candidate { position, .. }] = anchor.candidates[..] else {
        let target = identify(conversation, anchor)?;
        let references = references_at(conversation, anchor, target.position)?;
        return Ok((target, references));
    };
    show_anchor(conversation, anchor)?;
    let references = references_at(conversation, anchor, position)?;
    // An anchor that is none of the uses is the definition, which saves asking for that. That does not hold in C,
    // which has both a declaration and a definition.
    let is_a_use =
        references.shown.iter().any(|place| place.path == anchor.path && place.span.start.line == position.line);
    if is_a_use || references.is_empty() || conversation.session.dialect == Dialect::Clangd {
        return Ok((identify(conversation, anchor)?, references));
    }
    let here = Places::of(&anchor.path, anchor.span_at(position));
    Ok((anchor.target(position, here.clone(), here), references))
}

fn references_at(
    conversation: &mut Conversation<'_>,
    anchor: &Anchor,
    position: Position,
) -> Result<Places, ServerError> {
    conversation.open_files_with_name(&anchor.name)?;
    let mut params = position_params(conversation, &anchor.path, position);
    params["context"] = json!({"includeDeclaration": false});
    let locations: Option<Vec<Location>> = match conversation.ask("textDocument/references", params) {
        // gopls refuses a place that is no symbol.
        Err(ServerError::Refused { .. }) if definitions_at(conversation, &anchor.path, position)?.is_empty() => None,
        answer => answer?,
    };
    Ok(places_of(conversation, locations.unwrap_or_default()))
}

fn show_anchor(conversation: &mut Conversation<'_>, anchor: &Anchor) -> Result<(), ServerError> {
    conversation.known_files.refuse_if_changed(&anchor.source)?;
    conversation.session.show(conversation.workspace, &anchor.source);
    Ok(())
}

/// The files that hold the name, and have none of the `known` places.
pub fn other_files_with(conversation: &Conversation<'_>, name: &str, known: &[&Places]) -> Vec<WorkspacePath> {
    let is_among =
        |path: &WorkspacePath, places: &Places| places.shown.binary_search_by(|place| place.path.cmp(path)).is_ok();
    let mut paths = conversation.known_files.files_with(name);
    paths.retain(|path| !known.iter().any(|places| is_among(path, places)));
    paths
}

pub(super) fn definitions_at(
    conversation: &mut Conversation<'_>,
    path: &WorkspacePath,
    position: Position,
) -> Result<Places, ServerError> {
    locate(conversation, "textDocument/definition", path, position)
}

fn locate(
    conversation: &mut Conversation<'_>,
    method: &str,
    path: &WorkspacePath,
    position: Position,
) -> Result<Places, ServerError> {
    let locations = match conversation.ask(method, position_params(conversation, path, position)) {
        Ok(Some(Definitions::Many(locations))) => locations,
        Ok(Some(Definitions::One(location))) => vec![location],
        // gopls refuses where the others answer with nothing.
        Ok(None) | Err(ServerError::Refused { .. }) => Vec::new(),
        Err(error) => return Err(error),
    };
    Ok(places_of(conversation, locations))
}

pub(super) fn position_params(conversation: &Conversation<'_>, path: &WorkspacePath, position: Position) -> Value {
    let mut params = session::document_params(conversation.workspace, path);
    params["position"] = json!(position);
    params
}

pub(super) fn places_of(conversation: &Conversation<'_>, locations: Vec<Location>) -> Places {
    let mut places = Places::default();
    let mut paths = HashMap::new();
    for Location { uri, range: span } in locations {
        match paths.entry(uri.clone()).or_insert_with(|| resolve_through_links(conversation, &uri)) {
            Some(path) => places.shown.push(Place { path: path.clone(), span }),
            None => places.withheld.push((uri, span)),
        }
    }
    places.put_in_order();
    places
}

/// A server may name one file by a link to it too.
fn resolve_through_links(conversation: &Conversation<'_>, uri: &str) -> Option<WorkspacePath> {
    match resolve_uri(conversation, uri) {
        Err(error) if error.code() == ErrorCode::LinkRefused => {
            resolve_uri(conversation, &protocol::uri_of(&canonical(&protocol::path_of(uri)?).ok()?)).ok()
        }
        resolved => resolved.ok(),
    }
}

/// Turns a server's URI into a path, by the same rules as for a path that a caller gives.
pub(super) fn resolve_uri(conversation: &Conversation<'_>, uri: &str) -> Result<WorkspacePath, ServerError> {
    let absolute = protocol::path_of(uri).ok_or(ServerError::EditOutside)?;
    match conversation.workspace.resolve(&absolute.to_string_lossy()) {
        Err(FileError::OutsideWorkspace { .. }) => Err(ServerError::EditOutside),
        resolved => Ok(resolved?),
    }
}
