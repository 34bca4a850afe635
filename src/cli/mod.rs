//! The command line: the only code that prints, or takes settings from the environment.

/// As `println!`, but a closed pipe or terminal is no reason to panic.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($argument)*);
    }};
}

mod approval_notifier;
mod approval_prompt;
mod approvals;
mod autostart;
mod banner;
mod changes;
mod config_reload;
mod connections;
mod daemon;
mod doctor;
mod format;
mod history;
mod housekeeping;
mod language;
mod last_run;
mod log;
mod menu;
mod open_console;
mod owner;
mod owngit;
mod probe;
mod serve;
mod status_messages;
mod stdio;
mod token;
mod tunnel_runner;
mod workspace_ids;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use onputer_base::platform;
use onputer_base::text::printable;
use onputer_tools::config::{Config, ConfigFile};
use tokio_util::sync::CancellationToken;

const MAX_ASYNC_THREADS: usize = 4;
/// Each call takes a blocking thread, also while it waits. The rest are for signing in, the console and chores.
const MAX_BLOCKING_THREADS: usize = onputer_tools::MAX_CALLS + 256;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Lets a web chat or a local MCP client work on this computer. With no command, it serves.
#[derive(Parser)]
#[command(name = "onputer", version)]
struct Cli {
    /// The config file [default: $ONPUTER_CONFIG, else ~/.onputer/config.json]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    serve: serve::ServeArgs,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the tools to a client on standard input and output, such as Claude Desktop
    Stdio(stdio::StdioArgs),
    /// Open the console of the running server in the browser, signed in
    Console,
    /// Start at login, with no window
    #[command(subcommand)]
    Autostart(autostart::AutostartCommand),
    /// Find out why a client cannot connect; exits 1 on any problem
    Doctor(doctor::DoctorArgs),
    #[command(subcommand, hide = true, name = doctor::test_programs::COMMAND)]
    DoctorStandIn(doctor::test_programs::Role),
    /// Make, list, change and revoke the connections of chats and clients
    #[command(subcommand)]
    Connections(connections::ConnectionsCommand),
    /// See and answer what guarded connections ask to do
    #[command(subcommand)]
    Approvals(approvals::ApprovalsCommand),
    /// See and check what was done
    #[command(subcommand)]
    History(history::HistoryCommand),
    /// List the files that chats have changed, by tools and by commands
    Changes(changes::ChangesArgs),
    /// Take changes back, after a preview
    Undo(changes::UndoArgs),
    /// Manage the owner's token
    #[command(subcommand)]
    Token(token::TokenCommand),
    /// Checks and pull requests on an OwnGit server
    #[command(subcommand)]
    Owngit(owngit::OwnGitCommand),
}

pub fn run() -> ExitCode {
    if onputer_process::user_environment::lacks_windows_variables() {
        daemon::complete_environment(&onputer_process::Programs::default());
    }
    let result = match Cli::try_parse() {
        Ok(cli) => in_runtime(|| cli.run()),
        Err(error) if error.use_stderr() => usage_error(error.to_string().trim_start_matches("error: ").trim_end()),
        Err(help) => help.print().map(|()| ExitCode::SUCCESS).map_err(Failure::from),
    };
    result.unwrap_or_else(|error| {
        complain(&error.to_string());
        ExitCode::FAILURE
    })
}

/// Runs blocking code that can also wait for the runtime's work.
fn in_runtime(work: impl FnOnce() -> Result<ExitCode, Failure>) -> Result<ExitCode, Failure> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_ASYNC_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let result = {
        let _inside = runtime.enter();
        work()
    };
    // The runtime's threads are not waited for, because one may still be waiting for a line of input.
    runtime.shutdown_background();
    result
}

/// Reports arguments that cannot be parsed. For `onputer owngit` the report is JSON, like all of its output.
fn usage_error(message: &str) -> Result<ExitCode, Failure> {
    let understood = Cli::command().ignore_errors(true).try_get_matches().ok();
    let Some(command) = understood.as_ref().and_then(|matches| matches.subcommand_matches("owngit")) else {
        return Err(message.into());
    };
    Ok(owngit::fail(&onputer_owngit::Error::invalid_arguments(message), command.subcommand_name() == Some("mcp")))
}

fn complain(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "onputer: {}", lines.join("\n"));
}

/// A path as it is printed. Its control characters cannot act on the terminal.
fn printable_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// A token that is cancelled by Ctrl+C, or by any other signal to end. The signal no longer ends the process.
fn cancel_on_signal() -> std::io::Result<CancellationToken> {
    let signal = platform::shutdown_signal()?;
    let interrupted = CancellationToken::new();
    let guard = interrupted.clone().drop_guard();
    tokio::spawn(async move {
        signal.await;
        drop(guard);
    });
    Ok(interrupted)
}

impl Cli {
    fn run(mut self) -> Result<ExitCode, Failure> {
        use connections::ConnectionsCommand::{Add, Set};
        make_absolute(&mut self.serve.root)?;
        match &mut self.command {
            Some(Command::Connections(Add { workspace, .. } | Set { workspace, .. })) => make_absolute(workspace)?,
            Some(Command::Stdio(args)) => make_absolute(&mut args.root)?,
            _ => {}
        }
        match self.command {
            None => serve::run(self.serve, open_config(self.config)?),
            Some(_) if self.serve != serve::ServeArgs::default() => {
                Err("the flags for serving cannot go with a command".into())
            }
            Some(Command::Stdio(args)) => stdio::run(args, open_config(self.config)?),
            Some(Command::Console) => open_console::run(&open_config(self.config)?),
            Some(Command::Autostart(command)) => autostart::run(command, &open_config(self.config)?),
            Some(Command::History(command)) => history::run(command, &existing_config(&open_config(self.config)?)?),
            Some(Command::Changes(args)) => {
                open_config(self.config).and_then(|file| changes::list(args, existing_config(&file)?, &file))
            }
            Some(Command::Undo(args)) => {
                open_config(self.config).and_then(|file| changes::undo(args, existing_config(&file)?, &file))
            }
            Some(Command::Owngit(command)) => Ok(owngit::run(command)),
            Some(Command::Doctor(args)) => Ok(doctor::run(args, open_config(self.config))),
            Some(Command::DoctorStandIn(role)) => doctor::test_programs::run(role),
            Some(Command::Connections(command)) => connections::run(command, &open_config(self.config)?),
            Some(Command::Approvals(command)) => approvals::run(command, &open_config(self.config)?),
            Some(Command::Token(command)) => token::run(command, open_config(self.config)?),
        }
    }
}

/// Also changes the current directory, if a launcher names one: a launcher's config has paths relative to its
/// installation folder. So the paths in flags must have been made absolute by now.
fn open_config(flag: Option<PathBuf>) -> Result<ConfigFile, Failure> {
    let file = ConfigFile::load(&config_path(flag)?)?;
    if let Some(base) = std::env::var_os("ONPUTER_BASE") {
        std::env::set_current_dir(base)?;
    }
    workspace_ids::migrate(&file);
    Ok(file)
}

/// Makes the paths of flags absolute, before the current directory changes.
fn make_absolute(paths: &mut [PathBuf]) -> std::io::Result<()> {
    for path in paths {
        *path = std::path::absolute(onputer_base::platform::expand_home(path))?;
    }
    Ok(())
}

/// A `--root`, as the config will hold it.
fn existing_folder(root: &Path) -> Result<String, Failure> {
    match root.to_str() {
        Some(path) if root.is_dir() => Ok(path.to_owned()),
        _ => Err(format!("--root {} is not an existing folder", root.display()).into()),
    }
}

/// The path of the config. The current directory is never searched, since a cloned project could plant a config.
fn config_path(flag: Option<PathBuf>) -> Result<PathBuf, Failure> {
    let variable = std::env::var_os("ONPUTER_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
    let path = flag.or(variable).or_else(usual_config_path);
    Ok(onputer_base::platform::expand_home(&path.ok_or("there is no home folder; name the config file with --config")?))
}

fn usual_config_path() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".onputer").join("config.json"))
}

/// The checked config, for a command that must not create one.
fn existing_config(file: &ConfigFile) -> Result<Config, Failure> {
    if !file.exists() {
        let problem = "does not exist; start onputer once to create it. If you start it with a launcher, give this \
                       command to the launcher too; or use --config";
        return Err(file.error(problem.to_owned()).into());
    }
    Ok(file.check()?)
}
