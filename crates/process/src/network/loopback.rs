//! The loopback that one connection's sandboxed commands in a workspace share, and the ports of it that the owner's
//! browser can open.
//!
//! Browsers share cookies between the ports of an address. So the ports are opened on an address of their own in
//! 127.0.0.0/8, to which the console's cookie is never sent, and where they take no port from the owner's programs.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Weak};

use onputer_base::hash::ContentHash;
use onputer_base::platform::NetworkNamespace;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;
use tokio_util::sync::DropGuard;

use super::host::Host;
use super::relay;

/// The proxies listen here, which tells them from the commands' own servers.
const PROXY_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 254);
const MAX_OPEN_PORTS: usize = 32;
const BACKLOG: u32 = 1024;

#[derive(Debug)]
pub struct Loopback {
    pub(crate) namespace: NetworkNamespace,
    pub(crate) outside_address: Ipv4Addr,
    /// By the port inside.
    forwards: Mutex<BTreeMap<u16, Forward>>,
    runtime: Handle,
}

#[derive(Debug)]
struct Forward {
    inside: SocketAddr,
    outside: SocketAddr,
    _serving: DropGuard,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OpenPort {
    pub port: u16,
    pub url: String,
}

impl Loopback {
    /// The same `name` gives the same address outside, so a bookmark works again after a restart.
    pub fn new(namespace: NetworkNamespace, name: &[u8]) -> Self {
        let digits = ContentHash::of(name).to_string();
        let part = |index: usize| u8::from_str_radix(&digits[2 * index..][..2], 16).unwrap_or_default().clamp(1, 254);
        let outside_address = Ipv4Addr::new(127, part(0), part(1), part(2));
        Self { namespace, outside_address, forwards: Mutex::default(), runtime: Handle::current() }
    }

    pub fn listen_inside(&self, address: Ipv4Addr) -> io::Result<TcpListener> {
        let address = SocketAddr::from((address, 0));
        let socket = self.namespace.socket_for(address)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }

    pub(super) fn listen_as_proxy(&self) -> io::Result<TcpListener> {
        self.listen_inside(PROXY_ADDRESS)
    }

    /// Connects to what a command has listening on that port.
    pub(super) async fn connect(self: Arc<Self>, port: u16) -> io::Result<TcpStream> {
        let loopback = self.clone();
        let known = spawn_blocking(move || loopback.forwards.lock().get(&port).map(|forward| forward.inside)).await?;
        // Trying is far cheaper than reading the system's table of sockets.
        let usual = [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
        for address in known.into_iter().chain(usual) {
            let loopback = self.clone();
            let socket = spawn_blocking(move || loopback.namespace.socket_for(address)).await??;
            // A socket that happens to be given that very port connects to itself.
            if let Ok(stream) = socket.connect(address).await
                && stream.local_addr()? != address
            {
                return Ok(stream);
            }
        }
        Err(io::ErrorKind::ConnectionRefused.into())
    }

    /// The port inside that a command means by this host: a name of its loopback, or the address that the owner opens.
    pub(super) fn port_meant_by(&self, target: &Host) -> Option<u16> {
        if target.is_localhost() || target.address().is_some_and(|address| address.is_unspecified()) {
            return target.port();
        }
        if target.address() != Some(self.outside_address.into()) {
            return None;
        }
        let forwards = self.forwards.lock();
        forwards
            .values()
            .find(|forward| Some(forward.outside.port()) == target.port())
            .map(|forward| forward.inside.port())
    }

    pub(super) fn has_open_ports(&self) -> bool {
        !self.forwards.lock().is_empty()
    }

    /// Opens the ports that have begun to listen, and closes those that have ceased to.
    pub fn update_ports(self: &Arc<Self>) -> Vec<OpenPort> {
        let _inside = self.runtime.enter();
        let mut forwards = self.forwards.lock();
        let listeners = self.listeners();
        forwards.retain(|port, _| listeners.contains_key(port));
        for (port, inside) in listeners {
            if let Some(forward) = forwards.get_mut(&port) {
                forward.inside = inside;
            } else if forwards.len() < MAX_OPEN_PORTS {
                match self.forward(inside) {
                    Ok(forward) => drop(forwards.insert(port, forward)),
                    Err(error) => tracing::debug!("port {port} of a sandbox cannot be opened: {error}"),
                }
            }
        }
        let open =
            forwards.iter().map(|(port, forward)| OpenPort { port: *port, url: format!("http://{}", forward.outside) });
        open.collect()
    }

    /// Where a port that is listened on inside can be reached from outside.
    pub fn outside_of(self: &Arc<Self>, port: u16) -> Option<SocketAddr> {
        self.update_ports();
        self.forwards.lock().get(&port).map(|forward| forward.outside)
    }

    /// The address to dial for each port that is listened on.
    fn listeners(&self) -> BTreeMap<u16, SocketAddr> {
        let mut listeners = BTreeMap::new();
        for mut address in self.namespace.listening_addresses().unwrap_or_default() {
            match address.ip() {
                IpAddr::V4(PROXY_ADDRESS) => continue,
                IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
                IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
                _ => {}
            }
            listeners.entry(address.port()).or_insert(address);
        }
        listeners
    }

    fn forward(self: &Arc<Self>, inside: SocketAddr) -> io::Result<Forward> {
        let port = inside.port();
        // The number may be taken by a program that listens on every address, or be one of the system's.
        let listener = relay::listen_outside((self.outside_address, port).into())
            .or_else(|_| relay::listen_outside((self.outside_address, 0).into()))?;
        let outside = listener.local_addr()?;
        let loopback = Arc::downgrade(self);
        let serving = relay::serve(listener, move |browser| pass_inside(browser, loopback.clone(), port));
        Ok(Forward { inside, outside, _serving: serving })
    }
}

async fn pass_inside(browser: TcpStream, loopback: Weak<Loopback>, port: u16) -> io::Result<()> {
    let loopback = loopback.upgrade().ok_or(io::ErrorKind::ConnectionRefused)?;
    relay::join(browser, loopback.connect(port).await?).await
}
