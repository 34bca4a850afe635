//! The contents that one write works with: some in memory, and the others in the store.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use onputer_base::hash::ContentHash;

use super::Store;

/// Once the contents in memory exceed this size, `keep` moves them into the store.
const COMFORTABLE_BYTES: usize = 32 * 1024 * 1024;

#[derive(Default)]
pub struct Contents {
    memory: HashMap<ContentHash, Vec<u8>>,
    memory_bytes: usize,
    store: Option<Arc<Store>>,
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
        match (self.in_memory(hash), &self.store) {
            (Some(bytes), _) => output.write_all(bytes),
            (None, Some(store)) => store.copy(hash, output),
            (None, None) => Err(io::Error::other("its content was not saved")),
        }
    }
}
