//! How a cell shows its value.

use std::collections::HashMap;
use std::rc::Rc;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use ssfmt::ast::{DatePart, FormatPart, Section};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

/// The format codes below this id are built in.
pub const FIRST_OWN_FORMAT: u32 = 164;
/// Excel keeps this many digits, so that 0.1 + 0.2 shows as 0.3.
const SIGNIFICANT_DIGITS: usize = 15;
const SECONDS_IN_A_DAY: f64 = 86_400.0;
/// The day after 9999-12-31.
const END_OF_DATES: f64 = 2_958_466.0;
/// Excel takes 1900 for a leap year, so days are counted from another start once that February is over.
const FIRST_OF_MARCH_1900: f64 = 61.0;
/// A cell with a date of this form shows it as the viewer's system does. The ISO form is Korea's, and is clear to all.
const SYSTEM_DATE: &str = "yyyy-mm-dd";
const SYSTEM_TIME: &str = "h:mm:ss";

/// What a number means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NumberKind {
    #[default]
    Quantity,
    Date,
    /// A time of day, or a duration.
    Time,
}

#[derive(Default)]
enum Appearance {
    #[default]
    General,
    Code(Box<FormatCode>),
    /// The file has stored what the cell shows.
    Stored(String),
}

struct FormatCode {
    parsed: NumberFormat,
    options: FormatOptions,
    /// Whether numbers are spelled out in Korean, as amounts on an invoice are.
    is_spelled: bool,
}

#[derive(Default)]
pub struct CellFormat {
    pub kind: NumberKind,
    pub is_struck: bool,
    appearance: Appearance,
    date_system: DateSystem,
}

/// The formats of a workbook's cells, by the index of their style.
#[derive(Default)]
pub struct Styles {
    formats: Vec<Rc<CellFormat>>,
    general: Rc<CellFormat>,
}

/// What a workbook says of its styles, in the form that all of Excel's formats share.
#[derive(Default)]
pub struct StyleRecords {
    /// The workbook's own format codes, by their ids.
    pub codes: HashMap<u32, String>,
    /// Whether each font is struck through.
    pub struck_fonts: Vec<bool>,
    pub styles: Vec<StyleRecord>,
    pub date_system: DateSystem,
}

pub struct StyleRecord {
    pub code_id: u32,
    pub font: usize,
}

impl Styles {
    pub fn of(records: &StyleRecords) -> Self {
        let mut formats = Vec::new();
        for style in &records.styles {
            let code = match records.codes.get(&style.code_id) {
                Some(code) => code,
                None => built_in_code(style.code_id),
            };
            let is_struck = records.struck_fonts.get(style.font) == Some(&true);
            formats.push(Rc::new(CellFormat { is_struck, ..CellFormat::of_code(code, records.date_system) }));
        }
        Self { formats, general: Rc::default() }
    }

    pub fn get(&self, style: usize) -> Rc<CellFormat> {
        self.formats.get(style).unwrap_or(&self.general).clone()
    }
}

/// The codes that a workbook need not store. Those that depend on the viewer's country are given as Korea has them,
/// but with no currency, which may be any.
fn built_in_code(id: u32) -> &'static str {
    match id {
        14 | 34 | 35 | 52 | 53 | 55 | 56 => SYSTEM_DATE,
        22 => "yyyy-mm-dd h:mm",
        27 | 36 | 50 | 57 => r#"yyyy"年" mm"月" dd"日""#,
        28 | 29 | 51 | 54 | 58 => "mm-dd",
        30 => "mm-dd-yy",
        31 => r#"yyyy"년" mm"월" dd"일""#,
        32 => r#"h"시" mm"분""#,
        33 => r#"h"시" mm"분" ss"초""#,
        5 | 6 | 41 | 42 => "#,##0",
        7 | 8 | 43 | 44 => "#,##0.00",
        47 => "mm:ss.0",
        _ => ssfmt::format_code_from_id(id).unwrap_or("General"),
    }
}

impl CellFormat {
    pub fn of_stored_text(shown: String, kind: NumberKind) -> Self {
        Self { kind, appearance: Appearance::Stored(shown), ..Self::default() }
    }

    pub fn of_kind(kind: NumberKind, date_system: DateSystem) -> Self {
        Self { kind, date_system, ..Self::default() }
    }

    fn of_code(code: &str, date_system: DateSystem) -> Self {
        let lowercase = code.to_lowercase();
        let code = if lowercase.starts_with("[$-f800]") || lowercase.starts_with("[$-x-sysdate]") {
            SYSTEM_DATE
        } else if lowercase.starts_with("[$-f400]") || lowercase.starts_with("[$-x-systime]") {
            SYSTEM_TIME
        } else if ["general", "@", ""].contains(&lowercase.as_str()) {
            return Self::default();
        } else {
            code
        };
        let Ok(parsed) = NumberFormat::parse(&respelled(code)) else { return Self::default() };
        let mut options = FormatOptions { date_system, ..FormatOptions::default() };
        if ["aaa", "-412]", "-ko-kr]"].iter().any(|sign_of_korean| lowercase.contains(sign_of_korean)) {
            options.locale.am_string = "오전";
            options.locale.pm_string = "오후";
            options.locale.day_names_short = ["일", "월", "화", "수", "목", "금", "토"];
            options.locale.day_names_full = ["일요일", "월요일", "화요일", "수요일", "목요일", "금요일", "토요일"];
        }
        let kind = kind_of(&parsed);
        let is_spelled = kind == NumberKind::Quantity && lowercase.contains("[dbnum4]");
        let appearance = Appearance::Code(Box::new(FormatCode { parsed, options, is_spelled }));
        Self { kind, is_struck: false, appearance, date_system }
    }

    /// A number as the cell shows it. Where Excel would show nothing of a number, or only `####`, it is given as stored.
    pub fn shown_number(&self, number: f64) -> String {
        let shown = match &self.appearance {
            Appearance::General => return self.stored_number(number),
            Appearance::Stored(shown) => shown.clone(),
            Appearance::Code(code) => match code.apply(number) {
                Some(shown) => shown,
                None => return self.stored_number(number),
            },
        };
        if shown.trim().is_empty() && number != 0.0 { self.stored_number(number) } else { shown.trim().to_owned() }
    }

    /// A text with whatever its format puts around it.
    pub fn shown_text(&self, text: &str) -> String {
        let Appearance::Code(code) = &self.appearance else { return text.to_owned() };
        match code.parsed.sections().iter().rfind(|section| section.has_text_placeholder()) {
            Some(section) => with_literals(section, text),
            None => text.to_owned(),
        }
    }

    /// A number with all its digits, or the date or the time that it stands for in ISO form.
    pub fn stored_number(&self, number: f64) -> String {
        match self.date_or_time(number) {
            Some(text) => text,
            None => rounded(number).to_string(),
        }
    }

    pub fn is_percentage(&self) -> bool {
        let Appearance::Code(code) = &self.appearance else { return false };
        code.parsed.sections().iter().any(|section| section.parts.contains(&FormatPart::Percent))
    }

    /// The date or the time that a number stands for, in ISO form.
    pub fn date_or_time(&self, days: f64) -> Option<String> {
        // A time that a formula has worked out is often a hair below the second that Excel shows.
        let seconds = (days * SECONDS_IN_A_DAY).round() as i64;
        let start = match self.kind {
            NumberKind::Quantity => return None,
            _ if days.abs() >= END_OF_DATES => return None,
            NumberKind::Time => return Some(clock(seconds)),
            NumberKind::Date if self.date_system == DateSystem::Date1904 => date(1904, 1, 1),
            NumberKind::Date if (0.0..1.0).contains(&days) => return Some(clock(seconds)),
            NumberKind::Date if (1.0..FIRST_OF_MARCH_1900).contains(&days) => date(1899, 12, 31),
            NumberKind::Date => date(1899, 12, 30),
        };
        Some(iso_text(DateTime::from(start).checked_add(SignedDuration::from_secs(seconds)).ok()?))
    }
}

impl FormatCode {
    /// Gives `None` where the library is known to get the number wrong.
    fn apply(&self, number: f64) -> Option<String> {
        let section = self.section_for(number)?;
        if section.parts.contains(&FormatPart::GeneralNumber) {
            return Some(self.apply_general(section, number));
        }
        let has_decimals = section.parts.contains(&FormatPart::DecimalPoint);
        let unit = 1000_f64.powi(scaling_commas(section));
        let number = if unit > 1.0 && !has_decimals {
            // The library cuts a whole number off when it shows it in thousands, where Excel rounds.
            (number / unit).round() * unit
        } else if number.fract() != 0.0 {
            // Excel rounds 1.005 up, though the nearest binary number lies just below it.
            rounded(number) * (1.0 + 2.0 * f64::EPSILON)
        } else {
            number
        };
        let shown = self.parsed.format(number, &self.options);
        let digits = shown.trim_start_matches(|character| !matches!(character, '1'..='9')).matches(char::is_numeric);
        let has_noise = !section.has_date_parts() && has_decimals && digits.count() > SIGNIFICANT_DIGITS;
        if has_noise { None } else { Some(shown) }
    }

    /// The library would put all of the section's words after the number.
    fn apply_general(&self, section: &Section, number: f64) -> String {
        let has_own_sign = self.parsed.sections().len() > 1 && !self.parsed.has_condition();
        let sign = if number < 0.0 && !has_own_sign { "-" } else { "" };
        format!("{sign}{}", with_literals(section, &self.digits_of(number.abs())))
    }

    fn digits_of(&self, number: f64) -> String {
        let digits = rounded(number).to_string();
        if self.is_spelled && number >= 0.0 && number.fract() == 0.0 { spelled_in_korean(&digits) } else { digits }
    }

    fn section_for(&self, number: f64) -> Option<&Section> {
        let sections = self.parsed.sections();
        let section = if self.parsed.has_condition() {
            // The library drops the sign of a number that meets a condition.
            let is_met = |section: &&Section| section.condition.is_none_or(|condition| condition.evaluate(number));
            sections.iter().find(is_met).filter(|section| number >= 0.0 || section.condition.is_none())?
        } else if number < 0.0 {
            sections.get(1).or(sections.first())?
        } else {
            sections.first()?
        };
        if is_irregular_fraction(section) { None } else { Some(section) }
    }
}

/// A value with the words that a section puts around it.
fn with_literals(section: &Section, value: &str) -> String {
    let mut shown = String::new();
    for part in &section.parts {
        match part {
            FormatPart::TextPlaceholder | FormatPart::GeneralNumber => shown += value,
            FormatPart::Literal(literal) | FormatPart::EscapedLiteral(literal) => shown += literal,
            _ => {}
        }
    }
    shown
}

/// Each comma after a number's last digit divides it by a thousand.
fn scaling_commas(section: &Section) -> i32 {
    let Some(last_digit) = section.parts.iter().rposition(|part| matches!(part, FormatPart::Digit(_))) else {
        return 0;
    };
    section.parts[last_digit + 1..].iter().take_while(|part| **part == FormatPart::ThousandsSeparator).count() as i32
}

/// Whether a section has a fraction that the library has taken for digits with a slash among them.
fn is_irregular_fraction(section: &Section) -> bool {
    let has_slash = section.parts.iter().any(|part| matches!(part, FormatPart::Literal(text) if text == "/"));
    let has_fraction = section.parts.iter().any(|part| matches!(part, FormatPart::Fraction { .. }));
    (has_slash || has_fraction) && section.parts.iter().any(|part| matches!(part, FormatPart::Digit(_)))
}

fn kind_of(format: &NumberFormat) -> NumberKind {
    let mut kind = NumberKind::Quantity;
    for part in format.sections().iter().flat_map(|section| &section.parts) {
        match part {
            FormatPart::Elapsed(_) => return NumberKind::Time,
            FormatPart::DatePart(part) if !is_of_the_clock(*part) => return NumberKind::Date,
            FormatPart::DatePart(_) => kind = NumberKind::Time,
            _ => {}
        }
    }
    kind
}

fn is_of_the_clock(part: DatePart) -> bool {
    use DatePart::{Hour, Hour2, Minute, Minute2, Second, Second2, SubSecond};
    matches!(part, Hour | Hour2 | Minute | Minute2 | Second | Second2 | SubSecond(_))
}

/// Korean Excel writes a weekday as `aaa` or `aaaa`, where the library knows only `ddd` and `dddd`. The library also
/// forgets a `General` that ends a section, so an empty text is put after each.
fn respelled(code: &str) -> String {
    let mut pieces = Vec::new();
    for (index, piece) in code.split('"').enumerate() {
        let is_quoted = index % 2 == 1;
        if is_quoted {
            pieces.push(piece.to_owned());
        } else {
            pieces.push(piece.replace("aaaa", "dddd").replace("aaa", "ddd").replace("General", "General\"\""));
        }
    }
    pieces.join("\"")
}

/// Spells a whole number as Excel does, with every 일: 110000 is 일십일만.
fn spelled_in_korean(digits: &str) -> String {
    const DIGITS: [&str; 10] = ["영", "일", "이", "삼", "사", "오", "육", "칠", "팔", "구"];
    const PLACES: [&str; 4] = ["", "십", "백", "천"];
    const GROUPS: [&str; 5] = ["", "만", "억", "조", "경"];
    if digits == "0" {
        return DIGITS[0].to_owned();
    }
    let mut spelled = String::new();
    let mut group_has_digits = false;
    for (index, digit) in digits.bytes().enumerate() {
        let place = digits.len() - 1 - index;
        let Some(group) = GROUPS.get(place / PLACES.len()) else { return digits.to_owned() };
        if digit != b'0' {
            spelled.extend([DIGITS[usize::from(digit - b'0')], PLACES[place % PLACES.len()]]);
            group_has_digits = true;
        }
        if group_has_digits && place.is_multiple_of(PLACES.len()) {
            spelled += group;
            group_has_digits = false;
        }
    }
    spelled
}

/// A number without the digits that only binary arithmetic has put there.
pub fn rounded(number: f64) -> f64 {
    if number.fract() == 0.0 {
        // Adding zero turns a negative zero into a plain one.
        return number + 0.0;
    }
    format!("{number:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(number)
}

/// The number that a workbook stores for a date.
pub fn days_of(time: DateTime) -> f64 {
    let days = time.duration_since(date(1899, 12, 30).into()).as_secs_f64() / SECONDS_IN_A_DAY;
    if (2.0..FIRST_OF_MARCH_1900).contains(&days) { days - 1.0 } else { days }
}

pub fn days_in(duration: SignedDuration) -> f64 {
    duration.as_secs_f64() / SECONDS_IN_A_DAY
}

/// A date, and its time unless that is midnight, in the form that SQLite reads.
pub fn iso_text(time: DateTime) -> String {
    if time == time.start_of_day() { time.date().to_string() } else { time.strftime("%Y-%m-%d %H:%M:%S").to_string() }
}

fn clock(seconds: i64) -> String {
    let sign = if seconds < 0 { "-" } else { "" };
    let seconds = seconds.unsigned_abs();
    format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(code: &str, number: f64, shown: &str, stored: &str) {
        let format = CellFormat::of_code(code, DateSystem::Date1900);
        assert_eq!((format.shown_number(number).as_str(), format.stored_number(number).as_str()), (shown, stored));
    }

    #[test]
    fn a_number_is_shown_by_its_code() {
        check("General", 0.1 + 0.2, "0.3", "0.3");
        check("General", 8_801_234_567_890.0, "8801234567890", "8801234567890");
        check("0.0%", 0.075, "7.5%", "0.075");
        check("00000", 6236.0, "06236", "6236");
        check("0.00", 1.005, "1.01", "1.005");
        check("#,##0", 2.5, "3", "2.5");
        check(r#"#,##0,"천원""#, 1_234_567.0, "1,235천원", "1234567");
        check(r#"0.0,,"백만""#, 1_250_001.0, "1.3백만", "1250001");
        check(r#""₩"General"#, -5.5, "-₩5.5", "-5.5");
        check("# ?/?", 1.75, "1 3/4", "1.75");
        check(r#"_-"₩"* #,##0_-;\-"₩"* #,##0_-;_-"₩"* "-"_-;_-@_-"#, -1200.0, "-₩1,200", "-1200");
        check("#,##0;[Red]△#,##0", -1200.0, "△1,200", "-1200");
        check(r"000\-0000\-0000", 1_012_345_678.0, "010-1234-5678", "1012345678");
    }

    #[test]
    fn korean_codes_are_known() {
        check(r#"m"월" d"일"\(aaa\)"#, 45366.0, "3월 15일(금)", "2024-03-15");
        check("[DBNum4][$-412]General", 1200.0, "일천이백", "1200");
        check(r"[$-412]AM/PM\ h:mm;@", 0.625, "오후 3:00", "15:00:00");
        check(r#"[DBNum4][$-412]"일금 "General"원정""#, 100_110_005.0, "일금 일억일십일만오원정", "100110005");
    }

    #[test]
    fn what_excel_cannot_show_is_given_as_stored() {
        check("yyyy-mm-dd", -1.0, "1899-12-29", "1899-12-29");
        check("yyyy-mm-dd", 20_240_315.0, "20240315", "20240315");
        check(";;;", 5.0, "5", "5");
    }

    #[test]
    fn what_the_library_gets_wrong_is_given_as_stored() {
        check(r#"[>-10]0"점""#, -8.0, "-8", "-8");
        check(r#"[>999]0,"K""#, 5.0, "5", "5");
        check(r"#\:#=/=#", 3.75, "3.75", "3.75");
        check("0.000000000000000", 1_012_345_678.0, "1012345678", "1012345678");
    }

    #[test]
    fn a_date_is_counted_from_its_workbooks_start() {
        check("yyyy-mm-dd", 59.0, "1900-02-28", "1900-02-28");
        check("[h]:mm", 1.5, "36:00", "36:00:00");
        assert_eq!(CellFormat::of_code("d", DateSystem::Date1904).stored_number(43904.5), "2024-03-15 12:00:00");
    }
}
