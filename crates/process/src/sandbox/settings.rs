//! Settings that a tool cannot do without, and that may hold a secret.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use onputer_base::redact::Redactor;
use regex::bytes::Regex;

const MAX_SETTINGS_BYTES: u64 = 1024 * 1024;

/// Gives `None` for a large file, for a link, and for anything that could keep a read waiting.
pub fn read_small_file(path: &Path) -> Option<String> {
    let metadata = path.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_SETTINGS_BYTES {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

/// Gives the file's text without the lines that hold a secret, or `None` if it has no such line.
pub fn without_secrets(file: &Path, redactor: &Redactor) -> Option<String> {
    // A key's name is enough here. Masking also wants a value that looks like a secret, and so misses a weak one.
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(token|password|secret|extraheader|_auth)[ \t]*=|://[^/\s:@]*:[^/\s@]+@")
            .expect("a test compiles it")
    });
    let text = read_small_file(file)?;
    let is_harmless = |line: &&str| !SECRET.is_match(line.as_bytes()) && redactor.mask(line) == *line;
    let kept: String = text.split_inclusive('\n').filter(is_harmless).collect();
    if kept == text { None } else { Some(kept) }
}
