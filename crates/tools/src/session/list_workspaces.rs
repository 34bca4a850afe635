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

#[derive(Serialize, JsonSchema)]
pub struct Workspaces {
    workspaces: Vec<ListedWorkspace>,
}

#[derive(Serialize, JsonSchema)]
struct ListedWorkspace {
    id: usize,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    unavailable: Option<String>,
}

impl Tool for ListWorkspaces {
    const NAME: &'static str = "list_workspaces";
    const PROFILE: Profile = Profile::SERVER;
    type Output = Workspaces;

    fn run(self, call: &mut Call<'_>) -> Result<Workspaces, ToolError> {
        call.services.locate_roots();
        let listed = |(id, workspace): (usize, &Workspace)| ListedWorkspace {
            id,
            path: platform::shown(workspace.root()),
            unavailable: workspace.check_reachable().err().map(|cause| cause.to_string()),
        };
        Ok(Workspaces { workspaces: call.services.workspaces_of(call.caller).map(listed).collect() })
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
