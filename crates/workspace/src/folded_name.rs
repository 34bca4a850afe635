//! Comparing names as file systems do that ignore case and Unicode normalization.

use std::path::Path;

use unicode_normalization::UnicodeNormalization;

/// One spelling for all the names that some file system takes for the same.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    // Going through uppercase turns the long s and its kin into plain letters.
    let kept = name.nfc().filter(|character| !is_skipped_by_hfs(*character));
    kept.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

/// Each name of a path, folded.
pub fn folded_names(path: &Path) -> Vec<String> {
    path.iter().map(|name| fold(&name.to_string_lossy())).collect()
}

/// HFS+ passes over these characters when it compares names.
fn is_skipped_by_hfs(character: char) -> bool {
    matches!(character, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}')
}
