//! TLS, redirects and broken answers.

use std::{net::TcpListener, sync::Arc};

use super::{stand_in::wire, *};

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

#[test]
fn a_certificate_that_the_system_does_not_trust_is_refused() {
    require!(can_run(), "Git");
    let project = Project::new(Generation::Core, "true");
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
            let stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
            wire::converse(stream, |request| remote.state().answer(request));
        }
    });
    write_secret(&project.files.home.join("password"), PASSWORD);
    let refused = project.run(&list).json()["error"].take();
    assert_eq!((&refused["code"], project.request_count()), (&json!("connection_failed"), 0));
    assert_has(text(&refused["message"]), &["certificate"]);
    // Only here can a test add a root without changing the system.
    if cfg!(target_os = "linux") {
        let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, identity.cert.der());
        project
            .files
            .write("../root.pem", format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n"));
        assert_eq!(
            Run::of(project.command(&list).env("SSL_CERT_FILE", "../root.pem"), "").json()["repositories"][0]["id"],
            "demo"
        );
    }
}
