//! The ids of what the history records. Each is a UUID, and a type of its own so that one cannot pass for another.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// With fewer digits, a slip would too easily name another task.
pub const MIN_PREFIX_DIGITS: usize = 4;

/// The start of an id, as the range of the ids that have it.
#[derive(Clone, Copy)]
pub struct IdPrefix {
    pub first: Uuid,
    pub last: Uuid,
}

impl IdPrefix {
    /// Gives `None` if the text is not the start of an id, if it is too short, or if it is a whole id.
    pub fn parse(text: &str) -> Option<Self> {
        let completed = |filler: Uuid| {
            let filler = filler.to_string();
            let rest = filler.get(text.len()..)?;
            Uuid::try_parse(&format!("{text}{rest}")).ok()
        };
        let prefix = Self { first: completed(Uuid::nil())?, last: completed(Uuid::max())? };
        if text.len() >= MIN_PREFIX_DIGITS && prefix.first != prefix.last { Some(prefix) } else { None }
    }
}

macro_rules! id_type {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(Uuid);

        impl $name {
            pub fn random() -> Self {
                Self(Uuid::new_v4())
            }

            pub fn starts_with(self, prefix: IdPrefix) -> bool {
                (prefix.first..=prefix.last).contains(&self.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, uuid::Error> {
                Uuid::try_parse(text).map(Self)
            }
        }
    };
}

id_type!(TaskId);
// An operation is one recorded call.
id_type!(OperationId);
id_type!(ProcessId);
id_type!(ArtifactId);
