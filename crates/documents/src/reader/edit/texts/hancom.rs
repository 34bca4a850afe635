//! Hancom's XML.

use std::collections::HashMap;
use std::io::{self, Cursor};
use std::ops::Range;

use image::{GrayImage, ImageFormat, Luma};
use onputer_base::text::first_chars;

use super::editor::{Editor, FormField, with_line_breaks};
use super::markup::{
    LINE_BREAK, Markup, Node, Protection, ancestor, changed_xml, has_change, is_ticked, is_within, main_run,
    tracked_change,
};
use super::rows::{Grid, GridCell};
use super::{Outcome, argument, not_safe};
use crate::reader::hancom::hwpx::{CONTROLS, PREVIEW_CHARS, read_package};
use crate::reader::hancom::part_names::{PREVIEW_PICTURE, PREVIEW_TEXT};
use crate::reader::model::Document;
use crate::reader::package::Package;
use crate::reader::source::{child, children, descendant, elements, name, number};
use crate::reader::splice::{Splices, escaped, escaped_attribute, prefix_of, qualified_name};
use crate::reader::traced_text::is_line_break;

pub struct Hancom;

/// What goes in a `t` element. Hancom hangs on a tab that is not an element.
fn text_content(hp: &str, text: &str) -> String {
    let tab = format!("<{hp}tab width=\"4000\" leader=\"0\" type=\"1\"/>");
    escaped(text).replace('\t', &tab).replace(LINE_BREAK, &format!("<{hp}lineBreak/>"))
}

fn text_element(beside: Node<'_>, text: &str) -> String {
    let hp = prefix_of(beside);
    format!("<{hp}t>{}</{hp}t>", text_content(hp, text))
}

/// The tags that open a paragraph and a run like these, without the paragraph's id or its page break.
fn opening(paragraph: Node<'_>, run: Option<Node<'_>>) -> String {
    let hp = prefix_of(paragraph);
    let id = |node: Option<Node<'_>>, wanted: &str| {
        escaped_attribute(node.and_then(|node| node.attribute(wanted)).unwrap_or("0"))
    };
    let (shape, style, letters) =
        (id(Some(paragraph), "paraPrIDRef"), id(Some(paragraph), "styleIDRef"), id(run, "charPrIDRef"));
    format!(
        "<{hp}p id=\"0\" paraPrIDRef=\"{shape}\" styleIDRef=\"{style}\" pageBreak=\"0\" columnBreak=\"0\" merged=\"0\">\
         <{hp}run charPrIDRef=\"{letters}\">"
    )
}

fn attribute_number(parent: Node<'_>, element: &str, attribute: &str) -> Option<i64> {
    number::<u32>(child(parent, &[element])?.attribute(attribute)).map(i64::from)
}

/// Changes a number in an attribute of a child, if the child is there and the number differs.
fn set_number(splices: &mut Splices, parent: Node<'_>, element: &str, attribute: &str, new: i64) {
    if let Some(node) = child(parent, &[element]).filter(|_| attribute_number(parent, element, attribute) != Some(new))
    {
        splices.set_attribute(node, attribute, &new.max(0).to_string());
    }
}

fn grow(splices: &mut Splices, parent: Node<'_>, element: &str, height: i64) {
    if let Some(old) = attribute_number(parent, element, "height") {
        set_number(splices, parent, element, "height", old + height);
    }
}

impl Markup for Hancom {
    fn read(&self, package: Package<'_>) -> io::Result<Document> {
        read_package(package)
    }

    fn protection(&self, _: &Package<'_>) -> Outcome<Protection> {
        Ok(Protection::None)
    }

    fn check_change(&self, node: Node<'_>) -> Outcome {
        let earlier = ancestor(node, "p").into_iter().flat_map(|paragraph| paragraph.descendants());
        let marks = earlier.take_while(|other| *other != node).filter(|other| name(*other).starts_with("insert"));
        if marks.last().is_some_and(|mark| name(mark) == "insertBegin") {
            return tracked_change();
        }
        if ancestor(node, "tc").is_some_and(|cell| cell.attribute("protect") == Some("1")) {
            return not_safe("that cell is protected (셀 보호); ask the user to turn that off in Hancom");
        }
        Ok(())
    }

    fn check_removal(&self, node: Node<'_>) -> Outcome {
        if node
            .descendants()
            .any(|mark| matches!(name(mark), "insertBegin" | "insertEnd" | "deleteBegin" | "deleteEnd"))
        {
            return tracked_change();
        }
        node.descendants().filter(|cell| name(*cell) == "tc").try_for_each(|cell| match cell.attribute("protect") {
            Some("1") => self.check_change(cell),
            _ => Ok(()),
        })
    }

    fn text_holder<'a>(&self, piece: Node<'a>) -> Option<Node<'a>> {
        let parent = name(piece.parent()?);
        (parent == "t" || (parent == "run" && !CONTROLS.contains(&name(piece)))).then_some(piece)
    }

    fn text_xml(&self, holder: Node<'_>, text: &str) -> String {
        match holder.parent() {
            Some(parent) if name(parent) == "t" => text_content(prefix_of(parent), text),
            _ => text_element(holder, text),
        }
    }

    fn paragraph_end_xml(&self, holder: Node<'_>) -> Option<String> {
        let run = holder.parent().filter(|parent| name(*parent) == "t")?.parent()?;
        let paragraph = run.parent().filter(|parent| name(*parent) == "p")?;
        // A section's set-up must stay in its first paragraph, and a range's marks in one paragraph.
        let mut later = paragraph.descendants().skip_while(|node| *node != holder);
        if later.any(|node| matches!(name(node), "secPr" | "fieldEnd" | "markpenEnd")) {
            return None;
        }
        let hp = prefix_of(run);
        Some(format!("</{hp}t></{hp}run></{hp}p>{}<{hp}t>", opening(paragraph, Some(run))))
    }

    fn paragraph_xml(&self, model: Node<'_>, text: &str) -> String {
        // A click-here field's prompt is red and slanted, and the run that starts the field is not.
        let with_field = children(model, "run")
            .find(|run| children(*run, "ctrl").any(|control| child(control, &["fieldBegin"]).is_some()));
        let hp = prefix_of(model);
        format!(
            "{}{}</{hp}run></{hp}p>",
            opening(model, with_field.or(main_run(model, "run"))),
            text_element(model, text)
        )
    }

    fn fill_paragraph(&self, splices: &mut Splices, paragraph: Node<'_>, text: &str) {
        let (hp, xml) = (prefix_of(paragraph), text_element(paragraph, text));
        let run = format!("<{hp}run charPrIDRef=\"0\">{xml}</{hp}run>");
        match (children(paragraph, "run").last(), paragraph.first_element_child()) {
            (Some(last), _) => splices.append(last, &xml),
            (None, Some(first)) => splices.insert(first.range().start, run),
            (None, None) => splices.append(paragraph, &run),
        }
    }

    fn must_stay(&self, element: Node<'_>) -> bool {
        match name(element) {
            "secPr" | "colPr" | "pageNum" | "pageNumCtrl" | "pageHiding" | "newNum" | "header" | "footer" | "pic" => {
                true
            }
            "tbl" | "equation" => false,
            // Every other object that has a size is a drawing.
            other => {
                !CONTROLS.contains(&other)
                    && child(element, &["sz"]).is_some()
                    && descendant(element, "drawText").is_none()
            }
        }
    }

    fn ties<'a>(&self, root: Node<'a>) -> Vec<Vec<Node<'a>>> {
        let mut ties = Vec::new();
        let mut open = HashMap::<&str, Vec<Node<'_>>>::new();
        for node in root.descendants() {
            if let Some(kind) = name(node).strip_suffix("Begin") {
                open.entry(kind).or_default().push(node);
            } else if let Some(start) = name(node).strip_suffix("End").and_then(|kind| open.get_mut(kind)?.pop()) {
                ties.push(vec![start, node]);
            }
        }
        ties
    }

    fn stateful_field<'a>(&self, editor: &Editor<'a, '_>, piece: usize) -> Option<FormField<'a>> {
        let field = editor.form_field(editor.outline.pieces[piece].field?);
        (field.shows_prompt || CONTROLS.contains(&name(field.node))).then_some(field)
    }

    fn fill_field<'a>(&self, editor: &mut Editor<'a, '_>, field: FormField<'a>, value: &str) -> Outcome {
        let node = field.node;
        if name(node) != "fieldBegin" {
            return fill_control(editor, node, value);
        }
        if field
            .pieces
            .clone()
            .any(|piece| ancestor(editor.node(editor.outline.pieces[piece].place), "tc") != ancestor(node, "tc"))
        {
            return argument("that field holds a table; name one of its cells, or use replace");
        }
        let is_blank = field.shows_prompt || field.pieces.is_empty();
        if is_blank && value.is_empty() {
            return Ok(());
        }
        // Without this flag Hancom takes the text for the prompt, and does not print it.
        if node.attribute("dirty") != Some("1") {
            editor.splices(node).set_attribute(node, "dirty", "1");
        }
        if !is_blank {
            return editor.rewrite_all(field.pieces, value);
        }
        // Hancom puts the value in the run that starts the field, since the prompt's run is red and slanted.
        let (end, text) = (ancestor(node, "ctrl").unwrap_or(node).range().end, with_line_breaks(value));
        editor.splices(node).insert(end, text_element(node, &text));
        editor.intend(node, end..end, &text);
        editor.draft.has_unknown_moves |= text.contains(LINE_BREAK) && ancestor(node, "tc").is_none();
        editor.rewrite_all(field.pieces, "")
    }

    fn grid<'a>(&self, table: Node<'a>) -> Grid<'a> {
        let rows = Vec::from_iter(children(table, "tr"));
        let mut heights = vec![(i64::MAX, 0); rows.len()];
        let mut cells = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let mut column = 0;
            for cell in children(*row, "tc") {
                let span = |attribute: &str| {
                    attribute_number(cell, "cellSpan", attribute).unwrap_or(1).clamp(1, u16::MAX.into())
                };
                column = column.max(attribute_number(cell, "cellAddr", "colAddr").unwrap_or(0) as usize);
                let covered = index..(index + span("rowSpan") as usize).min(rows.len());
                // The cell that covers the fewest rows says best how high each is.
                for height in heights[covered.clone()].iter_mut().filter(|(rows, _)| span("rowSpan") < *rows) {
                    *height =
                        (span("rowSpan"), attribute_number(cell, "cellSz", "height").unwrap_or(0) / span("rowSpan"));
                }
                cells.push(GridCell::new(cell, covered, column..column + span("colSpan") as usize));
                column += span("colSpan") as usize;
            }
        }
        Grid { table, rows, heights: heights.into_iter().map(|(_, height)| height).collect(), cells }
    }

    fn cell_xml(&self, model: &GridCell<'_>, row: usize, height: i64, paragraphs: Option<&str>) -> io::Result<String> {
        let (Some(paragraphs), Some(content)) = (paragraphs, child(model.node, &["subList"])) else {
            return Ok(String::new());
        };
        let mut splices = Splices::default();
        splices.set_content(content, paragraphs);
        for (node, attribute, blank) in [(model.node, "name", ""), (model.node, "header", "0"), (content, "id", "")] {
            if node.has_attribute(attribute) {
                splices.set_attribute(node, attribute, blank);
            }
        }
        set_number(&mut splices, model.node, "cellAddr", "rowAddr", row as i64);
        set_number(&mut splices, model.node, "cellSpan", "rowSpan", 1);
        set_number(&mut splices, model.node, "cellSz", "height", height);
        changed_xml(model.node, splices)
    }

    fn row_xml(&self, model: Node<'_>, cells: &str) -> String {
        format!("<{0}>{cells}</{0}>", qualified_name(model))
    }

    fn mend_cell(&self, splices: &mut Splices, cell: &GridCell<'_>, rows: Range<usize>, height: i64) {
        set_number(splices, cell.node, "cellAddr", "rowAddr", rows.start as i64);
        set_number(splices, cell.node, "cellSpan", "rowSpan", rows.len() as i64);
        grow(splices, cell.node, "cellSz", height);
    }

    fn mend_table(&self, splices: &mut Splices, grid: &Grid<'_>, new_index: &dyn Fn(usize) -> usize, height: i64) {
        splices.set_attribute(grid.table, "rowCnt", &new_index(grid.rows.len()).to_string());
        grow(splices, grid.table, "sz", height);
        // A zone is a block of cells with one border and fill.
        for zone in children(grid.table, "cellzoneList").flat_map(elements) {
            let row = |attribute: &str| number::<u16>(zone.attribute(attribute)).map_or(0, usize::from);
            let rows = new_index(row("startRowAddr"))..new_index(row("endRowAddr") + 1);
            if rows.is_empty() {
                splices.remove(zone.range());
            } else {
                splices.set_attribute(zone, "startRowAddr", &rows.start.to_string());
                splices.set_attribute(zone, "endRowAddr", &(rows.end - 1).to_string());
            }
        }
    }

    /// A paragraph keeps where its lines were broken. Hancom takes a file in which that does not fit the text for a
    /// damaged one, and breaks the lines anew if it is missing.
    fn finish_part(&self, root: Node<'_>, splices: &mut Splices) -> io::Result<()> {
        let changed = splices.ranges();
        for layout in root.descendants().filter(|node| name(*node).eq_ignore_ascii_case("linesegarray")) {
            if layout.parent().is_some_and(|paragraph| has_change(paragraph, &changed)) && !is_within(layout, &changed)
            {
                splices.remove(layout.range());
            }
        }
        Ok(())
    }

    /// Hancom makes both anew when it next saves the file.
    fn renew_previews(&self, package: &mut Package<'_>, text: &str) -> io::Result<()> {
        if package.has(PREVIEW_TEXT) {
            package.put_bytes(PREVIEW_TEXT, first_chars(text, PREVIEW_CHARS).replace('\n', "\r\n").into_bytes());
        }
        if package.has(PREVIEW_PICTURE) {
            let mut blank = Cursor::new(Vec::new());
            GrayImage::from_pixel(21, 30, Luma([u8::MAX]))
                .write_to(&mut blank, ImageFormat::Png)
                .map_err(io::Error::other)?;
            package.put_bytes(PREVIEW_PICTURE, blank.into_inner());
        }
        Ok(())
    }
}

fn fill_control(editor: &mut Editor<'_, '_>, control: Node<'_>, value: &str) -> Outcome {
    if control.attribute("enabled") == Some("0") || control.attribute("readOnly") == Some("1") {
        return not_safe("that form control is not enabled for filling in; ask the user to enable it in Hancom");
    }
    let value = value.replace(is_line_break, "\n");
    match (name(control), child(control, &["text"])) {
        ("checkBtn", _) => tick(editor, control, is_ticked(&value)?, ["☐", "☑"]),
        ("radioBtn", _) => {
            let is_chosen = is_ticked(&value)?;
            let group = control.document().descendants().filter(|other| {
                name(*other) == "radioBtn" && other.attribute("radioGroupName") == control.attribute("radioGroupName")
            });
            for button in group.filter(|other| *other == control || is_chosen) {
                tick(editor, button, is_chosen && button == control, ["○", "◉"]);
            }
        }
        ("edit", Some(text)) => {
            editor.splices(control).set_content(text, &escaped(&value));
            editor.intend(control, control.range(), &value);
        }
        ("comboBox" | "listBox", _) => {
            editor.splices(control).set_attribute(control, "selectedValue", &value);
            editor.intend(control, control.range(), &value);
        }
        _ => return argument("that form control has no value to set"),
    }
    Ok(())
}

/// `signs` are how the reader shows the button when it is off, and when it is on.
fn tick(editor: &mut Editor<'_, '_>, button: Node<'_>, is_on: bool, signs: [&str; 2]) {
    editor.claim(button);
    editor.splices(button).set_attribute(button, "value", if is_on { "CHECKED" } else { "UNCHECKED" });
    let caption = button.attribute("caption").unwrap_or_default();
    editor.intend(button, button.range(), &format!("{} {caption}", signs[usize::from(is_on)]));
}
