//! The `.undo` file of a record: what changed, unmasked, for undo and for rolling back after a crash.
//!
//! It is one line of JSON, then the contents that are not in the store. Each of those leaves out the start and the
//! end that it shares with the one before it. The log has the hash of the line, and the line has those of the contents.

use std::io;

use onputer_base::hash::ContentHash;
use onputer_workspace::change::{Change, Identity, Node, ObservedFacts, Reversal, Side};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
pub struct ChangeList {
    /// Its place among all records, in microseconds since 1970. onputer 0.4 kept none.
    pub order: Option<i64>,
    pub root: Option<Identity>,
    pub changes: Vec<Change<String>>,
    /// For an undo, the steps whose sum is `changes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reversals: Vec<Reversal>,
    #[serde(flatten)]
    pub observed: ObservedFacts,
}

#[derive(Serialize)]
struct Head<'a> {
    v: u32,
    #[serde(flatten)]
    change_list: &'a ChangeList,
    contents: Vec<Extent>,
}

/// Where one content is, in the bytes after the line.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Extent {
    sha256: ContentHash,
    shared_start: usize,
    stored_bytes: usize,
    shared_end: usize,
}

impl ChangeList {
    /// Every content that it names, each old version before its new one. Some may come twice.
    pub fn contents(&self) -> impl Iterator<Item = ContentHash> {
        let changes = self.changes.iter().chain(self.reversals.iter().map(|reversal| &reversal.change));
        changes.flat_map(Change::sides).filter_map(|side| side.node.content())
    }

    /// The file, and the hash of its first line.
    pub fn encode(&self, inline: &[(ContentHash, &[u8])]) -> io::Result<(Vec<u8>, ContentHash)> {
        let mut contents = Vec::new();
        let mut parts = Vec::new();
        let mut base = &[][..];
        for &(sha256, bytes) in inline {
            let is_same = |(left, right): &(&u8, &u8)| left == right;
            let shared_start = bytes.iter().zip(base).take_while(is_same).count();
            let shared_end =
                bytes[shared_start..].iter().rev().zip(base[shared_start..].iter().rev()).take_while(is_same).count();
            let stored = &bytes[shared_start..bytes.len() - shared_end];
            contents.push(Extent { sha256, shared_start, stored_bytes: stored.len(), shared_end });
            parts.push(stored);
            base = bytes;
        }
        let mut file = serde_json::to_vec(&Head { v: FORMAT_VERSION, change_list: self, contents })?;
        file.push(b'\n');
        let line_hash = ContentHash::of(&file);
        for part in parts {
            file.extend_from_slice(part);
        }
        Ok((file, line_hash))
    }

    /// Takes the file's first line.
    pub fn decode(line: &[u8]) -> io::Result<Self> {
        match version(line)? {
            1 => Ok(serde_json::from_slice::<FirstChangeList>(line)?.upgrade()),
            _ => Ok(serde_json::from_slice(line)?),
        }
    }
}

fn version(line: &[u8]) -> io::Result<u32> {
    #[derive(Deserialize)]
    struct Versioned {
        v: u32,
    }
    match serde_json::from_slice::<Versioned>(line)?.v {
        version @ 1..=FORMAT_VERSION => Ok(version),
        version => Err(io::Error::other(format!("it has format version {version}, which needs a newer onputer"))),
    }
}

/// Hands each content of a whole file to `take`. Fails unless all of them have the hash that they were saved with.
pub fn decode_contents(file: &[u8], mut take: impl FnMut(ContentHash, Vec<u8>)) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Extents {
        contents: Vec<Extent>,
    }
    let damaged = || io::Error::new(io::ErrorKind::InvalidData, "the saved originals are damaged");
    let (line, mut rest) = file.split_at(memchr::memchr(b'\n', file).ok_or_else(damaged)? + 1);
    let extents = match version(line)? {
        1 => serde_json::from_slice::<FirstChangeList>(line)?.extents(),
        _ => serde_json::from_slice::<Extents>(line)?.contents,
    };
    let mut base = Vec::new();
    for Extent { sha256, shared_start, stored_bytes, shared_end } in extents {
        let start = base.get(..shared_start).ok_or_else(damaged)?;
        let end = &base[base.len().checked_sub(shared_end).ok_or_else(damaged)?..];
        base = [start, rest.split_off(..stored_bytes).ok_or_else(damaged)?, end].concat();
        if ContentHash::of(&base) != sha256 {
            return Err(damaged());
        }
        take(sha256, base.clone());
    }
    Ok(())
}

/// Version 1 of the `.undo` file, which knew only files and kept every content in the file.
#[derive(Deserialize)]
struct FirstChangeList {
    changes: Vec<FirstChange>,
    new_folders: Vec<String>,
}

#[derive(Deserialize)]
struct FirstChange {
    before: Option<FirstSide>,
    after: Option<FirstSide>,
}

#[derive(Deserialize)]
struct FirstSide {
    path: String,
    mode: Option<u32>,
    #[serde(flatten)]
    extent: Extent,
}

impl FirstChangeList {
    fn extents(&self) -> Vec<Extent> {
        let sides = self.changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
        sides.map(|side| side.extent).collect()
    }

    /// The folders come last, so that the files keep the numbers by which their temporary files are named.
    fn upgrade(self) -> ChangeList {
        let side = |FirstSide { path, mode, extent }| {
            let size = [extent.shared_start, extent.stored_bytes, extent.shared_end]
                .iter()
                .fold(0_u64, |sum, part| sum.saturating_add(*part as u64));
            Side { path, node: Node::File { sha256: extent.sha256, size, mode, attributes: None } }
        };
        let files = self
            .changes
            .into_iter()
            .map(|change| Change { before: change.before.map(side), after: change.after.map(side) });
        let folders = self.new_folders.into_iter().map(|path| Change::at(path, None, Some(Node::folder(None))));
        ChangeList { changes: files.chain(folders).collect(), ..ChangeList::default() }
    }
}
