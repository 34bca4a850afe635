//! Which folders a cloud service syncs. The services have no common way to ask, so this goes by the names that they give
//! their folders.

use std::path::Path;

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

/// Both paths must be real ones.
pub fn syncing_service(folder: &Path, home: &Path) -> Option<&'static str> {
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
