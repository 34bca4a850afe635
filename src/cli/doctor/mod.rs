//! `onputer doctor`: each stage between the config and a chat, with the fix for what fails. It changes nothing.

use std::{
    fs,
    net::TcpListener,
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::{
    Failure, address,
    probe::{self, Finding},
};
use crate::services::integrations;
use crate::{
    approval::Memory,
    config::{Config, ConfigFile},
    history::inspect,
    language_server::{Family, Finder},
    oauth::{Offer, Store},
    owngit::operations::{CheckTaskList, Operation, RepositoryShow},
    platform,
    process::{self, Launch, Manner, ProcessError, Programs, Sandbox, Shell, Streams},
    redact::Redactor,
    services::{Integration, OwnFiles},
    text::printable,
};

const PROGRAM_TIME: Duration = Duration::from_secs(20);
const MAX_OUTPUT_BYTES: usize = 64 * 1024;

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    /// Says whether the stage passed.
    fn stage(&mut self, name: &str, finding: Finding) -> bool {
        let (mark, text) = finding.as_ref().map_or_else(|problem| ("FAIL", problem), |seen| ("ok", seen));
        say!("{mark:4}  {name:8}  {}", printable(text));
        self.failures += usize::from(finding.is_err());
        finding.is_ok()
    }
}

pub fn run(file: Result<ConfigFile, Failure>) -> ExitCode {
    let mut report = Report::default();
    match file.and_then(|file| Ok((super::existing(&file)?, file))) {
        Ok((config, file)) => examine(&mut report, config, &file),
        Err(error) => drop(report.stage("config", Err(error.to_string()))),
    }
    match report.failures {
        0 => say!("\nEverything works."),
        count => say!("\nProblems: {count}. Fix the first, then run this again."),
    }
    u8::from(report.failures > 0).into()
}

fn examine(report: &mut Report, mut config: Config, file: &ConfigFile) {
    let store = Store::in_folder(file.folder());
    let notes = [file.path.display().to_string()].into_iter().chain(file.warnings()).collect::<Vec<_>>().join("; ");
    let memory = Memory::in_folder(file.folder());
    let stored = store.read().and_then(|_| memory.read());
    report.stage("config", stored.map(|_| notes).map_err(|error| error.to_string()));
    for root in &config.roots {
        let failed =
            |error| format!("{} cannot be read ({error}); change it with `onputer --workspaces`", root.display());
        report.stage("root", fs::read_dir(root).map(|_| root.display().to_string()).map_err(failed));
    }
    let ([oauth, _], [approvals, _]) = (store.files(), memory.files());
    report.stage(
        "privacy",
        privacy(&[file.path.clone(), file.connection_path(), config.history_dir.clone(), oauth, approvals]),
    );
    // A server for stdio clients takes any port if its own is taken.
    if config.port == 0 || (address::was_for_stdio(file) && crate::history::is_in_use(&config.history_dir)) {
        config.port = address::last_port(file).unwrap_or_default();
    }
    let is_listening = probe::is_onputer(&config.local_origin());
    report.stage(
        "port",
        if is_listening { Ok(format!("onputer is listening on {}", config.port)) } else { free_port(&config) },
    );
    report.stage("history", history(&config));
    let programs = Programs::outside(config.root_paths());
    report.stage("git", git(&programs));
    report.stage(
        "shell",
        if config.allow_commands { shell(config.default_shell, &programs) } else { Ok("commands are off".to_owned()) },
    );
    // Guarded connections work without one, so its lack is no failure.
    match Sandbox::new(OwnFiles::of(&config, file).sandbox_rules(&config, &programs, Redactor::new([]).into())).check()
    {
        Ok(()) => drop(report.stage("sandbox", Ok("every guarantee held in a trial".to_owned()))),
        Err(cause) => {
            say!("      sandbox   {}", printable(&format!("each guarded command will ask you, because {cause}")))
        }
    }
    if config.allow_commands && !config.read_only {
        language_servers(&Finder { programs: programs.clone(), choices: config.language_servers.clone() });
    }
    let absent = || Err("onputer is not running; start it, and run this again in another window".to_owned());
    report.stage("server", if is_listening { probe::call(&config.local_origin(), &config) } else { absent() });
    let (wanted, config) = (config.tunnel, address::with_last_tunnel(config, file));
    let problem = address::last_tunnel(file).and_then(|record| record.problem);
    match (is_listening, problem, &config.public_url) {
        (false, ..) => match wanted.0.map(|provider| provider.find(&programs)) {
            Some(Err(lack)) => drop(report.stage("tunnel", Err(lack.to_string()))),
            Some(Ok(_)) | None => say!("      tunnel    not tried until the server runs"),
        },
        (true, Some(problem), _) => drop(report.stage("tunnel", Err(problem))),
        (true, None, Some(public)) => drop(report.stage("tunnel", probe::call(public, &config))),
        (true, None, None) if address::last_tunnel(file).is_some() => {
            report.stage("tunnel", Ok("its client runs; only ChatGPT itself can call through it".to_owned()));
        }
        (true, None, None) => say!("      tunnel    there is none; a web chat needs one, such as --tunnel cloudflared"),
    }
    // A file that cannot be read has been reported with the config.
    let offer = Offer::of(&config);
    for grant in store.connections(Timestamp::now()).unwrap_or_default() {
        if let Some(ailment) = offer.ailment(&grant) {
            let fix = "`onputer connections prune` removes all that are dead";
            report.stage("chat", Err(format!("connection {} ({}) is dead. {ailment} {fix}", grant.id, grant.name)));
        }
    }
    for entry in integrations::open(&config, &Vec::from_iter(0..config.roots.len()), &programs) {
        report.stage("owngit", owngit(&entry));
    }
}

/// Nobody needs them all, so the lack of one is no failure.
fn language_servers(finder: &Finder) {
    for family in Family::ALL {
        let finding = finder.try_out(family).unwrap_or_else(|lack| lack);
        say!("      language  {}", printable(&format!("{}: {finding}", family.title())));
    }
}

fn privacy(paths: &[PathBuf]) -> Finding {
    let problems = paths
        .iter()
        .filter(|path| path.exists())
        .filter_map(|path| Some(format!("{} {}", path.display(), platform::check_privacy_at(path).err()?)));
    match Vec::from_iter(problems) {
        problems if problems.is_empty() => {
            Ok("only you can read the config, connection.txt and the history".to_owned())
        }
        problems => Err(problems.join("; ")),
    }
}

fn free_port(config: &Config) -> Finding {
    let bound = TcpListener::bind((config.bind_address(), config.port));
    bound.map(|_| format!("{} is free", config.port)).map_err(|error| {
        format!(
            "cannot listen on {}:{} ({error}); close the program that has it, or choose another with --port",
            config.host, config.port
        )
    })
}

fn history(config: &Config) -> Finding {
    let folder = &config.history_dir;
    let verdict = inspect::verify(folder, false).map_err(|error| error.to_string())?;
    if let Some(damage) = verdict.damaged.first() {
        return Err(format!("{damage}; stop onputer and run `onputer history verify --quarantine`"));
    }
    let trial = folder
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(folder)
        .join(format!(".onputer-{}.tmp", uuid::Uuid::new_v4()));
    let (written, _) = (fs::write(&trial, "trial"), fs::remove_file(&trial));
    written.map_err(|error| {
        format!("{} cannot be written ({error}); free some space, or set historyDir", folder.display())
    })?;
    Ok(format!("{} tasks, all sound", verdict.tasks))
}

fn output(launch: Launch) -> Finding {
    let output = process::capture(&launch, Instant::now() + PROGRAM_TIME, MAX_OUTPUT_BYTES)
        .map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(format!("{}: {}", output.status, text(&output.stderr)))
    }
}

fn git(programs: &Programs) -> Finding {
    let version = match programs.find("git") {
        Some(git) => output(Launch::new(git, &std::env::temp_dir()).with_arguments(["--version"])),
        None => Err("it is not on PATH outside the workspaces".to_owned()),
    };
    version
        .map_err(|error| format!("Git does not run ({error}); install it from git-scm.com, which the Git tools need"))
}

fn shell(shell: Shell, programs: &Programs) -> Finding {
    // cmd has only the system's code page, which need not hold Korean.
    let word = if shell == Shell::Cmd { "onputer" } else { "한글" };
    let launch = Manner::new(shell, None, false).launch(&format!("echo {word}"), &std::env::temp_dir(), programs);
    let shell = shell.resolved();
    let echoed = match launch {
        Ok(launch) => output(Launch { streams: Streams::Separate, ..launch }),
        Err(ProcessError::ShellUnavailable { .. }) => {
            return Err(format!("{shell} is not on this computer; install it, or choose another with defaultShell"));
        }
        Err(error) => Err(error.to_string()),
    };
    match echoed {
        Ok(text) if text == word => Ok(format!("{shell} runs a command")),
        Ok(text) | Err(text) => Err(format!(
            "{shell} did not echo a word back (it gave {text:?}); check that it is installed and that no policy blocks it"
        )),
    }
}

fn owngit(entry: &Integration) -> Finding {
    let link = entry.link.as_ref().map_err(|error| format!("{error} [{}]", error.code))?;
    let requests = [
        ("passwordFile", RepositoryShow {}.request()),
        ("credentialFile", CheckTaskList { limit: None, before: None }.request()),
    ];
    for (key, request) in requests.into_iter().take(if link.has_token() { 2 } else { 1 }) {
        request.and_then(|request| link.send(&request)).map_err(|error| {
            format!("{}: {error} [{}]; check the entry's server, repository and {key}", link.server(), error.code)
        })?;
    }
    Ok(format!("{} answers for {}", link.server(), link.clone.folder.display()))
}
