//! Changing one part of a document. A change of the file's own bytes would seldom get past its checksums, and a change
//! of a part's bytes would seldom leave XML, so most changes are of a whole value or element.

use std::ops::Range;

use fastrand::Rng;

use crate::parts;

const VALUES: &str = "|0|1|2|-1|9|63|64|255|256|16384|16385|65535|65536|1048576|1048577|2147483647|-2147483648|\
    4294967295|18446744073709551615|1e308|-1e308|1e-320|NaN|0.5|true|A1|A0|B2:A1|A:A|1:1|XFD1048576|A1:XFD1048576|\
    A1048575:B1048576|가|😀| |&#10;|&#13;|&amp;|_x000D_|e\u{301}|\u{1112}\u{1161}|<![CDATA[a]]>|a<!---->b";

/// Gives `None` if the file has no parts.
pub fn of_document(file: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let is_zip = file.starts_with(b"PK");
    let mut parts = if is_zip { parts::of_zip(file) } else { parts::of_compound_file(file) }?;
    // The larger of two parts is more likely to have the content.
    let drawn = [random.choice(0..parts.len())?, random.choice(0..parts.len())?];
    let index = drawn.into_iter().max_by_key(|index| parts[*index].1.len())?;
    let part = &mut parts[index].1;
    *part = match str::from_utf8(part) {
        Ok(xml) if random.u8(..10) > 0 => of_xml(xml, random).map_or_else(|| of_bytes(part), String::into_bytes),
        _ => of_bytes(part),
    };
    if is_zip { parts::to_zip(&parts) } else { parts::to_compound_file(&parts) }
}

fn of_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut buffer = [bytes, &[0; 64]].concat();
    let room = buffer.len();
    let size = libfuzzer_sys::fuzzer_mutate(&mut buffer, bytes.len(), room);
    buffer.truncate(size);
    buffer
}

fn of_xml(xml: &str, random: &mut Rng) -> Option<String> {
    let (elements, values) = elements_and_values(xml);
    let (element, other) = (random.choice(&elements)?.clone(), &xml[random.choice(&elements)?.clone()]);
    let value = random.choice(&values)?.clone();
    let (range, new) = match random.u8(..10) {
        0 => (element, String::new()),
        1 => (element, other.to_owned()),
        2 => (element.end..element.end, xml[element].to_owned()),
        3 => (element.start..element.start, other.to_owned()),
        4 => (value, xml[random.choice(&values)?.clone()].to_owned()),
        5 | 6 => (value, random.choice(Vec::from_iter(VALUES.split('|')))?.to_owned()),
        _ => (value.clone(), String::from_utf8_lossy(&of_bytes(xml[value].as_bytes())).into_owned()),
    };
    Some([&xml[..range.start], &new, &xml[range.end..]].concat())
}

/// The values are those of attributes, and the texts. Some samples declare no namespaces, so no XML parser is used.
fn elements_and_values(xml: &str) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let (mut elements, mut values, mut open) = (Vec::new(), Vec::new(), Vec::new());
    let mut end = 0;
    while let Some(start) = xml[end..].find('<').map(|offset| end + offset)
        && let Some(length) = xml[start..].find('>')
    {
        if start > end {
            values.push(end..start);
        }
        end = start + length + 1;
        let tag = &xml[start..end];
        let quotes = Vec::from_iter(tag.match_indices('"').map(|(offset, _)| start + offset));
        if !tag.contains("xmlns") {
            values.extend(quotes.chunks_exact(2).map(|pair| pair[0] + 1..pair[1]));
        }
        if tag.starts_with("</") {
            elements.extend(open.pop().filter(|_| !open.is_empty()).map(|opened| opened..end));
        } else if tag.ends_with("/>") {
            elements.push(start..end);
        } else if !tag.starts_with("<?") {
            open.push(start);
        }
    }
    (elements, values)
}
