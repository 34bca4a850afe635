//! From a patch to checked file changes. A dry run and a real run share all of it.

use std::collections::{BTreeMap, HashSet};

use onputer_base::error_code::{Coded, ErrorCode};
use onputer_base::hash::ExpectedHash;
use onputer_base::text::{Charset, LineEnding, Text, brief_list};

use super::hunks::{self, FilePatch, Patch, PatchError};
use crate::{FileError, FileVersion, Plan, Workspace, WorkspacePath, Writer, fold};

const MAX_NAMED_PATHS: usize = 50;

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Patch(#[from] PatchError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "{0} appears twice in the patch, or is also a folder of another name in it; \
         give each file one section, or use two calls"
    )]
    DuplicatePath(String),
    #[error("the patch deletes {0} without removing all of its lines; remove them all, or use `*** Delete File: {0}`")]
    IncompleteDelete(String),
    #[error(
        "`expected_hashes` needs the present sha256 of {0}; get each from read_file, or search_files with with_hashes"
    )]
    HashesRequired(String),
    #[error("{0} changed after being read; call read_file and use the new sha256")]
    StaleHashes(String),
    #[error("{0} already exists; to replace a file, give its sha256 in `expected_hashes`")]
    WouldReplace(String),
}

impl Coded for PlanError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Patch(error) => error.code(),
            Self::File(error) => error.code(),
            Self::DuplicatePath(_) => ErrorCode::DuplicatePath,
            Self::IncompleteDelete(_) => ErrorCode::IncompleteDelete,
            Self::HashesRequired(_) => ErrorCode::HashRequired,
            Self::StaleHashes(_) => ErrorCode::StaleHash,
            Self::WouldReplace(_) => ErrorCode::AlreadyExists,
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
    before: Option<FileVersion>,
    after: Option<FileVersion>,
}

/// The files whose hashes are missing or old. All of them are named in one error, so that one more try is enough.
#[derive(Default)]
struct HashFaults {
    unhashed: Vec<String>,
    stale: Vec<String>,
    /// These would be replaced by a creation that has no hash for them.
    existing: Vec<String>,
}

impl HashFaults {
    /// Notes an error that is about a hash. Any other error is given back, unless a fault of a hash came before it.
    fn note(&mut self, error: PlanError) -> Result<(), PlanError> {
        match error {
            PlanError::File(FileError::HashRequired(path)) => self.unhashed.push(path),
            PlanError::File(FileError::StaleHash(path)) => self.stale.push(path),
            PlanError::WouldReplace(path) => self.existing.push(path),
            _ if self.unhashed.is_empty() && self.stale.is_empty() && self.existing.is_empty() => return Err(error),
            _ => {}
        }
        Ok(())
    }

    fn into_result(self) -> Result<(), PlanError> {
        let Self { unhashed, stale, existing } = self;
        if !unhashed.is_empty() {
            Err(PlanError::HashesRequired(brief_list(&[unhashed, existing, stale].concat(), MAX_NAMED_PATHS)))
        } else if !existing.is_empty() {
            Err(PlanError::WouldReplace(brief_list(&existing, MAX_NAMED_PATHS)))
        } else if !stale.is_empty() {
            Err(PlanError::StaleHashes(brief_list(&stale, MAX_NAMED_PATHS)))
        } else {
            Ok(())
        }
    }
}

impl<'a> Targets<'a> {
    pub fn resolve(workspace: &Workspace, patch: &'a Patch<'a>) -> Result<Self, PlanError> {
        let mut files = Vec::new();
        // Names are compared folded, since some file systems take several spellings for one file.
        let mut names = HashSet::new();
        let mut folders = HashSet::new();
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
    pub fn plan(&self, writer: &Writer<'_>, hashes: &BTreeMap<String, ExpectedHash>) -> Result<Plan, PlanError> {
        let spelt_plainly = |(name, hash): (&String, &ExpectedHash)| {
            (name.replace('\\', "/").trim_start_matches("./").to_owned(), hash.clone())
        };
        let hashes = hashes.iter().map(spelt_plainly).collect();
        let mut plan = Plan::default();
        let mut faults = HashFaults::default();
        for file in &self.files {
            let Sides { before, after } = match file.sides(writer, &hashes) {
                Ok(sides) => sides,
                Err(error) => {
                    faults.note(error)?;
                    continue;
                }
            };
            plan.add(before, after)?;
            // As Git does, a folder goes with its last file.
            if let Some(source) = &file.source
                && file.source != file.destination
            {
                plan.prune.extend(source.parents());
            }
        }
        faults.into_result()?;
        Ok(plan)
    }
}

impl Target<'_> {
    fn sides(&self, writer: &Writer<'_>, hashes: &BTreeMap<String, ExpectedHash>) -> Result<Sides, PlanError> {
        let Self { patch, source, destination } = self;
        let before = self.before(writer, hashes)?;
        let old_bytes = before.as_ref().map_or(&[][..], |before| &before.bytes);
        let Some(path) = destination else {
            check_deletion(patch, old_bytes)?;
            return Ok(Sides { before, after: None });
        };
        let bytes = if source.is_none() && before.is_some() {
            replaced(patch, old_bytes)?
        } else {
            patched(patch, old_bytes)?.bytes
        };
        let mode = match (before.as_ref().and_then(|before| before.mode), patch.executable) {
            // Whoever may read the file may then run it.
            (Some(mode), Some(true)) => Some(mode | (mode & 0o444) >> 2),
            (Some(mode), Some(false)) => Some(mode & !0o111),
            (None, Some(true)) if cfg!(unix) => Some(0o755),
            (mode, _) => mode,
        };
        Ok(Sides { after: Some(FileVersion { path: path.clone(), bytes, mode }), before })
    }

    /// The file that is changed, moved, deleted or replaced.
    fn before(
        &self,
        writer: &Writer<'_>,
        hashes: &BTreeMap<String, ExpectedHash>,
    ) -> Result<Option<FileVersion>, PlanError> {
        let Self { patch, source, destination } = self;
        let hash_of = |name: &Option<String>, path: &WorkspacePath| {
            name.as_deref().and_then(|name| hashes.get(name)).or_else(|| hashes.get(path.as_str()))
        };
        match (source, destination) {
            (None, Some(path)) => match (hash_of(&patch.new, path), writer.read(path)?) {
                (hash, _) if patch.deletion.is_some() => Ok(Some(writer.read_expecting(path, hash)?)),
                (_, None) => Ok(None),
                (_, Some(_)) if !patch.may_replace => Err(FileError::AlreadyExists(path.to_string()).into()),
                (None, Some(_)) => Err(PlanError::WouldReplace(path.to_string())),
                (hash, Some(_)) => Ok(Some(writer.read_expecting(path, hash)?)),
            },
            (Some(path), _) => {
                let hash = hash_of(&patch.old, path);
                if hash.is_none()
                    && source == destination
                    && patch.starts_from_nothing()
                    && writer.read(path)?.is_none()
                {
                    return Ok(None);
                }
                let before = writer.read_expecting(path, hash)?;
                if let Some(new) = destination
                    && new != path
                    && writer.read_beside(new, Some(path))?.is_some()
                {
                    return Err(FileError::AlreadyExists(new.to_string()).into());
                }
                Ok(Some(before))
            }
            (None, None) => Ok(None),
        }
    }
}

fn check_deletion(patch: &FilePatch<'_>, bytes: &[u8]) -> Result<(), PlanError> {
    if patched(patch, bytes)?.has_no_text || patch.deletes_unseen {
        Ok(())
    } else {
        Err(PlanError::IncompleteDelete(patch.path().into()))
    }
}

/// The bytes of a creation that replaces a file, in that file's encoding and with its line endings.
fn replaced(patch: &FilePatch<'_>, old_bytes: &[u8]) -> Result<Vec<u8>, PlanError> {
    if let Some(deletion) = &patch.deletion {
        check_deletion(deletion, old_bytes)?;
    }
    let not_text = FileError::text(patch.path());
    let mut content = hunks::apply(patch, "")?;
    let old = match Text::decode_for_replacing(old_bytes, None, &content) {
        // Only a deletion says that the old file's encoding may go too.
        Err(_) if patch.deletion.is_some() => Text::empty(None),
        decoded => decoded.map_err(&not_text)?,
    };
    if LineEnding::of(&old.content) == LineEnding::Crlf && LineEnding::of(&content) == LineEnding::Lf {
        content = content.replace('\n', "\r\n");
    }
    Ok(old.encode_whole(&content).map_err(not_text)?)
}

struct Patched {
    bytes: Vec<u8>,
    /// A file with no text left may still have bytes: those of its byte-order mark.
    has_no_text: bool,
}

/// Applies a file's hunks to its bytes. A file without hunks is not decoded, and so may be binary.
fn patched(patch: &FilePatch<'_>, bytes: &[u8]) -> Result<Patched, PlanError> {
    if patch.hunks.is_empty() {
        return Ok(Patched { bytes: bytes.to_vec(), has_no_text: bytes.is_empty() });
    }
    let not_text = FileError::text(patch.path());
    let mut text = Text::decode_for_editing(bytes, None).map_err(&not_text)?;
    if text.has_bom && patch.quotes_bom() {
        text.content.to_mut().insert(0, '\u{feff}');
        // The patch now decides whether the mark stays, unless the file could not be read without it.
        text.has_bom = text.charset != Charset::default();
    }
    let content = hunks::apply(patch, &text.content)?;
    Ok(Patched { bytes: text.encode_whole(&content).map_err(not_text)?, has_no_text: content.is_empty() })
}
