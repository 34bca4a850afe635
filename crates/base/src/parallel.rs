//! Spreading one call's work over the processors. Each call has threads of its own, so none queues behind another.

use std::mem;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use parking_lot::Mutex;

/// Past this many threads the disk or the memory, not the processor, is the limit.
const MAX_THREADS: usize = 12;
const MAX_OVERLAPPED_JOBS: usize = 16;

/// The number is kept, because asking for it takes several system calls on Linux.
static PROCESSORS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// Runs `work` once for each processor.
pub fn on_each_processor(work: impl Fn() + Sync) {
    on_threads(*PROCESSORS, work);
}

/// Runs `job` on each item, and gives the results in the order of the items.
pub fn map<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_on_threads(*PROCESSORS, items, job)
}

/// Works through a tree from the top, a level at a time. `job` gives its result and the items below its own.
/// An item's result comes before the results of those below it.
pub fn descend<T: Send + Sync, R: Send>(top: T, job: impl Fn(&T) -> (R, Vec<T>) + Sync) -> Vec<R> {
    let mut results = Vec::new();
    let mut level = vec![top];
    while !level.is_empty() {
        for (result, below) in map(&mem::take(&mut level), &job) {
            results.push(result);
            level.extend(below);
        }
    }
    results
}

/// Runs jobs that mostly wait for the disk side by side, so that they share the wait. Returns the first error.
pub fn overlapped<T: Sync, E: Send>(items: &[T], job: impl Fn(&T) -> Result<(), E> + Sync) -> Result<(), E> {
    map_on_threads(MAX_OVERLAPPED_JOBS, items, job).into_iter().collect()
}

fn map_on_threads<T: Sync, R: Send>(threads: usize, items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let results = Mutex::new(Vec::with_capacity(items.len()));
    on_threads(threads.min(items.len()), || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = job(item);
            results.lock().push((index, result));
        }
    });
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The calling thread is one of the `threads`.
fn on_threads(threads: usize, work: impl Fn() + Sync) {
    thread::scope(|scope| {
        for _ in 1..threads {
            // A helper that cannot be started leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, &work);
        }
        work();
    });
}
