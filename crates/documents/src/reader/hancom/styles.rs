//! The shapes that Hancom's paragraphs and letters refer to by id, and the automatic numbers that follow from them.

use std::collections::HashMap;

use crate::reader::model::{Look, Paragraph};
use crate::reader::numerals::Numerals;
use crate::reader::symbols::{self, Font};

pub const LEVELS: usize = 10;
const MAX_HEADING_LEVEL: usize = 6;

/// Each has its name in HWPX, and is at the position that is its code in HWP.
const NUMERALS: [(&str, Numerals); 17] = [
    ("DIGIT", Numerals::Digits),
    ("CIRCLED_DIGIT", Numerals::CircledDigits),
    ("ROMAN_CAPITAL", Numerals::UpperRoman),
    ("ROMAN_SMALL", Numerals::LowerRoman),
    ("LATIN_CAPITAL", Numerals::UpperLetters),
    ("LATIN_SMALL", Numerals::LowerLetters),
    ("CIRCLED_LATIN_CAPITAL", Numerals::CircledUpperLetters),
    ("CIRCLED_LATIN_SMALL", Numerals::CircledLowerLetters),
    ("HANGUL_SYLLABLE", Numerals::Syllables),
    ("CIRCLED_HANGUL_SYLLABLE", Numerals::CircledSyllables),
    ("HANGUL_JAMO", Numerals::Consonants),
    ("CIRCLED_HANGUL_JAMO", Numerals::CircledConsonants),
    ("HANGUL_PHONETIC", Numerals::KoreanNumbers),
    ("IDEOGRAPH", Numerals::ChineseNumbers),
    ("CIRCLED_IDEOGRAPH", Numerals::CircledChineseNumbers),
    ("DECAGON_CIRCLE", Numerals::KoreanStems),
    ("DECAGON_CIRCLE_HANJA", Numerals::ChineseStems),
];

#[derive(Default)]
pub struct Styles {
    pub looks: HashMap<usize, Look>,
    pub heads: HashMap<usize, Head>,
    pub numberings: HashMap<usize, Vec<Level>>,
    pub bullets: HashMap<usize, String>,
    /// The numbering that the present section's outline uses.
    pub outline: usize,
    /// The present count at each level, by the numbering's id. A level that has not begun has no count.
    counts: HashMap<usize, [Option<usize>; LEVELS]>,
}

/// What stands before a paragraph. Levels are counted from 0.
#[derive(Clone, Copy)]
pub enum Head {
    Outline { level: usize },
    Number { numbering: usize, level: usize },
    Bullet { id: usize },
}

pub struct Level {
    pub start: usize,
    pub numerals: Numerals,
    /// The form of the label, such as `제^1조`, where `^1` is the count at the first level.
    pub pattern: String,
}

impl Styles {
    pub fn look(&self, id: Option<usize>) -> Look {
        id.and_then(|id| self.looks.get(&id).copied()).unwrap_or_default()
    }

    /// Counts the next paragraph, and gives it without its content.
    pub fn next_paragraph(&mut self, shape: Option<usize>) -> Paragraph {
        let (heading_level, label) = match shape.and_then(|id| self.heads.get(&id).copied()) {
            Some(Head::Outline { level }) => (level.min(MAX_HEADING_LEVEL - 1) + 1, self.count(self.outline, level)),
            Some(Head::Number { numbering, level }) => (0, self.count(numbering, level)),
            Some(Head::Bullet { id }) => (0, self.bullets.get(&id).cloned()),
            None => (0, None),
        };
        let label = label.filter(|label| !label.trim().is_empty()).map(|label| decode(&label) + " ");
        Paragraph { heading_level: heading_level as u8, label: label.unwrap_or_default(), ..Paragraph::default() }
    }

    fn count(&mut self, numbering: usize, depth: usize) -> Option<String> {
        let levels = self.numberings.get(&numbering)?;
        let level = levels.get(depth).filter(|_| depth < LEVELS)?;
        let counts = self.counts.entry(numbering).or_default();
        counts[depth] = Some(counts[depth].map_or(level.start, |count| count.saturating_add(1)));
        counts[depth + 1..].fill(None);
        let own =
            Vec::from_iter(levels.iter().zip(*counts).map(|(level, count)| (level, count.unwrap_or(level.start))));
        // `^n` is the counts of all levels down to this one, as in 1.2.1, and `^N` has a full stop after them.
        let path = Vec::from_iter(own[..=depth].iter().map(|(_, count)| count.to_string())).join(".");
        let mut label = level.pattern.replace("^n", &path).replace("^N", &format!("{path}."));
        for (index, (level, count)) in own.iter().enumerate().rev() {
            label = label.replace(&format!("^{}", index + 1), &level.numerals.spell(*count));
        }
        Some(label)
    }
}

pub fn numerals_named(name: Option<&str>) -> Numerals {
    NUMERALS.iter().find(|(known, _)| Some(*known) == name).map_or(Numerals::Digits, |(_, numerals)| *numerals)
}

pub fn numerals_with_code(code: usize) -> Numerals {
    NUMERALS.get(code).map_or(Numerals::Digits, |(_, numerals)| *numerals)
}

/// Hancom draws the symbols' part of the private use area in Wingdings, whatever the font.
pub fn decode(text: &str) -> String {
    Font::Wingdings.decode_private(text)
}

/// Letters that are drawn over each other (글자겹침), most often a number in a frame. Brackets stand for the frame, so
/// that the number does not run into one beside it.
pub fn overlaid(letters: &str) -> String {
    let letters = String::from_iter(decode(letters).chars().map(symbols::from_hancom));
    if letters.contains(|letter: char| letter.is_ascii_digit()) { format!("({letters})") } else { letters }
}
