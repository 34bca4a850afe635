//! The `list_workspaces` tool.

use onputer_base::platform;
use onputer_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::page::{Page, Show};
use crate::tool::{Call, Profile, Tool, ToolError};

/// The folders you may work in. With several, pass an id as `workspace` in each call; paths are relative to its root.
#[derive(Deserialize, JsonSchema)]
pub struct ListWorkspaces {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Workspaces {
    pub workspaces: Vec<ListedWorkspace>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListedWorkspace {
    pub id: usize,
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    unavailable: Option<String>,
}

impl Tool for ListWorkspaces {
    const NAME: &'static str = "list_workspaces";
    const PROFILE: Profile = Profile::SERVER;
    type Output = Workspaces;

    fn run(self, call: &mut Call<'_>) -> Result<Workspaces, ToolError> {
        call.services.locate_roots();
        Ok(Workspaces { workspaces: call.services.workspaces_of(call.caller).map(ListedWorkspace::of).collect() })
    }
}

impl ListedWorkspace {
    pub fn of((id, workspace): (usize, &Workspace)) -> Self {
        let unavailable = workspace.check_reachable().err().map(|cause| cause.to_string());
        Self { id, path: platform::shown(workspace.root()), unavailable }
    }
}

impl Show for Workspaces {
    fn show(&self, page: &mut Page) {
        if self.workspaces.is_empty() {
            page.line("no workspaces; ask the user to give this connection one");
        }
        for ListedWorkspace { id, path, unavailable } in &self.workspaces {
            page.line(format!("workspace {id}: {path}"));
            if let Some(cause) = unavailable {
                page.warn(cause);
            }
        }
    }
}
