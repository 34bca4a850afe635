//! From a command's raw bytes to text that can be stored: decoded, without escape codes, masked.

mod escapes;

use std::{
    collections::VecDeque,
    io, mem,
    sync::Arc,
    time::{Duration, Instant},
};

use encoding_rs::{Decoder, UTF_8};

use self::escapes::EscapeFilter;
use super::{Observer, Sink, Stream};
use crate::redact::{Redactor, StreamMask};

/// Once the observer is full, only this much of the end is looked at, so a noisy command runs at its own speed.
const OVERFLOW_BYTES: usize = 64 * 1024;
const OVERFLOW_INTERVAL: Duration = Duration::from_millis(100);

struct Cleaner {
    decoder: Decoder,
    escapes: EscapeFilter,
    mask: StreamMask,
}

impl Cleaner {
    fn new(redactor: &Arc<Redactor>) -> Self {
        let decoder = UTF_8.new_decoder_with_bom_removal();
        Self { decoder, escapes: EscapeFilter::default(), mask: StreamMask::new(redactor.clone()) }
    }

    fn clean(&mut self, bytes: &[u8], is_last: bool) -> String {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(bytes, &mut text, is_last);
        let text = self.escapes.filter(text);
        let masked = if text.is_empty() { text } else { self.mask.push(&text) };
        if is_last { masked + &self.mask.finish() } else { masked }
    }
}

pub struct Output<'a> {
    observer: &'a dyn Observer,
    redactor: &'a Arc<Redactor>,
    cleaners: [Cleaner; 2],
    has_room: bool,
    queue: VecDeque<(Stream, Vec<u8>)>,
    queued_bytes: usize,
    skipped_bytes: u64,
    flushed_at: Instant,
    error: Option<io::Error>,
}

impl<'a> Output<'a> {
    pub fn new(observer: &'a dyn Observer, redactor: &'a Arc<Redactor>) -> Self {
        Self {
            observer,
            redactor,
            cleaners: [Cleaner::new(redactor), Cleaner::new(redactor)],
            has_room: true,
            queue: VecDeque::new(),
            queued_bytes: 0,
            skipped_bytes: 0,
            flushed_at: Instant::now(),
            error: None,
        }
    }

    fn pass(&mut self, stream: Stream, bytes: &[u8], is_last: bool) {
        let text = self.cleaners[stream as usize].clean(bytes, is_last);
        self.report(&text);
    }

    fn report(&mut self, text: &str) {
        if !text.is_empty() || self.skipped_bytes > 0 {
            let result = self.observer.output(mem::take(&mut self.skipped_bytes), text);
            self.has_room = matches!(result, Ok(true));
            self.error = self.error.take().or(result.err());
        }
    }

    fn flush(&mut self) {
        if self.skipped_bytes > 0 {
            self.cleaners = [Cleaner::new(self.redactor), Cleaner::new(self.redactor)];
        }
        let clean = |(stream, bytes): (Stream, Vec<u8>)| self.cleaners[stream as usize].clean(&bytes, false);
        let text: String = self.queue.drain(..).map(clean).collect();
        self.report(&text);
        (self.queued_bytes, self.flushed_at) = (0, Instant::now());
    }

    /// Returns the first failure to record.
    pub fn finish(mut self) -> Option<io::Error> {
        self.flush();
        self.pass(Stream::Out, &[], true);
        self.pass(Stream::Err, &[], true);
        self.error
    }
}

impl Sink for Output<'_> {
    fn chunk(&mut self, stream: Stream, bytes: &[u8]) {
        if self.has_room {
            return self.pass(stream, bytes, false);
        }
        self.queue.push_back((stream, bytes.to_vec()));
        self.queued_bytes += bytes.len();
        while let Some((_, old)) = self.queue.pop_front_if(|(_, old)| self.queued_bytes - old.len() >= OVERFLOW_BYTES) {
            self.queued_bytes -= old.len();
            self.skipped_bytes += old.len() as u64;
        }
    }

    fn tick(&mut self) {
        if !self.queue.is_empty() && self.flushed_at.elapsed() >= OVERFLOW_INTERVAL {
            self.flush();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(raw: &[u8], expected: &str) {
        let redactor = Arc::new(Redactor::new([]));
        for size in 1..=raw.len() {
            let mut cleaner = Cleaner::new(&redactor);
            let text: String = raw.chunks(size).map(|piece| cleaner.clean(piece, false)).collect();
            assert_eq!(text + &cleaner.clean(&[], true), expected, "in pieces of {size}");
        }
    }

    #[test]
    fn a_long_sequence_that_ends_is_dropped_whole() {
        let raw = format!("a\x1b]52;c;{}\x07b", "A".repeat(100_000));
        assert_eq!(Cleaner::new(&Arc::new(Redactor::new([]))).clean(raw.as_bytes(), true), "ab");
    }

    #[test]
    fn escape_codes_go_wherever_the_output_is_split() {
        check("\x1b[1;31m빨강\x1b[0m\x1b(B\r\n".as_bytes(), "빨강\r\n");
        check("a\x1b]0;제목\x07b\x1b]8;;http://x\x1b\\c".as_bytes(), "abc");
        check("a\x1b]stray\nnext\x1b한".as_bytes(), "astray\nnext한");
        check(b"a\x1bP1$qm\x1b\\b\x1b[?25l\x1b7c\x1b[1\nd", "abc\nd");
        check(b"a\x1bP error\nb\x1b]0;oops\x1b[31m here", "a error\nb0;oops here");
        check(b"bad \xff\xed\x95", "bad \u{fffd}\u{fffd}");
    }
}
