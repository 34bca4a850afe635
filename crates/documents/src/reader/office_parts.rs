//! Adding a part to an Office file and taking one out, with the lists that must name it.

use std::collections::HashSet;
use std::io;

use super::package::{CONTENT_TYPES, Package, parse_xml, relationships_part};
use super::source::elements;
use super::splice::{Splices, escaped_attribute, prefix_of};

const NO_RELATIONSHIPS: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n\
    <Relationships xmlns=\"http://schemas.openxmlformats.org/package/2006/relationships\"/>";

/// Lists a part under its content type, unless it is listed.
pub fn declare_part(package: &mut Package<'_>, name: &str, content_type: &str) -> io::Result<()> {
    let xml = package.text(CONTENT_TYPES)?;
    let tree = parse_xml(&xml)?;
    let root = tree.root_element();
    let name = format!("/{name}");
    if elements(root).any(|entry| entry.attribute("PartName").is_some_and(|listed| listed.eq_ignore_ascii_case(&name)))
    {
        return Ok(());
    }
    let (prefix, name) = (prefix_of(root), escaped_attribute(&name));
    let mut splices = Splices::default();
    splices.append(root, &format!("<{prefix}Override PartName=\"{name}\" ContentType=\"{content_type}\"/>"));
    package.put_text(CONTENT_TYPES, splices.applied_to(&xml)?);
    Ok(())
}

/// Relates `owner` to a part. `kind` is the relationship's whole type.
pub fn add_relationship(package: &mut Package<'_>, owner: &str, kind: &str, part: &str) -> io::Result<()> {
    let list = relationships_part(owner);
    let xml = if package.has(&list) { package.text(&list)? } else { NO_RELATIONSHIPS.to_owned() };
    let tree = parse_xml(&xml)?;
    let root = tree.root_element();
    let taken = HashSet::<&str>::from_iter(elements(root).filter_map(|entry| entry.attribute("Id")));
    let mut number = taken.len() + 1;
    while taken.contains(format!("rId{number}").as_str()) {
        number += 1;
    }
    let prefix = prefix_of(root);
    let mut splices = Splices::default();
    splices.append(root, &format!("<{prefix}Relationship Id=\"rId{number}\" Type=\"{kind}\" Target=\"/{part}\"/>"));
    package.put_text(&list, splices.applied_to(&xml)?);
    Ok(())
}

pub fn remove_relationship(package: &mut Package<'_>, owner: &str, id: &str) -> io::Result<()> {
    remove_relationships(package, owner, &HashSet::from([id.to_owned()]))
}

pub fn remove_relationships(package: &mut Package<'_>, owner: &str, ids: &HashSet<String>) -> io::Result<()> {
    let list = relationships_part(owner);
    if ids.is_empty() || !package.has(&list) {
        return Ok(());
    }
    remove_entries(package, &list, "Id", |id| ids.contains(id))
}

/// Removes a part with its own relationships. Those that lead to it are the caller's to remove.
pub fn remove_part(package: &mut Package<'_>, name: &str) -> io::Result<()> {
    package.remove(name);
    package.remove(&relationships_part(name));
    remove_entries(package, CONTENT_TYPES, "PartName", |listed| listed.eq_ignore_ascii_case(&format!("/{name}")))
}

fn remove_entries(
    package: &mut Package<'_>,
    list: &str,
    attribute: &str,
    is_removed: impl Fn(&str) -> bool,
) -> io::Result<()> {
    let xml = package.text(list)?;
    let mut splices = Splices::default();
    for entry in elements(parse_xml(&xml)?.root_element()) {
        if entry.attribute(attribute).is_some_and(&is_removed) {
            splices.remove(entry.range());
        }
    }
    if !splices.is_empty() {
        package.put_text(list, splices.applied_to(&xml)?);
    }
    Ok(())
}

/// The parts that relationships lead to, from the file's own onwards, with their names in lower case.
pub fn used_parts(package: &Package<'_>) -> io::Result<HashSet<String>> {
    let (mut used, mut waiting) = (HashSet::new(), vec![String::new()]);
    while let Some(part) = waiting.pop() {
        for related in package.relationships(&part)? {
            if used.insert(related.target.to_lowercase()) {
                waiting.push(related.target);
            }
        }
    }
    Ok(used)
}
