//! A picture or a link's address lies outside the text that shows it, and must not stay in the file once that is gone.

use std::collections::HashSet;
use std::io;

use crate::Format;
use crate::reader::hancom::part_names::MANIFEST;
use crate::reader::office_parts::{remove_part, remove_relationships, used_parts};
use crate::reader::package::{Package, parse_xml};
use crate::reader::source::name;
use crate::reader::splice::Splices;
use crate::reader::workbook::xlsx::walk_part;
use crate::reader::workbook::xml_stream::Piece;

const OFFICE_REFERENCES: [&str; 8] = ["id", "embed", "link", "relid", "dm", "lo", "qs", "cs"];
const HANCOM_REFERENCES: [&str; 1] = ["binaryItemIDRef"];

/// Removes what `before` referred to and `package` no longer does. `parts` are those that hold text.
pub fn remove(before: &Package<'_>, package: &mut Package<'_>, parts: &[String], format: Format) -> io::Result<()> {
    let changed = Vec::from_iter(parts.iter().filter(|part| package.is_part_changed(part) && package.has(part)));
    if format == Format::Hwpx {
        let mut lost = HashSet::new();
        for part in changed {
            lost.extend(lost_references(before, package, part, &HANCOM_REFERENCES)?);
        }
        return remove_hancom_items(package, lost);
    }
    let used_before = used_parts(package)?;
    for part in changed {
        let lost = lost_references(before, package, part, &OFFICE_REFERENCES)?;
        remove_relationships(package, part, &lost)?;
    }
    for part in used_before.difference(&used_parts(package)?) {
        remove_part(package, part)?;
    }
    Ok(())
}

fn lost_references(
    before: &Package<'_>,
    after: &Package<'_>,
    part: &str,
    names: &[&str],
) -> io::Result<HashSet<String>> {
    Ok(&references(before, part, names)? - &references(after, part, names)?)
}

fn references(package: &Package<'_>, part: &str, names: &[&str]) -> io::Result<HashSet<String>> {
    let mut found = HashSet::new();
    walk_part(package, part, |piece| {
        if let Piece::Start(_, attributes) = piece {
            found.extend(names.iter().flat_map(|name| attributes.values(name)).map(String::from));
        }
        Ok(())
    })?;
    Ok(found)
}

/// Any part may show a picture that another has lost, as the header does for a background.
fn remove_hancom_items(package: &mut Package<'_>, mut lost: HashSet<String>) -> io::Result<()> {
    if lost.is_empty() {
        return Ok(());
    }
    let manifest = package.text(MANIFEST)?;
    let tree = parse_xml(&manifest)?;
    let items = Vec::from_iter(tree.descendants().filter(|item| name(*item) == "item"));
    for part in items.iter().filter_map(|item| item.attribute("href")).filter(|part| part.ends_with(".xml")) {
        if package.has(part) {
            lost = &lost - &references(package, part, &HANCOM_REFERENCES)?;
        }
    }
    let mut splices = Splices::default();
    for item in items.iter().filter(|item| item.attribute("id").is_some_and(|id| lost.contains(id))) {
        splices.remove(item.range());
        package.remove(item.attribute("href").unwrap_or_default());
    }
    package.put_text(MANIFEST, splices.applied_to(&manifest)?);
    Ok(())
}
