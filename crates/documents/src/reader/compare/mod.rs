//! Comparing two versions of a document.

mod alignment;
mod cells;
mod inventory;
mod sheets;

use std::collections::BTreeMap;

use onputer_base::text::Container;

use super::identify;
use crate::protocol::Answer;
use crate::{DocumentChanges, DocumentFacts, Feature, Format, Loss, Refusal};
use inventory::Inventory;

type Losses = BTreeMap<Feature, usize>;

/// The answer has the form of a document's, with the changes as JSON for its text, so that it is cached like one.
pub fn answer(versions: [&[u8]; 2], max_changes: usize) -> Answer<DocumentFacts> {
    let [old, new] = versions;
    let formats = [format_of(old)?, format_of(new)?];
    let mut losses = Losses::new();
    let mut changes = DocumentChanges::default();
    if formats.iter().all(|format| format.is_workbook()) {
        changes.workbook = sheets::compare(versions, formats, max_changes, &mut losses)?;
    }
    if formats[0] == formats[1]
        && let (Some(old), Some(new)) = (Inventory::of(old, formats[0]), Inventory::of(new, formats[1]))
    {
        losses.extend(old.losses_in(&new));
        changes.is_thorough = true;
    }
    losses.retain(|_, count| *count > 0);
    changes.losses = losses.into_iter().map(|(feature, count)| Loss { feature, count }).collect();
    let facts = DocumentFacts::new(formats[1]);
    Ok((facts, serde_json::to_vec(&changes).map_err(|cause| Refusal::damaged(formats[1], cause))?))
}

fn format_of(bytes: &[u8]) -> Result<Format, Refusal> {
    identify::format(bytes, Container::of(bytes).ok_or_else(|| Refusal::damaged("document", "it has no signature"))?)
}
