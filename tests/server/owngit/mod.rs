//! OwnGit, against the stand-in.

mod command_line;
mod daemon;
mod exchanges;
pub mod stdio;
mod transport;

use std::path::Path;

use onputer_testkit::owngit::{Fault, Generation, PASSWORD, StandIn};
use onputer_testkit::*;

pub use onputer_testkit::owngit as stand_in;

/// Wine has no Git, and cannot keep the access list that OwnGit demands.
fn can_run() -> bool {
    has_program("git")
}

fn write_secret(path: &Path, text: &str) {
    std::fs::write(path, text).unwrap();
    #[cfg(unix)]
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    #[cfg(windows)]
    {
        let grant = format!("{}:F", std::env::var("USERNAME").unwrap());
        let sweep = ["/remove:g", "*S-1-5-18", "*S-1-5-32-544"];
        std::process::Command::new("icacls")
            .arg(path)
            .args(["/inheritance:r", "/grant:r", &grant])
            .args(sweep)
            .output()
            .unwrap();
    }
}

/// A clone of the stand-in's `demo`, with `password` and `token` files beside it.
pub struct Project {
    pub files: Sandbox,
    remote: StandIn,
    token: String,
}

impl Project {
    pub fn new(generation: Generation, command: &str) -> Self {
        let (files, remote) = (Sandbox::empty(), StandIn::start(generation));
        let token = remote.issue_token();
        for (name, secret) in [("password", PASSWORD), ("token", &token)] {
            write_secret(&files.home.join(name), &format!("owngit-server: {}\n{secret}\n", remote.address));
        }
        files.write(
            ".owngit/checks.json",
            json!({"version": 1, "events": {"push": {}}, "checks": [{"name": "단위", "command": command}]}).to_string(),
        );
        files.commit("first");
        files.git(&["remote", "add", "origin", &format!("{}/git/demo.git", remote.address)]);
        files.git(&["push", "-q", "origin", "main"]);
        Self { files, remote, token }
    }

    pub fn serve(&self, entry: Value) -> Server {
        let usual = json!({"root": self.files.root, "passwordFile": "~/password", "credentialFile": "~/token", "acceptInsecureHttp": true});
        self.files.configure(json!({"owngit": [with(usual, entry)]}));
        Server::on(&self.files)
    }

    /// Commits a file on a branch and pushes it. Returns the commit's id.
    pub fn push(&self, branch: &str, path: &str, content: &str) -> String {
        self.files.git(&["checkout", "-q", "-B", branch]);
        self.files.write(path, content);
        let commit = self.files.commit(path);
        self.files.git(&["push", "-q", "origin", branch]);
        commit
    }

    fn command(&self, words: &str) -> std::process::Command {
        let secret =
            if words.starts_with("check") { "--credential-file=../token" } else { "--password-file=../password" };
        let mut command = self.files.onputer();
        command
            .current_dir(&self.files.root)
            .arg("owngit")
            .args(words.split(' '))
            .args([secret, "--accept-insecure-http"]);
        command
    }

    pub fn run(&self, words: &str) -> Run {
        Run::of(&mut self.command(words), "")
    }

    pub fn new_task(&self) -> String {
        text(&self.run("check task new").json()["task"]["id"]).to_owned()
    }

    fn inject(&self, path_end: &str, fault: Fault, times: usize) {
        self.remote.state().faults.extend(std::iter::repeat_n((path_end.to_owned(), fault), times));
    }

    fn request_count(&self) -> usize {
        self.remote.state().requests.len()
    }
}
