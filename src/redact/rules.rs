//! What a secret looks like.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::{Captures, Regex, RegexBuilder};

/// Keys that their issuers mark with a prefix.
const SHAPES: &str = r"(?x)
      gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
    | \bsk-(?:ant|proj|svcacct|or)-[\w-]{16,} | \bsk-[A-Za-z0-9]{20,} | [sr]k_(?:live|test)_\w{16,} | whsec_\w{20,}
    | xox[abeprs]-[\w-]{10,} | xapp-\d-[\w-]{10,} | \b(?:AKIA|ASIA)[A-Z0-9]{16,}
    | \bAIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
    | npm_[A-Za-z0-9]{30,} | pypi-Ag[\w-]{20,} | \bhf_[A-Za-z0-9]{30,} | dckr_pat_[\w-]{20,}
    | \bSG\.[\w-]{16,}\.[\w-]{16,} | do[opr]_v1_\w{30,} | shp(?:at|ss)_\w{30,} | tskey-[\w-]{20,}
    | onputer_[ar]t_\w{30,} | AGE-SECRET-KEY-1\w{30,} | \beyJ[\w-]{10,}\.[\w-]{10,}(?:\.[\w-]*)?";

/// Secrets known by what stands before them. Each has one group: the secret.
const INTRODUCED: [&str; 5] = [
    // The body of a key, also as a diff or a JSON string shows it. `key_bodies` needs this to come first.
    r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*((?:[A-Za-z0-9+/=\s\\:,]|-[A-Za-z0-9+/\s]){31,}[A-Za-z0-9+/=])",
    r#"://[^\s/:@"'<>]*:([^\s/@"'<>${][^\s/"'<>]*)@[\w\[]"#,
    r#"(?i:authorization)["']?[ \t]*[:=][ \t]*["']?(?i:bearer|basic|token)[ \t]+([\w.~+/=-]+)"#,
    r"\b(?i:bearer)[ \t]+([a-zA-Z]*[0-9_.~+/=-][\w.~+/=-]{5,}|[\w.~+/=-]{16,})",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,})",
];

/// A telling name that is given a value. [`assigned_secret`] decides whether it is a secret or code.
const ASSIGNMENT: &str = r#"(?x)
    (?<word>(?i:token|passw(?:or)?d|passphrase|secret|(?:api|access|private|account)[_-]?key))
    (?<suffix>\w{0,40}) (?<key_quote>\\?["'])? (?<sign>[\ \t]*[=:][\ \t]*)
    (?: "(?<double>(?:[^"\\\n]|\\.)+)" | '(?<single>[^'\n]+)' | \\"(?<escaped>[^"\\\n]+)\\"
      | (?<bare>[^\s"'`\\;,&<>(){}\[\]=:][^\s"'`\\;,&<>(){}\[\]]*) )"#;

struct Patterns {
    shapes: Regex,
    introduced: [Regex; 5],
    assignment: Regex,
}

// Compiled on first use, which keeps it out of the start-up time.
static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern| RegexBuilder::new(pattern).unicode(false).build().expect("the tests compile each pattern");
    Patterns { shapes: compile(SHAPES), introduced: INTRODUCED.map(compile), assignment: compile(ASSIGNMENT) }
});

/// Every span starts and ends beside an ASCII character or an end of the text, so on character boundaries.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut spans: Vec<_> = PATTERNS.shapes.find_iter(bytes).map(|found| found.range()).collect();
    for pattern in &PATTERNS.introduced {
        spans.extend(pattern.captures_iter(bytes).filter_map(|found| Some(found.get(1)?.range())));
    }
    let mut at = 0;
    while let Some(found) = PATTERNS.assignment.captures_at(bytes, at) {
        let secret = assigned_secret(text, &found);
        // A harmless value may hold an assignment of its own.
        at = secret.as_ref().map_or_else(|| found.name("sign").map_or(text.len(), |sign| sign.end()), |span| span.end);
        spans.extend(secret);
    }
    spans
}

pub fn key_bodies(text: &str) -> impl Iterator<Item = Range<usize>> {
    PATTERNS.introduced[0].captures_iter(text.as_bytes()).filter_map(|found| Some(found.get(1)?.range()))
}

pub fn is_secret_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    ["authorization", "password", "secret", "token", "apikey", "accesstoken"].contains(&key.as_str())
}

fn assigned_secret(text: &str, found: &Captures<'_>) -> Option<Range<usize>> {
    let part = |name| found.name(name).map_or("", |part| &text[part.range()]);
    let (word, suffix, sign) = (part("word"), part("suffix"), part("sign"));
    let is_constant = !word.contains(|letter: char| letter.is_ascii_lowercase());
    let names_a_secret = ["", "key", "_key", "_key_base", "_access_key", "accesskey"]
        .iter()
        .any(|known| suffix.eq_ignore_ascii_case(known));
    let is_variable = is_constant && sign == "=" && (suffix.is_empty() || suffix.starts_with('_'));
    let quoted = found.name("double").or(found.name("single")).or(found.name("escaped"));
    let span = quoted.or(found.name("bare"))?.range();
    let value = &text[span.clone()];
    let is_placeholder = value.starts_with("${") || value.starts_with("{{") || value == super::MASK;
    if !(names_a_secret || is_variable) || is_placeholder {
        return None;
    }
    // Parsers have tokens too, and theirs are short.
    let is_lexer_word = word.eq_ignore_ascii_case("token") && !is_constant && value.len() < 8;
    let is_secret = if quoted.is_some() {
        !is_lexer_word || !part("key_quote").is_empty()
    } else {
        let before = &text[..found.name("word")?.start()];
        let lead = before.bytes().rev().take(80).find(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let is_parameter = sign == "=" && matches!(lead, Some(b'-' | b'?' | b'&' | b';'));
        let next = text.as_bytes().get(span.end).copied();
        !value.starts_with(['$', '%'])
            && !matches!(next, Some(b'(' | b'[' | b'<'))
            && (is_variable || is_parameter || (!is_lexer_word && !reads_as_code(value, word, sign, next)))
    };
    is_secret.then_some(span)
}

/// Whether an unquoted value is more likely a variable, a type or a word of prose.
fn reads_as_code(value: &str, word: &str, sign: &str, next: Option<u8>) -> bool {
    let has_digit = value.contains(|character: char| character.is_ascii_digit());
    if has_digit && value.len() >= 16 && !value.contains('.') {
        return false;
    }
    let in_expression = matches!(next, Some(b',' | b')' | b';' | b'}' | b']'));
    let lowercase = value.to_ascii_lowercase();
    let is_name = lowercase.contains(&word.to_ascii_lowercase()) && !has_digit;
    let is_literal = ["none", "null", "nil", "true", "false", "undefined"].contains(&lowercase.as_str());
    in_expression || is_name || is_literal || !(has_digit || (sign == "=" && !value.contains('.'))) || value.len() < 4
}
