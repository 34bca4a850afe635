//! From a patch to checked file changes. A dry run and a real run share all of it.

use std::collections::{BTreeMap, HashSet};

use super::hunks::{self, FilePatch, Patch, PatchError};
use crate::{
    error_code::{Coded, ErrorCode},
    hash::ContentHash,
    text::{Charset, Text},
    workspace::{FileError, Plan, Version, Workspace, WorkspacePath, Writer, fold},
};

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Patch(#[from] PatchError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "{0} appears twice in the patch, or is also a folder of another name in it; give each file one section, or use two calls"
    )]
    DuplicatePath(String),
    #[error("the patch deletes {0} without removing all of its lines; remove them all, or use `*** Delete File: {0}`")]
    IncompleteDelete(String),
}

impl Coded for PlanError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Patch(error) => error.code(),
            Self::File(error) => error.code(),
            Self::DuplicatePath(_) => ErrorCode::DuplicatePath,
            Self::IncompleteDelete(_) => ErrorCode::IncompleteDelete,
        }
    }
}

/// A patch whose names have been resolved.
pub struct Targets<'a> {
    files: Vec<Target<'a>>,
}

struct Target<'a> {
    patch: &'a FilePatch<'a>,
    source: Option<WorkspacePath>,
    destination: Option<WorkspacePath>,
}

struct Sides {
    before: Option<Version>,
    after: Option<Version>,
}

impl<'a> Targets<'a> {
    pub fn resolve(workspace: &Workspace, patch: &'a Patch<'a>) -> Result<Self, PlanError> {
        let (mut files, mut names, mut folders) = (Vec::new(), HashSet::new(), HashSet::new());
        for patch in &patch.files {
            let resolve = |name: &Option<String>| name.as_deref().map(|name| workspace.resolve(name)).transpose();
            let (source, destination) = (resolve(&patch.old)?, resolve(&patch.new)?);
            let own: BTreeMap<_, _> =
                source.iter().chain(&destination).map(|path| (fold(path.as_str()), path)).collect();
            for (name, path) in own {
                let above: Vec<_> = path.parents().map(|parent| fold(parent.as_str())).collect();
                if folders.contains(&name) || above.iter().any(|folder| names.contains(folder)) || !names.insert(name) {
                    return Err(PlanError::DuplicatePath(path.to_string()));
                }
                folders.extend(above);
            }
            files.push(Target { patch, source, destination });
        }
        Ok(Self { files })
    }

    pub fn paths(&self) -> impl Iterator<Item = &WorkspacePath> {
        self.files.iter().flat_map(|file| file.source.iter().chain(&file.destination))
    }

    /// One change for each file of the patch, in its order. `hashes` is keyed by the old names.
    pub fn plan(&self, writer: &Writer<'_>, hashes: &BTreeMap<String, ContentHash>) -> Result<Plan, PlanError> {
        let spelt_plainly = |(name, hash): (&String, &ContentHash)| {
            (name.replace('\\', "/").trim_start_matches("./").to_owned(), *hash)
        };
        let (hashes, mut plan) = (hashes.iter().map(spelt_plainly).collect(), Plan::default());
        for file in &self.files {
            let Sides { before, after } = file.sides(writer, &hashes)?;
            plan.add(before, after)?;
            // As Git does, a folder goes with its last file.
            if let Some(source) = &file.source
                && file.source != file.destination
            {
                plan.prune.extend(source.parents());
            }
        }
        Ok(plan)
    }
}

impl Target<'_> {
    fn sides(&self, writer: &Writer<'_>, hashes: &BTreeMap<String, ContentHash>) -> Result<Sides, PlanError> {
        let Self { patch, source, destination } = self;
        let before = match source {
            None => None,
            Some(path) => {
                let hash = patch.old.as_deref().and_then(|name| hashes.get(name)).or_else(|| hashes.get(path.as_str()));
                let is_creation = hash.is_none()
                    && source == destination
                    && patch.starts_from_nothing()
                    && writer.read(path)?.is_none();
                (!is_creation).then(|| writer.read_expecting(path, hash.copied())).transpose()?
            }
        };
        if let Some(path) = destination.as_ref().filter(|_| source != destination)
            && writer.read_beside(path, source.as_ref())?.is_some()
        {
            return Err(FileError::AlreadyExists(path.to_string()).into());
        }
        let old_bytes = before.as_ref().map_or(&[][..], |before| &before.bytes);
        let (bytes, is_empty) = self.patched(old_bytes)?;
        let Some(path) = destination else {
            let is_whole = is_empty || patch.deletes_unseen;
            return is_whole
                .then_some(Sides { before, after: None })
                .ok_or_else(|| PlanError::IncompleteDelete(patch.path().into()));
        };
        let mode = match (before.as_ref().and_then(|before| before.mode), patch.executable) {
            (Some(mode), Some(true)) => Some(mode | (mode & 0o444) >> 2),
            (Some(mode), Some(false)) => Some(mode & !0o111),
            (None, Some(true)) if cfg!(unix) => Some(0o755),
            (mode, _) => mode,
        };
        Ok(Sides { after: Some(Version { path: path.clone(), bytes, mode }), before })
    }

    /// The new bytes, and whether no text is left. A file without hunks may be binary.
    fn patched(&self, bytes: &[u8]) -> Result<(Vec<u8>, bool), PlanError> {
        if self.patch.hunks.is_empty() {
            return Ok((bytes.to_vec(), bytes.is_empty()));
        }
        let not_text = FileError::text(self.patch.path());
        let mut text = Text::decode_for_editing(bytes, None).map_err(&not_text)?;
        if text.has_bom && self.patch.quotes_bom() {
            text.content.to_mut().insert(0, '\u{feff}');
            // The patch now decides whether the mark stays, unless the file could not be read without it.
            text.has_bom = text.charset != Charset::default();
        }
        let content = hunks::apply(self.patch, &text.content)?;
        Ok((text.encode_whole(&content).map_err(not_text)?, content.is_empty()))
    }
}
