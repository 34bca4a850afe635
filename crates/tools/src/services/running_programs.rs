//! Ending the commands and language servers whose callers have lost the access that they needed.
//!
//! Connections are changed by other processes too, such as `onputer connections revoke`. So while anything runs, a
//! thread keeps comparing what each program needed with what its caller has now.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use onputer_base::access::{Caller, Level};
use onputer_base::hash::ContentHash;
use onputer_base::process_status::{Guard, StopReason};
use onputer_code::language_server::ServerHandle;
use onputer_process::Process;
use onputer_process::network::Host;
use onputer_workspace::Workspace;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::{Pause, Workspaces};
use crate::config::Config;
use crate::connections::{self, Grant};

/// How often access is checked again. Each check is one small read of the connections.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

/// What one state of the config allows programs.
#[derive(PartialEq)]
pub struct ConfigRights {
    allows_commands: bool,
    workspace_ids: Vec<usize>,
    has_sandbox: bool,
    sandbox_read: Vec<PathBuf>,
    sandbox_write: Vec<PathBuf>,
    sandbox_hosts: Vec<Host>,
    owners_token: ContentHash,
}

impl ConfigRights {
    pub(super) fn of(config: &Config, workspaces: &Workspaces) -> Self {
        Self {
            allows_commands: config.allow_commands && !config.read_only,
            workspace_ids: workspaces.with_ids().map(|(id, _)| id).collect(),
            has_sandbox: config.sandbox.enabled,
            sandbox_read: config.sandbox.read.clone(),
            sandbox_write: config.sandbox.write.clone(),
            sandbox_hosts: config.sandbox.hosts.clone(),
            owners_token: ContentHash::of(&config.token),
        }
    }

    fn has_sandbox_reach_of(&self, earlier: &Self) -> bool {
        let is_readable = |path: &PathBuf| self.sandbox_read.contains(path) || self.sandbox_write.contains(path);
        self.has_sandbox
            && earlier.sandbox_read.iter().all(is_readable)
            && earlier.sandbox_write.iter().all(|path| self.sandbox_write.contains(path))
            && earlier.sandbox_hosts.iter().all(|host| host.is_among(&self.sandbox_hosts))
    }
}

/// The access without which a program would not have been started.
#[derive(PartialEq)]
pub struct NeededAccess {
    /// `None` for the owner's token.
    connection_id: Option<String>,
    level: Level,
    workspace_id: usize,
    /// The program's workspace. In the sandbox, also those inside it that the program was shown.
    folders: Vec<PathBuf>,
    is_sandboxed: bool,
    /// What the config allowed when the program started.
    config: Arc<ConfigRights>,
}

impl NeededAccess {
    pub fn new(
        caller: &Caller,
        (workspace_id, workspace): (usize, &Workspace),
        guard: Guard,
        config: Arc<ConfigRights>,
    ) -> Self {
        let root = workspace.root();
        let mut folders = vec![root.to_owned()];
        if guard.sandboxed
            && let Some(granted) = &caller.workspaces
        {
            folders.extend(granted.iter().filter(|folder| folder.starts_with(root) && *folder != root).cloned());
        }
        Self {
            connection_id: caller.connection.as_ref().map(|connection| connection.id.clone()),
            level: if guard.sandboxed || guard.approved { Level::Guarded } else { Level::Full },
            workspace_id,
            folders,
            is_sandboxed: guard.sandboxed,
            config,
        }
    }

    /// `grants` is `None` if the connections cannot be read. A passing fault of the disk ends no program.
    fn is_held(&self, config: &ConfigRights, grants: Option<&[Grant]>) -> bool {
        if !config.allows_commands || !config.workspace_ids.contains(&self.workspace_id) {
            return false;
        }
        if self.is_sandboxed && !config.has_sandbox_reach_of(&self.config) {
            return false;
        }
        match (&self.connection_id, grants) {
            // The token is replaced when it has leaked, and nothing tells its rightful holder's commands from others.
            (None, _) => config.owners_token == self.config.owners_token,
            (Some(_), None) => true,
            (Some(id), Some(grants)) => grants.iter().any(|grant| {
                grant.id == *id
                    && grant.level >= self.level
                    && self.folders.iter().all(|folder| grant.workspaces.contains(folder))
            }),
        }
    }
}

pub enum RunningProgram {
    Command(Arc<Process>),
    LanguageServer(ServerHandle),
}

impl RunningProgram {
    fn is_gone(&self) -> bool {
        match self {
            Self::Command(process) => process.is_gone(),
            Self::LanguageServer(server) => !server.is_running(),
        }
    }

    fn is_same_server_as(&self, other: &Self) -> bool {
        matches!((self, other), (Self::LanguageServer(own), Self::LanguageServer(other)) if own.is_same_as(other))
    }

    fn end(&self) {
        match self {
            Self::Command(process) => {
                tracing::info!("command {} is ended, because the access that it needed was taken away", process.id());
                process.stop(StopReason::Revoked);
            }
            Self::LanguageServer(server) => server.stop(),
        }
    }
}

pub struct RunningPrograms {
    connections: connections::Store,
    pause: Arc<Pause>,
    state: Mutex<State>,
}

struct State {
    config: Arc<ConfigRights>,
    programs: Vec<(RunningProgram, NeededAccess)>,
    has_watcher: bool,
}

impl RunningPrograms {
    pub(super) fn new(connections: connections::Store, config: Arc<ConfigRights>, pause: Arc<Pause>) -> Self {
        Self { connections, pause, state: Mutex::new(State { config, programs: Vec::new(), has_watcher: false }) }
    }

    pub(super) fn set_config(&self, config: Arc<ConfigRights>) {
        self.state.lock().config = config;
        self.end_those_without_access();
    }

    /// Whether the caller still has this access. A call can take long between its check and the start of its program.
    pub fn is_held(&self, needed: &NeededAccess) -> bool {
        let config = self.state.lock().config.clone();
        !self.pause.is_on() && needed.is_held(&config, self.connections.connections(Timestamp::now()).ok().as_deref())
    }

    /// Must be called on a thread of the runtime.
    pub fn add(self: &Arc<Self>, program: RunningProgram, needed: NeededAccess) {
        let mut state = self.state.lock();
        if state.programs.iter().any(|(known, its_need)| known.is_same_server_as(&program) && *its_need == needed) {
            return;
        }
        state.programs.push((program, needed));
        if !state.has_watcher {
            state.has_watcher = true;
            let programs = self.clone();
            let runtime = Handle::current();
            thread::spawn(move || {
                let _inside = runtime.enter();
                programs.watch();
            });
        }
    }

    /// Returns once nothing runs.
    fn watch(&self) {
        loop {
            thread::sleep(LOOK_INTERVAL);
            self.end_those_without_access();
            let mut state = self.state.lock();
            if state.programs.is_empty() {
                state.has_watcher = false;
                return;
            }
        }
    }

    pub fn end_those_without_access(&self) {
        let mut state = self.state.lock();
        state.programs.retain(|(program, _)| !program.is_gone());
        if state.programs.is_empty() {
            return;
        }
        // They are read under the lock, so that no program is judged by connections that are older than it is.
        let grants = self.connections.connections(Timestamp::now()).ok();
        let config = state.config.clone();
        let is_paused = self.pause.is_on();
        let lacking =
            state.programs.extract_if(.., |(_, needed)| is_paused || !needed.is_held(&config, grants.as_deref()));
        let lacking: Vec<_> = lacking.collect();
        drop(state);
        for (program, _) in lacking {
            program.end();
        }
    }
}
