//! What a name such as `DB_PASSWORD`, `--api-key` or `maxTokenLength` says about its value.

use std::ops::Range;
use std::str::SplitAsciiWhitespace;

use super::WordSet;
use crate::redact::MASK;

/// One of these is part of every name that [`Name::at`] accepts, in lowercase. Searching for them first keeps ordinary
/// text fast, as long as none is shorter than three bytes.
pub const STEMS: &str = concat!(
    r#"pass|pwd|pw[ :="]|secret|token|key|auth|cred|cookie|sess|sid=|sig=|signature=|code=|appid="#,
    "|salt|jwt|_pat=|_pin=|psk|비밀번호|비번|암호|패스워드|토큰|시크릿|키",
);

/// No more of a name is read on either side of its stem.
const MAX_SIDE_BYTES: usize = 64;

/// Before `key` or `token`, these make it a credential.
static SECRET_KINDS: WordSet = WordSet::new(
    "access account admin api app application auth bearer bot client consumer deploy encryption hmac jwt license
     master oauth personal preshared priv private refresh root secret security service session shared signing
     subscription unseal webhook",
);

/// Before any stem, these make the name a switch, a count or a reference.
static SWITCHES: WordSet = WordSet::new(
    "allow ask change enable existing forgot has hide is no pull require show skip use with without min max
     num total",
);

/// Before `key`, `token` or `pass`, these give the word another meaning.
static OTHER_KINDS: WordSet = WordSet::new(
    "pub public publishable site host gpg rsa dsa ecdsa eddsa sort foreign partition range cache idempotency row
     object s3 routing map hot unique group index lookup translation
     bos eos pad unk sep cls mask start end stop next page continuation cancellation progress unexpected
     by com sur two first second single multi render lint",
);

/// After a stem, these say which secret it is, or how it is written.
static VARIANTS: WordSet = WordSet::new(
    "base data value string plain b64 base64 hex old new prod production dev test staging live local
     confirm confirmation",
);

/// After a stem, these name a fact about the secret.
static PROPERTIES: WordSet = WordSet::new(
    "id ids name file path dir url uri endpoint arn ref type prefix header version hash digest sha256 checksum
     fingerprint address",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// The name has no other meaning: `password`, `api_key`.
    Sure,
    /// The name has a harmless meaning too: parsers have tokens, and tests pass.
    Likely,
    /// The name mostly means something else: `key`, `session`.
    Vague,
}

pub struct Name<'a> {
    pub text: &'a str,
    pub strength: Strength,
    /// The character before the name.
    pub lead: Option<u8>,
    /// Whether the name follows a word, as it does in a sentence.
    pub follows_word: bool,
}

/// The whole name that a stem is part of.
pub fn extent(text: &str, stem: Range<usize>) -> Range<usize> {
    let bytes = text.as_bytes();
    if !bytes[stem.start].is_ascii() {
        return stem;
    }
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let before = bytes[..stem.start].iter().rev().take(MAX_SIDE_BYTES).take_while(is_in_name).count();
    let after = bytes[stem.start..].iter().take(MAX_SIDE_BYTES).take_while(is_in_name).count();
    stem.start - before..stem.start + after
}

impl<'a> Name<'a> {
    /// Returns `None` if the name is not that of a secret.
    pub fn at(text: &'a str, extent: Range<usize>) -> Option<Self> {
        let before = &text.as_bytes()[..extent.start];
        let lead = before.last().copied();
        // A sentence writes the kind as a word of its own. A log line's `key=` is a field, whatever precedes it.
        let previous = previous_word(before);
        let has_equals = text[extent.end..].starts_with('=');
        let text = &text[extent];
        let strength = match text {
            "비밀번호" | "비번" | "암호" | "패스워드" | "시크릿" => Strength::Sure,
            "key" | "Key" | "키" if previous == "api" => Strength::Likely,
            "key" | "Key" | "token" | "Token" if !has_equals && OTHER_KINDS.contains(&previous) => return None,
            "토큰" | "키" => Strength::Vague,
            _ => strength(text, matches!(lead, Some(b'?' | b'&')))?,
        };
        // A mask stands for a word, or else masking twice would mask more than masking once.
        let follows_mask = before.strip_suffix(b" ").is_some_and(|before| before.ends_with(MASK.as_bytes()));
        Some(Self { text, strength, lead, follows_word: follows_mask || !previous.is_empty() })
    }

    /// Whether the name is written like an environment variable.
    pub fn is_constant(&self) -> bool {
        is_constant(self.text)
    }

    pub fn is_flag(&self) -> bool {
        self.text.starts_with('-')
    }

    /// Whether the value only repeats the name, as a variable, a label or a usage line does.
    pub fn is_repeated_by(&self, value: &str) -> bool {
        let letters = |text: &str| text.to_ascii_lowercase().replace(['_', '-', '.', ' ', ':'], "");
        letters(self.text).ends_with(&letters(value))
    }
}

/// Gives the word before a name, in lowercase. It is empty unless exactly one space parts it from the name.
fn previous_word(before: &[u8]) -> String {
    let Some(before) = before.strip_suffix(b" ") else { return String::new() };
    let length = before.iter().rev().take(MAX_SIDE_BYTES).take_while(|byte| byte.is_ascii_alphabetic()).count();
    String::from_utf8_lossy(&before[before.len() - length..]).to_ascii_lowercase()
}

fn is_constant(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// English puts the head of a compound last: an `ACCESS_TOKEN` is a token, and a `TOKEN_LENGTH` is a length.
fn strength(name: &str, is_in_query: bool) -> Option<Strength> {
    let spaced = separate_words(name);
    if spaced.contains("public key") {
        return None;
    }
    let mut words = spaced.split_ascii_whitespace();
    let head = words.rfind(|word| !VARIANTS.contains(word) && word.parse::<u32>().is_err())?;
    let head = head.trim_end_matches(|character: char| character.is_ascii_digit());
    let stems = ["password", "passwd", "passphrase", "passcode", "secret", "pass", "pwd", "pw", "token", "key", "auth"];
    let Some(stem) = stems.into_iter().find(|stem| head.ends_with(stem)) else {
        return strength_without_stem(head, words, is_in_query);
    };
    // The kind may be joined to the stem, as in `PGPASSWORD` and `apikey`.
    let kind = if head == stem { words.next_back().unwrap_or_default() } else { &head[..head.len() - stem.len()] };
    Some(match stem {
        // These are Redis's names for its passwords.
        _ if head == "requirepass" || head == "masterauth" => Strength::Sure,
        _ if SWITCHES.contains(kind) => return None,
        "token" | "key" | "pass" if OTHER_KINDS.contains(kind) => return None,
        "token" | "key" if SECRET_KINDS.contains(kind) => Strength::Sure,
        // Azure gives its keys this name, and databases their columns.
        "key" if kind == "primary" => Strength::Vague,
        "key" if kind.is_empty() || head != stem || !is_constant(name) => Strength::Vague,
        "auth" if !kind.is_empty() && !is_constant(name) => Strength::Vague,
        "token" | "key" | "auth" => Strength::Likely,
        "pass" | "pwd" | "pw" if kind.is_empty() => Strength::Likely,
        _ => Strength::Sure,
    })
}

fn strength_without_stem(head: &str, mut before: SplitAsciiWhitespace<'_>, is_in_query: bool) -> Option<Strength> {
    match head {
        "psk" => Some(Strength::Sure),
        "credential" | "credentials" | "creds" | "pat" | "pin" | "salt" => Some(Strength::Likely),
        "authorization" | "cookie" | "jwt" | "keys" | "secrets" | "tokens" | "passwords" => Some(Strength::Vague),
        "session" | "sess" | "sid" => Some(Strength::Vague),
        _ if head.ends_with("sessionid") || head.ends_with("sessid") => Some(Strength::Vague),
        // In a URL these grant access. Anywhere else they are public.
        "sig" | "signature" | "code" | "appid" if is_in_query => Some(Strength::Vague),
        _ if PROPERTIES.contains(head) => None,
        // The last word may say whose secret it is, as in `API_KEY_BILLING`.
        _ if before.any(|word| matches!(word, "password" | "secret" | "token" | "key")) => Some(Strength::Vague),
        _ => None,
    }
}

/// Turns `dbPassword` and `DB_PASSWORD` into `db password`.
fn separate_words(name: &str) -> String {
    let mut spaced = String::with_capacity(name.len() + 8);
    let mut follows_small_letter = false;
    for character in name.chars() {
        if follows_small_letter && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        follows_small_letter = character.is_ascii_lowercase();
    }
    spaced
}
