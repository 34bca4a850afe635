//! The file that keeps both sides of a batch, unmasked, for undo and for rolling back after a crash.
//!
//! It is one line of JSON, then the stored bytes of each version in order. A new version leaves out the start and
//! the end that it shares with the old one.

use std::io;

use serde::{Deserialize, Serialize};

use crate::{
    change::{Batch, Change, Version},
    hash::ContentHash,
    id::OperationId,
};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Manifest {
    v: u32,
    changes: Vec<SavedChange>,
    new_folders: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct SavedChange {
    before: Option<SavedVersion>,
    after: Option<SavedVersion>,
}

#[derive(Serialize, Deserialize)]
struct SavedVersion {
    path: String,
    mode: Option<u32>,
    sha256: ContentHash,
    shared_start: usize,
    stored_bytes: usize,
    shared_end: usize,
}

pub fn encode<P: AsRef<str>>(batch: &Batch<P>) -> io::Result<Vec<u8>> {
    let mut parts = vec![&b"\n"[..]];
    let mut changes = Vec::new();
    for Change { before, after } in &batch.changes {
        let base = before.as_ref().map_or(&[][..], |before| &before.bytes);
        let before = before.as_ref().map(|before| save(before, &[], &mut parts));
        changes.push(SavedChange { before, after: after.as_ref().map(|after| save(after, base, &mut parts)) });
    }
    let mut file = serde_json::to_vec(&Manifest {
        v: FORMAT_VERSION,
        changes,
        new_folders: batch.new_folders.iter().map(|folder| folder.as_ref().to_owned()).collect(),
    })?;
    parts.into_iter().for_each(|part| file.extend_from_slice(part));
    Ok(file)
}

fn save<'a, P: AsRef<str>>(version: &'a Version<P>, base: &[u8], parts: &mut Vec<&'a [u8]>) -> SavedVersion {
    let Version { path, bytes, mode } = version;
    let is_same = |(left, right): &(&u8, &u8)| left == right;
    let shared_start = bytes.iter().zip(base).take_while(is_same).count();
    let shared_end =
        bytes[shared_start..].iter().rev().zip(base[shared_start..].iter().rev()).take_while(is_same).count();
    let stored = &bytes[shared_start..bytes.len() - shared_end];
    parts.push(stored);
    let sha256 = ContentHash::of(bytes);
    SavedVersion {
        path: path.as_ref().to_owned(),
        mode: *mode,
        sha256,
        shared_start,
        stored_bytes: stored.len(),
        shared_end,
    }
}

/// `None` unless every version comes back with the hash it was saved with.
pub fn decode(id: OperationId, file: &[u8]) -> Option<Batch<String>> {
    let (manifest, mut rest) = file.split_at(memchr::memchr(b'\n', file)? + 1);
    let manifest = serde_json::from_slice::<Manifest>(manifest).ok().filter(|manifest| manifest.v == FORMAT_VERSION)?;
    let mut restore = |saved: Option<SavedVersion>, base: &[u8]| {
        let Some(saved) = saved else { return Some(None) };
        let (start, end) = (base.get(..saved.shared_start)?, &base[base.len().checked_sub(saved.shared_end)?..]);
        let bytes = [start, rest.split_off(..saved.stored_bytes)?, end].concat();
        (ContentHash::of(&bytes) == saved.sha256).then_some(Some(Version { path: saved.path, bytes, mode: saved.mode }))
    };
    let mut changes = Vec::new();
    for saved in manifest.changes {
        let before = restore(saved.before, &[])?;
        let after = restore(saved.after, before.as_ref().map_or(&[], |before| &before.bytes))?;
        changes.push(Change { before, after });
    }
    Some(Batch { id, changes, new_folders: manifest.new_folders })
}
