//! Putting located hunks into a file's text. Every byte outside them stays.

use super::{FilePatch, Hunk, Kind, PatchError, locate::Locator};
use crate::text::{EndingCounter, Lines};

/// Lines `start..start + removed` of the file, and what takes their place.
struct Edit<'a> {
    start: usize,
    removed: usize,
    added: Vec<(&'a str, &'a str)>,
}

pub fn apply(file: &FilePatch<'_>, content: &str) -> Result<String, PatchError> {
    let lines = Lines::of(content);
    let counter = EndingCounter::of(content);
    let usual = (counter.count() > 0).then(|| counter.usual());
    let lacks_final_newline = !content.is_empty() && !content.ends_with('\n');
    let (mut locator, mut edits) = (Locator::new(&lines), Vec::new());
    for (index, hunk) in file.hunks.iter().enumerate() {
        let place = format!("hunk {} of {} (patch line {})", index + 1, file.path(), hunk.patch_line);
        let at = locator.locate(hunk, &place)?;
        let says_so = hunk.old_lines().next_back().is_some_and(|line| line.ending.is_empty());
        if says_so && !lacks_final_newline {
            let explanation = "It says `\\ No newline at end of file`, but the file ends with a newline.".to_owned();
            return Err(PatchError::HunkMismatch { place, explanation });
        }
        let first_new = edits.len();
        push_edits(hunk, at, &lines, usual, &mut edits);
        // A patch that is silent about the final newline leaves the file's habit as it is.
        let last = edits[first_new..].last_mut().filter(|edit| edit.start + edit.removed == lines.len());
        if let Some(line) = last.and_then(|edit| edit.added.last_mut()).filter(|_| lacks_final_newline && !says_so) {
            line.1 = "";
        }
    }
    edits.sort_by_key(|edit| (edit.start, edit.removed > 0));

    let (mut result, mut next, mut is_open) = (String::with_capacity(content.len()), 0, false);
    let mut push = |(text, ending): (&str, &str)| {
        // The line that was last had no newline, and now another follows it.
        result.extend([if is_open { counter.usual() } else { "" }, text, ending]);
        is_open = ending.is_empty();
    };
    for edit in edits {
        (next..edit.start).for_each(|at| push((lines.text(at), lines.ending(at))));
        edit.added.into_iter().for_each(&mut push);
        next = next.max(edit.start + edit.removed);
    }
    (next..lines.len()).for_each(|at| push((lines.text(at), lines.ending(at))));
    Ok(result)
}

fn push_edits<'a>(hunk: &Hunk<'a>, at: usize, lines: &Lines<'a>, usual: Option<&'a str>, edits: &mut Vec<Edit<'a>>) {
    // A hunk that quotes the file's endings rightly means its own too, as Git's does. Any other takes the file's.
    let endings_from = |start: usize| (start..lines.len()).map(|at| lines.ending(at));
    let mut quoted = hunk.old_lines().zip(endings_from(at)).filter(|(_, ending)| !ending.is_empty()).peekable();
    let is_literal = quoted.peek().is_some() && quoted.all(|(line, ending)| line.ending == ending);
    let usual = usual.filter(|_| !is_literal);
    let mut start = at;
    for run in hunk.lines.chunk_by(|left, right| (left.kind == Kind::Context) == (right.kind == Kind::Context)) {
        let removed = run.iter().filter(|line| line.kind != Kind::Added).count();
        if run[0].kind != Kind::Context {
            let mut replaced = endings_from(start).take(removed).filter(|ending| !ending.is_empty());
            let added = run.iter().filter(|line| line.kind == Kind::Added).map(|line| match usual {
                Some(usual) if !line.ending.is_empty() => (line.text, replaced.next().unwrap_or(usual)),
                _ => (line.text, line.ending),
            });
            edits.push(Edit { start, removed, added: added.collect() });
        }
        start += removed;
    }
}
