//! Secrets that are known by their own form, wherever they stand.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::compile;

/// Keys that their issuers mark with a prefix. Each is a prefix and one run of characters. A branch that could still
/// fail after a long run would have that run read again for every key inside it, so such a shape goes in [`FRAMED`].
///
/// There are two patterns because the fast search for literal text takes only so many prefixes at once.
const PREFIXED: [&str; 2] = [
    r"(?x)
      gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
    | \bsk-(?:ant|proj|svcacct|or)-[\w-]{16,} | \bsk-[A-Za-z0-9]{20,} | [sr]k_(?:live|test)_\w{16,} | whsec_\w{20,}
    | xox[abeprs]-[\w-]{10,} | xapp-\d-[\w-]{10,} | \b(?:AKIA|ASIA)[A-Z0-9]{16,}
    | \bAIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
    | npm_[A-Za-z0-9]{30,} | pypi-Ag[\w-]{20,} | \bhf_[A-Za-z0-9]{30,} | dckr_pat_[\w-]{20,}
    | \bSG\.[\w.-]{33,} | do[opr]_v1_\w{30,} | shp(?:at|ss)_\w{30,} | tskey-[\w-]{20,}
    | onputer_[acr]t_\w{30,} | AGE-SECRET-KEY-1\w{30,}",
    r"(?x)
      \bgl(?:rt|dt|ptt)-[\w-]{20,} | ATATT3[\w=-]{20,} | \bsk-admin-[\w-]{16,} | \bhv[sbr]\.[\w-]{24,}
    | \b(?:gsk_|ntn_|sbp_|glsa_|lin_api_|xai-|pplx-)[A-Za-z0-9]{30,} | \b1//0[\w-]{30,}",
];

/// Shapes of several parts. Each has one group, the secret, and is searched for on its own.
const FRAMED: [&str; 4] = [
    // A JSON web token.
    r"\b(eyJ[\w-]{10,}\.[\w-]{10,}(?:\.[\w-]*)?)",
    // The password in a URL.
    r#"//[^\s/:@"'<>]*:([^\s/@"'<>${*][^\s/"'<>]*)@[\w\[]"#,
    // A token that stands in for the user in a URL.
    r"://([A-Za-z0-9]{24}[\w.]*)@\w",
    // The path of a webhook or a bot.
    r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot)([\w/:-]{20,})",
];

/// The password in a data source name of Go's MySQL driver.
const DATA_SOURCE: &str = r#"(?:^|[\s"'=])[a-z]\w*:([^\s/\\:@"'<\[${%][^\s/\\:"']*)@tcp\("#;

/// The body of a private key, also as a diff or a JSON string shows it.
const KEY_BODY: &str =
    r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*((?:[A-Za-z0-9+/=\s\\:,]|-[A-Za-z0-9+/\s]){31,}[A-Za-z0-9+/=])";

/// Added to the start of any of these shapes, this text makes it match. That is how a cut secret is recognised.
const COMPLETION: &str = "A1A1A1A1A1A1A1A1A1A1A1A1A1A1A1A1A1A1.A1A1A1A1A1A1A1A1A1A1@tcp(";

struct Patterns {
    prefixed: [Regex; PREFIXED.len()],
    framed: [Regex; FRAMED.len()],
    data_source: Regex,
    key_body: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| Patterns {
    prefixed: PREFIXED.map(compile),
    framed: FRAMED.map(compile),
    data_source: compile(DATA_SOURCE),
    key_body: compile(KEY_BODY),
});

/// Every span starts and ends beside an ASCII character, so on character boundaries.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut spans = find_in_lines(text);
    spans.extend(key_bodies(text));
    spans
}

pub fn key_bodies(text: &str) -> impl Iterator<Item = Range<usize>> {
    groups(&PATTERNS.key_body, text)
}

/// Runs of Base64 that are as long as a line of a key file. A digest in hex is as long, but has letters of one case.
pub fn possible_key_lines(text: &str) -> Vec<Range<usize>> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| compile("[A-Za-z0-9+/]{64,}"));
    let looks_random = |run: &[u8]| {
        [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit].iter().all(|is| run.iter().any(is))
    };
    RUN.find_iter(text.as_bytes()).filter(|run| looks_random(run.as_bytes())).map(|run| run.range()).collect()
}

/// The start of a private key's body that the end of the text may have cut short.
pub fn open_key_body(text: &str) -> Option<usize> {
    // Nearly all text has no key, and need not be copied.
    memchr::memmem::find(text.as_bytes(), b"PRIVATE KEY")?;
    let completed = format!("{text}{COMPLETION}");
    let body = key_bodies(&completed).find(|body| body.end >= text.len())?;
    Some(body.start.min(text.len()))
}

/// The start of any other shape that the end of the line may have cut short.
pub fn open_shape(line: &str) -> Option<usize> {
    // No such shape holds a space, so only the last word counts.
    let word_start = line.rfind(' ').map_or(0, |space| space + 1);
    let word = &line[word_start..];
    // A server's address is far more likely than a password of a few digits, and somebody is waiting to see it.
    if word
        .rsplit_once(':')
        .is_some_and(|(host, port)| host.contains("//") && port.len() > 1 && port.parse::<u16>().is_ok())
    {
        return None;
    }
    let spans = find_in_lines(&format!("{word}{COMPLETION}"));
    let start = spans.iter().filter(|span| span.end >= word.len()).map(|span| span.start).min()?;
    Some(word_start + start.min(word.len()))
}

fn find_in_lines(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for pattern in &PATTERNS.prefixed {
        spans.extend(pattern.find_iter(text.as_bytes()).map(|found| found.range()));
    }
    for pattern in &PATTERNS.framed {
        spans.extend(groups(pattern, text));
    }
    // The pattern starts with no literal text to search for, which makes it slow.
    if memchr::memmem::find(text.as_bytes(), b"@tcp(").is_some() {
        spans.extend(groups(&PATTERNS.data_source, text));
    }
    spans
}

fn groups(pattern: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    pattern.captures_iter(text.as_bytes()).filter_map(|found| Some(found.get(1)?.range()))
}
