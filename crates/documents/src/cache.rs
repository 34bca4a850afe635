//! The texts and the refusals of the documents that have been read, by content. It is in memory only.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::hash::ContentHash;
use onputer_base::text::{Part, RowRun};
use parking_lot::Mutex;
use quick_cache::{Weighter, unsync};

use crate::protocol::Job;
use crate::{DocumentFacts, Refusal};

/// The cache takes this much memory. Texts are kept compressed, so it holds several times as much text.
const MAX_BYTES: u64 = 64 * 1024 * 1024;
const ENTRY_OVERHEAD_BYTES: usize = 512;
const FASTEST_COMPRESSION: i32 = 1;
/// An outcome that may be due to a busy computer is kept only long enough to let repeated searches get past its file.
const DOUBTFUL_LIFETIME: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, PartialEq, Eq, Hash)]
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

/// A search passes over every document in turn, which would empty a cache that drops the least recently used. This
/// kind keeps most of what it has.
pub struct Cache(Mutex<unsync::Cache<Key, Arc<Entry>, ByBytes>>);

impl Default for Cache {
    fn default() -> Self {
        Self::holding(MAX_BYTES)
    }
}

impl Cache {
    fn holding(max_bytes: u64) -> Self {
        Self(Mutex::new(unsync::Cache::with_weighter(max_bytes, ByBytes)))
    }

    pub fn get(&self, key: &Key) -> Option<Outcome> {
        let entry = self.0.lock().get(key)?.clone();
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

    pub fn insert(&self, key: Key, outcome: &Outcome) -> io::Result<()> {
        let (outcome, is_doubtful) = match outcome {
            Ok((facts, text)) => {
                let packed = zstd::bulk::compress(text.as_bytes(), FASTEST_COMPRESSION)?;
                (Ok((facts.clone(), packed.into_boxed_slice())), facts.ran_out_of_time)
            }
            Err(refusal) => (Err(refusal.clone()), matches!(refusal, Refusal::TooSlow | Refusal::TooCostly)),
        };
        let expires_at = if is_doubtful { Some(Instant::now() + DOUBTFUL_LIFETIME) } else { None };
        self.0.lock().insert(key, Arc::new(Entry { outcome, expires_at }));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_passes_over_more_than_it_holds_stay_within_the_bound_and_still_hit() {
        let cache = Cache::holding(100 * ENTRY_OVERHEAD_BYTES as u64);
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
