//! The configured roots, opened so that no tool can reach the server's own files in them.

use std::io;
use std::sync::Arc;

use onputer_process::{Programs, git};
use onputer_workspace::{Protected, Workspace};

use super::OwnFiles;
use crate::config::{Config, ConfigFile};

pub struct Roots {
    /// One for each of the config's roots, in that order. They have no ids yet.
    pub(super) workspaces: Vec<Workspace>,
    pub(super) protections: Protections,
    pub(super) own: OwnFiles,
    /// Why each root that is away could not be opened.
    pub away: Vec<io::Error>,
}

/// What keeps workspaces and the server apart. It only grows while the server runs, because a command that began under
/// earlier settings may still be at work.
#[derive(Clone)]
pub(super) struct Protections {
    pub protected: Arc<Protected>,
    pub programs: Programs,
    git: Arc<git::IgnoreCache>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}; change it with --root or --workspaces")]
pub struct UnusableRoot(io::Error);

impl Roots {
    /// A root that is away is a workspace all the same. It is an error only if all of them are.
    pub fn open(config: &Config, file: &ConfigFile) -> Result<Self, UnusableRoot> {
        let mut roots = Self::open_even_if_away(config, file);
        if roots.away.len() == roots.workspaces.len() && !roots.away.is_empty() {
            return Err(UnusableRoot(roots.away.remove(0)));
        }
        Ok(roots)
    }

    pub fn open_even_if_away(config: &Config, file: &ConfigFile) -> Self {
        let programs = Programs::default();
        let protections =
            Protections { protected: Arc::default(), git: Arc::new(git::IgnoreCache::new(programs.clone())), programs };
        Self::under(protections, config, file)
    }

    /// Opens the roots, and adds to the protections what this config needs.
    pub(super) fn under(protections: Protections, config: &Config, file: &ConfigFile) -> Self {
        let own = OwnFiles::of(config, file);
        protections.protected.add(&own.files);
        let mut workspaces = Vec::new();
        for root in config.root_paths() {
            protections.programs.exclude_workspace(root);
            workspaces.push(Workspace::new(root, &protections.protected).with_git(protections.git.clone()));
        }
        let away = workspaces.iter().filter_map(|workspace| workspace.check_reachable().err()).collect();
        Self { workspaces, protections, own, away }
    }
}
