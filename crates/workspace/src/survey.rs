//! Looking at everything in a folder, as the snapshot must. It opens denied files too, so nothing that is read through
//! it may be shown before its path has been checked.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use cap_std::fs::Metadata;
use onputer_base::platform;
use onputer_base::platform::attributes::Attributes;

use crate::store::{Hold, Holds};
use crate::workspace::link_target;
use crate::{Dir, EntryKind, FileError, MAX_SAVED_BYTES, Stamp, Workspace, deny, relative};

pub struct Folder<'a> {
    workspace: &'a Workspace,
    path: &'a str,
    handle: Dir,
}

/// An entry of a folder.
pub struct Listed {
    pub name: String,
    pub kind: EntryKind,
    pub stamp: Stamp,
    /// False if the system would not describe it.
    pub is_reachable: bool,
    /// False for a folder that a cloud would have to be asked for, too.
    pub is_folder_on_this_computer: bool,
    /// Windows' file attributes.
    attributes: u32,
}

/// A regular file, as it was when it was opened.
pub struct OpenFile {
    pub file: File,
    pub size: u64,
    pub attributes: Arc<Attributes>,
}

impl<'a> Folder<'a> {
    pub fn open(workspace: &'a Workspace, path: &'a str) -> io::Result<Self> {
        Ok(Self { workspace, path, handle: workspace.open_folder(path)? })
    }

    /// Lists the names that `is_wanted`, apart from the server's own files, which change all the time.
    pub fn list(&self, is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for entry in self.handle.entries()? {
            let entry = entry?;
            let name = entry.name();
            if !is_wanted(&name) || self.is_empty_git(&name) || self.is_servers_own(&name) || self.is_systems_own(&name)
            {
                continue;
            }
            listed.push(match entry.metadata() {
                Ok(metadata) => {
                    let (kind, attributes) = (metadata.file_type().into(), attributes(&metadata));
                    let is_folder_on_this_computer =
                        kind == EntryKind::Directory && !platform::is_placeholder(attributes, || self.absolute(&name));
                    let stamp = Stamp::of(&metadata);
                    Listed { name, kind, stamp, is_reachable: true, is_folder_on_this_computer, attributes }
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(_) => Listed {
                    name,
                    kind: EntryKind::Special,
                    stamp: Stamp::default(),
                    is_reachable: false,
                    is_folder_on_this_computer: false,
                    attributes: 0,
                },
            });
        }
        Ok(listed)
    }

    /// Whether the name is an empty `.git` at the root. The sandbox makes and removes such a folder, which is no
    /// command's doing.
    fn is_empty_git(&self, name: &str) -> bool {
        self.path.is_empty()
            && name == ".git"
            && self
                .handle
                .open_dir(name)
                .and_then(|folder| folder.entries())
                .is_ok_and(|mut entries| entries.next().is_none())
    }

    /// What these folders hold is the system's view of itself, and no file.
    fn is_systems_own(&self, name: &str) -> bool {
        cfg!(unix)
            && self.path.is_empty()
            && ["proc", "sys", "dev"].contains(&name)
            && self.workspace.root().parent().is_none()
    }

    fn is_servers_own(&self, name: &str) -> bool {
        deny::is_temporary_name(name) || self.workspace.is_protected(&relative::join(self.path, name))
    }

    /// The folder's own stamp. On Windows, the one in its parent's listing may be out of date.
    pub fn stamp(&self) -> io::Result<Stamp> {
        Ok(Stamp::of(&self.handle.dir_metadata()?))
    }

    /// An entry's stamp as it is now.
    pub fn stamp_of(&self, name: &str) -> io::Result<Stamp> {
        Ok(Stamp::of(&self.handle.symlink_metadata(name)?))
    }

    /// Whether opening the entry would fetch it from a cloud.
    pub fn is_placeholder(&self, entry: &Listed) -> bool {
        platform::is_placeholder(entry.attributes, || self.absolute(&entry.name))
    }

    pub fn open_file(&self, name: &str) -> Result<OpenFile, FileError> {
        let (file, metadata) = crate::open_in(&self.handle, name, name, MAX_SAVED_BYTES)?;
        let attributes = Arc::new(Attributes::to_save(&file, &metadata, &self.absolute(name)));
        Ok(OpenFile { file, size: metadata.len(), attributes })
    }

    /// The attributes of a folder in this one.
    pub fn attributes_of_folder(&self, name: &str) -> Option<Arc<Attributes>> {
        let file = self.handle.open_dir_nofollow(name).and_then(|folder| folder.open_itself(false)).ok()?;
        Some(Arc::new(Attributes::to_save(&file, &file.metadata().ok()?, &self.absolute(name))))
    }

    pub fn take_hold(&self, name: &str, file: &OpenFile, holds: &Holds<'_>) -> Option<Hold> {
        holds.take(&self.handle, name, &file.file, &self.absolute(name))
    }

    pub fn link_target(&self, name: &str) -> io::Result<String> {
        link_target(&self.handle, name)
    }

    fn absolute(&self, name: &str) -> PathBuf {
        self.workspace.join(&relative::join(self.path, name))
    }
}

#[cfg(windows)]
fn attributes(metadata: &Metadata) -> u32 {
    cap_std::fs::MetadataExt::file_attributes(metadata)
}

#[cfg(unix)]
fn attributes(_: &Metadata) -> u32 {
    0
}
