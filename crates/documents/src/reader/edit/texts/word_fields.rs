//! Filling in Word's content controls and its older form fields.

use std::ops::Range;

use jiff::civil::Date;
use onputer_base::text::brief_list;

use super::cells::{fill_blank, set_paragraphs};
use super::editor::{Editor, FormField, with_line_breaks};
use super::markup::{Node, ancestor, is_ticked};
use super::word::run_xml;
use super::{Outcome, argument, not_safe};
use crate::reader::model::Place;
use crate::reader::package::{Package, parse_xml};
use crate::reader::source::{child, children, descendant, elements, name, switch, value};
use crate::reader::splice::{Splices, escaped, escaped_attribute, prefix_of};
use crate::reader::symbols::check_box;
use crate::reader::traced_text::is_line_break;

const MAX_LISTED: usize = 20;
/// The stores that are the file's own properties, with the kinds of their relationships.
const PROPERTY_STORES: [(&str, &str); 2] = [
    ("{6C3C8BC8-F283-45AE-878A-BAB7291924A1}", "core-properties"),
    ("{6668398D-A668-4E3E-A5EB-62B293D839F1}", "extended-properties"),
];
const STATES: [&str; 6] = ["showingPlcHdr", "dataBinding", "checkbox", "dropDownList", "comboBox", "date"];

fn has_state(control: Node<'_>) -> bool {
    children(control, "sdtPr").flat_map(elements).any(|setting| STATES.contains(&name(setting)))
}

pub fn stateful_field<'a>(editor: &Editor<'a, '_>, piece: usize) -> Option<FormField<'a>> {
    let piece = &editor.outline.pieces[piece];
    let node = editor.node(piece.place);
    if name(node) == "ffData" {
        return piece.field.map(|field| editor.form_field(field));
    }
    let control =
        node.ancestors().take_while(|around| name(*around) != "txbxContent").find(|around| name(*around) == "sdt");
    control
        .filter(|control| has_state(*control) && descendant(*control, "tbl").is_none())
        .map(|control| control_field(editor, control))
}

/// The reader does not show every control as a field.
fn control_field<'a>(editor: &Editor<'a, '_>, node: Node<'a>) -> FormField<'a> {
    let pieces = indexes_in(editor, node, editor.outline.pieces.iter().map(|piece| piece.place));
    let shows_prompt = child(node, &["sdtPr"]).and_then(|settings| switch(settings, "showingPlcHdr")) == Some(true);
    FormField { node, pieces, shows_prompt }
}

/// From the first to the last of the places that are in an element.
fn indexes_in<'d>(editor: &Editor<'_, '_>, element: Node<'_>, places: impl Iterator<Item = &'d Place>) -> Range<usize> {
    let holds = editor.holds(element);
    let mut inside = places.enumerate().filter(|(_, place)| holds(place)).map(|(index, _)| index);
    inside.next().map_or(0..0, |first| first..inside.last().unwrap_or(first) + 1)
}

pub fn fill<'a>(editor: &mut Editor<'a, '_>, field: FormField<'a>, value: &str) -> Outcome {
    if name(field.node) == "ffData" {
        return fill_form_field(editor, &field, value);
    }
    let control = field.node;
    editor.claim(control);
    if control.descendants().skip(1).any(|node| matches!(name(node), "sdt" | "tbl")) {
        return argument("that field holds other fields or a table; name one of those, or use replace");
    }
    if !has_state(control) && descendant(control, "p").is_some() {
        let units = indexes_in(editor, control, editor.outline.units.iter().map(|unit| unit.place));
        return set_paragraphs(editor, control, units, value);
    }
    if field.shows_prompt && value.is_empty() {
        return Ok(());
    }
    let (shown, stored) = set_state(editor, control, value)?;
    show(editor, &field, &shown)?;
    let (Some(binding), Some(key)) = (child(control, &["sdtPr", "dataBinding"]), binding_key(control)) else {
        return Ok(());
    };
    // Word shows what the store has, whatever the control's own text is.
    store(&mut editor.draft.package, binding, &stored)?;
    for tree in editor.reading.trees.values() {
        for other in tree
            .descendants()
            .filter(|node| name(*node) == "sdt" && *node != control && ancestor(*node, "Fallback").is_none())
        {
            if binding_key(other).as_ref() == Some(&key) {
                editor.fill(control_field(editor, other), value)?;
            }
        }
    }
    Ok(())
}

/// Sets what a control keeps beside its text. Gives the text to show, and the value to store.
fn set_state(editor: &mut Editor<'_, '_>, control: Node<'_>, text: &str) -> Outcome<(String, String)> {
    let setting = |wanted: &str| child(control, &["sdtPr", wanted]);
    if let Some(state) = setting("checkbox") {
        let shows = |wanted: &str, usual: char| {
            let code = value(state, &[wanted]).and_then(|code| u32::from_str_radix(code, 16).ok());
            code.and_then(char::from_u32).unwrap_or(usual).to_string()
        };
        let is_checked = text == shows("checkedState", '☒') || is_ticked(text)?;
        set_child(editor.splices(state), state, "checked", &u8::from(is_checked).to_string(), &[]);
        return Ok((
            if is_checked { shows("checkedState", '☒') } else { shows("uncheckedState", '☐') },
            is_checked.to_string(),
        ));
    }
    if let Some(list) = setting("dropDownList").or(setting("comboBox")) {
        let items = Vec::from_iter(children(list, "listItem").map(|item| {
            let stored = item.attribute("value").unwrap_or_default();
            (item.attribute("displayText").unwrap_or(stored), stored)
        }));
        let (shown, stored) =
            match items.iter().find(|(shown, _)| *shown == text).or(items.iter().find(|(_, stored)| *stored == text)) {
                Some(item) => *item,
                None if name(list) == "comboBox" => (text, text),
                None => return not_in_list(items.iter().map(|(shown, _)| *shown)),
            };
        set_own_attribute(editor.splices(list), list, "lastValue", Some(stored));
        return Ok((shown.to_owned(), stored.to_owned()));
    }
    if let Some(picker) = setting("date") {
        let date = text.parse::<Date>().ok();
        let full = date.map(|date| format!("{date}T00:00:00Z"));
        set_own_attribute(editor.splices(picker), picker, "fullDate", full.as_deref());
        let stored = full.filter(|_| matches!(value(picker, &["storeMappedDataAs"]), None | Some("dateTime")));
        return Ok((text.to_owned(), stored.unwrap_or(text.to_owned())));
    }
    if setting("dataBinding").is_some_and(|binding| prefix_of(binding) != prefix_of(control))
        && setting("text").is_none()
    {
        return not_safe(
            "Word makes that field from formatted text that is stored in the file; ask the user to change it",
        );
    }
    Ok((text.to_owned(), text.to_owned()))
}

fn not_in_list<'a, T>(choices: impl Iterator<Item = &'a str>) -> Outcome<T> {
    argument(format!(
        "that field is a list, whose value is one of: {}",
        brief_list(&Vec::from_iter(choices), MAX_LISTED)
    ))
}

/// Sets or removes an attribute that has its element's prefix.
fn set_own_attribute(splices: &mut Splices, element: Node<'_>, wanted: &str, text: Option<&str>) {
    let name = format!("{}{wanted}", prefix_of(element));
    match (element.attributes().find(|attribute| attribute.name() == wanted), text) {
        (Some(old), Some(text)) => splices.replace(old.range(), format!("{name}=\"{}\"", escaped_attribute(text))),
        (Some(old), None) => splices.remove(old.range()),
        (None, Some(text)) => splices.set_attribute(element, &name, text),
        (None, None) => {}
    }
}

/// Sets the `val` of a child, which is added after those named in `after` if it is missing.
fn set_child(splices: &mut Splices, parent: Node<'_>, wanted: &str, text: &str, after: &[&str]) {
    let prefix = prefix_of(parent);
    let xml = format!("<{prefix}{wanted} {prefix}val=\"{}\"/>", escaped_attribute(text));
    match elements(parent).find(|node| !after.contains(&name(*node))) {
        Some(old) if name(old) == wanted => splices.replace(old.range(), xml),
        Some(next) => splices.insert(next.range().start, xml),
        None => splices.append(parent, &xml),
    }
}

fn show(editor: &mut Editor<'_, '_>, field: &FormField<'_>, text: &str) -> Outcome {
    let control = field.node;
    if !field.shows_prompt && !field.pieces.is_empty() {
        return editor.rewrite_all(field.pieces.clone(), text);
    }
    let Some(content) = child(control, &["sdtContent"]) else { return not_safe("that field has no content to change") };
    if let Some(flag) = child(control, &["sdtPr", "showingPlcHdr"]) {
        editor.splices(flag).remove(flag.range());
    }
    // The prompt's runs have its grey style, and the control says how a value is to look.
    let text = with_line_breaks(text);
    let xml = run_xml(control, child(control, &["sdtPr", "rPr"]), &text);
    let mut runs = Vec::from_iter(
        field.pieces.clone().filter_map(|piece| ancestor(editor.node(editor.outline.pieces[piece].place), "r")),
    );
    runs.dedup();
    let offset = match (runs.first(), descendant(content, "p")) {
        (Some(first), _) => first.range().start,
        (None, Some(paragraph)) => return fill_blank(editor, paragraph, &text),
        (None, None) => content.range().end - 1,
    };
    if runs.is_empty() {
        editor.splices(content).append(content, &xml)
    } else {
        editor.splices(content).insert(offset, xml)
    }
    editor.intend(content, offset..offset, &text);
    editor.draft.has_unknown_moves |= ancestor(control, "tc").is_none();
    for run in runs {
        editor.remove(run);
    }
    Ok(())
}

/// The steps of a path such as `/ns0:a[1]/ns0:b[2]`, each a name without its prefix and an index.
fn steps(binding: Node<'_>) -> Option<Vec<(&str, usize)>> {
    let mut steps = Vec::new();
    for step in binding.attribute("xpath")?.strip_prefix('/')?.split('/') {
        let (name, position) = step.strip_suffix(']').and_then(|step| step.split_once('[')).unwrap_or((step, "1"));
        let name = if name.starts_with('@') { name } else { name.rsplit(':').next()? };
        steps.push((name, position.parse::<usize>().ok()?.checked_sub(1)?));
    }
    Some(steps).filter(|steps| steps.iter().all(|(name, _)| !name.is_empty() && !name.contains(['*', '('])))
}

pub fn binding_key(control: Node<'_>) -> Option<String> {
    let binding = child(control, &["sdtPr", "dataBinding"])?;
    Some(format!("{} {:?}", binding.attribute("storeItemID").unwrap_or_default().to_uppercase(), steps(binding)))
}

/// The parts that a binding may lead to. Without a store of its id, Word takes any that has its path.
fn stores(package: &Package<'_>, binding: Node<'_>) -> Outcome<Vec<String>> {
    let id = binding.attribute("storeItemID").unwrap_or_default().to_uppercase();
    let (owner, kind) = match PROPERTY_STORES.iter().find(|(known, _)| *known == id) {
        Some((_, kind)) => (String::new(), *kind),
        None => (package.main_part()?, "customXml"),
    };
    let parts = package.related_parts(&owner, kind)?;
    for part in &parts {
        for settings in package.relationships(part)?.iter().filter(|related| package.has(&related.target)) {
            if !id.is_empty() && package.text(&settings.target)?.to_uppercase().contains(&id) {
                return Ok(vec![part.clone()]);
            }
        }
    }
    Ok(parts)
}

/// A control whose path leads nowhere keeps its own text, so then there is nothing to do.
fn store(package: &mut Package<'_>, binding: Node<'_>, text: &str) -> Outcome {
    let Some(mut steps) = steps(binding) else {
        return not_safe("that field is bound to data in a way that cannot be followed; ask the user to change it");
    };
    let attribute = steps.pop_if(|(name, _)| name.starts_with('@')).and_then(|(name, _)| name[1..].rsplit(':').next());
    let text = text.replace(is_line_break, "\n");
    for part in stores(package, binding)? {
        let xml = package.text(&part)?;
        let tree = parse_xml(&xml)?;
        let Some(element) = steps.iter().try_fold(tree.root(), |node, (name, index)| children(node, name).nth(*index))
        else {
            continue;
        };
        let mut splices = Splices::default();
        match attribute.map(|wanted| element.attributes().find(|attribute| attribute.name() == wanted)) {
            Some(Some(attribute)) => {
                splices.replace(attribute.range_value(), escaped_attribute(&text).replace('\'', "&apos;"))
            }
            Some(None) => continue,
            None => {
                if let Some(nil) = element.attributes().find(|attribute| attribute.name() == "nil") {
                    splices.remove(nil.range());
                }
                splices.set_content(element, &escaped(&text));
            }
        }
        let changed = splices.applied_to(&xml)?;
        if changed != xml {
            package.put_text(&part, changed);
        }
        break;
    }
    Ok(())
}

fn fill_form_field(editor: &mut Editor<'_, '_>, field: &FormField<'_>, text: &str) -> Outcome {
    let form = field.node;
    if switch(form, "enabled") == Some(false) {
        return not_safe("that field is not enabled for filling in; ask the user to enable it in Word");
    }
    if let Some(state) = child(form, &["checkBox"]) {
        let is_checked = is_ticked(text)?;
        set_child(
            editor.splices(form),
            state,
            "checked",
            &u8::from(is_checked).to_string(),
            &["size", "sizeAuto", "default"],
        );
        editor.intend(form, form.range(), check_box(is_checked));
        return Ok(());
    }
    if let Some(list) = child(form, &["ddList"]) {
        let entries =
            Vec::from_iter(children(list, "listEntry").map(|entry| entry.attribute("val").unwrap_or_default()));
        let Some(index) = entries.iter().position(|entry| entry.trim() == text.trim()) else {
            return not_in_list(entries.into_iter());
        };
        set_child(editor.splices(form), list, "result", &index.to_string(), &[]);
        editor.intend(form, form.range(), entries[index]);
        return Ok(());
    }
    if !field.pieces.is_empty() {
        return editor.rewrite_all(field.pieces.clone(), text);
    }
    // The result comes after the field's second mark, which one that never had a result lacks.
    let first = ancestor(form, "r").unwrap_or(form);
    let Some((run, mark)) = first.next_siblings().skip(1).find_map(|run| Some((run, child(run, &["fldChar"])?))) else {
        return not_safe("that field has no place for its value; ask the user to fill it in");
    };
    let (w, text) = (prefix_of(run), with_line_breaks(text));
    let result = run_xml(run, child(first, &["rPr"]), &text);
    let (offset, xml) = match mark.attribute("fldCharType") {
        Some("separate") => (run.range().end, result),
        _ => (run.range().start, format!("<{w}r><{w}fldChar {w}fldCharType=\"separate\"/></{w}r>{result}")),
    };
    editor.splices(run).insert(offset, xml);
    editor.intend(run, offset..offset, &text);
    Ok(())
}
