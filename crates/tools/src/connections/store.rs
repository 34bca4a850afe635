//! `oauth.json`. The server and `onputer connections` share it, so it is read at every use and changed under a lock.

use std::cmp::Reverse;
use std::path::PathBuf;

use jiff::Timestamp;
use onputer_base::access::{Caller, Level};
use onputer_base::hash::ContentHash;
use serde::{Deserialize, Serialize};

use super::grant::{Credential, USE_INTERVAL, fixed_token};
use super::pairing_codes::{self, MAX_GUESSES, PAIRING_TIME};
use super::{AddError, Client, Grant, Role, is_document_id};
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
        Ok(self.read()?.grants.into_iter().filter(|grant| grant.is_alive(now)).collect())
    }

    /// The connection that a new sign-in of this client would change.
    pub fn connection_of(&self, client: &Client, now: Timestamp) -> Result<Option<Grant>, StateError> {
        let own = self.connections(now)?.into_iter().filter(|grant| is_registered_as(grant, &client.id));
        Ok(own.max_by_key(|grant| grant.last_used_at))
    }

    /// The sign-ins whose place the owner may give to this client, the last used first. `host` is where the client's
    /// access would go.
    pub fn earlier_connections(&self, client: &Client, host: &str, now: Timestamp) -> Result<Vec<Grant>, StateError> {
        let mut grants = self.connections(now)?;
        grants.retain(|grant| {
            grant.client_id().is_some_and(|id| id == client.id || grant.name == client.name)
                && grant.redirect_host == host
        });
        grants.sort_by_key(|grant| Reverse(grant.last_used_at));
        Ok(grants)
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

    /// Makes a connection, and gives its token. Only the token's hash is kept.
    pub fn add(
        &self,
        name: String,
        level: Level,
        workspaces: Vec<PathBuf>,
        now: Timestamp,
    ) -> Result<String, AddError> {
        let (token, credential) = fixed_token();
        self.update(|state| state.add(Grant::new(name, level, workspaces, credential, now), now))??;
        Ok(token)
    }

    /// Sets the level and the workspaces, each only if it is `Some`. Gives `None` if there is no such connection.
    pub fn change(
        &self,
        id: &str,
        level: Option<Level>,
        workspaces: Option<Vec<PathBuf>>,
        now: Timestamp,
    ) -> Result<Option<Grant>, StateError> {
        self.update(|state| {
            let grant = state.grants.iter_mut().find(|grant| grant.id == id && grant.is_alive(now))?;
            let before = grant.clone();
            if let Some(level) = level {
                grant.level = level;
            }
            if let Some(workspaces) = workspaces {
                grant.workspaces = workspaces;
            }
            if *grant != before {
                grant.revision += 1;
            }
            Some(grant.clone())
        })
    }

    pub fn holder_of_fixed_token(&self, token: &[u8], now: Timestamp) -> Result<Option<Caller>, StateError> {
        let credential = Credential::Fixed { token_hash: ContentHash::of(token) };
        self.use_one(|grant| grant.credential == credential, now)
    }

    /// The caller that a vouched-for id stands for. Only a connection that has a role can be used in this way.
    pub fn caller(&self, id: &str, now: Timestamp) -> Result<Option<Caller>, StateError> {
        self.use_one(|grant| grant.id == id && grant.role.is_some(), now)
    }

    fn use_one(&self, is_it: impl Fn(&Grant) -> bool, now: Timestamp) -> Result<Option<Caller>, StateError> {
        let state = self.read()?;
        let Some(grant) = state.grants.iter().find(|grant| is_it(grant)) else { return Ok(None) };
        if now >= grant.last_used_at + USE_INTERVAL {
            self.note_use(&grant.id, now, |_| {});
        }
        Ok(Some(grant.caller()))
    }

    /// Stores the time of a connection's use, along with `change`. A failure is only logged, because a full disk must
    /// not lock out the chat that could clean it up.
    pub(super) fn note_use(&self, id: &str, now: Timestamp, change: impl FnOnce(&mut Credential)) {
        let noted = self.update(|state| {
            if let Some(grant) = state.grants.iter_mut().find(|grant| grant.id == id) {
                grant.last_used_at = now;
                change(&mut grant.credential);
            }
        });
        if let Err(error) = noted {
            tracing::warn!("cannot note the use of a connection: {error}");
        }
    }

    /// The id of the connection that has this role. If there is none, one is made, with a token that nobody knows. An
    /// existing one stays as the owner has left it, which may be revoked.
    pub fn for_role(&self, role: &Role, name: &str, now: Timestamp) -> Result<String, AddError> {
        let (_, credential) = fixed_token();
        let mut grant = Grant::new(name.to_owned(), role.access, role.workspaces.clone(), credential, now);
        grant.role = Some(role.clone());
        self.update(|state| match state.with_role(&role.key) {
            Some(known) => Ok(known.id.clone()),
            None => state.add(grant.clone(), now).map(|()| grant.id),
        })?
    }

    /// Gives the connection of one role another key, unless a connection has that key already.
    pub fn rename_role(&self, old_key: &str, new_key: &str) -> Result<(), StateError> {
        self.update(|state| {
            if state.with_role(new_key).is_none()
                && let Some(Grant { role: Some(role), .. }) = state.with_role(old_key)
            {
                new_key.clone_into(&mut role.key);
            }
        })
    }

    /// Applies to a role's connection only what the role asks differently than last time, so that the owner's own
    /// changes to it stay.
    pub fn follow_role(&self, role: &Role) -> Result<(), StateError> {
        self.update(|state| {
            let Some(grant) = state.with_role(&role.key) else { return };
            let Some(before) = grant.role.replace(role.clone()) else { return };
            if before == *role {
                return;
            }
            if role.access > before.access {
                grant.level = grant.level.max(role.access);
            } else if role.access < before.access {
                // Asking for less must not undo the owner's choice of less still.
                grant.level = grant.level.min(role.access);
            }
            grant.workspaces.retain(|folder| role.workspaces.contains(folder) || !before.workspaces.contains(folder));
            for folder in &role.workspaces {
                if !before.workspaces.contains(folder) && !grant.workspaces.contains(folder) {
                    grant.workspaces.push(folder.clone());
                }
            }
            grant.revision += 1;
        })
    }

    /// Gives a connection a new token. Its earlier token stops working. That of a revoked connection works once the
    /// connection is restored.
    pub fn renew_token(&self, id: &str) -> Result<String, StateError> {
        let (token, credential) = fixed_token();
        self.update(|state| {
            if let Some(grant) = state.grants.iter_mut().chain(&mut state.revoked).find(|grant| grant.id == id) {
                grant.credential = credential;
            }
        })?;
        Ok(token)
    }

    /// The revoked connections that the owner can restore, oldest first.
    pub fn revoked(&self) -> Result<Vec<Grant>, StateError> {
        Ok(self.read()?.revoked)
    }

    /// Lets a revoked connection in again, with the access that it last had. `None` if there is no such connection.
    pub fn restore(&self, id: &str) -> Result<Option<Grant>, AddError> {
        self.update(|state| {
            let Some(index) = state.revoked.iter().position(|grant| grant.id == id) else { return Ok(None) };
            if state.grants.len() >= MAX_GRANTS {
                return Err(AddError::TooMany);
            }
            let mut grant = state.revoked.remove(index);
            grant.revision += 1;
            state.grants.push(grant.clone());
            Ok(Some(grant))
        })?
    }

    /// Makes a new code, which takes the place of the last one.
    pub fn pair(&self, now: Timestamp) -> Result<String, StateError> {
        let code = pairing_codes::new_code();
        let pairing = pairing_codes::hash(&code).map(|hash| Pairing {
            hash,
            expires_at: now + PAIRING_TIME,
            guesses_left: MAX_GUESSES,
        });
        self.update(|state| state.pairing = pairing)?;
        Ok(code)
    }
}

/// Whether the client's id shows that the connection is its own. The id of a metadata document never does, because it
/// is public, and all users of an app share it.
fn is_registered_as(grant: &Grant, client_id: &str) -> bool {
    grant.client_id() == Some(client_id) && !is_document_id(client_id)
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
        let client_id = grant.client_id().unwrap_or_default();
        let earlier = self.grants.extract_if(.., |known| known.id == grant.id || is_registered_as(known, client_id));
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

    /// Gives the tokens of a sign-in to the connection that has its id, in place of those that it had. Says whether
    /// that connection is still there.
    pub(super) fn take_place(&mut self, grant: Grant, now: Timestamp) -> bool {
        let Some(earlier) = self.grants.iter_mut().find(|known| known.id == grant.id && known.is_alive(now)) else {
            return false;
        };
        earlier.credential = grant.credential;
        earlier.last_used_at = now;
        true
    }

    fn add(&mut self, grant: Grant, now: Timestamp) -> Result<(), AddError> {
        self.grants.retain(|known| known.is_alive(now));
        if self.grants.len() >= MAX_GRANTS {
            return Err(AddError::TooMany);
        }
        self.grants.push(grant);
        Ok(())
    }

    /// The connection with this role, even if it is revoked.
    fn with_role(&mut self, key: &str) -> Option<&mut Grant> {
        let mut all = self.grants.iter_mut().chain(&mut self.revoked);
        all.find(|grant| grant.role.as_ref().is_some_and(|role| role.key == key))
    }

    pub(super) fn guesses_left(&self, now: Timestamp) -> u8 {
        match &self.pairing {
            Some(pairing) if now < pairing.expires_at => pairing.guesses_left,
            _ => 0,
        }
    }

    /// Says whether the guess was right. A wrong guess costs one try.
    pub(super) fn try_pairing(&mut self, guess: ContentHash, now: Timestamp) -> bool {
        let has_tries = self.guesses_left(now) > 0;
        let Some(pairing) = self.pairing.as_mut().filter(|_| has_tries) else { return false };
        if pairing.hash != guess {
            pairing.guesses_left -= 1;
        }
        pairing.hash == guess
    }

    pub(super) fn is_expired_pairing(&self, guess: ContentHash, now: Timestamp) -> bool {
        self.pairing.as_ref().is_some_and(|pairing| pairing.hash == guess && now >= pairing.expires_at)
    }
}
