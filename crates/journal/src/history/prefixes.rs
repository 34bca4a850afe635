//! Finding ids by their starts.

use onputer_base::{
    hash::ContentHash,
    id::{ArtifactId, IdPrefix, OperationId, ProcessId, TaskId},
};

use super::{History, Task};

impl History {
    pub fn tasks_starting(&self, workspace_key: ContentHash, prefix: IdPrefix) -> Vec<TaskId> {
        let found = self.gists(|gist| gist.id.starts_with(prefix) && gist.belongs_to(workspace_key));
        found.into_iter().map(|gist| gist.id).collect()
    }

    pub fn operations_starting(&self, workspace_key: ContentHash, prefix: IdPrefix) -> Vec<OperationId> {
        let found = self.shelf.read().operations(workspace_key, |id| id.starts_with(prefix));
        found.into_iter().map(|(id, _)| id).collect()
    }

    pub fn processes_starting(&self, workspace_key: ContentHash, prefix: IdPrefix) -> Vec<ProcessId> {
        let processes = self.shared.processes.lock();
        let here = processes.iter().filter(|entry| entry.workspace_key == Some(workspace_key));
        here.map(|entry| entry.process_id).filter(|id| id.starts_with(prefix)).collect()
    }
}

impl Task {
    pub fn operations_starting(&self, prefix: IdPrefix) -> Vec<OperationId> {
        let state = &self.lock().state;
        state.operations.iter().map(|operation| operation.operation_id).filter(|id| id.starts_with(prefix)).collect()
    }

    pub fn artifacts_starting(&self, prefix: IdPrefix) -> Vec<ArtifactId> {
        let state = &self.lock().state;
        state.artifacts.iter().map(|artifact| artifact.id).filter(|id| id.starts_with(prefix)).collect()
    }
}
