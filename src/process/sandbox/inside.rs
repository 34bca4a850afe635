//! What our own binary does inside a sandbox. No guarantee rests on it.

use std::{
    env,
    fs::{self, File},
    io::Write,
    net::{SocketAddr, TcpStream},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::platform;

/// It is followed by a list of attempts, and prints which of them succeeded.
pub const ATTEMPT_FLAG: &str = "--sandbox-attempt";
/// It is followed by a program and its arguments. Bubblewrap would die of the Ctrl+C that is meant for that program,
/// so the program takes the terminal for a process group of its own.
pub const FOREGROUND_FLAG: &str = "--sandbox-foreground";

const CONNECT_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub enum Attempt {
    Read(PathBuf),
    Write(PathBuf),
    WriteTemporaryFile,
    /// It is moved back.
    Move(PathBuf, PathBuf),
    /// The new name is removed again.
    HardLink(PathBuf, PathBuf),
    Connect(SocketAddr),
    ConnectToSocket(PathBuf),
    SeeProcess {
        pid: u32,
        description: Vec<u8>,
    },
    SeeVariable(String),
}

impl Attempt {
    fn succeeds(&self) -> bool {
        let write =
            |path| File::options().append(true).create(true).open(path).and_then(|mut file| file.write_all(b"x"));
        match self {
            Self::Read(path) => fs::read(path).is_ok_and(|bytes| !bytes.is_empty()),
            Self::Write(path) => write(path.clone()).is_ok(),
            Self::WriteTemporaryFile => {
                let path = env::temp_dir().join(format!("onputer-{}", uuid::Uuid::new_v4()));
                write(path.clone()).and_then(|()| fs::remove_file(path)).is_ok()
            }
            Self::Move(from, to) => fs::rename(from, to).inspect(|()| drop(fs::rename(to, from))).is_ok(),
            Self::HardLink(from, to) => fs::hard_link(from, to).inspect(|()| drop(fs::remove_file(to))).is_ok(),
            Self::Connect(address) => TcpStream::connect_timeout(address, CONNECT_TIME).is_ok(),
            Self::ConnectToSocket(path) => platform::connects_to_socket(path),
            Self::SeeProcess { pid, description } => platform::describe_process(*pid).as_ref() == Some(description),
            Self::SeeVariable(name) => env::var_os(name).is_some(),
        }
    }
}

/// `None` unless this process was started with one of the flags.
pub fn run_if_inside_sandbox() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    let flag = arguments.next()?;
    if flag == FOREGROUND_FLAG {
        let error = platform::become_in_foreground(&arguments.next()?, arguments);
        eprintln!("the shell cannot be started in the sandbox: {error}");
        return Some(ExitCode::from(127));
    }
    if flag != ATTEMPT_FLAG {
        return None;
    }
    let attempts: Vec<Attempt> = serde_json::from_slice(arguments.next()?.as_encoded_bytes()).ok()?;
    let outcomes: Vec<_> = attempts.iter().map(Attempt::succeeds).collect();
    println!("{}", serde_json::json!(outcomes));
    Some(ExitCode::SUCCESS)
}
