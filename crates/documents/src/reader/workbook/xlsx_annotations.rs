//! What a sheet of an XLSX has beside its cells: comments, text boxes, charts, and the headers of its pages.

use std::collections::HashSet;
use std::{io, mem};

use super::address::Address;
use super::rich_text::RichText;
use super::xlsx::walk_part;
use super::xml_stream::Piece;
use super::{Comment, Sheet};
use crate::reader::package::Package;

/// Reads the parts that a sheet's own part refers to. An XLSB has the same drawings, and comments of another form.
pub fn read(package: &Package<'_>, sheet_part: &str, sheet: &mut Sheet) -> io::Result<()> {
    let mut notes = Vec::new();
    for related in package.relationships(sheet_part)? {
        match related.kind.as_str() {
            _ if !package.has(&related.target) => {}
            "comments" if related.target.ends_with(".xml") => read_notes(package, &related.target, &mut notes)?,
            "threadedComment" => read_threads(package, &related.target, &mut sheet.comments)?,
            "drawing" => read_drawing(package, &related.target, &mut sheet.drawings)?,
            _ => {}
        }
    }
    add_notes(notes, sheet);
    Ok(())
}

/// Excel stores each thread of comments a second time as a note, for its older versions. Those notes are left out.
pub fn add_notes(notes: Vec<Comment>, sheet: &mut Sheet) {
    let threaded: HashSet<_> = sheet.comments.iter().map(|comment| comment.cell).collect();
    sheet.comments.extend(notes.into_iter().filter(|note| !threaded.contains(&note.cell)));
}

fn read_notes(package: &Package<'_>, part: &str, comments: &mut Vec<Comment>) -> io::Result<()> {
    let mut cell = Address::default();
    let mut text = RichText::default();
    walk_part(package, part, |piece| {
        match piece {
            Piece::Start("comment", comment) => cell = first_cell(&comment.text("ref").unwrap_or_default()),
            Piece::End("comment") => comments.push(Comment { cell, text: text.take() }),
            _ => text.feed(&piece),
        }
        Ok(())
    })
}

fn read_threads(package: &Package<'_>, part: &str, comments: &mut Vec<Comment>) -> io::Result<()> {
    let mut cell = Address::default();
    let mut text = String::new();
    walk_part(package, part, |piece| {
        match piece {
            Piece::Start("threadedComment", comment) => cell = first_cell(&comment.text("ref").unwrap_or_default()),
            Piece::Start("text", _) => text.clear(),
            Piece::Text(more) => text += more,
            Piece::End("text") => comments.push(Comment { cell, text: mem::take(&mut text) }),
            _ => {}
        }
        Ok(())
    })
}

/// A comment whose place cannot be read is put at A1, so that it is not lost.
fn first_cell(area: &str) -> Address {
    area.split(':').next().and_then(Address::parse).unwrap_or(Address { row: 1, column: 1 })
}

/// A chart's numbers are those of the cells, so only its titles and labels are read.
fn read_drawing(package: &Package<'_>, part: &str, paragraphs: &mut Vec<String>) -> io::Result<()> {
    read_paragraphs(package, part, paragraphs)?;
    for related in package.relationships(part)? {
        if ["chart", "chartEx", "diagramData"].contains(&related.kind.as_str()) && package.has(&related.target) {
            read_paragraphs(package, &related.target, paragraphs)?;
        }
    }
    Ok(())
}

fn read_paragraphs(package: &Package<'_>, part: &str, paragraphs: &mut Vec<String>) -> io::Result<()> {
    let mut paragraph = String::new();
    let mut is_in_text = false;
    // A fallback repeats its shape for older programs, or tells them that they cannot show it.
    let mut is_in_fallback = false;
    walk_part(package, part, |piece| {
        match piece {
            Piece::Start("Fallback", _) => is_in_fallback = true,
            Piece::End("Fallback") => is_in_fallback = false,
            _ if is_in_fallback => {}
            Piece::Start("br", _) => paragraph.push('\n'),
            Piece::Start(name, _) => is_in_text = name == "t",
            Piece::Text(text) if is_in_text => paragraph += text,
            Piece::End("p") => paragraphs.push(mem::take(&mut paragraph)),
            Piece::End(_) => is_in_text = false,
            Piece::Text(_) => {}
        }
        Ok(())
    })
}

/// The words of a page's header, without the codes for its fonts, its sections and its page numbers.
pub fn header_text(codes: &str) -> String {
    /// A colour is six hexadecimal digits, or as many characters that name one of the theme's.
    const COLOUR_CHARS: usize = 6;
    let mut text = String::new();
    let mut characters = codes.chars().peekable();
    while let Some(character) = characters.next() {
        if character != '&' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('&') => text.push('&'),
            Some('"') => while characters.next().is_some_and(|in_font_name| in_font_name != '"') {},
            Some('0'..='9') => while characters.next_if(char::is_ascii_digit).is_some() {},
            Some('K') => {
                characters.nth(COLOUR_CHARS - 1);
            }
            Some('L' | 'C' | 'R') => text.push('\n'),
            _ => {}
        }
    }
    let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)));
    lines.join("\n")
}
