//! Addresses and formulas, alone and in a workbook.

use std::sync::LazyLock;

use onputer_documents::fuzz::address::{Address, Area};
use onputer_documents::fuzz::formula::Formula;
use onputer_documents::fuzz::formula_token::{references, tokens};
use onputer_documents::fuzz::{self, CreateRequest};
use onputer_documents::{Edit, NewFormat};

use crate::documents::{edit, read};

static WORKBOOK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let markdown = "# 매출\n\n|품목|수량|날짜|\n|-|-|-|\n|사과|2|2026-01-31|\n|배|-3.5||\n|감|0|2026-02-01|".to_owned();
    let request = CreateRequest { format: NewFormat::Xlsx, markdown, has_template: false, files: Vec::new() };
    fuzz::create(&request, &[]).unwrap().1
});

/// A formula that is copied to another cell and back names the same cells.
pub fn copy(text: &str) {
    if let Some(area) = Area::parse(text) {
        assert_eq!(Area::parse(&area.to_string()), Some(area));
    }
    assert!(tokens(text).is_sorted_by(|first, second| first.span.end <= second.span.start));
    // `#N/B1` is no formula, but would be one if it were copied to `#N/A1`.
    if text.contains("#N/") {
        return;
    }
    let (here, there) = (Address { row: 9, column: 3 }, Address { row: 2, column: 30 });
    let copied = Formula { text: text.to_owned(), origin: here }.text_at(there);
    let back = Formula { text: copied, origin: there }.text_at(here);
    let areas = |text| Vec::from_iter(references(text).iter().map(|reference| reference.area()));
    assert_eq!(areas(&back), areas(text));
}

/// The text is given as a value, as a place and as a formula. A row that is inserted and deleted changes no formula.
pub fn write_and_move(text: &str) {
    // The tool refuses what XML cannot hold before a reader sees it.
    let text = &text.replace(|character| matches!(character, '\0'..'\t' | '\x0b'..' ' | '\u{fffe}' | '\u{ffff}'), "");
    edit(&WORKBOOK, &[Edit::SetValue { at: text.to_owned(), value: text.to_owned() }]);
    edit(&WORKBOOK, &[Edit::SetValue { at: "C5".to_owned(), value: text.to_owned() }]);
    let Some(written) = edit(&WORKBOOK, &[Edit::SetFormula { at: "F8:F9".to_owned(), formula: text.to_owned() }])
    else {
        return;
    };
    // The last rows have nowhere to move to.
    if text.contains("104857") {
        return;
    }
    let insert = Edit::InsertRows { at: "매출!1".to_owned(), rows: vec![vec![String::new()]] };
    let Some(moved) = edit(&written, &[insert, Edit::Delete { at: "매출!2".to_owned() }]) else { return };
    assert_eq!(read(&moved), read(&written));
}
