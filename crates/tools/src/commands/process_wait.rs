//! Waiting on a process until there is something to tell.

use std::thread;
use std::time::{Duration, Instant};

use onputer_base::id::ArtifactId;
use onputer_base::text::last_bytes;
use onputer_journal::log::{HistoryError, Task};
use onputer_process::{LiveStatus, OutputPreview, Process, ProcessProgress, TypedInput};
use schemars::JsonSchema;
use serde::Serialize;

use super::output_search::Search;

pub const DEFAULT_WAIT_SECONDS: usize = 5;
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A program that has shown a prompt, and then nothing for this long, probably waits for input.
const QUIET_AT_PROMPT: Duration = Duration::from_millis(400);
/// A program that takes input without a prompt, as cat does, has to be silent for this long.
const QUIET_WITHOUT_PROMPT: Duration = Duration::from_secs(2);
/// `git commit` leaves a child for a moment, to see whether the repository needs tidying. Reporting it would cost a call.
const BRIEF_CHILD_TIME: Duration = Duration::from_millis(300);
const PIECE_BYTES: u64 = 64 * 1024;

/// Why a wait ended.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Returned {
    Exit,
    Match,
    Quiet,
    Time,
}

pub struct Waited {
    /// `None` for a process that is known only from the history.
    pub live: Option<LiveStatus>,
    pub returned: Returned,
    pub matched: Option<String>,
}

pub struct Wait<'a> {
    pub task: &'a Task,
    pub output: ArtifactId,
    pub process: Option<&'a Process>,
    /// Where in the output the next thing to search is.
    pub position: u64,
    pub patience: Duration,
    /// What was typed, if the wait is for the answer to it.
    pub typed: Option<&'a TypedInput>,
}

impl Waited {
    pub fn for_the_end(process: Option<&Process>, patience: Duration) -> Self {
        let live = process.map(|process| wait_with_brief_children(process, patience));
        let has_ended = live.as_ref().is_none_or(|live| live.status.state.is_finished());
        Self { live, returned: if has_ended { Returned::Exit } else { Returned::Time }, matched: None }
    }
}

impl Wait<'_> {
    pub fn run(self, search: Option<Search>) -> Result<Waited, HistoryError> {
        match (search, self.process) {
            (Some(search), _) => self.until_match(search),
            (None, Some(process)) if process.has_terminal() => Ok(self.until_quiet(process)),
            (None, _) => Ok(Waited::for_the_end(self.process, self.patience)),
        }
    }

    fn until_quiet(&self, process: &Process) -> Waited {
        let began = Instant::now();
        let has_unread = process.has_news_after(self.position);
        loop {
            let progress = process.progress();
            if progress.has_ended {
                return self.conclude(Returned::Exit, None);
            }
            let is_quiet = match self.typed {
                Some(typed) => has_answered(&progress, typed),
                None => (has_unread || progress.wrote_at > Some(began)) && stands_at_prompt(&progress),
            };
            if is_quiet {
                return self.conclude(Returned::Quiet, None);
            }
            if began.elapsed() >= self.patience {
                return self.conclude(Returned::Time, None);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn until_match(mut self, mut search: Search) -> Result<Waited, HistoryError> {
        let deadline = Instant::now() + self.patience;
        let Some(process) = self.process else {
            let matched = self.search_stored(&mut search, u64::MAX, deadline)?;
            return Ok(self.conclude(if matched.is_some() { Returned::Match } else { Returned::Exit }, matched));
        };
        let mut searched_revision = None;
        loop {
            let progress = process.progress();
            if searched_revision != Some(progress.revision) {
                searched_revision = Some(progress.revision);
                if let Some(matched) = self.search_new(&mut search, &process.output_preview(), deadline)? {
                    return Ok(self.conclude(Returned::Match, Some(matched)));
                }
            }
            // What a successful command has left running in the background may still print the text.
            if progress.is_gone || progress.has_failed {
                return Ok(self.conclude(Returned::Exit, None));
            }
            if Instant::now() >= deadline {
                return Ok(self.conclude(Returned::Time, None));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn conclude(&self, returned: Returned, matched: Option<String>) -> Waited {
        Waited { live: self.process.map(|process| process.wait(Duration::ZERO)), returned, matched }
    }

    fn search_new(
        &mut self,
        search: &mut Search,
        output_preview: &OutputPreview,
        deadline: Instant,
    ) -> Result<Option<String>, HistoryError> {
        let OutputPreview { end, unfinished, screen } = output_preview;
        let unsearched_bytes = |position: u64| end.total_bytes.saturating_sub(position);
        if unsearched_bytes(self.position) > end.text.len() as u64
            && let Some(matched) = self.search_stored(search, end.total_bytes, deadline)?
        {
            return Ok(Some(matched));
        }
        // Past the size of an artifact, the end is all that is known of the output.
        let rest = last_bytes(&end.text, unsearched_bytes(self.position).try_into().unwrap_or(usize::MAX));
        self.position = self.position.max(end.total_bytes);
        Ok(search
            .take(rest)
            .or_else(|| search.peek(unfinished))
            .or_else(|| search.find_in(&self.new_part(screen.as_ref()?))))
    }

    /// The lines of a screen that were not on it before the typing.
    fn new_part(&self, screen: &str) -> String {
        let Some(before) = self.typed.and_then(|typed| typed.screen.as_ref()) else { return screen.to_owned() };
        screen.lines().filter(|line| !before.lines().any(|old| old == *line)).collect::<Vec<_>>().join("\n")
    }

    /// Searches the stored output up to `end`. A costly pattern may not get through all of it by the deadline, but even
    /// a call that does not wait is given one second.
    fn search_stored(
        &mut self,
        search: &mut Search,
        end: u64,
        deadline: Instant,
    ) -> Result<Option<String>, HistoryError> {
        let deadline = deadline.max(Instant::now() + Duration::from_secs(1));
        let end = end.min(self.task.artifact_bytes(self.output)?);
        while self.position < end && Instant::now() < deadline {
            let page = self.task.read_artifact(self.output, self.position, PIECE_BYTES.min(end - self.position))?;
            if page.content.is_empty() {
                break;
            }
            self.position = page.next_offset;
            if let Some(matched) = search.take(&page.content) {
                return Ok(Some(matched));
            }
        }
        Ok(None)
    }
}

fn wait_with_brief_children(process: &Process, patience: Duration) -> LiveStatus {
    let live = process.wait(patience);
    if !live.background_children {
        return live;
    }
    process.wait_for_children(patience.min(BRIEF_CHILD_TIME));
    process.wait(Duration::ZERO)
}

fn stands_at_prompt(progress: &ProcessProgress) -> bool {
    progress.is_at_prompt && progress.wrote_at.is_some_and(|moment| moment.elapsed() >= QUIET_AT_PROMPT)
}

fn has_answered(progress: &ProcessProgress, typed: &TypedInput) -> bool {
    match progress.wrote_at {
        // A program that has prompts is at work until it shows the next one.
        Some(moment) if moment > typed.at => {
            stands_at_prompt(progress) || (!typed.was_at_prompt && moment.elapsed() >= QUIET_WITHOUT_PROMPT)
        }
        _ => typed.at.elapsed() >= QUIET_WITHOUT_PROMPT,
    }
}
