//! Letters to fragments, and fragments to rows. A fragment is text on one baseline with no gap wider than that between
//! words. Distances are in ems, which is to say in sizes of the letters beside them. All text here is upright.

use super::drawing::Letter;
use super::ruled_tables::Rules;
use crate::reader::marks::Mark;

/// A gap is a space if it exceeds the letter spacing by this much. TeX draws no spaces, and leaves 0.2 or more.
const MIN_WORD_GAP: f64 = 0.13;
/// A wider gap ends a fragment. It is just above the space of a typewriter's font.
const MAX_WORD_GAP: f64 = 0.65;
const MAX_LETTER_SPACING: f64 = 0.35;
/// With fewer letters, even gaps are more likely to be spaces between short words than letter spacing.
const MIN_SPACED_LETTERS: usize = 5;
/// In text that draws its spaces, even gaps below this are letter spacing in any word or number.
const MAX_SPACING_BETWEEN_SPACES: f64 = 0.24;
/// Word and LibreOffice leave a quarter of an em between a Korean letter and a Latin one or a digit, as in 제15조.
const MAX_SCRIPT_GAP: f64 = 0.3;
/// Korean letters are squeezed evenly, so a gap among them that is this much wider than the next is a space.
const MIN_SQUEEZED_WORD_GAP: f64 = 0.22;
/// A line that strikes text starts and ends this near to the edge of a letter.
const STRIKE_TOLERANCE: f64 = 0.06;
/// A letter that starts further back than this, from the end of the one before it, does not follow that one.
const MAX_OVERLAP: f64 = 0.5;
/// Two digits that overlap by more belong to different numbers. Text that is squeezed to fit its line comes near this.
const MAX_DIGIT_OVERLAP: f64 = 0.3;
/// Text is on the same line if its baseline is this near, as that of a superscript is.
const MAX_BASELINE_SHIFT: f64 = 0.55;
/// A letter that is drawn again this near to itself only looks bolder.
const MAX_OVERPRINT_SHIFT: f64 = 0.12;
/// Each accent as a font has it, and as it combines with a letter.
const ACCENTS: [(char, char); 11] = [
    ('`', '\u{300}'),
    ('´', '\u{301}'),
    ('ˆ', '\u{302}'),
    ('˜', '\u{303}'),
    ('¯', '\u{304}'),
    ('˘', '\u{306}'),
    ('˙', '\u{307}'),
    ('¨', '\u{308}'),
    ('˚', '\u{30a}'),
    ('ˇ', '\u{30c}'),
    ('¸', '\u{327}'),
];

#[derive(Clone)]
pub struct Fragment {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    /// Its place in the order of drawing.
    pub order: usize,
    /// Whether any space in it is only a gap.
    pub has_undrawn_spaces: bool,
    pub ends_in_space: bool,
}

/// The fragments on one baseline, from left to right. There is at least one.
#[derive(Clone)]
pub struct Row {
    pub fragments: Vec<Fragment>,
    pub baseline: f64,
    pub size: f64,
}

/// A letter that is no space, with what belongs to it.
struct Sign {
    letter: Letter,
    accent: Option<char>,
    /// The width of the space that is drawn after it, if one is.
    space: Option<f64>,
    is_struck: bool,
}

pub fn fragments(letters: &[Letter], rules: &Rules) -> Vec<Fragment> {
    let mut signs = signs(letters);
    let has_script_gaps = has_script_gaps(&signs);
    let mut fragments = Vec::new();
    for run in signs.chunk_by_mut(|one, next| one.is_followed_by(next, rules)) {
        find_struck(run, rules);
        fragments.push(Fragment::of(run, fragments.len(), has_script_gaps));
    }
    fragments
}

/// Whether a page's program draws its spaces, and leaves a gap before a Korean unit or particle, where nobody types one.
fn has_script_gaps(signs: &[Sign]) -> bool {
    let (mut changes, mut changes_with_gap, mut undrawn_spaces) = (0, 0, 0);
    for [sign, next] in signs.array_windows() {
        let gap = sign.gap_before(next);
        if sign.space.is_some() || !is_korean(next.letter.character) {
            continue;
        }
        if is_korean(sign.letter.character) && (MIN_WORD_GAP..MAX_WORD_GAP).contains(&gap) {
            undrawn_spaces += 1;
        } else if sign.letter.character.is_ascii_alphanumeric() && gap.abs() < MAX_SCRIPT_GAP {
            changes += 1;
            changes_with_gap += usize::from(gap > MIN_WORD_GAP);
        }
    }
    // TeX draws a few spaces too, as in a listing.
    let drawn_spaces = signs.iter().filter(|sign| sign.space.is_some()).count();
    2 * changes_with_gap > changes && drawn_spaces > 10 * undrawn_spaces
}

/// Text is struck by a line through its middle, from the edge of one letter to that of another. Other lines only cross it.
fn find_struck(run: &mut [Sign], rules: &Rules) {
    let Letter { origin, size, .. } = run[0].letter;
    for line in rules.horizontal_within(origin.y - 0.5 * size..origin.y - 0.15 * size) {
        let is_edge = |x: f64| {
            let edges =
                |sign: &Sign| [sign.letter.origin.x, sign.right(), sign.right() + sign.space.unwrap_or_default()];
            run.iter().flat_map(edges).any(|edge| (edge - x).abs() < STRIKE_TOLERANCE * size)
        };
        if is_edge(line.start) && is_edge(line.end) {
            for sign in run.iter_mut() {
                sign.is_struck |= line.contains(&sign.middle());
            }
        }
    }
}

/// Gives the rows from top to bottom. Fragments that were drawn apart, but lie together, become one.
pub fn rows(mut fragments: Vec<Fragment>) -> Vec<Row> {
    fragments.sort_by(|one, other| one.baseline.total_cmp(&other.baseline));
    let mut groups: Vec<Vec<Fragment>> = Vec::new();
    for fragment in fragments {
        match groups.last_mut() {
            Some(group) if group[0].is_level_with(&fragment) => group.push(fragment),
            _ => groups.push(vec![fragment]),
        }
    }
    groups.into_iter().map(Row::of).collect()
}

fn signs(letters: &[Letter]) -> Vec<Sign> {
    let mut signs: Vec<Sign> = Vec::with_capacity(letters.len());
    for (&letter, is_repeat) in letters.iter().zip(overprints(letters)) {
        match signs.last_mut() {
            _ if is_repeat => {}
            Some(last) if letter.character.is_whitespace() => {
                let shift = letter.origin - last.letter.origin;
                if shift.x >= 0.0 && shift.y.abs() < last.letter.size {
                    last.space = Some(letter.width);
                }
            }
            None if letter.character.is_whitespace() => {}
            Some(last) if let Some(accent) = accent_on(&last.letter, &letter) => {
                *last = Sign { letter, accent: Some(accent), space: None, is_struck: false };
            }
            Some(last) if let Some(accent) = accent_on(&letter, &last.letter) => last.accent = Some(accent),
            _ => signs.push(Sign { letter, accent: None, space: None, is_struck: false }),
        }
    }
    signs
}

/// Says of each letter whether it only repeats an earlier one.
fn overprints(letters: &[Letter]) -> Vec<bool> {
    // Sorting whole numbers is several times as quick, and a hundredth of a point is exact enough.
    let key = |(index, letter): (usize, &Letter)| (letter.character, (letter.origin.x * 100.0) as i32, index);
    let mut sorted = Vec::from_iter(letters.iter().enumerate().map(key));
    sorted.sort_unstable();
    let mut is_repeat = vec![false; letters.len()];
    for (place, &(character, _, index)) in sorted.iter().enumerate() {
        let letter = &letters[index];
        let reach = (MAX_OVERPRINT_SHIFT * letter.size).min(letter.width / 2.0);
        for &(other_character, _, other_index) in &sorted[place + 1..] {
            let shift = letters[other_index].origin - letter.origin;
            if other_character != character || shift.x >= reach {
                break;
            }
            if shift.y.abs() < reach && !have_other_neighbours(letters, index, other_index) {
                is_repeat[index.max(other_index)] = true;
            }
        }
    }
    is_repeat
}

/// Whether two like letters belong to different words. A number may lie over a text that overflows its cell, and must
/// not lose a digit that happens to fall on the same one.
fn have_other_neighbours(letters: &[Letter], one: usize, other: usize) -> bool {
    let neighbour = |index: usize, step: isize| {
        let (letter, beside) = (&letters[index], letters.get(index.checked_add_signed(step)?)?);
        let shift = (beside.origin - letter.origin) * step as f64 / letter.size;
        (shift.y.abs() < MAX_OVERPRINT_SHIFT && (0.15..1.2).contains(&shift.x)).then_some(beside.character)
    };
    [-1, 1].into_iter().any(|step| neighbour(one, step).zip(neighbour(other, step)).is_some_and(|(a, b)| a != b))
}

/// TeX makes a letter such as é by drawing an accent over it.
fn accent_on(accent: &Letter, base: &Letter) -> Option<char> {
    let middle = accent.origin.x + accent.width / 2.0;
    let is_over = base.origin.x < middle
        && middle < base.origin.x + base.width
        && (accent.origin.y - base.origin.y).abs() < MAX_BASELINE_SHIFT * base.size;
    if !is_over || !base.character.is_alphabetic() {
        return None;
    }
    ACCENTS.iter().find(|(alone, _)| *alone == accent.character).map(|(_, combining)| *combining)
}

impl Sign {
    fn right(&self) -> f64 {
        self.letter.origin.x + self.letter.width
    }

    fn middle(&self) -> f64 {
        self.letter.origin.x + self.letter.width / 2.0
    }

    fn gap_before(&self, next: &Self) -> f64 {
        (next.letter.origin.x - self.right()) / self.letter.size.max(next.letter.size)
    }

    fn is_followed_by(&self, next: &Self, rules: &Rules) -> bool {
        let (letter, gap) = (&self.letter, self.gap_before(next));
        let shift = (next.letter.origin.y - letter.origin.y).abs() / letter.size.min(next.letter.size);
        let are_digits = letter.character.is_ascii_digit() && next.letter.character.is_ascii_digit();
        let max_overlap = if are_digits { MAX_DIGIT_OVERLAP } else { MAX_OVERLAP };
        // One space never ends a fragment, even a full-width one.
        let max_gap = MAX_WORD_GAP.max(self.space.unwrap_or_default() / letter.size + MIN_WORD_GAP);
        if shift > self.max_shift_of(next) || !(-max_overlap..max_gap).contains(&gap) {
            return false;
        }
        // Text that overflows its cell stays whole, so a rule parts only words, and numbers that almost touch.
        let may_part = gap > MIN_WORD_GAP || self.space.is_some() || (are_digits && gap > 0.02);
        !(may_part && rules.has_vertical(self.middle()..next.middle(), letter.origin.y - letter.size / 3.0))
    }

    /// A small letter beside a large one may be shifted by about its own size.
    fn max_shift_of(&self, next: &Self) -> f64 {
        if (0.85..1.18).contains(&(self.letter.size / next.letter.size)) { MAX_BASELINE_SHIFT } else { 0.9 }
    }

    /// The mark for a small numeral that stands above or below the line of `base`.
    fn mark_beside(&self, base: &Self) -> Option<Mark> {
        let (base, script) = (&base.letter, &self.letter);
        let is_numeral = script.character.is_ascii_digit() || matches!(script.character, '-' | '−' | '+');
        if !is_numeral || script.size > 0.85 * base.size {
            return None;
        }
        match (base.origin.y - script.origin.y) / base.size {
            0.15.. => Some(Mark::Raised),
            ..-0.08 => Some(Mark::Lowered),
            _ => None,
        }
    }
}

/// The gap that is left between all the letters of a spaced-out heading, or of a word that is stretched to fit its place
/// in a scan. Wider gaps between digits never count, so that a row of single digits cannot become one number.
fn letter_spacing(signs: &[Sign], has_drawn_spaces: bool) -> f64 {
    let narrowest = signs.windows(2).map(|pair| pair[0].gap_before(&pair[1])).fold(f64::INFINITY, f64::min);
    let alphabetic = || signs.iter().filter(|sign| sign.letter.character.is_alphabetic()).count();
    let is_spacing = match narrowest {
        0.0..MAX_SPACING_BETWEEN_SPACES if has_drawn_spaces => true,
        0.0..MAX_LETTER_SPACING => signs.len() >= MIN_SPACED_LETTERS && 2 * alphabetic() > signs.len(),
        _ => false,
    };
    if is_spacing { narrowest } else { 0.0 }
}

/// How far most letters overlap, in a line that is squeezed to fit. Its word gaps are that much narrower.
fn squeeze(run: &[Sign]) -> f64 {
    let mut gaps = Vec::from_iter(run.windows(2).map(|pair| pair[0].gap_before(&pair[1])));
    if gaps.len() < MIN_SPACED_LETTERS {
        return 0.0;
    }
    let (_, usual, _) = gaps.select_nth_unstable_by(run.len() / 2, f64::total_cmp);
    (-*usual).clamp(0.0, MIN_WORD_GAP - 0.03)
}

fn words(run: &[Sign], has_script_gaps: bool) -> Vec<&[Sign]> {
    let squeeze = squeeze(run);
    let has_drawn_spaces = run.iter().any(|sign| sign.space.is_some());
    let mut words = Vec::new();
    for between_spaces in run.split_inclusive(|sign| sign.space.is_some()) {
        let min_word_gap = letter_spacing(between_spaces, has_drawn_spaces) + MIN_WORD_GAP - squeeze;
        let mut start = 0;
        for index in 1..between_spaces.len() {
            if starts_word(between_spaces, index, min_word_gap, has_script_gaps) {
                words.push(&between_spaces[start..index]);
                start = index;
            }
        }
        words.push(&between_spaces[start..]);
    }
    words
}

/// Whether the gap before a sign, which is not the first, is a space.
fn starts_word(signs: &[Sign], index: usize, min_word_gap: f64, has_script_gaps: bool) -> bool {
    let (left, right) = (signs[index - 1].letter.character, signs[index].letter.character);
    let gap = signs[index - 1].gap_before(&signs[index]);
    if !is_korean(left) && !is_korean(right) {
        return gap > min_word_gap;
    }
    // Hancom squeezes Korean letters until even those of different words overlap.
    let around = signs[index.saturating_sub(2)..signs.len().min(index + 2)].windows(2);
    let after_korean = around.filter(|pair| is_korean(pair[0].letter.character));
    let widening = gap - after_korean.map(|pair| pair[0].gap_before(&pair[1])).fold(0.0, f64::min);
    let changes_script = left.is_ascii_alphanumeric() || right.is_ascii_alphanumeric();
    if has_script_gaps && changes_script && widening < MAX_SCRIPT_GAP {
        return false;
    }
    gap > min_word_gap || (is_korean(left) && gap < MIN_WORD_GAP && widening > MIN_SQUEEZED_WORD_GAP)
}

pub fn is_korean(character: char) -> bool {
    ('가'..='힣').contains(&character)
}

fn text_of(words: &[&[Sign]]) -> String {
    let mut text = String::new();
    // This is the struck text that has not ended yet.
    let mut struck = String::new();
    for (index, word) in words.iter().enumerate() {
        for (place, part) in word.chunk_by(|sign, next| sign.is_struck == next.is_struck).enumerate() {
            if !part[0].is_struck && !struck.is_empty() {
                text += &Mark::Struck.around(&std::mem::take(&mut struck));
            }
            if index > 0 && place == 0 {
                if struck.is_empty() { &mut text } else { &mut struck }.push(' ');
            }
            push_word(part, if part[0].is_struck { &mut struck } else { &mut text });
        }
    }
    if !struck.is_empty() {
        text += &Mark::Struck.around(&struck);
    }
    text
}

/// An exponent, an index or the number of a note is marked where it would pass for more digits, or for a factor.
fn push_word(word: &[Sign], text: &mut String) {
    let mut parts = word.chunk_by(|sign, next| (sign.letter.size - next.letter.size).abs() < 0.1).peekable();
    let mut previous: Option<&Sign> = None;
    while let Some(of_one_size) = parts.next() {
        let before = previous.filter(|sign| matches!(sign.letter.character, '0'..='9' | ')' | '%'));
        let after = parts.peek().map(|next| &next[0]).filter(|sign| sign.letter.character.is_ascii_digit());
        let letters = of_one_size.iter().flat_map(|sign| [Some(sign.letter.character), sign.accent]).flatten();
        match before.or(after).and_then(|base| of_one_size[0].mark_beside(base)) {
            Some(mark) => *text += &mark.around(&String::from_iter(letters)),
            None => text.extend(letters),
        }
        previous = of_one_size.last();
    }
}

impl Fragment {
    fn of(run: &[Sign], order: usize, has_script_gaps: bool) -> Self {
        // A superscript or a large bullet does not speak for the whole.
        let mut letters = Vec::from_iter(run.iter().map(|sign| &sign.letter));
        let (_, usual, _) = letters.select_nth_unstable_by(run.len() / 2, |one, other| one.size.total_cmp(&other.size));
        let last = &run[run.len() - 1];
        let words = words(run, has_script_gaps);
        Self {
            text: text_of(&words),
            left: run[0].letter.origin.x,
            right: last.right(),
            baseline: usual.origin.y,
            size: usual.size,
            order,
            has_undrawn_spaces: words[..words.len() - 1].iter().any(|word| word[word.len() - 1].space.is_none()),
            ends_in_space: last.space.is_some(),
        }
    }

    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn gap_before(&self, next: &Self) -> f64 {
        (next.left - self.right) / self.size.max(next.size)
    }

    /// Texts that overlap stay apart.
    fn is_continued_by(&self, next: &Self) -> bool {
        let are_digits = self.text.ends_with(|last: char| last.is_ascii_digit())
            && next.text.starts_with(|first: char| first.is_ascii_digit());
        let max_overlap = if are_digits { MAX_DIGIT_OVERLAP } else { MAX_OVERLAP };
        (-max_overlap..MAX_WORD_GAP).contains(&self.gap_before(next))
    }

    pub fn is_level_with(&self, other: &Self) -> bool {
        (self.baseline - other.baseline).abs() <= MAX_BASELINE_SHIFT * self.size.min(other.size)
    }

    /// Whether it is a number, a date or an amount.
    pub fn is_numeric(&self) -> bool {
        is_numeric(&self.text)
    }

    pub fn append(&mut self, next: Self) {
        let is_touching = (-MIN_WORD_GAP..=MIN_WORD_GAP).contains(&self.gap_before(&next));
        let is_alike = (self.baseline - next.baseline).abs() < MIN_WORD_GAP * self.size;
        if self.gap_before(&next) >= 1.0 && self.text.ends_with(char::is_numeric) && next.is_numeric() {
            // Figures in one cell must not pass for a single number with spaces in it.
            self.text.push('\t');
        } else if self.ends_in_space || !is_touching || !is_alike {
            self.text.push(' ');
        }
        if next.width() > self.width() {
            (self.baseline, self.size) = (next.baseline, next.size);
        }
        self.text += &next.text;
        self.right = self.right.max(next.right);
        self.has_undrawn_spaces |= next.has_undrawn_spaces;
        self.ends_in_space = next.ends_in_space;
    }
}

pub fn is_numeric(text: &str) -> bool {
    text.bytes().filter(u8::is_ascii_digit).count() > text.chars().filter(|character| character.is_alphabetic()).count()
}

impl Row {
    fn of(mut group: Vec<Fragment>) -> Self {
        group.sort_by(|one, other| one.left.total_cmp(&other.left));
        let mut fragments: Vec<Fragment> = Vec::new();
        for fragment in group {
            match fragments.last_mut() {
                Some(last) if last.is_continued_by(&fragment) => last.append(fragment),
                _ => fragments.push(fragment),
            }
        }
        let widest = fragments.iter().max_by(|one, other| one.width().total_cmp(&other.width()));
        let &Fragment { baseline, size, .. } = widest.expect("a group has a fragment");
        Self { fragments, baseline, size }
    }

    pub fn left(&self) -> f64 {
        self.fragments[0].left
    }

    pub fn right(&self) -> f64 {
        self.fragments.iter().map(|fragment| fragment.right).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The whole row as one fragment.
    pub fn joined(self) -> Fragment {
        let mut fragments = self.fragments.into_iter();
        let mut whole = fragments.next().expect("a row has a fragment");
        fragments.for_each(|fragment| whole.append(fragment));
        whole
    }
}
