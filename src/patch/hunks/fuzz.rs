//! What `scripts/fuzz` runs on each input.

use super::{Patch, apply};

/// The input is a patch, a NUL, and the file to apply it to.
pub fn exercise(prefix: &str, input: &str) {
    let (patch, content) = input.split_once('\0').unwrap_or((input, "a\nb\r\na\n\nb"));
    let patch = [prefix, patch].concat();
    for file in Patch::parse(&patch).iter().flat_map(|patch| &patch.files) {
        if let Ok(patched) = apply(file, content) {
            let lines = |text: &str| text.split_inclusive('\n').count();
            let (added, removed) = file.counts();
            // An empty last line without a newline is no line at all.
            assert!((lines(content) + added).abs_diff(lines(&patched) + removed) <= 1, "a line was lost or made up");
        }
    }
}
