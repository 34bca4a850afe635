//! Every call of the history in order of time, and the stretches that they fall into.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use onputer_base::{
    access::Connection,
    hash::ContentHash,
    id::{OperationId, TaskId},
    parallel,
};

use crate::{
    activity::{Line, Outcome, Search, Work, line::Title},
    history::{History, Task, Unindexed},
    timeline::{ReversedChains, Timeline},
};

/// A call that begins this long after the one before it begins a new stretch.
const PAUSE: SignedDuration = SignedDuration::from_mins(15);
/// A stretch ends after this many calls, which bounds the work of showing it.
const MAX_STRETCH_CALLS: usize = 500;

/// Calls are ordered by the time at which they began. The other fields tell apart those that began at once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    time: Timestamp,
    task_id: TaskId,
    place_in_task: usize,
}

#[derive(Default)]
pub struct Ledger {
    lines: BTreeMap<Key, Entry>,
    /// A number for each pair of a workspace and a connection's id.
    parties: FxHashMap<(ContentHash, Option<String>), usize>,
    /// Automatic tasks in which an undo changed nothing, as a preview does. They have no lines.
    pub previews: FxHashSet<TaskId>,
    /// The path of each workspace that has a task.
    pub workspaces: FxHashMap<ContentHash, String>,
    /// By its id, each connection that has made a call, with the time of its latest.
    connections: FxHashMap<String, (Timestamp, Connection)>,
    reversed: FxHashMap<ContentHash, Arc<ReversedChains>>,
    /// The workspaces with an undo that `reversed` does not know of yet.
    with_new_undos: FxHashSet<ContentHash>,
}

/// A line, with a copy of what grouping needs from it. Fetching each of many lines from memory would take most of a
/// page's time.
struct Entry {
    party: usize,
    is_failure: bool,
    line: Arc<Line>,
}

/// The calls of one party from `first` to `last`.
struct Stretch<'a> {
    party: usize,
    first: &'a Key,
    last: &'a Key,
    calls: usize,
    has_failure: bool,
    is_sought: bool,
}

impl<'a> Stretch<'a> {
    /// A stretch that has yet to take its first call.
    fn beginning_at(key: &'a Key, party: usize) -> Self {
        Self { party, first: key, last: key, calls: 0, has_failure: false, is_sought: false }
    }

    fn goes_on_with(&self, next: &Key) -> bool {
        self.calls < MAX_STRETCH_CALLS && next.time.duration_since(self.last.time) < PAUSE
    }
}

/// What has changed in one task.
struct News {
    task_id: TaskId,
    workspace: ContentHash,
    workspace_path: String,
    is_preview: bool,
    lines: Vec<(Key, Line)>,
}

impl Ledger {
    pub(crate) fn catch_up(&mut self, history: &History, timeline: &Timeline) {
        let tasks = match history.take_eventful() {
            Unindexed::Changed(tasks) => tasks,
            Unindexed::All(tasks) => {
                *self = Self::default();
                tasks
            }
        };
        let read = |id: &TaskId| match history.peek(*id) {
            Ok(Some(task)) => self.news_of(&task),
            Ok(None) => None,
            Err(error) => {
                tracing::error!("{error}");
                None
            }
        };
        let mut all_news: Vec<_> = parallel::map(&tasks, read).into_iter().flatten().collect();
        // In this order, the lines come to lie in memory about as a search reads them.
        all_news.sort_by_cached_key(|news| news.lines.first().map(|(key, _)| *key));
        for news in all_news {
            self.take_in(news);
        }
        for workspace in std::mem::take(&mut self.with_new_undos) {
            match timeline.query(history, workspace, |view| view.reversed_chains()) {
                Ok(chains) => {
                    self.reversed.insert(workspace, chains.into());
                }
                Err(error) => {
                    tracing::warn!("the console cannot tell what is undone: {error}");
                    self.with_new_undos.insert(workspace);
                }
            }
        }
    }

    fn news_of(&self, task: &Task) -> Option<News> {
        let workspace = task.workspace_key()?;
        let outline = task.outline();
        let is_preview = match (&outline.title, &outline.calls[..]) {
            (None, [call]) => call.operation.name == "undo_changes" && call.has_ended() && call.parts.is_empty(),
            _ => false,
        };
        let title = outline.title.map(|text| Arc::new(Title::new(text)));
        let mut lines = Vec::new();
        for (place_in_task, call) in outline.calls.iter().enumerate() {
            let key = Key { time: call.operation.started_at.0, task_id: task.id(), place_in_task };
            if self.lines.get(&key).is_none_or(|known| !known.line.is_up_to_date_with(call)) {
                lines.push((key, Line::new(task, workspace, title.clone(), call)));
            }
        }
        Some(News { task_id: task.id(), workspace, workspace_path: outline.workspace_path, is_preview, lines })
    }

    fn take_in(&mut self, News { task_id, workspace, workspace_path, is_preview, lines }: News) {
        self.workspaces.insert(workspace, workspace_path);
        for (key, line) in lines {
            // An undo that a crash cut short has changed nothing either, but the owner should see it.
            if is_preview && line.outcome != Outcome::Unknown {
                self.previews.insert(task_id);
                self.lines.remove(&key);
                continue;
            }
            if line.is_undo() && line.has_changes() {
                self.with_new_undos.insert(workspace);
            }
            if let Some(connection) = &line.connection
                && self.connections.get(&connection.id).is_none_or(|(latest, _)| *latest < line.time)
            {
                self.connections.insert(connection.id.clone(), (line.time, connection.clone()));
            }
            let next = self.parties.len();
            let party = *self.parties.entry((workspace, line.connection_id().map(str::to_owned))).or_insert(next);
            self.lines.insert(key, Entry { party, is_failure: line.outcome.is_failure(), line: line.into() });
        }
    }

    /// Every connection that has made a call, the most recently used first.
    pub fn connections(&self) -> Vec<Connection> {
        let mut all: Vec<_> = self.connections.values().collect();
        all.sort_by_key(|(latest, _)| Reverse(*latest));
        all.into_iter().map(|(_, connection)| connection.clone()).collect()
    }

    /// Some of the stretches that hold a call which is sought, the latest first. `part` is told how many there are, and
    /// chooses the range.
    pub fn stretches(&self, search: &Search, part: impl FnOnce(usize) -> Range<usize>) -> Vec<Work> {
        let mut found = self.group(|line| search.finds_all() || search.finds(line));
        found.retain(|stretch| stretch.is_sought && (stretch.has_failure || !search.only_failures));
        found.sort_by_key(|stretch| Reverse(stretch.last.time));
        let part = part(found.len());
        found.iter().skip(part.start).take(part.len()).map(|stretch| self.work_of(stretch)).collect()
    }

    /// The stretch that holds a call.
    pub fn stretch(&self, id: OperationId) -> Option<Work> {
        let all = self.group(|line| line.call.operation_id == id);
        all.iter().find(|stretch| stretch.is_sought).map(|stretch| self.work_of(stretch))
    }

    /// The work of each of these tasks, in the order of the ids. An unknown task has no lines.
    pub fn tasks(&self, ids: &[TaskId]) -> Vec<Work> {
        let mut lines: FxHashMap<_, _> = ids.iter().map(|id| (*id, Vec::new())).collect();
        for (Key { task_id, .. }, Entry { line, .. }) in &self.lines {
            if let Some(own) = lines.get_mut(task_id) {
                own.push(line);
            }
        }
        ids.iter().map(|id| self.work(lines.remove(id).unwrap_or_default())).collect()
    }

    /// Some of the calls that changed a file. `part` is told how many there are, and chooses a range, counted from the
    /// latest. `path` must be in Unicode's composed form (NFC).
    pub fn changes_of(&self, workspace: ContentHash, path: &str, part: impl FnOnce(usize) -> Range<usize>) -> Work {
        let changed_it = |line: &&Arc<Line>| {
            line.workspace == workspace && line.paths.binary_search_by(|own| own.as_str().cmp(path)).is_ok()
        };
        let all: Vec<_> = self.lines.values().rev().map(|entry| &entry.line).filter(changed_it).collect();
        let part = part(all.len());
        self.work(all.into_iter().skip(part.start).take(part.len()).rev().collect())
    }

    /// Groups all calls into stretches. Only the times at which calls began count, so a stretch that is over never
    /// joins another later.
    fn group(&self, is_sought: impl Fn(&Line) -> bool) -> Vec<Stretch<'_>> {
        let mut stretches: Vec<Stretch<'_>> = Vec::new();
        // For each party, this holds the index of its latest stretch.
        let mut latest: Vec<Option<usize>> = vec![None; self.parties.len()];
        for (key, Entry { party, is_failure, line }) in &self.lines {
            let index = match latest[*party] {
                Some(index) if stretches[index].goes_on_with(key) => index,
                _ => {
                    stretches.push(Stretch::beginning_at(key, *party));
                    stretches.len() - 1
                }
            };
            latest[*party] = Some(index);
            let stretch = &mut stretches[index];
            stretch.last = key;
            stretch.calls += 1;
            stretch.has_failure |= is_failure;
            stretch.is_sought = stretch.is_sought || is_sought(line);
        }
        stretches
    }

    fn work_of(&self, stretch: &Stretch<'_>) -> Work {
        let entries = self.lines.range(stretch.first..=stretch.last).map(|(_, entry)| entry);
        self.work(entries.filter(|entry| entry.party == stretch.party).map(|entry| &entry.line).collect())
    }

    fn work(&self, lines: Vec<&Arc<Line>>) -> Work {
        let chains = lines.first().and_then(|line| self.reversed.get(&line.workspace)).cloned().unwrap_or_default();
        Work { lines: lines.into_iter().cloned().collect(), chains }
    }
}
