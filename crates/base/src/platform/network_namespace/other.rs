//! Only Linux can give programs a network of their own.

use std::io;
use std::net::SocketAddr;
use std::process::Command;

use tokio::net::TcpSocket;

#[derive(Debug)]
pub enum NetworkNamespace {}

impl NetworkNamespace {
    pub const IS_SUPPORTED: bool = false;

    pub fn held_by(_: Command) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn hold() -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn socket_for(&self, _: SocketAddr) -> io::Result<TcpSocket> {
        match *self {}
    }

    pub fn listening_addresses(&self) -> io::Result<Vec<SocketAddr>> {
        match *self {}
    }

    #[cfg(unix)]
    pub(super) fn entrances(&self) -> Vec<std::os::fd::BorrowedFd<'_>> {
        match *self {}
    }

    #[cfg(unix)]
    pub(super) fn enter(entrances: &[std::os::fd::OwnedFd]) -> io::Result<()> {
        if entrances.is_empty() { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}
