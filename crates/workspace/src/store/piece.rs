//! A row of the table `pieces`.

use std::cell::RefCell;
use std::io;

use onputer_base::hash::ContentHash;
use rusqlite::{Connection, Result, Row, params};

pub const MAX_PIECE_BYTES: usize = 256 * 1024;
/// A list of this size names the pieces of some 130 GB.
pub const MAX_LIST_BYTES: usize = 64 * 1024 * 1024;
/// This is zstd's fastest level that still codes entropy. Source code shrinks to about a quarter.
const COMPRESSION_LEVEL: i32 = 1;

/// `data` is `size` bytes, compressed. Those of a list are the hashes of its parts, and its hash is that of their sum.
pub struct Piece {
    pub hash: ContentHash,
    pub is_list: bool,
    pub size: u32,
    pub data: Vec<u8>,
}

impl Piece {
    pub fn compress(hash: ContentHash, bytes: &[u8]) -> io::Result<Self> {
        thread_local! {
            /// Each thread keeps its context, since setting one up costs more than compressing a small file.
            static CONTEXT: RefCell<zstd::zstd_safe::CCtx<'static>> = RefCell::default();
        }
        let mut data = Vec::with_capacity(zstd::zstd_safe::compress_bound(bytes.len()));
        CONTEXT
            .with_borrow_mut(|context| context.compress(&mut data, bytes, COMPRESSION_LEVEL))
            .map_err(|code| io::Error::other(zstd::zstd_safe::get_error_name(code)))?;
        data.shrink_to_fit();
        Ok(Self { hash, is_list: false, size: bytes.len() as u32, data })
    }

    /// The row must begin with the table's four columns.
    pub fn from_row(row: &Row<'_>) -> Result<Self> {
        Ok(Self { hash: row.get::<_, [u8; 32]>(0)?.into(), is_list: row.get(1)?, size: row.get(2)?, data: row.get(3)? })
    }

    pub fn exists(database: &Connection, hash: ContentHash) -> Result<bool> {
        database.prepare_cached("SELECT 1 FROM pieces WHERE hash = ?")?.exists([hash.as_bytes()])
    }

    pub fn insert(&self, database: &Connection) -> Result<()> {
        let mut insert = database.prepare_cached("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?, ?)")?;
        insert.execute(params![self.hash.as_bytes(), self.is_list, self.size, self.data]).map(drop)
    }

    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        let max_bytes = if self.is_list { MAX_LIST_BYTES } else { MAX_PIECE_BYTES };
        zstd::bulk::decompress(&self.data, max_bytes.min(self.size as usize))
    }

    pub fn parts(&self) -> io::Result<Vec<ContentHash>> {
        Ok(self.bytes()?.as_chunks::<32>().0.iter().copied().map(ContentHash::from).collect())
    }

    pub fn matches_its_hash(&self) -> bool {
        self.bytes().is_ok_and(|bytes| ContentHash::of(bytes) == self.hash)
    }
}
