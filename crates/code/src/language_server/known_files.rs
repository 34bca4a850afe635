//! The files of one language as a server was last told of them. Before each call, a walk is compared with this record to
//! find what has changed since, whoever changed it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use onputer_base::parallel;
use onputer_base::text::{lossy_text, words};
use onputer_workspace::{
    Entry, EntryKind, Stamp, Walk, WalkOptions, Workspace, WorkspacePath, is_within, join, split, stem_and_extension,
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::dialect::ProjectLayout;
use super::family::COMPILATION_DATABASE;
use super::protocol::FileChange;
use super::source::{MAX_SOURCE_BYTES, Source};
use super::{Family, ServerError};

const MAX_FILES: usize = 200_000;
const WALK_TIME: Duration = Duration::from_secs(20);

/// The files as one walk has found them.
#[derive(Default)]
pub struct Listing {
    sources: Vec<(WorkspacePath, ListedFile)>,
    setup: BTreeMap<WorkspacePath, Stamp>,
    /// When the walk began, as a stamp counts time.
    taken_at: i64,
}

#[derive(Clone, Copy, PartialEq)]
struct ListedFile {
    stamp: Stamp,
    is_ignored: bool,
}

impl Listing {
    /// Ignored files count too, since code imports what is generated.
    pub fn take(workspace: &Workspace, family: Family) -> Result<Self, ServerError> {
        let mut listing = Self { taken_at: Stamp::now(), ..Self::default() };
        let options =
            WalkOptions { deadline: Some(Instant::now() + WALK_TIME), marks_ignored: true, ..WalkOptions::default() };
        let mut walk = Walk::new(workspace, &WorkspacePath::default(), options)?;
        while let Some(entry) = walk.next() {
            listing.add(workspace, family, entry, &mut walk);
            if listing.sources.len() > MAX_FILES {
                return Err(ServerError::TooLarge);
            }
        }
        if walk.is_finished() { Ok(listing) } else { Err(ServerError::TooLarge) }
    }

    fn add(&mut self, workspace: &Workspace, family: Family, entry: Entry, walk: &mut Walk<'_>) {
        // TypeScript imports JSON, and a tsconfig may extend a file of any name.
        let is_json = family == Family::TypeScript && !entry.is_ignored && entry.path.name().ends_with(".json");
        if (is_json || family.is_set_up_by(entry.path.name()))
            && let Some(stamp) = entry.stamp()
        {
            self.setup.insert(entry.path.clone(), stamp);
        }
        if entry.kind == EntryKind::Directory {
            if holds_no_source(workspace, &entry) {
                walk.skip_folder(&entry.path);
            }
        } else if Family::of(entry.path.name()) == Some(family)
            && let Some(stamp) = entry.stamp()
        {
            self.sources.push((entry.path, ListedFile { stamp, is_ignored: entry.is_ignored }));
        }
    }
}

/// Whether a folder is one of installed packages, or a cache.
pub fn holds_no_source(workspace: &Workspace, folder: &Entry) -> bool {
    match folder.path.name() {
        "node_modules" | "site-packages" | "__pycache__" => true,
        "target" => workspace.absolute(&folder.path).join("CACHEDIR.TAG").exists(),
        name => folder.is_ignored && name.starts_with('.') && name != ".venv",
    }
}

struct KnownFile {
    listed: ListedFile,
    is_settled: bool,
    /// There is no digest of a file that is ignored, or cannot be read.
    digest: Option<Digest>,
}

struct Digest {
    hash: u128,
    /// The sorted hashes of the file's words. They tell which files may hold a name without any being read.
    words: Box<[u32]>,
    /// Whether the file is UTF-8 without a byte-order mark. Servers disagree on what any other file holds.
    is_plain: bool,
}

fn word_hash(word: &str) -> u32 {
    xxh3_64(word.as_bytes()) as u32
}

impl Digest {
    fn of(bytes: &[u8]) -> Self {
        let text = lossy_text(bytes);
        let distinct: HashSet<_> = words(&text).map(|(_, word)| word_hash(word)).collect();
        let mut words: Box<[u32]> = distinct.into_iter().collect();
        words.sort_unstable();
        Self { hash: xxh3_128(bytes), words, is_plain: text.as_bytes() == bytes }
    }
}

#[derive(Default)]
pub struct Changes {
    /// Whether the project's settings or packages have changed.
    pub has_setup_changed: bool,
    pub files: Vec<(WorkspacePath, FileChange)>,
}

#[derive(Default)]
pub struct KnownFiles {
    files: HashMap<WorkspacePath, KnownFile>,
    setup: BTreeMap<WorkspacePath, Stamp>,
}

impl KnownFiles {
    /// Takes in a new listing, and says what has changed. Only the files that may have changed are read.
    pub fn update(&mut self, workspace: &Workspace, listing: Listing) -> Changes {
        let mut changes = Changes { has_setup_changed: self.setup != listing.setup, files: Vec::new() };
        self.setup = listing.setup;
        let may_have_changed = |(path, listed): &&(WorkspacePath, ListedFile)| {
            self.files.get(path).is_none_or(|known| !known.is_settled || known.listed != *listed)
        };
        let suspects: Vec<_> = listing.sources.iter().filter(may_have_changed).collect();
        let digests = parallel::map(&suspects, |(path, listed)| {
            if listed.is_ignored {
                return None;
            }
            workspace.read_if_downloaded(path, MAX_SOURCE_BYTES).ok().map(|file| Digest::of(&file.bytes))
        });
        for ((path, listed), digest) in suspects.into_iter().zip(digests) {
            let change = match (self.files.get(path), &digest) {
                (None, _) => Some(FileChange::Created),
                (Some(KnownFile { digest: Some(old), .. }), Some(new)) if old.hash == new.hash => None,
                (Some(KnownFile { digest: None, listed: old, .. }), None) if old == listed => None,
                (Some(_), _) => Some(FileChange::Changed),
            };
            if let Some(change) = change {
                changes.files.push((path.clone(), change));
            }
            // A file that could not be read is tried again, since its stamp need not change when a cloud downloads it.
            let is_settled = (digest.is_some() || listed.is_ignored) && listed.stamp.is_settled(listing.taken_at);
            self.files.insert(path.clone(), KnownFile { listed: *listed, is_settled, digest });
        }
        if self.files.len() > listing.sources.len() {
            let present: HashSet<_> = listing.sources.iter().map(|(path, _)| path).collect();
            let gone = self.files.extract_if(|path, _| !present.contains(path));
            changes.files.extend(gone.map(|(path, _)| (path, FileChange::Deleted)));
        }
        changes
    }

    /// Whether a file is the project's own, and so no part of an installed package.
    pub fn follows(&self, path: &WorkspacePath) -> bool {
        self.files.contains_key(path)
    }

    pub fn is_ignored(&self, path: &WorkspacePath) -> bool {
        self.files.get(path).is_some_and(|known| known.listed.is_ignored)
    }

    /// Refuses a source whose bytes are known to differ from those that the server was told of.
    pub fn refuse_if_changed(&self, source: &Source) -> Result<(), ServerError> {
        let file = &source.file;
        match self.digest(&file.path) {
            Some(digest) if digest.hash != xxh3_128(&file.bytes) => Err(ServerError::Stale(file.path.to_string())),
            _ => Ok(()),
        }
    }

    fn digest(&self, path: &WorkspacePath) -> Option<&Digest> {
        self.files.get(path)?.digest.as_ref()
    }

    pub fn is_plain(&self, path: &WorkspacePath) -> bool {
        self.digest(path).is_none_or(|digest| digest.is_plain)
    }

    /// The files that hold a word, in order and without the ignored ones. Only hashes are compared, so once in a long
    /// while one of them does not hold it.
    pub fn files_with(&self, word: &str) -> Vec<WorkspacePath> {
        let hash = word_hash(word);
        self.paths_where(|known| known.digest.as_ref().is_some_and(|digest| digest.words.binary_search(&hash).is_ok()))
    }

    /// The files that are too large to read, may not be read or are only in a cloud, in order.
    pub fn unread_files(&self) -> Vec<WorkspacePath> {
        self.paths_where(|known| known.digest.is_none() && !known.listed.is_ignored)
    }

    pub fn ignored_files(&self) -> Vec<WorkspacePath> {
        self.paths_where(|known| known.listed.is_ignored)
    }

    /// The paths are sorted.
    fn paths_where(&self, holds: impl Fn(&KnownFile) -> bool) -> Vec<WorkspacePath> {
        let mut paths: Vec<_> =
            self.files.iter().filter(|(_, known)| holds(known)).map(|(path, _)| path.clone()).collect();
        paths.sort_unstable();
        paths
    }

    /// clangd looks in the folders above a file, and in a `build` in each.
    pub fn has_compilation_database(&self, file: &WorkspacePath) -> bool {
        let mut databases = self.setup.keys().filter(|path| path.name() == COMPILATION_DATABASE);
        databases.any(|database| {
            let (folder, _) = split(database.as_str());
            let (above, name) = split(folder);
            is_within(file.as_str(), if name == "build" { above } else { folder })
        })
    }

    pub fn has_tsconfig(&self) -> bool {
        self.setup.keys().any(|path| matches!(path.name(), "tsconfig.json" | "jsconfig.json"))
    }

    pub fn layout(&self) -> ProjectLayout {
        let extensions =
            || self.files.keys().filter(|path| !self.is_ignored(path)).map(|path| stem_and_extension(path.name()).1);
        let has_c = extensions().any(|extension| extension == "c");
        let is_manifest = |path: &&WorkspacePath| path.name() == "Cargo.toml";
        let is_outermost = |path: &&WorkspacePath| {
            !path.parents().skip(1).any(|above| self.setup.contains_key(join(above.as_str(), "Cargo.toml").as_str()))
        };
        let manifests = self.setup.keys().filter(is_manifest).filter(is_outermost);
        ProjectLayout {
            is_plain_c: has_c && extensions().all(|extension| matches!(extension, "c" | "h")),
            cargo_manifests: manifests.map(ToString::to_string).collect(),
        }
    }
}
