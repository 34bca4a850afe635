//! How much a value looks like a secret, whatever stands around it.

use super::WordSet;
use crate::redact::MASK;

/// The later a variant comes, the less context it takes to believe that the value is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretLikeness {
    /// A placeholder, a reference, a path, a version, a date or a switch: never a secret.
    Harmless,
    /// Up to three digits.
    Count,
    /// A word, a name, a phrase or anything short.
    Plain,
    /// Letters with digits or symbols, as people make up passwords, or a long number.
    Mixed,
    /// Long and without pattern, as programs make up keys.
    Random,
}

const MIN_MIXED_BYTES: usize = 6;
pub const MIN_RANDOM_BYTES: usize = 16;

/// Values that switch something, name a type or report a state.
static KEYWORDS: WordSet = WordSet::new(
    "true false yes no on off none null nil undefined empty unset default auto required optional enabled disabled
     hidden masked redacted filtered sensitive include omit token str string text bytes int integer number bool boolean
     object any unknown uint8array base64 sha256 sha512 ed25519 oauth2 argon2
     valid invalid incorrect missing expired changed unchanged present read write inherit",
);

/// Words that mark a value as an example or a validation rule, in any part of it.
static EXAMPLE_WORDS: WordSet = WordSet::new("your placeholder replace redacted todo required nullable 여기에 입력");

pub fn of(value: &str) -> SecretLikeness {
    if is_placeholder(value) || is_reference(value) || is_location(value) || is_version(value) || is_date(value) {
        return SecretLikeness::Harmless;
    }
    // Korean attaches its particles to the word before them, so only what precedes them tells.
    let word = value.split(|character: char| character >= '\u{1100}').next().unwrap_or_default();
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    if is_number && value.len() <= 3 {
        SecretLikeness::Count
    } else if word.len() < MIN_MIXED_BYTES || word.contains(' ') {
        SecretLikeness::Plain
    } else if is_random(word) {
        SecretLikeness::Random
    } else if is_number || is_mixed(word) {
        SecretLikeness::Mixed
    } else {
        SecretLikeness::Plain
    }
}

pub fn is_uuid(value: &str) -> bool {
    value.len() == 36 && value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

pub fn is_identifier(value: &str) -> bool {
    value.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn is_placeholder(value: &str) -> bool {
    let lowercase = value.to_ascii_lowercase();
    let is_bracketed =
        matches!(value.as_bytes(), [b'<', .., b'>'] | [b'<', .., b'>', b'.'] | [b'[', .., b']'] | [b'(', .., b')']);
    let is_blanked =
        value.contains("***") || value.ends_with("...") || value.contains('…') || lowercase.contains("xxxxx");
    let mut words = lowercase.split(['-', '_', ' ', '|']);
    !value.contains(char::is_alphanumeric)
        || value.contains(MASK.trim_end_matches(']'))
        || is_bracketed
        || is_blanked
        || lowercase.ends_with("here") && value.contains(['-', '_', ' '])
        || KEYWORDS.contains(&lowercase)
        || words.any(|word| EXAMPLE_WORDS.contains(word))
}

/// A variable of a shell, a template or a format string.
fn is_reference(value: &str) -> bool {
    match value.as_bytes() {
        [b'$' | b'#' | b'%', b'{' | b'(', ..] | [b'%', .., b'%'] | [b'%', _] => true,
        [b'{', b'{', ..] => true,
        [b'{', ..] => value.contains('}'),
        // A hash such as `$2b$12$…` and a password such as `$ecret99` are no variables.
        [b'$', name @ ..] => {
            !name.iter().any(u8::is_ascii_digit)
                || !name.iter().any(u8::is_ascii_lowercase)
                || name.starts_with(b"env:")
        }
        _ => value.contains("${"),
    }
}

fn is_location(value: &str) -> bool {
    if let Some(path) = value.strip_prefix('/') {
        // Base64 may begin with a slash too.
        let folder = path.split('/').next().unwrap_or_default();
        let is_plain_folder = folder.len() >= 3 && folder.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        return is_plain_folder || path.contains('.') || !is_random(path);
    }
    let has_drive = matches!(value.as_bytes(), [_, b':', b'\\' | b'/', ..]);
    let has_scheme = value.split_once("://").is_some_and(|(scheme, _)| is_identifier(scheme));
    let is_file = value.rsplit_once('.').is_some_and(|(_, extension)| {
        matches!(extension, "pem" | "key" | "crt" | "p12" | "jks" | "json" | "txt" | "yaml" | "yml" | "env")
    });
    let is_address =
        value.contains('@') && [".com", ".org", ".net", ".io", ".kr"].iter().any(|domain| value.ends_with(domain));
    has_drive
        || has_scheme
        || is_file
        || is_address
        || ["~/", "./", "../", ".\\", "arn:"].iter().any(|start| value.starts_with(start))
}

fn is_version(value: &str) -> bool {
    let number = value.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let number = number.split('-').next().unwrap_or_default();
    number.contains('.') && number.bytes().all(|byte| byte.is_ascii_digit() || b".x*".contains(&byte))
}

fn is_date(value: &str) -> bool {
    matches!(value.as_bytes(), [b'1' | b'2', _, _, _, b'-', b'0' | b'1', _, b'-', ..])
}

fn is_mixed(word: &str) -> bool {
    !word.starts_with("0x")
        && word.bytes().any(|byte| byte.is_ascii_alphabetic())
        && word.bytes().any(|byte| byte.is_ascii_digit() || b"!@#$%^&+".contains(&byte))
}

/// Random text switches between digits, small letters and capitals about every other character. Names seldom do.
pub fn is_random(word: &str) -> bool {
    let is_switch = |pair: &&[u8]| match pair {
        [b'a'..=b'z', b'A'..=b'Z'] => true,
        [b'0'..=b'9', letter] | [letter, b'0'..=b'9'] => letter.is_ascii_alphabetic(),
        _ => false,
    };
    word.len() >= MIN_RANDOM_BYTES && word.as_bytes().windows(2).filter(is_switch).count() * 5 >= word.len()
}
