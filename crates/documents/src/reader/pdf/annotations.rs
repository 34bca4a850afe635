//! The text that a PDF has beside its pages' content: comments, and the values of a form's fields.

use std::collections::HashSet;

use hayro::hayro_syntax::object::{self, Array, Dict, Name, Object};
use hayro::hayro_syntax::page::Page;

use crate::reader::Writer;

/// The letters from 0x80 on in PDF's own encoding. The rest of it is as in Latin-1.
const UPPER_LETTERS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

/// Says whether the page has any comment.
pub fn write_comments(page: &Page<'_>, writer: &mut Writer) -> bool {
    let mut has_comment = false;
    for annotation in annotations(page) {
        // A link's or a field's text only describes it, and a pop-up repeats that of its comment.
        if matches!(annotation.get::<Name<'_>>("Subtype").as_deref(), Some(b"Link" | b"Widget" | b"Popup")) {
            continue;
        }
        if let Some(text) = filled_text_at(&annotation, "Contents") {
            let author = filled_text_at(&annotation, "T");
            let label = match author.map(|name| Vec::from_iter(name.split_whitespace()).join(" ")) {
                Some(name) => format!("comment by {name}"),
                None => "comment".to_owned(),
            };
            writer.paragraph(0, &format!("[{label}: {}]", Vec::from_iter(text.split_whitespace()).join(" ")));
            has_comment = true;
        }
    }
    has_comment
}

/// Whether the page has a filled-in field or a typed note that leaves it to the viewer to draw its text.
pub fn has_undrawn_text(page: &Page<'_>, catalog: &Dict<'_>) -> bool {
    let form: Dict<'_> = catalog.get("AcroForm").unwrap_or_default();
    // LibreOffice gives each field an empty appearance, and sets this to have the viewer make a real one.
    let are_fields_stale = form.get::<bool>("NeedAppearances") == Some(true);
    annotations(page).iter().any(|annotation| {
        let has_appearance = annotation.contains_key("AP");
        match annotation.get::<Name<'_>>("Subtype").as_deref() {
            Some(b"FreeText") if !has_appearance => filled_text_at(annotation, "Contents").is_some(),
            Some(b"Widget") if !has_appearance || are_fields_stale => {
                value_of(annotation).is_some() || annotation.get("Parent").and_then(|field| value_of(&field)).is_some()
            }
            _ => false,
        }
    })
}

fn annotations<'a>(page: &Page<'a>) -> Vec<Dict<'a>> {
    dictionaries_at(page.raw(), "Annots")
}

/// Writes the form fields that have been filled in, by their names. Says whether there were any.
pub fn write_fields(catalog: &Dict<'_>, writer: &mut Writer) -> bool {
    let form: Dict<'_> = catalog.get("AcroForm").unwrap_or_default();
    let mut pending =
        Vec::from_iter(dictionaries_at(&form, "Fields").into_iter().rev().map(|top| (String::new(), top)));
    let mut seen = HashSet::new();
    let mut filled = Vec::new();
    while let Some((mut name, field)) = pending.pop() {
        // A damaged file may list a field among its own descendants.
        if !seen.insert((field.obj_id(), field.data())) {
            continue;
        }
        if let Some(own_name) = filled_text_at(&field, "T") {
            name = if name.is_empty() { own_name } else { format!("{name}.{own_name}") };
        }
        pending.extend(dictionaries_at(&field, "Kids").into_iter().rev().map(|kid| (name.clone(), kid)));
        if let Some(value) = value_of(&field) {
            filled.push([name, value]);
        }
    }
    filled.dedup();
    if !filled.is_empty() {
        writer.marker("form fields, of all pages");
    }
    for row in &filled {
        writer.table_row(row.iter().cloned().enumerate());
    }
    !filled.is_empty()
}

fn value_of(field: &Dict<'_>) -> Option<String> {
    let value = match field.get::<Object<'_>>("V")? {
        Object::String(text) => decode(text.as_bytes()),
        Object::Stream(text) => decode(&text.decoded_data().ok()?),
        Object::Name(state) if &*state != b"Off" => String::from_utf8_lossy(&state).into_owned(),
        Object::Array(choices) => {
            Vec::from_iter(choices.filter_iter::<object::String<'_>>().map(|text| decode(text.as_bytes()))).join(", ")
        }
        _ => return None,
    };
    if value.trim().is_empty() { None } else { Some(value) }
}

fn dictionaries_at<'a>(dictionary: &Dict<'a>, key: &str) -> Vec<Dict<'a>> {
    dictionary.get::<Array<'a>>(key).map(|array| array.filter_iter().collect()).unwrap_or_default()
}

pub fn text_at(dictionary: &Dict<'_>, key: &str) -> Option<String> {
    dictionary.get::<object::String<'_>>(key).map(|text| decode(text.as_bytes()))
}

fn filled_text_at(dictionary: &Dict<'_>, key: &str) -> Option<String> {
    text_at(dictionary, key).filter(|text| !text.trim().is_empty())
}

fn decode(bytes: &[u8]) -> String {
    let utf16 = |units: &[u8], unit_of: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(units.as_chunks().0.iter().copied().map(unit_of)))
    };
    let letter = |byte: &u8| {
        let upper = byte.checked_sub(0x80).and_then(|index| UPPER_LETTERS.chars().nth(index.into()));
        upper.unwrap_or(char::from(*byte))
    };
    match bytes {
        [0xFE, 0xFF, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xFF, 0xFE, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xEF, 0xBB, 0xBF, text @ ..] => String::from_utf8_lossy(text).into_owned(),
        _ => bytes.iter().map(letter).collect(),
    }
}
