//! Making an HWPX ready for the library, which drops line breaks, fixed spaces and whatever stands beside the body,
//! and keeps deleted text.

use std::io;

use super::markup::{self, Element, PartAction, Piece};

pub fn prepare(bytes: &[u8]) -> io::Result<Vec<u8>> {
    markup::repack(bytes, |name| {
        Ok(if name.starts_with("Contents/section") && name.ends_with(".xml") {
            PartAction::Replaced { name: name.to_owned(), xml: mend(&markup::part(bytes, name)?)? }
        } else if name.starts_with("BinData/") {
            PartAction::LeftOut
        } else {
            PartAction::Copied(name.to_owned())
        })
    })
}

/// An element that is being turned into plain text.
struct Aside {
    label: &'static str,
    depth: usize,
    text: String,
    /// Where its control or its table starts in the mended XML.
    place: usize,
}

struct Open {
    /// Where the element starts in the mended XML.
    start: usize,
    /// Whether the element is a control or a table. The text of an aside in one goes before it.
    is_holder: bool,
}

#[derive(Default)]
struct SectionRewriter {
    mended: String,
    /// The elements that have begun and not ended, outermost first.
    open: Vec<Open>,
    aside: Option<Aside>,
    is_in_text: bool,
    is_deleted: bool,
}

fn mend(xml: &str) -> io::Result<String> {
    let mut mender = SectionRewriter::default();
    markup::walk(xml, |piece, source| match piece {
        Piece::Start(element) => mender.start(element, source),
        Piece::End(name) => mender.end(name, source),
        Piece::Text if mender.is_in_text => mender.text(source),
        Piece::Text => mender.copy(source),
    })?;
    Ok(mender.mended)
}

impl SectionRewriter {
    fn start(&mut self, element: &Element<'_>, source: &str) {
        let name = element.name;
        match (name, self.open.last()) {
            ("t" | "script", _) => self.is_in_text = true,
            ("deleteBegin", _) => self.is_deleted = true,
            ("deleteEnd", _) => self.is_deleted = false,
            ("lineBreak", _) => self.text("&#10;"),
            ("fwSpace" | "nbSpace", _) => self.text("&#32;"),
            ("hyphen", _) => self.text("-"),
            ("autoNum", _) if self.aside.as_ref().is_some_and(|aside| aside.label == "caption") => {
                self.text(&element.attribute("num").unwrap_or_default());
            }
            ("equation", parent) if self.aside.is_none() => {
                let place = match parent {
                    Some(parent) if parent.is_holder => parent.start,
                    _ => self.mended.len(),
                };
                self.aside = Some(Aside { label: "equation", depth: self.open.len(), text: String::new(), place });
            }
            (_, Some(parent)) if parent.is_holder && self.aside.is_none() => {
                let place = parent.start;
                self.aside =
                    label_of(name).map(|label| Aside { label, depth: self.open.len(), text: String::new(), place });
            }
            _ => {}
        }
        self.open.push(Open { start: self.mended.len(), is_holder: matches!(name, "ctrl" | "tbl") });
        self.copy(source);
    }

    fn end(&mut self, name: &str, source: &str) {
        self.open.pop();
        self.copy(source);
        match (name, &mut self.aside) {
            ("t" | "script", _) => self.is_in_text = false,
            ("p" | "tab", Some(aside)) => aside.text.push(' '),
            _ => {}
        }
        let depth = self.open.len();
        if let Some(Aside { label, text, place, .. }) = self.aside.take_if(|aside| aside.depth == depth)
            && !text.trim().is_empty()
        {
            let text = format!("<hp:t>[{label}: {}]</hp:t>", text.trim());
            self.mended.insert_str(place, &text);
            if let Some(parent) = self.open.last_mut()
                && parent.is_holder
            {
                parent.start += text.len();
            }
        }
    }

    fn text(&mut self, text: &str) {
        match &mut self.aside {
            _ if self.is_deleted => {}
            Some(aside) => aside.text += text,
            None => self.mended += text,
        }
    }

    fn copy(&mut self, source: &str) {
        if self.aside.is_none() {
            self.mended += source;
        }
    }
}

fn label_of(name: &str) -> Option<&'static str> {
    match name {
        "header" => Some("header"),
        "footer" => Some("footer"),
        "footNote" | "endNote" => Some("note"),
        "caption" => Some("caption"),
        _ => None,
    }
}
