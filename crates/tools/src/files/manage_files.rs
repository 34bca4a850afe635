//! The `manage_files` tool.

use std::collections::BTreeSet;

use onputer_base::error_code::ErrorCode;
use onputer_base::hash::ContentHash;
use onputer_workspace::store::Contents;
use onputer_workspace::{Arrangement, Change, Plan, Subtree, WorkspacePath, Writer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch_summary::{BatchItem, BatchSummary};
use super::commit::{commit, review};
use crate::output::budget::{self, PAGE_BYTES};
use crate::output::page::{Page, Show, count, short_hash};
use crate::tool::schema::PathText;
use crate::tool::{Call, Effects, Profile, Tool, ToolError};

/// Move, copy or delete files and whole folders of any kind, or make folders: in order, all or nothing, and undoable.
/// Needs no hashes, and never overwrites.
#[derive(Deserialize, JsonSchema)]
pub struct ManageFiles {
    #[schemars(length(min = 1, max = 500))]
    operations: Vec<Step>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Step {
    action: Action,
    path: PathText,
    /// The whole new path, for move and copy.
    to: Option<PathText>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Action {
    Move,
    Copy,
    Delete,
    Mkdir,
}

#[derive(Serialize, JsonSchema)]
pub struct Managed {
    /// This is false if all was as asked already.
    applied: bool,
    operations: Vec<Done>,
    #[serde(skip_serializing_if = "onputer_base::omit::is_zero")]
    operations_omitted: usize,
    #[serde(skip_serializing_if = "BatchSummary::is_empty")]
    summary: BatchSummary,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Done {
    action: Action,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    /// How many files the folder held, if the path is a folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<usize>,
    /// The hash of the file that is now at `to`, if a single file was moved or copied.
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<ContentHash>,
}

impl Tool for ManageFiles {
    const NAME: &'static str = "manage_files";
    const PROFILE: Profile = Profile::WRITE;
    type Output = Managed;

    fn effects(&self) -> Effects {
        let mut paths = Vec::new();
        for Step { action, path, to } in &self.operations {
            if *action != Action::Copy {
                paths.push(path.0.clone());
            }
            if let Some(to) = to {
                paths.push(to.0.clone());
            }
        }
        Effects::WritesPaths(paths)
    }

    fn run(self, call: &mut Call<'_>) -> Result<Managed, ToolError> {
        let services = call.services;
        let _held = services.store.hold();
        let contents =
            if services.settings.undo { Contents::backed_by(services.store.clone()) } else { Contents::default() };
        let mut arrangement = Arrangement::new(call.workspace, contents);
        let count = self.operations.len();
        let mut done = Vec::new();
        for (index, step) in self.operations.iter().enumerate() {
            done.push(step.plan(call, &mut arrangement).map_err(|error| error.in_step("operation", index, count))?);
        }
        let plan = arrangement.into_plan();
        let applied = !plan.changes.is_empty();
        // What a folder holds is known only once it has been read, so the lock comes after that. The commit checks each
        // file again.
        let paths = plan.changes.iter().flat_map(Change::sides).map(|side| &side.path);
        let writer = Writer::lock(call.workspace, &services.locks, paths);
        let mut warnings = review(call.workspace, &plan)?;
        let going = vanishing_folders(&plan);
        if applied {
            warnings.extend(commit(call, writer, plan, Vec::new(), None)?);
        }
        // Where case does not count, a folder whose name changed only in case still opens by the old one.
        let is_there =
            |folder| matches!(call.workspace.kind(folder), Ok(Some(_))) && call.workspace.has_exact_case(folder);
        if let Some(kept) = going.iter().find(|folder| is_there(folder)) {
            warnings.push(format!(
                "The folder {kept} is still there: something was put into it meanwhile, or it is in use."
            ));
        }
        let summary = BatchSummary::of(&Vec::from_iter(done.iter().map(Done::as_item)));
        let (operations, _) = budget::page(done, count, PAGE_BYTES.saturating_sub(budget::serialized_bytes(&summary)));
        Ok(Managed { applied, operations_omitted: count - operations.len(), operations, summary, warnings })
    }
}

fn vanishing_folders(plan: &Plan) -> Vec<WorkspacePath> {
    let arriving: BTreeSet<_> = plan.changes.iter().filter_map(|change| Some(&change.after.as_ref()?.path)).collect();
    let leaving = plan.changes.iter().filter_map(|change| change.before.as_ref());
    leaving
        .filter(|side| side.node.is_folder() && !arriving.contains(&side.path))
        .map(|side| side.path.clone())
        .collect()
}

impl Show for Managed {
    fn show(&self, page: &mut Page) {
        if !self.applied {
            return page.line("nothing changed: all was so already");
        }
        if self.summary.is_empty() {
            for done in &self.operations {
                page.item(done.line());
            }
            page.omitted(self.operations_omitted, "operation");
        } else {
            self.summary.show(page);
        }
        page.own_call();
        page.warn_each(&self.warnings);
    }
}

impl Done {
    fn as_item(&self) -> BatchItem<'_> {
        BatchItem { action: self.action.to_string(), path: &self.path, to: self.to.as_deref() }
    }

    fn line(&self) -> String {
        let mut line = format!("{} {}", self.action, self.path);
        if let Some(to) = &self.to {
            line += &format!(" to {to}");
        }
        if let Some(files) = self.files {
            line += &format!(", {}", count(files, "file"));
        }
        if let Some(sha256) = self.sha256 {
            line += &format!(", sha256 {}", short_hash(sha256));
        }
        line
    }
}

impl Step {
    fn plan(&self, call: &Call<'_>, arrangement: &mut Arrangement<'_>) -> Result<Done, ToolError> {
        let path = call.workspace.resolve_entry(&self.path)?;
        let to = self.to.as_ref().map(|to| call.workspace.resolve_entry(to)).transpose()?;
        let subtree = match (self.action, &to) {
            (Action::Move, Some(to)) => arrangement.relocate(&path, to)?,
            (Action::Copy, Some(to)) => arrangement.copy(&path, to)?,
            (Action::Move | Action::Copy, None) => {
                return Err(ToolError::invalid_argument(format!("{} needs `to`", self.action)));
            }
            (Action::Delete | Action::Mkdir, Some(_)) => {
                return Err(ToolError::invalid_argument(format!("{} takes no `to`", self.action)));
            }
            (Action::Delete, None) if !call.services.settings.undo => {
                let message = "undo is turned off, so a deletion could not be taken back; ask the user to delete it";
                return Err(ToolError::new(ErrorCode::NotPermitted, message));
            }
            (Action::Delete, None) => arrangement.delete(&path)?,
            (Action::Mkdir, None) => {
                arrangement.make_folder(&path)?;
                Subtree::new()
            }
        };
        let mut done = Done {
            action: self.action,
            path: path.to_string(),
            to: to.as_ref().map(ToString::to_string),
            files: None,
            sha256: None,
        };
        let Some((_, top)) = subtree.first() else { return Ok(done) };
        if top.is_folder() {
            done.files = Some(subtree.iter().filter(|(_, node)| !node.is_folder()).count());
        } else if let Some(to) = to {
            // A caller who ends `to` with a slash means a folder to put the file in, and would get a file of that name.
            if self.to.as_ref().is_some_and(|given| given.ends_with(['/', '\\'])) {
                let whole = format!("{to}/{}", path.name());
                return Err(ToolError::invalid_argument(format!("`to` is the whole new path, such as {whole}")));
            }
            done.sha256 = top.content();
        }
        Ok(done)
    }
}
