//! Spreading one call's work over the processors. Each call has threads of its own, so none queues behind another.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Past this many threads the disk or the memory, not the processor, is the limit.
const MAX_THREADS: usize = 12;
const MAX_OVERLAPPED_JOBS: usize = 16;

/// The number is kept, because asking for it takes several system calls on Linux.
static PROCESSORS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// Runs `work` once for each processor, but no more than `most` times.
pub fn on_each_processor(most: usize, work: impl Fn() + Sync) {
    thread::scope(|scope| {
        for _ in 1..PROCESSORS.min(most) {
            // A helper that cannot be started leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}

/// Runs `job` on each item, and gives the results in the order of the items.
pub fn map<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let results = Mutex::new(Vec::with_capacity(items.len()));
    on_each_processor(items.len(), || {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            done.push((index, job(item)));
        }
        results.lock().extend(done);
    });
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Works through a tree from the top, a level at a time. `job` gives its result and the items below its own.
/// An item's result comes before the results of those below it.
pub fn descend<T: Send, R: Send>(top: T, job: impl Fn(T) -> (R, Vec<T>) + Sync) -> Vec<R> {
    struct Progress<T, R> {
        waiting: VecDeque<T>,
        under_way: usize,
        results: Vec<R>,
    }
    let (result, below) = job(top);
    if below.is_empty() {
        return vec![result];
    }
    let progress = Mutex::new(Progress { waiting: below.into(), under_way: 0, results: vec![result] });
    let changed = Condvar::new();
    on_each_processor(MAX_THREADS, || {
        let mut progress = progress.lock();
        loop {
            changed.wait_while(&mut progress, |progress| progress.waiting.is_empty() && progress.under_way > 0);
            let Some(item) = progress.waiting.pop_front() else { return };
            progress.under_way += 1;
            // The other threads must not be left waiting for a job that has panicked.
            let done = MutexGuard::unlocked(&mut progress, || panic::catch_unwind(AssertUnwindSafe(|| job(item))));
            progress.under_way -= 1;
            changed.notify_all();
            let (result, below) = done.unwrap_or_else(|panic| panic::resume_unwind(panic));
            progress.waiting.extend(below);
            progress.results.push(result);
        }
    });
    progress.into_inner().results
}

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
        let mut result = work();
        for helper in helpers {
            result = result.and(helper.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
        result
    })
}
