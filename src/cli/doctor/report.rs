//! The lines that `doctor` prints.

use std::env;
use std::process::ExitCode;

use onputer_base::redact::MASK;
use onputer_base::text::printable;

use crate::cli::probe::Finding;

#[derive(Default)]
pub struct Report {
    failures: usize,
    /// Texts that are never printed, each with what stands in its place.
    hidden: Vec<(String, &'static str)>,
}

impl Report {
    /// A report that can be shown to strangers. It hides the home folder's path, which holds the user's name.
    pub fn for_pasting() -> Self {
        let mut report = Self::default();
        if let Some(home) = env::home_dir().filter(|home| home.parent().is_some()) {
            report.hide(&home.to_string_lossy(), "~");
            report.hide(&onputer_base::platform::shown(&home), "~");
        }
        report
    }

    pub fn hide(&mut self, text: &str, stand_in: &'static str) {
        if !text.is_empty() {
            self.hidden.push((text.to_owned(), stand_in));
        }
    }

    pub fn hide_secrets(&mut self, secrets: &[String]) {
        secrets.iter().for_each(|secret| self.hide(secret, MASK));
    }

    /// Says whether the stage passed.
    pub fn stage(&mut self, name: &str, finding: Finding) -> bool {
        match &finding {
            Ok(seen) => self.pass(name, seen),
            Err(problem) => self.fail(name, problem),
        }
        finding.is_ok()
    }

    pub fn pass(&self, name: &str, seen: &str) {
        self.line("ok", name, seen);
    }

    pub fn fail(&mut self, name: &str, problem: &str) {
        self.line("FAIL", name, problem);
        self.failures += 1;
    }

    /// Prints what is neither a pass nor a failure.
    pub fn note(&self, name: &str, text: &str) {
        self.line("", name, text);
    }

    fn line(&self, mark: &str, name: &str, text: &str) {
        let mut text = text.to_owned();
        for (hidden, stand_in) in &self.hidden {
            text = text.replace(hidden, stand_in);
        }
        say!("{mark:4}  {name:8}  {}", printable(&text));
    }

    pub fn finish(self) -> ExitCode {
        if self.failures == 0 {
            say!("\nEverything works.");
            ExitCode::SUCCESS
        } else {
            say!("\nProblems: {}. Fix the first, then run this again.", self.failures);
            ExitCode::FAILURE
        }
    }
}
