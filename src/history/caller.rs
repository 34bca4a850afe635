//! Which connection made a call. Format v1 has no place for it, so it is a file of its own; none means the owner.

use std::io;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Task, folder::TaskFolder, task::Draft};
use crate::access::Connection;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    #[serde(flatten)]
    connection: Connection,
}

impl Draft {
    /// `id` is the call's, or the task's for its opening.
    pub fn attribute(&mut self, task: &Task, id: Uuid, connection: Option<&Connection>) -> io::Result<()> {
        if let Some(connection) = connection.cloned() {
            self.files.push((task.folder.caller(id), serde_json::to_vec(&Stored { v: FORMAT_VERSION, connection })?));
        }
        Ok(())
    }
}

impl TaskFolder {
    pub fn connection(&self, id: Uuid) -> Option<Connection> {
        let stored: Stored = serde_json::from_slice(&self.read(&self.caller(id)).ok()?).ok()?;
        (stored.v == FORMAT_VERSION).then_some(stored.connection)
    }
}

impl Task {
    pub fn connection(&self, id: Uuid) -> Option<Connection> {
        self.folder.connection(id)
    }
}
