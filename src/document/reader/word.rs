//! Making a DOCX ready for the library, which knows neither automatic numbers nor moved text.

use std::io;

use super::{
    archive,
    markup::{self, Fate, Piece},
    numbering::{Numbering, Reference},
};

const BODY: &str = "word/document.xml";
/// Word in the browser has saved the body under this name.
const OTHER_BODY: &str = "word/document2.xml";
const NUMBERING: &str = "word/numbering.xml";

/// Only the parts that hold text are kept, since the library would load every picture and film.
pub fn prepare(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut numbering = Numbering::read(&markup::part(bytes, NUMBERING)?, &markup::part(bytes, "word/styles.xml")?)?;
    markup::repack(bytes, |name| {
        Ok(if name == BODY || name == OTHER_BODY {
            Fate::Replaced(BODY.to_owned(), mend(&markup::part(bytes, name)?, &mut numbering)?)
        } else if name == NUMBERING || !archive::is_markup(name.as_bytes()) {
            Fate::LeftOut
        } else {
            Fate::Copied(name.replace("/document2.xml.rels", "/document.xml.rels"))
        })
    })
}

/// Writes each paragraph's number into it, and leaves out what a tracked change has moved away or replaced.
fn mend(xml: &str, numbering: &mut Numbering) -> io::Result<String> {
    let mut mended = String::with_capacity(xml.len());
    let mut paragraph: Option<Reference> = None;
    let (mut depth_in_past, mut depth_in_copy) = (0_usize, 0_usize);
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
