//! What a sandboxed command has of the network: a proxy to the hosts that it may reach and, on Linux, a loopback that it
//! shares. Knows nothing of how a sandbox keeps it from the rest.

mod host;
mod loopback;
mod proxy;
mod relay;

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio_util::sync::DropGuard;

use proxy::Proxy;

pub use host::{Host, HostRules, RefusalCause};
pub(crate) use loopback::Loopback;
pub use loopback::OpenPort;

/// No system says when a program begins to listen, so the ports are looked at this often.
const PORT_POLL_INTERVAL: Duration = Duration::from_millis(400);
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
const BYPASS_VARIABLES: [&str; 2] = ["NO_PROXY", "no_proxy"];

/// Dropping it cuts the command's connections, and closes the ports that it listened on.
#[derive(Debug)]
pub(crate) struct CommandNetwork {
    pub loopback: Option<Arc<Loopback>>,
    pub proxy_address: SocketAddr,
    pub rules: HostRules,
    proxy: Arc<Proxy>,
    _serving: DropGuard,
    port_watcher: Option<tokio::task::AbortHandle>,
}

/// What a command has done with its network. It outlasts the command, and keeps nothing open.
#[derive(Clone, Debug)]
pub struct NetworkUse(Arc<Proxy>);

impl CommandNetwork {
    /// Without a loopback of its own, the command finds its proxy on the computer's. Must be called in the runtime.
    pub fn open(loopback: Option<Arc<Loopback>>, rules: HostRules) -> io::Result<Self> {
        let listener = match &loopback {
            Some(loopback) => loopback.listen_as_proxy()?,
            None => relay::listen_outside((Ipv4Addr::LOCALHOST, 0).into())?,
        };
        let proxy_address = listener.local_addr()?;
        let weak = loopback.as_ref().map(Arc::downgrade);
        let proxy = Arc::new(Proxy::new(rules.clone(), weak.clone().unwrap_or_default()));
        let served = proxy.clone();
        let serving = relay::serve(listener, move |client| served.clone().serve(client));
        let port_watcher = weak.map(|loopback| tokio::spawn(watch_ports(loopback)).abort_handle());
        Ok(Self { loopback, proxy_address, rules, proxy, _serving: serving, port_watcher })
    }

    pub fn network_use(&self) -> NetworkUse {
        NetworkUse(self.proxy.clone())
    }

    /// The variables by which programs find the proxy.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let mut variables = Vec::from(PROXY_VARIABLES.map(|name| (name, format!("http://{}", self.proxy_address))));
        // If the config names a port of the computer's own loopback, only the proxy can tell it from the sandbox's.
        if self.loopback.is_some() && !self.rules.standing.iter().any(Host::is_localhost) {
            variables.extend(BYPASS_VARIABLES.map(|name| (name, "localhost,127.0.0.1,::1,0.0.0.0".to_owned())));
        }
        // Node's own `fetch` heeds the variables only with this one, at which some versions print a warning.
        if self.rules.hosts().next().is_some() {
            variables.push(("NODE_USE_ENV_PROXY", "1".to_owned()));
        }
        variables
    }

    pub fn sets_variable(name: &str) -> bool {
        PROXY_VARIABLES.contains(&name) || BYPASS_VARIABLES.contains(&name) || name == "NODE_USE_ENV_PROXY"
    }
}

impl Drop for CommandNetwork {
    fn drop(&mut self) {
        if let Some(watcher) = &self.port_watcher {
            watcher.abort();
        }
        if let Some(loopback) = self.loopback.as_ref().filter(|loopback| loopback.has_open_ports()) {
            loopback.update_ports();
        }
    }
}

async fn watch_ports(loopback: Weak<Loopback>) {
    loop {
        tokio::time::sleep(PORT_POLL_INTERVAL).await;
        let Some(loopback) = loopback.upgrade() else { return };
        // It fails only as the runtime shuts down.
        let _ = tokio::task::spawn_blocking(move || loopback.update_ports()).await;
    }
}

impl NetworkUse {
    /// The first few hosts that the command was refused.
    pub fn refusals(&self) -> BTreeMap<Host, RefusalCause> {
        self.0.refusals.lock().clone()
    }

    /// The ports that are listened on now, by the command or by another that shares its loopback.
    pub fn ports(&self) -> Vec<OpenPort> {
        self.0.loopback.upgrade().map(|loopback| loopback.update_ports()).unwrap_or_default()
    }
}
