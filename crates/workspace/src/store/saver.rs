//! Putting many contents into the store, from several threads and with few syncs.

use std::{cell::RefCell, collections::HashSet, io, mem};

use fastcdc::v2020::FastCDC;
use parking_lot::Mutex;
use rusqlite::params;

use onputer_base::hash::ContentHash;

use super::{Piece, Store, stored_size};

const MIN_PIECE_BYTES: usize = 16 * 1024;
const USUAL_PIECE_BYTES: usize = 64 * 1024;
pub(super) const MAX_PIECE_BYTES: usize = 256 * 1024;
/// Compressed contents wait in memory up to this size, and then share one transaction.
const BATCH_BYTES: usize = 8 * 1024 * 1024;
/// This is zstd's fastest level that still codes entropy. Source code shrinks to about a quarter.
const COMPRESSION_LEVEL: i32 = 1;

pub struct Saver<'a> {
    store: &'a Store,
    waiting: Mutex<Batch>,
    refused: Mutex<HashSet<ContentHash>>,
}

#[derive(Default)]
struct Batch {
    /// Each content, with those of its pieces that the store lacks.
    contents: Vec<(ContentHash, Vec<Piece>)>,
    bytes: usize,
}

impl Store {
    pub fn saver(&self) -> Saver<'_> {
        Saver { store: self, waiting: Mutex::default(), refused: Mutex::default() }
    }
}

impl Saver<'_> {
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
            return Ok(vec![compress(hash, bytes)?]);
        }
        let mut pieces = Vec::new();
        let mut list = Vec::new();
        for chunk in FastCDC::new(bytes, MIN_PIECE_BYTES, USUAL_PIECE_BYTES, MAX_PIECE_BYTES) {
            let part = &bytes[chunk.offset..chunk.offset + chunk.length];
            let part_hash = ContentHash::of(part);
            list.extend_from_slice(part_hash.as_bytes());
            if !self.store.has(part_hash) {
                pieces.push(compress(part_hash, part)?);
            }
        }
        pieces.push(Piece { is_list: true, ..compress(hash, &list)? });
        Ok(pieces)
    }

    fn write(&self, batch: &Batch) {
        if batch.contents.is_empty() {
            return;
        }
        let refused = self.store.change(|database| {
            let mut insert = database.prepare_cached("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?, ?)")?;
            let mut refused = Vec::new();
            let mut room = self.store.free_bytes();
            for (hash, pieces) in &batch.contents {
                let needed: u64 = pieces.iter().map(|piece| stored_size(piece.data.len() as u64)).sum();
                if needed > room {
                    refused.push(*hash);
                    continue;
                }
                room -= needed;
                for Piece { hash, is_list, size, data } in pieces {
                    insert.execute(params![hash.as_bytes(), is_list, size, data])?;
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

fn compress(hash: ContentHash, bytes: &[u8]) -> io::Result<Piece> {
    thread_local! {
        /// Each thread keeps its context, since setting one up costs more than compressing a small file.
        static CONTEXT: RefCell<zstd::zstd_safe::CCtx<'static>> = RefCell::default();
    }
    let mut data = Vec::with_capacity(zstd::zstd_safe::compress_bound(bytes.len()));
    CONTEXT
        .with_borrow_mut(|context| context.compress(&mut data, bytes, COMPRESSION_LEVEL))
        .map_err(|code| io::Error::other(zstd::zstd_safe::get_error_name(code)))?;
    data.shrink_to_fit();
    Ok(Piece { hash, is_list: false, size: bytes.len() as u32, data })
}
