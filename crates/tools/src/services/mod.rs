//! The parts that serve calls, put together from the config. Knows no tool.

pub mod approval_answers;
mod command_watch;
mod first_calls;
pub mod integrations;
mod own_files;
mod pause;
mod permissions;
mod roots;
mod running_programs;
pub mod undo_gaps;
mod workspace_ids;
mod workspaces;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io};

use onputer_base::redact::Redactor;
use onputer_base::secret;
use onputer_code::language_server::{self, Finder, Timing};
use onputer_documents::Documents;
use onputer_journal::history::History;
use onputer_journal::log::{CallRole, CutShort, HistoryLimits, HistorySettings, OpenError, Operation};
use onputer_journal::snapshot::Snapshots;
use onputer_process::{Programs, Sandbox, Supervisor};
use onputer_workspace::change::Rollback;
use onputer_workspace::store::Store;
use onputer_workspace::{Protected, Workspace, WriteLocks, is_root_of_batch, roll_back_batch};
use parking_lot::Mutex;

use crate::approvals::{Approvals, RememberedApprovals};
use crate::config::{Config, ConfigFile};
use crate::connections;
use crate::state_file::StateError;
use roots::Protections;
use running_programs::{ConfigRights, RunningPrograms};

pub use first_calls::{FirstCall, FirstCalls};
pub use integrations::Integration;
pub use own_files::OwnFiles;
pub use pause::Pause;
pub use roots::Roots;
pub use running_programs::{NeededAccess, RunningProgram};
pub use workspace_ids::{DefaultWorkspace, NumberingFile, WorkspaceIds};
pub use workspaces::{NO_WORKSPACE_ID, Workspaces};

/// Taking hold of many files takes time, so they stay held for the next command.
const HOLDS_OUTLAST_A_COMMAND: Duration = Duration::from_mins(10);
/// The saved text of a document outlives the document, so it is kept only this long after its last use.
const MAX_DOCUMENT_TEXT_DAYS: u32 = 30;

/// A call has one of these from its start to its end. A change of the config makes another, which shares with it the
/// history, the commands and all else that has a state.
#[derive(Clone)]
pub struct Services {
    pub workspaces: Workspaces,
    pub workspace_ids: Arc<WorkspaceIds>,
    /// The folder in which what was parsed is saved.
    pub code_cache: PathBuf,
    pub documents: Arc<Documents>,
    pub language_servers: language_server::Pool,
    pub owngit: Arc<[Integration]>,
    pub history: Arc<History>,
    pub store: Arc<Store>,
    pub snapshots: Snapshots,
    /// The commands that were running when the server last stopped, and whose changes are still to be found.
    interrupted: Arc<Mutex<Vec<Operation>>>,
    pub connections: connections::Store,
    pub approvals: Arc<Approvals>,
    pub programs: Programs,
    pub sandbox: Sandbox,
    pub supervisor: Arc<Supervisor>,
    pub running_programs: Arc<RunningPrograms>,
    pub config_rights: Arc<ConfigRights>,
    pub pause: Arc<Pause>,
    pub first_calls: Arc<FirstCalls>,
    pub locks: Arc<WriteLocks>,
    pub redactor: Arc<Redactor>,
    pub settings: Config,
    /// The token by which the command line shows that it is the owner in person. It is new at each start, and is kept
    /// only in a private file, so no chat has it.
    pub command_line_token: String,
    protections: Protections,
    is_superseded: Arc<AtomicBool>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    History(#[from] OpenError),
    #[error(transparent)]
    WorkspaceIds(#[from] StateError),
}

impl Services {
    /// Settles what a crash left in the history. May run Git, so it must be called where blocking is allowed.
    pub fn open(config: &Config, roots: Roots) -> Result<Self, StartError> {
        let Roots { workspaces, protections, own, .. } = roots;
        let programs = protections.programs.clone();
        // The history needs the entries' secrets, and the ids need the history's lock. So positions stand in for ids.
        let mut owngit = integrations::open(config, &Vec::from_iter(0..workspaces.len()), &programs);
        let redactor = Arc::new(Redactor::new(integrations::secrets(config, &owngit)));
        let command_line_token = secret::generate();
        redactor.learn(vec![command_line_token.clone()]);
        let history = HistorySettings {
            folder: config.history_dir.clone(),
            keep_originals: config.undo,
            limits: history_limits(config).into(),
            role_of,
        };
        let store = Arc::new(Store::new(&config.history_dir, config.snapshot_max_bytes));
        let history = History::open(history, redactor.clone(), store.clone(), &|root, batch| {
            roll_back(root, batch, &protections.protected)
        })?;
        if history.has_waiting_rollbacks() {
            tracing::warn!(
                "a write was cut short in a folder that is away; it will be rolled back once the folder is back"
            );
        }
        let workspace_ids = Arc::new(WorkspaceIds::open(own.numbering.clone())?);
        let (workspaces, ids) = Workspaces::default().with_roots(workspaces, &workspace_ids);
        for entry in &mut owngit {
            entry.workspace = entry.workspace.map(|position| ids[position]);
        }
        let history = Arc::new(history);
        history.set_workspaces(workspaces.iter());
        let snapshots = Snapshots::new(store.clone(), history.clone());
        snapshots.track(workspaces.served_in_this_run(), workspaces.iter().count());
        let connections = connections::Store::in_folder(&own.config_folder);
        let config_rights = Arc::new(ConfigRights::of(config, &workspaces));
        let pause = Arc::new(Pause::in_folder(&own.config_folder));
        let services = Self {
            snapshots,
            interrupted: Arc::new(Mutex::new(history.interrupted_watches())),
            code_cache: config.history_dir.join("code"),
            documents: Arc::new(documents(config)),
            language_servers: language_server::Pool::new(finder(config, &programs), timing(config)),
            workspaces,
            workspace_ids,
            owngit: owngit.into(),
            history,
            store,
            running_programs: Arc::new(RunningPrograms::new(connections.clone(), config_rights.clone(), pause.clone())),
            config_rights,
            pause,
            first_calls: Arc::default(),
            connections,
            approvals: Arc::new(Approvals::new(RememberedApprovals::in_folder(&own.config_folder))),
            sandbox: Sandbox::new(own.sandbox_rules(config, &programs, redactor.clone())),
            programs,
            supervisor: Arc::new(Supervisor::new(config.max_commands, redactor.clone())),
            locks: Arc::default(),
            redactor,
            settings: config.clone(),
            command_line_token,
            protections,
            is_superseded: Arc::default(),
        };
        if !config.read_only {
            services.workspaces.iter().for_each(|workspace| onputer_process::clear_leftover(workspace.root()));
        }
        services.recover_watches();
        Ok(services)
    }

    /// The services that take the place of these, and why each root that is away could not be opened. The programs
    /// that the new config does not allow are ended. Like `open`, it must be called where blocking is allowed.
    pub fn reconfigured(&self, config: &Config, file: &ConfigFile) -> (Self, Vec<io::Error>) {
        let Roots { workspaces, own, away, .. } = Roots::under(self.protections.clone(), config, file);
        for (_, workspace) in self.workspaces.served_in_this_run() {
            workspace.note_protected_files();
        }
        let (workspaces, ids) = self.workspaces.with_roots(workspaces, &self.workspace_ids);
        let owngit = integrations::open(config, &ids, &self.programs);
        let owngit = integrations::succeeding(owngit, &self.owngit);
        self.redactor.learn(integrations::secrets(config, &owngit));
        self.history.set_limits(history_limits(config));
        self.store.set_max_bytes(config.snapshot_max_bytes);
        self.supervisor.set_max_running(config.max_commands);
        self.history.set_workspaces(workspaces.iter());
        self.snapshots.track(workspaces.served_in_this_run(), workspaces.iter().count());
        let language_servers = self.language_servers.reconfigured(finder(config, &self.programs), timing(config));
        let config_rights = Arc::new(ConfigRights::of(config, &workspaces));
        self.running_programs.set_config(config_rights.clone());
        self.is_superseded.store(true, Ordering::SeqCst);
        let services = Self {
            workspaces,
            language_servers,
            config_rights,
            owngit: owngit.into(),
            sandbox: self.sandbox.under(own.sandbox_rules(config, &self.programs, self.redactor.clone())),
            settings: config.clone(),
            is_superseded: Arc::default(),
            ..self.clone()
        };
        (services, away)
    }

    /// Pauses all chats and ends their programs, or lets them work again. An error says only that it was not saved.
    pub fn set_paused(&self, is_paused: bool) -> io::Result<()> {
        let saved = self.pause.set(is_paused);
        self.running_programs.end_those_without_access();
        saved
    }

    /// Whether the config has changed since these were made.
    pub fn is_superseded(&self) -> bool {
        self.is_superseded.load(Ordering::SeqCst)
    }

    /// Finishes what a crash left in a folder that was away at the start, and saves the ids if a full disk held that
    /// up. It costs nothing if there is nothing to do.
    pub fn settle(&self) {
        self.history.retry_rollbacks(&|root, batch| roll_back(root, batch, &self.protections.protected));
        self.recover_watches();
        self.workspace_ids.save_if_behind();
    }

    /// Frees what has not been used for a while.
    pub fn tidy(&self) {
        if let Err(error) = self.history.unload_unused() {
            tracing::warn!("unused tasks stay in memory: {error}");
        }
        self.workspaces.free_idle_indexes();
        self.documents.tidy(document_text_retention(&self.settings));
        self.sandbox.tidy();
        self.release_holds(HOLDS_OUTLAST_A_COMMAND);
    }

    /// Looks for the roots that have been away since the start. A share that does not answer makes this slow.
    pub fn locate_roots(&self) {
        for workspace in self.workspaces.iter() {
            // A root that is still away is reported by the call that needs it.
            let _ = workspace.locate();
        }
    }
}

/// The names of recorded calls are stored, so none of these can change.
fn role_of(name: &str) -> CallRole {
    match name {
        "undo_changes" => CallRole::Undo,
        "owner_allowed_once" | "owner_allowed_always" | "owner_trusted" | "owner_allowed_prefix" | "owner_denied" => {
            CallRole::OwnersAnswer
        }
        _ => CallRole::Ordinary,
    }
}

fn history_limits(config: &Config) -> HistoryLimits {
    HistoryLimits {
        artifact_max_bytes: config.history_artifact_max_bytes,
        retention_days: config.history_retention_days,
    }
}

/// An owner who turns undo off has been told that no earlier content of a file is kept, and that includes its text.
fn documents(config: &Config) -> Documents {
    let folder = config.history_dir.join("documents");
    if config.undo {
        return Documents::new(Some(folder));
    }
    let _ = fs::remove_dir_all(folder);
    Documents::new(None)
}

fn document_text_retention(config: &Config) -> Duration {
    let days = match config.history_retention_days {
        0 => MAX_DOCUMENT_TEXT_DAYS,
        days => days.min(MAX_DOCUMENT_TEXT_DAYS),
    };
    Duration::from_hours(24 * u64::from(days))
}

fn finder(config: &Config, programs: &Programs) -> Finder {
    Finder { programs: programs.clone(), choices: config.language_servers.clone() }
}

fn timing(config: &Config) -> Timing {
    Timing {
        wait: Duration::from_secs(config.language_server_wait_seconds),
        idle: Duration::from_secs(config.language_server_idle_seconds),
    }
}

/// The root need not be configured any more: the batch is half done in it either way.
fn roll_back(root: &Path, CutShort { batch, is_undo }: CutShort, protected: &Arc<Protected>) -> Rollback {
    let waiting = Rollback { waiting: true, ..Rollback::default() };
    let Ok(workspace) = Workspace::open(root, protected) else { return waiting };
    let workspace = if is_undo { workspace.for_the_owner() } else { workspace };
    let failed = batch.steps().map(|step| step.path.clone()).collect();
    let report = match batch.checked(|path| workspace.stored_path(path)) {
        Ok(batch) if is_root_of_batch(&workspace, &batch) => roll_back_batch(&workspace, &batch),
        Ok(_) => return waiting,
        Err(_) => Rollback { failed, ..Rollback::default() },
    };
    let restored = report.restored.len();
    let unsettled = report.left_alone.len() + report.failed.len();
    tracing::warn!(
        "a write was cut short: {restored} files put back, {unsettled} to review; see `onputer history list`"
    );
    report
}
