//! The parts that serve calls, put together from the config. Knows no tool.

mod approving;
pub mod integrations;
mod own_files;
mod watching;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub use approving::Venue;
pub use integrations::Integration;
pub use own_files::OwnFiles;
use parking_lot::{Mutex, MutexGuard};

use crate::{
    access::{Caller, Permission},
    activity::{Activity, Ledger},
    analysis::Index,
    approval::{Approvals, Memory},
    change::{Batch, Rollback},
    config::{Config, ConfigFile},
    document::Documents,
    git,
    history::{self, History, OpenError, Operation},
    language_server::{self, Finder, Timing},
    oauth,
    process::{self, Programs, Sandbox, Shell, Supervisor},
    redact::Redactor,
    snapshot::Snapshots,
    store::Store,
    timeline::Timeline,
    workspace::{Protected, Workspace, WriteLocks},
};

const MIN_TASKS_TO_PREPARE: usize = 200;

pub struct Services {
    pub workspaces: Vec<Workspace>,
    /// One for each workspace.
    pub indexes: Vec<Index>,
    pub documents: Documents,
    pub language_servers: language_server::Pool,
    pub owngit: Vec<Integration>,
    pub history: History,
    pub store: Arc<Store>,
    pub snapshots: Snapshots,
    /// The commands that were running when the server last stopped, and whose changes are still to be found.
    interrupted: Mutex<Vec<Operation>>,
    pub timeline: Timeline,
    activity: Activity,
    /// One for each workspace, held through an undo.
    pub undoing: Vec<Mutex<()>>,
    pub connections: oauth::Store,
    pub approvals: Approvals,
    pub programs: Programs,
    pub sandbox: Sandbox,
    pub supervisor: Supervisor,
    pub locks: WriteLocks,
    pub redactor: Arc<Redactor>,
    pub settings: Settings,
    protected: Arc<Protected>,
}

pub struct Settings {
    pub default_shell: Shell,
    pub skill_roots: Vec<PathBuf>,
    pub allow_commands: bool,
    pub read_only: bool,
    pub retention_days: u32,
    pub undo: bool,
    pub snapshots: bool,
}

/// The configured roots, opened so that no tool can reach the server's own files in them.
pub struct Roots {
    workspaces: Vec<Workspace>,
    protected: Arc<Protected>,
    own: OwnFiles,
    /// Why each root that is away could not be opened.
    pub away: Vec<io::Error>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}; change it with --root or --workspaces")]
pub struct UnusableRoot(io::Error);

impl Roots {
    /// A root that is away keeps its place, so that no id shifts. It is an error only if all of them are.
    pub fn open(config: &Config, file: &ConfigFile) -> Result<Self, UnusableRoot> {
        let own = OwnFiles::of(config, file);
        let protected = Arc::new(Protected::new(own.files.clone()));
        let git = Arc::new(git::Ignoring::new(Programs::outside(config.root_paths())));
        let workspaces: Vec<_> =
            config.root_paths().map(|root| Workspace::new(root, &protected).asking(git.clone())).collect();
        let mut away: Vec<_> = workspaces.iter().filter_map(|workspace| workspace.reach().err()).collect();
        if away.len() == workspaces.len() && !away.is_empty() {
            return Err(UnusableRoot(away.remove(0)));
        }
        Ok(Self { workspaces, protected, own, away })
    }
}

impl Services {
    /// Settles what a crash left in the history. May run Git, so it must be called where blocking is allowed.
    pub fn open(config: &Config, roots: Roots) -> Result<Self, OpenError> {
        let Roots { workspaces, protected, own, .. } = roots;
        let owngit = integrations::open(config);
        let secrets = owngit.iter().flat_map(|entry| &entry.link).flat_map(|link| link.secrets());
        let redactor = Arc::new(Redactor::new(secrets.chain([&config.token]).cloned()));
        let history = history::Settings {
            folder: config.history_dir.clone(),
            artifact_max_bytes: config.history_artifact_max_bytes,
            retention_days: config.history_retention_days,
            keep_originals: config.undo,
        };
        let store = Arc::new(Store::new(&config.history_dir, config.snapshot_max_bytes));
        let history =
            History::open(history, redactor.clone(), store.clone(), &|root, batch| roll_back(root, batch, &protected))?;
        if history.has_waiting_rollbacks() {
            tracing::warn!(
                "a write was cut short in a folder that is away; it will be rolled back once the folder is back"
            );
        }
        let services = Self {
            snapshots: Snapshots::new(&workspaces, store.clone()),
            interrupted: Mutex::new(history.interrupted_watches()),
            undoing: workspaces.iter().map(|_| Mutex::new(())).collect(),
            indexes: workspaces.iter().map(|_| Index::default()).collect(),
            documents: Documents::default(),
            language_servers: language_server::Pool::new(
                Finder { programs: Programs::outside(config.root_paths()), choices: config.language_servers.clone() },
                Timing {
                    wait: Duration::from_secs(config.language_server_wait_seconds),
                    idle: Duration::from_secs(config.language_server_idle_seconds),
                },
            ),
            workspaces,
            owngit,
            history,
            store,
            timeline: Timeline::new(&config.history_dir),
            activity: Activity::default(),
            protected,
            connections: oauth::Store::in_folder(&own.config_folder),
            approvals: Approvals::new(Memory::in_folder(&own.config_folder)),
            programs: Programs::outside(config.root_paths()),
            sandbox: own.sandbox(config, redactor.clone()),
            supervisor: Supervisor::new(config.max_commands, redactor.clone()),
            locks: WriteLocks::default(),
            redactor,
            settings: Settings {
                default_shell: config.default_shell,
                skill_roots: config.skill_roots.clone(),
                allow_commands: config.allow_commands,
                read_only: config.read_only,
                retention_days: config.history_retention_days,
                undo: config.undo,
                snapshots: config.snapshots && config.undo,
            },
        };
        if !config.read_only {
            services.workspaces.iter().for_each(|workspace| process::clear_leftover(workspace.root()));
        }
        services.recover_watches();
        Ok(services)
    }

    /// Finishes what a crash left in a folder that was away at the start. It costs nothing if there is none.
    pub fn settle(&self) {
        self.history.retry_rollbacks(&|root, batch| roll_back(root, batch, &self.protected));
        self.recover_watches();
    }

    /// It holds up every other page of the console until it is dropped.
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.activity.ledger(&self.history, &self.timeline)
    }

    /// Reads a large history ahead of the console's first page, which would otherwise have to.
    pub fn prepare_console(&self) {
        if self.history.task_count() < MIN_TASKS_TO_PREPARE {
            return;
        }
        drop(self.ledger());
        if let Some(workspace) = self.workspaces.first()
            && let Err(error) = self.timeline.query(&self.history, workspace.key(), |_| Ok(()))
        {
            tracing::warn!("the index of changes cannot be prepared: {error}");
        }
    }

    /// Looks for the roots that have been away since the start. A share that does not answer makes this slow.
    pub fn locate_roots(&self) {
        self.workspaces.iter().for_each(|workspace| drop(workspace.locate()));
    }

    /// A grant names real paths, so one that matches no root may be for a root that has only now come back.
    pub fn locate_granted_roots(&self, caller: &Caller) {
        let is_known = |granted: &PathBuf| self.workspaces.iter().any(|workspace| workspace.root() == granted);
        if !caller.workspaces.iter().flatten().all(is_known) {
            self.locate_roots();
        }
    }

    /// Why the caller does not have a permission, if it does not.
    pub fn lack(&self, caller: &Caller, permission: Permission) -> Option<&'static str> {
        let changes_things =
            matches!(permission, Permission::WriteFiles | Permission::RunCommands | Permission::WriteOwnGit);
        let concerns_commands = matches!(permission, Permission::RunCommands | Permission::FollowCommands);
        if changes_things && self.settings.read_only {
            Some("the server is read-only")
        } else if concerns_commands && !self.settings.allow_commands {
            Some("commands are off (allowCommands)")
        } else if !caller.level.grants(permission) {
            Some("this connection was not given that much access")
        } else {
            None
        }
    }

    /// The workspaces that a caller may use, with their ids.
    pub fn workspaces_of(&self, caller: &Caller) -> impl Iterator<Item = (usize, &Workspace)> {
        self.workspaces.iter().enumerate().filter(|(_, workspace)| caller.may_use(workspace.root()))
    }

    /// An entry that belongs to no workspace is the owner's business alone.
    pub fn owngit_of(&self, caller: &Caller) -> impl Iterator<Item = &Integration> {
        self.owngit.iter().filter(|entry| match entry.workspace {
            Some(id) => caller.may_use(self.workspaces[id].root()),
            None => caller.workspaces.is_none(),
        })
    }
}

/// The root need not be configured any more: the batch is half done in it either way.
fn roll_back(root: &Path, batch: Batch<String>, protected: &Arc<Protected>) -> Rollback {
    let waiting = Rollback { waiting: true, ..Rollback::default() };
    let Ok(workspace) = Workspace::open(root, protected) else { return waiting };
    let failed = batch.steps().map(|step| step.path.clone()).collect();
    let report = match batch.checked(|path| workspace.stored_path(path)) {
        Ok(batch) if workspace.is_home_of(&batch) => workspace.roll_back(&batch),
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
