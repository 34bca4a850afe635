//! Getting bytes onto the disk.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use uuid::Uuid;

/// Editors, indexers and virus scanners hold a file for a moment. These add up to about a second.
const RETRY_DELAYS_MS: [u64; 7] = [10, 20, 40, 80, 160, 320, 400];
const MAX_OVERLAPPED_JOBS: usize = 16;

/// Runs jobs that mostly wait for the disk side by side, so that they share the wait. Returns the first error.
pub fn overlapped<T: Sync, E: Send>(items: &[T], job: impl Fn(&T) -> Result<(), E> + Sync) -> Result<(), E> {
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            job(item)?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        // A helper that cannot be started leaves its share to the others.
        let helpers: Vec<_> = (1..items.len().min(MAX_OVERLAPPED_JOBS))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        helpers.into_iter().fold(work(), |result, helper| {
            result.and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}

pub fn sync_file(path: &Path) -> io::Result<()> {
    // Windows flushes only through a handle that may write.
    fs::OpenOptions::new().write(true).open(path)?.sync_data()
}

/// Replaces a file in one step with one that `create` makes.
pub fn replace_file(path: &Path, bytes: &[u8], create: fn(&Path) -> io::Result<fs::File>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let temporary = folder.join(format!(".onputer-{}.tmp", Uuid::new_v4()));
    let written = create(&temporary).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        drop(file);
        retry(|| fs::rename(&temporary, path), super::is_in_use)
    });
    if written.is_err() {
        let _ = fs::remove_file(&temporary);
    }
    written.and_then(|()| super::sync_folder(folder))
}

pub fn retry<T, E>(attempt: impl Fn() -> Result<T, E>, may_pass: impl Fn(&E) -> bool) -> Result<T, E> {
    for delay in RETRY_DELAYS_MS {
        match attempt() {
            Err(error) if may_pass(&error) => thread::sleep(Duration::from_millis(delay)),
            result => return result,
        }
    }
    attempt()
}
