//! Fetching a client's metadata document. A stranger can choose the URL, so only public addresses are dialled.

use std::net::SocketAddr;
use std::time::Duration;

use http::{StatusCode, header};
use jiff::Timestamp;
use onputer_base::{addresses, http_client};
use onputer_tools::connections::{Authority, Client, DocumentError, MAX_DOCUMENT_BYTES, document_url};
use url::Url;

use crate::web::server::blocking;

/// For the whole of a fetch, from the look-up of the name to the last byte.
const FETCH_TIME: Duration = Duration::from_secs(5);

/// The client that the document at this id describes.
pub async fn client(authority: &Authority, client_id: &str) -> Result<Client, DocumentError> {
    let url = document_url(client_id)?;
    if let Some(client) = authority.documents.cached(&url, Timestamp::now()) {
        return Ok(client);
    }
    authority.documents.count_fetch(Timestamp::now())?;
    let fetched = tokio::time::timeout(FETCH_TIME, fetch(&url)).await;
    let body = fetched.map_err(|_| unreachable(&url, "it took too long"))??;
    authority.documents.accept(&url, &body, Timestamp::now())
}

async fn fetch(url: &Url) -> Result<Vec<u8>, DocumentError> {
    let failed = |error| unreachable(url, &http_client::cause(error));
    let server = url.clone();
    let client = blocking(move || public_client(&server)).await.map_err(|cause| unreachable(url, &cause))?;
    let mut response =
        client.get(url.clone()).header(header::ACCEPT, "application/json").send().await.map_err(failed)?;
    if response.status() != StatusCode::OK {
        return Err(DocumentError::Status(response.status().as_u16()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        if body.len() + chunk.len() > MAX_DOCUMENT_BYTES {
            return Err(DocumentError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Looks the name up once, and holds the client to the addresses that were checked. A second look-up could give others.
fn public_client(url: &Url) -> Result<reqwest::Client, String> {
    let addresses = url.socket_addrs(|| None).map_err(|error| error.to_string())?;
    if let Some(private) = addresses.iter().find(|address| !is_on_the_internet(**address)) {
        return Err(format!("{} is not a public address", private.ip()));
    }
    http_client::pinned_client(url, &addresses, FETCH_TIME).map_err(http_client::cause)
}

fn is_on_the_internet(address: SocketAddr) -> bool {
    // The tests' stand-in listens on this port of loopback.
    #[cfg(debug_assertions)]
    if std::env::var("ONPUTER_TEST_FAULT_PUBLIC_PORT").is_ok_and(|port| port == address.port().to_string()) {
        return address.ip().is_loopback();
    }
    addresses::is_public(address.ip()) && !addresses::is_own(address.ip())
}

/// Logs the cause, which only the owner may know.
fn unreachable(url: &Url, cause: &str) -> DocumentError {
    tracing::warn!("cannot fetch a client's metadata document from {}: {cause}", url.host_str().unwrap_or_default());
    DocumentError::Unreachable
}
