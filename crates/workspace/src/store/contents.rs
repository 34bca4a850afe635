//! The contents that one write works with: in memory, in the store, or still in the workspace.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use onputer_base::hash::{ContentHash, copy_and_hash};

use super::Store;

/// Once the contents in memory exceed this size, `keep` moves them into the store.
const COMFORTABLE_BYTES: usize = 32 * 1024 * 1024;

type OpenFile = Box<dyn Fn() -> io::Result<File> + Send + Sync>;

#[derive(Default)]
pub struct Contents {
    memory: HashMap<ContentHash, Vec<u8>>,
    memory_bytes: usize,
    store: Option<Arc<Store>>,
    on_disk: HashMap<ContentHash, OpenFile>,
}

impl Contents {
    pub fn backed_by(store: Arc<Store>) -> Self {
        Self { store: Some(store), ..Self::default() }
    }

    pub fn insert(&mut self, hash: ContentHash, bytes: Vec<u8>) {
        if !self.memory.contains_key(&hash) {
            self.memory_bytes += bytes.len();
            self.memory.insert(hash, bytes);
        }
    }

    /// As `insert`, for work that may meet more than fits in memory. The caller must hold the store.
    pub fn keep(&mut self, hash: ContentHash, bytes: Vec<u8>) {
        if self.is_saved(hash) {
            return;
        }
        let was_comfortable = self.has_room_to_keep();
        self.insert(hash, bytes);
        // If the memory was above the mark already, the store has refused its contents once, and is not asked again.
        if let Some(store) = &self.store
            && was_comfortable
            && self.memory_bytes > COMFORTABLE_BYTES
        {
            let saver = store.saver();
            for (hash, bytes) in &self.memory {
                saver.add(*hash, bytes);
            }
            let refused = saver.finish();
            self.memory.retain(|hash, _| refused.contains(hash));
            self.memory_bytes = self.memory.values().map(Vec::len).sum();
        }
    }

    /// Notes where a content can be read from for as long as its file is left alone.
    pub fn note_on_disk(&mut self, hash: ContentHash, open: impl Fn() -> io::Result<File> + Send + Sync + 'static) {
        self.on_disk.insert(hash, Box::new(open));
    }

    /// Whether `keep` has room. It has none once the store has refused what was in memory.
    pub fn has_room_to_keep(&self) -> bool {
        self.memory_bytes <= COMFORTABLE_BYTES
    }

    pub fn store(&self) -> Option<&Store> {
        self.store.as_deref()
    }

    /// Whether the content would outlast the file that it may be in now.
    pub fn is_saved(&self, hash: ContentHash) -> bool {
        self.memory.contains_key(&hash) || self.store.as_ref().is_some_and(|store| store.has_own_copy(hash))
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    pub fn in_memory(&self, hash: ContentHash) -> Option<&[u8]> {
        self.memory.get(&hash).map(Vec::as_slice)
    }

    pub fn has(&self, hash: ContentHash) -> bool {
        self.memory.contains_key(&hash)
            || self.on_disk.contains_key(&hash)
            || self.store.as_ref().is_some_and(|store| store.has(hash))
    }

    pub fn read(&self, hash: ContentHash) -> io::Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.in_memory(hash) {
            return Ok(bytes.into());
        }
        let mut bytes = Vec::new();
        self.copy(hash, &mut bytes)?;
        Ok(bytes.into())
    }

    pub fn copy(&self, hash: ContentHash, output: &mut dyn Write) -> io::Result<()> {
        match (self.in_memory(hash), &self.store, self.on_disk.get(&hash)) {
            (Some(bytes), ..) => output.write_all(bytes),
            (None, Some(store), None) => store.copy(hash, output),
            (None, Some(store), Some(_)) if store.has_own_copy(hash) => store.copy(hash, output),
            (None, _, Some(open)) if copy_and_hash(open()?, output)? == hash => Ok(()),
            (None, _, Some(_)) => Err(io::Error::other("the file has changed meanwhile")),
            (None, None, None) => Err(io::Error::other("its content was not saved")),
        }
    }
}
