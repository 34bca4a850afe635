//! The limits on requests, which together bound the memory that they take: on one request's bytes and values, and on
//! the weight of all that are under way.

use std::sync::Arc;
use std::time::Duration;

use onputer_tools::json_values::{MAX_VALUES, TooManyValues, ValueCount};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub const MAX_REQUEST_BYTES: usize = 32 * 1024 * 1024;
/// A request's weight is its bytes, and this much for each of its values.
const VALUE_WEIGHT_BYTES: usize = 256;
/// Each line of its texts adds this much, because a patch is parsed line by line.
const LINE_WEIGHT_BYTES: usize = 16;
/// A patch with more lines is refused before it is parsed, so further lines add no weight.
const MAX_WEIGHED_LINES: usize = 500_000;
/// A request of up to this weight needs no share of the budget, so that ordinary calls never wait for large ones.
pub const MAX_LIGHT_BYTES: usize = 64 * 1024;
/// The weight of the heavier requests that may be under way at once.
const BUDGET_BYTES: usize = 64 * 1024 * 1024;
/// How long a request may wait for its share.
const WAIT_TIME: Duration = Duration::from_secs(20);

/// Why a request is not taken. Nothing of it has been done.
#[derive(Debug, thiserror::Error)]
pub enum Excess {
    #[error("the request is above the limit of {} MiB; send it in parts", MAX_REQUEST_BYTES >> 20)]
    Bytes,
    #[error("the request holds {0}; send it in parts")]
    Values(#[from] TooManyValues),
    #[error("other large requests are under way, so nothing was done; try again when they have returned")]
    Busy,
}

#[derive(Clone)]
pub struct Budget(Arc<Semaphore>);

/// A request's part of the budget, which goes back when this is dropped.
pub struct Share(Option<OwnedSemaphorePermit>);

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_BYTES)))
    }
}

/// A measure of the memory that a request takes. The memory is a few times as much.
#[derive(Clone, Copy)]
pub struct Weight(usize);

impl Weight {
    pub fn of(message: &[u8]) -> Result<Self, Excess> {
        // In JSON, every way to write a line break has a backslash.
        let lines = memchr::memchr_iter(b'\\', message).take(MAX_WEIGHED_LINES).count();
        Ok(Self::new(message.len(), ValueCount::of(message)?.0, lines))
    }

    /// The most that a request of this size can weigh. One that has yet to be read takes a share for this much, because
    /// two requests that each held a part and waited for more could wait for each other.
    pub fn at_most(bytes: usize) -> Self {
        Self::new(bytes, MAX_VALUES, bytes.min(MAX_WEIGHED_LINES))
    }

    fn new(bytes: usize, values: usize, lines: usize) -> Self {
        Self(bytes + values * VALUE_WEIGHT_BYTES + lines * LINE_WEIGHT_BYTES)
    }
}

impl Budget {
    pub async fn take(&self, Weight(weight): Weight) -> Result<Share, Excess> {
        if weight <= MAX_LIGHT_BYTES {
            return Ok(Share(None));
        }
        let permits = u32::try_from(weight).map_err(|_| Excess::Bytes)?;
        match tokio::time::timeout(WAIT_TIME, self.0.clone().acquire_many_owned(permits)).await {
            Ok(Ok(permit)) => Ok(Share(Some(permit))),
            Ok(Err(_)) | Err(_) => Err(Excess::Busy),
        }
    }
}

impl Share {
    /// Gives back what the request turns out not to need, once it has been read.
    pub fn shrink_to(&mut self, Weight(weight): Weight) {
        if let Some(permit) = &mut self.0 {
            drop(permit.split(permit.num_permits().saturating_sub(weight)));
        }
    }
}
