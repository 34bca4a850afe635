//! Outgoing HTTP: the system's roots, no redirects and no hidden retries. As in OwnGit's own client, a proxy is taken
//! from `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, and not from the settings of Windows or macOS.

use std::error::Error as _;
use std::net::SocketAddr;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tower::util::MapResponseLayer;
use url::{Host, Url};

tokio::task_local! {
    /// Cancelled once the request that this task is making has its connection.
    static CONNECTED: CancellationToken;
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// A client for requests to this one server. `timeout` covers the whole of a request, from its start.
pub fn client(server: &Url, timeout: Duration) -> reqwest::Result<reqwest::Client> {
    builder(server, timeout).build()
}

/// A client that dials only these addresses of the server. It uses no proxy, which would look the name up again.
pub fn pinned_client(server: &Url, addresses: &[SocketAddr], timeout: Duration) -> reqwest::Result<reqwest::Client> {
    builder(server, timeout).no_proxy().resolve_to_addrs(server.host_str().unwrap_or_default(), addresses).build()
}

fn builder(server: &Url, timeout: Duration) -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "the successor, aws-lc, needs more than a C compiler to build on Windows")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("onputer/", env!("CARGO_PKG_VERSION")))
        .timeout(timeout)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        // A kept connection that the server has closed would fail a write that may not be retried.
        .pool_max_idle_per_host(0)
        .connector_layer(MapResponseLayer::new(note_connection));
    if is_loopback(server) {
        builder = builder.no_proxy();
    }
    // Plain HTTP needs no certificates, so the system's are not loaded.
    if server.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder
}

fn note_connection<C>(connection: C) -> C {
    let _ = CONNECTED.try_with(CancellationToken::cancel);
    connection
}

/// Gives an exchange `limit` from the moment that its connection is ready, however long the handshake took.
pub async fn once_connected<T>(limit: Duration, exchange: impl Future<Output = T>) -> Option<T> {
    let connected = CancellationToken::new();
    let expiry = async {
        connected.cancelled().await;
        tokio::time::sleep(limit).await;
    };
    tokio::select! {
        outcome = CONNECTED.scope(connected.clone(), exchange) => Some(outcome),
        () = expiry => None,
    }
}

/// The innermost cause. The URL is left out, since it may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}
