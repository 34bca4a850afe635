//! The configured roots, opened so that no tool can reach the server's own files in them.

use std::{io, sync::Arc};

use super::{OwnFiles, Workspaces};
use crate::{
    config::{Config, ConfigFile},
    git,
    process::Programs,
    workspace::{Protected, Workspace},
};

pub struct Roots {
    pub(super) workspaces: Workspaces,
    /// The workspace id of each of the config's roots.
    pub(super) ids: Vec<usize>,
    pub(super) wards: Wards,
    pub(super) own: OwnFiles,
    /// Why each root that is away could not be opened.
    pub away: Vec<io::Error>,
}

/// What keeps workspaces and the server apart. It only grows while the server runs, because a command that began under
/// earlier settings may still be at work.
#[derive(Clone)]
pub(super) struct Wards {
    pub protected: Arc<Protected>,
    pub programs: Programs,
    git: Arc<git::Ignoring>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}; change it with --root or --workspaces")]
pub struct UnusableRoot(io::Error);

impl Roots {
    /// A root that is away keeps its place, so that no id shifts. It is an error only if all of them are.
    pub fn open(config: &Config, file: &ConfigFile) -> Result<Self, UnusableRoot> {
        let programs = Programs::default();
        let wards = Wards { protected: Arc::default(), git: Arc::new(git::Ignoring::new(programs.clone())), programs };
        let mut roots = Self::after(&Workspaces::default(), wards, config, file);
        if roots.away.len() == roots.ids.len() && !roots.away.is_empty() {
            return Err(UnusableRoot(roots.away.remove(0)));
        }
        Ok(roots)
    }

    /// The folders that are among `earlier` keep their ids.
    pub(super) fn after(earlier: &Workspaces, wards: Wards, config: &Config, file: &ConfigFile) -> Self {
        let own = OwnFiles::of(config, file);
        wards.protected.add(&own.files);
        earlier.ever_served().for_each(Workspace::note_protected_files);
        config.root_paths().for_each(|root| wards.programs.distrust(root));
        let (workspaces, ids) = earlier
            .with_roots(config.root_paths(), |root| Workspace::new(root, &wards.protected).asking(wards.git.clone()));
        let away = workspaces.iter().filter_map(|workspace| workspace.reach().err()).collect();
        Self { workspaces, ids, wards, own, away }
    }
}
