//! The names of files in a diff's headers, quoted as Git quotes them.

use std::fmt::Write;

/// The `---` and `+++` lines, from names that are already quoted and prefixed.
pub fn name_lines(old: Option<&str>, new: Option<&str>) -> String {
    format!("--- {}\n+++ {}\n", old.unwrap_or("/dev/null"), new.unwrap_or("/dev/null"))
}

/// Quotes a name as Git does, with `core.quotePath` on or off.
pub fn quote(name: &str, escape_non_ascii: bool) -> String {
    let is_special = |character: char| {
        character.is_ascii_control() || matches!(character, '"' | '\\') || (escape_non_ascii && !character.is_ascii())
    };
    if !name.contains(is_special) {
        return name.to_owned();
    }
    let mut quoted = String::from('"');
    for character in name.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if is_special(character) => {
                for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                    let _ = write!(quoted, "\\{byte:03o}");
                }
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Reads a file's name as Git writes it, which is in quotes only if the name needs them.
pub fn unquoted(name: &str) -> String {
    unquote(name).map_or_else(|| name.to_owned(), |(name, _)| name)
}

/// Reads a Git-quoted name off the start of `text`, and returns it with what follows the closing quote.
pub fn unquote(text: &str) -> Option<(String, &str)> {
    let mut name = Vec::new();
    let mut bytes = text.strip_prefix('"')?.bytes();
    loop {
        let byte = match bytes.next()? {
            b'"' => return Some((String::from_utf8(name).ok()?, &text[text.len() - bytes.len()..])),
            b'\\' => read_escape(&mut bytes)?,
            byte => byte,
        };
        name.push(byte);
    }
}

/// Reads what follows a backslash in a quoted name, and gives the byte that it stands for.
fn read_escape(bytes: &mut impl Iterator<Item = u8>) -> Option<u8> {
    match bytes.next()? {
        b'a' => Some(0x07),
        b'b' => Some(0x08),
        b't' => Some(b'\t'),
        b'n' => Some(b'\n'),
        b'v' => Some(0x0b),
        b'f' => Some(0x0c),
        b'r' => Some(b'\r'),
        itself @ (b'"' | b'\\') => Some(itself),
        first @ b'0'..=b'3' => {
            let octal = [first, bytes.next()?, bytes.next()?];
            u8::from_str_radix(str::from_utf8(&octal).ok()?, 8).ok()
        }
        _ => None,
    }
}

/// The two names of a `diff --git` line, prefixes included. Unquoted names may hold spaces, so unless they are
/// equal the split is a guess, and the `rename` or `---` lines that follow have the last word.
pub fn git_header_names(names: &str) -> Option<(String, String)> {
    if let Some((old, rest)) = unquote(names) {
        return Some((old, unquoted(rest.trim_start())));
    }
    // Unless the file was renamed, the two halves of the line differ only in the letter of their prefixes.
    if let Some((old, rest)) = names.split_at_checked(names.len() / 2)
        && let Some(new) = rest.strip_prefix(' ')
        && old.get(1..) == new.get(1..)
    {
        return Some((old.to_owned(), unquoted(new)));
    }
    let space = names.find(" \"").or_else(|| names.find(" b/")).or_else(|| names.find(' '))?;
    Some((names[..space].to_owned(), unquoted(&names[space + 1..])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_names_read_back() {
        assert_eq!(quote("a/한 \"x\"", true), r#""a/\355\225\234 \"x\"""#);
        assert_eq!(unquote(r#""a/\355\225\234\t\"x\"" rest"#), Some(("a/한\t\"x\"".to_owned(), " rest")));
        assert_eq!(quote("a/한 글", false), "a/한 글");
        assert_eq!(git_header_names("a/x b/y b/x b/y"), Some(("a/x b/y".into(), "b/x b/y".into())));
    }
}
