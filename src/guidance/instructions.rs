use super::Document;
use crate::workspace::{EntryKind, FileError, Workspace, WorkspacePath};

/// Each `AGENTS.md` from the root down to the target, and a warning for each that cannot be read.
pub fn instruction_chain(
    workspace: &Workspace,
    target: &WorkspacePath,
) -> Result<(Vec<Document>, Vec<String>), FileError> {
    let itself = (workspace.kind(target)? == Some(EntryKind::Directory)).then(|| target.clone());
    let folders: Vec<_> = itself.into_iter().chain(target.parents()).collect();
    let (mut documents, mut warnings) = (Vec::new(), Vec::new());
    for folder in folders.iter().rev() {
        match Document::read(workspace, &format!("{folder}/AGENTS.md")) {
            Ok(document) => documents.push(document),
            Err(FileError::NotFound { .. }) => {}
            Err(error) => warnings.push(error.to_string()),
        }
    }
    Ok((documents, warnings))
}
