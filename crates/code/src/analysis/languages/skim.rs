//! Emptying the blocks of a script that a lookup does not need, so that a bundle costs little more than its outline.
//!
//! Only a parser can always tell a regular expression from a division. A wrong guess here leaves a literal or a bracket
//! open, and then nothing is emptied.

use std::ops::Range;

use memchr::{memchr, memmem};

use onputer_base::text::is_word;

use super::blank;

const MAX_DEPTH: usize = 1000;
const BEFORE_OPERANDS: [&str; 10] =
    ["return", "typeof", "case", "void", "yield", "await", "throw", "else", "in", "default"];

/// The text, at the same length, with spaces inside every pair of braces that holds none of the sorted `sites`.
pub fn narrow(text: &str, sites: &[usize]) -> Option<String> {
    let mut bytes = text.as_bytes().to_vec();
    needless_blocks(text, sites)?.into_iter().for_each(|inside| blank(&mut bytes[inside]));
    String::from_utf8(bytes).ok()
}

fn needless_blocks(text: &str, mut sites: &[usize]) -> Option<Vec<Range<usize>>> {
    let bytes = text.as_bytes();
    // Each open bracket with where its inside starts. A backtick stands for a template's `${`.
    let mut open = Vec::<(u8, usize)>::new();
    let mut blocks = Vec::<Range<usize>>::new();
    let (mut at, mut code_end) = (0, 0);
    let mut last_site = None;
    while let Some(&byte) = bytes.get(at) {
        let (start, next) = (at, bytes.get(at + 1).copied());
        let is_comment = matches!((byte, next), (b'/', Some(b'/' | b'*')));
        at += 1;
        match (byte, next) {
            (b' ' | b'\t' | b'\r' | b'\n', _) => continue,
            (b'/', Some(b'/')) => at += memchr(b'\n', &bytes[at..]).unwrap_or(bytes.len() - at),
            (b'/', Some(b'*')) => at += memmem::find(&bytes[at + 1..], b"*/")? + 3,
            // JSX, whose text follows other rules.
            (b'<', Some(b'/')) => return None,
            (b'/', _) if expects_operand(&text[..code_end]) => at = regex_end(bytes, at)?,
            (b'/', Some(b'>')) => return None,
            (b'"' | b'\'', _) => at = string_end(bytes, at, byte)?,
            (b'(' | b'[' | b'{', _) => open.push((byte, at)),
            (b')' | b']' | b'}' | b'`', _) => match (if byte == b'`' { (byte, at) } else { open.pop()? }, byte) {
                ((b'(', _), b')') | ((b'[', _), b']') => {}
                ((b'{', inside), b'}') if last_site < Some(inside) => {
                    blocks.truncate(blocks.partition_point(|block| block.start < inside));
                    blocks.push(inside..start);
                }
                ((b'{', _), b'}') => {}
                ((b'`', _), b'}' | b'`') => {
                    at = template_part_end(bytes, at)?;
                    if bytes[at - 1] == b'{' {
                        open.push((b'`', at));
                    }
                }
                _ => return None,
            },
            _ => {}
        }
        while let [site, rest @ ..] = sites
            && *site < at
        {
            sites = rest;
            if !is_comment {
                last_site = Some(*site);
            }
        }
        if !is_comment {
            code_end = at;
        }
        if open.len() > MAX_DEPTH {
            return None;
        }
    }
    open.is_empty().then_some(blocks)
}

fn expects_operand(before: &str) -> bool {
    let (rest, word) = before.split_at(before.trim_end_matches(is_word).len());
    match word {
        "" => !rest.ends_with([')', ']', '}', '"', '\'', '`']) && !rest.ends_with("++") && !rest.ends_with("--"),
        _ => BEFORE_OPERANDS.contains(&word) && !rest.ends_with('.'),
    }
}

/// Just past the first unescaped byte that `ends` accepts.
fn literal_end(bytes: &[u8], mut at: usize, mut ends: impl FnMut(&[u8]) -> bool) -> Option<usize> {
    while *bytes.get(at)? == b'\\' || !ends(&bytes[at..]) {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn string_end(bytes: &[u8], at: usize, quote: u8) -> Option<usize> {
    literal_end(bytes, at, |rest| rest[0] == quote || rest[0] == b'\n').filter(|end| bytes[end - 1] == quote)
}

fn regex_end(bytes: &[u8], at: usize) -> Option<usize> {
    let mut is_in_class = false;
    let ends = |rest: &[u8]| {
        is_in_class = rest[0] == b'[' || (is_in_class && rest[0] != b']');
        rest[0] == b'\n' || (rest[0] == b'/' && !is_in_class)
    };
    literal_end(bytes, at, ends).filter(|end| bytes[end - 1] == b'/')
}

/// Just past the closing backtick, or the next `${`.
fn template_part_end(bytes: &[u8], at: usize) -> Option<usize> {
    let end = literal_end(bytes, at, |rest| rest[0] == b'`' || rest.starts_with(b"${"))?;
    Some(end + usize::from(bytes[end - 1] == b'$'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn narrowed(text: &str) -> Option<String> {
        narrow(text, &text.match_indices('X').map(|(at, _)| at).collect::<Vec<_>>())
    }

    #[test]
    fn only_blocks_without_a_site_are_emptied() {
        for (text, expected) in [
            ("a{b{한}\n}c{X{d}}", "a{      \n}c{X{ }}"),
            ("{/*X}*/a}{//X}\n}{X}", "{       }{    \n}{X}"),
            (r#"{'}\''}{"X{"}"#, r#"{     }{"X{"}"#),
            ("`{a}\\`${{b}}{c}${`}`}`;{d}", "`{a}\\`${{ }}{c}${`}`}`;{ }"),
            ("{return /[/}]'/}{a/2}{i++/2}{b.in/2}", "{              }{   }{     }{      }"),
        ] {
            assert_eq!(narrowed(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn doubt_empties_nothing() {
        for text in ["{", "}", "{(})", "{'a\n'}", "`${", "/*", "/*/", "'\\", "<p>{a}</p>", "<p a={b}/>", "if(a)/{/"] {
            assert_eq!(narrowed(text), None, "{text}");
        }
    }

    #[test]
    fn any_text_keeps_its_length() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["{", "}", "(", ")", "`", "${", "'", "\\", "/", "*", "[", "]", "\n", " ", "한", "X", "in"];
        for _ in 0..50_000 {
            let text: String = (0..random.usize(..10)).filter_map(|_| random.choice(pieces)).collect();
            assert!(narrowed(&text).is_none_or(|narrowed| narrowed.len() == text.len()), "{text}");
        }
    }
}
