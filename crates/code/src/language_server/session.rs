//! A running server, and the files that are open in it. An open file's text is ours, so the server cannot be behind
//! with it, or decode it differently.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use onputer_process::{Input, Launch};
use onputer_workspace::{Workspace, WorkspacePath};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::connection::{Connection, ServerProcesses};
use super::dialect::{Dialect, ProjectLayout};
use super::family::language_id;
use super::finder::ServerCommand;
use super::inbox::Inbox;
use super::known_files::{Changes, KnownFiles};
use super::protocol::{self, FileChange};
use super::{ServerError, Source};

/// No more files than this stay open between calls. One call may open as many again.
pub const MAX_OPEN_FILES: usize = 500;
/// After more changes than this, as after a switch of branches, a new server is ready sooner.
const MAX_TOLD_CHANGES: usize = 200;

struct OpenFile {
    version: i64,
    hash: u128,
    /// The session's `clock` when the file was last used.
    last_use: i64,
}

pub struct Session {
    pub connection: Connection,
    pub dialect: Dialect,
    is_initialized: bool,
    open: HashMap<WorkspacePath, OpenFile>,
    /// This counter rises with each use of a file, and so gives the versions too.
    clock: i64,
    /// How many calls in a row have heard nothing from the server.
    pub silent_calls: u32,
}

impl Session {
    pub fn start(
        command: &ServerCommand,
        launch: Launch,
        layout: &ProjectLayout,
        processes: &ServerProcesses,
    ) -> Result<Self, ServerError> {
        let dialect = command.dialect();
        let root = launch.folder.clone();
        let options = dialect.initialization_options(layout);
        let inbox = Inbox::new(dialect, options.clone());
        // Otherwise a file in the project could make these download a toolchain.
        let launch = launch.with_variable("RUSTUP_AUTO_INSTALL", "0").with_variable("GOTOOLCHAIN", "local");
        let mut connection =
            Connection::open(&command.name, Launch { input: Input::Channel, ..launch }, inbox, processes)
                .map_err(|error| ServerError::Stopped { server: command.name.clone(), cause: error.to_string() })?;
        connection.begin("initialize", &protocol::initialize(&root, &options));
        Ok(Self { connection, dialect, is_initialized: false, open: HashMap::new(), clock: 0, silent_calls: 0 })
    }

    /// A slow start goes on when a call's time is over, and the next call waits for the rest.
    pub fn finish_starting(&mut self, deadline: Instant) -> Result<(), ServerError> {
        if !self.is_initialized {
            self.connection.answer(deadline)?;
            self.connection.notify("initialized", &json!({}));
            self.is_initialized = true;
        }
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.connection.inbox().ending.is_some()
    }

    /// Whether it is enough to tell the server of these changes. If not, only a new server gives right answers.
    pub fn can_follow(&self, changes: &Changes) -> bool {
        if changes.has_setup_changed || (self.has_ended() && !changes.files.is_empty()) {
            return false;
        }
        if !self.is_initialized {
            return changes.files.is_empty();
        }
        match self.dialect {
            Dialect::Clangd => changes.files.is_empty(),
            Dialect::Pyright if changes.files.iter().any(|(_, change)| *change != FileChange::Changed) => false,
            _ => changes.files.len() <= MAX_TOLD_CHANGES,
        }
    }

    /// A server may take its time over a change on the disk, so the file is opened as well.
    pub fn follow(&mut self, workspace: &Workspace, known_files: &KnownFiles, changes: &Changes) {
        self.close_the_oldest(workspace);
        if changes.files.is_empty() {
            return;
        }
        for (path, change) in &changes.files {
            let is_wanted = *change != FileChange::Deleted && (self.is_open(path) || !known_files.is_ignored(path));
            if is_wanted && let Ok(source) = Source::read(workspace, path) {
                self.show(workspace, &source);
            } else {
                self.close(workspace, path);
            }
        }
        let events: Vec<_> = changes
            .files
            .iter()
            .map(|(path, change)| json!({"uri": uri(workspace, path), "type": *change as u8}))
            .collect();
        self.connection.notify("workspace/didChangeWatchedFiles", &json!({"changes": events}));
    }

    pub fn is_open(&self, path: &WorkspacePath) -> bool {
        self.open.contains_key(path)
    }

    pub fn version_of(&self, path: &WorkspacePath) -> Option<i64> {
        self.open.get(path).map(|file| file.version)
    }

    /// The open files, with their versions.
    pub fn versions(&self, workspace: &Workspace) -> Vec<(PathBuf, i64)> {
        self.open.iter().map(|(path, file)| (workspace.absolute(path), file.version)).collect()
    }

    /// Opens a file, or brings it up to date.
    pub fn show(&mut self, workspace: &Workspace, source: &Source) {
        let path = &source.file.path;
        let hash = xxh3_128(&source.file.bytes);
        self.clock += 1;
        let version = self.clock;
        let uri = uri(workspace, path);
        let text = &source.text;
        match self.open.get_mut(path) {
            Some(file) if file.hash == hash => {
                file.last_use = self.clock;
                return;
            }
            Some(_) => self.connection.notify(
                "textDocument/didChange",
                &json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": text}]}),
            ),
            None => {
                let language = language_id(path.as_str());
                let document = json!({"uri": uri, "languageId": language, "version": version, "text": text});
                self.connection.notify("textDocument/didOpen", &json!({"textDocument": document}));
            }
        }
        self.open.insert(path.clone(), OpenFile { version, hash, last_use: self.clock });
    }

    pub fn close(&mut self, workspace: &Workspace, path: &WorkspacePath) {
        if self.open.remove(path).is_some() {
            self.connection.notify("textDocument/didClose", &document_params(workspace, path));
        }
    }

    fn close_the_oldest(&mut self, workspace: &Workspace) {
        let excess = self.open.len().saturating_sub(MAX_OPEN_FILES);
        let mut by_age: Vec<_> = self.open.iter().map(|(path, file)| (file.last_use, path.clone())).collect();
        by_age.sort_unstable();
        for (_, path) in &by_age[..excess] {
            self.close(workspace, path);
        }
    }
}

/// The parameters of a message that is about a whole file.
pub fn document_params(workspace: &Workspace, path: &WorkspacePath) -> Value {
    json!({"textDocument": {"uri": uri(workspace, path)}})
}

fn uri(workspace: &Workspace, path: &WorkspacePath) -> String {
    protocol::uri_of(&workspace.absolute(path))
}
