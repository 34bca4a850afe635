//! The times at which a change can be charged to a command with good reason.
//!
//! No system tells an ordinary program who wrote a file. But a command works when it has just started, when it has just
//! been given input, and just before it ends by itself; and work that begins then goes on for as long as one new file
//! follows another. A server that waits does none of that, so what changes beside it is uncertain.

use std::ops::RangeInclusive;

use onputer_workspace::TICK_NANOSECONDS;

use super::change_times::When;

const SECOND: i64 = 1_000_000_000;
/// How long a command counts as working after its start or after input.
pub const AFTER_START: i64 = 3 * SECOND;
pub const BEFORE_EXIT: i64 = 2 * SECOND;
/// The longest pause in a run of newly changed files.
pub const RUN_PAUSE: i64 = SECOND;
/// A command outlives a server that is killed by a moment. A burst of at least so many changes, with no longer pauses,
/// that goes on from its last sign of life is still its own.
const LAST_BURST_CHANGES: usize = 10;
const LAST_BURST_PAUSE: i64 = SECOND / 20;

/// All times are in nanoseconds since 1970.
#[derive(Clone)]
pub struct ActiveTimes {
    spans: Vec<RangeInclusive<i64>>,
    /// When the command started, and each time that it was given input or left children.
    starts_of_work: Vec<i64>,
    /// For a command that died with the server, when it was last known to be alive.
    died: Option<i64>,
    /// When files changed for the first time, in no span. A run of them may turn out to have led up to the exit.
    unexplained: Vec<i64>,
}

impl ActiveTimes {
    pub fn starting_at(start: i64) -> Self {
        let mut times = Self { spans: Vec::new(), starts_of_work: vec![start], died: None, unexplained: Vec::new() };
        // A file's time may have been rounded down.
        times.spans.push(start.saturating_sub(TICK_NANOSECONDS)..=start.saturating_add(AFTER_START));
        times
    }

    /// The command is being given input, or has left children that go on. A scan that began at `scanned_at` has just
    /// recorded what came before.
    pub fn note_start_of_work(&mut self, scanned_at: i64, now: i64) {
        self.spans.push(scanned_at..=now + AFTER_START);
        self.starts_of_work.push(now);
    }

    pub fn has_just_started_work(&self, time: i64) -> bool {
        self.starts_of_work.iter().any(|start| (start - TICK_NANOSECONDS..=start + AFTER_START).contains(&time))
    }

    /// A change at this time was the command's, so a run may go on from there.
    pub fn note_change(&mut self, time: i64) {
        self.spans.push(time..=time + RUN_PAUSE);
    }

    pub fn note_death(&mut self, last_alive: i64) {
        self.died = Some(last_alive);
    }

    /// Takes the times at which one scan's files changed for the first time, and follows the runs among them.
    pub fn note_new_changes(&mut self, times: &[When]) {
        let mut times = times.to_vec();
        times.sort_unstable_by_key(|when| (when.earliest, when.latest));
        self.follow_last_burst(&times);
        for When { earliest, latest } in times {
            match self.spans.iter_mut().find(|span| span.contains(&earliest)) {
                Some(span) if earliest == latest || span.contains(&latest) || latest - span.end() < RUN_PAUSE => {
                    *span = *span.start()..=(latest + RUN_PAUSE).max(*span.end());
                }
                Some(_) => {}
                None => self.unexplained.push(latest),
            }
        }
    }

    /// `times` are in order.
    fn follow_last_burst(&mut self, times: &[When]) {
        let Some(died) = self.died else { return };
        let dated: Vec<_> = times.iter().filter(|when| when.earliest == when.latest).map(|when| when.latest).collect();
        for burst in dated.chunk_by(|earlier, later| later - earlier <= LAST_BURST_PAUSE) {
            if let [first, .., last] = *burst
                && burst.len() >= LAST_BURST_CHANGES
                && (first - LAST_BURST_PAUSE..=last).contains(&died)
            {
                self.died = Some((last + 1).min(died + SECOND));
            }
        }
    }

    /// Notes that the command has ended by itself, and gives the span of its last work.
    pub fn note_exit(&mut self, exit: i64, now: i64) -> RangeInclusive<i64> {
        let mut start = exit - BEFORE_EXIT;
        self.unexplained.sort_unstable();
        while let Some(time) = self.unexplained.pop_if(|time| *time >= start) {
            start = start.min(time - RUN_PAUSE);
        }
        // It may be the input that ended it, as Ctrl-C ends a server, and then it was not at work before.
        let start = self.starts_of_work.last().map_or(start, |input| start.max(*input));
        self.spans.push(start..=now);
        start..=now
    }

    /// A change that has no time of its own counts if the command was working at either end of its interval. After a
    /// crash the interval may be long, so that holds only for a deletion, whose undo takes nothing away.
    pub fn explains(&self, when: When, is_deletion: bool) -> bool {
        self.contains(when.latest) || (self.contains(when.earliest) && (is_deletion || self.died.is_none()))
    }

    /// Whether the command was alive at that time.
    pub fn was_alive_at(&self, time: i64) -> bool {
        self.died.is_none_or(|died| time < died)
    }

    fn contains(&self, time: i64) -> bool {
        self.was_alive_at(time) && self.spans.iter().any(|span| span.contains(&time))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TENTH: i64 = SECOND / 10;

    fn at(tenths: i64) -> When {
        When { earliest: tenths * TENTH, latest: tenths * TENTH }
    }

    /// Gives those of the changes that are charged to a command which starts at 0. All times are in tenths of a second.
    fn charged(changes: &[i64], exit: Option<i64>) -> Vec<i64> {
        let mut times = ActiveTimes::starting_at(0);
        times.note_new_changes(&Vec::from_iter(changes.iter().copied().map(at)));
        if let Some(exit) = exit {
            times.note_exit(exit * TENTH, exit * TENTH);
        }
        changes.iter().copied().filter(|time| times.explains(at(*time), false)).collect()
    }

    #[test]
    fn a_run_of_changes_goes_on_from_the_start_until_its_first_pause() {
        assert_eq!(charged(&[1, 28, 36, 45, 60, 65], None), [1, 28, 36, 45]);
    }

    #[test]
    fn a_run_of_changes_leads_up_to_the_exit() {
        assert_eq!(charged(&[200, 350, 365, 374, 383], Some(400)), [365, 374, 383]);
    }

    #[test]
    fn only_a_burst_that_was_under_way_goes_on_after_a_death() {
        for (first, count, expected) in [(990, 20, 20), (990, 9, 2), (1100, 20, 0)] {
            let mut times = ActiveTimes::starting_at(0);
            times.note_death(SECOND);
            let milliseconds = (0..count).map(|index| (first + 5 * index) * 1_000_000);
            let burst: Vec<_> = milliseconds.map(|time| When { earliest: time, latest: time }).collect();
            times.note_new_changes(&burst);
            assert_eq!(burst.iter().filter(|when| times.explains(**when, false)).count(), expected);
        }
    }

    #[test]
    fn of_what_came_after_a_death_only_an_undated_deletion_is_charged() {
        let mut times = ActiveTimes::starting_at(0);
        times.note_death(10 * TENTH);
        let undated = When { earliest: 0, latest: 20 * TENTH };
        let verdicts = [(at(9), false), (at(11), false), (undated, false), (undated, true)];
        assert_eq!(verdicts.map(|(when, is_deletion)| times.explains(when, is_deletion)), [true, false, false, true]);
    }
}
