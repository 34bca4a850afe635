//! When a change was made, as far as the times of its file and its folder say.

use onputer_workspace::change::Change;
use onputer_workspace::store::LARGE_FILE_BYTES;
use onputer_workspace::{Stamp, TICK_NANOSECONDS, parents};

use super::baseline::Baseline;

/// The change was made between these two times, in nanoseconds since 1970. They are equal if the file itself says when.
#[derive(Clone, Copy, Debug)]
pub struct When {
    pub earliest: i64,
    pub latest: i64,
}

/// Dates the changes that one scan has found.
pub struct ChangeTimes<'a> {
    /// The baseline after the scan.
    pub baseline: &'a Baseline,
    pub root: Option<Stamp>,
    /// When the scan before began, and when this one ended.
    pub since: i64,
    pub now: i64,
}

impl ChangeTimes<'_> {
    pub fn of_change(&self, change: &Change<String>) -> When {
        let Some(path) = change.path() else { return self.whole_interval() };
        if change.after.is_none() {
            return self.by_folder(path);
        }
        let own_time = match self.baseline.get(path).map(|entry| entry.stamp) {
            // A folder's other times change with every file in it.
            Some(stamp) if change.is_about_folder() && change.before.is_none() => {
                self.plausible(stamp.identity.born).or(self.of_stamp(&stamp))
            }
            // The scan before may have passed over a large file that had only just been written, so its change can be
            // older than that scan.
            Some(stamp) if stamp.size > LARGE_FILE_BYTES => {
                self.of_stamp(&stamp).map(|time| time.min(stamp.changed.max(stamp.modified).max(stamp.identity.born)))
            }
            Some(stamp) => self.of_stamp(&stamp),
            None => None,
        };
        match own_time {
            Some(time) => When { earliest: time, latest: time },
            // Windows lists no time of last change, and a move or a copy keeps the others.
            None if change.before.is_none() || change.moved_from().is_some() => self.by_folder(path),
            None => self.whole_interval(),
        }
    }

    /// As `of_change`, for a path whose change is not on record.
    pub fn of_path(&self, path: &str) -> When {
        match self.baseline.get(path).and_then(|entry| self.of_stamp(&entry.stamp)) {
            Some(time) => When { earliest: time, latest: time },
            None => self.by_folder(path),
        }
    }

    /// A name comes or goes no later than the last change of the nearest folder above it.
    fn by_folder(&self, path: &str) -> When {
        let nearest =
            parents(path).find_map(|folder| self.baseline.get(folder).filter(|entry| entry.is_listed_folder()));
        let latest = nearest.map(|entry| entry.stamp).or(self.root).and_then(|stamp| self.of_stamp(&stamp));
        When { earliest: self.since, latest: latest.unwrap_or(self.now) }
    }

    fn of_stamp(&self, stamp: &Stamp) -> Option<i64> {
        // No program can set the time of the last change, so where there is one the others add nothing.
        if stamp.changed != 0 {
            return self.plausible(stamp.changed);
        }
        self.plausible(stamp.modified).max(self.plausible(stamp.identity.born))
    }

    /// A time outside the interval was set by a program, or comes from the clock of another computer.
    fn plausible(&self, time: i64) -> Option<i64> {
        let is_plausible = time > self.since.saturating_sub(TICK_NANOSECONDS) && time < self.now + TICK_NANOSECONDS;
        if is_plausible { Some(time.max(self.since).min(self.now)) } else { None }
    }

    fn whole_interval(&self) -> When {
        When { earliest: self.since, latest: self.now }
    }
}
