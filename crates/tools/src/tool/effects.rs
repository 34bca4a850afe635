//! What a call would do, as plain data. The policy decides from this and the tool's profile, and knows no tool.

use onputer_base::id::{ProcessId, TaskId};
use onputer_code::language_server::Family;
use onputer_process::Shell;
use onputer_process::network::Host;

pub enum Effects {
    /// The tool's profile says all that there is to say.
    AsInProfile,
    /// Changes a task other than the one that records the call.
    ChangesTask(TaskId),
    /// Makes, changes or removes files and folders. These are the ones that the arguments name, as they were written.
    WritesPaths(Vec<String>),
    RunsCommand {
        /// The caller asks for it to run outside the sandbox.
        is_unconfined: bool,
        shell: Shell,
        has_terminal: bool,
        /// What it is to reach from the sandbox.
        hosts: Vec<Host>,
    },
    /// Follows or stops a process.
    UsesProcess(ProcessId),
    /// Sends the argument `input` to a process. It may be a password.
    TypesIntoProcess { id: ProcessId, input: String },
    /// May start the servers of these languages.
    UsesLanguageServers(Vec<Family>),
}
