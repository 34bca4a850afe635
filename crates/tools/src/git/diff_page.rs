//! A page of a Git diff.

use onputer_base::text;
use onputer_process::git::{ChangedFile, Diff, Repository, complete_section};
use schemars::JsonSchema;
use serde::Serialize;

use crate::output::budget;
use crate::output::page::{Page, Show};

const FILES_BYTES: usize = 6000;
const WITHHELD_BYTES: usize = 1500;
const DIFF_BYTES: usize = 25_000;

#[derive(Default, Serialize, JsonSchema)]
pub struct DiffPage {
    diff: String,
    pub truncated: bool,
    pub next_offset: usize,
    pub files: Vec<ChangedFile>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    files_omitted: usize,
    pub withheld_paths: Vec<String>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    withheld_omitted: usize,
    /// The page starts inside a line. The rest of that line has no diff sign, so it is quoted like any other text.
    #[serde(skip)]
    starts_within_a_line: bool,
}

impl Show for DiffPage {
    fn show(&self, page: &mut Page) {
        // A whole diff names every file by itself.
        if self.diff.is_empty() || self.truncated {
            for ChangedFile { path, old_path, status, additions, deletions } in &self.files {
                let from = old_path.as_ref().map(|old| format!("{old} to ")).unwrap_or_default();
                page.item(format!("{status} {from}{path} +{additions} -{deletions}"));
            }
            page.omitted(self.files_omitted, "file");
        }
        if self.starts_within_a_line {
            let (rest_of_line, lines) = self.diff.split_once('\n').unwrap_or((&self.diff, ""));
            page.quote(rest_of_line);
            page.diff(lines);
        } else {
            page.diff(&self.diff);
        }
        if !self.withheld_paths.is_empty() {
            page.warn(format!("private, so not in the diff: {}", self.withheld_paths.join(", ")));
        }
        page.omitted(self.withheld_omitted, "private file");
        page.more(self.truncated, self.next_offset);
    }
}

impl DiffPage {
    fn empty(mut withheld_paths: Vec<String>, offset: usize) -> Self {
        let shown_paths = budget::take_json(&withheld_paths, WITHHELD_BYTES).count();
        let withheld_omitted = withheld_paths.len() - shown_paths;
        withheld_paths.truncate(shown_paths);
        Self { next_offset: offset, withheld_paths, withheld_omitted, ..Self::default() }
    }

    /// The files from number `offset` on, with no diff.
    pub fn summary(repository: &Repository<'_>, Diff { sections, withheld_paths }: Diff, offset: usize) -> Self {
        let total = sections.len();
        let counted = sections.into_iter().skip(offset).map(|mut section| {
            complete_section(repository, &mut section);
            section.file
        });
        let files: Vec<_> = budget::take_json(counted, DIFF_BYTES).collect();
        let next_offset = total.min(offset + files.len());
        let files_omitted = total - next_offset;
        Self { files, files_omitted, truncated: files_omitted > 0, ..Self::empty(withheld_paths, next_offset) }
    }

    /// The page from character `offset` on.
    pub fn new(repository: &Repository<'_>, Diff { sections, withheld_paths }: Diff, offset: usize) -> Self {
        let mut page = Self { files_omitted: sections.len(), ..Self::empty(withheld_paths, offset) };
        let mut to_skip = offset;
        let mut room = DIFF_BYTES;
        let mut files_bytes = 0;
        for mut section in sections {
            if page.truncated && files_bytes > FILES_BYTES {
                break;
            }
            complete_section(repository, &mut section);
            let skipped = text::first_chars(&section.text, to_skip);
            to_skip -= skipped.chars().count();
            if !skipped.is_empty() && skipped.len() < section.text.len() {
                page.starts_within_a_line = !skipped.ends_with('\n');
            }
            if !page.truncated {
                room -= page.append(&section.text[skipped.len()..], room);
            }
            files_bytes += budget::serialized_bytes(&section.file) + 1;
            if files_bytes <= FILES_BYTES {
                page.files.push(section.file);
                page.files_omitted -= 1;
            }
        }
        page
    }

    /// Adds as much as fits, and says how much room that took.
    fn append(&mut self, text: &str, room: usize) -> usize {
        let mut part = budget::fit_json(text, room);
        if part.len() < text.len() {
            self.truncated = true;
            // A page ends on a whole line, unless one line fills it.
            match part.rfind('\n') {
                Some(end) => part = &part[..=end],
                None if !self.diff.is_empty() => part = "",
                None => {}
            }
        }
        self.next_offset += part.chars().count();
        self.diff.push_str(part);
        budget::json_bytes(part)
    }
}
