//! Placing records in time, with a clock that may be set wrongly and corrected.

use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;

use super::event::Time;

/// The clock is read twice for a record, for its order and for its line of the log. Readings that differ by less than
/// this say nothing about the clock.
pub const CLOCK_TOLERANCE_MICROSECONDS: i64 = 1_000_000;

/// When something happened. Both fields count microseconds since 1970, and they are equal unless the clock has once
/// been ahead.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct TimelinePoint {
    /// Its place among all records. Orders never go back, so they stay ahead of a clock that has been corrected.
    pub order: i64,
    /// What the clock said.
    pub time: i64,
}

impl TimelinePoint {
    /// `logged` is the time of the event that has this order.
    pub fn new(order: i64, logged: Time) -> Self {
        let logged = logged.0.as_microsecond();
        let is_ahead = order > logged + CLOCK_TOLERANCE_MICROSECONDS;
        Self { order, time: if is_ahead { logged } else { order } }
    }
}

/// Gives out orders.
#[derive(Default)]
pub struct OrderCounter(AtomicI64);

impl OrderCounter {
    /// The time in microseconds, but always later than the last order.
    pub fn next(&self) -> i64 {
        let now = now().as_microsecond();
        let last = self.0.update(Ordering::SeqCst, Ordering::SeqCst, |last| now.max(last + 1));
        now.max(last + 1)
    }

    pub fn go_on_after(&self, order: i64) {
        self.0.fetch_max(order, Ordering::SeqCst);
    }
}

/// The history's only clock. A test cannot set the system's, so a debug build lets it add some hours.
pub fn now() -> Timestamp {
    #[cfg(debug_assertions)]
    if let Some(hours) = std::env::var("ONPUTER_TEST_FAULT_CLOCK_HOURS").ok().and_then(|text| text.parse().ok()) {
        return Timestamp::now() + jiff::SignedDuration::from_hours(hours);
    }
    Timestamp::now()
}
