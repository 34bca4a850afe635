//! Getting bytes onto the disk.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use uuid::Uuid;

use super::retry;

pub fn sync_file(path: &Path) -> io::Result<()> {
    // Windows flushes only through a handle that may write.
    super::sync_content(&fs::OpenOptions::new().write(true).open(path)?)
}

/// Replaces a file in one step with one that `create` makes.
pub fn replace_file(path: &Path, bytes: &[u8], create: fn(&Path) -> io::Result<fs::File>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let temporary = folder.join(format!(".onputer-{}.tmp", Uuid::new_v4()));
    let written = create(&temporary).and_then(|mut file| {
        file.write_all(bytes)?;
        super::sync(&file)?;
        drop(file);
        retry(|| fs::rename(&temporary, path), super::is_in_use)
    });
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written.and_then(|()| super::sync_folder(folder))
}
