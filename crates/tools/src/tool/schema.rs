//! Flat JSON schemas from argument types, and the small types that several tools share.

use std::ops::Deref;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Marks the schema of a `CellText`.
pub const CELL_FORMAT: &str = "cell";

/// Some clients reject references, unions and integer formats, so there are none.
pub fn flat<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        settings.transforms = vec![Box::new(RecursiveTransform(flatten))];
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    std::mem::take(schema.ensure_object())
}

fn flatten(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::Array(types)) = schema.get("type") {
        schema["type"] = types[0].clone();
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    schema.retain(|keyword, value| match keyword.as_str() {
        _ if value.is_null() => false,
        "title" => false,
        "additionalProperties" => *value != false,
        "format" => *value == "uuid" || *value == CELL_FORMAT,
        _ => true,
    });
}

/// The schema for the compact route. It lacks the limits that no sensible value meets and the defaults that go without
/// saying, though all of them still apply.
pub fn for_models(schema: &Map<String, Value>) -> Map<String, Value> {
    let mut lean = Map::new();
    for (keyword, value) in schema {
        let value = match (keyword.as_str(), value) {
            ("minLength" | "maxLength" | "minItems" | "minimum", _) => continue,
            ("default", _) if goes_without_saying(value) => continue,
            ("items", Value::Object(items)) => for_models(items).into(),
            ("properties", Value::Object(properties)) => {
                let property = |(name, schema): (&String, &Value)| {
                    Some((name.clone(), Value::from(for_models(schema.as_object()?))))
                };
                properties.iter().filter_map(property).collect()
            }
            _ => value.clone(),
        };
        lean.insert(keyword.clone(), value);
    }
    lean
}

fn goes_without_saying(default: &Value) -> bool {
    [json!(false), json!(0), json!(""), json!("."), json!("default"), json!([]), json!({})].contains(default)
}

/// A path as the caller wrote it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(with = "String", description = "", extend("minLength" = 1, "maxLength" = 4096))]
pub struct PathText(pub String);

impl Default for PathText {
    fn default() -> Self {
        Self(".".to_owned())
    }
}

impl Deref for PathText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PathText {
    /// The path as a result repeats it, with `/` on every system.
    pub fn echo(&self) -> String {
        if cfg!(windows) { self.replace('\\', "/") } else { self.0.clone() }
    }
}

/// What goes into a cell. It is declared as a string, but a caller may as well send any number, or null for nothing.
#[derive(Deserialize, JsonSchema)]
#[schemars(with = "String", description = "", extend("format" = CELL_FORMAT))]
pub struct CellText(pub String);

/// For `#[serde(default = "number::<5>")]`.
pub fn number<const N: usize>() -> usize {
    N
}

pub fn yes() -> bool {
    true
}
