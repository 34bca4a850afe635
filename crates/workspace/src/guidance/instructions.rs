//! The files of instructions that govern a path.

use super::Document;
use crate::{EntryKind, FileError, Workspace, WorkspacePath, split};

const FILE: &str = "AGENTS.md";
/// Many projects have only this file, or make `AGENTS.md` a link to it.
const OTHER_FILE: &str = "CLAUDE.md";

pub struct InstructionChain {
    /// Each folder's instructions, from the root down to the target.
    pub documents: Vec<Document>,
    /// One for each file that cannot be read.
    pub warnings: Vec<String>,
}

pub fn instruction_chain(workspace: &Workspace, target: &WorkspacePath) -> Result<InstructionChain, FileError> {
    let mut folders = Vec::new();
    if workspace.kind(target)? == Some(EntryKind::Directory) {
        folders.push(target.clone());
    }
    folders.extend(target.parents());
    let mut documents = Vec::<Document>::new();
    let mut warnings = Vec::new();
    for folder in folders.iter().rev() {
        match instructions_in(workspace, folder, &mut warnings) {
            // Two links may lead to one file.
            Ok(document) if documents.iter().any(|earlier| earlier.path == document.path) => {}
            Ok(document) => documents.push(document),
            Err(FileError::NotFound { .. }) => {}
            Err(error) => warnings.push(error.to_string()),
        }
    }
    Ok(InstructionChain { documents, warnings })
}

fn instructions_in(
    workspace: &Workspace,
    folder: &WorkspacePath,
    warnings: &mut Vec<String>,
) -> Result<Document, FileError> {
    let read = |name: &str| Document::read(workspace, &format!("{folder}/{name}"));
    match read(FILE) {
        Err(FileError::NotFound { .. }) => read(OTHER_FILE),
        Err(error) => {
            warnings.push(error.to_string());
            read(OTHER_FILE)
        }
        Ok(document) if is_link_as_text(&document.content) => read(&document.content).or(Ok(document)),
        found => found,
    }
}

/// Where it cannot make links, as on most Windows computers, Git writes one as a file that holds the target.
fn is_link_as_text(content: &str) -> bool {
    !content.contains(char::is_whitespace) && [FILE, OTHER_FILE].contains(&split(content).1)
}
