//! Finding out, for `doctor`, whether a language's server starts.

use std::time::{Duration, Instant};

use onputer_process::ScratchFolder;
use tokio::runtime::Handle;

use super::connection::ServerProcesses;
use super::dialect::ProjectLayout;
use super::session::Session;
use super::{Family, Finder, ServerError};

const STARTING_TIME: Duration = Duration::from_secs(20);

/// Gives the command of a server that answers, or else what the owner can do. No workspace is shown to the server.
pub fn try_server(finder: &Finder, family: Family) -> Result<String, String> {
    // A server indexes the folder that it is started in, so that must be empty.
    let folder = ScratchFolder::new().map_err(|error| format!("no temporary folder can be made: {error}"))?;
    let processes = ServerProcesses::default();
    let mut first_failure = None;
    let mut working = None;
    for command in finder.commands(family) {
        let answer = Session::start(&command, command.launch(folder.path()), &ProjectLayout::default(), &processes)
            .and_then(|session| session.connection.answer(Instant::now() + STARTING_TIME));
        let cause = match answer {
            Ok(_) => {
                working = Some(command.line());
                break;
            }
            Err(ServerError::Stopped { cause, .. } | ServerError::Refused { message: cause, .. }) => cause,
            Err(_) => "no answer".to_owned(),
        };
        first_failure.get_or_insert(command.does_not_start(&cause));
    }
    Handle::current().block_on(processes.end_all());
    working.ok_or_else(|| finder.explain_missing_server(family, first_failure.as_deref()))
}
