//! What `scripts/fuzz` runs on each input.

use super::{Kind, Patch, apply};

const MARK: &str = "\0";

/// The input is a patch, a NUL, and the file to apply it to.
pub fn exercise(prefix: &str, input: &str) {
    let (patch, content) = input.split_once('\0').unwrap_or((input, "a\nb\r\na\n\nb"));
    let patch = [prefix, patch].concat();
    let Ok(Patch { files }) = Patch::parse(&patch) else { return };
    for mut file in files {
        let Ok(patched) = apply(&file, content) else { continue };
        // An empty last line without a newline cannot be counted, so each added empty line is given a mark.
        for line in file.hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
            if line.kind == Kind::Added && line.text.is_empty() {
                line.text = MARK;
            }
        }
        let marked = apply(&file, content).expect("what a hunk adds does not decide where it goes");
        assert_eq!(marked.replace(MARK, ""), patched.replace(MARK, ""));
        let (added, removed) = file.counts();
        assert_eq!(lines(&marked) + removed, lines(content) + added, "a line was lost or made up");
    }
}

fn lines(text: &str) -> usize {
    text.split_inclusive('\n').count()
}
