//! Changes that fall into a command's run of new files without belonging to it.
//!
//! A batch may fill one folder for many minutes, while the owner works in another. A command that goes from folder to
//! folder leaves each as it enters the next, so a change is a stray if the run goes on elsewhere both before and after it.

use std::collections::{BTreeSet, HashMap};

use onputer_workspace::stem_and_extension;

use super::active_times::RUN_PAUSE;

/// A file that the command has not been charged with before.
pub struct Arrival<'a> {
    pub path: &'a str,
    /// In nanoseconds since 1970.
    pub time: i64,
    /// The command had just started or been given input, or was about to end.
    pub is_beyond_doubt: bool,
}

#[derive(Default)]
pub struct Strays {
    /// When each place last had a change that was no stray.
    last_times: HashMap<String, i64>,
}

impl Strays {
    /// Takes the arrivals of one scan.
    pub fn find<'a>(&mut self, mut arrivals: Vec<Arrival<'a>>) -> BTreeSet<&'a str> {
        arrivals.sort_unstable_by_key(|arrival| arrival.time);
        let mut times_of_places = HashMap::<_, Vec<_>>::new();
        for arrival in &arrivals {
            times_of_places.entry(place(arrival.path)).or_default().push(arrival.time);
        }
        // The next change in a place, if it follows that time without a pause.
        let sequel = |place: &str, time: i64| {
            let times = times_of_places.get(place)?;
            times.get(times.partition_point(|other| *other <= time)).copied().filter(|next| next - time <= RUN_PAUSE)
        };
        let mut busy_until = self.last_times.iter().filter_map(|(place, time)| sequel(place, *time)).max();
        let mut strays = BTreeSet::new();
        for together in arrivals.chunk_by_mut(|left, right| left.time == right.time) {
            // Of those with one time, the run's own come first, since they show whether it goes on.
            together.sort_by_key(|arrival| !self.goes_on(arrival));
            for arrival @ &Arrival { path, time, is_beyond_doubt } in &*together {
                if is_beyond_doubt || self.goes_on(arrival) || busy_until.is_none_or(|until| until <= time) {
                    self.last_times.insert(place(path).to_owned(), time);
                    busy_until = busy_until.max(sequel(place(path), time));
                } else {
                    strays.insert(path);
                }
            }
        }
        strays
    }

    fn goes_on(&self, arrival: &Arrival<'_>) -> bool {
        self.last_times.get(place(arrival.path)).is_some_and(|last| arrival.time - last <= RUN_PAUSE)
    }
}

/// The folder at the top that a file lies in or, for a file at the top, its extension.
fn place(path: &str) -> &str {
    match path.find('/') {
        Some(slash) => &path[..=slash],
        None => stem_and_extension(path).1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Times are in tenths of a second, and each slice is one scan.
    fn strays(scans: &[&[(i64, &'static str)]]) -> Vec<&'static str> {
        let mut strays = Strays::default();
        let arrival = |&(tenths, path)| Arrival { path, time: tenths * RUN_PAUSE / 10, is_beyond_doubt: tenths < 30 };
        scans.iter().flat_map(|scan| strays.find(scan.iter().map(arrival).collect())).collect()
    }

    #[test]
    fn what_comes_between_two_files_of_a_run_is_a_stray() {
        let second = [(37, "notes.md"), (38, "src/a"), (39, "src/b"), (42, "out/3")];
        assert_eq!(strays(&[&[(28, "out/1"), (35, "out/2")], &second]), ["notes.md", "src/a", "src/b"]);
        assert_eq!(
            strays(&[&[(28, "out/1"), (35, "a.md"), (35, "out/2"), (35, "z.txt"), (40, "out/3")]]),
            ["a.md", "z.txt"]
        );
    }

    #[test]
    fn a_run_may_move_on_or_go_on_in_two_places() {
        assert_eq!(strays(&[&[(30, "a/1"), (35, "a/2"), (35, "README"), (36, "b/1"), (40, "b/2")]]), [""; 0]);
        assert_eq!(strays(&[&[(25, "a/1"), (26, "b/1"), (33, "a/2"), (34, "b/2"), (40, "a/3")]]), [""; 0]);
    }
}
