//! A call's arguments or result as a list of names and plain texts.

use onputer_base::text::first_chars;
use serde_json::Value;

const MAX_FIELDS: usize = 2000;
const MAX_VALUE_CHARS: usize = 60_000;

#[derive(Default)]
pub struct Fields {
    /// A value inside another has a name such as `edits[0].old_text`.
    pub list: Vec<(String, String)>,
    pub is_cut: bool,
}

impl Fields {
    pub fn of(value: &Value) -> Self {
        let mut fields = Self::default();
        fields.add(String::new(), value);
        fields
    }

    /// The recursion is bounded, because serde_json reads no value that is deeper than 128 levels.
    fn add(&mut self, name: String, value: &Value) {
        match value {
            Value::Null => {}
            _ if self.list.len() == MAX_FIELDS => self.is_cut = true,
            Value::Object(members) => {
                for (key, member) in members {
                    self.add(if name.is_empty() { key.clone() } else { format!("{name}.{key}") }, member);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(format!("{name}[{index}]"), item);
                }
            }
            Value::String(text) => {
                let shown = first_chars(text, MAX_VALUE_CHARS);
                self.is_cut |= shown.len() < text.len();
                self.list.push((name, shown.to_owned()));
            }
            Value::Bool(_) | Value::Number(_) => self.list.push((name, value.to_string())),
        }
    }
}
