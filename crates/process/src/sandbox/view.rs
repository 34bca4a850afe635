//! What a confined program sees of the file system, as plain data that each system's sandbox can be given.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Linux itself follows no more links than this in one path.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A new, empty folder that ends with the program.
    Scratch,
    HiddenFolder,
    HiddenFile,
}

impl Access {
    pub fn shows_the_real_thing(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }

    pub fn hides(self) -> bool {
        matches!(self, Self::HiddenFolder | Self::HiddenFile)
    }

    pub fn hiding(path: &Path) -> Self {
        if path.is_dir() { Self::HiddenFolder } else { Self::HiddenFile }
    }
}

#[derive(Debug, Default)]
pub struct View {
    /// The keys are real paths, so a folder comes before what is in it. The nearest layer above a path decides its
    /// access, and a path that has none is not there.
    pub layers: BTreeMap<PathBuf, Access>,
    /// The links by which layers are usually reached, with their targets.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// What can be written in but not moved or removed. Otherwise one command could move a denied file's folder while
    /// the next is being set up, which would then hide the old place.
    pub pins: BTreeSet<PathBuf>,
    /// What to show in place of hidden settings, where the system can.
    pub substitutes: BTreeMap<PathBuf, String>,
    /// Whether something is hidden only because another command could replace it.
    pub hides_something_new: bool,
    /// Whether a repository's objects are hidden, because they may hold a private file.
    pub hides_history: bool,
    /// The empty `.git` that keeps a command from making a repository in its root.
    pub placeholder: Option<PathBuf>,
}

/// Where a path leads, and through which links.
pub struct Resolved {
    pub real: PathBuf,
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Resolved {
    /// Gives `None` if the path is relative, or leads to nothing.
    pub fn of(path: &Path) -> Option<Self> {
        if !path.is_absolute() || !path.exists() {
            return None;
        }
        let mut real = PathBuf::new();
        let mut links = Vec::new();
        let mut rest: Vec<OsString> = path.iter().rev().map(Into::into).collect();
        while let Some(name) = rest.pop() {
            if name == ".." {
                real.pop();
            } else if name != "." {
                real.push(name);
            }
            // `C:` by itself is the working folder on that drive, which may be a link.
            if real.is_absolute()
                && let Ok(target) = real.read_link()
            {
                rest.extend(target.iter().rev().map(Into::into));
                links.push((real.clone(), target));
                real.pop();
            }
            if links.len() > MAX_LINKS {
                return None;
            }
        }
        if cfg!(windows) {
            // A name can be spelt in any case there, or in its short form, and layers are compared letter by letter.
            real = dunce::canonicalize(path).ok()?;
            for (link, _) in &mut links {
                *link = dunce::canonicalize(link.parent()?).ok()?.join(link.file_name()?);
            }
        }
        Some(Self { real, links })
    }

    pub fn has_link_in(&self, folders: &[PathBuf]) -> bool {
        self.links.iter().any(|(link, _)| folders.iter().any(|folder| link.starts_with(folder)))
    }
}

impl View {
    pub fn access(&self, path: &Path) -> Option<Access> {
        path.ancestors().find_map(|above| self.layers.get(above).copied())
    }

    pub fn shows(&self, path: &Path) -> bool {
        self.access(path).is_some_and(Access::shows_the_real_thing)
    }

    pub fn add(&mut self, Resolved { real, links }: Resolved, access: Access) {
        self.links.extend(links);
        if access != Access::Read || self.access(&real) != Some(Access::Read) {
            self.layers.insert(real, access);
        }
    }

    pub fn hide(&mut self, real: &Path) {
        if self.shows(real) && real.exists() {
            self.layers.insert(real.to_owned(), Access::hiding(real));
        }
    }

    /// Keeps a path where it is, and so each folder above it too.
    pub fn pin(&mut self, real: &Path) {
        let movable: Vec<_> = self.movable(real).map(Path::to_owned).collect();
        self.pins.extend(movable);
    }

    /// Whether a program with this view could put something else at a path.
    pub fn could_replace(&self, real: &Path) -> bool {
        self.movable(real).next().is_some()
    }

    fn movable<'a>(&'a self, real: &'a Path) -> impl Iterator<Item = &'a Path> {
        real.ancestors().filter(|path| {
            let is_held = self.layers.contains_key(*path) || self.pins.contains(*path);
            !is_held && self.access(path) == Some(Access::Write)
        })
    }
}
