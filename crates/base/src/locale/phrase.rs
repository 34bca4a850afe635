//! Something to say, which can be made before it is known who will read it.

use std::borrow::Borrow;
use std::fmt;

use fluent_bundle::FluentArgs;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Language;

/// A phrase is displayed and serialized as plain text, in English unless another language has been chosen.
#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    language: Language,
    wording: Wording,
}

#[derive(Clone, Debug, PartialEq)]
enum Wording {
    Message { id: &'static str, arguments: Vec<(&'static str, Argument)> },
    Verbatim(String),
}

#[derive(Clone, Debug, PartialEq)]
enum Argument {
    Text(String),
    Count(usize),
    Phrase(Phrase),
}

impl Phrase {
    pub fn new(id: &'static str) -> Self {
        Self { language: Language::English, wording: Wording::Message { id, arguments: Vec::new() } }
    }

    /// For a text that exists in one language only, such as the system's own error.
    pub fn verbatim(text: impl fmt::Display) -> Self {
        Self { language: Language::English, wording: Wording::Verbatim(text.to_string()) }
    }

    pub fn with(self, name: &'static str, value: impl fmt::Display) -> Self {
        self.with_argument(name, Argument::Text(value.to_string()))
    }

    /// Gives `$count`, by which a language may choose a plural.
    pub fn count(self, count: impl Borrow<usize>) -> Self {
        self.with_argument("count", Argument::Count(*count.borrow()))
    }

    /// Gives another phrase as an argument. The inner phrase is shown in the language of this one.
    pub fn around(self, name: &'static str, inner: Phrase) -> Self {
        self.with_argument(name, Argument::Phrase(inner))
    }

    pub fn in_language(&self, language: Language) -> Self {
        Self { language, wording: self.wording.clone() }
    }

    fn with_argument(mut self, name: &'static str, argument: Argument) -> Self {
        if let Wording::Message { arguments, .. } = &mut self.wording {
            arguments.push((name, argument));
        }
        self
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, arguments) = match &self.wording {
            Wording::Verbatim(text) => return formatter.write_str(text),
            Wording::Message { id, arguments } => (id, arguments),
        };
        let mut values = FluentArgs::new();
        for (name, argument) in arguments {
            match argument {
                Argument::Text(text) => values.set(*name, text),
                Argument::Count(count) => values.set(*name, *count),
                Argument::Phrase(inner) => values.set(*name, inner.in_language(self.language).to_string()),
            }
        }
        let bundle = self.language.bundle();
        let pattern = bundle.get_message(id).and_then(|message| message.value());
        debug_assert!(pattern.is_some(), "there is no text {id}");
        let Some(pattern) = pattern else { return formatter.write_str(id) };
        let mut errors = Vec::new();
        let text = bundle.format_pattern(pattern, Some(&values), &mut errors);
        debug_assert!(errors.is_empty(), "{id}: {errors:?}");
        formatter.write_str(&text)
    }
}

impl Serialize for Phrase {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Phrase {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::verbatim)
    }
}
