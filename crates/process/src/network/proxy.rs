//! The HTTP proxy through which one sandboxed command reaches the hosts that it may. It never looks into TLS.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use super::host::{Host, HostRules, RefusalCause};
use super::loopback::Loopback;
use super::relay;

const MAX_HEAD_BYTES: usize = 64 * 1024;
const MAX_HEADERS: usize = 128;
const HEAD_TIME: Duration = Duration::from_secs(30);
const CONNECT_TIME: Duration = Duration::from_secs(10);
const MAX_REFUSALS: usize = 10;
const HTTP_PORT: u16 = 80;

#[derive(Debug)]
pub struct Proxy {
    rules: HostRules,
    pub(super) loopback: Weak<Loopback>,
    pub(super) refusals: Mutex<BTreeMap<Host, RefusalCause>>,
}

struct ProxyRequest {
    /// It always has a port.
    target: Host,
    is_tunnel: bool,
    /// What the target is sent first.
    opening: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
enum DialError {
    #[error("the sandbox does not allow this host")]
    Refused(RefusalCause),
    #[error(transparent)]
    Unreachable(#[from] io::Error),
}

impl Proxy {
    pub fn new(rules: HostRules, loopback: Weak<Loopback>) -> Self {
        Self { rules, loopback, refusals: Mutex::default() }
    }

    pub async fn serve(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        let Some(request) = timeout(HEAD_TIME, read_request(&mut client)).await?? else {
            return answer(client, "400 Bad Request", "this is an HTTP proxy").await;
        };
        let mut server = match self.dial(&request.target).await {
            Ok(server) => server,
            Err(error) => {
                let status = if let DialError::Refused(_) = error { "403 Forbidden" } else { "502 Bad Gateway" };
                self.note(&request.target, &error);
                return answer(client, status, &format!("{}: {error}", request.target)).await;
            }
        };
        if request.is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
        }
        server.write_all(&request.opening).await?;
        relay::join(client, server).await
    }

    fn note(&self, target: &Host, error: &DialError) {
        let mut refusals = self.refusals.lock();
        if let DialError::Refused(cause) = error
            && refusals.len() < MAX_REFUSALS
        {
            refusals.insert(target.clone().without_web_port(), *cause);
        }
    }

    /// The name is looked up once, and only an address that has been checked is dialled.
    async fn dial(&self, target: &Host) -> Result<TcpStream, DialError> {
        if let Some(loopback) = self.loopback.upgrade()
            && let Some(port) = loopback.port_meant_by(target)
            && let Ok(own_server) = loopback.connect(port).await
        {
            return Ok(own_server);
        }
        self.rules.check_name(target).map_err(DialError::Refused)?;
        let mut failure = None;
        for address in lookup_host(target.to_string()).await? {
            if let Err(cause) = self.rules.check_address(target, address) {
                failure.get_or_insert(DialError::Refused(cause));
                continue;
            }
            match timeout(CONNECT_TIME, TcpStream::connect(address)).await {
                Ok(Ok(server)) => return Ok(server),
                Ok(Err(error)) => failure = Some(error.into()),
                Err(elapsed) => failure = Some(io::Error::from(elapsed).into()),
            }
        }
        Err(failure.unwrap_or_else(|| io::Error::from(io::ErrorKind::NotFound).into()))
    }
}

/// `None` if the client sends something else.
async fn read_request(client: &mut TcpStream) -> io::Result<Option<ProxyRequest>> {
    let mut received = Vec::with_capacity(4096);
    while received.len() < MAX_HEAD_BYTES && client.read_buf(&mut received).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(&received) {
            Ok(httparse::Status::Complete(length)) => return Ok(ProxyRequest::new(&head, &received[length..])),
            Ok(httparse::Status::Partial) => {}
            Err(_) => break,
        }
    }
    Ok(None)
}

impl ProxyRequest {
    fn new(head: &httparse::Request<'_, '_>, rest: &[u8]) -> Option<Self> {
        let (method, address) = (head.method?, head.path?);
        if method == "CONNECT" {
            let target = address.parse::<Host>().ok().filter(|target| target.port().is_some())?;
            return Some(Self { target, is_tunnel: true, opening: rest.to_vec() });
        }
        let address = address.strip_prefix("http://")?;
        let (authority, path) = address.split_once('/').unwrap_or((address, ""));
        let mut opening = format!("{method} /{path} HTTP/1.{}\r\n", head.version?).into_bytes();
        // The client's next request may be for another host, so this connection must not be kept for it.
        let is_upgrade = head.headers.iter().any(|header| header.name.eq_ignore_ascii_case("upgrade"));
        opening.extend(if is_upgrade { &b"Connection: upgrade\r\n"[..] } else { b"Connection: close\r\n" });
        for header in head.headers.iter() {
            let name = header.name.to_ascii_lowercase();
            if !name.starts_with("proxy-") && name != "connection" && name != "keep-alive" {
                opening.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        opening.extend([b"\r\n", rest].concat());
        Some(Self { target: authority.parse::<Host>().ok()?.or_port(HTTP_PORT), is_tunnel: false, opening })
    }
}

async fn answer(mut client: TcpStream, status: &str, text: &str) -> io::Result<()> {
    let length = text.len() + 1;
    let answer = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{text}\n");
    client.write_all(answer.as_bytes()).await
}
