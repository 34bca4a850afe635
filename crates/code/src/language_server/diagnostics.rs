//! Errors and warnings. A file counts as checked only if the server has answered for its present text.

use std::time::{Duration, Instant};

use onputer_base::text::brief_list;
use onputer_workspace::{FileError, FileVersion, WorkspacePath};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::cargo_check::run_cargo_check;
use super::dialect::Dialect;
use super::family::language_id;
use super::inbox::{Inbox, shortened};
use super::navigation::resolve_uri;
use super::protocol::{Diagnostic, DiagnosticReport, ERROR, METHOD_NOT_FOUND, Published, WARNING};
use super::{Conversation, ServerError, Source, session};

/// How rust-analyzer says that a file is in no crate, and that a part of one is configured out.
const UNLINKED_FILE: &str = "unlinked-file";
const INACTIVE_CODE: &str = "inactive-code";
const NAMED_PATHS: usize = 3;
const UNDEFINED_NAME: &str = "onputer_undefined_name";
const SETTINGS_TIME: Duration = Duration::from_secs(2);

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
    /// Whether the last commit lacks it. This is left out where that cannot be told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<bool>,
}

#[derive(Default)]
pub struct CheckReport {
    pub problems: Vec<Problem>,
    pub checked: usize,
    /// The files that were not fully checked, each with the reason. Such a file may have problems listed all the same.
    pub unchecked: Vec<(WorkspacePath, String)>,
}

/// What a server has said of one file.
struct FileDiagnostics {
    diagnostics: Vec<Diagnostic>,
    /// Why it would prove nothing if the server found no problem in the file.
    doubt: Option<String>,
}

/// A file in which the server found nothing, while it is shown to the server with a fault added.
struct Probe<'a> {
    source: &'a Source,
    with_fault: Source,
    verdict: &'a mut FileDiagnostics,
}

/// If time runs out after the first file, the rest are listed as unchecked.
pub fn check_files(conversation: &mut Conversation<'_>, paths: &[WorkspacePath]) -> Result<CheckReport, ServerError> {
    let mut findings = CheckReport::default();
    let mut sources = Vec::new();
    for path in paths {
        if paths.len() > 1 && conversation.workspace.is_placeholder(path) {
            findings.unchecked.push((path.clone(), FileError::CloudPlaceholder(path.to_string()).to_string()));
            continue;
        }
        match conversation.open(path) {
            Ok(source) => sources.push(source),
            Err(ServerError::File(error)) => findings.unchecked.push((path.clone(), error.to_string())),
            Err(error) => return Err(error),
        }
    }
    let cargo_check = match sources.first() {
        Some(first) if conversation.session.dialect == Dialect::RustAnalyzer => {
            Some(run_cargo_check(conversation, &first.file.path)?)
        }
        _ => None,
    };
    let mut verdicts = Vec::new();
    for source in &sources {
        match file_diagnostics(conversation, source) {
            Err(late) if late.is_out_of_time() && !verdicts.is_empty() => {
                let rest = &sources[verdicts.len()..];
                findings.unchecked.extend(rest.iter().map(|source| (source.file.path.clone(), late.to_string())));
                break;
            }
            verdict => verdicts.push((source, verdict?)),
        }
    }
    warn_of_inactive_code(conversation, &verdicts);
    run_probe(conversation, &mut verdicts)?;
    let fault_in_settings = fault_in_settings(conversation)?;
    for (source, FileDiagnostics { mut diagnostics, mut doubt }) in verdicts {
        if let Some(cargo_check) = &cargo_check {
            diagnostics.extend_from_slice(cargo_check.found_in(&source.file.path));
            doubt = doubt.or_else(|| cargo_check.hindrance(&source.file.path));
        }
        let doubt = doubt.or_else(|| fault_in_settings.clone());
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

/// What the server finds in a text that it has been shown.
pub(super) fn problems_in(conversation: &mut Conversation<'_>, source: &Source) -> Result<Vec<Problem>, ServerError> {
    let diagnostics = file_diagnostics(conversation, source)?.diagnostics;
    Ok(diagnostics.into_iter().filter_map(|found| problem(source, found)).collect())
}

fn warn_of_inactive_code(conversation: &mut Conversation<'_>, verdicts: &[(&Source, FileDiagnostics)]) {
    let checked_in_part = verdicts.iter().filter(|(_, verdict)| has_code(&verdict.diagnostics, INACTIVE_CODE));
    let paths: Vec<_> = checked_in_part.map(|(source, _)| &source.file.path).collect();
    if !paths.is_empty() {
        let paths = brief_list(&paths, NAMED_PATHS);
        conversation.warnings.push(format!("What `cfg` leaves out was not checked, in {paths}"));
    }
}

/// A server finds nothing in a file that its settings exclude, or in JavaScript that it is not told to check. So it
/// is shown each faultless file with a fault added, which is never saved.
fn run_probe(
    conversation: &mut Conversation<'_>,
    verdicts: &mut [(&Source, FileDiagnostics)],
) -> Result<(), ServerError> {
    let mut probes = Vec::new();
    for (source, verdict) in verdicts {
        if may_be_skipped(source) && verdict.doubt.is_none() && !has_problem(&verdict.diagnostics) {
            let bytes = format!("{}\n\n{UNDEFINED_NAME}\n", source.text).into_bytes();
            let with_fault = Source::of(FileVersion { path: source.file.path.clone(), bytes, mode: None });
            conversation.session.show(conversation.workspace, &with_fault);
            probes.push(Probe { source, with_fault, verdict });
        }
    }
    let mut outcome = Ok(());
    for Probe { with_fault, verdict, .. } in &mut probes {
        verdict.doubt = match file_diagnostics(conversation, with_fault) {
            Ok(probed) if has_problem(&probed.diagnostics) => None,
            Ok(_) => Some("the project's settings leave it out, but perhaps for its syntax".to_owned()),
            Err(late) if late.is_out_of_time() => Some(late.to_string()),
            Err(error) => {
                outcome = Err(error);
                break;
            }
        };
    }
    // The real texts are shown again even after a failure, since the server outlives this call.
    for probe in probes {
        conversation.session.show(conversation.workspace, probe.source);
    }
    outcome
}

/// With a faulty tsconfig, `tsc` checks by other rules than the project's.
fn fault_in_settings(conversation: &Conversation<'_>) -> Result<Option<String>, ServerError> {
    let is_of_settings = |published: &&Published| published.uri.ends_with(".json");
    // `tsc` publishes what it thinks of a tsconfig a moment after it has answered for the project's first file.
    if conversation.known_files.has_tsconfig() {
        let has_spoken = |inbox: &Inbox| inbox.published.values().any(|published| is_of_settings(&published));
        conversation.session.connection.wait_until(Instant::now() + SETTINGS_TIME, has_spoken)?;
    }
    let inbox = conversation.session.connection.inbox();
    let settings = inbox.published.values().filter(is_of_settings);
    let faults = settings.filter_map(|published| {
        let fault = published.diagnostics.iter().find(|found| severity(found) == Some(Severity::Error))?;
        Some(format!("{} has an error: {}", resolve_uri(conversation, &published.uri).ok()?, shortened(&fault.message)))
    });
    Ok(faults.min())
}

fn file_diagnostics(conversation: &mut Conversation<'_>, source: &Source) -> Result<FileDiagnostics, ServerError> {
    let path = &source.file.path;
    let params = session::document_params(conversation.workspace, path);
    let diagnostics = match conversation.ask::<DiagnosticReport>("textDocument/diagnostic", params) {
        Ok(report) => report.items.unwrap_or_default(),
        Err(ServerError::Refused { code: METHOD_NOT_FOUND, .. }) => return published_diagnostics(conversation, source),
        Err(refusal @ ServerError::Refused { .. }) => {
            return Ok(FileDiagnostics { diagnostics: Vec::new(), doubt: Some(refusal.to_string()) });
        }
        Err(error) => return Err(error),
    };
    let is_unlinked = has_code(&diagnostics, UNLINKED_FILE);
    let doubt = if is_unlinked { Some("it is in no crate's modules".to_owned()) } else { None };
    Ok(FileDiagnostics { diagnostics, doubt })
}

/// Gives the verdict of a server that cannot be asked for one. What it published earlier may be out of date through
/// a change to another file, so the file is opened anew.
fn published_diagnostics(conversation: &mut Conversation<'_>, source: &Source) -> Result<FileDiagnostics, ServerError> {
    let path = &source.file.path;
    let absolute = conversation.workspace.absolute(path);
    // clangd needs no reopening, since it is started anew after any change.
    if conversation.session.dialect != Dialect::Clangd {
        conversation.session.close(conversation.workspace, path);
        conversation.session.connection.inbox().published.remove(&absolute);
        conversation.session.show(conversation.workspace, source);
    }
    let version = conversation.session.version_of(path);
    conversation.wait_until(|inbox| {
        inbox.published.get(&absolute).is_some_and(|last| last.version.is_none() || last.version == version)
    })?;
    conversation.wait_until_ready()?;
    let last = conversation.session.connection.inbox().published[&absolute].clone();
    let doubt = if last.version == version {
        None
    } else {
        Some(format!("{} does not say which text it has checked", conversation.server_name()))
    };
    Ok(FileDiagnostics { diagnostics: last.diagnostics, doubt })
}

/// Whether a server may pass over the file without saying so.
fn may_be_skipped(source: &Source) -> bool {
    matches!(language_id(source.file.path.as_str()), Some("python" | "javascript" | "javascriptreact"))
        || source.text.contains("@ts-nocheck")
}

fn has_code(diagnostics: &[Diagnostic], wanted: &str) -> bool {
    diagnostics.iter().any(|found| found.code.as_ref().is_some_and(|code| code == wanted))
}

fn has_problem(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|found| severity(found).is_some())
}

/// Gives `None` for mere advice.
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
    Some(Problem {
        path: source.file.path.to_string(),
        line,
        column,
        severity,
        code,
        message: diagnostic.message,
        new: None,
    })
}
