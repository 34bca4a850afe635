//! Changing the settings from a page, which must show them in force once it has loaded again.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use onputer_tools::config::{ConfigError, ConfigFile, SettingChange};
use tokio::sync::watch;

use super::server::blocking;

/// A root on a share that does not answer can hold the server's look at its config up for longer.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct ConfigEditor {
    pub path: PathBuf,
    /// When the server began the last look at its config that it has finished.
    pub last_look: watch::Receiver<Instant>,
}

impl ConfigEditor {
    pub async fn save(&self, changes: Vec<SettingChange>) -> Result<(), ConfigError> {
        let path = self.path.clone();
        blocking(move || ConfigFile::change(&path, &changes)).await?;
        let saved_at = Instant::now();
        let mut last_look = self.last_look.clone();
        let _ = tokio::time::timeout(PATIENCE, last_look.wait_for(|began| *began > saved_at)).await;
        Ok(())
    }
}
