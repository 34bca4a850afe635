//! The server's own files, which no tool and no sandboxed command may reach.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use onputer_base::redact::Redactor;
use onputer_process::{Programs, SandboxRules};
use onputer_workspace::nearly_canonical;

use super::{NumberingFile, Pause, integrations};
use crate::approvals::RememberedApprovals;
use crate::config::{Config, ConfigFile};
use crate::connections;

pub struct OwnFiles {
    config_file: PathBuf,
    pub(super) config_folder: PathBuf,
    pub(super) numbering: NumberingFile,
    pub(super) files: Vec<PathBuf>,
}

impl OwnFiles {
    pub fn of(config: &Config, file: &ConfigFile) -> Self {
        let mut files = vec![
            file.path.clone(),
            file.connection_path(),
            file.address_path(),
            config.history_dir.clone(),
            file.stdio_log_path(),
            file.background_log_path(),
            Pause::file_in(file.folder()),
            file.clients_lock_path(),
            file.start_lock_path(),
        ];
        files.extend(connections::Store::in_folder(file.folder()).files());
        files.extend(RememberedApprovals::in_folder(file.folder()).files());
        let numbering = NumberingFile::of(file);
        files.extend(numbering.files());
        files.extend(integrations::secret_files(config));
        Self { config_file: file.path.clone(), config_folder: file.folder().to_owned(), numbering, files }
    }

    pub fn sandbox_rules(&self, config: &Config, programs: &Programs, redactor: Arc<Redactor>) -> SandboxRules {
        let mut folders = vec![self.config_folder.clone(), config.history_dir.clone()];
        // The config may be a link to a file that is kept, and replaced, in another folder.
        if let Some(real_folder) = nearly_canonical(&self.config_file).parent() {
            folders.push(real_folder.to_owned());
        }
        SandboxRules {
            is_enabled: config.sandbox.enabled,
            default_shell: config.default_shell,
            home: env::home_dir(),
            roots: config.roots.clone(),
            own: folders,
            own_files: self.files.clone(),
            read: config.sandbox.read.clone(),
            write: config.sandbox.write.clone(),
            hosts: config.sandbox.hosts.clone(),
            own_port: config.port,
            own_program: env::current_exe().unwrap_or_default(),
            programs: programs.clone(),
            redactor,
        }
    }
}
