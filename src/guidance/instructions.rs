//! The files of instructions that govern a path.

use super::Document;
use crate::workspace::{EntryKind, FileError, Workspace, WorkspacePath};

const FILE: &str = "AGENTS.md";
/// Many projects have only this one, or make the other a link to it.
const OTHER_FILE: &str = "CLAUDE.md";

/// Each folder's instructions from the root down to the target, and a warning for each file that cannot be read.
pub fn instruction_chain(
    workspace: &Workspace,
    target: &WorkspacePath,
) -> Result<(Vec<Document>, Vec<String>), FileError> {
    let itself = (workspace.kind(target)? == Some(EntryKind::Directory)).then(|| target.clone());
    let folders: Vec<_> = itself.into_iter().chain(target.parents()).collect();
    let (mut documents, mut warnings) = (Vec::<Document>::new(), Vec::new());
    for folder in folders.iter().rev() {
        match instructions_in(workspace, folder) {
            // Two links may lead to one file.
            Ok(document) if documents.iter().any(|earlier| earlier.path == document.path) => {}
            Ok(document) => documents.push(document),
            Err(FileError::NotFound { .. }) => {}
            Err(error) => warnings.push(error.to_string()),
        }
    }
    Ok((documents, warnings))
}

fn instructions_in(workspace: &Workspace, folder: &WorkspacePath) -> Result<Document, FileError> {
    let read = |name: &str| Document::read(workspace, &format!("{folder}/{name}"));
    match read(FILE) {
        Err(FileError::NotFound { .. }) => read(OTHER_FILE),
        // Where it cannot make links, as on most Windows computers, Git writes one as a file that holds the target.
        Ok(document) if document.content.trim_start_matches("./") == OTHER_FILE => read(OTHER_FILE).or(Ok(document)),
        outcome => outcome,
    }
}
