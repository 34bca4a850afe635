//! The `since` argument: a moment, given as a time or as a call.

use jiff::Timestamp;
use onputer_base::id::OperationId;
use onputer_journal::index::ResolvedSince;
use onputer_journal::log::HistoryError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tool::Call;

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, try_from = "String")]
#[schemars(with = "String", description = "", extend("minLength" = 1))]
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

impl TryFrom<String> for Since {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if let Ok(id) = text.parse::<OperationId>() {
            return Ok(Self::Call(id));
        }
        match text.parse::<Timestamp>() {
            Ok(time) => Ok(Self::Time(time)),
            Err(_) => Err("expected an operation_id, or a time with its offset, such as 2026-01-31T14:05:00+09:00"),
        }
    }
}
