//! The OwnGit tools that send one request each. Their names and arguments are declared in `onputer_owngit::operations`.

use std::sync::Arc;

use onputer_base::error_code::ErrorCode;
use onputer_base::text::first_chars;
use onputer_journal::log::HistoryError;
use onputer_owngit;
use onputer_owngit::operations::{Effect, Operation};
use onputer_owngit::{Error, Link};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::output::budget::PAGE_BYTES;
use crate::tool::call::Preview;
use crate::tool::{Call, Profile, Tool, ToolError};

const MAX_CODE_CHARS: usize = 100;

/// The OwnGit entry that a call goes by.
pub struct ConfiguredLink<'a> {
    pub link: &'a Arc<Link>,
    pub result_limit: usize,
    runs_checks: bool,
}

impl<'a> ConfiguredLink<'a> {
    /// A workspace without an entry gets the fault of one whose root is no workspace, since that may be meant for it.
    pub fn of(call: &Call<'a>) -> Result<Self, ToolError> {
        let entry_for = |workspace| call.services.owngit_of(call.caller).find(|entry| entry.workspace == workspace);
        let Some(entry) = entry_for(Some(call.workspace_id)).or_else(|| entry_for(None)) else {
            return Err(ToolError::new(
                ErrorCode::OwngitNotConfigured,
                "this workspace has no OwnGit entry; server_status lists those that do",
            ));
        };
        Ok(Self {
            link: entry.link.as_ref().map_err(|error| failure(error.clone()))?,
            result_limit: entry.result_limit.min(PAGE_BYTES),
            runs_checks: entry.runs_checks,
        })
    }

    /// As `of`, but fails unless the entry may run checks.
    pub fn for_checks(call: &Call<'a>) -> Result<Self, ToolError> {
        let linked = Self::of(call)?;
        if !linked.runs_checks || !linked.link.has_token() {
            return Err(ToolError::new(
                ErrorCode::NotPermitted,
                "this workspace's OwnGit entry has no credentialFile, or runChecks is off; only the user can change \
                 that",
            ));
        }
        Ok(linked)
    }
}

pub fn destination(link: &Link) -> String {
    match &link.repository {
        Some(id) => format!("the repository {} at {}", id.as_str(), link.server()),
        None => link.server().to_string(),
    }
}

/// The code and the details come from the server, so both are cut to a size.
pub fn failure(Error { code, message, details, .. }: Error) -> ToolError {
    let code = first_chars(&code, MAX_CODE_CHARS).to_owned().into();
    let Some(details) = details else { return ToolError { code, message, details: None } };
    let details =
        onputer_owngit::fit(json!({"details": details}), *onputer_owngit::RESULT_LIMITS.start())["details"].take();
    ToolError { code, message: format!("{message} {details}"), details: Some(details) }
}

#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Remote<T>(T);

impl<T: Operation + Send> Tool for Remote<T> {
    const NAME: &'static str = T::NAME;
    const PROFILE: Profile = Profile::owngit(T::SUBJECT, T::EFFECT);
    type Output = Value;

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        Ok(Preview { destination: Some(destination(ConfiguredLink::of(call)?.link)), ..Preview::default() })
    }

    fn run(self, call: &mut Call<'_>) -> Result<Value, ToolError> {
        let ConfiguredLink { link, result_limit, .. } = ConfiguredLink::of(call)?;
        let request = self.0.request().map_err(failure)?;
        if T::EFFECT != Effect::Read {
            call.operation().make_durable().map_err(HistoryError::from)?;
        }
        link.send_within(None, &request, result_limit).map_err(failure)
    }
}
