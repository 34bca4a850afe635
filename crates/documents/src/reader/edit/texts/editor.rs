//! Planning one edit: the steps that all actions share.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::ptr;

use roxmltree::NodeId;

use super::draft::Draft;
use super::lines::Lines;
use super::markup::{LINE_BREAK, Markup, Node, PARAGRAPH_END, Protection, ancestor};
use super::outline::Outline;
use super::report::first_words;
use super::{Outcome, argument, delete, insert, not_found, not_safe, replace, rows, set};
use crate::Edit;
use crate::reader::edit::text_change::{changed_runs, differences};
use crate::reader::model::Place;
use crate::reader::source::{elements, name};
use crate::reader::splice::{Splices, xml_of};
use crate::reader::traced_text::is_line_break;
use crate::reader::writer::clean;

/// A document as it was before a batch of edits.
pub struct Reading<'a> {
    pub markup: &'a dyn Markup,
    pub protection: Protection,
    pub outline: Outline<'a>,
    pub lines: Lines,
    /// The XML of the parts that hold text, by their names.
    pub trees: HashMap<&'a str, roxmltree::Document<'a>>,
}

pub struct Editor<'a, 'p> {
    pub markup: &'a dyn Markup,
    pub outline: &'a Outline<'a>,
    pub lines: &'a Lines,
    pub reading: &'a Reading<'a>,
    /// What the edits before this one are going to change.
    pub batch: &'a Draft<'p>,
    pub draft: Draft<'p>,
    /// The ranges of each piece's text that are to be replaced.
    replacements: BTreeMap<usize, Vec<(Range<usize>, String)>>,
    rewritten: BTreeMap<usize, String>,
    filled: HashSet<(&'a str, NodeId)>,
}

pub struct FormField<'a> {
    pub node: Node<'a>,
    pub pieces: Range<usize>,
    pub shows_prompt: bool,
}

impl<'a, 'p> Editor<'a, 'p> {
    pub fn plan(reading: &'a Reading<'a>, batch: &'a Draft<'p>, edit: &Edit) -> Outcome<Draft<'p>> {
        let mut editor = Self {
            markup: reading.markup,
            outline: &reading.outline,
            lines: &reading.lines,
            reading,
            batch,
            draft: Draft::new(batch.package.clone()),
            replacements: BTreeMap::new(),
            rewritten: BTreeMap::new(),
            filled: HashSet::new(),
        };
        if !matches!(edit, Edit::SetValue { .. }) {
            editor.check_unprotected()?;
        }
        match edit {
            Edit::Replace { old_text, new_text, expected_count } => {
                replace::replace(&mut editor, &with_newlines(old_text), &with_newlines(new_text), *expected_count)?;
            }
            Edit::SetValue { at, value } => set::set(&mut editor, at.trim(), &cell_value(value))?,
            Edit::SetFormula { .. } => return argument("only a workbook takes a `formula`; pass `value`"),
            Edit::InsertText { at, text } => {
                let line = editor.lines_named(at)?.end - 1;
                let text = with_newlines(text);
                insert::insert_text(
                    &mut editor,
                    line,
                    &Vec::from_iter(text.strip_suffix('\n').unwrap_or(&text).split('\n')),
                )?;
            }
            Edit::InsertRows { at, rows } => {
                let line = editor.lines_named(at)?.end - 1;
                let rows = Vec::from_iter(rows.iter().map(|row| row.iter().map(|value| cell_value(value)).collect()));
                rows::insert_rows(&mut editor, line, &rows)?;
            }
            Edit::Delete { at } => delete::delete(&mut editor, at)?,
        }
        editor.finish()
    }

    pub fn check_unprotected(&self) -> Outcome {
        match self.reading.protection {
            Protection::None => Ok(()),
            Protection::FieldsOnly => not_safe("the document is protected, so that only its form fields can be `set`"),
        }
    }

    /// The lines that `5` or `5-7` names, as they were before the batch.
    pub fn lines_named(&mut self, at: &str) -> Outcome<Range<usize>> {
        let lowered = at.trim().to_lowercase();
        let Some((first, last)) = numbers(lowered.trim_start_matches("lines").trim_start_matches("line")) else {
            return argument("`at` must be a line as read_file numbers it, such as 5, or lines such as 5-7");
        };
        self.draft.uses_lines = true;
        match [first, last].map(|number| self.batch.line_before(number.checked_sub(1)?)) {
            [Some(start), Some(end)] if end < self.lines.count() && end - start == last - first => Ok(start..end + 1),
            _ if first == 0 => not_found("lines are counted from 1; to add text before the first, use replace"),
            _ => not_found(format!("the document's text ends at line {}", self.lines.count())),
        }
    }

    /// The paragraph or the row that a line is.
    pub fn owner(&self, line: usize) -> Outcome<usize> {
        let Some(unit) = self.lines.owner(line, self.outline) else {
            let text = first_words(&self.lines.text[self.lines.range(line)]);
            return not_found(format!(
                "line {} is a marker, or part of a chart or a comment, and cannot be edited: {text}",
                line + 1
            ));
        };
        match self.outline.units[unit].within.object {
            Some(kind) => not_safe(format!("line {} is part of the {kind}; ask the user to change it", line + 1)),
            None => Ok(unit),
        }
    }

    pub fn node(&self, place: &Place) -> Node<'a> {
        self.reading.trees[&*place.part].get_node(place.node).expect("the same XML parses into the same nodes")
    }

    pub fn unit_node(&self, unit: usize) -> Node<'a> {
        let unit = &self.outline.units[unit];
        let node = self.node(unit.place);
        if unit.paragraph.is_some() { node } else { ancestor(node, "tr").unwrap_or(node) }
    }

    pub fn form_field(&self, field: usize) -> FormField<'a> {
        let placed = &self.outline.fields[field];
        FormField {
            node: self.node(placed.place),
            pieces: placed.pieces.clone(),
            shows_prompt: placed.field.shows_prompt,
        }
    }

    pub fn part_of(&self, node: Node<'_>) -> &'a str {
        let found = self.reading.trees.iter().find(|(_, tree)| ptr::addr_eq(*tree, node.document()));
        found.expect("every node is from one of the trees").0
    }

    /// Whether a place lies in an element.
    pub fn holds(&self, element: Node<'_>) -> impl Fn(&Place) -> bool + use<'a> {
        let (part, range) = (self.part_of(element), element.range());
        move |place| range.contains(&place.bytes.start) && *place.part == *part
    }

    /// Whether this edit has taken a node away.
    pub fn is_removed(&self, node: Node<'_>) -> bool {
        let mut intents = self.draft.intents.get(self.part_of(node)).into_iter().flatten();
        intents.any(|(range, _)| range.contains(&node.range().start))
    }

    /// Says that the edit depends on a node, which no other edit of the batch may then change.
    pub fn claim(&mut self, node: Node<'_>) {
        let claim = (self.part_of(node).to_owned(), node.range());
        if self.draft.claims.last() != Some(&claim) {
            self.draft.claims.push(claim);
        }
    }

    /// Checks that something in or beside a node may be changed, and claims its paragraph.
    pub fn prepare(&mut self, node: Node<'_>) -> Outcome {
        self.markup.check_change(node)?;
        // Older programs would go on showing the other version. Word's text boxes are the one case that is kept in step.
        for around in node.ancestors().take_while(|around| name(*around) != "txbxContent") {
            let versions = around.parent().filter(|parent| matches!(name(*parent), "AlternateContent" | "switch"));
            let mut others = versions.into_iter().flat_map(elements).filter(|other| *other != around);
            let has_text =
                |node: Node<'_>| name(node) == "t" && !clean(node.text().unwrap_or_default()).trim().is_empty();
            if others.any(|other| other.descendants().any(|node| has_text(node) || name(node) == "symEx")) {
                return not_safe(
                    "that text is stored in two versions, for newer and older programs; ask the user to change it",
                );
            }
        }
        self.claim(node.ancestors().find(|around| matches!(name(*around), "p" | "tc" | "tbl")).unwrap_or(node));
        Ok(())
    }

    /// The changes to the part that a node is in.
    pub fn splices(&mut self, node: Node<'_>) -> &mut Splices {
        let part = self.part_of(node);
        self.draft.intents.entry(part.to_owned()).or_default();
        self.draft.splices.entry(part.to_owned()).or_default()
    }

    /// Says what is to be read in place of a range of the part that `beside` is in.
    pub fn intend(&mut self, beside: Node<'_>, range: Range<usize>, text: &str) {
        self.draft.intents.entry(self.part_of(beside).to_owned()).or_default().push((range, text.to_owned()));
        self.draft.new_texts.extend(text.split(is_line_break).filter(|line| !line.is_empty()).map(clean));
    }

    pub fn remove(&mut self, node: Node<'_>) {
        self.claim(node);
        self.splices(node).remove(node.range());
        self.intend(node, node.range(), "");
    }

    pub fn replace_in_piece(&mut self, piece: usize, range: Range<usize>, text: &str) {
        self.replacements.entry(piece).or_default().push((range, text.to_owned()));
    }

    /// The new text of each of some pieces, for them to read `text` together.
    pub fn spread(&self, pieces: &[usize], text: &str) -> Vec<(usize, String)> {
        let runs = Vec::from_iter(pieces.iter().map(|piece| self.outline.pieces[*piece].text));
        let length = runs.iter().map(|run| run.len()).sum();
        pieces.iter().copied().zip(changed_runs(&runs, &[(0..length, text)])).collect()
    }

    /// Fills in a field, unless this edit has done so.
    pub fn fill(&mut self, field: FormField<'a>, value: &str) -> Outcome {
        if !self.filled.insert((self.part_of(field.node), field.node.id())) {
            return Ok(());
        }
        self.prepare(field.node)?;
        self.markup.fill_field(self, field, value)
    }

    /// Gives a field's pieces a new text. A field stays in its paragraph, so a newline is a line break.
    pub fn rewrite_all(&mut self, pieces: Range<usize>, text: &str) -> Outcome {
        for (piece, text) in self.spread(&Vec::from_iter(pieces), &with_line_breaks(text)) {
            self.rewrite(piece, text)?;
        }
        Ok(())
    }

    fn rewrite(&mut self, index: usize, text: String) -> Outcome {
        let piece = &self.outline.pieces[index];
        if text == piece.text {
            return Ok(());
        }
        let node = self.node(piece.place);
        let quote = first_words(piece.text);
        if let Some(kind) = piece.within.object {
            return not_safe(format!("\"{quote}\" is part of the {kind}; ask the user to change it"));
        }
        let Some(holder) = self.markup.text_holder(node) else {
            return not_safe(format!("\"{quote}\" is not typed text, so it cannot be changed"));
        };
        self.prepare(node)?;
        let end = self
            .markup
            .paragraph_end_xml(holder)
            .unwrap_or_else(|| self.markup.text_xml(holder, &LINE_BREAK.to_string()));
        let xml_for = |text: &str| {
            Vec::from_iter(text.split(PARAGRAPH_END).map(|line| self.markup.text_xml(holder, line))).join(&end)
        };
        let xml = match text.split_once(piece.text) {
            _ if node.is_text() => xml_for(&as_stored(node.text().unwrap_or_default(), piece.text, &text)),
            Some((before, after)) => xml_for(before) + xml_of(holder) + &xml_for(after),
            None => xml_for(&text),
        };
        self.splices(node).replace(holder.range(), xml);
        self.intend(node, node.range(), &text);
        self.draft.has_unknown_moves |=
            !piece.within.is_in_cell && (text.contains(is_line_break) || piece.text.contains(is_line_break));
        self.rewritten.insert(index, text);
        Ok(())
    }

    fn finish(mut self) -> Outcome<Draft<'p>> {
        let mut texts = BTreeMap::new();
        for (piece, replacements) in std::mem::take(&mut self.replacements) {
            let mut splices = Splices::default();
            for (range, text) in replacements {
                splices.replace(range, text);
            }
            texts.insert(piece, splices.applied_to(self.outline.pieces[piece].text)?);
        }
        let outline = self.outline;
        let new_text = |texts: &BTreeMap<usize, String>, pieces: &mut dyn Iterator<Item = usize>| {
            String::from_iter(pieces.map(|piece| texts.get(&piece).map_or(outline.pieces[piece].text, String::as_str)))
        };
        for (piece, text) in texts.iter().filter(|(piece, text)| **text != outline.pieces[**piece].text) {
            match self.markup.stateful_field(&self, *piece) {
                Some(field) => {
                    let value = new_text(&texts, &mut field.pieces.clone());
                    self.fill(field, &value)?;
                }
                None => self.rewrite(*piece, text.clone())?,
            }
        }
        let units =
            HashSet::<usize>::from_iter(self.rewritten.keys().filter_map(|piece| outline.pieces[*piece].within.unit));
        for unit in units {
            self.draft
                .new_texts
                .push(clean(&new_text(&self.rewritten, &mut outline.units[unit].pieces.iter().copied())));
        }
        Ok(self.draft)
    }
}

/// The first and the last of `5` or `5-7`.
pub fn numbers(text: &str) -> Option<(usize, usize)> {
    let (first, last) = text.split_once(['-', ':', '~']).unwrap_or((text, text));
    let (first, last) = (first.trim().parse::<u32>().ok()?, last.trim().parse::<u32>().ok()?);
    (first <= last).then_some((first as usize, last as usize))
}

fn with_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_line_break, "\n")
}

pub fn with_line_breaks(text: &str) -> String {
    text.replace(is_line_break, &LINE_BREAK.to_string())
}

/// `read_file` shows the lines of a cell with `<br>` between them, and callers write them so.
pub fn cell_value(text: &str) -> String {
    with_newlines(text).replace("<br>", "\n")
}

/// What a text node is to hold for it to be read as `new`. The reader decodes the letters of symbol fonts one by one, and
/// leaves out the space that starts a note.
fn as_stored(stored: &str, shown: &str, new: &str) -> String {
    if stored == shown {
        return new.to_owned();
    }
    let mut letters = stored.chars();
    let mut text =
        String::from_iter(letters.by_ref().take(stored.chars().count().saturating_sub(shown.chars().count())));
    let mut kept_to = 0;
    for (range, added) in differences(shown, new) {
        text.extend(letters.by_ref().take(shown[kept_to..range.start].chars().count()));
        letters.by_ref().take(shown[range.clone()].chars().count()).for_each(drop);
        text += added;
        kept_to = range.end;
    }
    text + letters.as_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_reader_decoded_stays_as_it_was_stored() {
        assert_eq!(as_stored(" \u{f0fc} one \u{f0fc}", "✓ one ✓", "✓ two ✓"), " \u{f0fc} two \u{f0fc}");
    }
}
