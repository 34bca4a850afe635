//! The `run_command` tool.

use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use onputer_base::text::Charset;
use onputer_process::network::Host;
use onputer_process::{Launch, PlainCommand, Shell, ShellSettings, StartRequest};
use schemars::JsonSchema;
use serde::Deserialize;

use super::output_search::Search;
use super::own_tools;
use super::process_report::ProcessReport;
use super::process_wait::{DEFAULT_WAIT_SECONDS, Wait};
use super::recorded_launch::{self, Launched, Launching};
use crate::tool::call::{Clearance, Preview};
use crate::tool::schema::{PathText, number};
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Run a shell command as the user. Returns when it ends, or after `wait_seconds` (5 by default; pass 45 for tests and
/// builds) as "running": then follow it with read_process. Gives the exit code, the start and end of the output, and the
/// files that changed while it ran, which undo_changes takes back, Git included.
#[derive(Deserialize, JsonSchema)]
pub struct RunCommand {
    #[schemars(length(min = 1, max = 32000))]
    command: String,
    #[serde(default)]
    cwd: PathText,
    /// open_workspace names the default. sh is plain POSIX: for `source`, `[[` or `{a,b}` use bash.
    #[serde(default)]
    shell: Shell,
    /// It is ended then, so raise it for a server.
    #[serde(default = "number::<600>")]
    #[schemars(range(min = 1, max = 86400))]
    timeout_seconds: usize,
    #[serde(default = "number::<DEFAULT_WAIT_SECONDS>")]
    #[schemars(range(max = 45))]
    wait_seconds: usize,
    /// Return as soon as the output matches this regex.
    #[schemars(length(min = 1, max = 1000))]
    wait_for: Option<String>,
    /// Run it in a terminal, to answer prompts with write_process.
    #[serde(default)]
    tty: bool,
    stdin: Option<String>,
    /// Of the output and stdin, such as cp949. The default is UTF-8, or for cmd the system's.
    encoding: Option<Charset>,
    /// With guarded access: hosts that it needs from the sandbox, such as registry.npmjs.org. It asks the user.
    #[serde(default)]
    #[schemars(length(max = 20))]
    hosts: Vec<Host>,
    /// With guarded access: ask the user to let it run outside the sandbox.
    #[serde(default)]
    unconfined: bool,
}

/// A command whose arguments have been found to work.
struct Checked {
    cwd: PathBuf,
    search: Option<Search>,
    shell_settings: ShellSettings,
    stdin: Option<Vec<u8>>,
    launch: Launch,
}

impl RunCommand {
    fn check(&self, call: &Call<'_>) -> Result<Checked, ToolError> {
        let cwd = call.workspace.absolute(&call.workspace.resolve_folder(&self.cwd)?);
        let search = self.wait_for.as_deref().map(Search::new).transpose()?;
        let shell = if self.shell == Shell::Default { call.services.settings.default_shell } else { self.shell };
        let mut shell_settings = ShellSettings::new(shell, self.encoding, self.tty);
        if let Clearance::Sandboxed(confinement) = &call.clearance {
            shell_settings.is_sandboxed = true;
            shell_settings.lacks_something_new = confinement.hides_something_new();
            shell_settings.lacks_history = confinement.hides_history();
        }
        let stdin = self.stdin.as_deref().map(|text| shell_settings.first_input(text)).transpose()?;
        let mut command = self.command.clone();
        if let Clearance::UnderRules(plain) = &call.clearance {
            shell_settings.is_under_rule = true;
            command = plain.with_whole_paths();
        }
        let launch = shell_settings.launch(&command, &cwd, &call.services.programs)?;
        Ok(Checked { cwd, search, shell_settings, stdin, launch })
    }
}

impl Tool for RunCommand {
    const NAME: &'static str = "run_command";
    const PROFILE: Profile = Profile::COMMAND;
    type Output = ProcessReport;

    fn effects(&self) -> Effects {
        Effects::RunsCommand {
            is_unconfined: self.unconfined,
            shell: self.shell,
            has_terminal: self.tty,
            hosts: self.hosts.clone(),
        }
    }

    fn preview(&self, call: &Call<'_>) -> Result<Preview, ToolError> {
        let Checked { cwd, shell_settings, .. } = self.check(call)?;
        // In a terminal, a pager or an editor would run whatever the chat types.
        let plain_command =
            if self.tty { None } else { Some(PlainCommand::parse(&self.command, shell_settings.shell, &cwd)) };
        Ok(Preview {
            command: self.command.clone(),
            has_terminal: self.tty,
            wait_seconds: Some(self.wait_seconds),
            plain_command,
            cwd: Some(call.workspace.resolve_folder(&self.cwd)?.as_str().to_owned()),
            own_tool: own_tools::instead_of(&self.command),
            ..Preview::default()
        })
    }

    fn run(self, call: &mut Call<'_>) -> Result<ProcessReport, ToolError> {
        let Checked { cwd, search, shell_settings, stdin, mut launch } = self.check(call)?;
        let guard = call.clearance.guard();
        // The call gives the confinement up, so that it is cleared away as soon as the command is over.
        if let Clearance::Sandboxed(confinement) = mem::replace(&mut call.clearance, Clearance::Own) {
            launch = launch.confined(confinement);
        }
        let timeout = Duration::from_secs(self.timeout_seconds as u64);
        let start = |Launching { process_id: id, observer, .. }| {
            call.services.supervisor.launch(StartRequest { id, launch, shell_settings, stdin, timeout, observer })
        };
        let Launched { process_id, process, patience } =
            recorded_launch::launch(call, &self.command, guard, &cwd, self.wait_seconds, start)?;
        let task = &call.operation().task;
        let output = task.process(process_id)?.output_ref;
        let wait = Wait { task, output, process: Some(&process), position: 0, patience, typed: None };
        Ok(ProcessReport::new(task, process_id, wait.run(search)?, 0)?)
    }
}
