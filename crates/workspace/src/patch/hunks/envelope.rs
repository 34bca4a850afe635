//! The `*** Begin Patch` dialect.

use super::{FilePatch, Hunk, PatchError, anchor, checked_name, invalid, is_body, is_empty, stray, unified};

const FILE_MARKERS: [&str; 3] = ["*** Add File:", "*** Update File:", "*** Delete File:"];

pub fn is_marker(line: &str) -> bool {
    FILE_MARKERS.iter().any(|marker| line.starts_with(marker))
}

/// Takes away the indentation that a patch, or only its last line, got from the code or the list that it stood in.
pub fn unindent(lines: &mut [&str]) {
    let speaks =
        |line: &&str| line.trim() == "*** Begin Patch" || is_marker(line.trim_start()) || unified::is_marker(line);
    let Some(first) = lines.iter().position(speaks) else { return };
    if unified::is_marker(lines[first]) {
        return;
    }
    let last = lines.iter().rposition(|line| line.trim() == "*** End Patch").filter(|last| *last > first);
    let end = last.map_or(lines.len(), |last| last + 1);
    let body = &mut lines[first..end];
    let Some(marker) = body.iter().find(|line| is_marker(line.trim_start())).copied() else { return };
    let indent = &marker[..marker.len() - marker.trim_start().len()];
    let is_frame = |line: &str| matches!(line.trim(), "" | "*** Begin Patch" | "*** End Patch");
    if body.iter().all(|line| line.starts_with(indent) || is_frame(line)) {
        for line in body.iter_mut() {
            *line = line.strip_prefix(indent).unwrap_or(line);
        }
    }
    // Only the last `*** End Patch` loses its indentation, since any earlier one is a line of context.
    if let Some(last) = last {
        lines[last] = lines[last].trim_start();
    }
}

/// `first` is the line of the first file's marker.
pub fn parse<'a>(lines: &[&'a str], first: usize) -> Result<Vec<FilePatch<'a>>, PatchError> {
    let mut is_open = lines[..first].iter().any(|line| line.trim() == "*** Begin Patch");
    if let Some(index) = lines[..first].iter().position(|line| line.starts_with("@@") || line.starts_with("*** Move")) {
        return Err(stray(lines, index));
    }
    let mut files = Vec::new();
    let mut at = first;
    // Prose may follow the end of the envelope, or of the code fence that stands in for one.
    let mut is_outside = false;
    while let Some(line) = lines.get(at).map(|line| line.trim_end()) {
        if is_marker(line) {
            files.push(file(lines, &mut at)?);
            is_outside = false;
            continue;
        }
        match line {
            "*** Begin Patch" => is_open = true,
            "*** End Patch" => {
                is_open = false;
                is_outside = true;
            }
            "" => {}
            _ if line.starts_with("```") && !is_open => is_outside = true,
            _ if is_outside && may_be_prose(line) => {}
            _ => return Err(stray(lines, at)),
        }
        at += 1;
    }
    if is_open {
        return Err(invalid(lines.len() - 1, "`*** End Patch` is missing, so the patch may have been cut short"));
    }
    Ok(files)
}

fn may_be_prose(line: &str) -> bool {
    !line.starts_with(['+', '@']) && !line.starts_with("*** ") && !unified::is_marker(line)
}

/// Reads one file's section, whose marker is at line `at`, and moves `at` past it.
fn file<'a>(lines: &[&'a str], at: &mut usize) -> Result<FilePatch<'a>, PatchError> {
    let first = *at;
    let (marker, name) = lines[first].split_once(':').unwrap_or_default();
    let name = checked_name(name.trim(), first)?;
    let is_new = marker == "*** Add File";
    let is_deleted = marker == "*** Delete File";
    let mut file = FilePatch {
        old: if is_new { None } else { Some(name.clone()) },
        new: if is_deleted { None } else { Some(name) },
        may_replace: is_new,
        ..FilePatch::default()
    };
    *at += 1;
    if !is_new
        && !is_deleted
        && let Some(new) = lines.get(*at).and_then(|line| line.strip_prefix("*** Move to:"))
    {
        file.new = Some(checked_name(new.trim(), *at)?);
        *at += 1;
    }
    loop {
        let mut hunk = Hunk { patch_line: *at + 1, ..Hunk::default() };
        let start = *at;
        while let Some(header) = lines.get(*at).filter(|line| line.starts_with("@@")) {
            hunk.start = unified::start(header);
            if hunk.start.is_none()
                && let Some(anchor) = anchor(header)
            {
                hunk.anchors.push(anchor);
            }
            *at += 1;
        }
        let body = *at;
        *at += lines[body..].iter().take_while(|line| is_body(line)).count();
        let end = *at - lines[body..*at].iter().rev().take_while(|line| is_empty(line)).count();
        hunk.read_body(lines, body..end, is_new)?;
        if lines.get(*at).is_some_and(|line| line.trim_end() == "*** End of File") {
            hunk.is_at_end = true;
            *at += 1;
        }
        // In this dialect, lines that are added with nothing to place them by go at the end.
        hunk.is_at_end |= hunk.old_lines().next().is_none() && hunk.anchors.is_empty() && hunk.start.is_none();
        if body > start || end > body {
            file.hunks.push(hunk);
        }
        if *at == start {
            file.deletes_unseen = is_deleted && file.hunks.is_empty();
            return file.check(first);
        }
    }
}
