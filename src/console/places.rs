//! The workspaces that the console can name: those of the config, and those that only the history still has.

use std::collections::HashMap;
use std::path::Path;

use onputer_base::hash::ContentHash;
use onputer_base::locale::Phrase;
use onputer_journal::index::Relation;
use onputer_journal::log::HistoryError;
use onputer_tools::services::Services;
use onputer_workspace::{is_within, short_names};

#[derive(Clone)]
pub struct Place {
    pub key: ContentHash,
    pub path: String,
    pub name: String,
    /// The workspace's id, or `None` if the folder is no longer a workspace.
    pub id: Option<usize>,
    /// For a folder that is no longer a workspace, the one that has its files now.
    pub successor: Option<Successor>,
}

#[derive(Clone)]
pub struct Successor {
    pub key: ContentHash,
    id: usize,
    /// How the place lies to it.
    pub relation: Relation,
}

pub struct Places(pub Vec<Place>);

impl Places {
    pub fn new(services: &Services) -> Result<Self, HistoryError> {
        let unnamed = |key, path: &Path, id| Place {
            key,
            path: path.display().to_string(),
            name: String::new(),
            id,
            successor: None,
        };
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
        let mut successors = if past.is_empty() { HashMap::new() } else { possible_successors(services)? };
        for (key, root) in past {
            let successor = successors.remove(&key).and_then(best_successor);
            places.push(Place { successor, ..unnamed(key, root, None) });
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
        known.unwrap_or(Place { key, path: String::new(), name: String::new(), id: None, successor: None })
    }
}

impl Place {
    /// The id of the workspace in which its changes are taken back, or the reason why there is none.
    pub fn for_undoing(&self) -> Result<usize, Phrase> {
        let id = self.id.or(self.successor.as_ref().map(|successor| successor.id));
        id.ok_or_else(|| Phrase::new("undo-no-workspace").with("path", &self.path))
    }
}

/// For each key in the history, the workspaces that share files with it.
fn possible_successors(services: &Services) -> Result<HashMap<ContentHash, Vec<Successor>>, HistoryError> {
    let mut successors = HashMap::<_, Vec<_>>::new();
    for (id, workspace) in services.workspaces.with_ids() {
        for (key, relation) in services.history.relations(workspace.key())? {
            successors.entry(key).or_default().push(Successor { key: workspace.key(), id, relation });
        }
    }
    Ok(successors)
}

/// The nearest workspace that holds all of a place. Failing that, it is the one inside the place that holds the others.
fn best_successor(mut possible: Vec<Successor>) -> Option<Successor> {
    possible.sort_by_key(|successor| match &successor.relation {
        Relation::Same => (0, 0),
        Relation::Inner(folder) => (1, folder.len()),
        Relation::Outer(folder) => (2, folder.len()),
    });
    let (best, others) = possible.split_first()?;
    for other in others {
        if let (Relation::Outer(best_folder), Relation::Outer(other_folder)) = (&best.relation, &other.relation)
            && !is_within(other_folder, best_folder)
        {
            return None;
        }
    }
    Some(best.clone())
}
