//! `oauth.json`. The server and `onputer connections` share it, so it is read at every use and changed under a lock.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use onputer_base::hash::ContentHash;

use super::{Client, Grant};
use crate::state_file::{Content, StateError, StateFile};

/// Only the owner can add a connection. Past this many, a sign-in takes the place of the least recently used sign-in.
pub(super) const MAX_GRANTS: usize = 100;
/// Past this, a newly approved client takes the place of the oldest one that has no connection.
const MAX_CLIENTS: usize = 2 * MAX_GRANTS;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The clients that the owner has approved. A client outlives its connections, since its app will come back with
    /// the same id.
    pub(super) clients: Vec<Client>,
    #[serde(rename = "connections")]
    pub(super) grants: Vec<Grant>,
    /// The revoked connections that have a role. Their clients would otherwise get new ones at their next start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) revoked: Vec<Grant>,
    pub(super) pairing: Option<Pairing>,
}

/// The pairing code that the owner has asked for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pairing {
    pub hash: ContentHash,
    pub expires_at: Timestamp,
    pub guesses_left: u8,
}

impl Content for State {
    const FILE_NAME: &'static str = "oauth.json";
    const FORMAT_VERSION: u32 = 1;
    const REMEDY: &'static str = "mend it, or delete it and make each connection again";
}

pub type Store = StateFile<State>;

impl Store {
    /// The connections that have not expired, oldest first.
    pub fn connections(&self, now: Timestamp) -> Result<Vec<Grant>, StateError> {
        Ok(self.read()?.grants.iter().filter(|grant| grant.is_alive(now)).cloned().collect())
    }

    /// The connection that a new sign-in of this client would change.
    pub fn connection_of(&self, client: &Client, now: Timestamp) -> Result<Option<Grant>, StateError> {
        let own = self.connections(now)?.into_iter().filter(|grant| grant.client_id() == Some(&client.id));
        Ok(own.max_by_key(|grant| grant.last_used_at))
    }

    /// Says whether there was such a connection.
    pub fn revoke(&self, id: &str) -> Result<bool, StateError> {
        self.update(|state| {
            let Some(index) = state.grants.iter().position(|grant| grant.id == id) else { return false };
            let grant = state.grants.remove(index);
            if grant.is_restorable() {
                state.revoked.push(grant);
            }
            true
        })
    }
}

impl State {
    pub(super) fn remember(&mut self, client: &Client) {
        self.clients.retain(|known| known.id != client.id);
        let has_no_connection = |known: &Client| self.grants.iter().all(|grant| grant.client_id() != Some(&known.id));
        if self.clients.len() >= MAX_CLIENTS
            && let Some(oldest) = self.clients.iter().position(has_no_connection)
        {
            self.clients.remove(oldest);
        }
        self.clients.push(client.clone());
    }

    /// A client that signs in again keeps its connection, and so its tasks, but loses its earlier tokens and access.
    pub(super) fn sign_in(&mut self, mut grant: Grant, now: Timestamp) {
        self.grants.retain(|known| known.is_alive(now));
        // An earlier version made a connection for each sign-in, so there may be several.
        let earlier = self.grants.extract_if(.., |known| known.client_id() == grant.client_id());
        if let Some(latest) = earlier.max_by_key(|known| known.last_used_at) {
            grant.id = latest.id;
            grant.created_at = latest.created_at;
            grant.revision = latest.revision + 1;
        }
        let signed_in = self.grants.iter().enumerate().filter(|(_, known)| known.sign_in().is_some());
        if self.grants.len() >= MAX_GRANTS
            && let Some((least_used, _)) = signed_in.min_by_key(|(_, known)| known.last_used_at)
        {
            self.grants.remove(least_used);
        }
        let place = self.grants.partition_point(|known| known.created_at <= grant.created_at);
        self.grants.insert(place, grant);
    }
}
