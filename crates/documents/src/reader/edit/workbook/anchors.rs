//! What is pinned to a row by its number follows a shift here: pictures, charts, notes, controls, page breaks and
//! frozen panes.

use roxmltree::Node;

use super::row_shift::RowShift;
use crate::EditProblem;
use crate::reader::source::{child, is_true, name, number};
use crate::reader::splice::Splices;
use crate::reader::workbook::address::{Address, Area};

/// The places of the top row and the bottom row among the eight numbers of an older shape's anchor.
const LEGACY_TOP: usize = 2;
const LEGACY_BOTTOM: usize = 6;

/// Whether an element goes with the deleted rows.
pub fn is_gone(element: Node<'_, '_>, shift: &RowShift) -> bool {
    let row = match name(element) {
        "brk" => row_above_break(element),
        "shape" => child(element, &["ClientData"]).and_then(row_of_note),
        _ => None,
    };
    row.is_some_and(|row| shift.row(row).is_none())
}

pub fn follow(element: Node<'_, '_>, shift: &RowShift, splices: &mut Splices) -> Result<(), EditProblem> {
    match name(element) {
        "twoCellAnchor" | "oneCellAnchor" | "anchor" => return follow_drawing(element, shift, splices),
        "ClientData" => follow_legacy_shape(element, shift, splices),
        "pane" => follow_frozen_rows(element, shift, splices),
        "brk" => {
            if let Some(row) = row_above_break(element).filter(|row| shift.nearest_row(*row) != *row) {
                splices.set_attribute(element, "id", &shift.nearest_row(row).to_string());
            }
        }
        _ => {}
    }
    Ok(())
}

fn row_above_break(page_break: Node<'_, '_>) -> Option<u32> {
    if name(page_break.parent()?) == "rowBreaks" { number(page_break.attribute("id")) } else { None }
}

/// Anchors count their rows from 0.
fn row_in(element: Node<'_, '_>) -> Option<u32> {
    number::<u32>(element.text())?.checked_add(1)
}

fn set_row(splices: &mut Splices, element: Node<'_, '_>, row: u32) {
    if row_in(element) != Some(row) {
        splices.set_content(element, &(row.max(1) - 1).to_string());
    }
}

fn row_of_note(client_data: Node<'_, '_>) -> Option<u32> {
    if client_data.attribute("ObjectType") == Some("Note") { row_in(child(client_data, &["Row"])?) } else { None }
}

fn follow_drawing(anchor: Node<'_, '_>, shift: &RowShift, splices: &mut Splices) -> Result<(), EditProblem> {
    let (moves, resizes) = match (name(anchor), anchor.attribute("editAs")) {
        ("anchor", _) => (is_true(anchor, "moveWithCells"), is_true(anchor, "sizeWithCells")),
        (_, edit_as) => (edit_as != Some("absolute"), matches!(edit_as, None | Some("twoCell"))),
    };
    let corner = |name: &str| {
        let row = child(anchor, &[name, "row"])?;
        Some((row, row_in(row)?, child(anchor, &[name, "rowOff"])?))
    };
    let Some((top_element, top, top_offset)) = corner("from").filter(|_| moves) else { return Ok(()) };
    let bottom_corner = corner("to");
    let last_covered = match bottom_corner {
        Some((_, bottom, offset)) if number(offset.text()) == Some(0) => Some(bottom - 1),
        Some((_, bottom, _)) => Some(bottom),
        // Without a second corner its rows are not known. A picture there is usually its row's own.
        None => child(anchor, &["pic"]).map(|_| top),
    };
    if last_covered.is_some_and(|last| shift.area(Area::of_rows(top, last.max(top))).is_none()) {
        return Err(EditProblem::Unsafe(format!(
            "a picture, a chart or a shape lies in row {top}; ask the user to move it or to delete it"
        )));
    }
    let new_top = shift.nearest_row(top);
    set_row(splices, top_element, new_top);
    if resizes && shift.row(top).is_none() {
        splices.set_content(top_offset, "0");
    }
    if let Some((element, bottom, offset)) = bottom_corner {
        set_row(splices, element, new_bottom(shift, top, bottom, resizes));
        if resizes && shift.row(bottom).is_none() {
            splices.set_content(offset, "0");
        }
    }
    Ok(())
}

fn new_bottom(shift: &RowShift, top: u32, bottom: u32, resizes: bool) -> u32 {
    if resizes { shift.nearest_row(bottom) } else { shift.nearest_row(top).saturating_add(bottom.saturating_sub(top)) }
}

/// A note or a control, as Excel has stored them since 2007. `MoveWithCells` and `SizeWithCells` mean their opposites.
fn follow_legacy_shape(client_data: Node<'_, '_>, shift: &RowShift, splices: &mut Splices) {
    let note_row = row_of_note(client_data);
    if let (Some(row), Some(element)) = (note_row, child(client_data, &["Row"])) {
        set_row(splices, element, shift.nearest_row(row));
    }
    let Some(anchor) = child(client_data, &["Anchor"]) else { return };
    let numbers = anchor.text().unwrap_or_default().split(',').map(|text| text.trim().parse::<i32>().ok());
    let Some(old) = Option::<Vec<_>>::from_iter(numbers).filter(|numbers| numbers.len() == 8) else { return };
    let (top, bottom) = (old[LEGACY_TOP].max(0) as u32 + 1, old[LEGACY_BOTTOM].max(0) as u32 + 1);
    let (new_top, new_bottom) = match note_row {
        Some(row) => {
            let new_top = top.saturating_add(shift.nearest_row(row)).saturating_sub(row).max(1);
            (new_top, new_top.saturating_add(bottom.saturating_sub(top)))
        }
        None if child(client_data, &["MoveWithCells"]).is_some() => return,
        None => {
            (shift.nearest_row(top), new_bottom(shift, top, bottom, child(client_data, &["SizeWithCells"]).is_none()))
        }
    };
    if (new_top, new_bottom) != (top, bottom) {
        let mut new = Vec::from_iter(old.iter().map(i32::to_string));
        (new[LEGACY_TOP], new[LEGACY_BOTTOM]) = ((new_top - 1).to_string(), (new_bottom - 1).to_string());
        splices.set_content(anchor, &new.join(", "));
    }
}

fn follow_frozen_rows(pane: Node<'_, '_>, shift: &RowShift, splices: &mut Splices) {
    let is_frozen = pane.attribute("state").is_some_and(|state| state.starts_with("frozen"));
    let Some(count) = number::<u32>(pane.attribute("ySplit")).filter(|count| is_frozen && *count > 0) else { return };
    let Some(frozen) = shift.area(Area::of_rows(1, count)).filter(|frozen| frozen.last.row != count) else { return };
    splices.set_attribute(pane, "ySplit", &frozen.last.row.to_string());
    if let Some(first_shown) = pane.attribute("topLeftCell").and_then(Address::parse) {
        splices.set_attribute(pane, "topLeftCell", &Address { row: frozen.last.row + 1, ..first_shown }.to_string());
    }
}
