//! A command's output on its way to the observer, at a cost that is bounded however much of it there is.

mod cleaner;
mod escapes;
mod lines;
mod renderer;
mod terminal;
mod transcript;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem};

use onputer_base::text::last_bytes;

use self::terminal::Terminal;
use crate::Observer;

pub use self::{cleaner::Cleaner, escapes::without_escapes};

/// Once the observer is full, only this much of the end is looked at, so a noisy command runs at its own speed.
const OVERFLOW_BYTES: usize = 64 * 1024;
const OVERFLOW_INTERVAL: Duration = Duration::from_millis(100);
/// Unfinished text that stays the same for this long is stored, so that the owner sees it and a crash keeps it.
const STILL_INTERVAL: Duration = Duration::from_millis(500);
const END_BYTES: usize = 4000;

/// The last of the text that has been passed on, whether or not the observer could keep it.
#[derive(Clone, Default)]
pub struct OutputEnd {
    pub text: String,
    pub total_bytes: u64,
}

/// The output at one moment. Looking at it stores nothing.
pub struct OutputPreview {
    pub end: OutputEnd,
    /// The text that follows `end`, and may still be drawn again.
    pub unfinished: String,
    pub screen: Option<String>,
}

pub struct Output {
    observer: Arc<dyn Observer>,
    /// The cleaner is dropped once the output has ended.
    cleaner: Option<Cleaner>,
    has_room: bool,
    queue: VecDeque<Vec<u8>>,
    queued_bytes: usize,
    skipped_bytes: u64,
    /// When the program last wrote anything.
    pub fed_at: Option<Instant>,
    flushed_at: Instant,
    looked_at: Instant,
    pub end: OutputEnd,
    /// This number goes up whenever a preview may have changed.
    pub revision: u64,
    /// Whether the program has written since the last `publish`.
    has_news: bool,
    pub has_undecodable_bytes: bool,
    pub looks_like_utf16: bool,
    /// The first failure to record.
    error: Option<io::Error>,
}

impl Output {
    pub fn new(observer: Arc<dyn Observer>, cleaner: Cleaner) -> Self {
        Self {
            observer,
            cleaner: Some(cleaner),
            has_room: true,
            queue: VecDeque::new(),
            queued_bytes: 0,
            skipped_bytes: 0,
            fed_at: None,
            flushed_at: Instant::now(),
            looked_at: Instant::now(),
            end: OutputEnd::default(),
            revision: 0,
            has_news: false,
            has_undecodable_bytes: false,
            looks_like_utf16: false,
            error: None,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.fed_at = Some(Instant::now());
        self.has_news = true;
        if self.has_room {
            self.revision += 1;
            return self.pass(|cleaner| cleaner.feed(bytes));
        }
        self.queue.push_back(bytes.to_vec());
        self.queued_bytes += bytes.len();
        while let Some(old) = self.queue.pop_front_if(|old| self.queued_bytes - old.len() >= OVERFLOW_BYTES) {
            self.queued_bytes -= old.len();
            self.skipped_bytes += old.len() as u64;
        }
    }

    pub fn tick(&mut self) {
        if self.flushed_at.elapsed() >= OVERFLOW_INTERVAL {
            self.flush();
        }
        if self.looked_at.elapsed() >= STILL_INTERVAL {
            self.looked_at = Instant::now();
            self.pass_after_queue(Cleaner::take_still);
        }
    }

    /// Passes on all that a person would see now, finished or not.
    pub fn publish(&mut self) {
        self.pass_after_queue(Cleaner::take_unfinished);
        self.has_news = false;
    }

    /// Whether a caller who has read up to `position` would see anything new.
    pub fn has_news_after(&self, position: u64) -> bool {
        self.has_news || (self.has_room && self.end.total_bytes > position)
    }

    pub fn finish(&mut self) {
        self.pass_after_queue(Cleaner::finish);
        self.cleaner = None;
    }

    pub fn output_preview(&mut self) -> OutputPreview {
        let unfinished = self.cleaner.as_ref().map(Cleaner::peek_unfinished).unwrap_or_default();
        OutputPreview { end: self.end.clone(), unfinished, screen: self.screen() }
    }

    pub fn add_secrets(&mut self, secrets: &[String]) {
        if let Some(cleaner) = &mut self.cleaner {
            cleaner.add_secrets(secrets);
        }
    }

    pub fn screen(&mut self) -> Option<String> {
        self.cleaner.as_mut()?.screen()
    }

    /// Gives `None` for a pipe, and once the output has ended.
    pub fn terminal(&mut self) -> Option<&mut Terminal> {
        self.cleaner.as_mut()?.terminal()
    }

    pub fn recording_error(&self) -> Option<String> {
        self.error.as_ref().map(|error| format!("some output could not be recorded: {error}"))
    }

    /// Takes text that is clean and masked already.
    pub fn report(&mut self, text: &str) {
        if text.is_empty() && self.skipped_bytes == 0 {
            return;
        }
        self.revision += 1;
        let skipped_bytes = mem::take(&mut self.skipped_bytes);
        let before = if skipped_bytes == 0 { &self.end.text } else { "" };
        self.end.text = last_bytes(&[before, last_bytes(text, END_BYTES)].concat(), END_BYTES).to_owned();
        self.end.total_bytes += skipped_bytes + text.len() as u64;
        match self.observer.output(skipped_bytes, text) {
            Ok(has_room) => self.has_room = has_room,
            Err(error) => {
                self.has_room = false;
                self.error.get_or_insert(error);
            }
        }
    }

    fn pass(&mut self, take: impl FnOnce(&mut Cleaner) -> String) {
        if let Some(cleaner) = &mut self.cleaner {
            let text = take(cleaner);
            self.looks_like_utf16 = cleaner.looks_like_utf16;
            let has_undecodable_bytes = mem::take(&mut cleaner.has_undecodable_bytes);
            // Skipping cuts characters in half, which is no fault of the encoding.
            if has_undecodable_bytes && self.skipped_bytes == 0 {
                self.has_undecodable_bytes = true;
            }
            self.report(&text);
        }
    }

    fn pass_after_queue(&mut self, take: impl FnOnce(&mut Cleaner) -> String) {
        self.flush();
        self.pass(take);
    }

    fn flush(&mut self) {
        if self.queue.is_empty() {
            return;
        }
        if self.skipped_bytes > 0
            && let Some(cleaner) = &mut self.cleaner
        {
            self.skipped_bytes += cleaner.finish().len() as u64;
        }
        let queue = mem::take(&mut self.queue);
        self.pass(|cleaner| queue.iter().map(|bytes| cleaner.feed(bytes)).collect());
        self.revision += 1;
        self.queued_bytes = 0;
        self.flushed_at = Instant::now();
    }
}
