//! Taking connections for as long as something lasts, within one limit for the whole server.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_util::sync::{CancellationToken, DropGuard};

/// Each connection takes two of the server's open files, which must not run out. Any more wait their turn.
static CONNECTIONS: Semaphore = Semaphore::const_new(512);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

pub fn listen_outside(address: SocketAddr) -> io::Result<tokio::net::TcpListener> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    listener.try_into()
}

/// Dropping the result closes the listener and cuts its connections.
pub fn serve<F>(listener: tokio::net::TcpListener, handle: impl Fn(TcpStream) -> F + Send + 'static) -> DropGuard
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let stop = CancellationToken::new();
    let guard = stop.clone().drop_guard();
    tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            };
            let permit = CONNECTIONS.acquire().await;
            let connection = stop.clone().run_until_cancelled_owned(handle(stream));
            tokio::spawn(async move {
                // Its two ends see a failure for themselves.
                let _ = connection.await;
                drop(permit);
            });
        }
    }));
    guard
}

pub async fn join(mut left: TcpStream, mut right: TcpStream) -> io::Result<()> {
    left.set_nodelay(true)?;
    right.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut left, &mut right).await.map(drop)
}
