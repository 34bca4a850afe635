//! The loopbacks that are in use, one for each connection in each workspace.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onputer_base::platform::NetworkNamespace;
use parking_lot::Mutex;

use super::{bubblewrap, inside};
use crate::network::{CommandNetwork, HostRules, Loopback};
use crate::{Inherited, Launch, Program};

/// A connection's id, and a workspace's real path.
type Key = (String, PathBuf);

/// Clones share them.
#[derive(Clone, Default)]
pub struct Loopbacks(Arc<Mutex<HashMap<Key, Arc<Loopback>>>>);

/// What it takes to make a loopback.
pub struct Holder<'a> {
    pub bubblewrap: &'a Program,
    pub own_program: &'a Path,
}

impl Loopbacks {
    pub fn join(&self, holder: &Holder<'_>, key: Key, rules: HostRules) -> io::Result<CommandNetwork> {
        let mut known = self.0.lock();
        // Somebody may have ended the holder of one that is known.
        if let Some(loopback) = known.get(&key)
            && let Ok(network) = CommandNetwork::open(Some(loopback.clone()), rules.clone())
        {
            return Ok(network);
        }
        let loopback = holder.make(&[key.0.as_bytes(), key.1.as_os_str().as_encoded_bytes()].concat())?;
        known.insert(key, loopback.clone());
        CommandNetwork::open(Some(loopback), rules)
    }

    pub fn drop_unused(&self) {
        self.0.lock().retain(|_, loopback| Arc::strong_count(loopback) > 1);
    }
}

impl Holder<'_> {
    /// Bubblewrap makes the namespaces, since a system may allow that to it alone.
    pub fn make(&self, name: &[u8]) -> io::Result<Arc<Loopback>> {
        let launch = Launch::new(self.bubblewrap.clone(), Path::new("/"))
            .with_arguments(bubblewrap::NETWORK_ALONE)
            .with_arguments([self.own_program.as_os_str(), inside::HOLD_NETWORK_FLAG.as_ref()]);
        let command = Launch { inherited: Inherited::Only(&[]), ..launch }.command();
        NetworkNamespace::held_by(command).map(|namespace| Arc::new(Loopback::new(namespace, name)))
    }
}
