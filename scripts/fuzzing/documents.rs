//! Reading, querying, editing and making documents. Any of these may refuse, but what they write must read back.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use onputer_base::text::Container;
use onputer_documents::fuzz::{self, CreateRequest};
use onputer_documents::{DocumentChanges, Edit, Format, NewFormat, Refusal, SheetView, TableQuery};

use crate::parts;

const NEW_TEXTS: [&str; 12] =
    ["", "새 글", "1,200", "7.5%", "2026-01-31", "true", "a\nb", " <&> ", "## 제목", "1. 항목", "| a | b |", "a\tb"];

/// The limits of a reader's process are what ends such a file, and they do not hold here.
fn stands_for_millions_of_cells(file: &[u8]) -> bool {
    let is_often = |count: &str| count.bytes().take_while(u8::is_ascii_digit).count() > 2;
    parts::of_zip(file).unwrap_or_default().iter().any(|(_, part)| {
        part.len() > 100_000 || String::from_utf8_lossy(part).split("-repeated=\"").skip(1).any(is_often)
    })
}

pub fn read_and_edit(file: &[u8]) {
    if stands_for_millions_of_cells(file) {
        return;
    }
    let Some((format, text)) = read(file) else { return };
    if let Ok((_, json)) = fuzz::compare([file, file], 100) {
        let changes: DocumentChanges = serde_json::from_slice(&json).unwrap();
        let sheets = changes.workbook.map_or(0, |workbook| workbook.sheets.len());
        assert!(changes.losses.is_empty() && sheets == 0, "it differs from itself: {}", String::from_utf8_lossy(&json));
    }
    if format.is_workbook() {
        query(file);
    }
    // The edits follow from the file, so that a finding can be run again.
    let mut hasher = DefaultHasher::new();
    file.hash(&mut hasher);
    let mut random = Rng::with_seed(hasher.finish());
    for count in [1, 1, 2] {
        edit(file, &Vec::from_iter((0..count).filter_map(|_| random_edit(format, &text, &mut random))));
    }
}

pub fn read(file: &[u8]) -> Option<(Format, String)> {
    let view = SheetView::Grid { formulas: true, range: None };
    let (facts, text) = fuzz::read(file, Container::of(file)?, None, &view).ok()?;
    Some((facts.format, String::from_utf8(text).unwrap()))
}

pub fn query(file: &[u8]) {
    let query = TableQuery { sql: "SELECT * FROM t".to_owned(), sheet: None, header_row: None, encoding: None };
    let _ = fuzz::query(file, &query);
}

pub fn edit(file: &[u8], edits: &[Edit]) -> Option<Vec<u8>> {
    let (_, edited) = fuzz::edit(file, Container::Zip, edits).ok()?;
    assert!(read(&edited).is_some(), "it cannot be read after {edits:?}");
    let old_parts = parts::of_zip(file)?;
    for (name, new) in parts::of_zip(&edited).unwrap() {
        if let Some((_, old)) = old_parts.iter().find(|(old_name, old)| *old_name == name && *old != new) {
            assert!(parts::is_xml(&new) || !parts::is_xml(old), "{name} is no XML after {edits:?}");
        }
    }
    let _ = fuzz::compare([file, &edited], 100);
    Some(edited)
}

fn random_edit(format: Format, text: &str, random: &mut Rng) -> Option<Edit> {
    let word = random.choice(Vec::from_iter(text.split_whitespace()))?.trim_end_matches([':', ']']).to_owned();
    let new_text = random.choice(NEW_TEXTS)?.to_owned();
    let (line, column) = (random.usize(..=text.lines().count() + 1), random.u8(..5));
    let (mut one, mut several) = (line.to_string(), format!("{line}-{}", line + random.usize(..3)));
    let mut cell = format!("line {line} column {column}");
    if format == Format::Xlsx {
        let sheet = text.split_once("--- sheet 1 (")?.1.split_once(") ---")?.0;
        (one, several) = (format!("{sheet}!{one}"), format!("{sheet}!{several}"));
        cell = format!("{sheet}!{}{line}", char::from(b'A' + column));
    }
    Some(match random.u8(..9) {
        0 => Edit::Replace { expected_count: text.matches(&word).count(), old_text: word, new_text },
        1 => Edit::SetValue { at: word, value: new_text },
        2 => Edit::SetValue { at: cell, value: new_text },
        3 if format == Format::Xlsx => Edit::SetFormula { at: cell, formula: "=SUM(A2:B3)".to_owned() },
        3 | 4 if format != Format::Xlsx => Edit::InsertText { at: one, text: new_text },
        4 => Edit::InsertRows { at: several, rows: vec![vec![new_text]] },
        5 => Edit::InsertRows { at: one, rows: vec![vec![new_text; column.into()]; 2] },
        6 if format == Format::Pptx => Edit::Delete { at: format!("slide {column}") },
        6 | 7 => Edit::Delete { at: one },
        _ => Edit::Delete { at: several },
    })
}

pub fn create(markdown: &str) {
    if !fuzz::picture_names(markdown).is_ok_and(|(names, _)| names.is_empty()) {
        return;
    }
    let format = [NewFormat::Docx, NewFormat::Hwpx, NewFormat::Xlsx][markdown.len() % 3];
    let request = CreateRequest { format, markdown: markdown.to_owned(), has_template: false, files: Vec::new() };
    match fuzz::create(&request, &[]) {
        Ok((_, file)) => {
            for (name, bytes) in parts::of_zip(&file).unwrap() {
                assert!(!name.ends_with(".xml") || parts::is_xml(&bytes), "{name} is no XML");
            }
            read_and_edit(&file);
        }
        Err(Refusal::Unproven(cause)) if format == NewFormat::Xlsx => panic!("the workbook is wrong: {cause}"),
        Err(Refusal::Unproven(cause)) => panic!("the {format:?} is wrong: {cause}"),
        Err(_) => {}
    }
}
