//! Looking at everything in a folder, links and denied names too, as the snapshot must. It opens nothing that is
//! denied.

use std::io;

use cap_std::fs::Metadata;
use onputer_base::platform;

use crate::ignore_files::{self, IgnoreFile};
use crate::workspace::link_target;
use crate::{Dir, EntryKind, FileError, Stamp, Workspace, deny, relative};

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
    /// Windows' file attributes.
    attributes: u32,
}

pub enum Privacy {
    Open,
    Denied,
    /// One of the server's own files, which change all the time.
    Own,
}

impl<'a> Folder<'a> {
    pub fn open(workspace: &'a Workspace, path: &'a str) -> io::Result<Self> {
        Ok(Self { workspace, path, handle: workspace.open_folder(path)? })
    }

    /// Lists the names that `is_wanted`.
    pub fn list(&self, is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for entry in self.handle.entries()? {
            let entry = entry?;
            let name = entry.name();
            if !is_wanted(&name) || self.is_empty_git(&name) {
                continue;
            }
            listed.push(match entry.metadata() {
                Ok(metadata) => {
                    let kind = metadata.file_type().into();
                    Listed {
                        name,
                        kind,
                        stamp: Stamp::of(&metadata),
                        is_reachable: true,
                        attributes: attributes(&metadata),
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(_) => Listed {
                    name,
                    kind: EntryKind::Special,
                    stamp: Stamp::default(),
                    is_reachable: false,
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

    pub fn privacy(&self, name: &str) -> Privacy {
        if deny::is_temporary_name(name) || self.workspace.is_protected(&relative::join(self.path, name)) {
            Privacy::Own
        } else if self.workspace.denies_entry(self.path, name) {
            Privacy::Denied
        } else {
            Privacy::Open
        }
    }

    /// Whether opening the entry would fetch it from a cloud.
    pub fn is_placeholder(&self, entry: &Listed) -> bool {
        platform::is_placeholder(entry.attributes, || self.workspace.join(self.path).join(&entry.name))
    }

    pub fn read(&self, name: &str, max_bytes: u64) -> Result<Vec<u8>, FileError> {
        if !matches!(self.privacy(name), Privacy::Open) {
            return Err(FileError::DeniedPath(name.to_owned()));
        }
        let (file, metadata) = crate::open_in(&self.handle, name, name, max_bytes)?;
        let mut bytes = Vec::new();
        crate::read_whole(file, &metadata, &mut bytes).map_err(FileError::io(name))?;
        Ok(bytes)
    }

    pub fn link_target(&self, name: &str) -> io::Result<String> {
        link_target(&self.handle, name)
    }

    /// The text of the `.gitignore` among these entries.
    pub fn ignore_source(&self, listed: &[Listed]) -> Option<Vec<u8>> {
        let entry = listed.iter().find(|entry| entry.name == ignore_files::FILE_NAME)?;
        if self.is_placeholder(entry) { None } else { IgnoreFile::read_source(&self.handle) }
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
