//! Arguments as clients really send them, turned into what the schema declares.

use serde_json::{Map, Value};

use super::{Entry, error::ToolError};
use crate::text::{brief_list, first_chars, nearest};

/// JavaScript rounds above this, and the history must hash the same in every reader.
const MAX_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The defaults that onputer 0.3 hashed into a call's identity. Any other default stays out of it, so that adding an
/// argument never stops a stored idempotency key from matching. This table must not change.
const DEFAULTS_IN_IDENTITY: [(&str, &[&str]); 11] = [
    ("read_instructions", &["path"]),
    ("list_files", &["path", "depth", "offset", "limit"]),
    ("read_file", &["start_line", "max_lines"]),
    ("search_files", &["path", "mode", "case_sensitive", "offset", "limit"]),
    ("inspect_project", &["offset", "limit"]),
    ("search_code", &["kind", "exact", "offset", "limit"]),
    ("analyze_changes", &["staged"]),
    ("apply_patch", &["expected_hashes", "dry_run"]),
    ("read_skill", &["file", "offset", "limit"]),
    ("git_changes", &["staged"]),
    ("run_command", &["cwd", "shell", "timeout_seconds"]),
];

pub struct Arguments {
    /// In declared order, with defaults.
    pub values: Map<String, Value>,
    pub ignored: Vec<String>,
}

impl Arguments {
    pub fn read(tool: &Entry, mut given: Map<String, Value>) -> Result<Self, ToolError> {
        given.retain(|key, value| {
            !value.is_null() && (key != "task_id" || tool.properties().any(|(name, _)| name == key))
        });
        let unknown = given.keys().filter(|key| tool.properties().all(|(name, _)| name != *key));
        let ignored: Vec<_> = unknown.take(20).map(|key| first_chars(key, 100).to_owned()).collect();
        let advice = |wanted: &str, among: &mut dyn Iterator<Item = &str>| {
            nearest::names(wanted, among).first().map(|name| (*name).to_owned())
        };
        if let Some(key) = ignored.first().filter(|_| tool.kind.is_mutating()) {
            let names: Vec<_> = tool.properties().map(|(name, _)| name.as_str()).collect();
            let advice = advice(key, &mut names.iter().copied())
                .map_or_else(|| format!("it takes {}", names.join(", ")), |name| format!("did you mean `{name}`?"));
            return Err(ToolError::invalid_argument(format!(
                "{} has no argument `{key}`, so nothing was done; {advice}",
                tool.name
            )));
        }
        let mut values = Map::new();
        for (name, schema) in tool.properties() {
            let is_required = tool.requires(name);
            let value = match given.swap_remove(name).map(|value| (value == "", conform(schema, value))) {
                // Some clients fill every optional field, with an empty string if need be.
                Some((true, Err(_))) if !is_required => None,
                Some((_, Err(problem))) => return Err(ToolError::invalid_argument(format!("`{name}` {problem}"))),
                Some((_, Ok(value))) => Some(value),
                None if is_required => {
                    let sent = if ignored.is_empty() {
                        String::new()
                    } else {
                        format!("; it has no `{}`", ignored.join("`, `"))
                    };
                    return Err(ToolError::invalid_argument(format!("{} needs `{name}`{sent}", tool.name)));
                }
                None => None,
            };
            values.extend(value.or_else(|| schema.get("default").cloned()).map(|value| (name.clone(), value)));
        }
        Ok(Self { values, ignored })
    }

    /// What decides whether two calls with one idempotency key are the same.
    pub fn identity(&self, tool: &Entry) -> Value {
        let hashed = DEFAULTS_IN_IDENTITY.iter().find(|(name, _)| *name == tool.name).map_or(&[][..], |(_, keys)| keys);
        let counted = tool.properties().filter(|(name, _)| *name != "workspace").filter_map(|(name, schema)| {
            let value = self.values.get(name)?;
            (hashed.contains(&name.as_str()) || schema.get("default") != Some(value))
                .then(|| (name.clone(), value.clone()))
        });
        counted.collect()
    }
}

fn unwrap_json(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

/// The value in its declared type, or what is wrong with it.
fn conform(schema: &Value, value: Value) -> Result<Value, String> {
    let within = |size: f64, [least, most]: [&str; 2], what: &str| match (schema[least].as_f64(), schema[most].as_f64())
    {
        (least, most) if (least.unwrap_or(-MAX_INTEGER)..=most.unwrap_or(MAX_INTEGER)).contains(&size) => Ok(()),
        (least, Some(most)) => Err(format!("must be {} to {most}{what}, not {size}", least.unwrap_or_default())),
        (Some(least), None) if size < least => Err(format!("must be at least {least}{what}, not {size}")),
        _ => Err("is too large".to_owned()),
    };
    let kind = schema["type"].as_str().unwrap_or_default();
    match (kind, if kind == "string" { value } else { unwrap_json(value) }) {
        // A client may take a query such as 404 for a number.
        ("string", Value::Number(number)) if !number.is_f64() => conform(schema, number.to_string().into()),
        ("string", Value::Bool(flag)) => conform(schema, flag.to_string().into()),
        ("string", Value::String(text)) => {
            within(text.chars().count() as f64, ["minLength", "maxLength"], " characters")?;
            match schema["enum"].as_array() {
                Some(choices) if !choices.iter().any(|choice| *choice == text) => {
                    Err(format!("must be one of {}", brief_list(choices, 20)))
                }
                _ if schema["format"] == "uuid" && uuid::Uuid::try_parse(&text).is_err() => {
                    Err("must be a UUID, as an earlier result gave it".to_owned())
                }
                _ => Ok(text.into()),
            }
        }
        ("integer", Value::Number(number)) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => {
            let number = number.as_f64().unwrap_or_default();
            within(number, ["minimum", "maximum"], "").map(|()| (number as i64).into())
        }
        ("boolean", flag @ Value::Bool(_)) => Ok(flag),
        ("array", Value::Array(items)) => {
            within(items.len() as f64, ["minItems", "maxItems"], " items")?;
            items
                .into_iter()
                .map(|item| conform(&schema["items"], item).map_err(|problem| format!("has an item that {problem}")))
                .collect()
        }
        ("object", Value::Object(mut members)) => {
            members.retain(|_, value| !value.is_null());
            Ok(members.into())
        }
        ("integer" | "array" | "object", _) => Err(format!("must be an {kind}")),
        _ => Err(format!("must be a {kind}")),
    }
}
