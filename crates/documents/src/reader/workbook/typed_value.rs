//! What a text that is given for a cell stands for. It is never a formula, and it is a number only if it can show as it
//! was typed, so `007`, `+82`, `(3)` and `1-2` stay texts where Excel would change them.

use jiff::civil::{DateTime, Time};
use ssfmt::DateSystem;

use super::cell_format::{days_in, days_of};
use super::typed_text::{self, DecimalMark};

/// A number with more digits would lose some.
const MAX_DIGITS: usize = 15;
/// JSON spells a fraction with up to this many digits, of which the last are noise.
const MAX_DIGITS_OF_A_FRACTION: usize = 17;
/// The days from the start of the 1900 date system to that of the 1904 one.
const DAYS_BEFORE_1904: f64 = 1462.0;

#[derive(Debug, PartialEq)]
pub enum TypedValue {
    Text(String),
    Bool(bool),
    /// `code` is the format that shows it as it was typed, unless no format is needed for that.
    Number {
        value: f64,
        code: Option<String>,
    },
    Date(DateTime),
    Time(Time),
}

impl TypedValue {
    /// A leading `'` says that the rest is a text, as in Excel. Before ordinary words it is a quotation mark, and stays.
    pub fn of(text: &str) -> Self {
        if let Some(rest) = text.strip_prefix('\'')
            && (rest.starts_with(['=', '\'']) || !matches!(Self::unmarked(rest), Self::Text(_)) || is_numeral(rest))
        {
            return Self::Text(rest.to_owned());
        }
        Self::unmarked(text)
    }

    fn unmarked(text: &str) -> Self {
        let trimmed = text.trim();
        if ["true", "TRUE", "false", "FALSE"].contains(&trimmed) {
            Self::Bool(trimmed.eq_ignore_ascii_case("true"))
        } else if let Some(number) = number(trimmed) {
            number
        } else if let Some(date) = typed_text::date(trimmed, None).filter(|date| date.year() >= 1904) {
            Self::Date(date)
        } else if let Some(time) = time(trimmed) {
            Self::Time(time)
        } else {
            Self::Text(text.to_owned())
        }
    }

    /// The number that a workbook stores, if it stores one.
    pub fn stored_number(&self, date_system: DateSystem) -> Option<f64> {
        match self {
            Self::Text(_) | Self::Bool(_) => None,
            Self::Number { value, .. } => Some(*value),
            Self::Date(date) if date_system == DateSystem::Date1904 => Some(days_of(*date) - DAYS_BEFORE_1904),
            Self::Date(date) => Some(days_of(*date)),
            Self::Time(time) => Some(days_in(time.duration_since(Time::midnight()))),
        }
    }

    /// The format that it needs, if any.
    pub fn format_code(&self) -> Option<&str> {
        match self {
            Self::Text(_) | Self::Bool(_) => None,
            Self::Number { code, .. } => code.as_deref(),
            Self::Date(date) if date.time() == Time::midnight() => Some("yyyy\\-mm\\-dd"),
            Self::Date(date) if date.second() == 0 => Some("yyyy\\-mm\\-dd\\ hh:mm"),
            Self::Date(_) => Some("yyyy\\-mm\\-dd\\ hh:mm:ss"),
            Self::Time(time) if time.second() == 0 => Some("hh:mm"),
            Self::Time(_) => Some("hh:mm:ss"),
        }
    }
}

/// Whether a text has only what a code or a phone's number has, so that a `'` before it cannot be a quotation mark.
fn is_numeral(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|character| character.is_ascii_digit() || "+-.,/:() ".contains(character))
}

fn number(text: &str) -> Option<TypedValue> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let after_currency = unsigned.trim_start_matches(['₩', '$', '€', '£', '¥']);
    let numeral = after_currency.trim_end_matches(['%', '원']);
    let (mantissa, exponent) = numeral.split_once(['e', 'E']).unwrap_or((numeral, ""));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let whole_digits = whole.replace(',', "");
    let is_digits = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
    if whole_digits.is_empty() || !is_digits(&whole_digits) || !is_digits(fraction) || mantissa.ends_with('.') {
        return None;
    }
    let significant = format!("{whole_digits}{fraction}").trim_start_matches('0').len();
    if typed_text::is_code(&whole_digits) || significant > MAX_DIGITS_OF_A_FRACTION {
        return None;
    }
    let value = typed_text::number(text, DecimalMark::Point)?.value;
    let (currency, unit) = (&unsigned[..unsigned.len() - after_currency.len()], &after_currency[numeral.len()..]);
    let is_grouped = whole.contains(',');
    // Without a format, Excel shows a longer number with an exponent, and drops the zeros that end a fraction.
    let shows_by_itself = whole_digits.len() < 12 && (!fraction.ends_with('0') || fraction == "0");
    if currency.is_empty() && unit.is_empty() && !is_grouped && (shows_by_itself || !exponent.is_empty()) {
        return Some(TypedValue::Number { value, code: None });
    }
    let mut code = if currency.is_empty() { String::new() } else { format!("\"{currency}\"") };
    code += if is_grouped || !currency.is_empty() || unit == "원" { "#,##0" } else { "0" };
    if !fraction.is_empty() {
        code += &format!(".{}", "0".repeat(fraction.len().min(MAX_DIGITS)));
    }
    code += if unit == "원" { "\"원\"" } else { unit };
    Some(TypedValue::Number { value, code: Some(code) })
}

/// The minutes need two digits, since `1:2` is a ratio.
fn time(text: &str) -> Option<Time> {
    let mut fields = text.split(':');
    fields.next();
    if !fields.all(|field| field.len() == 2) {
        return None;
    }
    ["%H:%M", "%H:%M:%S"].iter().find_map(|format| Time::strptime(format, text).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, number: f64, code: Option<&str>) {
        let value = TypedValue::of(text);
        assert_eq!((value.stored_number(DateSystem::Date1900), value.format_code()), (Some(number), code));
    }

    #[test]
    fn a_number_gets_the_format_that_it_was_typed_in() {
        check("1200", 1200.0, None);
        check("-0.5", -0.5, None);
        check("1e-7", 0.000_000_1, None);
        check("1.10", 1.1, Some("0.00"));
        check("1,200", 1200.0, Some("#,##0"));
        check("7.5%", 0.075, Some("0.0%"));
        check("-$1,200.50", -1200.5, Some("\"$\"#,##0.00"));
        check("500원", 500.0, Some("#,##0\"원\""));
        check("8801234567890", 8_801_234_567_890.0, Some("0"));
    }

    #[test]
    fn a_date_is_counted_in_days() {
        check("2024-03-15", 45366.0, Some("yyyy\\-mm\\-dd"));
        check("2024. 3. 15.", 45366.0, Some("yyyy\\-mm\\-dd"));
        check("2024-03-15T12:00", 45366.5, Some("yyyy\\-mm\\-dd\\ hh:mm"));
        check("18:00", 0.75, Some("hh:mm"));
        assert_eq!(TypedValue::of("2024-03-15").stored_number(DateSystem::Date1904), Some(43904.0));
    }

    #[test]
    fn what_a_number_would_change_stays_a_text() {
        let texts =
            ["007", "+82", "(3)", "1-2", "1.", "3/5/2024", "12E3", "1:2", "1234567890123456", "=1+1", "'a'", ""];
        for text in texts {
            assert_eq!(TypedValue::of(text), TypedValue::Text(text.to_owned()));
        }
    }

    #[test]
    fn an_apostrophe_keeps_a_text() {
        for text in ["1200", "007", "2024-03-15", "=A1", "true", "010-1234-5678"] {
            assert_eq!(TypedValue::of(&format!("'{text}")), TypedValue::Text(text.to_owned()));
        }
    }
}
