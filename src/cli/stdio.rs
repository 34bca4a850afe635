//! `onputer stdio`: the server's tools for a client that starts a program and talks to it. Nothing but the protocol is
//! printed on standard output.

use std::{
    io::{self, BufReader},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

use http::{StatusCode, header};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{Failure, connections, daemon, owner::Owner, probe};
use crate::{
    access::Level,
    config::{COMPACT_PATH, Config, ConfigFile},
    hash::ContentHash,
    http_client,
    mcp::relay::{self, Request, Upstream},
    oauth::{self, Store},
    platform,
    workspace::nearly_canonical,
};

/// The server answers every call within 48 seconds of its upload.
const EXCHANGE_TIME: Duration = Duration::from_secs(120);
const DEFAULT_NAME: &str = "stdio client";

#[derive(clap::Args)]
pub struct StdioArgs {
    /// Answer in JSON, for a program, and not in the plain text that suits a model
    #[arg(long)]
    json: bool,
    /// The only folders that this client may use. They are added to the saved ones [default: all]
    #[arg(long, value_name = "FOLDER", num_args = 1..)]
    pub root: Vec<PathBuf>,
    /// What this client may do [default: full]
    #[arg(long, value_name = "LEVEL", value_parser = connections::level())]
    access: Option<Level>,
    /// What the history and the console will call this client
    #[arg(long, value_parser = connections::name)]
    name: Option<String>,
}

/// The way to the server. It is found again if the server has been restarted, or its token replaced.
struct Bridge {
    config_path: PathBuf,
    endpoint: &'static str,
    /// The id of the connection that the client acts as. `None` is the owner.
    connection: Option<String>,
    link: Mutex<Link>,
}

#[derive(Clone)]
struct Link {
    origin: String,
    owners_token: String,
    /// How often the server has been found.
    number: usize,
}

pub fn run(args: StdioArgs, file: ConfigFile) -> Result<ExitCode, Failure> {
    if !file.exists() && args.root.is_empty() {
        return Err("this is the first run, so name the folder to work in: onputer stdio --root <folder>".into());
    }
    let _as_client = daemon::count_as_client(&file)?;
    let turn = daemon::take_turn(&file)?;
    // Another client may have changed it while this one waited for its turn.
    let mut file = ConfigFile::load(&file.path)?;
    add_roots(&args.root, &mut file)?;
    file.ensure_token();
    let config = file.check()?;
    file.save()?;
    let connection = connection(&args, &config, &file)?;
    let link = Link { origin: daemon::find_or_start(&config, &file)?, owners_token: config.token.clone(), number: 0 };
    drop(turn);
    if !probe::holds_soon(|| args.root.is_empty() || serves_all(&args.root, &link, &config)) {
        return Err("the running server has not taken the new folders; restart it".into());
    }

    let endpoint = if args.json { "/mcp" } else { COMPACT_PATH };
    let bridge = Bridge { config_path: file.path, endpoint, connection, link: Mutex::new(link) };
    Handle::current().block_on(relay::serve(bridge, BufReader::new(io::stdin()), io::stdout()));
    Ok(ExitCode::SUCCESS)
}

/// The saved ones stay, since other clients may be using them.
fn add_roots(given: &[PathBuf], file: &mut ConfigFile) -> Result<(), Failure> {
    let mut roots = file.roots();
    if file.exists() && roots.is_empty() {
        // Whatever is wrong with the key is the owner's to mend, and must not be overwritten.
        file.check()?;
    }
    for root in given {
        let real = nearly_canonical(root);
        if roots.iter().any(|saved| nearly_canonical(&crate::config::expand_home(saved.as_ref())) == real) {
            continue;
        }
        roots.push(super::existing_folder(root)?);
        file.set("roots", roots.clone());
    }
    Ok(())
}

fn serves_all(roots: &[PathBuf], link: &Link, config: &Config) -> bool {
    let owner = Owner::Through { origin: link.origin.clone(), token: link.owners_token.clone() };
    let served = owner.workspaces(config).unwrap_or_default();
    roots.iter().all(|root| served.iter().any(|listed| listed.path == platform::shown(&nearly_canonical(root))))
}

/// A client that is given a name or a limit has a connection, which the owner can see, change and revoke. The same flags
/// find the same one again.
fn connection(args: &StdioArgs, config: &Config, file: &ConfigFile) -> Result<Option<String>, Failure> {
    if args.root.is_empty() && args.access.is_none() && args.name.is_none() {
        return Ok(None);
    }
    let (name, level) = (args.name.as_deref().unwrap_or(DEFAULT_NAME), args.access.unwrap_or(Level::Full));
    let mut given: Vec<_> = args.root.iter().map(|root| root.to_string_lossy()).collect();
    given.sort();
    let role = format!("stdio {}", ContentHash::of(json!([name, level, given]).to_string()));
    let folders = connections::real_roots(config, if args.root.is_empty() { &config.roots } else { &args.root })?;
    Ok(Some(Store::in_folder(file.folder()).for_role(&role, name.to_owned(), level, folders, Timestamp::now())?))
}

impl Upstream for Bridge {
    fn exchange(&self, request: &Request, cancel: &CancellationToken) -> Result<Vec<u8>, String> {
        let send = |link: &Link| {
            let answer = Handle::current().block_on(cancel.run_until_cancelled(self.send(link, request)));
            answer.ok_or("it was cancelled")
        };
        let link = self.link.lock().clone();
        let mut answer = send(&link)?;
        // Only what has surely not run is sent again.
        let has_not_run = match &answer {
            Ok((status, _)) => matches!(*status, StatusCode::UNAUTHORIZED | StatusCode::SERVICE_UNAVAILABLE),
            Err(error) => error.is_connect(),
        };
        if has_not_run {
            answer = send(&self.find_again(&link).map_err(|error| error.to_string())?)?;
        }
        answer.map(|(_, body)| body).map_err(|error| {
            format!(
                "the server did not answer ({}); check the call's effect before retrying",
                http_client::cause(error)
            )
        })
    }
}

impl Bridge {
    async fn send(&self, link: &Link, request: &Request) -> reqwest::Result<(StatusCode, Vec<u8>)> {
        let url =
            Url::parse(&format!("{}{}", link.origin, self.endpoint)).expect("the server has answered at this origin");
        let token = match &self.connection {
            Some(id) => oauth::vouch(id, &link.owners_token),
            None => link.owners_token.clone(),
        };
        let post = http_client::client(&url, EXCHANGE_TIME)?.post(url).headers(request.headers.clone());
        let post = post.header(header::CONTENT_TYPE, "application/json").bearer_auth(token);
        let response = post.body(request.body.clone()).send().await?;
        Ok((response.status(), response.bytes().await?.into()))
    }

    fn find_again(&self, failed: &Link) -> Result<Link, Failure> {
        let mut link = self.link.lock();
        // Otherwise another request has seen to it meanwhile.
        if link.number == failed.number {
            let file = ConfigFile::load(&self.config_path)?;
            let (config, _turn) = (super::existing(&file)?, daemon::take_turn(&file)?);
            let origin = daemon::find_or_start(&config, &file)?;
            *link = Link { origin, owners_token: config.token, number: failed.number + 1 };
        }
        Ok(link.clone())
    }
}
