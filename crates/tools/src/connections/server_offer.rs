//! What the server offers to connections, and so why one that is still stored can do nothing.

use std::path::PathBuf;

use onputer_base::locale::Phrase;
use onputer_workspace::nearly_canonical;

use super::Grant;
use crate::config::Config;

/// What the server offers to connections now.
pub struct ServerOffer {
    public_url: Option<String>,
    /// Whether a tunnel is to give the public address. Until it has, a chat's address may still turn out to be right.
    awaits_address: bool,
    /// The real paths of the workspaces whose folders are there.
    pub roots: Vec<PathBuf>,
    /// The paths of the other workspaces, such as those on a drive that is unplugged.
    absent_roots: Vec<PathBuf>,
}

impl ServerOffer {
    pub fn of(config: &Config) -> Self {
        let (roots, absent_roots) = config.root_paths().map(nearly_canonical).partition(|root| root.is_dir());
        Self { public_url: config.public_url.clone(), awaits_address: config.tunnel.has_address(), roots, absent_roots }
    }

    /// Whether the connection has no folder now, but would have one if a workspace that is absent came back.
    pub fn awaits_folder(&self, grant: &Grant) -> bool {
        !has_folder_among(grant, &self.roots) && has_folder_among(grant, &self.absent_roots)
    }

    /// Why a connection is dead, and what to do about it. `None` if it works.
    pub fn why_unusable(&self, grant: &Grant) -> Option<Phrase> {
        if let Some(address) = grant.issuer() {
            match &self.public_url {
                None if self.awaits_address => {}
                None => return Some(Phrase::new("dead-no-address").with("address", address)),
                Some(present) if present != address => {
                    return Some(Phrase::new("dead-other-address").with("address", address).with("present", present));
                }
                Some(_) => {}
            }
        }
        if has_folder_among(grant, &self.roots) { None } else { Some(Phrase::new("dead-no-folder")) }
    }
}

fn has_folder_among(grant: &Grant, roots: &[PathBuf]) -> bool {
    grant.workspaces.iter().any(|granted| roots.contains(granted))
}
