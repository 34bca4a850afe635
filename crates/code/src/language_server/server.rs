//! One call's turn at a server: starting it, telling it of changed files, or replacing it.

use std::sync::Arc;
use std::time::Instant;

use onputer_process::{Confinement, ViewFingerprint};
use onputer_workspace::Workspace;

use super::connection::ServerProcesses;
use super::known_files::{KnownFiles, Listing};
use super::session::Session;
use super::{Conversation, Family, Finder, ServerError};

const MAX_SILENT_CALLS: u32 = 3;

/// How a server may run.
#[derive(Clone, Copy)]
pub enum Isolation<'a> {
    Unconfined,
    /// A sandboxed server is one connection's own, since each sees what it was given.
    Sandboxed {
        connection: &'a str,
        confinement: &'a Arc<Confinement>,
    },
}

#[derive(Default)]
pub struct Server {
    known_files: KnownFiles,
    session: Option<Session>,
    /// What the server's sandbox hid when the server started.
    sandbox_view: Option<ViewFingerprint>,
}

impl Server {
    pub fn is_running(&self) -> bool {
        self.session.is_some()
    }

    fn message_count(&self) -> u64 {
        self.session.as_ref().map_or(0, |session| session.connection.inbox().message_count)
    }
}

pub struct ServerCall<'a> {
    pub finder: &'a Finder,
    pub processes: &'a ServerProcesses,
    pub workspace: &'a Workspace,
    pub family: Family,
    pub isolation: Isolation<'a>,
    pub deadline: Instant,
}

impl ServerCall<'_> {
    pub fn run<R, E: From<ServerError>>(
        &self,
        server: &mut Server,
        work: impl FnOnce(&mut Conversation<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let Self { workspace, family, deadline, .. } = *self;
        // A server that has died since the last call is replaced. One that dies from here on has died of this call's
        // question, and the caller is told.
        server.session.take_if(|session| session.has_ended());
        if let Err(error) = self.bring_up_to_date(server) {
            server.session = None;
            return Err(error.into());
        }
        let messages_before = server.message_count();
        let outcome = match self.running(&mut server.session, &server.known_files) {
            Ok(session) => {
                let known_files = &mut server.known_files;
                work(&mut Conversation { session, known_files, workspace, family, deadline, warnings: Vec::new() })
            }
            Err(error) => Err(error.into()),
        };
        let was_silent = outcome.is_err() && Instant::now() >= deadline && server.message_count() == messages_before;
        let Some(session) = &mut server.session else { return outcome };
        // A server that has said that it is at work may take its time.
        let is_working = session.connection.inbox().has_reported_work();
        session.silent_calls = if was_silent && !is_working { session.silent_calls + 1 } else { 0 };
        if session.silent_calls >= MAX_SILENT_CALLS {
            let silent = ServerError::Silent { server: session.connection.name.clone() };
            server.session = None;
            return Err(silent.into());
        }
        outcome
    }

    /// Tells the session of the changes to the files, or drops it if it would still answer from older ones.
    fn bring_up_to_date(&self, server: &mut Server) -> Result<(), ServerError> {
        let listing = Listing::take(self.workspace, self.family)?;
        let changes = server.known_files.update(self.workspace, listing);
        // A sandbox hides only the private files that were there when it began.
        let sandbox_view = match self.isolation {
            Isolation::Unconfined => None,
            Isolation::Sandboxed { confinement, .. } => Some(confinement.view_fingerprint()),
        };
        match &mut server.session {
            Some(session) if session.can_follow(&changes) && server.sandbox_view == sandbox_view => {
                session.follow(self.workspace, &server.known_files, &changes);
            }
            _ => server.session = None,
        }
        server.sandbox_view = sandbox_view;
        Ok(())
    }

    /// Starts the first command that works, unless one is running.
    fn running<'s>(
        &self,
        session: &'s mut Option<Session>,
        known_files: &KnownFiles,
    ) -> Result<&'s mut Session, ServerError> {
        if let Some(session) = session {
            session.finish_starting(self.deadline)?;
            return Ok(session);
        }
        let mut first_failure = None;
        for command in self.finder.commands(self.family) {
            let mut launch = command.launch(self.workspace.root());
            if let Isolation::Sandboxed { confinement, .. } = self.isolation {
                // The workspace is read-only in the sandbox, so Cargo has to build elsewhere.
                launch = launch
                    .confined(confinement.clone())
                    .with_variable("CARGO_TARGET_DIR", confinement.scratch().join("target"));
            }
            let mut started = Session::start(&command, launch, &known_files.layout(), self.processes)?;
            let cause = match started.finish_starting(self.deadline) {
                Err(ServerError::Stopped { cause, .. } | ServerError::Refused { message: cause, .. }) => cause,
                outcome => {
                    tracing::info!("language server {:?} started in {:?}", command.name, self.workspace.name());
                    let started = session.insert(started);
                    return outcome.map(|()| started);
                }
            };
            first_failure.get_or_insert(command.does_not_start(&cause));
        }
        if let (Some(failure), Isolation::Sandboxed { .. }) = (&mut first_failure, self.isolation) {
            failure.push_str(" in the sandbox, which may need its folder in the config's sandbox.read");
        }
        Err(self.finder.missing_server_error(self.family, first_failure.as_deref()))
    }
}
