//! Confining a program to one workspace: with bubblewrap on Linux, `sandbox-exec` on macOS, and a process container on
//! Windows. None is used before it has passed a trial on this computer.

mod bubblewrap;
mod claim;
mod confinement;
mod container;
mod cover_watch;
mod engine;
mod environment;
mod inside;
mod loopbacks;
mod plan;
mod private;
mod scratch;
mod seatbelt;
mod settings;
mod toolchains;
mod trial;
mod unavailable;
mod view;

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use onputer_base::platform::{self, NetworkNamespace};
use onputer_base::redact::Redactor;
use onputer_workspace::{StartupFiles, nearly_canonical};
use parking_lot::Mutex;

use crate::git::PrivateHistory;
use crate::network::{CommandNetwork, Host, HostRules};
use crate::{Program, Programs, Shell};
use claim::{Claim, InUse};
use engine::Engine;
use loopbacks::{Holder, Loopbacks};
use plan::{ViewBuilder, ViewRequest};
use view::Resolved;

pub use claim::clear_leftover;
pub use confinement::{Confinement, ViewFingerprint};
pub use inside::run_if_inside_sandbox;
pub use scratch::ScratchFolder;
pub use unavailable::Unavailable;

#[derive(Clone)]
pub struct SandboxRules {
    pub is_enabled: bool,
    pub default_shell: Shell,
    pub home: Option<PathBuf>,
    pub roots: Vec<PathBuf>,
    /// The folders that the server keeps files in.
    pub own: Vec<PathBuf>,
    /// The server's own files, and OwnGit's secrets.
    pub own_files: Vec<PathBuf>,
    /// The paths that the config adds, for reading and for writing.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// The hosts that the config lets every command reach.
    pub hosts: Vec<Host>,
    pub own_port: u16,
    pub own_program: PathBuf,
    pub programs: Programs,
    pub redactor: Arc<Redactor>,
}

impl SandboxRules {
    /// Whether a command that can write all of a workspace is confined at all.
    fn check_writable(&self, root: &Path) -> Result<(), Unavailable> {
        self.check_readable(root)?;
        if self.exposes_own_program(root) {
            Err(Unavailable::HoldsOwnProgram)
        } else if !StartupFiles::in_root(root, self.home.as_deref()).is_empty() {
            Err(Unavailable::HoldsStartupFiles)
        } else {
            Ok(())
        }
    }

    fn check_readable(&self, root: &Path) -> Result<(), Unavailable> {
        if cfg!(windows) && root.parent().is_none() {
            Err(Unavailable::WholeDrive)
        } else if self.is_too_wide(root) {
            Err(Unavailable::HoldsHome)
        } else if root.is_dir() && !platform::can_confine_on_drive_of(root) {
            Err(Unavailable::UntriedDrive)
        } else {
            Ok(())
        }
    }

    /// Our own binary runs outside the sandbox: at login, to read a document, and to start each command. A command that
    /// replaced it, or on Windows put a library beside it, would run unconfined the next time.
    fn exposes_own_program(&self, root: &Path) -> bool {
        let program = nearly_canonical(&self.own_program);
        program.starts_with(root) || self.write.iter().any(|path| program.starts_with(nearly_canonical(path)))
    }

    fn own_binary(&self) -> Result<Program, Unavailable> {
        Program::at(&self.own_program).ok_or_else(|| Unavailable::Untried("onputer cannot find itself".into()))
    }

    /// Whoever writes in the home folder can change the profiles and programs that the owner runs.
    fn is_too_wide(&self, root: &Path) -> bool {
        root.parent().is_none() || self.home.as_ref().is_some_and(|home| nearly_canonical(home).starts_with(root))
    }
}

#[derive(Clone, Copy)]
pub enum SandboxPurpose<'a> {
    Command {
        /// The real paths of the caller's workspaces.
        granted: &'a [PathBuf],
        needs_own_program: bool,
        /// Without this, it has a loopback to itself and nothing else.
        network: Option<NetworkRequest<'a>>,
    },
    /// A language server, which sees what a command does. It runs for minutes with no one watching, so it changes
    /// nothing.
    Analysing { granted: &'a [PathBuf] },
    /// A helper of the server's, which changes nothing.
    Reading,
}

#[derive(Clone, Copy)]
pub struct NetworkRequest<'a> {
    /// The commands of one connection in a workspace share a loopback.
    pub connection_id: &'a str,
    /// Those that the owner has allowed, beside the config's.
    pub hosts: &'a [Host],
}

/// An engine that has passed the trial.
#[derive(Clone)]
struct Proven {
    engine: Engine,
    /// A sandbox in which the network fails its part of the trial is used without one.
    network: Result<(), Unavailable>,
}

struct TrialResult {
    engine: Engine,
    outcome: Result<Proven, Unavailable>,
    reached_at: Instant,
}

impl TrialResult {
    fn still_holds_for(&self, engine: &Engine) -> bool {
        let has_passed =
            self.outcome.as_ref().is_ok_and(|proven| proven.network.is_ok() || engine.check_network().is_err());
        self.engine == *engine && (has_passed || self.reached_at.elapsed() < engine.retrial_interval())
    }
}

#[derive(Clone)]
pub struct Sandbox {
    rules: SandboxRules,
    last_trial: Arc<Mutex<Option<TrialResult>>>,
    in_use: InUse,
    loopbacks: Loopbacks,
    private_history: PrivateHistory,
}

impl Sandbox {
    pub fn new(rules: SandboxRules) -> Self {
        Self {
            rules,
            last_trial: Arc::default(),
            in_use: InUse::default(),
            loopbacks: Loopbacks::default(),
            private_history: PrivateHistory::default(),
        }
    }

    /// The same sandbox with other rules. It still knows of the programs that run under the earlier ones.
    pub fn under(&self, rules: SandboxRules) -> Self {
        Self { rules, ..self.clone() }
    }

    /// Makes the trial if it is due. Like the methods below, it must be called on a blocking thread of the runtime.
    pub fn check(&self) -> Result<(), Unavailable> {
        self.proven_engine().map(drop)
    }

    /// Like [`Self::check`], and says which sandbox it is.
    pub fn name(&self) -> Result<&'static str, Unavailable> {
        Ok(self.proven_engine()?.engine.name())
    }

    pub fn check_shell(&self, shell: Shell) -> Result<(), Unavailable> {
        let shell = if shell == Shell::Default { self.rules.default_shell } else { shell };
        self.proven_engine()?.engine.check_shell(shell)
    }

    /// Whether a confined command can reach the hosts that it is allowed.
    pub fn check_network(&self) -> Result<(), Unavailable> {
        self.proven_engine()?.network
    }

    /// Whether commands share a loopback, whose ports the owner can open.
    pub fn shares_loopbacks(&self) -> bool {
        NetworkNamespace::IS_SUPPORTED && self.check_network().is_ok()
    }

    /// Frees the loopbacks in which no command runs.
    pub fn tidy(&self) {
        self.loopbacks.drop_unused();
    }

    /// Whether commands in a workspace can be confined, as far as that shows without searching it.
    pub fn check_workspace(&self, root: &Path) -> Result<(), Unavailable> {
        self.check()?;
        self.rules.check_writable(root)
    }

    fn proven_engine(&self) -> Result<Proven, Unavailable> {
        let engine = Engine::find(&self.rules)?;
        let mut last_trial = self.last_trial.lock();
        last_trial.take_if(|result| !result.still_holds_for(&engine));
        let result = last_trial.get_or_insert_with(|| {
            let outcome = trial::prove(&engine, &self.rules);
            TrialResult { engine: engine.clone(), outcome, reached_at: Instant::now() }
        });
        result.outcome.clone()
    }

    /// A sandboxed command can make a `.git` anywhere below a root, and in a path that the config lets it write. In the
    /// root itself, it can only replace one that is a link.
    pub fn lets_commands_make_git_in(&self, folder: &Path) -> bool {
        let is_link = folder.join(".git").is_symlink();
        let is_open = |root: PathBuf| {
            (folder != root || is_link) && folder.starts_with(&root) && self.rules.check_readable(&root).is_ok()
        };
        self.rules.roots.iter().map(|root| nearly_canonical(root)).any(is_open)
            || self.rules.write.iter().any(|path| folder.starts_with(nearly_canonical(path)))
    }

    /// The real paths that the config shows to every command. One that goes through a link in a workspace is left out,
    /// since a command could make it lead anywhere.
    pub fn added_paths(&self) -> Vec<PathBuf> {
        let changeable: Vec<_> =
            self.rules.roots.iter().chain(&self.rules.write).map(|path| nearly_canonical(path)).collect();
        let resolved = self.rules.read.iter().chain(&self.rules.write).filter_map(|path| Resolved::of(path));
        resolved
            .filter(|path| !path.has_link_in(&changeable))
            .filter_map(|path| dunce::canonicalize(path.real).ok())
            .collect()
    }

    /// For a helper that changes nothing, and needs these paths besides the workspace.
    pub fn confine_for_reading(&self, root: &Path, shown: &[PathBuf]) -> Result<Arc<Confinement>, Unavailable> {
        let mut rules = self.rules.clone();
        rules.read.extend_from_slice(shown);
        self.under(rules).confine(root, SandboxPurpose::Reading)
    }

    /// `root` is a workspace's real path.
    pub fn confine(&self, root: &Path, mut purpose: SandboxPurpose<'_>) -> Result<Arc<Confinement>, Unavailable> {
        let proven = self.proven_engine()?;
        if let (SandboxPurpose::Command { network, .. }, Err(_)) = (&mut purpose, &proven.network) {
            *network = None;
        }
        self.confine_with(proven.engine, root, purpose).map(Arc::new)
    }

    fn confine_with(
        &self,
        engine: Engine,
        root: &Path,
        purpose: SandboxPurpose<'_>,
    ) -> Result<Confinement, Unavailable> {
        match purpose {
            SandboxPurpose::Command { .. } => self.rules.check_writable(root)?,
            SandboxPurpose::Analysing { .. } | SandboxPurpose::Reading => self.rules.check_readable(root)?,
        }
        if !root.is_dir() || nearly_canonical(root) != root {
            return Err(Unavailable::UnreadableRoot);
        }
        let temporary_folder = match engine {
            Engine::Bubblewrap(_) => None,
            Engine::Seatbelt(_) | Engine::Container { .. } => {
                Some(ScratchFolder::new().map_err(Unavailable::unprepared)?)
            }
        };
        let view_request =
            ViewRequest { root, purpose, temporary_folder: temporary_folder.as_ref().map(ScratchFolder::path) };
        let claim = Claim::new(&self.in_use, root, |others| {
            ViewBuilder::new(&self.rules, others, &self.private_history).view(&view_request)
        })?;
        let network = match purpose {
            SandboxPurpose::Command { network: Some(request), .. } => {
                Some(self.open_network(&engine, root, request).map_err(Unavailable::unprepared)?)
            }
            _ => None,
        };
        let policy = match engine {
            Engine::Container { .. } => container::Policy::of(&claim.view, root).ok_or(Unavailable::UnreadableRoot)?,
            Engine::Bubblewrap(_) | Engine::Seatbelt(_) => container::Policy::default(),
        };
        Confinement::new(engine, claim, policy, &self.rules, temporary_folder, network).map_err(Unavailable::unprepared)
    }

    fn open_network(&self, engine: &Engine, root: &Path, request: NetworkRequest<'_>) -> io::Result<CommandNetwork> {
        let SandboxRules { hosts, own_port, own_program, .. } = &self.rules;
        let rules = HostRules { standing: hosts.clone(), allowed: request.hosts.to_vec(), own_port: *own_port };
        match engine {
            Engine::Bubblewrap(bubblewrap) => {
                let key = (request.connection_id.to_owned(), root.to_owned());
                self.loopbacks.join(&Holder { bubblewrap, own_program }, key, rules)
            }
            Engine::Seatbelt(_) => CommandNetwork::open(None, rules),
            Engine::Container { .. } => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}

/// The entries of a folder, without those that cannot be read. A folder that cannot be listed has none.
fn readable_entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
