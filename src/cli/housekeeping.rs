//! What a running server does by the clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onputer_base::platform;
use onputer_tools::services::Services;
use tokio::sync::watch;
use tokio::task;

const TIDYING_INTERVAL: Duration = Duration::from_secs(20);
const RETENTION_INTERVAL: Duration = Duration::from_hours(24);

/// Does each chore when it is due, and never returns.
pub async fn run(services: watch::Receiver<Arc<Services>>) {
    // A panic in a chore has been logged, and costs that one turn.
    let do_chore = async |chore: fn(&Services)| {
        let services = services.borrow().clone();
        let _ = task::spawn_blocking(move || chore(&services)).await;
    };
    let mut last_retention = Instant::now();
    loop {
        tokio::time::sleep(tidying_interval()).await;
        if last_retention.elapsed() >= RETENTION_INTERVAL {
            last_retention = Instant::now();
            do_chore(delete_what_is_old).await;
        }
        do_chore(Services::tidy).await;
        do_chore(|_| platform::return_free_memory()).await;
    }
}

fn delete_what_is_old(services: &Services) {
    services.delete_expired_tasks();
    if let Err(error) = services.store.check_all() {
        tracing::warn!("the store cannot be checked: {error}");
    }
    services.delete_unneeded_contents();
}

/// A test cannot wait for the usual interval, so a debug build lets it give one in milliseconds.
fn tidying_interval() -> Duration {
    #[cfg(debug_assertions)]
    if let Some(milliseconds) = std::env::var("ONPUTER_TEST_FAULT_TIDY_MS").ok().and_then(|text| text.parse().ok()) {
        return Duration::from_millis(milliseconds);
    }
    TIDYING_INTERVAL
}
