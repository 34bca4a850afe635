//! The plain text of a result on the compact route.
//!
//! The first character of a line says whose it is, and other people's text never gets to choose it. Ours are `#` for a
//! heading, `!` for a warning or a cut, `>` for the way to go on, and a plain word. Theirs follows a line number, a
//! bar, a space or a diff's sign, and can break no line, since its control characters are shown as escapes.

use std::collections::BTreeMap;
use std::fmt::Display;

use onputer_base::hash::ContentHash;
use onputer_base::id::OperationId;
use onputer_base::text::{first_chars, printable};
use onputer_journal::log::Time;
use onputer_workspace::split;
use serde_json::Value;

const ID_DIGITS: usize = 8;
const HASH_DIGITS: usize = 12;
/// The rest of a reply's 40,000 bytes is for the pipeline's own notes.
const MAX_BYTES: usize = 38_000;
/// The room for the two warnings that `finish` may add.
const CLOSING_BYTES: usize = 200;
/// The room for those of our own lines that are kept from the part which is cut off.
const RESCUED_BYTES: usize = 2000;

/// Implemented by each tool's result, beside the tool.
pub trait Show {
    fn show(&self, page: &mut Page);
}

#[derive(Default)]
pub struct Page {
    text: String,
    /// The call that is being answered, if it is recorded.
    operation_id: Option<OperationId>,
    has_escapes: bool,
}

pub fn short_id(id: impl Display) -> String {
    first_chars(&id.to_string(), ID_DIGITS).to_owned()
}

pub fn short_hash(hash: ContentHash) -> String {
    first_chars(&hash.to_string(), HASH_DIGITS).to_owned()
}

/// A time to the minute, in a form that `since` accepts.
pub fn short_time(time: Time) -> String {
    time.0.strftime("%Y-%m-%dT%H:%MZ").to_string()
}

/// A number with its noun, as in `3 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A name as it can stand in a list with commas: quoted if it would otherwise be unclear where it ends.
pub fn listable(name: &str) -> String {
    if name.contains([',', '"']) || name.trim() != name { format!("{name:?}") } else { name.to_owned() }
}

/// Names with commas between them. One that could be taken for several is quoted.
pub fn comma_list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| listable(name)).collect();
    names.join(", ")
}

/// The text with one space in the place of each run of blanks and line breaks, and none at its ends.
pub fn single_spaced(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ")
}

impl Page {
    pub fn of(result: &(impl Show + ?Sized), operation_id: Option<OperationId>) -> String {
        let mut page = Self { operation_id, ..Self::default() };
        result.show(&mut page);
        page.finish(MAX_BYTES)
    }

    /// A page that goes on after a finished text.
    pub fn after(text: String) -> Self {
        Self { text: if text.is_empty() { text } else { text + "\n" }, ..Self::default() }
    }

    pub fn finish(mut self, max_bytes: usize) -> String {
        if self.text.len() > max_bytes - CLOSING_BYTES {
            self.cut(max_bytes - CLOSING_BYTES - RESCUED_BYTES);
        }
        if self.has_escapes {
            self.warn(r"Control characters are shown as escapes such as \r; the text has the characters themselves.");
        }
        self.text.pop();
        self.text
    }

    /// Results are sized as JSON, and prefixes and escapes can make their text longer. Our own last lines stay, since
    /// they hold the warnings and the way to go on.
    fn cut(&mut self, bytes: usize) {
        let rest = self.text.split_off(self.text.floor_char_boundary(bytes));
        if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.warn("This was too large, and text is missing from here on; ask for less at a time.");
        let is_ours = |line: &&str| line.starts_with(|first: char| "#!>".contains(first) || first.is_ascii_lowercase());
        let (_, whole_lines) = rest.split_once('\n').unwrap_or_default();
        let mut rescued = Vec::new();
        let mut room = RESCUED_BYTES;
        for line in whole_lines.split_inclusive('\n').rev().filter(is_ours) {
            if let Some(left) = room.checked_sub(line.len()) {
                room = left;
                rescued.push(line);
            }
        }
        self.text.extend(rescued.into_iter().rev());
    }

    fn push(&mut self, mark: &str, text: &str) {
        let shown = text.split('\t').map(printable).collect::<Vec<_>>().join("\t");
        self.has_escapes |= shown.len() != text.len();
        self.text.extend([mark, &shown, "\n"]);
    }

    /// The text must start with a word of ours, since nothing else marks the line as ours.
    pub fn line(&mut self, text: impl Display) {
        self.push("", &text.to_string());
    }

    pub fn heading(&mut self, text: impl Display) {
        self.push("# ", &text.to_string());
    }

    /// An entry of a list, which may start with anything.
    pub fn item(&mut self, text: impl Display) {
        self.push(" ", &text.to_string());
    }

    pub fn warn(&mut self, text: impl Display) {
        let text = text.to_string();
        let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
        self.push("! ", first);
        self.quote(rest);
    }

    pub fn warn_each(&mut self, warnings: &[String]) {
        for warning in warnings {
            self.warn(warning);
        }
    }

    pub fn next(&mut self, text: impl Display) {
        self.push("> ", &text.to_string());
    }

    /// Says that a list is empty, or has ended before `offset`.
    pub fn none(&mut self, things: &str, offset: usize) {
        self.line(if offset == 0 {
            format!("no {things}")
        } else {
            format!("no more {things}; `offset` is past the last")
        });
    }

    /// Says that a list goes on, if it does.
    pub fn more(&mut self, has_more: bool, next_offset: impl Display) {
        if has_more {
            self.next(format!("more from offset {next_offset}"));
        }
    }

    /// As `more`, for a list whose length is known.
    pub fn more_of(&mut self, total: usize, next_offset: usize) {
        if next_offset < total {
            self.next(format!("{} more from offset {next_offset}", total - next_offset));
        }
    }

    /// Says how many of a list are left out, if any.
    pub fn omitted(&mut self, number: usize, noun: &str) {
        if number > 0 {
            self.warn(format!("{} not shown", count(number, &format!("more {noun}"))));
        }
    }

    /// Writes other people's text, with a bar before each line.
    pub fn quote(&mut self, text: &str) {
        for line in text.lines() {
            self.push(if line.is_empty() { "|" } else { "| " }, line);
        }
    }

    /// Lines that each start with their number.
    pub fn numbered(&mut self, lines: &str) {
        for line in lines.split_terminator('\n').map(|line| line.strip_suffix('\r').unwrap_or(line)) {
            let is_blank = line.split_once(' ').is_some_and(|(_, text)| text.is_empty());
            self.push("", if is_blank { line.trim_end() } else { line });
        }
    }

    /// A unified diff, less the lines of Git's headers that only repeat the file's name.
    pub fn diff(&mut self, diff: &str) {
        let lines: Vec<_> = diff.split_terminator('\n').collect();
        for part in lines.chunk_by(|_, next| !next.starts_with("diff --") && !next.starts_with("@@")) {
            if part[0].starts_with("diff --") {
                self.diff_header(part);
            } else {
                self.hunk(part);
            }
        }
    }

    fn diff_header(&mut self, lines: &[&str]) {
        for line in lines {
            if !["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) {
                self.push(if line.starts_with(char::is_alphabetic) { "" } else { "| " }, line);
            }
        }
    }

    fn hunk(&mut self, lines: &[&str]) {
        // A CR is shown only where the lines of a hunk differ in it.
        let is_all_crlf = lines.iter().all(|line| line.ends_with('\r') || line.starts_with(['@', '\\']));
        for line in lines {
            let line = if is_all_crlf { line.strip_suffix('\r').unwrap_or(line) } else { line };
            self.push(if line.starts_with(['+', '-', ' ', '@', '\\']) { "" } else { "| " }, line);
        }
    }

    /// One line for each folder, with its whole path. Each entry is a path, and what is to follow its name.
    pub fn by_folder<'a>(&mut self, entries: impl IntoIterator<Item = (&'a str, String)>) {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for (path, suffix) in entries {
            let (folder, name) = split(path);
            folders.entry(folder).or_default().push((path, listable(name) + &suffix));
        }
        for (folder, entries) in &folders {
            // A folder that has a line of its own need not be named in its parent's.
            let names: Vec<_> =
                entries.iter().filter(|(path, _)| !folders.contains_key(path)).map(|(_, name)| name.as_str()).collect();
            if !names.is_empty() {
                self.item(format!("{}/: {}", if folder.is_empty() { "." } else { folder }, names.join(", ")));
            }
        }
    }

    /// Names this call, for an undo.
    pub fn own_call(&mut self) {
        if let Some(id) = self.operation_id {
            self.line(format!("operation_id {}", short_id(id)));
        }
    }

    fn outline(&mut self, label: &str, value: &Value, indent: &str) {
        let inner: Vec<_> = match value {
            Value::Null => return,
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, item)| ((index + 1).to_string(), item)).collect()
            }
            Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), member)).collect(),
            Value::String(text) if text.is_empty() => return,
            Value::String(text) if text.contains('\n') => {
                self.item(format!("{indent}{label}:"));
                return self.quote(text);
            }
            Value::String(text) => return self.item(format!("{indent}{label}: {text}")),
            Value::Bool(_) | Value::Number(_) => return self.item(format!("{indent}{label}: {value}")),
        };
        if !inner.is_empty() {
            self.item(format!("{indent}{label}:"));
        }
        for (label, value) in inner {
            self.outline(&label, value, &format!("{indent} "));
        }
    }
}

/// For what has no type of ours: an OwnGit server's objects, and the results that earlier versions stored. Their ids
/// stay whole, and nulls and empty members are left out.
impl Show for Value {
    fn show(&self, page: &mut Page) {
        let Some(members) = self.as_object() else { return };
        for (key, member) in members {
            // An empty list at the top is the answer itself.
            match member.as_array() {
                Some(items) if items.is_empty() => page.item(format!("{key}: none")),
                _ => page.outline(key, member, ""),
            }
        }
    }
}
