//! Errors and warnings. A file counts as checked only if the server has answered for its present text.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Conversation, ServerError, Source,
    dialect::Dialect,
    protocol::{Diagnostic, DiagnosticReport, ERROR, METHOD_NOT_FOUND, WARNING},
    session,
};
use crate::workspace::WorkspacePath;

/// How rust-analyzer says that a file is in no crate.
const UNLINKED_FILE: &str = "unlinked-file";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Problem {
    pub path: String,
    pub line: usize,
    pub column: usize,
    pub severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub message: String,
}

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    pub checked: usize,
    /// Each with the reason. Such a file may have problems listed all the same.
    pub unchecked: Vec<(WorkspacePath, String)>,
}

/// What a server has said of one file.
struct Verdict {
    diagnostics: Vec<Diagnostic>,
    /// Why its having no problem would prove nothing.
    doubt: Option<String>,
}

impl Conversation<'_> {
    /// If time runs out after the first file, the rest are listed as unchecked.
    pub fn check(&mut self, paths: &[WorkspacePath]) -> Result<Findings, ServerError> {
        let (mut findings, mut sources) = (Findings::default(), Vec::new());
        for path in paths {
            match self.open(path) {
                Ok(source) => sources.push(source),
                Err(ServerError::File(error)) => findings.unchecked.push((path.clone(), error.to_string())),
                Err(error) => return Err(error),
            }
        }
        let cargo_check = match sources.first() {
            Some(first) if self.session.dialect == Dialect::RustAnalyzer => Some(self.cargo_check(&first.file.path)?),
            _ => None,
        };
        for (index, source) in sources.iter().enumerate() {
            let Verdict { mut diagnostics, mut doubt } = match self.verdict(source) {
                Err(late @ (ServerError::Indexing { .. } | ServerError::Unanswered { .. })) if index > 0 => {
                    findings
                        .unchecked
                        .extend(sources[index..].iter().map(|rest| (rest.file.path.clone(), late.to_string())));
                    break;
                }
                verdict => verdict?,
            };
            if let Some(cargo_check) = &cargo_check {
                diagnostics.extend_from_slice(cargo_check.found_in(&source.file.path));
                doubt = doubt.or_else(|| cargo_check.hindrance(&source.file.path));
            }
            let mut problems: Vec<_> = diagnostics.into_iter().filter_map(|found| problem(source, found)).collect();
            problems.sort();
            problems.dedup();
            match doubt {
                Some(reason) => findings.unchecked.push((source.file.path.clone(), reason)),
                None => findings.checked += 1,
            }
            findings.problems.append(&mut problems);
        }
        Ok(findings)
    }

    fn verdict(&mut self, source: &Source) -> Result<Verdict, ServerError> {
        let path = &source.file.path;
        let params = json!({"textDocument": {"uri": session::uri(self.workspace, path)}});
        let diagnostics = match self.ask::<DiagnosticReport>("textDocument/diagnostic", params) {
            Ok(report) => report.items.unwrap_or_default(),
            Err(ServerError::Refused { code: METHOD_NOT_FOUND, .. }) => return self.published_verdict(source),
            Err(refusal @ ServerError::Refused { .. }) => {
                return Ok(Verdict { diagnostics: Vec::new(), doubt: Some(refusal.to_string()) });
            }
            Err(error) => return Err(error),
        };
        let is_unlinked = diagnostics.iter().any(|found| found.code.as_ref().is_some_and(|code| code == UNLINKED_FILE));
        Ok(Verdict { diagnostics, doubt: is_unlinked.then(|| "it is in no crate's modules".to_owned()) })
    }

    /// For a server that cannot be asked. What it published earlier may be out of date through a change to another file,
    /// so the file is opened anew.
    fn published_verdict(&mut self, source: &Source) -> Result<Verdict, ServerError> {
        let (path, absolute) = (&source.file.path, self.workspace.absolute(&source.file.path));
        // clangd is started anew after any change.
        if self.session.dialect != Dialect::Clangd {
            self.session.close(self.workspace, path);
            self.session.connection.inbox().published.remove(&absolute);
            self.session.show(self.workspace, source);
        }
        let version = self.session.version_of(path);
        self.wait_until(|inbox| {
            inbox.published.get(&absolute).is_some_and(|last| last.version.is_none() || last.version == version)
        })?;
        self.wait_until_ready()?;
        let last = self.session.connection.inbox().published[&absolute].clone();
        let doubt =
            (last.version != version).then(|| format!("{} does not say which text it has checked", self.server()));
        Ok(Verdict { diagnostics: last.diagnostics, doubt })
    }
}

/// `None` for mere advice.
fn severity(diagnostic: &Diagnostic) -> Option<Severity> {
    match diagnostic.severity {
        None | Some(ERROR) => Some(Severity::Error),
        Some(WARNING) => Some(Severity::Warning),
        Some(_) => None,
    }
}

fn problem(source: &Source, diagnostic: Diagnostic) -> Option<Problem> {
    let severity = severity(&diagnostic)?;
    let (line, column) = source.line_and_column(source.offset(diagnostic.range.start).unwrap_or(source.text.len()));
    let code = match diagnostic.code {
        Some(Value::String(code)) => Some(code),
        Some(Value::Number(code)) => Some(code.to_string()),
        _ => None,
    };
    Some(Problem { path: source.file.path.to_string(), line, column, severity, code, message: diagnostic.message })
}
