//! Putting located hunks into a file's text. Every byte outside them stays.

use onputer_base::text::{EndingCounter, Lines};

use super::locate::Locator;
use super::{FilePatch, Hunk, Kind, PatchError};

/// Lines `start..start + removed` of the file, and what takes their place.
struct Edit<'a> {
    start: usize,
    removed: usize,
    added: Vec<NewLine<'a>>,
}

struct NewLine<'a> {
    text: &'a str,
    ending: &'a str,
}

pub fn apply(file: &FilePatch<'_>, content: &str) -> Result<String, PatchError> {
    let lines = Lines::of(content);
    let counter = EndingCounter::of(content);
    let usual_ending = if counter.count() > 0 { Some(counter.usual()) } else { None };
    let lacks_final_newline = !content.is_empty() && !content.ends_with('\n');
    let mut locator = Locator::new(&lines);
    let mut edits = Vec::new();
    for (index, hunk) in file.hunks.iter().enumerate() {
        let place = format!("hunk {} of {} (patch line {})", index + 1, file.path(), hunk.patch_line);
        let at = locator.locate(hunk, &place)?;
        let says_newline_is_lacking = hunk.old_lines().next_back().is_some_and(|line| line.ending.is_empty());
        if says_newline_is_lacking && !lacks_final_newline {
            let explanation = "It says `\\ No newline at end of file`, but the file ends with a newline.".to_owned();
            return Err(PatchError::HunkMismatch { place, explanation });
        }
        let mut hunk_edits = edits_of(hunk, at, &lines, usual_ending);
        // A patch that is silent about the final newline leaves the file's habit as it is.
        if lacks_final_newline
            && !says_newline_is_lacking
            && let Some(edit) = hunk_edits.last_mut()
            && edit.start + edit.removed == lines.len()
            && let Some(line) = edit.added.last_mut()
        {
            line.ending = "";
        }
        edits.append(&mut hunk_edits);
    }
    // An insertion comes before a replacement that starts at the same line.
    edits.sort_by_key(|edit| (edit.start, edit.removed > 0));
    Ok(edited(&lines, edits, counter.usual()))
}

/// The file's text with the edits made. They must be in the order of their lines.
fn edited(lines: &Lines<'_>, edits: Vec<Edit<'_>>, usual_ending: &str) -> String {
    let mut result = String::with_capacity(lines.span(0..lines.len()).len());
    let mut last_lacks_ending = false;
    let mut push = |text: &str, ending: &str| {
        // A line that was the last one may have no newline, and needs one now that another follows it.
        if last_lacks_ending {
            result.push_str(usual_ending);
        }
        result.push_str(text);
        result.push_str(ending);
        last_lacks_ending = ending.is_empty();
    };
    let mut next = 0;
    for edit in edits {
        for at in next..edit.start {
            push(lines.text(at), lines.ending(at));
        }
        for line in edit.added {
            push(line.text, line.ending);
        }
        next = next.max(edit.start + edit.removed);
    }
    for at in next..lines.len() {
        push(lines.text(at), lines.ending(at));
    }
    result
}

/// One edit for each run of changed lines in a hunk whose first line is line `at` of the file.
fn edits_of<'a>(hunk: &Hunk<'a>, at: usize, lines: &Lines<'a>, usual_ending: Option<&'a str>) -> Vec<Edit<'a>> {
    // A hunk that quotes the file's endings rightly means its own too, as Git's does. Any other takes the file's.
    let endings_from = |start: usize| (start..lines.len()).map(|at| lines.ending(at));
    let mut quoted = hunk.old_lines().zip(endings_from(at)).filter(|(_, ending)| !ending.is_empty()).peekable();
    let is_literal = quoted.peek().is_some() && quoted.all(|(line, ending)| line.ending == ending);
    let mut edits = Vec::new();
    let mut start = at;
    for run in hunk.lines.chunk_by(|left, right| (left.kind == Kind::Context) == (right.kind == Kind::Context)) {
        let old_count = run.iter().filter(|line| line.kind != Kind::Added).count();
        if run[0].kind != Kind::Context {
            let mut replaced_endings = endings_from(start).take(old_count).filter(|ending| !ending.is_empty());
            let mut added = Vec::new();
            for line in run.iter().filter(|line| line.kind == Kind::Added) {
                let ending = match usual_ending {
                    Some(usual) if !is_literal && !line.ending.is_empty() => replaced_endings.next().unwrap_or(usual),
                    _ => line.ending,
                };
                added.push(NewLine { text: line.text, ending });
            }
            edits.push(Edit { start, removed: old_count, added });
        }
        start += old_count;
    }
    edits
}
