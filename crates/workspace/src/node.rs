//! Looking at what stands at a path, be it a file, a link or a folder.

use std::io::{self, Read, Write};

use onputer_base::{hash::Hasher, platform};

use crate::{
    Dir, EntryKind, FileError, Stamp, Workspace, WorkspacePath, change::Node, path::if_present, relative,
    store::MAX_CONTENT_BYTES,
};

impl Workspace {
    /// What stands at a path. It is `None` if nothing does, and also if a file or a link stands where a folder above
    /// the path should be.
    pub fn node(&self, path: &WorkspacePath) -> Result<Option<Node>, FileError> {
        platform::retry(|| self.read_node(path, &mut io::sink()), |error| matches!(error, FileError::FileInUse(_)))
    }

    /// As `node`, and writes a file's bytes to `content`.
    pub fn read_node(&self, path: &WorkspacePath, content: &mut dyn Write) -> Result<Option<Node>, FileError> {
        let failed = FileError::io(path.as_str());
        let (parent, name) = relative::split(path.as_str());
        let Some(folder) = self.folder_if_present(parent).map_err(&failed)? else { return Ok(None) };
        let Some(metadata) = if_present(folder.symlink_metadata(name)).map_err(&failed)? else { return Ok(None) };
        Ok(Some(match metadata.file_type().into() {
            EntryKind::Directory => Node::Folder { mode: Stamp::of(&metadata).mode },
            EntryKind::Link => Node::Link { target: link_target(&folder, name).map_err(&failed)? },
            EntryKind::Special => return Err(FileError::not_a_file(path.as_str(), EntryKind::Special)),
            EntryKind::File => {
                let (file, metadata) = crate::open_in(&folder, name, path.as_str(), MAX_CONTENT_BYTES)?;
                let mut output = Hashed { hasher: Hasher::default(), content };
                let size = io::copy(&mut file.take(metadata.len()), &mut output).map_err(&failed)?;
                Node::File { sha256: output.hasher.finish(), size, mode: platform::file_mode(&metadata) }
            }
        }))
    }

    /// Whether `is_going` holds for every path in a folder. One that cannot be listed is taken to hold something.
    pub fn would_be_empty(&self, folder: &WorkspacePath, is_going: impl Fn(&WorkspacePath) -> bool) -> bool {
        let Ok(mut entries) = self.open_folder(folder.as_str()).and_then(|folder| folder.entries()) else {
            return false;
        };
        entries.all(|entry| match entry.map(|entry| entry.file_name().into_string()) {
            Ok(Ok(name)) => is_going(&WorkspacePath(relative::join(folder.as_str(), &name))),
            _ => false,
        })
    }

    pub(super) fn folder_if_present(&self, path: &str) -> io::Result<Option<Dir>> {
        let mut folder = self.open_folder("")?;
        for name in relative::names(path) {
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

pub(super) fn link_target(folder: &Dir, name: &str) -> io::Result<String> {
    let target = folder.read_link_contents(name)?.into_os_string();
    target.into_string().map_err(|_| io::Error::other("the link's target is not Unicode"))
}

struct Hashed<'a> {
    hasher: Hasher,
    content: &'a mut dyn Write,
}

impl Write for Hashed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.content.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.content.flush()
    }
}
