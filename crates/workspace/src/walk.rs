//! Walking a folder lazily, in the byte order of whole paths, so that a first page costs only what it shows.
//!
//! The `ignore` crate's own walker is not confined to the root, is unsorted when parallel, and does not say what it
//! passed over.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use onputer_base::{parallel, platform};
use parking_lot::Mutex;

use crate::walk_rules::IgnoreRules;
use crate::{Dir, EntryKind, FileError, Glob, Stamp, Workspace, WorkspacePath, ignore_files, relative};

/// Entries that a thread takes at a time. Each may keep its folder open.
const BATCH_ENTRIES: usize = 8;

#[derive(Clone, Default)]
pub struct WalkOptions {
    /// 1 means direct children.
    pub depth: Option<usize>,
    pub glob: Option<Glob>,
    pub include_ignored: bool,
    /// Gives ignored entries too, and says which they are.
    pub marks_ignored: bool,
    /// After this no further folder is entered, and the walk ends unfinished.
    pub deadline: Option<Instant>,
}

/// What a walk has passed over so far. Denied names and special files are left out of this too.
#[derive(Debug, Default)]
pub struct SkippedEntries {
    pub ignored: usize,
    /// Folders that could not be opened, and names that are not Unicode.
    pub unreadable: Vec<String>,
    /// The links that no rule ignores. One that does not lead to a folder is listed only if the glob takes it.
    pub links: Vec<String>,
    /// How many folders were not entered because of the depth limit.
    pub too_deep: usize,
}

/// A file or directory.
pub struct Entry {
    pub path: WorkspacePath,
    pub kind: EntryKind,
    /// Whether a rule ignores the entry. A walk gives such entries only with `marks_ignored`.
    pub is_ignored: bool,
    parent: Arc<Dir>,
    /// `None` for a file that is the start of its walk, which the caller has named.
    listed: Option<Listed>,
}

/// What it takes to tell whether an entry is a cloud's placeholder.
struct Listed {
    attributes: u32,
    folder: Arc<Path>,
}

impl Entry {
    /// Whether opening the file would download it, though the caller has not named it.
    pub fn is_unnamed_placeholder(&self) -> bool {
        let Some(Listed { attributes, folder }) = &self.listed else { return false };
        platform::is_placeholder(*attributes, || folder.join(self.path.name()))
    }

    pub fn open(&self, max_bytes: u64) -> Result<(File, Metadata), FileError> {
        if self.is_unnamed_placeholder() {
            return Err(FileError::CloudPlaceholder(self.path.to_string()));
        }
        crate::open_in(&self.parent, self.path.name(), self.path.as_str(), max_bytes)
    }

    /// Gives the stamp that the file had before it was read.
    pub fn read(&self, max_bytes: u64, buffer: &mut Vec<u8>) -> Result<Stamp, FileError> {
        let (file, metadata) = self.open(max_bytes)?;
        let stamp = Stamp::of_open(&file, &metadata);
        crate::read_whole(file, &metadata, buffer).map_err(FileError::io(self.path.as_str()))?;
        Ok(stamp)
    }

    /// The stamp that `read` would give, which shows even a change whose time was set back.
    pub fn whole_stamp(&self) -> Option<Stamp> {
        if cfg!(unix) {
            return self.stamp();
        }
        self.open(u64::MAX).ok().map(|(file, metadata)| Stamp::of_open(&file, &metadata))
    }

    pub fn stamp(&self) -> Option<Stamp> {
        Some(Stamp::of(&self.parent.symlink_metadata(self.path.name()).ok()?))
    }
}

enum Item {
    Show(EntryKind, Option<Listed>),
    /// Sorts as the folder's name and a `/`, which puts `a.txt` between `a` and `a/b`.
    Enter,
}

struct Level {
    folder: Arc<Dir>,
    rules: IgnoreRules,
    /// 1 for the folder at which the walk starts.
    depth: usize,
    /// Paths in reverse order, and whether each is ignored.
    items: Vec<(String, Item, bool)>,
}

pub struct Walk<'a> {
    workspace: &'a Workspace,
    start: String,
    options: WalkOptions,
    levels: Vec<Level>,
    pub skipped: SkippedEntries,
}

impl<'a> Walk<'a> {
    /// Walks a folder, or gives just the file if `start` is one. `start` itself is never ignored.
    pub fn new(workspace: &'a Workspace, start: &WorkspacePath, mut options: WalkOptions) -> Result<Self, FileError> {
        if let Some(mut glob) = options.glob.take() {
            glob.settle(|reading| {
                let trial = Walk::new(workspace, start, WalkOptions { glob: Some(reading), ..options.clone() });
                // What is wrong with `start` is for the real walk to report.
                trial.map_or(true, |mut trial| trial.next().is_some())
            })?;
            options.glob = Some(glob);
        }
        let mut walk =
            Walk { workspace, start: start.0.clone(), options, levels: Vec::new(), skipped: SkippedEntries::default() };
        match workspace.kind(start)? {
            None => return Err(workspace.not_found(start)),
            Some(EntryKind::Directory) => {
                let shown = start.to_string();
                walk.begin().map_err(FileError::io(&shown))?;
            }
            Some(EntryKind::File) => {
                let folder =
                    workspace.open_folder(relative::split(&start.0).0).map_err(FileError::io(&start.0))?.into();
                walk.levels.push(Level {
                    folder,
                    rules: IgnoreRules::default(),
                    depth: 1,
                    items: vec![(start.0.clone(), Item::Show(EntryKind::File, None), false)],
                });
                walk.options.glob = None;
            }
            Some(kind) => return Err(FileError::not_a_file(&start.0, kind)),
        }
        Ok(walk)
    }

    fn begin(&mut self) -> io::Result<()> {
        let mut folder = self.workspace.open_folder("")?;
        let mut here = String::new();
        let mut rules =
            if self.options.include_ignored { IgnoreRules::default() } else { IgnoreRules::above(self.workspace) };
        for name in relative::names(&self.start) {
            self.load_rules(&mut rules, &folder, &here, |name| folder.symlink_metadata(name).is_ok());
            rules = rules.asked_for(name);
            folder = folder.open_dir_nofollow(name)?;
            here = relative::join(&here, name);
        }
        self.enter(folder, &here, rules, false)
    }

    fn enter(&mut self, folder: Dir, here: &str, mut rules: IgnoreRules, is_all_ignored: bool) -> io::Result<()> {
        let mut found = Vec::new();
        for entry in folder.entries()? {
            let entry = entry?;
            match (entry.file_name().into_string(), entry.kind()) {
                (_, Ok(EntryKind::Special)) => {}
                (Ok(name), Ok(kind)) => found.push((name, kind, entry.attributes())),
                _ => self.skipped.unreadable.push(relative::join(here, &entry.file_name().to_string_lossy())),
            }
        }
        if !is_all_ignored {
            self.load_rules(&mut rules, &folder, here, |wanted| found.iter().any(|(name, ..)| name == wanted));
        }
        let depth = self.levels.last().map_or(1, |parent| parent.depth + 1);
        let at_depth_limit = self.options.depth.is_some_and(|limit| depth >= limit);
        let mut items = Vec::with_capacity(found.len());
        let absolute: Arc<Path> = self.workspace.join(here).into();
        for (name, kind, attributes) in found {
            let path = relative::join(here, &name);
            if self.workspace.denies_entry(here, &name) || self.workspace.is_protected(&path) {
                continue;
            }
            let is_ignored =
                is_all_ignored || (!self.options.include_ignored && rules.hides(&name, kind == EntryKind::Directory));
            if is_ignored && !self.options.marks_ignored {
                self.skipped.ignored += 1;
                continue;
            }
            match kind {
                EntryKind::Link => {
                    if self.admits(&path) || self.workspace.join(&path).is_dir() {
                        self.skipped.links.push(path);
                    }
                    continue;
                }
                EntryKind::Directory if at_depth_limit => self.skipped.too_deep += 1,
                EntryKind::Directory => items.push((format!("{path}/"), Item::Enter, is_ignored)),
                _ => {}
            }
            if self.admits(&path) {
                let listed = Listed { attributes, folder: absolute.clone() };
                items.push((path, Item::Show(kind, Some(listed)), is_ignored));
            }
        }
        items.sort_unstable_by(|left, right| right.0.cmp(&left.0));
        self.levels.push(Level { folder: folder.into(), rules, depth, items });
        Ok(())
    }

    fn admits(&self, path: &str) -> bool {
        self.options.glob.as_ref().is_none_or(|glob| glob.admits(path, &self.start))
    }

    fn load_rules(&self, rules: &mut IgnoreRules, folder: &Dir, here: &str, has: impl Fn(&str) -> bool) {
        if self.options.include_ignored {
            return;
        }
        if !here.is_empty() && has(".git") {
            rules.restart_in(self.workspace, here);
        }
        if has(ignore_files::FILE_NAME) {
            rules.add_own_file(folder);
        }
    }

    /// Visits files on several threads, each with a state of its own, and returns the results in walk order.
    /// Once `is_enough` holds no further file is started, so the results are complete for a start of the walk.
    pub fn visit_files<S, R: Send>(
        &mut self,
        new_state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, Entry) -> Option<R> + Sync,
        is_enough: impl Fn() -> bool + Sync,
    ) -> Vec<R> {
        let files = Mutex::new(self.filter(|entry| entry.kind == EntryKind::File).enumerate());
        let results = Mutex::new(Vec::new());
        parallel::on_each_processor(|| {
            let mut state = new_state();
            while !is_enough() {
                let batch: Vec<_> = files.lock().by_ref().take(BATCH_ENTRIES).collect();
                if batch.is_empty() {
                    break;
                }
                let found: Vec<_> =
                    batch.into_iter().filter_map(|(order, file)| Some((order, visit(&mut state, file)?))).collect();
                results.lock().extend(found);
            }
        });
        let mut results = results.into_inner();
        results.sort_unstable_by_key(|(order, _)| *order);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Keeps the walk out of the folder that it has just given.
    pub fn skip_folder(&mut self, folder: &WorkspacePath) {
        let Some(Level { items, .. }) = self.levels.last_mut() else { return };
        if let Some(index) = items.iter().rposition(|(path, ..)| path.strip_suffix('/') == Some(folder.as_str())) {
            items.remove(index);
        }
    }

    pub fn is_finished(&self) -> bool {
        self.levels.iter().all(|level| level.items.is_empty())
    }
}

impl Iterator for Walk<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            let level = self.levels.last_mut()?;
            match level.items.pop() {
                None => drop(self.levels.pop()),
                Some((path, Item::Show(kind, listed), is_ignored)) => {
                    let parent = level.folder.clone();
                    return Some(Entry { path: WorkspacePath(path), kind, is_ignored, parent, listed });
                }
                Some(item) if self.options.deadline.is_some_and(|deadline| Instant::now() >= deadline) => {
                    level.items.push(item);
                    return None;
                }
                Some((path, Item::Enter, is_ignored)) => {
                    let path = path.trim_end_matches('/');
                    let name = relative::split(path).1;
                    let (folder, rules) = (level.folder.open_dir_nofollow(name), level.rules.inside(name));
                    if folder.and_then(|folder| self.enter(folder, path, rules, is_ignored)).is_err() {
                        self.skipped.unreadable.push(format!("{path}/"));
                    }
                }
            }
        }
    }
}
