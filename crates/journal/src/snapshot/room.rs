//! How much of the store one workspace may take, so that neither its photos nor another workspace leave it none.

use onputer_workspace::is_media_name;
use onputer_workspace::store::{LARGE_FILE_BYTES, Store};

use super::baseline::Baseline;

/// This part of the store is kept for documents and source, and is shared equally among the workspaces.
const KEPT_PART: u64 = 4;
/// A file above this size is treated like a photo or a video, whatever it is.
const MAX_DOCUMENT_BYTES: u64 = 64 * 1024 * 1024;

/// The room that there is at one moment, in bytes.
pub struct Room {
    /// What a workspace's documents and source must leave free.
    pub reserved: u64,
    for_documents: u64,
    for_media: u64,
    /// What the disk can spare for large files.
    for_large_files: u64,
}

impl Room {
    pub fn new(store: &Store, baseline: &Baseline, workspace_count: usize) -> Self {
        let free = store.free_bytes();
        let kept_for_all = store.max_bytes() / KEPT_PART;
        let kept_for_each = kept_for_all / workspace_count.max(1) as u64;
        let mut for_documents = free.saturating_sub(kept_for_all - kept_for_each);
        if for_documents < kept_for_each {
            let own_unused = kept_for_each.saturating_sub(saved_document_bytes(baseline));
            for_documents = for_documents.max(own_unused.min(free));
        }
        let on_disk = store.room_for_small_files();
        for_documents = for_documents.min(on_disk);
        Self {
            reserved: free - for_documents,
            for_documents,
            for_media: free.saturating_sub(kept_for_all).min(on_disk),
            for_large_files: store.room_for_large_files(),
        }
    }

    /// How much may be copied in all, if the last of it is such a file.
    pub fn for_file(&self, is_media: bool, bytes: u64) -> u64 {
        let room = if is_media || bytes > MAX_DOCUMENT_BYTES { self.for_media } else { self.for_documents };
        if bytes > LARGE_FILE_BYTES { room.min(self.for_large_files) } else { room }
    }
}

fn saved_document_bytes(baseline: &Baseline) -> u64 {
    let entries = baseline.listings.values().flat_map(|listing| &listing.entries);
    let sizes = entries.filter(|(name, _)| !is_media_name(name)).filter_map(|(_, entry)| Some(entry.node()?.size()));
    sizes.filter(|size| *size <= MAX_DOCUMENT_BYTES).sum()
}
