//! TLS, redirects and broken answers.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use super::stand_in::wire;
use super::*;

#[test]
fn a_broken_answer_is_named_and_no_secret_follows_a_redirect() {
    require!(can_run(), "Git");
    let (project, elsewhere) = (Project::new(Generation::Core, "true"), StandIn::start(Generation::Core));
    for (fault, code) in [
        (Fault::Redirect(elsewhere.address.clone()), "redirect_refused"),
        (Fault::BadGateway, "invalid_response"),
        (Fault::Oversized, "response_too_large"),
        (Fault::DropAfterWrite, "connection_failed"),
    ] {
        project.inject("", fault, 1);
        let before = project.request_count();
        let run = Run::of(
            project
                .command("check task new")
                .env("HTTP_PROXY", &elsewhere.address)
                .env_remove("NO_PROXY")
                .env_remove("no_proxy"),
            "",
        );
        assert_eq!((&run.json()["error"]["code"], project.request_count() - before), (&json!(code), 1));
    }
    assert_eq!(elsewhere.state().requests.len(), 0);
    project.files.write("../body.md", "\u{1}".repeat(70_000));
    let large = project.run("pr create --title T --source a --target b --body-file ../body.md");
    assert_eq!((&large.json()["error"]["code"], project.request_count()), (&json!("request_too_large"), 4));
}

/// Serves the stand-in over TLS, with its certificate in `root.pem`. Gives the command that lists the repositories.
fn serve_tls(project: &Project, handshake_delay: Duration) -> String {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    #[expect(deprecated, reason = "the product uses this provider too")]
    let provider = rustls::crypto::ring::default_provider();
    let builder =
        rustls::ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(
        builder
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into())
            .unwrap(),
    );
    let (listener, remote) = (TcpListener::bind("127.0.0.1:0").unwrap(), project.remote.clone());
    let list = format!("repo list --server https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            std::thread::sleep(handshake_delay);
            let stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
            wire::converse(stream, |request| remote.state().answer(request));
        }
    });
    write_secret(&project.files.home.join("password"), PASSWORD);
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, identity.cert.der());
    project.files.write("../root.pem", format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n"));
    list
}

#[test]
fn a_certificate_that_the_system_does_not_trust_is_refused() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "true");
    let refused = project.run(&serve_tls(&project, Duration::ZERO)).json()["error"].take();
    assert_eq!((&refused["code"], project.request_count()), (&json!("connection_failed"), 0));
    assert_has(text(&refused["message"]), &["certificate"]);
}

/// Only on Linux can a test add a root without changing the system. The two cases share their wait.
#[cfg(target_os = "linux")]
#[test]
fn a_slow_handshake_is_waited_for_and_a_silent_server_is_not() {
    let project = Project::new(Generation::Core, "true");
    let list = serve_tls(&project, Duration::from_secs(36));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    std::thread::scope(|scope| {
        let unanswered =
            scope.spawn(|| project.run(&format!("repo list --server http://{}", silent.local_addr().unwrap())));
        let listed = Run::of(project.command(&list).env("SSL_CERT_FILE", "../root.pem"), "");
        assert_eq!(listed.json()["repositories"][0]["id"], "demo");
        assert_has(&unanswered.join().unwrap().stdout, &["connection_failed", "took too long"]);
    });
}

#[test]
fn a_proxy_in_the_environment_is_used() {
    let proxy = wire::listen(|request| Some(wire::Response::json(200, &json!({"ok": true, "asked": request.target}))));
    let files = Sandbox::empty();
    let mut command = files.onputer();
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    command.env("HTTP_PROXY", &proxy).env("http_proxy", &proxy);
    command.args(["owngit", "repo", "list", "--server", "http://git.invalid", "--accept-insecure-http"]);
    assert_eq!(Run::of(&mut command, "").json()["asked"], "http://git.invalid/api/v1/repositories");
}
