//! Where in a file a hunk goes. Lines match exactly, except that LF and CRLF match each other. A hunk that fits
//! nowhere is tried again without trailing blanks, which nobody can see, and must then fit in just one place.

use std::collections::{BTreeMap, HashMap};

use onputer_base::text::{Lines, brief_list, first_chars, nearest, occurrences};

use super::{Hunk, Kind, PatchError};

/// This many line comparisons, which take a few seconds, are allowed for one file. Each search is linear, but a patch
/// may hold very many hunks.
const MAX_STEPS: usize = 300_000_000;
const MAX_LISTED_PLACES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Exact,
    ButForBlanks,
}

pub struct Locator<'a> {
    lines: &'a Lines<'a>,
    /// The places of each distinct line. This is built only once some hunk is not where it says.
    index: Option<HashMap<&'a str, Vec<u32>>>,
    /// The lines that earlier hunks changed, as start and end.
    changed: BTreeMap<usize, usize>,
    /// The line after the last hunk's changes.
    floor: usize,
    /// How far from its stated line the last hunk was found. The next one is likely to be off by as much.
    shift: isize,
    /// The work done so far, in line comparisons.
    steps: usize,
}

impl<'a> Locator<'a> {
    pub fn new(lines: &'a Lines<'a>) -> Self {
        Self { lines, index: None, changed: BTreeMap::new(), floor: 0, shift: 0, steps: 0 }
    }

    /// The index of the hunk's first line. `place` names the hunk in an error.
    pub fn locate(&mut self, hunk: &Hunk<'_>, place: &str) -> Result<usize, PatchError> {
        let wanted: Vec<_> = hunk.old_lines().map(|line| line.text).collect();
        // A hunk with no old lines states the line it follows.
        let stated = hunk.start.and_then(|start| start.checked_sub(usize::from(!wanted.is_empty())));
        let expected =
            stated.and_then(|stated| stated.checked_add_signed(self.shift)).filter(|at| *at <= self.lines.len());
        let at = match expected {
            Some(at) if holds(self.lines, at, &wanted) && self.is_free(hunk, at, wanted.len()) => at,
            _ => self.search(hunk, &wanted, expected, place)?,
        };
        let leading_context = hunk.lines.iter().take_while(|line| line.kind == Kind::Context).count();
        let trailing_context = hunk.lines.iter().rev().take_while(|line| line.kind == Kind::Context).count();
        let start = at + leading_context;
        self.floor = (at + wanted.len() - trailing_context).max(start);
        if hunk.lines.iter().any(|line| line.kind != Kind::Context) {
            // An insertion may start where an earlier hunk's changes do, and must not make those look shorter.
            let end = self.changed.entry(start).or_default();
            *end = self.floor.max(*end);
        }
        if let Some(stated) = stated {
            self.shift = at.cast_signed() - stated.cast_signed();
        }
        Ok(at)
    }

    /// Hunks may share context, but none may reach into what another changes.
    fn is_free(&self, hunk: &Hunk<'_>, at: usize, length: usize) -> bool {
        let end = at + length;
        let is_clear = self.changed.range(..end).next_back().is_none_or(|(_, changed_end)| *changed_end <= at);
        is_clear && (!hunk.is_at_end || end == self.lines.len())
    }

    fn search(
        &mut self,
        hunk: &Hunk<'_>,
        wanted: &[&str],
        expected: Option<usize>,
        place: &str,
    ) -> Result<usize, PatchError> {
        // An exact fit elsewhere is not to be trusted if the stated line lacks only blanks.
        let nearly_holds = |at: usize| {
            let is_alike = |(offset, line): (usize, &&str)| {
                self.lines.get(at + offset).is_some_and(|found| unblanked(found) == unblanked(line))
            };
            !wanted.is_empty() && wanted.iter().enumerate().all(is_alike) && self.is_free(hunk, at, wanted.len())
        };
        if !expected.is_some_and(nearly_holds) {
            match self.search_with(Likeness::Exact, hunk, wanted, expected, place) {
                Err(PatchError::HunkMismatch { .. }) => {}
                outcome => return outcome,
            }
        }
        self.search_with(Likeness::ButForBlanks, hunk, wanted, expected, place)
    }

    fn search_with(
        &mut self,
        likeness: Likeness,
        hunk: &Hunk<'_>,
        wanted: &[&str],
        expected: Option<usize>,
        place: &str,
    ) -> Result<usize, PatchError> {
        let mismatch = |explanation: &str| PatchError::HunkMismatch {
            place: place.to_owned(),
            explanation: explanation.to_owned(),
        };
        if wanted.is_empty() {
            if self.lines.is_empty() || hunk.is_at_end {
                return Ok(self.lines.len());
            }
            return Err(mismatch("It only adds lines; give it context lines to say where."));
        }
        let is_exact = likeness == Likeness::Exact;
        let all = if is_exact { self.find(wanted) } else { self.find_without_trailing_blanks(wanted) };
        if self.steps > MAX_STEPS {
            return Err(PatchError::PatchTooCostly(place.to_owned()));
        }
        let mut fits: Vec<_> = all.iter().copied().filter(|at| self.is_free(hunk, *at, wanted.len())).collect();
        match all.last() {
            // The search that disregards trailing blanks comes next, and gives the explanation if it fails too.
            None if is_exact => return Err(mismatch("")),
            None => return Err(mismatch(&nearest::explain(self.lines, wanted))),
            Some(at) if fits.is_empty() => {
                let fault = if hunk.is_at_end { "is not the end of the file" } else { "an earlier hunk changes" };
                return Err(mismatch(&format!("Its text is at line {}, which {fault}.", at + 1)));
            }
            Some(_) => {}
        }
        if !hunk.anchors.is_empty() {
            fits = self.under_anchors(&hunk.anchors, &fits).map_err(|anchor| {
                mismatch(&format!(
                    "Its `@@` line names {:?}, and no such line comes before its text.",
                    first_chars(anchor, 200)
                ))
            })?;
        }
        // Hunks come in order, so a place before the last hunk counts only if there is no other.
        if is_exact && fits.last().is_some_and(|last| *last >= self.floor) {
            fits.retain(|at| *at >= self.floor);
        }
        let chosen = match (&fits[..], expected) {
            ([only], _) => Some(*only),
            (_, Some(expected)) if hunk.is_counted && is_exact => {
                fits.iter().copied().min_by_key(|at| (at.abs_diff(expected), *at < expected))
            }
            _ => None,
        };
        match chosen {
            Some(at) => Ok(at),
            None if is_exact => Err(PatchError::HunkAmbiguous { place: place.to_owned(), lines: listed(&fits) }),
            None => Err(mismatch(&format!(
                "But for trailing whitespace, it fits at lines {}; add context lines, or copy the whitespace too.",
                listed(&fits)
            ))),
        }
    }

    fn find_without_trailing_blanks(&mut self, wanted: &[&str]) -> Vec<usize> {
        let wanted: Vec<_> = wanted.iter().copied().map(unblanked).collect();
        self.steps += 10 * self.lines.len();
        occurrences(self.lines.texts().map(unblanked), &wanted).collect()
    }

    /// For each place where the anchors stand in order, gives the first fit from there on. The error is the first
    /// anchor that no fit follows.
    fn under_anchors<'h>(&mut self, anchors: &[&'h str], fits: &[usize]) -> Result<Vec<usize>, &'h str> {
        let mut starts = Vec::new();
        let mut anchored = fits.to_vec();
        for (depth, &anchor) in anchors.iter().enumerate() {
            self.steps += 4 * self.lines.len();
            let places = anchor_places(self.lines, anchor);
            starts = if depth == 0 { places } else { first_from_each(&starts, &places) };
            anchored = first_from_each(&starts, fits);
            if anchored.is_empty() || self.steps > MAX_STEPS {
                return Err(anchor);
            }
        }
        Ok(anchored)
    }

    /// Every place that holds `wanted`, found from its rarest line where that is quicker than a scan.
    fn find(&mut self, wanted: &[&str]) -> Vec<usize> {
        let lines = self.lines;
        let index = self.index.get_or_insert_with(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (line, at) in lines.texts().zip(0..) {
                index.entry(line).or_default().push(at);
            }
            index
        });
        let places = wanted.iter().map(|line| index.get(*line).map_or(&[][..], Vec::as_slice));
        let (offset, places) = places.enumerate().min_by_key(|(_, places)| places.len()).unwrap_or_default();
        let cost = places.len().saturating_mul(wanted.len());
        // Each fit is looked at again, at about the price of ten comparisons.
        self.steps += cost.min(lines.len()) + 10 * places.len();
        if cost > lines.len() {
            return occurrences(lines.texts(), wanted).collect();
        }
        let starts = places.iter().filter_map(|at| (*at as usize).checked_sub(offset));
        starts.filter(|at| holds(lines, *at, wanted)).collect()
    }
}

fn holds(lines: &Lines<'_>, at: usize, wanted: &[&str]) -> bool {
    wanted.iter().enumerate().all(|(offset, line)| {
        #[cfg(test)]
        super::tests::count_comparison();
        lines.get(at + offset) == Some(line)
    })
}

/// The lines that are the anchor. If there are none, those that start with it, since an anchor is often only the start
/// of its line: `def run` for `def run(self):`.
fn anchor_places(lines: &Lines<'_>, anchor: &str) -> Vec<usize> {
    let exact: Vec<_> = (0..lines.len()).filter(|at| lines.text(*at).trim() == anchor).collect();
    if !exact.is_empty() {
        return exact;
    }
    let starts_with_anchor = |at: &usize| match lines.text(*at).trim().strip_prefix(anchor) {
        Some(rest) => !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'),
        None => false,
    };
    (0..lines.len()).filter(starts_with_anchor).collect()
}

/// For each of `starts`, the first of `places` from there on. All three lists are sorted.
fn first_from_each(starts: &[usize], places: &[usize]) -> Vec<usize> {
    let first_from = |start: &usize| places.get(places.partition_point(|place| place < start)).copied();
    let mut found: Vec<_> = starts.iter().filter_map(first_from).collect();
    found.dedup();
    found
}

fn listed(places: &[usize]) -> String {
    brief_list(&places.iter().map(|at| at + 1).collect::<Vec<_>>(), MAX_LISTED_PLACES)
}

fn unblanked(line: &str) -> &str {
    line.trim_end_matches([' ', '\t'])
}
