//! `.owngit/checks.json`. Its events and limits steer only the server's own jobs, so they are checked and then dropped.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::Check;

pub const PATH: &str = ".owngit/checks.json";
pub const MAX_BYTES: usize = 65_536;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    events: Events,
    checks: Vec<Check>,
    limits: Option<Limits>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Events {
    push: Option<Event>,
    pull_request: Option<Event>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Event {
    branches: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Limits {
    timeout_ms: Option<u64>,
    output_limit_bytes: Option<u64>,
}

/// Gives the checks, or says what is wrong with the file. Where the server generations differ, the wider rule holds.
pub fn parse(bytes: &[u8]) -> Result<Vec<Check>, String> {
    if encoding_rs::Encoding::for_bom(bytes).is_some() {
        return Err("it starts with a BOM, which the server refuses; save it as UTF-8 without one".to_owned());
    }
    // The typed parse refuses repeated keys, but would take a list for an object.
    let File { version, events, checks, limits } = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    let loose: Value = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    if has_list_for_object(&loose) {
        return Err("a list stands where an object must".to_owned());
    }
    if version != 1 {
        return Err("`version` must be 1".to_owned());
    }
    validate_events(&events)?;
    validate_checks(&checks)?;
    validate_limits(&limits.unwrap_or_default())?;
    Ok(checks)
}

fn has_list_for_object(file: &Value) -> bool {
    let objects = ["", "/events", "/events/push", "/events/pull_request", "/limits"];
    objects.iter().any(|at| file.pointer(at).is_some_and(Value::is_array))
        || file["checks"].as_array().is_some_and(|checks| checks.iter().any(Value::is_array))
}

fn validate_events(Events { push, pull_request }: &Events) -> Result<(), &'static str> {
    if push.is_none() && pull_request.is_none() {
        return Err("`events` needs `push` or `pull_request`");
    }
    let lists: Vec<_> =
        [push, pull_request].into_iter().filter_map(|event| event.as_ref()?.branches.as_ref()).collect();
    if lists.iter().any(|patterns| !(1..=64).contains(&patterns.len())) {
        return Err("`branches` needs 1 to 64 patterns");
    }
    if lists.into_iter().flatten().any(|pattern| !is_branch_pattern(pattern)) {
        return Err("a branch pattern must be a branch name, or the start of one and a final *");
    }
    Ok(())
}

fn validate_checks(checks: &[Check]) -> Result<(), &'static str> {
    if !(1..=50).contains(&checks.len()) {
        return Err("`checks` needs 1 to 50 entries");
    }
    if checks.iter().any(|check| !is_line(&check.name, 100) || check.name.trim() != check.name) {
        return Err("a check's name must be one trimmed line of up to 100 bytes");
    }
    let names: HashSet<_> = checks.iter().map(|check| &check.name).collect();
    if names.len() < checks.len() {
        return Err("two checks have one name");
    }
    if checks.iter().any(|check| !is_line(&check.command, 24_000)) {
        return Err("a check's command must be one line of up to 24,000 bytes");
    }
    Ok(())
}

fn validate_limits(limits: &Limits) -> Result<(), &'static str> {
    if limits.timeout_ms.is_some_and(|time| !(1000..=604_800_000).contains(&time)) {
        return Err("`timeout_ms` must be 1,000 to 604,800,000");
    }
    if limits.output_limit_bytes.is_some_and(|bytes| !(1024..=1 << 30).contains(&bytes)) {
        return Err("`output_limit_bytes` must be 1,024 to 1,073,741,824");
    }
    Ok(())
}

fn is_line(text: &str, max_bytes: usize) -> bool {
    !text.trim().is_empty() && text.len() <= max_bytes && !text.contains(['\0', '\r', '\n'])
}

fn is_branch_pattern(pattern: &str) -> bool {
    let name = pattern.strip_suffix('*').map_or_else(|| pattern.to_owned(), |start| format!("{start}x"));
    let is_component =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with('.') && !part.ends_with(".lock");
    let has_bad_text = name == "@"
        || name.contains("..")
        || name.contains("@{")
        || name.contains(|character: char| character.is_ascii_control() || " \\~^:?[*".contains(character));
    pattern.len() <= 200 && pattern.trim() == pattern && !has_bad_text && name.split('/').all(is_component)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str = r#"{"version": 1,
        "events": {"push": {"branches": ["main", "v1.*", "a/*", "*"]}, "pull_request": null},
        "checks": [{"name": "단위", "command": "true"}], "limits": {"timeout_ms": 1000}}"#;

    #[test]
    fn each_rule_is_enforced() {
        assert_eq!(parse(SOUND.replace('\n', "\r\n").as_bytes()).unwrap()[0].name, "단위");
        for (old, new, problem) in [
            ("{\"version", "\u{feff}{\"version", "BOM"),
            ("1,", "2,", "version"),
            ("1,", "1, \"version\": 1,", "duplicate"),
            ("\"name\"", "\"extra\": 1, \"name\"", "unknown"),
            ("\"push\": {\"branches\": [\"main\", \"v1.*\", \"a/*\", \"*\"]},", "", "events"),
            ("null", "[null]", "a list"),
            ("main", "a*b", "pattern"),
            ("main", "a/", "pattern"),
            ("main", "a.lock", "pattern"),
            ("단위", " a", "name"),
            ("}],", "}, {\"name\": \"단위\", \"command\": \"x\"}],", "one name"),
            ("true", "a\\nb", "command"),
            ("1000", "999", "timeout_ms"),
            ("1000}}", "1000}} {}", "trailing"),
        ] {
            let error = parse(SOUND.replacen(old, new, 1).as_bytes()).err().unwrap_or_default();
            assert!(error.contains(problem), "{new}: {error}");
        }
    }
}
