//! Noticing that a cloud service syncs onputer's own files, which hold the token and copies of the owner's files.

use std::env;

use onputer_base::locale::Phrase;
use onputer_base::platform::syncing_service;
use onputer_tools::config::{Config, ConfigFile};
use onputer_workspace::nearly_canonical;

use crate::cli::printable_path;

/// What is synced, and where to move it. `None` if neither the config nor the history is.
pub fn warning(file: &ConfigFile, config: &Config) -> Option<Phrase> {
    let home = nearly_canonical(&env::home_dir()?);
    let installation = env::var_os("ONPUTER_BASE").map(|base| nearly_canonical(base.as_ref()));
    for folder in [file.folder(), &config.history_dir].map(nearly_canonical) {
        let Some(service) = syncing_service(&folder, &home) else { continue };
        let phrase = match &installation {
            Some(installation) if folder.starts_with(installation) => {
                Phrase::new("banner-synced-installation").with("path", printable_path(installation))
            }
            _ => Phrase::new("banner-synced-folder").with("path", printable_path(&folder)),
        };
        return Some(phrase.with("service", service).with("home", printable_path(&home)));
    }
    None
}
