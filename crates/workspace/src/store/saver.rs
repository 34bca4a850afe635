//! Putting many contents into the store, from several threads and with few syncs.

use std::collections::HashSet;
use std::io::{self, Read};
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};

use fastcdc::v2020::StreamCDC;
use onputer_base::hash::{ContentHash, Hasher};
use parking_lot::Mutex;

use super::piece::{MAX_LIST_BYTES, MAX_PIECE_BYTES, Piece};
use super::{LARGE_FILE_BYTES, Store, stored_size};

const MIN_PIECE_BYTES: usize = 16 * 1024;
const USUAL_PIECE_BYTES: usize = 64 * 1024;
/// Compressed contents wait in memory up to this size, and then share one transaction.
const BATCH_BYTES: usize = 8 * 1024 * 1024;

pub struct Saver<'a> {
    store: &'a Store,
    /// Which pieces a content lacks is known only for the generation in which that was asked.
    generation: u64,
    /// How much of the store is to stay free.
    reserved_bytes: u64,
    waiting: Mutex<Batch>,
    has_copied_whole_files: AtomicBool,
    refused: Mutex<HashSet<ContentHash>>,
}

#[derive(Default)]
struct Batch {
    /// Each content, with those of its pieces that the store lacks.
    contents: Vec<(ContentHash, Vec<Piece>)>,
    bytes: usize,
}

impl<'a> Saver<'a> {
    pub(super) fn new(store: &'a Store, reserved_bytes: u64) -> Self {
        Self {
            store,
            generation: store.generation(),
            reserved_bytes,
            waiting: Mutex::default(),
            has_copied_whole_files: AtomicBool::new(false),
            refused: Mutex::default(),
        }
    }

    /// Whether a content of that size would fit even if it did not compress.
    pub fn has_room(&self, bytes: u64) -> bool {
        let mut room = self.store.free_bytes().saturating_sub(self.reserved_bytes);
        if bytes > LARGE_FILE_BYTES {
            room = room.min(self.store.room_for_large_files());
        }
        stored_size(bytes) <= room
    }

    pub fn add(&self, hash: ContentHash, bytes: &[u8]) {
        if self.store.has_piece(hash) {
            return;
        }
        let added = if bytes.len() <= MAX_PIECE_BYTES {
            Piece::compress(hash, bytes).map(|piece| self.enqueue(hash, vec![piece]))
        } else {
            self.add_in_pieces(bytes).map(drop)
        };
        if added.is_err() {
            self.refused.lock().insert(hash);
        }
    }

    /// Adds a content without having it in memory, and gives its hash. `is_media` says that it is best kept whole.
    pub fn add_stream(&self, source: impl Read, bytes: u64, is_media: bool) -> io::Result<ContentHash> {
        let source = source.take(bytes);
        if is_media && bytes > LARGE_FILE_BYTES {
            self.has_copied_whole_files.store(true, Ordering::Relaxed);
            self.store.whole_files.copy_in(source)
        } else {
            self.add_in_pieces(source)
        }
    }

    /// Gives the contents that the store, or its disk, had no room for. All the others are durable.
    pub fn finish(self) -> HashSet<ContentHash> {
        let refused = self.write(&self.waiting.lock());
        if self.has_copied_whole_files.into_inner()
            && let Err(error) = self.store.whole_files.sync()
        {
            tracing::warn!("a power cut could lose the latest copies for undo: {error}");
        }
        let mut all_refused = self.refused.into_inner();
        all_refused.extend(refused);
        all_refused
    }

    /// The pieces are written as they come, and their list last, so a content that is cut short is simply not there.
    fn add_in_pieces(&self, source: impl Read) -> io::Result<ContentHash> {
        let mut hasher = Hasher::default();
        let mut list = Vec::new();
        let mut pieces = Vec::new();
        let mut waiting_bytes = 0;
        let mut is_refused = false;
        for chunk in StreamCDC::new(source, MIN_PIECE_BYTES, USUAL_PIECE_BYTES, MAX_PIECE_BYTES) {
            let part = chunk.map_err(io::Error::from)?.data;
            hasher.update(&part);
            if is_refused {
                continue;
            }
            let part_hash = ContentHash::of(&part);
            list.extend_from_slice(part_hash.as_bytes());
            if !self.store.has_piece(part_hash) {
                let piece = Piece::compress(part_hash, &part)?;
                waiting_bytes += piece.data.len();
                pieces.push(piece);
            }
            if waiting_bytes >= BATCH_BYTES {
                let contents = vec![(part_hash, mem::take(&mut pieces))];
                is_refused = !self.write(&Batch { contents, bytes: mem::take(&mut waiting_bytes) }).is_empty();
            }
        }
        let hash = hasher.finish();
        if is_refused || list.len() > MAX_LIST_BYTES {
            self.refused.lock().insert(hash);
            return Ok(hash);
        }
        // A content of one piece is that piece, under the same hash.
        if list != hash.as_bytes() {
            pieces.push(Piece { is_list: true, ..Piece::compress(hash, &list)? });
        }
        self.enqueue(hash, pieces);
        Ok(hash)
    }

    fn enqueue(&self, hash: ContentHash, pieces: Vec<Piece>) {
        let mut waiting = self.waiting.lock();
        waiting.bytes += pieces.iter().map(|piece| piece.data.len()).sum::<usize>();
        waiting.contents.push((hash, pieces));
        if waiting.bytes >= BATCH_BYTES {
            // The other threads fill the next batch meanwhile.
            let full = mem::take(&mut *waiting);
            drop(waiting);
            let refused = self.write(&full);
            self.refused.lock().extend(refused);
        }
    }

    /// Gives the contents that were refused.
    fn write(&self, batch: &Batch) -> Vec<ContentHash> {
        if batch.contents.is_empty() {
            return Vec::new();
        }
        let refused = self.store.change(self.generation, |database| {
            let mut refused = Vec::new();
            let mut room = self.store.free_bytes().saturating_sub(self.reserved_bytes);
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
        refused.unwrap_or_else(|error| {
            tracing::warn!("files cannot be saved for undo: {error}");
            batch.contents.iter().map(|(hash, _)| *hash).collect()
        })
    }
}
