//! The connections that onputer makes by itself, for a stdio client or for OpenAI's tunnel.
//!
//! Such a client holds no token that could be taken from it, and asks for its connection again at each start. So a
//! revoked one is kept, and its client stays out until the owner restores it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use onputer_base::access::Level;

use super::{
    AddError, Grant, Store,
    grant::fixed_token,
    store::{MAX_GRANTS, State},
};
use crate::state_file::StateError;

/// What a connection was made for, and what was last asked for it. The owner may have given it something else since.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Role {
    /// The connection is found again by this key. Its first word is the kind: `tunnel` or `stdio`.
    pub key: String,
    pub access: Level,
    pub workspaces: Vec<PathBuf>,
}

impl State {
    /// The connection with this role, even if it is revoked.
    fn with_role(&mut self, key: &str) -> Option<&mut Grant> {
        let mut all = self.grants.iter_mut().chain(&mut self.revoked);
        all.find(|grant| grant.role.as_ref().is_some_and(|role| role.key == key))
    }
}

impl Store {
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
        Ok(self.read()?.revoked.clone())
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
}
