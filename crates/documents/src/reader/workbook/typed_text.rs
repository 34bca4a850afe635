//! Numbers and dates as people type them.

use std::borrow::Cow;

use jiff::civil::{Date, DateTime, Time};
use unicode_normalization::UnicodeNormalization;

/// A longer run of digits is a code, such as a card's number, and a floating-point number would change it.
const MAX_DIGITS: usize = 15;
/// No number or date is typed with more bytes than this.
const MAX_BYTES: usize = 60;
/// What may stand before or after a number, and the unit that it stands for. Korean fonts draw a backslash as ₩.
const UNITS: [(&str, &str); 14] = [
    ("₩", "₩"),
    ("\\", "₩"),
    ("원", "₩"),
    ("KRW", "₩"),
    ("$", "$"),
    ("USD", "$"),
    ("€", "€"),
    ("EUR", "€"),
    ("£", "£"),
    ("¥", "¥"),
    ("개", "개"),
    ("명", "명"),
    ("건", "건"),
    ("%", "%"),
];
const PLACEHOLDERS: [&str; 8] = ["-", "–", "—", "n/a", "na", "null", "nan", "없음"];
const DATES_WITH_MONTH_NAMES: [&str; 6] = ["%b %d, %Y", "%B %d, %Y", "%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecimalMark {
    #[default]
    Point,
    Comma,
}

/// The order of a date that ends with its year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DayOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TypedNumber {
    pub value: f64,
    pub unit: Option<&'static str>,
}

/// Whether a text only says that there is no value.
pub fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS.iter().any(|placeholder| text.trim().eq_ignore_ascii_case(placeholder))
}

/// Whether a text is all digits, and would lose some as a number: a postal code, a phone's or a card's number.
pub fn is_code(text: &str) -> bool {
    let text = text.trim();
    let has_leading_zero = text.len() > 1 && text.starts_with('0');
    (has_leading_zero || text.len() > MAX_DIGITS) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The text with plain digits and signs in the place of wide ones, if it can be a number or a date at all.
fn normalized(text: &str) -> Option<Cow<'_, str>> {
    let text = text.trim();
    let has_digit = text.contains(|character| matches!(character, '0'..='9' | '０'..='９'));
    if text.len() > MAX_BYTES || !has_digit || text.starts_with(is_hangul) {
        None
    } else if text.chars().all(|character| character.is_ascii() || is_hangul(character)) {
        Some(text.into())
    } else {
        Some(text.nfkc().collect::<String>().replace('−', "-").into())
    }
}

fn is_hangul(character: char) -> bool {
    ('가'..='힣').contains(&character)
}

pub fn number(text: &str, mark: DecimalMark) -> Option<TypedNumber> {
    let text = normalized(text)?;
    let mut rest = &*text;
    let mut is_negative = false;
    let mut unit = None;
    // Signs and units come in any order: -₩5, ₩-5, (₩5), 5-.
    while !(rest.starts_with(is_of_a_number) && rest.ends_with(is_of_a_number)) {
        if let Some(unsigned) = without_minus(rest)
            && !is_negative
        {
            (rest, is_negative) = (unsigned, true);
        } else if let Some((bare, found)) = without_unit(rest)
            && unit.is_none()
        {
            (rest, unit) = (bare, Some(found));
        } else {
            rest = rest.strip_prefix('+')?;
        }
        rest = rest.trim();
    }
    let digits = without_grouping(rest, mark)?;
    // Dividing by 100 would round a second time, and 7.1% would differ from the 0.071 of a workbook.
    let value: f64 = if unit == Some("%") { format!("{digits}e-2").parse().ok()? } else { digits.parse().ok()? };
    if value.is_finite() { Some(TypedNumber { value: if is_negative { -value } else { value }, unit }) } else { None }
}

fn is_of_a_number(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}

/// Accountants put a negative amount in brackets, or in Korea and Japan after a △.
fn without_minus(text: &str) -> Option<&str> {
    match text.strip_prefix('(') {
        Some(opened) => opened.strip_suffix(')'),
        None => text.strip_prefix(['-', '△']).or(text.strip_suffix('-')),
    }
}

fn without_unit(text: &str) -> Option<(&str, &'static str)> {
    UNITS.iter().find_map(|(sign, unit)| Some((text.strip_prefix(sign).or(text.strip_suffix(sign))?, *unit)))
}

/// The number as Rust reads it, if its thousands are grouped as they should be.
fn without_grouping(text: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, grouping) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let groups = Vec::from_iter(whole.split([grouping, ' ', '\'']));
    if let [first, others @ ..] = &groups[..]
        && !others.is_empty()
        && (!(1..=3).contains(&first.len()) || first.starts_with('0') || others.iter().any(|group| group.len() != 3))
    {
        return None;
    }
    // An exponent needs its sign, since a code such as 12E3 is more common than that way to write a number.
    let is_exponent = |text: &str| ["E+", "E-", "e+", "e-"].iter().any(|start| text.contains(start));
    if text.contains(char::is_alphabetic) && !is_exponent(text) {
        return None;
    }
    Some(if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) })
}

/// A date that starts with its year, or names its month, or else is in the given order. It may have a time.
pub fn date(text: &str, order: Option<DayOrder>) -> Option<DateTime> {
    let text = normalized(text)?;
    if text.contains(|character: char| character.is_ascii_lowercase())
        && let Some(date) = DATES_WITH_MONTH_NAMES.iter().find_map(|format| Date::strptime(format, &*text).ok())
        && date.year() >= 1000
    {
        return Some(date.into());
    }
    let (first, rest) = leading_digits(&text)?;
    let separator = rest.chars().next().filter(|separator| "-./년".contains(*separator))?;
    let (second, rest) = leading_digits(rest.strip_prefix(separator)?.trim_start())?;
    let (third, rest) =
        leading_digits(rest.strip_prefix(if separator == '년' { '월' } else { separator })?.trim_start())?;
    let (year, month, day) = match (first.len(), third.len(), order) {
        (4, 1 | 2, _) => (first, second, third),
        (1 | 2, 4, Some(DayOrder::DayFirst)) => (third, second, first),
        (1 | 2, 4, Some(DayOrder::MonthFirst)) => (third, first, second),
        _ => return None,
    };
    let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
    Some(date.to_datetime(time(without_weekday(rest.trim_start_matches(['.', '일'])))?))
}

/// Whether a text that was not read as a date has the shape of one: 03/05/2024, or 24.03.05.
pub fn is_unclear_date(text: &str) -> bool {
    if date(text, Some(DayOrder::DayFirst)).is_some() || date(text, Some(DayOrder::MonthFirst)).is_some() {
        return true;
    }
    let numbers = Vec::from_iter(text.trim().trim_end_matches('.').split(['-', '.', '/']).map(str::trim));
    numbers.len() == 3 && numbers.iter().all(|number| number.len() <= 2 && number.parse::<u8>().is_ok())
}

fn leading_digits(text: &str) -> Option<(&str, &str)> {
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    if length == 0 { None } else { Some(text.split_at(length)) }
}

fn without_weekday(text: &str) -> &str {
    let text = text.trim();
    match text.split_once(')').filter(|(opened, _)| opened.starts_with('(')) {
        Some((_, rest)) => rest.trim(),
        None => text.split_once("요일").map_or(text, |(_, rest)| rest.trim()),
    }
}

/// A time with a zone is not taken, since its date may be another here. SQLite reads those by itself.
fn time(text: &str) -> Option<Time> {
    if text.is_empty() {
        return Some(Time::midnight());
    }
    let text = text.trim_start_matches('T').replace("오전", "AM").replace("오후", "PM");
    let formats = ["%H:%M", "%H:%M:%S%.f", "%p %I:%M", "%p %I:%M:%S", "%I:%M %p", "%I:%M:%S %p"];
    formats.iter().find_map(|format| Time::strptime(format, &text).ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reader::workbook::cell_format::iso_text;

    #[test]
    fn a_number_is_read_as_it_is_typed() {
        for (text, expected) in [
            ("1,200", 1200.0),
            (" 1 200.5 ", 1200.5),
            ("１，２００", 1200.0),
            ("₩1,200", 1200.0),
            ("-\\1,200", -1200.0),
            ("1,200 원", 1200.0),
            ("($1,200.50)", -1200.5),
            ("△300", -300.0),
            ("300-", -300.0),
            ("−3", -3.0),
            ("+.5", 0.5),
            ("7.1%", 0.071),
            ("1.5E+03", 1500.0),
        ] {
            assert_eq!(number(text, DecimalMark::Point).map(|number| number.value), Some(expected), "{text}");
        }
        assert_eq!(number("1.200,5 €", DecimalMark::Comma).map(|number| number.value), Some(1200.5));
    }

    #[test]
    fn what_only_has_digits_is_no_number() {
        for text in
            ["1,20", "1,2,3", "0,123", "12E3", "1월", "010-1234", "1.2.3", "--1", "3만", "$5원", "(3", "inf1", "."]
        {
            assert_eq!(number(text, DecimalMark::Point), None, "{text}");
        }
    }

    #[test]
    fn a_date_is_read_as_it_is_typed() {
        for text in
            ["2024-03-05", "2024.3.5", "2024. 3. 5.", "2024/03/05", "2024년 3월 5일 (화)", "Mar 5, 2024", "5-Mar-24"]
        {
            assert_eq!(date(text, None).map(iso_text).as_deref(), Some("2024-03-05"), "{text}");
        }
        for text in ["2024-03-05T15:04:00", "2024.3.5 오후 3:04", "3/5/2024 3:04 PM"] {
            assert_eq!(date(text, Some(DayOrder::MonthFirst)).map(iso_text).as_deref(), Some("2024-03-05 15:04:00"));
        }
        for text in ["3/5/2024", "2024-02-30", "2024-03-05 회의", "24.03.05", "1588-12-3456"] {
            assert_eq!(date(text, None), None, "{text}");
        }
    }
}
