//! Saying what undo does not cover. One text serves the owner, in their language, and the model, in English.

use onputer_base::locale::Phrase;
use onputer_base::text::printable;
use onputer_journal::snapshot::{Gap, GapReason};

/// Such as "undo has no room to copy 750 files (3.0 GB) in photos/", with no full stop.
pub fn describe(gap: &Gap) -> Phrase {
    let more = if gap.has_more_places { ", …" } else { "" };
    let places = printable(&gap.places.join(", ")) + more;
    let files = match gap.bytes {
        0 => Phrase::new("gap-files-without-size"),
        bytes => Phrase::new("gap-files").with("size", size(bytes)),
    };
    let files = files.count(gap.files).with("places", places);
    Phrase::new("gap").with("reason", gap.reason).around("files", files)
}

/// The gaps that time or room would close. The others are named in `open_workspace`, and not after each command.
pub fn warnings_for_a_result(gaps: &[Gap]) -> Vec<String> {
    let can_close =
        |gap: &&Gap| matches!(gap.reason, GapReason::NoRoom | GapReason::NotCopiedYet | GapReason::BeingCopied);
    gaps.iter().filter(can_close).map(|gap| format!("As it began, {}.", describe(gap))).collect()
}

/// A size as a file manager shows it.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..1_000_000_000 => format!("{} MB", bytes / 1_000_000),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
