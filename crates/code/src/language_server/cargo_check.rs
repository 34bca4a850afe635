//! `cargo check`, through rust-analyzer, which by itself finds only a few kinds of error.

use std::collections::BTreeMap;

use onputer_base::text::brief_list;
use onputer_workspace::WorkspacePath;
use serde_json::json;

use super::navigation::resolve_uri;
use super::protocol::{Diagnostic, ERROR};
use super::{Conversation, ServerError, session};

const NAMED_PATHS: usize = 3;
/// No crate depends on what is in these folders, so an error there stops the checking of no other folder.
const LEAF_FOLDERS: [&str; 3] = ["tests", "benches", "examples"];

pub enum CargoCheck {
    /// Holds the reason why it did not run.
    DidNotRun(&'static str),
    Ran {
        /// The key is `None` for files that are not the workspace's.
        found: BTreeMap<Option<WorkspacePath>, Vec<Diagnostic>>,
    },
}

impl CargoCheck {
    pub fn found_in(&self, path: &WorkspacePath) -> &[Diagnostic] {
        match self {
            Self::DidNotRun(_) => &[],
            Self::Ran { found } => found.get(&Some(path.clone())).map_or(&[], Vec::as_slice),
        }
    }

    /// Says why `cargo check` may not have reached a file. An error stops the checking of its crate, and of those that
    /// use it.
    pub fn hindrance(&self, path: &WorkspacePath) -> Option<String> {
        let found = match self {
            Self::DidNotRun(reason) => return Some((*reason).to_owned()),
            Self::Ran { found } => found,
        };
        let mut names = Vec::new();
        for (other, diagnostics) in found {
            if !diagnostics.iter().any(|diagnostic| diagnostic.severity == Some(ERROR)) {
                continue;
            }
            match other {
                Some(other) if other == path => return None,
                Some(other) if leaf_folder(other).is_some_and(|folder| Some(folder) != leaf_folder(path)) => {}
                Some(other) => names.push(other.as_str()),
                None => names.push("a dependency"),
            }
        }
        if names.is_empty() {
            return None;
        }
        Some(format!("cargo check may have stopped at the errors in {}", brief_list(&names, NAMED_PATHS)))
    }
}

/// The folder of tests, benchmarks or examples that holds a file. Below `src`, such a folder is only a module.
fn leaf_folder(path: &WorkspacePath) -> Option<WorkspacePath> {
    if path.parents().any(|folder| folder.name() == "src") {
        return None;
    }
    path.parents().find(|folder| LEAF_FOLDERS.contains(&folder.name()))
}

/// Runs `cargo check`. Loading the project anew cancels a run and drops what it has found, so then it is run again.
/// `open_file` is any file that is open.
pub(super) fn run_cargo_check(
    conversation: &mut Conversation<'_>,
    open_file: &WorkspacePath,
) -> Result<CargoCheck, ServerError> {
    let any_question = session::document_params(conversation.workspace, open_file);
    loop {
        // A run that an earlier call left going may have read older text.
        conversation.wait_until(|inbox| !inbox.is_working() && inbox.cargo_checks_running.is_empty())?;
        let (works_before, ended_before) = {
            let mut inbox = conversation.session.connection.inbox();
            if inbox.is_broken {
                return Ok(CargoCheck::DidNotRun("rust-analyzer could not load the project"));
            }
            inbox.shown_message = None;
            (inbox.works_begun, inbox.cargo_checks_ended)
        };
        conversation.session.connection.notify("rust-analyzer/runFlycheck", &json!({"textDocument": null}));
        conversation.wait_until(|inbox| {
            let has_ended = inbox.cargo_checks_ended > ended_before && inbox.cargo_checks_running.is_empty();
            has_ended || inbox.shown_message.is_some() || inbox.works_begun != works_before
        })?;
        // rust-analyzer publishes what it has found before it answers anything else.
        conversation.session.connection.request("textDocument/documentSymbol", &any_question, conversation.deadline)?;
        let inbox = conversation.session.connection.inbox();
        if inbox.works_begun != works_before {
            continue;
        }
        if inbox.shown_message.is_some() {
            return Ok(CargoCheck::DidNotRun("cargo check did not run"));
        }
        let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for published in inbox.published.values().filter(|published| !published.diagnostics.is_empty()) {
            let path = resolve_uri(conversation, &published.uri).ok();
            found.entry(path).or_default().extend_from_slice(&published.diagnostics);
        }
        return Ok(CargoCheck::Ran { found });
    }
}
