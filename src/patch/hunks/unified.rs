//! Unified diffs, with or without Git's headers. A hunk's extent comes from its body; its counts only settle doubts.

use super::{FilePatch, Hunk, PatchError, anchor, checked_name, invalid, is_body, is_empty, stray};
use crate::text::diff;

pub fn is_marker(line: &str) -> bool {
    line.starts_with("diff --git ") || line.starts_with("+++ ")
}

struct Parser<'a, 'b> {
    lines: &'b [&'a str],
    at: usize,
}

pub fn parse<'a>(lines: &[&'a str]) -> Result<Vec<FilePatch<'a>>, PatchError> {
    let (mut parser, mut files) = (Parser { lines, at: 0 }, Vec::new());
    // Prose is skipped only where it cannot be a hunk's line that lost its first character.
    let mut may_be_prose = true;
    while let Some(line) = parser.line(0) {
        if line.starts_with("diff --git ") || parser.has_names_at(parser.at) {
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

    fn has_names_at(&self, index: usize) -> bool {
        matches!(self.lines.get(index..), Some([old, new, ..]) if old.starts_with("--- ") && new.starts_with("+++ "))
    }

    fn file(&mut self) -> Result<FilePatch<'a>, PatchError> {
        let (first, mut file) = (self.at, FilePatch::default());
        let git_names = self.line(0).and_then(|line| line.strip_prefix("diff --git "));
        let mut header = GitHeader::default();
        if let Some(names) = git_names {
            header = self.git_header(names)?;
            file.executable = header.executable;
        }
        let mut names = header.names.clone();
        if self.has_names_at(self.at) {
            let [old, new] = [0, 1].map(|ahead| name(&self.line(ahead).unwrap_or_default()[4..]));
            // A header that is complete by itself, such as a rename, may be followed by another file's names.
            let is_own = |given: &str, own: &str| given == "/dev/null" || bare(given) == bare(own) || given == own;
            if !header.is_complete() || (is_own(&old, &names.0) && is_own(&new, &names.1)) {
                names = (old, new);
                self.at += 2;
            }
        }
        let side = |name: &str, prefix, is_absent: bool| {
            (!is_absent && name != "/dev/null")
                .then(|| checked_name(name.strip_prefix(prefix).unwrap_or(name), first))
                .transpose()
        };
        // Equal names have no prefixes: they are in a folder that is really called `a` or `b`.
        let (old_prefix, new_prefix) = if names.0 == names.1 && git_names.is_some() { ("", "") } else { ("a/", "b/") };
        (file.old, file.new) =
            (side(&names.0, old_prefix, header.is_new)?, side(&names.1, new_prefix, header.is_deleted)?);
        if names.0 == names.1 && file.old.is_some() && file.new.is_some() && file.old != file.new {
            file.old = side(&names.0, "", false)?;
            file.new = file.old.clone();
        }
        loop {
            let gap = self.lines[self.at..].iter().take_while(|line| is_empty(line)).count();
            if !self.line(gap).is_some_and(|line| line.starts_with("@@")) {
                break;
            }
            self.at += gap;
            file.hunks.push(self.hunk(git_names.is_some(), file.old.is_none())?);
        }
        if file.hunks.is_empty()
            && self.line(0).is_some_and(|line| !line.trim_end_matches(['-', ' ']).is_empty() && is_body(line))
            && !self.has_names_at(self.at)
        {
            return Err(stray(self.lines, self.at));
        }
        file.check(first)
    }

    fn git_header(&mut self, names: &str) -> Result<GitHeader, PatchError> {
        let names = diff::git_header_names(names).ok_or_else(|| invalid(self.at, "`diff --git` needs two names"))?;
        let mut header = GitHeader { names, ..GitHeader::default() };
        loop {
            self.at += 1;
            let (index, line) = (self.at, self.line(0).unwrap_or_default());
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
                rest.split_once(' ').map(|(_, mode)| is_executable(mode)).transpose()?;
            } else if let Some(old) = starts(&["rename from "]) {
                (header.names.0, header.is_renamed) = (format!("a/{}", name(old)), true);
            } else if let Some(new) = starts(&["rename to "]) {
                header.names.1 = format!("b/{}", name(new));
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
        hunk.start = ranges.map(|(start, _)| start);
        hunk.anchors.extend(anchor(header).filter(|_| ranges.is_none()));
        let stated = ranges.map(|(_, counts)| counts);
        let first = self.at + 1;
        // Empty lines at the end are spacing, unless the counts take them in.
        let (mut counts, mut end) = ((0, 0), first);
        hunk.is_counted = stated == Some(counts);
        self.at = first;
        while let Some(line) = self.line(0).filter(|line| is_body(line)) {
            let is_counted = stated == Some(counts);
            let is_signature =
                line == "-- " && is_counted && self.line(1).is_some_and(|next| next.starts_with(char::is_numeric));
            if is_signature || self.starts_next_file(is_git, stated == Some((counts.0 + 1, counts.1 + 1))) {
                break;
            }
            if !line.starts_with('\\') {
                let is_added = line.starts_with('+') || (line.is_empty() && is_new_file);
                counts.0 += usize::from(!is_added);
                counts.1 += usize::from(!line.starts_with('-'));
            }
            self.at += 1;
            if !line.is_empty() || stated == Some(counts) {
                (end, hunk.is_counted) = (self.at, stated == Some(counts));
            }
        }
        hunk.read_body(self.lines, first..end, is_new_file)?;
        Ok(hunk)
    }

    /// `--- x` and `+++ y` may also be a removed `-- x` and an added `++ y`. A wrong call fails to match; it cannot
    /// write the wrong thing.
    fn starts_next_file(&self, is_git: bool, would_complete_hunk: bool) -> bool {
        if !self.has_names_at(self.at) {
            return false;
        }
        let [old, new] = [0, 1].map(|ahead| name(&self.line(ahead).unwrap_or_default()[4..]));
        let has_prefixes =
            (old.starts_with("a/") || old == "/dev/null") && (new.starts_with("b/") || new == "/dev/null");
        let next = self.line(2).unwrap_or_default();
        let has_hunk = next.starts_with("@@");
        !would_complete_hunk
            && if has_prefixes { has_hunk || next.is_empty() || !is_body(next) } else { has_hunk && !is_git }
    }
}

#[derive(Default)]
struct GitHeader {
    names: (String, String),
    executable: Option<bool>,
    is_new: bool,
    is_deleted: bool,
    is_renamed: bool,
}

impl GitHeader {
    fn is_complete(&self) -> bool {
        self.is_renamed || self.is_deleted || self.executable.is_some()
    }
}

/// A name ends at a tab, which a time stamp may follow.
fn name(text: &str) -> String {
    diff::unquote(text).map_or_else(|| text.split('\t').next().unwrap_or_default().trim().to_owned(), |(name, _)| name)
}

fn bare(name: &str) -> &str {
    name.strip_prefix("a/").or_else(|| name.strip_prefix("b/")).unwrap_or(name)
}

/// The old start, and both counts, of `@@ -3,4 +3,5 @@`.
fn ranges(header: &str) -> Option<(usize, (usize, usize))> {
    let mut words = header.trim_start_matches('@').split_whitespace();
    let mut range = |sign| {
        let range = words.next()?.strip_prefix(sign)?.trim_end_matches('@');
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse::<u32>().ok()? as usize, count.parse::<u32>().ok()? as usize))
    };
    let (old, new) = (range('-')?, range('+')?);
    Some((old.0, (old.1, new.1)))
}

pub fn start(header: &str) -> Option<usize> {
    ranges(header).map(|(start, _)| start)
}
