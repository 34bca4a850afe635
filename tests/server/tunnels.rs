//! Managed tunnels, against the testkit's `tunnel-stand-in`. No real tunnel is ever on the `PATH` of these tests.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use onputer_testkit::*;

use crate::console::Browser;
use crate::oauth::{App, ISSUER, works};

const WITH_ADDRESS: [&str; 3] = ["cloudflared", "ngrok", "tailscale"];
const URL: &str = "https://tunnel.example/compact/mcp";

pub struct StandIn {
    pub files: Sandbox,
    folder: PathBuf,
}

impl StandIn {
    fn not_installed() -> Self {
        let files = Sandbox::new();
        files.write("../bin/host", "tunnel.example");
        Self { folder: files.home.join("bin"), files }
    }

    pub fn of(program: &str) -> Self {
        let stand_in = Self::not_installed();
        stand_in.install(program);
        stand_in
    }

    fn install(&self, program: &str) {
        // With a link, the system could report another link's name as the program's own.
        fs::copy(stand_in_program("tunnel-stand-in"), self.folder.join("next")).unwrap();
        fs::rename(self.folder.join("next"), self.folder.join(format!("{program}{}", env::consts::EXE_SUFFIX)))
            .unwrap();
    }

    pub fn put(&self, name: &str, content: &str) {
        fs::write(self.folder.join(name), content).unwrap();
    }

    pub fn take_away(&self, name: &str) {
        fs::remove_file(self.folder.join(name)).unwrap();
    }

    fn onputer(&self, flags: &[&str]) -> Command {
        let mut command = self.files.onputer();
        command.args(flags).env("PATH", &self.folder);
        command
    }

    fn serve(&self, flags: &[&str]) -> Server {
        Server::launch(&self.files, &mut self.onputer(flags))
    }

    pub fn starts(&self) -> Vec<Value> {
        let starts = fs::read_to_string(self.folder.join("starts")).unwrap_or_default();
        starts.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn running(&self) -> usize {
        let is_running =
            |start: &&Value| fs::File::open(self.folder.join(text(&start["lock"]))).unwrap().try_lock().is_err();
        self.starts().iter().filter(is_running).count()
    }

    fn doctors_finding(&self) -> String {
        let report = Run::of(&mut self.onputer(&["doctor"]), "").stdout;
        report.lines().find(|line| line[line.len().min(6)..].starts_with("tunnel ")).unwrap().to_owned()
    }
}

fn status_for(server: &Server, host: &str) -> u16 {
    server.send("GET", "/.well-known/oauth-authorization-server", &[("host", host)], "").status
}

#[test]
fn each_provider_starts_comes_back_after_a_crash_and_says_when_its_address_is_new() {
    for provider in WITH_ADDRESS {
        let stand_in = StandIn::of(provider);
        let server = stand_in.serve(&["--tunnel", provider]);
        assert!(!server.output_once_it_has(URL).contains(TOKEN));
        assert!(stand_in.starts()[0]["arguments"].as_array().unwrap().contains(&json!(server.origin)), "{provider}");
        assert_has(&stand_in.files.text("../.onputer/connection.txt"), &[URL]);
        let tokens = App::register(&server, json!({"client_name": "나의 채팅"})).sign_in("read");

        stand_in.put("crash", "");
        assert!(!server.log_once_it_has("it broke").contains('\u{1b}'));
        wait_until("it is back", || server.output().matches(URL).count() == 2);
        assert!(works(&server, &tokens) && !server.log().contains("has changed"), "{provider}");

        stand_in.put("host", "new.example");
        stand_in.put("crash", "");
        server.output_once_it_has("https://new.example/compact/mcp");
        assert_has(&server.log_once_it_has("added again: \"나의 채팅\""), &["address has changed", ISSUER]);
        assert_eq!([status_for(&server, "new.example"), status_for(&server, "tunnel.example")], [200, 403]);
        assert_has(&stand_in.files.run(&["connections", "list"]).stdout, &["Dead", "https://new.example"]);
        assert_eq!((works(&server, &tokens), stand_in.running()), (false, 1), "{provider}");
    }
}

#[test]
fn a_tunnel_ends_with_the_server_and_its_flag_is_for_one_run() {
    for (provider, program) in ["cloudflared", "ngrok", "tailscale", "openai"].into_iter().zip([
        "cloudflared",
        "ngrok",
        "tailscale",
        "tunnel-client",
    ]) {
        let stand_in = StandIn::of(program);
        let server = stand_in.serve(&["--tunnel", provider]);
        server.output_once_it_has(if provider == "openai" { "tunnel_0123" } else { URL });
        drop(server);
        // A server that is asked to end waits for its tunnel. On Windows the tests can only kill it.
        if cfg!(unix) {
            assert_eq!(stand_in.running(), 0, "{provider}");
        }
        wait_until("it has ended", || stand_in.running() == 0);

        let server = stand_in.serve(&[]);
        server.reconfigure(json!({"maxCommands": 1}));
        assert_eq!((stand_in.starts().len(), status_for(&server, "tunnel.example")), (1, 403), "{provider}");
    }
}

#[test]
fn a_killed_server_leaves_no_tunnel_and_the_next_run_notices_a_new_address() {
    let stand_in = StandIn::of("cloudflared");
    let mut server = stand_in.serve(&["--tunnel", "cloudflared"]);
    server.output_once_it_has(URL);
    App::register(&server, json!({})).sign_in("read");
    server.kill();
    wait_until("it has ended", || stand_in.running() == 0);
    stand_in.put("host", "new.example");
    let server = stand_in.serve(&["--tunnel", "cloudflared"]);
    assert_has(&server.log_once_it_has("added again: \"Chat\""), &["address has changed", ISSUER]);
}

#[test]
fn a_slow_start_holds_nothing_up_and_shows_no_address_too_soon() {
    let cases = [
        ("cloudflared", "cloudflared", "Unable to establish connection", URL),
        ("ngrok", "ngrok", "ngrok is not connected", URL),
        ("tailscale", "tailscale", "https://login.tailscale.com/f/funnel?node=n1", URL),
        ("openai", "tunnel-client", "OpenAI refuses", "tunnel_0123"),
    ];
    // They wait side by side.
    let started = cases.map(|(provider, program, ..)| {
        let stand_in = StandIn::of(program);
        stand_in.put("hold", "");
        (stand_in.serve(&["--tunnel", provider]), stand_in)
    });
    for ((server, stand_in), (provider, _, complaint, entrance)) in started.iter().zip(cases) {
        server.text("list_files", json!({}));
        server.log_once_it_has(complaint);
        assert!(!server.output().contains(entrance), "{provider}");
        assert_has(&Browser::sign_in(server).page(""), &[complaint]);
        stand_in.take_away("hold");
        server.output_once_it_has(entrance);
        let page = Browser::sign_in(server).page("/setup");
        assert!(page.contains(entrance) && !page.contains(complaint), "{provider}");
        assert_eq!(stand_in.starts().len(), 1, "{provider}");
    }
}

#[test]
fn a_missing_program_or_login_gets_its_command_once_and_works_when_that_is_mended() {
    for (provider, program, fix, entrance) in [
        ("ngrok", "ngrok", "ngrok config add-authtoken", URL),
        ("tailscale", "tailscale", "tailscale up", URL),
        ("openai", "tunnel-client", "CONTROL_PLANE_API_KEY", "tunnel_0123"),
    ] {
        let stand_in = StandIn::not_installed();
        stand_in.put("no-login", "");
        let server = stand_in.serve(&["--tunnel", provider]);
        server.log_once_it_has(&format!("{program} is not on PATH"));
        stand_in.install(program);
        server.log_once_it_has(fix);
        if provider == "ngrok" {
            assert_has(&stand_in.doctors_finding(), &["FAIL", fix]);
        }
        stand_in.take_away("no-login");
        server.output_once_it_has(entrance);
        let log = server.log();
        assert!(log.matches(fix).count() == 1 && !log.contains("MalformedAuthtoken"), "{log}");
    }
}

#[test]
fn the_config_turns_a_tunnel_on_and_off_while_the_server_runs() {
    let stand_in = StandIn::of("ngrok");
    let server = stand_in.serve(&[]);
    server.reconfigure(json!({"tunnel": "ngrok", "publicUrl": "https://own.example"}));
    server.output_once_it_has(URL);
    server.reconfigure(json!({"tunnel": "ngrok", "publicUrl": "https://own.example", "readOnly": true}));
    assert_eq!([status_for(&server, "tunnel.example"), status_for(&server, "own.example")], [200, 403]);
    server.reconfigure(json!({"tunnel": "none", "publicUrl": "https://own.example"}));
    wait_until("it has ended", || stand_in.running() == 0);
    assert_eq!([status_for(&server, "tunnel.example"), status_for(&server, "own.example")], [403, 200]);
    assert_eq!(stand_in.starts().len(), 1);
}

#[test]
fn the_menu_saves_a_tunnel_and_flags_set_it_aside() {
    let stand_in = StandIn::of("ngrok");
    let menu = Run::of(&mut stand_in.onputer(&["--workspaces", "--setup-only"]), "t\n9\nㅅ\n1\nT\nNgrok\n\n");
    assert_has(&menu.stdout, &["[4] openai", "from 0 to 4", "cloudflared is not on PATH", "web chats: ngrok"]);
    for flags in [&["--tunnel", "none"], &["--public-url", "https://own.example"]] {
        let server = stand_in.serve(flags);
        assert!(!Browser::sign_in(&server).page("/setup").contains("ngrok") && stand_in.starts().is_empty());
    }
    stand_in.serve(&[]).output_once_it_has(URL);
    for (flags, part) in [
        (&["--tunnel", "frp"][..], "openai or none"),
        (&["--tunnel=ngrok", "--public-url=https://a.example"], "own address"),
    ] {
        assert_has(&stand_in.files.run(flags).stderr, &[part]);
    }
}

#[test]
fn openais_client_gets_a_guarded_token_that_is_on_no_command_line() {
    let stand_in = StandIn::of("tunnel-client");
    let start = |run: usize| {
        let server = stand_in.serve(&["--tunnel", "openai"]);
        server.output_once_it_has("tunnel_0123");
        let start = &stand_in.starts()[run];
        let token = text(&start["header"]).strip_prefix("Authorization: Bearer ").unwrap().to_owned();
        assert_has(&start["arguments"].to_string(), &[&format!("{}/compact/mcp", server.origin)]);
        let stored =
            Sandbox::files_in(&stand_in.files.home.join(".onputer")).into_values().collect::<Vec<_>>().concat();
        let seen =
            [start["arguments"].to_string(), server.log(), server.output(), String::from_utf8_lossy(&stored).into()];
        assert!(!seen.concat().contains(&token));
        (server, token)
    };
    let (server, first) = start(0);
    assert_eq!(Client::new(&server.origin, &first).call("server_status", json!({}))["access"], "guarded");
    assert_eq!(status_for(&server, "127.0.0.1"), 404);
    assert_has(&stand_in.doctors_finding(), &["ok"]);
    let listed = || stand_in.files.run(&["connections", "list", "--json"]).json()["connections"].take();
    stand_in.files.run(&["connections", "set", text(&listed()[0]["id"]), "--access", "read"]);
    drop(server);

    let (server, second) = start(1);
    assert_eq!(Client::new(&server.origin, &second).call("server_status", json!({}))["access"], "read");
    assert_eq!(Client::new(&server.origin, &first).post(&[], "{}").status, 401);
    assert_eq!(column(&listed(), "name"), json!(["ChatGPT (OpenAI tunnel)"]));
}

#[test]
fn a_program_that_stays_unconnected_is_started_again() {
    let stand_in = StandIn::of("cloudflared");
    stand_in.put("hold", "");
    let mut command = stand_in.onputer(&["--tunnel", "cloudflared"]);
    let _server = Server::launch(&stand_in.files, command.env("ONPUTER_TEST_FAULT_TUNNEL_MS", "500"));
    wait_until("it has been started again", || stand_in.starts().len() >= 2);
    assert!(stand_in.running() <= 1);
}

#[test]
fn a_server_for_stdio_clients_starts_no_tunnel_and_leaves_its_chats_alive() {
    let stand_in = StandIn::of("ngrok");
    let server = stand_in.serve(&["--tunnel", "ngrok"]);
    server.output_once_it_has(URL);
    App::register(&server, json!({})).sign_in("read");
    drop(server);
    assert_eq!(Run::of(&mut stand_in.onputer(&["stdio"]), "").code, Some(0));
    assert_has(&stand_in.files.run(&["connections", "prune"]).stdout, &["No connection is dead"]);
    assert_eq!(stand_in.starts().len(), 1);
    stand_in.put("host", "new.example");
    stand_in.serve(&["--tunnel", "ngrok"]).log_once_it_has("address has changed");
}

#[test]
fn openais_tunnel_is_not_up_while_openai_cannot_be_reached() {
    for trouble in ["offline", "timing-out"] {
        let stand_in = StandIn::of("tunnel-client");
        stand_in.put("hold", "");
        stand_in.put(trouble, "");
        let server = stand_in.serve(&["--tunnel", "openai"]);
        assert_has(&server.log_once_it_has("does not work"), &["network is unreachable"]);
        stand_in.take_away("hold");
        assert_eq!(server.output_once_it_has("tunnel_0123").matches("The tunnel is up").count(), 1);
    }
}

#[test]
fn cloudflared_connects_where_udp_is_blocked() {
    let stand_in = StandIn::of("cloudflared");
    stand_in.put("no-udp", "");
    stand_in.serve(&["--tunnel", "cloudflared"]).output_once_it_has(URL);
}

#[test]
fn no_variable_of_the_owners_makes_a_tunnel_publish_more_or_log_a_token() {
    for (provider, program, entrance, foreign) in [
        ("cloudflared", "cloudflared", URL, ["TUNNEL_BASTION", "TUNNEL_HTTP_HOST_HEADER", "TUNNEL_LOGLEVEL"]),
        ("openai", "tunnel-client", "tunnel_0123", ["TUNNEL_CLIENT_PROFILE", "CLOUDFLARED_MANAGED", "MCP_HTTP_PROXY"]),
    ] {
        let stand_in = StandIn::of(program);
        let mut command = stand_in.onputer(&["--tunnel", provider]);
        command.envs(foreign.map(|name| (name, "1"))).env("CONTROL_PLANE_TUNNEL_ID", "1");
        Server::launch(&stand_in.files, &mut command).output_once_it_has(entrance);
        let variables = stand_in.starts()[0]["variables"].as_array().unwrap().clone();
        assert!(variables.contains(&json!("CONTROL_PLANE_TUNNEL_ID")), "{provider}");
        assert_eq!(foreign.map(|name| variables.contains(&json!(name))), [false; 3], "{provider}");
    }
}

#[test]
fn a_quick_tunnel_that_is_refused_as_one_too_many_says_so() {
    for refusal in ["too-many", "too-many-newer"] {
        let stand_in = StandIn::of("cloudflared");
        stand_in.put(refusal, "");
        let log = stand_in.serve(&["--tunnel", "cloudflared"]).log_once_it_has("does not work");
        assert_has(&log, &["too many tunnels", "in a minute"]);
        assert!(!log.contains("invalid character"), "{log}");
    }
}

#[test]
fn a_refusal_by_tailscale_advises_sudo_only_where_tailscale_does() {
    let on_windows = "Access denied: serve config denied";
    let on_unix = format!("{on_windows}\n\nTo not require root, use 'sudo tailscale set --operator=$USER' once.");
    for (error, advice) in [(on_windows, "It said: Access denied"), (&on_unix, "Run: sudo tailscale set")] {
        let stand_in = StandIn::of("tailscale");
        stand_in.put("denied", error);
        assert_has(&stand_in.serve(&["--tunnel", "tailscale"]).log_once_it_has("does not work"), &[advice]);
    }
}
