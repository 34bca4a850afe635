use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{env, thread};

use parking_lot::Mutex;
use serde_json::Value;

use crate::{Client, Sandbox, TOKEN, wait_until};

/// All that the TypeScript SDK, and so Claude Desktop, passes on to a server that it starts.
const SDK_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PROCESSOR_ARCHITECTURE",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
        "PROGRAMFILES",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

/// What the test has set stays too, as does the `env` in a client's config.
fn keep_only_sdk_variables(command: &mut Command) {
    let set: Vec<_> =
        command.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
    let inherited = SDK_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?)));
    command.env_clear().envs(inherited).envs(set);
}

impl Sandbox {
    /// The binary, as a client that is built on the TypeScript SDK starts it.
    pub fn onputer_under_sdk(&self) -> Command {
        let mut command = self.onputer();
        keep_only_sdk_variables(&mut command);
        command
    }
}

pub struct Server {
    pub files: Sandbox,
    /// Standard output, up to the ready line.
    pub banner: String,
    /// What has followed that.
    output: Arc<Mutex<String>>,
    client: Client,
    child: Child,
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Server {
    pub fn start() -> Self {
        Self::on(&Sandbox::new())
    }

    pub fn with(config: Value) -> Self {
        let files = Sandbox::empty();
        files.configure(config);
        Self::on(&files)
    }

    pub fn on(files: &Sandbox) -> Self {
        Self::launch(files, &mut files.onputer())
    }

    pub fn launch(files: &Sandbox, command: &mut Command) -> Self {
        if env::var_os("ONLY_SDK_VARIABLES").is_some() {
            keep_only_sdk_variables(command);
        }
        let log = File::create(files.home.join("log")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let (mut stdout, mut banner) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        while !banner.contains("onputer ready at ") && stdout.read_line(&mut banner).unwrap() > 0 {}
        let origin = banner.split_once("ready at ").and_then(|(_, url)| url.trim().strip_suffix("/mcp"));
        let output = Arc::<Mutex<String>>::default();
        let written = output.clone();
        thread::spawn(move || stdout.lines().map_while(Result::ok).for_each(|line| *written.lock() += &(line + "\n")));
        let client = Client::new(origin.unwrap_or_default(), TOKEN);
        let server = Self { files: files.clone(), client, banner, output, child };
        assert!(!server.origin.is_empty(), "the server did not start: {}", server.log());
        server
    }

    /// Makes a connection to the first workspace, and gives its client and its id.
    pub fn connect(&self, access: &str) -> (Client, String) {
        let root = self.files.root.to_str().unwrap();
        let added = self.files.run(&["connections", "add", "--name", "대화", "--access", access, "--workspace", root]);
        assert_eq!(added.code, Some(0), "{}", added.stderr);
        let listed = self.files.run(&["connections", "list", "--json"]).json();
        let id = &listed["connections"].as_array().unwrap().last().unwrap()["id"];
        (Client::new(&self.origin, added.stdout.trim()), super::text(id).to_owned())
    }

    /// Replaces the config, and waits until the server has taken it. Something in it must have changed.
    #[track_caller]
    pub fn reconfigure(&self, keys: Value) {
        let changes = || self.log().matches("Now in force: ").count();
        let before = changes();
        self.files.configure(keys);
        wait_until("the server has taken its config", || changes() > before);
    }

    pub fn output(&self) -> String {
        self.output.lock().clone()
    }

    #[track_caller]
    pub fn output_once_it_has(&self, part: &str) -> String {
        wait_until(&format!("the output has {part:?}"), || self.output().contains(part));
        self.output()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.files.home.join("log")).unwrap()
    }

    /// The log is written in the background.
    #[track_caller]
    pub fn log_once_it_has(&self, part: &str) -> String {
        wait_until(&format!("the log has {part:?}"), || self.log().contains(part));
        self.log()
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    /// Kills it, since nothing acknowledged may depend on a clean end.
    pub fn restart(&mut self) {
        self.kill();
        *self = Self::on(&self.files);
    }

    #[cfg(unix)]
    pub fn end_with(&mut self, signal: rustix::process::Signal) -> Option<i32> {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap().code()
    }

    #[cfg(unix)]
    /// Waits until the server has noted that its running commands are still alive, after all that they have written so far.
    pub fn wait_for_a_pulse(&self, busy_workspaces: usize) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos();
        let is_later = |pulse: &Vec<u8>| {
            let beat = serde_json::from_slice::<Value>(pulse).unwrap_or_default();
            beat["alive_at"].as_u64().is_some_and(|alive_at| u128::from(alive_at) > now)
        };
        let folder = self.files.history().join("pulses");
        super::wait_until("there is a pulse", || {
            let pulses = if folder.exists() { Sandbox::files_in(&folder) } else { Default::default() };
            pulses.len() == busy_workspaces && pulses.values().all(is_later)
        });
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The pages of the binary are left out. They are most of a debug build's memory, and no job's doing.
    #[cfg(target_os = "linux")]
    pub fn peak_memory_mib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let kib = |key| status.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap();
        kib("VmHWM:").saturating_sub(kib("RssFile:")) / 1024
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A clean end takes the test's commands with it.
        #[cfg(unix)]
        if let Ok(None) = self.child.try_wait() {
            self.end_with(rustix::process::Signal::TERM);
        }
        self.kill();
    }
}
