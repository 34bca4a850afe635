//! Only Linux can give programs a network of their own.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::process::Command;

use tokio::net::TcpSocket;

/// None can exist. The private field hides that from other crates, where it would make their code unreachable.
#[derive(Debug)]
pub struct NetworkNamespace(Infallible);

impl NetworkNamespace {
    pub const IS_SUPPORTED: bool = false;

    pub fn held_by(_: Command) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn hold() -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn socket_for(&self, _: SocketAddr) -> io::Result<TcpSocket> {
        match self.0 {}
    }

    pub fn listening_addresses(&self) -> io::Result<Vec<SocketAddr>> {
        match self.0 {}
    }

    #[cfg(unix)]
    pub(super) fn entrances(&self) -> Vec<std::os::fd::BorrowedFd<'_>> {
        match self.0 {}
    }

    #[cfg(unix)]
    pub(super) fn enter(entrances: &[std::os::fd::OwnedFd]) -> io::Result<()> {
        if entrances.is_empty() { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}
