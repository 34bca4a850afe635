//! File names that are not Unicode, such as those that an old ZIP file unpacks in CP949, as text and back.
//!
//! Each byte or lone surrogate that is no character becomes one from the end of Unicode's last private plane. A name
//! that has such characters of its own has them spelt out in the same way, so no two names share a text.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};

const FIRST_STAND_IN: u32 = 0x10_F000;

pub fn to_text(name: &OsStr) -> String {
    match name.to_str() {
        Some(text) if !text.chars().any(is_stand_in) => text.to_owned(),
        _ => spell_out(name),
    }
}

pub fn from_text(text: &str) -> Cow<'_, OsStr> {
    if !text.is_ascii() && text.chars().any(is_stand_in) {
        let name = put_together(text);
        // Otherwise a caller could spell a denied name in a way that the deny rules do not know.
        if to_text(&name) == text {
            return name.into();
        }
    }
    OsStr::new(text).into()
}

fn is_stand_in(character: char) -> bool {
    u32::from(character) >= FIRST_STAND_IN
}

fn stand_in(number: u16) -> char {
    char::from_u32(FIRST_STAND_IN + u32::from(number)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

#[cfg(unix)]
fn spell_out(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_stand_in(character) {
                text.extend(character.to_string().bytes().map(|byte| stand_in(byte.into())));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().map(|byte| stand_in((*byte).into())));
    }
    text
}

#[cfg(unix)]
fn put_together(text: &str) -> OsString {
    let mut bytes = Vec::new();
    for character in text.chars() {
        match u32::from(character).checked_sub(FIRST_STAND_IN) {
            Some(number) => bytes.push(number as u8),
            None => bytes.extend(character.to_string().bytes()),
        }
    }
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(windows)]
const FIRST_SURROGATE: u16 = 0xD800;

#[cfg(windows)]
fn spell_out(name: &OsStr) -> String {
    let mut text = String::new();
    for decoded in char::decode_utf16(std::os::windows::ffi::OsStrExt::encode_wide(name)) {
        match decoded {
            Ok(character) if is_stand_in(character) => {
                text.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| stand_in(unit - FIRST_SURROGATE)));
            }
            Ok(character) => text.push(character),
            Err(lone) => text.push(stand_in(lone.unpaired_surrogate() - FIRST_SURROGATE)),
        }
    }
    text
}

#[cfg(windows)]
fn put_together(text: &str) -> OsString {
    let mut units = Vec::new();
    for character in text.chars() {
        match u32::from(character).checked_sub(FIRST_STAND_IN) {
            Some(number) => units.push(FIRST_SURROGATE + number as u16),
            None => units.extend_from_slice(character.encode_utf16(&mut [0; 2])),
        }
    }
    std::os::windows::ffi::OsStringExt::from_wide(&units)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(unix)]
    fn broken_name() -> OsString {
        std::os::unix::ffi::OsStringExt::from_vec(b"\xc7\xd1\xb1\xdb.txt".to_vec())
    }

    #[cfg(windows)]
    fn broken_name() -> OsString {
        std::os::windows::ffi::OsStringExt::from_wide(&[0xD83D, 0x2E, 0xDC00])
    }

    #[test]
    fn every_name_has_a_text_of_its_own() {
        let look_alike = OsString::from(to_text(&broken_name()));
        let names = [broken_name(), look_alike, "한글.txt".into()];
        for name in &names {
            assert_eq!(from_text(&to_text(name)), name.as_os_str());
        }
        assert_ne!(to_text(&names[0]), to_text(&names[1]));
    }

    #[test]
    fn a_stand_in_never_spells_an_ordinary_letter() {
        assert_ne!(from_text(&format!(".en{}", stand_in(b'v'.into()))), OsStr::new(".env"));
    }
}
