//! Hosts by name, the loopback that a connection's commands share, and its ports. Every host is a listener of the test's.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use onputer_testkit::*;

use super::{Guarded, has_bubblewrap, python};
use crate::approvals::{answer, pending, unconfined};
use crate::console::Browser;

/// Answers each request with its first line, and gives its port.
fn web_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\n{}", head.first().map_or("", String::as_str));
        }
    });
    port
}

/// Python's client heeds the proxy variables.
fn fetch(url: &str) -> String {
    python(&format!("import urllib.request; print(urllib.request.urlopen(\"{url}\").read().decode())"))
}

/// Fetches through a tunnel, as a client does for https.
fn fetch_by_tunnel(host: &str, port: u16) -> String {
    python(&format!(
        "import http.client; c = http.client.HTTPConnection(os.environ[\"HTTPS_PROXY\"][7:]); \
         c.set_tunnel(\"{host}\", {port}); c.request(\"GET\", \"/tunnel\"); print(c.getresponse().read().decode())"
    ))
}

fn with_standing_hosts(hosts: Value) -> Guarded {
    let files = Sandbox::new();
    files.configure(json!({"sandbox": {"hosts": hosts}}));
    Guarded::on(&files)
}

fn serve(chat: &Client, address: &str) -> Value {
    let command = format!("python3 -m http.server 8000 --bind {address}");
    chat.call("run_command", json!({"command": command, "wait_for": "Serving", "wait_seconds": 45}))
}

fn get_from_outside(url: &Value, path: &str) -> String {
    Client::new(text(url), "").send("GET", path, &[], "").body
}

#[test]
fn a_host_that_the_config_names_is_reached_and_no_other() {
    require!(has_bubblewrap(), "bubblewrap");
    let (named, other) = (web_server(), web_server());
    let guarded = with_standing_hosts(json!([format!("127.0.0.1:{named}")]));
    assert_eq!(guarded.can(&fetch(&format!("http://localhost:{named}/a?b"))), "GET /a?b HTTP/1.1\n");
    assert_eq!(guarded.can(&fetch_by_tunnel("127.0.0.1", named)), "GET /tunnel HTTP/1.1\n");
    guarded.cannot(&python(&format!("socket.create_connection((\"127.0.0.1\", {named}))")));
    guarded.cannot(&fetch(&format!("http://127.0.0.1:{other}/")));
    let refused = guarded.run(&fetch_by_tunnel("127.0.0.1", other));
    assert_has(text(&refused["notice"]), &[&format!("refused 127.0.0.1:{other}"), "sandbox.hosts"]);
}

#[test]
fn the_servers_own_port_is_never_reached() {
    require!(has_bubblewrap(), "bubblewrap");
    let guarded = with_standing_hosts(json!(["localhost", "0.0.0.0"]));
    guarded.can(&fetch(&format!("http://localhost:{}/", web_server())));
    let own_port = guarded.server.origin.rsplit(':').next().unwrap().parse().unwrap();
    for host in ["127.0.0.1", "localhost", "0.0.0.0", "2130706433"] {
        let refused = guarded.run(&fetch_by_tunnel(host, own_port));
        assert_has(text(&refused["notice"]), &["onputer's own port"]);
    }
}

#[test]
fn a_refused_host_is_named_though_a_pipe_hides_the_failure() {
    require!(has_bubblewrap(), "bubblewrap");
    let guarded = Guarded::on(&Sandbox::new());
    let refused = guarded.run(&format!("{} 2>&1 | tail -0", fetch("https://registry.invalid/simple")));
    assert_eq!(pick(&refused, &["exit_code", "refused_hosts"]), json!([0, ["registry.invalid"]]));
    assert_has(text(&refused["notice"]), &["repeat with [\"registry.invalid\"] in `hosts`"]);
}

#[test]
fn taking_a_host_out_of_the_config_ends_the_commands_that_had_it() {
    require!(has_bubblewrap(), "bubblewrap");
    let guarded = with_standing_hosts(json!(["registry.invalid"]));
    let started = guarded.chat.call("run_command", json!({"command": "sleep 600", "wait_seconds": 0}));
    guarded.server.reconfigure(json!({}));
    let read = guarded.chat.call("read_process", json!({"process_id": started["process_id"], "wait_seconds": 45}));
    assert_eq!(read["state"], "stopped");
}

#[test]
fn a_dev_server_is_reached_by_the_next_command_and_by_the_owner() {
    require!(has_bubblewrap(), "bubblewrap");
    let files = Sandbox::new();
    files.write("page", "hello");
    let guarded = Guarded::on(&files);
    let mut urls = Vec::new();
    for address in ["127.0.0.1", "0.0.0.0"] {
        let started = serve(&guarded.chat, address);
        assert_eq!(column(&started["ports"], "port"), json!([8000]));
        let url = &started["ports"][0]["url"];
        assert_eq!(guarded.can(&fetch("http://localhost:8000/page")), "hello\n");
        assert_eq!(guarded.can(&fetch(&format!("{}/page", text(url)))), "hello\n");
        assert_eq!(get_from_outside(url, "/page"), "hello");
        assert_has(&Browser::sign_in(&guarded.server).page(""), &[&format!("href=\"{}\"", text(url))]);

        let stop = json!({"process_id": started["process_id"], "wait_seconds": 45});
        assert_eq!(guarded.chat.call("stop_process", stop).get("ports"), None);
        wait_until("the port is closed", || TcpStream::connect(&text(url)["http://".len()..]).is_err());
        urls.push(url.clone());
    }
    assert_eq!(urls[0], urls[1]);
    assert!(text(&urls[0]).starts_with("http://127.") && !text(&urls[0]).starts_with("http://127.0."), "{urls:?}");
}

#[test]
fn a_background_server_is_opened_and_is_reached_through_the_proxy_too() {
    require!(has_bubblewrap(), "bubblewrap");
    let guarded = with_standing_hosts(json!([format!("localhost:{}", web_server())]));
    guarded.server.files.write("page", "hello");
    let started = guarded
        .run("python3 -m http.server 8000 > /tmp/log 2>&1 & until grep -q Serving /tmp/log; do sleep 0.01; done");
    assert_eq!(get_from_outside(&started["ports"][0]["url"], "/page"), "hello");
    for host in ["localhost", "0.0.0.0"] {
        assert_eq!(guarded.can(&fetch(&format!("http://{host}:8000/page"))), "hello\n");
    }
    assert_has(text(&guarded.run(&fetch("http://localhost:8001/"))["notice"]), &["not listening"]);
}

#[test]
fn another_connection_has_another_loopback() {
    require!(has_bubblewrap(), "bubblewrap");
    let server = Server::start();
    let [(first, _), (second, _)] = [server.connect("guarded"), server.connect("guarded")];
    let started = serve(&first, "127.0.0.1");
    let exit_code =
        |chat: &Client| chat.call("run_command", shell(&fetch("http://localhost:8000/"), ""))["exit_code"].clone();
    assert_eq!([exit_code(&first), exit_code(&second)], [0, 1]);
    let by_url = second.call("run_command", shell(&fetch(text(&started["ports"][0]["url"])), ""));
    assert_eq!(by_url["exit_code"], 1);
    assert_ne!(serve(&second, "127.0.0.1")["ports"][0]["url"], started["ports"][0]["url"]);
}

/// Starts the server with a hosts file of its own, in which these names lead to the loopback. So the config names the
/// address, as it must for any private one, and the owner is still asked about the names.
fn with_stand_in_names(names: &str, standing: Value) -> Guarded {
    let files = Sandbox::new();
    files.configure(json!({"sandbox": {"hosts": standing}}));
    files.write("../hosts", format!("127.0.0.1 localhost {names}\n"));
    let mut command = files.isolated("bwrap");
    command.args(["--die-with-parent", "--dev-bind", "/", "/", "--ro-bind", "hosts", "/etc/hosts"]).arg(program());
    let server = Server::launch(&files, &mut command);
    Guarded { chat: server.connect("guarded").0, server }
}

fn with_hosts(command: &str, hosts: &[&str]) -> Value {
    json!({"command": command, "hosts": hosts, "wait_seconds": 45})
}

fn request_for(guarded: &Guarded, call: &Value) -> String {
    pending(&guarded.chat, &with(call.clone(), json!({"wait_seconds": 0})))
}

#[test]
fn hosts_are_allowed_once_or_for_the_workspace_and_the_command_stays_confined() {
    require!(has_bubblewrap(), "bubblewrap");
    let port = web_server();
    let guarded = with_stand_in_names("one.test two.test", json!([format!("127.0.0.1:{port}")]));
    let (files, chat) = (&guarded.server.files, &guarded.chat);
    let [one, two] = ["one", "two"].map(|name| fetch(&format!("http://{name}.test:{port}/")));
    let call = with_hosts(&format!("{one}; {two}"), &["One.test"]);
    answer(files, &["allow", &request_for(&guarded, &call)]);
    let ran = chat.call("run_command", call.clone());
    assert!(text(&ran["output"]).starts_with("GET / HTTP/1.1\n"), "{ran}");
    assert_eq!(
        pick(&ran, &["sandboxed", "approved", "refused_hosts"]),
        json!([true, null, [format!("two.test:{port}")]])
    );
    assert_eq!(guarded.run(&one)["exit_code"], 1);

    let id = request_for(&guarded, &call);
    answer(files, &["allow", &id, "--always"]);
    guarded.can(&one);
    assert_eq!(guarded.server.connect("guarded").0.call("run_command", shell(&one, ""))["exit_code"], 1);
    answer(files, &["withdraw", &id]);
    assert_eq!(guarded.run(&one)["exit_code"], 1);
}

#[test]
fn an_allowed_name_does_not_lead_to_a_private_address() {
    require!(has_bubblewrap(), "bubblewrap");
    let guarded = with_stand_in_names("one.test", json!([]));
    let port = web_server();
    let call = with_hosts(&fetch(&format!("http://one.test:{port}/")), &["one.test"]);
    answer(&guarded.server.files, &["allow", &request_for(&guarded, &call)]);
    let ran = guarded.chat.call("run_command", call);
    assert_eq!(ran["exit_code"], 1);
    assert_has(text(&ran["notice"]), &["refused one.test", "sandbox.hosts"]);
    let refusal =
        guarded.chat.refuses("run_command", with_hosts("true", &[&format!("127.0.0.1:{port}")]), "not_permitted");
    assert_has(&refusal, &["sandbox.hosts"]);
    guarded.chat.refuses("run_command", with_hosts("true", &["*.test"]), "invalid_argument");
}

#[test]
fn trust_that_was_given_for_hosts_lets_nothing_out_of_the_sandbox() {
    require!(has_bubblewrap(), "bubblewrap");
    let guarded = Guarded::on(&Sandbox::new());
    let id = request_for(&guarded, &with_hosts("true", &["one.test"]));
    answer(&guarded.server.files, &["allow", &id, "--for", "10m"]);
    assert_eq!(guarded.chat.call("run_command", with_hosts("true", &["two.test"]))["sandboxed"], true);
    pending(&guarded.chat, &unconfined("true"));
}
