//! From a command's raw bytes to text that can be stored: decoded, as a person would read it, and masked.

use std::sync::Arc;

use encoding_rs::Decoder;
use onputer_base::redact::{Redactor, StreamMask};

use super::lines::Lines;
use super::renderer::Renderer;
use super::terminal::Terminal;
use super::transcript::{Transcript, common_lines};
use crate::ShellSettings;

/// A method that gives text gives what comes next in the stored output, so its result must not be dropped.
pub struct Cleaner {
    decoder: Decoder,
    pub has_undecodable_bytes: bool,
    pub looks_like_utf16: bool,
    renderer: Renderer,
    transcript: Transcript,
    /// The unfinished text at the last call of `take_still`.
    last_seen: String,
    mask: StreamMask,
}

impl Cleaner {
    pub fn new(shell_settings: ShellSettings, redactor: Arc<Redactor>) -> Self {
        Self {
            decoder: shell_settings.charset.new_decoder(),
            has_undecodable_bytes: false,
            looks_like_utf16: false,
            renderer: if shell_settings.has_terminal {
                Renderer::Terminal(Box::default())
            } else {
                Renderer::Pipe(Lines::default())
            },
            transcript: Transcript::default(),
            last_seen: String::new(),
            mask: StreamMask::new(redactor),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> String {
        self.decode_and_feed(bytes, false)
    }

    /// Gives the text that may still be drawn again, because somebody is looking now.
    pub fn take_unfinished(&mut self) -> String {
        let added = self.transcript.show(&self.renderer.unfinished());
        self.masked(&added)
    }

    /// Gives what `take_unfinished` would, and changes nothing.
    pub fn peek_unfinished(&self) -> String {
        self.mask.clone().push(&self.transcript.addition(&self.renderer.unfinished()))
    }

    /// Gives as much of the unfinished text as has not changed since the last call, apart from a progress bar.
    pub fn take_still(&mut self) -> String {
        let unfinished = self.renderer.unfinished();
        let is_still = unfinished == self.last_seen && !self.renderer.is_redrawing();
        let still = if is_still { &unfinished } else { common_lines(&unfinished, &self.last_seen) };
        let added = self.transcript.show(still);
        self.last_seen = unfinished;
        self.masked(&added)
    }

    /// Gives all that is left. What is fed after this is read as a new start.
    pub fn finish(&mut self) -> String {
        let decoded = self.decode_and_feed(&[], true);
        let added = self.transcript.show(&self.renderer.take_rest());
        let rest = decoded + &self.masked(&added) + &self.mask.finish();
        self.decoder = self.decoder.encoding().new_decoder_without_bom_handling();
        self.transcript = Transcript::default();
        rest
    }

    pub fn terminal(&mut self) -> Option<&mut Terminal> {
        match &mut self.renderer {
            Renderer::Pipe(_) => None,
            Renderer::Terminal(terminal) => Some(terminal),
        }
    }

    pub fn add_secrets(&mut self, secrets: &[String]) {
        self.mask.add_secrets(secrets);
    }

    /// What a full-screen program shows, masked.
    pub fn screen(&mut self) -> Option<String> {
        let screen = self.terminal()?.screen()?;
        Some(self.mask.redactor().mask_screen(&screen))
    }

    fn decode_and_feed(&mut self, bytes: &[u8], is_last: bool) -> String {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let (_, _, has_replaced) = self.decoder.decode_to_string(bytes, &mut text, is_last);
        self.has_undecodable_bytes |= has_replaced;
        if is_misread_utf16(&text, has_replaced) {
            self.looks_like_utf16 = true;
            // A NUL after a carriage return would seem to draw over the line.
            text.retain(|character| character != '\0');
        }
        let added = self.transcript.settle(self.renderer.feed(text));
        self.masked(&added)
    }

    fn masked(&mut self, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.mask.push(text) }
    }
}

/// In UTF-16, each ASCII character comes with a NUL. A list that NULs divide, as from `find -print0`, has far fewer.
fn is_misread_utf16(text: &str, has_undecodable_bytes: bool) -> bool {
    const RUN_BYTES: usize = 16;
    if !text.contains('\0') {
        return false;
    }
    let is_wide_ascii = |run: &[u8]| run.chunks(2).all(|unit| matches!(unit, [b' '..=b'~', 0]));
    text.contains("\r\0\n")
        || (has_undecodable_bytes && text.ends_with("\n\0"))
        || text.as_bytes().windows(RUN_BYTES).any(is_wide_ascii)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaner() -> Cleaner {
        Cleaner::new(ShellSettings::default(), Arc::new(Redactor::new([])))
    }

    #[track_caller]
    fn check(raw: &[u8], expected: &str) {
        for size in 1..=raw.len() {
            let mut cleaner = cleaner();
            let text: String = raw.chunks(size).map(|piece| cleaner.feed(piece)).collect();
            assert_eq!(text + &cleaner.finish(), expected, "in pieces of {size}");
        }
    }

    #[test]
    fn a_long_sequence_that_ends_is_dropped_whole() {
        let mut cleaner = cleaner();
        let raw = format!("a\x1b]52;c;{}\x07b", "A".repeat(100_000));
        assert_eq!(cleaner.feed(raw.as_bytes()) + &cleaner.finish(), "ab");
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

    #[test]
    fn only_the_last_drawing_of_a_line_is_kept() {
        check(b"first\n1%\r2%\r3%\nlast", "first\n3%\nlast");
        check(b"\r\x1b[K1%\r\x1b[K2%\r", "2%");
        check(b"a\r\nb\r\r\n\r\n", "a\r\nb\r\n\r\n");
        check("도는 중 |\x08/\x08끝\n\x08\x08x".as_bytes(), "도는 중 끝\nx");
    }

    #[test]
    fn a_line_is_dropped_only_if_it_looks_like_an_earlier_drawing() {
        check(b"Building 1/3\rBuilding 2/3\rBuilding 99%\rdone\n", "done\n");
        check(b"one.txt\r\x1b[Ktwo.txt\x1b[2K\rthree.txt\r         \rend\n", "end\n");
        check(b"\r 0 0 --:--\r 9 12k 0:01\r{\"id\":1}\r100 14k 0:02\n", " 9 12k 0:01\r{\"id\":1}\r100 14k 0:02\n");
        for kept in ["connecting to db\r:5432\r failed\n", "a,1\rb,2\rc,3", &format!("{}\r2\n", "1 ".repeat(200))] {
            check(kept.as_bytes(), kept);
        }
        check(b"\x1b[31m\x1b[Kfound\x1b[m\x1b[K\r\n", "found\r\n");
    }

    #[test]
    fn a_prompt_that_stands_still_is_given_but_a_slow_progress_bar_is_not() {
        for (raw, expected) in [("Go on? ", "Go on? "), ("1%\r", ""), ("\r1%", "")] {
            let mut cleaner = cleaner();
            assert_eq!(cleaner.feed(raw.as_bytes()) + &cleaner.take_still(), "");
            assert_eq!(cleaner.take_still(), expected);
        }
    }
}
