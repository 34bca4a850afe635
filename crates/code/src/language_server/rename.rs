//! A server's rename, turned into new bytes for each file. Nothing that it asks for is taken on trust.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_workspace::{FileVersion, WorkspacePath, split, stem_and_extension};

use super::export_list::take_exported_names;
use super::known_files::Listing;
use super::mentions::{Mention, drop_namesakes, find_mentions};
use super::navigation::{position_params, resolve_uri};
use super::overrides::{find_related_methods, warn_of_shared_calls};
use super::protocol::{DocumentChange, Position, TextEdit, WorkspaceEdit};
use super::unseen_files::warn_of_unseen_uses;
use super::{Conversation, Family, MentionReport, ServerError, Source, Target};

type EditsByFile = BTreeMap<WorkspacePath, Vec<TextEdit>>;

pub struct RenamePlan {
    pub files: Vec<RenamedFile>,
    /// Each mention's `range` is in the text before the rename. Its line, column and text are those after it.
    pub left: MentionReport,
}

pub struct RenamedFile {
    pub before: FileVersion,
    pub bytes: Vec<u8>,
    /// The parts of its text that are replaced, in order.
    pub ranges: Vec<Range<usize>>,
    /// Where each replacement ends in the new text.
    new_ends: Vec<usize>,
    pub changed_lines: usize,
    /// Where the file held the new name already.
    pub new_names: Vec<Range<usize>>,
    /// Whether one of the replaced parts follows a dot.
    has_member_use: bool,
}

/// `keep_untyped` gets the places in a file at which the server does not know the name. Those that it keeps are renamed
/// too, and a target that the server does not know is then no reason to refuse.
pub fn plan_rename(
    conversation: &mut Conversation<'_>,
    target: &Target,
    new_name: &str,
    keep_untyped: Option<impl Fn(&FileVersion, &mut Vec<Range<usize>>)>,
) -> Result<RenamePlan, ServerError> {
    conversation.open_files_with_name(&target.name)?;
    let takes_only_untyped = keep_untyped.is_some() && target.definitions.is_empty();
    let (mut edits, mut left) = if takes_only_untyped {
        let mut left = find_mentions(conversation, &target.name, |_, _| {})?;
        drop_namesakes(conversation, &mut left, &target.identity);
        (EditsByFile::new(), left)
    } else {
        edits_of_symbol(conversation, target, new_name)?
    };
    if let Some(keep) = keep_untyped {
        let untyped = take_untyped(conversation, &mut left, keep)?;
        add_edits(conversation, &mut edits, &untyped, new_name)?;
    }
    if edits.is_empty() {
        return Err(nothing_to_rename(conversation));
    }
    let mut files = apply_all(conversation, &edits, &target.name, new_name)?;
    if takes_only_untyped {
        // This finishes an earlier rename, which is what put the new name there.
        files.iter_mut().for_each(|file| file.new_names.clear());
    }
    describe_as_renamed(&mut left.mentions, &files, &target.name);
    if conversation.family.reserves(new_name, files.iter().any(|file| file.has_member_use)) {
        return Err(ServerError::BadRename(format!("`{new_name}` is a keyword")));
    }
    warn_of_unseen_uses(conversation, &target.name, &edits.keys().collect::<Vec<_>>())?;
    Ok(RenamePlan { files, left })
}

/// A caller goes on from what it is shown, and an edit earlier in a line changes that line and moves what follows.
fn describe_as_renamed(mentions: &mut [Mention], files: &[RenamedFile], name: &str) {
    for in_file in mentions.chunk_by_mut(|left, right| left.path == right.path) {
        let Ok(index) = files.binary_search_by(|file| file.before.path.cmp(&in_file[0].path)) else { continue };
        let RenamedFile { before, bytes, ranges, new_ends, .. } = &files[index];
        let after = Source::of(FileVersion { path: before.path.clone(), bytes: bytes.clone(), mode: None });
        for mention in in_file {
            let start = match ranges.partition_point(|range| range.end <= mention.range.start).checked_sub(1) {
                Some(last) => new_ends[last] + (mention.range.start - ranges[last].end),
                None => mention.range.start,
            };
            let range = start..start + name.len();
            if after.text.get(range.clone()) == Some(name) {
                (mention.line, mention.column) = after.line_and_column(start);
                mention.text = after.line_around(&range);
            }
        }
    }
}

/// The server's edits with those that it is known to miss, and the places that they leave.
fn edits_of_symbol(
    conversation: &mut Conversation<'_>,
    target: &Target,
    new_name: &str,
) -> Result<(EditsByFile, MentionReport), ServerError> {
    let (path, position) = find_declaration(conversation, target)?;
    let mut edits = edits_for(conversation, &path, position, new_name)?;
    if edits.is_empty() {
        return Err(nothing_to_rename(conversation));
    }
    refuse_crossed_aliases(conversation, &edits, &target.name, new_name)?;
    let files = apply_all(conversation, &edits, &target.name, new_name)?;
    let is_edited = |files: &[RenamedFile], path: &WorkspacePath, name: &Range<usize>| {
        let index = files.binary_search_by(|file| file.before.path.cmp(path));
        index.is_ok_and(|index| touches_any(name, &files[index].ranges))
    };
    // In Python the edited places are asked about too, since one call may be of several classes' methods.
    let is_python = conversation.family == Family::Python;
    let mut left = find_mentions(conversation, &target.name, |source, names| {
        names.retain(|name| is_python || !is_edited(&files, &source.file.path, name));
    })?;
    let edited: Vec<_> = left.mentions.extract_if(.., |each| is_edited(&files, &each.path, &each.range)).collect();
    let related_methods = if is_python { find_related_methods(conversation, target, &left)? } else { None };
    if let Some(related_methods) = &related_methods {
        warn_of_shared_calls(conversation, &edited, related_methods)?;
        let is_related =
            |mention: &mut Mention| mention.is_resolved() && mention.definitions.are_among(related_methods);
        let missed: Vec<_> = left.mentions.extract_if(.., is_related).collect();
        add_edits(conversation, &mut edits, &missed, new_name)?;
    }
    if is_python {
        let exported = take_exported_names(conversation, target, &mut left, |path| edits.contains_key(path))?;
        add_edits(conversation, &mut edits, &exported, new_name)?;
    } else if conversation.family == Family::TypeScript {
        pass_re_exports(conversation, target, new_name, &mut edits, &mut left)?;
    }
    drop_namesakes(conversation, &mut left, related_methods.as_ref().unwrap_or(&target.identity));
    Ok((edits, left))
}

fn nothing_to_rename(conversation: &Conversation<'_>) -> ServerError {
    ServerError::BadRename(format!("{} finds nothing to rename there", conversation.server_name()))
}

fn take_untyped(
    conversation: &Conversation<'_>,
    left: &mut MentionReport,
    keep: impl Fn(&FileVersion, &mut Vec<Range<usize>>),
) -> Result<Vec<Mention>, ServerError> {
    let mut kept = BTreeSet::new();
    for in_file in left.mentions.chunk_by(|left, right| left.path == right.path) {
        let path = &in_file[0].path;
        let unknown = in_file.iter().filter(|mention| !mention.is_resolved());
        let mut ranges = unknown.map(|mention| mention.range.clone()).collect();
        if !conversation.known_files.is_ignored(path) {
            keep(&conversation.read(path)?.file, &mut ranges);
            kept.extend(ranges.iter().map(|range| (path.clone(), range.start)));
        }
    }
    Ok(left.mentions.extract_if(.., |mention| kept.contains(&(mention.path.clone(), mention.range.start))).collect())
}

fn edits_for(
    conversation: &mut Conversation<'_>,
    path: &WorkspacePath,
    position: Position,
    new_name: &str,
) -> Result<EditsByFile, ServerError> {
    let mut params = position_params(conversation, path, position);
    params["newName"] = new_name.into();
    match conversation.ask("textDocument/rename", params) {
        // This is how rust-analyzer says that we did not offer to move files.
        Err(ServerError::Refused { message, .. }) if message.contains("support rename capability") => {
            Err(files_would_move())
        }
        Err(refusal @ ServerError::Refused { .. }) => Err(ServerError::BadRename(refusal.to_string())),
        answer => group_edits_by_file(conversation, answer?),
    }
}

fn add_edits(
    conversation: &Conversation<'_>,
    edits: &mut EditsByFile,
    missed: &[Mention],
    new_name: &str,
) -> Result<(), ServerError> {
    for in_file in missed.chunk_by(|left, right| left.path == right.path) {
        let source = conversation.read(&in_file[0].path)?;
        let edit = |mention: &Mention| TextEdit { range: source.span(&mention.range), new_text: new_name.into() };
        edits.entry(in_file[0].path.clone()).or_default().extend(in_file.iter().map(edit));
    }
    Ok(())
}

/// With CommonJS, `tsc` may keep an export's old name and import it by the new one.
fn refuse_crossed_aliases(
    conversation: &Conversation<'_>,
    edits: &EditsByFile,
    name: &str,
    new_name: &str,
) -> Result<(), ServerError> {
    let writes = |text: String| edits.values().flatten().any(|edit| edit.new_text == text);
    if conversation.family == Family::TypeScript
        && writes(format!("{name}: {new_name}"))
        && writes(format!("{new_name}: {name}"))
    {
        return Err(ServerError::BadRename(format!(
            "{} would keep the old name in one object and take the new one from another; use edit_file",
            conversation.server_name()
        )));
    }
    Ok(())
}

fn apply_all(
    conversation: &Conversation<'_>,
    edits: &EditsByFile,
    name: &str,
    new_name: &str,
) -> Result<Vec<RenamedFile>, ServerError> {
    edits.iter().map(|(path, edits)| apply(conversation.read(path)?, edits.clone(), name, new_name)).collect()
}

/// Gives the place at which to ask for the rename. At a use of an imported name, `tsc` would rename only the
/// import, with `as`.
fn find_declaration(
    conversation: &mut Conversation<'_>,
    target: &Target,
) -> Result<(WorkspacePath, Position), ServerError> {
    let Target { name, definitions, .. } = target;
    if definitions.is_empty() {
        return Err(ServerError::BadRename(format!(
            "{} does not know which `{name}` that is; point `at` at its definition",
            conversation.server_name()
        )));
    }
    let own: Vec<_> = definitions.shown.iter().filter(|place| conversation.known_files.follows(&place.path)).collect();
    let Some(first) = own.first() else {
        return Err(ServerError::BadRename(format!("`{name}` is not defined in this project's own files")));
    };
    if own.iter().all(|place| conversation.known_files.is_ignored(&place.path)) {
        return Err(ServerError::BadRename(format!(
            "`{name}` is defined in {}, which is ignored and so probably generated; point `at` at its source",
            first.path
        )));
    }
    for place in &own {
        let source = conversation.open(&place.path)?;
        if !conversation.known_files.is_ignored(&place.path) && source.text[place.range_in(&source)?] == *name {
            return Ok((place.path.clone(), place.span.start));
        }
    }
    let (folder, file) = split(first.path.as_str());
    if matches!(conversation.family, Family::Python | Family::Rust)
        && [stem_and_extension(file).0, split(folder).1].contains(&name.as_str())
    {
        return Err(files_would_move());
    }
    Ok((target.path.clone(), target.position))
}

fn group_edits_by_file(
    conversation: &Conversation<'_>,
    edit: Option<WorkspaceEdit>,
) -> Result<EditsByFile, ServerError> {
    let mut by_uri = Vec::new();
    match edit {
        Some(WorkspaceEdit { document_changes: Some(changes), .. }) => {
            for change in changes {
                let DocumentChange::Edits { text_document, edits } = change else {
                    return Err(files_would_move());
                };
                by_uri.push((text_document.uri, edits));
            }
        }
        Some(WorkspaceEdit { changes, .. }) => by_uri.extend(changes.unwrap_or_default()),
        None => {}
    }
    let mut by_path = EditsByFile::new();
    for (uri, edits) in by_uri.into_iter().filter(|(_, edits)| !edits.is_empty()) {
        let path = match resolve_uri(conversation, &uri) {
            Err(error) if error.code() == ErrorCode::DeniedPath => return Err(ServerError::EditPrivate),
            resolved => resolved?,
        };
        if !conversation.known_files.follows(&path) {
            return Err(ServerError::BadRename(format!(
                "it would edit {path}, which is none of this project's {} files",
                conversation.family.title()
            )));
        }
        by_path.entry(path).or_default().extend(edits);
    }
    Ok(by_path)
}

/// Refuses a rename whose files have changed, and must be called with the files locked. A file that has got the
/// name meanwhile would be missed, so it counts too.
pub fn confirm_unchanged(
    conversation: &mut Conversation<'_>,
    name: &str,
    renaming: &RenamePlan,
) -> Result<(), ServerError> {
    let changes = conversation
        .known_files
        .update(conversation.workspace, Listing::take(conversation.workspace, conversation.family)?);
    let with_name = conversation.known_files.files_with(name);
    let matters = |path: &WorkspacePath| {
        with_name.binary_search(path).is_ok() || renaming.files.iter().any(|file| file.before.path == *path)
    };
    let stale = changes.files.iter().find(|(path, _)| matters(path)).map(|(path, _)| path.to_string());
    if conversation.session.can_follow(&changes) {
        conversation.session.follow(conversation.workspace, conversation.known_files, &changes);
    } else {
        conversation.session.connection.close();
    }
    match stale {
        Some(path) => Err(ServerError::Stale(path)),
        None => Ok(()),
    }
}

fn files_would_move() -> ServerError {
    ServerError::BadRename("files would have to move; use manage_files, and edit what imports them".to_owned())
}

/// Each edit has to touch the name and split no word, which it would not if the server had other text, or counted in
/// other units.
fn apply(source: Source, mut edits: Vec<TextEdit>, name: &str, new_name: &str) -> Result<RenamedFile, ServerError> {
    let path = &source.file.path;
    // The order of insertions at one place has a meaning.
    edits.sort_by_key(|edit| edit.range);
    edits.dedup();
    let names: Vec<_> = source.occurrences(name).collect();
    let fits = |range: &Range<usize>| {
        touches_any(range, &names) && !source.is_inside_a_word(range.start) && !source.is_inside_a_word(range.end)
    };
    let mut replacements: Vec<(Range<usize>, &str)> = Vec::new();
    for TextEdit { range: span, new_text } in &edits {
        let follows_the_last =
            |range: &Range<usize>| replacements.last().is_none_or(|(last, _)| last.end <= range.start);
        let Some(range) = source.range(*span).filter(|range| fits(range) && follows_the_last(range)) else {
            return Err(ServerError::BadRename(format!(
                "the language server's edit does not fit `{name}` in line {} of {path}",
                u64::from(span.start.line) + 1
            )));
        };
        replacements.push((range, new_text));
    }
    let bytes = source.replace(&replacements)?;
    let has_member_use = replacements.iter().any(|(range, _)| source.text[..range.start].ends_with('.'));
    let (mut removed, mut added) = (0, 0);
    let mut new_ends = Vec::new();
    for (range, new_text) in &replacements {
        removed += range.len();
        added += new_text.len();
        new_ends.push(range.end - removed + added);
    }
    let ranges = replacements.into_iter().map(|(range, _)| range).collect();
    let changed_lines = edits.chunk_by(|left, right| left.range.start.line == right.range.start.line).count();
    let new_names = source.occurrences(new_name).collect();
    Ok(RenamedFile { before: source.file, bytes, ranges, new_ends, changed_lines, new_names, has_member_use })
}

/// `others` are in order, and do not overlap.
fn touches_any(range: &Range<usize>, others: &[Range<usize>]) -> bool {
    others.get(others.partition_point(|other| other.end < range.start)).is_some_and(|next| next.start <= range.end)
}

/// `tsc` stops a rename at `export { old } from`, which it turns into `new as old`, so whatever imports from an
/// `index.ts` keeps the old name. The rename is carried on through such files.
///
/// `left` has the mentions that `edits` do not touch. Those that the added edits cover are taken out of it.
fn pass_re_exports(
    conversation: &mut Conversation<'_>,
    target: &Target,
    new_name: &str,
    edits: &mut EditsByFile,
    left: &mut MentionReport,
) -> Result<(), ServerError> {
    let new_as_old = format!("{new_name} as {}", target.name);
    let old_as_new = format!("{} as {new_name}", target.name);
    let has_stopped = edits.values().flatten().any(|edit| edit.new_text == new_as_old);
    // With the alias, an importer that has not been seen still works.
    if !has_stopped || !left.unexamined.is_empty() {
        return Ok(());
    }
    let mut covered = Vec::new();
    for in_file in left.mentions.chunk_by(|left, right| left.path == right.path) {
        let source = conversation.open(&in_file[0].path)?;
        for mention in in_file {
            let span = source.span(&mention.range);
            let is_covered = |edits: &EditsByFile| {
                edits.get(&mention.path).is_some_and(|edits| edits.iter().any(|edit| edit.range == span))
            };
            if !is_covered(edits) && mention.is_resolved() && mention.definitions.are_among(&target.identity) {
                for (path, more) in edits_for(conversation, &mention.path, span.start, new_name)? {
                    edits.entry(path).or_default().extend(more);
                }
            }
            covered.push(is_covered(edits));
        }
    }
    let mut covered = covered.into_iter();
    left.mentions.retain(|_| covered.next() != Some(true));
    for edit in edits.values_mut().flatten() {
        if edit.new_text == new_as_old || edit.new_text == old_as_new {
            new_name.clone_into(&mut edit.new_text);
        }
    }
    Ok(())
}
