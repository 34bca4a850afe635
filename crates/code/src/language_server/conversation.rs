//! The requests of one call to a server that is up to date. An answer that the server gives while it is still indexing
//! is asked for again.

use std::path::PathBuf;
use std::time::Instant;

use onputer_base::text::brief_list;
use onputer_workspace::{Workspace, WorkspacePath};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::dialect::Dialect;
use super::inbox::Inbox;
use super::known_files::KnownFiles;
use super::protocol::OWN_TOKEN;
use super::session::{MAX_OPEN_FILES, Session};
use super::{Family, ServerError, Source};

const PATHS_IN_WARNING: usize = 3;
const FEW_C_FILES: usize = 20;

pub struct Conversation<'a> {
    pub(super) session: &'a mut Session,
    pub(super) known_files: &'a mut KnownFiles,
    pub(super) workspace: &'a Workspace,
    pub(super) family: Family,
    pub(super) deadline: Instant,
    pub(super) warnings: Vec<String>,
}

impl Conversation<'_> {
    pub fn server_name(&self) -> &str {
        &self.session.connection.name
    }

    /// Gives the reasons why the answers so far are less than sure.
    pub fn take_warnings(&mut self) -> Vec<String> {
        if let Some(problem) = self.reported_problem() {
            self.warnings.push(format!("{} says: {problem}", self.server_name()));
        }
        std::mem::take(&mut self.warnings)
    }

    pub(super) fn reported_problem(&self) -> Option<String> {
        let inbox = self.session.connection.inbox();
        inbox.health_problem.clone().or_else(|| inbox.shown_message.clone())
    }

    /// Refuses a file that has changed since the server was brought up to date.
    pub fn read(&self, path: &WorkspacePath) -> Result<Source, ServerError> {
        let source = Source::read(self.workspace, path)?;
        self.known_files.refuse_if_changed(&source)?;
        Ok(source)
    }

    pub(super) fn open(&mut self, path: &WorkspacePath) -> Result<Source, ServerError> {
        let source = self.read(path)?;
        self.session.show(self.workspace, &source);
        Ok(source)
    }

    /// Leaves the file as open or as closed as it was, so that a look at thousands does not fill the server's memory.
    pub(super) fn while_open<R>(&mut self, source: &Source, work: impl FnOnce(&mut Self) -> R) -> R {
        let was_open = self.session.is_open(&source.file.path);
        self.session.show(self.workspace, source);
        let outcome = work(self);
        if !was_open {
            self.session.close(self.workspace, &source.file.path);
        }
        outcome
    }

    /// Opens the files with a name that the server could otherwise miss or misread. `tsc` loads a project only once one
    /// of its files is open. clangd knows of no other file unless a compilation database lists it, but it takes seconds
    /// over each, so with a database only a few are opened.
    pub(super) fn open_files_with_name(&mut self, name: &str) -> Result<(), ServerError> {
        let mut wanted = self.known_files.files_with(name);
        let are_few = wanted.len() <= FEW_C_FILES;
        let may_be_missed = |path: &WorkspacePath| match self.family {
            Family::TypeScript => true,
            Family::Cpp => are_few || !self.known_files.has_compilation_database(path),
            Family::Python | Family::Rust | Family::Go => false,
        };
        wanted.retain(|path| !self.session.is_open(path) && (may_be_missed(path) || !self.known_files.is_plain(path)));
        for path in wanted.iter().take(MAX_OPEN_FILES) {
            self.open(path)?;
        }
        if wanted.len() > MAX_OPEN_FILES {
            let left = wanted.len() - MAX_OPEN_FILES;
            self.warnings
                .push(format!("The name is in too many files: {left} were searched only if their project is loaded."));
        }
        let unread = self.known_files.unread_files();
        if !unread.is_empty() {
            self.warnings.push(format!(
                "Too large, unreadable or only in the cloud, and maybe missed: {}",
                brief_list(&unread, PATHS_IN_WARNING)
            ));
        }
        Ok(())
    }

    pub(super) fn wait_until(&self, holds: impl Fn(&Inbox) -> bool) -> Result<(), ServerError> {
        if self.session.connection.wait_until(self.deadline, holds)? {
            Ok(())
        } else {
            Err(ServerError::Indexing { server: self.server_name().to_owned() })
        }
    }

    pub(super) fn wait_until_ready(&self) -> Result<(), ServerError> {
        let awaited =
            if self.session.dialect == Dialect::Clangd { self.session.versions(self.workspace) } else { Vec::new() };
        self.wait_until(|inbox| {
            let is_built = |(path, version): &(PathBuf, i64)| {
                inbox.published.get(path).is_some_and(|last| last.version == Some(*version))
            };
            !inbox.is_working() && awaited.iter().all(is_built)
        })
    }

    /// If the server began other work while it answered, the question is put again when that is over. A server that
    /// reports work on every question is believed when it repeats itself.
    pub(super) fn ask<T: DeserializeOwned>(&mut self, method: &str, mut params: Value) -> Result<T, ServerError> {
        params["workDoneToken"] = OWN_TOKEN.into();
        let mut previous = None;
        loop {
            self.wait_until_ready()?;
            let works_before = self.session.connection.inbox().works_begun;
            let answer = self.session.connection.request(method, &params, self.deadline)?;
            let was_undisturbed = {
                let inbox = self.session.connection.inbox();
                !inbox.is_working() && (inbox.works_begun == works_before || previous.as_ref() == Some(&answer))
            };
            if was_undisturbed {
                return self.session.connection.parse(&answer);
            }
            previous = Some(answer);
        }
    }
}
