//! What the logs of all tasks share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onputer_base::access::Connection;
use onputer_base::hash::ContentHash;
use onputer_base::id::TaskId;
use onputer_base::redact::Redactor;
use onputer_workspace::store::Store;
use parking_lot::Mutex;

use super::clock::OrderCounter;

pub struct LogContext {
    pub settings: HistorySettings,
    pub redactor: Arc<Redactor>,
    pub store: Arc<Store>,
    pub orders: OrderCounter,
    /// The tasks with events that the index has not been given yet.
    pub changed_tasks: Mutex<HashSet<TaskId>>,
}

impl LogContext {
    pub fn limits(&self) -> HistoryLimits {
        *self.settings.limits.lock()
    }

    pub fn mask(&self, text: &str) -> String {
        self.redactor.mask(text).into_owned()
    }
}

pub struct HistorySettings {
    pub folder: PathBuf,
    /// Whether originals outlive their write, for undo.
    pub keep_originals: bool,
    pub limits: Mutex<HistoryLimits>,
    /// Says what a recorded name stands for, since the history knows no tool.
    pub role_of: fn(&str) -> CallRole,
}

/// The kinds of call that the owner's view of the history treats apart.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum CallRole {
    Ordinary,
    Undo,
    /// The owner's answer to a request. Its input has the `connection` that asked, and the `command`.
    OwnersAnswer,
}

#[derive(Clone, Copy)]
pub struct HistoryLimits {
    pub artifact_max_bytes: usize,
    /// 0 keeps everything.
    pub retention_days: u32,
}

/// The workspace that a task belongs to.
#[derive(Clone, Copy)]
pub struct TaskWorkspace<'a> {
    pub key: ContentHash,
    pub root: &'a Path,
    /// Who is opening a task in it, if not the owner.
    pub connection: Option<&'a Connection>,
}
