//! What the settings and a connection's grant leave open to a caller.

use std::path::PathBuf;

use onputer_base::access::{Caller, Permission};
use onputer_workspace::Workspace;

use super::{DefaultWorkspace, Integration, Services};

impl Services {
    /// A grant names real paths, so one that matches no root may be for a root that has only now come back.
    pub fn locate_granted_roots(&self, caller: &Caller) {
        let is_known = |granted: &PathBuf| self.workspaces.iter().any(|workspace| workspace.root() == granted);
        if let Some(granted) = &caller.workspaces
            && !granted.iter().all(is_known)
        {
            self.locate_roots();
        }
    }

    /// Whether both the settings and the caller's access allow it.
    pub fn permits(&self, caller: &Caller, permission: Permission) -> bool {
        self.why_not_permitted(caller, permission).is_none()
    }

    pub fn why_not_permitted(&self, caller: &Caller, permission: Permission) -> Option<&'static str> {
        let changes_things =
            matches!(permission, Permission::WriteFiles | Permission::RunCommands | Permission::WriteOwnGit);
        let concerns_commands = matches!(permission, Permission::RunCommands | Permission::FollowCommands);
        if caller.is_in_person {
            None
        } else if changes_things && self.settings.read_only {
            Some("the server is read-only")
        } else if concerns_commands && !self.settings.allow_commands {
            Some("commands are off (allowCommands)")
        } else if !caller.level.grants(permission) {
            Some("this connection was not given that much access")
        } else {
            None
        }
    }

    /// The workspaces that a caller may use, with their ids.
    pub fn workspaces_of(&self, caller: &Caller) -> impl Iterator<Item = (usize, &Workspace)> {
        self.workspaces.with_ids().filter(|(_, workspace)| caller.may_use(workspace.root()))
    }

    /// A caller's default is the first workspace that it had at its first call. It stays the default after it has been
    /// taken away, because calls would otherwise suddenly work in another folder. `None` if it has never had one.
    pub fn default_workspace_of(&self, caller: &Caller) -> Option<DefaultWorkspace> {
        if let Some(default) = self.workspace_ids.default_of(caller) {
            return Some(default);
        }
        let (first, _) = self.workspaces_of(caller).next()?;
        Some(self.workspace_ids.settle_default(caller, first))
    }

    /// The OwnGit entries that a caller may use. One that belongs to no workspace is the owner's business alone.
    pub fn owngit_of(&self, caller: &Caller) -> impl Iterator<Item = &Integration> {
        self.owngit.iter().filter(|entry| match entry.workspace {
            Some(id) => caller.may_use(self.workspaces[id].root()),
            None => caller.workspaces.is_none(),
        })
    }
}
