//! Start-up and shutdown, in order.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    pin::pin,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use tokio::{net::TcpListener, runtime::Handle, task};
use tokio_util::sync::CancellationToken;

use super::{
    Failure, address, banner, complain, language,
    live::{Live, Overrides},
    logging, menu, window,
};
use crate::{
    config::{Config, ConfigFile},
    http, oauth, platform,
    services::{Roots, Services},
    tools::Dispatcher,
};

const RETENTION_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// For the last replies to leave. A stalled client is not waited for.
const GOODBYE_TIME: Duration = Duration::from_millis(500);

#[derive(Default, PartialEq, clap::Args)]
pub struct ServeArgs {
    /// A folder to work in; may repeat. Replaces the saved folders
    #[arg(long, value_name = "FOLDER")]
    root: Vec<PathBuf>,
    /// The port, saved; 0 lets the system choose
    #[arg(long)]
    port: Option<u16>,
    /// The https address of your tunnel, saved
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Refuse every write and command, for this run only
    #[arg(long)]
    read_only: bool,
    /// Open the workspace menu, even with --root or piped input
    #[arg(long)]
    workspaces: bool,
    /// Never open the workspace menu
    #[arg(long)]
    no_prompt: bool,
    /// Write the config and connection.txt, then exit
    #[arg(long)]
    setup_only: bool,
}

impl ServeArgs {
    pub fn anchor_roots(&mut self) -> io::Result<()> {
        super::anchor(&mut self.root)
    }
}

pub fn run(args: ServeArgs, file: ConfigFile) -> Result<ExitCode, Failure> {
    platform::tie_children_to_this_process();
    Handle::current().block_on(start(args, file))
}

async fn start(args: ServeArgs, mut file: ConfigFile) -> Result<ExitCode, Failure> {
    let mut interrupted = pin!(platform::shutdown_signal()?);
    apply_flags(&args, &mut file)?;
    if !args.no_prompt && (args.workspaces || (args.root.is_empty() && io::stdin().is_terminal())) {
        let roots = file.roots();
        let chosen = tokio::select! {
            chosen = task::spawn_blocking(|| menu::choose_roots(roots, language::of_owner())) => chosen?,
            () = &mut interrupted => None,
        };
        let Some(roots) = chosen else {
            say!("\n{}", language::of_owner().say("menu-nothing-saved"));
            return Ok(ExitCode::SUCCESS);
        };
        file.set("roots", roots);
    } else if !file.exists() && args.root.is_empty() {
        return Err("this is the first run, so name the folder to work in: onputer --root <folder>".into());
    }
    let saved = file.check()?;
    let mut overrides = Overrides { is_read_only: args.read_only, port: saved.port };
    let config = overrides.apply(saved.clone());
    file.warnings().iter().for_each(|warning| complain(warning));
    let connections = oauth::Store::in_folder(file.folder());
    let roots = Roots::open(&config, &file).map_err(|error| file.error(error.to_string()))?;
    roots.away.iter().for_each(|cause| complain(&format!("{cause}; it will work once it is back")));
    if args.setup_only {
        file.save()?;
        banner::write(&file, &config)?;
        banner::show(&file, &config);
        return Ok(ExitCode::SUCCESS);
    }

    if config.public_url.is_some() {
        connections.connections(jiff::Timestamp::now())?;
    }
    let _log = logging::start();
    let listener = bind(&config).await?;
    overrides.port = listener.local_addr()?.port();
    let config = overrides.apply(config);
    let services = Arc::new(task::block_in_place(|| Services::open(&config, roots))?);
    for error in services.owngit.iter().filter_map(|entry| entry.link.as_ref().err()) {
        complain(&format!("{error} [{}]", error.code));
    }
    for error in services.history.unreadable() {
        complain(&error.to_string());
    }
    // The owner's own edits leave contents that no task names, and a server may never run for a whole day.
    if services.history.apply_retention(jiff::Timestamp::now()) > 0 || services.store.is_half_full() {
        let services = services.clone();
        task::spawn_blocking(move || services.collect());
    }
    let dispatcher = Arc::new(Dispatcher::new(services.clone()));
    file.save()?;
    // A full disk must not stop the start, since reading is what it takes to clean one up.
    if let Err(error) = banner::write(&file, &config) {
        complain(&format!("{error}; writes and commands are refused for as long as the history cannot be written"));
    }
    banner::show(&file, &config);
    address::save(&file, config.port);
    let console_code = banner::show_console(&config);
    banner::show_ready(&config);

    let has_console = config.console;
    if has_console {
        task::spawn_blocking(move || services.prepare_console());
    }
    let closing = CancellationToken::new();
    let announce_pairing = io::stdout().is_terminal().then_some(banner::show_pairing as _);
    let site = http::Site::new(
        http::Setup { config, dispatcher: dispatcher.clone(), warnings: Vec::new() },
        http::Fixtures { console_code, announce_pairing, closing: closing.clone() },
    );
    let server = tokio::spawn(site.serve(listener));
    let live = Live::new((file, saved), overrides, dispatcher.clone(), site);
    let services = live.services();
    window::attend(services.clone());
    let until = closing.clone();
    task::spawn_blocking(move || live.keep_up(&until));

    while tokio::time::timeout(RETENTION_INTERVAL, &mut interrupted).await.is_err() {
        let services = services.borrow().clone();
        task::spawn_blocking(move || {
            services.history.apply_retention(jiff::Timestamp::now());
            services.collect();
            if has_console {
                services.prepare_console();
            }
        });
    }
    closing.cancel();
    let has_settled = dispatcher.shut_down().await;
    let _ = tokio::time::timeout(GOODBYE_TIME, server).await;
    if has_settled {
        Ok(ExitCode::SUCCESS)
    } else {
        Err("a command or a call did not end in time; see `onputer history list`".into())
    }
}

fn apply_flags(args: &ServeArgs, file: &mut ConfigFile) -> Result<(), Failure> {
    let checked = |root: &PathBuf| {
        let path = root.to_str().filter(|_| root.is_dir()).map(str::to_owned);
        path.ok_or_else(|| format!("--root {} is not an existing folder", root.display()))
    };
    if !args.root.is_empty() {
        file.set("roots", args.root.iter().map(checked).collect::<Result<Vec<_>, _>>()?);
    }
    if let Some(port) = args.port {
        file.set("port", port);
    }
    if let Some(url) = &args.public_url {
        file.set("publicUrl", url.as_str());
    }
    file.ensure_token();
    Ok(())
}

async fn bind(config: &Config) -> Result<TcpListener, Failure> {
    TcpListener::bind((config.bind_address(), config.port)).await.map_err(|error| {
        let fix = match error.kind() {
            io::ErrorKind::AddrInUse => {
                "if onputer is running already, use that one; otherwise choose another port with --port"
            }
            io::ErrorKind::PermissionDenied => "the system reserves this port; choose another with --port",
            _ => "check \"host\" in the config",
        };
        format!("cannot listen on {}:{} ({error}); {fix}", config.host, config.port).into()
    })
}
