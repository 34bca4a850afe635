//! A workspace's parsed facts on the disk, so that a restart need not parse again. The file holds offsets and the names
//! of imports, but no source.

use std::{
    cmp::Reverse,
    fs,
    path::Path,
    sync::{Arc, LazyLock},
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use onputer_base::{cache_file::CacheFile, platform};
use onputer_workspace::{Stamp, Workspace};

use super::facts::Facts;

const MAX_SAVED_WORKSPACES: usize = 32;

/// Any other build may parse differently, so the program's own file stands for the version. It is never 0.
static FORMAT_VERSION: LazyLock<Option<i32>> = LazyLock::new(|| {
    let program = platform::own_binary().and_then(fs::metadata).ok()?;
    let identity = format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?);
    Some(xxh3_64(identity.as_bytes()) as i32 | 1)
});

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub hash: u128,
    pub size: u64,
    pub stamp: Option<Stamp>,
    pub facts: Arc<Facts>,
}

pub struct SavedIndex<'a> {
    folder: &'a Path,
    file: CacheFile<Row>,
}

impl<'a> SavedIndex<'a> {
    /// `None` if this build cannot be told from another, in which case nothing is saved.
    pub fn of(workspace: &Workspace, folder: &'a Path) -> Option<Self> {
        let file = CacheFile::new(folder.join(format!("{}.db", workspace.key())), (*FORMAT_VERSION)?);
        Some(Self { folder, file })
    }

    pub fn exists(&self) -> bool {
        self.file.path().exists()
    }

    pub fn read(&self, mut take: impl FnMut(&str, Row)) {
        self.file.read(|key, row| take(&String::from_utf8_lossy(key), row));
    }

    /// A path that comes without a row is removed.
    pub fn update<'p>(&self, rows: impl Iterator<Item = (&'p str, Option<Row>)>) {
        if !self.exists() {
            self.make_room();
            // If this fails, so does the update, which says so.
            let _ = platform::create_private_folder(self.folder);
        }
        self.file.update(rows.map(|(path, row)| (path.as_bytes(), row)));
    }

    /// Deletes the files of the workspaces that were parsed longest ago.
    fn make_room(&self) {
        let Ok(entries) = fs::read_dir(self.folder) else { return };
        let mut others: Vec<_> = entries.flatten().collect();
        others.sort_by_cached_key(|other| Reverse(other.metadata().and_then(|metadata| metadata.modified()).ok()));
        for other in others.iter().skip(MAX_SAVED_WORKSPACES - 1) {
            let _ = fs::remove_file(other.path());
        }
    }
}
