//! Accepting connections. `axum::serve` sets no timer, so a client that stops in the middle of a request's head would
//! keep its connection for good.

use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

/// How long a connection may take to send a request's head, counted from the last reply. Tunnels written in Go reuse an
/// idle connection for 90 seconds, and closing one sooner could lose a request that is just being sent.
const IDLE_TIME: Duration = Duration::from_secs(100);
/// What one connection may buffer, which also bounds a request's head. Anyone can open a connection.
const MAX_BUFFER_BYTES: usize = 128 * 1024;

/// Gives each request to the latest router, until `closing` is cancelled and the requests under way are answered.
pub async fn serve(mut listener: TcpListener, routers: watch::Receiver<Router>, closing: CancellationToken) {
    let open = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIME).max_buf_size(MAX_BUFFER_BYTES);
    while let Some((stream, _)) = closing.run_until_cancelled(Listener::accept(&mut listener)).await {
        let _ = stream.set_nodelay(true);
        let routers = routers.clone();
        let answer = service_fn(move |request: http::Request<Incoming>| routers.borrow().clone().oneshot(request));
        tokio::spawn(open.watch(http.serve_connection(TokioIo::new(stream), answer)));
    }
    drop(listener);
    open.shutdown().await;
}
