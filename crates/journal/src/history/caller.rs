//! Which connection made a call. Format v1 has no place for it, so it is a file of its own; none means the owner.

use std::{
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use onputer_base::{access::Connection, id::OperationId};

use super::{Task, task::Draft};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    v: u32,
    #[serde(flatten)]
    connection: Connection,
}

impl Draft {
    /// Notes the connection in a task's `opener` or `caller` file.
    pub fn attribute(&mut self, file: PathBuf, connection: Option<&Connection>) -> io::Result<()> {
        if let Some(connection) = connection.cloned() {
            self.files.push((file, serde_json::to_vec(&Stored { v: FORMAT_VERSION, connection })?));
        }
        Ok(())
    }
}

impl Task {
    pub fn opener(&self) -> Option<Connection> {
        self.connection_in(&self.folder.opener())
    }

    pub fn caller(&self, id: OperationId) -> Option<Connection> {
        self.connection_in(&self.folder.caller(id))
    }

    fn connection_in(&self, file: &Path) -> Option<Connection> {
        let stored: Stored = serde_json::from_slice(&self.folder.read(file).ok()?).ok()?;
        (stored.v == FORMAT_VERSION).then_some(stored.connection)
    }
}
