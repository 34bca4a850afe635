//! Walking a folder lazily, in the byte order of whole paths, so that a first page costs only what it shows.
//!
//! The `ignore` crate's own walker is not confined to the root, is unsorted
//! when parallel, and does not say what it passed over.

use std::{
    fs::{File, Metadata},
    io, mem,
    path::Path,
    sync::Arc,
    time::Instant,
};

use parking_lot::Mutex;

use onputer_base::{parallel, platform};

use crate::{Dir, EntryKind, FileError, Glob, Stamp, Workspace, WorkspacePath, ignoring, relative, walk_rules::Rules};

/// Entries that a thread takes at a time. Each may keep its folder open.
const BATCH_ENTRIES: usize = 8;
/// A thread goes through this many entries of its part of a walk, and then offers the rest to the other threads.
const PART_ENTRIES: usize = 64;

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
pub struct Passed {
    pub ignored: usize,
    /// Folders that could not be opened, and names that are not Unicode.
    pub unreadable: Vec<String>,
    /// The links that no rule ignores. One that does not lead to a folder is listed only if the glob takes it.
    pub links: Vec<String>,
    /// How many folders were not entered because of the depth limit.
    pub too_deep: usize,
}

impl Passed {
    fn add(&mut self, more: Self) {
        self.ignored += more.ignored;
        self.unreadable.extend(more.unreadable);
        self.links.extend(more.links);
        self.too_deep += more.too_deep;
    }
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

    pub fn bytes(&self) -> Option<u64> {
        if self.kind != EntryKind::File {
            return None;
        }
        Some(self.parent.symlink_metadata(self.path.name()).ok()?.len())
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
    rules: Rules,
    /// 1 for the folder at which the walk starts.
    depth: usize,
    /// Paths in reverse order, and whether each is ignored.
    items: Vec<(String, Item, bool)>,
}

/// What one thread has done with a part of a walk.
struct Visited<R> {
    first_path: String,
    results: Vec<R>,
    passed: Passed,
    /// What is left of the part, if the walk was ended early.
    abandoned: Vec<Level>,
}

pub struct Walk<'a> {
    workspace: &'a Workspace,
    start: String,
    options: WalkOptions,
    levels: Vec<Level>,
    pub passed: Passed,
}

impl Workspace {
    /// Walks a folder, or gives just the file if `start` is one. `start` itself is never ignored.
    pub fn walk(&self, start: &WorkspacePath, mut options: WalkOptions) -> Result<Walk<'_>, FileError> {
        if let Some(mut glob) = options.glob.take() {
            glob.settle(|reading| {
                let trial = self.walk(start, WalkOptions { glob: Some(reading), ..options.clone() });
                // What is wrong with `start` is for the real walk to report.
                trial.map_or(true, |mut trial| trial.next().is_some())
            })?;
            options.glob = Some(glob);
        }
        let mut walk =
            Walk { workspace: self, start: start.0.clone(), options, levels: Vec::new(), passed: Passed::default() };
        match self.kind(start)? {
            None => return Err(self.not_found(start)),
            Some(EntryKind::Directory) => {
                let shown = start.to_string();
                walk.begin().map_err(FileError::io(&shown))?;
            }
            Some(EntryKind::File) => {
                let folder = self.open_folder(relative::split(&start.0).0).map_err(FileError::io(&start.0))?.into();
                walk.levels.push(Level {
                    folder,
                    rules: Rules::default(),
                    depth: 1,
                    items: vec![(start.0.clone(), Item::Show(EntryKind::File, None), false)],
                });
                walk.options.glob = None;
            }
            Some(kind) => return Err(FileError::not_a_file(&start.0, kind)),
        }
        Ok(walk)
    }
}

impl Walk<'_> {
    fn begin(&mut self) -> io::Result<()> {
        let mut folder = self.workspace.open_folder("")?;
        let mut here = String::new();
        let mut rules = if self.options.include_ignored { Rules::default() } else { Rules::above(self.workspace) };
        for name in relative::names(&self.start) {
            self.load_rules(&mut rules, &folder, &here, |name| folder.symlink_metadata(name).is_ok());
            rules = rules.asked_for(name);
            folder = folder.open_dir_nofollow(name)?;
            here = relative::join(&here, name);
        }
        self.enter(folder, &here, rules, false)
    }

    fn enter(&mut self, folder: Dir, here: &str, mut rules: Rules, is_all_ignored: bool) -> io::Result<()> {
        let mut found = Vec::new();
        for entry in folder.entries()? {
            let entry = entry?;
            match (entry.file_name().into_string(), entry.kind()) {
                (_, Ok(EntryKind::Special)) => {}
                (Ok(name), Ok(kind)) => found.push((name, kind, entry.attributes())),
                _ => self.passed.unreadable.push(relative::join(here, &entry.file_name().to_string_lossy())),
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
                self.passed.ignored += 1;
                continue;
            }
            match kind {
                EntryKind::Link => {
                    if self.admits(&path) || self.workspace.join(&path).is_dir() {
                        self.passed.links.push(path);
                    }
                    continue;
                }
                EntryKind::Directory if at_depth_limit => self.passed.too_deep += 1,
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

    fn load_rules(&self, rules: &mut Rules, folder: &Dir, here: &str, has: impl Fn(&str) -> bool) {
        if self.options.include_ignored {
            return;
        }
        if !here.is_empty() && has(".git") {
            rules.restart_in(self.workspace, here);
        }
        if has(ignoring::FILE_NAME) {
            rules.add_own_file(folder);
        }
    }

    /// Visits files on several threads, each with a visitor of its own, and returns the results in walk order.
    /// Once `enough` says so no further file is started, so the results are complete for a start of the walk.
    pub fn visit_files<R: Send, V: FnMut(Entry) -> Option<R>>(
        &mut self,
        new_visitor: impl Fn() -> V + Sync,
        enough: impl Fn() -> bool + Sync,
    ) -> Vec<R> {
        let files = Mutex::new(self.filter(|entry| entry.kind == EntryKind::File).enumerate());
        let results = Mutex::new(Vec::new());
        let work = || {
            let mut visit = new_visitor();
            while !enough() {
                let batch: Vec<_> = files.lock().by_ref().take(BATCH_ENTRIES).collect();
                if batch.is_empty() {
                    break;
                }
                let found: Vec<_> = batch.into_iter().filter_map(|(order, file)| Some((order, visit(file)?))).collect();
                results.lock().extend(found);
            }
        };
        parallel::on_each_processor(usize::MAX, work);
        let mut results = results.into_inner();
        results.sort_unstable_by_key(|(order, _)| *order);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Visits files on several threads that share the listing of folders too, which is most of the work where a visit
    /// is short. Each part of the walk has a visitor of its own, and the results are in walk order. Unlike those of
    /// `visit_files`, they may have gaps if the walk ends early.
    pub fn visit_files_in_parts<R: Send, V: FnMut(Entry) -> Option<R>>(
        &mut self,
        new_visitor: impl Fn() -> V + Sync,
        enough: impl Fn() -> bool + Sync,
    ) -> Vec<R> {
        let levels = mem::take(&mut self.levels);
        let visit_part = |part: Self| part.visit_front(new_visitor(), &enough);
        let mut parts = parallel::descend_by_rank(self.with_levels(levels), Self::next_path, visit_part);
        parts.sort_unstable_by(|left, right| left.first_path.cmp(&right.first_path));
        let mut results = Vec::with_capacity(parts.iter().map(|part| part.results.len()).sum());
        for part in parts {
            results.extend(part.results);
            self.passed.add(part.passed);
            // The walk goes on from its last level, so a later part belongs before the earlier ones.
            self.levels.splice(..0, part.abandoned);
        }
        results
    }

    /// Visits the files among the first entries, and gives the rest of the walk in parts.
    fn visit_front<R>(
        mut self,
        mut visit: impl FnMut(Entry) -> Option<R>,
        enough: impl Fn() -> bool,
    ) -> (Visited<R>, Vec<Self>) {
        let first_path = self.next_path();
        let mut results = Vec::new();
        for _ in 0..PART_ENTRIES {
            let next = if enough() { None } else { self.next() };
            match next {
                Some(entry) if entry.kind == EntryKind::File => results.extend(visit(entry)),
                Some(_) => {}
                None => {
                    return (Visited { first_path, results, passed: self.passed, abandoned: self.levels }, Vec::new());
                }
            }
        }
        let rest = self.take_parts();
        (Visited { first_path, results, passed: self.passed, abandoned: Vec::new() }, rest)
    }

    /// Makes a walk of each level that has items left. The deepest is halved, so that one wide folder is shared too.
    fn take_parts(&mut self) -> Vec<Self> {
        let mut levels = mem::take(&mut self.levels);
        levels.retain(|level| !level.items.is_empty());
        if let Some(Level { folder, rules, depth, items }) = levels.last_mut()
            && items.len() > 1
        {
            // The items are in reverse order, so the first half is at their end.
            let items = items.split_off(items.len() / 2);
            let first_half = Level { folder: folder.clone(), rules: rules.clone(), depth: *depth, items };
            levels.push(first_half);
        }
        levels.into_iter().map(|level| self.with_levels(vec![level])).collect()
    }

    fn with_levels(&self, levels: Vec<Level>) -> Self {
        let (start, options) = (self.start.clone(), self.options.clone());
        Self { workspace: self.workspace, start, options, levels, passed: Passed::default() }
    }

    /// The path that the walk takes next, or an empty one at its end.
    fn next_path(&self) -> String {
        let next = self.levels.iter().rev().find_map(|level| level.items.last());
        next.map(|(path, ..)| path.clone()).unwrap_or_default()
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
                        self.passed.unreadable.push(format!("{path}/"));
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        fs,
        sync::atomic::{AtomicUsize, Ordering::Relaxed},
    };

    use super::*;

    /// The tree has wide and deep folders, ignored files, and names that sort around a folder's `/`.
    fn random_tree(seed: u64) -> tempfile::TempDir {
        let (root, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(seed));
        let mut folders = vec![root.path().to_owned()];
        fs::write(root.path().join(".gitignore"), "*.log\n").unwrap();
        for _ in 0..600 {
            let choices = [0, folders.len() - 1, random.usize(..folders.len())];
            let parent = folders[random.choice(choices).unwrap()].clone();
            let name = format!("{}{}", random.choice(["a", "가"]).unwrap(), random.usize(..60));
            if random.usize(..10) == 0 {
                fs::create_dir_all(parent.join(&name)).unwrap();
                folders.push(parent.join(name));
            } else {
                fs::write(parent.join(name + random.choice([".py", "-b.py", "0.py", ".log"]).unwrap()), "").unwrap();
            }
        }
        root
    }

    fn files_of(walk: &mut Walk<'_>) -> Vec<String> {
        walk.filter(|entry| entry.kind == EntryKind::File).map(|entry| entry.path.0).collect()
    }

    #[test]
    fn a_walk_in_parts_gives_what_one_thread_would_and_loses_nothing_when_it_ends_early() {
        for (seed, depth) in [(1, None), (2, None), (3, Some(2))] {
            let root = random_tree(seed);
            let workspace = Workspace::open(root.path(), &Arc::default()).unwrap();
            let options = WalkOptions { depth, ..WalkOptions::default() };
            let new_walk = || workspace.walk(&WorkspacePath::default(), options.clone()).unwrap();
            let mut alone = new_walk();
            let expected = files_of(&mut alone);
            assert!(expected.len() > 2 * PART_ENTRIES && alone.passed.ignored > 0);

            for wanted in [0, 1, PART_ENTRIES + 1, usize::MAX] {
                let (mut walk, visits) = (new_walk(), AtomicUsize::new(0));
                let visit = |entry: Entry| {
                    visits.fetch_add(1, Relaxed);
                    Some(entry.path.0)
                };
                let mut found = walk.visit_files_in_parts(|| visit, || visits.load(Relaxed) >= wanted);
                assert!(found.is_sorted() && found.len() >= wanted.min(expected.len()));
                assert_eq!(walk.is_finished(), wanted == usize::MAX);
                found.extend(files_of(&mut walk));
                found.sort();
                assert_eq!(found, expected);
                assert_eq!((walk.passed.ignored, walk.passed.too_deep), (alone.passed.ignored, alone.passed.too_deep));
            }
        }
    }

    #[test]
    fn a_walk_in_parts_ends_at_its_deadline() {
        let root = random_tree(4);
        let workspace = Workspace::open(root.path(), &Arc::default()).unwrap();
        let options = WalkOptions { deadline: Some(Instant::now()), ..WalkOptions::default() };
        let mut walk = workspace.walk(&WorkspacePath::default(), options).unwrap();
        let found = walk.visit_files_in_parts(|| |entry: Entry| Some(entry.path.0), || false);
        assert!(found.iter().all(|path| !path.contains('/')) && !walk.is_finished());
    }
}
