//! What differs between the XML of Word, Hancom and PowerPoint. All three call a paragraph `p`, a table `tbl`, a row
//! `tr` and a cell `tc`.

use std::io;
use std::ops::Range;

use super::editor::{Editor, FormField};
use super::rows::{Grid, GridCell};
use super::{Outcome, argument, not_safe};
use crate::reader::model::Document;
use crate::reader::package::Package;
use crate::reader::source::name;
use crate::reader::splice::{Splices, xml_of};

pub type Node<'a> = roxmltree::Node<'a, 'a>;

/// New text has these two in place of a newline, which stays what it was in text that is only copied.
pub const LINE_BREAK: char = '\u{2028}';
pub const PARAGRAPH_END: char = '\u{2029}';

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    None,
    FieldsOnly,
}

pub trait Markup {
    fn read(&self, package: Package<'_>) -> io::Result<Document>;

    /// Refuses a document that is not to be changed at all.
    fn protection(&self, package: &Package<'_>) -> Outcome<Protection>;

    /// Refuses a change at a node because of what is around it.
    fn check_change(&self, _node: Node<'_>) -> Outcome {
        Ok(())
    }

    /// Refuses to remove a node because of what is in it.
    fn check_removal(&self, _node: Node<'_>) -> Outcome {
        Ok(())
    }

    /// The node that is written anew when a piece changes. A piece that nobody typed has none.
    fn text_holder<'a>(&self, piece: Node<'a>) -> Option<Node<'a>>;

    /// Text without a paragraph's end, as XML that can stand where a holder does.
    fn text_xml(&self, holder: Node<'_>, text: &str) -> String;

    /// The XML that ends a paragraph where a holder stands, and starts one like it, if that can be done there.
    fn paragraph_end_xml(&self, holder: Node<'_>) -> Option<String>;

    /// A paragraph that looks like `model`, and has nothing else of it.
    fn paragraph_xml(&self, model: Node<'_>, text: &str) -> String;

    /// A paragraph for a place that has only headings and tables to take formatting from. `beside` is one of those.
    fn plain_paragraph_xml(&self, beside: Node<'_>, text: &str) -> String {
        self.paragraph_xml(beside, text)
    }

    /// Writes into a paragraph that has no text.
    fn fill_paragraph(&self, splices: &mut Splices, paragraph: Node<'_>, text: &str);

    /// Puts paragraphs after a paragraph or a table, and gives their offset.
    fn insert_paragraphs(&self, splices: &mut Splices, after: Node<'_>, paragraphs: Vec<String>) -> usize {
        splices.insert(after.range().end, paragraphs.concat());
        after.range().end
    }

    /// Whether an element is something that the text does not show, and that deleting the text must not take along.
    fn must_stay(&self, _element: Node<'_>) -> bool {
        false
    }

    /// The groups of marks, such as a field's start and end, that must stay or go together.
    fn ties<'a>(&self, _root: Node<'a>) -> Vec<Vec<Node<'a>>> {
        Vec::new()
    }

    /// Removes the notes and comments, in other parts, that belong to removed nodes.
    fn remove_attachments<'a>(&self, _editor: &mut Editor<'a, '_>, _removed: &[Node<'a>]) {}

    /// The field that must be filled in as a whole when this piece changes, because it keeps a state beside its text.
    fn stateful_field<'a>(&self, _editor: &Editor<'a, '_>, _piece: usize) -> Option<FormField<'a>> {
        None
    }

    /// Fields that have the same key always show the same value.
    fn shared_value_key(&self, _field: Node<'_>) -> Option<String> {
        None
    }

    fn fill_field<'a>(&self, _editor: &mut Editor<'a, '_>, _field: FormField<'a>, _value: &str) -> Outcome {
        argument("this format has no form fields")
    }

    fn grid<'a>(&self, table: Node<'a>) -> Grid<'a>;

    /// A cell for the row with the index `row`. Without `paragraphs`, it is the part of `model` that reaches into that row.
    fn cell_xml(&self, model: &GridCell<'_>, row: usize, height: i64, paragraphs: Option<&str>) -> io::Result<String>;

    fn row_xml(&self, model: Node<'_>, cells: &str) -> String;

    /// Makes a cell say that it covers `rows`, and has grown by `height`.
    fn mend_cell(&self, splices: &mut Splices, cell: &GridCell<'_>, rows: Range<usize>, height: i64);

    /// Makes a table say that it has grown by `height`. `new_index` gives the new index of a row, or of the table's end.
    fn mend_table(&self, _splices: &mut Splices, _grid: &Grid<'_>, _new_index: &dyn Fn(usize) -> usize, _height: i64) {}

    /// What goes when a table has lost all its rows.
    fn table_holder<'a>(&self, table: Node<'a>) -> Node<'a> {
        table
    }

    /// Adds what follows from all the changes to a part.
    fn finish_part(&self, _root: Node<'_>, _splices: &mut Splices) -> io::Result<()> {
        Ok(())
    }

    /// A preview would go on showing text that has been taken out.
    fn renew_previews(&self, package: &mut Package<'_>, text: &str) -> io::Result<()>;
}

/// The nearest element of this name that the node is, or is in.
pub fn ancestor<'a>(node: Node<'a>, wanted: &str) -> Option<Node<'a>> {
    node.ancestors().find(|node| name(*node) == wanted)
}

/// An element's XML, without the elements in it that `is_dropped` picks.
pub fn xml_without(element: Option<Node<'_>>, is_dropped: impl Fn(Node<'_>) -> bool) -> String {
    let Some(element) = element else { return String::new() };
    let input = element.document().input_text();
    let (mut xml, mut copied_to) = (String::new(), element.range().start);
    for node in element.descendants().skip(1).filter(Node::is_element) {
        if node.range().start >= copied_to && is_dropped(node) {
            xml += &input[copied_to..node.range().start];
            copied_to = node.range().end;
        }
    }
    xml + &input[copied_to..element.range().end]
}

/// An element's XML with changes, whose ranges are those of the whole part.
pub fn changed_xml(element: Node<'_>, mut splices: Splices) -> io::Result<String> {
    splices.applied_within(element.document().input_text(), element.range())
}

/// The run that has most of a paragraph's text, among the paragraph's own children.
pub fn main_run<'a>(paragraph: Node<'a>, run_name: &str) -> Option<Node<'a>> {
    let length = |run: &Node<'_>| -> usize {
        let texts = run.children().filter(|node| name(*node) == "t").flat_map(|text| text.children());
        texts.filter(Node::is_text).map(|text| xml_of(text).trim().len()).sum()
    };
    paragraph.children().rev().filter(|node| name(*node) == run_name).max_by_key(length)
}

/// Whether any of some ranges, which are in order, lies inside an element.
pub fn has_change(element: Node<'_>, changed: &[Range<usize>]) -> bool {
    let next = changed.partition_point(|range| range.start <= element.range().start);
    changed.get(next).is_some_and(|range| range.start < element.range().end)
}

/// Whether an element lies in one of some ranges, which are in order and do not overlap.
pub fn is_within(element: Node<'_>, ranges: &[Range<usize>]) -> bool {
    let next = ranges.partition_point(|range| range.start <= element.range().start);
    next > 0 && ranges[next - 1].end >= element.range().end
}

/// What a value says about a check box.
pub fn is_ticked(value: &str) -> Outcome<bool> {
    // A replacement gives the caption too.
    match value.split_whitespace().next().unwrap_or_default().to_lowercase().as_str() {
        "true" | "☑" | "☒" | "◉" => Ok(true),
        "false" | "☐" | "○" | "" => Ok(false),
        _ => argument("that is a check box, whose value is true or false"),
    }
}

pub fn tracked_change<T>() -> Outcome<T> {
    not_safe("that text has a tracked change; ask the user to accept or reject it first")
}
