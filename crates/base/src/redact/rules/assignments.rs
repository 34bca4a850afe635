//! Secrets that are given to a telling name, in any of the notations of shells, settings, code and prose.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{self, Name, Strength};
use super::secret_likeness::{self, SecretLikeness};
use super::value::{self, Syntax, Value, ValueClass};
use super::{SecretSpans, WordSet, compile};

/// The most that may stand between a name and its value.
const MAX_SEPARATOR_BYTES: usize = 96;

/// How a name is tied to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Separator {
    /// An equals sign alone, as shells, flags and URLs have it.
    Equals,
    /// A colon after a name without quotes, as YAML, headers and type annotations have it.
    Colon,
    /// Any other sign that settings and source code both use.
    Sign,
    /// A notation in which only a value in quotes can be a secret.
    Literal,
    /// The end of an XML tag.
    Tag,
    /// One space, as after a flag or in `redis.conf`.
    Space,
    /// A few words, or a wide gap.
    Prose,
}

/// What may follow a name, up to the start of its value. Every one that matches is tried.
const SEPARATORS: [(Separator, &str); 12] = [
    (Separator::Equals, "="),
    // The stars are Markdown's.
    (Separator::Colon, r"\*{0,2}[ \t]*:\*{0,2}[ \t]*"),
    (Separator::Sign, r#"(?:\\?["']\]?[ \t]*(?:=>|[:=])|\] =>|[ \t]+(?:=>|[:?]?=)|=>?[ \t])[ \t]*"#),
    // `<add key="Password" value="…"`, and a name and a value as Kubernetes and AWS list them.
    (Separator::Sign, r#"\\?["']?(?:,\s*|\s+)\\?["']?(?:Parameter)?[Vv]alue\\?["']?[ \t]*[:=][ \t]*"#),
    // `define('PASSWORD', '…')`, `setPassword("…")`, `token: Some("…")` and `KEY: &str = "…"`.
    (Separator::Literal, r#"["'][, ] *|\(|[:=] *(?:Some|Secret|SecretStr)\(|: *[&\w' ]+= *"#),
    (Separator::Tag, r#""?>"#),
    (Separator::Space, " "),
    // The next column of a table.
    (Separator::Prose, r" +\| +|[ \t]{2,}|\t"),
    // `password for root: …` and `Key 1: …`.
    (Separator::Prose, r" (?:is|for|of|\d+|\(\w+\))(?: [^\s:]+){0,5}:[ \t]+"),
    (Separator::Prose, r"(?: for(?: \S+){1,3})? (?:is now|is|was) +"),
    (Separator::Prose, r" (?:\w+ ){0,2}(?:set|reset|changed) to:? +"),
    (Separator::Prose, r"(?:는|은|를|을) +"),
];

/// Words that follow a flag in a sentence about it.
static PROSE_WORDS: WordSet =
    WordSet::new("option options flag flags argument parameter instead cannot requires should without value");

struct Patterns {
    stems: Regex,
    separators: [(Separator, Regex); SEPARATORS.len()],
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    stems: compile(names::STEMS),
    separators: SEPARATORS.map(|(separator, pattern)| (separator, compile(&format!("^(?:{pattern})")))),
});

pub fn find(text: &str, lowercase: &[u8], findings: &mut SecretSpans) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(stem) = PATTERNS.stems.find_at(lowercase, at) {
        let extent = names::extent(text, stem.range());
        at = extent.end;
        let Some(name) = Name::at(text, extent.clone()) else { continue };
        let after = &bytes[extent.end..bytes.len().min(extent.end + MAX_SEPARATOR_BYTES)];
        for (separator, pattern) in &PATTERNS.separators {
            let Some(found) = pattern.find(after) else { continue };
            let start = extent.end + found.end();
            let judge = |value: &Value<'_>| judge(&name, *separator, value);
            // A harmless value may hold an assignment of its own, so only a secret is skipped.
            if let Some(end) = value::consider(text, start, syntax(&name, *separator), findings, judge) {
                at = at.max(end);
            }
        }
    }
}

fn syntax(name: &Name<'_>, separator: Separator) -> Syntax {
    match (separator, name.lead) {
        (Separator::Tag, Some(b'<' | b'"')) => Syntax::Element,
        (Separator::Equals, Some(b'?' | b'&')) => Syntax::Separated(b'&'),
        (Separator::Equals, Some(b';')) if !name.text.contains('_') => Syntax::Separated(b';'),
        (Separator::Equals | Separator::Space, _) if name.is_constant() || name.is_flag() => Syntax::Word,
        _ => Syntax::Pairs,
    }
}

fn judge(name: &Name<'_>, separator: Separator, value: &Value<'_>) -> ValueClass {
    // A vague name needs a random value, and UUIDs number requests, sessions and rows far more often than keys.
    if name.strength == Strength::Vague
        && (value.text.len() < secret_likeness::MIN_RANDOM_BYTES || secret_likeness::is_uuid(value.text))
    {
        return ValueClass::Harmless;
    }
    let is_argument = name.is_constant() || name.is_flag() || matches!(name.lead, Some(b'?' | b'&' | b';'));
    match separator {
        // In `a==b` and `a::b` the sign goes on.
        _ if !value.is_quoted && value.text.starts_with(['=', ':']) => ValueClass::Harmless,
        // Test runners report in this form.
        Separator::Colon if name.text == "PASS" => ValueClass::Harmless,
        // Maven's coordinates and AWS's resource names are chains of colons.
        Separator::Colon if name.text.contains('.') && !value.is_quoted && value.text.matches(':').count() > 1 => {
            ValueClass::Harmless
        }
        Separator::Equals if is_argument => judge_argument(name, value),
        Separator::Equals | Separator::Colon | Separator::Sign if value.is_quoted => judge_text(name, value),
        Separator::Equals | Separator::Colon | Separator::Sign => judge_bare(name, separator, value),
        Separator::Tag if value.rest.starts_with("</") || secret_likeness::is_random(value.text) => {
            judge_text(name, value)
        }
        // The name is that of a file, and the value is the next argument or column.
        Separator::Space if name.lead == Some(b'/') => ValueClass::Harmless,
        Separator::Space if name.is_flag() => judge_after_flag(name, value),
        Separator::Literal if value.is_quoted => judge_mention(name, value),
        Separator::Space | Separator::Prose => judge_mention(name, value),
        Separator::Literal | Separator::Tag => ValueClass::Harmless,
    }
}

/// An environment variable, a flag or a parameter is given data, so even a plain word is a secret.
fn judge_argument(name: &Name<'_>, value: &Value<'_>) -> ValueClass {
    let least = match name.strength {
        Strength::Sure => SecretLikeness::Count,
        Strength::Likely => SecretLikeness::Plain,
        Strength::Vague => SecretLikeness::Random,
    };
    if is_metavariable(name, value) { ValueClass::Harmless } else { ValueClass::if_at_least(least, value) }
}

/// What follows a flag may also be the next flag, or the rest of a sentence about it.
fn judge_after_flag(name: &Name<'_>, value: &Value<'_>) -> ValueClass {
    let word = value.text.trim_end_matches(['.', ':']);
    let is_short_word = word.len() < 5 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_prose = is_short_word || PROSE_WORDS.contains(word) || !word.is_ascii();
    let is_other_word = is_prose || name.is_repeated_by(word) || value.text.starts_with(['-', '<', '[', '|', '>']);
    if is_other_word && !value.is_quoted && secret_likeness::of(value.text) < SecretLikeness::Mixed {
        return ValueClass::Harmless;
    }
    judge_argument(name, value)
}

/// Text in quotes or tags is data, but it may be the label of a field or a message about it.
fn judge_text(name: &Name<'_>, value: &Value<'_>) -> ValueClass {
    let is_message = (value.text.contains(' ') || !value.text.is_ascii()) && mentions_a_secret(value.text);
    match name.strength {
        _ if is_message || name.is_repeated_by(value.text) => ValueClass::Harmless,
        Strength::Sure => ValueClass::if_at_least(SecretLikeness::Count, value),
        Strength::Likely => ValueClass::if_at_least(SecretLikeness::Mixed, value),
        Strength::Vague => ValueClass::if_at_least(SecretLikeness::Random, value),
    }
}

/// Without quotes, a value is data in a settings file, but a variable or a type in source code.
fn judge_bare(name: &Name<'_>, separator: Separator, value: &Value<'_>) -> ValueClass {
    if is_expression(value.text) {
        return ValueClass::Harmless;
    }
    let is_in_code = value.rest.starts_with([',', ';', ')']) || value.rest.starts_with(" =") || name.lead == Some(b'(');
    let is_variable = secret_likeness::is_identifier(value.text) && is_in_code;
    match (name.strength, secret_likeness::of(value.text)) {
        (_, SecretLikeness::Random) => ValueClass::Secret,
        (_, SecretLikeness::Harmless | SecretLikeness::Count) | (Strength::Vague, _) => ValueClass::Harmless,
        (Strength::Sure, SecretLikeness::Mixed) if separator == Separator::Equals => ValueClass::Secret,
        // A connection string ends each value with a semicolon, and puts no spaces around its signs.
        (_, _) if separator == Separator::Equals && value.rest.starts_with(';') && name.text.starts_with('P') => {
            ValueClass::Secret
        }
        (_, _) if is_variable => ValueClass::Harmless,
        // A log line may start with the name of its module, as in `auth: user1 logged in`.
        (Strength::Likely, SecretLikeness::Mixed) if separator == Separator::Colon => ValueClass::SecretIfLast,
        (_, SecretLikeness::Mixed) => ValueClass::Secret,
        (Strength::Likely, SecretLikeness::Plain) => ValueClass::Harmless,
        (Strength::Sure, SecretLikeness::Plain) => judge_bare_word(name, separator, value),
    }
}

fn judge_bare_word(name: &Name<'_>, separator: Separator, value: &Value<'_>) -> ValueClass {
    // What code assigns is often in snake case, and what it declares is often in camel case.
    let is_in_word = |(index, byte): (usize, u8)| match byte {
        b'_' => separator == Separator::Colon,
        b'A'..=b'Z' => name.is_constant() || name.text.contains('-') || (index == 0 && separator == Separator::Colon),
        _ => byte.is_ascii_alphanumeric() || byte == b'-',
    };
    let is_word = value.text.bytes().enumerate().all(is_in_word);
    let is_member = name.text.starts_with("self.") || name.text.starts_with("this.");
    let is_variable = is_member || name.is_repeated_by(value.text);
    match separator {
        _ if !is_word || is_variable || value.text.len() < 4 => ValueClass::Harmless,
        Separator::Equals => ValueClass::Secret,
        // A message such as `cannot read the secret: timeout` has the same form as a setting.
        _ if name.follows_word => ValueClass::Harmless,
        _ => ValueClass::SecretIfLast,
    }
}

/// Any word may follow a name in a sentence, so this one has to stand out.
fn judge_mention(name: &Name<'_>, value: &Value<'_>) -> ValueClass {
    let least = if name.strength == Strength::Sure { SecretLikeness::Mixed } else { SecretLikeness::Random };
    let is_other_syntax = is_expression(value.text)
        || value.text.trim_end_matches('=').contains(['=', ':'])
        || (mentions_a_secret(value.text) && value.text.contains('_'));
    if is_other_syntax && !value.is_quoted { ValueClass::Harmless } else { ValueClass::if_at_least(least, value) }
}

/// A usage line shows a flag with its own name in capitals: `--api-key API_KEY`.
fn is_metavariable(name: &Name<'_>, value: &Value<'_>) -> bool {
    !value.text.bytes().any(|byte| byte.is_ascii_lowercase()) && name.is_repeated_by(value.text)
}

fn mentions_a_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    ["password", "secret", "token", "api key", "비밀번호"].iter().any(|word| text.contains(word))
}

/// Whether a value reads as a call, a macro, a member, a type or a list.
fn is_expression(value: &str) -> bool {
    let unsigned = value.trim_start_matches(['&', '*', '!', '$', '@', '#', '<', '.']);
    let head_end = unsigned.find(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let (head, rest) = unsigned.split_at(head_end.unwrap_or(unsigned.len()));
    match rest.strip_prefix('!').unwrap_or(rest).as_bytes() {
        [b'(' | b'[' | b'{', ..] | [b':', b':', ..] | [b'-', b'>', ..] | [b'?', b'.', ..] => true,
        [b'<', ..] => head.len() > 2 && secret_likeness::is_identifier(head),
        // Some keys have a dot in them, but their parts are random.
        [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => !unsigned.split('.').any(secret_likeness::is_random),
        _ => value.starts_with('&') && secret_likeness::is_identifier(head),
    }
}
