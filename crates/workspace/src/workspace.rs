//! A workspace: its root, what is denied in it, checking a caller's path, and reading what is at one.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::OpenOptions;
use onputer_base::hash::{ContentHash, copy_and_hash};
use onputer_base::platform;
use onputer_base::platform::attributes::Attributes;
use onputer_base::text::nearest;
use unicode_normalization::UnicodeNormalization;

use crate::change::{Identity, Node};
use crate::lexical::{self, PathRefusal, PathSyntax};
use crate::relative::{join, names, parents, split};
use crate::root_location::RootLocation;
use crate::{
    AskGit, Dir, EntryKind, FileError, GitIgnoring, Protected, Stamp, WorkspacePath, canonical, fold, is_denied_entry,
    is_within, nearly_canonical, os_name,
};

/// Bounds the time that advice about a missing file may take in a huge folder.
const MAX_NAMES_COMPARED: usize = 20_000;
/// No larger file is hashed or saved. A sparse file of any size takes a moment to make, and could take hours to read.
pub const MAX_SAVED_BYTES: u64 = 128 << 30;
pub const MAX_READ_BYTES: u64 = 256 * 1024 * 1024;
pub const MAX_WRITE_BYTES: u64 = 16 * 1024 * 1024;
/// A document that is written may be larger than a text, since it holds its pictures.
pub const MAX_DOCUMENT_BYTES: u64 = 120 * 1024 * 1024;

/// A file at one moment, in memory.
pub struct FileVersion {
    pub path: WorkspacePath,
    pub bytes: Vec<u8>,
    /// Unix permission bits. `None` on Windows, and for a new file that takes the default.
    pub mode: Option<u32>,
}

#[derive(Clone)]
pub struct Workspace {
    location: RootLocation,
    /// Without Git to ask, a walk follows only the `.gitignore` files in the root.
    git: Option<Arc<dyn AskGit>>,
    /// Whether credentials and other private names are denied. The server's own files always are.
    denies_private_names: bool,
}

/// The names in some folders, as the disk spells them. Each folder is listed once, however many paths are asked about.
#[derive(Default)]
pub(crate) struct StoredNames(HashMap<String, HashSet<String>>);

impl StoredNames {
    pub fn has_exact_case(&mut self, workspace: &Workspace, path: &WorkspacePath) -> bool {
        let mut folder = String::new();
        for name in names(path.as_str()) {
            let stored = self.0.entry(folder.clone()).or_insert_with(|| {
                let listed = workspace.open_folder(&folder).and_then(|open| Ok(entry_names(&open)?.collect()));
                listed.unwrap_or_default()
            });
            if !stored.contains(name) {
                return false;
            }
            folder = join(&folder, name);
        }
        true
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Content,
    /// The entry itself is wanted. It may be a link, and a file above it may be about to go.
    Entry,
}

impl Workspace {
    /// Makes a workspace whose root need not be there yet.
    pub fn new(given_root: &Path, protected: &Arc<Protected>) -> Self {
        Self { location: RootLocation::new(given_root, protected), git: None, denies_private_names: true }
    }

    pub fn with_git(self, git: Arc<dyn AskGit>) -> Self {
        Self { git: Some(git), ..self }
    }

    /// The same folder, with only the server's own files denied. A file may have been changed before its name came to
    /// be denied, and the owner must still be able to take that change back.
    pub fn for_the_owner(&self) -> Self {
        Self { denies_private_names: false, ..self.clone() }
    }

    pub(super) fn ask_git(&self, folder: &Path) -> Option<Arc<GitIgnoring>> {
        self.git.as_ref()?.ignoring(folder)
    }

    pub fn open(given_root: &Path, protected: &Arc<Protected>) -> io::Result<Self> {
        let workspace = Self::new(given_root, protected);
        workspace.location.find()?;
        Ok(workspace)
    }

    /// Another folder under the same rules, such as a skill's.
    pub fn open_with_same_rules(&self, root: &Path) -> io::Result<Self> {
        Self::open(root, &self.location.all_protected)
    }

    /// Finds the root. Once this has succeeded, `root` and `key` are final, and calling it again costs nothing.
    pub fn locate(&self) -> Result<(), FileError> {
        self.location.find().map(drop).map_err(FileError::io(""))
    }

    /// Whether the root can be opened now.
    pub fn check_reachable(&self) -> io::Result<()> {
        self.open_folder("").map(drop)
    }

    pub fn root(&self) -> &Path {
        &self.location.resolved().root
    }

    /// The root as the owner wrote it.
    pub fn given_root(&self) -> &Path {
        &self.location.given
    }

    /// The root's last name, or all of a root that has none.
    pub fn name(&self) -> String {
        self.root().file_name().unwrap_or(self.root().as_os_str()).to_string_lossy().into_owned()
    }

    /// Names the workspace in the history, wherever it stands in `roots`.
    pub fn key(&self) -> ContentHash {
        self.location.resolved().key
    }

    pub fn absolute(&self, path: &WorkspacePath) -> PathBuf {
        self.join(path.as_str())
    }

    /// The absolute path of a place, only for naming it. Nothing may be opened by a path that has not been checked.
    pub fn join(&self, path: &str) -> PathBuf {
        let mut absolute = self.root().to_owned();
        absolute.extend(names(path).map(os_name::from_text));
        absolute
    }

    /// The reverse of `join`. `None` for a path that is not below the root.
    pub fn strip_root(&self, absolute: &Path) -> Option<String> {
        let names: Vec<_> = absolute.strip_prefix(self.root()).ok()?.iter().map(os_name::to_text).collect();
        Some(names.join("/"))
    }

    /// Opens a folder anew from the root. No handle outlives a call, since on Windows an open folder cannot be renamed.
    pub(super) fn open_folder(&self, path: &str) -> io::Result<Dir> {
        let root = Dir::open_root(&self.location.find()?.root).map_err(|error| self.location.unreachable(error))?;
        root.open_below(path)
    }

    /// Opens a regular file of at most `max_bytes`.
    pub fn open_file(&self, path: &WorkspacePath, max_bytes: u64) -> Result<(File, Metadata), FileError> {
        self.open_file_if_present(path, max_bytes)?.ok_or_else(|| self.not_found(path))
    }

    /// For a caller that tries many paths which may be missing: the error for each would take a listing of its folder.
    pub fn open_file_if_present(
        &self,
        path: &WorkspacePath,
        max_bytes: u64,
    ) -> Result<Option<(File, Metadata)>, FileError> {
        let (parent, name) = split(path.as_str());
        if name.is_empty() {
            return Err(FileError::not_a_file(path.as_str(), EntryKind::Directory));
        }
        let found = self.open_folder(parent).and_then(|folder| Ok((folder.symlink_metadata(name)?, folder)));
        let Some((metadata, folder)) = if_present(found).map_err(FileError::io(path.as_str()))? else {
            return Ok(None);
        };
        match metadata.file_type().into() {
            EntryKind::File => open_in(&folder, name, path.as_str(), max_bytes).map(Some),
            kind => Err(FileError::not_a_file(path.as_str(), kind)),
        }
    }

    /// A function that opens the file at a path later.
    pub(super) fn opener(self: Arc<Self>, path: &WorkspacePath) -> impl Fn() -> io::Result<File> + use<> {
        let path = path.clone();
        move || Ok(self.open_file(&path, u64::MAX).map_err(io::Error::other)?.0)
    }

    pub fn read(&self, path: &WorkspacePath, max_bytes: u64) -> Result<FileVersion, FileError> {
        let (file, metadata) = self.open_file(path, max_bytes)?;
        let mut bytes = Vec::new();
        read_whole(file, &metadata, &mut bytes).map_err(FileError::io(path.as_str()))?;
        Ok(FileVersion { path: path.clone(), bytes, mode: platform::file_mode(&metadata) })
    }

    /// Whether a folder is the top of a repository, going by the name `.git` in it.
    pub fn has_git(&self, folder: &WorkspacePath) -> bool {
        self.open_folder(folder.as_str()).and_then(|folder| folder.symlink_metadata(".git")).is_ok()
    }

    pub fn hash(&self, path: &WorkspacePath, max_bytes: u64) -> Result<ContentHash, FileError> {
        let (file, metadata) = self.open_file(path, max_bytes)?;
        copy_and_hash(file.take(metadata.len()), &mut io::sink()).map_err(FileError::io(path.as_str()))
    }

    pub fn read_if_present(&self, path: &WorkspacePath, max_bytes: u64) -> Result<Option<FileVersion>, FileError> {
        self.kind(path)?.map(|_| self.read(path, max_bytes)).transpose()
    }

    /// Whether OneDrive or iCloud lists the file but has not downloaded it. Reading such a placeholder downloads it, so
    /// one is read only when a caller names it, and never because a walk has come upon it.
    pub fn is_placeholder(&self, path: &WorkspacePath) -> bool {
        platform::is_placeholder_at(&self.absolute(path))
    }

    /// As `read`, for a file that the caller has not named.
    pub fn read_if_downloaded(&self, path: &WorkspacePath, max_bytes: u64) -> Result<FileVersion, FileError> {
        if self.is_placeholder(path) {
            return Err(FileError::CloudPlaceholder(path.to_string()));
        }
        self.read(path, max_bytes)
    }

    /// Tells the root from an empty mount point, or from another drive in its place.
    pub fn root_identity(&self) -> io::Result<Identity> {
        Ok(Stamp::of(&self.open_folder("")?.dir_metadata()?).identity)
    }

    /// Whether a root-relative path is denied, going by its spelling alone.
    pub fn is_denied(&self, path: &str) -> bool {
        let mut steps = std::iter::once(path).chain(parents(path)).map(split);
        steps.any(|(folder, name)| self.denies_entry(folder, name)) || self.is_protected(path)
    }

    /// Whether one entry of a folder is denied. The folder is relative to the root, and is not judged itself.
    pub(super) fn denies_entry(&self, folder: &str, name: &str) -> bool {
        self.denies_private_names && is_denied_entry(name, || self.join(folder))
    }

    /// Learns of the protected files that have been added since the workspace was opened. Every clone of the workspace
    /// learns of them too.
    pub fn note_protected_files(&self) {
        self.location.note_protected_files();
    }

    pub(super) fn is_protected(&self, path: &str) -> bool {
        let protected = self.location.protected.read();
        if protected.is_empty() {
            return false;
        }
        let path = fold(path);
        protected.iter().any(|own| is_within(&path, own))
    }

    /// The path that a caller means, going by its spelling alone. It may be a link, or lie below a file.
    pub fn relative_path(&self, given: &str) -> Result<String, FileError> {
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
        !matches!(self.relative_path(given), Err(FileError::OutsideWorkspace { .. }))
    }

    /// Whether a path is neither outside the workspace nor denied, going by its spelling alone.
    pub fn may_open(&self, given: &str) -> bool {
        !matches!(self.relative_path(given), Err(FileError::OutsideWorkspace { .. } | FileError::DeniedPath(_)))
    }

    pub fn resolve(&self, given: &str) -> Result<WorkspacePath, FileError> {
        self.resolve_as(given, Purpose::Content)
    }

    /// As `resolve`, for a plan that takes the entry itself, and that judges for itself what stands above it.
    pub fn resolve_entry(&self, given: &str) -> Result<WorkspacePath, FileError> {
        self.resolve_as(given, Purpose::Entry)
    }

    fn resolve_as(&self, given: &str, purpose: Purpose) -> Result<WorkspacePath, FileError> {
        let names: Vec<_> = names(&self.relative_path(given)?).map(str::to_owned).collect();
        let mut path = String::new();
        let mut folder = Some(self.open_folder("").map_err(FileError::io("the workspace root"))?);
        for (index, name) in names.iter().enumerate() {
            let found = match &folder {
                Some(folder) => look_up(folder, name).map_err(FileError::io(given))?,
                None => None,
            };
            let (name, kind) = match found {
                Some((stored_name, kind)) => (stored_name, Some(kind)),
                None => (name.clone(), None),
            };
            let is_last = index + 1 == names.len();
            path = join(&path, &name);
            folder = match (kind, &folder) {
                _ if is_last && purpose == Purpose::Entry => None,
                (Some(EntryKind::Link), _) => return Err(self.link_refused(path, &names.join("/"))),
                _ if is_last => None,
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
        let real = if crosses_link { None } else { real.to_str().and_then(|real| self.relative_path(real).ok()) };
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
    pub fn has_exact_case(&self, path: &WorkspacePath) -> bool {
        StoredNames::default().has_exact_case(self, path)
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
        let advice = match self.nearest_paths(path) {
            Some(similar) if !similar.is_empty() => format!("nearest names: {}", similar.join(", ")),
            _ => "look for it with search_files, mode \"name\"".to_owned(),
        };
        FileError::NotFound { path: path.to_string(), advice }
    }

    fn nearest_paths(&self, path: &WorkspacePath) -> Option<Vec<String>> {
        let (parent, folder) = parents(&path.0).find_map(|parent| Some((parent, self.open_folder(parent).ok()?)))?;
        let missing = names(&path.0[parent.len()..]).next()?;
        let present: Vec<_> = entry_names(&folder).ok()?.take(MAX_NAMES_COMPARED).collect();
        let allowed = present.iter().map(String::as_str).filter(|name| !self.is_denied(&join(parent, name)));
        Some(nearest::names(missing, allowed).iter().map(|name| join(parent, name)).collect())
    }

    /// What stands at a path. It is `None` if nothing does, and also if a file or a link stands where a folder above
    /// the path should be.
    pub fn node(&self, path: &WorkspacePath) -> Result<Option<Node>, FileError> {
        platform::retry(
            || self.read_node(path, MAX_SAVED_BYTES, &mut io::sink()),
            |error| matches!(error, FileError::FileInUse(_)),
        )
    }

    /// What an undo needs in order to bring back the file or folder at a path, beside its content and its mode. `None`
    /// if that cannot be read.
    pub fn attributes(&self, path: &WorkspacePath, node: &Node) -> Option<Arc<Attributes>> {
        let file = match node {
            Node::File { .. } => self.open_file_if_present(path, u64::MAX).ok()??.0,
            Node::Folder { .. } => self.open_folder(path.as_str()).and_then(|folder| folder.open_itself(false)).ok()?,
            Node::Link { .. } => return None,
        };
        Some(Arc::new(Attributes::to_save(&file, &file.metadata().ok()?, &self.absolute(path))))
    }

    /// As `node`, and writes a file's bytes to `content`. A file above `max_bytes` is an error.
    pub fn read_node(
        &self,
        path: &WorkspacePath,
        max_bytes: u64,
        content: &mut dyn Write,
    ) -> Result<Option<Node>, FileError> {
        let failed = FileError::io(path.as_str());
        let (parent, name) = split(path.as_str());
        let Some(folder) = self.folder_if_present(parent).map_err(&failed)? else { return Ok(None) };
        let Some(metadata) = if_present(folder.symlink_metadata(name)).map_err(&failed)? else { return Ok(None) };
        Ok(Some(match metadata.file_type().into() {
            EntryKind::Directory => Node::folder(Stamp::of(&metadata).mode),
            EntryKind::Link => Node::Link { target: link_target(&folder, name).map_err(&failed)? },
            EntryKind::Special => return Err(FileError::not_a_file(path.as_str(), EntryKind::Special)),
            EntryKind::File => {
                let (file, metadata) = open_in(&folder, name, path.as_str(), max_bytes)?;
                let sha256 = copy_and_hash(file.take(metadata.len()), content).map_err(&failed)?;
                Node::File { sha256, size: metadata.len(), mode: platform::file_mode(&metadata), attributes: None }
            }
        }))
    }

    /// Whether `is_going` holds for every path in a folder. One that cannot be listed is taken to hold something.
    pub fn would_be_empty(&self, folder: &WorkspacePath, is_going: impl Fn(&WorkspacePath) -> bool) -> bool {
        let Ok(mut entries) = self.open_folder(folder.as_str()).and_then(|folder| folder.entries()) else {
            return false;
        };
        entries.all(|entry| entry.is_ok_and(|entry| is_going(&WorkspacePath(join(folder.as_str(), &entry.name())))))
    }

    pub(super) fn folder_if_present(&self, path: &str) -> io::Result<Option<Dir>> {
        let mut folder = self.open_folder("")?;
        for name in names(path) {
            folder = match folder.open_dir_nofollow(name) {
                Ok(inner) => inner,
                // Systems differ in what they report for a file or a link, so this asks what is there.
                Err(error) => match if_present(folder.symlink_metadata(name))? {
                    Some(metadata) if metadata.is_dir() => return Err(error),
                    _ => return Ok(None),
                },
            };
        }
        Ok(Some(folder))
    }
}

pub(crate) fn open_in(folder: &Dir, name: &str, path: &str, max_bytes: u64) -> Result<(File, Metadata), FileError> {
    // Without `nonblock`, a FIFO put here since the last check would hang the open.
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let file = folder.open_with(name, &options).map_err(FileError::io(path))?.into_std();
    let metadata = file.metadata().map_err(FileError::io(path))?;
    if !metadata.is_file() {
        return Err(FileError::not_a_file(path, EntryKind::Special));
    }
    FileError::check_size(path, metadata.len(), max_bytes)?;
    Ok((file, metadata))
}

/// Reads the file as long as it was when opened, so a growing log cannot pass the limit.
pub(crate) fn read_whole(file: impl Read, metadata: &Metadata, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    bytes.reserve(usize::try_from(metadata.len()).unwrap_or_default());
    file.take(metadata.len()).read_to_end(bytes).map(drop)
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn entry_names(folder: &Dir) -> io::Result<impl Iterator<Item = String>> {
    Ok(folder.entries()?.filter_map(|entry| Some(entry.ok()?.name())))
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

pub(super) fn link_target(folder: &Dir, name: &str) -> io::Result<String> {
    Ok(os_name::to_text(folder.read_link_contents(name)?.as_os_str()))
}
