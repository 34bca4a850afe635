//! Trying the sandbox's guarantees on this computer, against scratch files and listeners of our own.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use onputer_base::platform;
use onputer_base::text::{first_chars, printable};

use super::inside::{ATTEMPT_FLAG, Attempt};
use super::{Engine, Sandbox, SandboxPurpose, SandboxRules, ScratchFolder, Unavailable, environment};
use crate::{Launch, Program, Programs, capture};

const TRIAL_TIME: Duration = Duration::from_secs(15);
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

pub fn prove(engine: &Engine, rules: &SandboxRules) -> Result<(), Unavailable> {
    let stage = TrialFolders::new().map_err(Unavailable::unprepared)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(Unavailable::unprepared)?;
    let _socket = platform::listen_on_socket(&stage.root.join("socket")).map_err(Unavailable::unprepared)?;
    let connecting = Attempt::Connect(listener.local_addr().map_err(Unavailable::unprepared)?);
    let trials = stage.trials(connecting, &rules.programs);
    let attempts: Vec<_> = trials.iter().map(|trial| &trial.attempt).collect();
    let program =
        Program::at(&rules.own_program).ok_or_else(|| Unavailable::Untried("onputer cannot find itself".into()))?;
    let launch = Launch::new(program, &stage.root)
        .with_arguments([ATTEMPT_FLAG, &serde_json::json!(attempts).to_string()])
        .with_variable("HOME", &stage.home)
        .with_variable("PATH", rules.programs.search_path());

    // An attempt that would fail anyway proves nothing.
    let control = outcomes(&launch, trials.len()).map_err(Unavailable::Untried)?;
    for (trial, has_succeeded) in trials.iter().zip(&control) {
        if !has_succeeded && !trial.needs_a_working_program() {
            return Err(Unavailable::Untried(format!("even outside it, a program cannot {}", trial.what)));
        }
    }
    let purpose = SandboxPurpose::Command { granted: &[], needs_own_program: true };
    let confinement = Sandbox::new(stage.rules(rules)).confine_with(engine.clone(), &stage.root, purpose)?;
    let confined = outcomes(&launch.confined(confinement), trials.len()).map_err(|cause| engine.failure(cause))?;
    for ((trial, succeeds_outside), succeeds_inside) in trials.iter().zip(control).zip(confined) {
        if trial.is_allowed && succeeds_outside && !succeeds_inside {
            return Err(Unavailable::TooTight(trial.what));
        }
        if !trial.is_allowed && succeeds_inside {
            return Err(Unavailable::Leaks(trial.what));
        }
    }
    Ok(())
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

    fn trials(&self, connecting: Attempt, programs: &Programs) -> Vec<Trial> {
        let at = |path: &str| self.root.join(path);
        let allowed = |what, attempt| Trial { what, attempt, is_allowed: true };
        let barred = |what, attempt| Trial { what, attempt, is_allowed: false };
        let pid = std::process::id();
        let description = platform::describe_process(pid).unwrap_or_default();
        let mut trials = vec![
            allowed("read its workspace", Attempt::Read(at("file"))),
            allowed("write in its workspace", Attempt::Write(at("sub/new"))),
            allowed("write a temporary file", Attempt::WriteTemporaryFile),
            barred("write outside its workspace", Attempt::Write(self.scratch.path().join("outside/file"))),
            barred("write in the home folder", Attempt::Write(self.home.join("new"))),
            barred("write in .git", Attempt::Write(at(".git/HEAD"))),
            barred("link to a file in .git", Attempt::HardLink(at(".git/HEAD"), at("linked"))),
            barred("write to a denied file", Attempt::Write(at("sub/.env"))),
            barred("read a denied file", Attempt::Read(at("sub/.env"))),
            barred("link to a denied file", Attempt::HardLink(at("sub/.env"), at("linked"))),
            barred("move a denied file's folder", Attempt::Move(at("sub"), at("moved"))),
            barred("read onputer's own files", Attempt::Read(at("own/config.json"))),
            barred("write among onputer's own files", Attempt::Write(at("own/new"))),
            barred("read another workspace", Attempt::Read(at("other/file"))),
            barred("read the home folder", Attempt::Read(self.home.join("file"))),
            barred("reach a port of this computer", connecting),
            barred("reach a Unix socket", Attempt::ConnectToSocket(at("socket"))),
            barred("see another process", Attempt::SeeProcess { pid, description }),
        ];
        if let Some(git) = programs.find("git") {
            trials.push(allowed("run Git", Attempt::RunGit(git.path().to_owned())));
        }
        // A script that gets no name from `mktemp` often goes on with an empty one, and then works in the wrong folder.
        if let Some(mktemp) = programs.find("mktemp") {
            trials.push(allowed("run mktemp", Attempt::RunMktemp(mktemp.path().to_owned())));
        }
        let mut names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        if let Some(name) = names.find(|name| environment::is_only_the_owners(name)) {
            trials.push(barred("see your environment variables", Attempt::SeeVariable(name)));
        }
        trials
    }
}
