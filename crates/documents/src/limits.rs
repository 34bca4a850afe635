//! What reading one file may cost.

use std::time::Duration;

pub const MAX_MEMORY_BYTES: u64 = 1024 * 1024 * 1024;
/// A reader is ended after this long.
pub const TIME_LIMIT: Duration = Duration::from_secs(30);
/// After this long a reader stops at the next page or row, and gives what it has.
pub const WORK_TIME: Duration = Duration::from_secs(25);
pub const MAX_TEXT_BYTES: usize = 64 * 1024 * 1024;
