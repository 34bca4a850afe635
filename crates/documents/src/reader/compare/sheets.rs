//! Which sheets of a workbook have come, gone or changed.

use std::ops::RangeInclusive;
use std::time::Instant;

use super::Losses;
use super::alignment::Alignment;
use super::cells::{ChangeList, SheetPair};
use crate::limits::WORK_TIME;
use crate::reader::workbook::address::Area;
use crate::reader::workbook::{Sheet, SheetName, Workbook};
use crate::{Feature, Format, Refusal, SheetChanges, SheetStatus, WorkbookChanges};

/// Even after a workbook's `max_changes`, each further sheet lists this many.
const MIN_CHANGES_OF_A_SHEET: usize = 5;

struct Version {
    names: Vec<SheetName>,
    sheets: Vec<Sheet>,
}

/// `None` if a sheet could be read only in part, since its missing cells would look deleted.
pub fn compare(
    versions: [&[u8]; 2],
    formats: [Format; 2],
    max_changes: usize,
    losses: &mut Losses,
) -> Result<Option<WorkbookChanges>, Refusal> {
    let deadline = Instant::now() + WORK_TIME;
    let (old, new) =
        (Version::read(versions[0], formats[0], deadline)?, Version::read(versions[1], formats[1], deadline)?);
    if old.sheets.iter().chain(&new.sheets).any(|sheet| sheet.cut.is_some()) {
        return Ok(None);
    }
    let mut pairs = pair_sheets(&old, &new);
    let empty = Sheet::default();
    let name_of = |version: &Version, index: Option<usize>| index.map(|index| version.names[index].clone());
    pairs.sort_by_key(|(old, new)| (new.is_some(), *new, *old));
    let mut aligned = Vec::new();
    for (old_index, new_index) in pairs {
        let old_sheet = old_index.map_or(&empty, |index| &old.sheets[index]);
        let new_sheet = new_index.map_or(&empty, |index| &new.sheets[index]);
        aligned.push(SheetPair {
            old_name: name_of(&old, old_index),
            new_name: name_of(&new, new_index),
            old: old_sheet,
            new: new_sheet,
            alignment: Alignment::of(old_sheet, new_sheet),
        });
    }

    let mut sheets = Vec::new();
    let mut room = max_changes;
    for pair in &aligned {
        let mut list = ChangeList::new(room.max(MIN_CHANGES_OF_A_SHEET));
        pair.compare(&aligned, &mut list, losses);
        let (changes, total) = list.finish();
        room = room.saturating_sub(changes.len());
        let status = status_of(pair);
        if status == SheetStatus::Deleted {
            *losses.entry(Feature::Sheet).or_default() += 1;
        }
        let Some(SheetName { name, .. }) = pair.new_name.clone().or(pair.old_name.clone()) else { continue };
        let old_name = pair.old_name.clone().map(|old| old.name).filter(|old| *old != name);
        let newly_hidden = hidden_lines(pair.new).saturating_sub(hidden_lines(pair.old));
        if total > 0 || newly_hidden > 0 || old_name.is_some() || status != SheetStatus::Modified {
            sheets.push(SheetChanges { name, status, old_name, newly_hidden, changes, total });
        }
    }
    Ok(Some(WorkbookChanges { sheets, other_texts: [old.other_text(), new.other_text()] }))
}

impl Version {
    fn read(bytes: &[u8], format: Format, deadline: Instant) -> Result<Self, Refusal> {
        let mut workbook = Workbook::open(bytes, format)?;
        let sheets =
            (0..workbook.sheets.len()).map(|index| workbook.read(index, Area::WHOLE_SHEET, deadline)).collect();
        Ok(Self { names: workbook.sheets, sheets })
    }

    fn other_text(&self) -> String {
        let paragraphs = self.sheets.iter().flat_map(|sheet| sheet.drawings.iter().chain(&sheet.headers));
        paragraphs.map(|paragraph| format!("{paragraph}\n")).collect()
    }
}

/// The index of each sheet in the old version and in the new. A sheet with a new name is known by its first row.
fn pair_sheets(old: &Version, new: &Version) -> Vec<(Option<usize>, Option<usize>)> {
    let first_row =
        |sheet: &Sheet| sheet.rows.first().map(|row| Vec::from_iter(row.cells.iter().map(|cell| cell.value.clone())));
    let mut unpaired = Vec::from_iter(0..new.names.len());
    let mut take = |is_wanted: &dyn Fn(usize) -> bool| {
        let position = unpaired.iter().position(|index| is_wanted(*index))?;
        Some(unpaired.remove(position))
    };
    let namesakes = Vec::from_iter(old.names.iter().map(|sheet| take(&|index| new.names[index].name == sheet.name)));
    let mut pairs = Vec::new();
    for (old_index, namesake) in namesakes.into_iter().enumerate() {
        let wanted = first_row(&old.sheets[old_index]);
        pairs.push((Some(old_index), namesake.or_else(|| take(&|index| first_row(&new.sheets[index]) == wanted))));
    }
    pairs.extend(unpaired.into_iter().map(|index| (None, Some(index))));
    pairs
}

fn status_of(pair: &SheetPair<'_>) -> SheetStatus {
    match (&pair.old_name, &pair.new_name) {
        (None, _) => SheetStatus::Added,
        (_, None) => SheetStatus::Deleted,
        (Some(old), Some(new)) if new.is_hidden && !old.is_hidden => SheetStatus::Hidden,
        (Some(old), Some(new)) if old.is_hidden && !new.is_hidden => SheetStatus::Unhidden,
        (Some(_), Some(_)) => SheetStatus::Modified,
    }
}

fn hidden_lines(sheet: &Sheet) -> usize {
    let length = |lines: &RangeInclusive<u32>| lines.size_hint().0;
    sheet.hidden_rows.iter().chain(&sheet.hidden_columns).map(length).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sheet_is_paired_twice() {
        let names = vec![SheetName { name: "a".to_owned(), is_hidden: false }; 2];
        let version = Version { names, sheets: vec![Sheet::default(), Sheet::default()] };
        assert_eq!(pair_sheets(&version, &version), [(Some(0), Some(0)), (Some(1), Some(1))]);
    }
}
