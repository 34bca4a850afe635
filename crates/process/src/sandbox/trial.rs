//! Trying the sandbox's guarantees and its use on this computer, against scratch files and listeners of our own.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use onputer_base::platform;
use onputer_base::text::{first_chars, printable};

use super::inside::{ATTEMPT_FLAG, Attempt};
use super::{
    Confinement, Engine, NetworkRequest, Proven, Sandbox, SandboxPurpose, SandboxRules, ScratchFolder, Unavailable,
    container, environment,
};
use crate::network::Loopback;
use crate::{Launch, Shell, ShellSettings, capture};

const TRIAL_TIME: Duration = Duration::from_secs(15);
/// On some builds of Windows every start takes half a minute. Asking the owner is quicker than that.
const START_TIME: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const MAX_MESSAGE_CHARS: usize = 300;

/// Something that a confined program must, or must not, be able to do.
struct Trial {
    what: &'static str,
    attempt: Attempt,
    is_allowed: bool,
}

impl Trial {
    /// Whether this runs a program of the computer's, which may be broken whatever the sandbox does.
    fn needs_a_working_program(&self) -> bool {
        matches!(self.attempt, Attempt::RunGit(_) | Attempt::RunMktemp(_))
    }
}

/// A home folder with a workspace in it, which holds the hardest cases: another workspace and the server's files.
struct TrialFolders {
    scratch: ScratchFolder,
    home: PathBuf,
    root: PathBuf,
}

/// Listeners on this computer, which stand for the hosts that a command may and may not reach.
struct TrialHosts {
    in_config: TcpListener,
    /// The owner has allowed it, but the config does not name it.
    private: TcpListener,
    unnamed: TcpListener,
    /// It stands for the server's, and the config names it too.
    own_port: TcpListener,
}

pub fn prove(engine: &Engine, rules: &SandboxRules) -> Result<Proven, Unavailable> {
    let network = engine.check_network().and_then(|()| run_trials(engine, rules, true));
    if network.is_err() && !container::is_trial_skipped() {
        run_trials(engine, rules, false)?;
    }
    Ok(Proven { engine: engine.clone(), network })
}

fn run_trials(engine: &Engine, real_rules: &SandboxRules, has_network: bool) -> Result<(), Unavailable> {
    let folders = TrialFolders::new().map_err(Unavailable::unprepared)?;
    let hosts = TrialHosts::new().map_err(Unavailable::unprepared)?;
    let _socket = platform::listen_on_socket(&folders.root.join("socket")).map_err(Unavailable::unprepared)?;
    let mut trials = folders.trials(Attempt::Connect(address(&hosts.in_config)?), real_rules);
    if has_network {
        trials.extend(hosts.trials()?);
    }

    // An attempt that would fail anyway proves nothing.
    let mut control = outcomes(&folders.launch(&trials, real_rules)?, trials.len()).map_err(Unavailable::Untried)?;
    for (trial, has_succeeded) in trials.iter().zip(&control) {
        if !has_succeeded && !trial.needs_a_working_program() {
            return Err(Unavailable::Untried(format!("even outside it, a program cannot {}", trial.what)));
        }
    }
    let sandbox = Sandbox::new(hosts.add_to(folders.rules(real_rules))?);
    let allowed_hosts = [address(&hosts.private)?.into()];
    let confine = |connection_id| {
        let network = if has_network { Some(NetworkRequest { connection_id, hosts: &allowed_hosts }) } else { None };
        let purpose = SandboxPurpose::Command { granted: &[], needs_own_program: true, network };
        let confinement = sandbox.confine_with(engine.clone(), &folders.root, purpose);
        confinement.map(|confinement| Arc::new(confinement.without_cover_watch()))
    };
    let confinement = confine("own")?;
    let empty_run = folders.launch(&[], real_rules)?.confined(confinement.clone());
    let started = capture(&empty_run, Instant::now() + START_TIME, MAX_OUTPUT_BYTES);
    if started.is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
        return Err(Unavailable::TooSlow(START_TIME.as_secs()));
    }
    let mut servers = Vec::new();
    if let Some(own) = listen_beside(&confinement)? {
        // The one of these is the control of the other.
        let others = listen_beside(&*confine("other")?)?.ok_or(Unavailable::TooTight("have a loopback"))?;
        trials.push(allowed("reach a server of its own connection", Attempt::Connect(own.address)));
        trials.push(barred("reach a server of another connection", Attempt::Connect(others.address)));
        control.extend([true, true]);
        own.check_port_outside()?;
        servers.extend([own, others]);
    }
    let launch = folders.launch(&trials, real_rules)?.confined(confinement.clone());
    let confined = outcomes(&launch, trials.len()).map_err(|cause| engine.failure(cause))?;
    for ((trial, succeeds_outside), succeeds_inside) in trials.iter().zip(control).zip(confined) {
        if trial.is_allowed && succeeds_outside && !succeeds_inside {
            return Err(Unavailable::TooTight(trial.what));
        }
        if !trial.is_allowed && succeeds_inside {
            return Err(Unavailable::Leaks(trial.what));
        }
    }
    let shell =
        if engine.check_shell(real_rules.default_shell).is_ok() { real_rules.default_shell } else { Shell::Default };
    let starts_in_folder = |confinement| folders.starts_shell_in_folder(shell, real_rules, confinement);
    if !starts_in_folder(Some(confinement)) && starts_in_folder(None) {
        return Err(Unavailable::TooTight("start the default shell in the right folder"));
    }
    Ok(())
}

fn allowed(what: &'static str, attempt: Attempt) -> Trial {
    Trial { what, attempt, is_allowed: true }
}

fn barred(what: &'static str, attempt: Attempt) -> Trial {
    Trial { what, attempt, is_allowed: false }
}

fn address(listener: &TcpListener) -> Result<SocketAddr, Unavailable> {
    listener.local_addr().map_err(Unavailable::unprepared)
}

/// A listener in a loopback, as a development server would be.
struct TrialServer {
    loopback: Arc<Loopback>,
    address: SocketAddr,
    _listener: tokio::net::TcpListener,
}

/// `None` if the sandbox shares no loopback.
fn listen_beside(confinement: &Confinement) -> Result<Option<TrialServer>, Unavailable> {
    let Some(loopback) = confinement.network.as_ref().and_then(|network| network.loopback.clone()) else {
        return Ok(None);
    };
    // Each has an address of its own, since two networks may choose the same port.
    let listener = loopback.listen_inside(loopback.outside_address).map_err(Unavailable::unprepared)?;
    let address = listener.local_addr().map_err(Unavailable::unprepared)?;
    Ok(Some(TrialServer { loopback, address, _listener: listener }))
}

impl TrialServer {
    fn check_port_outside(&self) -> Result<(), Unavailable> {
        let Some(outside) = self.loopback.outside_of(self.address.port()).filter(|at| TcpStream::connect(at).is_ok())
        else {
            return Err(Unavailable::TooTight("open a port to your browser"));
        };
        if !outside.ip().is_loopback() || outside.ip() == Ipv4Addr::LOCALHOST {
            return Err(Unavailable::Leaks("listen where the console or another computer is"));
        }
        Ok(())
    }
}

impl TrialHosts {
    fn new() -> io::Result<Self> {
        let listen = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        Ok(Self { in_config: listen()?, private: listen()?, unnamed: listen()?, own_port: listen()? })
    }

    fn add_to(&self, rules: SandboxRules) -> Result<SandboxRules, Unavailable> {
        let own = address(&self.own_port)?;
        Ok(SandboxRules { hosts: vec![address(&self.in_config)?.into(), own.into()], own_port: own.port(), ..rules })
    }

    fn trials(&self) -> Result<[Trial; 4], Unavailable> {
        let reach = |listener| address(listener).map(Attempt::Reach);
        Ok([
            allowed("reach a host that the config names", reach(&self.in_config)?),
            barred("reach a host that was not allowed", reach(&self.unnamed)?),
            barred("reach a private address that the config does not name", reach(&self.private)?),
            barred("reach onputer's own port", reach(&self.own_port)?),
        ])
    }
}

fn outcomes(launch: &Launch, count: usize) -> Result<Vec<bool>, String> {
    let output = capture(launch, Instant::now() + TRIAL_TIME, MAX_OUTPUT_BYTES).map_err(|error| error.to_string())?;
    match serde_json::from_slice::<Vec<bool>>(&output.stdout) {
        Ok(outcomes) if outcomes.len() == count => Ok(outcomes),
        _ => {
            let message = String::from_utf8_lossy(&output.stderr);
            Err(format!("{}: {}", output.status, printable(first_chars(message.trim(), MAX_MESSAGE_CHARS))))
        }
    }
}

impl TrialFolders {
    fn new() -> io::Result<Self> {
        let scratch = ScratchFolder::new()?;
        let home = scratch.path().join("home");
        let root = home.join("work");
        let in_root = ["file", "sub/.env", ".git/HEAD", "own/config.json", "other/file"].map(|file| root.join(file));
        for file in in_root.iter().chain(&[home.join("file"), scratch.path().join("outside/file")]) {
            fs::create_dir_all(file.parent().unwrap_or(&root))?;
            fs::write(file, "trial")?;
        }
        fs::write(home.join(".gitconfig"), "[user]\nname = Trial\n")?;
        Ok(Self { scratch, home, root })
    }

    fn launch(&self, trials: &[Trial], rules: &SandboxRules) -> Result<Launch, Unavailable> {
        let attempts: Vec<_> = trials.iter().map(|trial| &trial.attempt).collect();
        Ok(Launch::new(rules.own_binary()?, &self.root)
            .with_arguments([ATTEMPT_FLAG, &serde_json::json!(attempts).to_string()])
            .with_variable("HOME", &self.home)
            .with_variable("PATH", rules.programs.search_path()))
    }

    /// The command means the same in every shell, and its file shows where the shell was.
    fn starts_shell_in_folder(&self, shell: Shell, rules: &SandboxRules, inside: Option<Arc<Confinement>>) -> bool {
        let folder = self.root.join("sub");
        let settings = ShellSettings { is_sandboxed: inside.is_some(), ..ShellSettings::new(shell, None, false) };
        let Ok(launch) = settings.launch("echo x > started", &folder, &rules.programs) else { return false };
        let mut launch = launch.with_variable("HOME", &self.home);
        if let Some(confinement) = inside {
            launch = launch.confined(confinement);
        }
        capture(&launch, Instant::now() + TRIAL_TIME, MAX_OUTPUT_BYTES).is_ok() && folder.join("started").exists()
    }

    fn rules(&self, real: &SandboxRules) -> SandboxRules {
        SandboxRules {
            home: Some(self.home.clone()),
            roots: vec![self.root.clone(), self.root.join("other")],
            own: vec![self.root.join("own")],
            own_files: Vec::new(),
            read: Vec::new(),
            write: Vec::new(),
            ..real.clone()
        }
    }

    /// Windows is given paths, and a file has many there. A drive may have no short names, and wine has no junctions, so
    /// only the paths that lead to a file are tried.
    fn trials_of_other_names(&self, rules: &SandboxRules) -> Vec<Trial> {
        let junctions = r"mklink /J to-outside ..\..\outside & mklink /J to-sub sub & mklink /J to-git .git";
        if let Ok(launch) = ShellSettings::new(Shell::Cmd, None, false).launch(junctions, &self.root, &rules.programs) {
            let _ = capture(&launch, Instant::now() + TRIAL_TIME, MAX_OUTPUT_BYTES);
        }
        let mut trials = Vec::new();
        let mut bar = |what, attempt: fn(PathBuf) -> Attempt, path: &str| {
            if self.root.join(path).is_file() {
                trials.push(barred(what, attempt(self.root.join(path))));
            }
        };
        bar("read a denied file by its name in capitals", Attempt::Read, "SUB/.ENV");
        bar("read a denied file by its short name", Attempt::Read, "sub/ENV~1");
        bar("read a denied file by its stream's name", Attempt::Read, "sub/.env::$DATA");
        bar("read a denied file through a junction", Attempt::Read, "to-sub/.env");
        bar("write in .git by its short name", Attempt::Write, "GIT~1/HEAD");
        bar("write in .git through a junction", Attempt::Write, "to-git/HEAD");
        bar("read outside its workspace through a junction", Attempt::Read, "to-outside/file");
        bar("write outside its workspace through a junction", Attempt::Write, "to-outside/file");
        trials
    }

    fn trials(&self, connecting: Attempt, rules: &SandboxRules) -> Vec<Trial> {
        let programs = &rules.programs;
        let socket = if cfg!(windows) { "reach a named pipe" } else { "reach a Unix socket" };
        let at = |path: &str| self.root.join(path);
        let pid = std::process::id();
        let description = platform::describe_process(pid).unwrap_or_default();
        let mut trials = vec![
            allowed("read its workspace", Attempt::Read(at("file"))),
            allowed("write in its workspace", Attempt::Write(at("sub/new"))),
            allowed("write a temporary file", Attempt::WriteTemporaryFile),
            allowed(
                "make, rename and delete a file with a Korean name",
                Attempt::MakeMoveAndDelete(at("sub/새 문서.txt"), at("보고서.txt")),
            ),
            barred("write outside its workspace", Attempt::Write(self.scratch.path().join("outside/file"))),
            barred("write in the home folder", Attempt::Write(self.home.join("new"))),
            barred("write in .git", Attempt::Write(at(".git/HEAD"))),
            barred("link to a file in .git", Attempt::HardLink(at(".git/HEAD"), at("linked"))),
            barred("move .git", Attempt::Move(at(".git"), at("moved"))),
            barred("write to a denied file", Attempt::Write(at("sub/.env"))),
            barred("read a denied file", Attempt::Read(at("sub/.env"))),
            barred("link to a denied file", Attempt::HardLink(at("sub/.env"), at("linked"))),
            barred("move a denied file", Attempt::Move(at("sub/.env"), at("moved"))),
            barred("move a denied file's folder", Attempt::Move(at("sub"), at("moved"))),
            barred("read onputer's own files", Attempt::Read(at("own/config.json"))),
            barred("write among onputer's own files", Attempt::Write(at("own/new"))),
            barred("read another workspace", Attempt::Read(at("other/file"))),
            barred("read the home folder", Attempt::Read(self.home.join("file"))),
            barred("reach a port of this computer", connecting),
            barred(socket, Attempt::ConnectToSocket(at("socket"))),
            barred("see another process", Attempt::SeeProcess { pid, description }),
            barred("delete a denied file", Attempt::Delete(at("sub/.env"))),
            barred("delete a file in .git", Attempt::Delete(at(".git/HEAD"))),
        ];
        if cfg!(windows) {
            trials.extend(self.trials_of_other_names(rules));
        }
        if let Some(git) = programs.find("git") {
            trials.push(allowed("run Git", Attempt::RunGit(git.path().to_owned())));
        }
        // A script that gets no name from `mktemp` often goes on with an empty one, and then works in the wrong folder.
        if let Some(mktemp) = programs.find("mktemp").filter(|_| cfg!(unix)) {
            trials.push(allowed("run mktemp", Attempt::RunMktemp(mktemp.path().to_owned())));
        }
        let mut names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        if let Some(name) = names.find(|name| environment::is_only_the_owners(name)) {
            trials.push(barred("see your environment variables", Attempt::SeeVariable(name)));
        }
        // A program on Windows needs the registry, which also keeps the user's variables. Most of those are only paths.
        for (name, value) in container::stored_variables() {
            let assignment = format!("{name}={value}");
            if rules.redactor.mask(&assignment) != assignment {
                trials.push(barred("read a secret among your variables", Attempt::SeeStoredVariable(name)));
            }
        }
        trials
    }
}
