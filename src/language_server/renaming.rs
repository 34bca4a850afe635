//! A server's rename, turned into new bytes for each file. Nothing that it asks for is taken on trust.

use std::{collections::BTreeMap, ops::Range};

use super::{
    Account, Conversation, Family, ServerError, Source, Target,
    accounting::Mention,
    mirror::Listing,
    protocol::{DocumentChange, Position, TextEdit, WorkspaceEdit},
};
use crate::workspace::{Version, WorkspacePath};

type EditsByFile = BTreeMap<WorkspacePath, Vec<TextEdit>>;

pub struct Renaming {
    pub files: Vec<RenamedFile>,
    pub left: Account,
}

pub struct RenamedFile {
    pub before: Version,
    pub bytes: Vec<u8>,
    /// The parts of its text that are replaced, in order.
    pub ranges: Vec<Range<usize>>,
    pub changed_lines: usize,
    /// Whether it held the new name already.
    pub has_new_name: bool,
}

impl Conversation<'_> {
    pub fn rename(&mut self, target: &Target, new_name: &str) -> Result<Renaming, ServerError> {
        self.introduce(&target.name)?;
        let (path, position) = self.declaration(target)?;
        let mut params = self.pointing(&path, position);
        params["newName"] = new_name.into();
        let mut edits = match self.ask("textDocument/rename", params) {
            Err(refusal @ ServerError::Refused { .. }) => return Err(ServerError::BadRename(refusal.to_string())),
            answer => self.edits_by_file(answer?)?,
        };
        if edits.is_empty() {
            return Err(ServerError::BadRename(format!("{} finds nothing to rename there", self.server())));
        }
        let mut files = self.apply_all(&edits, &target.name, new_name)?;
        let mut left = self.mentions(&target.name, |source, names| {
            if let Ok(index) = files.binary_search_by(|file| file.before.path.cmp(&source.file.path)) {
                names.retain(|name| !touches_any(name, &files[index].ranges));
            }
        })?;
        let kin = if self.family == Family::Python { self.kin(target, &left)? } else { None };
        if let Some(kin) = &kin {
            let is_kin = |mention: &mut Mention| mention.is_resolved() && mention.definitions.are_among(kin);
            let missed: Vec<_> = left.mentions.extract_if(.., is_kin).collect();
            for in_file in missed.chunk_by(|left, right| left.path == right.path) {
                let source = self.read(&in_file[0].path)?;
                let edit =
                    |mention: &Mention| TextEdit { range: source.span(&mention.range), new_text: new_name.into() };
                edits.entry(in_file[0].path.clone()).or_default().extend(in_file.iter().map(edit));
            }
            files = self.apply_all(&edits, &target.name, new_name)?;
        }
        left.drop_namesakes(kin.as_ref().unwrap_or(&target.definitions));
        Ok(Renaming { files, left })
    }

    fn apply_all(&self, edits: &EditsByFile, name: &str, new_name: &str) -> Result<Vec<RenamedFile>, ServerError> {
        edits.iter().map(|(path, edits)| apply(self.read(path)?, edits.clone(), name, new_name)).collect()
    }

    /// At a use of an imported name, `tsc` would rename only the import, with `as`.
    fn declaration(&mut self, target: &Target) -> Result<(WorkspacePath, Position), ServerError> {
        let Target { name, definitions, .. } = target;
        if definitions.is_empty() {
            return Err(ServerError::BadRename(format!(
                "{} does not know which `{name}` that is; point `at` at its definition",
                self.server()
            )));
        }
        if !definitions.shown.iter().any(|place| self.mirror.follows(&place.path)) {
            return Err(ServerError::BadRename(format!("`{name}` is not defined in this project's own files")));
        }
        if let [only] = &definitions.shown[..] {
            let source = self.open(&only.path)?;
            if source.text[only.range_in(&source)?] == *name {
                return Ok((only.path.clone(), only.span.start));
            }
        }
        Ok((target.path.clone(), target.position))
    }

    fn edits_by_file(&self, edit: Option<WorkspaceEdit>) -> Result<EditsByFile, ServerError> {
        let mut by_uri = Vec::new();
        match edit {
            Some(WorkspaceEdit { document_changes: Some(changes), .. }) => {
                for change in changes {
                    let DocumentChange::Edits { text_document, edits } = change else {
                        return Err(ServerError::BadRename("files would have to move; use manage_files".to_owned()));
                    };
                    by_uri.push((text_document.uri, edits));
                }
            }
            Some(WorkspaceEdit { changes, .. }) => by_uri.extend(changes.unwrap_or_default()),
            None => {}
        }
        let mut by_path = EditsByFile::new();
        for (uri, edits) in by_uri.into_iter().filter(|(_, edits)| !edits.is_empty()) {
            let path = self.resolve(&uri)?;
            if !self.mirror.follows(&path) {
                return Err(ServerError::BadRename(format!(
                    "it would edit {path}, which is none of this project's {} files",
                    self.family.title()
                )));
            }
            by_path.entry(path).or_default().extend(edits);
        }
        Ok(by_path)
    }

    /// To be called with the files locked. A file that has got the name meanwhile would be missed, so it counts too.
    pub fn confirm_unchanged(&mut self, name: &str, renaming: &Renaming) -> Result<(), ServerError> {
        let changes = self.mirror.update(self.workspace, Listing::take(self.workspace, self.family)?);
        let with_name = self.mirror.files_with(name);
        let matters = |path: &WorkspacePath| {
            with_name.contains(path) || renaming.files.iter().any(|file| file.before.path == *path)
        };
        let stale = changes.files.iter().find(|(path, _)| matters(path)).map(|(path, _)| path.to_string());
        if self.session.can_follow(&changes) {
            self.session.follow(self.workspace, self.mirror, &changes);
        } else {
            self.session.connection.close();
        }
        match stale {
            Some(path) => Err(ServerError::Stale(path)),
            None => Ok(()),
        }
    }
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
    let ranges = replacements.into_iter().map(|(range, _)| range).collect();
    let changed_lines = edits.chunk_by(|left, right| left.range.start.line == right.range.start.line).count();
    let has_new_name = source.occurrences(new_name).next().is_some();
    Ok(RenamedFile { before: source.file, bytes, ranges, changed_lines, has_new_name })
}

/// `others` are in order, and do not overlap.
fn touches_any(range: &Range<usize>, others: &[Range<usize>]) -> bool {
    others.get(others.partition_point(|other| other.end < range.start)).is_some_and(|next| next.start <= range.end)
}
