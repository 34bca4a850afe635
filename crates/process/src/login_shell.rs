//! Asking the user's shell for the variables that its profiles set, which is where Unix keeps them.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use memchr::memmem;
use onputer_base::platform;

use crate::user_environment::Variables;
use crate::{Launch, Program, Programs, capture, desktop_session};

/// With this flag the binary prints its variables. Not every system's `env` can print a value that has a newline.
const PRINT_FLAG: &str = "--print-variables";
/// Profiles print greetings and farewells, so the variables stand between two of these.
const MARK: &[u8] = b"\0onputer-variables\0";
/// A profile may wait for ever, and a client gives up after a minute.
const SHELL_TIME: Duration = Duration::from_secs(8);
const MAX_OUTPUT_BYTES: usize = 4 * 1024 * 1024;
const AGENT_SOCKET: &str = "SSH_AUTH_SOCK";
/// These describe the shell that was asked, and not the user.
const OF_THE_SHELL: [&str; 5] = ["PWD", "OLDPWD", "SHLVL", "_", "PROCESS_TREE_ID"];

/// Runs the login shell, and so must be called on a blocking thread of the runtime.
pub fn variables_at_login(programs: &Programs) -> io::Result<Variables> {
    let usual_shell = if cfg!(target_os = "macos") { "/bin/zsh" } else { "/bin/sh" };
    let shell = env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or_else(|| usual_shell.into());
    let shell = Program::at(shell).ok_or_else(|| io::Error::other("SHELL is not a whole path"))?;
    let mut launch = Launch::new(shell, Path::new("/"));
    let of_session = desktop_session::variables(programs);
    for (name, value) in &of_session {
        if env::var_os(name).is_none() {
            launch = launch.with_variable(name, value);
        }
    }
    // A profile runs programs by name, so no folder on its `PATH` may be a workspace's.
    let launch =
        launch.with_variable("PATH", programs.search_path()).with_variable("ONPUTER_PROGRAM", env::current_exe()?);
    // Installers write into `.zshrc` and `.bashrc`, which only an interactive shell reads. But such a file may start
    // tmux or another shell and never come back, and then the login profiles are still worth having.
    let mut variables = ask(&launch, &["-l", "-i", "-c"]).or_else(|_| ask(&launch, &["-l", "-c"]))?;
    drop_ended_agent(&mut variables, of_session.get(AGENT_SOCKET));
    Ok(variables)
}

/// An SSH agent that a profile starts ends with the shell that was asked. The session's agent then takes its place.
fn drop_ended_agent(variables: &mut Variables, sessions_socket: Option<&String>) {
    let has_ended =
        |(name, socket): &(OsString, OsString)| name == AGENT_SOCKET && !platform::is_live_socket(socket.as_ref());
    if variables.iter().any(has_ended) {
        variables.retain(|(name, _)| name != AGENT_SOCKET && name != "SSH_AGENT_PID");
        variables.extend(sessions_socket.map(|socket| (AGENT_SOCKET.into(), socket.into())));
    }
}

fn ask(shell: &Launch, flags: &[&str]) -> io::Result<Variables> {
    let command = format!("exec \"$ONPUTER_PROGRAM\" {PRINT_FLAG}");
    let launch = shell.clone().with_arguments(flags).with_arguments([command]);
    let output = capture(&launch, Instant::now() + SHELL_TIME, MAX_OUTPUT_BYTES)?;
    // The shell's output is not quoted, since it may hold a secret.
    let remedy = "if its profile starts another shell, name that one as SHELL in the client's settings";
    parse(&output.stdout)
        .ok_or_else(|| io::Error::other(format!("the login shell gave none ({}); {remedy}", output.status)))
}

fn parse(output: &[u8]) -> Option<Variables> {
    let start = memmem::find(output, MARK)? + MARK.len();
    let length = memmem::find(&output[start..], MARK)?;
    let mut variables = Vec::new();
    for entry in output[start..start + length].split(|byte| *byte == 0) {
        let Some(equals) = memchr::memchr(b'=', entry) else { continue };
        let (name, value) = (OsStr::from_bytes(&entry[..equals]), OsStr::from_bytes(&entry[equals + 1..]));
        if !OF_THE_SHELL.iter().any(|known| name == *known) {
            variables.push((name.to_owned(), value.to_owned()));
        }
    }
    Some(variables)
}

/// Gives `None` unless this process was started by the shell that `variables_at_login` runs.
pub fn run_if_printing_variables() -> Option<ExitCode> {
    if env::args_os().nth(1)? != PRINT_FLAG {
        return None;
    }
    let mut output = MARK.to_vec();
    for (name, value) in env::vars_os() {
        output.extend([name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat());
    }
    output.extend(MARK);
    let written = io::stdout().write_all(&output).and_then(|()| io::stdout().flush());
    Some(if written.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
