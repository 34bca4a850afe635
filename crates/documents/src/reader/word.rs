//! Making a DOCX ready for the library, which knows neither automatic numbers nor moved text.

use std::io;

use super::markup::{self, PartAction, Piece};
use super::numbering::{Numbering, Reference};
use super::{Writer, archive};

const BODY: &str = "word/document.xml";
const BODY_RELATIONSHIPS: &str = "word/_rels/document.xml.rels";
/// Word in the browser has saved the body under this name.
const OTHER_BODY: &str = "word/document2.xml";
const NUMBERING: &str = "word/numbering.xml";
const BESIDE_THE_BODY: [&str; 4] = ["word/footnotes", "word/endnotes", "word/header", "word/footer"];

/// Only the parts that hold text are kept, since the library would load every picture and film.
pub fn prepare(bytes: &[u8], writer: &mut Writer) -> io::Result<Vec<u8>> {
    let numbering = read_numbering(bytes).unwrap_or_else(|_| {
        writer.gap("Its automatic numbers are damaged, and are left out.".to_owned());
        Numbering::default()
    });
    let body = if markup::part(bytes, "_rels/.rels")?.contains(OTHER_BODY) { OTHER_BODY } else { BODY };
    let body_relationships = body.replace("word/", "word/_rels/") + ".rels";
    let mended = |name: &str| mend(&markup::part(bytes, name)?, numbering.clone());
    markup::repack(bytes, |name| {
        Ok(if name == body {
            PartAction::Replaced { name: BODY.to_owned(), xml: mended(name)? }
        } else if name == body_relationships {
            PartAction::Copied(BODY_RELATIONSHIPS.to_owned())
        } else if [BODY, BODY_RELATIONSHIPS, NUMBERING].contains(&name) || !archive::is_markup(name.as_bytes()) {
            PartAction::LeftOut
        } else if BESIDE_THE_BODY.iter().any(|start| name.starts_with(start)) {
            PartAction::Replaced { name: name.to_owned(), xml: mended(name)? }
        } else {
            PartAction::Copied(name.to_owned())
        })
    })
}

fn read_numbering(bytes: &[u8]) -> io::Result<Numbering> {
    Numbering::read(&markup::part(bytes, NUMBERING)?, &markup::part(bytes, "word/styles.xml")?)
}

/// Writes each paragraph's number into it, and leaves out what a tracked change has moved away or replaced.
fn mend(xml: &str, mut numbering: Numbering) -> io::Result<String> {
    let mut mended = String::with_capacity(xml.len());
    let mut paragraph: Option<Reference> = None;
    // These count how deep the walk is in what a tracked change has done away with, and in a copy for older programs.
    let mut depth_in_past = 0_usize;
    let mut depth_in_copy = 0_usize;
    markup::walk(xml, |piece, source| {
        if depth_in_past > 0 {
            match piece {
                Piece::Start(_) => depth_in_past += 1,
                Piece::End(_) => depth_in_past -= 1,
                Piece::Text => {}
            }
            return;
        }
        let mut label = None;
        match piece {
            Piece::Start(element) => match (element.name, &mut paragraph) {
                ("moveFrom" | "pPrChange", _) => {
                    // Among a paragraph's properties, this says that the paragraph itself is gone.
                    if element.name == "moveFrom" {
                        paragraph = None;
                    }
                    depth_in_past = 1;
                    return;
                }
                ("del", _) => paragraph = None,
                // A text box is stored a second time for older programs, and must not count twice.
                ("Fallback", _) => depth_in_copy += 1,
                ("pPr", _) if depth_in_copy == 0 => paragraph = Some(Reference::default()),
                (_, Some(reference)) => reference.take_in(element),
                (_, None) => {}
            },
            Piece::End("Fallback") => depth_in_copy = depth_in_copy.saturating_sub(1),
            Piece::End("pPr") => label = paragraph.take().and_then(|reference| numbering.next_label(reference)),
            Piece::End(_) | Piece::Text => {}
        }
        mended += source;
        if let Some(label) = label {
            mended += &format!(r#"<w:r><w:t xml:space="preserve">{label}</w:t></w:r>"#);
        }
    })?;
    Ok(mended)
}
