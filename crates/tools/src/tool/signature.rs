//! A tool's description and parameters, taken from its argument type.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::schema;

pub struct Signature {
    pub description: String,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub name: String,
    pub is_required: bool,
    /// What clients are shown.
    pub schema: Value,
    pub rules: Rules,
}

/// The keywords of a schema that an argument is checked against.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    #[serde(rename = "type")]
    pub kind: ValueKind,
    pub default: Option<Value>,
    pub minimum: Option<f64>,
    pub maximum: Option<f64>,
    pub min_length: Option<f64>,
    pub max_length: Option<f64>,
    pub min_items: Option<f64>,
    pub max_items: Option<f64>,
    #[serde(rename = "enum")]
    pub choices: Option<Vec<Value>>,
    pub format: Option<String>,
    pub items: Option<Box<Rules>>,
    #[serde(default)]
    pub properties: BTreeMap<String, Rules>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ValueKind {
    String,
    Integer,
    Boolean,
    Array,
    Object,
}

impl Parameter {
    pub fn optional(name: &str, mut schema: Value) -> Self {
        let rules = Rules::deserialize(&schema).expect("a test lists every tool, so its schema is known to be flat");
        remove_formats(&mut schema);
        Self { name: name.to_owned(), is_required: false, schema, rules }
    }

    pub fn required(name: &str, schema: Value) -> Self {
        Self { is_required: true, ..Self::optional(name, schema) }
    }
}

/// A client that checked a format would refuse the start of an id, and knows none of our own.
fn remove_formats(schema: &mut Value) {
    let Value::Object(keywords) = schema else { return };
    keywords.shift_remove("format");
    if let Some(items) = keywords.get_mut("items") {
        remove_formats(items);
    }
    if let Some(Value::Object(properties)) = keywords.get_mut("properties") {
        properties.values_mut().for_each(remove_formats);
    }
}

impl Signature {
    pub fn of<T: JsonSchema>() -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Declared {
            description: String,
            properties: Map<String, Value>,
            required: Vec<String>,
        }
        let declared = Declared::deserialize(schema::flat::<T>()).expect("an argument type is a struct");
        let mut parameters = Vec::new();
        for (name, schema) in declared.properties {
            let is_required = declared.required.contains(&name);
            parameters.push(Parameter { is_required, ..Parameter::optional(&name, schema) });
        }
        Self { description: declared.description, parameters }
    }

    pub fn has(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.name == name)
    }

    /// The input schema of `tools/list`.
    pub fn schema(&self) -> Map<String, Value> {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for parameter in &self.parameters {
            properties.insert(parameter.name.clone(), parameter.schema.clone());
            if parameter.is_required {
                required.push(parameter.name.clone());
            }
        }
        let mut schema = Map::from_iter([("type".into(), json!("object")), ("properties".into(), properties.into())]);
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        schema
    }
}
