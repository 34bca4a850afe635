//! What becomes of the workspace ids of an earlier release, and of an earlier config.

use jiff::Timestamp;
use onputer_tools::config::ConfigFile;
use onputer_tools::connections::Store;
use onputer_tools::services::NumberingFile;
use onputer_workspace::nearly_canonical;

use super::last_run::Run;
use super::{Failure, complain};

/// Releases before 0.5.0 numbered the roots anew at each start. Their chats know the ids of the last run, so those are
/// stored for good. This has to happen before a flag, the menu or a command changes the roots or a connection.
pub fn migrate(file: &ConfigFile) {
    let numbering = NumberingFile::of(file);
    if !file.exists() || numbering.path.exists() {
        return;
    }
    let mut real_paths = Run::last(file).workspaces;
    // Before 0.4.0 recorded a run's workspaces, the ids were the positions in `roots`. Every run leaves a history.
    if real_paths.is_empty()
        && let Ok(config) = file.check()
        && config.history_dir.exists()
    {
        real_paths = config.root_paths().map(|root| nearly_canonical(root).to_string_lossy().into_owned()).collect();
    }
    if real_paths.is_empty() {
        return;
    }
    // Connections that cannot be read are reported where they are needed.
    let grants = Store::in_folder(file.folder()).connections(Timestamp::now()).unwrap_or_default();
    if let Err(error) = numbering.adopt(&real_paths, &grants) {
        complain(&format!("the workspaces' ids cannot be saved yet: {error}"));
    }
}

/// A new config numbers its roots from 0. If a deleted config has left connections behind, though, their chats can
/// still call with the ids that they know, and so those stay.
pub fn reset_for_new_config(file: &ConfigFile) -> Result<(), Failure> {
    let numbering = NumberingFile::of(file);
    if file.exists() || !numbering.path.exists() {
        return Ok(());
    }
    if Store::in_folder(file.folder()).connections(Timestamp::now())?.is_empty() {
        numbering.delete()?;
    }
    Ok(())
}
