//! The texts and the refusals of the documents that have been read, by content.
//!
//! They are kept in memory, and also on the disk if there is a folder for them. Memory alone holds what is doubtful, and
//! lets a long document be paged and a long search go on when the disk is full or may not be used.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::hash::ContentHash;
use onputer_base::text::{Part, RowRun};
use parking_lot::Mutex;
use quick_cache::{Weighter, unsync};
use serde::Serialize;

use crate::disk_cache::DiskCache;
use crate::protocol::{self, Answer, Job};
use crate::{DocumentFacts, Refusal};

/// The cache takes this much memory. Texts are kept compressed, so it holds several times as much text.
const MAX_BYTES: u64 = 64 * 1024 * 1024;
const ENTRY_OVERHEAD_BYTES: usize = 512;
const FASTEST_COMPRESSION: i32 = 1;
/// An outcome that may be due to a busy computer is kept only long enough to let repeated searches get past its file.
const DOUBTFUL_LIFETIME: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Key {
    pub content: ContentHash,
    /// The same bytes give another text in another job, as an archive does when its names are read in another encoding.
    pub job: Job,
}

pub type Outcome = Result<(Arc<DocumentFacts>, String), Refusal>;

struct Entry {
    outcome: Result<(Arc<DocumentFacts>, Box<[u8]>), Refusal>,
    expires_at: Option<Instant>,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Arc<Entry>> for ByBytes {
    fn weight(&self, _: &Key, entry: &Arc<Entry>) -> u64 {
        let mut bytes = ENTRY_OVERHEAD_BYTES;
        if let Ok((facts, packed)) = &entry.outcome {
            bytes += packed.len() + facts.parts.row_runs.capacity() * size_of::<RowRun>();
            bytes += facts.parts.list.capacity() * size_of::<Part>();
            bytes += facts.parts.list.iter().flat_map(|part| &part.name).map(String::len).sum::<usize>();
        }
        bytes as u64
    }
}

pub struct Cache {
    /// A search passes over every document in turn, which would empty a cache that drops the least recently used. This
    /// kind keeps most of what it has.
    memory: Mutex<unsync::Cache<Key, Arc<Entry>, ByBytes>>,
    disk: Option<DiskCache>,
}

impl Cache {
    pub fn new(disk: Option<DiskCache>) -> Self {
        Self::holding(MAX_BYTES, disk)
    }

    fn holding(max_bytes: u64, disk: Option<DiskCache>) -> Self {
        Self { memory: Mutex::new(unsync::Cache::with_weighter(max_bytes, ByBytes)), disk }
    }

    pub fn get(&self, key: &Key) -> Option<Outcome> {
        if let Some(outcome) = self.in_memory(key) {
            return Some(outcome);
        }
        let outcome = from_file(&self.disk.as_ref()?.read(key).ok()?).ok()?;
        self.keep_in_memory(key.clone(), &outcome).ok()?;
        Some(outcome)
    }

    pub fn insert(&self, key: Key, outcome: &Outcome) -> io::Result<()> {
        if let Some(disk) = &self.disk
            && !is_doubtful(outcome)
            && let Err(error) = disk.write(&key, &to_file(outcome)?)
        {
            tracing::debug!("a document's text is not saved: {error}");
        }
        self.keep_in_memory(key, outcome)
    }

    pub fn tidy(&self, max_age: Duration) {
        if let Some(disk) = &self.disk {
            disk.sweep_if_due(max_age);
        }
    }

    fn in_memory(&self, key: &Key) -> Option<Outcome> {
        let entry = self.memory.lock().get(key)?.clone();
        if entry.expires_at.is_some_and(|time| time <= Instant::now()) {
            return None;
        }
        match &entry.outcome {
            Ok((facts, packed)) => {
                let text = String::from_utf8(zstd::decode_all(&packed[..]).ok()?).ok()?;
                Some(Ok((facts.clone(), text)))
            }
            Err(refusal) => Some(Err(refusal.clone())),
        }
    }

    fn keep_in_memory(&self, key: Key, outcome: &Outcome) -> io::Result<()> {
        let expires_at = if is_doubtful(outcome) { Some(Instant::now() + DOUBTFUL_LIFETIME) } else { None };
        let outcome = match outcome {
            Ok((facts, text)) => {
                Ok((facts.clone(), zstd::bulk::compress(text.as_bytes(), FASTEST_COMPRESSION)?.into_boxed_slice()))
            }
            Err(refusal) => Err(refusal.clone()),
        };
        self.memory.lock().insert(key, Arc::new(Entry { outcome, expires_at }));
        Ok(())
    }
}

fn is_doubtful(outcome: &Outcome) -> bool {
    match outcome {
        Ok((facts, _)) => facts.ran_out_of_time,
        Err(refusal) => matches!(refusal, Refusal::TooSlow | Refusal::TooCostly),
    }
}

/// A file is what the reader wrote, compressed. Its checksum shows up damage, and a write that was cut short or is
/// still going on.
fn to_file(outcome: &Outcome) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), FASTEST_COMPRESSION)?;
    encoder.include_checksum(true)?;
    writeln!(encoder, "{}", serde_json::to_string(&outcome.as_ref().map(|(facts, _)| facts))?)?;
    if let Ok((_, text)) = outcome {
        encoder.write_all(text.as_bytes())?;
    }
    encoder.finish()
}

fn from_file(bytes: &[u8]) -> io::Result<Outcome> {
    outcome_of(protocol::decode(zstd::decode_all(bytes)?)?)
}

pub fn outcome_of(answer: Answer<DocumentFacts>) -> io::Result<Outcome> {
    match answer {
        Ok((facts, text)) => Ok(Ok((Arc::new(facts), String::from_utf8(text).map_err(io::Error::other)?))),
        Err(refusal) => Ok(Err(refusal)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_passes_over_more_than_it_holds_stay_within_the_bound_and_still_hit() {
        let cache = Cache::holding(100 * ENTRY_OVERHEAD_BYTES as u64, None);
        let mut hits = 0;
        for _ in 0..3 {
            hits = 0;
            for key in
                (0..300).map(|number: u32| Key { content: ContentHash::of(number.to_le_bytes()), job: Job::Notebook })
            {
                match cache.get(&key) {
                    Some(_) => hits += 1,
                    None => cache.insert(key, &Err(Refusal::Scan)).unwrap(),
                }
            }
        }
        assert!((50..=100).contains(&hits), "{hits} hits");
    }
}
