//! Outgoing HTTP: the system's roots and proxy, no redirects and no hidden retries.

use std::{error::Error as _, time::Duration};

use url::{Host, Url};

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// For requests to this one server.
pub fn client(server: &Url, timeout: Duration) -> reqwest::Result<reqwest::Client> {
    #[expect(deprecated, reason = "the successor, aws-lc, needs more than a C compiler to build on Windows")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder =
        reqwest::Client::builder().user_agent(concat!("onputer/", env!("CARGO_PKG_VERSION"))).timeout(timeout);
    // A kept connection that the server has closed would fail a write that may not be retried.
    let builder =
        builder.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never()).pool_max_idle_per_host(0);
    let builder = if is_loopback(server) { builder.no_proxy() } else { builder };
    if server.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()
}

/// Without the URL.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(error.source(), |cause| (*cause).source())
        .last()
        .map_or_else(|| error.to_string(), ToString::to_string)
}
