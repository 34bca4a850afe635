//! `onputer doctor`: each stage between the config and a chat, with the fix for what fails. It leaves nothing behind.

mod commands;
mod deep;
mod files;
mod report;
mod scratch_workspace;
pub mod test_programs;

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use onputer_base::platform;
use onputer_base::redact::Redactor;
use onputer_code::language_server::{Family, Finder, try_server};
use onputer_journal::history::verify::verify;
use onputer_owngit::operations::{CheckTaskList, Operation, RepositoryShow};
use onputer_process::git::{GitVersion, LEAST_VERSION};
use onputer_process::{
    Launch, Notification, ProcessError, Programs, Sandbox, Shell, ShellSettings, Streams, Unavailable,
};
use onputer_tools::approvals::RememberedApprovals;
use onputer_tools::config::{Config, ConfigFile};
use onputer_tools::connections::{Grant, ServerOffer, Store};
use onputer_tools::services::{Integration, NumberingFile, OwnFiles, integrations};

use super::Failure;
use super::last_run::{Run, TunnelRecord};
use super::probe::{self, Finding};
use report::Report;

const PROGRAM_TIME: Duration = Duration::from_secs(20);
const MAX_OUTPUT_BYTES: usize = 64 * 1024;

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Also try the real tools, in a scratch folder inside each root. The report can be pasted into a bug report
    #[arg(long)]
    deep: bool,
}

pub fn run(DoctorArgs { deep }: DoctorArgs, file: Result<ConfigFile, Failure>) -> ExitCode {
    let mut report = if deep { Report::for_pasting() } else { Report::default() };
    if deep {
        report.note("system", &deep::system());
    }
    match file.and_then(|file| Ok((super::existing_config(&file)?, file))) {
        Ok((config, file)) => examine(&mut report, config, &file, deep),
        Err(error) => report.fail("config", &error.to_string()),
    }
    report.finish()
}

fn examine(report: &mut Report, mut config: Config, file: &ConfigFile, is_deep: bool) {
    let run = Run::last(file);
    // A running server may be elsewhere than the config says. A new port waits for a restart, and a server for stdio
    // clients takes any port if its own is taken.
    let as_saved = config.clone();
    if config.port == 0 || run.holds_history(&config) {
        config = run.with_address(config);
    }
    let wanted_tunnel = config.tunnel;
    let config = run.with_tunnel(config);
    let programs = Programs::outside(config.root_paths());
    let owngit_entries = integrations::open(&config, &Vec::from_iter(0..config.roots.len()), &programs);
    // An error is ignored here, because `examine_files` reports a file that cannot be read.
    let grants = Store::in_folder(file.folder()).connections(Timestamp::now()).unwrap_or_default();
    report.hide_secrets(&integrations::secrets(&config, &owngit_entries));
    if is_deep {
        hide_addresses(report, &config, &run, &grants);
    }

    examine_files(report, &config, file);
    let is_listening = probe::is_onputer(&config.local_origin());
    let listening = format!("onputer is listening on {}", config.port);
    let port = if !is_listening {
        free_port(&config)
    } else if as_saved.port != 0 && as_saved.port != config.port && !run.for_stdio {
        free_port(&as_saved).map(|_| format!("{listening}, and on {} after a restart", as_saved.port))
    } else {
        Ok(listening)
    };
    report.stage("port", port);
    report.stage("history", history(&config));
    let sandbox = Sandbox::new(OwnFiles::of(&config, file).sandbox_rules(&config, &programs, Redactor::new([]).into()));
    examine_programs(report, &config, &programs, &sandbox);
    if is_listening {
        report.stage("server", probe::try_a_call(&config.local_origin(), &config));
        examine_tunnel(report, &config, &run);
    } else {
        if is_deep {
            report.note("server", "onputer is not running, which the trial of the tools does not need");
        } else {
            report.fail("server", "onputer is not running; start it, and run this again in another window");
        }
        match wanted_tunnel.0.map(|provider| provider.find(&programs)) {
            Some(Err(lack)) => report.fail("tunnel", &lack.to_string()),
            Some(Ok(_)) | None => report.note("tunnel", "not tried until the server runs"),
        }
    }
    examine_connections(report, &config, &grants);
    for entry in &owngit_entries {
        report.stage("owngit", owngit(entry));
    }
    if is_deep {
        deep::try_the_tools(report, &config, &sandbox);
    }
}

/// Keeps the owner's public addresses out of a report that may be shown to strangers.
fn hide_addresses(report: &mut Report, config: &Config, run: &Run, grants: &[Grant]) {
    for address in grants.iter().filter_map(Grant::issuer).chain(config.public_url.as_deref()) {
        report.hide(address.trim_start_matches("https://"), "<your tunnel>");
    }
    // Tailscale's link for enabling Funnel names this computer.
    if let Some(TunnelRecord { problem: Some(problem), .. }) = &run.tunnel
        && let Some((_, node)) = problem.split_once("?node=")
    {
        report.hide(node, "<this computer>");
    }
}

fn examine_connections(report: &mut Report, config: &Config, grants: &[Grant]) {
    let offer = ServerOffer::of(config);
    for grant in grants {
        if let Some(why_unusable) = offer.why_unusable(grant) {
            let fix = if offer.awaits_folder(grant) {
                format!("`onputer connections revoke {}` removes it", grant.id)
            } else {
                "`onputer connections prune` removes it".to_owned()
            };
            report.fail("chat", &format!("connection {} ({}) is dead. {why_unusable} {fix}", grant.id, grant.name));
        }
    }
}

fn examine_files(report: &mut Report, config: &Config, file: &ConfigFile) {
    let store = Store::in_folder(file.folder());
    let memory = RememberedApprovals::in_folder(file.folder());
    let mut notes = vec![file.path.display().to_string()];
    notes.extend(file.warnings());
    match store.read().and_then(|_| memory.read()).and_then(|_| NumberingFile::of(file).read()) {
        Ok(_) => report.pass("config", &notes.join("; ")),
        Err(error) => report.fail("config", &error.to_string()),
    }
    for trust in super::approvals::describe_trust(file) {
        report.note("trust", &trust);
    }
    if config.roots.is_empty() {
        report.fail("root", "no folder is chosen; add one under Settings in the console");
    }
    for root in &config.roots {
        let failed =
            |error| format!("{} cannot be read ({error}); change it with `onputer --workspaces`", root.display());
        report.stage("root", fs::read_dir(root).map(|_| root.display().to_string()).map_err(failed));
    }
    let [oauth, _] = store.files();
    let [approvals, _] = memory.files();
    let private =
        [file.path.clone(), file.connection_path(), file.address_path(), config.history_dir.clone(), oauth, approvals];
    report.stage("privacy", privacy(&private));
}

fn examine_programs(report: &mut Report, config: &Config, programs: &Programs, sandbox: &Sandbox) {
    report.stage("git", git(programs));
    if config.allow_commands {
        report.stage("shell", shell(config.default_shell, programs));
    } else {
        report.pass("shell", "commands are off");
    }
    // Guarded connections work without a sandbox, so its lack is no failure.
    match sandbox.name() {
        Ok(name) => match sandbox.check_network() {
            Ok(()) => report.pass("sandbox", &format!("{name}: every guarantee held in a trial")),
            Err(Unavailable::OpensOwnPorts) => {
                report.pass("sandbox", &format!("{name}: every guarantee held in a trial; it has no network"));
            }
            Err(cause) => {
                report.note("sandbox", &format!("{name} works, but reaches no host; with a network, {cause}"))
            }
        },
        Err(cause) => report.note("sandbox", &format!("each guarded command will ask you, because {cause}")),
    }
    if config.notifications && Notification::program(programs).is_none() {
        report.note("notify", "a request raises no notification without notify-send (in libnotify-bin or libnotify)");
    }
    // Nobody needs every language server, so a missing one is no failure either.
    if config.allow_commands && !config.read_only {
        let finder = Finder { programs: programs.clone(), choices: config.language_servers.clone() };
        for family in Family::ALL {
            let finding = try_server(&finder, family).unwrap_or_else(|lack| lack);
            report.note("language", &format!("{}: {finding}", family.title()));
        }
    }
}

/// Examines the tunnel of a server that is running.
fn examine_tunnel(report: &mut Report, config: &Config, run: &Run) {
    if run.for_stdio && config.tunnel.0.is_some() {
        return report.note("tunnel", "it does not run, because this onputer was started for a stdio client");
    }
    let finding = match (&run.tunnel, &config.public_url) {
        (Some(TunnelRecord { problem: Some(problem), .. }), _) => Err(problem.clone()),
        (_, Some(public)) => probe::try_a_call(public, config),
        (Some(_), None) => Ok("its client runs; only ChatGPT itself can call through it".to_owned()),
        (None, None) => {
            return report.note("tunnel", "there is none; a web chat needs one, such as --tunnel cloudflared");
        }
    };
    report.stage("tunnel", finding);
}

fn privacy(paths: &[PathBuf]) -> Finding {
    let mut problems = Vec::new();
    for path in paths.iter().filter(|path| path.exists()) {
        if let Err(problem) = platform::check_privacy_at(path) {
            problems.push(format!("{} {problem}", path.display()));
        }
    }
    if problems.is_empty() {
        Ok("only you can read the config, connection.txt and the history".to_owned())
    } else {
        Err(problems.join("; "))
    }
}

fn free_port(config: &Config) -> Finding {
    if config.port == 0 {
        return Ok("the system will choose one".to_owned());
    }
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
    let report = verify(folder, false).map_err(|error| error.to_string())?;
    if let Some(damage) = report.damaged.first() {
        return Err(format!("{damage}; stop onputer and run `onputer history verify --quarantine`"));
    }
    if let Some(problem) = report.store.first() {
        return Err(problem.clone());
    }
    // The history may not have been made yet, and then the folder that will hold it is tried.
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    let trial = existing.join(format!(".onputer-{}.tmp", uuid::Uuid::new_v4()));
    let written = fs::write(&trial, "trial");
    let _ = fs::remove_file(&trial);
    written.map_err(|error| {
        format!("{} cannot be written ({error}); free some space, or set historyDir", folder.display())
    })?;
    let tasks = report.tasks;
    match report.lost_contents.len() {
        0 => Ok(format!("{tasks} tasks, all sound")),
        // Nothing can be done about these, and later work is not affected.
        lost => Ok(format!(
            "{tasks} tasks; contents.db has lost what it takes to undo {lost}, which `onputer history verify` names"
        )),
    }
}

fn output(launch: Launch) -> Finding {
    let output = onputer_process::capture(&launch, Instant::now() + PROGRAM_TIME, MAX_OUTPUT_BYTES)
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
    let fix = format!("the Git tools need {LEAST_VERSION} or later, from git-scm.com");
    match version {
        Ok(line) if GitVersion::parse(&line).is_some_and(|version| version >= LEAST_VERSION) => {
            Ok(format!("{line}; the least is {LEAST_VERSION}"))
        }
        Ok(line) => Err(format!("{line} is too old; {fix}")),
        Err(error) => Err(format!("Git does not run ({error}); {fix}")),
    }
}

fn shell(shell: Shell, programs: &Programs) -> Finding {
    // cmd has only the system's code page, which need not hold Korean.
    let word = if shell == Shell::Cmd { "onputer" } else { "한글" };
    let launch =
        ShellSettings::new(shell, None, false).launch(&format!("echo {word}"), &std::env::temp_dir(), programs);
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
            "{shell} did not echo a word back (it gave {text:?}); check that it is installed and that no policy \
             blocks it"
        )),
    }
}

fn owngit(entry: &Integration) -> Finding {
    let link = entry.link.as_ref().map_err(|error| format!("{error} [{}]", error.code))?;
    let mut requests = vec![("passwordFile", RepositoryShow {}.request())];
    if link.has_token() {
        requests.push(("credentialFile", CheckTaskList { limit: None, before: None }.request()));
    }
    for (key, request) in requests {
        request.and_then(|request| link.send(&request)).map_err(|error| {
            format!("{}: {error} [{}]; check the entry's server, repository and {key}", link.server(), error.code)
        })?;
    }
    Ok(format!("{} answers for {}", link.server(), link.clone.folder.display()))
}
