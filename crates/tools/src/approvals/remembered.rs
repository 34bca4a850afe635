//! `approvals.json`: what the owner has allowed for always. A withdrawal holds from the next call.

use jiff::Timestamp;
use onputer_base::hash::ContentHash;
use serde::{Deserialize, Serialize};

use super::{Action, Question};
use crate::state_file::{Content, StateError, StateFile};

pub const MAX_REMEMBERED: usize = 500;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    /// The id of the request that was answered.
    pub id: String,
    /// The action, masked and shortened. It is only for showing: `hash` decides what is covered.
    #[serde(flatten)]
    pub action: Action,
    pub allowed_at: Timestamp,
    pub(super) hash: ContentHash,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub remembered: Vec<Remembered>,
}

impl Stored {
    pub(super) fn covers(&self, question: &Question) -> bool {
        self.remembered.iter().any(|known| known.hash == question.lasting)
    }

    pub(super) fn has_id(&self, id: &str) -> bool {
        self.remembered.iter().any(|known| known.id == id)
    }
}

impl Content for Stored {
    const FILE_NAME: &'static str = "approvals.json";
    const FORMAT_VERSION: u32 = 1;
    const REMEDY: &'static str = "delete it, and you will be asked again";
}

pub type RememberedApprovals = StateFile<Stored>;

impl RememberedApprovals {
    /// Says whether there was such an approval.
    pub fn withdraw(&self, id: &str) -> Result<bool, StateError> {
        self.update(|stored| stored.remembered.extract_if(.., |known| known.id == id).count() > 0)
    }

    /// Forgets the approvals of the connections that no longer exist. Each is judged under the file's lock, so that one
    /// which is being added at the same moment is not lost.
    pub fn keep_those_of(&self, exists: impl Fn(&str) -> bool) -> Result<(), StateError> {
        self.update(|stored| stored.remembered.retain(|known| exists(&known.action.connection.id)))
    }

    /// Forgets a connection's approvals. This comes before it is restored, since revoking it has ended them.
    pub fn forget_those_of(&self, connection_id: &str) -> Result<(), StateError> {
        self.keep_those_of(|id| id != connection_id)
    }

    /// The approvals of the connections that still exist, oldest first.
    pub fn of(&self, exists: impl Fn(&str) -> bool) -> Result<Vec<Remembered>, StateError> {
        Ok(self.read()?.remembered.into_iter().filter(|known| exists(&known.action.connection.id)).collect())
    }
}
