//! Unified diffs, with or without Git's headers. A hunk's extent comes from its body; its counts only settle doubts.

use onputer_base::text::diff;

use super::{FilePatch, Hunk, PatchError, anchor, checked_name, invalid, is_body, is_empty, stray};

pub fn is_marker(line: &str) -> bool {
    line.starts_with("diff --git ") || line.starts_with("+++ ")
}

struct Parser<'a, 'b> {
    lines: &'b [&'a str],
    at: usize,
}

pub fn parse<'a>(lines: &[&'a str]) -> Result<Vec<FilePatch<'a>>, PatchError> {
    let mut parser = Parser { lines, at: 0 };
    let mut files = Vec::new();
    // Prose is skipped only where it cannot be a hunk's line that lost its first character.
    let mut may_be_prose = true;
    while let Some(line) = parser.line(0) {
        if line.starts_with("diff --git ") || parser.is_at_names() {
            let file = parser.file()?;
            may_be_prose = file.hunks.last().is_none_or(|hunk| hunk.is_counted);
            files.push(file);
            continue;
        }
        may_be_prose |= ["```", "~~~", "diff ", "Index: ", "*** End Patch"].iter().any(|start| line.starts_with(start));
        let is_list_or_rule = line.starts_with("- ") || line.trim_end().bytes().all(|byte| byte == b'-');
        let is_change = line.starts_with(['+', '-']) && !is_list_or_rule && !files.is_empty();
        let is_instruction = ["@@", "Binary files ", "*** Begin Patch"].iter().any(|start| line.starts_with(start));
        if is_change || is_instruction || !(may_be_prose || line.trim().is_empty()) {
            return Err(stray(lines, parser.at));
        }
        parser.at += 1;
    }
    Ok(files)
}

impl<'a> Parser<'a, '_> {
    fn line(&self, ahead: usize) -> Option<&'a str> {
        self.lines.get(self.at + ahead).map(|line| line.strip_suffix('\r').unwrap_or(line))
    }

    /// Whether the next two lines are a `---` line and a `+++` line.
    fn is_at_names(&self) -> bool {
        matches!(self.lines.get(self.at..), Some([old, new, ..]) if old.starts_with("--- ") && new.starts_with("+++ "))
    }

    /// The names on the next two lines, if those are a `---` line and a `+++` line.
    fn names(&self) -> Option<Names> {
        let old = self.line(0)?.strip_prefix("--- ")?;
        let new = self.line(1)?.strip_prefix("+++ ")?;
        Some(Names { old: name(old), new: name(new) })
    }

    fn file(&mut self) -> Result<FilePatch<'a>, PatchError> {
        let first = self.at;
        let git_names = self.line(0).and_then(|line| line.strip_prefix("diff --git "));
        let is_git = git_names.is_some();
        let mut header = match git_names {
            Some(names) => self.git_header(names)?,
            None => Header::default(),
        };
        // A header that is complete by itself, such as a rename, may be followed by another file's names.
        if let Some(names) = self.names()
            && (!header.is_complete() || names.agree_with(&header.names))
        {
            header.names = names;
            self.at += 2;
        }
        let mut file = header.file_patch(is_git, first)?;
        loop {
            let gap = self.lines[self.at..].iter().take_while(|line| is_empty(line)).count();
            if !self.line(gap).is_some_and(|line| line.starts_with("@@")) {
                break;
            }
            self.at += gap;
            file.hunks.push(self.hunk(is_git, file.old.is_none())?);
        }
        if file.hunks.is_empty()
            && self.line(0).is_some_and(|line| !line.trim_end_matches(['-', ' ']).is_empty() && is_body(line))
            && !self.is_at_names()
        {
            return Err(stray(self.lines, self.at));
        }
        file.check(first)
    }

    fn git_header(&mut self, names: &str) -> Result<Header, PatchError> {
        let (old, new) =
            diff::git_header_names(names).ok_or_else(|| invalid(self.at, "`diff --git` needs two names"))?;
        let mut header = Header { names: Names { old, new }, ..Header::default() };
        loop {
            self.at += 1;
            let index = self.at;
            let line = self.line(0).unwrap_or_default();
            let is_executable = |mode: &str| match mode.trim() {
                "100644" => Ok(false),
                "100755" => Ok(true),
                _ => Err(invalid(index, "only modes 100644 and 100755 are supported, not links or submodules")),
            };
            let starts = |starts: &[&str]| starts.iter().find_map(|start| line.strip_prefix(start));
            if let Some(mode) = starts(&["new file mode ", "new mode "]) {
                header.executable = Some(is_executable(mode)?);
                header.is_new |= line.starts_with("new file");
            } else if let Some(mode) = starts(&["deleted file mode ", "old mode "]) {
                is_executable(mode)?;
                header.is_deleted |= line.starts_with("deleted");
            } else if let Some(rest) = starts(&["index "]) {
                if let Some((_, mode)) = rest.split_once(' ') {
                    is_executable(mode)?;
                }
            } else if let Some(old) = starts(&["rename from "]) {
                header.names.old = format!("a/{}", name(old));
                header.is_renamed = true;
            } else if let Some(new) = starts(&["rename to "]) {
                header.names.new = format!("b/{}", name(new));
            } else if starts(&["copy from ", "copy to "]).is_some() {
                return Err(invalid(index, "copies are not supported; write the copy as a new file"));
            } else if starts(&["GIT binary patch", "Binary files "]).is_some() {
                return Err(invalid(index, "binary patches are not supported"));
            } else if starts(&["similarity index ", "dissimilarity index "]).is_none() {
                return Ok(header);
            }
        }
    }

    fn hunk(&mut self, is_git: bool, is_new_file: bool) -> Result<Hunk<'a>, PatchError> {
        let mut hunk = Hunk { patch_line: self.at + 1, ..Hunk::default() };
        let header = self.line(0).unwrap_or_default();
        let ranges = ranges(header);
        if let Some(ranges) = ranges {
            hunk.start = Some(ranges.old_start);
        } else if let Some(anchor) = anchor(header) {
            hunk.anchors.push(anchor);
        }
        let is_stated = |counts: Counts| ranges.is_some_and(|ranges| ranges.counts == counts);
        self.at += 1;
        let first = self.at;
        let mut end = first;
        let mut counts = Counts::default();
        hunk.is_counted = is_stated(counts);
        while let Some(line) = self.line(0).filter(|line| is_body(line)) {
            // `git format-patch` ends a mail with `-- ` and Git's version.
            let is_signature = line == "-- "
                && is_stated(counts)
                && self.line(1).is_some_and(|next| next.starts_with(char::is_numeric));
            let would_complete_hunk = is_stated(Counts { old: counts.old + 1, new: counts.new + 1 });
            if is_signature || (!would_complete_hunk && self.starts_next_file(is_git)) {
                break;
            }
            if !line.starts_with('\\') {
                let is_added = line.starts_with('+') || (line.is_empty() && is_new_file);
                counts.old += usize::from(!is_added);
                counts.new += usize::from(!line.starts_with('-'));
            }
            self.at += 1;
            // Empty lines at the end are spacing, unless the counts take them in.
            if !line.is_empty() || is_stated(counts) {
                end = self.at;
                hunk.is_counted = is_stated(counts);
            }
        }
        hunk.read_body(self.lines, first..end, is_new_file)?;
        Ok(hunk)
    }

    /// Whether the next two lines name another file. `--- x` and `+++ y` may also be a removed `-- x` and an added `++
    /// y`. A wrong guess only makes the hunk fail to match; it cannot write the wrong thing.
    fn starts_next_file(&self, is_git: bool) -> bool {
        let Some(Names { old, new }) = self.names() else { return false };
        let has_prefixes =
            (old.starts_with("a/") || old == "/dev/null") && (new.starts_with("b/") || new == "/dev/null");
        let next = self.line(2).unwrap_or_default();
        let has_hunk = next.starts_with("@@");
        if has_prefixes { has_hunk || next.is_empty() || !is_body(next) } else { has_hunk && !is_git }
    }
}

/// A file's two names as the patch has them, with any `a/` and `b/`.
#[derive(Default)]
struct Names {
    old: String,
    new: String,
}

impl Names {
    /// Whether these names, from `---` and `+++` lines, are of the file that a Git header names.
    fn agree_with(&self, header: &Self) -> bool {
        let agree = |given: &str, own: &str| given == "/dev/null" || bare(given) == bare(own);
        agree(&self.old, &header.old) && agree(&self.new, &header.new)
    }
}

/// What the lines before a file's hunks say. A diff that is not Git's gives only the names.
#[derive(Default)]
struct Header {
    names: Names,
    executable: Option<bool>,
    is_new: bool,
    is_deleted: bool,
    is_renamed: bool,
}

impl Header {
    /// Whether the header describes a change that needs no hunk.
    fn is_complete(&self) -> bool {
        self.is_renamed || self.is_deleted || self.executable.is_some()
    }

    /// The file's patch, with its names checked and no hunks yet. `index` is the header's first line, for an error.
    fn file_patch<'a>(&self, is_git: bool, index: usize) -> Result<FilePatch<'a>, PatchError> {
        let Names { old, new } = &self.names;
        // Equal names have no prefixes: they are in a folder that is really called `a` or `b`.
        let (old_prefix, new_prefix) = if is_git && old == new { ("", "") } else { ("a/", "b/") };
        let mut file = FilePatch { executable: self.executable, ..FilePatch::default() };
        if !self.is_new && old != "/dev/null" {
            file.old = Some(checked_name(old.strip_prefix(old_prefix).unwrap_or(old), index)?);
        }
        if !self.is_deleted && new != "/dev/null" {
            file.new = Some(checked_name(new.strip_prefix(new_prefix).unwrap_or(new), index)?);
        }
        // In a diff that is not Git's, taking a prefix off only one of two equal names would make a move of them.
        if old == new && file.old.is_some() && file.new.is_some() && file.old != file.new {
            file.old = Some(checked_name(old, index)?);
            file.new = file.old.clone();
        }
        Ok(file)
    }
}

/// The name on a header line. Unless it is quoted, it ends at a tab, which a time stamp may follow.
fn name(text: &str) -> String {
    diff::unquote(text).map_or_else(|| text.split('\t').next().unwrap_or_default().trim().to_owned(), |(name, _)| name)
}

fn bare(name: &str) -> &str {
    name.strip_prefix("a/").or_else(|| name.strip_prefix("b/")).unwrap_or(name)
}

/// How many lines of the old file and of the new one a hunk covers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Counts {
    old: usize,
    new: usize,
}

/// What a header such as `@@ -3,4 +3,5 @@` states. The new start is of no use.
#[derive(Clone, Copy)]
struct Ranges {
    old_start: usize,
    counts: Counts,
}

fn ranges(header: &str) -> Option<Ranges> {
    let mut words = header.trim_start_matches('@').split_whitespace();
    let mut range = |sign| {
        let range = words.next()?.strip_prefix(sign)?.trim_end_matches('@');
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse::<u32>().ok()? as usize, count.parse::<u32>().ok()? as usize))
    };
    let (old_start, old) = range('-')?;
    let (_, new) = range('+')?;
    Some(Ranges { old_start, counts: Counts { old, new } })
}

pub fn start(header: &str) -> Option<usize> {
    ranges(header).map(|ranges| ranges.old_start)
}
