//! Writes the reference part of `docs/reference/tools.md` from the declarations, and fails when the file has drifted.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;

use onputer_base::error_code::ErrorCode;
use serde_json::Value;

use crate::Entry;
use crate::registry::{OWNGIT_TOOLS, TOOLS};
use crate::tool::profile::Recording;
use crate::tool::signature::Parameter;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/interface-0.4");
const MARKER: &str = "<!-- Generated from the code below this line: UPDATE_DOCS=1 cargo test reference -->\n";

fn describe(tool: &Entry) -> String {
    let Entry { name, profile, signature, .. } = tool;
    let mut text = format!("\n### {name}\n\n{}", signature.description);
    if profile.hints.is_read_only {
        text += " Read-only.";
    }
    text += match profile.recording {
        Recording::Never => "\n\n",
        Recording::WithTask => " Recorded with a `task_id`.\n\n",
        Recording::Always => " Always recorded.\n\n",
    };
    let is_common = |name: &str| {
        name == "workspace" || (profile.recording != Recording::Never && ["task_id", "idempotency_key"].contains(&name))
    };
    let own: Vec<_> = signature.parameters.iter().filter(|parameter| !is_common(&parameter.name)).collect();
    if !own.is_empty() {
        text.push_str("| Argument | Type | Default | Notes |\n|---|---|---|---|\n");
        for Parameter { name, is_required, schema, rules } in own {
            let default = match &rules.default {
                Some(value) => format!("`{value}`"),
                None if *is_required => "required".to_owned(),
                None => String::new(),
            };
            let notes = schema["description"].as_str().unwrap_or_default();
            let _ = writeln!(
                text,
                "| `{name}` | {} | {default} | {notes} |",
                if rules.format.is_some() { "id".to_owned() } else { kind(schema) }
            );
        }
        text.push('\n');
    }
    match profile.owngit {
        Some(_) => text.trim_end().to_owned() + "\n",
        None => text + &format!("Result: `{}`\n", shape(&tool.output_schema.clone().into())),
    }
}

fn kind(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        return choices
            .iter()
            .map(|choice| format!("`{}`", choice.as_str().unwrap_or_default()))
            .collect::<Vec<_>>()
            .join(", ");
    }
    let name = schema["type"].as_str().unwrap_or_default();
    match (schema.get("minimum"), schema.get("maximum"), schema.get("maxLength").or(schema.get("maxItems"))) {
        (Some(least), Some(most), _) => format!("{least} to {most}"),
        (Some(least), None, _) => format!("{least} or more"),
        (_, _, Some(most)) => format!("{name}, up to {most}"),
        _ => name.to_owned(),
    }
}

/// The keys of a result, nested.
fn shape(schema: &Value) -> String {
    let keys = schema["properties"].as_object().into_iter().flatten().map(|(name, value)| match shape(value) {
        inner if inner.is_empty() => name.clone(),
        inner => format!("{name}: {inner}"),
    });
    let choices = schema["anyOf"].as_array().into_iter().flatten().map(shape).filter(|choice| !choice.is_empty());
    let choices = choices.collect::<Vec<_>>().join(" or ");
    match (keys.collect::<Vec<_>>().join(", "), schema.get("items").map(shape)) {
        (_, Some(item)) if !item.is_empty() => format!("[{item}]"),
        (keys, _) if keys.is_empty() => choices,
        (keys, _) if choices.is_empty() => format!("{{{keys}}}"),
        (keys, _) => format!("{{{keys}}} with {choices}"),
    }
}

#[test]
fn the_tool_reference_matches_the_code() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/tools.md");
    let written = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let (manual, _) = written.split_once(MARKER).unwrap();
    let expected = {
        let own: String = TOOLS.iter().map(describe).collect();
        let owngit: String = OWNGIT_TOOLS.iter().map(|tool| describe(&tool.entry)).collect();
        let codes: String =
            ErrorCode::TABLE.iter().map(|(code, meaning)| format!("| `{code}` | {meaning} |\n")).collect();
        let errors =
            format!("An OwnGit server's own codes are passed on as well.\n\n| Code | Meaning |\n|---|---|\n{codes}");
        format!(
            "{manual}{MARKER}\n## Reference\n{own}\n## OwnGit tools\n\nResults are the [OwnGit](owngit.md) server's \
             own objects.\n{owngit}\n## Error codes\n\n{errors}"
        )
    };
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(written == expected, "docs/reference/tools.md is out of date; run UPDATE_DOCS=1 cargo test reference");
}

/// Adds a line for each key that a schema declares, at any depth, with its type; and one for each of its choices.
fn declared_keys(place: &str, schema: &Value, lines: &mut BTreeSet<String>) {
    if let Some(kind) = schema["type"].as_str() {
        lines.insert(format!("{place}: {kind}"));
    }
    for choice in schema["enum"].as_array().unwrap_or(&Vec::new()) {
        lines.insert(format!("{place} = {choice}"));
    }
    for alternative in schema["anyOf"].as_array().unwrap_or(&Vec::new()) {
        declared_keys(place, alternative, lines);
    }
    if let Some(properties) = schema["properties"].as_object() {
        for (name, property) in properties {
            declared_keys(&format!("{place}.{name}"), property, lines);
        }
    }
    if schema["items"].is_object() {
        declared_keys(&format!("{place}[]"), &schema["items"], lines);
    }
}

/// The tests of the binary see only the keys that their calls bring about. This covers the rare ones too.
#[test]
fn every_released_result_key_is_still_declared_for_compatibility() {
    let mut lines = BTreeSet::new();
    for tool in TOOLS.iter().chain(OWNGIT_TOOLS.iter().map(|tool| &tool.entry)) {
        declared_keys(tool.name, &tool.output_schema.clone().into(), &mut lines);
    }
    if let Some(folder) = std::env::var_os("RECORD_INTERFACE") {
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        return fs::write(std::path::Path::new(&folder).join("declared-results.txt"), text).unwrap();
    }
    let released = fs::read_to_string(format!("{RELEASED}/declared-results.txt")).unwrap();
    let lost: Vec<_> = released.lines().filter(|line| !lines.contains(*line)).collect();
    assert_eq!(lost, [""; 0]);
}

#[test]
fn every_released_error_code_stays_for_compatibility() {
    let released = fs::read_to_string(format!("{RELEASED}/error-codes.txt")).unwrap();
    let is_lost = |code: &&str| ErrorCode::TABLE.iter().all(|(known, _)| known != code);
    assert_eq!(Vec::from_iter(released.lines().filter(is_lost)), [""; 0]);
}
