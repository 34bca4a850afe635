//! The choice of access and workspaces, on the consent page and in the console.

use std::path::PathBuf;

use onputer_base::access::{Level, Permission};
use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_tools::connections::Grant;
use onputer_tools::services::Services;
use onputer_workspace::short_names;
use serde::Deserialize;

/// What the form sends.
#[derive(Deserialize)]
pub struct AccessChoice {
    pub access: Level,
    /// The keys of the ticked workspaces. Unlike ids, keys do not shift when the roots are reordered.
    #[serde(default)]
    workspace: Vec<String>,
}

pub struct AccessForm {
    pub level: Level,
    pub folders: Vec<Folder>,
    has_sandbox: bool,
    allows_commands: bool,
    is_read_only: bool,
}

pub struct Folder {
    pub key: String,
    /// A stranger can open the consent page, so this is no more of the path than tells it from the others.
    pub name: String,
    pub is_ticked: bool,
    /// The other workspaces that lie inside this one, and so come with it.
    pub included: Vec<String>,
}

impl AccessChoice {
    /// The ticked workspaces, and those of the grant's former folders that are still ticked.
    pub fn roots_for(&self, services: &Services, grant: &Grant) -> Vec<PathBuf> {
        let kept = former_folders(services, grant).filter(|(key, _)| self.workspace.contains(key));
        self.roots(services).into_iter().chain(kept.map(|(_, path)| path.clone())).collect()
    }

    pub fn roots(&self, services: &Services) -> Vec<PathBuf> {
        let chosen =
            services.workspaces.iter().filter(|workspace| self.workspace.contains(&workspace.key().to_string()));
        chosen.map(|workspace| workspace.root().to_owned()).collect()
    }
}

/// The folders of a grant that are not workspaces now, each with a key for the form. The owner may keep such a folder
/// in the grant, since it may become a workspace again.
fn former_folders<'a>(services: &Services, grant: &'a Grant) -> impl Iterator<Item = (String, &'a PathBuf)> {
    let is_former = |path: &&PathBuf| services.workspaces.iter().all(|workspace| workspace.root() != *path);
    let with_key = |path: &'a PathBuf| (ContentHash::of(path.as_os_str().as_encoded_bytes()).to_string(), path);
    grant.workspaces.iter().filter(is_former).map(with_key)
}

impl AccessForm {
    /// Adds the grant's former folders. They are shown with their whole paths, so only the console may call this.
    pub fn offer_former_folders(&mut self, services: &Services, grant: &Grant) {
        for (key, path) in former_folders(services, grant) {
            self.folders.push(Folder { key, name: path.display().to_string(), is_ticked: true, included: Vec::new() });
        }
    }

    /// The form for a connection as it stands. A new one is offered the least access, and no folder unless there is
    /// only one: an owner who overlooks the list must not give away all of it.
    pub fn of_grant(services: &Services, grant: Option<&Grant>) -> Self {
        if let Some(grant) = grant {
            return Self::new(services, grant.level, &grant.workspaces);
        }
        let roots: Vec<_> = services.workspaces.iter().map(|workspace| workspace.root().to_owned()).collect();
        Self::new(services, Level::Read, if roots.len() == 1 { &roots } else { &[] })
    }

    pub fn of_choice(services: &Services, choice: &AccessChoice) -> Self {
        Self::new(services, choice.access, &choice.roots(services))
    }

    /// What a level lets a connection do now. A connection outlasts the settings, so this also says what the level
    /// gives once a setting no longer holds it back.
    pub fn meaning(&self, level: Level) -> Phrase {
        let mut meaning = if level == Level::Guarded && !self.has_sandbox {
            Phrase::new("access-no-sandbox")
        } else {
            Phrase::new("level-meaning").with("level", level)
        };
        if level.grants(Permission::RunCommands) && !self.allows_commands {
            meaning = Phrase::new("access-commands-off").around("otherwise", meaning);
        }
        if level.grants(Permission::WriteFiles) && self.is_read_only {
            meaning = Phrase::new("access-read-only").around("otherwise", meaning);
        }
        meaning
    }

    fn new(services: &Services, level: Level, ticked: &[PathBuf]) -> Self {
        let roots: Vec<_> = services.workspaces.iter().map(|workspace| workspace.root()).collect();
        let names = short_names(&roots);
        let mut folders = Vec::new();
        for (workspace, name) in services.workspaces.iter().zip(&names) {
            let own = workspace.root();
            let inside = roots.iter().zip(&names).filter(|(root, _)| **root != own && root.starts_with(own));
            folders.push(Folder {
                key: workspace.key().to_string(),
                name: name.clone(),
                is_ticked: ticked.iter().any(|root| root == own),
                included: inside.map(|(_, name)| name.clone()).collect(),
            });
        }
        Self {
            level,
            folders,
            has_sandbox: services.sandbox.check().is_ok(),
            allows_commands: services.settings.allow_commands,
            is_read_only: services.settings.read_only,
        }
    }
}
