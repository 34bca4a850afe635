//! A view as the lists of paths that Windows takes. The lists do not nest as layers do: a denial holds for everything
//! below it, even against a grant further down.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sandbox::view::{Access, View};

/// Each path stands for all that is below it too. A path that no list covers cannot be used.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub writable: BTreeSet<String>,
    pub readable: BTreeSet<String>,
    pub denied: BTreeSet<String>,
    /// The folders on the way to the others. Unless PowerShell can list them, it starts in `C:\` without a word.
    pub listable: BTreeSet<String>,
}

impl Policy {
    /// Gives `None` if a path is not Unicode, or if a denial would take the workspace with it.
    pub fn of(view: &View, root: &Path) -> Option<Self> {
        let mut policy = Self::default();
        let mut reached: Vec<&PathBuf> = view.links.keys().collect();
        for (path, access) in &view.layers {
            let name = path.to_str()?.to_owned();
            match access {
                Access::Write | Access::Read => {
                    let list = if *access == Access::Write { &mut policy.writable } else { &mut policy.readable };
                    list.insert(name);
                    reached.push(path);
                }
                // The home folder is hidden by having no grant. Denying it would deny the workspace in it too.
                _ if !path.parent().is_some_and(|above| view.shows(above)) => {}
                _ if root.starts_with(path) => return None,
                Access::HiddenFile | Access::HiddenFolder | Access::Scratch => {
                    policy.denied.insert(name);
                }
            }
        }
        // Listing is a level of access too, so inside a grant it would take away the right to read or write.
        for above in reached.iter().flat_map(|path| path.ancestors()) {
            if !above.ancestors().any(|path| view.shows(path)) {
                policy.listable.insert(above.to_str()?.to_owned());
            }
        }
        Some(policy)
    }
}
