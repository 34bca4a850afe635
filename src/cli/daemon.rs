//! Servers with no window: finding, starting and relieving them. One that starts at login runs until the owner quits
//! it, and one behind `onputer stdio` ends with its last client.
//!
//! Each client holds a shared lock on one file, which the system releases however the client ends. A server that was
//! started for them waits for that lock alone, and keeps it while it ends, so that a new client waits to start the
//! next.

use std::fs::{self, File};
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use onputer_base::platform;
use onputer_base::text::last_bytes;
use onputer_journal::history;
use onputer_process::{Launch, Program, Programs, user_environment, variables_at_login};
use onputer_tools::config::{Config, ConfigFile};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::last_run::Run;
use super::{Failure, probe};

/// How long a server may take to start, which includes verifying the history. Clients give up after a minute.
const START_TIME: Duration = Duration::from_secs(45);
const RETRY_INTERVAL: Duration = Duration::from_millis(20);
const REFUSED_INTERVAL: Duration = Duration::from_millis(500);
const HANDOVER_TIME: Duration = Duration::from_secs(10);
const MAX_QUOTED_LOG_BYTES: usize = 2000;

/// Opens a file and locks it. The lock lasts as long as the file is open.
fn locked(path: &Path, lock: fn(&File) -> io::Result<()>) -> Result<File, Failure> {
    let open = || {
        platform::create_private_folder(path.parent().unwrap_or(path))?;
        let file = platform::create_private_file(path)?;
        lock(&file).map(|()| file)
    };
    open().map_err(|error| format!("cannot lock {}: {error}", path.display()).into())
}

/// Counts this process as a client while the file is open. A server that was started for stdio clients runs for as long
/// as it has one.
pub fn count_as_client(file: &ConfigFile) -> Result<File, Failure> {
    locked(&file.clients_lock_path(), File::lock_shared)
}

/// Waits for this process's turn. While the file is open, no other stdio client changes the config or starts a server.
pub fn take_turn(file: &ConfigFile) -> Result<File, Failure> {
    locked(&file.start_lock_path(), File::lock)
}

/// The origin of this config's server. If there is none, one is started with these further flags. The caller must have
/// its turn.
pub fn find_or_start(config: &Config, file: &ConfigFile, flags: &[&str]) -> Result<String, Failure> {
    let deadline = Instant::now() + START_TIME;
    let mut started: Option<Child> = None;
    loop {
        let run = Run::last(file);
        let origin = run.origin(config);
        let status = if probe::is_onputer(&origin) { probe::ping(&origin, &config.token) } else { None };
        match status {
            Some(200) => return Ok(origin),
            Some(403) if run.holds_history(config) => {
                return Err(format!("the server refuses {origin}; add that host to allowedHosts in the config").into());
            }
            // Each refusal is a line in the server's log, so it is asked less often.
            Some(_) => thread::sleep(REFUSED_INTERVAL),
            None => thread::sleep(RETRY_INTERVAL),
        }
        let exit = match &mut started {
            Some(child) => child.try_wait()?,
            None => None,
        };
        let is_starting = started.is_some() && exit.is_none();
        if !is_starting {
            if run.holds_history(config) || history::is_in_use(&config.history_dir) {
                // Another server holds the history. It may be starting, ending, or about to notice a new token.
                started = None;
            } else if let Some(exit) = exit {
                return Err(format!("the server did not start ({exit}): {}", end_of_log(&file.stdio_log_path())).into());
            } else {
                complete_environment(&Programs::outside(config.root_paths()));
                started = Some(start(file, &[flags, &["--for-stdio"]].concat(), &file.stdio_log_path())?);
            }
        }
        if Instant::now() >= deadline {
            let fix = "run `onputer doctor`";
            return Err(format!("a server for this config runs, but does not answer at {origin}; {fix}").into());
        }
    }
}

/// Gives the programs that this process starts the variables that its client left out. Without them much still works,
/// so a failure is only reported.
pub fn complete_environment(programs: &Programs) {
    if let Err(error) = user_environment::complete(|| variables_at_login(programs)) {
        super::complain(&format!("commands get only this client's variables, since yours cannot be read: {error}"));
    }
}

/// Whether the server of that run still answers.
pub fn is_running(run: &Run, config: &Config) -> bool {
    run.holds_history(config) && probe::is_onputer(&run.origin(config))
}

/// Returns once a server runs that does not end with its stdio clients.
pub fn start_in_background(config: &Config, file: &ConfigFile) -> Result<(), Failure> {
    let is_up = || {
        let run = Run::last(file);
        !run.for_stdio && is_running(&run, config)
    };
    if is_up() {
        return Ok(());
    }
    // What starts at login has few of the variables that a terminal has, and commands need them.
    complete_environment(&Programs::outside(config.root_paths()));
    let log = file.background_log_path();
    let mut server = start(file, &["--background"], &log)?;
    let deadline = Instant::now() + START_TIME;
    while !is_up() {
        // Another start may have won the history, and is then about to answer.
        if let Some(exit) = server.try_wait()?
            && (Run::last(file).for_stdio || !history::is_in_use(&config.history_dir))
        {
            return Err(format!("the server did not start ({exit}): {}", end_of_log(&log)).into());
        }
        if Instant::now() >= deadline {
            return Err(format!("the server does not answer; see {}", log.display()).into());
        }
        thread::sleep(RETRY_INTERVAL);
    }
    Ok(())
}

fn start(file: &ConfigFile, flags: &[&str], log: &Path) -> Result<Child, Failure> {
    let program = Program::at(env::current_exe()?).ok_or("onputer cannot find itself")?;
    let folder = env::current_dir().unwrap_or_else(|_| file.folder().to_owned());
    let launch = Launch::new(program, &folder)
        .with_arguments(flags)
        .with_arguments(["--no-prompt", "--config"])
        .with_arguments([&file.path]);
    platform::replace_file(log, b"", platform::create_secret_file)?;
    Ok(launch.start_detached(File::options().append(true).open(log)?.into())?)
}

fn end_of_log(path: &Path) -> String {
    let log = fs::read(path).unwrap_or_default();
    last_bytes(String::from_utf8_lossy(&log).trim(), MAX_QUOTED_LOG_BYTES).to_owned()
}

/// Cancels `leave` once no stdio client is left. The server that `start` has started calls this.
pub fn leave_with_the_last_client(file: &ConfigFile, leave: CancellationToken) {
    let path = file.clients_lock_path();
    thread::spawn(move || {
        match locked(&path, File::lock) {
            Ok(lock) => std::mem::forget(lock),
            Err(error) => tracing::error!("{error}"),
        }
        leave.cancel();
    });
}

/// Ends a server that has no window, so that another can take its place and its stdio clients. The
/// turn that this gives must be kept until the new server answers, or those clients would start another.
pub fn relieve(config: &Config, file: &ConfigFile) -> Result<Option<File>, Failure> {
    let last = Run::last(file);
    if !last.for_stdio && !last.in_background {
        return Ok(None);
    }
    let turn = take_turn(file)?;
    let run = Run::last(file);
    let origin = run.origin(config);
    if is_running(&run, config) {
        let reply = probe::send(&origin, "/handover", Some(&config.token), Some(&json!({})), HANDOVER_TIME)?;
        if reply.status == 409 {
            return Err(reply.error().into());
        }
        // If it does not end, the start goes on to say that the port or the history is taken.
        probe::holds_soon(|| !run.holds_history(config));
    }
    Ok(Some(turn))
}
