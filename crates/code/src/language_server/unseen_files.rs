//! Where a name may be used out of a server's sight: in templates, settings and docs, and in ignored source files.

use onputer_base::parallel;
use onputer_base::text::{brief_list, lossy_text, words};
use onputer_workspace::{EntryKind, Walk, WalkOptions, WorkspacePath};

use super::known_files::holds_no_source;
use super::{Conversation, Family, ServerError};

/// A larger file is not searched, since it is data or a bundle.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 50_000;
const NAMED_PATHS: usize = 6;

/// Adds a warning for each kind of file that holds the name, apart from the files that are `dealt_with`.
pub(super) fn warn_of_unseen_uses(
    conversation: &mut Conversation<'_>,
    name: &str,
    dealt_with: &[&WorkspacePath],
) -> Result<(), ServerError> {
    let others = files_of_other_kinds(conversation)?;
    warn_of_name_in(conversation, name, "files of other kinds", others);
    let mut ignored = conversation.known_files.ignored_files();
    ignored.retain(|path| !dealt_with.contains(&path));
    warn_of_name_in(conversation, name, "ignored files", ignored);
    Ok(())
}

fn files_of_other_kinds(conversation: &Conversation<'_>) -> Result<Vec<WorkspacePath>, ServerError> {
    let mut paths = Vec::new();
    let mut walk = Walk::new(conversation.workspace, &WorkspacePath::default(), WalkOptions::default())?;
    // One file beyond the limit shows that some were left out.
    while paths.len() <= MAX_FILES {
        let Some(entry) = walk.next() else { break };
        match entry.kind {
            EntryKind::Directory if holds_no_source(conversation.workspace, &entry) => walk.skip_folder(&entry.path),
            EntryKind::File if Family::of(entry.path.name()) != Some(conversation.family) => paths.push(entry.path),
            _ => {}
        }
    }
    Ok(paths)
}

/// `kind` is what the warning calls these files.
fn warn_of_name_in(conversation: &mut Conversation<'_>, name: &str, kind: &str, mut paths: Vec<WorkspacePath>) {
    if paths.len() > MAX_FILES {
        paths.truncate(MAX_FILES);
        conversation.warnings.push(format!("Only the first {MAX_FILES} {kind} were searched for the name."));
    }
    let workspace = conversation.workspace;
    let placeholders: Vec<_> = paths.extract_if(.., |path| workspace.is_placeholder(path)).collect();
    if !placeholders.is_empty() {
        conversation
            .warnings
            .push(format!("Only in the cloud, so not searched: {}", brief_list(&placeholders, NAMED_PATHS)));
    }
    let has_name = parallel::map(&paths, |path| {
        let Ok(file) = workspace.read(path, MAX_FILE_BYTES) else { return false };
        let text = lossy_text(&file.bytes);
        text.contains(name) && !text.contains('\0') && words(&text).any(|(_, word)| word == name)
    });
    let found: Vec<_> = paths.iter().zip(has_name).filter(|(_, has)| *has).map(|(path, _)| path).collect();
    if !found.is_empty() {
        conversation.warnings.push(format!("`{name}` is also in {kind}: {}", brief_list(&found, NAMED_PATHS)));
    }
}
