//! Noticing that a cloud service syncs onputer's own files, which hold the token and copies of the owner's files. The
//! services have no common way to ask, so this goes by the names that they give their folders.

use std::env;
use std::path::Path;

use onputer_base::locale::Phrase;
use onputer_tools::config::{Config, ConfigFile};
use onputer_workspace::nearly_canonical;

use crate::cli::printable_path;

/// A folder's name, and the service that syncs it. An account may follow the name, as in `OneDrive - Contoso`,
/// `OneDrive-Personal` and `Dropbox (Personal)`.
const SYNCED_FOLDERS: [(&str, &str); 8] = [
    ("OneDrive", "OneDrive"),
    ("Dropbox", "Dropbox"),
    ("iCloudDrive", "iCloud"),
    ("Mobile Documents", "iCloud"),
    ("GoogleDrive", "Google Drive"),
    ("Google Drive", "Google Drive"),
    ("My Drive", "Google Drive"),
    ("내 드라이브", "Google Drive"),
];
const ICLOUD_DRIVE: &str = "Library/Mobile Documents/com~apple~CloudDocs";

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

fn syncing_service(folder: &Path, home: &Path) -> Option<&'static str> {
    for name in folder.strip_prefix(home).unwrap_or(folder).iter().filter_map(|name| name.to_str()) {
        for (synced, service) in SYNCED_FOLDERS {
            if name.strip_prefix(synced).is_some_and(|account| account.is_empty() || account.starts_with([' ', '-'])) {
                return Some(service);
            }
        }
    }
    // When iCloud syncs these two, they stay in the home folder, and iCloud Drive gets a link to each.
    for name in ["Desktop", "Documents"] {
        if folder.starts_with(home.join(name)) && home.join(ICLOUD_DRIVE).join(name).symlink_metadata().is_ok() {
            return Some("iCloud");
        }
    }
    None
}
