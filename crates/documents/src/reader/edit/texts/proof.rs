//! Checking that the reader finds in the changed parts exactly the text that was intended.

use std::collections::HashMap;
use std::ops::Range;

use onputer_base::text::{first_chars, printable};

use super::draft::Draft;
use super::outline::Outline;
use crate::reader::model::{Document, SectionKind};
use crate::reader::traced_text::is_line_break;

const MAX_QUOTE_CHARS: usize = 60;

/// Texts with their offsets in a part's XML, in that order. A paragraph's start is a line break.
type PlacedTexts<'a> = Vec<(usize, &'a str)>;

/// The parts that are not spliced stay byte for byte, so there is nothing to check in them.
pub fn check(before: &Document, after: &Document, draft: &Draft<'_>) -> Result<(), String> {
    if after.gaps.len() > before.gaps.len() {
        return Err("some of it could no longer be read".to_owned());
    }
    if slide_count(after) + draft.removed_slides != slide_count(before) {
        return Err("it would have a wrong number of slides".to_owned());
    }
    let (old, new) = (texts_by_part(&Outline::of(before)), texts_by_part(&Outline::of(after)));
    for (part, intents) in &draft.intents {
        let expected = intended(old.get(part.as_str()).map_or(&[], Vec::as_slice), intents);
        let found = String::from_iter(new.get(part.as_str()).into_iter().flatten().map(|(_, text)| *text));
        let (mut expected, mut found) = (lines(&expected), lines(&found));
        loop {
            match (expected.next(), found.next()) {
                (None, None) => break,
                (expected, found) if expected == found => {}
                (expected, found) => return Err(format!("\"{}\" in place of \"{}\"", quote(found), quote(expected))),
            }
        }
    }
    Ok(())
}

fn quote(line: Option<&str>) -> String {
    printable(first_chars(line.unwrap_or_default(), MAX_QUOTE_CHARS))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_line_break).map(str::trim).filter(|line| !line.is_empty())
}

fn slide_count(document: &Document) -> usize {
    document
        .sections
        .iter()
        .filter(|section| matches!(section.kind, SectionKind::Slide | SectionKind::HiddenSlide))
        .count()
}

pub fn texts_by_part<'d>(outline: &Outline<'d>) -> HashMap<&'d str, PlacedTexts<'d>> {
    let starts = outline.units.iter().filter(|unit| unit.paragraph.is_some()).map(|unit| (unit.place, "\n"));
    let mut parts = HashMap::<_, PlacedTexts<'_>>::new();
    for (place, text) in starts.chain(outline.pieces.iter().map(|piece| (piece.place, piece.text))) {
        parts.entry(&*place.part).or_default().push((place.bytes.start, text));
    }
    for texts in parts.values_mut() {
        texts.sort_by_key(|(offset, _)| *offset);
    }
    parts
}

fn intended(old: &[(usize, &str)], intents: &[(Range<usize>, String)]) -> String {
    let mut intents = Vec::from_iter(intents);
    intents.sort_by_key(|(range, _)| (range.start, range.end));
    let mut old = old.iter().peekable();
    let mut text = String::new();
    for (range, new) in intents {
        while let Some((offset, kept)) = old.next_if(|(offset, _)| *offset < range.end) {
            text += if *offset < range.start { kept } else { "" };
        }
        text += new;
    }
    text.extend(old.map(|(_, kept)| *kept));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_intent_takes_the_place_of_what_starts_in_its_range() {
        let old = [(0, "\n"), (5, "a"), (10, "\n"), (15, "b"), (20, "\n"), (25, "c")];
        let intents = [(10..20, String::new()), (5..6, "A".to_owned()), (10..10, "\nnew".to_owned())];
        assert_eq!(intended(&old, &intents), "\nA\nnew\nc");
    }
}
