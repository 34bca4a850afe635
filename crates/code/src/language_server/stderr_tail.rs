//! The end of a server's error output, which explains why it stopped.

use std::collections::VecDeque;
use std::mem;
use std::sync::LazyLock;

use regex::Regex;

const MAX_BYTES: usize = 300;

/// Keeps only whole lines. The rest of a line could begin inside a secret, which no rule would then mask.
#[derive(Default)]
pub struct StderrTail {
    lines: VecDeque<String>,
    unfinished_line: String,
    /// Whether the start of the current line has been dropped, so that its rest must be dropped too.
    is_in_dropped_line: bool,
}

impl StderrTail {
    pub fn add(&mut self, output: &str) {
        for piece in output.split_inclusive('\n') {
            if self.is_in_dropped_line || self.unfinished_line.len() + piece.len() > MAX_BYTES {
                self.is_in_dropped_line = true;
                self.unfinished_line.clear();
            } else {
                self.unfinished_line += piece;
            }
            if piece.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        self.is_in_dropped_line = false;
        let line = mem::take(&mut self.unfinished_line);
        if line.trim().is_empty() || is_of_a_backtrace(&line) {
            return;
        }
        self.lines.push_back(line);
        while self.lines.iter().map(String::len).sum::<usize>() > MAX_BYTES {
            self.lines.pop_front();
        }
    }

    pub fn text(&self) -> String {
        self.lines.iter().chain([&self.unfinished_line]).map(String::as_str).collect()
    }
}

/// Most runtimes print a backtrace after the cause, where it would push the cause out.
fn is_of_a_backtrace(line: &str) -> bool {
    static BACKTRACE: LazyLock<Regex> = LazyLock::new(|| {
        let of_rust = r"[Ss]tack backtrace:|note: .*RUST_BACKTRACE| +[0-9]+: | +at ";
        let of_node = " +at ";
        let of_llvm = " *#[0-9]+ 0x";
        let of_go = r"goroutine [0-9]+ |created by |[a-z0-9_./-]+\.[^ ]+\(.*\)\r?\n|\t.*\.go:[0-9]+";
        Regex::new(&format!("^({of_rust}|{of_node}|{of_llvm}|{of_go})")).expect("a test compiles it")
    });
    BACKTRACE.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(output: &str, expected: &str) {
        for (at, _) in output.char_indices() {
            let mut words = StderrTail::default();
            words.add(&output[..at]);
            words.add(&output[at..]);
            assert_eq!(words.text(), expected, "split at {at}");
        }
    }

    #[test]
    fn no_end_of_a_long_line_is_kept_wherever_the_output_is_split() {
        let long_line = format!("{} password=swordfish", "가".repeat(MAX_BYTES));
        check(&long_line, "");
        check(&format!("{long_line}\nout of memory\n"), "out of memory\n");
    }

    #[test]
    fn short_output_is_kept_whole() {
        check("first\nsecond", "first\nsecond");
    }

    #[test]
    fn the_latest_lines_are_kept() {
        check(&format!("first\n{}", "123456789\n".repeat(31)), &"123456789\n".repeat(30));
    }

    #[test]
    fn a_backtrace_does_not_push_the_cause_out() {
        for (heading, frame) in [
            ("\nStack backtrace:\n", "  12: tool::main\n             at ./src/main.rs:5:1\n"),
            ("", "    at Module._load (node:internal/modules/cjs/loader:1:2)\n"),
            ("", " #3 0x00007f00 (/usr/bin/clangd+0x10)\n"),
            ("\ngoroutine 1 [running]:\n", "example.org/tool.(*Server).run(0x1, {0x2, 0x3})\n\t/src/run.go:9 +0x1d\n"),
        ] {
            check(&format!("error: no such tool\n{heading}{}", frame.repeat(10)), "error: no such tool\n");
        }
    }
}
