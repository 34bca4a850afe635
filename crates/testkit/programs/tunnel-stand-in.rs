//! Stands in for cloudflared, ngrok, tailscale or tunnel-client in the tests, by the name that it is given. It takes the
//! arguments and prints the lines that each one's source does, and reaches nothing beyond loopback. ngrok has no public
//! source, so its lines follow its documentation and published logs.
//!
//! Files beside it direct it. `host` holds the address that it reports. While `hold` is there it does not connect.
//! `no-login` makes it fail as its program would, and `crash` ends it once. Each program's function names any others.
//! It adds a line to `starts` for each start.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, process, thread};

use serde_json::json;

const AUTHTOKEN: &str = "2abcMalformedAuthtoken";
static IS_CONNECTED: AtomicBool = AtomicBool::new(false);

fn beside(name: &str) -> PathBuf {
    env::current_exe().unwrap().with_file_name(name)
}

fn has(name: &str) -> bool {
    beside(name).exists()
}

fn host() -> String {
    fs::read_to_string(beside("host")).unwrap()
}

fn value_of(flag: &str) -> String {
    env::args().skip_while(|argument| argument != flag).nth(1).unwrap_or_else(|| panic!("{flag} is missing"))
}

/// Gives a file that it keeps locked while it runs.
fn note_start() -> File {
    let name = format!("running-{}", uuid::Uuid::new_v4());
    let running = File::create(beside(&name)).unwrap();
    running.lock().unwrap();
    let header = env::var("MCP_EXTRA_HEADERS").ok();
    let arguments = Vec::from_iter(env::args().skip(1));
    let variables = Vec::from_iter(env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned()));
    let start = json!({"lock": name, "arguments": arguments, "header": header, "variables": variables});
    let mut starts = File::options().append(true).create(true).open(beside("starts")).unwrap();
    starts.write_all(format!("{start}\n").as_bytes()).unwrap();
    running
}

fn connect() {
    while has("hold") {
        thread::sleep(Duration::from_millis(10));
    }
    IS_CONNECTED.store(true, Ordering::SeqCst);
}

fn run_until_the_crash(last_words: &str) -> ! {
    while fs::remove_file(beside("crash")).is_err() {
        thread::sleep(Duration::from_millis(10));
    }
    fail(last_words)
}

fn fail(last_words: &str) -> ! {
    eprintln!("{last_words}");
    process::exit(1)
}

/// With `no-udp` it connects only over HTTP/2, which a quick tunnel never chooses by itself. With `too-many`
/// Cloudflare refuses it a tunnel.
fn cloudflared() {
    let _running = note_start();
    eprintln!("2026-01-02T03:04:05Z INF Requesting new quick Tunnel on trycloudflare.com...");
    if has("too-many-newer") {
        fail("quick tunnel provisioning failed with status 429: error code: 1015");
    }
    if has("too-many") {
        let error = "invalid character 'e' looking for beginning of value";
        let fields = format!(r#"error="{error}" status_code="429 Too Many Requests""#);
        eprintln!("2026-01-02T03:04:06Z ERR Error unmarshaling QuickTunnel response: error code: 1015\n {fields}");
        fail(&format!("failed to unmarshal quick Tunnel: {error}"));
    }
    let (metrics, host) = (TcpListener::bind(value_of("--metrics")).unwrap(), host());
    eprintln!("2026-01-02T03:04:06Z INF |  https://{host}  |");
    thread::spawn(move || {
        for mut client in metrics.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head.first().and_then(|line| line.split(' ').nth(1)) {
                Some("/quicktunnel") => (200, json!({"hostname": host})),
                Some("/ready") if IS_CONNECTED.load(Ordering::SeqCst) => (200, json!({"readyConnections": 1})),
                Some("/ready") => (503, json!({"readyConnections": 0})),
                _ => (404, json!({})),
            };
            let body = body.to_string();
            let _ = write!(client, "HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    });
    let protocol = if env::args().any(|flag| flag == "--protocol") { value_of("--protocol") } else { "quic".into() };
    if has("no-udp") && protocol != "http2" {
        run_until_the_crash("2026-01-02T03:04:07Z ERR Failed to dial a quic connection connIndex=0");
    }
    if has("hold") {
        eprintln!("2026-01-02T03:04:07Z ERR Unable to establish connection with Cloudflare edge connIndex=0");
    }
    connect();
    eprintln!("2026-01-02T03:04:08Z INF Registered tunnel connection connIndex=0 protocol={protocol}");
    run_until_the_crash("2026-01-02T03:04:09Z ERR it broke \u{1b}[2J")
}

fn ngrok() {
    let _running = note_start();
    assert_eq!([value_of("--log"), value_of("--log-format")], ["stdout", "json"]);
    println!("{}", json!({"lvl": "info", "msg": "open config file", "err": null}));
    if has("no-login") {
        let error = format!(
            "authentication failed: not a proper authtoken.\nYour authtoken: {AUTHTOKEN}\r\n\r\nERR_NGROK_105\r\n"
        );
        println!("{}", json!({"lvl": "crit", "msg": "command failed", "err": error}));
        fail(&format!("ERROR:  authentication failed\nERROR:  Your authtoken: {AUTHTOKEN}"));
    }
    connect();
    let url = format!("https://{}", host());
    println!(
        "{}",
        json!({"lvl": "info", "msg": "started tunnel", "obj": "tunnels", "addr": value_of("http"), "url": url})
    );
    run_until_the_crash(&json!({"lvl": "crit", "msg": "command failed", "err": "it broke\nERR_NGROK_3200"}).to_string())
}

/// With `denied` its service refuses the user, and the program's error is what that file holds.
fn tailscale() {
    if env::args().nth(1).as_deref() == Some("status") {
        let (state, name) = if has("no-login") { ("NeedsLogin", String::new()) } else { ("Running", host() + ".") };
        return println!("{:#}", json!({"BackendState": state, "Self": {"DNSName": name}, "Peer": null}));
    }
    let _running = note_start();
    if has("hold") {
        println!(
            "\nFunnel is not enabled on your tailnet.\nTo enable, visit:\n\n         https://login.tailscale.com/f/funnel?node=n1\n"
        );
    }
    if let Ok(error) = fs::read_to_string(beside("denied")) {
        fail(&error);
    }
    connect();
    println!(
        "Available on the internet:\n\nhttps://{}/\n|-- proxy {}\n\nPress Ctrl+C to exit.",
        host(),
        value_of("funnel")
    );
    run_until_the_crash("it broke")
}

/// A line of tunnel-client's log. Its logger puts the tunnel's id into every line, even one that has that key already.
fn tunnel_client_line(level: &str, message: &str, more: &str) -> String {
    format!(r#"{{"time":"2026-01-02T03:04:05Z","level":"{level}","msg":"{message}","tunnel_id":"tunnel_0123"{more}}}"#)
}

/// With `hold` OpenAI refuses its key, or with `offline` too cannot be reached.
fn tunnel_client() {
    let _running = note_start();
    if has("no-login") {
        fail("configure tunnel-client: control plane API key is required; set CONTROL_PLANE_API_KEY");
    }
    assert_eq!(value_of("--log.format"), "json");
    let is_held = has("hold");
    if is_held {
        let cause = if has("offline") || has("timing-out") {
            r#","error":"dial tcp 127.0.0.1:403: network is unreachable","retry_in_ms":200"#
        } else {
            r#","error":"unexpected status","retry_in_ms":200,"status_code":401,"status":"401 Unauthorized""#
        };
        let message = if has("timing-out") { "poll timed out; backing off" } else { "poll failed; backing off" };
        println!("{}", tunnel_client_line("WARN", message, cause));
    }
    println!("{}", tunnel_client_line("INFO", "🟢 tunnel-client started", r#","tunnel_id":"tunnel_0123","name":"""#));
    connect();
    if is_held {
        println!("{}", tunnel_client_line("INFO", "poller recovered; polling operational", ""));
    }
    run_until_the_crash(&tunnel_client_line("ERROR", "it broke", ""))
}

fn main() {
    match env::current_exe().unwrap().file_stem().unwrap().to_str().unwrap() {
        "cloudflared" => cloudflared(),
        "ngrok" => ngrok(),
        "tailscale" => tailscale(),
        "tunnel-client" => tunnel_client(),
        other => fail(&format!("name this program after a tunnel's, not {other}")),
    }
}
