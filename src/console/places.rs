//! The workspaces that the console can name: those of the config, and those that only the history still has.

use std::path::Path;

use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_journal::log::HistoryError;
use onputer_tools::services::Services;
use onputer_workspace::short_names;

#[derive(Clone)]
pub struct Place {
    pub key: ContentHash,
    pub path: String,
    pub name: String,
    /// The workspace's id, or `None` if the folder is no longer a workspace.
    pub id: Option<usize>,
}

pub struct Places(pub Vec<Place>);

impl Places {
    pub fn new(services: &Services) -> Result<Self, HistoryError> {
        let unnamed = |key, path: &Path, id| Place { key, path: path.display().to_string(), name: String::new(), id };
        let mut places = Vec::new();
        let mut roots = Vec::new();
        for (id, workspace) in services.workspaces.with_ids() {
            places.push(unnamed(workspace.key(), workspace.root(), Some(id)));
            roots.push(workspace.root());
        }
        let recorded = services.history.calls(|view| view.workspaces())?;
        let mut past: Vec<_> = recorded.iter().map(|(key, path)| (*key, Path::new(path))).collect();
        past.retain(|(key, _)| places.iter().all(|present| present.key != *key));
        past.sort_by_key(|(_, root)| *root);
        for (key, root) in past {
            places.push(unnamed(key, root, None));
            roots.push(root);
        }
        // A name is as much of the path as tells it from the others, so it can only be chosen once all are known.
        for (place, name) in places.iter_mut().zip(short_names(&roots)) {
            place.name = name;
        }
        Ok(Self(places))
    }

    /// The place with this key. An unknown key gives a place with no path and no name.
    pub fn get(&self, key: ContentHash) -> Place {
        let known = self.0.iter().find(|place| place.key == key).cloned();
        known.unwrap_or(Place { key, path: String::new(), name: String::new(), id: None })
    }
}

impl Place {
    /// The workspace's id, or the reason why nothing can be taken back in it.
    pub fn for_undoing(&self) -> Result<usize, Phrase> {
        self.id.ok_or_else(|| Phrase::new("undo-no-workspace").with("path", &self.path))
    }
}
