//! An open folder, through which everything in a workspace is reached.
//!
//! On Windows cap-std lists, makes, renames and removes by path, and finds that path from the handle. For a folder
//! on a share it gets `UNC\server\share`, a relative path. So the path is kept here, and those calls are made with it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::{File, Metadata, OpenOptions};

use crate::EntryKind;
use crate::os_name::{from_text, to_text};
use crate::relative::names;

pub struct Dir {
    /// On Windows this also keeps the folder from being renamed, so that `path` stays true.
    pub(super) handle: cap_std::fs::Dir,
    #[cfg(windows)]
    path: PathBuf,
}

#[cfg(unix)]
pub struct DirEntry(cap_std::fs::DirEntry);
#[cfg(windows)]
pub struct DirEntry(std::fs::DirEntry);

impl Dir {
    pub fn open_root(path: &Path) -> io::Result<Self> {
        Ok(Self {
            handle: cap_std::fs::Dir::open_ambient_dir(path, cap_std::ambient_authority())?,
            #[cfg(windows)]
            path: path.to_owned(),
        })
    }

    /// Follows links that stay inside this folder.
    pub fn open_dir(&self, path: &str) -> io::Result<Self> {
        Ok(Self {
            handle: self.handle.open_dir(from_text(path))?,
            #[cfg(windows)]
            path: self.path.join(from_text(path)),
        })
    }

    /// Opens a folder at any depth, and follows no link on the way.
    pub fn open_below(self, path: &str) -> io::Result<Self> {
        // A scan opens every folder, and going name by name would be half of its system calls. If this call fails, as
        // it does on an older kernel, the other way says why.
        #[cfg(target_os = "linux")]
        if path.contains('/') {
            use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
            if let Ok(folder) = openat2(&self.handle, Path::new(&from_text(path)), flags, Mode::empty(), resolve) {
                return Ok(Self { handle: folder.into() });
            }
        }
        // cap-std follows a link that stays inside the root, such as one to `.git`, so go one name at a time.
        names(path).try_fold(self, |folder, name| folder.open_dir_nofollow(name))
    }

    pub fn open_dir_nofollow(&self, name: &str) -> io::Result<Self> {
        Ok(Self {
            handle: self.handle.open_dir_nofollow(from_text(name))?,
            #[cfg(windows)]
            path: self.path.join(from_text(name)),
        })
    }

    pub fn open_with(&self, name: &str, options: &OpenOptions) -> io::Result<File> {
        self.handle.open_with(from_text(name), options)
    }

    /// Opens the folder as a file, for its attributes.
    pub fn open_itself(&self, may_change: bool) -> io::Result<std::fs::File> {
        #[cfg(windows)]
        return onputer_base::platform::attributes::open_folder(&self.path, may_change);
        #[cfg(unix)]
        {
            let _ = may_change;
            Ok(self.handle.open(".")?.into_std())
        }
    }

    pub fn dir_metadata(&self) -> io::Result<Metadata> {
        self.handle.dir_metadata()
    }

    pub fn symlink_metadata(&self, name: &str) -> io::Result<Metadata> {
        self.handle.symlink_metadata(from_text(name))
    }
}

#[cfg(unix)]
impl Dir {
    pub fn entries(&self) -> io::Result<impl Iterator<Item = io::Result<DirEntry>> + use<>> {
        Ok(self.handle.entries()?.map(|entry| entry.map(DirEntry)))
    }

    pub fn read_link_contents(&self, name: &str) -> io::Result<PathBuf> {
        self.handle.read_link_contents(from_text(name))
    }

    pub fn create_dir(&self, name: &str) -> io::Result<()> {
        self.handle.create_dir(from_text(name))
    }

    pub fn remove_dir(&self, name: &str) -> io::Result<()> {
        self.handle.remove_dir(from_text(name))
    }

    pub fn remove_file(&self, name: &str) -> io::Result<()> {
        self.handle.remove_file(from_text(name))
    }

    pub fn hard_link(&self, name: &str, destination: &Self, new_name: &str) -> io::Result<()> {
        self.handle.hard_link(from_text(name), &destination.handle, from_text(new_name))
    }

    pub fn rename(&self, name: &str, destination: &Self, new_name: &str) -> io::Result<()> {
        self.handle.rename(from_text(name), &destination.handle, from_text(new_name))
    }
}

/// Each `name` is one name, which has been checked.
#[cfg(windows)]
impl Dir {
    pub fn entries(&self) -> io::Result<impl Iterator<Item = io::Result<DirEntry>> + use<>> {
        Ok(self.path.read_dir()?.map(|entry| entry.map(DirEntry)))
    }

    pub fn read_link_contents(&self, name: &str) -> io::Result<PathBuf> {
        self.path.join(from_text(name)).read_link()
    }

    pub fn create_dir(&self, name: &str) -> io::Result<()> {
        std::fs::create_dir(self.path.join(from_text(name)))
    }

    pub fn remove_dir(&self, name: &str) -> io::Result<()> {
        std::fs::remove_dir(self.path.join(from_text(name)))
    }

    pub fn remove_file(&self, name: &str) -> io::Result<()> {
        std::fs::remove_file(self.path.join(from_text(name)))
    }

    pub fn hard_link(&self, name: &str, destination: &Self, new_name: &str) -> io::Result<()> {
        std::fs::hard_link(self.path.join(from_text(name)), destination.path.join(from_text(new_name)))
    }

    pub fn rename(&self, name: &str, destination: &Self, new_name: &str) -> io::Result<()> {
        std::fs::rename(self.path.join(from_text(name)), destination.path.join(from_text(new_name)))
    }
}

impl DirEntry {
    pub fn file_name(&self) -> OsString {
        self.0.file_name()
    }

    /// The name as a path spells it, whether or not it is Unicode.
    pub fn name(&self) -> String {
        to_text(&self.0.file_name())
    }

    /// The entry's metadata. For a link, that is the link's own and not its target's.
    pub fn metadata(&self) -> io::Result<Metadata> {
        let metadata = self.0.metadata()?;
        #[cfg(windows)]
        let metadata = Metadata::from_just_metadata(metadata);
        Ok(metadata)
    }

    /// Windows' file attributes, which come with the listing. Other systems have none.
    pub fn attributes(&self) -> u32 {
        #[cfg(windows)]
        return self.0.metadata().map_or(0, |metadata| std::os::windows::fs::MetadataExt::file_attributes(&metadata));
        #[cfg(unix)]
        0
    }

    pub fn kind(&self) -> io::Result<EntryKind> {
        match self.0.file_type() {
            Ok(kind) if kind.is_dir() => Ok(EntryKind::Directory),
            Ok(kind) if kind.is_file() => Ok(EntryKind::File),
            // Some file systems do not give the type with the name.
            _ => Ok(self.metadata()?.file_type().into()),
        }
    }
}

#[cfg(all(test, windows))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_on_a_share_is_worked_in_by_the_shares_own_path() {
        let folder = tempfile::tempdir().unwrap();
        let (drive, rest) = folder.path().to_str().unwrap().split_once(':').unwrap();
        let share = PathBuf::from(format!(r"\\localhost\{drive}${rest}"));
        let Ok(root) = Dir::open_root(&share) else { return eprintln!("SKIPPED: needs an administrative share") };
        root.create_dir("a").unwrap();
        let inner = root.open_dir_nofollow("a").unwrap();
        assert_eq!(inner.path, share.join("a"));
        std::fs::write(folder.path().join("old"), "").unwrap();
        root.rename("old", &inner, "new").unwrap();
        assert_eq!(
            inner.entries().unwrap().map(|entry| entry.unwrap().0.path()).collect::<Vec<_>>(),
            [share.join(r"a\new")]
        );
    }
}
