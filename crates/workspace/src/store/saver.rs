//! Putting many contents into the store, from several threads and with few syncs.

use std::collections::HashSet;
use std::{io, mem};

use fastcdc::v2020::FastCDC;
use onputer_base::hash::ContentHash;
use parking_lot::Mutex;

use super::piece::{MAX_PIECE_BYTES, Piece};
use super::{Store, stored_size};

const MIN_PIECE_BYTES: usize = 16 * 1024;
const USUAL_PIECE_BYTES: usize = 64 * 1024;
/// Compressed contents wait in memory up to this size, and then share one transaction.
const BATCH_BYTES: usize = 8 * 1024 * 1024;

pub struct Saver<'a> {
    store: &'a Store,
    /// Which pieces a content lacks is known only for the generation in which that was asked.
    generation: u64,
    waiting: Mutex<Batch>,
    refused: Mutex<HashSet<ContentHash>>,
}

#[derive(Default)]
struct Batch {
    /// Each content, with those of its pieces that the store lacks.
    contents: Vec<(ContentHash, Vec<Piece>)>,
    bytes: usize,
}

impl<'a> Saver<'a> {
    pub(super) fn new(store: &'a Store) -> Self {
        Self { store, generation: store.generation(), waiting: Mutex::default(), refused: Mutex::default() }
    }

    pub fn add(&self, hash: ContentHash, bytes: &[u8]) {
        if self.store.has(hash) {
            return;
        }
        let Ok(pieces) = self.cut(hash, bytes) else {
            self.refused.lock().insert(hash);
            return;
        };
        let mut waiting = self.waiting.lock();
        waiting.bytes += pieces.iter().map(|piece| piece.data.len()).sum::<usize>();
        waiting.contents.push((hash, pieces));
        if waiting.bytes >= BATCH_BYTES {
            // The other threads fill the next batch meanwhile.
            let full = mem::take(&mut *waiting);
            drop(waiting);
            self.write(&full);
        }
    }

    /// Gives the contents that the store, or its disk, had no room for. All the others are durable.
    pub fn finish(self) -> HashSet<ContentHash> {
        self.write(&self.waiting.lock());
        self.refused.into_inner()
    }

    fn cut(&self, hash: ContentHash, bytes: &[u8]) -> io::Result<Vec<Piece>> {
        if bytes.len() <= MAX_PIECE_BYTES {
            return Ok(vec![Piece::compress(hash, bytes)?]);
        }
        let mut pieces = Vec::new();
        let mut list = Vec::new();
        for chunk in FastCDC::new(bytes, MIN_PIECE_BYTES, USUAL_PIECE_BYTES, MAX_PIECE_BYTES) {
            let part = &bytes[chunk.offset..chunk.offset + chunk.length];
            let part_hash = ContentHash::of(part);
            list.extend_from_slice(part_hash.as_bytes());
            if !self.store.has(part_hash) {
                pieces.push(Piece::compress(part_hash, part)?);
            }
        }
        pieces.push(Piece { is_list: true, ..Piece::compress(hash, &list)? });
        Ok(pieces)
    }

    fn write(&self, batch: &Batch) {
        if batch.contents.is_empty() {
            return;
        }
        let refused = self.store.change(self.generation, |database| {
            let mut refused = Vec::new();
            let mut room = self.store.free_bytes();
            for (hash, pieces) in &batch.contents {
                let needed: u64 = pieces.iter().map(|piece| stored_size(piece.data.len() as u64)).sum();
                if needed > room {
                    refused.push(*hash);
                    continue;
                }
                room -= needed;
                for piece in pieces {
                    piece.insert(database)?;
                }
            }
            Ok(refused)
        });
        let refused = refused.unwrap_or_else(|error| {
            tracing::warn!("files cannot be saved for undo: {error}");
            batch.contents.iter().map(|(hash, _)| *hash).collect()
        });
        self.refused.lock().extend(refused);
    }
}
