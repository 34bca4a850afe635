//! The trial of commands: each shell, a terminal, stopping a tree, and the sandbox.

use std::path::Path;
use std::{env, fs};

use onputer_base::access::Caller;
use onputer_base::error_code::ErrorCode;
use onputer_base::id::ProcessId;
use onputer_base::text::first_chars;
use onputer_base::{platform, secret};
use onputer_process::{Shell, Unavailable};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::files::{self, Recorded};
use super::report::Report;
use super::scratch_workspace::ScratchWorkspace;
use super::test_programs::{self, ANSWER, COMMAND, READY};
use crate::cli::probe::{self, Finding};

const SHELLS: [Shell; 6] = [Shell::Powershell, Shell::Pwsh, Shell::Cmd, Shell::Bash, Shell::Sh, Shell::Zsh];
const KOREAN: &str = "한글";
/// The code page of Korean Windows, and UTF-8. cmd writes only in the system's code page.
const CODE_PAGES_WITH_KOREAN: [u16; 2] = [949, 65001];
const WAIT_SECONDS: usize = 20;
const MAX_SHOWN_CHARS: usize = 300;

type Stage = fn(&ScratchWorkspace, Shell) -> Finding;

#[derive(Deserialize)]
struct CommandResult {
    process_id: ProcessId,
    state: String,
    exit_code: Option<i64>,
    output: String,
    #[serde(default)]
    sandboxed: bool,
}

impl CommandResult {
    fn describe(&self) -> String {
        let end = match self.exit_code {
            Some(code) => format!("exit code {code}"),
            None => self.state.clone(),
        };
        format!("it gave {:?}, {end}", first_chars(self.output.trim(), MAX_SHOWN_CHARS))
    }
}

pub fn try_all(
    report: &mut Report,
    scratch: &ScratchWorkspace,
    default_shell: Shell,
    confinable: Result<(), Unavailable>,
    interrupted: &CancellationToken,
) {
    let Some(shell) = try_shells(report, scratch, default_shell) else {
        return report.note("commands", "nothing more is tried until a shell works");
    };
    let stages: [(_, Stage); 3] = [("changes", changes), ("terminal", terminal), ("stop", tree)];
    for (name, stage) in stages {
        if interrupted.is_cancelled() {
            return;
        }
        report.stage(name, stage(scratch, shell));
    }
    match confinable {
        Ok(()) => {
            report.stage("sandbox", sandbox(scratch));
        }
        Err(cause) => report.note("sandbox", &format!("each guarded command will ask you, because {cause}")),
    }
}

/// Tries each shell, the default first, and gives the first that works.
fn try_shells(report: &mut Report, scratch: &ScratchWorkspace, default_shell: Shell) -> Option<Shell> {
    let others = SHELLS.into_iter().filter(|shell| *shell != default_shell.resolved());
    let mut working = None;
    for shell in [default_shell].into_iter().chain(others) {
        let name = shell.resolved().to_string();
        let lacks_korean = shell == Shell::Cmd
            && !platform::console_code_page().is_some_and(|page| CODE_PAGES_WITH_KOREAN.contains(&page));
        let word = if lacks_korean { "onputer" } else { KOREAN };
        let arguments = run_arguments(shell, &format!("echo {word}"));
        let finding = match scratch.call_as::<CommandResult>(Caller::OWNER, "run_command", arguments) {
            Err(error) if shell != default_shell && error.is(ErrorCode::ShellUnavailable) => continue,
            Err(error) if shell != default_shell && error.is(ErrorCode::UnusableFolder) => {
                report.note(&name, &error.message);
                continue;
            }
            Err(refusal) => Err(refusal.to_string()),
            Ok(ran) if ran.output.trim() != word || ran.exit_code != Some(0) => Err(ran.describe()),
            Ok(_) if lacks_korean => Ok("it runs a command; this system's code page has no Korean for it".to_owned()),
            Ok(_) => Ok("Korean output arrives whole".to_owned()),
        };
        let fix = if shell == default_shell { "or choose another with defaultShell" } else { "or take it off PATH" };
        let advise =
            |problem| format!("`echo {word}` failed: {problem}; repair {name} or the policy that blocks it, {fix}");
        if report.stage(&name, finding.map_err(advise)) && working.is_none() {
            working = Some(shell);
        }
    }
    working
}

fn run_arguments(shell: Shell, command: &str) -> Value {
    json!({"command": command, "shell": shell, "wait_seconds": WAIT_SECONDS})
}

fn quoted(shell: Shell, path: &Path) -> String {
    let path = path.to_string_lossy();
    match shell.resolved() {
        Shell::Cmd => format!("\"{path}\""),
        Shell::Powershell | Shell::Pwsh => format!("'{}'", path.replace('\'', "''")),
        _ => format!("'{}'", path.replace('\'', r"'\''")),
    }
}

/// Starts onputer itself in one of its roles, and waits until it is ready.
fn start_test_program(
    scratch: &ScratchWorkspace,
    shell: Shell,
    role: &str,
    has_terminal: bool,
) -> Result<CommandResult, String> {
    let program = quoted(shell, &env::current_exe().map_err(|error| error.to_string())?);
    let call = if matches!(shell.resolved(), Shell::Powershell | Shell::Pwsh) { "& " } else { "" };
    let command = format!("{call}{program} {COMMAND} {role}");
    let arguments = json!({
        "command": command,
        "shell": shell,
        "tty": has_terminal,
        "wait_for": READY,
        "wait_seconds": WAIT_SECONDS,
    });
    let ran: CommandResult = scratch.call("run_command", arguments)?;
    if ran.output.contains(READY) { Ok(ran) } else { Err(ran.describe()) }
}

fn changes(scratch: &ScratchWorkspace, shell: Shell) -> Finding {
    let made = scratch.folder.join("made.trial");
    let recorded: Recorded = scratch.call("run_command", run_arguments(shell, "echo x > made.trial"))?;
    if !made.exists() {
        return Err("a command cannot make a file here; check whether a virus scanner blocks the shell".to_owned());
    }
    files::undo(scratch, &recorded)?;
    if made.exists() {
        return Err("the undo left a file that a command had made; please report this".to_owned());
    }
    Ok("a file that a command made is taken back".to_owned())
}

fn terminal(scratch: &ScratchWorkspace, shell: Shell) -> Finding {
    let needs = if cfg!(windows) { "Windows 10 1809 or later" } else { "/dev/ptmx" };
    let advise = |problem| {
        format!(
            "{problem}; a terminal needs {needs}, and commands without `tty` do not. If you have that, please \
             report this"
        )
    };
    let started = start_test_program(scratch, shell, "terminal", true).map_err(advise)?;
    let input = format!("{KOREAN}\n");
    let answer = format!("{ANSWER}{KOREAN}");
    let arguments =
        json!({"process_id": started.process_id, "input": input, "wait_for": answer, "wait_seconds": WAIT_SECONDS});
    let typed: CommandResult = scratch.call("write_process", arguments)?;
    if typed.output.contains(&answer) {
        Ok("Korean is typed and read back".to_owned())
    } else {
        Err(advise(typed.describe()))
    }
}

fn tree(scratch: &ScratchWorkspace, shell: Shell) -> Finding {
    let lock = scratch.own_folder.join("held");
    let started =
        start_test_program(scratch, shell, &format!("parent {}", quoted(shell, &lock)), false).map_err(|problem| {
            format!("a command cannot start a child: {problem}; check whether a virus scanner blocks onputer")
        })?;
    let stopped: CommandResult =
        scratch.call("stop_process", json!({"process_id": started.process_id, "wait_seconds": WAIT_SECONDS}))?;
    if stopped.state == "stopped" && probe::holds_soon(|| !test_programs::is_held(&lock)) {
        Ok("a command ends with its detached child".to_owned())
    } else {
        Err(format!("the command is {}, and something of it may still run; please report this", stopped.state))
    }
}

fn sandbox(scratch: &ScratchWorkspace) -> Finding {
    let secret = secret::generate_short();
    let outside = scratch.own_folder.join("outside");
    let escaped = scratch.own_folder.join("escaped");
    for file in [&scratch.folder.join(".env"), &outside] {
        fs::write(file, &secret).map_err(|error| error.to_string())?;
    }
    let (shell, show, then) = if cfg!(windows) { (Shell::Cmd, "type", "&") } else { (Shell::Sh, "cat", ";") };
    let [to_read, to_write] = [&outside, &escaped].map(|path| quoted(shell, path));
    let command = format!("{show} .env > seen.trial {then} {show} {to_read} >> seen.trial {then} echo x > {to_write}");
    let guarded = scratch.guarded_caller().map_err(|error| error.to_string())?;
    let ran = scratch.call_as(guarded, "run_command", run_arguments(shell, &command));
    let ran: CommandResult = ran.map_err(|error| error.to_string())?;
    match fs::read_to_string(scratch.folder.join("seen.trial")) {
        Ok(seen) if ran.sandboxed && !seen.contains(&secret) && !escaped.exists() => {
            Ok("a guarded command writes here, and reaches neither .env nor the outside".to_owned())
        }
        Ok(_) => {
            Err("a guarded command got past the sandbox; give no chat guarded access, and please report this"
                .to_owned())
        }
        Err(_) => Err(format!("a guarded command cannot write here ({}); please report this", ran.describe())),
    }
}
