//! A sign of life while commands run in a workspace. Commands die with the server, so after a crash the last sign tells
//! what they can have changed from what the owner did afterwards.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, Ordering};

use onputer_base::platform;
use onputer_workspace::store::Store;
use onputer_workspace::{Stamp, Workspace};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;
/// A file's time comes from a coarse clock, so it may be this much before the moment of the write.
const FILE_CLOCK_LAG_NANOSECONDS: i64 = if cfg!(windows) { 16_000_000 } else { 4_000_000 };

pub struct Pulse {
    store_folder: PathBuf,
    workspace: Workspace,
    scanned_at: AtomicI64,
}

/// Times are in nanoseconds since 1970. The file is never synced: an older beat only makes more changes uncertain.
#[derive(Serialize, Deserialize)]
pub struct Beat {
    v: u32,
    /// A file with an earlier time was written while the commands were alive.
    pub alive_at: i64,
    /// When the last scan began whose changes are on record.
    pub scanned_at: i64,
}

impl Pulse {
    pub fn new(store: &Store, workspace: Workspace) -> Self {
        Self { store_folder: store.folder().to_owned(), workspace, scanned_at: 0.into() }
    }

    pub fn note_scan(&self, started: i64) {
        self.scanned_at.store(started, Ordering::Relaxed);
    }

    /// `slot` keeps the file open from one beat to the next.
    pub fn beat(&self, slot: &mut Option<File>) -> io::Result<()> {
        let file = match slot.take() {
            Some(file) => slot.insert(file),
            None => {
                platform::create_private_folder(&self.folder())?;
                slot.insert(platform::create_private_file(&self.path())?)
            }
        };
        let alive_at = Stamp::now() - FILE_CLOCK_LAG_NANOSECONDS;
        let beat = Beat { v: FORMAT_VERSION, alive_at, scanned_at: self.scanned_at.load(Ordering::Relaxed) };
        // The padding makes each beat cover the one before, in a single write.
        file.rewind()?;
        file.write_all(format!("{:80}", serde_json::to_string(&beat)?).as_bytes())
    }

    pub fn last_beat(&self) -> Option<Beat> {
        serde_json::from_slice::<Beat>(&fs::read(self.path()).ok()?).ok().filter(|beat| beat.v == FORMAT_VERSION)
    }

    fn folder(&self) -> PathBuf {
        self.store_folder.join("pulses")
    }

    fn path(&self) -> PathBuf {
        self.folder().join(format!("{}.json", self.workspace.key()))
    }
}
