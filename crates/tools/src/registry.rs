//! The list of tools. All that is known of one comes from its declaration.

use std::sync::{Arc, LazyLock};

use onputer_owngit as client;
use onputer_owngit::operations::{self as ops, Operation};
use serde_json::{Map, Value, json};

use crate::code::{analyze_changes, check_code, inspect_project, rename_symbol, search_code};
use crate::commands::{list_processes, read_process, run_command, stop_process, write_process};
use crate::documents::{create_document, edit_document, query_table};
use crate::files::{apply_patch, edit_file, list_files, manage_files, read_file, search_files, write_file};
use crate::git::{git_changes, git_history};
use crate::history::{
    finish_task, list_changes, list_tasks, note_task, read_artifact, read_task, start_task, undo_changes,
};
use crate::owngit::{check_run, operations};
use crate::session::{list_skills, list_workspaces, open_workspace, read_instructions, read_skill, server_status};
use crate::tool::any_tool::AnyTool;
use crate::tool::call::Format;
use crate::tool::profile::{Recording, Scope};
use crate::tool::signature::{Parameter, Signature};
use crate::tool::{Profile, Tool, ToolError, arguments};

pub static TOOLS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    vec![
        Entry::of::<server_status::ServerStatus>(),
        Entry::of::<list_workspaces::ListWorkspaces>(),
        Entry::of::<open_workspace::OpenWorkspace>(),
        Entry::of::<read_instructions::ReadInstructions>(),
        Entry::of::<list_files::ListFiles>(),
        Entry::of::<read_file::ReadFile>(),
        Entry::of::<search_files::SearchFiles>(),
        Entry::of::<query_table::QueryTable>(),
        Entry::of::<inspect_project::InspectProject>(),
        Entry::of::<search_code::SearchCode>(),
        Entry::of::<analyze_changes::AnalyzeChanges>(),
        Entry::of::<check_code::CheckCode>(),
        Entry::of::<rename_symbol::RenameSymbol>(),
        Entry::of::<apply_patch::ApplyPatch>(),
        Entry::of::<write_file::WriteFile>(),
        Entry::of::<edit_file::EditFile>(),
        Entry::of::<edit_document::EditDocument>(),
        Entry::of::<create_document::CreateDocument>(),
        Entry::of::<manage_files::ManageFiles>(),
        Entry::of::<undo_changes::UndoChanges>(),
        Entry::of::<list_changes::ListChanges>(),
        Entry::of::<list_skills::ListSkills>(),
        Entry::of::<read_skill::ReadSkill>(),
        Entry::of::<git_changes::GitChanges>(),
        Entry::of::<git_history::GitHistory>(),
        Entry::of::<start_task::StartTask>(),
        Entry::of::<note_task::NoteTask>(),
        Entry::of::<finish_task::FinishTask>(),
        Entry::of::<list_tasks::ListTasks>(),
        Entry::of::<read_task::ReadTask>(),
        Entry::of::<read_artifact::ReadArtifact>(),
        Entry::of::<list_processes::ListProcesses>(),
        Entry::of::<run_command::RunCommand>(),
        Entry::of::<read_process::ReadProcess>(),
        Entry::of::<write_process::WriteProcess>(),
        Entry::of::<stop_process::StopProcess>(),
    ]
});

/// The daemon and OwnGit's stdio server both offer these tools. They are listed apart, so that a server without OwnGit
/// never builds them.
pub static OWNGIT_TOOLS: LazyLock<Vec<OwnGitEntry>> = LazyLock::new(|| {
    vec![
        OwnGitEntry::of::<ops::RepositoryList>(),
        OwnGitEntry::of::<ops::RepositoryShow>(),
        OwnGitEntry::of::<ops::PullRequestList>(),
        OwnGitEntry::of::<ops::PullRequestShow>(),
        OwnGitEntry::of::<ops::PullRequestDiff>(),
        OwnGitEntry::of::<ops::PullRequestMergeability>(),
        OwnGitEntry::of::<ops::PullRequestCreate>(),
        OwnGitEntry::of::<ops::PullRequestEdit>(),
        OwnGitEntry::of::<ops::PullRequestReview>(),
        OwnGitEntry::of::<ops::PullRequestReviewRequest>(),
        OwnGitEntry::of::<ops::PullRequestReviewSkip>(),
        OwnGitEntry::of::<ops::PullRequestClose>(),
        OwnGitEntry::of::<ops::PullRequestReopen>(),
        OwnGitEntry::of::<ops::PullRequestMerge>(),
        OwnGitEntry::of::<ops::CheckTaskList>(),
        OwnGitEntry::of::<ops::CheckStatus>(),
        OwnGitEntry::of::<ops::CheckLog>(),
        OwnGitEntry::of::<ops::CheckCycleList>(),
        OwnGitEntry::of::<ops::CheckConfigShow>(),
        OwnGitEntry::of::<ops::CheckTaskCreate>(),
        OwnGitEntry::of::<ops::CheckCycleReserve>(),
        OwnGitEntry {
            entry: Entry::of::<check_run::CheckRun>(),
            bare_signature: Signature::of::<ops::CheckRun>,
            parse_work: |arguments| Ok(Work::RunChecks(arguments::parse(arguments)?)),
        },
    ]
});

pub fn profile_of(name: &str) -> Option<Profile> {
    let mut tools = TOOLS.iter().chain(OWNGIT_TOOLS.iter().map(|tool| &tool.entry));
    tools.find(|tool| tool.name == name).map(|tool| tool.profile)
}

pub struct Entry {
    pub name: &'static str,
    pub profile: Profile,
    pub signature: Signature,
    pub(super) respell: fn(&mut Map<String, Value>),
    pub(super) parse: fn(&Value) -> Result<Box<dyn AnyTool>, ToolError>,
    #[cfg(test)]
    pub(super) output_schema: Map<String, Value>,
}

impl Entry {
    pub fn schema_in(&self, format: Format) -> Arc<Map<String, Value>> {
        match format {
            Format::Json => self.signature.schema().into(),
            Format::Compact => {
                let mut schema = crate::tool::schema::for_models(&self.signature.schema());
                // A read may safely run twice, so a model is not offered the key against that.
                if let (true, Some(Value::Object(properties))) =
                    (self.profile.hints.is_read_only, schema.get_mut("properties"))
                {
                    properties.shift_remove("idempotency_key");
                }
                schema.into()
            }
        }
    }

    fn of<T: Tool>() -> Self {
        let mut signature = Signature::of::<T>();
        let parameters = &mut signature.parameters;
        if T::PROFILE.scope == Scope::Workspace {
            // It declares no default, because some clients would then send that one in every call.
            parameters.insert(0, Parameter::optional("workspace", json!({"type": "integer", "minimum": 0})));
        }
        if T::PROFILE.recording != Recording::Never {
            parameters.push(Parameter::optional("task_id", json!({"type": "string", "format": "uuid"})));
            let key = json!({"type": "string", "minLength": 1, "maxLength": 100});
            parameters.push(Parameter::optional("idempotency_key", key));
        }
        Self {
            name: T::NAME,
            profile: T::PROFILE,
            signature,
            respell: T::respell,
            parse: |arguments| Ok(Box::new(arguments::parse::<T>(arguments)?)),
            #[cfg(test)]
            output_schema: crate::tool::schema::flat::<T::Output>(),
        }
    }
}

pub struct OwnGitEntry {
    pub entry: Entry,
    /// The signature without the parameters that only the daemon has a use for.
    pub bare_signature: fn() -> Signature,
    pub parse_work: fn(&Value) -> Result<Work, ToolError>,
}

/// What an OwnGit tool's arguments ask for.
pub enum Work {
    Send(client::Request),
    RunChecks(ops::CheckRun),
}

impl OwnGitEntry {
    fn of<T: Operation + Send>() -> Self {
        Self {
            entry: Entry::of::<operations::Remote<T>>(),
            bare_signature: Signature::of::<T>,
            parse_work: |arguments| {
                Ok(Work::Send(arguments::parse::<T>(arguments)?.request().map_err(ToolError::from_owngit)?))
            },
        }
    }
}
