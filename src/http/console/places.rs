//! The workspaces that the console can name: those of the config, and those that only the history still has.

use std::path::Path;

use crate::{activity::Ledger, hash::ContentHash, locale::Phrase, services::Services, workspace::short_names};

#[derive(Clone)]
pub struct Place {
    pub key: ContentHash,
    pub path: String,
    pub name: String,
    /// `None` if it is no workspace any more.
    pub id: Option<usize>,
}

pub struct Places(pub Vec<Place>);

impl Places {
    pub fn new(services: &Services, ledger: &Ledger) -> Self {
        let mut all = Vec::new();
        for (id, workspace) in services.workspaces.with_ids() {
            all.push((workspace.key(), workspace.root(), Some(id)));
        }
        let mut past: Vec<_> = ledger.workspaces.iter().map(|(key, path)| (*key, Path::new(path), None)).collect();
        past.retain(|(key, ..)| all.iter().all(|(present, ..)| present != key));
        past.sort_by_key(|(_, path, _)| *path);
        all.append(&mut past);
        let names = short_names(&Vec::from_iter(all.iter().map(|(_, path, _)| *path)));
        let place =
            |((key, path, id), name): ((_, &Path, _), _)| Place { key, path: path.display().to_string(), name, id };
        Self(all.into_iter().zip(names).map(place).collect())
    }

    /// One that is not known has no name.
    pub fn get(&self, key: ContentHash) -> Place {
        let known = self.0.iter().find(|place| place.key == key).cloned();
        known.unwrap_or(Place { key, path: String::new(), name: String::new(), id: None })
    }
}

impl Place {
    /// Its id, or why nothing can be taken back in it.
    pub fn for_undoing(&self, services: &Services) -> Result<usize, Phrase> {
        match self.id {
            _ if services.settings.read_only => Err(Phrase::new("undo-read-only")),
            Some(id) => Ok(id),
            None => Err(Phrase::new("undo-no-workspace").with("path", &self.path)),
        }
    }
}
