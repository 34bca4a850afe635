//! What an Office file holds that no library here reads. Saying so keeps a search from passing for complete.

use std::io::{self, Cursor};

use super::archive::Archive;
use super::{Writer, markup};

/// The start of a part's name, what in it shows that there is text, and what that text is.
const UNREAD: [(&str, &str, &str); 9] = [
    ("word/comments.xml", "</w:t>", "comments"),
    ("word/document", "</m:t>", "equations"),
    ("word/document", "<w:altChunk", "embedded documents"),
    ("word/diagrams/data", "</a:t>", "SmartArt"),
    ("xl/diagrams/data", "</a:t>", "SmartArt"),
    ("xl/comments", "</t>", "comments"),
    ("xl/drawings/drawing", "</a:t>", "text boxes"),
    ("ppt/comments/", "<p:text>", "comments"),
    ("ppt/comments/", "</a:t>", "comments"),
];

pub fn report(bytes: &[u8], writer: &mut Writer) -> io::Result<()> {
    let archive = Archive::new(Cursor::new(bytes))?;
    let names: Vec<_> = archive.file_names_raw().map(String::from_utf8_lossy).collect();
    let mut unread = Vec::new();
    for (start, sign, what) in UNREAD {
        for name in names.iter().filter(|name| name.starts_with(start) && name.ends_with(".xml")) {
            let may_have_text = || match markup::part(bytes, name) {
                Ok(xml) => xml.contains(sign),
                Err(_) => true,
            };
            if !unread.contains(&what) && may_have_text() {
                unread.push(what);
            }
        }
    }
    if writer.is_empty() && names.iter().any(|name| name.starts_with("word/media/")) {
        unread.push("pictures");
    }
    if !unread.is_empty() {
        writer.gap(format!("It has {}, which are not read.", unread.join(" and ")));
    }
    Ok(())
}
