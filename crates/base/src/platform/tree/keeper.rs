//! The keeper: a second run of our own binary, which stands between the server and one program.
//!
//! On Linux, every orphan below it becomes its child, so nothing that the program starts can leave the tree. It lives
//! for as long as anything in the tree does. Its standard input is a socket to the server, and when that closes, as it
//! does even if the server is killed, the keeper ends the tree.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitCode};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Signal, getpid, ioctl_tiocsctty, setpgid, setsid};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::FILTER_DESCRIPTOR;
use super::members::{KEEPER_ADOPTS_ORPHANS, MARK_VARIABLE, POLITE_SIGNALS, TreeIdentity};
use crate::platform::{NetworkNamespace, descriptors};

/// This is the keeper's whole command line. It names neither onputer nor the program, so that a `pkill -f` of either
/// spares the keeper.
pub const NAME: &str = "tree-keeper";
/// Once the server is gone, the programs have this long to clear up, for example for Git to remove its lock.
const GRACE: Duration = Duration::from_millis(500);
const KILLING_TIME: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What the server asks a keeper to start. The program gets the keeper's own environment.
#[derive(Serialize, Deserialize)]
pub struct StartRequest {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub folder: OsString,
    pub mark: String,
    /// Whether the program's standard input is a terminal, which then becomes the controlling one.
    pub has_terminal: bool,
    pub sandbox_filter: Option<Vec<u8>>,
}

/// The open files that come with a request.
struct ProgramFiles {
    streams: [OwnedFd; 3],
    network_entrances: Vec<OwnedFd>,
}

/// What a keeper tells the server. Each report is one line of JSON.
#[derive(Serialize, Deserialize)]
pub enum KeeperReport {
    /// The new process sends this itself, before it becomes the program, which may kill the keeper at once.
    Forked {
        pid: u32,
    },
    Started,
    NotStarted {
        code: Option<i32>,
        message: String,
    },
    /// `status` is as `wait` gives it.
    Exited {
        status: i32,
        has_descendants: bool,
    },
}

impl StartRequest {
    /// `streams` become the program's standard input, output and error.
    pub fn send(
        &self,
        mut socket: &UnixStream,
        streams: [OwnedFd; 3],
        network: Option<&NetworkNamespace>,
    ) -> io::Result<()> {
        let mut files = Vec::from(streams.each_ref().map(AsFd::as_fd));
        files.extend(network.into_iter().flat_map(NetworkNamespace::entrances));
        descriptors::send(socket, &files)?;
        socket.write_all((serde_json::to_string(self)? + "\n").as_bytes())
    }

    fn receive(socket: &UnixStream) -> io::Result<(Self, ProgramFiles)> {
        let mut files = descriptors::receive(socket)?;
        let network_entrances = files.split_off(files.len().min(3));
        let streams = files.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
        let mut line = String::new();
        BufReader::new(socket).read_line(&mut line)?;
        Ok((serde_json::from_str(&line)?, ProgramFiles { streams, network_entrances }))
    }
}

impl KeeperReport {
    fn send(&self, mut socket: &UnixStream) {
        if let Ok(line) = serde_json::to_string(self) {
            // If the server is gone, the thread that reads the socket deals with that.
            let _ = socket.write_all((line + "\n").as_bytes());
        }
    }
}

/// Gives `None` unless this process was started as a keeper.
pub fn run_if_keeper() -> Option<ExitCode> {
    if std::env::args_os().next()? != NAME {
        return None;
    }
    Some(if keep().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn keep() -> io::Result<()> {
    let socket = Arc::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
    let (request, files) = StartRequest::receive(&socket)?;
    let leader = match become_keeper().and_then(|()| start(&request, files, socket.clone())) {
        Ok(leader) => leader,
        Err(error) => {
            KeeperReport::NotStarted { code: error.raw_os_error(), message: error.to_string() }.send(&socket);
            return Err(error);
        }
    };
    KeeperReport::Started.send(&socket);

    let session = session_of(request.has_terminal, process::id(), leader);
    let tree = move |mark| TreeIdentity { keeper: Some(process::id()), session: while_kept(session), mark };
    let mark: &str = request.mark.leak();
    let from_server = socket.clone();
    thread::Builder::new().spawn(move || {
        let _ = io::copy(&mut &*from_server, &mut io::sink());
        end(&tree(mark));
        process::exit(0)
    })?;
    follow(leader, &tree(mark), request.sandbox_filter.is_some(), &socket)
}

/// A terminal hangs up on its programs when the first process of its session ends. So that is the keeper, and what the
/// leader starts in the background can outlive it.
pub fn session_of(has_terminal: bool, keeper: u32, leader: u32) -> u32 {
    if has_terminal { keeper } else { leader }
}

/// The program's session, if the tree has to be known by it while the keeper lives.
pub fn while_kept(session: u32) -> Option<u32> {
    if KEEPER_ADOPTS_ORPHANS { None } else { Some(session) }
}

fn become_keeper() -> io::Result<()> {
    // A session of its own takes the keeper out of the reach of Ctrl+C in the server's terminal.
    setsid()?;
    // The keeper must outlive these signals. A handler, unlike ignoring a signal, does not pass to the program, so the
    // program gets the default even under nohup.
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        rustix::thread::set_name(c"tree-keeper")?;
    }
    Ok(())
}

/// The program gets a group of its own, so `kill 0` does not reach the keeper.
fn start(request: &StartRequest, files: ProgramFiles, socket: Arc<UnixStream>) -> io::Result<u32> {
    let ProgramFiles { streams: [stdin, stdout, stderr], network_entrances } = files;
    if request.has_terminal {
        ioctl_tiocsctty(&stdin)?;
    }
    let mut command = Command::new(&request.program);
    command.args(&request.arguments).current_dir(&request.folder).stdin(stdin).stdout(stdout).stderr(stderr);
    if !KEEPER_ADOPTS_ORPHANS {
        command.env(MARK_VARIABLE, &request.mark);
    }
    let has_terminal = request.has_terminal;
    let filter = request.sandbox_filter.as_deref().map(prepare_descriptors).transpose()?;
    // SAFETY: this process has no other thread yet, so no lock is held at the fork.
    unsafe {
        command.pre_exec(move || {
            if has_terminal {
                take_foreground()?;
            } else {
                setsid()?;
            }
            NetworkNamespace::enter(&network_entrances)?;
            KeeperReport::Forked { pid: process::id() }.send(&socket);
            // The number was taken before `spawn` made its own pipe, so nothing that is still needed is closed.
            if let Some(filter) = &filter
                && libc::dup2(filter.as_raw_fd(), FILTER_DESCRIPTOR) < 0
            {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        });
    }
    Ok(command.spawn()?.id())
}

/// Keeps inherited files from the program, since one that the server's parent left open would be a way out of a
/// sandbox. Gives a pipe that holds the filter.
fn prepare_descriptors(filter: &[u8]) -> io::Result<io::PipeReader> {
    for entry in std::fs::read_dir("/dev/fd")? {
        if let Ok(descriptor @ FILTER_DESCRIPTOR..) = entry?.file_name().to_string_lossy().parse() {
            // SAFETY: this only sets a flag, and does nothing to a number that is not in use.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(filter)?;
    Ok(reader)
}

/// Gives this process a group of its own and makes that the terminal's foreground, as a shell does for a job.
pub fn take_foreground() -> io::Result<()> {
    // SAFETY: neither action is a handler, so no code of ours can come to run in one.
    let set_action = |signal, action| unsafe { libc::signal(signal, action) };
    setpgid(None, None)?;
    // Asking for the terminal from the background would suspend this process.
    set_action(libc::SIGTTOU, libc::SIG_IGN);
    rustix::termios::tcsetpgrp(io::stdin(), getpid())?;
    set_action(libc::SIGTTOU, libc::SIG_DFL);
    // After Ctrl+Z there would be no shell to resume it. A shell that it starts resets this for its own jobs.
    set_action(libc::SIGTSTP, libc::SIG_IGN);
    Ok(())
}

/// Reaps whatever ends, until nothing is left.
#[cfg(target_os = "linux")]
fn follow(leader: u32, tree: &TreeIdentity<'_>, is_sandbox: bool, socket: &UnixStream) -> io::Result<()> {
    use rustix::process::{WaitOptions, wait};

    /// Bubblewrap usually ends within this time, which spares a look at the whole process table.
    const SANDBOX_EXIT_TIME: Duration = Duration::from_millis(4);

    let has_children = || loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    };
    // Bubblewrap's own first process outlasts the program for a moment, and is no descendant to report.
    let has_descendants = || {
        let began = Instant::now();
        while has_children() {
            if !is_sandbox || (began.elapsed() > SANDBOX_EXIT_TIME && tree.members().len() > 1) {
                return true;
            }
            thread::sleep(SANDBOX_EXIT_TIME / 20);
        }
        false
    };
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid.as_raw_pid().cast_unsigned() == leader => {
                KeeperReport::Exited { status: status.as_raw(), has_descendants: has_descendants() }.send(socket);
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(Errno::CHILD) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
    }
}

/// The leader is left a zombie until the end, so that its session's number cannot pass to a stranger.
#[cfg(not(target_os = "linux"))]
fn follow(leader: u32, tree: &TreeIdentity<'_>, _: bool, socket: &UnixStream) -> io::Result<()> {
    use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

    const LINGER_INTERVAL: Duration = Duration::from_millis(500);
    let leader = Pid::from_raw(leader.cast_signed()).ok_or(Errno::SRCH)?;
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    let ended = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(leader), options))?.ok_or(Errno::CHILD)?;
    let status = ended.terminating_signal().unwrap_or_else(|| ended.exit_status().unwrap_or_default() << 8);
    let mut has_descendants = !tree.members().is_empty();
    KeeperReport::Exited { status, has_descendants }.send(socket);
    while has_descendants {
        thread::sleep(LINGER_INTERVAL);
        has_descendants = !tree.members().is_empty();
    }
    Ok(())
}

fn end(tree: &TreeIdentity<'_>) {
    let began = Instant::now();
    let mut has_members = tree.signal(POLITE_SIGNALS);
    while has_members && began.elapsed() < KILLING_TIME {
        thread::sleep(POLL_INTERVAL);
        has_members = if began.elapsed() < GRACE { !tree.members().is_empty() } else { tree.signal(&[Signal::KILL]) };
    }
}
