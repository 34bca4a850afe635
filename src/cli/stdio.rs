//! `onputer stdio`: the server's tools for a client that starts a program and talks to it. Nothing but the protocol is
//! printed on standard output.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use http::{StatusCode, header};
use jiff::Timestamp;
use onputer_base::access::Level;
use onputer_base::hash::ContentHash;
use onputer_base::{http_client, platform};
use onputer_tools::config::{COMPACT_PATH, Config, ConfigFile};
use onputer_tools::connections::{Role, Store, vouch};
use onputer_workspace::nearly_canonical;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::last_run::Run;
use super::owner::Owner;
use super::{Failure, connections, daemon, probe, workspace_ids};
use crate::mcp::relay::{self, Request, Upstream};

/// The server answers every call within 48 seconds of its upload.
const EXCHANGE_TIME: Duration = Duration::from_secs(120);
const DEFAULT_NAME: &str = "stdio client";
const DEFAULT_ACCESS: Level = Level::Guarded;

#[derive(clap::Args)]
pub struct StdioArgs {
    /// Answer in JSON, for a program, and not in the plain text that suits a model
    #[arg(long)]
    json: bool,
    /// The only folders that this client may use. They are added to the saved ones [default: all the present ones]
    #[arg(long, value_name = "FOLDER", num_args = 1..)]
    pub root: Vec<PathBuf>,
    /// What this client may do [default: guarded]
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = connections::level())]
    access: Option<Level>,
    /// What the history and the console will call this client
    #[arg(long, value_parser = connections::name)]
    name: Option<String>,
}

/// The way to the server. It is found again if the server has been restarted, or its token replaced.
struct Bridge {
    /// The config file as it was at the start. Only its paths are used.
    file: ConfigFile,
    endpoint: &'static str,
    /// The id of the connection that the client acts as.
    connection: String,
    link: Mutex<Link>,
}

#[derive(Clone)]
struct Link {
    origin: String,
    owners_token: String,
}

pub fn run(args: StdioArgs, file: ConfigFile) -> Result<ExitCode, Failure> {
    if !file.exists() && args.root.is_empty() {
        return Err("this is the first run, so name the folder to work in: onputer stdio --root <folder>".into());
    }
    let _as_client = daemon::count_as_client(&file)?;
    let turn = daemon::take_turn(&file)?;
    // The config is read again, because another client may have changed it while this one waited for its turn.
    let mut file = ConfigFile::load(&file.path)?;
    add_roots(&args.root, &mut file)?;
    file.ensure_token();
    let config = file.check()?;
    workspace_ids::reset_for_new_config(&file)?;
    // This comes first, so that a revoked client adds no folder to the config.
    let connection = connection(&args, &config, &file)?;
    file.save()?;
    // The client's folder may be deleted later, and on Windows that would fail while a server ran in it.
    if !file.has_relative_paths() {
        env::set_current_dir(file.folder())?;
    }
    let link = Link { origin: daemon::find_or_start(&config, &file, &[])?, owners_token: config.token.clone() };
    drop(turn);
    if !args.root.is_empty() && !probe::holds_soon(|| serves_all(&args.root, &link)) {
        return Err("the running server has not taken the new folders; restart it".into());
    }

    let endpoint = if args.json { "/mcp" } else { COMPACT_PATH };
    let bridge = Bridge { file, endpoint, connection, link: Mutex::new(link) };
    Handle::current().block_on(relay::serve(bridge));
    Ok(ExitCode::SUCCESS)
}

/// Adds the given folders to the config's roots. The saved roots stay, since other clients may be using them.
fn add_roots(given: &[PathBuf], file: &mut ConfigFile) -> Result<(), Failure> {
    let mut roots = file.roots();
    if file.exists() && roots.is_empty() {
        // Whatever is wrong with the key is the owner's to mend, and must not be overwritten.
        file.check()?;
    }
    for root in given {
        let real = nearly_canonical(root);
        if roots.iter().any(|saved| nearly_canonical(&onputer_base::platform::expand_home(saved.as_ref())) == real) {
            continue;
        }
        roots.push(super::existing_folder(root)?);
        file.set("roots", roots.clone());
    }
    Ok(())
}

fn serves_all(roots: &[PathBuf], link: &Link) -> bool {
    let owner = Owner::Through { origin: link.origin.clone(), token: link.owners_token.clone() };
    let served = owner.workspaces().unwrap_or_default();
    roots.iter().all(|root| served.iter().any(|listed| listed.path == platform::shown(&nearly_canonical(root))))
}

/// The id of the client's connection, which the owner can see, change and revoke. It is found again by the name or,
/// without one, by the same folders and access.
fn connection(args: &StdioArgs, config: &Config, file: &ConfigFile) -> Result<String, Failure> {
    let mut given = connections::real_roots(config, &args.root)?;
    given.sort();
    let store = Store::in_folder(file.folder());
    let folders = Vec::from_iter(given.iter().map(|root| root.to_string_lossy()));
    let key = match &args.name {
        Some(name) => role_key(&json!(name)),
        None => role_key(&json!({"access": args.access, "folders": folders})),
    };
    if args.name.is_none() && (args.access.is_some() || !folders.is_empty()) {
        // 0.4.0 stored such a client under this key, with full access as the default. The owner's limits on it stay.
        store.rename_role(&role_key(&json!([args.access.unwrap_or(Level::Full), folders])), &key)?;
    }
    let workspaces = if given.is_empty() { connections::real_roots(config, &config.roots)? } else { given };
    let role = Role { key, access: args.access.unwrap_or(DEFAULT_ACCESS), workspaces };
    let id = store.for_role(&role, args.name.as_deref().unwrap_or(DEFAULT_NAME), Timestamp::now())?;
    if store.revoked()?.iter().any(|grant| grant.id == id) {
        let remedy = format!("to let it in again, use onputer's console or run `onputer connections restore {id}`");
        return Err(format!("this client's connection has been revoked; {remedy}").into());
    }
    store.follow_role(&role)?;
    Ok(id)
}

fn role_key(identity: &Value) -> String {
    format!("stdio {}", ContentHash::of(identity.to_string()))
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
            answer = send(&self.find_again().map_err(|error| error.to_string())?)?;
        }
        answer.map(|(_, body)| body).map_err(|error| {
            let cause = http_client::cause(error);
            format!("the server did not answer ({cause}); check the call's effect before retrying")
        })
    }
}

impl Bridge {
    async fn send(&self, link: &Link, request: &Request) -> reqwest::Result<(StatusCode, Vec<u8>)> {
        let url =
            Url::parse(&format!("{}{}", link.origin, self.endpoint)).expect("the server has answered at this origin");
        let token = vouch(&self.connection, &link.owners_token);
        let post = http_client::client(&url, EXCHANGE_TIME)?.post(url).headers(request.headers.clone());
        let post = post.header(header::CONTENT_TYPE, "application/json").bearer_auth(token);
        let response = post.body(request.body.clone()).send().await?;
        Ok((response.status(), response.bytes().await?.into()))
    }

    fn find_again(&self) -> Result<Link, Failure> {
        let mut link = self.link.lock();
        let file = ConfigFile::load(&self.file.path)?;
        let config = super::existing_config(&file)?;
        let _turn = daemon::take_turn(&file)?;
        // The client does not notice the change of server, so it must not gain by it.
        let flags: &[&str] = if Run::last(&file).read_only { &["--read-only"] } else { &[] };
        let origin = daemon::find_or_start(&config, &file, flags)?;
        *link = Link { origin, owners_token: config.token };
        Ok(link.clone())
    }
}
