//! The paths that a pasted line may stand for. A terminal quotes a dragged folder for its shell, and so may a file manager.

use url::Url;

/// The paths to try, in order. The line as it stands comes first, since a name may hold quotes and backslashes itself.
pub fn readings(line: &str) -> Vec<String> {
    let readings =
        [Some(line.to_owned()), within_quotes(line), powershell_literal(line), shell_word(line), file_url(line)];
    readings.into_iter().flatten().collect()
}

/// The Windows console, and "Copy as path" in Explorer, add quotes and escape nothing.
fn within_quotes(line: &str) -> Option<String> {
    let inner = ['"', '\''].iter().find_map(|quote| line.strip_prefix(*quote)?.strip_suffix(*quote))?;
    Some(inner.to_owned())
}

/// VS Code gives PowerShell `& 'C:\Kim''s'`.
fn powershell_literal(line: &str) -> Option<String> {
    let inner = line.strip_prefix("& ").unwrap_or(line).strip_prefix('\'')?.strip_suffix('\'')?;
    Some(inner.replace("''", "'"))
}

/// macOS's Terminal gives `Kim\'s\ R\&D`, and the terminals of Linux give `'Kim'\''s R&D'`.
fn shell_word(line: &str) -> Option<String> {
    // There a backslash separates folders, and dropping it would name another folder.
    if cfg!(windows) {
        return None;
    }
    // The line has been trimmed, which took the escaped space from a name that ends with one.
    let [word] = shlex::split(&format!("{line} "))?.try_into().ok()?;
    Some(word)
}

/// Some terminals and file managers give a `file:` URL.
fn file_url(line: &str) -> Option<String> {
    let url = Url::parse(line).ok().filter(|url| url.scheme() == "file")?;
    url.to_file_path().ok()?.into_os_string().into_string().ok()
}
