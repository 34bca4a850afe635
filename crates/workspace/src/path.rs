//! Turning what a caller wrote into a path that is known to be allowed.

use std::{
    borrow::Borrow,
    fmt, io,
    path::{Path, PathBuf},
};

use unicode_normalization::UnicodeNormalization;

use onputer_base::text::nearest;

use crate::{
    Dir, EntryKind, FileError, Workspace,
    lexical::{self, PathRefusal, PathSyntax},
    relative::{join, names, parents, split},
};

/// Bounds the time that advice about a missing file may take in a huge folder.
const MAX_NAMES_COMPARED: usize = 20_000;

/// A path inside a workspace that is not denied and crosses no link. It is relative, with `/`, and its names are
/// spelt as the disk has them. It need not exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkspacePath(pub(super) String);

impl WorkspacePath {
    /// Empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        split(&self.0).1
    }

    /// The folders above this path, innermost first and ending with the root.
    pub fn parents(&self) -> impl Iterator<Item = Self> {
        parents(&self.0).map(|parent| Self(parent.to_owned()))
    }
}

impl AsRef<str> for WorkspacePath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for WorkspacePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.0.is_empty() { "." } else { &self.0 })
    }
}

/// The real path in the form people write it: `C:\dir` or `\\server\share`, never `\\?\`.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = dunce::canonicalize(path)?;
    let share = real.to_str().and_then(|real| real.strip_prefix(r"\\?\UNC\"));
    Ok(share.map(|share| PathBuf::from(format!(r"\\{share}"))).unwrap_or(real))
}

/// As `canonical`, as far as the path exists.
pub fn nearly_canonical(path: &Path) -> PathBuf {
    for above in path.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (canonical(above), path.strip_prefix(above)) {
            real.extend(rest);
            return real;
        }
    }
    path.to_owned()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Content,
    /// The entry itself is wanted. It may be a link, and a file above it may be about to go.
    Entry,
}

impl Workspace {
    /// The path that a caller means, going by its spelling alone. It may be a link, or lie below a file.
    pub fn spell(&self, given: &str) -> Result<String, FileError> {
        let below = |root: &Path| lexical::names_below(&root.to_string_lossy(), given, PathSyntax::NATIVE);
        let names = match below(self.root()) {
            Err(PathRefusal::Outside) => below(&self.location.given),
            names => names,
        };
        let names = names.map_err(|refusal| match refusal {
            PathRefusal::Invalid(reason) => FileError::InvalidPath { path: given.to_owned(), reason },
            PathRefusal::Outside => {
                FileError::OutsideWorkspace { path: given.to_owned(), root: self.root().display().to_string() }
            }
        })?;
        let path = names.join("/");
        if self.is_denied(&path) { Err(FileError::DeniedPath(given.to_owned())) } else { Ok(path) }
    }

    /// Whether a path leads to somewhere below the root, going by its spelling alone. It need not be usable.
    pub fn holds(&self, given: &str) -> bool {
        !matches!(self.spell(given), Err(FileError::OutsideWorkspace { .. }))
    }

    /// Whether a path is neither outside the workspace nor denied, going by its spelling alone.
    pub fn may_open(&self, given: &str) -> bool {
        !matches!(self.spell(given), Err(FileError::OutsideWorkspace { .. } | FileError::DeniedPath(_)))
    }

    pub fn resolve(&self, given: &str) -> Result<WorkspacePath, FileError> {
        self.resolve_as(given, Purpose::Content)
    }

    /// As `resolve`, for a plan that takes the entry itself, and that judges for itself what stands above it.
    pub fn resolve_entry(&self, given: &str) -> Result<WorkspacePath, FileError> {
        self.resolve_as(given, Purpose::Entry)
    }

    fn resolve_as(&self, given: &str, purpose: Purpose) -> Result<WorkspacePath, FileError> {
        let names: Vec<_> = names(&self.spell(given)?).map(str::to_owned).collect();
        let mut path = String::new();
        let mut folder = Some(self.open_folder("").map_err(FileError::io("the workspace root"))?);
        for (index, name) in names.iter().enumerate() {
            let found =
                folder.as_ref().map(|folder| look_up(folder, name)).transpose().map_err(FileError::io(given))?;
            let (name, kind) = found.flatten().map_or((name.clone(), None), |(name, kind)| (name, Some(kind)));
            path = join(&path, &name);
            folder = match (kind, &folder) {
                _ if index + 1 == names.len() && purpose == Purpose::Entry => None,
                (Some(EntryKind::Link), _) => return Err(self.link_refused(path, &names.join("/"))),
                _ if index + 1 == names.len() => None,
                (Some(EntryKind::Directory), Some(folder)) => {
                    Some(folder.open_dir_nofollow(&name).map_err(FileError::io(&path))?)
                }
                (Some(_), _) if purpose == Purpose::Content => return Err(FileError::NotADirectory(path)),
                _ => None,
            };
            if cfg!(windows) && kind.is_some_and(|kind| kind != EntryKind::Link) && name.contains('~') {
                path = self.without_short_name(&path).map_err(FileError::io(given))?;
            }
        }
        if self.is_denied(&path) {
            return Err(FileError::DeniedPath(given.to_owned()));
        }
        Ok(WorkspacePath(path))
    }

    /// As `resolve`, but a link is taken for what it leads to, if that is allowed too.
    pub fn follow(&self, given: &str) -> Result<WorkspacePath, FileError> {
        match self.resolve(given) {
            Err(FileError::LinkRefused { real: Some(real), .. }) => self.resolve(&real),
            resolved => resolved,
        }
    }

    /// The error for a path that crosses a link. It says nothing of a target that is denied or outside, not even
    /// whether that exists.
    fn link_refused(&self, link: String, whole: &str) -> FileError {
        let real = nearly_canonical(&self.join(whole));
        let crosses_link = real.ancestors().any(Path::is_symlink);
        let real = if crosses_link { None } else { real.to_str().and_then(|real| self.spell(real).ok()) };
        FileError::LinkRefused { link, real: real.map(|real| WorkspacePath(real).to_string()) }
    }

    /// A path that the history kept. It stays spelt as it was, whatever is on the disk now. A link on the way to it
    /// is refused when the path is used.
    pub fn stored_path(&self, stored: &str) -> Result<WorkspacePath, FileError> {
        let is_one_name = |name: &str| Path::new(name).file_name().is_some_and(|last| last == name);
        if !stored.split('/').all(is_one_name) {
            return Err(FileError::OutsideWorkspace {
                path: stored.to_owned(),
                root: self.root().display().to_string(),
            });
        }
        if self.is_denied(stored) {
            return Err(FileError::DeniedPath(stored.to_owned()));
        }
        Ok(WorkspacePath(stored.to_owned()))
    }

    pub fn resolve_folder(&self, given: &str) -> Result<WorkspacePath, FileError> {
        let path = self.resolve(given)?;
        match self.kind(&path)? {
            Some(EntryKind::Directory) => Ok(path),
            Some(_) => Err(FileError::NotADirectory(path.0)),
            None => Err(self.not_found(&path)),
        }
    }

    /// A path with its last name in the long form, which the deny rules need: `GIT~1` is `.git` to Windows.
    fn without_short_name(&self, path: &str) -> io::Result<String> {
        let real = canonical(&self.join(path))?;
        Ok(join(split(path).0, &real.file_name().unwrap_or_default().to_string_lossy()))
    }

    /// Whether the disk has every name of the path in just this case.
    pub fn is_spelt_so(&self, path: &WorkspacePath) -> bool {
        let mut steps =
            std::iter::once(path.as_str()).chain(parents(&path.0)).filter(|step| !step.is_empty()).map(split);
        steps.all(|(parent, name)| {
            self.open_folder(parent)
                .is_ok_and(|folder| entry_names(&folder).is_ok_and(|mut names| names.any(|stored| stored == name)))
        })
    }

    /// What is there now, if anything.
    pub fn kind(&self, path: &WorkspacePath) -> Result<Option<EntryKind>, FileError> {
        let (parent, name) = split(&path.0);
        if name.is_empty() {
            return Ok(Some(EntryKind::Directory));
        }
        let metadata = self.open_folder(parent).and_then(|folder| folder.symlink_metadata(name));
        Ok(if_present(metadata).map_err(FileError::io(&path.0))?.map(|metadata| metadata.file_type().into()))
    }

    /// The error for a missing path, with the names nearest to the first part of it that is missing.
    pub fn not_found(&self, path: &WorkspacePath) -> FileError {
        let deepest = parents(&path.0).find_map(|parent| Some((parent, self.open_folder(parent).ok()?)));
        let similar = deepest.and_then(|(parent, folder)| {
            let missing = names(&path.0[parent.len()..]).next()?;
            let present: Vec<_> = entry_names(&folder).ok()?.take(MAX_NAMES_COMPARED).collect();
            let allowed = present.iter().map(String::as_str).filter(|name| !self.is_denied(&join(parent, name)));
            let similar: Vec<_> = nearest::names(missing, allowed).iter().map(|name| join(parent, name)).collect();
            (!similar.is_empty()).then(|| format!("nearest names: {}", similar.join(", ")))
        });
        let advice = similar.unwrap_or_else(|| "look for it with search_files, mode \"name\"".to_owned());
        FileError::NotFound { path: path.to_string(), advice }
    }
}

pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn entry_names(folder: &Dir) -> io::Result<impl Iterator<Item = String>> {
    Ok(folder.entries()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()))
}

/// Finds a name as it is written or else in another Unicode normalization: files from a Mac have decomposed Hangul.
fn look_up(folder: &Dir, name: &str) -> io::Result<Option<(String, EntryKind)>> {
    let exact = |name: String| {
        Ok(if_present(folder.symlink_metadata(&name))?.map(|metadata| (name, metadata.file_type().into())))
    };
    match exact(name.to_owned()) {
        Ok(None) if !name.is_ascii() => {
            entry_names(folder)?.filter(|stored| stored.nfc().eq(name.nfc())).min().map_or(Ok(None), exact)
        }
        found => found,
    }
}
