//! Starting at login, through the system's real entry, and opening the console of a server that runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use onputer_testkit::*;

use crate::oauth::{FORM, encode};

/// A copy of the program and a config, in a folder whose name needs quoting. Dropping it quits its server.
struct Installation {
    files: Sandbox,
    program: PathBuf,
    config: PathBuf,
}

impl Installation {
    fn new(files: Sandbox) -> Self {
        let folder = files.home.join("R&D (2) $가");
        fs::create_dir(&folder).unwrap();
        let config = folder.join("config.json");
        fs::copy(files.config(), &config).unwrap();
        Self { program: copy_of_program(&folder), config, files }
    }

    /// Programs are found only in the home's `bin`, and it has a desktop.
    fn on_the_desktop(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.files.isolated(program);
        if cfg!(unix) {
            command.env("PATH", self.files.home.join("bin")).env("DISPLAY", ":99").env_remove("SSH_CONNECTION");
        }
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.on_the_desktop(&self.program).arg("--config").arg(&self.config).args(arguments), "")
    }

    /// Turns autostart on, and gives the place of its entry.
    fn turn_on(&self) -> String {
        let on = self.run(&["autostart", "on"]);
        assert_eq!(on.code, Some(0), "{}", on.stderr);
        on.stdout.lines().last().unwrap().to_owned()
    }

    /// Has the entry run as the system would.
    fn log_in(&self, entry: &str) {
        let mut command = self.command_of(entry);
        assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
        wait_until("the server answers", || self.client().is_some());
    }

    #[cfg(windows)]
    fn command_of(&self, entry: &str) -> Command {
        use std::os::windows::process::CommandExt;
        let (key, name) = entry.rsplit_once('\\').unwrap();
        let key = windows_registry::CURRENT_USER.open(key.strip_prefix("HKEY_CURRENT_USER\\").unwrap()).unwrap();
        let line = key.get_string(name).unwrap();
        let (program, arguments) = line[1..].split_once("\" ").unwrap();
        let mut command = self.on_the_desktop(program);
        command.raw_arg(arguments);
        command
    }

    #[cfg(not(windows))]
    fn command_of(&self, entry: &str) -> Command {
        let mut command = self.on_the_desktop("/usr/bin/gio");
        command.args(["launch", entry]);
        command
    }

    /// A client of the server, if one runs.
    fn client(&self) -> Option<Client> {
        let run: Value = serde_json::from_slice(&fs::read(self.config.with_file_name("address.json")).ok()?).ok()?;
        std::net::TcpStream::connect(format!("127.0.0.1:{}", run["port"])).ok()?;
        Some(Client::new(&format!("http://127.0.0.1:{}", run["port"]), TOKEN))
    }

    fn quit_in_the_console(&self) {
        let client = self.client().unwrap();
        let signed_in = client.send("POST", "/console/sign-in", &[FORM], &format!("token={TOKEN}"));
        let cookie = ("cookie", signed_in.header("set-cookie").split(';').next().unwrap());
        let page = client.send("GET", "/console/settings", &[cookie], "").body;
        let csrf = &page.split_once("name=\"csrf\" value=\"").unwrap().1[..64];
        let answer = client.send("POST", "/console/settings/quit", &[FORM, cookie], &encode(json!({"csrf": csrf})));
        assert_has(&answer.body, &["onputer has quit"]);
        wait_until("the server has gone", || self.client().is_none());
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        self.run(&["autostart", "off"]);
        if let Some(client) = self.client() {
            client.send("POST", "/handover", &[("authorization", &format!("Bearer {TOKEN}"))], "");
        }
    }
}

fn copy_of_program(folder: &Path) -> PathBuf {
    let copy = folder.join(format!("onputer{}", std::env::consts::EXE_SUFFIX));
    fs::hard_link(program(), &copy).or_else(|_| fs::copy(program(), &copy).map(drop)).unwrap();
    copy
}

fn can_log_in() -> bool {
    cfg!(windows) || Path::new("/usr/bin/gio").exists()
}

#[test]
fn the_entry_starts_a_server_with_no_window() {
    require!(can_log_in(), "gio, which runs a desktop entry");
    let installation = Installation::new(Sandbox::new());
    assert_eq!(installation.run(&["autostart", "status"]).code, Some(1));
    let entry = installation.turn_on();
    assert_eq!(installation.turn_on(), entry);
    assert_eq!(installation.run(&["autostart", "status"]).code, Some(0));
    installation.log_in(&entry);
    let client = installation.client().unwrap();
    client.text("write_file", json!({"path": "가.txt", "content": "나"}));
    assert_eq!(installation.run(&["autostart", "start"]).code, Some(0));
    assert_has(&client.text("read_file", json!({"path": "가.txt"})), &["나"]);
    installation.quit_in_the_console();
    for _ in 0..2 {
        assert_eq!(installation.run(&["autostart", "off"]).code, Some(0));
    }
    assert_eq!(installation.run(&["autostart", "status"]).code, Some(1));
}

#[cfg(unix)]
#[test]
fn a_folder_and_a_network_that_come_late_are_waited_for() {
    require!(can_log_in(), "gio, which runs a desktop entry");
    let tunnel = crate::tunnels::StandIn::of("ngrok");
    let late = tunnel.files.home.join("늦은 폴더");
    tunnel.files.configure(json!({"roots": [late], "tunnel": "ngrok"}));
    tunnel.put("no-login", "");
    let installation = Installation::new(tunnel.files.clone());
    installation.log_in(&installation.turn_on());
    wait_until("the tunnel has failed", || !tunnel.starts().is_empty() && tunnel.running() == 0);
    tunnel.take_away("no-login");
    fs::create_dir(late).unwrap();
    let client = installation.client().unwrap();
    wait_until("the tunnel is up", || client.send("GET", "/health", &[("host", "tunnel.example")], "").status == 200);
    client.text("list_files", json!({}));
    let starts = tunnel.starts().len();
    tunnel.put("crash", "");
    wait_until("the tunnel is back", || tunnel.starts().len() > starts && tunnel.running() == 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_start_by_hand_opens_the_console_signed_in_and_hands_over_to_a_new_copy() {
    use std::os::unix::fs::PermissionsExt;
    let mut installation = Installation::new(Sandbox::new());
    let (opener, opened) = (installation.files.home.join("bin/xdg-open"), installation.files.home.join("opened"));
    installation.files.write("../bin/xdg-open", format!("#!/bin/sh\necho \"$1\" >> '{}'\n", opened.display()));
    fs::set_permissions(opener, fs::Permissions::from_mode(0o755)).unwrap();
    let entry = installation.turn_on();
    let start_by_hand = |installation: &Installation, count: usize| {
        let started = installation.run(&[]);
        assert_eq!((started.code, started.stdout.as_str()), (Some(0), ""), "{}", started.stderr);
        let links = || fs::read_to_string(&opened).unwrap_or_default();
        wait_until("the browser has a link", || links().lines().count() == count);
        let client = installation.client().unwrap();
        let path = links().lines().last().unwrap().strip_prefix(&client.origin).unwrap().to_owned();
        assert_has(client.send("GET", &path, &[], "").header("set-cookie"), &["onputer_console"]);
        fs::read_to_string(installation.config.with_file_name("address.json")).unwrap()
    };
    let first_run = start_by_hand(&installation, 1);
    assert_eq!(start_by_hand(&installation, 2), first_run);

    installation.program = installation.files.home.join("newer");
    fs::copy(program(), &installation.program).unwrap();
    assert_ne!(start_by_hand(&installation, 3), first_run);
    assert_has(&fs::read_to_string(entry).unwrap(), &["/newer\""]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_entry_that_the_desktop_has_switched_off_is_off() {
    let installation = Installation::new(Sandbox::new());
    let entry = installation.turn_on();
    fs::write(&entry, fs::read_to_string(&entry).unwrap() + "Hidden=true\n").unwrap();
    assert_has(&installation.run(&["autostart", "status"]).stdout, &["does not start"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_entry_names_the_folder_that_a_relative_password_file_is_in() {
    let files = Sandbox::new();
    files.configure(json!({"owngit": [{"root": files.root, "passwordFile": "password.txt"}]}));
    let installation = Installation::new(files);
    assert_has(&fs::read_to_string(installation.turn_on()).unwrap(), &["\"start\" \"/"]);
}

#[test]
fn a_copy_in_a_cache_does_not_become_the_entry() {
    let mut installation = Installation::new(Sandbox::new());
    for cache in [".npm/_npx/1a2b/node_modules", ".cache/uv/archive-v0/1a2b/bin"] {
        let folder = installation.files.home.join(cache);
        fs::create_dir_all(&folder).unwrap();
        installation.program = copy_of_program(&folder);
        assert_has(&installation.run(&["autostart", "on"]).stderr, &["is in a cache", "uv tool install"]);
        assert_has(&installation.run(&["autostart", "status"]).stdout, &["does not start"]);
    }
}
