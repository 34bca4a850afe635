//! The `since` argument: a moment, given as a time or as a call.

use std::{borrow::Cow, fmt, str::FromStr};

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};

use onputer_base::id::OperationId;
use onputer_journal::{index::ResolvedSince, log::HistoryError};

use crate::tool::call::Call;

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub enum Since {
    Time(Timestamp),
    /// Just before this call.
    Call(OperationId),
}

impl Since {
    pub(super) fn resolve(self, call: &Call<'_>) -> Result<ResolvedSince, HistoryError> {
        match self {
            Self::Time(time) => call.services.history.since_time(call.workspace.key(), time),
            Self::Call(id) => call.services.history.since_call(call.workspace.key(), id),
        }
    }
}

impl FromStr for Since {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Ok(id) = text.parse::<OperationId>() {
            return Ok(Self::Call(id));
        }
        match text.parse::<Timestamp>() {
            Ok(time) => Ok(Self::Time(time)),
            Err(_) => Err("expected an operation_id, or a time with its offset, such as 2026-01-31T14:05:00+09:00"),
        }
    }
}

impl TryFrom<String> for Since {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Since {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => time.fmt(formatter),
            Self::Call(id) => id.fmt(formatter),
        }
    }
}

impl Serialize for Since {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Since {
    fn schema_name() -> Cow<'static, str> {
        "Since".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "minLength": 1})
    }
}
