//! A network with nothing but a loopback, which sandboxed programs can join and in which the server can have sockets.
//!
//! A process with several threads cannot enter another user namespace. So a second run of our binary, the holder, stays
//! in the network and makes sockets on request. A socket belongs to the network in which it was made, whoever uses it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::thread::move_into_link_name_space;
use tokio::net::TcpSocket;

use super::descriptors;

const ANSWER_TIME: Duration = Duration::from_secs(10);
/// The user namespace comes first, since it gives the right to enter the other.
const ENTRANCES: [&str; 2] = ["/proc/self/ns/user", "/proc/self/ns/net"];
/// The second is missing on a computer without IPv6.
const SOCKET_TABLES: [&str; 2] = ["/proc/self/net/tcp", "/proc/self/net/tcp6"];
const LISTENING_STATE: &str = "0A";

/// Dropping it ends the holder.
#[derive(Debug)]
pub struct NetworkNamespace {
    holder: Mutex<UnixStream>,
    entrances: Vec<OwnedFd>,
    socket_tables: Mutex<Vec<File>>,
}

impl NetworkNamespace {
    pub const IS_SUPPORTED: bool = true;

    /// `holder` must make the namespaces, and call [`Self::hold`] in them.
    pub fn held_by(mut holder: Command) -> io::Result<Self> {
        let (socket, holders_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(ANSWER_TIME))?;
        holder.stdin(OwnedFd::from(holders_end)).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let mut child = holder.spawn()?;
        // The command still has the other end, which would keep a failed start from showing.
        drop(holder);
        thread::Builder::new().spawn(move || child.wait())?;
        let mut entrances = descriptors::receive(&socket)?;
        if entrances.len() <= ENTRANCES.len() {
            return Err(io::Error::other("no network could be made for it"));
        }
        let tables: Vec<_> = entrances.split_off(ENTRANCES.len()).into_iter().map(File::from).collect();
        Ok(Self { holder: socket.into(), entrances, socket_tables: tables.into() })
    }

    /// Does the holder's work, until its standard input closes.
    pub fn hold() -> io::Result<()> {
        let mut server = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut files = ENTRANCES.iter().map(File::open).collect::<io::Result<Vec<_>>>()?;
        files.extend(SOCKET_TABLES.iter().filter_map(|table| File::open(table).ok()));
        descriptors::send(&server, &Vec::from_iter(files.iter().map(File::as_fd)))?;
        let mut is_ipv6 = [0];
        while server.read(&mut is_ipv6)? == 1 {
            let family = if is_ipv6 == [0] { AddressFamily::INET } else { AddressFamily::INET6 };
            // A computer may have no IPv6, and the answer is then empty.
            let socket = rustix::net::socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK, None).ok();
            descriptors::send(&server, &Vec::from_iter(socket.as_ref().map(AsFd::as_fd)))?;
        }
        Ok(())
    }

    /// A new socket in this network, to bind or connect to that address.
    pub fn socket_for(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        let mut holder = self.holder.lock();
        holder.write_all(&[address.is_ipv6().into()])?;
        let socket = descriptors::receive(&holder)?.pop().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(TcpSocket::from_std_stream(socket.into()))
    }

    pub fn listening_addresses(&self) -> io::Result<Vec<SocketAddr>> {
        let mut addresses = Vec::new();
        for table in self.socket_tables.lock().iter_mut() {
            table.rewind()?;
            // The listeners come first, after a heading.
            for line in BufReader::new(table).lines().skip(1) {
                let Some(address) = listening_address(&line?) else { break };
                addresses.push(address);
            }
        }
        Ok(addresses)
    }

    pub(super) fn entrances(&self) -> Vec<BorrowedFd<'_>> {
        self.entrances.iter().map(AsFd::as_fd).collect()
    }

    /// Moves this process, which must have one thread, through another's `entrances`.
    pub(super) fn enter(entrances: &[OwnedFd]) -> io::Result<()> {
        for entrance in entrances {
            move_into_link_name_space(entrance.as_fd(), None)?;
        }
        Ok(())
    }
}

/// A line is like `0: 0100007F:1F90 00000000:0000 0A …`. The address is printed as 32-bit numbers.
fn listening_address(line: &str) -> Option<SocketAddr> {
    let [_, local, _, LISTENING_STATE] = Vec::from_iter(line.split_whitespace().take(4))[..] else { return None };
    let (address, port) = local.split_once(':')?;
    let mut bytes = Vec::new();
    for number in hex::decode(address).ok()?.as_chunks().0 {
        bytes.extend(u32::from_be_bytes(*number).to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(four) => IpAddr::from(four),
        Err(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
