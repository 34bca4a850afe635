//! The contents that one write works with: in memory, in the store, or still in the workspace.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;

use onputer_base::hash::{ContentHash, Hasher};

use super::Store;
use crate::lines::Hashing;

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
        if self.has(hash) {
            return;
        }
        let was_comfortable = self.memory_bytes <= COMFORTABLE_BYTES;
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

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    pub fn in_memory(&self, hash: ContentHash) -> Option<&[u8]> {
        self.memory.get(&hash).map(Vec::as_slice)
    }

    pub fn has(&self, hash: ContentHash) -> bool {
        self.memory.contains_key(&hash) || self.store.as_ref().is_some_and(|store| store.has(hash))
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
            (None, Some(store), Some(_)) if store.has(hash) => store.copy(hash, output),
            (None, _, Some(open)) if copy_and_hash(open()?, output)? == hash => Ok(()),
            (None, _, Some(_)) => Err(io::Error::other("the file has changed meanwhile")),
            (None, None, None) => Err(io::Error::other("its content was not saved")),
        }
    }
}

pub fn copy_and_hash(input: impl Read, output: &mut dyn Write) -> io::Result<ContentHash> {
    const BUFFER_BYTES: usize = 256 * 1024;
    let mut hasher = Hasher::default();
    io::copy(&mut io::BufReader::with_capacity(BUFFER_BYTES, Hashing(input, &mut hasher)), output)?;
    Ok(hasher.finish())
}
