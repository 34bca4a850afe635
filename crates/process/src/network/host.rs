//! A host that a sandboxed command may reach, and the rules that say which those are.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use onputer_base::addresses;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_NAME_BYTES: usize = 253;
const WEB_PORTS: [u16; 2] = [80, 443];

/// A name or an address, on one port or on all. A name is in lower case and in ASCII, so none can pass for another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", description = "")]
pub struct Host {
    name: url::Host,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a host such as pypi.org or example.com:8443, with no wildcard")]
pub struct InvalidHost;

/// Which hosts one command may reach.
#[derive(Clone, Debug, Default)]
pub struct HostRules {
    /// Those of the config, which alone may be private.
    pub standing: Vec<Host>,
    /// Those that the owner has allowed for the command or for its workspace.
    pub allowed: Vec<Host>,
    pub own_port: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RefusalCause {
    NotAllowed,
    Private,
    OwnPort,
}

impl FromStr for Host {
    type Err = InvalidHost;

    /// People paste whole URLs, so a scheme and a path are dropped.
    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let text = text.trim();
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let authority = rest.split('/').next().unwrap_or_default();
        let (name, port) = match authority.rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => (name, Some(port.parse().map_err(|_| InvalidHost)?)),
            _ => (authority, None),
        };
        let name = url::Host::parse(name.trim_end_matches('.')).map_err(|_| InvalidHost)?;
        if let url::Host::Domain(domain) = &name {
            let is_plain = domain.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
            if !is_plain || domain.starts_with('.') || domain.len() > MAX_NAME_BYTES {
                return Err(InvalidHost);
            }
        }
        Ok(Self { name, port })
    }
}

impl TryFrom<String> for Host {
    type Error = InvalidHost;

    fn try_from(text: String) -> Result<Self, InvalidHost> {
        text.parse()
    }
}

impl From<Host> for String {
    fn from(host: Host) -> Self {
        host.to_string()
    }
}

impl From<SocketAddr> for Host {
    fn from(address: SocketAddr) -> Self {
        let name = match address.ip().to_canonical() {
            IpAddr::V4(ip) => url::Host::Ipv4(ip),
            IpAddr::V6(ip) => url::Host::Ipv6(ip),
        };
        Self { name, port: Some(address.port()) }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(out, "{}:{port}", self.name),
            None => self.name.fmt(out),
        }
    }
}

impl Host {
    /// All names of this computer's loopback count as one.
    pub fn covers(&self, other: &Self) -> bool {
        let is_same = self.name == other.name || (self.is_localhost() && other.is_localhost());
        is_same && (self.port.is_none() || self.port == other.port)
    }

    pub fn is_among(&self, hosts: &[Self]) -> bool {
        hosts.iter().any(|host| host.covers(self))
    }

    /// Whether the name alone shows that it is not on the internet.
    pub fn is_plainly_private(&self) -> bool {
        self.is_localhost() || self.address().is_some_and(|address| !addresses::is_public(address))
    }

    pub fn is_localhost(&self) -> bool {
        matches!(self.name.to_string().as_str(), "localhost" | "127.0.0.1" | "[::1]")
    }

    pub(crate) fn is_in_domain(&self, domain: &str) -> bool {
        format!(".{}", self.name).ends_with(&format!(".{domain}"))
    }

    pub(super) fn port(&self) -> Option<u16> {
        self.port
    }

    pub(super) fn or_port(self, port: u16) -> Self {
        Self { port: self.port.or(Some(port)), ..self }
    }

    /// As a person would write it: without the port, if that is the web's.
    pub(super) fn without_web_port(self) -> Self {
        Self { port: self.port.filter(|port| !WEB_PORTS.contains(port)), ..self }
    }

    pub(super) fn address(&self) -> Option<IpAddr> {
        match self.name {
            url::Host::Domain(_) => None,
            url::Host::Ipv4(address) => Some(address.into()),
            url::Host::Ipv6(address) => Some(address.into()),
        }
    }
}

impl HostRules {
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.standing.iter().chain(&self.allowed)
    }

    /// This comes before the name is looked up, since a lookup alone can carry data out.
    pub(super) fn check_name(&self, target: &Host) -> Result<(), RefusalCause> {
        if self.hosts().any(|host| host.covers(target)) {
            Ok(())
        } else if target.is_plainly_private() {
            Err(RefusalCause::Private)
        } else {
            Err(RefusalCause::NotAllowed)
        }
    }

    /// Whether an address that the target's name has led to may be dialled.
    pub(super) fn check_address(&self, target: &Host, address: SocketAddr) -> Result<(), RefusalCause> {
        let is_own = addresses::is_own(address.ip());
        let is_in_config = target.is_among(&self.standing) || Host::from(address).is_among(&self.standing);
        if is_own && address.port() == self.own_port {
            Err(RefusalCause::OwnPort)
        } else if (is_own || !addresses::is_public(address.ip())) && !is_in_config {
            Err(RefusalCause::Private)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_has_one_spelling() {
        for (given, expected) in [
            (" PyPI.org. ", Some("pypi.org")),
            ("https://example.com:8443/simple/", Some("example.com:8443")),
            ("example.com:80", Some("example.com:80")),
            ("[0::1]", Some("[::1]")),
            ("0x7f.1:22", Some("127.0.0.1:22")),
            ("pурі.org", Some("xn--p-5tbi1f.org")),
            ("*.example.com", None),
            ("pypi.org@example.com", None),
            ("example.com:", None),
            ("a b", None),
            ("", None),
        ] {
            assert_eq!(given.parse::<Host>().ok().map(String::from).as_deref(), expected, "{given}");
        }
    }
}
