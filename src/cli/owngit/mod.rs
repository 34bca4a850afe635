//! `onputer owngit`. Each command prints one JSON object, and needs no config.

mod flags;

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use onputer_base::error_code::ErrorCode;
use onputer_base::platform;
use onputer_base::redact::Redactor;
use onputer_base::text::{Text, printable};
use onputer_owngit::operations::{self as ops, Operation};
use onputer_owngit::{Error, GitClone, Limits, Link, LinkSettings, Request, Run, credential, skill};
use onputer_process::Programs;
use onputer_tools::Standalone;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{cancel_on_signal, complain};
use crate::mcp;
use flags::*;

pub use flags::OwnGitCommand;

/// This limit is several times the largest text that a server takes.
const MAX_MARKDOWN_FILE_BYTES: u64 = 1024 * 1024;

/// Must be called on a blocking thread of the runtime.
pub fn run(command: OwnGitCommand) -> ExitCode {
    let is_server = matches!(command, OwnGitCommand::Mcp(_));
    let result = match command {
        OwnGitCommand::Repo(general) => repo(general),
        OwnGitCommand::Pr(general) => pr(general),
        OwnGitCommand::Check { remote, credential_file, command } => check(remote, credential_file, command),
        OwnGitCommand::HelperCredential(general) => helper_credential(general),
        OwnGitCommand::Skill { install: Some(folder), replace, .. } => {
            skill::install(&onputer_base::platform::expand_home(&folder), replace).and_then(print)
        }
        OwnGitCommand::Skill { .. } => write(skill::TEXT),
        OwnGitCommand::Mcp(flags) => serve(flags),
    };
    result.unwrap_or_else(|error| fail(&error, is_server))
}

/// Prints an error as JSON. That of the stdio server goes to standard error, because its standard output is for the
/// protocol alone.
pub fn fail(error: &Error, is_server: bool) -> ExitCode {
    if is_server || print(error.to_object()).is_err() {
        let _ = writeln!(io::stderr(), "{}", error.to_object());
    }
    ExitCode::FAILURE
}

fn print(result: Value) -> Result<ExitCode, Error> {
    write(&format!("{result}\n"))
}

fn write(text: &str) -> Result<ExitCode, Error> {
    let text = if io::stdout().is_terminal() { &inert(text) } else { text };
    let written = io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush());
    written.map(|()| ExitCode::SUCCESS).map_err(|error| Error::new(ErrorCode::OutputFailed, error.to_string()))
}

/// The text with its control characters escaped, so that a server's answer cannot act on the terminal. Line feeds and
/// tabs stay, since a patch needs them.
fn inert(text: &str) -> String {
    let inert_line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.split('\n').map(inert_line).collect::<Vec<_>>().join("\n")
}

impl Remote {
    fn open(self, settings: LinkSettings) -> Result<Link, Error> {
        let workdir = folder(if settings.workdir.as_os_str().is_empty() { Path::new(".") } else { &settings.workdir })?;
        let Self { server, repository, accept_insecure_http } = self;
        let link = Link::open(LinkSettings {
            workdir,
            server,
            repository,
            accepts_insecure_http: accept_insecure_http,
            ..settings
        })?;
        link.inferred.iter().for_each(|inferred| complain(&format!("using {inferred}, from the clone's origin")));
        Ok(link)
    }
}

fn folder(path: &Path) -> Result<PathBuf, Error> {
    match std::path::absolute(path) {
        Ok(absolute) if absolute.is_dir() => Ok(absolute),
        _ => Err(Error::invalid_arguments(format!("{} is not a folder", path.display()))),
    }
}

fn with_password(password_file: Option<PathBuf>) -> LinkSettings {
    LinkSettings { password_file, ..LinkSettings::default() }
}

fn markdown(path: Option<PathBuf>) -> Result<Option<String>, Error> {
    let Some(path) = path else { return Ok(None) };
    let unreadable = |problem: String| Error::invalid_arguments(format!("{} {problem}", path.display()));
    let bytes = read_markdown_file(&path).map_err(|error| unreadable(format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > MAX_MARKDOWN_FILE_BYTES {
        return Err(unreadable("is far above the server's limit of 64 KiB".into()));
    }
    match Text::decode(&bytes, None) {
        Ok(text) => Ok(Some(text.content.replace("\r\n", "\n"))),
        Err(_) => Err(unreadable("is not UTF-8 or UTF-16 text".into())),
    }
}

/// Reads one byte more than the limit at most, which is enough to tell that a file is too large. `-` is standard input.
fn read_markdown_file(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_MARKDOWN_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn repo(General { remote, password_file, command }: General<RepoCommand>) -> Result<ExitCode, Error> {
    let (request, may_lack_repository) = match command {
        RepoCommand::List => (ops::RepositoryList {}.request()?, true),
        RepoCommand::Show => (ops::RepositoryShow {}.request()?, false),
        RepoCommand::Create { name, description } => (ops::create_repository(&name, &description)?, true),
    };
    if may_lack_repository && remote.repository.is_some() {
        return Err(Error::invalid_arguments("this command takes no --repository"));
    }
    print(remote.open(LinkSettings { may_lack_repository, ..with_password(password_file) })?.send(&request)?)
}

fn pr(General { remote, password_file, command }: General<PrCommand>) -> Result<ExitCode, Error> {
    let is_bare_patch = matches!(command, PrCommand::Diff { patch: true, .. });
    let request = pr_request(command)?;
    let answer = remote.open(with_password(password_file))?.send(&request)?;
    if !is_bare_patch {
        return print(answer);
    }
    complain(&format!("source {}, target {}", answer["source"]["oid"], answer["target"]["oid"]));
    for key in ["moved", "truncated", "incomplete", "reason", "unavailable"] {
        if let Some(value) = answer.get(key)
            && *value != false
        {
            complain(&format!("{key}: {value}"));
        }
    }
    write(answer["patch"].as_str().unwrap_or_default())
}

fn pr_request(command: PrCommand) -> Result<Request, Error> {
    let both = |Pair { number, source_oid, target_oid }| ops::Pair { number, source_oid, target_oid };
    let optional =
        |OptionalPair { number, source_oid, target_oid }| ops::OptionalPair { number, source_oid, target_oid };
    match command {
        PrCommand::List { state, limit, before } => ops::PullRequestList { state, limit, before }.request(),
        PrCommand::Show(Number { number }) => ops::PullRequestShow { number }.request(),
        PrCommand::Create { title, source, target, review, body_file } => ops::PullRequestCreate {
            title,
            source_branch: source,
            target_branch: target,
            review,
            body: markdown(body_file)?,
        }
        .request(),
        PrCommand::Edit { number, edit_revision, title, body_file } => {
            ops::PullRequestEdit { number, edit_revision, title, body: markdown(body_file)? }.request()
        }
        PrCommand::Diff { pair, stat, .. } => {
            ops::PullRequestDiff { pair: optional(pair), patch: Some(!stat) }.request()
        }
        PrCommand::Mergeability(pair) => ops::PullRequestMergeability(optional(pair)).request(),
        PrCommand::Review(ReviewCommand::Request(pair)) => ops::PullRequestReviewRequest(both(pair)).request(),
        PrCommand::Review(ReviewCommand::Skip(pair)) => ops::PullRequestReviewSkip(both(pair)).request(),
        PrCommand::Review(ReviewCommand::Submit { pair, decision, reviewer, note_file }) => {
            ops::PullRequestReview { pair: both(pair), decision, reviewer, note: markdown(note_file)? }.request()
        }
        PrCommand::Merge(pair) => ops::PullRequestMerge(both(pair)).request(),
        PrCommand::Close(Number { number }) => ops::PullRequestClose { number }.request(),
        PrCommand::Reopen(Number { number }) => ops::PullRequestReopen { number }.request(),
    }
}

fn check(remote: Remote, credential_file: Option<PathBuf>, command: CheckCommand) -> Result<ExitCode, Error> {
    let open = |workdir: PathBuf| match credential_file {
        None => Err(Error::invalid_arguments("--credential-file is needed")),
        credential_file => remote.open(LinkSettings { workdir, credential_file, ..LinkSettings::default() }),
    };
    let request = match command {
        CheckCommand::Task(TaskCommand::New { title }) => ops::CheckTaskCreate { title }.request(),
        CheckCommand::Task(TaskCommand::List { limit, before }) => ops::CheckTaskList { limit, before }.request(),
        CheckCommand::Status(Task { task }) => ops::CheckStatus(ops::OfTask { task }).request(),
        CheckCommand::Cycle(CycleCommand::Reserve(Task { task })) => {
            ops::CheckCycleReserve(ops::OfTask { task }).request()
        }
        CheckCommand::Cycle(CycleCommand::List(Task { task })) => ops::CheckCycleList(ops::OfTask { task }).request(),
        CheckCommand::Log { attempt } => ops::CheckLog { attempt }.request(),
        CheckCommand::Config(ConfigCommand::Show) => ops::CheckConfigShow {}.request(),
        CheckCommand::Run(RunFlags { task, cycle, workdir, timeout, output_limit, no_upload, check }) => {
            let link = if no_upload { None } else { Some(Arc::new(open(workdir.clone())?)) };
            let arguments = ops::CheckRun { of: ops::OfTask { task }, cycle };
            let limits = Limits { timeout, output_bytes: output_limit };
            let clone = GitClone::new(&folder(&workdir)?, Programs::default());
            let redactor = Arc::new(Redactor::new(link.iter().flat_map(|link| link.secrets()).cloned()));
            let result = Run::prepare(link, &clone, arguments, check, limits)?.execute(&redactor, &interruption()?)?;
            return print(json!(result)).map(|_| result.exit_code().into());
        }
    }?;
    print(open(PathBuf::new())?.send(&request)?)
}

fn interruption() -> Result<CancellationToken, Error> {
    platform::tie_children_to_this_process();
    cancel_on_signal().map_err(|error| Error::new(ErrorCode::InternalError, error.to_string()))
}

fn helper_credential(
    General { remote, password_file, command }: General<CredentialCommand>,
) -> Result<ExitCode, Error> {
    if remote.server.is_none() || remote.repository.is_none() || password_file.is_none() {
        return Err(Error::invalid_arguments("--server, --repository and --password-file are all needed"));
    }
    let link = remote.open(with_password(password_file))?;
    print(match command {
        CredentialCommand::Create { output, label } => credential::create(&link, label.as_deref(), &output),
        CredentialCommand::List => link.send(&credential::list()?),
        CredentialCommand::Revoke { id } => link.send(&credential::revoke(&[&id])?),
    }?)
}

fn serve(
    Mcp { remote, workdir, password_file, credential_file, no_run_check, result_limit }: Mcp,
) -> Result<ExitCode, Error> {
    super::daemon::complete_environment(&onputer_process::Programs::outside([workdir.as_path()]));
    let link = remote.open(LinkSettings {
        workdir,
        credential_file,
        may_lack_repository: true,
        ..with_password(password_file)
    })?;
    if link.has_token() && link.repository.is_none() {
        return Err(Error::invalid_arguments("--credential-file needs a repository; add --repository"));
    }
    let tools = Standalone::new(link, !no_run_check, result_limit);
    Handle::current().block_on(mcp::owngit_server::serve(tools, interruption()?));
    Ok(ExitCode::SUCCESS)
}
