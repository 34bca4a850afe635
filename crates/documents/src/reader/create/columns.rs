//! How wide a table's columns are, and how they are aligned if the Markdown does not say.

use unicode_width::UnicodeWidthStr;

use super::content::{Alignment, Paragraph, Table, cell_text};

/// The room on each side of a cell's text, in points.
pub const CELL_PADDING: f64 = 5.4;
/// These widths are in half ems. A longer word, such as an address on the web, may be broken.
const MAX_WORD_WIDTH: usize = 20;
const MIN_WIDTH: usize = 3;
const PICTURE_WIDTH: usize = 30;
/// A Korean table centres a column whose cells are all this short.
const MAX_CENTERED_WIDTH: usize = 14;
/// Digits are somewhat wider than half an em.
const EMS_PER_UNIT: f64 = 0.56;
const MIN_FONT_POINTS: f64 = 7.0;
/// A template may state any size for its page.
const MIN_TABLE_POINTS: f64 = 72.0;
const MAX_TABLE_POINTS: f64 = 1584.0;

/// A table as it fits on a page, in points.
pub struct TableFit {
    pub widths: Vec<f64>,
    /// A smaller font, if the words would not fit their columns in the usual one.
    pub font_size: Option<f64>,
}

/// In half ems. Signs such as ○ and ※ are wide in Korean fonts.
pub fn text_width(text: &str) -> usize {
    text.width_cjk()
}

/// How many lines a text takes in a width of so many half ems, with some room lost where words are moved down.
pub fn line_count(text: &str, width: f64) -> usize {
    let count = |line: &str| match text_width(line) as f64 / width.max(1.0) {
        ..=1.0 => 1,
        lines => (lines * 1.08).ceil() as usize,
    };
    text.split('\n').map(count).sum()
}

/// About how tall a row of a table is, in points.
pub fn row_height(cells: &[Vec<Paragraph>], widths: &[f64], font_size: f64) -> f64 {
    let lines =
        cells.iter().zip(widths).map(|(cell, width)| line_count(&cell_text(cell), width / font_size / EMS_PER_UNIT));
    lines.max().unwrap_or(1) as f64 * font_size * 1.5
}

/// The least width that a column needs, and that of its longest line.
fn column_extent(table: &Table, column: usize) -> (usize, usize) {
    let (mut word, mut line) = (MIN_WIDTH, MIN_WIDTH);
    for paragraph in table.rows.iter().flat_map(|row| &row[column]) {
        let text = paragraph.text();
        // Bold digits are up to a fifth wider, and a total must not break.
        let is_bold = paragraph.spans().any(|span| span.look.is_bold);
        let width = |text: &str| if is_bold { (text_width(text) * 6).div_ceil(5) } else { text_width(text) };
        word = text.split(' ').map(width).fold(word, usize::max).min(MAX_WORD_WIDTH);
        line = line.max(width(&text) + if paragraph.has_picture() { PICTURE_WIDTH } else { 0 });
    }
    // A date or a name looks wrong on two lines, and so does a sentence with a word on each.
    (word.max(line.min(MAX_CENTERED_WIDTH)), line)
}

/// Shares the text's width among the columns.
pub fn fit(table: &Table, text_width: f64, usual_font_size: f64) -> TableFit {
    let text_width = text_width.clamp(MIN_TABLE_POINTS, MAX_TABLE_POINTS);
    let extents = Vec::from_iter((0..table.alignments.len()).map(|column| column_extent(table, column)));
    let points = |units: usize, font_size: f64| units as f64 * font_size * EMS_PER_UNIT + 2.0 * CELL_PADDING;
    let least_total = |font_size| extents.iter().map(|(word, _)| points(*word, font_size)).sum::<f64>();
    let mut font_size = usual_font_size;
    while least_total(font_size) > text_width && font_size - 0.5 >= MIN_FONT_POINTS {
        font_size -= 0.5;
    }
    let least = extents.iter().map(|(word, _)| points(*word, font_size));
    let most = extents.iter().map(|(_, line)| points(*line, font_size).min(text_width));
    let (least_total, most_total) = (least.clone().sum::<f64>(), most.clone().sum::<f64>());
    let widths = least.zip(most).map(|(least, most)| {
        if most_total <= text_width {
            let share = (most / most_total + 1.0 / extents.len() as f64) / 2.0;
            most + (text_width - most_total) * share
        } else if least_total < text_width {
            least + (text_width - least_total) * (most - least) / (most_total - least_total)
        } else {
            least * text_width / least_total
        }
    });
    TableFit { widths: widths.collect(), font_size: (font_size < usual_font_size).then_some(font_size) }
}

/// `rows` are those below the header.
pub fn usual_alignment(rows: &[Vec<Vec<Paragraph>>], column: usize, is_korean: bool) -> Alignment {
    let mut texts = Vec::from_iter(rows.iter().map(|row| cell_text(&row[column])));
    texts.retain(|text| text.chars().any(char::is_alphanumeric));
    // The first column has labels, such as 1월, 2026 and serial numbers.
    let amounts = if column == 0 { 0 } else { texts.iter().filter(|text| is_amount(text)).count() };
    if amounts * 2 > texts.len() {
        Alignment::Right
    } else if is_korean && !texts.is_empty() && texts.iter().all(|text| text_width(text) <= MAX_CENTERED_WIDTH) {
        Alignment::Center
    } else {
        Alignment::Left
    }
}

/// Whether a text is a number, with its sign and its unit if it has any.
fn is_amount(text: &str) -> bool {
    let unsigned = text.trim_start_matches(|sign| "+-−±▲▼△▽(₩$€£¥ ".contains(sign));
    let unit = unsigned.trim_start_matches(|digit: char| digit.is_ascii_digit() || matches!(digit, ',' | '.'));
    let numeral = &unsigned[..unsigned.len() - unit.len()];
    let is_code = matches!(numeral.as_bytes(), [b'0', b'0'..=b'9', ..]);
    numeral.starts_with(|first: char| first.is_ascii_digit())
        && !is_code
        && numeral.matches('.').count() < 2
        && unit.chars().count() <= 5
        && !unit.contains(|digit: char| digit.is_ascii_digit())
        && !["월", "년", "분기", "차"].contains(&unit)
}
