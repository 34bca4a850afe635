//! Changing ranges of a part's XML, while every other byte stays as it is.

use std::io;
use std::ops::Range;

use roxmltree::Node;

/// Changes to one text. Their ranges are all in the text as it was, and must not overlap.
#[derive(Default)]
pub struct Splices {
    changes: Vec<(Range<usize>, String)>,
}

impl Splices {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn replace(&mut self, range: Range<usize>, xml: impl Into<String>) {
        self.changes.push((range, xml.into()));
    }

    /// What is inserted at one place comes in the order of the calls, and before a range that starts there.
    pub fn insert(&mut self, at: usize, xml: impl Into<String>) {
        self.replace(at..at, xml);
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    /// Changes the attribute that has this name and no prefix, or adds it.
    pub fn set_attribute(&mut self, element: Node<'_, '_>, name: &str, value: &str) {
        let xml = format!("{name}=\"{}\"", escaped_attribute(value));
        match element.attributes().find(|attribute| attribute.name() == name && attribute.namespace().is_none()) {
            Some(attribute) => self.replace(attribute.range(), xml),
            None => self.insert(element.range().start + 1 + qualified_name(element).len(), format!(" {xml}")),
        }
    }

    /// Adds to the end of an element's content. Do it only once for an element, which may be written as `<a/>`.
    pub fn append(&mut self, element: Node<'_, '_>, xml: &str) {
        let end = element.range().end;
        match content_range(element) {
            Some(content) => self.insert(content.end, xml),
            None => self.replace(end - "/>".len()..end, format!(">{xml}</{}>", qualified_name(element))),
        }
    }

    pub fn set_content(&mut self, element: Node<'_, '_>, xml: &str) {
        match content_range(element) {
            Some(content) => self.replace(content, xml),
            None => self.append(element, xml),
        }
    }

    /// Adds changes that were made to the same text.
    pub fn extend(&mut self, other: Self) {
        self.changes.extend(other.changes);
    }

    /// The ranges that change, in order.
    pub fn ranges(&mut self) -> Vec<Range<usize>> {
        self.sort();
        self.changes.iter().map(|(range, _)| range.clone()).collect()
    }

    /// What the changes that lie in a range make of it.
    pub fn applied_within(&mut self, text: &str, within: Range<usize>) -> io::Result<String> {
        self.sort();
        let first = self.changes.partition_point(|(range, _)| range.start < within.start);
        let mut inner = Self::default();
        for (range, xml) in self.changes[first..].iter().take_while(|(range, _)| range.end <= within.end) {
            inner.replace(range.start - within.start..range.end - within.start, xml);
        }
        inner.applied_to(&text[within])
    }

    fn sort(&mut self) {
        self.changes.sort_by_key(|(range, _)| (range.start, range.end));
    }

    pub fn applied_to(mut self, text: &str) -> io::Result<String> {
        self.sort();
        let added: usize = self.changes.iter().map(|(_, xml)| xml.len()).sum();
        let mut changed = String::with_capacity(text.len() + added);
        let mut copied_to = 0;
        for (range, xml) in &self.changes {
            changed += text.get(copied_to..range.start).ok_or_else(|| io::Error::other("two changes overlap"))?;
            changed += xml;
            copied_to = range.end;
        }
        Ok(changed + &text[copied_to..])
    }
}

/// An element as it is written.
pub fn xml_of<'input>(node: Node<'_, 'input>) -> &'input str {
    &node.document().input_text()[node.range()]
}

/// An element's name as it is written, with its prefix.
pub fn qualified_name<'input>(element: Node<'_, 'input>) -> &'input str {
    let tag = &xml_of(element)[1..];
    &tag[..tag.find(|character: char| character.is_whitespace() || "/>".contains(character)).unwrap_or(tag.len())]
}

/// The prefix of an element's name with its colon, or nothing.
pub fn prefix_of<'input>(element: Node<'_, 'input>) -> &'input str {
    let name = qualified_name(element);
    &name[..name.find(':').map_or(0, |colon| colon + 1)]
}

/// Where the content is, between an element's tags. One that is written as `<a/>` has no such place.
pub fn content_range(element: Node<'_, '_>) -> Option<Range<usize>> {
    // No `<` can stand in an attribute, so the last one starts the end tag, unless it is the first.
    let end_tag = xml_of(element).rfind('<').filter(|offset| *offset > 0)?;
    let end = element.range().start + end_tag;
    let after_attributes = element.attributes().map(|attribute| attribute.range().end).max();
    let searched_from = after_attributes.unwrap_or(element.range().start);
    let start = searched_from + element.document().input_text()[searched_from..end].find('>')? + 1;
    Some(start..end)
}

/// Text as the content of an element.
pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;")
}

/// Text as the value of an attribute, in double quotes.
pub fn escaped_attribute(text: &str) -> String {
    escaped(text).replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(xml: &str, change: impl FnOnce(&mut Splices, Node<'_, '_>), expected: &str) {
        let mut splices = Splices::default();
        change(&mut splices, roxmltree::Document::parse(xml).unwrap().root_element());
        assert_eq!(splices.applied_to(xml).unwrap(), expected);
    }

    #[test]
    fn content_goes_into_an_element_in_either_spelling() {
        check("<a b='>' />", |splices, root| splices.append(root, "1"), "<a b='>' >1</a>");
        check("<a b='>'>0</a >", |splices, root| splices.append(root, "1"), "<a b='>'>01</a >");
        check("<a b='>'><c/></a>", |splices, root| splices.set_content(root, "1"), "<a b='>'>1</a>");
    }

    #[test]
    fn an_attribute_is_changed_or_added() {
        check("<a b='1'/>", |splices, root| splices.set_attribute(root, "b", "\"<"), "<a b=\"&quot;&lt;\"/>");
        check("<a/>", |splices, root| splices.set_attribute(root, "b", "2"), "<a b=\"2\"/>");
    }

    #[test]
    fn changes_that_overlap_are_refused() {
        let mut splices = Splices::default();
        splices.remove(0..2);
        splices.remove(1..3);
        assert!(splices.applied_to("abc").is_err());
    }
}
