//! Which workspace a call that has no `workspace` works in.
//!
//! The server has no sessions, so it cannot know which folder a chat has in mind. A read may fall back on a default,
//! since its result says which workspace that is. A change must not: it would be made before the chat could notice.

use std::path::Path;

use onputer_base::access::Caller;
use onputer_base::error_code::ErrorCode;
use onputer_base::platform;
use onputer_workspace::Workspace;
use serde_json::json;

use super::error::ToolError;
use super::mentions::{MentionedId, Mentions};
use super::profile::Profile;
use crate::services::Services;

/// The workspace of a call, and what decided it.
#[derive(Clone, Copy)]
pub enum Choice {
    /// The caller has never worked in another.
    TheOnlyOne(usize),
    /// A task, a call, a process or the absolute paths in the arguments belong to it.
    Identified(usize),
    /// Nothing identifies one, and the call only reads.
    Default(usize),
}

impl Choice {
    pub fn id(self) -> usize {
        match self {
            Self::TheOnlyOne(id) | Self::Identified(id) | Self::Default(id) => id,
        }
    }
}

/// The workspaces that a caller's call could be meant for.
pub struct Candidates<'a> {
    services: &'a Services,
    workspaces: Vec<(usize, &'a Workspace)>,
    /// The caller's default, which may have been taken away from it.
    default_id: Option<usize>,
    has_used_another: bool,
}

impl<'a> Candidates<'a> {
    pub fn of(services: &'a Services, caller: &'a Caller) -> Self {
        let default = services.default_workspace_of(caller);
        Self {
            services,
            workspaces: services.workspaces_of(caller).collect(),
            default_id: default.map(|default| default.id),
            has_used_another: default.is_some_and(|default| default.has_used_another),
        }
    }

    /// The workspace in which even a change may go without naming it, if there is one.
    pub fn only_one(&self) -> Option<usize> {
        match self.workspaces[..] {
            [(id, _)] if self.default_id == Some(id) && !self.has_used_another => Some(id),
            _ => None,
        }
    }

    pub fn choose(&self, mentions: &Mentions, profile: &Profile) -> Result<Choice, ToolError> {
        if let Some(id) = self.only_one() {
            return Ok(Choice::TheOnlyOne(id));
        }
        if self.workspaces.is_empty() {
            let message = "this connection has no workspace now; ask the user to give it one";
            return Err(ToolError::new(ErrorCode::UnknownWorkspace, message));
        }
        if let Some(mentioned) = mentions.ids.first() {
            let holder = self.workspaces.iter().find(|(_, other)| mentioned.is_in(other, &self.services.history));
            return match holder {
                Some((id, _)) => Ok(Choice::Identified(*id)),
                None => self.choose_by_timeline(*mentioned),
            };
        }
        // One relative path among absolute ones could still be meant for any workspace.
        let is_all_absolute =
            !mentions.paths.is_empty() && mentions.paths.iter().all(|path| Path::new(path).is_absolute());
        if is_all_absolute && let Some(id) = self.holder_of(&mentions.paths) {
            return Ok(Choice::Identified(id));
        }
        let default = self.workspaces.iter().find(|(id, _)| Some(*id) == self.default_id);
        match (default, &self.workspaces[..]) {
            (Some((id, _)), _) if !profile.changes_or_runs() => Ok(Choice::Default(*id)),
            // Its result is about nothing but which workspace this is, and says to name it from then on.
            (None, [(id, _)]) if profile.opens_workspace => Ok(Choice::Default(*id)),
            _ if is_all_absolute => {
                Err(self.refusal(ErrorCode::OutsideWorkspace, "no one workspace holds these paths"))
            }
            (Some(_), _) => {
                Err(self.refusal(ErrorCode::WorkspaceRequired, "the call does not say which workspace it is for"))
            }
            (None, _) => {
                let id = self.default_id.unwrap_or_default();
                let cause = match self.services.workspaces.get(id) {
                    Some(_) => format!("this connection no longer has workspace {id}, which was its default"),
                    None => format!("the user has removed workspace {id}, which was this connection's default"),
                };
                Err(self.refusal(ErrorCode::UnknownWorkspace, &cause))
            }
        }
    }

    /// Chooses for a task or a call that belongs to none of these workspaces, but may have changed their files. Of
    /// workspaces that lie inside each other, the outermost has all of those changes.
    fn choose_by_timeline(&self, mentioned: MentionedId) -> Result<Choice, ToolError> {
        let mut holders = self.workspaces.clone();
        holders.retain(|(_, workspace)| mentioned.is_in_timeline_of(workspace, &self.services.history));
        let Some((id, outermost)) = holders.iter().min_by_key(|(_, workspace)| workspace.root().iter().count()) else {
            return Err(mentioned.not_found());
        };
        if holders.iter().all(|(_, workspace)| workspace.root().starts_with(outermost.root())) {
            Ok(Choice::Identified(*id))
        } else {
            Err(self.refusal(ErrorCode::WorkspaceRequired, "that changed files in several workspaces"))
        }
    }

    /// Where workspaces lie inside each other, the default comes first, and then the innermost.
    fn holder_of(&self, paths: &[String]) -> Option<usize> {
        let holders = self.workspaces.iter().filter(|(_, workspace)| paths.iter().all(|path| workspace.holds(path)));
        let best =
            holders.max_by_key(|(id, workspace)| (Some(*id) == self.default_id, workspace.root().iter().count()));
        best.map(|(id, _)| *id)
    }

    fn refusal(&self, code: ErrorCode, cause: &str) -> ToolError {
        let mut listed = Vec::new();
        let mut message = format!("{cause}, so nothing was done; pass `workspace`:");
        for (id, workspace) in &self.workspaces {
            let path = platform::shown(workspace.root());
            let separator = if listed.is_empty() { "" } else { ";" };
            message += &format!("{separator} {id} for {path}");
            listed.push(json!({"id": id, "path": path}));
        }
        ToolError { details: Some(json!({"workspaces": listed})), ..ToolError::new(code, message) }
    }
}
