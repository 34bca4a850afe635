//! The servers that are running: bounded in number, used by one call at a time, and stopped when idle.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use onputer_workspace::Workspace;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::connection::ServerProcesses;
use super::server::{Isolation, Server, ServerCall};
use super::{Conversation, Family, Finder, ServerError};

/// A server can take gigabytes. The limit allows one for each language, and one more.
const MAX_SERVERS: usize = 6;

#[derive(Clone, Copy)]
pub struct Timing {
    /// How long a call waits for a server.
    pub wait: Duration,
    /// How long an unused server runs on.
    pub idle: Duration,
}

/// The owner's permission for a connection to use unconfined servers. It ends when they have been idle, and with any change
/// to the connection's access.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Approval {
    pub workspace_id: usize,
    pub connection: String,
    pub revision: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    workspace_id: usize,
    family: Family,
    sandboxed_for: Option<String>,
}

impl Key {
    fn new(workspace_id: usize, family: Family, isolation: Isolation<'_>) -> Self {
        let sandboxed_for = match isolation {
            Isolation::Unconfined => None,
            Isolation::Sandboxed { connection, .. } => Some(connection.to_owned()),
        };
        Self { workspace_id, family, sandboxed_for }
    }
}

struct Slot {
    /// A call holds a clone while it uses the server, or waits to.
    server: Arc<Mutex<Server>>,
    last_use: Instant,
    idle_timer: Option<AbortOnDropHandle<()>>,
}

impl Slot {
    fn is_unused(&self) -> bool {
        Arc::strong_count(&self.server) == 1
    }
}

/// A way to stop one of the pool's servers. It does not keep the server running.
pub struct ServerHandle {
    key: Key,
    slots: Weak<Mutex<HashMap<Key, Slot>>>,
}

impl ServerHandle {
    pub fn is_running(&self) -> bool {
        self.slots.upgrade().is_some_and(|slots| slots.lock().contains_key(&self.key))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.key == other.key
    }

    /// The server stops once no call uses it. Another caller who shared it gets a new one.
    pub fn stop(&self) {
        if let Some(slots) = self.slots.upgrade() {
            slots.lock().remove(&self.key);
        }
    }
}

#[derive(Clone)]
pub struct Pool {
    pub finder: Finder,
    pub timing: Timing,
    slots: Arc<Mutex<HashMap<Key, Slot>>>,
    /// Each approval has the time of its last use.
    approvals: Arc<Mutex<HashMap<Approval, Instant>>>,
    processes: ServerProcesses,
}

impl Pool {
    pub fn new(finder: Finder, timing: Timing) -> Self {
        Self { finder, timing, slots: Arc::default(), approvals: Arc::default(), processes: ServerProcesses::default() }
    }

    /// The same pool with other settings. A server stops, once no call uses it, if its program has changed.
    pub fn reconfigured(&self, finder: Finder, timing: Timing) -> Self {
        let is_unchanged = |family| finder.choices.get(&family) == self.finder.choices.get(&family);
        self.slots.lock().retain(|key, _| is_unchanged(key.family));
        // The owner approved the programs that were shown then.
        if finder.choices != self.finder.choices {
            self.approvals.lock().clear();
        }
        Self { finder, timing, ..self.clone() }
    }

    /// Begins an approval, or renews it.
    pub fn approve(&self, approval: Approval) {
        let mut approvals = self.approvals.lock();
        approvals.retain(|_, last_use| last_use.elapsed() < self.timing.idle);
        approvals.insert(approval, Instant::now());
    }

    pub fn is_approved(&self, approval: &Approval) -> bool {
        self.approvals.lock().get(approval).is_some_and(|last_use| last_use.elapsed() < self.timing.idle)
    }

    pub fn is_running(&self, workspace_id: usize, family: Family, isolation: Isolation<'_>) -> bool {
        self.slots.lock().contains_key(&Key::new(workspace_id, family, isolation))
    }

    pub fn handle(&self, workspace_id: usize, family: Family, isolation: Isolation<'_>) -> ServerHandle {
        ServerHandle { key: Key::new(workspace_id, family, isolation), slots: Arc::downgrade(&self.slots) }
    }

    /// Lets `work` use a server that knows the files as they are now. This must be called on a blocking thread of the
    /// runtime.
    pub fn consult<R, E: From<ServerError>>(
        &self,
        (workspace_id, workspace): (usize, &Workspace),
        family: Family,
        isolation: Isolation<'_>,
        deadline: Instant,
        work: impl FnOnce(&mut Conversation<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let key = Key::new(workspace_id, family, isolation);
        let shared = self.claim(&key)?;
        let (outcome, is_running) = match shared.try_lock_until(deadline) {
            Some(mut server) => {
                let call = ServerCall {
                    finder: &self.finder,
                    processes: &self.processes,
                    workspace,
                    family,
                    isolation,
                    deadline,
                };
                (call.run(&mut server, work), server.is_running())
            }
            None => (Err(ServerError::Busy.into()), true),
        };
        drop(shared);
        self.release(key, is_running);
        outcome
    }

    fn claim(&self, key: &Key) -> Result<Arc<Mutex<Server>>, ServerError> {
        if self.processes.are_ended() {
            return Err(ServerError::ShuttingDown);
        }
        if let Some(slot) = self.slots.lock().get(key) {
            return Ok(slot.server.clone());
        }
        // No server is stopped to make room for one that does not exist.
        if self.finder.commands(key.family).is_empty() {
            return Err(self.finder.missing_server_error(key.family, None));
        }
        let mut slots = self.slots.lock();
        if slots.len() >= MAX_SERVERS && !slots.contains_key(key) {
            let unused = slots.iter().filter(|(_, slot)| slot.is_unused());
            let (oldest, _) = unused.min_by_key(|(_, slot)| slot.last_use).ok_or(ServerError::Busy)?;
            let oldest = oldest.clone();
            slots.remove(&oldest);
        }
        let fresh = || Slot { server: Arc::default(), last_use: Instant::now(), idle_timer: None };
        Ok(slots.entry(key.clone()).or_insert_with(fresh).server.clone())
    }

    fn release(&self, key: Key, is_running: bool) {
        let mut held = self.slots.lock();
        let Some(slot) = held.get_mut(&key) else { return };
        if !is_running && slot.is_unused() {
            held.remove(&key);
            return;
        }
        slot.last_use = Instant::now();
        let slots = Arc::downgrade(&self.slots);
        let idle = self.timing.idle;
        slot.idle_timer = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(idle).await;
            let Some(slots) = slots.upgrade() else { return };
            slots.lock().retain(|_, slot| !slot.is_unused() || slot.last_use.elapsed() < idle);
        })));
    }

    /// Ends every server, and waits until they are gone.
    pub async fn shut_down(&self) {
        self.processes.end_all().await;
    }
}
