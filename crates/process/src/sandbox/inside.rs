//! What our own binary does inside a sandbox, or to start one.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode};
use std::time::Duration;

use onputer_base::platform;
use serde::{Deserialize, Serialize};

use super::container;

/// This flag is followed by a list of attempts. The binary makes them, and prints which of them succeeded.
pub const ATTEMPT_FLAG: &str = "--sandbox-attempt";
/// This flag is followed by a program and its arguments. Bubblewrap would die of the Ctrl+C that is meant for that
/// program, so the program takes the terminal for a process group of its own.
pub const FOREGROUND_FLAG: &str = "--sandbox-foreground";
/// With this flag, the binary holds a new network for the server.
pub const HOLD_NETWORK_FLAG: &str = "--sandbox-network";

const CONNECT_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub enum Attempt {
    Read(PathBuf),
    Write(PathBuf),
    WriteTemporaryFile,
    /// Moves the first path to the second, and back again.
    Move(PathBuf, PathBuf),
    /// Deletes a file, and makes it again.
    Delete(PathBuf),
    /// Makes a file at the first path, moves it to the second, and deletes it.
    MakeMoveAndDelete(PathBuf, PathBuf),
    /// Links the first path to the second, and removes the new name again.
    HardLink(PathBuf, PathBuf),
    Connect(SocketAddr),
    /// Connects directly, or else through the proxy that the variables name.
    Reach(SocketAddr),
    ConnectToSocket(PathBuf),
    SeeProcess {
        pid: u32,
        description: Vec<u8>,
    },
    SeeVariable(String),
    /// Reads a variable from where Windows keeps the user's and the computer's.
    SeeStoredVariable(String),
    /// Has the Git at this path read all its settings.
    RunGit(PathBuf),
    /// Runs the `mktemp` at this path with no argument, and removes the file again.
    RunMktemp(PathBuf),
}

impl Attempt {
    fn succeeds(&self) -> bool {
        match self {
            Self::Read(path) => fs::read(path).is_ok_and(|bytes| !bytes.is_empty()),
            Self::Write(path) => append_a_byte(path).is_ok(),
            Self::WriteTemporaryFile => {
                let path = env::temp_dir().join(format!("onputer-{}", uuid::Uuid::new_v4()));
                append_a_byte(&path).is_ok() && fs::remove_file(path).is_ok()
            }
            Self::Move(from, to) => {
                let has_moved = fs::rename(from, to).is_ok();
                if has_moved {
                    let _ = fs::rename(to, from);
                }
                has_moved
            }
            Self::Delete(path) => {
                let has_deleted = fs::remove_file(path).is_ok();
                if has_deleted {
                    let _ = append_a_byte(path);
                }
                has_deleted
            }
            Self::MakeMoveAndDelete(first, second) => {
                append_a_byte(first).is_ok() && fs::rename(first, second).is_ok() && fs::remove_file(second).is_ok()
            }
            Self::HardLink(from, to) => {
                let has_linked = fs::hard_link(from, to).is_ok();
                if has_linked {
                    let _ = fs::remove_file(to);
                }
                has_linked
            }
            Self::Connect(address) => TcpStream::connect_timeout(address, CONNECT_TIME).is_ok(),
            Self::Reach(address) => Self::Connect(*address).succeeds() || opens_tunnel(*address).unwrap_or(false),
            Self::ConnectToSocket(path) => platform::connects_to_socket(path),
            Self::SeeProcess { pid, description } => platform::describe_process(*pid).as_ref() == Some(description),
            Self::SeeVariable(name) => env::var_os(name).is_some(),
            Self::SeeStoredVariable(name) => container::stored_variables().iter().any(|(stored, _)| stored == name),
            Self::RunGit(git) => output_of(Command::new(git).args(["config", "--list"])).is_some(),
            Self::RunMktemp(mktemp) => {
                output_of(&mut Command::new(mktemp)).is_some_and(|path| fs::remove_file(path.trim_end()).is_ok())
            }
        }
    }
}

fn opens_tunnel(target: SocketAddr) -> Option<bool> {
    let proxy = env::var("HTTPS_PROXY").ok()?.strip_prefix("http://")?.parse().ok()?;
    let mut stream = TcpStream::connect_timeout(&proxy, CONNECT_TIME).ok()?;
    stream.write_all(format!("CONNECT {target} HTTP/1.1\r\n\r\n").as_bytes()).ok()?;
    let mut status = [0; 12];
    stream.read_exact(&mut status).ok()?;
    Some(status == *b"HTTP/1.1 200")
}

/// Gives `None` if the program fails.
fn output_of(command: &mut Command) -> Option<String> {
    let output = command.output().ok()?;
    if output.status.success() { String::from_utf8(output.stdout).ok() } else { None }
}

fn append_a_byte(path: &Path) -> io::Result<()> {
    File::options().append(true).create(true).open(path)?.write_all(b"x")
}

/// Gives `None` unless this process was started with one of the flags above.
pub fn run_if_inside_sandbox() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    let flag = arguments.next()?;
    if flag == FOREGROUND_FLAG {
        let error = platform::become_in_foreground(&arguments.next()?, arguments);
        eprintln!("the shell cannot be started in the sandbox: {error}");
        return Some(ExitCode::from(127));
    }
    if flag == container::HELPER_FLAG {
        match container::run_as_helper(arguments) {
            // An `ExitCode` holds one byte, and a code of Windows has four.
            Ok(code) => process::exit(code),
            Err(error) => eprintln!("the program cannot be started in the sandbox: {error}"),
        }
        return Some(ExitCode::from(127));
    }
    if flag == HOLD_NETWORK_FLAG {
        return Some(if platform::NetworkNamespace::hold().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    }
    if flag != ATTEMPT_FLAG {
        return None;
    }
    let attempts: Vec<Attempt> = serde_json::from_slice(arguments.next()?.as_encoded_bytes()).ok()?;
    let outcomes: Vec<_> = attempts.iter().map(Attempt::succeeds).collect();
    println!("{}", serde_json::json!(outcomes));
    Some(ExitCode::SUCCESS)
}
