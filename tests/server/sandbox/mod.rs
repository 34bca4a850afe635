//! The sandbox, for an ordinary user, on each test's own files and listeners. Every attempt that must fail is also made
//! by the owner, unconfined, where it must succeed.

mod allowed_work;
mod guarantees;
mod language_servers;
mod network;
mod private_files;
mod repositories;
mod trial;
mod unavailable;

use std::process::Command;

use onputer_testkit::*;

const SECRET: &str = "kept-from-commands";

/// Bubblewrap may be installed where the system does not let it work.
pub fn has_bubblewrap() -> bool {
    let mut bubblewrap = Command::new("bwrap");
    bubblewrap
        .args(["--unshare-user", "--ro-bind", "/", "/", "true"])
        .output()
        .is_ok_and(|output| output.status.success())
}

struct Guarded {
    server: Server,
    chat: Client,
}

impl Guarded {
    fn on(files: &Sandbox) -> Self {
        Self::with(files, &[])
    }

    /// The connection is given the first root. The server's user gets all that is in the home folder by now.
    fn with(files: &Sandbox, variables: &[(&str, &str)]) -> Self {
        let mut add = files.onputer();
        add.envs(variables.iter().copied());
        add.args(["connections", "add", "--name", "Chat", "--access", "guarded", "--workspace"]).arg(&files.root);
        let added = Run::of(&mut add, "");
        assert_eq!(added.code, Some(0), "{}", added.stderr);
        if rustix::process::geteuid().is_root() {
            files.sh(&format!("chown -hR 65534:65534 '{}'", files.home.display()));
        }
        let mut command = files.onputer_as_ordinary_user();
        command.env("PATH", "/usr/bin:/bin").env("LC_ALL", "C.UTF-8");
        command.envs(variables.iter().copied());
        let server = Server::launch(files, &mut command);
        Self { chat: Client::new(&server.origin, added.stdout.trim()), server }
    }

    #[track_caller]
    fn run(&self, command: &str) -> Value {
        let ran = self.chat.call("run_command", shell(command, ""));
        assert_eq!(ran["sandboxed"], true, "{ran}");
        ran
    }

    /// Gives its output.
    #[track_caller]
    fn can(&self, command: &str) -> String {
        let ran = self.run(command);
        assert_eq!(ran["exit_code"], 0, "{command}: {ran}");
        text(&ran["output"]).to_owned()
    }

    /// The owner then does it, so it has its effect after all.
    #[track_caller]
    fn cannot(&self, command: &str) {
        let ran = self.run(&format!("echo started; {command}"));
        assert_eq!(ran["state"], "failed", "{command}: {ran}");
        assert!(
            text(&ran["output"]).starts_with("started\n") && !text(&ran["output"]).contains(SECRET),
            "{command}: {ran}"
        );
        let control = self.server.in_workspace(0).call("run_command", shell(command, ""));
        assert_eq!(
            pick(&control, &["exit_code", "sandboxed"]),
            json!([0, false]),
            "the control of {command}: {control}"
        );
    }
}

/// A line of Python, as a command.
fn python(code: &str) -> String {
    format!("python3 -c 'import os, socket; {code}'")
}

fn can_run() -> bool {
    has_bubblewrap() && has_program("/usr/bin/python3")
}
