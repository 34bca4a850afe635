//! A server, a repository and their secrets, checked before any request is made.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use onputer_base::error_code::ErrorCode;
use onputer_process::Programs;
use serde_json::Value;

use crate::client::Client;
use crate::fit::{self, fit_answer};
use crate::request::Shape;
use crate::secret_file::{self, SecretKind};
use crate::{Error, GitClone, RepositoryId, Request, ServerAddress, address};

const MAX_PAGE_ENTRIES: usize = 100;

#[derive(Default)]
pub struct LinkSettings {
    /// The clone's folder. Checks run there, and its origin supplies a server or a repository that is not given.
    pub workdir: PathBuf,
    pub programs: Programs,
    pub server: Option<String>,
    pub repository: Option<String>,
    pub password_file: Option<PathBuf>,
    pub credential_file: Option<PathBuf>,
    pub accepts_insecure_http: bool,
    /// Whether a given server is enough when the origin does not supply the repository.
    pub may_lack_repository: bool,
}

pub struct Link {
    pub repository: Option<RepositoryId>,
    pub clone: GitClone,
    /// What was taken from the clone's origin, in words for the user.
    pub inferred: Option<String>,
    client: Client,
    /// Whether a check is running in the clone.
    pub(super) is_running: Arc<AtomicBool>,
}

/// The server and the repository that a link leads to.
struct Destination {
    server: ServerAddress,
    repository: Option<RepositoryId>,
    inferred: Option<String>,
}

impl Destination {
    /// Takes from the clone's origin what the settings leave out.
    fn of(settings: &LinkSettings, clone: &GitClone) -> Result<Self, Error> {
        let server: Option<ServerAddress> = settings.server.as_deref().map(str::parse).transpose()?;
        let repository: Option<RepositoryId> = settings.repository.as_deref().map(str::parse).transpose()?;
        match (server, repository) {
            (Some(server), Some(repository)) => Ok(Self { server, repository: Some(repository), inferred: None }),
            (None, Some(repository)) => {
                let (server, _) = address::origin(clone)?;
                let inferred = format!("server {server}");
                Ok(Self { server, repository: Some(repository), inferred: Some(inferred) })
            }
            (None, None) => {
                let (server, repository) = address::origin(clone)?;
                let inferred = format!("server {server} and repository {}", repository.as_str());
                Ok(Self { server, repository: Some(repository), inferred: Some(inferred) })
            }
            (Some(server), None) => match repository_on(&server, clone) {
                Ok(repository) => {
                    let inferred = format!("repository {}", repository.as_str());
                    Ok(Self { server, repository: Some(repository), inferred: Some(inferred) })
                }
                Err(_) if settings.may_lack_repository => Ok(Self { server, repository: None, inferred: None }),
                Err(error) => Err(error),
            },
        }
    }
}

impl Link {
    pub fn open(settings: LinkSettings) -> Result<Self, Error> {
        let clone = GitClone::new(&settings.workdir, settings.programs.clone());
        let Destination { server, repository, inferred } = Destination::of(&settings, &clone)?;
        if server.is_plain_http() && !settings.accepts_insecure_http {
            let message = format!(
                "{server} is not encrypted; only the user may allow that, with --accept-insecure-http \
                 (acceptInsecureHttp)"
            );
            return Err(Error::new(ErrorCode::InsecureHttpConfirmationRequired, message));
        }
        let is_server_inferred = settings.server.is_none();
        let read = |path: &Option<PathBuf>, kind| match path {
            Some(path) => secret_file::read(path, kind, &server, is_server_inferred).map(Some),
            None => Ok(None),
        };
        let password = read(&settings.password_file, SecretKind::Password)?;
        let token = read(&settings.credential_file, SecretKind::Token)?;
        let client = Client { server, password, token };
        Ok(Self { repository, clone, inferred, client, is_running: Arc::default() })
    }

    /// From now on, only one of the two links runs checks at a time.
    pub fn share_turns_with(&mut self, other: &Self) {
        self.is_running = other.is_running.clone();
    }

    pub fn server(&self) -> &ServerAddress {
        &self.client.server
    }

    pub fn has_token(&self) -> bool {
        self.client.token.is_some()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.client.secrets()
    }

    pub fn send(&self, request: &Request) -> Result<Value, Error> {
        self.send_within(None, request, usize::MAX)
    }

    /// Gives the answer, cut to at most `limit` bytes. `repository` is used only if the link has none of its own.
    pub fn send_within(
        &self,
        repository: Option<&RepositoryId>,
        request: &Request,
        limit: usize,
    ) -> Result<Value, Error> {
        let send = |request: &Request| self.client.send(self.repository.as_ref().or(repository), request);
        let mut answer = send(request)?;
        // A cursor cannot be made up, so a page that is too large is asked for again, shorter. Then none is skipped.
        while let Shape::Page(key) = request.shape
            && fit::size(&answer) > limit
            && let Some(count) = answer[key].as_array().map(Vec::len).filter(|count| *count > 0)
        {
            let fitting = (count * limit / fit::size(&answer)).clamp(1, MAX_PAGE_ENTRIES);
            match send(&request.clone().with("limit", Some(fitting))) {
                Ok(_) if count == 1 => {
                    return Err(Error::new(
                        ErrorCode::ResultLimitTooSmall,
                        "not even one entry fits in the result limit; the user has to raise it",
                    ));
                }
                Ok(shorter) if shorter[key].as_array().is_some_and(|entries| entries.len() < count) => answer = shorter,
                // A core server has no paging.
                _ => break,
            }
        }
        Ok(fit_answer(answer, request.shape, limit))
    }
}

fn repository_on(server: &ServerAddress, clone: &GitClone) -> Result<RepositoryId, Error> {
    match address::origin(clone)? {
        (origin, repository) if origin == *server => Ok(repository),
        (origin, _) => Err(Error::new(
            ErrorCode::OriginServerMismatch,
            format!("the clone's origin is on {origin}, not on {server}; name the repository too"),
        )),
    }
}
