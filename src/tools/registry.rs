//! The list of tools. All that is known of one comes from its declaration.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value, json};

use super::{
    analysis,
    call::{Call, Kind, Tool},
    error::ToolError,
    files, git, guidance, owngit, processes, schema, status, tasks, writing,
};

pub static TOOLS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    vec![
        Entry::of::<status::ServerStatus>(),
        Entry::of::<status::ListWorkspaces>(),
        Entry::of::<status::OpenWorkspace>(),
        Entry::of::<guidance::ReadInstructions>(),
        Entry::of::<files::ListFiles>(),
        Entry::of::<files::ReadFile>(),
        Entry::of::<files::SearchFiles>(),
        Entry::of::<analysis::InspectProject>(),
        Entry::of::<analysis::SearchCode>(),
        Entry::of::<analysis::AnalyzeChanges>(),
        Entry::of::<writing::ApplyPatch>(),
        Entry::of::<writing::WriteFile>(),
        Entry::of::<writing::EditFile>(),
        Entry::of::<writing::UndoChanges>(),
        Entry::of::<guidance::ListSkills>(),
        Entry::of::<guidance::ReadSkill>(),
        Entry::of::<git::GitChanges>(),
        Entry::of::<git::GitHistory>(),
        Entry::of::<tasks::StartTask>(),
        Entry::of::<tasks::FinishTask>(),
        Entry::of::<tasks::ListTasks>(),
        Entry::of::<tasks::ReadTask>(),
        Entry::of::<tasks::ReadArtifact>(),
        Entry::of::<processes::ListProcesses>(),
        Entry::of::<processes::RunCommand>(),
        Entry::of::<processes::ReadProcess>(),
        Entry::of::<processes::StopProcess>(),
    ]
});

/// Apart, so that a server without OwnGit never builds them.
pub static OWNGIT_TOOLS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    owngit::declared().into_iter().map(|each| each.tool).chain([Entry::of::<owngit::CheckRun>()]).collect()
});

/// A tool whose arguments have been parsed.
pub type Job = Box<dyn FnOnce(&mut Call<'_>) -> Result<Value, ToolError>>;

pub struct Entry {
    pub name: &'static str,
    pub kind: Kind,
    pub description: String,
    pub schema: Arc<Map<String, Value>>,
    pub(super) parse: fn(&Value) -> Result<Job, ToolError>,
    #[cfg(test)]
    pub(super) output_schema: Map<String, Value>,
}

impl Entry {
    pub(super) fn of<T: Tool>() -> Self {
        let mut own = schema::flat::<T>();
        let mut properties = Map::new();
        if T::KIND != Kind::Server {
            properties.insert("workspace".into(), json!({"type": "integer", "minimum": 0, "default": 0}));
        }
        properties.extend(own.get("properties").and_then(Value::as_object).cloned().unwrap_or_default());
        if T::KIND.is_recordable() {
            properties.insert("task_id".into(), json!({"type": "string", "format": "uuid"}));
            properties.insert("idempotency_key".into(), json!({"type": "string", "minLength": 1, "maxLength": 100}));
        }
        let mut schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
        schema.extend(own.remove_entry("required"));
        Self {
            name: T::NAME,
            kind: T::KIND,
            description: own.get("description").and_then(Value::as_str).unwrap_or_default().to_owned(),
            schema: schema.into(),
            parse: parse::<T>,
            #[cfg(test)]
            output_schema: schema::flat::<T::Output>(),
        }
    }

    pub(super) fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten()
    }

    pub(super) fn requires(&self, name: &str) -> bool {
        self.schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|names| names.iter().any(|known| known == name))
    }
}

fn parse<T: Tool>(arguments: &Value) -> Result<Job, ToolError> {
    let tool: T = serde_path_to_error::deserialize(arguments)
        .map_err(|error| ToolError::invalid_argument(format!("`{}`: {}", error.path(), error.inner())))?;
    Ok(Box::new(
        move |call| Ok(serde_json::to_value(tool.run(call)?).expect("results are plain data with string keys")),
    ))
}
