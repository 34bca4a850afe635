//! A write changes a file's content and nothing else about it, or says what it could not keep.

use onputer_base::platform::attributes::{self, Loss, WriteBar};
use onputer_base::text::brief_list;

use super::hard_links;
use crate::change::{Node, Side};
use crate::{Change, FileError, Plan, Workspace, WorkspacePath};

const MAX_NAMED_PATHS: usize = 5;
const MAX_NAMED_LOSSES: usize = 5;

/// What a plan does with the user's own files that are read-only.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReadOnlyFiles {
    Refused,
    /// An undo has to take back the files that a command made read-only.
    Replaced,
}

/// What a plan is known to lose, with a brief list of the paths.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum WriteWarning {
    #[error("The other hard links of {0} keep the old content, and are no longer the same file.")]
    SplitsLinks(String),
    #[error("An undo would bring back {0} without its largest extended attributes or streams.")]
    LosesAttachments(String),
}

/// Refuses a plan that touches a file which the user may not write, and warns of what it is known to lose.
pub fn review_plan(
    workspace: &Workspace,
    plan: &Plan,
    read_only: ReadOnlyFiles,
) -> Result<Vec<WriteWarning>, FileError> {
    let mut linked = Vec::new();
    let mut stripped = Vec::new();
    for change in &plan.changes {
        let Some(Side { path, node: node @ Node::File { .. } }) = &change.before else { continue };
        let absolute = workspace.absolute(path);
        // A file that has gone meanwhile is for the commit to report.
        let Ok(write_constraints) = attributes::write_constraints(&absolute) else { continue };
        match write_constraints.write_bar {
            Some(WriteBar::ReadOnly) if read_only == ReadOnlyFiles::Replaced => {}
            // A command may have made another user's file, as docker does. Whether it may go is up to its folder.
            Some(_) if read_only == ReadOnlyFiles::Replaced && change.after.is_none() => {}
            Some(bar) => return Err(FileError::NotWritable { path: path.to_string(), bar }),
            None => {}
        }
        match change.after {
            Some(_) if write_constraints.link_count > 1 && splits_links(workspace, plan, change) => linked.push(path),
            None if workspace.attributes(path, node).is_some_and(|saved| !saved.is_whole()) => stripped.push(path),
            _ => {}
        }
    }
    let mut warnings = Vec::new();
    if !linked.is_empty() {
        warnings.push(WriteWarning::SplitsLinks(brief_list(&linked, MAX_NAMED_PATHS)));
    }
    if !stripped.is_empty() {
        warnings.push(WriteWarning::LosesAttachments(brief_list(&stripped, MAX_NAMED_PATHS)));
    }
    Ok(warnings)
}

fn splits_links(workspace: &Workspace, plan: &Plan, change: &Change) -> bool {
    let Some(step) = change.steps().next() else { return false };
    !change.is_only_a_move()
        && !hard_links::restores_shared_file(workspace, &step, &plan.contents)
        && hard_links::has_others(&workspace.absolute(step.path), plan.contents.store())
}

/// One kind of thing that a write could not keep, with a brief list of the paths.
#[derive(Debug, thiserror::Error)]
#[error("The {loss} of {paths} could not be kept, which may change who has access")]
pub struct WriteLoss {
    loss: Loss,
    paths: String,
}

pub(super) fn group_by_kind(mut losses: Vec<(Loss, WorkspacePath)>) -> Vec<WriteLoss> {
    losses.sort();
    let mut grouped = Vec::new();
    for same in losses.chunk_by(|left, right| left.0 == right.0).take(MAX_NAMED_LOSSES) {
        let paths: Vec<_> = same.iter().map(|(_, path)| path).collect();
        grouped.push(WriteLoss { loss: same[0].0.clone(), paths: brief_list(&paths, MAX_NAMED_PATHS) });
    }
    grouped
}
