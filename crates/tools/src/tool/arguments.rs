//! Arguments as clients really send them, turned into what the schema declares.

use onputer_base::id::{IdPrefix, MIN_PREFIX_DIGITS};
use onputer_base::text::{brief_list, nearest};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::error::ToolError;
use super::schema::CELL_FORMAT;
use super::signature::{Parameter, Rules, Signature, ValueKind};
use crate::json_values::ValueCount;

const MAX_NAMED_UNKNOWN_KEYS: usize = 20;
const MAX_UNKNOWN_KEY_BYTES: usize = 60;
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

/// How far what a client sent is trusted to mean what it says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Values are converted to their declared types, and unknown keys are listed.
    Lenient,
    /// As `Lenient`, but an unknown key is refused: a misspelt `dry_run` must not be a real run.
    Careful,
    /// OwnGit's contract: nothing is converted, and ranges and choices are left for its server to judge.
    Verbatim,
}

pub struct Arguments {
    /// The values in their declared order, with the defaults filled in.
    pub values: Map<String, Value>,
    pub ignored: Vec<String>,
}

impl Arguments {
    pub fn read(
        tool: &str,
        signature: &Signature,
        mut given: Map<String, Value>,
        reading: Reading,
    ) -> Result<Self, ToolError> {
        if reading != Reading::Verbatim {
            given.retain(|_, value| !value.is_null());
        }
        let unknown = given.keys().filter(|key| !signature.has(key)).take(MAX_NAMED_UNKNOWN_KEYS);
        let ignored: Vec<_> =
            unknown.map(|key| key[..key.floor_char_boundary(MAX_UNKNOWN_KEY_BYTES)].to_owned()).collect();
        if let Some(key) = ignored.first()
            && reading != Reading::Lenient
        {
            return Err(unknown_key(tool, signature, key));
        }
        let mut values = Map::new();
        for parameter in &signature.parameters {
            let value = match given.swap_remove(&parameter.name) {
                Some(value) => accept(parameter, value, reading)?,
                None => None,
            };
            if value.is_none() && parameter.is_required {
                return Err(missing_key(tool, &parameter.name, &ignored));
            }
            if let Some(value) = value.or_else(|| parameter.rules.default.clone()) {
                values.insert(parameter.name.clone(), value);
            }
        }
        Ok(Self { values, ignored })
    }
}

/// Turns checked values into a tool's argument type.
pub fn parse<T: DeserializeOwned>(values: &Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(values)
        .map_err(|error| ToolError::invalid_argument(format!("`{}`: {}", error.path(), error.inner())))
}

/// What decides whether two calls with one idempotency key are the same.
pub fn identity(tool: &str, signature: &Signature, values: &Value) -> Value {
    let hashed_defaults: &[&str] = match DEFAULTS_IN_IDENTITY.iter().find(|(name, _)| *name == tool) {
        Some((_, arguments)) => arguments,
        None => &[],
    };
    let mut identity = Map::new();
    for Parameter { name, rules, .. } in &signature.parameters {
        let Some(value) = values.get(name) else { continue };
        let is_default = rules.default.as_ref() == Some(value);
        if name != "workspace" && (!is_default || hashed_defaults.contains(&name.as_str())) {
            identity.insert(name.clone(), value.clone());
        }
    }
    identity.into()
}

fn unknown_key(tool: &str, signature: &Signature, key: &str) -> ToolError {
    let names: Vec<_> = signature.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let advice = match nearest::names(key, names.iter().copied()).first() {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "it takes none".to_owned(),
        None => format!("it takes {}", names.join(", ")),
    };
    ToolError::invalid_argument(format!("{tool} has no argument `{key}`, so nothing was done; {advice}"))
}

fn missing_key(tool: &str, name: &str, ignored: &[String]) -> ToolError {
    let mut message = format!("{tool} needs `{name}`");
    if !ignored.is_empty() {
        message += &format!("; it has no `{}`", ignored.join("`, `"));
    }
    ToolError::invalid_argument(message)
}

/// Gives `None` for a value that stands for no value.
fn accept(parameter: &Parameter, value: Value, reading: Reading) -> Result<Option<Value>, ToolError> {
    let is_empty = value == "";
    if reading == Reading::Verbatim {
        let is_blank = value.is_null() || (is_empty && parameter.is_required);
        return Ok(if is_blank { None } else { Some(value) });
    }
    match conform(&parameter.rules, value, &mut ValueCount::default()) {
        Ok(value) => Ok(Some(value)),
        // Some clients fill every optional field, with an empty string if need be.
        Err(_) if is_empty && !parameter.is_required => Ok(None),
        Err(problem) => Err(ToolError::invalid_argument(format!("`{}` {problem}", parameter.name))),
    }
}

/// The value in its declared type, or what is wrong with it. `decoded` counts the values that came inside strings.
fn conform(rules: &Rules, mut value: Value, decoded: &mut ValueCount) -> Result<Value, String> {
    // Some clients send every value as a string of JSON.
    if rules.kind != ValueKind::String
        && let Some(text) = value.as_str()
    {
        decoded.add(text.as_bytes()).map_err(|excess| format!("holds {excess}"))?;
        if let Ok(inner) = serde_json::from_str(text) {
            value = inner;
        }
    }
    let is_cell = rules.format.as_deref() == Some(CELL_FORMAT);
    match (rules.kind, value) {
        (ValueKind::String, Value::Null) if is_cell => conform_text(rules, String::new()),
        (ValueKind::String, Value::Number(number)) if is_cell => conform_text(rules, number.to_string()),
        // A client may take a query such as 404 for a number.
        (ValueKind::String, Value::Number(number)) if !number.is_f64() => conform_text(rules, number.to_string()),
        (ValueKind::String, Value::Bool(flag)) => conform_text(rules, flag.to_string()),
        (ValueKind::String, Value::String(text)) => conform_text(rules, text),
        (ValueKind::String, _) => Err("must be a string".to_owned()),
        (ValueKind::Integer, value) => match value.as_f64() {
            Some(number) if number.fract() == 0.0 => {
                check_range(number, rules.minimum, rules.maximum, "")?;
                Ok((number as i64).into())
            }
            _ => Err("must be an integer".to_owned()),
        },
        (ValueKind::Boolean, flag @ Value::Bool(_)) => Ok(flag),
        (ValueKind::Boolean, _) => Err("must be a boolean".to_owned()),
        (ValueKind::Array, Value::Array(items)) => conform_items(rules, items, decoded),
        (ValueKind::Array, _) => Err("must be an array".to_owned()),
        (ValueKind::Object, Value::Object(members)) => conform_members(rules, members, decoded),
        (ValueKind::Object, _) => Err("must be an object".to_owned()),
    }
}

fn conform_text(rules: &Rules, text: String) -> Result<Value, String> {
    check_range(text.chars().count() as f64, rules.min_length, rules.max_length, " characters")?;
    if let Some(choices) = &rules.choices
        && !choices.iter().any(|choice| *choice == text)
    {
        return Err(format!("must be one of {}", brief_list(choices, 20)));
    }
    if rules.format.as_deref() == Some("uuid")
        && uuid::Uuid::try_parse(&text).is_err()
        && IdPrefix::parse(&text).is_none()
    {
        return Err(format!(
            "must be an id as an earlier result gave it, or at least its first {MIN_PREFIX_DIGITS} digits"
        ));
    }
    Ok(text.into())
}

fn conform_items(rules: &Rules, items: Vec<Value>, decoded: &mut ValueCount) -> Result<Value, String> {
    check_range(items.len() as f64, rules.min_items, rules.max_items, " items")?;
    let Some(item_rules) = &rules.items else { return Ok(items.into()) };
    let conform_item =
        |item| conform(item_rules, item, decoded).map_err(|problem| format!("has an item that {problem}"));
    items.into_iter().map(conform_item).collect()
}

fn conform_members(rules: &Rules, members: Map<String, Value>, decoded: &mut ValueCount) -> Result<Value, String> {
    let mut conforming = Map::new();
    for (name, value) in members.into_iter().filter(|(_, value)| !value.is_null()) {
        let Some(rules) = rules.properties.get(&name) else {
            conforming.insert(name, value);
            continue;
        };
        let is_empty = value == "";
        match conform(rules, value, decoded) {
            Ok(value) => {
                conforming.insert(name, value);
            }
            // As with the arguments themselves, an empty string that does not fit stands for no value.
            Err(_) if is_empty => {}
            Err(problem) => return Err(format!("has `{name}`, which {problem}")),
        }
    }
    Ok(conforming.into())
}

fn check_range(size: f64, least: Option<f64>, most: Option<f64>, unit: &str) -> Result<(), String> {
    if (least.unwrap_or(-MAX_INTEGER)..=most.unwrap_or(MAX_INTEGER)).contains(&size) {
        return Ok(());
    }
    Err(match (least, most) {
        (_, Some(most)) => format!("must be {} to {most}{unit}, not {size}", least.unwrap_or_default()),
        (Some(least), None) if size < least => format!("must be at least {least}{unit}, not {size}"),
        (_, None) => "is too large".to_owned(),
    })
}
